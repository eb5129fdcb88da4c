"""The shipped counterfactuals and verdicts, which point into the corpora without quoting."""

import csv
import hashlib
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from cudr.discourse.readers.annotated_relation import Annotation
from cudr.files.json_files import read_json_lines
from cudr.resources import RESOURCES

_FOLDER = RESOURCES / "standoff"

# A relation's framework, document and label, and the hash of its text.
Key = tuple[str, str, str, str]


class Entry(NamedTuple):
    spans: tuple[str, str]
    counterfactuals: dict[str, str]


@cache
def shipped_entries() -> dict[Key, Entry]:
    """For the originals that serve every split, by the text that they were written for."""
    return {
        key: entry
        for framework in ("gdtb", "rst", "sdrt")
        for key, entry in _read_entries(framework, f"{framework}.jsonl").items()
    }


@cache
def training_entries() -> dict[Key, Entry]:
    """For further originals, which are all in training documents."""
    return _read_entries("gdtb", "gdtb-training.jsonl")


def text_hash(annotation: Annotation) -> str:
    text = f"{annotation.arg1}\t{annotation.arg2}"
    return hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()[:12]


def shipped_counterfactuals(annotation: Annotation) -> dict[str, str]:
    """The hash decides, so other editions join wherever their text is the same, and only there."""
    entry = shipped_entries().get(_key(annotation))
    return entry.counterfactuals if entry else {}


def training_counterfactuals(annotation: Annotation) -> dict[str, str]:
    entry = training_entries().get(_key(annotation))
    return entry.counterfactuals if entry else {}


def is_sound(annotation: Annotation) -> bool | None:
    """A model's verdict on whether this is a clear case of its relation; None if it gave none."""
    return _verdicts().get(_key(annotation))


def count_changed(annotations: Iterable[Annotation]) -> int:
    """How many relations stand where an entry points, but with other text."""
    entries = shipped_entries() | training_entries()
    places = {(*key[:3], entry.spans) for key, entry in entries.items()}
    return sum(
        (found.framework, found.document, found.label, found.spans) in places
        and _key(found) not in entries
        for found in annotations
    )


def _key(annotation: Annotation) -> Key:
    return annotation.framework, annotation.document, annotation.label, text_hash(annotation)


def _read_entries(framework: str, name: str) -> dict[Key, Entry]:
    return {
        (framework, line["doc"], line["label"], line["sha1"]): Entry(
            (line["arg1"], line["arg2"]), line["counterfactuals"]
        )
        for _, line in read_json_lines(_FOLDER / name)
    }


@cache
def _verdicts() -> dict[Key, bool]:
    with (_FOLDER / "soundness.csv").open(encoding="utf-8", newline="") as file:
        return {
            (row["framework"], row["doc"], row["label"], row["sha1"]): row["verdict"] == "sound"
            for row in csv.DictReader(file)
        }
