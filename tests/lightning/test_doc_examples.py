"""The Python examples of the docs, on a tiny model."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch

from cudr import InputError, find_circuit
from cudr.circuits.engine.engine import Engine
from cudr.circuits.methods import METHODS
from cudr.circuits.metrics import METRICS
from cudr.nn.families.registry import FAMILIES
from cudr.pairs.types import TokenPair


def run_page(name, model=""):
    page = (Path(__file__).parents[2] / "docs" / name).read_text("utf-8")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code.replace("openai-community/gpt2", str(model)), names)
    return names


def test_the_page_on_python(here, tiny_folder):
    names = run_page("python.md", tiny_folder)
    assert (here / "lightning_logs/version_0/analysis/epoch-001/report.html").exists()
    (tested,) = names["trainer"].test(names["module"], names["data"], verbose=False)
    analysed = names["figures"]["analysis/logit_diff_original"]
    assert analysed == pytest.approx(tested["test/pairs/logit_diff_original"], abs=1e-4)
    assert names["logits"].shape[:2] == (1, 8)


def test_the_page_on_ones_own_task(here, tiny_folder):
    names = run_page("your-own-task.md", tiny_folder)
    assert names["again"].top() == names["circuit"].top()


def test_the_page_on_explaining(here, tiny_folder):
    kept = run_page("explaining.md", tiny_folder)["kept"]
    assert (kept.protocol, kept.pairs) == ("keep_only", 32)


@pytest.fixture
def extensions():
    registries = METHODS, METRICS, FAMILIES
    before = [set(registry) for registry in registries]
    yield run_page("architecture.md")
    for registry, names in zip(registries, before, strict=True):
        for name in set(registry) - names:
            del registry[name]


def test_a_method_and_a_metric_of_ones_own(extensions, tiny_folder, rows):
    def scores(**options):
        circuit = find_circuit(tiny_folder, rows, sizes=[3], **options)
        return circuit.result.scores, circuit.faithfulness()[0]["metric"]

    by_name, name = scores(method="midway", metric="log_prob")
    by_function, same_name = scores(method="eap_ig", ig_steps=1, metric=extensions["log_prob"])
    np.testing.assert_allclose(by_name, by_function, atol=1e-6)
    assert name == same_name == "log_prob"
    assert not np.allclose(by_name, scores(method="midway")[0], atol=1e-3)
    with pytest.raises(InputError, match="one number for each circuit and pair"):
        scores(metric=lambda readout: readout.logits)


def test_a_family_of_ones_own(extensions, tiny_model):
    model, pair = tiny_model("arcee"), TokenPair([0, 1, 2], [0, 3, 2], [7], [8])
    logits = model(torch.tensor([pair.counterfactual, pair.original])).logits[:, -1].detach()
    found = Engine(model).evaluate([pair], [])[:, 0, 0]
    np.testing.assert_allclose(found, logits[:, 7] - logits[:, 8], atol=1e-5)
