"""The matrix products that the fast paths share.

PyTorch sends float32 products on a CPU to MKL, which runs at half speed on AMD processors and
with few rows. oneDNN, which PyTorch also ships, does not.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

Function = Callable[[Tensor], Tensor]

# Below these, a call to oneDNN costs more than it saves.
_FEW_ROWS = 8
_SMALL_MATRIX = 2**15
_USUAL_ROWS = 256  # oneDNN chooses a layout for this many rows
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
    if not suits_onednn(x, weight):
        output = F.linear(x, weight, bias)
    elif torch.is_grad_enabled():
        output = _OneDnnLinear.apply(x, weight, bias)  # type: ignore[no-untyped-call]
    else:
        fused = activation is tanh_gelu
        output = _product(x, packed.copy if packed else weight, bias, gelu=fused)
        activation = None if fused else activation
    return activation(output) if activation else output


def tanh_gelu(x: Tensor) -> Tensor:
    return F.gelu(x, approximate="tanh")


def mixed(start: Tensor, shares: Tensor, rows: Tensor) -> Tensor:
    """`start + shares @ rows`, for a few long rows."""
    if len(shares) < _FEW_ROWS:
        return torch.addmm(start, shares, rows)
    return linear(shares, rows.T, start)


def by_head(
    x: Tensor, weights: Tensor, heads: Tensor | None = None, norm: Function = lambda x: x
) -> Tensor:
    """`norm(x) @ weights[heads]`, for x of [heads, N, in] and weights of [all heads, in, out]."""
    if suits_onednn(x, weights) and weights[0].numel() >= _SMALL_MATRIX:
        numbers = range(len(weights)) if heads is None else heads.tolist()
        # One head at a time stays in the cache, and needs no copy of the weights.
        pairs = zip(x, numbers, strict=True)
        return torch.stack([linear(norm(one), weights[number].T) for one, number in pairs])
    return norm(x).to(weights.dtype) @ (weights if heads is None else weights[heads])


def suits_onednn(x: Tensor, weight: Tensor) -> bool:
    return (
        x.is_cpu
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
