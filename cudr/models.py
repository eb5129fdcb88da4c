"""Hugging Face models and PEFT adapters by name or folder, loaded without remote code.

`revision` is a branch, tag or commit on the Hub, such as Pythia's `step3000`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, NamedTuple

import torch
from huggingface_hub.errors import GatedRepoError, RevisionNotFoundError
from safetensors import SafetensorError
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils.hub import cached_file

from cudr.errors import InputError
from cudr.files.json_files import read_json
from cudr.files.storage import content_fingerprint, fingerprint
from cudr.nn.adapters import merged
from cudr.nn.verification import require_finite

_OTHER_HEADS = ("Classification", "QuestionAnswering", "MultipleChoice", "MaskedLM")


class _Source(NamedTuple):
    name: str
    revision: str | None


def load_config(name: str, revision: str | None = None) -> PreTrainedConfig:
    """Of an adapter, its base model's."""
    if base := _base_of_adapter(name, revision):
        return load_config(*base)
    with _explained(name):
        config: PreTrainedConfig = AutoConfig.from_pretrained(
            name, revision=revision, trust_remote_code=False
        )
    # With tied embeddings such a model would load, with a head that was never trained as one.
    if other := [kind for kind in config.architectures or () if kind.endswith(_OTHER_HEADS)]:
        raise InputError(f"Model {name!r} is a {other[0]}, and has no causal language-model head.")
    return config


def load_tokenizer(name: str, revision: str | None = None) -> PreTrainedTokenizerBase:
    """Of an adapter that has none of its own, its base model's."""
    base = _base_of_adapter(name, revision)
    if base and not _file(name, revision, "tokenizer_config.json"):
        return load_tokenizer(*base)
    with _explained(name):
        # Where mistral-common is installed, transformers would choose a class without templates.
        tokenizer: PreTrainedTokenizerBase = AutoTokenizer.from_pretrained(
            name, revision=revision, trust_remote_code=False, mistral_format=False
        )
    # transformers builds an empty tokenizer for a folder that has none.
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"Model {name!r} has no tokenizer files. Save its tokenizer beside it.")
    return tokenizer


def load_model(
    name: str, dtype: torch.dtype = torch.float32, revision: str | None = None
) -> PreTrainedModel:
    """The causal language model in eval mode, with any adapter merged into it."""
    load_config(name, revision)
    with _explained(name):
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            name, dtype=dtype, revision=revision, trust_remote_code=False, output_loading_info=True
        )
    if missing := sorted(loaded[1]["missing_keys"]):
        raise InputError(
            f"Model {name!r} lacks {len(missing)} weights of a causal language model, such as "
            f"{missing[0]}. They would be random. Was it saved without its head?"
        )
    model: PreTrainedModel = merged(loaded[0]).requires_grad_()
    require_finite(model)
    return model


def model_revision(name: str, revision: str | None = None) -> str:
    """What identifies the weights: a folder's content, or the commit on the Hub."""
    base = _base_of_adapter(name, revision)
    if Path(name).is_dir():
        own = content_fingerprint(Path(name))
    elif found := _file(name, revision, "adapter_config.json" if base else "config.json"):
        own = found.parent.name
    else:
        raise InputError(f"Model {name!r} cannot be loaded: it has no config.json.")
    return fingerprint(own, model_revision(*base)) if base else own


def _base_of_adapter(name: str, revision: str | None) -> _Source | None:
    """The model that a PEFT adapter was trained on. None for a whole model."""
    if revision and Path(name).is_dir():
        raise InputError(f"{name} is a folder, which has no revision {revision!r}.")
    if _file(name, revision, "config.json"):
        return None
    if not (path := _file(name, revision, "adapter_config.json")):
        return None
    settings = read_json(path)
    if not settings.get("base_model_name_or_path"):
        raise InputError(f"{path} does not name the adapter's model in base_model_name_or_path.")
    return _Source(settings["base_model_name_or_path"], settings.get("revision"))


def _file(name: str, revision: str | None, file: str) -> Path | None:
    with _explained(name):
        found = cached_file(
            name, file, revision=revision, _raise_exceptions_for_missing_entries=False
        )
    return Path(found) if found else None


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, UnpicklingError, EOFError, RuntimeError) as error:
        raise InputError(
            f"The weights of model {name!r} are damaged, cut short or of another shape than its "
            f"config says. Copy or download them again. ({_first_line(error)})"
        ) from error
    except (OSError, ValueError) as error:
        causes = (type(error), type(error.__cause__))
        if GatedRepoError in causes:
            advice = (
                f"is gated. Accept its licence at https://huggingface.co/{name}, then run "
                "`hf auth login`."
            )
        elif RevisionNotFoundError in causes:
            advice = f"has no such revision. ({_first_line(error)})"
        else:
            advice = (
                "cannot be loaded. Give a model folder or a name on huggingface.co; for a private "
                f"or gated model run `hf auth login` first. ({_first_line(error)})"
            )
        raise InputError(f"Model {name!r} {advice}") from error


def _first_line(error: Exception) -> str:
    return str(error).strip().split("\n")[0]
