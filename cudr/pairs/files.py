"""Tables of prompt pairs, in our own columns and those of auto-circuit and EAP-IG."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from cudr.errors import InputError
from cudr.files.autocorrect import as_typed
from cudr.files.json_files import MAX_LINES
from cudr.files.tables import Columns, TableSource, TextTable, read_table
from cudr.pairs.answer_sets import AnswerSets, ClassAnswers
from cudr.pairs.answers import listed_answers, token_numbers, whole_number
from cudr.pairs.shapes import CLASS, FIRST_YEAR, SHAPES, TEXT, TOKENS, Shape, answer_shapes
from cudr.pairs.spacing import ends_in_century, spaced_answers
from cudr.pairs.spans import spans_of_row
from cudr.pairs.types import PromptPair

__all__ = ["AnswerSets", "read_pairs"]

_SPELLINGS = {
    "clean": ["original"],
    "corrupt": ["corrupted", "counterfactual"],
    "answers": ["answer", "correct"],
    "wrong_answers": ["wrong_answer", "incorrect", "wrong"],
    "corrupted_answers": ["corrupted_answer"],
}
_ALIASES = {other: name for name, others in _SPELLINGS.items() for other in others}
_PROMPTS, _VERBATIM = ("clean", "corrupt"), "verbatim"
_ANSWER_COLUMNS = [*dict.fromkeys(name for shape in SHAPES for name in shape)]
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")  # as terminals and fixed-width exports leave them
_YEARS = tuple(f"{year:02d}" for year in range(100))
_YES_OR_NO = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}

_Answers = tuple[tuple[str | int, ...], tuple[str | int, ...]]


def read_pairs(
    source: TableSource, columns: Columns | None = None, answer_sets: AnswerSets | None = None
) -> list[PromptPair]:
    """Read minimal pairs from any table.

    Args:
        source: A file, a data set, a DataFrame or dictionaries, as for `read_table`.
        columns: The table's names for our columns, such as {"correct_idx": "country_idx"}.
        answer_sets: For each value of the column `class`, the right answers as a list or as
            "table:column". The other classes' answers are the wrong ones.
    """
    table = read_table(
        source,
        [*_PROMPTS, CLASS] if answer_sets else _PROMPTS,
        [*_ANSWER_COLUMNS, CLASS, _VERBATIM],
        _ALIASES,
        MAX_LINES,
        columns=columns,
        words={*_PROMPTS, *(name for shape in TEXT for name in shape)},
        row_name="pair",
    )
    classes = ClassAnswers(answer_sets) if answer_sets else None
    shapes = [(CLASS,)] if classes else answer_shapes(table, columns or {})
    # auto-circuit's format defines every space; the others are typed by people.
    is_json = isinstance(source, str | Path) and Path(source).suffix.lower() == ".json"
    pairs = []
    for index, row in enumerate(table.rows):
        where = table.where(index)
        shape = _shape_of(row, shapes)
        for name in _PROMPTS:
            if not row[name].strip():
                raise InputError(f"{where}: {name!r} must be text and not empty.")
        verbatim = _is_verbatim(row, where, default=is_json)
        if not verbatim:
            row = _without_slips(table, index, shape)
        clean, corrupt = row["clean"], row["corrupt"]
        prompt = None if verbatim else clean
        answers: _Answers
        if classes:
            answers = classes.of(row[CLASS], prompt, where)
        else:
            answers = _answers(row, shape, prompt, where)
        if not verbatim and shape not in TOKENS:  # a final space has gone to the answers
            clean, corrupt = clean.rstrip(" "), corrupt.rstrip(" ")
        if clean == corrupt:
            raise InputError(f"{where}: the clean and the corrupt prompt are identical.")
        pairs.append(
            PromptPair(clean, corrupt, *answers, where, spans=spans_of_row(row, clean, where))
        )
    return pairs


def _shape_of(row: Mapping[str, str], shapes: Sequence[Shape]) -> Shape:
    """The first shape that the row fills, since dictionaries may differ in their keys."""
    for shape in shapes:
        if row[shape[0]] or row[shape[-1]]:
            return shape
    return shapes[0]


def _is_verbatim(row: Mapping[str, str], where: str, default: bool) -> bool:
    if not (cell := row.get(_VERBATIM, "").strip().lower()):
        return default
    if cell not in _YES_OR_NO:
        raise InputError(f"{where}: 'verbatim' is {row[_VERBATIM]!r}. Write 'yes' or 'no'.")
    return _YES_OR_NO[cell]


def _without_slips(table: TextTable, index: int, shape: Shape) -> dict[str, str]:
    """A row with plain characters in its prompts, and only those spaces around them that are meant.

    A space in front is meant if it is quoted or both prompts have it. One at the end is meant if
    both have it. A row that has spaces around its other cells too is merely padded.
    """
    row = table.rows[index]
    clean, corrupt = as_typed(row["clean"]), as_typed(row["corrupt"])
    if found := _CONTROL.search(clean + corrupt):
        raise InputError(
            f"{table.where(index)}: a prompt holds the control character {found[0]!r}."
        )
    row = row | {"clean": clean, "corrupt": corrupt}
    if " " not in (clean[0], clean[-1], corrupt[0], corrupt[-1]):
        return row
    quoted = [name for name in _PROMPTS if (index, name) in table.quoted_spaces]
    padded = row[shape[0]].endswith(" ")
    for name in _PROMPTS:
        if row[name][0] == " " and name not in quoted and (padded or clean[0] != corrupt[0]):
            row |= {column: row[column].lstrip(" ") for column in (name, *shape)}
        if padded or clean[-1] != corrupt[-1]:
            row[name] = row[name].rstrip(" ")
    if shape in TOKENS and row["clean"][-1] == " " and not quoted:
        raise InputError(
            f"{table.where(index)}: both prompts end in a space, which changes their tokens. "
            "Delete it or, if it is meant, add a column 'verbatim' that says yes."
        )
    return row


def _answers(row: Mapping[str, str], shape: Shape, prompt: str | None, where: str) -> _Answers:
    """The right and the wrong answers. Without a prompt to follow, text stays as it is."""
    if shape in FIRST_YEAR:
        return _years(row, shape[0], where)
    right: tuple[str | int, ...]
    wrong: tuple[str | int, ...]
    if shape in TOKENS:
        right, wrong = (token_numbers(row[name], name, where) for name in shape)
    else:
        right = listed_answers(row[shape[0]], shape[0], where, verbatim=prompt is None)
        wrong = listed_answers(row[shape[1]], shape[1], where, verbatim=prompt is None)
        right, wrong = spaced_answers(prompt, right, wrong, where)
    if not set(right).isdisjoint(wrong):
        both = next(answer for answer in right if answer in wrong)
        raise InputError(f"{where}: identical answers: {both!r} is both right and wrong.")
    return right, wrong


def _years(row: Mapping[str, str], name: str, where: str) -> _Answers:
    """The greater-than task: the prompt ends in a century, and the column has the first year."""
    year, clean = whole_number(row[name], name, where), row["clean"].rstrip()
    if not ends_in_century(clean) or f"{clean[-2:]}{year:02d}" not in clean:
        raise InputError(
            f"{where}: the {name} {year} does not end a year of the clean prompt, as it would in "
            "the greater-than task. Other tasks need 'answers' and 'wrong_answers', or "
            "'correct_idx' and 'incorrect_idx'."
        )
    if not _YEARS[year + 1 :]:
        raise InputError(f"{where}: no two-digit year is greater than the {name} {year}.")
    return _YEARS[year + 1 :], _YEARS[: year + 1]
