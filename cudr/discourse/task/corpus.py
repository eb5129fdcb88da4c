"""The CuDR corpus format: first arguments, each with a continuation for several relations."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from cudr.discourse.relations import COUNTERFACTUALS, find_relation
from cudr.errors import InputError
from cudr.files.autocorrect import as_typed
from cudr.files.json_files import read_json_lines
from cudr.files.storage import FORMAT_VERSION, write_text
from cudr.files.tables import column_key
from cudr.resources import RESOURCES

BUNDLED_CORPUS = RESOURCES / "grid.jsonl"
FRAMEWORKS = ("pdtb", "grid", "gdtb", "rst", "sdrt")
_NAMING_FIELDS = ("id", "framework", "document", "label", "sense")


@dataclass(frozen=True)
class Record:
    """A first argument and its continuations, keyed by PDTB-3 sense.

    In a grid, every continuation serves as an original. A record from an annotated corpus has one
    original, that of `sense`, which the corpus calls `label`; the others are counterfactuals.
    """

    id: str
    arg1: str
    continuations: dict[str, str]
    framework: str = "grid"
    document: str = ""
    label: str = ""
    sense: str = ""
    where: str = field(default="", compare=False)


class Instance(NamedTuple):
    """One choice: `sense` calls for its continuation, and `counterfactual` for another."""

    record: Record
    sense: str
    counterfactual: str

    @property
    def label(self) -> str:
        return self.record.label or self.sense


def instances(records: Iterable[Record]) -> Iterator[Instance]:
    """Cross the records by Table 6."""
    for record in records:
        for sense in [record.sense] if record.sense else record.continuations:
            for other in COUNTERFACTUALS[sense]:
                if other in record.continuations:
                    yield Instance(record, sense, other)


def read_corpus(*paths: Path) -> list[Record]:
    records = []
    for path in paths:
        if not (found := [_record(row, where) for where, row in read_json_lines(path)]):
            raise InputError(f"{path} is empty.")
        records += found
    _require_one_spelling(records)
    return records


def write_corpus(path: Path, records: Sequence[Record]) -> None:
    lines = []
    for record in records:
        fields = {"format_version": FORMAT_VERSION, **asdict(record)}
        del fields["where"]
        lines.append(json.dumps(fields, ensure_ascii=False) + "\n")
    write_text(path, "".join(lines))


def _require_one_spelling(records: Iterable[Record]) -> None:
    """A document under two spellings could stand in two splits, and a label be two tasks."""
    spellings: dict[tuple[str, str], str] = {}
    for record in records:
        for scope, name in (("", record.document), (record.framework, record.label)):
            if (first := spellings.setdefault((scope, name.casefold()), name)) != name:
                raise InputError(
                    f"{record.where}: {name!r} and {first!r} differ only in letter case. "
                    "Spell them alike."
                )


def _record(row: dict[str, Any], where: str) -> Record:
    fields = {column_key(name): value for name, value in row.items() if value is not None}
    if fields.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(
            f"{where}: format version {fields['format_version']!r}, and this release reads "
            f"version {FORMAT_VERSION}."
        )
    for name in ("arg1", "continuations"):
        if name not in fields:
            raise InputError(f"{where}: missing field {name!r}.")
    if not isinstance(fields["continuations"], dict) or len(fields["continuations"]) < 2:
        raise InputError(f"{where}: 'continuations' must map two or more relations to text.")
    continuations = {
        find_relation(name, where): _text(text, name, where)
        for name, text in fields["continuations"].items()
    }
    if len(continuations) < len(fields["continuations"]):
        raise InputError(f"{where}: one relation stands twice under different names.")
    given = {name: _plain(str(fields.get(name, ""))) for name in _NAMING_FIELDS}
    sense = given["sense"] and find_relation(given["sense"], where)
    if sense and sense not in continuations:
        raise InputError(f"{where}: no continuation for the record's own sense, {sense}.")
    framework = given["framework"].lower() or "grid"
    if framework not in FRAMEWORKS:
        raise InputError(
            f"{where}: unknown framework {framework!r}. Known: {', '.join(FRAMEWORKS)}."
        )
    if given["label"] and not sense and framework != "grid":
        raise InputError(f"{where}: missing field 'sense', which says what its label stands for.")
    record = Record(
        id=given["id"],
        arg1=_text(fields["arg1"], "arg1", where),
        continuations=continuations,
        framework=framework,
        document=given["document"],
        label=given["label"] if sense else "",
        sense=sense,
        where=where,
    )
    for _, own, other in instances([record]):
        if continuations[own] == continuations[other]:
            raise InputError(f"{where}: identical continuations for {own} and {other}.")
    return record


def _text(value: object, name: str, where: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{where}: {name!r} must be text and not empty.")
    return _plain(value)


def _plain(text: str) -> str:
    return " ".join(as_typed(text).split())
