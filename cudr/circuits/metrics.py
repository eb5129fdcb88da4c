"""What a run is judged by. Higher is always nearer to the original answer.

A metric is a function from a `Readout` to one differentiable number for each circuit and pair.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from pkgutil import resolve_name

import torch
from torch import Tensor

from cudr.errors import InputError
from cudr.nn.parts import Unembedding, soft_capped, wide
from cudr.pairs.types import TokenPair
from cudr.registry import Registry


class Answers:
    """The right and wrong tokens of a batch of pairs."""

    def __init__(self, pairs: Sequence[TokenPair], device: torch.device) -> None:
        width = max(len(pair.answers) + len(pair.wrong_answers) for pair in pairs)
        tokens, shares = [], []
        for pair in pairs:
            right, wrong = pair.answers, pair.wrong_answers
            padding = [0] * (width - len(right) - len(wrong))
            tokens.append(right + wrong + padding)
            shares.append([1 / len(right)] * len(right) + [-1 / len(wrong)] * len(wrong) + padding)
        self.tokens = torch.tensor(tokens, device=device)  # [B, answers]
        # Each token's weight in the difference between the two means; 0 for padding.
        self.shares = torch.tensor(shares, device=device, dtype=torch.float64)

    def of(self, values: Tensor) -> Tensor:
        """The answers' entries [..., B, answers] of values [..., B, V]."""
        return values.gather(-1, self.tokens.expand(*values.shape[:-1], -1))

    def difference(self, values: Tensor) -> Tensor:
        """The right answers' mean less the wrong ones', from [..., B, answers]."""
        return (values * self.shares.to(values.dtype)).sum(-1)


class Readout:
    """The model's output at the deciding token, under C circuits and for B pairs.

    Each property is computed when a metric asks for it.
    """

    def __init__(
        self, unembed: Unembedding, answers: Answers, states: Tensor, original: Callable[[], Tensor]
    ) -> None:
        self._unembed, self._states, self._original = unembed, states, original
        self.answers = answers

    @cached_property
    def logits(self) -> Tensor:
        """[C, B, V]"""
        return self._unembed(self._states)

    @cached_property
    def original_logits(self) -> Tensor:
        """[1, B, V], of the whole model on the original prompts."""
        return self._unembed(self._original())

    @cached_property
    def right(self) -> Tensor:
        """[B, V], 1 for each pair's right answers and 0 elsewhere."""
        return self._marks(self.answers.shares > 0)

    @cached_property
    def wrong(self) -> Tensor:
        """The same for its wrong answers."""
        return self._marks(self.answers.shares < 0)

    def _marks(self, chosen: Tensor) -> Tensor:
        marks = self._states.new_zeros(len(chosen), len(self._unembed.product.weight))
        return marks.scatter_add_(1, self.answers.tokens, chosen.to(marks.dtype))

    @cached_property
    def logit_diff(self) -> Tensor:
        """[C, B], from the answers' rows of the head alone."""
        product, answers = self._unembed.product, self.answers
        rows = wide(product.weight[answers.tokens]) * product.scale  # [B, answers, D]
        biases = rows.new_zeros(rows.shape[:2])
        if product.bias is not None:
            biases = wide(product.bias[answers.tokens]) * product.scale
        if self._unembed.cap is None:  # the difference is linear, and rounds less if taken first
            direction = answers.difference(rows.permute(2, 0, 1)).T
            return (self._states * direction).sum(-1) + answers.difference(biases)
        logits = torch.einsum("cbd,bad->cba", self._states, rows) + biases
        return answers.difference(soft_capped(logits, self._unembed.cap))


Metric = Callable[[Readout], Tensor]
METRICS = Registry[Metric]("metric")
register_metric = METRICS.register


def find_metric(metric: str | Metric) -> Metric:
    """From a registered name, an import path such as `my_metrics.entropy`, or the function."""
    if not isinstance(metric, str):
        return metric
    if metric in METRICS or not {".", ":"} & {*metric}:
        return METRICS[metric]
    try:
        found: Metric = resolve_name(metric)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"The metric {metric!r} cannot be imported: {error}.") from error
    return found


@register_metric("logit_diff")
def logit_diff(readout: Readout) -> Tensor:
    """The right answers' mean logit less the wrong ones'."""
    return readout.logit_diff


@register_metric("prob_diff")
def prob_diff(readout: Readout) -> Tensor:
    """The right answers' total probability less the wrong ones'."""
    probabilities = readout.answers.of(readout.logits.log_softmax(-1)).exp()
    return (probabilities * readout.answers.shares.sign().to(probabilities.dtype)).sum(-1)


@register_metric("kl")
def negative_kl(readout: Readout) -> Tensor:
    """Minus the divergence from the original run's distribution."""
    target = readout.original_logits.log_softmax(-1)
    return (target.exp() * (readout.logits.log_softmax(-1) - target)).sum(-1)
