"""Tables whose cells have types: JSON, Parquet, `datasets`, DataFrames and dictionaries."""

from collections.abc import Iterator, Mapping
from typing import Any

from cudr.errors import InputError
from cudr.files.sources import DataFrame


def object_records(source: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(source, DataFrame):
        source = source.to_dict("records")  # type: ignore[attr-defined]
    for row in source:
        if not isinstance(row, Mapping):
            raise InputError("Each row must be a dictionary.")
        yield row
