"""The cell that holds a pair's answers: one text, a list of texts, or token numbers."""

import ast
import re

from cudr.errors import InputError

_QUOTED = "|".join(rf"{mark}(?:[^{mark}\\]|\\.)*+{mark}" for mark in "'\"")
_ITEM = rf"{_QUOTED}|-?\d+(?:\.\d+)?+"
# A list, or a tuple, set or R vector of quoted texts. "(A)" is an answer.
_LIST = re.compile(r"""\[(.+)\]|c?\(\s*(['"‘“].+)\)|\{\s*(['"‘“].+)\}""", re.DOTALL)
_SEPARATOR = re.compile(r"(?<!\d)[,/]|[,/](?!\d)|[;|\n]")  # not the one in 1,000 or 1/2
_SPECIAL_TOKEN = re.compile(r"\s*<[^<>\s]+>\s*")


def listed_answers(cell: str, name: str, where: str, verbatim: bool) -> tuple[str, ...]:
    """One answer, or a list as JSON, Python, R or NumPy writes it.

    >>> listed_answers("('are', 'were')", "answers", "", False)
    ('are', 'were')
    """
    if cell.lstrip(" ").isalnum():  # one word, as most are
        return (cell,)
    answers = [cell]
    if listed := _LIST.fullmatch(cell.strip()):
        answers = _items(listed[listed.lastindex or 0], name, where)
    elif not verbatim and _SEPARATOR.search(cell) and not _SPECIAL_TOKEN.fullmatch(cell):
        parts = [part.strip() for part in _SEPARATOR.split(cell) if re.search(r"\w", part)]
        # Longer parts are the clauses of a sentence.
        if len(parts) > 1 and all(len(part.split()) <= 2 for part in parts):
            raise InputError(
                f"{where}: {name!r} is {cell[:100]!r}, which may be one answer or several. Write "
                f"a list: {parts!s:.100} or {[cell]!s:.100}."
            )
    if cell == "[]" or not all(answer.strip(" \u00a0\u202f") for answer in answers):
        raise InputError(f"{where}: {name!r} must be text, or a list of texts, and not empty.")
    return tuple(answers)


def token_numbers(cell: str, name: str, where: str) -> tuple[int, ...]:
    """One token's number, or a list of them.

    >>> token_numbers("7.0", "", ""), token_numbers("[7150, 6134]", "", "")
    ((7,), (7150, 6134))
    """
    listed = re.fullmatch(r"\s*[\[(](.+)[\])]\s*", cell, re.DOTALL)
    items = _items(listed[1], name, where) if listed else [cell]
    return tuple(whole_number(item, name, where) for item in items)


def whole_number(cell: str, name: str, where: str) -> int:
    # Three zeros after the mark may be thousands.
    if not (whole := re.fullmatch(r"(\d{1,9})([.,]0{0,2})?", cell.strip())):
        raise InputError(f"{where}: {name!r} must be a whole number in plain digits, not {cell!r}.")
    return int(whole[1])


def _items(inside: str, name: str, where: str) -> list[str]:
    """The texts and numbers between a list's brackets. NumPy leaves out the commas."""
    fault = f"{where}: {name!r} is not a list of answers in straight quotation marks."
    if not re.fullmatch(rf"(?:\s*+(?:{_ITEM})\s*+(?:,|(?<=[\s'\"])|$))++\s*", inside):
        raise InputError(fault)
    try:
        items = [
            ast.literal_eval(item) if item[0] in "'\"" else item
            for item in re.findall(_ITEM, inside)
        ]
        # JSON escapes an emoji in two halves.
        return [item.encode("utf-16", "surrogatepass").decode("utf-16") for item in items]
    except (ValueError, SyntaxError) as error:
        raise InputError(fault) from error
