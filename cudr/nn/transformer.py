"""A transformer described by its parts, and the one loop over its layers.

Axes, here and in the rest of the package: C circuits, B pairs, N tokens without padding,
P prefix positions, T tail positions, H heads, D the stream's width, E a head's width,
V the vocabulary.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from cudr.nn.linear import PACKING_BYTES, Function, PackedWeight, by_head
from cudr.nn.parts import Affine, Mlp, Norm, Unembedding, wide


@dataclass(frozen=True)
class Block:
    """One layer: its attention heads and its MLP."""

    heads: int
    attention_norm: Norm
    projections: tuple[Affine, ...]
    # From the projections' outputs to q, k and v, each [..., its heads, E].
    split: Callable[..., tuple[Tensor, ...]]
    scale: float  # of the attention scores
    output: Affine
    mlp_norm: Norm
    mlp: Mlp
    # From positions [N] to the cosines and sines of their rotary angles, [2, N, 1, R].
    rotary: Function | None = None
    window: int | None = None  # how many tokens a head sees, the current one included
    score_cap: float | None = None
    query_norm: Function = lambda x: x
    key_norm: Function = lambda x: x
    output_norm: Norm | None = None  # an RMSNorm on the sum of the heads

    @property
    def head_width(self) -> int:
        return self.output.weight.shape[1] // self.heads

    @property
    def key_heads(self) -> int:
        """Fewer than `heads` under grouped-query attention."""
        all_heads = sum(len(part.weight) for part in self.projections) // self.head_width
        return (all_heads - self.heads) // 2

    def project(self, stream: Tensor) -> tuple[Tensor, ...]:
        """q, k and v, each [..., its heads, E]."""
        normed = self.attention_norm(stream)
        return self.split(*(projection(normed) for projection in self.projections))

    def qkv(self, stream: Tensor) -> Tensor:
        """What each reader of this layer's heads makes of the stream, [..., 3H, E]."""
        return wide(self._per_reader(self.project(stream)))

    def head_outputs(self, values: Tensor) -> Tensor:
        """Attention's values [..., H, E], scaled so that what a head writes is linear in them.

        A norm on the sum of the heads divides all of them by one number for each token.
        """
        if self.output_norm is None:
            return values
        return values * self.output_norm.factor(wide(self.output(values.flatten(-2))))[..., None]

    def write_all(self, head_outputs: Tensor) -> Tensor:
        """What all heads together add to the stream, [..., D], from [..., H, E]."""
        total = self.output(head_outputs.flatten(-2))
        return total * self.output_norm.weight if self.output_norm else total

    def write(self, head_outputs: Tensor, heads: Tensor | None = None) -> Tensor:
        """What each of these heads adds to the stream, [heads, N, D], from [heads, N, E]."""
        return wide(by_head(head_outputs, self.writer_weights, heads))

    def read(self, inputs: Tensor, readers: Tensor) -> Tensor:
        """The q, k or v of these readers, [readers, N, E], given their inputs [readers, N, D]."""
        products = by_head(inputs, self.reader_weights, readers, self.attention_norm)
        return wide(products + self.reader_biases[readers])

    @cached_property
    def reader_weights(self) -> Tensor:
        """[3H, D, E]"""
        weights = self.split(*(projection.weight.detach().T for projection in self.projections))
        return self._per_reader(weights).transpose(0, 1).contiguous()

    @cached_property
    def reader_biases(self) -> Tensor:
        """[3H, 1, E]"""
        biases = [
            part.weight.new_zeros(len(part.weight)) if part.bias is None else part.bias.detach()
            for part in self.projections
        ]
        return self._per_reader(self.split(*biases))[:, None]

    @cached_property
    def writer_weights(self) -> Tensor:
        """[H, E, D]. The output's bias belongs to no head, so no edge carries it."""
        weight = self.output.weight.detach()
        gain = self.output_norm.weight.detach() if self.output_norm else 1.0
        scaled = (weight.T * (gain * self.output.scale)).to(weight.dtype)
        return torch.unflatten(scaled, 0, (self.heads, -1)).contiguous()

    def _per_reader(self, qkv: tuple[Tensor, ...]) -> Tensor:
        """[..., 3H, E]: under grouped-query attention each query head gets its own k and v."""
        groups = [self.heads // part.shape[-2] for part in qkv]
        parts = zip(qkv, groups, strict=True)
        return torch.cat([x.repeat_interleave(n, -2) if n > 1 else x for x, n in parts], -2)


@dataclass(frozen=True)
class Transformer:
    """All that cudr knows of a model. A family's function builds it; see `cudr.nn.families`."""

    embed: Callable[[Tensor, Tensor], Tensor]  # tokens and positions [..., N] to [..., N, D]
    blocks: list[Block]
    final_norm: Norm
    unembed: Unembedding
    parallel: bool = False  # whether an MLP reads the stream before its own layer's attention

    @property
    def device(self) -> torch.device:
        return self.unembed.product.weight.device

    @property
    def dtype(self) -> torch.dtype:
        """That of the layers' weights."""
        return self.blocks[0].output.weight.dtype

    @property
    def width(self) -> int:
        return self.unembed.product.weight.shape[1]

    @property
    def vocabulary(self) -> int:
        return len(self.unembed.product.weight)

    def angles(self, positions: Tensor) -> list[Tensor | None]:
        """Each layer's rotary angles at these positions. Layers of one kind share a tensor."""
        kinds = {block.rotary for block in self.blocks}
        found = {rotary: rotary(positions) if rotary else None for rotary in kinds}
        return [found[block.rotary] for block in self.blocks]

    def frozen(self) -> Transformer:
        """The same weights, for which a backward pass then computes no gradients."""
        transformer: Transformer = _detached(self)
        return transformer

    def pack_weights(self) -> None:
        """Let products on a CPU use faster copies of the weights, which must then stay the same."""
        room = PACKING_BYTES
        for affine in self._affines() if self.device.type == "cpu" else ():
            if (room := room - affine.weight.nbytes) >= 0:
                affine.packed = affine.packed or PackedWeight(affine.weight)

    def _affines(self) -> Iterator[Affine]:
        yield self.unembed.widened
        for block in self.blocks:
            mlp = block.mlp
            yield from filter(None, (*block.projections, block.output, mlp.gate, mlp.up, mlp.down))


def _detached(part: Any) -> Any:
    if isinstance(part, Tensor):
        return part.detach()
    if isinstance(part, list | tuple):
        return type(part)(map(_detached, part))
    if is_dataclass(part) and not isinstance(part, type):
        return replace(part, **{f.name: _detached(getattr(part, f.name)) for f in fields(part)})
    return part


class ForwardPass(ABC):
    """The order in which a transformer's parts read the stream. Subclasses say what they add."""

    def __init__(self, transformer: Transformer, embedding: Tensor) -> None:
        self.transformer = transformer
        self.stream = self.layer_input = embedding

    def run_layers(self) -> Tensor:
        """The stream after the last layer."""
        for layer, block in enumerate(self.transformer.blocks):
            self.layer_input = self.stream
            self.attention(layer, block)
            self.mlp(layer, block, self.layer_input if self.transformer.parallel else self.stream)
        return self.stream

    @abstractmethod
    def attention(self, layer: int, block: Block) -> None:
        """Let the heads read `self.stream` and add to it."""

    @abstractmethod
    def mlp(self, layer: int, block: Block, stream: Tensor) -> None:
        """Let the MLP read `stream` and add to `self.stream`."""
