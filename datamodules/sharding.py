"""Evaluation data that reaches the processes exactly once, however it divides."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from lightning import Trainer
from torch.utils.data import DataLoader, DistributedSampler

Batch = TypeVar("Batch")


class ExactSampler(DistributedSampler[int]):
    """Every n-th batch, without the repeats by which Lightning's own sampler evens out the ranks.

    Lightning leaves a DistributedSampler alone. A rank without batches would skip its epoch-end
    hooks and hang the others, so it gets one index past the end, which stands for an empty batch.
    """

    def __init__(self, batches: int, rank: int, world_size: int) -> None:
        super().__init__(range(batches), world_size, rank, shuffle=False)  # type: ignore[arg-type]
        self.indices = range(rank, batches, world_size) or range(batches, batches + 1)

    def __iter__(self) -> Iterator[int]:
        return iter(self.indices)

    def __len__(self) -> int:
        return len(self.indices)


def rank_and_size(trainer: Trainer | None) -> tuple[int, int]:
    return (trainer.global_rank, trainer.world_size) if trainer else (0, 1)


def sharded_loader(
    batches: Sequence[Sequence[int]],
    collate: Callable[[Sequence[int]], Batch],
    trainer: Trainer | None,
) -> DataLoader[Batch]:
    """Load this rank's share of `batches` of row numbers. `collate` must accept an empty one."""
    rank, world_size = rank_and_size(trainer)
    rows: Any = [*batches, []]
    sampler = ExactSampler(len(batches), rank, world_size)
    return DataLoader(rows, batch_size=None, sampler=sampler, collate_fn=collate)


def whole_loader(batches: Sequence[Batch]) -> DataLoader[Batch]:
    """Load batches that are already this rank's own."""
    rows: Any = batches
    sampler = ExactSampler(len(batches), rank=0, world_size=1)
    return DataLoader(rows, batch_size=None, sampler=sampler, collate_fn=lambda batch: batch)


class StepSampler(ExactSampler):
    """The numbers of an epoch's training steps, counted from the start of the run."""

    def __init__(self, steps: int, trainer: Trainer | None) -> None:
        super().__init__(steps, rank=0, world_size=1)
        self.trainer = trainer

    def __iter__(self) -> Iterator[int]:
        # Lazily, since a resumed run makes its iterator before it knows where it stopped.
        done = (
            self.trainer.fit_loop.epoch_loop.batch_progress.total.completed if self.trainer else 0
        )
        yield from range(done, done + len(self))
