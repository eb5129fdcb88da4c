"""The tables that generation and scoring write."""

import json
import math
import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any

from cudr.causality.design.columns import CONTROL, PREFERENCES, PRONOUNS
from cudr.causality.design.stimuli import Stimulus
from cudr.causality.generation.journal import Entry
from cudr.console import print_table

CONTINUATIONS, SCORES, WORDS = "continuations.csv", "scores.csv", "words.csv"
SCORE_COLUMNS = ("surprisal", "surprisal_by_word", "tokens")
WORD_COLUMNS = ("row", "word_number", "word", "surprisal")
_SAMPLES = 6

Rows = list[dict[str, Any]]


def continuation_rows(
    stimuli: Sequence[Stimulus],
    found: Mapping[int, Entry],
    origin: Mapping[str, str],
    control_verbs: Sequence[str] = (),
) -> Rows:
    """`origin` holds the cells that all rows share. A preference that no row has gets no column."""
    measured = {PRONOUNS}.union(*(preferences for _, _, preferences in found.values()))
    rows = []
    for number, stimulus in enumerate(stimuli):
        _, text, preferences = found[number]
        text = text.replace("\0", "\ufffd")  # with a NUL, the file would not pass for text
        row: dict[str, Any] = {**stimulus.cells, "continuation": text, **origin}
        for column in (column for column in PREFERENCES if column in measured):
            row[column] = f"{preferences[column]:.6g}" if column in preferences else None
        if CONTROL in measured:
            row["control_verb"] = control_verbs[number] if CONTROL in preferences else None
        rows.append(row)
    return rows


def score_rows(
    stimuli: Sequence[Stimulus],
    found: Mapping[int, Entry],
    origin: Mapping[str, str],
    token_ends: Sequence[Sequence[int]],
) -> tuple[Rows, Rows]:
    """A row for each continuation, and one for each of its words. An empty one has no figure."""
    rows, word_rows = [], []
    for number, (stimulus, ends) in enumerate(zip(stimuli, token_ends, strict=True)):
        bits = [-value / math.log(2) for value in found[number][1]]
        words = by_word(stimulus.cells["continuation"], ends, bits)
        figures = (round(sum(bits), 5), json.dumps([round(own, 5) for _, own in words]), len(bits))
        scores = dict(zip(SCORE_COLUMNS, figures if bits else (None, None, 0), strict=True))
        # Who wrote a continuation, or an earlier score, is not lost.
        taken = {*origin, *scores, "reply_begun"}
        cells = {f"original_{n}" if n in taken else n: x for n, x in stimulus.cells.items()}
        rows.append({**cells, **origin, **scores})
        word_rows += [
            dict(zip(WORD_COLUMNS, (number + 1, place, word, round(own, 5)), strict=True))
            for place, (word, own) in enumerate(words, 1)
        ]
    return rows, word_rows


def by_word(text: str, ends: Sequence[int], values: Sequence[float]) -> list[tuple[str, float]]:
    """Sum tokens' values into the words between spaces. A space counts for the word after it.

    >>> by_word(" she sang.", [4, 5, 9, 10], [1.0, 0.5, 2.0, 4.0])
    [('she', 1.0), ('sang.', 6.5)]
    """
    words = list(re.finditer(r"\S+", text))
    word_ends, sums = [word.end() for word in words], [0.0] * len(words)
    for end, value in zip(ends, values, strict=True):
        sums[min(bisect_left(word_ends, end), len(words) - 1)] += value
    return [(word[0], total) for word, total in zip(words, sums, strict=True)]


def print_samples(rows: Rows, *columns: str) -> None:
    shown = rows[:: -(-len(rows) // _SAMPLES)]
    lines = [
        (r["prompt"][-80:], repr(r["continuation"][:200]), *map(r.get, columns)) for r in shown
    ]
    print_table("Some of the rows", ("prompt", "continuation", *columns), lines)
