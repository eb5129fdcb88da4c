"""The questions that annotation asks of a language, with answers that fit many.

The answers here read a few word lists and the labels of Universal Dependencies. A language's
grammar is a subclass that fills in the lists, and overrides a method where it knows better.

Every sentence is parsed behind a lead, and has "Anna" and "Peter" in place of the prompt's names.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import ClassVar, NamedTuple

lazy from spacy.tokens import Token

from cudr.causality.design.columns import FEMALE, MALE

# Names that the taggers know well. They also make equal continuations of different prompts equal.
STAND_INS = {FEMALE: "Anna", MALE: "Peter"}
STAND_IN_GENDERS = {name: gender for gender, name in STAND_INS.items()}
_FIRST_TWO_WORDS = re.compile(r"(\w+) ([^\W\d_]+)")


class Mention(NamedTuple):
    """An expression that refers to one of the prompt's two people, who differ in gender."""

    referent: str  # "f", "m" or "both"
    possessive: bool = False
    can_be_subject: bool = False


def word_list(text: str) -> list[str]:
    """The words of a text, which is the shortest way to write many."""
    return text.split()


def word_set(text: str) -> frozenset[str]:
    return frozenset(word_list(text))


def following(token: Token, count: int) -> list[Token]:
    """The next `count` tokens, or as many as there are."""
    return list(token.doc[token.i + 1 : token.i + 1 + count])


def preceding(token: Token) -> Token:
    """The token before this one. The lead sees to it that there is one."""
    return token.nbor(-1)


def up_to_punctuation(tokens: Iterable[Token]) -> list[Token]:
    return list(takewhile(lambda token: token.text not in {",", ";", ":", ".", "!", "?"}, tokens))


class Grammar:
    """How one language shows subjects, referents and clauses. All words are in lower case.

    Attributes:
        pronouns: The words that can refer to the prompt's people.
        sure_subjects: Pronouns that can only be one person as the subject, with their gender. A
            sentence that opens with one is not parsed.
        nominatives: The personal pronouns that can be subjects, of any person.
        coordinators: The words that join two people: "he and she".
        clause_joiners: The words that can join two main clauses.
        subject_sharing: The first words of connectives after which the prompt's subject may go
            unsaid: "and as a result was sad".
        focus_words: Words that may narrow a conjunction: "not least because".
        joinable: Conjunctions that can follow a coordinator as adverbs do: "and so".
        complementizers: The words that open a complement clause.
        genitive_ending: What a name takes as a possessor, without an apostrophe.
        capitalises_nouns: Whether all nouns have capitals, so that "tim" can only be a name.
        connective_lead: What a continuation after a connective is parsed behind.
        comma_lead: What a continuation after a bare comma is parsed behind.
        subject_labels: The parser's labels for a subject.
        embedded_labels: The parser's labels for a clause whose subject does not decide.
    """

    pronouns: ClassVar[Mapping[str, Mention]] = {}
    sure_subjects: ClassVar[Mapping[str, str]] = {}
    nominatives: Collection[str] = ()
    coordinators: Collection[str] = ()
    clause_joiners: Collection[str] = ()
    subject_sharing: Collection[str] = ()
    focus_words: Collection[str] = ()
    joinable: Collection[str] = ()
    complementizers: Collection[str] = ()
    genitive_ending = ""
    capitalises_nouns = False
    connective_lead = "…"
    comma_lead = "…,"
    subject_labels: Collection[str] = ("nsubj", "nsubj:pass", "csubj", "expl")
    embedded_labels: Collection[str] = ("advcl", "acl", "acl:relcl", "csubj")

    # Before the rules run.

    def mend_text(self, sentence: str, prompting: str) -> str:
        """The sentence without habits of its kind of writer that would mislead the rules."""
        return sentence

    def mend_tags(self, tokens: Sequence[Token]) -> None:
        """Correct, in place, what the tagger often gets wrong."""

    # Whom a sentence is about.

    def evident_subject(self, sentence: str) -> str | None:
        """The subject's gender, if the opening shows it. Most do, and parsing is the slow part."""
        if not (opening := _FIRST_TWO_WORDS.match(sentence.lower())):
            return None
        first, second = opening.groups()
        return None if second in self.coordinators else self.sure_subjects.get(first)

    def mention(self, token: Token) -> Mention | None:
        """Whom the token refers to, if that is one of the prompt's people or both."""
        if gender := STAND_IN_GENDERS.get(token.text):
            return Mention(gender, can_be_subject=True)
        if gender := STAND_IN_GENDERS.get(token.text.removesuffix(self.genitive_ending)):
            return Mention(gender, possessive=True)
        return self.pronouns.get(token.lower_)

    def subject(self, tokens: Sequence[Token]) -> Token | None:
        """The first subject outside embedded clauses: "she" in "when he spoke, she listened"."""
        opening = self.mention(tokens[0])
        if opening is not None and opening.can_be_subject:
            return tokens[0]  # needs no parse, which broken text often spoils
        for token in tokens:
            embedded = any(head.dep_ in self.embedded_labels for head in token.ancestors)
            if token.dep_ in self.subject_labels and not embedded:
                return token
        return None

    def lacks_subject(self, tokens: Sequence[Token]) -> bool:
        """Whether the sentence shares the prompt's subject by leaving its own unsaid."""
        return False

    def conjunct(self, token: Token) -> Token | None:
        """The first word of what is joined to this token: "she" for "he" in "he and she"."""
        after = following(token, 2)
        return after[-1] if len(after) == 2 and after[0].lower_ in self.coordinators else None

    def can_own(self, noun: Token, possessive: Mention) -> bool:
        """Whether a possessive may belong to this noun: "John lost his keys"."""
        return noun.pos_ == "PROPN"

    # How a sentence is attached to the prompt.

    def is_verb(self, token: Token) -> bool:
        return token.pos_ in {"VERB", "AUX"}

    def is_finite(self, token: Token) -> bool:
        return "Fin" in token.morph.get("VerbForm", [])

    def clause_follows(self, connective: str, rest: Sequence[Token]) -> bool:
        """Whether an ambiguous connective has a clause behind it. `rest` is not empty."""
        if rest[0].lower_ in self.nominatives:
            return True
        word = preceding(rest[0])
        return word.dep_ == "mark" and any(map(self.is_finite, [word.head, *word.head.children]))

    def is_adverbial(self, connective: str, rest: Sequence[Token]) -> bool:
        """Whether an adverb, with these words behind it, links two clauses."""
        return True

    def opens_complement(self, tokens: Sequence[Token]) -> bool:
        return tokens[0].lower_ in self.complementizers

    def opens_relative(self, tokens: Sequence[Token]) -> bool:
        return "Rel" in self.opening_pronoun(tokens).morph.get("PronType", [])

    def opening_pronoun(self, tokens: Sequence[Token]) -> Token:
        """Where a relative pronoun would stand: first, or behind a preposition."""
        return tokens[1] if tokens[0].pos_ == "ADP" and len(tokens) > 1 else tokens[0]

    def is_clause(self, tokens: Sequence[Token]) -> bool:
        """Whether the sentence opens with a clause, and not with a mere phrase."""
        finite = any(map(self.is_finite, up_to_punctuation(tokens)))
        return finite or tokens[0].lower_ in self.nominatives

    def main_clause(self, tokens: Sequence[Token]) -> list[Token]:
        """The opening words among which a mobile connective counts."""
        joins = {"CCONJ", "SCONJ"}
        return list(takewhile(lambda token: token.pos_ not in joins, up_to_punctuation(tokens)))
