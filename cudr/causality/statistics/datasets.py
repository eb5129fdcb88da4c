"""Which continuations are analysed together, and under which name."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from pathlib import Path

from cudr.causality.design.columns import PEOPLE, require_all_or_no_types
from cudr.causality.statistics.names import says_nothing, short_names, writer_name
from cudr.causality.statistics.observations import Observation
from cudr.causality.statistics.own_columns import ColumnRoles
from cudr.errors import InputError

MAX_DATASETS = 100
MAX_VERBS = 2000


@dataclass
class Dataset:
    """The continuations of one model's run, or of one group of people."""

    name: str
    prompting: str  # FOUNDATION, INSTRUCTION, PEOPLE, or empty where the file does not say
    language: str | None  # its code, where it is known
    paths: list[Path]
    rows: list[Observation]
    roles: ColumnRoles
    condition: str = ""  # what sets these rows apart from the paper's design or the run's others

    @property
    def first_path(self) -> Path:
        return self.paths[0]


# Ever finer ways to tell files apart. Each is used only while a group is not yet one run.
_SPLITS: Sequence[Callable[[Dataset], Hashable]] = (
    lambda part: (part.name, part.prompting),
    lambda part: part.language,
    lambda part: (part.first_path.absolute().parent, writer_name(part.first_path)),
    lambda part: part.first_path,
)


def pooled(parts: Sequence[Dataset]) -> dict[str, Dataset]:
    """Join the parts, each from one file, that make up a run, whatever their order."""
    datasets = list(_runs(parts, _SPLITS))
    _require_few(datasets)
    for dataset in datasets:
        _check_verbs(dataset)
    # Only now, since two folders that end alike hold two models.
    models = short_names(dataset.name for dataset in datasets)
    datasets = [replace(dataset, name=models[dataset.name]) for dataset in datasets]
    conditions = {
        f"{name} [{part.condition}]" if part.condition and len(own) > 1 else name: part
        for name, dataset in zip(_distinct_names(datasets), datasets, strict=True)
        for own in [_by_condition(dataset)]
        for part in own
    }
    _require_few(conditions)
    return conditions


def _require_few(datasets: Sized) -> None:
    if len(datasets) > MAX_DATASETS:
        raise InputError(
            f"The files hold {len(datasets):,} models, runs or conditions, and the limit is "
            f"{MAX_DATASETS}. The column 'model' and those of --by must name a model or a group, "
            "not a row or a participant."
        )


def _by_condition(dataset: Dataset) -> list[Dataset]:
    """Prompts of different kinds are never analysed together, nor levels that the user names."""
    groups = defaultdict(list)
    for row in dataset.rows:
        levels = [f"{name} = {level}" for name in dataset.roles.by if (level := row.level(name))]
        groups[", ".join([*row.variant, *levels])].append(row)
    return [replace(dataset, rows=groups[name], condition=name) for name in sorted(groups)]


def _runs(
    parts: Sequence[Dataset], splits: Sequence[Callable[[Dataset], Hashable]]
) -> Iterator[Dataset]:
    split, *finer = splits
    groups = defaultdict(list)
    for part in parts:
        groups[split(part)].append(part)
    for group in groups.values():
        if len(group) == 1 or _are_one_run(group):
            paths = [path for part in group for path in part.paths]
            rows = [row for part in group for row in part.rows]
            language = next((part.language for part in group if part.language), None)
            yield replace(group[0], language=language, paths=paths, rows=rows)
        else:
            yield from _runs(group, finer)


def _are_one_run(parts: Sequence[Dataset]) -> bool:
    """A model's second answer to a prompt comes from another run, which must not be pooled."""
    if len({part.language for part in parts} - {None}) > 1:
        return False
    if parts[0].prompting == PEOPLE:
        _refuse_copies(parts)
        return True
    folders = {part.first_path.absolute().parent for part in parts}
    if says_nothing(parts[0].name) and len(folders) > 1:
        return False
    prompts = [{(row.prompt, row.connective) for row in part.rows} for part in parts]
    return sum(map(len, prompts)) == len(set().union(*prompts))


def _refuse_copies(parts: Sequence[Dataset]) -> None:
    """People's files are always pooled, so a copy or an extract of one would count twice."""
    seen: set[Observation] = set()
    for part in sorted(parts, key=lambda part: -len(part.rows)):
        if seen.issuperset(part.rows):
            raise InputError(
                f"Every row of {part.first_path} is in another file too. Give it once."
            )
        seen.update(part.rows)


def _check_verbs(dataset: Dataset) -> None:
    files = ", ".join(map(str, dataset.paths))
    types: dict[str, str] = {}
    for row in dataset.rows:
        if types.setdefault(row.verb, row.verb_type) != row.verb_type:
            raise InputError(
                f"{files}: the verb {row.verb!r} is {types[row.verb] or 'of no class'} at first, "
                f"but {row.verb_type or 'of no class'} in the prompt {row.prompt!r}."
            )
    require_all_or_no_types({kind: f"{files}, verb {verb!r}" for verb, kind in types.items()})
    if len(types) > MAX_VERBS:
        raise InputError(f"{files}: {len(types):,} verbs, and the limit is {MAX_VERBS:,}.")


def _distinct_names(datasets: Sequence[Dataset]) -> list[str]:
    """Each name, with the prompting, the file and a number as far as it needs them."""
    names = Counter(dataset.name for dataset in datasets)
    kinds = Counter((dataset.name, dataset.prompting) for dataset in datasets)
    files = short_names(str(dataset.first_path) for dataset in datasets)
    distinct: list[str] = []
    for number, dataset in enumerate(datasets, 1):
        alike = kinds[dataset.name, dataset.prompting]
        details = [dataset.prompting or "no prompting given"] if alike < names[dataset.name] else []
        details += [files[str(dataset.first_path)]] if alike > 1 else []
        name = f"{dataset.name} ({', '.join(details)})" if details else dataset.name
        distinct.append(f"{name} ({number})" if name in distinct else name)
    return distinct
