"""Greedy and sampled decoding, to compare with the beam search."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import TopKLogitsWarper, TopPLogitsWarper

from cudr.causality.decoding import Decoding
from cudr.causality.generation.steppers import SteppedModel, require_numbers
from cudr.files.storage import fingerprint


@torch.inference_mode()
def greedy_or_sampled(
    model: Any,
    prompts: Sequence[Sequence[int]],
    rows: Sequence[int],
    decoding: Decoding,
    new_tokens: int,
    least_tokens: int = 0,
) -> list[list[int]]:
    """The new tokens of each prompt, up to its end token. `rows` seed the samples."""
    stepped = SteppedModel.of(model)
    # Each row has its own random stream, whatever batch it is in.
    seeds = [int(fingerprint(decoding.seed, row), 16) for row in rows]
    streams = [torch.Generator(stepped.model.device).manual_seed(seed) for seed in seeds]
    results: list[list[int]] = [[] for _ in prompts]
    for stepper, unfinished in stepped.steppers(prompts, new_tokens - 1):
        logits = stepper.start([prompts[index] for index in unfinished])
        for length in range(1, new_tokens + 1):
            require_numbers(logits)
            if length <= least_tokens:
                logits[:, list(stepped.stops.eos)] = -torch.inf
            if decoding.method == "sample":
                logits = _with_noise(logits, decoding, [streams[index] for index in unfinished])
            tokens = logits.argmax(-1).tolist()
            for index, token in zip(unfinished, tokens, strict=True):
                results[index].append(token)
            going_on = [row for row, token in enumerate(tokens) if token not in stepped.stops.eos]
            if not going_on or length == new_tokens:
                break
            unfinished = [unfinished[row] for row in going_on]
            logits = stepper.extend(going_on, [tokens[row] for row in going_on])
    return results


def _with_noise(logits: Tensor, decoding: Decoding, streams: Sequence[torch.Generator]) -> Tensor:
    """Gumbel noise makes the highest score a sample."""
    scores: Any = logits.float() / decoding.temperature
    no_tokens: Any = None  # these two do not look at what came before
    if decoding.top_k:
        scores = TopKLogitsWarper(decoding.top_k)(no_tokens, scores)
    if decoding.top_p < 1:
        scores = TopPLogitsWarper(decoding.top_p)(no_tokens, scores)
    waits: Tensor = torch.empty_like(scores)
    for row, stream in zip(waits, streams, strict=True):
        row.exponential_(generator=stream)
    return torch.sub(scores, waits.clamp_min(torch.finfo(waits.dtype).tiny).log())
