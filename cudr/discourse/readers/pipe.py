"""The pipe files of PDTB-3 and GDTB: spans under `gold/` that point into text under `raw/`."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from cudr.discourse.frameworks import canonical_label, is_gum, is_wall_street_journal
from cudr.discourse.readers.annotated_relation import Annotation
from cudr.errors import InputError
from cudr.files.tables import read_text, require_size_in_limit

_FIELDS = 34
_TYPE, _SENSES, _ARG1, _ARG2 = 0, (8, 9, 11, 12), 14, 20
_TYPES = ("explicit", "implicit", "altlex", "altlexc", "entrel", "norel", "hypophora")
_FIRST_FIELD = re.compile(rf"\W*({'|'.join(_TYPES)})\s*\|".encode(), re.IGNORECASE)
_SPAN = re.compile(r"(\d{1,9})\.\.(\d{1,9})")
_SLIPS = 0.02  # the share of span ends that may lie inside a word; in GDTB none does


def is_pipe_file(path: Path) -> bool:
    """Pipe files have no suffix, so they are known by their first field."""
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
    """One annotation for each sense of each line."""
    document = path.stem
    framework = "gdtb" if is_gum(document) else "pdtb"
    text, bounds = _raw_text(raw_file(path), document), set()
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.replace("|", "").strip():
            continue
        where = f"{path}, line {number}"
        fields = [field.strip() for field in line.split("|")]
        if len(fields) != _FIELDS:
            raise InputError(f"{where}: {len(fields)} fields, and PDTB-3 has {_FIELDS}.")
        if fields[_TYPE].lower() not in _TYPES:
            raise InputError(f"{where}: {fields[_TYPE]!r} is no type of relation in PDTB-3.")
        spans = fields[_ARG1], fields[_ARG2]
        pieces = [_pieces(span, len(text), where) for span in spans]
        bounds |= {bound for argument in pieces for piece in argument for bound in piece}
        arg1, arg2 = (
            unicodedata.normalize("NFC", " ".join(text[start:end] for start, end in argument))
            for argument in pieces
        )
        labels = [""]
        if fields[_TYPE].lower() in ("explicit", "implicit"):
            labels = [canonical_label(framework, fields[i]) for i in _SENSES if fields[i]]
        for label in labels:
            yield Annotation(framework, document, label, arg1, arg2, spans, connective_inside=False)
    inside_words = sum(0 < at < len(text) and text[at - 1 : at + 1].isalnum() for at in bounds)
    if inside_words > max(1, _SLIPS * len(bounds)):
        raise InputError(
            f"{path}: its spans start or end inside words, so the text under raw/ is not as it "
            "was annotated. Saving it with other line ends, accents or encoding shifts them."
        )


def _raw_text(path: Path, document: str) -> str:
    """The text as it is stored, since composing its accents would shift the spans.

    The Wall Street Journal's spans count bytes, so its text is read as Latin-1.
    """
    require_size_in_limit(path)
    try:
        return path.read_text("latin-1" if is_wall_street_journal(document) else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text.") from error


def _pieces(span: str, length: int, where: str) -> list[tuple[int, int]]:
    pieces = []
    for piece in filter(None, span.split(";")):
        bounds = _SPAN.fullmatch(piece.strip())
        if not bounds or not int(bounds[1]) <= int(bounds[2]) <= length + 1:
            raise InputError(
                f"{where}: {piece!r} is no span within its text of {length} characters."
            )
        pieces.append((int(bounds[1]), int(bounds[2])))
    return pieces
