"""Counterbalanced samples of a corpus's instances, as tokens, and the rows that none can use."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from cudr.discourse.relations import CONNECTIVES
from cudr.discourse.task.corpus import Instance, Record, instances
from cudr.discourse.task.other_arguments import OtherArguments
from cudr.discourse.task.prompts import Choice, CudrEncoder
from cudr.discourse.task.splits import Splits, draw
from cudr.discourse.task.tasks import ARGUMENT_SWAP, by_task, is_decidable
from cudr.pairs.types import TWINS, Sample, Task, sample_of

_CHECKED_AT_A_TIME = 1000  # bounds the memory of tokens that are not kept

Shown = tuple[Instance, bool]  # and whether the original's option stands first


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
    other_argument: OtherArguments
    seed: int

    def require_fit(self, records: Sequence[Record]) -> None:
        """Meet an overlong prompt now, and not hours into training."""
        for start in range(0, len(records), _CHECKED_AT_A_TIME):
            crossed = (list(instances([r])) for r in records[start : start + _CHECKED_AT_A_TIME])
            self.encode([Choice.of(max(found, key=_length), True) for found in crossed if found])

    def by_relation(
        self, tasks: Sequence[Task], splits: Sequence[Splits], sizes: tuple[int, int]
    ) -> tuple[list[Sample], list[Sample]]:
        """Discovery and evaluation samples, for those tasks that have both in every repeat."""
        discovery, evaluation = [], []
        halves = [(by_task(parts.discovery), by_task(parts.evaluation)) for parts in splits]
        for task in tasks:
            if all(task in half for both in halves for half in both):
                for repeat, (to_find_on, to_test_on) in enumerate(halves):
                    shown = self._draw(task, repeat, to_find_on[task], sizes[0])
                    discovery.append(self.sample(task, repeat, shown, with_controls=False))
                    shown = self._draw(task, repeat, to_test_on[task], sizes[1])
                    evaluation.append(self.sample(task, repeat, shown, with_controls=True))
        return discovery, evaluation

    def sample(
        self, task: Task, repeat: int, shown: Sequence[Shown], with_controls: bool
    ) -> Sample:
        """The instances as tokens. There are no controls unless every pair has one."""
        choice_of = Choice.of_twin if task == ARGUMENT_SWAP else Choice.of
        choices = [choice_of(instance, first) for instance, first in shown]
        clusters = [instance.record.cluster for instance, _ in shown]
        spans = list(map(self.encode.token_names, choices))
        sample = sample_of(task, repeat, self.encode(choices), clusters, choices, spans)
        controls = [
            choice_of(control, first)
            for instance, first in (shown if with_controls else ())
            if (control := self.other_argument(instance))
        ]
        if len(controls) < len(choices):
            return sample
        # The options alone say whether a token decides, so the same pairs drop out here.
        return sample._replace(controls=[pair for pair in self.encode(controls) if pair])

    def _draw(self, task: Task, repeat: int, found: Sequence[Instance], count: int) -> list[Shown]:
        if task.framework == TWINS:
            # Both swaps get the same items, and first those in which no token changes its place.
            drawn = draw(found, len(found), self.seed, TWINS, repeat)
            drawn = sorted(drawn, key=self._moves_tokens)[:count]
        else:
            drawn = draw(found, count, self.seed, task.name, repeat)
        return [(instance, index % 2 == 0) for index, instance in enumerate(drawn)]

    def _moves_tokens(self, instance: Instance) -> bool:
        tokens, record = self.encode.tokenizer.continuation, instance.record
        return len(tokens(f" {record.arg1}")) != len(tokens(f" {record.twin}"))


def _length(instance: Instance) -> int:
    record, sense, other = instance
    return len(record.continuations[sense]) + len(record.continuations[other])
