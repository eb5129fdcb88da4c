"""Greedy and sampled decoding through transformers, to compare with the beam search."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import (
    GenerationConfig,
    LogitsProcessor,
    LogitsProcessorList,
    PreTrainedModel,
    TemperatureLogitsWarper,
    TopKLogitsWarper,
    TopPLogitsWarper,
)

from cudr.causality.beam_search import Stops
from cudr.causality.decoding import Decoding
from cudr.causality.generation.steppers import of_equal_length, require_numbers
from cudr.files.storage import fingerprint
from cudr.nn.cpu_kernels import fast_kernels


def greedy_or_sampled(
    model: PreTrainedModel,
    prompts: Sequence[Sequence[int]],
    rows: Sequence[int],
    decoding: Decoding,
    new_tokens: int,
) -> list[list[int]]:
    """The new tokens of each prompt, up to its end token. `rows` seed the samples."""
    stops = Stops.of(model)
    plain = GenerationConfig(
        max_new_tokens=new_tokens, eos_token_id=list(stops.eos) or None, pad_token_id=stops.pad
    )
    results: list[list[int]] = [[] for _ in prompts]
    # A model's own defaults, such as a repetition penalty, would fill every option left unset.
    generator: Any = model
    own, generator.generation_config = model.generation_config, plain
    try:
        for members in of_equal_length(prompts):
            ids = torch.tensor([prompts[index] for index in members], device=model.device)
            processors = _processors(decoding, [rows[index] for index in members], model.device)
            with fast_kernels(model):
                output = generator.generate(
                    ids, attention_mask=torch.ones_like(ids), logits_processor=processors
                )
            for index, tokens in zip(members, output[:, ids.shape[1] :].tolist(), strict=True):
                ends = (place + 1 for place, token in enumerate(tokens) if token in stops.eos)
                results[index] = tokens[: next(ends, None)]
    finally:
        generator.generation_config = own
    return results


def _processors(
    decoding: Decoding, rows: Sequence[int], device: torch.device
) -> LogitsProcessorList:
    processors = LogitsProcessorList([_RequireNumbers()])
    if decoding.method == "sample":
        processors.append(TemperatureLogitsWarper(float(decoding.temperature)))
        if decoding.top_k:
            processors.append(TopKLogitsWarper(decoding.top_k))
        if decoding.top_p < 1:
            processors.append(TopPLogitsWarper(decoding.top_p))
        seeds = [int(fingerprint(decoding.seed, row), 16) for row in rows]
        processors.append(_GumbelNoise(seeds, device))
    return processors


class _RequireNumbers(LogitsProcessor):
    """transformers would quietly choose the first token."""

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Any:
        require_numbers(scores)
        return scores


class _GumbelNoise(LogitsProcessor):
    """Makes the highest score a sample. Each row has its own stream, whatever batch it is in."""

    def __init__(self, seeds: Sequence[int], device: torch.device) -> None:
        self.streams = [torch.Generator(device).manual_seed(seed) for seed in seeds]

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Any:
        waits = torch.empty_like(scores)
        for row, stream in zip(waits, self.streams, strict=True):
            row.exponential_(generator=stream)
        return scores - waits.clamp_min(torch.finfo(waits.dtype).tiny).log()
