"""RMSNorm in few passes over its input. PyTorch has a kernel for it on a GPU only."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def rms_norm(x: Tensor, weight: Tensor, epsilon: float) -> Tensor:
    if not x.is_cpu:
        return F.rms_norm(x, weight.shape, weight, epsilon)
    if not torch.is_grad_enabled():
        return (x * _factor(x, epsilon)).mul_(weight)
    normed: Tensor = _RmsNorm.apply(x, weight, epsilon)
    return normed


def _factor(x: Tensor, epsilon: float) -> Tensor:
    lengths: Tensor = torch.linalg.vector_norm(x, dim=-1, keepdim=True)
    return lengths.square_().div_(x.shape[-1]).add_(epsilon).rsqrt_()


class _RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, epsilon: float) -> Tensor:
        factor = _factor(x, epsilon)
        unit = x * factor
        ctx.save_for_backward(unit, factor, weight)
        return unit * weight

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        unit, factor, weight = ctx.saved_tensors
        of_unit = gradient * weight
        # A change along x itself is divided out again.
        along_x = (of_unit * unit).mean(-1, keepdim=True)
        of_weight = (gradient * unit).sum_to_size(weight.shape) if ctx.needs_input_grad[1] else None
        return of_unit.addcmul_(unit, along_x, value=-1).mul_(factor), of_weight, None
