"""The 13 PDTB-3 relations of the CuDR task and their connectives (the paper's Table 6)."""

from collections.abc import Iterable

from cudr.errors import InputError

# Sense: its connective, and the connectives of its five counterfactual relations.
_TABLE_6 = {
    "Comparison.Concession.Arg2-as-denier": (
        "however",
        "because, for example, specifically, so, in other words",
    ),
    "Comparison.Contrast": (
        "by comparison",
        "specifically, in other words, because, for example, so",
    ),
    "Contingency.Cause.Reason": (
        "because",
        "so, however, by comparison, for example, in other words",
    ),
    "Contingency.Cause.Result": (
        "so",
        "because, by comparison, for example, however, in other words",
    ),
    "Expansion.Conjunction": ("and", "however, so, because, by comparison, instead"),
    "Expansion.Equivalence": ("in other words", "however, for example, because, so, by comparison"),
    "Expansion.Instantiation.Arg2-as-instance": (
        "for example",
        "because, however, by comparison, so, in other words",
    ),
    "Expansion.Level-of-detail.Arg1-as-detail": (
        "in short",
        "however, so, by comparison, in other words, instead",
    ),
    "Expansion.Level-of-detail.Arg2-as-detail": (
        "specifically",
        "instead, by comparison, however, so, in other words",
    ),
    "Expansion.Substitution.Arg2-as-subst": (
        "instead",
        "because, in other words, so, for example, specifically",
    ),
    "Temporal.Asynchronous.Precedence": (
        "then",
        "however, previously, by comparison, for example, because",
    ),
    "Temporal.Asynchronous.Succession": (
        "previously",
        "so, then, by comparison, however, for example",
    ),
    "Temporal.Synchronous": ("while", "so, then, by comparison, however, for example"),
}

SENSES = tuple(_TABLE_6)
CONCESSION = "Comparison.Concession.Arg2-as-denier"
CONNECTIVES = {sense: connective for sense, (connective, _) in _TABLE_6.items()}
_SENSE_OF = {connective: sense for sense, connective in CONNECTIVES.items()}
COUNTERFACTUALS = {
    sense: tuple(_SENSE_OF[connective] for connective in others.split(", "))
    for sense, (_, others) in _TABLE_6.items()
}


def short_name(sense: str) -> str:
    """The name by which papers call a sense; any other label is kept.

    >>> short_name("Contingency.Cause.Reason"), short_name("Comparison.Concession.Arg2-as-denier")
    ('Reason', 'Concession')
    """
    if sense not in CONNECTIVES:
        return sense
    levels = sense.split(".")
    return levels[1] if "-as-" in sense and "detail" not in sense else levels[-1]


def find_relation(name: str, where: str, among: Iterable[str] = SENSES) -> str:
    """The relation that a user means by its full or short name, in any letter case."""
    among = list(among)
    for relation in among:
        if name.strip().lower() in (relation.lower(), short_name(relation).lower()):
            return relation
    raise InputError(f"{where}: unknown relation {name!r}. Known: {', '.join(among)}.")
