"""The batches of fine-tuning: a mixture of twins, grid pairs and pairs from real corpora."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from datasets import Dataset

from cudr.discourse.task.corpus import Instance
from cudr.discourse.task.prompts import Choice, overlap
from cudr.discourse.task.tasks import whole_twins
from cudr.errors import InputError
from cudr.pairs.types import TWINS

_GRID, _REAL, _TWINS = range(3)  # the sources
_PAIRS_OF_ITEM = {_GRID: 1, _REAL: 1, _TWINS: 2}
_SHUFFLING, _OPTION_ORDER, _MISMATCHING = range(3)  # keep the random numbers of each use apart
_TRIES = 100


class Mixture(NamedTuple):
    """The options of `CudrDataModule` that make up a batch."""

    batch_size: int
    real_share: float
    twin_share: float
    curriculum_steps: int


class ChoiceStream:
    """The batch of a step depends on its number and the seed, and not on processes or a resume.

    Each source is gone through again and again, in a new random order. Both records of a twin
    come in one batch with their options in one order, so that its four prompts share a prefix.
    """

    def __init__(self, instances: Sequence[Instance], mixture: Mixture, seed: int) -> None:
        found = {
            _GRID: [one for one in instances if one.record.framework == "grid"],
            _REAL: [one for one in instances if one.record.framework not in ("grid", TWINS)],
            _TWINS: [one for twin in whole_twins(instances) for one in twin],
        }
        self.datasets = {
            source: Dataset.from_list([Choice.of(instance, True)._asdict() for instance in own])
            for source, own in found.items()
            if own
        }
        real = _share(mixture.real_share, found[_REAL], found[_GRID] + found[_TWINS])
        twins = _share(mixture.twin_share, found[_TWINS], found[_GRID])
        shares = {_GRID: (1 - real) * (1 - twins), _REAL: real, _TWINS: (1 - real) * twins}
        self.shares = {source: share for source, share in shares.items() if share}
        self.curriculum_steps = mixture.curriculum_steps if _TWINS in self.shares else 0
        self.batch_size, self.seed = mixture.batch_size, seed
        self._used = [dict.fromkeys(self.shares, 0)]  # each source's pairs before each step
        self._order = cache(self._shuffled)

    def batch(self, step: int) -> list[Choice]:
        while len(self._used) <= step + 1:
            self._plan_step()
        before, after = self._used[step : step + 2]
        return [
            self._choice(source, number)
            for source in self.shares
            for number in range(before[source], after[source])
        ]

    def mismatched(self, step: int) -> list[Choice]:
        """For next-sentence prediction: the wrong options continue other first arguments."""
        generator = self._random(_MISMATCHING, step)
        return [self._mismatch(choice, generator) for choice in self.batch(step)]

    def _plan_step(self) -> None:
        """Fill the next batch item by item, from the source that is furthest behind its share."""
        step, used, room = len(self._used) - 1, dict(self._used[-1]), self.batch_size
        sources = [_TWINS] if step < self.curriculum_steps else list(self.shares)
        # The curriculum's twins do not count against their share of the later steps.
        start = self._used[min(step, self.curriculum_steps)]

        def progress(source: int) -> float:
            return (used[source] - start[source] + _PAIRS_OF_ITEM[source] / 2) / self.shares[source]

        room = max(room, _PAIRS_OF_ITEM[min(sources, key=progress)])  # a twin is never cut
        while fitting := [source for source in sources if _PAIRS_OF_ITEM[source] <= room]:
            source = min(fitting, key=progress)
            used[source] += _PAIRS_OF_ITEM[source]
            room -= _PAIRS_OF_ITEM[source]
        self._used.append(used)

    def _choice(self, source: int, number: int) -> Choice:
        """A source's pair of this number, counted over all laps."""
        dataset, width = self.datasets[source], _PAIRS_OF_ITEM[source]
        item, member = divmod(number, width)
        lap, place = divmod(item, len(dataset) // width)
        choice = Choice(**dataset[self._order(source, lap)[place] * width + member])
        # A twin's second record calls for the other option, so the flag flips and the order stays.
        flip = self._random(_OPTION_ORDER, source, item).integers(2)
        return choice._replace(option_first=bool(flip == member))

    def _mismatch(self, choice: Choice, generator: np.random.Generator) -> Choice:
        for _ in range(_TRIES):
            source = int(generator.choice(list(self.shares), p=list(self.shares.values())))
            other = self._choice(source, int(generator.integers(len(self.datasets[source]))))
            related = other.arg1 == choice.arg1 or other.option == choice.other
            if not related and not overlap(choice.option, other.option):
                return choice._replace(other=other.option, other_connective=choice.connective)
        raise InputError("Next-sentence prediction needs more first arguments to train on.")

    def _shuffled(self, source: int, lap: int) -> list[int]:
        items = len(self.datasets[source]) // _PAIRS_OF_ITEM[source]
        return [int(item) for item in self._random(_SHUFFLING, source, lap).permutation(items)]

    def _random(self, *key: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *key])


def _share(wanted: float, own: Sequence[Instance], others: Sequence[Instance]) -> float:
    """A source that is absent leaves its share to the others, and one that is alone takes all."""
    return wanted if own and others else float(bool(own))
