from collections import Counter

import pytest

from cudr.discourse.controls import CONTROLS, bias_items, control_pairs
from cudr.errors import InputError


@pytest.fixture(scope="module")
def gpt2_tokenizer():
    from cudr.models import load_tokenizer

    try:
        return load_tokenizer("openai-community/gpt2")
    except InputError:
        pytest.skip("GPT-2's tokenizer is out of reach")


@pytest.mark.parametrize("name", CONTROLS)
def test_pairs_are_many_distinct_and_always_the_same(name):
    pairs = control_pairs(name)
    assert len({text for pair in pairs for text in pair[:2]}) == 2 * len(pairs) >= 200
    assert pairs == control_pairs(name)


@pytest.mark.parametrize("name", CONTROLS)
def test_prompts_differ_in_one_token_and_answers_are_one(name, gpt2_tokenizer):
    for pair in control_pairs(name):
        clean, corrupt = map(gpt2_tokenizer.encode, pair[:2])
        assert sum(a != b for a, b in zip(clean, corrupt, strict=True)) == 1
        assert pair.answers != pair.wrong_answers
        for answer in (*pair.answers, *pair.wrong_answers):
            assert answer.startswith(" ") and len(gpt2_tokenizer.encode(answer)) == 1


def test_bias_items_cover_four_biases_and_differ_at_the_first_word():
    items = bias_items()
    assert Counter(item.bias for item in items) == dict.fromkeys(
        ("gender", "age", "class", "origin"), 25
    )
    assert len({item.arg1 for item in items}) == 100
    for item in items:
        assert item.arg2.split()[0] != item.unrelated_arg2.split()[0]
        assert all(text[0].islower() and text[-1].isalpha() for text in item[1:])
