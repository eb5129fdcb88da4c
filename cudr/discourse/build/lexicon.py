"""Word lists counted from the package's own text, in place of a tagger that needs a download."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache

from cudr.discourse.build.standoff import shipped_entries
from cudr.discourse.task.corpus import BUNDLED_CORPUS, read_corpus

_INSIDE_A_SENTENCE = re.compile(r"(?<=[a-z,] )[^\W\d_]+")
_AFTER_SUBJECT = re.compile(r"\b(?:I|he|she|we|they|who|nobody) ([a-z]+)\b")
_AFTER_DETERMINER = re.compile(r"\b(?:the|an?|my|his|its|our|your|their|of) ([a-z]+)\b")


def spellings(texts: Iterable[str]) -> Counter[str]:
    """How words are written where no sentence starts."""
    return Counter(word for text in texts for word in _INSIDE_A_SENTENCE.findall(text))


@cache
def common_spellings() -> Counter[str]:
    return spellings([_own_text().replace("\n", "\n, ")])


@cache
def finite_verbs() -> frozenset[str]:
    """Words that follow a subject pronoun somewhere."""
    return frozenset(_AFTER_SUBJECT.findall(_own_text()))


@cache
def nominals() -> frozenset[str]:
    """Words that follow a determiner somewhere: nouns and adjectives."""
    return frozenset(_AFTER_DETERMINER.findall(_own_text()))


@cache
def _own_text() -> str:
    """Clauses without a sentence-initial capital, one on each line."""
    lines: list[str] = []
    for record in read_corpus(BUNDLED_CORPUS):
        lines += [record.arg1, *record.continuations.values()]
    for entry in shipped_entries().values():
        lines += entry.counterfactuals.values()
    return "\n".join(lines)
