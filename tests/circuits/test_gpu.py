"""Needs no download. CUDR_TEST_DEVICE=cpu rehearses these tests without a GPU."""

import copy
import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from cudr.api import Circuit
from cudr.causality.beam_search import diverse_beam_search
from cudr.causality.decoding import Decoding
from cudr.causality.generation.scoring import log_probabilities
from cudr.circuits.engine.engine import Engine
from cudr.circuits.methods.learned import Learned
from cudr.circuits.options import PROTOCOLS, Analysis
from cudr.circuits.ranks import ALONE
from cudr.pairs.types import Sample, Task, TokenPair

DEVICE = os.environ.get("CUDR_TEST_DEVICE", "cuda")
pytestmark = pytest.mark.skipif(
    DEVICE == "cuda" and not torch.cuda.is_available(), reason="needs a GPU"
)
PAIRS = [TokenPair([0, 1, 2, 3], [0, 1, 4, 3], [7], [8]), TokenPair([0, 5], [0, 6, 2], [1], [2])]


@pytest.fixture
def both(model):
    return copy.deepcopy(model).float(), copy.deepcopy(model).float().to(DEVICE)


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


def test_bfloat16_stays_near_float32(both):
    exact, narrow = both[0], both[1].bfloat16()
    scores = [Engine(model).attribute(PAIRS).edges for model in (exact, narrow)]
    assert np.corrcoef(*scores)[0, 1] > 0.98
    texts = [(pair.original, [3, 4]) for pair in PAIRS]
    np.testing.assert_allclose(*(log_probabilities(m, texts) for m in (exact, narrow)), atol=0.15)


def test_a_trainer_with_a_process_for_each_gpu(here, rows, tiny_model):
    """It fine-tunes with bfloat16 products, and analyses, over NCCL. One GPU is enough for that."""
    words = sorted({word for row in rows for cell in row.values() for word in cell.split()})
    core = Tokenizer(models.WordLevel({w: n for n, w in enumerate(["<s>", *words])}, "<s>"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<s>").save_pretrained("model")
    tiny_model("llama").save_pretrained("model")

    def run(command, config, out, *options):
        configs = ["--config=pairs", f"--config={config}", "--data.path=pairs.csv", f"--out={out}"]
        options += ("--analysis.method=eap", "--analysis.sizes=[20]")
        subprocess.run([sys.executable, "-m", "cudr", command, *configs, *options], check=True)

    parallel = "ddp" if DEVICE == "cuda" else "ddp-cpu"
    training = ["--model.name=model", "--model.autocast=true", "--trainer.max_epochs=1"]
    run("fit", parallel, "tuned", *training)
    for config in (parallel, "cpu"):
        run("validate", config, config, "--model.name=tuned/model")
    found, expected = (
        json.loads((here / c / "summary.json").read_text()) for c in (parallel, "cpu")
    )
    assert found["logit_diff_original"] == pytest.approx(expected["logit_diff_original"], abs=1e-3)
    np.testing.assert_allclose(
        *(np.sort(Circuit.load(config).result.scores) for config in (parallel, "cpu")), atol=1e-3
    )
