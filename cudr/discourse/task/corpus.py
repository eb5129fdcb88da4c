"""The CuDR corpus format: first arguments, each with a continuation for several relations."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from cudr.discourse.relations import CONCESSION, COUNTERFACTUALS, find_relation, short_name
from cudr.errors import InputError
from cudr.files.autocorrect import as_typed
from cudr.files.json_files import read_json_lines
from cudr.files.storage import FORMAT_VERSION, write_text
from cudr.files.tables import column_key
from cudr.pairs.types import TWINS
from cudr.resources import RESOURCES

BUNDLED_CORPUS = RESOURCES / "grid.jsonl"
BUNDLED_TWINS = RESOURCES / "twins.jsonl"
FRAMEWORKS = ("pdtb", "grid", "gdtb", "rst", "sdrt", TWINS)
_NAMING_FIELDS = ("id", "framework", "document", "label", "sense")


@dataclass(frozen=True)
class Record:
    """A first argument and its continuations, keyed by PDTB-3 sense.

    In a grid, every continuation serves as an original. A record from an annotated corpus has one
    original, that of `sense`, which the corpus calls `label`; the others are counterfactuals.
    A twin is two records with the same two continuations, under `sense` and Concession, and each
    calls for them the other way round.
    """

    id: str
    arg1: str
    continuations: dict[str, str]
    framework: str = "grid"
    document: str = ""
    label: str = ""
    sense: str = ""
    twin: str = ""  # the first argument of the twin's other record
    sound: bool | None = None  # whether the original was judged a clear case of its relation
    training_only: bool = False
    where: str = field(default="", compare=False)

    @cached_property
    def cluster(self) -> str:
        """The same for records of one first argument, and for both records of a twin."""
        return min(self.argument_keys)

    @cached_property
    def argument_keys(self) -> list[str]:
        return [argument_key(arg1) for arg1 in (self.arg1, self.twin) if arg1]


class Instance(NamedTuple):
    """One choice: `sense` calls for its continuation, and `counterfactual` for another."""

    record: Record
    sense: str
    counterfactual: str

    @property
    def label(self) -> str:
        return self.record.label or self.sense


def argument_key(arg1: str) -> str:
    """A first argument without what tokenisation and letter case change.

    >>> argument_key("We ca n't go.") == argument_key("we can’t go")
    True
    """
    return re.sub(r"\W+", "", arg1.casefold())


def instances(records: Iterable[Record]) -> Iterator[Instance]:
    """Cross the records by Table 6. One for training only may pair any of its relations."""
    for record in records:
        for sense in [record.sense] if record.sense else record.continuations:
            for other in record.continuations if record.training_only else COUNTERFACTUALS[sense]:
                if other != sense and other in record.continuations:
                    yield Instance(record, sense, other)


def read_corpus(*paths: Path) -> list[Record]:
    """The records of files in JSON Lines. A twin's line gives two, one after the other."""
    records = []
    for path in paths:
        found = [record for where, row in read_json_lines(path) for record in _records(row, where)]
        if not found:
            raise InputError(f"{path} is empty.")
        records += found
    _require_one_spelling(records)
    return records


def write_corpus(path: Path, records: Sequence[Record]) -> None:
    """Write records of annotated corpora or of a grid."""
    lines = []
    for record in records:
        fields = {"format_version": FORMAT_VERSION, **asdict(record)}
        del fields["where"], fields["twin"]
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


def _records(row: dict[str, Any], where: str) -> list[Record]:
    fields = {column_key(name): value for name, value in row.items() if value is not None}
    if fields.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(
            f"{where}: format version {fields['format_version']!r}, and this release reads "
            f"version {FORMAT_VERSION}."
        )
    for name in ("arg1", "continuations"):
        if name not in fields:
            raise InputError(f"{where}: missing field {name!r}.")
    given = {name: _plain(str(fields.get(name, ""))) for name in _NAMING_FIELDS}
    given["framework"] = given["framework"].lower()
    if isinstance(fields["arg1"], list) or given["framework"] == TWINS:
        records = _twin_records(fields, given, where)
    else:
        records = [_record(fields, given, where)]
    for record, own, other in instances(records):
        if record.continuations[own] == record.continuations[other]:
            raise InputError(f"{where}: identical continuations for {own} and {other}.")
    return records


def _twin_records(fields: dict[str, Any], given: dict[str, str], where: str) -> list[Record]:
    """Under `sense`, `arg1[i]` calls for `continuations[i]`; under Concession, for the other."""
    for name in ("arg1", "continuations"):
        if not isinstance(fields[name], list) or len(fields[name]) != 2:
            raise InputError(f"{where}: a twin's {name!r} must be a list of two texts.")
    arguments = [_text(text, "arg1", where) for text in fields["arg1"]]
    options = [_text(text, "continuations", where) for text in fields["continuations"]]
    if arguments[0] == arguments[1]:
        raise InputError(f"{where}: a twin's two first arguments are identical.")
    if given["framework"] not in ("", TWINS):
        raise InputError(f"{where}: a twin's framework is {TWINS!r}, not {given['framework']!r}.")
    if not given["sense"]:
        raise InputError(f"{where}: missing field 'sense', the relation of the twin's pairs.")
    sense = find_relation(given["sense"], where)
    if CONCESSION not in COUNTERFACTUALS[sense]:
        raise InputError(
            f"{where}: a twin cannot have the sense {short_name(sense)}, since Table 6 does not "
            "set it against Concession."
        )
    return [
        Record(
            id=given["id"],
            arg1=arguments[own],
            continuations={sense: options[own], CONCESSION: options[other]},
            framework=TWINS,
            document=given["document"],
            sense=sense,
            twin=arguments[other],
            training_only=bool(_flag(fields, "training_only", where)),
            where=where,
        )
        for own, other in ((0, 1), (1, 0))
    ]


def _record(fields: dict[str, Any], given: dict[str, str], where: str) -> Record:
    if not isinstance(fields["continuations"], dict) or len(fields["continuations"]) < 2:
        raise InputError(f"{where}: 'continuations' must map two or more relations to text.")
    continuations = {
        find_relation(name, where): _text(text, name, where)
        for name, text in fields["continuations"].items()
    }
    if len(continuations) < len(fields["continuations"]):
        raise InputError(f"{where}: one relation stands twice under different names.")
    sense = given["sense"] and find_relation(given["sense"], where)
    if sense and sense not in continuations:
        raise InputError(f"{where}: no continuation for the record's own sense, {sense}.")
    framework = given["framework"] or "grid"
    if framework not in FRAMEWORKS:
        raise InputError(
            f"{where}: unknown framework {framework!r}. Known: {', '.join(FRAMEWORKS)}."
        )
    if given["label"] and not sense and framework != "grid":
        raise InputError(f"{where}: missing field 'sense', which says what its label stands for.")
    return Record(
        id=given["id"],
        arg1=_text(fields["arg1"], "arg1", where),
        continuations=continuations,
        framework=framework,
        document=given["document"],
        label=given["label"] if sense else "",
        sense=sense,
        sound=_flag(fields, "sound", where),
        training_only=bool(_flag(fields, "training_only", where)),
        where=where,
    )


def _flag(fields: dict[str, Any], name: str, where: str) -> bool | None:
    value = fields.get(name)
    if value is not None and not isinstance(value, bool):
        raise InputError(f"{where}: {name!r} must be true or false, not {value!r}.")
    return value


def _text(value: object, name: str, where: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{where}: {name!r} must be text and not empty.")
    return _plain(value)


def _plain(text: str) -> str:
    return " ".join(as_typed(text).split())
