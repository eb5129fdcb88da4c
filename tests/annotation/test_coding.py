import re

import openpyxl
import pytest

from cudr.causality.annotation import annotate
from cudr.causality.coding.agreement import agreement
from cudr.causality.statistics.analysis import analyze
from cudr.causality.statistics.reading import read_datasets
from cudr.cli import main
from cudr.files.tables import read_table, write_table

TEXTS = ["he was bored.", "he was bored.", "because she sang.", "=she hummed.", "who was bored."]


@pytest.fixture
def annotated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    row = {"verb": "bored", "connective": "", "subject": "Zoë", "object": "Tom"}
    row |= {"subject_gender": "f", "prompt": "Zoë bored Tom,", "model": "secret"}
    rows = annotate([row | {"continuation": text} for text in TEXTS], "en")
    write_table(tmp_path / "a.csv", list(rows[0]), rows)


def rows_of(name):
    return read_table(name, []).rows


def fill(tmp_path, name, codes, label="relation"):
    rows = [row | {label: codes.get(row["continuation"], "")} for row in rows_of("sheet.csv")]
    write_table(tmp_path / name, list(rows[0]), rows[::-1])


def test_a_workbook_is_blind_and_comes_back(annotated):
    main(["code", "sheet", "a.csv", "--out", "sheet.xlsx"])
    workbook = openpyxl.load_workbook("sheet.xlsx")
    header, *rows = workbook.active.rows
    assert [cell.value for cell in header] == ["id", "prompt", "continuation", "relation", "note"]
    assert {(row[2].value, row[2].data_type) for row in rows} == {(TEXTS[0], "s"), (TEXTS[3], "s")}
    for row in rows:
        row[3].value = " Consequence" if row[2].value == TEXTS[0] else "uncodable"
    workbook.save("sheet.xlsx")
    main(["code", "merge", "a.csv", "sheet.xlsx", "--out", "coded.csv"])
    assert [(r["relation"], r["excluded"], r["from_sheet"]) for r in rows_of("coded.csv")] == [
        *[("consequence", "", "relation")] * 2,
        ("explanation", "", ""),
        ("", "uncodable", "relation"),
        ("", "relative clause", ""),
    ]
    result = analyze(read_datasets(["coded.csv"]))["models"]["secret"]
    assert (result["explanation_share"], result["pooled"]) == (pytest.approx(1 / 3), {})
    with pytest.raises(SystemExit):  # the coder's work is not replaced
        main(["code", "sheet", "a.csv", "--out", "sheet.xlsx"])


def test_a_referent_does_not_make_a_row_count_after_a_comma(annotated, tmp_path):
    main(["code", "sheet", "a.csv", "--all", "--label", "coreference", "--out", "sheet.csv"])
    fill(tmp_path, "one.csv", {TEXTS[0]: "subject", TEXTS[2]: "both"}, "coreference")
    main(["code", "merge", "a.csv", "one.csv", "--out", "coded.csv"])
    found = [(row["coreference"], row["excluded"]) for row in rows_of("coded.csv")]
    assert found[1:3] == [("subject", "main clause"), ("both", "")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("contrast", "cause", "two.csv, line .*: relation is 'cause'"),
        ("contrast", "other", "says 'other', but one.csv, line . says 'contrast'"),
        ("\nt", "\nx", "a.csv has no row"),
        ("contrast", "", "no relation or coreference filled in"),
    ],
)
def test_a_bad_sheet_is_named(annotated, tmp_path, old, new, message):
    main(["code", "sheet", "a.csv", "--out", "sheet.csv"])
    fill(tmp_path, "one.csv", {TEXTS[0]: "contrast"})
    text = (tmp_path / "one.csv").read_text("utf-8")
    (tmp_path / "two.csv").write_text(text.replace(old, new), "utf-8")
    with pytest.raises(SystemExit) as stop:
        main(["code", "merge", "a.csv", "one.csv", "two.csv", "--out", "coded.csv"])
    assert re.search(message, str(stop.value.__cause__))
    assert not (tmp_path / "coded.csv").exists()


def test_agreement_of_two_sheets_and_with_the_rules(annotated, tmp_path, capsys):
    main(["code", "sheet", "a.csv", "--all", "--out", "sheet.csv"])
    fill(tmp_path, "one.csv", {TEXTS[0]: "other", TEXTS[2]: "explanation", TEXTS[3]: "other"})
    fill(tmp_path, "two.csv", {TEXTS[0]: "Other", TEXTS[2]: "explanation", TEXTS[3]: "explanation"})
    main(["code", "agreement", "one.csv", "two.csv"])
    assert "κ = 0.400" in capsys.readouterr().out
    main(["code", "agreement", "a.csv", "two.csv"])
    shown = capsys.readouterr().out
    assert "There is no κ. 100.0% of 1 rows" in shown and "and 2 only the second" in shown
    write_table(
        tmp_path / "part.csv",
        ["id", "relation"],
        [r for r in rows_of("two.csv") if r["relation"]][:1],
    )
    main(["code", "agreement", "two.csv", "part.csv"])
    assert "Left out: 2 rows that only the first" in capsys.readouterr().out
    main(["code", "agreement", "a.csv", "--labels", "relation", "relation_broad"])
    assert "100.0%" in capsys.readouterr().out


def test_kappa_on_a_table_worked_by_hand():
    pairs = [("a", "a")] * 20 + [("a", "b")] * 5 + [("b", "a")] * 10 + [("b", "b")] * 15
    found = agreement(pairs)
    assert (found.kappa, found.observed, found.by_chance) == pytest.approx((0.4, 0.7, 0.5))
    assert found.confusions["b", "a"] == 10
    # The variance is (0.4·0.34² + 0.3·0.46² + 0.6²·(0.1·1.1² + 0.2·0.9²) − 0.1²) / (50·0.5²).
    assert found.margin == pytest.approx(1.96 * (0.2016 / 12.5) ** 0.5)
