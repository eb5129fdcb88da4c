"""A run over the tails without patches, with all that its nodes read and write."""

from dataclasses import dataclass, field

from torch import Tensor

from cudr.circuits.engine.tails import Tails
from cudr.nn.transformer import Block, ForwardPass, Transformer


@dataclass
class Trace:
    """A run without patches, by site; see `cudr.circuits.graph`."""

    embedding: Tensor  # [1, N, D]
    outputs: list[Tensor] = field(default_factory=list)  # [1, N, H, E] or, for an MLP, [1, N, D]
    streams: list[Tensor] = field(default_factory=list)  # [1, N, D] what each site reads
    qkv: list[Tensor] = field(default_factory=list)  # [1, N, 3H, E] by layer


class Recording(ForwardPass):
    """Fills in `trace`. Under autograd, `taps` are where each site's gradient is taken.

    `sides` is [layers, 1, 2, H]; see `tails`.
    """

    def __init__(self, transformer: Transformer, tails: Tails, embedding: Tensor, sides: Tensor):
        super().__init__(transformer, embedding)
        self.tails, self.sides = tails, sides
        self.trace = Trace(embedding.detach())
        self.taps: list[Tensor] = []

    def final_states(self) -> Tensor:
        """The normed stream at the end of each prompt, [1, B, D]."""
        final = self._read(self.run_layers())
        return self.transformer.final_norm(final.index_select(1, self.tails.last))

    def attention(self, layer: int, block: Block) -> None:
        qkv = block.qkv(self.stream)
        self.trace.streams.append(self.stream.detach())
        self.trace.qkv.append(qkv.detach())
        self.taps.append(qkv)
        outputs = self.head_outputs(layer, block, qkv)
        self.trace.outputs.append(outputs.detach())
        self.stream = self.stream + block.write_all(outputs)

    def mlp(self, layer: int, block: Block, stream: Tensor) -> None:
        output = self.mlp_output(layer, block, self._read(stream))
        self.trace.outputs.append(output.detach())
        self.stream = self.stream + output

    def head_outputs(self, layer: int, block: Block, qkv: Tensor) -> Tensor:
        return self.tails.attend(layer, block, qkv, self.sides[layer])

    def mlp_output(self, layer: int, block: Block, stream: Tensor) -> Tensor:
        return self.tails.mlp(layer, block, stream)

    def _read(self, stream: Tensor) -> Tensor:
        self.trace.streams.append(stream.detach())
        # A view of its own has the gradient of this reader alone, without that of later ones.
        self.taps.append(stream.view_as(stream))
        return self.taps[-1]
