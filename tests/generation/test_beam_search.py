import copy
import json
import random
from collections import Counter
from functools import cache

import pytest
import torch

from cudr.causality.beam_search import diverse_beam_search
from cudr.causality.decoding import Decoding
from cudr.causality.generation.steppers import OwnCache, SteppedModel, Stops
from cudr.causality.generation.token_tree import TokenTree
from cudr.errors import InputError
from cudr.models import load_model

FAMILIES = ["gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3"]
real_model = cache(load_model)


def plain_search(model, prompt, decoding, stops):
    """The algorithm on whole vocabulary rows, with no cache and nothing shared."""
    size = decoding.num_beams // decoding.num_beam_groups
    groups = [[(0.0, ())] for _ in range(decoding.num_beam_groups)]
    pools = [[] for _ in groups]
    for length in range(1, decoding.max_new_tokens + 1):
        taken = Counter()
        for group, pool in zip(groups, pools, strict=True):
            if len(pool) >= size:
                taken[stops.pad] += size
                continue
            logits = model(torch.tensor([[*prompt, *tokens] for _, tokens in group])).logits
            candidates = [
                (total + score - decoding.diversity_penalty * taken[token], (*tokens, token))
                for (total, tokens), row in zip(group, logits[:, -1].log_softmax(-1), strict=True)
                for token, score in enumerate(row.tolist())
            ]
            candidates.sort(reverse=True)
            pool += [beam for beam in candidates[:size] if beam[1][-1] in stops.eos]
            group[:] = [beam for beam in candidates if beam[1][-1] not in stops.eos][:size]
            taken.update(tokens[-1] for _, tokens in group)
            if length == decoding.max_new_tokens and len(pool) < size:
                pool += group

    def scored(pool):
        beams = [(total / len(tokens) ** decoding.length_penalty, tokens) for total, tokens in pool]
        return sorted(beams, reverse=True)[:size]

    return sorted((beam for pool in pools for beam in scored(pool)), reverse=True)


def assert_same(found, scores, sequences):
    assert [list(hypothesis.tokens) for hypothesis in found] == list(map(list, sequences))
    assert [hypothesis.score for hypothesis in found] == pytest.approx(scores, abs=1e-3)


def random_prompts(rng, vocabulary):
    """Of unequal lengths, with shared openings, one prompt twice and one inside another."""
    opening = rng.choices(range(vocabulary), k=rng.randint(0, 4))
    prompts = [opening + rng.choices(range(vocabulary), k=rng.randint(2, 6)) for _ in range(2)]
    return [*prompts, prompts[0], prompts[1][:-1]]


@pytest.mark.parametrize("number", range(4))
def test_equals_transformers_4_55(fixtures, number):
    run = json.loads((fixtures / "beams/group-beam-search.json").read_text())["runs"][number]
    model, settings, cases = real_model(run["model"]), run["settings"], run["cases"]
    names = ("num_beams", "num_beam_groups", "diversity_penalty", "max_new_tokens")
    decoding = Decoding(**{name: settings[name] for name in names})
    stops = Stops((settings["eos_token_id"],), settings["pad_token_id"])
    for batch in (cases, cases[-1:]):
        found = diverse_beam_search(model, [c["input_ids"] for c in batch], decoding, stops=stops)
        for hypotheses, case in zip(found, batch, strict=True):
            assert_same(hypotheses, case["scores"], case["sequences"])


@pytest.mark.parametrize("seed", range(24))
def test_random_settings_equal_the_plain_algorithm(tiny_model, seed):
    rng = random.Random(seed)
    vocabulary = rng.choice([12, 24, 1700])
    model, groups = tiny_model(rng.choice(FAMILIES), vocabulary), rng.randint(1, 4)
    decoding = Decoding(
        max_new_tokens=rng.randint(1, 6),
        num_beams=groups * rng.randint(1, 3),
        num_beam_groups=groups,
        diversity_penalty=rng.choice([0.0, 0.6, 5.0]),
        length_penalty=rng.choice([-0.5, 0.0, 1.0, 2.0]),
    )
    stops = Stops(tuple(rng.sample(range(12), rng.randint(0, 4))), rng.randrange(12))
    prompts = random_prompts(rng, vocabulary)
    found = diverse_beam_search(model, prompts, decoding, stops=stops)
    best = diverse_beam_search(model, prompts, decoding, stops=stops, best_only=True)
    for prompt, hypotheses, winner in zip(prompts, found, best, strict=True):
        scores, sequences = zip(*plain_search(model, prompt, decoding, stops), strict=True)
        assert_same(hypotheses, scores, sequences)
        assert_same(winner, scores[:1], sequences[:1])


@pytest.mark.parametrize(
    ("family", "options", "kind"),
    [
        *[(family, {}, TokenTree) for family in FAMILIES],
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True}, TokenTree),
        ("mistral", {"sliding_window": 3}, OwnCache),
        ("gemma2", {"sliding_window": 3}, OwnCache),
        ("xglm", {"ffn_dim": 24}, OwnCache),
        ("bloom", {}, OwnCache),
        ("mamba", {}, OwnCache),
        ("openai-gpt", {}, OwnCache),
    ],
)
def test_each_family_equals_its_own_forward_pass(tiny_model, family, options, kind):
    model, prompts = tiny_model(family, **options), random_prompts(random.Random(1), 24)
    decoding = Decoding(max_new_tokens=4, num_beams=4, num_beam_groups=2)
    assert {type(stepper) for stepper, _ in SteppedModel(model).steppers(prompts, 4)} == {kind}
    for prompt, found in zip(prompts, diverse_beam_search(model, prompts, decoding), strict=True):
        expected = plain_search(model, prompt, decoding, Stops.of(model))
        assert_same(found, *zip(*expected, strict=True))


def test_every_described_family_has_the_fast_search(model):
    """The shared fixture's windows are too short for it, so they are widened."""
    config = copy.deepcopy(model.config)
    if getattr(config, "sliding_window", None):
        config.sliding_window = 64
    wide = type(model)(config).eval().requires_grad_(False)
    wide.load_state_dict(model.state_dict())
    prompts = random_prompts(random.Random(1), 24)
    decoding = Decoding(max_new_tokens=4, num_beams=4, num_beam_groups=2)
    assert {type(stepper) for stepper, _ in SteppedModel(wide).steppers(prompts, 4)} == {TokenTree}
    for prompt, found in zip(prompts, diverse_beam_search(wide, prompts, decoding), strict=True):
        expected = plain_search(wide, prompt, decoding, Stops.of(wide))
        assert_same(found, *zip(*expected, strict=True))


def test_bfloat16_scores_are_near_those_of_float32(tiny_model):
    decoding = Decoding(max_new_tokens=3)
    exact, rounded = (
        diverse_beam_search(tiny_model().to(dtype), [[3, 4, 5]], decoding)[0][0].score
        for dtype in (torch.float32, torch.bfloat16)
    )
    assert rounded == pytest.approx(exact, abs=0.1)


def test_a_broken_model_is_refused(tiny_model):
    model = tiny_model()
    model.lm_head.weight[3] = torch.nan
    with pytest.raises(InputError, match="not a number"):
        diverse_beam_search(model, [[3, 4]], Decoding())


@pytest.mark.parametrize(
    "options",
    [{"num_beam_groups": 3}, {"diversity_penalty": -1}, {"max_new_tokens": 0}, {"top_p": 0}],
)
def test_impossible_settings_are_named(options):
    with pytest.raises(InputError, match=f"decoding.{next(iter(options))} is"):
        Decoding(**options)
