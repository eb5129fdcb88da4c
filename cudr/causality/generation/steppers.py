"""Next-token logits for sequences that grow and fork, from any Hugging Face causal model."""

from collections.abc import Iterator, Sequence
from inspect import signature
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor
from transformers import Cache

from cudr.causality.generation.token_tree import TokenTree
from cudr.errors import InputError
from cudr.nn.adapters import inner_model
from cudr.nn.attention import without_cudnn_attention
from cudr.nn.cpu_kernels import FastLinear
from cudr.nn.own_forward import wide_logits, without_dropout
from cudr.nn.parts import wide
from cudr.nn.verification import description_if_exact
from cudr.pairs.tokenizing import context_length


class Stops(NamedTuple):
    """The tokens that end a hypothesis, and the one that finished groups count as taking."""

    eos: tuple[int, ...]
    pad: int | None

    @classmethod
    def of(cls, model: Any) -> Stops:
        eos, pad = model.generation_config.eos_token_id, model.generation_config.pad_token_id
        ends = (eos,) if isinstance(eos, int) else tuple(eos or ())
        return cls(ends, ends[0] if pad is None and ends else pad)


class Stepper(Protocol):
    def start(self, prompts: Sequence[Sequence[int]]) -> Tensor:
        """The logits after each prompt, [rows, vocabulary] in float32."""

    def extend(self, parents: Sequence[int], tokens: Sequence[int]) -> Tensor:
        """The logits of new rows, each of which adds a token to a row of the last call."""


class SteppedModel:
    """A model made ready to generate. It keeps copies of weights: make a new one if they change."""

    @torch.inference_mode(False)
    def __init__(self, model: Any) -> None:
        self.model, self.stops = model, Stops.of(model)
        self.transformer = description_if_exact(model)
        if self.transformer:
            self.transformer.pack_weights()
        self.kernels = FastLinear()

    @classmethod
    def of(cls, model: Any) -> SteppedModel:
        return model if isinstance(model, cls) else cls(model)

    def steppers(
        self, prompts: Sequence[Sequence[int]], steps: int = 0, beams: int = 1
    ) -> Iterator[tuple[Stepper, list[int]]]:
        """The fastest steppers that are exact here, each with the numbers of its prompts."""
        if prompts and self.transformer and max(map(len, prompts)) + steps <= self._tree_limit():
            yield TokenTree(self.transformer, steps * beams), list(range(len(prompts)))
        else:
            for members in of_equal_length(prompts):
                yield OwnCache(self), members

    def run(self, input_ids: Tensor, **options: Any) -> Any:
        """The model's own forward pass."""
        model, attention = self.model, without_cudnn_attention(input_ids.device)
        with without_dropout(model), wide_logits(model), self.kernels, attention:
            return model(input_ids=input_ids, **options)

    def _tree_limit(self) -> int:
        """The tree has no sliding window, and some models change their angles past the context."""
        assert self.transformer
        windows = [block.window for block in self.transformer.blocks if block.window]
        return min([context_length(self.model.config), *windows])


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

    def __init__(self, stepped: SteppedModel) -> None:
        self.model, self.run = stepped.model, stepped.run
        self.cache: dict[str, Cache] = {}
        trims = "logits_to_keep" in signature(inner_model(self.model).forward).parameters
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
        return torch.tensor(values, device=self.model.device)

    def _forward(self, input_ids: Tensor) -> Tensor:
        output = self.run(input_ids, use_cache=True, **self.cache, **self.options)
        # A model takes its cache back under the name by which it returns it.
        self.cache = {name: value for name, value in output.items() if isinstance(value, Cache)}
        return wide(output.logits[:, -1])
