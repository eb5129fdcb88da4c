"""The measure of earlier studies: which referent's pronoun a model expects next."""

from collections.abc import Sequence
from typing import Any

import torch

from cudr.causality.generation.steppers import SteppedModel, require_numbers
from cudr.pairs.types import shared_length

# The same context, ended by the subject's pronoun and by the object's.
PronounTokens = tuple[Sequence[int], Sequence[int]]


@torch.inference_mode()
def pronoun_preferences(model: Any, pairs: Sequence[PronounTokens]) -> list[float]:
    """P(subject's) / (P(subject's) + P(object's)). A pronoun of several tokens counts them all."""
    # For each context: the pairs whose log-odds one of its next tokens raises or lowers.
    terms: dict[tuple[int, ...], list[tuple[int, int, int]]] = {}
    for index, pair in enumerate(pairs):
        shared = shared_length(*pair)
        for sign, tokens in zip((1, -1), pair, strict=True):
            for place in range(shared, len(tokens)):
                terms.setdefault(tuple(tokens[:place]), []).append((index, tokens[place], sign))
    contexts = list(terms)
    log_odds = torch.zeros(len(pairs), dtype=torch.float64)
    for stepper, members in SteppedModel.of(model).steppers(contexts):
        scores = stepper.start([contexts[i] for i in members]).log_softmax(-1, dtype=torch.float32)
        rows, owners, next_tokens, signs = torch.tensor(
            [(row, *term) for row, i in enumerate(members) for term in terms[contexts[i]]]
        ).T
        log_odds.index_add_(0, owners, scores[rows, next_tokens].cpu().double() * signs)
    require_numbers(log_odds)
    return log_odds.sigmoid().tolist()
