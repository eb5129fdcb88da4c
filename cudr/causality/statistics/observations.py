"""Annotated continuations, read from CSV files."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from cudr.causality.design.columns import (
    CAUSE,
    CODINGS,
    CONSEQUENCE,
    LABEL_COLUMNS,
    MAX_PROMPTS,
    MISSING,
    OTHER,
    PEOPLE,
    RELATIONS,
    connective_role,
    parse_gender,
    parse_prompting,
    parse_verb_type,
    plain_words,
)
from cudr.causality.statistics.datasets import Dataset, Observation, pooled, source_name
from cudr.causality.statistics.human_norms import norms_language, verb_key
from cudr.errors import InputError
from cudr.files.storage import content_fingerprint
from cudr.files.tables import read_table

_DESIGN = ("verb", "verb_type", "connective", "subject_gender", "prompt", "continuation")
_OPTIONAL = ("model", "prompting", "pronoun_preference")
# Not in plain words, since a mark such as "*" may be a user's way to exclude a row.
_NO_VALUE = (*MISSING, "n/a", "#n/a", "<na>")
_NOT_EXCLUDED = (*_NO_VALUE, "false", "falsch", "no", "nein", "0", "0.0")
_HUMAN = re.compile(r"(humans?|people|participants)\b")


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
    if "" in roles:
        raise InputError("--cause and --consequence take the words of a connective.")
    parts: list[Dataset] = []
    contents: dict[str, Path] = {}
    for path in paths:
        parts += _read_file(path, name, roles)
        if (content := content_fingerprint(path)) in contents:
            raise InputError(f"{path} holds the same rows as {contents[content]}. Give it once.")
        contents[content] = path
    return pooled(parts)


def _read_file(path: Path, name: str | None, roles: Mapping[str, str]) -> Iterator[Dataset]:
    table = read_table(path, _DESIGN, (*LABEL_COLUMNS, *_OPTIONAL), max_rows=MAX_PROMPTS)
    if missing := [column for column in LABEL_COLUMNS if column not in table.columns]:
        language = norms_language(verb_key(row["verb"]) for row in table.rows) or "de"
        out = path.with_name(f"{path.stem}-annotated.csv")
        raise InputError(
            f"{path} is not annotated: it has no column {missing[0]!r}. First run: "
            + shlex.join(["cudr", "annotate", str(path), "--language", language, "--out", str(out)])
        )
    default = (name or "").strip() or source_name(path)
    parts: dict[tuple[str, str], Dataset] = {}
    for index, row in enumerate(table.rows):
        where = table.where(index)
        model = row.get("model", "")
        model = default if plain_words(model) in MISSING else model.strip()
        prompting = parse_prompting(row.get("prompting", ""), where)
        if prompting in ("", PEOPLE) and "/" not in model and _HUMAN.match(plain_words(model)):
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
    elif excluded.lower() in _NOT_EXCLUDED:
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
        prompt=" ".join(row["prompt"].split()),
        continuation=row["continuation"].strip(),
        coreference=coreference,
        connective_found="" if found in MISSING else found,
        relation=relation,
        relation_broad=relation_broad,
        excluded=excluded,
        pronoun_preference=_probability(row.get("pronoun_preference", ""), where),
    )


def _choice(row: Mapping[str, str], column: str, values: Sequence[str], where: str) -> str:
    value = plain_words(row.get(column, ""))
    if value not in (*values, *MISSING):
        raise InputError(
            f"{where}: {column} is {row[column]!r}. Write {', '.join(values)} or nothing."
        )
    return value if value in values else ""


def _probability(text: str, where: str) -> float | None:
    if text.strip().lower() in _NO_VALUE:
        return None
    try:
        if 0 <= (value := float(text.replace(",", "."))) <= 1:
            return value
    except ValueError:
        pass
    raise InputError(f"{where}: pronoun_preference is {text!r}, not a number from 0 to 1.")
