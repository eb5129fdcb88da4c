import csv
import json
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

from cudr.causality.statistics.analysis import analyze
from cudr.causality.statistics.human_norms import human_norms
from cudr.causality.statistics.reading import read_datasets
from cudr.commands.analyze import main
from cudr.errors import InputError
from cudr.files.storage import read_document
from cudr.report.causality.entries import entries_of, twins
from cudr.report.causality.sections import causality_sections
from cudr.report.page import Plot, Text


def test_the_command_writes_everything_without_torch_or_spacy(simulate, save, tmp_path):
    rows = simulate(repeats=2, model="=org/m", continuation="<script>alert(1)</script>")
    rows[0]["excluded"] = "no parse"
    script = (
        "import sys; from cudr.cli import main; main();"
        "assert not {'torch', 'spacy'} & set(sys.modules)"
    )
    out = tmp_path / "out"
    subprocess.run([sys.executable, "-c", script, "analyze", save(rows), "--out", out], check=True)

    result = read_document(out / "statistics.json", "statistics")["models"]["=org/m"]
    assert result["interaction_chi2"] > 10
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;alert" in page and "<script>" not in page
    assert all(f"{name}." in page for name in ("Table 1", "Figure 1", "Figure 2", "Figure 3"))
    (events,) = (out / "tensorboard").iterdir()
    assert b"causality/coreference" in events.read_bytes()
    with (out / "tidy.csv").open(encoding="utf-8") as file:
        tidy = list(csv.DictReader(file))
    assert len(tidy) == len(rows) - 1
    y = str(int(rows[1]["coreference"] == "subject"))
    assert list(tidy[0].values())[:8] == ["'=org/m", "1", "achtete", "-0.5", "0.5", "0.5", y, ""]
    assert len((out / "verb_biases.csv").read_text(encoding="utf-8").splitlines()) == 1 + 38


def test_documents_are_compared_with_twins_side_by_side(simulate, save):
    def document(run, *names):
        rows = [row for name in names for row in simulate(repeats=1, model=name, excluded="empty")]
        return {"run": run, **analyze(read_datasets([save(rows)]))}

    documents = [
        document("a", "x/Nemo-Instruct-2407", "x/Tiny"),
        document("b", "x/Tiny", "x/Nemo-Base-2407"),
    ]
    labels = [[entry and entry.label for entry in pair] for pair in twins(entries_of(documents))]
    assert labels == [
        ["People (German norms)", None],
        ["Nemo-Base-2407", "Nemo-Instruct-2407"],
        ["Tiny (a)", None],
        ["Tiny (b)", None],
    ]


def test_an_english_report_of_one_experiment(simulate, save):
    rows = [row for row in simulate(repeats=1, language="en") if row["connective"]]
    sections = causality_sections([analyze(read_datasets([save(rows)]))])
    blocks = [block for section in sections for block in section.blocks]
    assert any(
        isinstance(b, Text) and "no English norms for consequences" in b.text for b in blocks
    )
    plots = [block.name for block in blocks if isinstance(block, Plot)]
    assert plots == [f"causality/{n}" for n in ("effects", "people", "coreference", "norms_bias")]


@pytest.mark.parametrize("language", ["de", "en"])
def test_every_bundled_verb_has_a_norm(language):
    design = json.loads((files("cudr.resources") / f"design-{language}.json").read_bytes())
    bundled = {(verb, kind) for kind, verbs in design["verbs"].items() for verb in verbs}
    assert {
        (v["verb"], v["verb_type"]) for v in human_norms([language])[language]["verbs"]
    } == bundled


def test_a_full_disk_leaves_no_mix_of_two_runs(simulate, save, tmp_path, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    (out := tmp_path / "out").mkdir()
    (out / "tidy.csv").write_text("earlier")
    monkeypatch.setattr("cudr.commands.analyze.write_page", full)
    with pytest.raises(OSError, match="No space"):
        main([str(save(simulate(repeats=1, excluded="empty"))), "--out", str(out), "--overwrite"])
    assert {p.name: p.read_text() for p in out.glob("[!.]*")} == {"tidy.csv": "earlier"}


def test_outputs_show_no_absolute_path_and_are_not_lost(simulate, save, tmp_path):
    models = [str(tmp_path / run / "model") for run in ("first", "second", "second")]
    paths = [
        str(save(simulate(repeats=1, seed=seed, model=model, excluded="empty"), f"{seed}.csv"))
        for seed, model in enumerate(models)
    ]
    out = tmp_path / "out"
    main([*paths, "--out", str(out)])
    assert list(read_document(out / "statistics.json", "statistics")["models"]) == [
        "first/model",
        "second/model (1.csv)",
        "second/model (2.csv)",
    ]
    for file in filter(Path.is_file, out.rglob("*")):
        assert str(tmp_path).encode() not in file.read_bytes()
    assert "first/model" in (out / "report.html").read_text(encoding="utf-8")

    with pytest.raises(InputError, match="another job"):
        main([paths[0], "--out", str(out)])
    (out / "report.html").write_text("mine")
    with pytest.raises(InputError, match=r"report\.html was changed"):
        main([*paths, "--out", str(out)])


def test_saved_statistics_with_absolute_paths_get_short_labels():
    names = ["/home/me/a/model", "/home/me/b/model", "org/m (/home/me/beam.csv)"]
    models = {name: {"model": name, "prompting": "", "language": None} for name in names}
    labels = [entry.label for entry in entries_of([{"norms": {}, "models": models}])]
    assert labels == ["a/model", "b/model", "m (beam.csv)"]
