"""The one reader of users' tables, whatever their format, and what its callers need with it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cudr.errors import InputError
from cudr.files.columns import (
    ColumnNames,
    Columns,
    add_columns_option,
    column_key,
    parse_columns,
    shared_columns,
)
from cudr.files.csv_files import MAX_LINES, read_csv, write_table
from cudr.files.json_files import numbered_json_lines
from cudr.files.records import fill_from_records, json_records, object_records, parquet_records
from cudr.files.sources import TableSource, local_path, locate, source_name
from cudr.files.text import read_text, require_size_in_limit
from cudr.files.text_table import TextTable
from cudr.files.workbooks import read_workbook
lazy from cudr.files.data_sets import load_data_set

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


def read_table(
    source: TableSource,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
    max_rows: int = MAX_LINES,
    final_commas: bool = False,
    columns: Columns | None = None,
    words: Collection[str] = (),
    row_name: str = "row",
) -> TextTable:
    """Read a table as rows of text. Cells are not stripped, since a leading space changes a token.

    Known columns match in any letter case and get our spelling; others keep their names and text.

    Args:
        source: A file (CSV, .xlsx, .parquet, .jsonl, .json), a saved data set, a DataFrame, a
            Dataset or dictionaries. A sheet or split follows a colon, as in "owner/name:test" for
            a data set on the Hub.
        required: The columns that the table must have.
        optional: Further columns that the caller knows.
        aliases: Other spellings of columns, each with our name.
        max_rows: The limit past which the table is refused.
        final_commas: Whether a CSV row's text may end in a comma. If not, empty cells past the
            header are padding, provided that every row has them.
        columns: The user's mapping from our names to the table's. See `shared_columns` for one
            that serves several tables.
        words: Columns whose spelling matters, so that truth values and amounts are refused.
        row_name: What messages call a row that has no line.
    """
    names = ColumnNames(required, optional, aliases, columns)

    def filled(table: TextTable, records: Iterable[Any]) -> TextTable:
        return fill_from_records(table, enumerate(records, 1), names, max_rows, words)

    if not isinstance(source, str | Path):
        table = TextTable("", row_name)
        return filled(table, object_records(source, table, max_rows))
    location, table = locate(source), TextTable(str(source), row_name)
    path = Path(location.name)
    if location.on_hub or path.is_dir():
        return filled(table, object_records(load_data_set(location), table, max_rows))
    match path.suffix.lower():
        case ".xlsx" | ".xlsm":
            return read_workbook(path, location.part, names, max_rows, words)
        case _ if location.part:
            raise InputError(f"{path} has no sheets or splits. Leave out ':{location.part}'.")
        case ".xls" | ".ods" | ".numbers" | ".gz" | ".zip" | ".arrow" | ".pkl" | ".rds":
            raise InputError(f"{path} is in a format that is not read. Save it as CSV or .xlsx.")
        case ".parquet" | ".pq":
            return filled(table, parquet_records(path, table, max_rows))
        case ".json":
            records = json_records(path)
            table.require_rows_in_limit(len(records), max_rows)
            return filled(table, records)
        case ".jsonl" | ".ndjson":
            table.unit = "line"
            return fill_from_records(table, numbered_json_lines(path), names, max_rows, words)
        case _:
            return read_csv(path, names, max_rows, final_commas)
