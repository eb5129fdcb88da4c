"""PEFT adapters, such as LoRA: finding the model inside, and merging without changing it."""

import copy
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn
lazy from peft import LoraConfig, get_peft_model
lazy from peft.tuners.tuners_utils import BaseTunerLayer
lazy from peft.utils import AuxiliaryTrainingWrapper
lazy from transformers.pytorch_utils import Conv1D

from cudr.errors import UnsupportedModelError


def inner_model(model: Any) -> Any:
    """The Hugging Face model in a PeftModel or in `torch.compile`'s wrapper. Adapters stay in."""
    model = getattr(model, "_orig_mod", model)
    if not (_peft_in_use() and hasattr(model, "get_base_model")):
        return model
    if model.active_peft_config.is_prompt_learning:
        raise UnsupportedModelError(
            f"The model's {model.active_peft_config.peft_type.value} adapter adds virtual tokens, "
            "so it cannot be merged into the weights."
        )
    return model.get_base_model()


def is_adapter(module: nn.Module) -> bool:
    """Whether this is a layer that PEFT has put around one of the model's own."""
    if not _peft_in_use():
        return False

    return isinstance(module, BaseTunerLayer | AuxiliaryTrainingWrapper)


def base_layer(module: Any) -> Any:
    """The model's own layer under an adapter, or else the module itself."""
    if not is_adapter(module):
        return module
    return module.original_module if hasattr(module, "original_module") else module.get_base_layer()


@torch.inference_mode(False)
@torch.no_grad()
def merged(model: Any) -> Any:
    """The model with its active adapters in its weights.

    `model` stays as it is. The result shares with it all weights that no adapter changes.
    """
    model = inner_model(model)
    if not any(_adapters(model)):
        return model
    shared = {id(tensor): tensor for tensor in (*model.parameters(), *model.buffers())}
    result = copy.deepcopy(model, shared)
    for name, adapter in list(_adapters(result)):
        try:
            result.set_submodule(name, _merged_layer(adapter))
        except (NotImplementedError, ValueError) as error:
            raise UnsupportedModelError(
                f"The adapter at {name} cannot be merged: {error}"
            ) from error
    # Or transformers would save it as an adapter, and tie a changed head to the embedding again.
    vars(result).pop("peft_config", None)
    result._hf_peft_config_loaded = False
    if result.get_output_embeddings().weight is not result.get_input_embeddings().weight:
        result.config.tie_word_embeddings = False
    return result


def with_lora(model: Any, rank: int) -> Any:
    """A PeftModel in which only a new adapter on each linear layer of the blocks is trained."""
    transposed = any(isinstance(module, Conv1D) for module in model.modules())
    settings = LoraConfig(
        r=rank, lora_alpha=2 * rank, target_modules="all-linear", fan_in_fan_out=transposed
    )
    return get_peft_model(model, settings)


def _peft_in_use() -> bool:
    """No model has an adapter unless PEFT was imported, which takes a second."""
    return "peft" in sys.modules


def _adapters(module: nn.Module, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, child in module.named_children():
        if is_adapter(child):
            yield prefix + name, child
        else:
            yield from _adapters(child, f"{prefix}{name}.")


def _merged_layer(adapter: Any) -> nn.Module:
    layer: nn.Module = base_layer(adapter)
    # Merging writes into these, and they are still the user's.
    for name, weight in list(layer.named_parameters(recurse=False)):
        setattr(layer, name, nn.Parameter(weight.clone(), weight.requires_grad))
    if adapter.disable_adapters:
        if getattr(adapter, "merged", False):
            adapter.unmerge()
    elif hasattr(adapter, "unload_and_optionally_merge_module"):
        layer = adapter.unload_and_optionally_merge_module(True, False, None)
    elif not adapter.merged:
        adapter.merge()
    return layer
