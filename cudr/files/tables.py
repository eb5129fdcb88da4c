"""Users' text files and CSV tables, read as people save them and written safe for spreadsheets."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from cudr.errors import InputError
from cudr.files.columns import (
    ColumnNames,
    Columns,
    add_columns_option,
    column_key,
    parse_columns,
    shared_columns,
)
from cudr.files.records import object_records
from cudr.files.sources import TableSource, local_path, source_name
from cudr.files.storage import write_text

__all__ = [
    "Columns",
    "TableSource",
    "TextTable",
    "add_columns_option",
    "column_key",
    "local_path",
    "parse_columns",
    "read_table",
    "read_text",
    "require_size_in_limit",
    "shared_columns",
    "source_name",
    "write_table",
]

MAX_FILE_BYTES = 500_000_000
MAX_LINES = 10_000_000
_DELIMITERS = ",;\t"
_MAX_TITLE_ROWS = 20
# Punctuation has a space or the line's end after it. Anything else is another cell, or a quotation.
_NOT_ONE_TEXT = re.compile(r'[,;\t]\S|^\s*["“„].*,')
_CSV_CAUSES = {
    "unexpected end": "a quotation mark is left open",
    "expected after": "a quotation mark is left open, or one inside a cell is not doubled",
    "field limit": f"a cell is over the limit of {csv.field_size_limit():,} characters, or a "
    "quotation mark is left open",
}
# Apostrophes count too, so that the escape can be undone without doubt.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


@dataclass(frozen=True)
class TextTable:
    """Rows of text, each with the line of the file on which it starts."""

    label: str  # the source, for messages
    columns: list[str]
    rows: list[dict[str, str]]
    lines: list[int]

    def where(self, index: int) -> str:
        return f"{self.label}, line {self.lines[index]}"


class _Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]  # as typed
    names: list[str]


def require_size_in_limit(path: Path) -> None:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, with plain line ends and composed accents."""
    try:
        require_size_in_limit(path)
        return unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (CSV UTF-8).") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def read_table(
    source: TableSource,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
    max_rows: int = MAX_LINES,
    final_commas: bool = False,
    columns: Columns | None = None,
) -> TextTable:
    """Read a CSV file. The header is the first row that names every required column.

    Known columns match in any letter case and get their own spelling; others keep the file's.
    Cells are not stripped, since a leading space changes a token. Under a header of one column,
    commas are punctuation. Empty cells past the header are padding if every row has them, unless
    `final_commas` says that any row's text may end in a comma.
    """
    names = ColumnNames(required, optional, aliases, columns)
    if isinstance(source, str | Path):
        return _read_csv(Path(source), names, max_rows, final_commas)
    records = list(object_records(source))
    keys = list(dict.fromkeys(key for record in records for key in record))
    names.require(keys, "table")
    found = names.positions(keys, "table")
    rows = [{name: str(r.get(keys[at], "")) for name, at in found.items()} for r in records]
    return TextTable("table", list(found), rows, list(range(1, len(rows) + 1)))


def _read_csv(path: Path, names: ColumnNames, max_rows: int, final_commas: bool) -> TextTable:
    source = _lines(path)
    header = _find_header(path, source, names)
    positions = names.positions(header.cells, f"{path}, line {header.line}")
    width, delimiter = len(header.names), header.delimiter

    def ragged(line: int, count: int) -> InputError:
        advice = f" A cell that holds {delimiter!r} needs straight quotation marks around it."
        return InputError(
            f"{path}, line {line}: {count} cells under {width} columns.{advice * (count > width)}"
        )

    rows: list[dict[str, str]] = []
    lines, padded = [], []
    for line, cells in _records(path, source, delimiter, strict=True, after=header.line):
        if width == 1 and not source[line - 1].startswith('"'):
            if _NOT_ONE_TEXT.search(source[line - 1]):
                raise InputError(
                    f"{path}, line {line} seems to hold several cells, but the header has one "
                    "column. Name each column, or put straight quotation marks around the text."
                )
            cells = [source[line - 1].removesuffix("\n")]
        if cells == header.cells:  # joined files repeat their header
            continue
        if "".join(cells[width:]).strip() or any(header.names[len(cells) :]):
            raise ragged(line, len(cells))
        if len(cells) > width and delimiter == ",":
            padded.append((line, len(cells)))
        if len(rows) == max_rows:
            raise InputError(f"{path} has more than the limit of {max_rows:,} rows.")
        rows.append({name: _unescape(cells[at]) for name, at in positions.items()})
        lines.append(line)
    if not rows:
        raise InputError(f"{path} has a header but no rows.")
    if padded and (final_commas or len(padded) < len(rows)):
        raise ragged(*padded[0])
    return TextTable(str(path), list(positions), rows, lines)


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write CSV. Text that a spreadsheet would run gets an apostrophe, which reading removes."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(map(_escape, columns))
    writer.writerows([_escape(row.get(name)) for name in columns] for row in rows)
    write_text(path, buffer.getvalue())


def _lines(path: Path) -> list[str]:
    text = read_text(path)
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{path} has more than the limit of {MAX_LINES:,} lines.")
    return io.StringIO(text).readlines()  # unlike str.splitlines, only at line feeds


def _find_header(path: Path, source: Sequence[str], names: ColumnNames) -> _Header:
    candidates = [
        _Header(line, delimiter, cells, [cell.strip() for cell in cells])
        for delimiter in _DELIMITERS
        for line, cells in islice(_records(path, source, delimiter, strict=False), _MAX_TITLE_ROWS)
    ]
    if not candidates:
        list(_records(path, source, ",", strict=True))  # names the fault, if there is one
        raise InputError(f"{path} is empty.")
    header = min(candidates, key=lambda h: (len(names.missing(h.cells)), h.line, -len(h.names)))
    names.require(header.cells, f"{path}, line {header.line}")
    return header


def _records(
    path: Path, source: Sequence[str], delimiter: str, strict: bool, after: int = 0
) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank and start below line `after`, each with its line."""
    reader = csv.reader(source, delimiter=delimiter, strict=strict)
    line = 1
    try:
        for cells in reader:
            if line > after and any(map(str.strip, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            cause = next((v for sign, v in _CSV_CAUSES.items() if sign in str(error)), error)
            raise InputError(f"{path}, line {line}: not valid CSV: {cause}.") from error


def _escape(value: object) -> object:
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
