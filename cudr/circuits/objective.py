"""The task without patches: its loss for fine-tuning, and its logit differences."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from cudr.circuits.metrics import Answers
from cudr.nn.packed import final_states
from cudr.nn.transformer import Transformer, wide
from cudr.pairs.types import PairBatch, TokenPair


def task_loss(transformer: Transformer, batch: PairBatch) -> tuple[Tensor, Tensor]:
    """The cross-entropy at the deciding token, and the share of prompts with the right choice."""
    directions = 2 if batch.both_directions else 1
    logits = wide(transformer.unembed(final_states(transformer, batch.pairs)[:, :directions]))
    candidates = [(pair.answers[0], pair.wrong_answers[0]) for pair in batch.pairs]
    tokens = torch.tensor(candidates, device=transformer.device)
    right, wrong = tokens[:, :directions, None], tokens.flip(1)[:, :directions, None]
    chosen = logits.detach().gather(-1, right) > logits.detach().gather(-1, wrong)
    return F.cross_entropy(logits.flatten(0, 1), right.flatten()), chosen.float().mean()


def logit_diffs(transformer: Transformer, pairs: Sequence[TokenPair]) -> Tensor:
    """[2, B], after the original and after the counterfactual prompt."""
    states = final_states(transformer, pairs).transpose(0, 1)
    return Answers(transformer.unembed, pairs).logit_diff(states)
