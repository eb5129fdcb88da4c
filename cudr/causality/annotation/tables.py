"""A table of continuations under our column names, with all that the user had in it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from cudr.causality.design.columns import (
    ANALYSIS_COLUMNS,
    LABEL_COLUMNS,
    MAX_PROMPTS,
    OPTIONAL_COLUMNS,
    REQUIRED_COLUMNS,
    spell_out_genders,
)
from cudr.errors import InputError
from cudr.files.columns import ColumnNames
from cudr.files.records import object_records
from cudr.files.tables import Columns, TableSource, TextTable, column_key, read_table


class Continuations(NamedTuple):
    rows: list[dict[str, Any]]
    where: Callable[[int], str]  # names the row with an index in a message


def read_continuations(source: TableSource, columns: Columns | None = None) -> Continuations:
    """A mapped column stands under both names, so later steps need no mapping."""
    mapping = {column_key(ours): theirs for ours, theirs in (columns or {}).items()}
    optional = [*OPTIONAL_COLUMNS, *(name for name in ANALYSIS_COLUMNS if name in mapping)]
    read = _read_file if isinstance(source, str | Path) else _read_objects
    rows, where = read(source, optional, columns)
    if mapping:
        # A name that is only another spelling of one of ours must not stand twice.
        our_names = {*REQUIRED_COLUMNS, *optional}
        kept = {ours: name for ours, name in mapping.items() if column_key(name) not in our_names}
        rows = [{name: row[ours] for ours, name in kept.items()} | row for row in rows]
        spell_out_genders(rows, mapping)
    return Continuations(rows, where)


def _read_file(source: TableSource, optional: list[str], columns: Columns | None) -> Continuations:
    known = [*optional, *LABEL_COLUMNS]
    table = read_table(source, REQUIRED_COLUMNS, known, max_rows=MAX_PROMPTS, columns=columns)
    # All five are an earlier run's labels, but fewer are the user's own coding.
    taken = [name for name in LABEL_COLUMNS if name in table.columns]
    if 0 < len(taken) < len(LABEL_COLUMNS):
        raise InputError(f"{table.label}: column {taken[0]!r} would be overwritten. Rename it.")
    return Continuations(list(table.rows), table.where)


def _read_objects(
    source: TableSource, optional: list[str], columns: Columns | None
) -> Continuations:
    """Cells keep their types, since the rows go back to the caller."""
    places = TextTable("", "row")

    def where(index: int) -> str:
        return places.at(index + 1)

    names = ColumnNames(REQUIRED_COLUMNS, optional, None, columns)
    renamings: dict[tuple[str, ...], dict[str, int]] = {}  # by a row's keys, mostly all alike
    rows = []
    for index, record in enumerate(object_records(source, places, MAX_PROMPTS)):
        if not isinstance(record, Mapping):
            raise InputError(f"{where(index)} is no dictionary of columns, but {record!r:.50}.")
        header, cells = tuple(map(str, record)), list(record.values())
        if header not in renamings:
            names.require(header, where(index))
            renamings[header] = names.positions(header, where(index))
        rows.append({name: cells[position] for name, position in renamings[header].items()})
    return Continuations(rows, where)
