"""The pass over the tails in which whole heads and MLPs give a donor's output.

That equals patching all of a node's outgoing edges, and needs no input of its own for each reader.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from cudr.circuits.engine.tails import Tails
from cudr.circuits.engine.traces import Trace
from cudr.circuits.graph import Graph, attention_site, mlp_site
from cudr.nn.transformer import Block, ForwardPass


class NodesPatched(ForwardPass):
    """`patched` [C, writers] marks each circuit's patched nodes. `sides` is the host's."""

    def __init__(
        self,
        tails: Tails,
        graph: Graph,
        patched: NDArray[np.bool_],
        sides: Tensor,
        host: Trace,
        donor: Trace,
    ) -> None:
        super().__init__(tails.transformer, host.embedding)
        self.tails, self.sides, self.host, self.donor = tails, sides, host, donor
        by_site = np.split(patched, graph.writer_starts, axis=1)[1:-1]
        # Up to its first patched node, the live run is the host's cached one.
        self.first_site = next((s for s, marks in enumerate(by_site) if marks.any()), len(by_site))
        self.is_whole = [marks.all() for marks in by_site]
        marks = torch.as_tensor(patched, device=host.embedding.device)
        self.marks = marks.tensor_split(graph.writer_starts.tolist(), 1)[1:-1]

    def final_states(self) -> Tensor:
        """The normed stream at the end of each prompt, [C, B, D]."""
        final = self.run_layers().index_select(1, self.tails.last)
        return self.transformer.final_norm(final.expand(len(self.marks[0]), -1, -1))

    def attention(self, layer: int, block: Block) -> None:
        site = attention_site(layer)
        if site < self.first_site:
            after_layer = self.host.streams[attention_site(layer + 1)]
            self.stream = after_layer - self.host.outputs[mlp_site(layer)]
            return
        live = self.host.outputs[site]
        if self._runs_live(site):
            live = self.tails.attend(layer, block, block.qkv(self.stream), self.sides[layer])
        outputs = torch.where(self.marks[site][:, None, :, None], self.donor.outputs[site], live)
        self.stream = self.stream + block.write_all(outputs)

    def mlp(self, layer: int, block: Block, stream: Tensor) -> None:
        site = mlp_site(layer)
        output = self.host.outputs[site]
        if self._runs_live(site):
            output = self.tails.mlp(layer, block, stream)
        if site >= self.first_site:
            output = torch.where(self.marks[site][:, None], self.donor.outputs[site], output)
        self.stream = self.stream + output

    def _runs_live(self, site: int) -> bool:
        return site > self.first_site and not self.is_whole[site]
