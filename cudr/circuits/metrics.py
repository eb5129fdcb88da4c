"""What a run is judged by. Higher is always nearer to the original answer."""

from collections.abc import Sequence

import torch
from torch import Tensor

from cudr.circuits.options import Metric
from cudr.nn.transformer import Affine, wide
from cudr.pairs.types import TokenPair


class Answers:
    """The right and wrong tokens of a batch of pairs."""

    def __init__(self, unembed: Affine, pairs: Sequence[TokenPair]) -> None:
        self.unembed = unembed
        width = max(len(pair.answers) + len(pair.wrong_answers) for pair in pairs)
        tokens, shares = [], []
        for _, _, right, wrong in pairs:
            padding = [0] * (width - len(right) - len(wrong))
            tokens.append(right + wrong + padding)
            shares.append([1 / len(right)] * len(right) + [-1 / len(wrong)] * len(wrong) + padding)
        self.tokens = torch.tensor(tokens, device=unembed.weight.device)
        rows = wide(unembed.weight[self.tokens])
        self.shares = rows.new_tensor(shares)
        self.direction = torch.einsum("ba,bad->bd", self.shares, rows)
        bias = unembed.bias
        self.offset = 0.0 if bias is None else (self.shares * bias[self.tokens]).sum(-1)

    def logit_diff(self, states: Tensor) -> Tensor:
        """The right answers' mean logit less the wrong ones', from final states [C, B, D]."""
        return (states * self.direction).sum(-1) + self.offset

    def measure(self, metric: Metric, states: Tensor, original: Tensor) -> Tensor:
        """[C, B]. `original` holds the final states of the original run, which KL compares with."""
        if metric == "logit_diff":
            return self.logit_diff(states)
        log_probs = wide(self.unembed(states)).log_softmax(-1)
        if metric == "prob_diff":
            chosen = log_probs.gather(-1, self.tokens.expand(len(states), -1, -1))
            return (chosen.exp() * self.shares.sign()).sum(-1)
        target = wide(self.unembed(original)).log_softmax(-1)
        return (target.exp() * (log_probs - target)).sum(-1)
