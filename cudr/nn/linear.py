"""The matrix products that the fast paths share.

PyTorch sends float32 products on a CPU to MKL, which runs at half speed on AMD processors and
with few rows. oneDNN, which PyTorch also ships, does not.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

Function = Callable[[Tensor], Tensor]

# Below these, a call to oneDNN costs more than it saves.
_FEW_ROWS = 8
_SMALL_MATRIX = 2**15


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, for a weight of shape [out, in] that may be a transposed view."""
    if not suits_onednn(x, weight):
        return F.linear(x, weight, bias)
    if torch.is_grad_enabled():
        output: Tensor = _OneDnnLinear.apply(x, weight, bias)  # type: ignore[no-untyped-call]
        return output
    return _product(x, weight, bias)


def tanh_gelu(x: Tensor) -> Tensor:
    return F.gelu(x, approximate="tanh")


def activated(x: Tensor, weight: Tensor, bias: Tensor | None, activation: Function) -> Tensor:
    if activation is tanh_gelu and suits_onednn(x, weight) and not torch.is_grad_enabled():
        return _product(x, weight, bias, gelu=True)
    return activation(linear(x, weight, bias))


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
    # oneDNN falls back to a very slow kernel for other strides.
    if not (weight.is_contiguous() or weight.T.is_contiguous()):
        weight = weight.contiguous()
    return onednn_product(x, weight, bias, gelu)


def onednn_product(x: Tensor, weight: Tensor, bias: Tensor | None, gelu: bool = False) -> Tensor:
    """Without autograd. The weight may be in oneDNN's own layout."""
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
