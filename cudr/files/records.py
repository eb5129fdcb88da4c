"""Tables whose rows carry their own keys and types: JSON, Parquet, data sets and objects."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sized
from pathlib import Path
from typing import Any

lazy from pyarrow import ArrowException, parquet

from cudr.errors import InputError
from cudr.files.cells import cell_text, checked_text
from cudr.files.columns import ColumnNames
from cudr.files.json_files import read_json
from cudr.files.sources import DataFrame
from cudr.files.text import MAX_FILE_BYTES, require_size_in_limit
from cudr.files.text_table import TextTable

_MAX_DEPTH = 10  # of objects within objects, whose keys become columns


def fill_from_records(
    table: TextTable,
    records: Iterable[tuple[int, Any]],
    names: ColumnNames,
    max_rows: int,
    words: Collection[str],
) -> TextTable:
    """Add numbered records to a table. A key that a record lacks is a missing value there."""
    layouts: dict[tuple[str, ...], dict[str, int]] = {}  # for each order of keys, the positions
    characters = 0
    for number, record in records:
        where = table.at(number)
        if not isinstance(record, Mapping):
            raise InputError(f"{where} is no dictionary of columns, but {record!r:.50}.")
        table.require_rows_in_limit(len(table.rows) + 1, max_rows)
        fields = _flattened(record)
        if (keys := tuple(fields)) not in layouts:
            layouts[keys] = names.positions(keys, where)
        row, values = {}, list(fields.values())
        for name, at in layouts[keys].items():
            if name not in names.known:
                row[name] = cell_text(values[at])
                continue
            text = row[name] = checked_text(values[at], name, where, words)
            if text != text.strip(" "):
                table.quoted_spaces.add((len(table.rows), name))
        if (characters := characters + sum(map(len, row.values()))) > MAX_FILE_BYTES:
            raise InputError(
                f"{where}: the text is past the limit of {MAX_FILE_BYTES // 10**6} MB."
            )
        table.rows.append(row)
        table.lines.append(number)
    if not table.rows:
        raise InputError(f"{table.label or 'The table'} holds no {table.unit}s.")
    header = list(dict.fromkeys(key for keys in layouts for key in keys))
    names.require(header, table.where(0))
    table.mapped = list(names.mapped(header))
    table.columns = list(dict.fromkeys(name for layout in layouts.values() for name in layout))
    if len(layouts) > 1:
        _add_missing_values(table)
    return table


def json_records(path: Path) -> list[Any]:
    """A list of objects, which may be the `prompts` of an object, as in auto-circuit's files."""
    content = read_json(path)
    if isinstance(content, dict):
        content = {name.strip().lower(): value for name, value in content.items()}.get("prompts")
    if not isinstance(content, list):
        raise InputError(f"{path}: missing 'prompts', a list of objects.")
    return content


def parquet_records(path: Path, table: TextTable, max_rows: int) -> Iterator[dict[str, Any]]:

    try:
        with parquet.ParquetFile(path) as file:
            table.require_rows_in_limit(file.metadata.num_rows, max_rows)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            require_size_in_limit(path, sum(group.total_byte_size for group in groups))
            _require_distinct(file.schema_arrow.names, f"{path}: ")
            for batch in file.iter_batches(1000):
                yield from batch.to_pylist()
    except (ArrowException, OSError) as error:
        raise InputError(f"{path} is no Parquet file, or is damaged ({error}).") from error


def object_records(source: Any, table: TextTable, max_rows: int) -> Iterable[Any]:
    """The rows of a DataFrame, a `datasets.Dataset` or any iterable."""
    if isinstance(source, Mapping) or not isinstance(source, Iterable):
        parts = f" Choose one of {list(source)!s:.200}." if hasattr(source, "num_rows") else ""
        raise InputError(
            "A table is a file name, a DataFrame, a Dataset or a list of dictionaries, and not a "
            f"{type(source).__name__}.{parts}"
        )
    if isinstance(source, Sized):
        table.require_rows_in_limit(len(source), max_rows)
    if isinstance(source, DataFrame):
        return _frame_records(source)
    # The user's format may hide columns, or turn rows into tensors.
    return source.with_format(None) if hasattr(source, "with_format") else source


def _frame_records(frame: Any) -> Iterator[dict[str, Any]]:
    if indexed := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(indexed)
    _require_distinct(keys := list(frame.columns), "")
    return (dict(zip(keys, row, strict=True)) for row in frame.itertuples(False, None))


def _require_distinct(keys: Iterable[Any], place: str) -> None:
    if repeated := [key for key, count in Counter(keys).items() if count > 1]:
        raise InputError(f"{place}column {repeated[0]!r} stands more than once.")


def _flattened(record: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """The fields of nested objects as columns of their own.

    >>> _flattened({"prompt": "a", "other": {"prompt": "b"}})
    {'prompt': 'a', 'other.prompt': 'b'}
    """
    fields: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < _MAX_DEPTH:
            fields |= _flattened(value, f"{prefix}{key}.")
        else:
            fields[f"{prefix}{key}"] = value
    return fields


def _add_missing_values(table: TextTable) -> None:
    """Give every row every column, unless keys of their own would swell a small file."""
    cells, given = len(table.rows) * len(table.columns), sum(map(len, table.rows))
    if cells > max(10**7, 10 * given):
        raise InputError(f"{table.label or 'The table'}: its rows have few keys in common.")
    empty = dict.fromkeys(table.columns, "")
    table.rows = [empty | row for row in table.rows]
