"""The forward pass without patches, over a flat list of tokens.

Only attention mixes tokens, so the caller brings that and may lay the tokens out as it likes.
"""

from collections.abc import Callable

from torch import Tensor

from cudr.nn.attention import rotate
from cudr.nn.transformer import Block, ForwardPass, Transformer

# From a layer's number, its block, and q, k and v [N, their heads, E] to the values [N, H, E].
Attention = Callable[[int, Block, Tensor, Tensor, Tensor], Tensor]


def plain_states(
    transformer: Transformer,
    tokens: Tensor,
    positions: Tensor,
    attention: Attention,
    wanted: Tensor | None = None,
) -> Tensor:
    """The normed final stream [..., D] of the `wanted` ones of `tokens` [N], or of all."""
    run = _PlainPass(transformer, tokens, positions, attention, wanted)
    return transformer.final_norm(run.run_layers())


class _PlainPass(ForwardPass):
    def __init__(
        self,
        transformer: Transformer,
        tokens: Tensor,
        positions: Tensor,
        attention: Attention,
        wanted: Tensor | None,
    ) -> None:
        super().__init__(transformer, transformer.embed(tokens, positions))
        self.angles, self.attend, self.wanted = transformer.angles(positions), attention, wanted

    def attention(self, layer: int, block: Block) -> None:
        q, k, v = block.project(self.stream)
        q = rotate(block.query_norm(q), self.angles[layer])
        k = rotate(block.key_norm(k), self.angles[layer])
        values = self.attend(layer, block, q, k, v)
        if self.wanted is not None and block is self.transformer.blocks[-1]:
            # Nothing reads the other tokens from here on.
            self.stream = self.layer_input = self.stream[self.wanted]
            values = values[self.wanted]
        self.stream = self.stream + block.write_all(block.head_outputs(values))

    def mlp(self, layer: int, block: Block, stream: Tensor) -> None:
        self.stream = self.stream + block.mlp(block.mlp_norm(stream))
