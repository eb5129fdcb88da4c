"""How the processes of a run share its work."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor

from cudr.console import track
from cudr.errors import InputError
from cudr.pairs.types import Sample

_SAMPLES_FOR_WHOLE_SHARES = 4  # for each rank
_ALL, _NONE = slice(None), slice(0)


class Ranks(NamedTuple):
    """This process's place among all. Each gives zeros for others' work, and all are added."""

    rank: int = 0
    size: int = 1
    add: Callable[[Tensor], Tensor] = lambda tensor: tensor

    def dealt[Item](self, items: Sequence[Item], doing: str) -> Iterator[tuple[Item, bool]]:
        """Each item, and whether it is this process's."""
        for index, item in enumerate(track(items, doing, show=self.rank == 0) if items else ()):
            yield item, index % self.size == self.rank

    def shares(self, samples: Sequence[Sample], doing: str) -> Iterator[tuple[Sample, slice]]:
        """Each sample, and this process's part of its pairs.

        That is whole samples where there are many, as large batches run best; else every n-th pair.
        """
        whole = len(samples) >= _SAMPLES_FOR_WHOLE_SHARES * self.size
        for sample, mine in self.dealt(samples, doing):
            if whole:
                yield sample, _ALL if mine else _NONE
            else:
                yield sample, slice(self.rank, None, self.size)

    def gathered[Item](self, mine: dict[int, Item]) -> dict[int, Item]:
        """All processes' entries together."""
        parts = [mine] * self.size
        if self.size > 1:
            torch.distributed.all_gather_object(parts, mine)
        return {key: item for part in parts for key, item in part.items()}

    def total(self, parts: Sequence[Tensor]) -> list[NDArray[Any]]:
        """Add up over the ranks in one exchange, in float32."""
        if not parts:
            return []
        flat = self.add(
            torch.cat([part.detach().flatten().to("cpu", torch.float32) for part in parts])
        )
        if not flat.isfinite().all():
            raise InputError("The model or the metric gave numbers that are not finite.")
        pieces = flat.split([part.numel() for part in parts])
        return [piece.view(part.shape).numpy() for piece, part in zip(pieces, parts, strict=True)]


ALONE = Ranks()
