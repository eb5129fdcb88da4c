"""German's answers to the questions of annotation. `german_clauses.py` explains the tags."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import ClassVar

lazy from spacy.tokens import Token

from cudr.causality.design.columns import FOUNDATION, INSTRUCTION, MALE
from cudr.causality.languages import german_clauses as clauses
from cudr.causality.languages import german_mentions as mentions
from cudr.causality.languages.grammar import (
    Grammar,
    following,
    preceding,
    up_to_punctuation,
    word_set,
)

_RELATIVE_OR_ARTICLE = frozenset({"der", "die", "den", "dem", "dessen", "deren", "das"})
_QUESTION_WORDS = frozenset({"wie", "warum", "wieso", "wann", "woher", "wofür", "wozu"})


class GermanGrammar(Grammar):
    sure_subjects: ClassVar[Mapping[str, str]] = {"er": MALE}
    nominatives = clauses.NOMINATIVES
    coordinators = ("und", "sowie", "noch", "&")
    clause_joiners = ("und", "aber", "oder", "denn", "doch")
    focus_words = word_set(
        "vor allem besonders insbesondere gerade nur allein einfach auch schon eben wohl "
        "vielleicht vermutlich wahrscheinlich hauptsächlich immer jedes mal jedesmal erst kurz "
        "gleich sogar und zwar das nicht zuletzt unter anderem"
    )
    joinable = ("so", "doch")
    complementizers = ("dass", "daß", "ob")
    genitive_ending = "s"
    capitalises_nouns = True
    # "sodass" is never tagged as a conjunction, so every connective is parsed as "weil".
    connective_lead = "Das geschah, weil"
    comma_lead = "Anna mochte Peter,"

    mend_tags = staticmethod(clauses.mend_tags)
    is_verb = staticmethod(clauses.is_verb)
    is_finite = staticmethod(clauses.is_finite)
    mention = staticmethod(mentions.mention)
    subject = staticmethod(mentions.subject)
    can_own = staticmethod(mentions.can_own)

    def mend_text(self, sentence: str, prompting: str) -> str:
        """Take off the capitals of "Sie" and "Ihr" that do not mark a formal address."""

        def mended(word: re.Match[str]) -> str:
            opens = word.start() == 0
            if prompting in (FOUNDATION, INSTRUCTION):
                idle = opens and prompting == INSTRUCTION  # whose reply is a sentence of its own
            else:  # people capitalise at will, and the verb tells what an opening "Sie" means
                idle = not (opens and word[0] == "Sie")
            return word[0].lower() if idle else word[0]

        return mentions.FORMAL_ADDRESS.sub(mended, sentence)

    def evident_subject(self, sentence: str) -> str | None:
        may_be_joined = sentence.lower().startswith("er als ")
        return None if may_be_joined else super().evident_subject(sentence)

    def conjunct(self, token: Token) -> Token | None:
        after = following(token, 3)
        words = [word.lower_ for word in after]
        if words[:2] == ["als", "auch"]:  # "sowohl er als auch sie"
            return after[2] if len(after) == 3 else None
        # "noch" joins only after "weder": "weil er noch Anna liebte".
        if words[:1] == ["noch"] and preceding(token).lower_ != "weder":
            return None
        return super().conjunct(token)

    def clause_follows(self, connective: str, rest: Sequence[Token]) -> bool:
        first = rest[0]
        clause = up_to_punctuation(first.doc[first.i :])
        if first.lower_ in {"dass", "daß"}:
            return False
        if connective in {"um", "ohne"}:
            return any(word.tag_ in {"PTKZU", "VVIZU"} for word in clause)
        if first.lower_ in self.nominatives:
            return True
        if clauses.is_finite(first):  # "da war er"
            return False
        if connective in {"da", "damit", "seitdem"}:
            return True
        return clauses.is_verb_final(clause) or preceding(first).tag_ == "KOUS"

    def is_adverbial(self, connective: str, rest: Sequence[Token]) -> bool:
        if connective == "zwar" and rest and preceding(preceding(rest[0])).lower_ == "und":
            return False  # "und zwar" specifies, and concedes nothing
        return bool(rest) and (connective != "so" or clauses.is_verb(rest[0]))

    def opens_complement(self, tokens: Sequence[Token]) -> bool:
        clause = up_to_punctuation(tokens)
        if len(clause) == 1 and any(word.lower_ == "dass" for word in following(clause[0], 2)):
            return True  # "damit, dass"
        if tokens[0].lower_ in _QUESTION_WORDS:
            return self._is_subordinate(clause)
        return super().opens_complement(tokens)

    def opens_relative(self, tokens: Sequence[Token]) -> bool:
        pronoun, clause = self.opening_pronoun(tokens), up_to_punctuation(tokens)
        if pronoun.lower_.startswith("welch") or pronoun.tag_ == "PWS":
            return True
        if pronoun.lower_ == "wo":
            return self._is_subordinate(clause)
        if pronoun.lower_ not in _RELATIVE_OR_ARTICLE:
            return False
        if len(clause) <= 2:
            return pronoun.tag_ in clauses.RELATIVES
        second = clause[1]
        if clauses.is_finite(second):  # "das war schön"
            return False
        no_article = second.tag_ != "NN" and clauses.is_verb_final(clause)
        return pronoun.tag_ in clauses.RELATIVES or no_article

    def main_clause(self, tokens: Sequence[Token]) -> list[Token]:
        def goes_on(token: Token) -> bool:
            return token.tag_ != "KOUS" and token.lower_ != "und"

        return list(takewhile(goes_on, up_to_punctuation(tokens)))

    def _is_subordinate(self, clause: Sequence[Token]) -> bool:
        """True of "wie ruhig sie blieb", but not of "wie ein Kind" or "wie immer blieb sie"."""
        before_verb = takewhile(lambda word: not clauses.is_finite(word), clause[:-1])
        subject_first = any(word.lower_ in self.nominatives for word in before_verb)
        return subject_first or clauses.is_verb_final(clause)
