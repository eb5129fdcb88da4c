"""The plain forward pass over prompts that begin alike, with each shared token run once.

1. The prompts go into a trie. Its nodes are the only tokens that the linear layers see, so the
   instruction is run once for a whole batch, and there is no padding.
2. Attention alone gathers the nodes into padded rows. A row holds a prompt and, optionally, a
   second branch: the tokens by which another prompt differs from it.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cudr.nn.attention import attend, attention_dtype, attention_mask
from cudr.nn.plain import plain_states
from cudr.nn.transformer import Block, Transformer
from cudr.nn.trie import Trie, padded_rows
from cudr.pairs.types import TokenPair, shared_length


def final_states(transformer: Transformer, pairs: Sequence[TokenPair]) -> Tensor:
    """The normed stream at the end of the original and the counterfactual prompt: [B, 2, D]."""
    rows = _Rows([(pair.original, pair.counterfactual) for pair in pairs], transformer.device)
    return plain_states(transformer, rows.tokens, rows.positions, rows.attend, rows.ends)


def all_states(transformer: Transformer, prompt: list[int]) -> Tensor:
    """The normed stream after each token of one prompt, [N, D]."""
    rows = _Rows([(prompt, prompt)], transformer.device)
    return plain_states(transformer, rows.tokens, rows.positions, rows.attend)


@torch.no_grad()
def prefix_cache(
    transformer: Transformer, prefixes: Sequence[list[int]]
) -> list[tuple[Tensor, Tensor]]:
    """Each layer's keys and values, [B, key heads, P, E], padded on the right."""
    rows = _Rows([(prefix, prefix) for prefix in prefixes], transformer.device)
    cache = []

    def attend_and_keep(layer: int, block: Block, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        keys, values = (rows.gather(x.to(v.dtype)).transpose(1, 2).contiguous() for x in (k, v))
        cache.append((keys, values))
        is_last = block is transformer.blocks[-1]
        return q if is_last else rows.attend_to(block, q, keys, values)

    no_token = rows.tokens[:0]
    plain_states(transformer, rows.tokens, rows.positions, attend_and_keep, wanted=no_token)
    return cache


class _Rows:
    """A row for each two prompts: all nodes of the first, then those that only the second has."""

    def __init__(self, branches: Sequence[tuple[list[int], list[int]]], device: torch.device):
        trie = Trie(prompt for both in branches for prompt in both)
        paths = list(zip(trie.paths[::2], trie.paths[1::2], strict=True))
        forks = np.array([shared_length(*both) for both in paths])
        nodes, cells = padded_rows(
            [first + second[fork:] for (first, second), fork in zip(paths, forks, strict=True)]
        )
        column = np.arange(nodes.shape[1])
        in_second = column >= np.array([len(first) for first, _ in paths])[:, None]
        in_first_only = (column >= forks[:, None]) & ~in_second
        visible = (column[:, None] >= column) & ~(in_second[:, :, None] & in_first_only[:, None])
        ends = [(first[-1], second[-1]) for first, second in paths]

        def tensor(values: object) -> Tensor:
            return torch.as_tensor(values, device=device)

        self.tokens, self.positions = tensor(trie.tokens), tensor(trie.positions)  # [N]
        self.nodes = tensor(nodes)  # [B, T] the node in each cell
        self.cells = tensor(cells)  # [N] a cell of each node, as an index into B * T
        self.visible = tensor(visible)  # [B, T, T]
        self.ends = tensor(ends)  # [B, 2] the last node of both prompts
        self._masks: dict[int | None, Tensor] = {}  # by window

    def gather(self, x: Tensor) -> Tensor:
        """[N, ...] to [B, T, ...]"""
        return torch.unflatten(x.index_select(0, self.nodes.flatten()), 0, self.nodes.shape)

    def attend(self, layer: int, block: Block, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        keys, values = (self.gather(x.to(attention_dtype(v))).transpose(1, 2) for x in (k, v))
        return self.attend_to(block, q, keys, values)

    def attend_to(self, block: Block, q: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        dtype = attention_dtype(values)
        if block.window not in self._masks:
            self._masks[block.window] = attention_mask(self._within(block.window), block, dtype)
        queries, mask = self.gather(q.to(dtype)), self._masks[block.window]
        mixed = attend(block, queries, keys.to(dtype), values.to(dtype), mask)
        return mixed.flatten(0, 1).index_select(0, self.cells)

    def _within(self, window: int | None) -> Tensor:
        if window is None:
            return self.visible
        positions = self.positions[self.nodes]
        return self.visible & (positions[:, :, None] - positions[:, None] < window)
