"""A batch of circuits, laid out so that only readers and writers with an edge cost anything."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cudr.circuits.graph import EMBEDDING, Edges, Graph


class Members(NamedTuple):
    """The readers or the writers of one site that have an edge, over all circuits."""

    circuits: Tensor
    numbers: Tensor  # within the site
    counts: list[int]  # for each circuit


class Wiring:
    """Each circuit as a small reader-by-writer matrix.

    `weights` make the edges soft. With `complement`, `circuits` list the edges that each lacks.
    """

    def __init__(
        self,
        graph: Graph,
        circuits: Sequence[Edges],
        like: Tensor,
        weights: Sequence[Tensor] | None = None,
        complement: bool = False,
    ) -> None:
        self.size, self.complement = len(circuits), complement
        split = replace(graph, split_qkv=True)
        all_readers, all_writers = [], []
        self.matrices: list[list[Tensor]] = []  # by circuit and site
        embedding_edges = []
        for index, edges in enumerate(circuits):
            readers, origins = _split_readers(graph, split, graph.readers[edges])
            writers = graph.writers[edges][origins]
            used_readers, rows = np.unique(readers, return_inverse=True)
            used_writers, columns = np.unique(writers, return_inverse=True)
            values = like.new_ones(len(rows)) if weights is None else weights[index][origins]
            matrix = like.new_zeros(len(used_readers), len(used_writers))
            matrix[rows, columns] = values
            by_site = matrix.split(np.diff(used_readers.searchsorted(split.site_starts)).tolist())
            widths = used_writers.searchsorted(split.site_fan_in)
            self.matrices.append([m[:, :w] for m, w in zip(by_site, widths, strict=True)])
            from_embedding = np.flatnonzero(writers == EMBEDDING)
            embedding_edges.append(like.new_zeros(split.site_starts[-1]))
            embedding_edges[-1][readers[from_embedding]] = values[from_embedding]
            all_readers.append(used_readers)
            all_writers.append(used_writers)

        self.readers = _by_site(all_readers, split.site_starts, like.device)
        self.embedding, *self.writers = _by_site(
            all_writers, np.r_[0, split.writer_starts], like.device
        )
        self.writer_counts = [len(writers) for writers in all_writers]
        by_layer = torch.stack(embedding_edges)[:, :-1].unflatten(1, (graph.layers, -1))
        # [layers, C, 2, H]: the weight of the edges from the embedding to each head's q and k.
        sides = by_layer[..., : 2 * graph.heads].unflatten(2, (2, -1)).transpose(0, 1)
        self.sides = 1 - sides if complement else sides
        self.first_site = next(
            (site for site, members in enumerate(self.readers) if any(members.counts)),
            len(self.readers),
        )


def _split_readers(graph: Graph, split: Graph, readers: Edges) -> tuple[Edges, Edges]:
    """An edge into an unsplit head is three edges. Gives their readers and the edge each is of."""
    if graph.split_qkv:
        return readers, np.arange(len(readers))
    found = np.nonzero(graph.reader_nodes[readers][:, None] == split.reader_nodes)
    return found[1], found[0]


def _by_site(used: list[Edges], starts: Edges, device: torch.device) -> list[Members]:
    numbers = np.concatenate(used)
    circuits = np.repeat(np.arange(len(used)), [len(part) for part in used])
    sites = starts.searchsorted(numbers, side="right") - 1
    counts = np.zeros((len(starts) - 1, len(used)), np.int64)
    np.add.at(counts, (sites, circuits), 1)
    order = np.argsort(sites, kind="stable")
    both = torch.as_tensor(np.stack([circuits, numbers - starts[sites]])[:, order], device=device)
    parts = zip(both.split(counts.sum(1).tolist(), 1), counts.tolist(), strict=True)
    return [Members(part[0], part[1], count) for part, count in parts]
