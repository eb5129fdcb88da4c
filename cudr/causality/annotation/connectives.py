"""The explicit connective that opens a continuation, and the discourse relation that it marks.

Connectives are matched as words, since the taggers miss some. Their `kind` says what must hold:

    conjunction   nothing
    coordinator   a verb follows; an adverbial connective right behind it is more specific
    ambiguous     a clause follows, as it does not in "während des Essens" or "da war er"
    adverb        it opens the clause
    mobile        it stands anywhere in a main clause: "er liebte aber eine andere"
"""

import csv
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import takewhile
from typing import NamedTuple

from spacy.tokens import Token

from cudr.causality.languages import german_clauses as clauses
from cudr.causality.languages.pipelines import parse_after

RELATIVE_CLAUSE = "relative clause"
COMPLEMENT_CLAUSE = "complement clause"
MAIN_CLAUSE = "main clause"
PHRASE = "phrase"

_LEADS = {"de": "Anna mochte Peter,", "en": "Anna liked Peter,"}
_LONGEST = 4
# Words that may narrow a conjunction: "vor allem weil", "not least because".
_FOCUS = frozenset(
    "vor allem besonders insbesondere gerade nur allein einfach auch schon eben wohl vielleicht "  # noqa: SIM905
    "vermutlich wahrscheinlich hauptsächlich immer jedes mal jedesmal erst kurz gleich sogar und "
    "zwar das nicht zuletzt unter anderem especially particularly mainly mostly largely partly "
    "primarily simply just only even perhaps maybe probably precisely in part not least long soon "
    "shortly right ever all and".split()
)
# Conjunctions that can follow "and" as adverbs do.
_JOINED = frozenset({"so", "yet", "doch"})
_ENGLISH_NOMINATIVES = frozenset({"he", "she", "they", "i", "we"})
_ENGLISH_FINITE = frozenset({"VBD", "VBZ", "VBP", "MD"})
_GERMAN_RELATIVES = frozenset({"der", "die", "den", "dem", "dessen", "deren", "das"})


class Connective(NamedTuple):
    connective: str
    kind: str
    relation: str
    relation_broad: str


@cache
def connective_table(language: str) -> dict[str, Connective]:
    """Each spelling of each connective, in lower case and without commas."""
    text = files("cudr.resources").joinpath("connectives.csv").read_text(encoding="utf-8")
    return {
        spelling: Connective(*(row[field] for field in Connective._fields))
        for row in csv.DictReader(text.splitlines())
        if row["language"] == language
        for spelling in (row["connective"], *filter(None, row["variants"].split("|")))
    }


def find_connectives(sentences: Sequence[str], language: str) -> Iterator[Connective | str]:
    """For each sentence its connective, or else the kind of construction that it is."""
    for tokens in parse_after(_LEADS[language], sentences, language):
        words = [token for token in tokens if not token.is_punct] or tokens
        if found := _opening(words, language):
            yield found
        elif (construction := _construction(tokens, language)) == MAIN_CLAUSE:
            yield _inside(tokens, language) or construction
        else:
            yield construction


def _opening(words: Sequence[Token], language: str) -> Connective | None:
    for start in range(min(len(words), _LONGEST + 1)):
        found, rest = _match(words[start:], language)
        # "und zwar weil" explains the prompt, but "und weil er kam, ging sie" does not.
        direct = not (start == 1 and words[0].lower_ in {"und", "and"})
        subordinates = found and found.kind in {"conjunction", "ambiguous"}
        if found and direct and subordinates and _holds(found, rest, language):
            return found
        if words[start].lower_ not in _FOCUS:
            break
    found, rest = _match(words, language)
    if found is None or not _holds(found, rest, language):
        return None
    if found.kind == "coordinator":
        second, after = _match(rest, language)
        specific = second and (second.kind in {"adverb", "mobile"} or second.connective in _JOINED)
        if second and specific and second.connective != "zwar" and _holds(second, after, language):
            return second
    return found


def _match(words: Sequence[Token], language: str) -> tuple[Connective | None, Sequence[Token]]:
    """The longest connective at the start of `words`, and the words after it."""
    table = connective_table(language)
    for length in range(min(_LONGEST, len(words)), 0, -1):
        if found := table.get(" ".join(word.lower_ for word in words[:length])):
            return found, words[length:]
    return None, words


def _holds(found: Connective, rest: Sequence[Token], language: str) -> bool:
    """Whether the word is used as a connective here."""
    if found.kind == "coordinator":
        return any(
            clauses.is_verb(word) or word.tag_ == "MD" or _is_nominative(word) for word in rest
        )
    if found.kind == "ambiguous":
        follows = _german_clause_follows if language == "de" else _english_clause_follows
        return bool(rest) and follows(found.connective, rest)
    if found.kind == "adverb" and language == "de":
        return bool(rest) and (clauses.is_verb(rest[0]) or found.connective != "so")
    return found.kind != "adverb" or not rest or rest[0].lower_ != "of"  # "as a result of"


def _german_clause_follows(connective: str, rest: Sequence[Token]) -> bool:
    clause = _up_to_punctuation(rest[0].doc[rest[0].i :])
    if rest[0].lower_ in {"dass", "daß"}:
        return False
    if connective in {"um", "ohne"}:
        return any(word.tag_ in {"PTKZU", "VVIZU"} for word in clause)
    if clauses.is_finite(rest[0]) and rest[0].lower_ not in clauses.NOMINATIVES:
        return False
    if connective in {"da", "damit", "seitdem"} or rest[0].lower_ in clauses.NOMINATIVES:
        return True
    return _is_verb_final(clause) or rest[0].nbor(-1).tag_ == "KOUS"


def _english_clause_follows(connective: str, rest: Sequence[Token]) -> bool:
    if rest[0].lower_ in _ENGLISH_NOMINATIVES:
        return True
    word = rest[0].nbor(-1)
    if connective == "so":
        return rest[0].pos_ not in {"ADJ", "ADV"} and any(map(_is_finite, rest))
    return word.dep_ == "mark" and any(map(_is_finite, [word.head, *word.head.children]))


def _inside(tokens: Sequence[Token], language: str) -> Connective | None:
    """A connective within the main clause, where English sets it off by commas."""
    reach = len(_up_to_punctuation(tokens)) + (2 if language == "en" else 0)
    for token in tokens[:reach]:
        if token.tag_ in {"KOUS", "CC"} or token.lower_ == "und":
            break
        found = connective_table(language).get(token.lower_)
        if found and found.kind == "mobile":
            return found
    return None


def _construction(tokens: Sequence[Token], language: str) -> str:
    first, clause = tokens[0], _up_to_punctuation(tokens)
    if len(clause) == 1 and any(word.lower_ == "dass" for word in tokens[2:3]):
        return COMPLEMENT_CLAUSE  # "damit, dass"
    if first.lower_ in {"dass", "daß", "ob", "whether"} or (first.lower_, first.tag_) == (
        "that",
        "IN",
    ):
        return COMPLEMENT_CLAUSE
    pronoun = tokens[1] if first.pos_ == "ADP" and len(tokens) > 1 else first
    if pronoun.lower_.startswith("welch") or pronoun.tag_ in {"WP", "WP$", "WDT", "PWS"}:
        return RELATIVE_CLAUSE
    if language == "de" and pronoun.lower_ in _GERMAN_RELATIVES:
        in_second_place = len(clause) > 2 and clauses.is_finite(clause[1])
        no_noun = len(clause) > 2 and clause[1].tag_ != "NN"
        if not in_second_place and (
            pronoun.tag_ in clauses.RELATIVES or (no_noun and _is_verb_final(clause))
        ):
            return RELATIVE_CLAUSE
    finite = any(_is_finite(word) and word.dep_ != "relcl" for word in clause)
    return MAIN_CLAUSE if finite or _is_nominative(first) else PHRASE


def _up_to_punctuation(tokens: Iterable[Token]) -> list[Token]:
    return list(takewhile(lambda token: token.text not in {",", ";", ":", ".", "!", "?"}, tokens))


def _is_verb_final(clause: Sequence[Token]) -> bool:
    return bool(clause) and clauses.is_finite(clause[-1])


def _is_finite(token: Token) -> bool:
    return clauses.is_finite(token) or token.tag_ in _ENGLISH_FINITE


def _is_nominative(token: Token) -> bool:
    return token.lower_ in clauses.NOMINATIVES | _ENGLISH_NOMINATIVES
