"""Which continuations are analysed together, and under which name."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cudr.causality.design.columns import PEOPLE
from cudr.causality.statistics.human_norms import norms_language
from cudr.errors import InputError

MAX_DATASETS = 100
MAX_VERBS = 2000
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

    @cached_property
    def language(self) -> str | None:
        return norms_language(row.verb for row in self.rows)


def source_name(path: Path) -> str:
    """
    >>> source_name(Path("runs/xglm-coherence.csv"))
    'xglm'
    """
    return _EXPERIMENT.sub("", path.stem)


# Ever finer ways to tell files apart. Each is used only while a group is not yet one run.
_SPLITS: Sequence[Callable[[Dataset], Hashable]] = (
    lambda part: (part.name, part.prompting),
    lambda part: part.language,
    lambda part: (part.paths[0].parent, source_name(part.paths[0])),
    lambda part: part.paths[0],
)


def pooled(parts: Sequence[Dataset]) -> dict[str, Dataset]:
    """Join the parts, each from one file, that make up a run, whatever their order."""
    datasets = list(_runs(parts, _SPLITS))
    if len(datasets) > MAX_DATASETS:
        raise InputError(
            f"The files hold {len(datasets):,} models or runs, and the limit is {MAX_DATASETS}. "
            "The column 'model' must name a model or a group, not a row or a participant."
        )
    for dataset in datasets:
        _check_verbs(dataset)
    return dict(zip(_distinct_names(datasets), datasets, strict=True))


def _runs(
    parts: Sequence[Dataset], splits: Sequence[Callable[[Dataset], Hashable]]
) -> Iterator[Dataset]:
    groups = defaultdict(list)
    for part in parts:
        groups[splits[0](part)].append(part)
    for group in groups.values():
        if len(group) == 1 or _are_one_run(group):
            paths = [path for part in group for path in part.paths]
            yield replace(group[0], paths=paths, rows=[row for part in group for row in part.rows])
        else:
            yield from _runs(group, splits[1:])


def _are_one_run(parts: Sequence[Dataset]) -> bool:
    """A model's second answer to a prompt comes from another run, which must not be pooled."""
    if len({part.language for part in parts} - {None}) > 1:
        return False
    if parts[0].prompting == PEOPLE:
        _refuse_copies(parts)
        return True
    prompts = [{(row.prompt, row.connective) for row in part.rows} for part in parts]
    return sum(map(len, prompts)) == len(set().union(*prompts))


def _refuse_copies(parts: Sequence[Dataset]) -> None:
    """People's files are always pooled, so a copy or an extract of one would count twice."""
    seen: set[Observation] = set()
    for part in sorted(parts, key=lambda part: -len(part.rows)):
        if seen.issuperset(part.rows):
            raise InputError(f"Every row of {part.paths[0]} is in another file too. Give it once.")
        seen.update(part.rows)


def _check_verbs(dataset: Dataset) -> None:
    files = ", ".join(map(str, dataset.paths))
    types: dict[str, str] = {}
    for row in dataset.rows:
        if types.setdefault(row.verb, row.verb_type) != row.verb_type:
            raise InputError(
                f"{files}: the verb {row.verb!r} is {types[row.verb]} at first, but "
                f"{row.verb_type} in the prompt {row.prompt!r}."
            )
    if len(types) > MAX_VERBS:
        raise InputError(f"{files}: {len(types):,} verbs, and the limit is {MAX_VERBS:,}.")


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
