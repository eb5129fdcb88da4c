"""What release 0.1.0 stored. These fixtures never change; a new format gets a new folder."""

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
