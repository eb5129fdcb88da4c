import copy

import numpy as np
import pytest
import torch

from cudr.causality.beam_search import diverse_beam_search
from cudr.causality.decoding import Decoding
from cudr.circuits.engine.engine import Engine
from cudr.circuits.methods.learned import Learned
from cudr.circuits.options import PROTOCOLS, Analysis
from cudr.circuits.ranks import ALONE
from cudr.pairs.types import Sample, Task, TokenPair

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
PAIRS = [TokenPair([0, 1, 2, 3], [0, 1, 4, 3], [7], [8]), TokenPair([0, 5], [0, 6, 2], [1], [2])]


@pytest.fixture
def both(model):
    return copy.deepcopy(model).float(), copy.deepcopy(model).float().cuda()


@pytest.mark.parametrize("ablation", ["per_example", "mean"])
def test_the_gpu_gives_the_scores_and_curves_of_the_cpu(both, ablation):
    cpu, gpu = (Engine(model, Analysis(ablation=ablation)) for model in both)
    torch.testing.assert_close(gpu.attribute(PAIRS), cpu.attribute(PAIRS), atol=1e-3, rtol=1e-3)
    circuits = [(p, np.arange(0, len(cpu.graph), step)) for p in PROTOCOLS for step in (1, 3)]
    found, expected = (engine.evaluate(PAIRS, circuits) for engine in (gpu, cpu))
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=1e-3)


def test_masks_are_learned_on_the_gpu(both):
    analysis, sample = (
        Analysis(masks={"sizes": (5, 20)}),
        Sample(Task(""), 0, PAIRS, ["a", "b"], []),
    )
    cpu, gpu = (
        Learned(Engine(model), analysis).score_all([sample], ALONE)[0].edges for model in both
    )
    assert np.corrcoef(cpu, gpu)[0, 1] > 0.9


def test_the_gpu_gives_the_beams_of_the_cpu(both):
    prompts, decoding = [pair.original for pair in PAIRS], Decoding(max_new_tokens=5)
    cpu, gpu = (diverse_beam_search(model, prompts, decoding) for model in both)
    assert [found[0].tokens for found in gpu] == [found[0].tokens for found in cpu]
