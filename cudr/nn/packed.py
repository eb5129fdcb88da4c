"""The plain forward pass over prompts that begin alike, with each shared token run once.

1. The prompts go into a trie. Its nodes are the only tokens that the linear layers see, so the
   instruction is run once for a whole batch, and there is no padding.
2. Attention alone gathers the nodes into padded rows. A row holds a few prompts, with the tokens
   that they share once. A mask lets each token see its own beginning.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from cudr.nn.attention import attend, attention_dtype, attention_mask
from cudr.nn.plain import plain_states
from cudr.nn.transformer import Block, Transformer
from cudr.nn.trie import Trie, padded_rows
from cudr.nn.uploads import uploaded
from cudr.pairs.types import TokenPair

_LEAST_ROW_WIDTH = 32


def final_states(transformer: Transformer, pairs: Sequence[TokenPair]) -> Tensor:
    """The normed stream at the end of the original and the counterfactual prompt: [B, 2, D]."""
    trie = Trie(prompt for pair in pairs for prompt in (pair.original, pair.counterfactual))
    both = list(zip(trie.paths[::2], trie.paths[1::2], strict=True))
    ends = [(first[-1], second[-1]) for first, second in both]
    return _Rows(trie, both, transformer.device).states(transformer, ends)


def all_states(transformer: Transformer, prompt: list[int]) -> Tensor:
    """The normed stream after each token of one prompt, [N, D]."""
    trie = Trie([prompt])
    return trie_states(transformer, trie, trie.paths[0])


def trie_states(transformer: Transformer, trie: Trie, wanted: Sequence[int]) -> Tensor:
    """The normed stream at the `wanted` nodes, [W, D]. Sorted prompts fill the rows best."""
    width = max(_LEAST_ROW_WIDTH, 3 * max(map(len, trie.paths)) // 2)
    rows: list[list[list[int]]] = [[]]
    nodes: set[int] = set()
    for path in trie.paths:
        nodes.update(path)
        if len(nodes) > width:
            rows.append([])
            nodes = set(path)
        rows[-1].append(path)
    return _Rows(trie, rows, transformer.device).states(transformer, wanted)


@torch.no_grad()
def prefix_cache(
    transformer: Transformer, prefixes: Sequence[list[int]]
) -> list[tuple[Tensor, Tensor]]:
    """Each layer's keys and values, [B, key heads, P, E], padded on the right."""
    trie = Trie(prefixes)
    rows = _Rows(trie, [[path] for path in trie.paths], transformer.device)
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
    """Each row has the nodes of some of a trie's paths, in the order in which they first come."""

    def __init__(
        self, trie: Trie, rows: Sequence[Sequence[list[int]]], device: torch.device
    ) -> None:
        columns = [{node: at for at, node in enumerate(dict.fromkeys(chain(*row)))} for row in rows]
        nodes, cells = padded_rows([list(own) for own in columns])
        width = nodes.shape[1]
        causal = np.tri(width, dtype=bool)
        visible = np.tile(np.eye(width, dtype=bool), (len(rows), 1, 1))  # padding sees itself
        for mask, own, row in zip(visible, columns, rows, strict=True):
            for path in row:
                at = [own[node] for node in path]
                mask[np.ix_(at, at)] = causal[: len(at), : len(at)]

        self.tokens, self.positions, self.nodes, self.cells = uploaded(
            device,
            trie.tokens,  # [N]
            trie.positions,
            nodes,  # [B, T] the node in each cell
            cells,  # [N] a cell of each node, as an index into B * T
        )
        self.visible = torch.as_tensor(visible, device=device)  # [B, T, T]
        self._masks: dict[int | None, Tensor] = {}  # by window

    def states(self, transformer: Transformer, wanted: Sequence[object]) -> Tensor:
        nodes = torch.as_tensor(wanted, device=self.tokens.device)
        return plain_states(transformer, self.tokens, self.positions, self.attend, nodes)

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
