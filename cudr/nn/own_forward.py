"""A model's own forward pass, with logits in float32 and without dropout."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call

from cudr.nn.adapters import inner_model
from cudr.nn.parts import wide, without_autocast


@contextmanager
def without_dropout(model: nn.Module) -> Iterator[None]:
    """Eval mode, after which each module gets back the mode that it had."""
    training = [module for module in model.modules() if module.training]
    for module in training:
        module.training = False
    try:
        yield
    finally:
        for module in training:
            module.training = True


@contextmanager
def wide_logits(model: Any) -> Iterator[None]:
    """Let the model's head compute in float32, whatever its weights' type and the autocast."""
    head = inner_model(model).get_output_embeddings()

    def widened(module: nn.Module, inputs: tuple[Tensor, ...], narrow: Tensor) -> Any:
        if narrow.itemsize >= 4:
            return narrow
        weights = {name: wide(weight) for name, weight in module.named_parameters()}
        with without_autocast(narrow.device):
            return functional_call(module, weights, tuple(map(wide, inputs)))

    hook = head.register_forward_hook(widened)
    try:
        yield
    finally:
        hook.remove()


def final_logits(model: Any, prompts: Sequence[Sequence[int]]) -> Tensor:
    """The logits after each prompt, [prompts, V].

    Padding goes on the right, where a causal model cannot see it and needs no mask.
    """
    width = max(map(len, prompts))
    padded = [[*prompt, *[0] * (width - len(prompt))] for prompt in prompts]
    tokens = torch.tensor(padded, device=model.device)
    ends = torch.tensor([len(prompt) - 1 for prompt in prompts], device=model.device)

    def last_states_only(module: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        is_whole = inputs[0].shape[:2] == tokens.shape and width > 1
        return (inputs[0][range(len(ends)), ends, None], *inputs[1:]) if is_whole else inputs

    head = inner_model(model).get_output_embeddings()
    with head.register_forward_pre_hook(last_states_only), wide_logits(model):
        logits: Tensor = model(input_ids=tokens, use_cache=False).logits
    # A few models multiply with their head's weight themselves, and so give all positions.
    return wide(logits[:, 0] if logits.shape[1] == 1 else logits[range(len(ends)), ends])
