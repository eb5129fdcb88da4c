"""Whom a continuation is about.

1. The first clause's subject decides, if it is one of the prompt's people or both.
2. Otherwise the first expression in the sentence that refers to one of them does.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

lazy from spacy.tokens import Token

from cudr.causality.design.columns import BOTH, OTHER
from cudr.causality.languages import Grammar, Language, Mention
from cudr.causality.languages.grammar import STAND_INS
from cudr.causality.languages.pipelines import parse_after

# The subject of "..., and as a result was sad" is the prompt's.
ELIDED = "elided"


class Referent(NamedTuple):
    who: str  # FEMALE, MALE, BOTH, OTHER, ELIDED or ""
    by_name: bool = False  # in which case `who` is the gender of the name's stand-in


def find_referents(sentences: Sequence[str], language: Language) -> Iterator[Referent]:
    """For sentences that follow a connective, and have stand-ins for the names."""
    grammar = language.grammar
    evident = [grammar.evident_subject(sentence) for sentence in sentences]
    rest = (sentence for sentence, gender in zip(sentences, evident, strict=True) if not gender)
    parsed = parse_after(grammar.connective_lead, rest, language)
    for gender in evident:
        yield Referent(gender) if gender else referent_of(next(parsed), grammar)


def referent_of(tokens: Sequence[Token], grammar: Grammar) -> Referent:
    """For a clause without its connective."""

    def by(token: Token, who: str) -> Referent:
        return Referent(who, token.text.startswith(tuple(STAND_INS.values())))

    if not tokens:
        return Referent("")
    if grammar.lacks_subject(tokens):
        return Referent(ELIDED)
    subject = grammar.subject(tokens)
    if subject is not None and (found := grammar.mention(subject)) and not found.possessive:
        return by(subject, _with_conjunct(subject, found, grammar))

    after_plural_noun = False
    for token in tokens:
        found = grammar.mention(token)
        if found is None:
            after_plural_noun |= token.pos_ == "NOUN" and "Plur" in token.morph.get("Number", [])
        elif found.referent == BOTH and after_plural_noun:
            continue  # "they" are then the nearer plural
        elif not _belongs_to(subject, token, found, grammar):
            is_joined = _with_conjunct(token, found, grammar) == BOTH
            return by(token, BOTH if is_joined else found.referent)
    return Referent("" if subject is None else OTHER)


def _belongs_to(subject: Token | None, token: Token, found: Mention, grammar: Grammar) -> bool:
    """Whether the token is a possessive pronoun that may point to a third party as the subject."""
    if subject is None or subject.i >= token.i:
        return False
    return found.possessive and token.is_lower and grammar.can_own(subject, found)


def _with_conjunct(token: Token, found: Mention, grammar: Grammar) -> str:
    """BOTH for "er und sie", OTHER for "Anna and I", else the mention's own referent."""
    conjunct = grammar.conjunct(token)
    if conjunct is None or found.referent == BOTH:
        return found.referent
    second = grammar.mention(conjunct)
    if second is None or second.possessive:
        return OTHER
    return found.referent if second.referent == found.referent else BOTH
