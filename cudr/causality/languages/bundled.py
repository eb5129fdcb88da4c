"""The word lists and norms that ship with the package, for the languages that do."""

import csv
import json
from typing import Any

from cudr.causality.languages.language import (
    Connective,
    Design,
    Ending,
    NamePair,
    Norms,
    Verb,
    VerbNorm,
)
from cudr.resources import RESOURCES


def bundled_design(code: str, cause: Ending, consequence: Ending) -> Design:
    lists = json.loads((RESOURCES / f"design-{code}.json").read_bytes())
    verbs = [Verb(past, verb_type) for verb_type, own in lists["verbs"].items() for past in own]
    name_pairs = list(map(NamePair, lists["names"]["female"], lists["names"]["male"], strict=True))
    return Design(verbs, name_pairs, cause, consequence)


def bundled_connectives(code: str) -> list[Connective]:
    lines = (RESOURCES / "connectives.csv").read_text(encoding="utf-8").splitlines()
    rows: list[dict[str, Any]] = [row for row in csv.DictReader(lines) if row["language"] == code]
    return [
        Connective(
            row["connective"],
            row["relation"],
            row["kind"],
            row["relation_broad"],
            variants=tuple(filter(None, row["variants"].split("|"))),
        )
        for row in rows
    ]


def bundled_norms(code: str) -> Norms:
    norms = json.loads((RESOURCES / "human-norms.json").read_bytes())[code]
    name, credit, verbs = (norms.pop(key) for key in ("name", "credit", "verbs"))
    return Norms(name, credit, [VerbNorm(**verb) for verb in verbs], published=norms)
