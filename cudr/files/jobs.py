"""A job: what a command was asked to do, in a form that can be stored and compared."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cudr.files.storage import content_fingerprint, fingerprint

# The command, and the model, inputs and settings that decide its result. Values are JSON-like, and
# an input file or folder is a Path.
Job = Mapping[str, Any]
# For each setting of a job, the marks by which it is known again. The first is shown in messages.
Marks = dict[str, list[str]]

_SHOWN_DIFFERENCES, _SHOWN_CHARACTERS = 3, 60
# An environment variable, so that it reaches a stage's command and all the ranks that it starts.
_STAGE_FOLDER = "CUDR_STAGE_FOLDER"


def stage_job(folder: Path) -> Job:
    """The job of a study's stage. It has no settings, since a study redoes its own stale stages."""
    return {"command": "study", "stage": folder}


@contextmanager
def running_stage(folder: Path) -> Iterator[None]:
    """Let all that is written meanwhile, also by child processes, count as the stage's job."""
    os.environ[_STAGE_FOLDER] = str(folder.resolve())
    try:
        yield
    finally:
        del os.environ[_STAGE_FOLDER]


def owning_job(job: Job) -> Job:
    """A command's own job or, within a study, its stage's."""
    return stage_job(Path(folder)) if (folder := os.environ.get(_STAGE_FOLDER)) else job


def marks_of(job: Job, folder: Path) -> Marks:
    """A job as it is stored in its output `folder`, without any absolute path."""
    return {name: _marks(value, folder) for name, value in _settings("", job)}


def input_paths(job: Job) -> list[Path]:
    """The files and folders that a job reads."""
    return [value for _, value in _settings("", job) if isinstance(value, Path)]


def difference(then: Marks, now: Marks) -> str:
    """How two jobs differ, in words. It is empty for the same job.

    >>> difference({"model": ["gpt2"], "seed": ["0"]}, {"model": ["opt"], "seed": ["0"]})
    'model was gpt2 and is now opt'
    """
    changes = {}
    for name in {**now, **then}:
        before, after = then.get(name, ["not set"]), now.get(name, ["not set"])
        if set(before).isdisjoint(after):
            old, new = before[0][:_SHOWN_CHARACTERS], after[0][:_SHOWN_CHARACTERS]
            changes[name] = f"{name} was {old} and is now {new}"
    return changes.get("command") or "; ".join(list(changes.values())[:_SHOWN_DIFFERENCES])


def _settings(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Nested settings under dotted names. One that is None counts as not set."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _settings(f"{name}.{key}" if name else str(key), item)
    elif isinstance(value, list | tuple):
        for number, item in enumerate(value, 1):
            yield from _settings(f"{name} {number}", item)
    elif value is not None:
        yield name, value


def _marks(value: Any, folder: Path) -> list[str]:
    """An input stays the same when it is edited in place, and when it or the results are moved."""
    if not isinstance(value, Path):
        return [value if isinstance(value, str) else json.dumps(value, default=str)]
    path = value.resolve()
    same_drive = path.drive == folder.resolve().drive
    relative = [os.path.relpath(path, folder.resolve())] if same_drive else []
    content = [content_fingerprint(path)] if path.is_file() else []
    return [*relative, fingerprint(str(path)), *content]
