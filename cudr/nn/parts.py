"""The small parts of a transformer. They point at a Hugging Face model's own weights."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from cudr.nn.linear import Function, PackedWeight, linear
from cudr.nn.rms_norm import rms_norm


def wide(x: Tensor) -> Tensor:
    """The stream, the logits and the scores stay in float32 when the weights are narrower."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def soft_capped(x: Tensor, cap: float | None) -> Tensor:
    """Squash x into (-cap, cap), as Gemma 2 does with its logits and attention scores."""
    return x if cap is None else (x / cap).tanh() * cap


@dataclass(eq=False)
class Affine:
    """`scale * (x @ weight.T + bias)`"""

    weight: Tensor  # [out, in]
    bias: Tensor | None
    scale: float = 1.0
    # A PEFT layer, which computes the product itself so that its adapter gets gradients.
    adapted: Function | None = None
    packed: PackedWeight | None = None
    follows_autocast: bool = True

    def __call__(self, x: Tensor, activation: Function | None = None) -> Tensor:
        if self.follows_autocast:
            return self._product(x, activation)
        with without_autocast(x.device):
            return self._product(wide(x), activation)

    def in_float32(self) -> Affine:
        """The same layer, computed in float32 whatever the weights' type and the autocast are."""
        if self.weight.itemsize >= 4:
            return replace(self, follows_autocast=False)
        if self.adapted:  # PEFT computes with the narrow weights itself
            return self
        bias = None if self.bias is None else wide(self.bias)
        return Affine(wide(self.weight), bias, self.scale, follows_autocast=False)

    def _product(self, x: Tensor, activation: Function | None) -> Tensor:
        if x.itemsize > self.weight.itemsize:
            x = x.to(self.weight.dtype)
        if self.adapted is None and self.scale == 1:
            return linear(x, self.weight, self.bias, activation, self.packed)
        y = (
            self.adapted(x)
            if self.adapted
            else linear(x, self.weight, self.bias, None, self.packed)
        )
        y = y if self.scale == 1 else wide(y) * self.scale
        return activation(y) if activation else y


@dataclass(frozen=True)
class Norm:
    """LayerNorm, or RMSNorm where there is no bias."""

    weight: Tensor
    bias: Tensor | None
    epsilon: float

    def __call__(self, x: Tensor) -> Tensor:
        if self.bias is None:
            return rms_norm(wide(x), wide(self.weight), self.epsilon)
        weight, bias = wide(self.weight), wide(self.bias)
        return F.layer_norm(wide(x), weight.shape, weight, bias, self.epsilon)

    def centred(self, x: Tensor) -> Tensor:
        return x if self.bias is None else x - x.mean(-1, keepdim=True)

    def factor(self, centred: Tensor) -> Tensor:
        """What brings each vector to unit size, [..., 1]."""
        return (centred.square().mean(-1, keepdim=True) + self.epsilon).rsqrt()

    def backward_(self, x: Tensor, gradients: Tensor) -> Tensor:
        """Carry many readers' gradients [R, N, D] back to the one input [N, D], in place."""
        x = self.centred(x)
        factor = self.factor(x)
        self.weigh_and_centre_(gradients)
        along_x = torch.einsum("rnd,nd->rn", gradients, x)[..., None] / x.shape[-1]
        return gradients.addcmul_(along_x * factor.square(), x, value=-1).mul_(factor)

    def weigh_and_centre_(self, gradients: Tensor) -> Tensor:
        gradients *= self.weight
        if self.bias is not None:
            gradients -= gradients.mean(-1, keepdim=True)
        return gradients


@dataclass(frozen=True)
class Mlp:
    """`down(activation(up(x)))` or, with a gate, `down(activation(gate(x)) * up(x))`."""

    up: Affine
    activation: Function
    down: Affine
    gate: Affine | None = None
    gate_in_up: bool = False  # the first half of `up`'s output is the gate
    output_norm: Norm | None = None

    def __call__(self, x: Tensor) -> Tensor:
        output = self.down(self.hidden(x))
        return self.output_norm(output) if self.output_norm else output

    def hidden(self, x: Tensor) -> Tensor:
        if self.gate:
            return self.gate(x, self.activation) * self.up(x)
        if self.gate_in_up:
            gate, up = self.up(x).chunk(2, -1)
            return self.activation(gate) * up
        return self.up(x, self.activation)


@dataclass(frozen=True)
class Unembedding:
    """From final states to logits, always in float32.

    Pythia's logits lie near 1,000, where bfloat16 has steps of 8.
    """

    product: Affine
    cap: float | None = None

    def __call__(self, states: Tensor) -> Tensor:
        return soft_capped(wide(self.widened(states)), self.cap)

    @cached_property
    def widened(self) -> Affine:
        return self.product.in_float32()


def without_autocast(device: torch.device) -> torch.autocast:
    """Tensors without values have no autocast of their own, and follow the CPU's."""
    return torch.autocast("cpu" if device.type == "meta" else device.type, enabled=False)
