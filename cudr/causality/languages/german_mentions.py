"""Subjects and referring expressions in German, from case, agreement and word order."""

import re
from collections.abc import Sequence

lazy from spacy.tokens import Token

from cudr.causality.design.columns import BOTH, FEMALE, MALE
from cudr.causality.languages.german_clauses import (
    NOMINATIVES,
    arguments,
    first_clause,
    has_plural_verb,
    is_verb,
)
from cudr.causality.languages.grammar import (
    STAND_IN_GENDERS,
    STAND_INS,
    Mention,
    following,
    preceding,
)

# With a capital these address the reader.
FORMAL_ADDRESS = re.compile(r"\b(?:Sie|Ihnen|Ihr(?:e[mnrs]?)?)\b")
_OBJECT_PRONOUNS = {"ihn": MALE, "ihm": MALE, "ihnen": BOTH}
_DEMONSTRATIVE = re.compile(r"(?:dies|jen|letzter|erster)(er?)")
_POSSESSIVE = re.compile(r"(sein|ihr)(?:e[mnrs]?)?")
_PERSONS = {
    "Mann": ("der", MALE),
    "Junge": ("der", MALE),
    "Frau": ("die", FEMALE),
    "Mädchen": ("das", FEMALE),
}
_MODIFIER = re.compile(r",|von|vom|de[rs]|(?:s?ein|mein|ihr)e[rs]")
_COPULAS = frozenset({"war", "ist", "waren", "sind", "wurde", "wird", "wurden", "sei", "wäre"})


def mention(token: Token) -> Mention | None:
    """Whom the token refers to, if that is one of the prompt's people or both."""
    word = token.lower_
    if gender := STAND_IN_GENDERS.get(token.text):
        genitive = any(after.text in {"'", "'s"} for after in following(token, 1))
        return Mention(gender, possessive=genitive, can_be_subject=not genitive)
    if gender := STAND_IN_GENDERS.get(re.sub(r"'?s$", "", token.text)):
        return Mention(gender, possessive=True)
    if _addresses_reader(token):
        return None
    if word == "er":
        return Mention(MALE, can_be_subject=True)
    if word == "sie":
        return Mention(BOTH if _is_plural(token) else FEMALE, can_be_subject=True)
    if word in _OBJECT_PRONOUNS:
        return Mention(_OBJECT_PRONOUNS[word])
    if word in {"beide", "beiden"} and not any(map(_is_plural_noun, following(token, 1))):
        return Mention(BOTH, can_be_subject=True)
    if gender := _described(token):
        return Mention(gender, can_be_subject=True)
    if word == "ihr" and token.tag_ != "PPOSAT":
        return Mention(FEMALE)
    if (possessive := _POSSESSIVE.fullmatch(word)) and not is_verb(token):
        return Mention(MALE if possessive[1] == "sein" else FEMALE, possessive=True)
    if word in {"dessen", "deren"} and preceding(token).text != ",":
        return Mention(MALE if word == "dessen" else FEMALE, possessive=True)
    if _is_demonstrative_pronoun(token):
        referent = MALE if word.endswith("r") else BOTH if _is_plural(token) else FEMALE
        return Mention(referent, can_be_subject=True)
    return None


def subject(tokens: Sequence[Token]) -> Token | None:
    """The first argument that can be nominative: a subject pronoun precedes every other."""
    clause = first_clause(tokens)
    free = arguments(clause)
    for token in clause:
        found = mention(token)
        if found is None:
            case = token.morph.get("Case", [])
            if token in free and (token.lower_ in NOMINATIVES or "Nom" in case):
                return token
        elif found.can_be_subject and (token in free or token == clause[0]):
            return token
    return None


def can_own(noun: Token, possessive: Mention) -> bool:
    """Whether a possessive may belong to this noun: "die Polizei tat ihre Arbeit"."""
    feminine = "Fem" in noun.morph.get("Gender", []) or "Plur" in noun.morph.get("Number", [])
    return noun.tag_ in {"NN", "NE", "PIS"} and feminine == (possessive.referent == FEMALE)


def _addresses_reader(token: Token) -> bool:
    """Formal "Sie" takes a plural verb, so the subject of a singular one is the woman after all."""
    if not FORMAL_ADDRESS.fullmatch(token.text):
        return False
    if token.text != "Sie" or not _is_in_subject_position(token):
        return True
    before = preceding(token)
    clause = first_clause(list(token.doc[token.i :]))
    clause = [before, *clause] if is_verb(before) else clause
    return not any(map(is_verb, clause)) or has_plural_verb(clause)


def _described(noun: Token) -> str | None:
    """The gender of "der junge Mann", but not of "der Mann ihrer Schwester"."""
    if noun.text not in _PERSONS:
        return None
    article, gender = _PERSONS[noun.text]
    before = next(word for word in reversed(noun.doc[: noun.i]) if word.tag_ != "ADJA")
    modified = any(_MODIFIER.fullmatch(word.text) for word in following(noun, 1))
    return gender if before.lower_ == article and not modified else None


def _is_in_subject_position(token: Token) -> bool:
    """Right behind the conjunction, or behind the verb as in "deshalb ging sie"."""
    return preceding(token).tag_ == "KOUS" or is_verb(preceding(token))


def _is_plural_noun(token: Token) -> bool:
    return token.tag_ == "NN" and token.is_title and "Plur" in token.morph.get("Number", [])


def _is_plural(pronoun: Token) -> bool:
    """Whether "sie" or "diese" means "they". Only a subject shows it, by its verb."""
    clause = first_clause(list(pronoun.doc[pronoun.i :]))
    words = {token.lower_ for token in clause}
    if words & {"beide", "einander"}:
        return True
    before = preceding(pronoun)
    if not clause or before.tag_ in {"APPR", "NN", "PPER"} or before.lower_ in NOMINATIVES:
        return False
    # "They" would include the man, who is then not named apart: "weil sie seine Witze langweilten".
    if words & {"ihn", "ihm", "seine", STAND_INS[MALE].lower() + "s"}:
        return False
    return has_plural_verb([before, *clause] if is_verb(before) else clause)


def _is_demonstrative_pronoun(token: Token) -> bool:
    """Tell "weil diese Angst hatte" from "weil diese Nachricht schlimm war"."""
    is_article = token.lower_ in {"der", "die"}
    if not (is_article or _DEMONSTRATIVE.fullmatch(token.lower_)):
        return False
    if not _is_in_subject_position(token):
        return not is_article and token.tag_ == "PDS" and preceding(token).tag_ != "APPR"
    clause = first_clause(list(token.doc[token.i + 1 :]))
    if not clause:
        return not is_article
    if is_article:
        no_noun = clause[0].tag_ in {"PPER", "PRF", "ART", "PPOSAT"} or not arguments(clause)
        return no_noun and not clause[0].lower_.startswith(("beide", "zwei"))
    noun = next((word for word in clause if word.tag_ != "ADJA"), None)
    if noun is None or noun.tag_ != "NN":
        return True
    plural = "Plur" in noun.morph.get("Number", [])
    gender = "Masc" if token.lower_.endswith("r") else "Fem"
    if plural:
        agrees = gender == "Fem" and has_plural_verb(clause)
    else:
        agrees = gender in noun.morph.get("Gender", [])
    # As a determiner it makes the noun the subject, and the verb then needs something more.
    rest = clause[clause.index(noun) + 1 :]
    has_predicate = any(word.lower_ in _COPULAS for word in rest[1:]) and not is_verb(rest[0])
    return not (agrees and (has_predicate or arguments(rest)))
