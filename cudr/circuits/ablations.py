"""Donors that stand in for a run: its mean over the pairs, or zero."""

from collections.abc import Iterable

import torch
from torch import Tensor

from cudr.circuits.patched import Trace
from cudr.circuits.tails import Tails


def position_means(runs: Iterable[tuple[Tails, Trace]], side: int, length: int) -> list[Tensor]:
    """The embedding's and each site's mean output, by distance from the end of the prompt."""
    sums: list[Tensor] = []
    for tails, trace in runs:
        real = tails.real[side]
        outputs = [trace.embedding.new_ones(1, len(real)), trace.embedding, *trace.outputs]
        sums = sums or [output.new_zeros(length, *output.shape[2:]) for output in outputs]
        for total, output in zip(sums, outputs, strict=True):
            total.index_add_(0, tails.from_end[real], output[0, real])
    counts = sums[0].clamp(min=1)
    return [total / counts.view(-1, *[1] * (total.ndim - 1)) for total in sums[1:]]


def ablated(tails: Tails, like: Trace, means: list[Tensor] | None) -> Trace:
    """The run in which each writer gives its mean or, without `means`, zero."""
    if means is None:
        embedding, *outputs = map(torch.zeros_like, [like.embedding, *like.outputs])
    else:
        embedding, *outputs = (mean[None, tails.from_end] for mean in means)
    stream, streams = embedding, []
    for block, values, mlp in zip(
        tails.transformer.blocks, outputs[::2], outputs[1::2], strict=True
    ):
        attended = stream + block.output(values.flatten(2))
        streams += [stream, stream if tails.transformer.parallel else attended]
        stream = attended + mlp
    return Trace(embedding, outputs, [*streams, stream])
