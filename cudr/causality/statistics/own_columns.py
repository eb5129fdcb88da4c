"""A user's own columns: as factors, as participants, or to split the analysis by."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from math import prod
from typing import NamedTuple

from cudr.causality.statistics.factors import Factor
from cudr.causality.statistics.observations import Observation
from cudr.errors import InputError
from cudr.files.columns import column_key

MAX_CONDITIONS = 16  # of all factors together: every interaction is fitted
MAX_PARTICIPANTS = 1000
_MOST_LEVELS = 20  # a column with more holds items or text, and no conditions
# They reach tidy.csv, but vary on purpose or by cudr's doing.
_NO_CONDITIONS = ("subject", "object", "object_gender", "sample", "from_sheet")


class ColumnRoles(NamedTuple):
    """What the user says that columns are for, by their names."""

    by: Sequence[str] = ()
    factors: Sequence[str] = ()
    participants: str | None = None

    @property
    def named(self) -> list[str]:
        return [*self.by, *self.in_models]

    @property
    def in_models(self) -> list[str]:
        return [*self.factors, *filter(None, [self.participants])]


def require_columns(roles: ColumnRoles, available: Collection[str]) -> None:
    """Each named column must be in some table. The others are analysed without it."""
    keys = [column_key(name) for name in roles.named]
    for name, key in zip(roles.named, keys, strict=True):
        if keys.count(key) > 1:
            raise InputError(f"The column {name!r} is named twice. Give it one role.")
        if key not in map(column_key, available):
            own = ", ".join(map(repr, available)) or "none"
            raise InputError(f"No table has a column {name!r} of your own. Those are: {own}.")


def own_factors(rows: Sequence[Observation], roles: ColumnRoles) -> list[Factor]:
    """Those that vary among the rows."""
    found = [Factor(name, tuple(sorted({r.level(name) for r in rows}))) for name in roles.factors]
    if (conditions := prod(len(factor.levels) for factor in found)) > MAX_CONDITIONS:
        counts = ", ".join(f"{factor.name!r} has {len(factor.levels):,}" for factor in found)
        raise InputError(
            f"The factors make {conditions:,} conditions, and the limit is {MAX_CONDITIONS}: "
            f"{counts} levels. A factor's values are read as labels, and not as amounts."
        )
    return [factor for factor in found if factor.columns]


def count_participants(rows: Sequence[Observation], roles: ColumnRoles) -> int:
    count = len({row.level(roles.participants) for row in rows} - {""}) if roles.participants else 0
    if count > MAX_PARTICIPANTS:
        raise InputError(
            f"There are {count:,} participants, and the limit is {MAX_PARTICIPANTS:,}."
        )
    return count


def pooled_columns(
    rows: Sequence[Observation], roles: ColumnRoles
) -> Iterator[tuple[str, list[str]]]:
    """The columns without a role that look like conditions, with their levels.

    One that only repeats the design, such as a copy of `verb_type`, pools nothing.
    """
    taken = {*map(column_key, roles.named), *_NO_CONDITIONS}
    designs = defaultdict(set)
    for row in rows:
        designs[row.verb_type, row.connective, row.subject_gender].add(row.own)
    found: dict[str, dict[object, set[str]]] = defaultdict(lambda: defaultdict(set))
    for design, variants in designs.items():
        for name, cell in {pair for own in variants for pair in own}:
            found[name][design].add(cell.strip().casefold())
    people = {cell.strip().casefold() for n in ("subject", "object") for cell in _cells(found, n)}
    for name in sorted(found):
        levels = _cells(found, name)
        varies = any(len(own) > 1 for own in found[name].values())
        is_condition = len(levels) <= _MOST_LEVELS and not levels <= people
        if varies and is_condition and column_key(name) not in taken:
            yield name, sorted(levels)


def _cells(found: dict[str, dict[object, set[str]]], name: str) -> set[str]:
    return set().union(*found.get(name, {}).values())
