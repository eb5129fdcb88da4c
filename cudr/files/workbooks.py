"""Excel's workbooks, read as the CSV file that Excel would save of a sheet."""

import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

lazy from openpyxl import load_workbook
lazy from openpyxl.utils.escape import unescape

from cudr.errors import InputError
from cudr.files.cells import NA, cell_text, checked_text
from cudr.files.columns import ColumnNames
from cudr.files.headers import (
    MAX_TITLE_ROWS,
    Row,
    choose_header,
    name_columns,
    require_only_titles_above,
)
from cudr.files.text import require_size_in_limit
from cudr.files.text_table import TextTable

_DAMAGED = (BadZipFile, KeyError, OSError, SyntaxError, TypeError, ValueError, IndexError)
_ERROR, _FORMULA, _NUMBER = "e", "f", "n"  # openpyxl's types of cells
_UNIT = re.compile(r"[%€£¥]|(?<!\[)\$")  # in a number format


def read_workbook(
    path: Path, sheet_name: str, names: ColumnNames, max_rows: int, words: Collection[str]
) -> TextTable:
    """Read the named sheet, or else the only one that has the columns."""
    try:
        with ZipFile(path) as archive:
            require_size_in_limit(path, sum(entry.file_size for entry in archive.infolist()))
        with (
            warnings.catch_warnings(action="ignore", category=UserWarning),  # of skipped styles
            closing(load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            sheet = _choose_sheet(path, book, sheet_name, names)
            table = TextTable(f"{path}:{sheet.title}", "row")
            if valueless := _fill(table, sheet, names, max_rows, words):
                # openpyxl shows either the formulas or their results, so this takes a second pass.
                with closing(load_workbook(path, read_only=True)) as formulas:
                    _require_no_formulas(table, formulas[sheet.title], valueless)
    except InputError:
        raise
    except _DAMAGED as error:
        raise InputError(
            f"{path} is no Excel workbook, or is damaged or locked by a password ({error})."
        ) from error
    return table


def _choose_sheet(path: Path, book: Any, sheet_name: str, names: ColumnNames) -> Any:
    if sheet_name:
        sheets = [sheet for sheet in book.worksheets if sheet.title.lower() == sheet_name.lower()]
        if not sheets:
            raise InputError(f"{path} has no sheet {sheet_name!r}, only {book.sheetnames}.")
    else:
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    missing = {
        sheet: len(names.missing(choose_header(rows, names).cells))
        for sheet in sheets
        if (rows := _first_rows(sheet))
    }
    if not missing:
        raise InputError(f"{path} is empty.")
    if len(fitting := [sheet.title for sheet, count in missing.items() if not count]) > 1:
        raise InputError(
            f"{path} has several sheets that fit: {', '.join(map(repr, fitting))}. Name one after "
            f"a colon, as in '{path}:{fitting[0]}'."
        )
    return min(missing, key=missing.__getitem__)


def _fill(
    table: TextTable, sheet: Any, names: ColumnNames, max_rows: int, words: Collection[str]
) -> set[str]:
    """Add the sheet's rows. Returns the known columns' cells that are stored without a value."""
    first_rows = _first_rows(sheet)
    header = choose_header(first_rows, names)
    positions = name_columns(table, header, names)
    titles = {name: header.cells[at] for name, at in positions.items()}
    valueless = set()
    for line, cells in islice(_rows(sheet), header.line, None):
        row = dict.fromkeys(positions, "")
        for name, at in positions.items():
            if at >= len(cells):
                break
            cell = cells[at]
            if name not in names.known:
                row[name] = _shown(cell)
            elif cell.value is not None:
                row[name] = _used_text(cell, name, table.at(line), words)
            elif cell.data_type == _NUMBER and hasattr(cell, "coordinate"):
                valueless.add(cell.coordinate)
        if row != titles and any(map(str.strip, row.values())):
            table.require_rows_in_limit(len(table.rows) + 1, max_rows)
            table.rows.append(row)
            table.lines.append(line)
    if not table.rows:
        raise InputError(f"{table.label} has a header but no rows below it.")
    require_only_titles_above(table, header, first_rows)
    return valueless


def _require_no_formulas(table: TextTable, sheet: Any, valueless: Collection[str]) -> None:
    for line, cells in _rows(sheet):
        for cell in cells:
            if cell.data_type == _FORMULA and cell.coordinate in valueless:
                raise InputError(
                    f"{table.at(line)}: {cell.coordinate} is a formula that was never calculated. "
                    "Open the file in a spreadsheet program and save it."
                )


def _rows(sheet: Any) -> Iterator[tuple[int, Any]]:
    sheet.reset_dimensions()  # some programs state too few rows, and the rest would be lost
    return enumerate(sheet.iter_rows(), 1)


def _first_rows(sheet: Any) -> list[Row]:
    rows = (Row(line, [_shown(cell) for cell in cells]) for line, cells in _rows(sheet))
    filled = (row for row in rows if any(map(str.strip, row.cells)))
    # Empty cells at the end must not make a row the widest, and so the header.
    return [Row(line, _trimmed(cells)) for line, cells, _ in islice(filled, MAX_TITLE_ROWS)]


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(position for position, cell in enumerate(cells) if cell) + 1]


def _shown(cell: Any) -> str:
    """The text of a cell as Excel shows it: TRUE in capitals, and 07 with its format's zero."""
    if isinstance(cell.value, str) and "_x" in cell.value:
        return cell_text(unescape(cell.value))  # a carriage return is stored as _x000D_
    text = cell_text(cell.value)
    if isinstance(cell.value, bool):
        return text.upper()
    if text.isdigit() and cell.data_type == _NUMBER and not cell.number_format.strip("0"):
        return text.zfill(len(cell.number_format))
    return text


def _used_text(cell: Any, name: str, where: str, words: Collection[str]) -> str:
    """The text of a known column's cell, unless Excel has made something else of what was typed."""
    if cell.value in (NA, "#N/A"):
        return ""
    if cell.data_type == _ERROR:
        raise InputError(f"{where}: {name!r} holds Excel's error {cell.value}.")
    checked_text(cell.value, name, where, words)
    if cell.data_type == _NUMBER and name in words and _UNIT.search(cell.number_format):
        raise InputError(
            f"{where}: {name!r} holds the number {cell.value}, shown as a percentage or an amount "
            "of money. Store the column as text."
        )
    return _shown(cell)
