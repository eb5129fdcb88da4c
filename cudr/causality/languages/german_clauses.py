"""What word order and tags say about a German clause.

The tags are those of the STTS:

    NN, NE         noun, name                  VVFIN, V…      finite verb, any verb
    PPER, PRF      personal, reflexive pronoun VVIZU, PTKZU   "auszuziehen", the "zu" of infinitives
    PPOSAT         possessive                  ADJA, ADJD     adjective before a noun, or alone
    PDS, PIS       "dieser", "jemand"          ART            article
    PRELS, PWS…    relative or question word   APPR…, KOKOM   preposition, comparing "als" or "wie"
    KOUS, KOUI     subordinating conjunction   KON            coordinator
"""

import re
from collections.abc import Sequence
from itertools import pairwise

lazy from spacy.tokens import Token

from cudr.causality.languages.grammar import following, preceding

NOMINATIVES = frozenset({"er", "sie", "es", "ich", "du", "wir", "man"})
_PREPOSITIONS = frozenset({"APPR", "APPRART", "KOKOM"})
RELATIVES = frozenset({"PRELS", "PRELAT", "PWS", "PWAV"})
_SUBORDINATORS = frozenset({"KOUS", "KOUI"})
_SUBJECT_OPENERS = frozenset({"PPER", "ART", "PDS", "PIS", "PPOSAT", "NE"})
_WEAK_PAST = re.compile(r"[a-zäöüß]{2,}ten?")
_ZU_INFINITIVE = re.compile(
    r"(?:ab|an|auf|aus|bei|ein|fort|heim|mit|nach|um|vor|weg|zu|zurück|kennen)zu\w{2,}(?:en|[lr]n)"
)
_TAKEN_FOR = frozenset({"ADJA", "ADJD", "NN", "NE", "VVPP"})


def mend_tags(tokens: Sequence[Token]) -> None:
    """Tag verbs by their form and place: the tagger takes rare past tenses for adjectives."""
    for token in tokens:
        if _ZU_INFINITIVE.fullmatch(token.text):
            token.tag_ = "VVIZU"
        if token.tag_ not in _TAKEN_FOR or not _WEAK_PAST.fullmatch(token.text):
            continue
        before = preceding(token).tag_
        after, after_next, *_ = *(word.tag_ for word in following(token, 2)), "", ""
        ends_clause = after in {"", "$.", "$,", "KON", "PTKZU"}
        # "eine nette, kluge Frau" lists adjectives.
        attributive = after_next == "ADJA" or before in {"ART", "PPOSAT", "APPRART"}
        between_names = before == after == "NE"
        if (ends_clause and not attributive) or between_names:
            token.tag_ = "VVFIN"


def is_verb(token: Token) -> bool:
    return token.tag_.startswith("V")


def is_finite(token: Token) -> bool:
    return token.tag_.endswith("FIN")


def is_verb_final(clause: Sequence[Token]) -> bool:
    return bool(clause) and is_finite(clause[-1])


def first_clause(tokens: Sequence[Token]) -> list[Token]:
    """The words of the first clause, without the clauses that are embedded before its verb."""
    clause: list[Token] = []
    embedded = has_verb = False
    next_tags = [*(token.tag_ for token in tokens[1:]), ""]
    for token, next_tag in zip(tokens, next_tags, strict=False):
        if token.text in {",", ";", ":", "–", "-"}:
            if has_verb:
                break
            embedded = next_tag in RELATIVES | _SUBORDINATORS
        elif embedded or token.is_punct:
            continue
        elif (
            token.tag_ in _SUBORDINATORS
            or token.lower_ in {"dass", "daß", "wenn"}
            or (token.lower_ == "als" and not clause and next_tag == "PPER")
        ):
            if has_verb:
                break
            # "als" and "wie" without a comma compare: "weil sie größer als er war".
            embedded = token.lower_ not in {"als", "wie"} or not clause
            clause += [] if embedded else [token]
        elif has_verb and token.tag_ == "KON" and next_tag in _SUBJECT_OPENERS:
            break
        else:
            clause.append(token)
            has_verb |= is_verb(token)
    return clause


def has_plural_verb(clause: Sequence[Token]) -> bool:
    """Read from the verb's ending, since the tagger takes many plurals for infinitives."""
    verbs = [token for token in clause if is_verb(token)]
    finite = [token for token in verbs if is_finite(token)]
    if finite:
        # Without commas a later singular may be another clause's, but "sind" is never in doubt.
        return finite[0].lower_ == "sind" or all(map(_looks_plural, finite))
    # The verb then ends the clause, unless an infinitive follows it: "sie anfingen zu streiten".
    for last, after in pairwise(clause):
        if after.tag_ in {"PTKZU", "VVIZU"}:
            return last.is_lower and last.tag_ not in {"PPER", "ART", "ADV"} and _looks_plural(last)
    return is_verb(clause[-1]) and _looks_plural(clause[-1])


def _looks_plural(verb: Token) -> bool:
    form = verb.lower_
    return form.endswith(("en", "ern", "eln", "tun", "sind")) and not form.endswith("schien")


def arguments(clause: Sequence[Token]) -> list[Token]:
    """The nouns and pronouns of a clause that no preposition or comparison governs."""
    found = []
    governed = False
    for token in clause:
        if token.tag_ in _PREPOSITIONS or token.lower_ in {"als", "wie"}:
            governed = True
        elif token.tag_ in {"NN", "NE", "PPER", "PDS", "PIS", "PRF"} or token.lower_ in NOMINATIVES:
            if not governed and token.tag_ != "PRF":
                found.append(token)
            governed = False
    return found
