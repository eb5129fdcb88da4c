"""Prompts that begin alike, with each distinct beginning stored once."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

_ROOT = -1


class Trie:
    """A node is a token after one particular beginning. `paths` holds each prompt's nodes.

    >>> trie = Trie([[7, 8, 9], [7, 8, 5]])
    >>> trie.tokens, trie.positions, trie.paths
    ([7, 8, 9, 5], [0, 1, 2, 2], [[0, 1, 2], [0, 1, 3]])
    """

    def __init__(self, prompts: Iterable[Sequence[int]]) -> None:
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self._children: dict[tuple[int, int], int] = {}
        self.paths = [self._insert(prompt) for prompt in prompts]

    def _insert(self, prompt: Sequence[int]) -> list[int]:
        node, path = _ROOT, []
        for position, token in enumerate(prompt):
            node = self._children.setdefault((node, token), len(self.tokens))
            if node == len(self.tokens):
                self.tokens.append(token)
                self.positions.append(position)
            path.append(node)
        return path


def padded_rows(rows: Sequence[Sequence[int]]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Lay rows of nodes out for attention, padded on the right with node 0.

    Returns:
        The node in each cell, [rows, longest], and the flat index of one cell of each node.
    """
    lengths = np.array([len(row) for row in rows])
    filled = np.arange(lengths.max()) < lengths[:, None]
    nodes = np.zeros(filled.shape, np.int64)
    nodes[filled] = list(chain(*rows))
    _, first_use = np.unique(nodes[filled], return_index=True)
    return nodes, np.flatnonzero(filled)[first_use]
