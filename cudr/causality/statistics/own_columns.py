"""A user's own columns: as factors, as participants, or to split the analysis by."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from math import prod
from typing import NamedTuple

from cudr.causality.statistics.factors import Factor
from cudr.causality.statistics.observations import DESIGN_COLUMNS, Observation, level_of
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
        is_ours = key in DESIGN_COLUMNS and name in roles.by
        if not is_ours and key not in map(column_key, available):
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
    cells = [list(map(dict, variants)) for variants in designs.values()]

    def levels_by_design(name: str) -> list[set[str]]:
        """Rows from a table without the column are a level too."""
        return [set(map(level_of, {own.get(name, "") for own in design})) for design in cells]

    people = set().union(*levels_by_design("subject"), *levels_by_design("object")) - {""}
    for name in sorted({name for design in cells for own in design for name in own}):
        by_design = [] if column_key(name) in taken else levels_by_design(name)
        levels = set().union(*by_design)
        is_condition = len(levels) <= _MOST_LEVELS and not levels <= people
        if is_condition and any(len(own) > 1 for own in by_design):
            yield name, sorted(levels)
