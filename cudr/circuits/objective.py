"""The task without patches: its loss for fine-tuning, and its logit differences."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from cudr.circuits.metrics import Answers
from cudr.nn.adapters import inner_model
from cudr.nn.families import describe
from cudr.nn.own_forward import final_logits, without_dropout
from cudr.nn.packed import final_states
from cudr.pairs.types import PairBatch, TokenPair


def deciding_logits(
    model: Any, pairs: Sequence[TokenPair], described: bool, directions: int = 2
) -> Tensor:
    """[directions, B, V] in float32: after the original and then the counterfactual prompt.

    Args:
        model: A Hugging Face causal model, or a PeftModel.
        pairs: The prompts.
        described: Whether cudr's faster forward pass is known to be exact for the model.
        directions: 1 leaves the counterfactual prompts out.
    """
    with without_dropout(model):
        if described:
            transformer = describe(inner_model(model))
            return transformer.unembed(
                final_states(transformer, pairs).transpose(0, 1)[:directions]
            )
        prompts = [pair.original for pair in pairs] + [pair.counterfactual for pair in pairs]
        logits = final_logits(model, prompts[: directions * len(pairs)])
        return torch.unflatten(logits, 0, (directions, -1))


def task_loss(model: Any, batch: PairBatch, described: bool = True) -> tuple[Tensor, Tensor]:
    """The cross-entropy at the deciding token, and the share of prompts with the right choice.

    The counterfactual prompt calls for the wrong answers. Of a set of answers, any one will do.
    """
    directions = 2 if batch.both_directions else 1
    logits = deciding_logits(model, batch.pairs, described, directions)
    answers = Answers(batch.pairs, logits.device)
    log_probs = answers.of(F.log_softmax(logits, -1))  # [directions, B, answers]
    called_for = torch.stack([answers.shares > 0, answers.shares < 0])[:directions]
    loss = -log_probs.masked_fill(~called_for, -torch.inf).logsumexp(-1).mean()
    differences = answers.difference(log_probs.detach())
    right = torch.cat([differences[:1] > 0, differences[1:] < 0])
    return loss, right.float().mean()


def logit_diffs(model: Any, pairs: Sequence[TokenPair], described: bool = True) -> Tensor:
    """[2, B], after the original and after the counterfactual prompt."""
    logits = deciding_logits(model, pairs, described)
    answers = Answers(pairs, logits.device)
    return answers.difference(answers.of(logits))
