"""The unpatched forward pass over prompts that begin alike, with each shared token run once.

1. The prompts go into a trie. Its nodes are the only tokens that the linear layers see, so the
   instruction is run once for a whole batch, and there is no padding.
2. Attention alone gathers the nodes into padded rows. A row holds a prompt and, optionally, a
   second branch: the tokens by which another prompt differs from it.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cudr.nn.transformer import Block, Transformer, rotate, wide
from cudr.pairs.types import TokenPair, shared_length


class Packing(NamedTuple):
    tokens: Tensor  # [N]
    positions: Tensor  # [N]
    rows: Tensor  # [B, T] the node in each cell
    cells: Tensor  # [N] a cell of each node, as an index into B * T
    visible: Tensor  # [B, 1, T, T]
    ends: Tensor  # [B, 2] the last node of both branches


def final_states(transformer: Transformer, pairs: Sequence[TokenPair]) -> Tensor:
    """The normed stream at the end of the original and the counterfactual prompt: [B, 2, D]."""
    packing = _pack([(pair.original, pair.counterfactual) for pair in pairs], transformer.device)
    return _forward(transformer, packing, None)


def prefix_cache(
    transformer: Transformer, prefixes: Sequence[list[int]]
) -> list[tuple[Tensor, Tensor]]:
    """Each layer's keys and values, [B, key heads, P, E], padded on the right."""
    cache: list[tuple[Tensor, Tensor]] = []
    with torch.no_grad():
        _forward(transformer, _pack([(p, p) for p in prefixes], transformer.device), cache)
    return cache


def _forward(
    transformer: Transformer, packing: Packing, cache: list[tuple[Tensor, Tensor]] | None
) -> Tensor:
    stream = transformer.embed(packing.tokens, packing.positions)
    angles = transformer.rotary(packing.positions) if transformer.rotary else None
    for block in transformer.blocks:
        is_last = block is transformer.blocks[-1]
        q, k, v = block.project(stream)
        q, k = rotate(block.query_norm(q), angles), rotate(block.key_norm(k), angles)
        q, k, v = (_in_rows(x.to(v.dtype), packing.rows) for x in (q, k, v))
        if cache is not None:
            cache.append((k.contiguous(), v.contiguous()))
            if is_last:
                break
        values = _attend(block, q, k, v, packing)
        if is_last:
            stream, values = stream[packing.ends], values[packing.ends]
        attended = stream + block.output(values)
        stream = attended + block.mlp(block.mlp_norm(stream if transformer.parallel else attended))
    return stream if cache else transformer.final_norm(stream)


def _in_rows(x: Tensor, rows: Tensor) -> Tensor:
    return torch.unflatten(x.index_select(0, rows.flatten()), 0, rows.shape).transpose(1, 2)


def _attend(block: Block, q: Tensor, k: Tensor, v: Tensor, packing: Packing) -> Tensor:
    visible = packing.visible
    if block.window is not None:
        positions = packing.positions[packing.rows][:, None]
        visible = visible & (positions[..., None] - positions[..., None, :] < block.window)
    if q.is_cpu:  # whose attention kernel is twice as slow in bfloat16
        q, k, v = map(wide, (q, k, v))
    with torch.autocast("cpu", enabled=False):
        values = F.scaled_dot_product_attention(
            q, k, v, visible, scale=block.scale, enable_gqa=q.shape[1] != k.shape[1]
        )
    return values.transpose(1, 2).flatten(0, 1).flatten(1).index_select(0, packing.cells)


def _pack(branches: Sequence[tuple[list[int], list[int]]], device: torch.device) -> Packing:
    nodes: dict[tuple[int, int, int], int] = {}  # (parent, token, position) to its number

    def path(tokens: list[int]) -> list[int]:
        node = -1
        return [node := nodes.setdefault((node, t, p), len(nodes)) for p, t in enumerate(tokens)]

    paths = [(path(first), path(second)) for first, second in branches]
    forks = np.array([shared_length(*both) for both in paths])
    members = [first + second[fork:] for (first, second), fork in zip(paths, forks, strict=True)]
    column = np.arange(max(map(len, members)))
    filled = column < np.array([len(row) for row in members])[:, None]
    rows = np.zeros(filled.shape, np.int64)
    rows[filled] = list(chain(*members))
    cells = np.flatnonzero(filled)[np.unique(rows[filled], return_index=True)[1]]

    second = column >= np.array([len(first) for first, _ in paths])[:, None]
    first_only = (column >= forks[:, None]) & ~second
    visible = (column[:, None] >= column) & ~(second[:, :, None] & first_only[:, None])
    _, tokens, positions = np.array(list(nodes)).T.copy()
    ends = np.array([(first[-1], second[-1]) for first, second in paths])
    arrays = (tokens, positions, rows, cells, visible[:, None], ends)
    return Packing(*(torch.as_tensor(array, device=device) for array in arrays))
