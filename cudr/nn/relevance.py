"""A transformer with the same outputs, whose gradients follow layer-wise relevance propagation.

These are the rules of relevance patching (Rezaei Jafari et al. 2025, arXiv 2508.21258). A gradient
vanishes where a norm or an activation saturates, and a relevance does not.

- LN rule: a norm's factor counts as a constant.
- Identity rule: an activation counts as its input times a constant.
- Half rule: a gate and what it multiplies get half of their product's relevance each.
"""

from dataclasses import replace
from typing import Any

from torch import Tensor

from cudr.nn.parts import Mlp, Norm, wide
from cudr.nn.transformer import Block, Transformer

_NEAR_ZERO = 1e-6


def with_relevance_rules(transformer: Transformer) -> Transformer:
    blocks = [_block(block) for block in transformer.blocks]
    return replace(transformer, blocks=blocks, final_norm=_norm(transformer.final_norm))


class _ConstantNorm(Norm):
    def __call__(self, x: Tensor) -> Tensor:
        centred = self.centred(wide(x))
        normed = centred * self.factor(centred) * self.weight
        return normed if self.bias is None else normed + self.bias

    def factor(self, centred: Tensor) -> Tensor:
        return super().factor(centred.detach())

    def backward_(self, x: Tensor, gradients: Tensor) -> Tensor:
        return self.weigh_and_centre_(gradients).mul_(self.factor(self.centred(x)))


class _HalvingMlp(Mlp):
    def hidden(self, x: Tensor) -> Tensor:
        product = super().hidden(x)
        return (product + product.detach()) / 2 if self.gate or self.gate_in_up else product


def _norm(part: Any) -> Any:
    return _ConstantNorm(**vars(part)) if isinstance(part, Norm) else part


def _block(block: Block) -> Block:
    def activation(x: Tensor) -> Tensor:
        constant = x.detach().where(x.abs() > _NEAR_ZERO, _NEAR_ZERO)
        return x * (block.mlp.activation(constant) / constant)

    changed = {"activation": activation, "output_norm": _norm(block.mlp.output_norm)}
    names = ("attention_norm", "mlp_norm", "query_norm", "key_norm", "output_norm")
    norms = {name: _norm(getattr(block, name)) for name in names}
    return replace(block, mlp=_HalvingMlp(**vars(block.mlp) | changed), **norms)
