"""Files of prompt pairs: auto-circuit's JSON, JSON Lines and CSV, with EAP-IG's columns too."""

import ast
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from cudr.errors import InputError
from cudr.files.autocorrect import as_typed
from cudr.files.json_files import MAX_LINES, read_json, read_json_lines
from cudr.files.tables import Columns, TableSource, column_key, read_table
from cudr.pairs.types import PromptPair

# For each class of rows, its answers or "table:column".
AnswerSets = Mapping[str | int, str | Sequence[str]]

_SPELLINGS = {
    "clean": ["original"],
    "corrupt": ["corrupted", "counterfactual"],
    "answers": ["answer", "correct"],
    "wrong_answers": ["wrong_answer", "incorrect", "wrong"],
    "correct_idx": [],
    "incorrect_idx": [],
    "label": [],
}
_ALIASES = {other: name for name, others in _SPELLINGS.items() for other in (name, *others)}
_QUOTED = "|".join(rf"{mark}(?:[^{mark}\\]|\\.)*+{mark}" for mark in "'\"")
_WORD_END = re.compile(r"""(?:[^\W_]|[,.!?])["»]?$|[;:…)\]%=+]$|s'$""")
_YEARS = tuple(f"{year:02d}" for year in range(100))


def read_pairs(
    source: TableSource, columns: Columns | None = None, answer_sets: AnswerSets | None = None
) -> list[PromptPair]:
    if answer_sets:
        raise InputError("Answer sets cannot be read yet.")
    if columns or not isinstance(source, str | Path):
        table = read_table(source, ["clean", "corrupt"], aliases=_ALIASES, columns=columns)
        return [pair_from(row, f"pair {number}") for number, row in enumerate(table.rows, 1)]
    path = Path(source)
    # auto-circuit's format defines every space; the others are typed by people.
    literal = path.suffix.lower() == ".json"
    pairs = [pair_from(fields, where, literal) for where, fields in _rows(path)]
    if not pairs:
        raise InputError(f"{path} holds no pairs.")
    return pairs


def pair_from(row: Mapping[str, Any], where: str, literal: bool = False) -> PromptPair:
    fields: dict[str, Any] = {}
    for name, value in row.items():
        if known := _ALIASES.get(column_key(name)):
            if known in fields:
                raise InputError(f"{where}: column {known!r} stands more than once.")
            fields[known] = value
    clean, corrupt = (_prompt(fields, name, where) for name in ("clean", "corrupt"))
    # After ", " between all cells, the space before an answer is no part of it.
    padding = " " if clean.startswith(" ") or corrupt.startswith(" ") else ""
    if not literal:
        clean, corrupt = (as_typed(text).strip(" ") for text in (clean, corrupt))
    if clean == corrupt:
        raise InputError(f"{where}: the clean and the corrupt prompt are identical.")

    answers: list[tuple[str | int, ...]]
    if "answers" in fields or "wrong_answers" in fields:
        answers = [_answers(fields, name, where) for name in ("answers", "wrong_answers")]
        if not literal:
            answers = [
                tuple(_spaced(clean, as_typed(str(a)).lstrip(padding)) for a in group)
                for group in answers
            ]
    elif "correct_idx" in fields or "incorrect_idx" in fields:
        answers = [(_number(fields, name, where),) for name in ("correct_idx", "incorrect_idx")]
    elif "label" in fields and (century := re.search(r"(?<!\d)\d\d$", clean)):
        # EAP-IG's greater-than task: the prompt ends in a century, the label is the first year.
        year = _number(fields, "label", where)
        if f"{century[0]}{year:02d}" not in clean:
            raise InputError(f"{where}: the label {year} does not end a year of the clean prompt.")
        answers = [_YEARS[year + 1 :], _YEARS[: year + 1]]
        if not answers[0]:
            raise InputError(f"{where}: no two-digit year is greater than the label {year}.")
    else:
        raise InputError(
            f"{where}: missing column 'answers' and 'wrong_answers' (or 'correct_idx' and "
            "'incorrect_idx', or 'label' for the greater-than task)."
        )
    if both := [answer for answer in answers[0] if answer in answers[1]]:
        raise InputError(f"{where}: identical answers: {both[0]!r} is both right and wrong.")
    return PromptPair(clean, corrupt, answers[0], answers[1], where)


def _rows(path: Path) -> Iterator[tuple[str, Mapping[str, Any]]]:
    suffix = path.suffix.lower()
    if suffix in (".jsonl", ".ndjson"):
        yield from read_json_lines(path)
    elif suffix in (".csv", ".tsv", ".txt"):
        table = read_table(path, ["clean", "corrupt"], aliases=_ALIASES, max_rows=MAX_LINES)
        yield from ((table.where(index), row) for index, row in enumerate(table.rows))
    elif suffix == ".json":
        prompts = read_json(path)
        if isinstance(prompts, dict):
            prompts = {column_key(name): value for name, value in prompts.items()}.get("prompts")
        if not isinstance(prompts, list) or not all(isinstance(p, dict) for p in prompts):
            raise InputError(f"{path}: missing 'prompts', a list of objects.")
        if len(prompts) > MAX_LINES:
            raise InputError(f"{path} has more than the limit of {MAX_LINES:,} prompts.")
        yield from ((f"{path}, prompt {number}", p) for number, p in enumerate(prompts, 1))
    else:
        raise InputError(f"{path}: a file of pairs must end in .json, .jsonl, .csv or .tsv.")


def _field(fields: Mapping[str, Any], name: str, where: str) -> Any:
    if name not in fields:
        raise InputError(f"{where}: missing column {name!r}.")
    return fields[name]


def _prompt(fields: Mapping[str, Any], name: str, where: str) -> str:
    text = _field(fields, name, where)
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"{where}: {name!r} must be text and not empty.")
    return text


def _number(fields: Mapping[str, Any], name: str, where: str) -> int:
    value = _field(fields, name, where)
    # Three zeros after the mark may be thousands.
    if not (whole := re.fullmatch(r"(\d{1,9})([.,]0{0,2})?", str(value).strip())):
        raise InputError(
            f"{where}: {name!r} must be a whole number in plain digits, not {value!r}."
        )
    return int(whole[1])


def _answers(fields: Mapping[str, Any], name: str, where: str) -> tuple[str, ...]:
    value = _field(fields, name, where)
    if isinstance(value, str) and re.fullmatch(r"\s*\[.+\]\s*", value, re.DOTALL):
        value = _listed(value.strip()[1:-1], name, where)
    answers = value if isinstance(value, list | tuple) else [value]
    if not answers or not all(
        isinstance(answer, str) and answer.strip(" \u00a0\u202f") for answer in answers
    ):
        raise InputError(f"{where}: {name!r} must be text, or a list of texts, and not empty.")
    return tuple(answers)


def _listed(items: str, name: str, where: str) -> list[str]:
    """The inside of a list as JSON, pandas or NumPy writes it. NumPy leaves out the commas."""
    fault = InputError(f"{where}: {name!r} is not a list of answers in straight quotation marks.")
    if not re.fullmatch(rf"(?:\s*+(?:{_QUOTED})\s*+,?)++\s*", items):
        raise fault
    try:
        answers = [ast.literal_eval(item) for item in re.findall(_QUOTED, items)]
        # JSON escapes an emoji in two halves.
        return [answer.encode("utf-16", "surrogatepass").decode("utf-16") for answer in answers]
    except (ValueError, SyntaxError) as error:
        raise fault from error


def _spaced(prompt: str, answer: str) -> str:
    """A typed answer as the next word, since spreadsheets and people drop or add spaces.

    >>> _spaced("gave it to", "Mary "), _spaced("the year 17", "42"), _spaced("he said", ".")
    (' Mary', '42', '.')
    """
    word = answer.strip(" ")
    same_number = prompt[-1].isdigit() and word[0].isdigit()
    wide = unicodedata.east_asian_width(prompt[-1]) in "WF"
    unspaced_script = wide and not unicodedata.name(prompt[-1], "").startswith("HANGUL")
    after_word = _WORD_END.search(prompt[-2:])
    new_word = after_word and word[0].isalnum() and not same_number and not unspaced_script
    return f" {word}" if new_word or answer.startswith(" ") else word
