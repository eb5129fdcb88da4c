"""How many pairs and circuits fit in a memory budget, worked out from tensor shapes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch

from cudr.nn.transformer import Transformer

_FLOAT = 4
_CPU_BUDGET = 0.8e9
# Past this many rows a CPU gains no more from batching, and the activations leave its cache.
_CPU_ROWS = 700


class MaskPlan(NamedTuple):
    parts: list[slice]  # of the batch, each of which is one pass
    peak: int  # bytes
    rereads: bool  # see `Wiring`


@dataclass(frozen=True)
class Footprint:
    layers: int
    heads: int
    key_heads: int
    head_width: int
    width: int
    mlp_width: int
    vocabulary: int  # 0 where the metric needs no full logits
    weight_bytes: int

    @classmethod
    def of(cls, transformer: Transformer, full_logits: bool = False) -> Self:
        block = transformer.blocks[0]
        return cls(
            layers=len(transformer.blocks),
            heads=block.heads,
            key_heads=block.key_heads,
            head_width=block.head_width,
            width=transformer.width,
            mlp_width=block.mlp.down.weight.shape[1],
            vocabulary=transformer.vocabulary if full_logits else 0,
            weight_bytes=transformer.dtype.itemsize,
        )

    def per_head_weights(self) -> int:
        """The attention weights, copied once into a layout by head."""
        return 4 * self.layers * self.heads * self.head_width * self.width * self.weight_bytes

    def held(self, prefix: int, tail: int, traces: int = 2) -> int:
        """The bytes of one pair's prefix and its plain runs."""
        trace = self.layers * (3 * self.width + 4 * self.heads * self.head_width) * _FLOAT
        return prefix * self._cache() * self.weight_bytes + tail * traces * trace

    def pair(self, prefix: int, tail: int) -> int:
        """The peak bytes for one pair during attribution, which needs more than one circuit."""
        # Under autograd a cache of narrow weights is also held in float32.
        for_prefix = self._layer(prefix) + (self._cache() if self.weight_bytes < _FLOAT else 0)
        for_tail = self.layers * self._layer(prefix + tail) + self._writers_and_readers()
        working = prefix * for_prefix + tail * for_tail + 4 * self.vocabulary
        return self.held(prefix, tail) + working * _FLOAT

    def masked(self, prefix: int, tail: int, rereads: bool = False) -> int:
        """The peak bytes for one pair in a step of mask learning.

        Beyond what attribution holds, autograd makes a gradient for each writer's gap. It keeps
        each head reader's input too, unless it `rereads` them, a layer at a time.
        """
        inputs = 3 * self.heads * self.width * (1 if rereads else self.layers)
        return self.pair(prefix, tail) + tail * (inputs + self._writers_and_readers()) * _FLOAT

    def mask_plan(self, cuts: Sequence[tuple[int, int]], budget: float) -> MaskPlan:
        """For a batch of pairs with these prefixes and tails."""
        # Autograd keeps a copy of the weights of the heads that are read, which may be all.
        fixed = self.per_head_weights()
        # Reading again costs time, so it is left for a pair that would overrun both budgets.
        rereads = any(fixed + self.masked(*cut) > 2 * budget for cut in cuts)
        fixed //= self.layers if rereads else 1
        costs = [self.masked(*cut, rereads) for cut in cuts]
        parts = list(chunks(costs, max(budget - fixed, budget / 2)))
        return MaskPlan(parts, fixed + max(sum(costs[part]) for part in parts), rereads)

    def circuit(self, prefix: int, tail: int) -> int:
        """The peak bytes for one pair under one more circuit, however many edges it has."""
        per_token = self._writers_and_readers() + self._layer(prefix + tail)
        return (tail * per_token + 3 * self.vocabulary) * _FLOAT

    def _cache(self) -> int:
        return 2 * self.layers * self.key_heads * self.head_width

    def _layer(self, keys: int) -> int:
        return 10 * self.width + 3 * self.mlp_width + 3 * self.heads * keys

    def _writers_and_readers(self) -> int:
        return (1 + self.layers * (self.heads + 1) + 3 * 3 * self.heads) * self.width


def default_budget(device: torch.device, footprint: Footprint) -> float:
    """Bytes beside the weights: half of what they leave free on a GPU, or a laptop's share."""
    if device.type != "cuda":
        return _CPU_BUDGET
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return (torch.cuda.mem_get_info(device)[0] + cached - footprint.per_head_weights()) / 2


def chunks(costs: Sequence[int], budget: float) -> Iterator[slice]:
    """Runs of like size whose costs fit the budget. An item that exceeds it goes alone.

    >>> [(part.start, part.stop) for part in chunks([4, 4, 4, 20, 1], budget=9)]
    [(0, 2), (2, 3), (3, 4), (4, 5)]
    """
    share = sum(costs) / -(-sum(costs) // max(budget, 1)) if costs else 0
    start = total = 0
    for index, cost in enumerate(costs):
        if total and (total + cost > budget or total >= share):
            yield slice(start, index)
            start, total = index, 0
        total += cost
    if costs:
        yield slice(start, len(costs))


def circuits_at_once(each: int, tokens: int, budget: float, device: torch.device) -> int:
    fitting = int(budget // each)
    return max(1, min(fitting, _CPU_ROWS // tokens) if device.type == "cpu" else fitting)
