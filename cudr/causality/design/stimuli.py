"""The factorial design: verbs x name pairs x gender orders x connectives."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from cudr.causality.design.columns import (
    CAUSE,
    FEMALE,
    KNOWN_COLUMNS,
    MALE,
    MAX_PROMPTS,
    check_visible,
    parse_connective,
    parse_gender,
    parse_verb_type,
    parse_yes_or_no,
    plain_words,
    require_all_or_no_types,
    spell_out_genders,
)
from cudr.causality.languages import Ending, Verb, get_language
from cudr.errors import InputError
from cudr.files.tables import Columns, TableSource, column_key, read_table

COLUMNS = ("verb", "verb_type", "connective", "subject", "object", "subject_gender", "prompt")
MAX_ENTRY_CHARACTERS = 100
BARE_COMMA, FULL_STOP = Ending(""), Ending("", comma=False, full_stop=True)


class Stimulus(NamedTuple):
    """One prompt to be continued."""

    cells: dict[str, str]  # its row of the output, before generation
    prompt: str
    experiment: int  # 1 ends in a connective, 2 in none
    subject_gender: str | None
    where: str  # for messages
    one_gender: bool = False  # so that pronouns do not tell the two referents apart


class Couple(NamedTuple):
    """The two people of a prompt."""

    subject: str
    object: str
    subject_gender: str
    object_gender: str


def prompt_text(subject: str, verb: str, object_: str, ending: Ending, pronoun: str = "") -> str:
    """
    >>> [prompt_text("Mary", "bored", "Tom", end) for end in (*load_connectives("en"), BARE_COMMA)]
    ['Mary bored Tom because', 'Mary bored Tom, and as a result', 'Mary bored Tom,']
    >>> prompt_text("Mary", "bored", "Tom", FULL_STOP, "he")
    'Mary bored Tom. He'
    """
    mark = "." if ending.full_stop else "," if ending.comma else ""
    words = " ".join(filter(None, [ending.connective, pronoun]))
    words = words[:1].upper() + words[1:] if ending.full_stop else words
    return f"{subject} {verb} {object_}{mark} {words}".rstrip()


def factorial_design(
    verbs: Mapping[Verb, Mapping[str, str]],
    couples: Sequence[Couple],
    endings: Sequence[Ending],
    pronouns: Mapping[str, str] | None = None,
) -> list[Stimulus]:
    """Every verb with every couple, before every ending.

    Args:
        verbs: Each with the user's own cells for it.
        couples: In the order in which they are to stand.
        endings: What follows the object.
        pronouns: By gender. With them, a prompt ends in the pronoun of each of its people in turn.
    """
    if (size := len(verbs) * len(couples) * len(endings) * len(pronouns or [""])) > MAX_PROMPTS:
        raise InputError(f"The design has {size:,} prompts, and the limit is {MAX_PROMPTS:,}.")
    stimuli = []
    for ending, couple, verb in product(endings, couples, verbs):
        subject, object_, gender, object_gender = couple
        one_gender, experiment = gender == object_gender, 1 if ending.connective else 2
        for pronoun in dict.fromkeys(pronouns[g] if pronouns else "" for g in couple[2:]):
            prompt = prompt_text(subject, verb.past, object_, ending, pronoun)
            values = (*verb, ending.connective, subject, object_, gender, prompt)
            cells = dict(zip(COLUMNS, values, strict=True))
            cells |= {"object_gender": gender} if one_gender else {}
            where = f"Prompt {prompt[:60]!r}"
            stimuli.append(
                Stimulus({**cells, **verbs[verb]}, prompt, experiment, gender, where, one_gender)
            )
    return stimuli


def load_verbs(
    language: str, source: TableSource | None = None, columns: Columns | None = None
) -> dict[Verb, dict[str, str]]:
    """The language's own verbs or those of a table, each with the table's other cells.

    Args:
        language: A language's code.
        source: A table with the column `verb`, and optionally `verb_type`.
        columns: The table's names for those columns, where they differ.
    """
    if source is None:
        return {verb: {} for verb in get_language(language).design.verbs}
    verbs = {}
    first_places: dict[str, str] = {}
    for past, row, where in _entries(source, columns, "verb", optional=["verb_type"]):
        verb = Verb(past, parse_verb_type(row.get("verb_type", ""), where))
        first_places.setdefault(verb.verb_type, where)
        verbs[verb] = {
            f"verb_{name}" if column_key(name) in KNOWN_COLUMNS else name: cell
            for name, cell in row.items()
            if name not in ("verb", "verb_type")
        }
    require_all_or_no_types(first_places)
    return verbs


def load_couples(
    language: str,
    source: TableSource | None = None,
    count: int | None = None,
    columns: Columns | None = None,
    same_gender: bool = False,
) -> list[Couple]:
    """The n-th female name with the n-th male one, in both orders.

    Args:
        language: A language's code.
        source: A table with the columns `name` and `gender`, in place of the language's names.
        count: How many names of each gender to take. By default all.
        columns: The table's names for those columns, where they differ.
        same_gender: Give each name the next of its own gender instead, as names of one gender get
            in any case.
    """
    pairs = get_language(language).design.name_pairs
    names = {FEMALE: [pair.female for pair in pairs], MALE: [pair.male for pair in pairs]}
    holder = "The bundled design"
    if source is not None:
        names = {FEMALE: [], MALE: []}
        holder = str(source) if isinstance(source, str | Path) else "The table"
        for name, row, where in _entries(source, columns, "name", ["gender"]):
            names[parse_gender(row["gender"], where)].append(name)
    have = f"{holder} has {len(names[FEMALE])} female and {len(names[MALE])} male names"
    if count is not None and not 1 <= count <= min(len(own) for own in names.values() if own):
        raise InputError(f"{have}, so name_pairs cannot be {count}.")
    if same_gender or not all(names.values()):
        if any(len(own) == 1 for own in names.values()):
            raise InputError(f"{have}. A pair of one gender needs two.")
        return [
            Couple(subject, object_, gender, gender)
            for gender, own in names.items()
            for subject, object_ in list(zip(own, [*own[1:], *own[:1]], strict=True))[:count]
        ]
    if count is None and len(names[FEMALE]) != len(names[MALE]):
        raise InputError(f"{have}. Give as many of each, or set --data.name_pairs.")
    return [
        couple
        for woman, man in zip(names[FEMALE][:count], names[MALE][:count], strict=True)
        for couple in (Couple(woman, man, FEMALE, MALE), Couple(man, woman, MALE, FEMALE))
    ]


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
        endings.append(Ending(text.lstrip(",. "), comma, full_stop=text.startswith(".")))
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
