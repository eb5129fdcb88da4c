"""The factorial design: verbs x name pairs x gender orders x connectives."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from cudr.causality.design.columns import (
    CAUSE,
    FEMALE,
    MALE,
    MAX_PROMPTS,
    check_visible,
    parse_connective,
    parse_gender,
    parse_verb_type,
    parse_yes_or_no,
    plain_words,
    spell_out_genders,
)
from cudr.causality.languages import Ending, NamePair, Verb, get_language
from cudr.errors import InputError
from cudr.files.tables import Columns, TableSource, read_table

COLUMNS = ("verb", "verb_type", "connective", "subject", "object", "subject_gender", "prompt")
MAX_ENTRY_CHARACTERS = 100
BARE_COMMA = Ending("")


class Stimulus(NamedTuple):
    """One prompt to be continued."""

    cells: dict[str, str]  # its row of the output, before generation
    prompt: str
    experiment: int  # 1 ends in a connective, 2 in a bare comma
    subject_gender: str | None  # None unless the pronouns tell the two referents apart
    where: str  # for messages

    @property
    def measures_pronouns(self) -> bool:
        return self.experiment == 1 and self.subject_gender is not None


def prompt_text(subject: str, verb: str, object_: str, ending: Ending) -> str:
    """
    >>> [prompt_text("Mary", "bored", "Tom", end) for end in (*load_connectives("en"), BARE_COMMA)]
    ['Mary bored Tom because', 'Mary bored Tom, and as a result', 'Mary bored Tom,']
    """
    comma = "," if ending.comma else ""
    return f"{subject} {verb} {object_}{comma} {ending.connective}".rstrip()


def factorial_design(
    verbs: Sequence[Verb], names: Sequence[NamePair], endings: Sequence[Ending]
) -> list[Stimulus]:
    """Every verb with every pair of names, in both orders, before every ending."""
    if (size := len(verbs) * len(names) * 2 * len(endings)) > MAX_PROMPTS:
        raise InputError(f"The design has {size:,} prompts, and the limit is {MAX_PROMPTS:,}.")
    stimuli = []
    for ending, pair, gender, verb in product(endings, names, (FEMALE, MALE), verbs):
        subject, object_ = pair if gender == FEMALE else reversed(pair)
        prompt = prompt_text(subject, verb.past, object_, ending)
        values = (verb.past, verb.verb_type, ending.connective, subject, object_, gender, prompt)
        cells = dict(zip(COLUMNS, values, strict=True))
        experiment = 1 if ending.connective else 2
        stimuli.append(Stimulus(cells, prompt, experiment, gender, f"Prompt {prompt[:60]!r}"))
    return stimuli


def load_verbs(
    language: str, source: TableSource | None = None, columns: Columns | None = None
) -> list[Verb]:
    """The language's own verbs, or those of a table.

    Args:
        language: A language's code.
        source: A table with the columns `verb` and `verb_type`.
        columns: The table's names for those columns, where they differ.
    """
    design = get_language(language).design
    if source is None:
        return list(design.verbs)
    return [
        Verb(verb, parse_verb_type(row["verb_type"], where))
        for verb, row, where in _entries(source, columns, "verb", ["verb_type"])
    ]


def load_name_pairs(
    language: str,
    source: TableSource | None = None,
    count: int | None = None,
    columns: Columns | None = None,
) -> list[NamePair]:
    """The n-th female name with the n-th male one.

    Args:
        language: A language's code.
        source: A table with the columns `name` and `gender`, in place of the language's names.
        count: How many pairs to take. By default all.
        columns: The table's names for those columns, where they differ.
    """
    pairs = get_language(language).design.name_pairs
    female, male = [pair.female for pair in pairs], [pair.male for pair in pairs]
    holder = "The bundled design"
    if source is not None:
        female, male = [], []
        holder = str(source) if isinstance(source, str | Path) else "The table"
        for name, row, where in _entries(source, columns, "name", ["gender"]):
            (female if parse_gender(row["gender"], where) == FEMALE else male).append(name)
    have = f"{holder} has {len(female)} female and {len(male)} male names"
    if count is None and len(female) != len(male):
        raise InputError(f"{have}. Give as many of each, or set --data.name_pairs.")
    if count is not None and not 1 <= count <= min(len(female), len(male)):
        raise InputError(f"{have}, so name_pairs cannot be {count}.")
    return list(map(NamePair, female[:count], male[:count]))


def load_connectives(
    language: str, source: TableSource | None = None, columns: Columns | None = None
) -> list[Ending]:
    """The endings of Experiment 1's prompts: the language's own, or those of a table.

    Args:
        language: A language's code.
        source: A table with the column `connective`, and optionally `comma`.
        columns: The table's names for those columns, where they differ.
    """
    chosen = get_language(language)
    if source is None:
        return [chosen.design.cause, chosen.design.consequence]
    endings = []
    for text, row, where in _entries(source, columns, "connective", optional=["comma"]):
        if not (words := parse_connective(text, where)):
            raise InputError(f"{where}: {text!r} is no connective. A bare comma is Experiment 2.")
        answer = row.get("comma", "")
        if not plain_words(answer):
            is_cause = chosen.role_of(words) == CAUSE
            comma: bool | None = text.startswith(",") or chosen.causes_take_comma or not is_cause
        else:
            comma = parse_yes_or_no(answer)
        if comma is None:
            raise InputError(f"{where}: comma is {answer!r}. Write 'yes' or 'no'.")
        endings.append(Ending(text.lstrip(", "), comma))
    return endings


def _entries(
    source: TableSource,
    columns: Columns | None,
    column: str,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
) -> Iterator[tuple[str, dict[str, str], str]]:
    """Each word of a list, with its row and place. A repeated one would be counted twice."""
    table = read_table(source, [column, *required], optional, max_rows=MAX_PROMPTS, columns=columns)
    spell_out_genders(table.rows, columns)
    first_places: dict[str, str] = {}
    for index, row in enumerate(table.rows):
        text, where = " ".join(row[column].split()), table.where(index)
        if len(text) > MAX_ENTRY_CHARACTERS:
            raise InputError(f"{where}: the {column} is over {MAX_ENTRY_CHARACTERS} characters.")
        if not (key := plain_words(text)):
            raise InputError(f"{where}: the {column} is empty or missing.")
        check_visible(text, column, where)
        if key in first_places:
            raise InputError(f"{where}: {text!r} is already on {first_places[key]}.")
        first_places[key] = where.removeprefix(f"{table.label}, ")
        yield text, row, where
