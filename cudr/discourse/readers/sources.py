"""Finding corpus files among whatever a user points at, and reading them all."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cudr.discourse.readers.annotated_relation import MASKED_HELP, Annotation
from cudr.discourse.readers.pipe import is_pipe_file, raw_file, read_pipes
from cudr.discourse.readers.rels import read_rels
from cudr.discourse.readers.rsd import read_rsd
from cudr.errors import InputError

Reader = Callable[[Path], Iterator[Annotation]]
_BY_SUFFIX: dict[str, Reader] = {".rels": read_rels, ".rsd": read_rsd}
_FORMATS = "DISRPT .rels, GUM .rsd and PDTB-3 pipe files, which start as in 'Explicit|'"


@dataclass
class Reading:
    """All that was found in some corpora, and the files that could not be used."""

    annotations: list[Annotation] = field(default_factory=list)
    # Those of .rels files whose document is also there in the corpus's own format.
    superseded: list[Annotation] = field(default_factory=list)
    files_read: int = 0
    refused: list[dict[str, str]] = field(default_factory=list)  # file, reason
    partly_masked: list[dict[str, str]] = field(default_factory=list)


def corpus_files(paths: Sequence[Path]) -> list[Path]:
    """Every file that a build reads, the texts of pipe files too."""
    files = []
    for path, reader in _readers(paths).items():
        files.append(path)
        if reader is read_pipes:
            try:
                files.append(raw_file(path))
            except InputError:
                continue  # the build names it among the refused
    return files


def read_sources(paths: Sequence[Path]) -> Reading:
    """A broken file is an error if it was named, and is reported if it was found in a folder."""
    reading = Reading()
    converted: list[Annotation] = []
    named = {path.resolve() for path in paths}
    for path, reader in _readers(paths).items():
        try:
            found = list(reader(path))
        except InputError as error:
            if path.resolve() in named:
                raise
            reason = str(error).removeprefix(str(path)).lstrip(",: ")
            reading.refused.append({"file": path.name, "reason": reason})
            continue
        masked = sum(annotation.masked for annotation in found)
        if masked == len(found):
            reason = MASKED_HELP if found else "it holds no relation"
            reading.refused.append({"file": path.name, "reason": f"{reason}."})
            continue
        if masked:
            reason = f"some relations are left out, since {MASKED_HELP}."
            reading.partly_masked.append({"file": path.name, "reason": reason})
        reading.files_read += 1
        (converted if reader is read_rels else reading.annotations).extend(found)
    if not reading.files_read:
        first = reading.refused[0]
        raise InputError(f"No corpus file can be used. {first['file']}: {first['reason']}")
    native = {(annotation.framework, annotation.document) for annotation in reading.annotations}
    for annotation in converted:
        known = (annotation.framework, annotation.document) in native
        (reading.superseded if known else reading.annotations).append(annotation)
    return reading


def _readers(paths: Sequence[Path]) -> dict[Path, Reader]:
    found: dict[Path, tuple[Path, Reader]] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        files = sorted(_files_under(path)) if path.is_dir() else [path]
        corpora = [(file, reader) for file in files if (reader := _reader(file))]
        if not corpora:
            raise InputError(f"{path} holds no corpus. The formats are {_FORMATS}.")
        for file, reader in corpora:
            found.setdefault(file.resolve(), (file, reader))
    return dict(sorted(found.values(), key=lambda entry: (entry[0].name, entry[0])))


def _files_under(folder: Path) -> Iterator[Path]:
    visited = set()
    for root, folders, names in os.walk(folder, followlinks=True):
        visited.add(Path(root).resolve())
        folders[:] = [
            name
            for name in folders
            if not name.startswith(".") and Path(root, name).resolve() not in visited
        ]
        files = (Path(root, name) for name in names if not name.startswith("."))
        yield from filter(Path.is_file, files)


def _reader(path: Path) -> Reader | None:
    suffix = path.suffix.lower()
    if suffix in ("", ".pipe", ".txt") and is_pipe_file(path):
        return read_pipes
    return _BY_SUFFIX.get(suffix)
