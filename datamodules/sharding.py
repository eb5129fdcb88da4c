"""Evaluation data that reaches the processes exactly once, however it divides."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from lightning import Trainer
from torch.utils.data import DataLoader, DistributedSampler

from cudr.pairs.types import PairBatch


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


def sharded_loader[Batch](
    batches: Sequence[Sequence[int]],
    collate: Callable[[Sequence[int]], Batch],
    trainer: Trainer | None,
) -> DataLoader[Batch]:
    """Load this rank's share of `batches` of row numbers. `collate` must accept an empty one."""
    rank, world_size = rank_and_size(trainer)
    rows: Any = [*batches, []]
    sampler = ExactSampler(len(batches), rank, world_size)
    return DataLoader(rows, batch_size=None, sampler=sampler, collate_fn=collate)


def step_loader(
    batch: Callable[[int], PairBatch], steps: int, trainer: Trainer | None
) -> DataLoader[PairBatch]:
    """Load this rank's share of each step's `batch`, for epochs of so many `steps`."""

    def own_share(step: Any) -> PairBatch:
        return share_of(batch(step), *rank_and_size(trainer))

    numbers: Any = range(2**31)
    sampler = StepSampler(steps, trainer)
    return DataLoader(numbers, batch_size=None, sampler=sampler, collate_fn=own_share)


def share_of(batch: PairBatch, rank: int, ranks: int) -> PairBatch:
    """One process's part of a batch, weighted so that the mean over processes is the batch's own.

    A process for which no pair is left runs the first one with a weight of zero, since all
    processes must take part in the exchange of gradients.
    """
    size = len(batch.pairs)
    own = batch.pairs[size * rank // ranks : size * (rank + 1) // ranks]
    return batch._replace(pairs=own or batch.pairs[:1], weight=len(own) * ranks / max(size, 1))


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
