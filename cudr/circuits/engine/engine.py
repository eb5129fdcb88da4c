"""Scores and patched runs for any number of pairs and circuits, within a memory budget."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from cudr.circuits.engine import memory
from cudr.circuits.engine.ablations import NO_MEANS, Means, position_means
from cudr.circuits.engine.attribution import Attribution, attribute, gradients_allowed
from cudr.circuits.engine.runs import Runs, wires_live_edges
from cudr.circuits.engine.tails import COUNTERFACTUAL, ORIGINAL, SIDES, cut
from cudr.circuits.engine.wiring import Wiring
from cudr.circuits.graph import Edges, Graph
from cudr.circuits.metrics import find_metric, logit_diff
from cudr.circuits.options import Analysis, Intervention, Protocol
from cudr.circuits.results import METRIC, PLAIN_RUNS
from cudr.nn.transformer import Transformer
from cudr.nn.verification import checked_description
from cudr.pairs.types import TokenPair

_Batches = Iterator[tuple[list[int], Tensor]]  # some circuits' numbers, and their final states


class _Form(NamedTuple):
    protocol: Protocol
    complement: bool


class Engine:
    """Patches an unmodified Hugging Face model. Build a new one when the weights have changed.

    Methods that take `pairs` and `share` work on `pairs[share]`, which is one process's part;
    a mean ablation is taken over all of `pairs`.
    """

    @gradients_allowed()
    def __init__(self, model: Any, settings: Analysis | None = None) -> None:
        settings = settings or Analysis()
        self.transformer = checked_description(model).frozen()
        self.metric, self.ablation = find_metric(settings.metric), settings.ablation
        self.footprint = memory.Footprint.of(self.transformer, self.metric is not logit_diff)
        self.graph = graph_of(self.transformer, settings.split_qkv)
        default = memory.default_budget(self.transformer.device, self.footprint)
        self.budget = settings.memory_gb * 1e9 if settings.memory_gb else default
        self._last: Runs | None = None

    @gradients_allowed()
    def attribute(
        self,
        pairs: Sequence[TokenPair],
        points: Sequence[float] = (COUNTERFACTUAL,),
        share: slice = slice(None),
        relevance: bool = False,
    ) -> Attribution:
        """Scores summed over the share and divided by the number of all pairs, on the CPU.

        `points` and `relevance` are those of `attribution.attribute`.
        """
        edges = torch.zeros(len(self.graph), dtype=torch.float64)
        positions = edges.new_zeros(len(self.graph.writer_names), self._longest_tail(pairs))
        for runs in self.prepare(pairs, share):
            found = attribute(runs, self.graph, points, relevance)
            edges += found.edges.cpu()
            positions[:, : found.positions.shape[1]] += found.positions.cpu()
            del runs  # or two chunks would be alive while the next is made
        return Attribution(edges / len(pairs), positions / len(pairs))

    @gradients_allowed()
    def evaluate(
        self,
        pairs: Sequence[TokenPair],
        circuits: Sequence[tuple[Intervention, Edges]],
        share: slice = slice(None),
    ) -> Tensor:
        """[2 + circuits, pairs, 2] on the CPU, with zeros outside the share.

        The first two rows are the plain counterfactual and original runs. The last axis holds the
        logit difference and the engine's metric.
        """
        distinct: dict[tuple[_Form, bytes], int] = {}
        rows = list(SIDES)
        for circuit in circuits:
            form, edges = self._cheapest(*circuit)
            rows.append(PLAIN_RUNS + distinct.setdefault((form, edges.tobytes()), len(distinct)))
        unique = [(form, np.frombuffer(edges, np.int64)) for form, edges in distinct]
        return self._over_chunks(pairs, share, len(unique), partial(self._patch_edges, unique))[
            rows
        ]

    @gradients_allowed()
    def evaluate_nodes(
        self,
        pairs: Sequence[TokenPair],
        circuits: Sequence[tuple[Intervention, Edges]],
        share: slice = slice(None),
    ) -> Tensor:
        """The same for circuits of whole heads and MLPs. The embedding is never patched."""
        return self._over_chunks(pairs, share, len(circuits), partial(self._patch_nodes, circuits))

    @gradients_allowed()
    def attention(self, pairs: Sequence[TokenPair]) -> Tensor:
        """[all heads, pairs, positions] on the CPU, from the last token of the original prompt."""
        length, parts = max(len(pair.original) for pair in pairs), []
        for runs in self.prepare(pairs):
            layers = enumerate(
                zip(self.transformer.blocks, runs.plain(ORIGINAL).trace.qkv, strict=True)
            )
            found = [runs.tails.last_attention(layer, *both, length) for layer, both in layers]
            parts.append(torch.cat(found).cpu())
        return torch.cat(parts, 1)

    def exact_effects(
        self, pairs: Sequence[TokenPair], edges: Edges, share: slice = slice(None)
    ) -> Tensor:
        """The paper's Eq. 1: the mean change in the metric when one edge alone is patched in."""
        circuits: list[tuple[Intervention, Edges]] = [("patch_in", edge) for edge in edges[:, None]]
        metric = self.evaluate(pairs, circuits, share)[..., METRIC]
        return (metric[PLAIN_RUNS:] - metric[COUNTERFACTUAL]).mean(1)

    def prepare(self, pairs: Sequence[TokenPair], share: slice = slice(None)) -> Iterator[Runs]:
        """The share in order, in chunks that fit the budget."""
        mine = pairs[share]
        means = self.means(pairs) if mine else NO_MEANS
        return (self.runs(mine[part], means) for part in self.chunks(mine))

    def chunks(self, pairs: Sequence[TokenPair]) -> Iterator[slice]:
        return memory.chunks([self.footprint.pair(*self.cut(pair)) for pair in pairs], self.budget)

    def runs(self, pairs: Sequence[TokenPair], means: Means = NO_MEANS) -> Runs:
        """One chunk. The last one is kept, so that more work on its pairs shares its prefix."""
        if self._last is None or self._last.pairs != list(pairs) or self._last.means is not means:
            self.forget()
            self._last = self.new_runs(pairs, means)
        return self._last

    def new_runs(self, pairs: Sequence[TokenPair], means: Means = NO_MEANS) -> Runs:
        return Runs(self.transformer, list(pairs), self.metric, self.ablation, means)

    @property
    def needs_input(self) -> bool:
        """Whether a path must start at the input to carry anything. An ablation acts everywhere."""
        return self.ablation == "per_example"

    def forget(self) -> None:
        self._last = None

    def means(self, pairs: Sequence[TokenPair]) -> Means:
        if self.ablation != "mean":
            return NO_MEANS
        chunks = (self.runs(pairs[part]) for part in self.chunks(pairs))
        plain = ((runs.tails, [runs.plain(side).trace for side in SIDES]) for runs in chunks)
        return position_means(plain, self._longest_tail(pairs))

    def cut(self, pair: TokenPair) -> tuple[int, int]:
        return cut(pair, share_prefix=self.ablation == "per_example")

    def _over_chunks(
        self,
        pairs: Sequence[TokenPair],
        share: slice,
        count: int,
        patch: Callable[[Runs], _Batches],
    ) -> Tensor:
        """The outcomes of both plain runs, and of the `count` circuits that `patch` runs."""
        outcomes = torch.zeros(PLAIN_RUNS + count, len(pairs), 2, dtype=torch.float64)
        parts = []
        for runs in self.prepare(pairs, share):
            ends = torch.cat([runs.plain(side).states for side in SIDES])
            part = ends.new_empty(len(outcomes), len(runs.pairs), 2)
            part[:PLAIN_RUNS] = runs.outcomes(ends)
            for numbers, states in patch(runs):
                part[[PLAIN_RUNS + number for number in numbers]] = runs.outcomes(states)
            parts.append(part.cpu())
            del runs  # or two chunks would be alive while the next is made
        if parts:
            outcomes[:, share] = torch.cat(parts, 1).double()
        return outcomes

    def _patch_edges(self, circuits: list[tuple[_Form, Edges]], runs: Runs) -> _Batches:
        for form in dict(circuits):
            chosen = {at: edges for at, (own, edges) in enumerate(circuits) if own == form}
            for numbers in self._together(chosen, runs):
                edges = [chosen[number] for number in numbers]
                wiring = Wiring(
                    self.graph, edges, runs.tails.embeddings, complement=form.complement
                )
                yield numbers, runs.patched(wiring, form.protocol)

    def _patch_nodes(self, circuits: Sequence[tuple[Intervention, Edges]], runs: Runs) -> _Batches:
        writers = np.arange(len(self.graph.writer_names))
        by_host: dict[int, dict[int, Edges]] = {side: {} for side in SIDES}
        for at, (protocol, nodes) in enumerate(circuits):
            patched = np.setdiff1d(writers[1:], nodes) if protocol == "keep_only" else nodes
            by_host[COUNTERFACTUAL if protocol == "patch_in" else ORIGINAL][at] = patched
        for host, chosen in by_host.items():
            for numbers in self._together(chosen, runs):
                marks = np.array([np.isin(writers, chosen[number]) for number in numbers])
                yield numbers, runs.nodes_patched(self.graph, marks, host)

    def _together(self, circuits: dict[int, Edges], runs: Runs) -> Iterator[list[int]]:
        """Batches of circuits that begin at a like depth, since earlier layers are skipped."""
        each = sum(self.footprint.circuit(*self.cut(pair)) for pair in runs.pairs)
        tokens, device = len(runs.tails.cells), self.transformer.device
        at_once = memory.circuits_at_once(each, tokens, self.budget, device)
        order = sorted(circuits, key=lambda number: -circuits[number].min(initial=len(self.graph)))
        return (order[part] for part in memory.chunks([1] * len(order), at_once))

    def _cheapest(self, protocol: Intervention, edges: Edges) -> tuple[_Form, Edges]:
        """The fewest edges that give the same run; see `patched`."""
        edges, complement = np.unique(np.asarray(edges, np.int64)), False
        if protocol == "knock_out":  # which keeps only the edges that the circuit lacks
            protocol, complement = "keep_only", True
        if 2 * len(edges) > len(self.graph):
            edges, complement = np.delete(np.arange(len(self.graph)), edges), not complement
        # A dangling live edge changes nothing, unless a norm ties a layer's heads together.
        if wires_live_edges(protocol, complement) and not self.transformer.blocks[0].output_norm:
            edges = edges[self.graph.connected(edges, self.needs_input)]
        return _Form(protocol, complement), edges

    def _longest_tail(self, pairs: Sequence[TokenPair]) -> int:
        return max(self.cut(pair)[1] for pair in pairs)


def graph_of(transformer: Transformer, split_qkv: bool = True) -> Graph:
    blocks = transformer.blocks
    return Graph(len(blocks), blocks[0].heads, split_qkv, transformer.parallel)
