"""The tutorials' commands and the Python examples of the docs, on a tiny model."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from cudr import InputError, find_circuit
from cudr.circuits.engine.engine import Engine
from cudr.circuits.methods import METHODS
from cudr.circuits.metrics import METRICS
from cudr.cli import main
from cudr.files.tables import write_table
from cudr.models import load_model, load_tokenizer
from cudr.nn.families.registry import FAMILIES
from cudr.pairs.types import TokenPair


def blocks(name, language):
    page = (Path(__file__).parents[2] / "docs" / name).read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def run_page(name, model=""):
    names = {}
    for code in blocks(name, "python"):
        exec(code.replace("openai-community/gpt2", str(model)), names)
    return names


def run_commands(name, *models):
    """`models` are copied to the working folder, under the names that the page uses."""
    for folder, model in models:
        shutil.copytree(folder, model)
    for line in "".join(blocks(name, "sh")).replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        assert program in ("cudr", "lightning")
        main(arguments)


def test_the_tutorial_on_verbs(here, tiny_folder):
    (here / "verbs.csv").write_text(*blocks("your-own-verbs.md", "csv"))
    chatty = shutil.copytree(tiny_folder, here / "chatty")
    (chatty / "chat_template.jinja").write_text("{{ messages[-1].content }}:")
    name = "HuggingFaceTB/SmolLM2-135M"
    run_commands("your-own-verbs.md", (tiny_folder, name), (chatty, f"{name}-Instruct"))
    page = (here / "runs/verbs/report.html").read_text("utf-8")
    assert "Instruction tuning: SmolLM2-135M-Instruct − SmolLM2-135M" in page
    assert (here / "runs/verbs/figures/causality--norms_pronoun_preference.pdf").exists()


def test_the_page_on_surprisal(here, tiny_folder):
    (here / "items.csv").write_text(*blocks("scoring.md", "csv"))
    run_commands("scoring.md", (tiny_folder, "openai-community/gpt2"))
    assert len((here / "runs/scores/words.csv").read_text().splitlines()) == 1 + 2 * 4


def test_the_tutorial_on_circuits(here, tiny_folder, rows):
    """The answers are the words that the tiny model tells apart best, so that it has a circuit."""
    model, tokenizer = load_model(str(tiny_folder)), load_tokenizer(str(tiny_folder))
    ends = [
        model(torch.tensor([tokenizer.encode(f"{tokenizer.bos_token}{row[side]}")])).logits[0, -1]
        for row in rows
        for side in ("clean", "corrupt")
    ]
    shifts = (sum(ends[::2]) - sum(ends[1::2])).argsort().tolist()
    wrong, *_, right = (w for n in shifts if re.fullmatch(" [a-z]+", w := tokenizer.decode(n)))
    rows = [row | {"answer": right.strip(), "wrong_answer": wrong.strip()} for row in rows]
    write_table(here / "pairs.csv", list(rows[0]), rows)
    run_commands("your-own-task.md", (tiny_folder, "openai-community/gpt2"))
    assert "in_graph" in (here / "circuit.json").read_text()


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
