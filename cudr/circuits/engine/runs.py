"""One chunk of pairs, ready to be patched: its prefix, both plain runs and the metric."""

from collections.abc import Sequence

import torch
from torch import Tensor

from cudr.circuits.engine.ablations import Means, ablated
from cudr.circuits.engine.patched import Patch, Trace, forward
from cudr.circuits.engine.tails import COUNTERFACTUAL, ORIGINAL, Tails
from cudr.circuits.engine.wiring import Wiring
from cudr.circuits.metrics import Answers
from cudr.circuits.options import Ablation, Metric, Protocol
from cudr.nn.transformer import Transformer
from cudr.pairs.types import TokenPair


class Runs:
    def __init__(
        self,
        transformer: Transformer,
        pairs: Sequence[TokenPair],
        metric: Metric,
        ablation: Ablation,
        means: Means,
    ) -> None:
        self.pairs, self.metric, self.ablation, self.means = pairs, metric, ablation, means
        # A mean or a zero differs from the run at every position, so no prefix can be skipped.
        self.tails = Tails(transformer, pairs, share_prefix=ablation == "per_example")
        with torch.no_grad():
            self.answers = Answers(transformer.unembed, pairs)
        self._plain: dict[float, tuple[Trace, Tensor]] = {}
        self._donors: dict[int, Trace] = {}

    def sides(self, side: float, circuits: int = 1) -> Tensor:
        blocks = self.tails.transformer.blocks
        return self.tails.embeddings.new_full((len(blocks), circuits, 2, blocks[0].heads), side)

    def record(self, side: float, sides: Tensor) -> tuple[Trace, Tensor]:
        """Run on an embedding between the counterfactual (0) and the original (1) one.

        Under autograd the trace has taps. A plain run is kept, so that it is not made again.
        """
        embedding = torch.lerp(self.tails.embeddings[:1], self.tails.embeddings[1:], side)
        trace = Trace(embedding.requires_grad_(torch.is_grad_enabled()))
        states = forward(self.tails, sides, trace)
        if side in (COUNTERFACTUAL, ORIGINAL):
            kept = Trace(embedding.detach(), trace.outputs, trace.streams, trace.qkv)
            self._plain[side] = kept, states.detach()
        return trace, states

    @torch.no_grad()
    def plain(self, side: int) -> tuple[Trace, Tensor]:
        """The counterfactual or the original run, and its final states."""
        if side not in self._plain:
            self.record(side, self.sides(side))
        return self._plain[side]

    @torch.no_grad()
    def donor(self, side: int) -> Trace:
        """What a patched edge carries in place of this run's value."""
        trace = self.plain(side)[0]
        if self.ablation != "per_example" and side not in self._donors:
            self._donors[side] = ablated(self.tails, trace, self.means[side])
        return self._donors.get(side, trace)

    def patched(self, wiring: Wiring, protocol: Protocol) -> Tensor:
        """The final states [C, B, D] under each circuit."""
        host = ORIGINAL if protocol == "keep_only" else COUNTERFACTUAL
        sides = wiring.sides if self.ablation == "per_example" else self.sides(host, wiring.size)
        keep_only = (protocol == "keep_only") != wiring.complement
        patch = Patch(wiring, self.plain(host)[0], self.donor(1 - host), keep_only)
        return forward(self.tails, sides, patch)

    def measure(self, states: Tensor) -> Tensor:
        original = self.plain(ORIGINAL)[1] if self.metric == "kl" else states
        return self.answers.measure(self.metric, states, original)

    def outcomes(self, states: Tensor) -> Tensor:
        """[C, B, 2]: the logit difference, and the chosen metric."""
        return torch.stack([self.answers.logit_diff(states), self.measure(states)], -1)
