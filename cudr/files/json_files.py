"""Users' JSON and JSON Lines files, with one message for whatever is wrong in them."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cudr.errors import InputError
from cudr.files.text import read_text

MAX_LINES = 1_000_000
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def read_json(path: Path) -> Any:
    return _parse(read_text(path), path, 1)


def read_json_lines(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object, after the words that say where it stands."""
    return ((f"{path}, line {number}", record) for number, record in numbered_json_lines(path))


def numbered_json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    text = read_text(path)
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{path} has more than the limit of {MAX_LINES:,} lines.")
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            if not isinstance(record := _parse(line, path, number), dict):
                raise InputError(f"{path}, line {number}: each line must hold one JSON object.")
            yield number, record


def _parse(text: str, path: Path, line: int) -> Any:
    try:
        value = json.loads(text, object_pairs_hook=_object)
        if _SURROGATE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        hint = ""
        if error.msg == "Extra data" and error.lineno > 1:
            hint = " A file with one object on each line must end in .jsonl."
        elif text.strip() == "[":
            hint = " A file with one list of objects must end in .json."
        elif "\n" not in text:
            hint = " The line must hold one whole JSON object."
        raise InputError(
            f"{path}, line {line + error.lineno - 1}: not valid JSON ({error.msg}).{hint}"
        ) from error
    except (RecursionError, ValueError) as error:
        causes = {
            RecursionError: "it is nested too deeply",
            UnicodeEncodeError: "a \\u escape stands for half a character",
        }
        where = f"{path}" if "\n" in text else f"{path}, line {line}"
        raise InputError(f"{where}: {causes.get(type(error), error)}.") from error
    return value


def _object(items: list[tuple[str, Any]]) -> dict[str, Any]:
    """Python would keep the last of two values in silence."""
    if len(fields := dict(items)) < len(items):
        [(name, _)] = Counter(name for name, _ in items).most_common(1)
        raise ValueError(f"{name!r} stands twice in one object")
    return fields
