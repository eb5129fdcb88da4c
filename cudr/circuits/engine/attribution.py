"""Edge attribution patching (the paper's Eq. 2).

1. Run the tails with a tap at each reader: on q, k and v for a head, on the input otherwise.
2. Take the metric's gradient at all taps in one backward pass.
3. Carry each head's gradient back through its own weights and the norm, to the stream.
4. A site's scores are one product: its readers' gradients by its writers' differences.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from cudr.circuits.engine.runs import Runs
from cudr.circuits.engine.tails import COUNTERFACTUAL, ORIGINAL
from cudr.circuits.graph import EMBEDDING, Graph
from cudr.nn.linear import by_head, linear
from cudr.nn.parts import wide
from cudr.nn.relevance import with_relevance_rules
from cudr.nn.transformer import Transformer


class Attribution(NamedTuple):
    """Sums over pairs."""

    edges: Tensor  # [edges]
    positions: Tensor  # [writers, T], by distance from the end of the prompt


@contextmanager
def gradients_allowed() -> Iterator[None]:
    """Leave the inference mode of `validate`; tensors made in it could not enter a graph."""
    with torch.inference_mode(False), torch.no_grad():
        yield


@torch.no_grad()
def attribute(
    runs: Runs, graph: Graph, points: Sequence[float], relevance: bool = False
) -> Attribution:
    """Scores from the mean gradient at `points` between the counterfactual (0) and original run.

    With `relevance`, the gradient follows the rules of `cudr.nn.relevance`.
    """
    transformer = runs.tails.transformer
    differentiated = with_relevance_rules(transformer) if relevance else transformer
    edges = runs.tails.embeddings.new_zeros(len(graph))
    positions = edges.new_zeros(len(graph.writer_names), runs.tails.shape[1])
    differences = None
    for point in points:
        streams, gradients, side_gradients = _gradients(runs, point, differentiated)
        if differences is None:
            differences = _differences(runs, graph, on_original=list(points) == [ORIGINAL])
        flowing = torch.zeros_like(differences[0])  # the gradient of all later readers together
        by_token = edges.new_zeros(differences.shape[:2])
        end = len(graph)
        for site in reversed(range(len(gradients))):
            readers, layer = gradients.pop(), site // 2
            reads_for_heads = readers.ndim == 4  # [1, N, 3H, E], and not [1, N, D]
            if reads_for_heads:
                weights = transformer.blocks[layer].reader_weights
                at_norm = wide(by_head(readers[0].transpose(0, 1), weights.mT))  # [3H, N, D]
                norm = differentiated.blocks[layer].attention_norm
                readers = norm.backward_(streams[site][0], at_norm)
            fan_in = graph.site_fan_in[site]
            scores = linear(readers.flatten(1), differences[:fan_in].flatten(1))
            if reads_for_heads:
                queries_and_keys = slice(2 * graph.heads)
                scores[queries_and_keys, EMBEDDING] += side_gradients[layer].flatten()
                scores = scores if graph.split_qkv else scores.unflatten(0, (3, -1)).sum(0)
            edges[end - scores.numel() : end] += scores.flatten()
            end -= scores.numel()

            flowing += readers.sum(0)
            newest = slice(graph.site_fan_in[site - 1] if site else 0, fan_in)
            by_token[newest] = torch.einsum("wnd,nd->wn", differences[newest], flowing)
        positions.index_add_(1, runs.tails.from_end, by_token)
    return Attribution(edges / len(points), positions / len(points))


def _gradients(
    runs: Runs, point: float, transformer: Transformer
) -> tuple[list[Tensor], list[Tensor], Tensor]:
    """What each site reads, the gradient at each site's tap, and that of the heads' sides."""
    follows_sides = runs.tails.unequal and runs.ablation == "per_example"
    sides = runs.sides(point).requires_grad_(follows_sides)
    with torch.enable_grad():
        trace, states, taps = runs.record(point, sides, transformer)
        wanted = [*taps, sides] if follows_sides else taps
        found = list(torch.autograd.grad(runs.measure(states).sum(), wanted))
    return trace.streams, found, found.pop() if follows_sides else torch.zeros_like(sides)


def _differences(runs: Runs, graph: Graph, on_original: bool) -> Tensor:
    """Each writer's original less its counterfactual output, [writers, N, D].

    The run that the gradient is not taken on is the donor, so an ablation replaces that one.
    """
    high = runs.plain(ORIGINAL).trace if on_original else runs.donor(ORIGINAL)
    low = runs.donor(COUNTERFACTUAL) if on_original else runs.plain(COUNTERFACTUAL).trace
    differences = high.embedding.new_empty(len(graph.writer_names), *high.embedding.shape[1:])
    differences[EMBEDDING] = high.embedding[0] - low.embedding[0]
    for site, (start, end) in enumerate(pairwise(graph.writer_starts)):
        change = high.outputs[site] - low.outputs[site]
        if site % 2 == 0:
            change = runs.tails.transformer.blocks[site // 2].write(change[0].transpose(0, 1))
        differences[start:end] = change
    return differences
