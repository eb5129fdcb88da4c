"""Conditions as the numbers that a mixed model takes."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

from cudr.causality.design.columns import CAUSE, CONSEQUENCE, FEMALE, MALE, VERB_TYPES
from cudr.causality.statistics.mixed_models import INTERCEPT, Cell

MIN_VERBS = 2  # of each type: with one, the verb's own effect and its type's are the same thing


class Factor(NamedTuple):
    """Sum contrasts: each level but the last has a column, which is +0.5 for it and −0.5 for the
    last.

    >>> Factor("tense", ("past", "present")).contrasts("present")
    {'tense': -0.5}
    >>> Factor("mood", ("glad", "plain", "sad")).contrasts("glad")
    {'mood[glad]': 0.5, 'mood[plain]': 0.0}
    """

    name: str
    levels: tuple[str, ...]

    @property
    def columns(self) -> list[str]:
        names = [f"{self.name}[{level}]" for level in self.levels[:-1]]
        # A colon joins the columns of an interaction.
        return [name.replace(":", ";") for name in ([self.name] if len(names) == 1 else names)]

    def contrasts(self, level: str) -> dict[str, float]:
        return {
            column: -0.5 if level == self.levels[-1] else 0.5 * (level == own)
            for column, own in zip(self.columns, self.levels, strict=False)
        }

    def holds(self, level: str, cell: Cell) -> bool:
        return self.contrasts(level).items() <= cell.contrasts.items()


PAPER_TYPES = Factor("verb_type", VERB_TYPES)
CONNECTIVE = Factor("connective", (CAUSE, CONSEQUENCE))
GENDER_ORDER = Factor("gender_order", (FEMALE, MALE))


def type_factor(verb_types: Iterable[str]) -> Factor:
    """The paper's two classes come first. Verbs without a class are one class."""
    present = set(verb_types)
    if present <= set(VERB_TYPES):
        return PAPER_TYPES
    papers = [kind for kind in VERB_TYPES if kind in present]
    return PAPER_TYPES._replace(levels=(*papers, *sorted(present - set(papers))))


def columns_of(*terms: Sequence[Factor]) -> list[str]:
    """The columns of some terms, each a product of factors. That of none is the intercept."""
    return [
        ":".join(columns) or INTERCEPT
        for term in terms
        for columns in product(*(factor.columns for factor in term))
    ]


def why_not_crossed(cells: Sequence[Cell], factors: Sequence[Factor]) -> str | None:
    """The reason why these factors cannot all be tested together, if there is one."""
    if not cells:
        return "there is no usable continuation"
    columns = [column for factor in factors for column in factor.columns]
    verbs: dict[tuple[float, ...], set[str]] = {}
    for cell in cells:
        verbs.setdefault(tuple(cell.contrasts[c] for c in columns), set()).add(cell.verb)
    for levels in product(*(factor.levels for factor in factors)):
        coded = (f.contrasts(level).values() for f, level in zip(factors, levels, strict=True))
        found = verbs.get(tuple(value for values in coded for value in values), ())
        condition = " × ".join(filter(None, levels)) or "of all verbs"
        if len(found) < MIN_VERBS:
            return f"the condition {condition} {'has only one verb' if found else 'is empty'}"
    return None
