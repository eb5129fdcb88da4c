"""A Hugging Face chat model on this machine, as a writer of counterfactuals."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch

from cudr.console import track
from cudr.errors import InputError
from cudr.files.storage import fingerprint
from cudr.models import load_model, load_tokenizer, model_revision
from cudr.nn.precision import default_device

_MAX_NEW_TOKENS = 96


class LocalModel:
    """The chat model `name`, which answers `batch_size` prompts at a time."""

    def __init__(self, name: str, batch_size: int) -> None:
        self._name, self._batch_size = name, batch_size
        self._tokenizer = load_tokenizer(name)
        if not self._tokenizer.chat_template:
            raise InputError(f"Model {name!r} has no chat template. Choose an instruct model.")
        self._tokenizer.padding_side = "left"
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        self.identity = model_revision(name)

    @cached_property
    def _model(self) -> Any:
        """Loaded at the first request that the cache cannot answer."""
        model: torch.nn.Module = load_model(self._name)
        return model.to(default_device())

    def ask(self, prompts: Sequence[str], keep: Callable[[str, str], None]) -> None:
        ordered = sorted(prompts, key=len)
        for start in track(range(0, len(ordered), self._batch_size), "Writing"):
            batch = ordered[start : start + self._batch_size]
            for prompt, reply in zip(batch, self._replies(batch), strict=True):
                keep(prompt, reply)

    def _replies(self, batch: Sequence[str]) -> list[str]:
        inputs: Any = self._tokenizer.apply_chat_template(
            [[{"role": "user", "content": prompt}] for prompt in batch],
            add_generation_prompt=True,
            padding=True,
            return_dict=True,
            return_tensors="pt",
            enable_thinking=False,
            date_string="1 January 2025",  # some templates insert today's
        )
        model = self._model
        with torch.random.fork_rng():  # seeded by the prompts, so that they get the same replies
            torch.manual_seed(int(fingerprint(*batch), 16))
            tokens = model.generate(
                **inputs.to(model.device),
                max_new_tokens=_MAX_NEW_TOKENS,
                do_sample=True,
                temperature=0.7,
                pad_token_id=self._tokenizer.pad_token_id,
            )
        replies = tokens[:, inputs["input_ids"].shape[1] :].tolist()
        return [self._text(reply) for reply in replies]

    def _text(self, reply: list[int]) -> str:
        cut_off = len(reply) == _MAX_NEW_TOKENS and reply[-1] not in self._tokenizer.all_special_ids
        return "" if cut_off else str(self._tokenizer.decode(reply, skip_special_tokens=True))
