"""Annotated continuations, read from CSV files and grouped by who wrote them."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cudr.causality.design_columns import (
    CAUSE,
    CONSEQUENCE,
    OTHER,
    connective_role,
    parse_gender,
    parse_verb_type,
    plain_words,
)
from cudr.causality.human_norms import norms_language, verb_key
from cudr.errors import InputError
from cudr.storage import content_fingerprint
from cudr.tables import read_table

RELATIONS = ("explanation", "consequence", "contrast", "temporal", "other")
CODINGS = ("relation", "relation_broad")
PEOPLE = "people"
_DESIGN = ("verb", "verb_type", "connective", "subject_gender", "prompt", "continuation")
_LABELS = ("coreference", "connective_found", *CODINGS, "excluded")
_OPTIONAL = ("model", "prompting", "pronoun_preference")
_MISSING = ("", "na", "n a", "nan", "none", "null")  # as R and pandas write an empty cell
_HUMAN = re.compile(r"(humans?|people|participants)\b")
_EXPERIMENT = re.compile(r"(?<=.)[-_ .](coreference|coherence|exp(eriment)?[-_ ]?[12])\b", re.I)


class Observation(NamedTuple):
    verb: str
    verb_type: str
    connective: str
    role: str  # of the connective: empty in Experiment 2
    subject_gender: str
    prompt: str
    continuation: str
    coreference: str
    connective_found: str
    relation: str
    relation_broad: str
    excluded: str
    pronoun_preference: float | None


@dataclass
class Dataset:
    name: str
    prompting: str  # "foundation", "instruction", PEOPLE, or empty where the file does not say
    paths: list[Path] = field(default_factory=list)
    rows: list[Observation] = field(default_factory=list)

    @property
    def language(self) -> str | None:
        return norms_language(row.verb for row in self.rows)


def read_datasets(
    paths: Sequence[Path],
    name: str | None = None,
    causes: Collection[str] = (),
    consequences: Collection[str] = (),
) -> dict[str, Dataset]:
    """Each model's rows, under a name of its own. `name` is for rows that name no model."""
    roles = {plain_words(word): CAUSE for word in causes}
    for word in consequences:
        if roles.setdefault(plain_words(word), CONSEQUENCE) == CAUSE:
            raise InputError(f"{word!r} is given both as a cause and as a consequence.")
    datasets: list[Dataset] = []
    contents: dict[str, Path] = {}
    for path in paths:
        parts = list(_read_file(path, name, roles))
        if (content := content_fingerprint(path)) in contents:
            raise InputError(f"{path} holds the same rows as {contents[content]}. Give it once.")
        contents[content] = path
        for part in parts:
            if whole := next((d for d in datasets if _belong_together(d, part)), None):
                whole.paths += part.paths
                whole.rows += part.rows
            else:
                datasets.append(part)
    for dataset in datasets:
        _check_verb_types(dataset)
    return dict(zip(_distinct_names(datasets), datasets, strict=True))


def _read_file(path: Path, name: str | None, roles: Mapping[str, str]) -> Iterator[Dataset]:
    table = read_table(path, _DESIGN, (*_LABELS, *_OPTIONAL))
    if missing := [column for column in _LABELS if column not in table.columns]:
        language = norms_language(verb_key(row["verb"]) for row in table.rows) or "de"
        out = path.with_name(f"{path.stem}-annotated.csv")
        raise InputError(
            f"{path} is not annotated: it has no column {missing[0]!r}. First run: "
            + shlex.join(["cudr", "annotate", str(path), "--language", language, "--out", str(out)])
        )
    default = (name or "").strip() or _EXPERIMENT.sub("", path.stem)
    parts: dict[tuple[str, str], Dataset] = {}
    for index, row in enumerate(table.rows):
        where = table.where(index)
        model = row.get("model", "")
        model = default if plain_words(model) in _MISSING else model.strip()
        prompting = _choice(row, "prompting", ("foundation", "instruction"), where)
        if not prompting and "/" not in model and _HUMAN.match(plain_words(model)):
            prompting = PEOPLE
            model = PEOPLE if _HUMAN.fullmatch(plain_words(model)) else model
        if (model, prompting) not in parts:
            parts[model, prompting] = Dataset(model, prompting, [path])
        parts[model, prompting].rows.append(_observation(row, roles, where))
    yield from parts.values()


def _observation(row: Mapping[str, str], roles: Mapping[str, str], where: str) -> Observation:
    if not (verb := verb_key(row["verb"])):
        raise InputError(f"{where}: verb is empty.")
    connective = plain_words(row["connective"])
    role = roles.get(connective) or connective_role(row["connective"], where)
    coreference = _choice(row, "coreference", ("subject", "object", "both", "other"), where)
    relation, relation_broad = (_choice(row, coding, RELATIONS, where) for coding in CODINGS)
    found = plain_words(row["connective_found"])
    excluded = row["excluded"].strip()
    if role == OTHER:
        excluded = "neither a cause nor a consequence"
    elif not excluded or excluded.lower() in (*_MISSING, "n/a", "false", "no", "0"):
        # Labels that a user has corrected may leave a row with nothing to count.
        if role:
            excluded = "" if coreference in ("subject", "object") else "not one referent"
        else:
            excluded = "" if relation and relation_broad else "no relation"
    return Observation(
        verb=verb,
        verb_type=parse_verb_type(row["verb_type"], where),
        connective=connective if role else "",
        role=role,
        subject_gender=parse_gender(row["subject_gender"], where),
        prompt=row["prompt"].strip(),
        continuation=row["continuation"].strip(),
        coreference=coreference,
        connective_found="" if found in _MISSING else found,
        relation=relation,
        relation_broad=relation_broad,
        excluded=excluded,
        pronoun_preference=_probability(row.get("pronoun_preference", ""), where),
    )


def _choice(row: Mapping[str, str], column: str, values: Sequence[str], where: str) -> str:
    value = plain_words(row.get(column, ""))
    if value not in (*values, *_MISSING):
        raise InputError(
            f"{where}: {column} is {row[column]!r}. Write {', '.join(values)} or nothing."
        )
    return value if value in values else ""


def _probability(text: str, where: str) -> float | None:
    if text.strip().lower() in (*_MISSING, "n/a"):
        return None
    try:
        if 0 <= (value := float(text.replace(",", "."))) <= 1:
            return value
    except ValueError:
        pass
    raise InputError(f"{where}: pronoun_preference is {text!r}, not a number from 0 to 1.")


def _belong_together(whole: Dataset, part: Dataset) -> bool:
    """A model's second answer to a prompt comes from another run, which must not be pooled."""
    if (whole.name, whole.prompting) != (part.name, part.prompting):
        return False
    if len({whole.language, part.language} - {None}) > 1:
        return False
    prompts = {(row.prompt, row.connective) for row in whole.rows}
    return part.prompting == PEOPLE or prompts.isdisjoint(
        (row.prompt, row.connective) for row in part.rows
    )


def _check_verb_types(dataset: Dataset) -> None:
    types: dict[str, str] = {}
    for row in dataset.rows:
        if types.setdefault(row.verb, row.verb_type) != row.verb_type:
            raise InputError(
                f"{', '.join(map(str, dataset.paths))}: the verb {row.verb!r} is "
                f"{types[row.verb]} at first, but {row.verb_type} in the prompt {row.prompt!r}."
            )


def _distinct_names(datasets: Sequence[Dataset]) -> list[str]:
    names = Counter(dataset.name for dataset in datasets)
    kinds = Counter((dataset.name, dataset.prompting) for dataset in datasets)
    distinct = []
    for dataset in datasets:
        alike = kinds[dataset.name, dataset.prompting]
        details = [dataset.prompting or "no prompting given"] if alike < names[dataset.name] else []
        details += [str(dataset.paths[0])] if alike > 1 else []
        distinct.append(f"{dataset.name} ({', '.join(details)})" if details else dataset.name)
    return distinct
