"""The residual stream as a graph: an edge from each writer to each later reader.

Writers are the embedding, the heads and the MLPs. Readers are each head's q, k and v input, the
MLPs and the final norm. Readers that see the same stream form a site: site 2l is layer l's
attention, site 2l + 1 its MLP, and the last site is the output. Edges are numbered by reader and
then by writer, so that a site's scores are one reader-by-writer matrix. A circuit is an array of
edge numbers.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from cudr.errors import InputError

Edges = NDArray[np.int64]
Floats = NDArray[np.floating]


EMBEDDING = 0  # the first writer


def attention_site(layer: int) -> int:
    return 2 * layer


def mlp_site(layer: int) -> int:
    return 2 * layer + 1


@dataclass(frozen=True)
class Graph:
    """
    >>> len(Graph(layers=12, heads=12)), len(Graph(layers=12, heads=12, split_qkv=False))
    (32491, 11611)
    """

    layers: int
    heads: int
    split_qkv: bool = True
    parallel: bool = False  # whether an MLP reads the stream before its own layer's attention

    def __len__(self) -> int:
        return int(self.fan_in.sum())

    @cached_property
    def writer_names(self) -> list[str]:
        return ["Resid Start", *self._node_names([""])]

    @cached_property
    def reader_names(self) -> list[str]:
        return [*self._node_names([".Q", ".K", ".V"] if self.split_qkv else [""]), "Resid End"]

    @cached_property
    def site_starts(self) -> Edges:
        """The first reader of each site, and then the number of readers."""
        head_readers = self.heads * (3 if self.split_qkv else 1)
        return np.cumsum([0, *[head_readers, 1] * self.layers, 1])

    @cached_property
    def writer_starts(self) -> Edges:
        """The first writer of each site; the output's entry is the number of writers."""
        return np.cumsum([1, *[self.heads, 1] * self.layers])

    @cached_property
    def site_fan_in(self) -> Edges:
        """How many writers each site reads."""
        fan_in = self.writer_starts.copy()
        if self.parallel:
            fan_in[1::2] -= self.heads
        return fan_in

    @cached_property
    def fan_in(self) -> Edges:
        return np.repeat(self.site_fan_in, np.diff(self.site_starts))

    @cached_property
    def first_edges(self) -> Edges:
        """Each reader's edge from the embedding."""
        return np.cumsum(self.fan_in) - self.fan_in

    @cached_property
    def readers(self) -> Edges:
        """Each edge's reader."""
        return np.repeat(np.arange(len(self.fan_in)), self.fan_in)

    @cached_property
    def writers(self) -> Edges:
        """Each edge's writer."""
        return np.arange(len(self)) - self.first_edges[self.readers]

    @cached_property
    def reader_nodes(self) -> Edges:
        """The writer to which each reader belongs; the output comes after the last writer."""
        number = {name: index for index, name in enumerate(self.node_names)}
        return np.array([number[name.rstrip("QKV").rstrip(".")] for name in self.reader_names])

    @property
    def node_names(self) -> list[str]:
        return [*self.writer_names, "Resid End"]

    def node_layers(self, nodes: Edges) -> Edges:
        """The embedding is in layer -1, and the output in the one after the last."""
        return (nodes - 1) // (self.heads + 1)

    def edge_names(self, edges: Edges | None = None) -> list[str]:
        """auto-circuit's names, such as `A3.5->A4.1.Q`."""
        chosen = slice(None) if edges is None else edges
        ends = zip(self.writers[chosen].tolist(), self.readers[chosen].tolist(), strict=True)
        return [f"{self.writer_names[w]}->{self.reader_names[r]}" for w, r in ends]

    def edge_number(self, name: str, where: str = "circuit") -> int:
        try:
            return self._edge_numbers[_spelling(name)]
        except KeyError:
            raise InputError(
                f"{where}: {name!r} is no edge of a model with {self.layers} layers, {self.heads} "
                f"heads and {'split' if self.split_qkv else 'unsplit'} q/k/v."
            ) from None

    def node_number(self, name: str) -> int:
        """Of a head such as `A9.6` or `9.6`, or of an MLP such as `MLP 3` or `M3`."""
        known = {_spelling(each): node for node, each in enumerate(self.writer_names) if node}
        spelt = re.sub(r"^m(?=\d)", "mlp", re.sub(r"^(?=\d)", "a", _spelling(name)))
        if spelt not in known:
            raise InputError(
                f"{name!r} is no head or MLP of a model with {self.layers} layers of {self.heads} "
                "heads. They are written as A0.1 and MLP 0, counted from 0."
            )
        return known[spelt]

    def nodes_in(self, edges: Edges) -> Edges:
        """The heads and MLPs at either end of the edges, in the order in which they first occur."""
        ends = np.stack([self.writers[edges], self.reader_nodes[self.readers[edges]]], 1).flatten()
        nodes = ends[np.sort(np.unique(ends, return_index=True)[1])]
        inner: Edges = nodes[(nodes != EMBEDDING) & (nodes != len(self.writer_names))]
        return inner

    @cached_property
    def head_nodes(self) -> Edges:
        """The node of each head, by layer and then by head."""
        return np.flatnonzero([name.startswith("A") for name in self.writer_names])

    def connected(self, edges: Edges, from_input: bool = True) -> NDArray[np.bool_]:
        """Which edges lie on a path to the output that, with `from_input`, starts at the input."""
        sources, targets = self.writers[edges], self.reader_nodes[self.readers[edges]]
        nodes = len(self.node_names)
        kept = _reached(nodes - 1, targets, sources, nodes)[targets]
        return kept & _reached(EMBEDDING, sources, targets, nodes)[sources] if from_input else kept

    def connected_order(self, ranking: Edges, from_input: bool = True) -> Edges:
        """`ranking`, with each edge put off until the edges before it make a path through it.

        So no place in a small circuit is spent on an edge that can have no effect. `ranking` must
        hold all edges.

        >>> graph = Graph(layers=1, heads=1, split_qkv=False)
        >>> graph.edge_names(graph.connected_order(np.array([0, 5, 1, 2, 3, 4]))[:3])
        ['MLP 0->Resid End', 'Resid Start->MLP 0', 'Resid Start->A0.0']
        """
        rank = np.argsort(ranking)
        sources, targets = self.writers, self.reader_nodes[self.readers]
        # For each node, the rank by which a path has reached it from the input, and the output
        # from it. A path is there once its last-ranked edge is.
        fed, heard = np.full((2, len(self.node_names)), len(self))
        fed[EMBEDDING if from_input else slice(None)] = heard[-1] = 0
        bounds = [*self.first_edges[self.site_starts[:-1]], len(self)]
        sites = [slice(start, end) for start, end in pairwise(bounds)]
        for site in sites:
            np.minimum.at(fed, targets[site], np.maximum(rank[site], fed[sources[site]]))
        for site in reversed(sites):
            np.minimum.at(heard, sources[site], np.maximum(rank[site], heard[targets[site]]))
        on_a_path = np.maximum(rank, np.maximum(fed[sources], heard[targets]))
        return np.lexsort((rank, on_a_path))

    @cached_property
    def _edge_numbers(self) -> dict[str, int]:
        return {_spelling(name): edge for edge, name in enumerate(self.edge_names())}

    def _node_names(self, suffixes: list[str]) -> list[str]:
        names = []
        for layer in range(self.layers):
            names += [f"A{layer}.{head}{end}" for end in suffixes for head in range(self.heads)]
            names.append(f"MLP {layer}")
        return names


def _spelling(name: str) -> str:
    return "".join(name.lower().split()).replace("→", "->")


def _reached(start: int, tails: Edges, tips: Edges, nodes: int) -> NDArray[np.bool_]:
    reached: NDArray[np.bool_] = np.arange(nodes) == start
    while not reached[found := tips[reached[tails]]].all():
        reached[found] = True
    return reached
