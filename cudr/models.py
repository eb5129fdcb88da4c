"""Hugging Face models by name or folder, loaded without remote code."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import GatedRepoError
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from cudr.errors import InputError
from cudr.files.storage import content_fingerprint


def load_config(name: str) -> PreTrainedConfig:
    with _explained(name):
        config: PreTrainedConfig = AutoConfig.from_pretrained(name, trust_remote_code=False)
    return config


def load_tokenizer(name: str) -> PreTrainedTokenizerBase:
    with _explained(name):
        tokenizer: PreTrainedTokenizerBase = AutoTokenizer.from_pretrained(
            name, trust_remote_code=False
        )
    # transformers builds an empty tokenizer for a folder that has none.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"Model {name!r} has no tokenizer files. Save its tokenizer beside it.")
    return tokenizer


def load_model(name: str, dtype: torch.dtype = torch.float32) -> PreTrainedModel:
    """The causal language model, in eval mode."""
    with _explained(name):
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            name, dtype=dtype, trust_remote_code=False, output_loading_info=True
        )
    model: PreTrainedModel = loaded[0]
    if missing := sorted(loaded[1]["missing_keys"]):
        raise InputError(
            f"Model {name!r} lacks {len(missing)} weights of a causal language model, such as "
            f"{missing[0]}. They would be random."
        )
    return model


def model_revision(name: str) -> str:
    """What identifies the weights: a folder's content, or the commit on the hub."""
    if Path(name).is_dir():
        return content_fingerprint(Path(name))
    with _explained(name):
        return Path(hf_hub_download(name, "config.json")).parent.name


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        if isinstance(error, GatedRepoError) or isinstance(error.__cause__, GatedRepoError):
            raise InputError(
                f"Model {name!r} is gated. Accept its licence at https://huggingface.co/{name}, "
                "then run `hf auth login`."
            ) from error
        cause = str(error).strip().split("\n")[0]
        raise InputError(
            f"Model {name!r} cannot be loaded. Give a model folder or a name on huggingface.co; "
            f"for a private or gated model run `hf auth login` first. ({cause})"
        ) from error
