"""The shipped, model-written counterfactuals, which point into the corpora without quoting."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cudr.resources import RESOURCES
from cudr.discourse.readers.annotated_relation import Annotation
from cudr.files.json_files import read_json_lines

_FOLDER = RESOURCES / "standoff"


class Entry(NamedTuple):
    spans: tuple[str, str]
    counterfactuals: dict[str, str]


@cache
def shipped_entries() -> dict[tuple[str, str, str, str], Entry]:
    """By framework, document, label and the hash of the text that they were written for."""
    return {
        (path.stem, line["doc"], line["label"], line["sha1"]): Entry(
            (line["arg1"], line["arg2"]), line["counterfactuals"]
        )
        for path in sorted(_FOLDER.glob("*.jsonl"))
        for _, line in read_json_lines(path)
    }


def text_hash(annotation: Annotation) -> str:
    text = f"{annotation.arg1}\t{annotation.arg2}"
    return hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()[:12]


def shipped_counterfactuals(annotation: Annotation) -> dict[str, str]:
    """The hash decides, so other editions join wherever their text is the same, and only there."""
    key = annotation.framework, annotation.document, annotation.label, text_hash(annotation)
    entry = shipped_entries().get(key)
    return entry.counterfactuals if entry else {}


def count_changed(annotations: Iterable[Annotation]) -> int:
    """How many relations stand where an entry points, but with other text."""
    places = {(*key[:3], entry.spans) for key, entry in shipped_entries().items()}
    return sum(
        (found.framework, found.document, found.label, found.spans) in places
        and not shipped_counterfactuals(found)
        for found in annotations
    )
