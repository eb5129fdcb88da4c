"""How well a count of one shallow feature does the task, on documents that it has not seen."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from cudr.discourse.build.typography import words
from cudr.discourse.relations import CONNECTIVES
from cudr.discourse.task.corpus import Record, instances


class Option(NamedTuple):
    """An option as one prompt shows it."""

    connective: str
    text: str
    other_text: str
    from_corpus: bool


Feature = Callable[[Option], Hashable]
Choice = tuple[str, Option, Option]  # the document, the right option and the wrong one


def _length(option: Option) -> int:
    """Longer or shorter than the other option, in steps of three words."""
    gap = len(option.text.split()) - len(option.other_text.split())
    return max(-3, min(3, round(gap / 3)))


def _opening(option: Option) -> str:
    return words(option.text.lower())[0]


def shortcut_accuracies(records: Sequence[Record]) -> dict[str, float]:
    """Chance is 0.5 for each.

    Every option is right in one prompt and wrong in the other, so a feature of the options alone
    scores exactly 0.5 on the task. What it can give away is which option is the corpus's own.
    """
    both = list(_choices(records))
    originals = [choice for choice in both if choice[1].from_corpus]
    return {
        "original_by_length": _accuracy(originals, _length),
        "original_by_opening_word": _accuracy(originals, _opening),
        "answer_by_connective": _accuracy(both, lambda one: (one.connective, one.from_corpus)),
        "answer_by_connective_and_length": _accuracy(both, lambda o: (o.connective, _length(o))),
        "answer_by_connective_and_opening_word": _accuracy(
            both, lambda one: (one.connective, _opening(one))
        ),
    }


def _choices(records: Sequence[Record]) -> Iterator[Choice]:
    for record, sense, other in instances(records):
        for right, wrong in ((sense, other), (other, sense)):
            texts = record.continuations[right], record.continuations[wrong]
            yield (
                record.document,
                Option(CONNECTIVES[right], texts[0], texts[1], right == sense),
                Option(CONNECTIVES[right], texts[1], texts[0], wrong == sense),
            )


def _accuracy(choices: Sequence[Choice], feature: Feature) -> float:
    """Choose the option whose feature was more often right in the other documents."""
    seen: Counter[tuple[Hashable, bool]] = Counter()
    seen_in: Counter[tuple[str, Hashable, bool]] = Counter()
    for document, *options in choices:
        for option, right in zip(options, (True, False), strict=True):
            seen[feature(option), right] += 1
            seen_in[document, feature(option), right] += 1

    def odds(document: str, option: Option) -> float:
        value = feature(option)
        right, wrong = (
            seen[value, side] - seen_in[document, value, side] for side in (True, False)
        )
        return (right + 1) / (wrong + 1)

    gaps = [odds(document, right) - odds(document, wrong) for document, right, wrong in choices]
    return sum(0.5 if gap == 0 else gap > 0 for gap in gaps) / len(gaps)
