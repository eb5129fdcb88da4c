"""DISRPT `.rels` files of every edition, which is also how STAC comes.

Units stand in the order of the text, and `dir` means something else in each corpus:

    RST        the arrow points from the satellite to the nucleus
    SDRT       it points from Arg1 to Arg2
    PDTB       it points from Arg2 to Arg1, but in the Wall Street Journal's from cause to
               result and from earlier to later
    GDTB       it only repeats the label, so a preposed Arg2 is known by how it opens
"""

import re
from collections.abc import Iterator
from pathlib import Path

from cudr.discourse.frameworks import (
    canonical_label,
    is_gum,
    is_wall_street_journal,
    satellite_is_arg1,
)
from cudr.discourse.readers.annotated_relation import Annotation, is_masked
from cudr.errors import InputError
from cudr.files.tables import column_key, read_text

_COLUMNS = ("doc", "unit1_toks", "unit2_toks", "unit1_txt", "unit2_txt", "dir", "orig_label")
_CORPUS_NAME = re.compile(r"(?<![a-z])([a-z]{3})\.(e?rst|pdtb|sdrt|dep|iso)\.")
_PDTB_LABEL = re.compile(r"(comparison|contingency|expansion|temporal)\.", re.IGNORECASE)
_ONLY_IN_SDRT = {"acknowledgement", "continuation", "narration", "question_answer_pair", "q_elab"}
_SUBORDINATORS = {
    "Comparison.Contrast": "while|whilst|whereas",
    "Contingency.Cause.Reason": r"because|since|as|given|due to|with|\w+ing|\w+ed",
    "Temporal.Asynchronous.Precedence": "before|until|till|prior to",
    "Temporal.Asynchronous.Succession": r"after|once|since|when|upon|as soon as|\w+ing|\w+ed",
    "Temporal.Synchronous": "when|whenever|while|whilst|as",
}
_FORWARD_IN_WSJ = ("Contingency.Cause.Result", "Temporal.Asynchronous.Precedence")


def read_rels(path: Path) -> Iterator[Annotation]:
    """One annotation for each label of each row."""
    rows = list(_rows(path))
    family = _family(path, rows)
    for row in rows:
        framework = "gdtb" if family == "pdtb" and is_gum(row["doc"]) else family
        kind = row.get("rel_type", "").lower()
        for name in row["orig_label"].split(";"):
            # An alternative lexicalisation ("that is why") cannot be taken out of its clause.
            label = "" if kind.startswith("altlex") else canonical_label(framework, name)
            swapped = _unit2_is_arg1(framework, label, row)
            arg1, arg2 = ("unit2", "unit1") if swapped else ("unit1", "unit2")
            yield Annotation(
                framework,
                row["doc"],
                label,
                row[f"{arg1}_txt"],
                row[f"{arg2}_txt"],
                (row[f"{arg1}_toks"], row[f"{arg2}_toks"]),
                connective_inside=family != "pdtb" or kind != "implicit",
            )


def _rows(path: Path) -> Iterator[dict[str, str]]:
    lines = [
        (number, [cell.strip() for cell in line.split("\t")])
        for number, line in enumerate(read_text(path).split("\n"), 1)
        if line.strip()
    ]
    if not lines:
        raise InputError(f"{path} is empty.")
    header = [column_key(cell) for cell in lines[0][1]]
    if missing := [name for name in _COLUMNS if name not in header]:
        raise InputError(
            f"{path}, line {lines[0][0]}: missing column {', '.join(map(repr, missing))}. "
            "A .rels file starts with its header, and tabs separate its columns."
        )
    for number, cells in lines[1:]:
        if cells == lines[0][1]:  # joined files repeat their header
            continue
        row = dict(zip(header, cells, strict=False))
        if len(cells) != len(header):
            # GUM's repository writes its masked rows in another edition's layout.
            if not is_masked(row.get("unit1_txt", "")):
                raise InputError(
                    f"{path}, line {number}: {len(cells)} cells under {len(header)} columns."
                )
            row = dict.fromkeys(header, "") | row | {"orig_label": ""}
        elif row["dir"] not in ("1>2", "1<2"):
            raise InputError(f"{path}, line {number}: 'dir' is {row['dir']!r}, not 1>2 or 1<2.")
        elif not row["doc"]:
            raise InputError(f"{path}, line {number}: 'doc' is empty.")
        yield row


def _family(path: Path, rows: list[dict[str, str]]) -> str:
    """pdtb, rst or sdrt: by DISRPT's name for the corpus, or in a renamed file by its labels."""
    if named := _CORPUS_NAME.search(path.name.lower()):
        language, family = named.groups()
        if language != "eng":
            raise InputError(f"{path}: its language is {language!r}, and the task is English.")
        if family in ("dep", "iso"):
            raise InputError(f"{path}: the paper maps no labels of the framework {family!r}.")
        return family.removeprefix("e")
    labels = {row["orig_label"].lower() for row in rows}
    if any(_PDTB_LABEL.match(label) for label in labels):
        return "pdtb"
    if all(is_gum(row["doc"]) for row in rows):
        return "rst"
    if labels & _ONLY_IN_SDRT:
        return "sdrt"
    raise InputError(
        f"{path}: its labels do not show its framework. "
        "Name it as DISRPT does, such as eng.sdrt.stac_dev.rels."
    )


def _unit2_is_arg1(framework: str, label: str, row: dict[str, str]) -> bool:
    forward = row["dir"] == "1>2"
    if framework == "rst":
        unit2_is_satellite = not forward
        return satellite_is_arg1(label, satellite_comes_first=forward) == unit2_is_satellite
    if framework == "gdtb":
        return _is_preposed(label, row["unit1_txt"], row["unit2_txt"])
    if framework == "sdrt" or (is_wall_street_journal(row["doc"]) and label in _FORWARD_IN_WSJ):
        return not forward
    return forward


def _is_preposed(label: str, unit1: str, unit2: str) -> bool:
    """Whether unit 1 is a subclause of unit 2, as in "After it rained , | we left ."."""
    ends_a_sentence = re.search(r"[.!?;][^\w.!?;]*$", unit1)
    if label not in _SUBORDINATORS or ends_a_sentence:
        return False
    opening = re.compile(rf"\W*(?:(?:and|but|so|also)\W+)*(?:{_SUBORDINATORS[label]})\b", re.I)
    return bool(opening.match(unit1)) and not opening.match(unit2)
