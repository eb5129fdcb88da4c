"""A sheet of continuations for a person to code, and its way back into the annotated table.

A sheet is blind: its rows are shuffled, and it shows no model, verb class or automatic label. A row
is known by an `id` made from its text, so a coder may sort the sheet, and equal texts stand once.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

lazy from openpyxl import Workbook
lazy from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
lazy from openpyxl.worksheet.datavalidation import DataValidation

from cudr.causality.annotation.connectives import MAIN_CLAUSE, PHRASE
from cudr.causality.annotation.labeller import NO_SINGLE_REFERENT, SAME_GENDER
from cudr.causality.design.columns import (
    BOTH,
    LABEL_COLUMNS,
    MAX_PROMPTS,
    MISSING,
    OTHER,
    RELATIONS,
    parse_connective,
    plain_words,
)
from cudr.causality.design.endings import COMMA, prompt_end
from cudr.errors import InputError
from cudr.files.storage import fingerprint
from cudr.files.tables import TableSource, TextTable, read_table, write_table

RELATION, COREFERENCE = "relation", "coreference"
UNCODABLE = "uncodable"
CHOICES = {
    RELATION: (*RELATIONS, UNCODABLE),
    COREFERENCE: ("subject", "object", BOTH, OTHER, UNCODABLE),
}
FROM_SHEET = "from_sheet"  # the column that says which of a row's labels a sheet gave
_TEXT = ("prompt", "continuation")
# The reasons for leaving a row out that a person's reading can lift.
_OPEN_REASONS = {"", MAIN_CLAUSE, PHRASE, SAME_GENDER, *NO_SINGLE_REFERENT.values()}

Row = dict[str, str]


def text_id(row: Mapping[str, str]) -> str:
    """It starts with a letter, so that a spreadsheet does not take it for a number."""
    return "t" + fingerprint(*(" ".join(row[column].split()) for column in _TEXT))[:12]


def is_text_id(text: str) -> bool:
    return bool(re.fullmatch("t[0-9a-f]{12}", text))


def read_annotated(source: TableSource) -> TextTable:
    return read_table(source, [*_TEXT, "connective", *LABEL_COLUMNS], max_rows=MAX_PROMPTS)


def sheet_rows(table: TextTable, label: str, every_row: bool, count: int | None) -> list[Row]:
    """
    Args:
        table: From `read_annotated`.
        label: RELATION or COREFERENCE.
        every_row: Also take the rows that have this label, as a check of the automatic labels.
        count: Take a random sample of so many texts, which a larger one contains.
    """
    found = {
        text_id(row): row
        for row in _rows_that_take(table, label)
        if every_row or (not row[label].strip() and row["excluded"].strip() in _OPEN_REASONS)
    }
    if not found:
        raise InputError(f"{table.label} has no row that needs its {label}. See --all and --label.")
    return [
        {"id": key, **{column: found[key][column].strip() for column in _TEXT}, label: ""}
        for key in sorted(found)[:count]  # a digest's order is a shuffle
    ]


def write_sheet(path: Path, rows: Sequence[Row], label: str) -> None:
    """As CSV, or as a workbook with a list of the labels in each cell."""
    columns = [*rows[0], "note"]
    if path.suffix.lower() != ".xlsx":
        write_table(path, columns, rows)
        return

    workbook = Workbook()
    sheet = workbook.worksheets[0]
    sheet.append(columns)
    for number, row in enumerate(rows, 2):
        for column, text in enumerate(row.values(), 1):
            if text:
                cell = sheet.cell(number, column, ILLEGAL_CHARACTERS_RE.sub(" ", text))
                cell.data_type = "s"  # also where it starts with "="
    choices = DataValidation("list", formula1=f'"{",".join(CHOICES[label])}"', allow_blank=True)
    choices.add(f"D2:D{len(rows) + 1}")
    sheet.add_data_validation(choices)
    for letter, width in zip("ABCDE", (15, 45, 80, 14, 30), strict=True):
        sheet.column_dimensions[letter].width = width
    sheet.freeze_panes = "A2"
    workbook.save(path)


def merged(table: TextTable, sheets: Sequence[TableSource]) -> list[Row]:
    """The table's rows with the labels of the sheets. An empty cell of a sheet changes nothing."""
    known = {label: set(map(text_id, _rows_that_take(table, label))) for label in CHOICES}
    codes: dict[tuple[str, str], tuple[str, str]] = {}  # by label and id: the value and its place
    for label, key, value, where in (code for sheet in sheets for code in _codes(sheet)):
        if key not in known[label]:
            raise InputError(f"{where}: {table.label} has no row {key!r} that takes a {label}.")
        earlier, place = codes.setdefault((label, key), (value, where))
        if earlier != value:
            raise InputError(f"{where} says {value!r}, but {place} says {earlier!r}. Settle that.")
    rows = [{FROM_SHEET: "", **row} for row in table.rows]
    for row in rows:
        key = text_id(row)
        for label in (label for label in CHOICES if (label, key) in codes):
            _apply(row, label, codes[label, key][0])
    return rows


def _rows_that_take(table: TextTable, label: str) -> Iterator[Row]:
    for index, row in enumerate(table.rows):
        if label == COREFERENCE or not parse_connective(row["connective"], table.where(index)):
            yield row


def _codes(source: TableSource) -> Iterator[tuple[str, str, str, str]]:
    """Each filled cell's label, id, value and place."""
    sheet, filled = read_table(source, ["id"], list(CHOICES), max_rows=MAX_PROMPTS), False
    for index, row in enumerate(sheet.rows):
        for label, choices in CHOICES.items():
            if (value := plain_words(row.get(label, ""))) in choices:
                filled = True
                yield label, row["id"].strip().lower(), value, sheet.where(index)
            elif row.get(label, "").strip():
                raise InputError(
                    f"{sheet.where(index)}: {label} is {row[label]!r}. Write "
                    f"{', '.join(choices)} or nothing."
                )
    if not filled:
        raise InputError(f"{sheet.label} has no {' or '.join(CHOICES)} filled in.")


def _apply(row: Row, label: str, value: str) -> None:
    row[label] = "" if value == UNCODABLE else value
    if label == RELATION:
        row["relation_broad"] = row[RELATION]
    row[FROM_SHEET] = " ".join(sorted({*row[FROM_SHEET].split(), label}))
    if (reason := row["excluded"].strip()) not in {*_OPEN_REASONS, UNCODABLE, *MISSING}:
        return  # such as chat, or a user's own reason
    has_connective = bool(parse_connective(row["connective"], ""))
    has_relation = bool(row[RELATION].strip()) and not has_connective
    has_referent = row[COREFERENCE] in ("subject", "object")
    if prompt_end(row["prompt"], has_connective).kind == COMMA:
        counts, decided = has_relation, label == RELATION
    else:
        counts, decided = has_relation or has_referent, label == COREFERENCE or not reason
    own_reason = NO_SINGLE_REFERENT.get(value, UNCODABLE) if label == COREFERENCE else UNCODABLE
    row["excluded"] = "" if counts else own_reason if decided else reason
