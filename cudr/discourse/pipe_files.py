"""The pipe files of PDTB-3 and GDTB: spans under `gold/` that point into text under `raw/`."""

import re
from collections.abc import Iterator
from pathlib import Path

from cudr.discourse.annotation import Annotation
from cudr.discourse.frameworks import canonical_label, is_gum
from cudr.errors import InputError
from cudr.tables import read_text

_FIELDS = 34
_TYPE, _SENSES, _ARG1, _ARG2 = 0, (8, 9, 11, 12), 14, 20
_FIRST_FIELD = re.compile(rb"\W*(explicit|implicit|altlexc?|entrel|norel|hypophora)\s*\|", re.I)
_SPAN = re.compile(r"(\d{1,9})\.\.(\d{1,9})")


def is_pipe_file(path: Path) -> bool:
    """They have no suffix, so their first field tells."""
    with path.open("rb") as file:
        return bool(_FIRST_FIELD.match(file.read(64)))


def raw_file(path: Path) -> Path:
    """The text that a pipe file points into."""
    for folder in path.absolute().parents:
        if folder.name.lower() == "gold":
            raw = folder.with_name("raw") / path.absolute().relative_to(folder)
            for candidate in (raw, raw.with_suffix(""), raw.with_suffix(".txt")):
                if candidate.is_file():
                    return candidate
            raise InputError(f"{path}: the text that it points into, {raw}, is missing.")
    raise InputError(f"{path}: a pipe file must lie under gold/, with its text under raw/.")


def read_pipes(path: Path) -> Iterator[Annotation]:
    document = path.stem
    framework = "gdtb" if is_gum(document) else "pdtb"
    # PDTB's spans count bytes and GDTB's characters. Composing accents would shift both.
    encoding = "utf-8-sig" if framework == "gdtb" else "latin-1"
    try:
        text = raw_file(path).read_text(encoding=encoding)
    except UnicodeDecodeError as error:
        raise InputError(f"{raw_file(path)} is not UTF-8 text.") from error
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        fields = [field.strip() for field in line.split("|")]
        if len(fields) != _FIELDS:
            raise InputError(f"{where}: {len(fields)} fields, and PDTB-3 has {_FIELDS}.")
        spans = fields[_ARG1], fields[_ARG2]
        arg1, arg2 = (_span_text(text, span, where) for span in spans)
        labels = [""]
        if fields[_TYPE].lower() in ("explicit", "implicit"):
            labels = [canonical_label(framework, fields[i]) for i in _SENSES if fields[i]]
        for label in labels:
            yield Annotation(framework, document, label, arg1, arg2, spans, connective_inside=False)


def _span_text(text: str, span: str, where: str) -> str:
    pieces = []
    for piece in filter(None, span.split(";")):
        bounds = _SPAN.fullmatch(piece.strip())
        if not bounds or not int(bounds[1]) <= int(bounds[2]) <= len(text) + 1:
            raise InputError(
                f"{where}: {piece!r} is no span within its text of {len(text)} characters."
            )
        pieces.append(text[int(bounds[1]) : int(bounds[2])])
    return " ".join(pieces)
