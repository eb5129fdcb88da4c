"""A batch of circuits, laid out so that only readers and writers with an edge cost anything."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cudr.circuits.graph import EMBEDDING, Edges, Graph
from cudr.nn.uploads import uploaded


class Members(NamedTuple):
    """The readers or the writers of one site that have an edge, over all circuits."""

    circuits: Tensor
    numbers: Tensor  # within the site
    places: Tensor  # a reader's row in its circuit's matrix, or a writer's column
    counts: list[int]  # for each circuit


class Wiring:
    """Each circuit as a small reader-by-writer matrix for each site.

    `weights` make the edges soft. With `complement`, `circuits` list the edges that each lacks.
    With `rereads`, a backward pass works the readers' inputs out again, so they need not be kept.
    All is worked out on the host and sent at once, so that more circuits cost a GPU no more calls.
    """

    def __init__(
        self,
        graph: Graph,
        circuits: Sequence[Edges],
        like: Tensor,
        weights: Sequence[Tensor] | None = None,
        complement: bool = False,
        rereads: bool = False,
    ) -> None:
        self.size, self.complement, self.rereads = len(circuits), complement, rereads
        split = replace(graph, split_qkv=True)
        edges = [_SplitEdges.of(graph, split, own) for own in circuits]
        readers = _Used.of([own.readers for own in edges], split.site_starts)
        writers = _Used.of([own.writers for own in edges], np.r_[0, split.writer_starts])
        self.widths = np.array([used.searchsorted(split.site_fan_in) for used in writers.used]).T
        self.writer_counts = [len(used) for used in writers.used]

        # All matrices lie in one tensor: for each site [C, most readers, most writers].
        shapes = np.c_[readers.counts.max(1), self.widths.max(1)]
        sizes = self.size * shapes.prod(1)
        owners = np.repeat(np.arange(self.size), [len(own.readers) for own in edges])
        of_edges, origins = (np.concatenate([own[at] for own in edges]) for at in (0, 2))
        sites = split.site_starts.searchsorted(of_edges, side="right") - 1
        rows = readers.of_edges - (readers.counts.cumsum(0) - readers.counts)[sites, owners]
        within = (owners * shapes[sites, 0] + rows) * shapes[sites, 1] + writers.of_edges
        from_embedding = np.flatnonzero(np.concatenate([e.writers for e in edges]) == EMBEDDING)
        origins += np.cumsum([0, *map(len, circuits)])[owners]
        cells, sources, embedded, embedded_cells, sent_readers, sent_writers = uploaded(
            like.device,
            (sizes.cumsum() - sizes)[sites] + within,
            origins,
            from_embedding,
            (owners * split.site_starts[-1] + of_edges)[from_embedding],
            readers.members(from_site_start=True),
            writers.members(from_site_start=False),
        )
        values = like.new_ones(len(cells)) if weights is None else torch.cat([*weights])[sources]
        flat = like.new_zeros(int(sizes.sum())).index_copy(0, cells, values)
        parts = zip(flat.split(sizes.tolist()), shapes.tolist(), strict=True)
        self.matrices = [part.view(self.size, *shape) for part, shape in parts]
        self.readers = readers.by_site(sent_readers)
        self.embedding, *self.writers = writers.by_site(sent_writers)

        embedding_edges = like.new_zeros(self.size * int(split.site_starts[-1]))
        embedding_edges = embedding_edges.index_copy(0, embedded_cells, values[embedded])
        by_layer = embedding_edges.view(self.size, -1)[:, :-1].unflatten(1, (graph.layers, -1))
        # [layers, C, 2, H]: the weight of the edges from the embedding to each head's q and k.
        sides = by_layer[..., : 2 * graph.heads].unflatten(2, (2, -1)).transpose(0, 1)
        self.sides = 1 - sides if complement else sides
        self.first_site = next(
            (site for site, members in enumerate(self.readers) if any(members.counts)),
            len(self.readers),
        )


class _SplitEdges(NamedTuple):
    """A circuit's edges, of which one into an unsplit head has become three."""

    readers: Edges
    writers: Edges
    origins: Edges  # each one's place in the circuit as it was given

    @classmethod
    def of(cls, graph: Graph, split: Graph, edges: Edges) -> _SplitEdges:
        readers, origins = graph.readers[edges], np.arange(len(edges))
        if not graph.split_qkv:
            origins, readers = np.nonzero(
                graph.reader_nodes[readers][:, None] == split.reader_nodes
            )
        return cls(readers, graph.writers[edges][origins], origins)


class _Used(NamedTuple):
    """The readers or the writers that have an edge."""

    used: list[Edges]  # by circuit, in order
    of_edges: Edges  # for all circuits' edges, the place of each one's in its `used`
    starts: Edges  # the first number of each site, and the end
    counts: Edges  # [sites, C]

    @classmethod
    def of(cls, numbers: Sequence[Edges], starts: Edges) -> _Used:
        used, places = zip(*(np.unique(own, return_inverse=True) for own in numbers), strict=True)
        counts = np.array([np.diff(own.searchsorted(starts)) for own in used]).T
        return cls(list(used), np.concatenate(places), starts, counts)

    def members(self, from_site_start: bool) -> Edges:
        """[3, all], the first fields of `Members`, site by site."""
        numbers = np.concatenate(self.used)
        circuits = np.repeat(np.arange(len(self.used)), [len(own) for own in self.used])
        places = np.concatenate([np.arange(len(own)) for own in self.used])
        sites = self.starts.searchsorted(numbers, side="right") - 1
        if from_site_start:
            places -= (self.counts.cumsum(0) - self.counts)[sites, circuits]
        found = np.stack([circuits, numbers - self.starts[sites], places])
        return found[:, np.argsort(sites, kind="stable")]

    def by_site(self, members: Tensor) -> list[Members]:
        parts = zip(
            members.split(self.counts.sum(1).tolist(), 1), self.counts.tolist(), strict=True
        )
        return [Members(part[0], part[1], part[2], counts) for part, counts in parts]
