"""What the DataModules of prompts share: how a model is prompted, and batches that can resume."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from datasets import Dataset
from torch.utils.data import DataLoader

from cudr.causality.design.stimuli import Stimulus
from cudr.causality.generation.prompting import PromptSettings, choose_format
from cudr.datamodules.base import TokenisedDataModule
from cudr.datamodules.sharding import sharded_loader
from cudr.errors import InputError
from cudr.files.sources import TableSource, local_path
from cudr.files.storage import fingerprint
from cudr.held_model import HeldModel
from cudr.pairs.first_token import AUTO, NONE
from cudr.pairs.tokenizing import context_length, require_in_vocabulary

_ENCODED_AT_ONCE = 128  # so that prompts that are too long are refused early


class PromptDataModule(TokenisedDataModule):
    """Subclasses fill in `stimuli`, and say how they are encoded and cut into batches.

    Args:
        prompting: `foundation` gives the bare prompt, `instruction` a chat with a system prompt.
        system_prompt: Your own system prompt, or '' for none. It implies `instruction`.
        begin_reply: Whether an instruction model's reply is begun with the prompt, so that it can
            only go on. By default it is, except through an endpoint.
    """

    stimuli: list[Stimulus]

    def __init__(
        self, tables: Iterable[TableSource | None], settings: PromptSettings, batch_size: int | None
    ) -> None:
        super().__init__()
        if batch_size is not None and batch_size < 1:
            raise InputError(f"batch_size is {batch_size}. It must be 1 or more.")
        self.settings, self.batch_size = settings, batch_size
        paths = (local_path(table) for table in tables if table is not None)
        self.files: list[Path] = [path for path in paths if path]
        self.finished_rows: Callable[[], set[int]] = set  # a writer knows them

    def language_code(self) -> str:
        raise NotImplementedError

    def encode(self, rows: range, model: HeldModel) -> dict[str, list[Any]]:
        """The data set's columns for some rows, among them `input_ids`."""
        raise NotImplementedError

    def batches(self) -> list[list[int]]:
        raise NotImplementedError

    def collate(self, rows: Sequence[int]) -> Any:
        raise NotImplementedError

    def tokenise(self, model: HeldModel) -> None:
        self.format = choose_format(
            model.name, model.config, model.tokenizer, self.language_code(), self.settings
        )
        if model.first_token != AUTO and self.format.system_prompt is None:
            self.format = replace(self.format, start=model.pair_tokenizer.first_token.ids)
        columns: dict[str, list[Any]] = defaultdict(list)
        rows = range(len(self.stimuli))
        for start in rows[::_ENCODED_AT_ONCE]:
            for name, values in self.encode(rows[start : start + _ENCODED_AT_ONCE], model).items():
                columns[name] += values
        opening = columns["input_ids"][0][:1]
        is_added = self.format.start or opening[0] in model.tokenizer.added_tokens_decoder
        self.first_token = model.tokenizer.decode(opening) if is_added else NONE
        self.fingerprint = fingerprint(columns, [item.cells for item in self.stimuli])
        self.dataset = Dataset.from_dict(columns)

    def predict_dataloader(self) -> DataLoader[Any]:
        """The batches that no earlier attempt at this run has finished."""
        self.require_prepared()
        done = self.finished_rows()
        # They are cut before finished rows are taken out, so that every attempt forms the same.
        left = ([row for row in batch if row not in done] for batch in self.batches())
        return sharded_loader(list(filter(None, left)), self.collate, self.trainer)

    def val_dataloader(self) -> DataLoader[Any]:
        return self.predict_dataloader()

    @property
    def on_cpu(self) -> bool:
        return not self.trainer or self.trainer.strategy.root_device.type == "cpu"


def require_fit(tokens: Iterable[int], length: int, model: HeldModel, where: str) -> None:
    require_in_vocabulary(tokens, model.config, where)
    if length > (context := context_length(model.config)):
        raise InputError(
            f"{where}: the prompt and its continuation need {length} tokens, and the model's "
            f"context holds {context}."
        )
