"""Minimal pairs of prompts, as text and as tokens: what every circuit is found on."""

from collections.abc import Sequence
from typing import NamedTuple

from cudr.errors import InputError

# Frameworks of tasks that only serve the analysis of others.
CONTROL, BIAS = "control", "bias"
CAUSALITY = "causality"  # the framework of pairs from the implicit-causality design
TWINS = "twins"  # the framework of items with two first arguments that call for opposite answers

# Endings of the names of accuracy groups, as in `gdtb/sound/other_argument`.
SOUND, OTHER_ARGUMENT = "/sound", "/other_argument"


class Span(NamedTuple):
    """A named part of a prompt, by its characters."""

    name: str
    start: int
    end: int


class PromptPair(NamedTuple):
    """`answers` are right after `clean`, and `wrong_answers` are wrong there.

    An answer is text, or the number of a token.
    """

    clean: str
    corrupt: str
    answers: tuple[str | int, ...]
    wrong_answers: tuple[str | int, ...]
    where: str = ""  # the file and row, for messages
    cluster: str = ""  # what pairs that are not independent share; by default, the clean prompt
    spans: tuple[Span, ...] = ()  # of the clean prompt

    def __str__(self) -> str:
        return f"{self.clean} [{self.answers[0]}] | {self.corrupt} [{self.wrong_answers[0]}]"


class TokenPair(NamedTuple):
    """Both prompts up to the deciding token, and the candidates for that token."""

    original: list[int]
    counterfactual: list[int]
    answers: list[int]
    wrong_answers: list[int]


class Task(NamedTuple):
    """What a circuit is found for. A discourse relation has a framework, a label and a sense."""

    name: str
    framework: str = ""
    label: str = ""
    sense: str = ""


class Sample(NamedTuple):
    """The pairs drawn for one repeat of a task. Pairs of one cluster are not independent.

    `controls` is empty, or holds each of `pairs` with another record's first argument.
    `spans` is empty, or names the tokens of each clean prompt; see `cudr.pairs.spans`.
    """

    task: Task
    repeat: int
    pairs: Sequence[TokenPair]
    clusters: Sequence[str]
    texts: Sequence[str]
    controls: Sequence[TokenPair] = ()
    spans: Sequence[Sequence[str]] = ()


class PairBatch(NamedTuple):
    """Pairs for a Trainer step. Without `both_directions`, only the original prompt counts."""

    pairs: list[TokenPair]
    group: str = ""  # accuracy is counted for each group
    both_directions: bool = True
    weight: float = 1.0  # of its mean loss, where processes share a training batch unevenly


def sample_of(
    task: Task,
    repeat: int,
    pairs: Sequence[TokenPair | None],
    clusters: Sequence[str],
    texts: Sequence[object],
    spans: Sequence[Sequence[str]] = (),
) -> Sample:
    """The sample of those pairs that have a deciding token."""
    kept = [row for row in zip(pairs, clusters, map(str, texts), strict=True) if row[0]]
    if not kept:
        raise InputError(f"{task.name}: in no pair does one token tell the answers apart.")
    sample = Sample(task, repeat, *map(list, zip(*kept, strict=True)))
    return sample._replace(spans=[names for names, pair in zip(spans, pairs, strict=False) if pair])


def shared_length(*sequences: Sequence[int]) -> int:
    """How many leading items the sequences have in common.

    >>> shared_length([1, 2, 3], [1, 2, 4, 5])
    2
    """
    columns = enumerate(zip(*sequences, strict=False))
    return next((at for at, column in columns if len(set(column)) > 1), min(map(len, sequences)))
