"""Keep absolute paths out of reports, which people share: a path gives away a user and a machine.

Stored results are cleaned field by field before anything is drawn from them, since on a finished
page a path cannot be told from a user's text that looks like one.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

# The fields that quote users' text.
_QUOTED = {"sample", "texts", "prompt", "prompt_format", "system_prompt", "continuation", "verbs"}
_ABSOLUTE_PATH = re.compile(
    r"""
    (?<![^\s('"])                            # at the start, or after a space, bracket or quote
    (?:/|[A-Za-z]:[\\/]|\\\\)(?=[^\s/\\])    # a root, a drive or a network share
    (?:[^/\\\n]*[^/\\\s('"][/\\]+)*          # folders, whose names may hold spaces
    [^/\\\s,()'"]*                           # the last name, or its first word
    """,
    re.VERBOSE,
)


def without_absolute_paths[Document](document: Document) -> Document:
    """A copy of JSON-like results with each absolute path cut to its last name.

    Folders stay only where they tell two paths apart, or say which run a `model` is from.

    >>> without_absolute_paths(["/home/jo/my data/pairs.csv, line 3", "/runs/nsp/model"])
    ['pairs.csv, line 3', 'nsp/model']
    >>> without_absolute_paths({"/a/small/gpt2": 1, "/a/large/gpt2": 2})
    {'small/gpt2': 1, 'large/gpt2': 2}
    """
    paths: set[tuple[str, ...]] = set()

    def collect(path: re.Match[str]) -> str:
        paths.add(_names(path[0]))
        return path[0]

    _replaced(document, collect)
    short = {path: _shortest_ending(path, paths - {path}) for path in paths}
    cleaned: Document = _replaced(document, lambda path: short[_names(path[0])])
    return cleaned


def _names(path: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^/\\]+", path))


def _shortest_ending(path: tuple[str, ...], others: set[tuple[str, ...]]) -> str:
    kept = 2 if path[-1] == "model" else 1
    while kept < len(path) and any(other[-kept:] == path[-kept:] for other in others):
        kept += 1
    return "/".join(path[-kept:])


def _replaced(value: Any, replace: Callable[[re.Match[str]], str]) -> Any:
    if isinstance(value, str):
        return _ABSOLUTE_PATH.sub(replace, value)
    if isinstance(value, Mapping):
        return {
            _replaced(key, replace): item if key in _QUOTED else _replaced(item, replace)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_replaced(item, replace) for item in value]
    return value
