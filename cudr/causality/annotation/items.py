"""A row of continuations, checked against its prompt and made ready for the grammar."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from cudr.causality.annotation.connectives import longest_connective
from cudr.causality.annotation.continuations import MAX_CHARACTERS, Prompt, first_sentence
from cudr.causality.annotation.stand_ins import with_stand_ins
from cudr.causality.design.columns import (
    FEMALE,
    FOUNDATION,
    MISSING,
    OPTIONAL_COLUMNS,
    OTHER,
    REQUIRED_COLUMNS,
    check_name_order,
    genders,
    parse_connective,
    parse_gender,
    parse_prompting,
    parse_yes_or_no,
    plain_words,
)
from cudr.causality.design.endings import COMMA, ends_sentence, prompt_end
from cudr.causality.languages import Language, NamePair, registered_languages
from cudr.errors import InputError

EXTENDS_NAME = "goes on with the name"
_GENITIVE = re.compile(r"\s*['’]s\b")


class Item(NamedTuple):
    connective: str  # plain words; empty where the prompt ends in none
    ending: str  # the kind of a PromptEnd
    subject_gender: str
    one_gender: bool  # the subject then has the woman's stand-in, and the object the man's
    couple: NamePair  # in plain words
    sentence: str  # with the prompt's pronoun, and stand-ins; empty if the row is excluded
    excluded: str


def read_item(row: Mapping[str, Any], language: Language, where: str) -> Item:
    """The row's first sentence and what its labels depend on. `where` names it in a message."""
    cells = {name: _text(row.get(name)) for name in (*REQUIRED_COLUMNS, *OPTIONAL_COLUMNS)}
    prompting = parse_prompting(cells["prompting"], where)
    begun = bool(parse_yes_or_no(cells["reply_begun"]))
    prompt = Prompt(
        cells["prompt"],
        parse_connective(cells["connective"], where),
        cells["subject"],
        cells["object"],
        # A reply that was begun with the prompt can only go on, as a foundation model's does.
        FOUNDATION if begun else prompting,
        begun,
    )
    if len(prompt.text) > MAX_CHARACTERS:
        raise InputError(f"{where}: the prompt is over the limit of {MAX_CHARACTERS} characters.")
    ending, stem, pronoun = prompt_end(prompt.text, bool(prompt.connective))
    _check_names(prompt, where)
    _check_connective(prompt._replace(text=stem), language, where)
    gender = parse_gender(cells["subject_gender"], where)
    sentence, excluded = first_sentence(prompt, cells["continuation"], language)
    if stem[-1:].isalpha() and not pronoun and _GENITIVE.match(cells["continuation"]):
        sentence, excluded = "", EXTENDS_NAME
    sentence = f"{pronoun} {sentence}".lstrip() if sentence else ""
    first_word = plain_words(sentence[:20]).partition(" ")[0]
    if ends_sentence(stem) and first_word in language.common_words:
        sentence = sentence[0].lower() + sentence[1:]  # so that "Sie" is not the formal one
    one_gender = genders(cells, where) == (gender, gender)
    names = (prompt.subject, prompt.object)
    female, male = names if gender == FEMALE or one_gender else reversed(names)
    sentence = language.grammar.mend_text(sentence, prompt.prompting)
    sentence = with_stand_ins(sentence, female, male, language.grammar)
    couple = NamePair(plain_words(female), plain_words(male))
    return Item(prompt.connective, ending, gender, one_gender, couple, sentence, excluded)


def check_couples(items: Sequence[Item], where: Callable[[int], str]) -> None:
    """A wrong `subject_gender` would silently swap the labels "subject" and "object"."""
    first_rows: dict[NamePair, int] = {}
    for index, item in enumerate(items):
        if item.ending != COMMA and not item.one_gender:
            woman, man = item.couple
            if (earlier := first_rows.get(NamePair(female=man, male=woman))) is not None:
                raise InputError(
                    f"{where(index)}: subject_gender makes {woman.title()} the woman and "
                    f"{man.title()} the man, but {where(earlier)} has it the other way. Correct "
                    "one, or mark pairs of one gender in a column object_gender."
                )
            first_rows.setdefault(item.couple, index)


def _check_names(prompt: Prompt, where: str) -> None:
    words = f" {plain_words(prompt.text)} "
    for column, name in (("subject", prompt.subject), ("object", prompt.object)):
        if not plain_words(name):
            raise InputError(f"{where}: the {column} is empty or missing.")
        if f" {plain_words(name)} " not in words:
            raise InputError(f"{where}: the {column} {name!r} is not in {prompt.text!r}.")
    if plain_words(prompt.subject) == plain_words(prompt.object):
        raise InputError(f"{where}: subject and object are both {prompt.subject!r}.")
    check_name_order(prompt.subject, prompt.object, prompt.text, where)


def _check_connective(prompt: Prompt, language: Language, where: str) -> None:
    connective, text = prompt.connective, prompt.text
    ending = _final_connective(text, language)
    if not connective:
        if ending:
            raise InputError(f"{where}: connective is empty, but the prompt ends in {ending!r}.")
        return
    words = f" {plain_words(text)} "
    if words.endswith(f" {plain_words(prompt.object)} "):
        raise InputError(f"{where}: connective is {connective!r}, but {text!r} ends without one.")
    if not _knows(language, connective):
        for other in registered_languages().values():
            if _knows(other, connective):
                raise InputError(
                    f"{where}: {connective!r} belongs to language {other.code!r}, "
                    f"not to {language.code!r}."
                )
    role = language.role_of(connective)
    has_other_role = ending and role not in (OTHER, language.role_of(ending))
    if has_other_role and not words.endswith(f" {connective} "):
        raise InputError(f"{where}: connective is {connective!r}, but {text!r} ends in {ending!r}.")


def _knows(language: Language, connective: str) -> bool:
    return connective in language.connective_spellings or language.role_of(connective) != OTHER


def _final_connective(prompt: str, language: Language) -> str:
    """The standard spelling of the connective that ends the prompt, if one does."""
    words = plain_words(prompt).split()
    for length in range(longest_connective(language), 0, -1):
        found = language.connective_spellings.get(" ".join(words[-length:]))
        # Before a comma a look-alike is the verb's particle: "Lea warf Tim um,".
        if found and not (found.kind == "ambiguous" and prompt.rstrip().endswith(",")):
            return found.words
    return ""


def _text(cell: object) -> str:
    """pandas reads an empty cell as NaN or NA."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell)
    return "" if plain_words(str(cell)) in MISSING else str(cell)
