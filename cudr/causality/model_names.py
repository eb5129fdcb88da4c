"""What a model's name says of its tuning, its size and its family."""

import re
from pathlib import PureWindowsPath

from cudr.causality.statistics.names import GENERIC_FOLDER

_TUNED, _UNTUNED = {"instruct", "chat", "it"}, {"base", "pt"}
_COUNT = re.compile(r"(\d+(?:\.\d+)?)([mb])")
_VERSION = re.compile(r"v?[\d.]+")
# Sizes that are named and not counted, as GPT-2's are, in millions of weights.
_NAMED_SIZES = {"small": 124, "medium": 355, "large": 774, "xl": 1558}


def is_named_as_tuned(name: str) -> bool:
    return not _TUNED.isdisjoint(_words(PureWindowsPath(name).name))


def twin_name(name: str) -> tuple[str, ...]:
    """What a foundation model and its instruction twin have in common.

    >>> twin_name("mistralai/Mistral-Nemo-Base-2407") == twin_name("Mistral-Nemo-Instruct-2407")
    True
    """
    return tuple(word for word in _words(name) if word not in _TUNED | _UNTUNED)


def family_and_size(name: str) -> tuple[tuple[str, ...], float]:
    """The name without its size and version, and a number by which the family's sizes sort.

    >>> [family_and_size(n) for n in ("meta-llama/Llama-3.2-1B-Instruct", "gpt2-medium", "gpt2")]
    [(('llama',), 1000.0), (('gpt2',), 355), (('gpt2',), 0)]
    """
    family: list[str] = []
    size: float = 0
    for word in twin_name(name):
        if count := _COUNT.fullmatch(word):
            size = float(count[1]) * (1000 if count[2] == "b" else 1)
        elif word in _NAMED_SIZES:
            size = _NAMED_SIZES[word]
        elif not _VERSION.fullmatch(word):
            family.append(word)
    return tuple(family), size


def _words(name: str) -> list[str]:
    """Of the name without its owner. A folder called "model" keeps what tells it from others."""
    last = PureWindowsPath(name).name  # which splits at either kind of slash
    text = name if last == GENERIC_FOLDER else last
    return re.findall(r"[^\W_]+(?:\.\d[^\W_]*)*", text.lower())
