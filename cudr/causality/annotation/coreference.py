"""Whom a continuation is about.

1. The first clause's subject decides, if it is one of the prompt's people or both.
2. Otherwise the first expression in the sentence that refers to one of them does.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from spacy.tokens import Token

from cudr.causality.annotation.mentions import BOTH, ELIDED, FEMALE, MALE, OTHER, Mention
from cudr.causality.languages import english_grammar as english
from cudr.causality.languages import german_grammar as german
from cudr.causality.languages.pipelines import parse_after

_COORDINATORS = frozenset({"und", "sowie", "noch", "and", "nor", "&"})


class _Grammar(NamedTuple):
    lead: str
    nominatives: Mapping[str, str]  # pronouns that can be nothing but one person as the subject
    mention: Callable[[Token], Mention | None]
    subject: Callable[[Sequence[Token]], Token | None]
    can_bind: Callable[[Token, Mention], bool]


_GRAMMARS = {
    "de": _Grammar(german.LEAD, {"er": MALE}, german.mention, german.subject, german.can_bind),
    "en": _Grammar(
        english.LEAD,
        {"he": MALE, "she": FEMALE},
        english.mention,
        english.subject,
        english.can_bind,
    ),
}


def find_referents(sentences: Sequence[str], language: str) -> Iterator[str]:
    """For each sentence, with stand-ins for names: FEMALE, MALE, BOTH, OTHER, ELIDED or ""."""
    grammar = _GRAMMARS[language]
    evident = [_evident_subject(sentence, grammar) for sentence in sentences]
    rest = (sentence for sentence, found in zip(sentences, evident, strict=True) if not found)
    parsed = parse_after(grammar.lead, rest, language)
    for found in evident:
        if found:
            yield found
        else:
            tokens = next(parsed)
            elided = language == "en" and english.opens_with_verb(tokens)
            yield ELIDED if elided else _referent(tokens, grammar)


def _evident_subject(sentence: str, grammar: _Grammar) -> str | None:
    """Most continuations open as "he was" does, and need no parse, which takes most of the time."""
    opening = re.match(r"(\w+) ([^\W\d_]+)", sentence.lower())
    if not opening or opening[2] in _COORDINATORS or opening[2] == "als":
        return None
    return grammar.nominatives.get(opening[1])


def _referent(tokens: Sequence[Token], grammar: _Grammar) -> str:
    subject = grammar.subject(tokens)
    if subject is not None and (found := grammar.mention(subject)) and not found.possessive:
        return _with_conjunct(subject, found, grammar)

    after_plural_noun = False
    for token in tokens:
        found = grammar.mention(token)
        if found is None:
            after_plural_noun |= token.pos_ == "NOUN" and "Plur" in token.morph.get("Number", [])
        elif found.referent == BOTH and after_plural_noun:
            continue  # "they" are then the nearer plural
        elif not (
            found.possessive
            and token.is_lower
            and subject is not None
            and subject.i < token.i
            and grammar.can_bind(subject, found)
        ):
            return BOTH if _with_conjunct(token, found, grammar) == BOTH else found.referent
    return "" if subject is None else OTHER


def _with_conjunct(token: Token, found: Mention, grammar: _Grammar) -> str:
    """BOTH for "er und sie", OTHER for "Anna and I", else the mention's own referent."""
    following = list(token.doc[token.i + 1 : token.i + 4])
    if [word.lower_ for word in following[:2]] == ["als", "auch"]:
        following = following[1:]
    elif not following or following[0].lower_ not in _COORDINATORS:
        return found.referent
    if found.referent == BOTH or len(following) < 2:
        return found.referent
    # "noch" joins only after "weder": "weil er noch Anna liebte".
    if following[0].lower_ == "noch" and token.nbor(-1).lower_ != "weder":
        return found.referent
    second = grammar.mention(following[1])
    if second is None or second.possessive:
        return OTHER
    return found.referent if second.referent == found.referent else BOTH
