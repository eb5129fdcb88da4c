from cudr.files.tables import read_table
from cudr.report.numbers import number, with_margin
from cudr.report.table_files import write_csv, write_latex

ROWS = [["=a_b \\input{x} 5%", with_margin(-0.123456, 0.05)], ["[b]", number(None)]]


def test_csv_has_whole_numbers_and_intervals_in_columns(tmp_path):
    write_csv(path := tmp_path / "t.csv", ["Task", "Recovery"], ROWS)
    assert [list(row.values()) for row in read_table(path, ["Task"]).rows] == [
        [ROWS[0][0], "-0.123456", "-0.173456", "-0.073456"],
        ["[b]", "", "", ""],
    ]
    assert path.read_text().splitlines()[1].startswith("'=")


def test_latex_runs_no_users_text(tmp_path):
    write_latex(path := tmp_path / "t.tex", "Table 1. A & B", ["Task", "Recovery"], ROWS)
    lines = path.read_text().splitlines()
    assert r"\caption{A \& B}" in lines
    assert r"=a\_b \textbackslash{}input\{x\} 5\% & $-$0.12$\pm$0.05 \\" in lines
    assert r"{[}b] & -- \\" in lines
