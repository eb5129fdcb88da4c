"""What a study does with the files in its folders. Its stages here only write small files."""

import json
import shutil
from pathlib import Path

import pytest

from cudr.cli import main
from cudr.files.ownership import Outputs

STAGES = {
    "first": {"run": "write", "options": {"text": "one", "files": "a.csv model/weights"}},
    "labels": {"run": "write $first/a.csv", "options": {"text": "labels", "files": "b.csv"}},
    "last": {"run": "write $labels/b.csv", "options": {"text": "figures", "files": "c.csv"}},
}


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Runs the study into `out`, and returns the stages that ran."""
    monkeypatch.chdir(tmp_path)
    ran = []

    def write(stage):
        ran.append(stage.name)
        files, job = stage.options["files"].split(), {"text": stage.options["text"]}
        names = [file.split("/")[0] for file in files]
        outputs = Outputs(Path(stage.options["out"]), names, job, "--overwrite" in stage.words)
        outputs.check()
        with outputs.writing() as scratch:
            for file in files:
                (scratch / file).parent.mkdir(exist_ok=True)
                (scratch / file).write_text(stage.options["text"])
        if stage.options["text"] == "fails":
            raise SystemExit(1)

    def run(*args, name="mine", title="Mine", stages=STAGES):
        ran.clear()
        Path(name).write_text(json.dumps({"title": title, "models": [], "stages": stages}))
        main(["study", name, "--out", "out", *args])
        return ran

    monkeypatch.setattr("cudr.study.run._run", write)
    monkeypatch.setattr("cudr.study.inputs.BUNDLED_CORPUS", Path("resources/none"))
    Path("resources").mkdir()
    run.ran = ran
    return run


def test_corrected_labels_stay_and_later_stages_follow_them(study):
    study()
    Path("out/labels/b.csv").write_text("corrected")
    assert study() == ["last"]
    assert study() == []
    assert Path("out/labels/b.csv").read_text() == "corrected"
    assert "edited by hand: labels/b.csv" in Path("out/report.html").read_text()
    assert study("--overwrite") == ["labels", "last"]
    assert Path("out/labels/b.csv").read_text() == "labels"
    assert "edited by hand" not in Path("out/report.html").read_text()


@pytest.mark.parametrize("file", ["labels/b.csv", "first/model/notes.txt", "report.html"])
def test_a_change_that_would_lose_an_edit_stops_before_any_stage(study, capsys, file):
    study()
    Path("out", file).write_text("mine")
    with pytest.raises(SystemExit, match="2"):
        study("--set", "first.text=two")
    assert f"{file} was" in capsys.readouterr().err
    assert study.ran == []
    assert Path("out", file).read_text() == "mine"
    assert Path("out/report.html").exists()
    assert study("--set", "first.text=two", "--overwrite") == ["first", "labels"]


def test_a_redone_stage_drops_its_stale_files_and_spares_all_others(study):
    study()
    Path("out/first/notes.txt").write_text("mine")
    with Outputs.file(Path("out/first/circuit.json"), {"command": "export"}).writing() as scratch:
        (scratch / "circuit.json").write_text("exported")
    assert study() == []
    assert study("--set", "first.files=a.csv") == ["first"]
    kept = sorted(path.name for path in Path("out/first").glob("[!.]*"))
    assert kept == ["a.csv", "circuit.json", "notes.txt"]
    Path("out/first/notes.txt").unlink()
    assert study("--set", "first.files=a.csv") == []


def test_a_deleted_result_is_made_again(study):
    study()
    Path("out/first/model/weights").unlink()
    assert study() == ["first"]


def test_a_failed_study_has_no_report_and_goes_on_with_any_settings(study, capsys):
    study()
    with pytest.raises(SystemExit, match="1"):
        study("--set", "labels.text=fails")
    with pytest.raises(SystemExit, match="2"):
        main(["report", "out"])
    assert "not finished: stage labels failed" in capsys.readouterr().err
    assert not Path("out/report.html").exists() and not Path("out/summary.json").exists()
    assert study("--set", "labels.text=mended") == ["labels", "last"]
    main(["report", "out"])
    assert study("--set", "labels.text=mended") == []


def test_another_study_is_refused_but_a_new_title_is_not(study, capsys):
    study()
    assert study(title="Retitled") == []
    with pytest.raises(SystemExit, match="2"):
        study(name="other", title="Other")
    assert "holds another study" in capsys.readouterr().err


def test_an_earlier_releases_stage_is_redone_only_if_unchanged(study, fixtures, capsys):
    shutil.copytree(fixtures / "stored/v1/study", "out")
    options = {"text": "new", "files": "run.txt model/weights"}
    stored = {"title": "Stored", "stages": {"finetune": {"run": "write", "options": options}}}
    (notes := Path("out/finetune/model/notes.txt")).write_text("mine")
    with pytest.raises(SystemExit, match="2"):
        study(**stored)
    assert "finetune/model was edited" in capsys.readouterr().err
    notes.unlink()
    with pytest.raises(SystemExit, match="1"):
        study("--set", "finetune.text=fails", **stored)
    assert study(**stored) == ["finetune"]
    assert Path("out/finetune/model/weights").read_text() == "new"
