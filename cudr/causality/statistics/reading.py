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
    PREFERENCES,
    parse_prompting,
    plain_words,
    spell_out_genders,
)
from cudr.causality.languages import Language, get_language
from cudr.causality.languages.registry import language_of
from cudr.causality.statistics.datasets import Dataset, pooled
from cudr.causality.statistics.names import writer_name
from cudr.causality.statistics.observations import level_of, read_observation
from cudr.causality.statistics.own_columns import ColumnRoles, require_columns
from cudr.errors import InputError
from cudr.files.tables import (
    Columns,
    TextTable,
    column_key,
    read_table,
    shared_columns,
    source_name,
)

_REQUIRED = ("verb", "connective", "subject_gender", "prompt", "continuation")
_OPTIONAL = ("verb_type", "model", "prompting", "control_verb", *PREFERENCES, *LABEL_COLUMNS)
# They are passed on as a user's own are. Known by name, they fit the mapping of `cudr annotate`.
_PASSED_ON = ("subject", "object", "object_gender", "reply_begun")
_HUMAN = re.compile(r"(humans?|people|participants)\b")


def read_datasets(
    sources: Sequence[str | Path],
    name: str | None = None,
    causes: Collection[str] = (),
    consequences: Collection[str] = (),
    language: str | None = None,
    columns: Columns | None = None,
    column_roles: ColumnRoles | None = None,
) -> dict[str, Dataset]:
    """Each model's rows, under a name of its own.

    Args:
        sources: Tables from `cudr annotate`.
        name: Who wrote the rows that name no model. By default they are named after their table.
        causes: The user's own connectives that ask for a cause.
        consequences: The same for a consequence.
        language: The code of all tables' language. By default their prompts' words show it.
        columns: The tables' names for our columns, where they differ.
        column_roles: What the user's own columns are for.
    """
    roles, column_roles = _roles(causes, consequences), column_roles or ColumnRoles()
    available: dict[str, None] = {}
    given = get_language(language) if language else None
    parts: list[Dataset] = []
    contents: dict[int, str | Path] = {}
    with shared_columns(columns) as shared:
        for source in sources:
            known = (*_OPTIONAL, *_PASSED_ON)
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
            parts += _parts(table, Path(source), writer, given, roles, column_roles)
            available |= dict.fromkeys(_own_columns(table))
    require_columns(column_roles, available)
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
    table: TextTable,
    path: Path,
    writer: str,
    given: Language | None,
    roles: Mapping[str, str],
    column_roles: ColumnRoles,
) -> Iterator[Dataset]:
    """The rows of one table, by model and prompting."""
    groups = defaultdict(list)
    meanings: dict[tuple[str, str], tuple[str, str]] = {}
    for index, row in enumerate(table.rows):
        if (cells := (row.get("model", ""), row.get("prompting", ""))) not in meanings:
            meanings[cells] = _model_and_prompting(*cells, writer, table.where(index))
        groups[meanings[cells]].append(index)
    own = _own_columns(table)
    for (model, prompting), indices in groups.items():
        language = given or _only_language(table, indices)
        _require_levels(table, indices, column_roles)
        rows = [
            read_observation(table.rows[i], language, roles, own, table.where(i)) for i in indices
        ]
        code = language.code if language else None
        yield Dataset(model, prompting, code, [path], rows, column_roles)


def _own_columns(table: TextTable) -> list[str]:
    return [name for name in table.columns if name not in (*_REQUIRED, *_OPTIONAL)]


def _require_levels(table: TextTable, indices: Sequence[int], roles: ColumnRoles) -> None:
    """A column that enters the models is filled in for all of a writer's rows, or for none."""
    named = set(map(column_key, roles.in_models))
    for name in (name for name in _own_columns(table) if column_key(name) in named):
        empty = [index for index in indices if not level_of(table.rows[index][name])]
        if 0 < len(empty) < len(indices):
            raise InputError(f"{table.where(empty[0])}: {name} is empty.")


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
