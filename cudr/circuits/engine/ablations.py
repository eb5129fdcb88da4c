"""Donors that stand in for a run: its mean over the pairs, or zero."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from cudr.circuits.engine.tails import Tails
from cudr.circuits.engine.traces import Recording, Trace
from cudr.circuits.graph import attention_site, mlp_site
from cudr.nn.transformer import Block

# For each run, the embedding's and each site's mean output by distance from the prompt's end.
Means = Sequence[list[Tensor] | None]
NO_MEANS: Means = (None, None)


def position_means(chunks: Iterable[tuple[Tails, list[Trace]]], length: int) -> Means:
    """Average both runs over all chunks of pairs, whose longest tail has `length` tokens."""
    sums: list[list[Tensor]] = [[], []]
    for tails, traces in chunks:
        for totals, trace, real in zip(sums, traces, tails.real, strict=True):
            outputs = [trace.embedding.new_ones(1, len(real)), trace.embedding, *trace.outputs]
            totals[:] = totals or [x.new_zeros(length, *x.shape[2:]) for x in outputs]
            for total, output in zip(totals, outputs, strict=True):
                # Choosing the real tokens by their marks would make the host wait for their number.
                total.index_add_(
                    0, tails.from_end, (output[0].movedim(0, -1) * real).movedim(-1, 0)
                )
    return [
        [total / counts.clamp(min=1).view(-1, *[1] * (total.ndim - 1)) for total in totals]
        for counts, *totals in sums
    ]


def ablated(tails: Tails, like: Trace, means: list[Tensor] | None) -> Trace:
    """The run in which each writer gives its mean or, without `means`, zero."""
    if means is None:
        embedding, *outputs = map(torch.zeros_like, [like.embedding, *like.outputs])
    else:
        embedding, *outputs = (mean[None, tails.from_end] for mean in means)
    run = _GivenOutputs(tails, embedding, outputs)
    run.final_states()
    return run.trace


class _GivenOutputs(Recording):
    def __init__(self, tails: Tails, embedding: Tensor, outputs: list[Tensor]) -> None:
        super().__init__(tails.transformer, tails, embedding, sides=torch.empty(0))
        self.given = outputs

    def head_outputs(self, layer: int, block: Block, qkv: Tensor) -> Tensor:
        return self.given[attention_site(layer)]

    def mlp_output(self, layer: int, block: Block, stream: Tensor) -> Tensor:
        return self.given[mlp_site(layer)]
