"""Cohen's κ and the confusions between two codings of the same texts."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from cudr.causality.coding.sheets import CHOICES, is_text_id, text_id
from cudr.causality.design.columns import MAX_PROMPTS, MISSING, plain_words
from cudr.errors import InputError
from cudr.files.tables import TableSource, TextTable, column_key, read_table

MAX_LABELS = 50


class Agreement(NamedTuple):
    confusions: Counter[tuple[Hashable, Hashable]]  # the first coding's label, and the second's
    observed: float  # the share of rows that agree
    by_chance: float  # what two coders with these label counts would reach by guessing
    kappa: float | None  # None where both give every row the same label
    margin: float | None  # half its 95% interval


def agreement(pairs: Sequence[tuple[Hashable, Hashable]]) -> Agreement:
    """The interval is the large-sample one of Fleiss, Cohen and Everitt (1969)."""
    labels = {label: at for at, label in enumerate({label for pair in pairs for label in pair})}
    confusions, shares = Counter(pairs), np.zeros((len(labels), len(labels)))
    for (first, second), count in confusions.items():
        shares[labels[first], labels[second]] = count / len(pairs)
    rows, columns = shares.sum(1), shares.sum(0)
    observed, chance = float(shares.trace()), float(rows @ columns)
    if len(labels) == 1:
        return Agreement(confusions, observed, chance, None, None)
    kappa = (observed - chance) / (1 - chance)
    influence = np.eye(len(labels)) - (columns[:, None] + rows) * (1 - kappa)
    variance = (shares * influence**2).sum() - (shares * influence).sum() ** 2
    error = float(max(variance, 0) / len(pairs)) ** 0.5 / (1 - chance)
    return Agreement(confusions, observed, chance, kappa, 1.96 * error)


def paired_labels(sources: Sequence[TableSource], columns: Sequence[str]) -> list[tuple[str, str]]:
    """Two codings' labels, row by row, with "" where one has none.

    Args:
        sources: One table with both codings, or two tables, whose rows are matched by their text.
        columns: The first coding's column and the second's; one name for both; or none, for the
            label that the second table has filled in.
    """
    if len(sources) == 1 and len(set(map(column_key, columns))) != 2:
        raise InputError("With one table, --labels must name the columns of its two codings.")
    known = ["id", "prompt", "continuation"]
    tables = [read_table(source, [], known, max_rows=MAX_PROMPTS) for source in sources]
    first, second = [*columns, *columns][:2] if columns else [_filled_label(tables[-1])] * 2
    ours, theirs = _labels(tables[0], first), _labels(tables[-1], second)
    if len(tables) == 1:
        return list(zip(ours, theirs, strict=True))
    one, other = _by_text(tables[0], ours), _by_text(tables[1], theirs)
    if one.keys().isdisjoint(other):
        raise InputError(f"{tables[0].label} and {tables[1].label} have no text in common.")
    return [(one.get(key, ""), other.get(key, "")) for key in one | other]


def _filled_label(table: TextTable) -> str:
    found = [c for c in table.columns if column_key(c) in CHOICES and any(_labels(table, c))]
    if len(found) != 1:
        raise InputError(f"Say which of {table.label}'s columns to compare, with --labels.")
    return found[0]


def _labels(table: TextTable, column: str) -> list[str]:
    if not (names := [name for name in table.columns if column_key(name) == column_key(column)]):
        raise InputError(f"{table.label} has no column {column!r}.")
    texts = (" ".join(row[names[0]].lower().split()) for row in table.rows)
    labels = ["" if text and plain_words(text) in MISSING[1:] else text for text in texts]
    if len(set(labels)) > MAX_LABELS:
        raise InputError(f"{table.label}: {column} has over {MAX_LABELS} values, and is no label.")
    return labels


def _by_text(table: TextTable, labels: Sequence[str]) -> dict[str, str]:
    """A sheet's own ids count, since a spreadsheet may have changed the texts beside them."""
    has_text = {"prompt", "continuation"} <= set(table.columns)
    found: dict[str, str] = {}
    for index, (row, label) in enumerate(zip(table.rows, labels, strict=True)):
        key = row.get("id", "").strip().lower()
        if has_text and not is_text_id(key):
            key = text_id(row)
        if not key:
            raise InputError(f"{table.where(index)} needs an id, or a prompt and a continuation.")
        if label and found.get(key, "") not in ("", label):
            raise InputError(
                f"{table.where(index)}: the same text is labelled {found[key]!r} further up. Give "
                "each coder's labels a table or a column of their own."
            )
        found[key] = label or found.get(key, "")
    return found
