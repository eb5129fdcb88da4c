"""Which columns of a table of pairs hold the answers."""

import json
import re
import shlex

from cudr.errors import InputError
from cudr.files.columns import likely_columns, mapping_advice
from cudr.files.tables import Columns, TextTable

Shape = tuple[str, ...]  # the columns of the right and the wrong answers, or the one of a year

# Each kind has our own names first, and then those of the EAP-IG paper's files.
TEXT: list[Shape] = [("answers", "wrong_answers"), ("answers", "corrupted_answers")]
TOKENS: list[Shape] = [
    ("correct_idx", "incorrect_idx"),
    ("clean_answer_idx", "corrupted_answer_idx"),
    ("answers_idx", "corrupted_answers_idx"),
]
FIRST_YEAR: list[Shape] = [("label",), ("correct_idx",)]  # the greater-than task
SHAPES = [*TEXT, *TOKENS, *FIRST_YEAR]  # text comes first, since it suits any tokenizer
CLASS = "class"  # the column that chooses one of the user's answer sets
_MAX_CLASSES_SHOWN = 10


def answer_shapes(table: TextTable, columns: Columns) -> list[Shape]:
    """The shapes that the table has, the preferred one first. Columns that are mapped win."""
    if CLASS in table.mapped:
        raise InputError(f"Each class needs its answers.{_class_advice(table, CLASS, columns)}")
    mapped = [shape for shape in SHAPES if set(shape) & set(table.mapped)]
    shapes = [shape for shape in mapped or SHAPES if set(shape) <= set(table.columns)]
    if both_answers := [shape for shape in shapes if shape not in FIRST_YEAR]:
        return both_answers
    if shapes and any(re.search(r"(?<!\d)\d\d *\Z", row["clean"]) for row in table.rows):
        return shapes
    raise _unknown_shape(table, columns)


def _unknown_shape(table: TextTable, columns: Columns) -> InputError:
    """The message with the mapping that the table's own columns suggest."""
    spare = [name for name in table.columns if name not in {"clean", "corrupt", *table.mapped}]
    # EAP-IG names the wrong answer's column after the right one's, as in `corrupted_country`.
    likely = [*columns.values(), *sorted(spare, key=lambda name: name.endswith("idx"))]
    right = next((name for name in likely if f"corrupted_{name}" in spare), None)
    numbered = right.endswith("idx") if right else bool(set(TOKENS[0]) & set(table.columns))
    shape = TOKENS[0] if numbered else TEXT[0]
    missing = [name for name in shape if name not in table.columns] or list(shape)
    message = (
        f"{table.where(0)}: missing column {' and '.join(map(repr, missing))}. A pair's answers "
        "stand in 'answers' and 'wrong_answers' or, as token numbers, in 'correct_idx' and "
        "'incorrect_idx'."
    )
    if not (spare := [name for name in spare if name not in shape]):
        return InputError(message)
    message += f" The table also has {', '.join(map(repr, spare))[:500]}."
    if right:
        guess = {shape[0]: right, shape[1]: f"corrupted_{right}"}
        return InputError(message + mapping_advice({**columns, **guess}))
    if len(spare) >= len(missing):
        message += mapping_advice({**columns, **likely_columns(missing, spare)})
    name = CLASS if CLASS in spare else spare[-1]
    if len(missing) == 2 and len({row[name] for row in table.rows}) <= _MAX_CLASSES_SHOWN:
        message += _class_advice(table, name, {**columns, CLASS: name})
    return InputError(message)


def _class_advice(table: TextTable, name: str, columns: Columns) -> str:
    classes = sorted({row[name] for row in table.rows})[:_MAX_CLASSES_SHOWN]
    mapping, sets = (
        shlex.quote(json.dumps(option, ensure_ascii=False)[:500])
        for option in (dict(columns), {value: ["..."] for value in classes})
    )
    return (
        f" To give each class of rows one set of answers, write --data.columns {mapping} "
        f"--data.answer_sets {sets}."
    )
