"""The one forward pass over the tails, under any batch of circuits.

A host run is computed live, and a donor run is cached. A writer's gap is its live output less the
donor's. Under either protocol, a reader gets a shared stream plus the gaps on its circuit edges:

    patch_in    the live stream  - gaps    (the circuit's edges carry the donor's values)
    keep_only   the donor stream + gaps    (all other edges do)

So readers without an edge share one matrix product, and under `keep_only` no work is done for a
node that nothing reads. Either formula on the edges that a circuit lacks equals the other on those
that it has, so no circuit needs more than half of all edges wired.
"""

from torch import Tensor

from cudr.circuits.engine.gaps import gaps_for
from cudr.circuits.engine.tails import Tails
from cudr.circuits.engine.traces import Trace
from cudr.circuits.engine.wiring import Wiring
from cudr.circuits.graph import attention_site, mlp_site
from cudr.nn.transformer import Block, ForwardPass


class _PatchedPass(ForwardPass):
    """What the two formulas share. `sides` is [layers, C, 2, H]; see `tails`."""

    sign: int  # with which a reader takes the gaps

    def __init__(self, tails: Tails, wiring: Wiring, sides: Tensor, host: Trace, donor: Trace):
        super().__init__(tails.transformer, host.embedding)
        self.tails, self.wiring, self.sides = tails, wiring, sides
        self.host, self.donor = host, donor
        self.gaps = gaps_for(wiring, host.embedding)
        gap = host.embedding - donor.embedding
        self.gaps.add(wiring.embedding, gap.expand(len(wiring.embedding.numbers), -1, -1))

    def final_states(self) -> Tensor:
        """The normed stream at the end of each prompt, [C, B, D]."""
        self.run_layers()
        output_site = len(self.wiring.writers)
        final = self._read_stream(output_site, self._output_stream())
        return self.transformer.final_norm(final.index_select(1, self.tails.last))

    def _output_stream(self) -> Tensor:
        return self.stream

    def _read_stream(self, site: int, shared: Tensor) -> Tensor:
        """What an MLP or the output reads under each circuit, [C, N, D]."""
        shared, readers = self._for_all(shared), self.wiring.readers[site]
        if not any(readers.counts):
            return shared
        inputs = self.gaps.read(site, shared, self.sign, lambda inputs, _: inputs)
        return shared.index_copy(0, readers.circuits, inputs)

    def _run_heads(self, layer: int, block: Block, shared: Tensor, shared_qkv: Tensor) -> Tensor:
        """The heads' outputs [C, N, H, E], where only readers with an edge get a q, k or v anew."""
        site, qkv = attention_site(layer), self._for_all(shared_qkv)
        circuits, readers, _, counts = self.wiring.readers[site]
        if any(counts):
            anew = self.gaps.read(site, self._for_all(shared), self.sign, block.read)
            qkv = qkv.clone()
            qkv[circuits, :, readers] = anew
        return self.tails.attend(layer, block, qkv, self.sides[layer])

    def _add_head_gaps(self, site: int, block: Block, outputs: Tensor) -> None:
        writers = self.wiring.writers[site]
        if any(writers.counts):
            gaps = self._for_all(outputs - self.donor.outputs[site])
            chosen = gaps[writers.circuits, :, writers.numbers]
            self.gaps.add(writers, block.write(chosen, writers.numbers))

    def _for_all(self, x: Tensor) -> Tensor:
        return x.expand(self.wiring.size, *x.shape[1:])


class KeepOnly(_PatchedPass):
    """Readers get the donor's stream and the gaps on their edges. No live stream is needed."""

    sign = 1

    def attention(self, layer: int, block: Block) -> None:
        site = attention_site(layer)
        if any(self.wiring.writers[site].counts):
            outputs = self._run_heads(layer, block, self.donor.streams[site], self.donor.qkv[layer])
            self._add_head_gaps(site, block, outputs)

    def mlp(self, layer: int, block: Block, stream: Tensor) -> None:
        site = mlp_site(layer)
        writers = self.wiring.writers[site]
        if any(writers.counts):
            inputs = self._read_stream(site, self.donor.streams[site])[writers.circuits]
            output = self.tails.mlp(layer, block, inputs)
            self.gaps.add(writers, output - self.donor.outputs[site])

    def _output_stream(self) -> Tensor:
        return self.donor.streams[-1]


class PatchIn(_PatchedPass):
    """Readers get the live stream less the gaps on their edges.

    Up to the first patched reader, the live run is the host's cached one.
    """

    sign = -1

    def attention(self, layer: int, block: Block) -> None:
        site, host = attention_site(layer), self.host
        if site < self.wiring.first_site:
            outputs = host.outputs[site]
            self.stream = host.streams[attention_site(layer + 1)] - host.outputs[mlp_site(layer)]
        else:
            qkv = host.qkv[layer] if site == self.wiring.first_site else block.qkv(self.stream)
            outputs = self._run_heads(layer, block, self.stream, qkv)
            self.stream = self.stream + block.write_all(outputs)
        self._add_head_gaps(site, block, outputs)

    def mlp(self, layer: int, block: Block, stream: Tensor) -> None:
        site = mlp_site(layer)
        if site < self.wiring.first_site:
            output = self.host.outputs[site]
        else:
            output = self.tails.mlp(layer, block, self._read_stream(site, stream))
        self.stream = self.stream + output
        writers = self.wiring.writers[site]
        self.gaps.add(writers, self._for_all(output)[writers.circuits] - self.donor.outputs[site])
