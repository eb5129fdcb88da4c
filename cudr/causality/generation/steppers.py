"""Next-token logits for sequences that grow and fork, from any Hugging Face causal model."""

from collections.abc import Iterator, Sequence
from inspect import signature
from typing import Any, Protocol

import torch
from torch import Tensor
from transformers import Cache, PreTrainedModel

from cudr.causality.generation.token_tree import TokenTree, suits_tree
from cudr.errors import InputError
from cudr.nn.cpu_kernels import fast_kernels


class Stepper(Protocol):
    def start(self, prompts: Sequence[Sequence[int]]) -> Tensor:
        """The logits after each prompt, [rows, vocabulary]."""

    def extend(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        """The logits of new rows, each of which adds a token to a row of the last call."""


def steppers(
    model: PreTrainedModel, prompts: Sequence[Sequence[int]], steps: int = 0, beams: int = 1
) -> Iterator[tuple[Stepper, list[int]]]:
    """The fastest steppers that are exact for this model, each with the prompts that it takes."""
    if prompts and suits_tree(model.config, max(map(len, prompts)) + steps):
        yield TokenTree(model, steps * beams), list(range(len(prompts)))
    else:
        for members in of_equal_length(prompts):
            yield OwnCache(model), members


def of_equal_length(prompts: Sequence[Sequence[int]]) -> list[list[int]]:
    """Groups that need no padding, which families treat in different ways and some not at all."""
    groups: dict[int, list[int]] = {}
    for index, prompt in enumerate(prompts):
        groups.setdefault(len(prompt), []).append(index)
    return list(groups.values())


def require_numbers(scores: Tensor) -> None:
    if scores.isnan().any():
        raise InputError("The model's output is not a number. Check its weights and its dtype.")


class OwnCache:
    """Steps prompts of one length on the model's own cache, or without one if it has none."""

    def __init__(self, model: PreTrainedModel) -> None:
        self.model = model
        self.cache: dict[str, Cache] = {}
        trims = "logits_to_keep" in signature(model.forward).parameters
        self.options: dict[str, Any] = {"logits_to_keep": 1} if trims else {}

    def start(self, prompts: Sequence[Sequence[int]]) -> Tensor:
        self.sequences = self._send(prompts)
        return self._forward(self.sequences)

    def extend(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        rows, new = self._send(parents), self._send(tokens)[:, None]
        self.sequences = torch.cat([self.sequences[rows], new], dim=1)
        for cache in self.cache.values():
            cache.reorder_cache(rows)  # type: ignore[arg-type]
        return self._forward(new if self.cache else self.sequences)

    def _send(self, values: Sequence[object]) -> Tensor:
        return torch.tensor(values).to(self.model.device, non_blocking=True)

    def _forward(self, input_ids: Tensor) -> Tensor:
        with fast_kernels(self.model):
            output = self.model(input_ids=input_ids, use_cache=True, **self.cache, **self.options)
        # A model takes its cache back under the name by which it returns it.
        self.cache = {name: value for name, value in output.items() if isinstance(value, Cache)}
        logits: Tensor = output.logits[:, -1]
        return logits
