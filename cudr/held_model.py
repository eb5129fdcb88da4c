"""A model under study, whether it came as a name, loaded, or inside someone's LightningModule."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, Self, runtime_checkable

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase

from cudr.errors import InputError
from cudr.files.storage import fingerprint, read_document
from cudr.models import load_config, load_model, load_tokenizer, model_revision
from cudr.nn.adapters import inner_model
from cudr.nn.verification import require_language_model
from cudr.pairs.first_token import AUTO
from cudr.pairs.samples import AnalysisPairs
from cudr.pairs.tokenizing import PairTokenizer


@runtime_checkable
class HoldsModel(Protocol):
    """A module that says itself which model is to be studied. Any other module is searched."""

    held: HeldModel


@runtime_checkable
class ProvidesPairs(Protocol):
    """A DataModule that an analysis can take its pairs from."""

    def analysis_pairs(self, model: HeldModel, hold_out: bool) -> AnalysisPairs:
        """Tokenised for `model`. With `hold_out`, test pairs must differ from discovery's."""


@dataclass(eq=False)
class HeldModel:
    """The model, its tokenizer, and what a run records of them. Build it with `of`."""

    name: str
    config: PreTrainedConfig
    tokenizer: PreTrainedTokenizerBase
    weights_id: str  # the commit on the Hub, or a digest
    first_token: str = AUTO
    revision: str | None = None  # as asked for
    network: Any = None  # a Hugging Face model or a PeftModel; None until `load`

    @classmethod
    def of(
        cls,
        source: str | Path | nn.Module | Self,
        tokenizer: PreTrainedTokenizerBase | None = None,
        revision: str | None = None,
        first_token: str = AUTO,
    ) -> HeldModel:
        """
        Args:
            source: A name or folder, whose weights are not loaded yet; a Hugging Face model or a
                PeftModel; or a module with one such model somewhere in it.
            tokenizer: Needed only for a loaded model that came from no name or folder.
            revision: A branch, tag or commit of a model on the Hub.
            first_token: What stands before a prompt: `auto`, `none`, or the text of a token.
        """
        if isinstance(source, HeldModel):
            return source
        if isinstance(source, HoldsModel) and isinstance(source.held, HeldModel):
            return source.held
        if isinstance(source, str | Path):
            name = str(source)
            config, weights_id = load_config(name, revision), model_revision(name, revision)
            tokenizer = tokenizer or load_tokenizer(name, revision)
            return cls(name, config, tokenizer, weights_id, first_token, revision)
        if revision:
            raise InputError("A loaded model has its weights already. Leave out the revision.")
        network = language_model_in(source)
        config, name = inner_model(network).config, inner_model(network).name_or_path
        tokenizer = tokenizer or getattr(source, "tokenizer", None)
        if not (tokenizer or name):
            raise InputError("The model came from no name or folder, so give its tokenizer too.")
        tokenizer = tokenizer or load_tokenizer(name)
        name = name or type(inner_model(network)).__name__
        return cls(name, config, tokenizer, weights_digest(network), first_token, network=network)

    def load(self, dtype: torch.dtype = torch.float32) -> Any:
        """The network, whose weights are loaded unless they have been."""
        if self.network is None:
            self.network = load_model(self.name, dtype, self.revision)
        return self.network

    @cached_property
    def pair_tokenizer(self) -> PairTokenizer:
        return PairTokenizer(self.tokenizer, self.config, self.first_token)

    def origin(self) -> dict[str, Any]:
        """What a run records of the model."""
        return {
            "model": self.name,
            "revision": self.weights_id,
            "named_revision": self.revision,
            "dtype": str(inner_model(self.network).dtype).removeprefix("torch."),
            "first_token": self.pair_tokenizer.first_token.text,
        }

    def tested_accuracy(self, data: Mapping[str, Any]) -> list[dict[str, Any]]:
        """The accuracy that these very weights had on these data at the end of their fine-tuning.

        Reports give that figure again, so that one model has one accuracy. It is empty if there is
        none.
        """
        path = Path(self.name).parent / "run.json"
        if Path(self.name).name != "model" or not path.is_file():
            return []
        try:
            run = read_document(path, "run")
        except InputError:  # another program's file
            return []
        same = {name: data.get(name) for name in ("data_fingerprint", "prompt_format")}
        same |= {"tuned_revision": self.weights_id, "first_token": self.origin()["first_token"]}
        return run["accuracy"] if all(run.get(name) == same[name] for name in same) else []


@torch.no_grad()
def weights_digest(weights: nn.Module | Mapping[str, Tensor]) -> str:
    """What tells loaded weights from others, from a few thousand numbers of each."""
    tensors = (weights.state_dict() if isinstance(weights, nn.Module) else weights).values()
    samples = (x.flatten()[:: 1 + x.numel() // 4096].tolist() for x in tensors)
    return fingerprint([sum(numbers) for numbers in samples])


def language_model_in(module: nn.Module) -> nn.Module:
    """The one Hugging Face model or PeftModel that a module is or holds."""
    found = _outermost_models(module)
    with_head = {n: m for n, m in found.items() if inner_model(m).get_output_embeddings()}
    if len(with_head) > 1:
        raise InputError(
            f"The module holds several language models: {', '.join(with_head)}. Give the one to "
            "study as `model=`."
        )
    if not found:
        raise InputError(f"A {type(module).__name__} holds no Hugging Face model.")
    network = next(iter((with_head or found).values()))
    require_language_model(network)
    return network


def _outermost_models(module: nn.Module, path: str = "") -> dict[str, nn.Module]:
    if isinstance(inner_model(module), PreTrainedModel):
        return {path: module}
    found: dict[str, nn.Module] = {}
    for name, child in module.named_children():
        found |= _outermost_models(child, f"{path}.{name}".lstrip("."))
    return found
