"""Counterbalanced samples of a corpus's instances, as tokens, and the rows that none can use."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from cudr.discourse.relations import CONNECTIVES
from cudr.discourse.task.corpus import Instance, Record, instances
from cudr.discourse.task.prompts import Choice, CudrEncoder
from cudr.discourse.task.splits import Splits, argument_key, draw
from cudr.discourse.task.tasks import by_task, decidable, is_decidable
from cudr.pairs.types import Sample, Task, sample_of

_CHECKED_AT_A_TIME = 1000  # bounds the memory of tokens that are not kept


def unusable(records: Iterable[Record]) -> Iterator[tuple[str, str]]:
    """Where and why."""
    for record in records:
        if not (crossed := list(instances([record]))):
            yield record.where, "Table 6 pairs none of its relations"
        for instance in crossed:
            if not is_decidable(instance):
                one, other = CONNECTIVES[instance.sense], CONNECTIVES[instance.counterfactual]
                yield record.where, f"no token decides {one!r} from {other!r}"


@dataclass(frozen=True)
class Sampler:
    encode: CudrEncoder
    seed: int

    def require_fit(self, records: Sequence[Record]) -> None:
        """Meet an overlong prompt now, and not hours into training."""
        for start in range(0, len(records), _CHECKED_AT_A_TIME):
            crossed = (list(instances([r])) for r in records[start : start + _CHECKED_AT_A_TIME])
            self.encode([Choice.of(max(found, key=_length), True) for found in crossed if found])

    def by_framework(
        self, records: Sequence[Record], frameworks: Sequence[str], count: int
    ) -> dict[str, Sample]:
        groups = {}
        for framework in frameworks if count else ():
            found = decidable(record for record in records if record.framework == framework)
            if drawn := draw(found, count, self.seed):
                groups[framework] = self._sample(Task(framework), 0, drawn)
        return groups

    def by_relation(
        self, tasks: Sequence[Task], splits: Sequence[Splits], sizes: tuple[int, int]
    ) -> tuple[list[Sample], list[Sample]]:
        """Discovery and evaluation samples, for those tasks that have both in every repeat."""
        samples: tuple[list[Sample], list[Sample]] = [], []
        halves = [(by_task(parts.discovery), by_task(parts.evaluation)) for parts in splits]
        for task in tasks:
            if all(task in half for both in halves for half in both):
                for repeat, both in enumerate(halves):
                    for found, half, size in zip(samples, both, sizes, strict=True):
                        drawn = draw(half[task], size, self.seed, task.name, repeat)
                        found.append(self._sample(task, repeat, drawn))
        return samples

    def _sample(self, task: Task, repeat: int, drawn: Sequence[Instance]) -> Sample:
        choices = [Choice.of(instance, index % 2 == 0) for index, instance in enumerate(drawn)]
        clusters = [argument_key(choice.arg1) for choice in choices]
        return sample_of(task, repeat, self.encode(choices), clusters, choices)


def _length(instance: Instance) -> int:
    record, sense, other = instance
    return len(record.continuations[sense]) + len(record.continuations[other])
