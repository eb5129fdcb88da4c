"""The header of a CSV file or a sheet, which may stand below a title."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cudr.errors import InputError
from cudr.files.columns import ColumnNames
from cudr.files.text_table import TextTable

MAX_TITLE_ROWS = 20


class Row(NamedTuple):
    line: int
    cells: list[str]
    delimiter: str = ""


def choose_header(candidates: Iterable[Row], names: ColumnNames) -> Row:
    """The first row that names the most required columns, split into the most cells."""
    return min(candidates, key=lambda r: (len(names.missing(r.cells)), r.line, -len(r.cells)))


def name_columns(table: TextTable, header: Row, names: ColumnNames) -> dict[str, int]:
    """Give the table its columns, and return the position of each."""
    names.require(header.cells, table.at(header.line))
    positions = names.positions(header.cells, table.at(header.line))
    table.columns, table.mapped = list(positions), list(names.mapped(header.cells))
    return positions


def require_only_titles_above(table: TextTable, header: Row, first_rows: Sequence[Row]) -> None:
    """Stop at rows of data above the header, where sorting a sheet leaves them.

    A title has fewer cells than the rows below. If it has as many, it must be a comment, or a
    sentence with a blank line after it.
    """
    if not (above := [row for row in first_rows if row.line < header.line]):
        return
    fewest = min(_filled(row.values()) for row in table.rows)
    fewest = max(fewest, min(2, len(table.columns)))
    set_apart = above[-1].line + 1 < header.line
    for line, cells, _ in above:
        sentence = all(cell.startswith(" ") for cell in cells[1:] if cell)
        title = cells[0].startswith(("#", "sep=")) or (sentence and set_apart)
        if _filled(cells) >= fewest and not title:
            raise InputError(
                f"{table.at(line)} seems to be a row of data above the header, which is "
                f"{table.unit} {header.line}. Move the header to the top, and delete any title."
            )


def _filled(cells: Iterable[str]) -> int:
    return sum(1 for cell in cells if cell.strip())
