"""The relations of a corpus as tasks, each with the instances that one token decides."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from cudr.discourse.relations import SENSES, find_relation
from cudr.discourse.task.corpus import FRAMEWORKS, Instance, Record, instances
from cudr.discourse.task.prompts import overlap
from cudr.errors import InputError
from cudr.pairs.types import TWINS, Task

# The twins of all senses serve two tasks, named for what the counterfactual prompt swaps.
CONNECTIVE_SWAP = Task(f"{TWINS}/connective", TWINS, "connective")
ARGUMENT_SWAP = Task(f"{TWINS}/first argument", TWINS, "first argument")


def is_decidable(instance: Instance) -> bool:
    record, sense, other = instance
    return not overlap(record.continuations[sense], record.continuations[other])


def decidable(records: Iterable[Record]) -> list[Instance]:
    return list(filter(is_decidable, instances(records)))


def by_task(records: Iterable[Record]) -> dict[Task, list[Instance]]:
    """The instances of each task. Both tasks of the twins have the same ones."""
    groups = defaultdict(list)
    for instance in decidable(record for record in records if not record.training_only):
        framework, label = instance.record.framework, instance.label
        if framework == TWINS:
            groups[CONNECTIVE_SWAP].append(instance)
            groups[ARGUMENT_SWAP].append(instance)
        else:
            name = label if framework == "grid" else f"{framework}/{label}"
            groups[Task(name, framework, label, instance.sense)].append(instance)
    return dict(groups)


def whole_twins(found: Iterable[Instance]) -> list[tuple[Instance, Instance]]:
    """Both instances of each twin, which follow each other wherever records keep their order."""
    twins = [instance for instance in found if instance.record.twin]
    return list(zip(twins[::2], twins[1::2], strict=True))


def chosen_tasks(
    records: Iterable[Record], frameworks: Sequence[str], relations: Sequence[str] | None
) -> list[Task]:
    """In the order of the paper's tables. A relation is chosen by its sense or by its label."""
    named: dict[str, Task] = {}
    for task, found in by_task(r for r in records if r.framework in frameworks).items():
        if (other := named.setdefault(task.name, task)) != task:
            raise InputError(
                f"{found[0].record.where}: the label {task.label!r} has two senses, "
                f"{other.sense} and {task.sense}."
            )
    tasks = list(named.values())
    if relations:
        known = dict.fromkeys(name for task in tasks for name in (task.sense, task.label) if name)
        wanted = {find_relation(name, "--data.relations", known) for name in relations}
        tasks = [task for task in tasks if wanted & {task.sense, task.label}]
    senses = (*SENSES, "")
    return sorted(tasks, key=lambda t: (FRAMEWORKS.index(t.framework), senses.index(t.sense), t))
