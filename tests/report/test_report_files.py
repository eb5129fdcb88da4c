"""What `cudr report` and `cudr export` replace, and what a report gives away."""

import base64
import json
import re
import shutil

import pytest

from cudr.circuits.results import Results
from cudr.circuits.statistics.estimates import Estimates
from cudr.cli import main
from cudr.report.paths import without_absolute_paths
from cudr.report.publish import analysis_outputs, publish_analysis

HOME = "/home/Secret Name"


@pytest.fixture
def stored(fixtures, tmp_path):
    return shutil.copytree(fixtures / "stored/v1", tmp_path / "secret/v1")


def refusal(capsys, *args):
    with pytest.raises(SystemExit, match="2"):
        main([*map(str, args)])
    return capsys.readouterr().err


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def test_a_redrawn_report_does_not_stop_its_run_and_an_edited_one_stays(stored, tmp_path, capsys):
    out, job = tmp_path / "run", {"command": "validate"}
    publish_analysis(Estimates(Results.load(stored / "study/discover")), out, job)
    main(["report", str(out)])
    analysis_outputs(out, job).check()
    assert "another job" in refusal(capsys, "report", out, stored, "--out", out)
    page = out / "report.html"
    page.write_text(mine := page.read_text() + "<p>My remark</p>")
    assert "report.html was changed" in refusal(capsys, "report", out)
    assert page.read_text() == mine


def test_without_a_record_only_cudrs_own_page_is_redrawn(stored, capsys):
    folder = stored / "study/finetune"
    main(["report", str(folder)])
    shutil.rmtree(folder / ".cudr")
    (folder / "report.html").write_text(old := (folder / "report.html").read_text() + "remark")
    main(["report", str(folder)])
    assert (folder / ".cudr/unrecorded/report.html").read_text() == old
    shutil.rmtree(folder / ".cudr")
    (folder / "report.html").write_text("<html>Mine</html>")
    assert "report.html is not on record" in refusal(capsys, "report", folder)
    main(["report", str(folder), "--overwrite"])


def test_an_export_replaces_only_itself_and_never_its_input(stored, tmp_path, capsys):
    folder, out = stored / "study/discover", tmp_path / "circuit.csv"
    args = ["export", str(folder), "--out", str(out), "--edges"]
    out.write_text("mine")
    assert "is not on record" in refusal(capsys, *args, 3)
    main([*args, "3", "--overwrite"])
    main([*args, "3"])
    assert "edges was 3 and is now 4" in refusal(capsys, *args, 4)
    assert len(out.read_text().splitlines()) == 4
    args = ["export", folder, "--overwrite", "--out"]
    assert "own results" in refusal(capsys, *args, folder / "circuits.json")
    (folder / "a.csv").mkdir()
    assert "is a folder" in refusal(capsys, *args, folder / "a.csv")
    assert f"{tmp_path / 'a.txt'} must end in" in refusal(capsys, *args, tmp_path / "a.txt")


def test_a_report_shows_no_absolute_path_and_keeps_quoted_text(stored, tmp_path):
    def in_analysis(run):
        run["model"] = f"{HOME}/runs/tuned/model"
        run["set_aside"] = [[f"{HOME}/my pairs.csv, line 3", "too long"]]

    def in_corpus(summary):
        summary["writer"] = r"C:\Users\Secret Name\writer"
        summary["refused"] = [{"file": "a", "reason": f"its text, {HOME}/raw/a, is missing."}]
        summary["sample"][0]["arg1"] = "/usr/bin/env is missing"

    def in_statistics(statistics):
        [result] = statistics["models"].values()
        name = f"{HOME}/lm ({HOME}/a/annotated.csv)"
        statistics["models"] = {name: result | {"model": f"{HOME}/lm"}}

    edit(stored / "study/discover/circuits.json", in_analysis)
    edit(stored / "corpus.summary.json", in_corpus)
    edit(stored / "statistics.json", in_statistics)
    twin = shutil.copytree(stored / "study/finetune", stored / "other/finetune")
    folders = [stored, stored / "study", stored / "study/finetune", twin]
    main(["report", *map(str, folders), "--out", str(out := tmp_path / "out")])
    publish_analysis(Estimates(Results.load(stored / "study/discover")), out / "run", {"a": 1})

    page = (out / "report.html").read_text()
    pictures = map(base64.b64decode, re.findall(r"base64,([^\"]+)", page))
    files = [path.read_bytes() for path in out.rglob("*.*") if path.is_file()]
    assert not [text for text in (*files, *pictures) if b"Secret" in text]
    assert str(tmp_path) not in page + (out / "summary.json").read_text()
    for shown in ("tuned/model", "my pairs.csv, line 3", "lm (annotated.csv)", "other/finetune"):
        assert shown in page
    assert "/usr/bin/env is missing" in page
    assert "did not record whether every stage finished" in page


@pytest.mark.parametrize(
    "text",
    ["openai-community/gpt2", "https://host/v1/x", "he / she", "runs/a/model", "and/or", "/"],
)
def test_what_is_no_absolute_path_stays(text):
    assert without_absolute_paths({"model": text}) == {"model": text}
