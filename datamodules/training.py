"""The stream of choices that fine-tuning draws its batches from."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from datasets import Dataset

from cudr.discourse.task.corpus import Instance
from cudr.discourse.task.prompts import Choice, overlap
from cudr.errors import InputError

_TRIES = 100


class ChoiceStream:
    """Choice number n is the same on every rank and after a resume.

    Grid and real instances are each gone through again and again, in a new random order.
    """

    def __init__(self, instances: Sequence[Instance], real_share: float, seed: int) -> None:
        grid = [instance for instance in instances if instance.record.framework == "grid"]
        real = [instance for instance in instances if instance.record.framework != "grid"]
        self.seed, self.grid_share = seed, 1 - real_share if grid and real else float(bool(grid))
        self.datasets = [
            Dataset.from_list([Choice.of(instance, True)._asdict() for instance in source])
            for source in (grid, real)
        ]
        self._order = cache(self._shuffled)

    def __getitem__(self, number: int) -> Choice:
        from_grid = int(number * self.grid_share)
        source = 0 if int((number + 1) * self.grid_share) > from_grid else 1
        dataset = self.datasets[source]
        lap, place = divmod(number - from_grid if source else from_grid, len(dataset))
        choice = Choice(**dataset[int(self._order(source, lap)[place])])
        return choice._replace(option_first=bool(self._random(2, number).integers(2)))

    def mismatched(self, number: int) -> Choice:
        """For next-sentence prediction: the wrong option continues some other first argument."""
        choice = self[number]
        for offset in self._random(3, number).integers(1, 10_000, size=_TRIES).tolist():
            other = self[number + offset]
            if other.arg1 != choice.arg1 and not overlap(choice.option, other.option):
                return choice._replace(other=other.option, other_connective=choice.connective)
        raise InputError("Next-sentence prediction needs more first arguments to train on.")

    def _shuffled(self, source: int, lap: int) -> Sequence[int]:
        return list(self._random(source, lap).permutation(len(self.datasets[source])))

    def _random(self, *key: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *key])
