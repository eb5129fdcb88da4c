"""From Hugging Face's modules to cudr's parts."""

from typing import Any

import torch
from torch import Tensor
from transformers.pytorch_utils import Conv1D

from cudr.nn.adapters import base_layer
from cudr.nn.linear import Function, tanh_gelu
from cudr.nn.parts import Affine, Norm

# transformers spells some of these out in seven tensor operations.
_TANH_GELUS = ("NewGELUActivation", "FastGELUActivation", "GELUTanh")


def affine(module: Any, scale: float = 1.0) -> Affine:
    """Of a linear layer, GPT-2's transposed one, or a PEFT layer around either."""
    base = base_layer(module)
    weight = base.weight.T if isinstance(base, Conv1D) else base.weight
    return Affine(weight, base.bias, scale, adapted=None if base is module else module)


def layer_norm(module: Any) -> Norm:
    return Norm(module.weight, module.bias, module.eps)


def rms_norm(module: Any) -> Norm:
    return Norm(module.weight, None, module.variance_epsilon)


def activation(module: Function) -> Function:
    return tanh_gelu if type(module).__name__ in _TANH_GELUS else module


def rotary(module: Any, *arguments: object) -> Function:
    """A `Block.rotary` from a rotary embedding, which may take more arguments after positions."""

    def angles(positions: Tensor) -> Tensor:
        like = positions.new_empty(0, dtype=torch.float32)
        return torch.cat(module(like, positions[None], *arguments))[:, :, None]

    return angles
