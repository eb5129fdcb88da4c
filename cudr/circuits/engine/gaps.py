"""What a patched run has written so far, and what its readers take of it.

A writer's gap is its live output less the donor's. Only writers with an edge have one.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from cudr.circuits.engine.wiring import Members, Wiring
from cudr.nn.linear import linear, mixed

# What some readers make of their inputs [readers, N, D], given their numbers within the site.
Reading = Callable[[Tensor, Tensor], Tensor]


def gaps_for(wiring: Wiring, like: Tensor) -> ChainedGaps | StackedGaps:
    """A CPU loses most by padding, and a GPU by a call for each circuit."""
    is_chained = like.is_cpu or torch.is_grad_enabled()
    return (ChainedGaps if is_chained else StackedGaps)(wiring, like)


class StackedGaps:
    """All circuits in one padded product for each site, without autograd."""

    def __init__(self, wiring: Wiring, like: Tensor) -> None:
        self.wiring, self.shape = wiring, like.shape[-2:]
        self.rows = like.new_zeros(wiring.size, max(wiring.writer_counts), self.shape.numel())

    def add(self, writers: Members, gaps: Tensor) -> None:
        self.rows[writers.circuits, writers.places] = gaps.flatten(1)

    def read(self, site: int, streams: Tensor, sign: int, reading: Reading) -> Tensor:
        """What each reader that has an edge makes of its circuit's stream and its gaps."""
        matrices, readers = self.wiring.matrices[site], self.wiring.readers[site]
        rows = self.rows[:, : matrices.shape[2]]
        sums = torch.baddbmm(streams.flatten(1)[:, None], matrices, rows, alpha=sign)
        inputs = sums[readers.circuits, readers.places]
        return reading(inputs.view(-1, *self.shape), readers.numbers)


class ChainedGaps:
    """The same, one circuit after the other, and with gradients.

    The gaps are large, and every site reads them. Plain autograd would copy them at each write and
    make a gradient of their whole size at each read. Here they are handed along one chain, so that
    one buffer holds them on the way forward, and one their gradient on the way back.
    """

    def __init__(self, wiring: Wiring, like: Tensor) -> None:
        self.wiring, self.shape = wiring, like.shape[-2:]
        self.buffers = [like.new_empty(count, self.shape.numel()) for count in wiring.writer_counts]
        self.rows = [buffer[:0] for buffer in self.buffers]

    def add(self, writers: Members, gaps: Tensor) -> None:
        for circuit, new in enumerate(gaps.flatten(1).split(writers.counts)):
            if len(new):
                self.rows[circuit] = _Append.apply(self.rows[circuit], new, self.buffers[circuit])

    def read(self, site: int, streams: Tensor, sign: int, reading: Reading) -> Tensor:
        def through(rows: Tensor, matrix: Tensor, stream: Tensor, numbers: Tensor) -> Any:
            rows, inputs = _Read.apply(rows, sign * matrix, stream.flatten())
            return rows, reading(inputs.view(-1, *self.shape), numbers)

        wiring, readers, parts = self.wiring, self.wiring.readers[site], []
        run = partial(checkpoint, through, use_reentrant=False) if wiring.rereads else through
        for circuit, numbers in enumerate(readers.numbers.split(readers.counts)):
            if count := len(numbers):
                matrix = wiring.matrices[site][circuit, :count, : wiring.widths[site, circuit]]
                self.rows[circuit], part = run(
                    self.rows[circuit], matrix, streams[circuit], numbers
                )
                parts.append(part)
        return torch.cat(parts) if len(parts) > 1 else parts[0]


class _Append(torch.autograd.Function):
    """`torch.cat` for rows that are already at the start of `buffer`, without copying them."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, new: Tensor, buffer: Tensor) -> Tensor:
        ctx.count = len(rows)
        # Autograd would take a write behind the rows that it has saved for a change to them.
        joined = buffer.data[: len(rows) + len(new)]
        joined[len(rows) :] = new
        return joined

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        return gradient[: ctx.count], gradient[ctx.count :], None


class _Read(torch.autograd.Function):
    """The rows as they were, and `stream + matrix @ rows`."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, matrix: Tensor, stream: Tensor) -> tuple[Tensor, Tensor]:
        read = rows[: matrix.shape[1]]
        ctx.save_for_backward(read, matrix)
        return rows, mixed(stream, matrix, read)

    @staticmethod
    def backward(ctx: Any, of_rows: Tensor, of_sum: Tensor) -> tuple[Tensor | None, ...]:
        read, matrix = ctx.saved_tensors
        of_rows[: len(read)].addmm_(matrix.T, of_sum)
        return of_rows, linear(of_sum, read), of_sum.sum(0) if ctx.needs_input_grad[2] else None
