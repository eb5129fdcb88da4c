"""A transformer described by its parts, which point at a Hugging Face model's own weights.

Axes, here and in the rest of the package: C circuits, B pairs, N tokens without padding,
P prefix positions, T tail positions, H heads, D the stream's width, E a head's width.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from cudr.nn.linear import Function, activated, by_head, linear


def wide(x: Tensor) -> Tensor:
    """The stream, its differences and the scores stay in float32 when the weights are narrower."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


class Affine(NamedTuple):
    weight: Tensor  # [out, in]
    bias: Tensor | None

    def __call__(self, x: Tensor, activation: Function | None = None) -> Tensor:
        if x.itemsize > self.weight.itemsize:
            x = x.to(self.weight.dtype)
        return activated(x, *self, activation) if activation else linear(x, *self)


@dataclass(frozen=True)
class Norm:
    """LayerNorm, or RMSNorm where there is no bias."""

    weight: Tensor
    bias: Tensor | None
    epsilon: float

    def __call__(self, x: Tensor) -> Tensor:
        if self.bias is None:
            return F.rms_norm(wide(x), self.weight.shape, wide(self.weight), self.epsilon)
        weight, bias = wide(self.weight), wide(self.bias)
        return F.layer_norm(wide(x), weight.shape, weight, bias, self.epsilon)

    def backward_(self, x: Tensor, gradients: Tensor) -> Tensor:
        """Carry many readers' gradients [R, N, D] back to the one input [N, D], in place."""
        gradients *= self.weight
        if self.bias is not None:
            x = x - x.mean(-1, keepdim=True)
            gradients -= gradients.mean(-1, keepdim=True)
        scale = (x.square().mean(-1, keepdim=True) + self.epsilon).rsqrt()
        along = torch.einsum("rnd,nd->rn", gradients, x)[..., None] / x.shape[-1]
        return gradients.addcmul_(along * scale.square(), x, value=-1).mul_(scale)


class Mlp(NamedTuple):
    up: Affine
    activation: Function
    down: Affine
    gate: Affine | None = None

    def __call__(self, x: Tensor) -> Tensor:
        if self.gate is None:
            return self.down(self.up(x, self.activation))
        return self.down(self.gate(x, self.activation) * self.up(x))


@dataclass(frozen=True)
class Block:
    heads: int
    attention_norm: Norm
    projections: tuple[Affine, ...]
    # From the projections' outputs to q, k and v, each [..., its heads, E].
    split: Callable[..., tuple[Tensor, ...]]
    scale: float
    output: Affine
    mlp_norm: Norm
    mlp: Mlp
    window: int | None = None
    query_norm: Function = lambda x: x
    key_norm: Function = lambda x: x

    def project(self, stream: Tensor) -> tuple[Tensor, ...]:
        normed = self.attention_norm(stream)
        return self.split(*(projection(normed) for projection in self.projections))

    def qkv(self, stream: Tensor) -> Tensor:
        return wide(self.per_reader(self.project(stream)))

    def per_reader(self, qkv: tuple[Tensor, ...]) -> Tensor:
        """[..., 3H, E]: under grouped-query attention each query head gets its own k and v."""
        groups = [self.heads // part.shape[-2] for part in qkv]
        parts = zip(qkv, groups, strict=True)
        return torch.cat([x.repeat_interleave(n, -2) if n > 1 else x for x, n in parts], -2)

    @cached_property
    def reader_weights(self) -> Tensor:
        """[3H, D, E]"""
        weights = self.split(*(projection.weight.detach().T for projection in self.projections))
        return self.per_reader(weights).transpose(0, 1).contiguous()

    @cached_property
    def reader_biases(self) -> Tensor:
        """[3H, 1, E]"""
        biases = [w.new_zeros(len(w)) if b is None else b.detach() for w, b in self.projections]
        return self.per_reader(self.split(*biases))[:, None]

    @cached_property
    def writer_weights(self) -> Tensor:
        """[H, E, D]. The output's bias belongs to no head, so no edge carries it."""
        return torch.unflatten(self.output.weight.detach().T, 0, (self.heads, -1)).contiguous()

    def read(self, inputs: Tensor, readers: Tensor) -> Tensor:
        """The q, k or v of these readers, [readers, N, E], given their inputs [readers, N, D]."""
        products = by_head(inputs, self.reader_weights, readers, self.attention_norm)
        return wide(products + self.reader_biases[readers])

    def write(self, values: Tensor, heads: Tensor | None = None) -> Tensor:
        """What these heads add to the stream, [heads, N, D], given their values [heads, N, E]."""
        return wide(by_head(values, self.writer_weights, heads))


@dataclass(frozen=True)
class Transformer:
    embed: Callable[[Tensor, Tensor], Tensor]  # tokens and positions to [N, D]
    blocks: list[Block]
    final_norm: Norm
    unembed: Affine
    rotary: Callable[[Tensor], Tensor] | None = None  # positions to cosines and sines [2, N, 1, R]
    parallel: bool = False

    @property
    def device(self) -> torch.device:
        return self.unembed.weight.device


def rotate(x: Tensor, angles: Tensor | None) -> Tensor:
    """Rotary positions on the first R dimensions of each head of [..., N, heads, E]."""
    if angles is None:
        return x
    cos, sin = angles
    turned, rest = x[..., : cos.shape[-1]], x[..., cos.shape[-1] :]
    first, second = turned.chunk(2, -1)
    turned = (turned * cos + torch.cat([-second, first], -1) * sin).to(x.dtype)
    return torch.cat([turned, rest], -1) if rest.shape[-1] else turned
