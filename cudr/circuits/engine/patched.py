"""The one forward pass over the tails, under any batch of circuits.

A host run is computed live, and a donor run is cached. A writer's gap is its live output less the
donor's. Under either protocol, a reader gets a shared stream plus the gaps on its circuit edges:

    patch_in    the live stream  - gaps    (the circuit's edges carry the donor's values)
    keep_only   the donor stream + gaps    (all other edges do)

So readers without an edge share one matrix product, and under `keep_only` no work is done for a
node that nothing reads. Either formula on the edges that a circuit lacks equals the other on those
that it has, so no circuit needs more than half of all edges wired.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from torch import Tensor

from cudr.circuits.engine.gaps import Gaps
from cudr.circuits.engine.tails import Tails
from cudr.circuits.engine.wiring import Wiring
from cudr.nn.transformer import Block, wide


@dataclass
class Trace:
    """A run without patches, by site."""

    embedding: Tensor  # [1, N, D]
    outputs: list[Tensor] = field(default_factory=list)  # [1, N, H, E] or, for an MLP, [1, N, D]
    streams: list[Tensor] = field(default_factory=list)  # [1, N, D] what each site reads
    qkv: list[Tensor] = field(default_factory=list)  # [1, N, 3H, E] by layer
    taps: list[Tensor] = field(default_factory=list)  # where the readers' gradients are taken


class Patch(NamedTuple):
    wiring: Wiring
    host: Trace
    donor: Trace
    keep_only: bool


def forward(tails: Tails, sides: Tensor, run: Trace | Patch) -> Tensor:
    """The normed final stream [C, B, D]. A `Trace` that holds only an embedding is filled in.

    `sides` is [layers, C, 2, H]; see `tails`.
    """
    state = _Recording(run) if isinstance(run, Trace) else _Patching(run)
    transformer = tails.transformer
    for layer, block in enumerate(transformer.blocks):
        site, before = 2 * layer, state.live
        if not state.skips(site, block):
            values = tails.attend(layer, state.head_inputs(site, block, before), sides[layer])
            state.write_heads(site, block, values)
        if not state.skips(site + 1, block):
            inputs = state.inputs(site + 1, before if transformer.parallel else state.live)
            state.write_mlp(site + 1, wide(block.mlp(block.mlp_norm(inputs))))
    final = state.inputs(2 * len(transformer.blocks), state.live)
    return transformer.final_norm(final.index_select(1, tails.last))


class _Recording:
    def __init__(self, trace: Trace) -> None:
        self.trace, self.live = trace, trace.embedding

    def skips(self, site: int, block: Block) -> bool:
        return False

    def head_inputs(self, site: int, block: Block, stream: Tensor) -> Tensor:
        qkv = block.qkv(stream)
        self.trace.qkv.append(qkv.detach())
        return self._tap(stream, qkv)

    def inputs(self, site: int, stream: Tensor) -> Tensor:
        # A view of its own has the gradient of this reader alone, without that of later ones.
        return self._tap(stream, stream.view_as(stream))

    def write_heads(self, site: int, block: Block, values: Tensor) -> None:
        self.trace.outputs.append(values.detach())
        self.live = self.live + block.output(values.flatten(2))

    def write_mlp(self, site: int, output: Tensor) -> None:
        self.trace.outputs.append(output.detach())
        self.live = self.live + output

    def _tap(self, stream: Tensor, tap: Tensor) -> Tensor:
        self.trace.streams.append(stream.detach())
        if tap.requires_grad:
            self.trace.taps.append(tap)
        return tap


class _Patching:
    def __init__(self, patch: Patch) -> None:
        self.wiring, self.host, self.donor, self.keep_only = patch
        self.sign = 1 if self.keep_only else -1
        self.live = self.host.embedding
        self.gaps = Gaps(self.wiring, self.live)
        gap = self.live - self.donor.embedding
        self.gaps.add(self.wiring.embedding, gap.expand(len(self.wiring.embedding.numbers), -1, -1))

    def skips(self, site: int, block: Block) -> bool:
        """Step over a site that need not be computed, and say whether it was one."""
        if self.keep_only:
            return not any(self.wiring.writers[site].counts)
        if site >= self.wiring.first_site:
            return False
        # Before the first patched reader, the live run is the host's cached one.
        output = self.host.outputs[site]
        if site % 2:
            self.write_mlp(site, output)
        else:
            self._add_head_gaps(site, block, output)
            self.live = self.host.streams[site + 2] - self.host.outputs[site + 1]
        return True

    def head_inputs(self, site: int, block: Block, live: Tensor) -> Tensor:
        if self.keep_only:
            stream, qkv = self.donor.streams[site], self.donor.qkv[site // 2]
        else:
            is_hosts = site == self.wiring.first_site
            stream, qkv = live, self.host.qkv[site // 2] if is_hosts else block.qkv(live)
        circuits, readers, counts = self.wiring.readers[site]
        if any(counts):
            inputs = self.gaps.inputs(site, self._for_all(stream), self.sign)
            qkv = self._for_all(qkv).clone()
            qkv[circuits, :, readers] = block.read(inputs, readers)
        return self._for_all(qkv)

    def inputs(self, site: int, live: Tensor) -> Tensor:
        stream = self._for_all(self.donor.streams[site] if self.keep_only else live)
        readers = self.wiring.readers[site]
        if any(readers.counts):
            stream = stream.index_copy(
                0, readers.circuits, self.gaps.inputs(site, stream, self.sign)
            )
        if self.keep_only and site < len(self.wiring.writers):
            return stream[self.wiring.writers[site].circuits]
        return stream

    def write_heads(self, site: int, block: Block, values: Tensor) -> None:
        self._add_head_gaps(site, block, values)
        if not self.keep_only:
            self.live = self.live + block.output(values.flatten(2))

    def write_mlp(self, site: int, output: Tensor) -> None:
        writers = self.wiring.writers[site]
        if not self.keep_only:
            self.live = self.live + output
            output = self._for_all(output)[writers.circuits]
        self.gaps.add(writers, output - self.donor.outputs[site])

    def _add_head_gaps(self, site: int, block: Block, values: Tensor) -> None:
        writers = self.wiring.writers[site]
        if any(writers.counts):
            gaps = self._for_all(values - self.donor.outputs[site])
            chosen = gaps[writers.circuits, :, writers.numbers]
            self.gaps.add(writers, block.write(chosen, writers.numbers))

    def _for_all(self, x: Tensor) -> Tensor:
        return x.expand(self.wiring.size, *x.shape[1:])
