"""What releases stored. These fixtures never change; a new format gets a new folder."""

import json
import shutil

import pytest
import torch

from cudr.api import Circuit
from cudr.cli import main
from cudr.discourse.task.corpus import read_corpus
from cudr.errors import InputError
from cudr.files.tables import read_table


@pytest.fixture
def stored(fixtures, tmp_path):
    return shutil.copytree(fixtures / "stored" / "v1", tmp_path / "v1")


def test_runs_open_whole(stored):
    main(["report", str(stored), str(stored / "study"), "--out", str(stored / "out")])
    summary = json.loads((stored / "out/summary.json").read_text())
    assert summary["training"]["study/finetune"][0]["pairs"] == summary["pairs"] == 4
    assert list(summary["models"]) == ["example"]
    assert "a front came" in (stored / "out/report.html").read_text()
    assert read_corpus(stored / "corpus.jsonl")[0].sense == "Contingency.Cause.Result"

    folder = stored / "study/discover"
    edges = read_table(folder / "edges.csv", ["edge", "score"]).rows
    assert Circuit.load(folder).top() == pytest.approx(
        {r["edge"]: float(r["score"]) for r in edges}
    )
    curves = read_table(folder / "faithfulness.csv", ["logit_diff"]).rows
    found = [row["logit_diff"] for row in Circuit.load(folder).faithfulness()]
    assert found == pytest.approx([float(row["logit_diff"]) for row in curves])


def test_what_0_3_0_added_to_version_1_opens(fixtures, tmp_path):
    stored = shutil.copytree(fixtures / "stored/v1-0.3.0", tmp_path / "stored")
    main(["report", str(stored / "learned"), str(stored / "analysis"), f"--out={tmp_path}/out"])
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "Instruction tuning: m-instruct − m" in page and "tests of your factors" in page
    circuit = Circuit.load(stored / "learned")
    edges = read_table(stored / "learned/edges.csv", ["edge", "effect"]).rows
    effects = {row["edge"]: float(row["effect"]) for row in edges if row["effect"]}
    assert effects and circuit.effects() == pytest.approx(effects, rel=1e-4, abs=1e-7)

    # A sheet that is with a coder still finds its rows.
    files = [str(stored / name) for name in ("annotated.csv", "sheet.csv")]
    main(["code", "merge", *files, f"--out={tmp_path}/coded.csv"])
    assert read_table(tmp_path / "coded.csv", ["relation"]).rows[0]["relation"] == "explanation"


def test_a_checkpoint_resumes_and_a_pickle_does_not_load(stored):
    args = ["fit", "--config=nsp", "--config=cpu", f"--model.name={stored}/study/finetune/model"]
    args += ["--data.steps_per_epoch=1", "--data.accuracy_pairs=4", "--trainer.max_epochs=2"]
    main([*args, f"--ckpt_path={stored}/last.ckpt", f"--out={stored}/resumed"])
    assert json.loads((stored / "resumed/run.json").read_text())["steps"] == 2

    torch.save({"state_dict": shutil.which}, stored / "other.ckpt")
    with pytest.raises(SystemExit, match="2"):
        main([*args, f"--ckpt_path={stored}/other.ckpt", f"--out={stored}/resumed"])


def test_a_later_format_is_refused(stored):
    path = stored / "study/discover/circuits.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match="Upgrade cudr"):
        Circuit.load(path.parent)
