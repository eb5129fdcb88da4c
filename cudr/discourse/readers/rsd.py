"""GUM's RST dependencies (`.rsd`): a discourse unit on each line, with its head and label."""

from collections.abc import Iterator
from pathlib import Path

from cudr.discourse.frameworks import canonical_label, satellite_is_arg1
from cudr.discourse.readers.annotated_relation import Annotation
from cudr.errors import InputError
from cudr.files.tables import read_text

_UNIT, _TEXT, _HEAD, _LABEL = 0, 1, 6, 7


def read_rsd(path: Path) -> Iterator[Annotation]:
    """One annotation for each unit that has a head."""
    units: dict[str, tuple[str, list[str]]] = {}
    width = 0
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip() or line.startswith("#"):
            continue
        where = f"{path}, line {number}"
        fields = [field.strip() for field in line.split("\t")]
        if len(fields) <= _LABEL or not fields[_UNIT].isdecimal():
            raise InputError(f"{where}: expected a unit's number and 7 or more fields after tabs.")
        width = width or len(fields)  # that of the first line
        if len(fields) < width:
            raise InputError(f"{where}: cut off, with {len(fields)} of {width} fields.")
        if fields[_UNIT] in units:
            raise InputError(f"{where}: unit {fields[_UNIT]} stands twice. Give a file a document.")
        units[fields[_UNIT]] = where, fields
    texts = {unit: fields[_TEXT] for unit, (_, fields) in units.items()}
    for unit, (where, fields) in units.items():
        head = fields[_HEAD]
        if head == "0":
            continue
        if head not in units:
            raise InputError(f"{where}: its head, unit {head!r}, is not in the file.")
        label = canonical_label("rst", fields[_LABEL])
        spans = (unit, head) if satellite_is_arg1(label, int(unit) < int(head)) else (head, unit)
        arg1, arg2 = (texts[span] for span in spans)
        yield Annotation("rst", path.stem, label, arg1, arg2, spans, connective_inside=True)
