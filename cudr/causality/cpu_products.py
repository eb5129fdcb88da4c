"""The fast matrix product of `cudr.linear`, for a model whose code stays as it is."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
import torch.nn.functional as F
from torch.overrides import TorchFunctionMode

from cudr.linear import linear


def fast_products(device: torch.device) -> AbstractContextManager[Any]:
    return _Rerouted() if device.type == "cpu" else nullcontext()


class _Rerouted(TorchFunctionMode):
    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        if func is F.linear and not kwargs:
            return linear(*args)
        if func is torch.addmm and not kwargs and args[0].shape == args[2].shape[1:]:  # GPT-2
            bias, x, weight = args
            return linear(x, weight.T, bias)
        return func(*args, **(kwargs or {}))
