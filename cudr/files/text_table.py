"""A table as every source is read: rows of text under our names for the columns."""

from collections.abc import Collection
from dataclasses import dataclass, field

from cudr.errors import InputError


@dataclass
class TextTable:
    """Rows of text. A missing value is the empty text."""

    label: str  # the source, for messages; empty for an object in memory
    unit: str  # what `lines` counts, such as "line" or "row"
    columns: list[str] = field(default_factory=list)
    rows: list[dict[str, str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # where each row starts, from 1
    mapped: Collection[str] = ()  # the columns that the user's mapping named
    # Known cells with a space at an end that is surely meant, since it stands in quotation marks.
    quoted_spaces: set[tuple[int, str]] = field(default_factory=set)

    def where(self, index: int) -> str:
        """The place of a row, for messages."""
        return self.at(self.lines[index])

    def at(self, line: int) -> str:
        return f"{self.label}, {self.unit} {line}".removeprefix(", ")

    def require_rows_in_limit(self, count: int, max_rows: int) -> None:
        if count > max_rows:
            raise InputError(
                f"{self.label or 'The table'} has more than the limit of {max_rows:,} rows."
            )
