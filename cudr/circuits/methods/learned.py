"""The default method: a ranking that does not saturate, refined by learned masks.

1. A quarter of the discovery pairs is kept back, for the choice of the circuit's size.
2. The discourse relations of one framework first learn one shared circuit. Each relation's own
   then starts from it and needs few steps. Any other task starts from its own ranking.
3. Edges are put off until they lie on a path from the input to the output.
4. A tested circuit that is larger than any which the masks were trained for is balanced.
5. Sizes are tried from small to large, until one does the task alone on the pairs kept back.

One process learns each circuit whole, so the result does not depend on their number.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest

import numpy as np
import torch
from torch import Tensor

from cudr.circuits.engine.attribution import gradients_allowed
from cudr.circuits.graph import Edges
from cudr.circuits.methods.balancing import balanced
from cudr.circuits.methods.base import Method, Scores, register_method
from cudr.circuits.methods.mask_batches import MaskBatches
from cudr.circuits.methods.mask_training import first_ranking, refined
from cudr.circuits.ranks import Ranks
from cudr.circuits.results import ENOUGH_RECOVERY, METRIC
from cudr.circuits.statistics.estimates import usable_gap
from cudr.circuits.statistics.selection import ranking
from cudr.pairs.samples import held_out
from cudr.pairs.types import BIAS, CONTROL, Sample, TokenPair

_KEPT_BACK = 1 / 4
_SHARED_PAIRS = 128
_SIZES_TRIED = 24  # evenly spaced on a log scale, from 5 edges to all candidates
_SIZES_AT_ONCE = 4


@register_method("learned")
class Learned(Method):
    title = "integrated gradients refined by learned masks"
    estimates_effects = False
    fits_pairs = True

    @gradients_allowed()
    def score_all(self, samples: Sequence[Sample], ranks: Ranks) -> list[Scores]:
        parts = [self._split(sample) for sample in samples]
        shared = self._shared_circuits(samples, [training for training, _ in parts], ranks)
        scores, tried = [], []
        work = zip(parts, shared, strict=True)
        for ((training, kept_back), start), mine in ranks.dealt(list(work), "Learning circuits"):
            order = self._learn(training, start) if mine else None
            scores.append(self._as_scores(order))
            tried.append(self._try_sizes(kept_back, order))
        return [
            Scores(
                edges,
                sizes_tried=sizes[:, sizes[0] > 0],
                shared=np.empty(0) if start is None else self._as_scores(start).numpy(),
            )
            for edges, sizes, start in zip(
                ranks.total(scores), ranks.total(tried), shared, strict=True
            )
        ]

    def _split(self, sample: Sample) -> tuple[list[TokenPair], Sample]:
        """The pairs to train on, in a random order, and those to choose the size on."""
        generator = np.random.default_rng([self.seed, sample.repeat])
        training, kept_back = held_out(sample.clusters, _KEPT_BACK, generator)
        kept_back, pairs, clusters = kept_back or training, sample.pairs, sample.clusters
        return [pairs[at] for at in training], Sample(
            sample.task,
            sample.repeat,
            [pairs[at] for at in kept_back],
            [clusters[at] for at in kept_back],
            [],
        )

    def _shared_circuits(
        self, samples: Sequence[Sample], training: Sequence[list[TokenPair]], ranks: Ranks
    ) -> list[Edges | None]:
        """For each sample, the ranking that it shares with the other relations of its repeat."""
        groups: dict[tuple[str, int], list[int]] = {}
        for index, (task, repeat, *_) in enumerate(samples):
            if task.sense and task.framework not in (CONTROL, BIAS):
                groups.setdefault((task.framework, repeat), []).append(index)
        several = [members for members in groups.values() if len(members) > 1]
        scores = []
        for members, mine in ranks.dealt(several, "Learning shared circuits"):
            in_turn = chain(*zip_longest(*(training[index] for index in members)))
            pairs = [pair for pair in in_turn if pair][:_SHARED_PAIRS]
            scores.append(self._as_scores(self._learn(pairs, None) if mine else None))
        orders = zip(several, map(ranking, ranks.total(scores)), strict=True)
        by_sample = {index: order for members, order in orders for index in members}
        return [by_sample.get(index) for index in range(len(samples))]

    def _learn(self, pairs: Sequence[TokenPair], start: Edges | None) -> Edges:
        settings = self.settings.masks
        batches = MaskBatches(self.engine, pairs, settings.batch_size)
        first = first_ranking(batches) if start is None else start
        order = refined(batches, first, settings, was_learned=start is not None)
        order = self.engine.graph.connected_order(order, self.engine.needs_input)
        _, largest, _ = settings.extent(len(order))
        return balanced(batches, order, largest, self.settings.tested_sizes(len(order)))

    def _as_scores(self, order: Edges | None) -> Tensor:
        """The log of the number of edges over the rank. Another process's work counts as zero."""
        count = len(self.engine.graph)
        scores = torch.zeros(count)
        if order is not None:
            scores[order] = ((count + 1) / torch.arange(1, count + 1).double()).log().float()
        return scores

    def _try_sizes(self, sample: Sample, order: Edges | None) -> Tensor:
        """[2, sizes]: each size up to the first that is enough, and its recovery; then zeros."""
        tried = torch.zeros(2, _SIZES_TRIED)
        for column, found in enumerate(() if order is None else self._recoveries(sample, order)):
            tried[:, column] = torch.tensor(found)
            if tried[1, column] >= ENOUGH_RECOVERY:
                break
        return tried

    def _recoveries(self, sample: Sample, order: Edges) -> Iterator[tuple[int, float]]:
        pairs, sizes = sample.pairs, self._connected_sizes(order)
        _, clusters = np.unique(sample.clusters, return_inverse=True)
        for start in range(0, len(sizes), _SIZES_AT_ONCE):
            some = sizes[start : start + _SIZES_AT_ONCE]
            outcomes = self.engine.evaluate(pairs, [("keep_only", order[:k]) for k in (0, *some)])
            _, full, empty, *circuits = outcomes[..., METRIC].numpy()
            # Where the two runs do not clearly differ, no circuit has anything to recover.
            is_usable = usable_gap(full - empty, clusters, self.settings.metric_name)
            for size, kept in zip(some, circuits, strict=True):
                yield size, float((kept - empty).sum() / (full - empty).sum()) if is_usable else 0.0

    def _connected_sizes(self, order: Edges) -> list[int]:
        """Sizes at which no edge dangles. One that cuts a path in two grows until it is whole."""
        graph, sizes = self.engine.graph, set()
        *_, candidates = self.settings.masks.extent(len(graph))
        for size in np.geomspace(min(5, candidates), candidates, _SIZES_TRIED).round().astype(int):
            while not graph.connected(order[:size], self.engine.needs_input).all():
                size += 1
            sizes.add(int(size))
        return sorted(sizes)
