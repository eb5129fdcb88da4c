"""Subjects, referents and clauses in English, from pronoun forms and the parse.

The tags are those of the Penn Treebank.
"""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import ClassVar

lazy from spacy.tokens import Token

from cudr.causality.design.columns import BOTH, FEMALE, MALE
from cudr.causality.languages.grammar import (
    STAND_IN_GENDERS,
    Grammar,
    Mention,
    following,
    preceding,
    up_to_punctuation,
    word_set,
)

_PERSONS = {"woman": FEMALE, "girl": FEMALE, "lady": FEMALE, "man": MALE, "boy": MALE}


class EnglishGrammar(Grammar):
    pronouns: ClassVar[Mapping[str, Mention]] = {
        "she": Mention(FEMALE, can_be_subject=True),
        "he": Mention(MALE, can_be_subject=True),
        "they": Mention(BOTH, can_be_subject=True),
        "him": Mention(MALE),
        "them": Mention(BOTH),
        "hers": Mention(FEMALE, possessive=True),
        "his": Mention(MALE, possessive=True),
        "their": Mention(BOTH, possessive=True),
    }
    sure_subjects: ClassVar[Mapping[str, str]] = {"he": MALE, "she": FEMALE}
    nominatives = ("he", "she", "they", "i", "we")
    coordinators = ("and", "nor", "&")
    clause_joiners = ("and", "but", "or", "so", "yet")
    subject_sharing = ("and", "but")
    focus_words = word_set(
        "especially particularly mainly mostly largely partly primarily simply just only even "
        "perhaps maybe probably precisely in part not least long soon shortly right ever all and"
    )
    joinable = ("so", "yet")
    complementizers = ("whether",)
    # Whatever the connective, the continuation is parsed as a main clause. This also admits "of".
    connective_lead = "And as a result"
    comma_lead = "Anna liked Peter,"
    subject_labels = ("nsubj", "nsubjpass", "csubj", "expl")
    embedded_labels = ("advcl", "relcl", "acl", "pcomp", "csubj")

    def mention(self, token: Token) -> Mention | None:
        if gender := STAND_IN_GENDERS.get(token.text):
            genitive = any(word.tag_ == "POS" for word in following(token, 1))
            return Mention(gender, possessive=genitive, can_be_subject=not genitive)
        if token.text in _PERSONS and self._is_bare_definite(token):
            return Mention(_PERSONS[token.text], can_be_subject=True)
        if token.lower_ == "her":
            return Mention(FEMALE, possessive=token.tag_ == "PRP$")
        if token.dep_ in self.subject_labels and _names_the_pair(token):
            return Mention(BOTH, can_be_subject=True)
        return self.pronouns.get(token.lower_)

    def lacks_subject(self, tokens: Sequence[Token]) -> bool:
        first = next((token for token in tokens if token.tag_ != "RB"), None)  # past any adverbs
        return first is not None and first.tag_ in {"VBD", "VBZ", "MD"}

    def can_own(self, noun: Token, possessive: Mention) -> bool:
        return noun.tag_ == "NNP"

    def is_verb(self, token: Token) -> bool:
        return token.tag_.startswith("V") or token.tag_ == "MD"

    def is_finite(self, token: Token) -> bool:
        return token.tag_ in {"VBD", "VBZ", "VBP", "MD"}

    def clause_follows(self, connective: str, rest: Sequence[Token]) -> bool:
        if connective in {"for", "by"} and rest[0].tag_ == "VBG":  # "for rebuilding the barn"
            return True
        if connective == "by":
            return False
        if connective == "so" and rest[0].lower_ not in self.nominatives:
            return rest[0].pos_ not in {"ADJ", "ADV"} and any(map(self.is_finite, rest))
        return super().clause_follows(connective, rest)

    def is_adverbial(self, connective: str, rest: Sequence[Token]) -> bool:
        if connective == "after all":  # but not "after all these years"
            return bool(rest) and (
                preceding(rest[0]).is_punct or rest[0].lower_ in self.nominatives
            )
        return not rest or rest[0].lower_ != "of"  # "as a result of"

    def opens_complement(self, tokens: Sequence[Token]) -> bool:
        first = tokens[0]
        if first.lower_ in {"how", "why"}:  # "how calm she stayed", but not "how odd"
            clause = up_to_punctuation(tokens)
            return any(self.is_finite(word) or word.lower_ in self.nominatives for word in clause)
        is_conjunction_that = first.lower_ == "that" and first.tag_ == "IN"
        return is_conjunction_that or super().opens_complement(tokens)

    def opens_relative(self, tokens: Sequence[Token]) -> bool:
        pronoun = self.opening_pronoun(tokens)
        return pronoun.tag_ in {"WP", "WP$", "WDT"} or pronoun.lower_ == "where"

    def is_clause(self, tokens: Sequence[Token]) -> bool:
        verbs = [word for word in up_to_punctuation(tokens) if word.dep_ != "relcl"]
        return any(map(self.is_finite, verbs)) or tokens[0].lower_ in self.nominatives

    def main_clause(self, tokens: Sequence[Token]) -> list[Token]:
        """It reaches over the first comma and the word behind it: "he, however, left"."""
        reach = len(up_to_punctuation(tokens)) + 2
        return list(takewhile(lambda token: token.tag_ != "CC", tokens[:reach]))

    def _is_bare_definite(self, noun: Token) -> bool:
        """True of "the young man", but not of "the man next door" or "the other man"."""
        words = {word.lower_ for word in noun.lefts}
        before_verb = any(word.pos_ in {"VERB", "AUX"} for word in following(noun, 1))
        is_subject = noun.dep_ in self.subject_labels
        return "the" in words and "other" not in words and is_subject and before_verb


def _names_the_pair(token: Token) -> bool:
    if token.lower_ in {"two", "pair", "couple"}:
        return preceding(token).lower_ == "the"
    return token.lower_ in {"both", "neither"}
