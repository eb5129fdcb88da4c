"""Names for models and files that can be published: short, distinct and without absolute paths."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path, PureWindowsPath

from cudr.files.sources import source_name

# `cudr fit` and many others save every model to a folder of this name.
GENERIC_FOLDER = "model"
_EXPERIMENT = re.compile(r"(?<=.)[-_ .](coreference|coherence|exp(eriment)?[-_ ]?[12])\b", re.I)
_ABSOLUTE = re.compile(r"[/\\]|~\w*[/\\]|[A-Za-z]:[/\\]")  # on any system, since files travel


def writer_name(source: str | Path) -> str:
    """The name of a table, less the part that says which experiment it holds.

    >>> writer_name("runs/xglm-coherence.csv")
    'xglm'
    """
    return _EXPERIMENT.sub("", source_name(source))


def short_names(names: Iterable[str]) -> dict[str, str]:
    """For each name itself or, if it is an absolute path, as little of its end as is unambiguous.

    >>> names = ["/home/me/a/fit/model", "/home/me/b/fit/model", "/data/tuned", "org/gpt2"]
    >>> list(short_names(names).values())
    ['a/fit/model', 'b/fit/model', 'tuned', 'org/gpt2']
    """
    parts = {name: _parts(name) for name in names}
    short = {}
    for name, own in parts.items():
        others = [theirs for theirs in parts.values() if theirs != own]
        short[name] = _distinct_end(own, others) if _ABSOLUTE.match(name) else name
    return short


def says_nothing(model: str) -> bool:
    """Whether the name is a relative folder that any number of models could be called by."""
    folders = [part for part in _parts(model) if part != ".."]
    return folders == [GENERIC_FOLDER] and not _ABSOLUTE.match(model)


def _parts(name: str) -> tuple[str, ...]:
    path = PureWindowsPath(name)  # which splits at either kind of slash
    return path.parts[1:] if path.anchor else path.parts


def _distinct_end(parts: tuple[str, ...], others: Collection[tuple[str, ...]]) -> str:
    for length in range(1, len(parts)):
        end = parts[-length:]
        if end != (GENERIC_FOLDER,) and all(other[-length:] != end for other in others):
            return "/".join(end)
    return "/".join(parts) or GENERIC_FOLDER
