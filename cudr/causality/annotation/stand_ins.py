"""The prompt's two names, replaced by the two that the grammars know."""

import re
from functools import lru_cache

from cudr.causality.design.columns import FEMALE, MALE, plain_words
from cudr.causality.languages.grammar import STAND_INS, Grammar

# Somebody else who is called as a stand-in is must not be taken for one of the two.
_THIRD_PARTIES = {"anna": "Maria", "peter": "Paul"}


def with_stand_ins(text: str, female: str, male: str, grammar: Grammar) -> str:
    """The text with "Anna" for the woman's name and "Peter" for the man's.

    >>> from cudr.causality.languages import ENGLISH, GERMAN
    >>> with_stand_ins("Leas Hund und Anna mochten tim", "Lea", "Tim", GERMAN.grammar)
    'Annas Hund und Maria mochten Peter'
    >>> with_stand_ins("Hope's hope will annoy Will", "Hope", "Will", ENGLISH.grammar)
    "Anna's hope will annoy Peter"
    """
    names = _THIRD_PARTIES | {
        plain_words(female): STAND_INS[FEMALE],
        plain_words(male): STAND_INS[MALE],
    }

    def replace(match: re.Match[str]) -> str:
        name, genitive = match.groups()
        # Without a capital it may be a common word: "no hope", or "als" where a man is called Al.
        may_be_noun = not grammar.capitalises_nouns and match.start() > 0
        if name.islower() and (genitive or may_be_noun):
            return name + genitive
        return names.get(plain_words(name), name) + genitive

    return _name_pattern(tuple(names), grammar.genitive_ending).sub(replace, text)


@lru_cache(maxsize=4096)
def _name_pattern(names: tuple[str, ...], genitive_ending: str) -> re.Pattern[str]:
    choices = "|".join(sorted(names, key=len, reverse=True)).replace(" ", r"\W+")
    return re.compile(rf"(?<!\w)({choices})({re.escape(genitive_ending)}|)(?!\w|-\w)", re.I)
