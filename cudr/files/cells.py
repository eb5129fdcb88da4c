"""Cells that have a type, as the text that they are in a CSV file."""

import json
from collections.abc import Collection, Set
from numbers import Number, Real
from typing import Any

from cudr.errors import InputError
from cudr.files.text import plain_text

MAX_CELL_CHARACTERS = 131_072  # the limit of Python's CSV reader
NA = "NA"  # R's missing value, wherever it does not stand in quotation marks


def cell_text(value: Any) -> str:
    """
    >>> [cell_text(value) for value in (7, 7.0, 0.25, None, float("nan"), True, ("is", 7.0))]
    ['7', '7', '0.25', '', '', 'True', '["is", "7"]']
    """
    if isinstance(value, str):
        return plain_text(str(value))
    if value is None or type(value).__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return ""
    if hasattr(value, "tolist"):  # NumPy's and torch's numbers and arrays
        value = value.tolist()
    if isinstance(value, Set):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple):
        # What is neither text nor a number becomes null, so that nobody takes it for text.
        items = [cell_text(item) if _is_plain(item) else None for item in value]
        return json.dumps(items, ensure_ascii=False)
    if isinstance(value, float):
        return "" if value != value else repr(value).removesuffix(".0")
    return str(value)


def checked_text(value: Any, name: str, where: str, words: Collection[str]) -> str:
    """The text of a cell that will be used. Types that have lost their spelling are refused."""
    text = plain_text(value) if type(value) is str else cell_text(value)
    if len(text) > MAX_CELL_CHARACTERS:
        raise InputError(
            f"{where}: {name!r} is over the limit of {MAX_CELL_CHARACTERS:,} characters."
        )
    if isinstance(value, str) or not text:
        return text
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, bool):
        kind = "truth" if name in words else ""
    else:
        kind = "" if isinstance(value, Number | list | tuple | Set) else type(value).__name__
    if kind:
        raise InputError(
            f"{where}: {name!r} holds the {kind} value {text[:50]}, whose spelling is not known. "
            "Store the column as text."
        )
    return text


def _is_plain(item: Any) -> bool:
    return isinstance(item, str | Real) and not isinstance(item, bool)
