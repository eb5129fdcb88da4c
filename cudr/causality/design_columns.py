"""The values of the design columns, as users type them."""

import re
import unicodedata
from functools import lru_cache

from cudr.errors import InputError

STIMULUS_EXPERIENCER = "stimulus-experiencer"
EXPERIENCER_STIMULUS = "experiencer-stimulus"
VERB_TYPES = (STIMULUS_EXPERIENCER, EXPERIENCER_STIMULUS)
CAUSE, CONSEQUENCE, OTHER = "cause", "consequence", "other"


def _meanings(spellings: dict[str, str]) -> dict[str, str]:
    return {word: value for value, words in spellings.items() for word in words.split("|")}


_VERB_TYPES = _meanings(
    {
        STIMULUS_EXPERIENCER: "stimulus experiencer|stimulusexperiencer|se|s e|stim exp|stimexp"
        "|object experiencer|obj exp|objexp",
        EXPERIENCER_STIMULUS: "experiencer stimulus|experiencerstimulus|es|e s|exp stim|expstim"
        "|subject experiencer|subj exp|subjexp",
    }
)
_GENDERS = _meanings(
    {
        "f": "f|w|fem|female|feminine|feminin|woman|weiblich|frau",
        "m": "m|masc|mask|male|masculine|maskulin|man|männlich|maennlich|mann",
    }
)
_ROLES = _meanings(
    {
        "": "|na|n a|nan|none|null|comma|komma",
        CAUSE: "weil|da|denn|because|since",
        CONSEQUENCE: "sodass|so dass|sodaß|so daß|weshalb|weswegen|deshalb|daher|darum|deswegen"
        "|und deshalb|und daher|so|and so|so that|as a result|and as a result|therefore"
        "|and therefore|thus|and thus|consequently|and consequently|which is why",
    }
)


@lru_cache(maxsize=4096)
def plain_words(text: str) -> str:
    """The words of a cell, whatever their case and whatever stands between them.

    >>> plain_words(" Stimulus–Experiencer "), plain_words(", and as a result,")
    ('stimulus experiencer', 'and as a result')
    """
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).lower()))


def parse_verb_type(text: str, where: str) -> str:
    if (verb_type := _VERB_TYPES.get(plain_words(text))) is None:
        raise InputError(
            f"{where}: verb_type is {text!r}. "
            f"Write {STIMULUS_EXPERIENCER!r} (SE) or {EXPERIENCER_STIMULUS!r} (ES)."
        )
    return verb_type


def parse_gender(text: str, where: str) -> str:
    if (gender := _GENDERS.get(plain_words(text))) is None:
        raise InputError(f"{where}: the gender is {text!r}. Write 'f' or 'm'.")
    return gender


def connective_role(text: str, where: str) -> str:
    """What a prompt's connective asks for: "cause", "consequence", or "" after a bare comma.

    Any other connective is "other": it can be generated for, but stays out of the tests unless
    `cudr analyze --cause` or `--consequence` names it.
    """
    words = plain_words(text)
    if words and not any(map(str.isalpha, words)):
        raise InputError(
            f"{where}: connective is {text!r}. Write the word that ends the prompt, such as "
            "'weil' or 'because', or leave it empty after a bare comma."
        )
    return _ROLES.get(words, OTHER)
