"""cudr's faster CPU products, lent to the forward pass of a model that has no description."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from cudr.nn.linear import PACKING_BYTES, PackedWeight, linear


class FastLinear(TorchFunctionMode):
    """Within its block, `F.linear` runs on packed copies of the weights, which it keeps."""

    def __init__(self) -> None:
        super().__init__()
        self.copies: dict[Tensor, PackedWeight] = {}
        self.room = PACKING_BYTES

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        if func is F.linear and not kwargs:
            return self._linear(*args)
        return func(*args, **(kwargs or {}))

    def _linear(self, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        is_new = isinstance(weight, nn.Parameter) and weight not in self.copies
        if is_new and weight.nbytes <= self.room:
            self.copies[weight] = PackedWeight(weight)
            self.room -= weight.nbytes
        return linear(x, weight, bias, packed=self.copies.get(weight))
