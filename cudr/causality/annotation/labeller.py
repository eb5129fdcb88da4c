"""Coreference and discourse relations for continuations, and a reason for each row left out."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from cudr.causality.annotation.connectives import Connective, connective_table, find_connectives
from cudr.causality.annotation.continuations import MAX_CHARACTERS, Prompt, first_sentence
from cudr.causality.annotation.coreference import find_referents
from cudr.causality.annotation.mentions import BOTH, ELIDED, FEMALE, OTHER, with_stand_ins
from cudr.causality.design.columns import (
    CAUSE,
    CONSEQUENCE,
    LABEL_COLUMNS,
    MISSING,
    OPTIONAL_COLUMNS,
    REQUIRED_COLUMNS,
    connective_role,
    genders,
    parse_gender,
    parse_prompting,
    plain_words,
)
from cudr.causality.languages.pipelines import PIPELINES, require_pipeline
from cudr.console import track
from cudr.errors import InputError

__all__ = ["LABEL_COLUMNS", "REQUIRED_COLUMNS", "annotate"]

SAME_GENDER = "same gender"
_NO_SINGLE_REFERENT = {BOTH: "refers to both", OTHER: "refers to neither", "": "no subject"}

Label = TypeVar("Label")


class _Item(NamedTuple):
    connective: str
    subject_gender: str
    couple: tuple[str, str]  # the woman and the man
    sentence: str  # with stand-ins for the names
    excluded: str


def annotate(
    rows: Iterable[Mapping[str, Any]],
    language: str,
    where: Callable[[int], str] = lambda index: f"row {index + 1}",
    progress: bool = False,
) -> list[dict[str, Any]]:
    """Copies of `rows` with LABEL_COLUMNS added. Every row is checked before any is parsed.

    Rows with a connective (Experiment 1) get `coreference`; the others (Experiment 2) get the
    connective and its relations. `where` names the row with a given index in a message.
    """
    require_pipeline(language)
    rows = list(rows)
    items = [_read_item(row, language, where(index)) for index, row in enumerate(rows)]
    _check_couples(items, where)

    def label_once(
        find: Callable[[Sequence[str], str], Iterator[Label]], with_connective: bool, title: str
    ) -> dict[str, Label]:
        chosen = (item.sentence for item in items if bool(item.connective) == with_connective)
        sentences = list(filter(None, dict.fromkeys(chosen)))
        if not sentences:
            return {}
        labels = track(find(sentences, language), title, len(sentences), progress)
        return dict(zip(sentences, labels, strict=True))

    referents = label_once(find_referents, True, "Coreference")
    connectives = label_once(find_connectives, False, "Connectives")

    def labels(item: _Item) -> dict[str, str]:
        if item.excluded:
            return {"excluded": item.excluded}
        if item.connective:
            return _coreference_labels(item, referents[item.sentence])
        return _relation_labels(connectives[item.sentence])

    blank = dict.fromkeys(LABEL_COLUMNS, "")
    return [{**row, **blank, **labels(item)} for row, item in zip(rows, items, strict=True)]


def _coreference_labels(item: _Item, referent: str) -> dict[str, str]:
    if referent == ELIDED:
        referent = item.subject_gender if item.connective.split()[0] in {"and", "but"} else ""
    if referent in _NO_SINGLE_REFERENT:
        return {"coreference": referent, "excluded": _NO_SINGLE_REFERENT[referent]}
    return {"coreference": "subject" if referent == item.subject_gender else "object"}


def _relation_labels(found: Connective | str) -> dict[str, str]:
    if isinstance(found, str):
        return {"excluded": found}
    return {
        "connective_found": found.connective,
        "relation": found.relation,
        "relation_broad": found.relation_broad,
    }


def _read_item(row: Mapping[str, Any], language: str, where: str) -> _Item:
    if missing := [name for name in REQUIRED_COLUMNS if name not in row]:
        raise InputError(f"{where}: missing column {', '.join(map(repr, missing))}.")
    cells = {name: _text(row.get(name)) for name in (*REQUIRED_COLUMNS, *OPTIONAL_COLUMNS)}
    prompt = _read_prompt(cells, language, where)
    gender = parse_gender(cells["subject_gender"], where)
    sentence, excluded = first_sentence(prompt, cells["continuation"])
    if prompt.connective and genders(cells, where) == (gender, gender):
        sentence, excluded = "", SAME_GENDER
    names = (prompt.subject, prompt.object)
    female, male = names if gender == FEMALE else reversed(names)
    sentence = with_stand_ins(sentence, female, male, language)
    couple = plain_words(female), plain_words(male)
    return _Item(prompt.connective, gender, couple, sentence, excluded)


def _check_couples(items: Sequence[_Item], where: Callable[[int], str]) -> None:
    """A wrong `subject_gender` would silently swap the labels "subject" and "object"."""
    first: dict[tuple[str, ...], int] = {}
    for index, item in enumerate(items):
        if item.connective and item.excluded != SAME_GENDER:
            if (earlier := first.get(item.couple[::-1])) is not None:
                woman, man = (name.title() for name in item.couple)
                raise InputError(
                    f"{where(index)}: subject_gender makes {woman} the woman and {man} the man, "
                    f"but {where(earlier)} has it the other way. Correct one, or mark pairs of "
                    "one gender in a column object_gender."
                )
            first.setdefault(item.couple, index)


def _read_prompt(cells: Mapping[str, str], language: str, where: str) -> Prompt:
    """The prompt, once it is known to agree with the cells that describe it."""
    text = cells["prompt"]
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{where}: the prompt is over the limit of {MAX_CHARACTERS} characters.")
    words = f" {plain_words(text)} "
    for column in ("subject", "object"):
        if not (name := plain_words(cells[column])) or f" {name} " not in words:
            raise InputError(f"{where}: the {column} {cells[column]!r} is not in {text!r}.")
    if plain_words(cells["subject"]) == plain_words(cells["object"]):
        raise InputError(f"{where}: subject and object are both {cells['subject']!r}.")

    role = connective_role(cells["connective"], where)
    connective = plain_words(cells["connective"]) if role else ""
    ending = _final_connective(text, language)
    if not connective and ending:
        raise InputError(f"{where}: connective is empty, but the prompt ends in {ending!r}.")
    if connective and words.endswith(f" {plain_words(cells['object'])} "):
        raise InputError(f"{where}: connective is {connective!r}, but {text!r} ends without one.")
    speaks = [code for code in PIPELINES if connective in connective_table(code)]
    if speaks and language not in speaks:
        raise InputError(
            f"{where}: {connective!r} belongs to language {speaks[0]!r}, not to {language!r}."
        )
    contradicts = ending and connective_role(ending, where) != role
    if contradicts and role in (CAUSE, CONSEQUENCE) and not words.endswith(f" {connective} "):
        raise InputError(f"{where}: connective is {connective!r}, but {text!r} ends in {ending!r}.")
    prompting = parse_prompting(cells["prompting"], where)
    return Prompt(text, connective, cells["subject"], cells["object"], prompting)


def _final_connective(prompt: str, language: str) -> str:
    words = plain_words(prompt).split()
    for length in (3, 2, 1):
        found = connective_table(language).get(" ".join(words[-length:]))
        # Before a comma a look-alike is the verb's particle: "Lea warf Tim um,".
        if found and not (found.kind == "ambiguous" and prompt.rstrip().endswith(",")):
            return found.connective
    return ""


def _text(cell: object) -> str:
    """pandas reads an empty cell as NaN or NA."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell)
    return "" if plain_words(str(cell)) in MISSING else str(cell)
