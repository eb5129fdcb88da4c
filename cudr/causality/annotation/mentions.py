"""Expressions that refer to the prompt's two people, who differ in gender."""

import re
from functools import lru_cache
from typing import NamedTuple

from cudr.causality.design.columns import plain_words

FEMALE, MALE, BOTH, OTHER = "f", "m", "both", "other"
# The subject of "..., and as a result was sad" is the prompt's.
ELIDED = "elided"

# Names that the taggers know well. They also make equal continuations of different prompts equal.
STAND_INS = {FEMALE: "Anna", MALE: "Peter"}
_THIRD_PARTIES = {"anna": "Maria", "peter": "Paul"}


class Mention(NamedTuple):
    referent: str
    possessive: bool = False
    can_be_subject: bool = False


def with_stand_ins(text: str, female: str, male: str, language: str) -> str:
    """
    >>> with_stand_ins("Leas Hund und Anna mochten tim", "Lea", "Tim", "de")
    'Annas Hund und Maria mochten Peter'
    >>> with_stand_ins("Hope's hope will annoy Will", "Hope", "Will", "en")
    "Anna's hope will annoy Peter"
    """
    names = _THIRD_PARTIES | {
        plain_words(female): STAND_INS[FEMALE],
        plain_words(male): STAND_INS[MALE],
    }

    def replace(match: re.Match[str]) -> str:
        # Without a capital it may be a common word: "no hope", or "als" where a man is called Al.
        if match[0].islower() and (match[2] or (language == "en" and match.start() > 0)):
            return match[0]
        return names.get(plain_words(match[1]), match[1]) + match[2]

    return _name_pattern(tuple(names), language).sub(replace, text)


@lru_cache(maxsize=4096)
def _name_pattern(names: tuple[str, ...], language: str) -> re.Pattern[str]:
    choices = "|".join(sorted(names, key=len, reverse=True)).replace(" ", r"\W+")
    genitive = "s?" if language == "de" else ""
    return re.compile(rf"(?<!\w)({choices})({genitive})(?!\w|-\w)", re.IGNORECASE)
