"""Annotated tables, read into one data set for each model or group of people."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from cudr.causality.design.columns import (
    CAUSE,
    CONSEQUENCE,
    LABEL_COLUMNS,
    MAX_PROMPTS,
    MISSING,
    PEOPLE,
    parse_prompting,
    plain_words,
    spell_out_genders,
)
from cudr.causality.languages import Language, get_language
from cudr.causality.languages.registry import language_of
from cudr.causality.statistics.datasets import Dataset, pooled
from cudr.causality.statistics.names import writer_name
from cudr.causality.statistics.observations import read_observation
from cudr.errors import InputError
from cudr.files.tables import Columns, TextTable, read_table, shared_columns, source_name

_REQUIRED = ("verb", "verb_type", "connective", "subject_gender", "prompt", "continuation")
# The last three are not read. They let the mapping that `cudr annotate` got be given again.
_OPTIONAL = ("model", "prompting", "pronoun_preference", "subject", "object", "object_gender")
_HUMAN = re.compile(r"(humans?|people|participants)\b")


def read_datasets(
    sources: Sequence[str | Path],
    name: str | None = None,
    causes: Collection[str] = (),
    consequences: Collection[str] = (),
    language: str | None = None,
    columns: Columns | None = None,
) -> dict[str, Dataset]:
    """Each model's rows, under a name of its own.

    Args:
        sources: Tables from `cudr annotate`.
        name: Who wrote the rows that name no model. By default they are named after their table.
        causes: The user's own connectives that ask for a cause.
        consequences: The same for a consequence.
        language: The code of all tables' language. By default their prompts' words show it.
        columns: The tables' names for our columns, where they differ.
    """
    roles = _roles(causes, consequences)
    given = get_language(language) if language else None
    parts: list[Dataset] = []
    contents: dict[int, str | Path] = {}
    with shared_columns(columns) as shared:
        for source in sources:
            known = (*LABEL_COLUMNS, *_OPTIONAL)
            table = read_table(source, _REQUIRED, known, max_rows=MAX_PROMPTS, columns=shared)
            content = hash(tuple(tuple(row.values()) for row in table.rows))
            if content in contents:
                raise InputError(
                    f"{source} holds the same rows as {contents[content]}. Give it once."
                )
            contents[content] = source
            _require_labels(table, source)
            spell_out_genders(table.rows, columns)
            writer = (name or "").strip() or writer_name(source)
            parts += _parts(table, Path(source), writer, given, roles)
    return pooled(parts)


def _roles(causes: Collection[str], consequences: Collection[str]) -> dict[str, str]:
    roles = {plain_words(word): CAUSE for word in causes}
    for word in consequences:
        if roles.setdefault(plain_words(word), CONSEQUENCE) == CAUSE:
            raise InputError(f"{word!r} is given both as a cause and as a consequence.")
    if "" in roles:
        raise InputError("--cause and --consequence take the words of a connective.")
    return roles


def _require_labels(table: TextTable, source: str | Path) -> None:
    if missing := [column for column in LABEL_COLUMNS if column not in table.columns]:
        code = next(iter(_languages(table, range(len(table.rows)))), "CODE")
        out = f"{source_name(source)}-annotated.csv"
        raise InputError(
            f"{source} is not annotated: it has no column {missing[0]!r}. First run: "
            + shlex.join(["cudr", "annotate", str(source), "--language", code, "--out", out])
        )


def _parts(
    table: TextTable, path: Path, writer: str, given: Language | None, roles: Mapping[str, str]
) -> Iterator[Dataset]:
    """The rows of one table, by model and prompting."""
    groups = defaultdict(list)
    meanings: dict[tuple[str, str], tuple[str, str]] = {}
    for index, row in enumerate(table.rows):
        if (cells := (row.get("model", ""), row.get("prompting", ""))) not in meanings:
            meanings[cells] = _model_and_prompting(*cells, writer, table.where(index))
        groups[meanings[cells]].append(index)
    for (model, prompting), indices in groups.items():
        language = given or _only_language(table, indices)
        rows = [read_observation(table.rows[i], language, roles, table.where(i)) for i in indices]
        yield Dataset(model, prompting, language.code if language else None, [path], rows)


def _model_and_prompting(model: str, prompting: str, default: str, where: str) -> tuple[str, str]:
    model = default if plain_words(model) in MISSING else model.strip()
    prompting = parse_prompting(prompting, where)
    if prompting in ("", PEOPLE) and "/" not in model and _HUMAN.match(plain_words(model)):
        return PEOPLE if _HUMAN.fullmatch(plain_words(model)) else model, PEOPLE
    return model, prompting


def _only_language(table: TextTable, indices: Sequence[int]) -> Language | None:
    first_rows = _languages(table, indices)
    if len(first_rows) > 1:
        (one, row), (other, other_row), *_ = first_rows.items()
        raise InputError(
            f"{table.where(other_row)} seems to be in language {other!r}, but {table.where(row)} "
            f"in {one!r}. Give each language a file of its own, or name the one with --language."
        )
    return next(map(get_language, first_rows), None)


def _languages(table: TextTable, indices: Sequence[int]) -> dict[str, int]:
    """The code of each language that these rows' prompts show, with the first row that does."""
    first_rows: dict[str, int] = {}
    for index in indices:
        row = table.rows[index]
        if language := language_of(f"{row['verb'].lower()} {row['prompt']} {row['connective']}"):
            first_rows.setdefault(language.code, index)
    return first_rows
