"""Where a table comes from: a file, a part of one, a data set on the Hub, or an object."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

from cudr.errors import InputError

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_FILE_SUFFIX = re.compile(r"\.(csv|tsv|txt|xls[xm]?|parquet|json|jsonl|ndjson)$", re.IGNORECASE)
_WITH_PART = re.compile(r"(..[^:]*):(.+)")  # the colon of a Windows drive is no separator


@runtime_checkable
class DataFrame(Protocol):
    """pandas' table, which is known by its method so that pandas need not be imported."""

    def itertuples(self, *args: Any, **options: Any) -> Any: ...


# A `datasets.Dataset` is an iterable of mappings.
TableSource = str | Path | DataFrame | Iterable[Mapping[str, Any]]


class Location(NamedTuple):
    """A file or folder, or else a name on the Hub, and the sheet or split after the colon."""

    name: str
    part: str
    on_hub: bool


def locate(source: str | Path) -> Location:
    """Only `owner/name:split` goes to the Hub, so that a mistyped file name never does."""
    text = str(source)
    if text and Path(text).exists():
        return Location(text, "", on_hub=False)
    name, part = found.groups() if (found := _WITH_PART.fullmatch(text)) else (text, "")
    if part and Path(name).exists():
        return Location(name, part, on_hub=False)
    advice = ""
    if _HUB_NAME.fullmatch(name) and not _FILE_SUFFIX.search(name):
        if part and not Path(name).parent.is_dir():
            return Location(name, part, on_hub=True)
        advice = f" A data set on the Hub needs its split, as in {name}:train." * (not part)
    raise InputError(f"{name} cannot be read: No such file or directory.{advice}")


def local_path(source: TableSource) -> Path | None:
    """The file or folder that holds a table, or None for one on the Hub or in memory."""
    if isinstance(source, str | Path) and not (location := locate(source)).on_hub:
        return Path(location.name)
    return None


def source_name(source: TableSource, default: str = "table") -> str:
    """A short name without folders, for tasks and descriptions. An object gets `default`.

    >>> source_name("data/pairs.csv"), source_name("mib-bench/ioi:test"), source_name([{}])
    ('pairs', 'ioi-test', 'table')
    """
    if not isinstance(source, str | Path):
        return default
    text = str(source)
    found = None if Path(text).exists() else _WITH_PART.fullmatch(text)
    name, part = found.groups() if found else (text, "")
    path = Path(name)
    short = path.resolve().name if path.is_dir() else path.stem
    return "-".join([short, *re.findall(r"\w+", part)])
