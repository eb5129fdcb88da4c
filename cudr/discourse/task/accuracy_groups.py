"""The pairs on which a model's accuracy is measured, in named groups.

A framework such as `gdtb` has the groups `gdtb` and, where originals were judged, `gdtb/sound`.
Each has its control, as `gdtb/other_argument` and `gdtb/sound/other_argument`.
"""

import random
from collections.abc import Sequence

from cudr.discourse.task.corpus import Record
from cudr.discourse.task.samples import Sampler, Shown
from cudr.discourse.task.splits import draw, in_turns
from cudr.discourse.task.tasks import by_task, decidable, whole_twins
from cudr.pairs.types import OTHER_ARGUMENT, SOUND, TWINS, Sample, Task


def accuracy_groups(
    sampler: Sampler, records: Sequence[Record], frameworks: Sequence[str], count: int
) -> dict[str, Sample]:
    """The groups by name. They depend on no seed.

    Args:
        sampler: Turns instances into tokens, and finds their controls.
        records: One split of the corpus.
        frameworks: Those to measure, if the records have them.
        count: The most pairs of a group. The sound pairs are a part of their framework's.
    """
    groups = {}
    for framework in frameworks if count else ():
        own = [record for record in records if record.framework == framework]
        shown = _twins(own, count) if framework == TWINS else _relations_alike(own, count)
        sound = [(instance, first) for instance, first in shown if instance.record.sound]
        for name, chosen in (framework, shown), (framework + SOUND, sound):
            if chosen:
                sample = sampler.sample(Task(name), 0, chosen, with_controls=True)
                groups[name] = sample
                if sample.controls:
                    control = sample._replace(pairs=sample.controls, controls=())
                    groups[name + OTHER_ARGUMENT] = control
    return groups


def _relations_alike(records: Sequence[Record], count: int) -> list[Shown]:
    """The relations take turns while their instances last, each with both orders of options."""
    shown = [
        (instance, (place + number) % 2 == 0)
        for number, (task, found) in enumerate(sorted(by_task(records).items()))
        for place, instance in enumerate(draw(found, count, task.name))
    ]
    return in_turns(shown, lambda entry: entry[0].label)[:count]


def _twins(records: Sequence[Record], count: int) -> list[Shown]:
    """Whole twins. Both records show the options in one order, so that they share a prefix."""
    twins = whole_twins(decidable(records))
    random.Random(0).shuffle(twins)
    return [
        entry
        for number, (one, other) in enumerate(twins[: count // 2])
        for entry in ((one, number % 2 == 0), (other, number % 2 == 1))
    ]
