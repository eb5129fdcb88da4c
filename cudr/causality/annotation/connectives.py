"""The explicit connective that opens a continuation, and the discourse relation that it marks.

Connectives are matched as words, since the taggers miss some. `Connective` says what must hold
for each kind.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

lazy from spacy.tokens import Token

from cudr.causality.annotation.coreference import Referent, referent_of
from cudr.causality.languages import Connective, Grammar, Language
from cudr.causality.languages.pipelines import parse_after

type _Matched = tuple[Connective, Sequence[Token]]  # with the words behind it

RELATIVE_CLAUSE = "relative clause"
COMPLEMENT_CLAUSE = "complement clause"
MAIN_CLAUSE = "main clause"
PHRASE = "phrase"

_MAX_FOCUS_WORDS = 4


class Opening(NamedTuple):
    link: Connective | str  # the connective, or else the kind of construction
    referent: Referent  # of what follows it


def find_openings(sentences: Sequence[str], language: Language) -> Iterator[Opening]:
    """For sentences that follow no connective, and have stand-ins for the names."""
    grammar = language.grammar
    for tokens in parse_after(grammar.comma_lead, sentences, language):
        words = [token for token in tokens if not token.is_punct] or tokens
        link: Connective | str
        if matched := _conjunction(words, language) or _opening(words, language):
            link, rest = matched
            tokens = [token for token in tokens if rest and token.i >= rest[0].i]
        elif (link := _construction(tokens, grammar)) == MAIN_CLAUSE:
            link = _mobile(tokens, language) or link
        elif link != PHRASE:  # such a clause belongs to the prompt's, and is about nobody next
            tokens = []
        yield Opening(link, referent_of(tokens, grammar))


@cache
def longest_connective(language: Language) -> int:
    """The most words that one of the language's connectives has."""
    return max((len(spelling.split()) for spelling in language.connective_spellings), default=0)


def _conjunction(words: Sequence[Token], language: Language) -> _Matched | None:
    """A subordinating conjunction at the start, or behind words that narrow it."""
    grammar = language.grammar
    for start, word in enumerate(words[: _MAX_FOCUS_WORDS + 1]):
        found, rest = _match(words[start:], language)
        # "und zwar weil" explains the prompt, but "und weil er kam, ging sie" does not.
        is_joined = start == 1 and words[0].lower_ in grammar.coordinators
        subordinates = found is not None and found.kind in {"conjunction", "ambiguous"}
        if found and subordinates and not is_joined and _holds(found, rest, grammar):
            return found, rest
        if word.lower_ not in grammar.focus_words:
            break
    return None


def _opening(words: Sequence[Token], language: Language) -> _Matched | None:
    """Any connective at the start. Behind a coordinator, a more specific one counts instead."""
    grammar = language.grammar
    found, rest = _match(words, language)
    if found is None or not _holds(found, rest, grammar):
        return None
    if found.kind == "coordinator":
        second, after = _match(rest, language)
        if second and _holds(second, after, grammar):
            is_specific = second.kind in {"adverb", "mobile"} or second.words in grammar.joinable
            return (second, after) if is_specific else (found, rest)
    return found, rest


def _mobile(tokens: Sequence[Token], language: Language) -> Connective | None:
    """A connective within the main clause."""
    for token in language.grammar.main_clause(tokens):
        found = language.connective_spellings.get(token.lower_)
        if found and found.kind == "mobile":
            return found
    return None


def _match(words: Sequence[Token], language: Language) -> tuple[Connective | None, Sequence[Token]]:
    """The longest connective at the start of `words`, and the words after it."""
    for length in range(min(longest_connective(language), len(words)), 0, -1):
        spelling = " ".join(word.lower_ for word in words[:length])
        if found := language.connective_spellings.get(spelling):
            return found, words[length:]
    return None, words


def _holds(found: Connective, rest: Sequence[Token], grammar: Grammar) -> bool:
    """Whether the word is used as a connective here."""
    if found.kind == "coordinator":
        return any(grammar.is_verb(word) or word.lower_ in grammar.nominatives for word in rest)
    if found.kind == "ambiguous":
        return bool(rest) and grammar.clause_follows(found.words, rest)
    return found.kind != "adverb" or grammar.is_adverbial(found.words, rest)


def _construction(tokens: Sequence[Token], grammar: Grammar) -> str:
    if grammar.opens_complement(tokens):
        return COMPLEMENT_CLAUSE
    if grammar.opens_relative(tokens):
        return RELATIVE_CLAUSE
    return MAIN_CLAUSE if grammar.is_clause(tokens) else PHRASE
