"""The factorial design: verbs x name pairs x gender orders x connectives."""

import json
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cudr.causality.design.columns import (
    CAUSE,
    MAX_PROMPTS,
    connective_role,
    parse_gender,
    parse_verb_type,
    plain_words,
)
from cudr.errors import InputError
from cudr.files.tables import read_table

Language = Literal["de", "en"]
COLUMNS = ("verb", "verb_type", "connective", "subject", "object", "subject_gender", "prompt")
PRONOUNS = {"de": {"f": "sie", "m": "er"}, "en": {"f": "she", "m": "he"}}
MAX_ENTRY_CHARACTERS = 100
_YES_OR_NO = dict.fromkeys(("yes", "y", "ja", "true", "1"), True) | dict.fromkeys(
    ("no", "n", "nein", "false", "0"), False
)


class Verb(NamedTuple):
    past: str
    verb_type: str


class NamePair(NamedTuple):
    female: str
    male: str


class Connective(NamedTuple):
    words: str
    comma: bool = True


BARE_COMMA = Connective("")
CONNECTIVES = {
    "de": (Connective("weil"), Connective("sodass")),
    # Not "and so", which a model can go on with "did the others".
    "en": (Connective("because", comma=False), Connective("and as a result")),
}


class Stimulus(NamedTuple):
    cells: dict[str, str]  # its row of the output, before generation
    prompt: str
    experiment: int
    subject_gender: str | None  # None unless the pronouns tell the two referents apart
    where: str  # for messages


def prompt_text(subject: str, verb: str, object_: str, connective: Connective) -> str:
    """
    >>> [prompt_text("Mary", "bored", "Tom", each) for each in (*CONNECTIVES["en"], BARE_COMMA)]
    ['Mary bored Tom because', 'Mary bored Tom, and as a result', 'Mary bored Tom,']
    """
    return f"{subject} {verb} {object_}{',' * connective.comma} {connective.words}".rstrip()


def factorial_design(
    verbs: Sequence[Verb], names: Sequence[NamePair], connectives: Sequence[Connective]
) -> list[Stimulus]:
    if (size := len(verbs) * len(names) * 2 * len(connectives)) > MAX_PROMPTS:
        raise InputError(f"The design has {size:,} prompts, and the limit is {MAX_PROMPTS:,}.")
    stimuli = []
    for connective, pair, gender, verb in product(connectives, names, "fm", verbs):
        subject, object_ = pair if gender == "f" else pair[::-1]
        prompt = prompt_text(subject, verb.past, object_, connective)
        values = (*verb, connective.words, subject, object_, gender, prompt)
        cells = dict(zip(COLUMNS, values, strict=True))
        experiment = 1 if connective.words else 2
        stimuli.append(Stimulus(cells, prompt, experiment, gender, f"Prompt {prompt[:60]!r}"))
    return stimuli


def load_verbs(language: Language, path: Path | None = None) -> list[Verb]:
    """The bundled verbs, or those of a CSV file with the columns `verb` and `verb_type`."""
    if path is None:
        by_type = _bundled(language)["verbs"]
        return [Verb(verb, verb_type) for verb_type, verbs in by_type.items() for verb in verbs]
    return [
        Verb(verb, parse_verb_type(row["verb_type"], where))
        for verb, row, where in _entries(path, "verb", ["verb_type"])
    ]


def load_name_pairs(
    language: Language, path: Path | None = None, count: int | None = None
) -> list[NamePair]:
    """The n-th female name with the n-th male one. A CSV file has `name` and `gender`."""
    if path is None:
        names = _bundled(language)["names"]
        female, male = names["female"], names["male"]
    else:
        female, male = [], []
        for name, row, where in _entries(path, "name", ["gender"]):
            (female if parse_gender(row["gender"], where) == "f" else male).append(name)
    have = f"{path or 'The bundled design'} has {len(female)} female and {len(male)} male names"
    if count is None and len(female) != len(male):
        raise InputError(f"{have}. Give as many of each, or set --data.name_pairs.")
    if count is not None and not 1 <= count <= min(len(female), len(male)):
        raise InputError(f"{have}, so name_pairs cannot be {count}.")
    return list(map(NamePair, female[:count], male[:count]))


def load_connectives(language: Language, path: Path | None = None) -> list[Connective]:
    """Experiment 1's connectives. A CSV file has `connective` and may have `comma`."""
    if path is None:
        return list(CONNECTIVES[language])
    connectives = []
    for words, row, where in _entries(path, "connective", optional=["comma"]):
        if not (role := connective_role(words, where)):
            raise InputError(f"{where}: {words!r} is no connective. A bare comma is Experiment 2.")
        answer = plain_words(row.get("comma", ""))
        if answer and answer not in _YES_OR_NO:
            raise InputError(f"{where}: comma is {row['comma']!r}. Write 'yes' or 'no'.")
        usual = language == "de" or role != CAUSE or words.startswith(",")
        connectives.append(Connective(words.lstrip(", "), _YES_OR_NO.get(answer, usual)))
    return connectives


def _bundled(language: Language) -> Any:
    return json.loads(files("cudr.resources").joinpath(f"design-{language}.json").read_bytes())


def _entries(
    path: Path, column: str, required: Sequence[str] = (), optional: Sequence[str] = ()
) -> Iterator[tuple[str, dict[str, str], str]]:
    """Each word of a list, with its row and place. A repeated one would be counted twice."""
    table = read_table(path, [column, *required], optional, max_rows=MAX_PROMPTS)
    seen: dict[str, int] = {}
    for index, row in enumerate(table.rows):
        text, where = " ".join(row[column].split()), table.where(index)
        if len(text) > MAX_ENTRY_CHARACTERS:
            raise InputError(f"{where}: the {column} is over {MAX_ENTRY_CHARACTERS} characters.")
        if not (key := plain_words(text)):
            raise InputError(f"{where}: the {column} is empty.")
        if key in seen:
            raise InputError(f"{where}: {text!r} is already on line {seen[key]}.")
        seen[key] = table.lines[index]
        yield text, row, where
