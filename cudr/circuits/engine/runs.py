"""One chunk of pairs, ready to be patched: its prefix, both plain runs and the metric."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cudr.circuits.engine.ablations import Means, ablated
from cudr.circuits.engine.nodes import NodesPatched
from cudr.circuits.engine.patched import KeepOnly, PatchIn
from cudr.circuits.engine.tails import COUNTERFACTUAL, ORIGINAL, Tails
from cudr.circuits.engine.traces import Recording, Trace
from cudr.circuits.engine.wiring import Wiring
from cudr.circuits.graph import Graph
from cudr.circuits.metrics import Answers, Metric, Readout
from cudr.circuits.options import Ablation, Protocol
from cudr.errors import InputError
from cudr.nn.transformer import Transformer
from cudr.pairs.types import TokenPair


class Run(NamedTuple):
    trace: Trace
    states: Tensor  # [1, B, D], the normed stream at the end of each prompt
    taps: Sequence[Tensor] = ()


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
        self.answers = Answers(pairs, transformer.device)
        self._plain: dict[float, Run] = {}
        self._donors: dict[int, Trace] = {}

    def sides(self, side: float, circuits: int = 1) -> Tensor:
        """[layers, C, 2, H], with every head's q and k on one side; see `tails`."""
        blocks = self.tails.transformer.blocks
        return self.tails.embeddings.new_full((len(blocks), circuits, 2, blocks[0].heads), side)

    def record(self, side: float, sides: Tensor, transformer: Transformer) -> Run:
        """Run on an embedding between the counterfactual (0) and the original (1) one.

        A plain run is kept, so that it is not made again.
        """
        counterfactual, original = self.tails.embeddings.split(1)
        embedding = torch.lerp(counterfactual, original, side)
        embedding.requires_grad_(torch.is_grad_enabled())
        recording = Recording(transformer, self.tails, embedding, sides)
        states = recording.final_states()
        if side in (COUNTERFACTUAL, ORIGINAL):
            self._plain.setdefault(side, Run(recording.trace, states.detach()))
        return Run(recording.trace, states, recording.taps)

    @torch.no_grad()
    def plain(self, side: int) -> Run:
        """The counterfactual or the original run."""
        if side not in self._plain:
            self.record(side, self.sides(side), self.tails.transformer)
        return self._plain[side]

    @torch.no_grad()
    def donor(self, side: int) -> Trace:
        """What a patched edge carries in place of this run's value."""
        trace = self.plain(side).trace
        if self.ablation != "per_example" and side not in self._donors:
            self._donors[side] = ablated(self.tails, trace, self.means[side])
        return self._donors.get(side, trace)

    def for_keep_only(self) -> Self:
        """Let go of the original run's inner values, of which `KeepOnly` needs none."""
        trace, states, _ = self.plain(ORIGINAL)
        self._plain[ORIGINAL] = Run(Trace(trace.embedding), states)
        return self

    def patched(self, wiring: Wiring, protocol: Protocol) -> Tensor:
        """The final states [C, B, D] under each circuit."""
        host, donor = ORIGINAL, COUNTERFACTUAL
        if protocol == "patch_in":
            host, donor = donor, host
        sides = wiring.sides if self.ablation == "per_example" else self.sides(host, wiring.size)
        formula = KeepOnly if wires_live_edges(protocol, wiring.complement) else PatchIn
        run = formula(self.tails, wiring, sides, self.plain(host).trace, self.donor(donor))
        return run.final_states()

    def nodes_patched(self, graph: Graph, patched: NDArray[np.bool_], host: int) -> Tensor:
        """The final states [C, B, D], where the nodes marked in [C, writers] give the donor's."""
        traces = self.plain(host).trace, self.donor(ORIGINAL - host)
        return NodesPatched(self.tails, graph, patched, self.sides(host), *traces).final_states()

    def measure(self, states: Tensor) -> Tensor:
        """The metric, [C, B]."""
        return self._measured(self._readout(states), states)

    def outcomes(self, states: Tensor) -> Tensor:
        """[C, B, 2]: the logit difference, and the metric."""
        readout = self._readout(states)
        return torch.stack([readout.logit_diff, self._measured(readout, states)], -1)

    def _readout(self, states: Tensor) -> Readout:
        unembed = self.tails.transformer.unembed
        return Readout(unembed, self.answers, states, lambda: self.plain(ORIGINAL).states)

    def _measured(self, readout: Readout, states: Tensor) -> Tensor:
        values = self.metric(readout)
        if not isinstance(values, Tensor) or values.shape != states.shape[:2]:
            raise InputError(
                "A metric must return a tensor with one number for each circuit and pair, here "
                f"{list(states.shape[:2])}, and not {list(getattr(values, 'shape', []))}."
            )
        if states.requires_grad and not values.requires_grad:
            raise InputError("The metric has no gradient, which scoring edges needs.")
        return values


def wires_live_edges(protocol: Protocol, complement: bool) -> bool:
    """Whether the wired edges are those that run live, and not those that carry a donor's value."""
    return protocol == ("patch_in" if complement else "keep_only")
