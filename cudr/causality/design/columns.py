"""The columns of a table of continuations, and their values as users type them."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

from cudr.errors import InputError

STIMULUS_EXPERIENCER = "stimulus-experiencer"
EXPERIENCER_STIMULUS = "experiencer-stimulus"
VERB_TYPES = (STIMULUS_EXPERIENCER, EXPERIENCER_STIMULUS)
CAUSE, CONSEQUENCE, OTHER = "cause", "consequence", "other"
PEOPLE = "people"
RELATIONS = ("explanation", "consequence", "contrast", "temporal", "other")
CODINGS = ("relation", "relation_broad")
REQUIRED_COLUMNS = ("connective", "subject", "object", "subject_gender", "prompt", "continuation")
OPTIONAL_COLUMNS = ("prompting", "object_gender")
LABEL_COLUMNS = ("coreference", "connective_found", "relation", "relation_broad", "excluded")
MISSING = ("", "na", "n a", "nan", "none", "null")  # an empty cell of R or pandas, in plain words
MAX_PROMPTS = 1_000_000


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
        "": "|".join((*MISSING, "comma", "komma")),
        CAUSE: "weil|da|denn|because|since",
        CONSEQUENCE: "sodass|so dass|sodaß|so daß|weshalb|weswegen|deshalb|daher|darum|deswegen"
        "|und deshalb|und daher|so|and so|so that|as a result|and as a result|therefore"
        "|and therefore|thus|and thus|consequently|and consequently|which is why",
    }
)
_PROMPTINGS = _meanings(
    {
        "": "|".join(MISSING),
        "foundation": "foundation|base|f",
        "instruction": "instruction|instruct|instruction tuned|chat|i",
        PEOPLE: "people|human|humans",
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


def parse_prompting(text: str, where: str) -> str:
    """One of "foundation", "instruction" and PEOPLE, or empty."""
    if (prompting := _PROMPTINGS.get(plain_words(text))) is None:
        raise InputError(
            f"{where}: prompting is {text!r}. "
            "Write 'foundation', 'instruction', 'people' or nothing."
        )
    return prompting


def genders(row: Mapping[str, str], where: str) -> tuple[str | None, str | None]:
    """The subject's and the object's, where the row gives them."""
    subject, object_ = (
        None if plain_words(text) in MISSING else parse_gender(text, where)
        for text in (row.get("subject_gender", ""), row.get("object_gender", ""))
    )
    return subject, object_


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
