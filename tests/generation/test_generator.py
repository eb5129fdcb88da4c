from collections import Counter

import pytest
import torch

from cudr.causality.beam_search import diverse_beam_search
from cudr.causality.generation.generator import ContinuationGenerator, Decoding, PromptBatch
from cudr.causality.generation.sampling import greedy_or_sampled
from cudr.causality.generation.scoring import Options, preferences
from cudr.errors import InputError
from cudr.models import load_model, load_tokenizer

PROMPTS = [[3, 4, 5], [6, 7], [8, 9, 10], [3, 4, 5]]


def test_greedy_is_one_beam_whatever_the_models_own_defaults(tiny_model, tiny_tokenizer):
    model, batch = tiny_model(), PromptBatch(range(4), PROMPTS, [{}] * 4, 12)
    model.generation_config.update(repetition_penalty=9.0, do_sample=True)
    greedy, beam = (
        ContinuationGenerator(model, tiny_tokenizer(), decoding)(batch)
        for decoding in (Decoding("greedy"), Decoding(num_beams=1, num_beam_groups=1))
    )
    assert greedy == beam
    assert all(continuation.text for continuation in greedy)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_packed_weights_change_nothing_and_end_with_their_generator(
    tiny_model, tiny_tokenizer, family
):
    model, batch = tiny_model(family), PromptBatch(range(4), PROMPTS, [{}] * 4, 6)
    results = []
    for _ in range(2):
        found = diverse_beam_search(model, PROMPTS, Decoding(), 6)
        results.append(ContinuationGenerator(model, tiny_tokenizer(), Decoding()).new_tokens(batch))
        assert results[-1] == [hypotheses[0].tokens for hypotheses in found]
        model.lm_head.weight.data.neg_()
    assert results[0] != results[1]


@pytest.mark.parametrize("method", ["diverse_beam", "greedy", "sample"])
def test_an_empty_batch(tiny_model, tiny_tokenizer, method):
    generate = ContinuationGenerator(tiny_model(), tiny_tokenizer(), Decoding(method))
    assert generate(PromptBatch([], [], [], 1)) == []


@pytest.mark.parametrize("method", ["diverse_beam", "greedy", "sample"])
def test_no_continuation_ends_before_the_least_length(tiny_model, tiny_tokenizer, method):
    model = tiny_model()
    model.generation_config.eos_token_id = list(range(12))  # half of all tokens
    generator = ContinuationGenerator(model, tiny_tokenizer(), Decoding(method))
    free, held = (generator.new_tokens(PromptBatch(range(4), PROMPTS, [], 9, n)) for n in (0, 5))
    assert min(map(len, free)) <= 5 < min(map(len, held))


@pytest.mark.parametrize("beams", [1, 3])
def test_the_least_length_is_that_of_transformers(tiny_model, tiny_tokenizer, beams):
    model, decoding = tiny_model(), Decoding(num_beams=beams, num_beam_groups=1, min_new_tokens=4)
    model.generation_config.eos_token_id = list(range(8))
    options = {"num_beams": beams, "min_new_tokens": 4, "max_new_tokens": 9, "pad_token_id": 0}
    for prompt in PROMPTS:
        theirs = model.generate(torch.tensor([prompt]), early_stopping=True, **options)
        (ours, *_), *_ = diverse_beam_search(model, [prompt], decoding, 9)
        assert list(ours.tokens) == theirs[0, len(prompt) :].tolist()


def test_a_sample_follows_seed_and_row_but_not_the_batch(tiny_model):
    model, decoding = tiny_model(), Decoding("sample")
    together = greedy_or_sampled(model, PROMPTS, range(4), decoding, 8)
    alone = [greedy_or_sampled(model, [p], [row], decoding, 8)[0] for row, p in enumerate(PROMPTS)]
    assert together == alone
    assert together[0] != together[3]
    assert together != greedy_or_sampled(model, PROMPTS, range(4), Decoding("sample", seed=1), 8)


def test_samples_have_the_models_distribution(tiny_model):
    model, draws = tiny_model(), 4000
    decoding = Decoding("sample", temperature=0.7, top_k=4)
    samples = greedy_or_sampled(model, [[3, 4]] * draws, range(draws), decoding, 1)
    shares = {token: n / draws for token, n in Counter(sample[0] for sample in samples).items()}
    logits, tokens = model(torch.tensor([[3, 4]])).logits[0, -1].topk(4)
    expected = dict(zip(tokens.tolist(), (logits / 0.7).softmax(0).tolist(), strict=True))
    assert shares == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("family", ["llama", "bloom"])
def test_pronoun_preference_is_a_ratio_of_whole_words(tiny_model, family):
    model = tiny_model(family)
    pairs = [([3, 4, 5], [3, 4, 6]), ([3, 4, 7, 8], [3, 4, 6]), ([9, 2, 5], [9, 2, 6, 7])]

    def probability(tokens):
        rows = model(torch.tensor([tokens])).logits[0].softmax(-1)
        return rows[range(len(tokens) - 1), tokens[1:]].prod().item()

    expected = [probability(a) / (probability(a) + probability(b)) for a, b in pairs]
    choices = [Options(a[:2], [a[2:], b[2:]]) for a, b in pairs]
    assert preferences(model, choices) == pytest.approx(expected, abs=1e-5)


def test_pythias_pronoun_preference_survives_bfloat16():
    """Its logits lie near 1,082, where bfloat16 has steps of 8."""
    name = "EleutherAI/pythia-70m"
    prompts = [f"Mary {verb} Peter because" for verb in ("fascinated", "admired", "feared")]
    encode = load_tokenizer(name).encode
    pairs = [Options(encode(prompt), [encode(" she"), encode(" he")]) for prompt in prompts]
    exact, rounded = (
        preferences(load_model(name, dtype), pairs) for dtype in (torch.float32, torch.bfloat16)
    )
    assert rounded == pytest.approx(exact, abs=0.05)
    assert exact != pytest.approx([0.5] * 3, abs=0.1)


@pytest.mark.parametrize("method", ["diverse_beam", "greedy", "sample"])
def test_broken_weights_are_refused(tiny_model, tiny_tokenizer, method):
    model = tiny_model()
    model.lm_head.weight.data[3] = torch.nan
    with pytest.raises(InputError, match="not a number"):
        generate = ContinuationGenerator(model, tiny_tokenizer(), Decoding(method))
        generate(PromptBatch(range(4), PROMPTS, [{}] * 4, 3))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"num_beams": 10**6}, "from 1 to 200"),
        ({"num_beams": 200, "max_new_tokens": 101}, "from 1 to 100 with 200 beams"),
        ({"method": "greedy", "max_new_tokens": 10**6}, "from 1 to 2,000"),
        ({"method": "sample", "temperature": 1e-40}, "0.001 or more"),
        ({"samples": 3}, "only if decoding.method is sample"),
        ({"min_new_tokens": 19}, "from 0 to max_new_tokens"),
        ({"temperature": 0.7}, "only if decoding.method is sample"),
    ],
)
def test_absurd_or_idle_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Decoding(**settings)
