"""Which of a table's columns is which: by name, by another spelling, or by the user's mapping."""

import argparse
import json
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
lazy from difflib import get_close_matches

lazy import yaml

from cudr.errors import InputError

Columns = Mapping[str, str]  # our name for a column -> the table's name for it


def column_key(name: str) -> str:
    """
    >>> column_key(" Verb Type ")
    'verb_type'
    """
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def parse_columns(text: str) -> dict[str, str]:
    """A mapping as it is typed on the command line, in JSON or YAML.

    >>> parse_columns('{"subject": "np1"}'), parse_columns("{subject: no}")
    ({'subject': 'np1'}, {'subject': 'no'})
    """
    try:
        columns = yaml.load(text, yaml.BaseLoader)  # which keeps every value as text
    except yaml.YAMLError:
        columns = None
    if not isinstance(columns, dict) or not all(v and isinstance(v, str) for v in columns.values()):
        raise argparse.ArgumentTypeError(
            f"""{text!r} is no mapping such as '{{"our name": "the table name"}}'"""
        )
    return columns


def add_columns_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--columns",
        type=parse_columns,
        metavar="MAPPING",
        help="""your table's names for our columns, such as '{"subject": "np1"}'""",
    )


class _Shared(dict[str, str]):
    """A mapping for several tables, with the keys that any of them has used."""

    def __init__(self, columns: Columns) -> None:
        super().__init__(columns)
        self.used: set[str] = set()


@contextmanager
def shared_columns(columns: Columns | None) -> Iterator[Columns]:
    """One mapping for all the tables that are read inside the block.

    Each table takes the entries that fit it. An entry that fits none is an error at the block's
    end, since a slip in it would otherwise go unseen.
    """
    if isinstance(columns, _Shared):  # the outer block checks it
        yield columns
        return
    yield (shared := _Shared(_checked(columns)))
    if unused := {ours: theirs for ours, theirs in shared.items() if ours not in shared.used}:
        raise InputError(
            f"The column mapping {_as_json(unused)} fits no table that was given. Each key must "
            "be one of our columns, and its value a column of your table."
        )


class ColumnNames:
    """Gives our names to the columns of one kind of table."""

    def __init__(
        self,
        required: Sequence[str],
        optional: Sequence[str],
        aliases: Mapping[str, str] | None,
        columns: Columns | None,
    ) -> None:
        self.required = required
        self._spellings = {name: name for name in (*required, *optional)} | dict(aliases or {})
        self.known = dict.fromkeys(self._spellings.values())
        self._columns = _checked(columns)
        self._keys: dict[str, str] = {}  # our name -> the key under which the user mapped it
        for key in self._columns:
            if ours := self._spellings.get(column_key(key)):
                if self._keys.setdefault(ours, key) != key:
                    raise InputError(f"The column mapping names {ours!r} more than once.")
            elif not isinstance(columns, _Shared):
                raise InputError(
                    f"The column mapping has the key {key!r}, which is none of our columns for "
                    f"this table: {_listed(self.known)}. Our name comes first, and yours second."
                )

    def mapped(self, header: Sequence[str]) -> dict[str, int]:
        """The position of each column that the mapping finds in the header."""
        found = {ours: _matches(self._columns[key], header) for ours, key in self._keys.items()}
        return {ours: positions[0] for ours, positions in found.items() if positions}

    def named(self, header: Sequence[str]) -> list[tuple[str, int]]:
        """Each column's name and position. One that a mapped column displaces is `original_...`."""
        mapped = self.mapped(header)
        named = list(mapped.items())
        for position, cell in enumerate(header):
            if not (name := cell.strip()) or position in mapped.values():
                continue
            ours = self._spellings.get(column_key(name), name)
            while ours in mapped and _matches(name, header):
                name = f"original_{name}"
            named.append((name if ours in mapped else ours, position))
        return sorted(named, key=lambda column: column[1])

    def positions(self, header: Sequence[str], where: str) -> dict[str, int]:
        """As `named`, where no name may stand twice."""
        positions: dict[str, int] = {}
        for name, position in self.named(header):
            theirs = self._columns[self._keys[name]] if name in self._keys else ""
            if name in positions or (theirs and len(_matches(theirs, header)) > 1):
                raise InputError(f"{where}: column {theirs or name!r} stands more than once.")
            positions[name] = position
        return positions

    def missing(self, header: Sequence[str]) -> list[str]:
        names = {name for name, _ in self.named(header)}
        return [name for name in self.required if name not in names]

    def require(self, header: Sequence[str], where: str) -> None:
        """Stop unless the header has the required columns and those that the mapping names."""
        mapped, own = self.mapped(header), [cell.strip() for cell in header if cell.strip()]
        missing = self.missing(header)
        for ours, key in self._keys.items():
            if ours not in mapped and (ours in missing or not isinstance(self._columns, _Shared)):
                raise InputError(
                    f"{where}: the column mapping takes {key!r} from {self._columns[key]!r}, but "
                    f"the table has only {_listed(own)}."
                )
        if isinstance(self._columns, _Shared):
            self._columns.used.update(self._keys[ours] for ours in mapped)
        if missing:
            spare = [name for name, _ in self.named(header) if name not in self.known]
            guess = {**self._columns, **likely_columns(missing, spare)}
            raise InputError(
                f"{where}: missing column {_listed(missing)}. The first row must name the columns, "
                f"and it has {_listed(own)}.{mapping_advice(guess) if spare else ''}"
            )


def likely_columns(missing: Sequence[str], spare: Sequence[str]) -> dict[str, str]:
    """For a message: the spare column that is named like each missing one, or else the next.

    >>> likely_columns(["subject", "verb_type", "object"], ["type", "np1"])
    {'subject': 'np1', 'verb_type': 'type', 'object': '...'}
    """
    left, alike = {column_key(name): name for name in spare}, {}
    for name in missing:
        if close := get_close_matches(name, left, 1):
            alike[name] = left.pop(close[0])
    others = iter(left.values())
    return {name: alike.get(name) or next(others, "...") for name in missing}


def mapping_advice(guess: Columns) -> str:
    return (
        " Say which of the table's columns is which, after checking this guess: --columns "
        f"{shlex.quote(_as_json(guess)[:500])} (--data.columns for fit and validate, columns= in "
        "Python)."
    )


def _checked(columns: Columns | None) -> Columns:
    if columns is None:
        return {}
    if not isinstance(columns, Mapping) or not all(
        isinstance(name, str) and name.strip() for entry in columns.items() for name in entry
    ):
        raise InputError(f"The column mapping must map names to names, and it is {columns!r}.")
    return columns


def _matches(name: str, header: Sequence[str]) -> list[int]:
    """The positions of a name as it is spelt or, failing that, in any letter case."""
    exact = [position for position, cell in enumerate(header) if cell.strip() == name]
    key = column_key(name)
    return exact or [position for position, cell in enumerate(header) if column_key(cell) == key]


def _listed(names: Collection[str]) -> str:
    return ", ".join(map(repr, names))[:500]


def _as_json(columns: Columns) -> str:
    return json.dumps(dict(columns), ensure_ascii=False)
