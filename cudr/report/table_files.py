"""A report's table as CSV, for further work, and as LaTeX, for a paper."""

import math
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from cudr.files.csv_files import write_table
from cudr.files.storage import write_text
from cudr.report.numbers import Number

Rows = Sequence[Sequence[object]]
_MINUS = re.compile(r"(?<!e)-(?=\d)")
_NUMBERING = re.compile(r"^Table \w+\. ")  # LaTeX has its own
_LATEX = {sign: f"\\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's end, it would start an optional argument
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "–": "--",
    "≥": r"$\geq$",
    "χ": r"$\chi$",
    "²": "$^2$",
    "✓": r"$\surd$",
    "✗": r"$\times$",
    "↔": r"$\leftrightarrow$",
}


def write_csv(path: Path, columns: Sequence[str], rows: Rows) -> None:
    """Numbers are not rounded, and an interval or a p value gets columns of its own."""
    records = []
    for row in rows:
        record: dict[tuple[int, str], object] = {}
        for at, cell in enumerate(row):
            parts = cell.parts if isinstance(cell, Number) else {"": cell}
            record |= {(at, part): _finite(value) for part, value in parts.items()}
        records.append(record)
    keys = sorted(dict.fromkeys(key for record in records for key in record), key=lambda k: k[0])
    names = {(at, part): ", ".join(filter(None, [columns[at], part])) for at, part in keys}
    named = ({names[key]: value for key, value in record.items()} for record in records)
    write_table(path, list(names.values()), named)


def write_latex(path: Path, caption: str, columns: Sequence[str], rows: Rows) -> None:
    """A `table` environment, which needs the package booktabs."""
    has_numbers = [
        any(isinstance(row[at], Number | int) for row in rows) for at in range(len(columns))
    ]
    head, *body = (" & ".join(map(_escaped, row)) + r" \\" for row in (columns, *rows))
    caption = _NUMBERING.sub("", caption)
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{_escaped(caption)}}}"]
    lines += [rf"\begin{{tabular}}{{{''.join('r' if right else 'l' for right in has_numbers)}}}"]
    lines += [
        r"\toprule",
        head,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    write_text(path, "\n".join(lines) + "\n")


def _finite(value: object) -> object:
    if isinstance(value, float):
        return float(f"{value:.7g}") if math.isfinite(value) else None
    return value


def _escaped(cell: object) -> str:
    text = _MINUS.sub("−", cell) if isinstance(cell, Number) else str(cell)
    plain = (" " if unicodedata.category(sign) == "Cc" else sign for sign in text)
    return "".join(_LATEX.get(sign, sign) for sign in plain)
