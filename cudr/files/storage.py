"""Files that appear whole or not at all, versioned JSON, fingerprints and folder locks."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cudr.errors import InputError

FORMAT_VERSION = 1
_HIDDEN = (".", "__pycache__")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, for a file or a folder, that takes the place of `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.partial")
    earlier = path.with_name(f".{path.name}.earlier")
    remove(scratch)
    remove(earlier)
    try:
        yield scratch
        if scratch.is_dir() and path.exists():  # a kill must not leave half of it in its place
            path.replace(earlier)
        scratch.replace(path)
    finally:
        remove(scratch)
    remove(earlier)


def remove(path: Path) -> None:
    """Delete a file, a link or a whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())


def write_document(path: Path, kind: str, content: Mapping[str, Any]) -> None:
    """Write JSON that says what it is. Missing numbers must be None: NaN is not JSON."""
    document = {"format": f"cudr.{kind}", "format_version": FORMAT_VERSION, **content}
    write_text(path, json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def read_document(path: Path, kind: str) -> dict[str, Any]:
    """The content that `write_document` stored. Another kind or version is an InputError."""
    try:
        document = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error
    if not isinstance(document, dict) or document.pop("format", None) != f"cudr.{kind}":
        raise InputError(f"{path} is not a cudr {kind} file.")
    version = document.pop("format_version", None)
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, and this release reads version "
            f"{FORMAT_VERSION}. Upgrade cudr."
        )
    return document


def fingerprint(*values: object) -> str:
    """A digest of JSON-like values that is the same on every machine."""
    text = json.dumps(values, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def content_fingerprint(path: Path) -> str:
    """A digest of a file, or of the visible files under a folder, wherever it is moved."""
    if path.is_dir():
        visible = sorted(entry for entry in path.iterdir() if not entry.name.startswith(_HIDDEN))
        return fingerprint([(entry.name, content_fingerprint(entry)) for entry in visible])
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Refuse a second run into `folder`. The system frees the lock of a killed run."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it, or choose another --out."
        ) from error
    try:
        yield
    finally:
        lock.release()


def file_name(name: str) -> str:
    """A name that is safe in a folder. Where characters had to go, a digest keeps it distinct.

    >>> file_name("rst/joint-list_m"), file_name("../a b")[:4]
    ('rst--joint-list_m', 'a_b-')
    """
    plain = name.replace("/", "--")
    if re.fullmatch(r"\w[\w.-]{0,99}", plain):
        return plain
    return re.sub(r"\W+", "_", name).strip("_")[:60] + "-" + fingerprint(name)[:6]
