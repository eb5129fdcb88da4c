"""Faster CPU kernels, chiefly `cudr.nn.linear`, lent to a Hugging Face model during a call."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from cudr.nn.linear import linear, onednn_product, suits_onednn, tanh_gelu

_PACKING_BYTES = 2 * 10**9
_USUAL_ROWS = 256
_packed: ContextVar["PackedWeights | None"] = ContextVar("packed", default=None)


@contextmanager
def fast_kernels(model: Any) -> Iterator[None]:
    if model.device.type != "cpu":
        yield
        return
    is_gpt2 = model.config.model_type == "gpt2" and model.config.activation_function == "gelu_new"
    layers = model.transformer.h if is_gpt2 else []
    mlps = [layer.mlp for layer in layers if "forward" not in vars(layer.mlp)]
    try:
        for mlp in mlps:
            mlp.forward = partial(_gpt2_mlp, mlp)
        with _Rerouted():
            yield
    finally:
        for mlp in mlps:
            del mlp.forward


class PackedWeights:
    """Copies of weights in oneDNN's own layout, to which it would otherwise convert at each call.

    The copies do not follow later changes of the weights, so they are used only on request.
    """

    def __init__(self) -> None:
        self.copies: dict[tuple[Tensor, bool], Tensor] = {}
        self.room = _PACKING_BYTES if torch.backends.mkldnn.is_available() else 0

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _packed.set(self)
        try:
            yield
        finally:
            _packed.reset(token)

    def get(self, weight: Tensor, transposed: bool) -> Tensor | None:
        key = (weight, transposed)
        if (
            key not in self.copies
            and isinstance(weight, nn.Parameter)
            and weight.nbytes <= self.room
        ):
            plain = (weight.T if transposed else weight).contiguous()
            self.copies[key] = torch.ops.mkldnn._reorder_linear_weight(plain, _USUAL_ROWS)
            self.room -= weight.nbytes
        return self.copies.get(key)


class _Rerouted(TorchFunctionMode):
    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        if func is F.linear and not kwargs:
            return _linear(*args)
        if func is torch.addmm and not kwargs and args[0].shape == args[2].shape[1:]:  # GPT-2
            bias, x, weight = args
            return _linear(x, weight, bias, transposed=True)
        if func is torch.tanh and not kwargs and args[0].dtype == torch.float32:
            return args[0].mul(2).sigmoid_().mul_(2).sub_(1)  # MKL's tanh is slow on AMD too
        return func(*args, **(kwargs or {}))


def _gpt2_mlp(mlp: Any, x: Tensor) -> Any:
    """transformers spells its activation out in seven passes over the widest tensor."""
    return mlp.c_proj(_linear(x, mlp.c_fc.weight, mlp.c_fc.bias, transposed=True, gelu=True))


def _linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    transposed: bool = False,
    gelu: bool = False,
) -> Any:
    packed = _packed.get()
    if packed and suits_onednn(x, weight) and (copy := packed.get(weight, transposed)) is not None:
        return onednn_product(x, copy, bias, gelu)
    output = linear(x, weight.T if transposed else weight, bias)
    return tanh_gelu(output) if gelu else output
