"""CSV files, read as people save them and written safe for spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from cudr.errors import InputError
from cudr.files.cells import MAX_CELL_CHARACTERS, NA
from cudr.files.columns import ColumnNames
from cudr.files.headers import (
    MAX_TITLE_ROWS,
    Row,
    choose_header,
    name_columns,
    require_only_titles_above,
)
from cudr.files.storage import write_text
from cudr.files.text import read_text
from cudr.files.text_table import TextTable

MAX_LINES = 10_000_000
_DELIMITERS = ",;\t"
# Punctuation has a space or the line's end after it. Anything else is another cell, or a quotation.
_NOT_ONE_TEXT = re.compile(r'[,;\t]\S|^\s*["“„].*,')
_CODE_FENCE = re.compile(r"\s*```\w*[\s,;]*")
_CSV_CAUSES = {
    "unexpected end": "a quotation mark is left open",
    "expected after": "a quotation mark is left open, or one inside a cell is not doubled",
    "field limit": f"a cell is over the limit of {MAX_CELL_CHARACTERS:,} characters, or a "
    "quotation mark is left open",
}
# Apostrophes count too, so that the escape can be undone without doubt.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def read_csv(path: Path, names: ColumnNames, max_rows: int, final_commas: bool) -> TextTable:
    """Read a file with commas, semicolons or tabs. `read_table` explains the arguments."""
    table, lines = TextTable(str(path), "line"), _lines(path)
    first_rows = [
        Row(line, cells, delimiter)
        for delimiter in _DELIMITERS
        for line, cells, _ in islice(_records(table, lines, delimiter), MAX_TITLE_ROWS)
    ]
    if not first_rows:
        list(_records(table, lines, ",", strict=True))  # names the fault, if there is one
        raise InputError(f"{path} is empty.")
    header = choose_header(first_rows, names)
    for line, text in enumerate(lines[: header.line], 1):
        _refuse_code_fence(table, line, text)
    positions = name_columns(table, header, names)
    known = [(name, at) for name, at in positions.items() if name in names.known]

    for line, cells, text in _body(table, lines, header, final_commas):
        table.require_rows_in_limit(len(table.rows) + 1, max_rows)
        if "'" in text:
            cells = [_unescape(cell) for cell in cells]
        row = {name: cells[at] for name, at in positions.items()}
        if NA in text or '" ' in text or ' "' in text:
            for name, at in known:
                cell = row[name]
                if cell == NA and not _is_quoted(at, cells, text, header.delimiter):
                    row[name] = ""
                elif cell != cell.strip(" ") and _is_quoted(at, cells, text, header.delimiter):
                    table.quoted_spaces.add((len(table.rows), name))
        table.rows.append(row)
        table.lines.append(line)
    if not table.rows:
        raise InputError(f"{path} has a header but no rows below it.")
    split_alike = [row for row in first_rows if row.delimiter == header.delimiter]
    require_only_titles_above(table, header, split_alike)
    return table


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write CSV that reads back as it was.

    Text that a spreadsheet would run gets an apostrophe, which reading removes. A row that holds
    the text NA gets quotation marks, without which it would be a missing value.
    """
    buffer = io.StringIO()
    plain, quoting = csv.writer(buffer), csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    plain.writerow(map(_escape, columns))
    for row in rows:
        cells = [_escape(row.get(name)) for name in columns]
        (quoting if NA in cells else plain).writerow(cells)
    write_text(path, buffer.getvalue())


def _lines(path: Path) -> list[str]:
    text = read_text(path)
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{path} has more than the limit of {MAX_LINES:,} lines.")
    return io.StringIO(text).readlines()  # unlike str.splitlines, only at line feeds


def _body(
    table: TextTable, lines: Sequence[str], header: Row, final_commas: bool
) -> Iterator[tuple[int, list[str], str]]:
    """The records below the header, each of which must have a cell for every column."""
    width, delimiter = len(header.cells), header.delimiter
    # A header typed as "a, b, c" shows that the space after a delimiter belongs to no cell.
    spaced = any(header.cells[1:]) and all(c.startswith(" ") for c in header.cells[1:] if c)
    titles = [cell.lstrip(" ") for cell in header.cells] if spaced else header.cells

    def ragged(line: int, count: int) -> InputError:
        advice = f" A cell that holds {delimiter!r} needs straight quotation marks around it."
        return InputError(
            f"{table.at(line)}: {count} cells under {width} columns.{advice * (count > width)}"
        )

    padded, count = [], 0
    records = _records(table, lines, delimiter, strict=True, spaced=spaced, after=header.line)
    for line, cells, text in records:
        if "```" in text:
            _refuse_code_fence(table, line, text)
        if width == 1 and not text.startswith('"'):
            if _NOT_ONE_TEXT.search(text):
                raise InputError(
                    f"{table.at(line)} seems to hold several cells, but the header has one "
                    "column. Name each column, or put straight quotation marks around the text."
                )
            cells = [text.removesuffix("\n")]
        if cells == titles:  # joined files repeat their header
            continue
        if len(cells) != width:
            if "".join(cells[width:] + titles[len(cells) :]).strip():
                raise ragged(line, len(cells))
            if len(cells) > width and delimiter == ",":
                padded.append((line, len(cells)))
        count += 1
        yield line, cells, text
    if padded and (final_commas or len(padded) < count):
        raise ragged(*padded[0])


def _records(
    table: TextTable,
    lines: Sequence[str],
    delimiter: str,
    strict: bool = False,
    spaced: bool = False,
    after: int = 0,
) -> Iterator[tuple[int, list[str], str]]:
    """The line, cells and text of each record that is not blank and starts below line `after`."""
    reader = csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=spaced)
    line = 1
    try:
        for cells in reader:
            last = reader.line_num
            if line > after and any(map(str.strip, cells)):
                text = lines[line - 1] if line == last else "".join(lines[line - 1 : last])
                yield line, cells, text
            line = last + 1
    except csv.Error as error:
        if strict:
            cause = next((v for sign, v in _CSV_CAUSES.items() if sign in str(error)), error)
            raise InputError(f"{table.at(line)}: not valid CSV: {cause}.") from error


def _is_quoted(position: int, cells: Sequence[str], text: str, delimiter: str) -> bool:
    """Whether a cell of a record stands in quotation marks, which Python's reader does not say."""
    # The text before it has one delimiter for each cell, and those that these cells hold.
    passed = position + "".join(cells[:position]).count(delimiter)
    return text.split(delimiter, passed)[-1].lstrip(" ").startswith(f'"{cells[position][0]}')


def _refuse_code_fence(table: TextTable, line: int, text: str) -> None:
    if _CODE_FENCE.fullmatch(text):
        raise InputError(
            f"{table.at(line)} is a Markdown code fence (```). Delete the fences and whatever "
            "stands outside them."
        )


def _escape(value: object) -> object:
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
