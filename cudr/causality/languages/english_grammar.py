"""Subjects and referring expressions in English, from pronoun forms and the parse."""

from collections.abc import Sequence

from spacy.tokens import Token

from cudr.causality.annotation.mentions import BOTH, FEMALE, MALE, STAND_INS, Mention

# Whatever the connective, the continuation is parsed as a main clause. This lead also admits "of".
LEAD = "And as a result"

_NAMES = {name: gender for gender, name in STAND_INS.items()}
_PRONOUNS = {
    "she": Mention(FEMALE, can_be_subject=True),
    "he": Mention(MALE, can_be_subject=True),
    "they": Mention(BOTH, can_be_subject=True),
    "him": Mention(MALE),
    "them": Mention(BOTH),
    "hers": Mention(FEMALE, possessive=True),
    "his": Mention(MALE, possessive=True),
    "their": Mention(BOTH, possessive=True),
}
_PERSONS = {"woman": FEMALE, "girl": FEMALE, "lady": FEMALE, "man": MALE, "boy": MALE}
_SUBJECTS = frozenset({"nsubj", "nsubjpass", "csubj", "expl"})
_EMBEDDED = frozenset({"advcl", "relcl", "acl", "pcomp", "csubj"})


def mention(token: Token) -> Mention | None:
    following = token.doc[token.i + 1 : token.i + 2]
    if token.text in _NAMES:
        genitive = any(word.tag_ == "POS" for word in following)
        return Mention(_NAMES[token.text], genitive, not genitive)
    if token.text in _PERSONS and _is_bare_definite(token):
        return Mention(_PERSONS[token.text], can_be_subject=True)
    if token.lower_ == "her":
        return Mention(FEMALE, possessive=token.tag_ == "PRP$")
    if token.dep_ in _SUBJECTS and (
        token.lower_ in {"both", "neither"}
        or (token.lower_ in {"two", "pair", "couple"} and token.nbor(-1).lower_ == "the")
    ):
        return Mention(BOTH, can_be_subject=True)
    return _PRONOUNS.get(token.lower_)


def subject(tokens: Sequence[Token]) -> Token | None:
    """The first subject outside embedded clauses, as in "because when he spoke, she listened"."""
    opening = mention(tokens[0])
    if opening is not None and opening.can_be_subject:
        return tokens[0]  # needs no parse, which broken text often spoils
    for token in tokens:
        if token.dep_ in _SUBJECTS and not any(head.dep_ in _EMBEDDED for head in token.ancestors):
            return token
    return None


def opens_with_verb(tokens: Sequence[Token]) -> bool:
    first = next((token for token in tokens if token.tag_ != "RB"), None)
    return first is not None and first.tag_ in {"VBD", "VBZ", "MD"}


def can_bind(noun: Token, found: Mention) -> bool:
    """Whether a possessive may belong to this noun: "John lost his keys"."""
    return noun.tag_ == "NNP"


def _is_bare_definite(noun: Token) -> bool:
    """True of "the young man", but not of "the man next door" or "the other man"."""
    words = {word.lower_ for word in noun.lefts}
    following = noun.doc[noun.i + 1 : noun.i + 2]
    before_verb = any(word.pos_ in {"VERB", "AUX"} for word in following)
    return "the" in words and "other" not in words and noun.dep_ in _SUBJECTS and before_verb
