"""The columns of a table of continuations, and their values as users type them."""

import difflib
import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from cudr.errors import InputError
from cudr.files.columns import Columns, column_key

STIMULUS_EXPERIENCER = "stimulus-experiencer"
EXPERIENCER_STIMULUS = "experiencer-stimulus"
VERB_TYPES = (STIMULUS_EXPERIENCER, EXPERIENCER_STIMULUS)
CAUSE, CONSEQUENCE, OTHER = "cause", "consequence", "other"  # what a prompt's connective asks for
NEXT_MENTION = "next_mention"  # what is counted after any other ending but a bare comma
FEMALE, MALE, BOTH = "f", "m", "both"
FOUNDATION, INSTRUCTION, PEOPLE = "foundation", "instruction", "people"
RELATIONS = ("explanation", "consequence", "contrast", "temporal", "other")
CODINGS = ("relation", "relation_broad")
REQUIRED_COLUMNS = ("connective", "subject", "object", "subject_gender", "prompt", "continuation")
OPTIONAL_COLUMNS = ("prompting", "reply_begun", "object_gender")
# Each is one word's share of the probability of some words that might follow the prompt.
PRONOUNS, NAMES = "pronoun_preference", "name_preference"
EXPLANATION, CONTROL = "explanation_preference", "control_preference"
PREFERENCES = (PRONOUNS, NAMES, EXPLANATION, CONTROL)
ANALYSIS_COLUMNS = ("verb", "verb_type", "model", PRONOUNS)  # annotation passes them on
LABEL_COLUMNS = ("coreference", "connective_found", "relation", "relation_broad", "excluded")
OUTPUT_COLUMNS = ("continuation", "model", "prompting", "reply_begun", "control_verb", *PREFERENCES)
KNOWN_COLUMNS = frozenset(
    (*REQUIRED_COLUMNS, *OPTIONAL_COLUMNS, *ANALYSIS_COLUMNS, *LABEL_COLUMNS, *OUTPUT_COLUMNS)
)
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
        "agent-patient": "agent patient|ap|a p",
        "agent-evocator": "agent evocator|ae|a e",
    }
)
_GENDERS = _meanings(
    {
        FEMALE: "f|w|fem|female|feminine|feminin|woman|weiblich|frau",
        MALE: "m|masc|mask|male|masculine|maskulin|man|männlich|maennlich|mann",
    }
)
_GENDER_COLUMNS = ("subject_gender", "object_gender", "gender")
_YES = frozenset({"yes", "y", "ja", "true", "t", "wahr", "1", "1.0"})
_NO = frozenset({"no", "n", "nein", "false", "f", "falsch", "0", "0.0"})
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\xad\u200b\ufeff]")
_BARE_COMMA = (*MISSING, "comma", "komma")
_PROMPTINGS = _meanings(
    {
        "": "|".join(MISSING),
        FOUNDATION: "foundation|base|f",
        INSTRUCTION: "instruction|instruct|instruction tuned|chat|i",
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


@lru_cache(maxsize=4096)
def _verb_type(text: str) -> tuple[str, str]:
    """A class in one spelling, and the known class that it seems to misspell."""
    if (words := plain_words(text)) in MISSING:
        return "", ""
    if words in _VERB_TYPES:
        return _VERB_TYPES[words], ""
    meant = difflib.get_close_matches(words, _VERB_TYPES, n=1, cutoff=0.93)
    is_typo = meant and len(meant[0].split()) >= len(words.split()) and not words[-1].isdigit()
    own = re.sub(r"(?<=[^\W_])[\s_–—-]+(?=[^\W_])", "-", text.strip().lower())
    return own, _VERB_TYPES[meant[0]] if is_typo else ""


def parse_verb_type(text: str, where: str) -> str:
    """A verb's class, which may be any text or none.

    >>> [parse_verb_type(text, "") for text in ("SE", "AP", "Source  Goal", "NA")]
    ['stimulus-experiencer', 'agent-patient', 'source-goal', '']
    """
    verb_type, meant = _verb_type(text)
    if meant:  # a slip of the hand would else become a class of its own
        raise InputError(f"{where}: verb_type is {text!r}. Is {meant!r} meant?")
    return verb_type


def require_all_or_no_types(first_places: Mapping[str, str]) -> None:
    """`first_places` says where each verb type first stands. A gap among types is an oversight."""
    if "" in first_places and len(first_places) > 1:
        raise InputError(
            f"{first_places['']}: verb_type is empty, but other verbs have one. Give every verb a "
            "class, such as 'other', or none."
        )


def parse_gender(text: str, where: str) -> str:
    if (gender := _GENDERS.get(plain_words(text))) is None:
        advice = (
            " Yes and no can be read from a column called 'female' or 'male', through the column "
            "mapping."
        )
        is_flag = parse_yes_or_no(text) is not None
        raise InputError(f"{where}: the gender is {text!r}. Write 'f' or 'm'.{advice * is_flag}")
    return gender


def parse_prompting(text: str, where: str) -> str:
    """One of FOUNDATION, INSTRUCTION and PEOPLE, or empty."""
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


def parse_connective(text: str, where: str) -> str:
    """The plain words of the connective that ends a prompt. There are none after a bare comma."""
    words = plain_words(text)
    if words and not any(map(str.isalpha, words)):
        raise InputError(
            f"{where}: connective is {text!r}. Write the word that ends the prompt, such as "
            "'weil' or 'because', or leave it empty after a bare comma."
        )
    return "" if words in _BARE_COMMA else words


def parse_yes_or_no(text: str) -> bool | None:
    """None for any other text."""
    word = text.strip().lower()
    return True if word in _YES else False if word in _NO else None


def spell_out_genders(rows: Sequence[dict[str, Any]], columns: Columns | None) -> None:
    """Write "f" or "m" where a gender is mapped from a yes-or-no column that is named for one.

    >>> rows = [{"subject_gender": "True"}, {"subject_gender": "False"}]
    >>> spell_out_genders(rows, {"subject_gender": "is_male"})
    >>> [row["subject_gender"] for row in rows]
    ['m', 'f']
    """
    for key, source in (columns or {}).items():
        column = column_key(key)
        if column not in _GENDER_COLUMNS or not (if_yes := _gender_in_name(source)):
            continue
        by_answer = {True: if_yes, False: MALE if if_yes == FEMALE else FEMALE}
        filled = [row for row in rows if plain_words(str(row.get(column))) not in MISSING]
        values = {str(row[column]).strip().lower() for row in filled}
        # "F" is R's FALSE only beside other answers. Alone it is the gender.
        if values <= _YES | _NO and values != {"f"}:
            for row in filled:
                row[column] = by_answer[bool(parse_yes_or_no(str(row[column])))]


def check_visible(text: str, column: str, where: str) -> None:
    """Stop at a character that a person does not see, and a model would read in its prompt."""
    if found := _INVISIBLE.search(text):
        raise InputError(f"{where}: the {column} holds the invisible character {found[0]!r}.")


def check_name_order(subject: str, object_: str, prompt: str, where: str) -> None:
    """Stop if the names are swapped: one person would get two labels, by name and by pronoun.

    The last mention of each counts, since other sentences may come before the item.
    """
    words = f" {plain_words(prompt)} "
    ends = []
    for name in (f" {plain_words(subject)} ", f" {plain_words(object_)} "):
        if name not in words:
            return
        ends.append(words.rindex(name) + len(name))
    subject_end, object_end = ends
    if object_end < subject_end:
        raise InputError(
            f"{where}: the subject is {subject!r} and the object {object_!r}, but {prompt!r} has "
            "them the other way round. Correct the row, and see that subject_gender is the "
            "gender of the first name."
        )


def _gender_in_name(column: str) -> str | None:
    words = plain_words(re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", column)).split()  # "isFemale" too
    named = {_GENDERS[word] for word in words if word in _GENDERS}
    return named.pop() if len(named) == 1 and not {"not", "non"} & set(words) else None
