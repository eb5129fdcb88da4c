"""Users' text files and CSV tables, read as people save them and written safe for spreadsheets."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from cudr.errors import InputError
from cudr.storage import write_text

MAX_FILE_BYTES = 500_000_000
_DELIMITERS = ",;\t"
_MAX_TITLE_ROWS = 20
# Apostrophes count too, so that the escape can be undone without doubt.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


@dataclass(frozen=True)
class Table:
    """Rows of text, each with the line of the file on which it starts."""

    path: Path
    columns: list[str]
    rows: list[dict[str, str]]
    lines: list[int]

    def where(self, index: int) -> str:
        return f"{self.path}, line {self.lines[index]}"


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, with plain line ends and composed accents."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
        return unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (CSV UTF-8).") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def read_json_lines(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object of a JSON Lines file, after the words that say where it stands."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        try:
            record = json.loads(line)
        except json.JSONDecodeError as error:
            raise InputError(f"{where}: not valid JSON ({error.msg}).") from error
        if not isinstance(record, dict):
            raise InputError(f"{where}: each line must hold one JSON object.")
        yield where, record


def column_key(name: str) -> str:
    """
    >>> column_key(" Verb Type ")
    'verb_type'
    """
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
) -> Table:
    """Read a CSV file. The header is the first row that names every required column.

    Known columns match in any letter case and get their own spelling; others keep the file's.
    Cells are not stripped, since a leading space changes a token.
    """
    text = read_text(path)
    known = {name: name for name in (*required, *optional)} | dict(aliases or {})

    def names(cells: list[str]) -> list[str]:
        return [known.get(column_key(cell), cell.strip()) for cell in cells]

    candidates = [
        (line, delimiter, cells)
        for delimiter in _DELIMITERS
        for line, cells in islice(_records(path, text, delimiter, strict=False), _MAX_TITLE_ROWS)
    ]
    if not candidates:
        raise InputError(f"{path} is empty.")
    header_line, delimiter, typed_header = min(
        candidates, key=lambda row: (len({*required} - {*names(row[2])}), row[0], -len(row[2]))
    )
    header = names(typed_header)
    columns = [name for name in header if name]
    where = f"{path}, line {header_line}"
    if missing := [name for name in required if name not in columns]:
        raise InputError(
            f"{where}: missing column {', '.join(map(repr, missing))}. "
            f"The header has {', '.join(map(repr, columns))}."
        )
    if repeated := [name for name in columns if columns.count(name) > 1]:
        raise InputError(f"{where}: column {repeated[0]!r} stands more than once.")

    rows, lines = [], []
    for line, cells in _records(path, text, delimiter, strict=True, after=header_line):
        if any(cell.strip() for cell in cells[len(header) :]) or any(header[len(cells) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under {len(header)} columns. "
                f"A cell that holds {delimiter!r} needs quotation marks around it."
            )
        if cells != typed_header:  # joined files repeat their header
            pairs = zip(header, cells, strict=False)
            rows.append({name: _unescape(cell) for name, cell in pairs if name})
            lines.append(line)
    if not rows:
        raise InputError(f"{path} has a header but no rows.")
    return Table(path, columns, rows, lines)


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write CSV. Text that a spreadsheet would run gets an apostrophe, which reading removes."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(map(_escape, columns))
    writer.writerows([_escape(row.get(name)) for name in columns] for row in rows)
    write_text(path, buffer.getvalue())


def _records(
    path: Path, text: str, delimiter: str, strict: bool, after: int = 0
) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank and start below line `after`, each with its line."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, strict=strict)
    line = 1
    try:
        for cells in reader:
            if line > after and any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"{path}, line {line}: not valid CSV ({error}).") from error


def _escape(value: object) -> object:
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
