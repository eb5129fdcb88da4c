"""The matrix products that the fast paths share.

PyTorch sends float32 products on a CPU to MKL, which leaves an AMD processor's AVX-512 unused and
so runs at half speed. oneDNN, which PyTorch also ships, uses it. Without AVX-512 MKL is the faster,
on a transposed weight by far, except for a few rows against a weight that oneDNN has packed.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

Function = Callable[[Tensor], Tensor]

_HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
_FEW_ROWS = 8  # with fewer, a call to oneDNN costs more than it saves
_ROWS_FOR_PACKED = 64  # the most for which packing gains anything without AVX-512
_CACHED_VALUES = 2**18  # how much of an input, with what is made of it, stays in a CPU's cache
_USUAL_ROWS = 256  # oneDNN chooses a layout for this many rows
_GELU_SLOPE = math.sqrt(8 / math.pi)
PACKING_BYTES = 2 * 10**9  # how much of a model's weights may be packed


class PackedWeight:
    """A copy of a weight in oneDNN's own layout, to which it would otherwise convert at each call.

    It is made on first use without autograd, and does not follow later changes of the weight.
    """

    def __init__(self, weight: Tensor) -> None:
        self.weight = weight

    @cached_property
    def copy(self) -> Tensor:
        plain = self.weight.contiguous()
        packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(plain, _USUAL_ROWS)
        return packed


def linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    activation: Function | None = None,
    packed: PackedWeight | None = None,
) -> Tensor:
    """`activation(F.linear(x, weight, bias))`, for a weight [out, in] that may be transposed."""
    if not _suits_onednn(x, weight, is_packed=packed is not None):
        output = F.linear(x, weight, bias)
    elif torch.is_grad_enabled():
        output = _OneDnnLinear.apply(x, weight, bias)
    else:
        fused = activation is tanh_gelu
        output = _product(x, packed.copy if packed else weight, bias, gelu=fused)
        activation = None if fused else activation
    return activation(output) if activation else output


def tanh_gelu(x: Tensor) -> Tensor:
    if x.is_cpu and x.itemsize >= 4 and not x.requires_grad:
        # tanh(u) = 2 sigmoid(2u) - 1, and a CPU's sigmoid takes a quarter of the time.
        return x.square().mul_(0.044715).add_(1).mul_(x).mul_(_GELU_SLOPE).sigmoid_().mul_(x)
    return F.gelu(x, approximate="tanh")


def mixed(start: Tensor, shares: Tensor, rows: Tensor) -> Tensor:
    """`start + shares @ rows`, for a few long rows."""
    if len(shares) < _FEW_ROWS or not _suits_onednn(shares, rows):
        return torch.addmm(start, shares, rows)
    return linear(shares, rows.T, start)


def by_head(
    x: Tensor, weights: Tensor, heads: Tensor | None = None, norm: Function = lambda x: x
) -> Tensor:
    """`norm(x) @ weights[heads]`, for x of [heads, N, in] and weights of [all heads, in, out]."""

    def of_group(inputs: Tensor, numbers: Tensor) -> Tensor:
        inputs = norm(inputs).to(weights.dtype)
        if len(inputs) == 1 and x.is_cpu:  # one head needs no copy of its weights
            return linear(inputs, weights[int(numbers)].T)
        return inputs @ weights.index_select(0, numbers)

    size = max(1, _CACHED_VALUES // (x.shape[1] * max(weights.shape[1:]))) if x.is_cpu else len(x)
    if heads is None:
        if size > 1 or not _suits_onednn(x, weights):
            return norm(x).to(weights.dtype) @ weights
        heads = torch.arange(len(weights))
    groups = list(map(of_group, x.split(size), heads.split(size), strict=True))
    return torch.cat(groups) if len(groups) > 1 else groups[0]


def _suits_onednn(x: Tensor, weight: Tensor, is_packed: bool = False) -> bool:
    gains = _HAS_AVX512 or (is_packed and x.shape[:-1].numel() <= _ROWS_FOR_PACKED)
    return (
        gains
        and x.is_cpu
        and x.dtype == weight.dtype == torch.float32
        and x.numel() > 0
        and torch.backends.mkldnn.is_available()
        and not torch.is_autocast_enabled("cpu")
    )


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None, gelu: bool = False) -> Tensor:
    """Without autograd. The weight may be in oneDNN's own layout."""
    # oneDNN falls back to a very slow kernel for other strides.
    if not (weight.is_mkldnn or weight.is_contiguous() or weight.T.is_contiguous()):
        weight = weight.contiguous()
    then: tuple[str, list[float], str] = ("gelu", [], "tanh") if gelu else ("none", [], "")
    output: Tensor = torch.ops.mkldnn._linear_pointwise(x, weight, bias, *then)
    return output


class _OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weight)
        return _product(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        for_x, for_weight, for_bias = ctx.needs_input_grad
        rows = gradient.reshape(-1, gradient.shape[-1])
        return (
            _product(gradient, weight.T) if for_x else None,
            _product(rows.T, x.reshape(len(rows), -1).T) if for_weight else None,
            rows.sum(0) if for_bias else None,
        )
