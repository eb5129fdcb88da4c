"""Donors that stand in for a run: its mean over the pairs, or zero."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from cudr.circuits.engine.patched import Trace
from cudr.circuits.engine.tails import Tails

# For each run, the embedding's and each site's mean output by distance from the prompt's end.
Means = Sequence[list[Tensor] | None]
NO_MEANS: Means = (None, None)


def position_means(chunks: Iterable[tuple[Tails, list[Trace]]], length: int) -> Means:
    sums: list[list[Tensor]] = [[], []]
    for tails, traces in chunks:
        for totals, trace, real in zip(sums, traces, tails.real, strict=True):
            outputs = [trace.embedding.new_ones(1, len(real)), trace.embedding, *trace.outputs]
            totals[:] = totals or [x.new_zeros(length, *x.shape[2:]) for x in outputs]
            for total, output in zip(totals, outputs, strict=True):
                total.index_add_(0, tails.from_end[real], output[0, real])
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
    stream, streams, qkv = embedding, [], []
    for block, values, mlp in zip(
        tails.transformer.blocks, outputs[::2], outputs[1::2], strict=True
    ):
        qkv.append(block.qkv(stream))
        attended = stream + block.output(values.flatten(2))
        streams += [stream, stream if tails.transformer.parallel else attended]
        stream = attended + mlp
    return Trace(embedding, outputs, [*streams, stream], qkv)
