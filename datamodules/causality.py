"""Implicit-causality prompts: the factorial design, or a user's own."""

from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from itertools import chain, groupby
from typing import Any, Literal

from datasets import Dataset
from torch.utils.data import DataLoader

from cudr.causality.decoding import Decoding
from cudr.causality.design import stimuli as design
from cudr.causality.design.prompt_files import likely_language, read_prompts
from cudr.causality.design.stimuli import Stimulus
from cudr.causality.generation.generator import CPU_BATCH_SIZE, GPU_BATCH_SIZE, PromptBatch
from cudr.causality.generation.prompting import Prompting, choose_format
from cudr.datamodules.base import TokenisedDataModule
from cudr.datamodules.sharding import sharded_loader
from cudr.errors import InputError
from cudr.files.columns import shared_columns
from cudr.files.sources import TableSource, local_path
from cudr.files.storage import fingerprint
from cudr.held_model import HeldModel
from cudr.pairs.first_token import AUTO, NONE
from cudr.pairs.tokenizing import context_length, require_in_vocabulary

# Batches of longer prompts or wider searches hold fewer prompts, so that memory stays level.
_TOKENS_PER_PROMPT = 160
_BEAM_TOKENS_PER_PROMPT = 1000
_ENCODED_AT_ONCE = 128  # so that prompts that are too long are refused early


class CausalityDataModule(TokenisedDataModule):
    """Prompts to continue.

    Args:
        path: A table with the column `prompt`, in place of the design. Other columns are kept.
        language: The language of the design, the system prompt and the pronouns. By default
            English, or the language that the file's prompts appear to be in.
        experiment: 1 ends the prompts in a connective, 2 in a bare comma.
        name_pairs: How many pairs of names to use. By default all, which is 40.
        verbs: A table of past-tense verbs, with the columns `verb` and `verb_type`.
        names: A table with the columns `name` and `gender`.
        connectives: A table with the column `connective`, and optionally `comma`.
        prompting: `foundation` gives the bare prompt, `instruction` a chat with a system prompt.
        system_prompt: Your own system prompt, or '' for none. It implies `instruction`.
        batch_size: Prompts at a time in each process. By default 16 on a CPU and 64 on a GPU.
        columns: The tables' names for our columns, such as {"prompt": "sentence"}.
    """

    def __init__(
        self,
        path: TableSource | None = None,
        language: str | None = None,
        experiment: Literal[1, 2, "both"] = "both",
        name_pairs: int | None = None,
        verbs: TableSource | None = None,
        names: TableSource | None = None,
        connectives: TableSource | None = None,
        prompting: Prompting = "auto",
        system_prompt: str | None = None,
        batch_size: int | None = None,
        columns: dict[str, str] | None = None,
    ) -> None:
        super().__init__()
        if batch_size is not None and batch_size < 1:
            raise InputError(f"batch_size is {batch_size}. It must be 1 or more.")
        lists = [table for table in (verbs, names, connectives) if table is not None]
        if path is not None and (lists or name_pairs or experiment != "both"):
            raise InputError(
                "--data.path replaces the design. Leave out either it, or experiment, name_pairs, "
                "verbs, names and connectives."
            )
        if connectives is not None and experiment == 2:
            raise InputError("Experiment 2 has no connectives. Leave them out, or choose 1.")
        self.language, self.prompting, self.system_prompt = language, prompting, system_prompt
        self.batch_size = batch_size
        with shared_columns(columns) as shared:
            if path is not None:
                self.stimuli = read_prompts(path, shared)
            else:
                code = language or "en"
                endings = (
                    [] if experiment == 2 else design.load_connectives(code, connectives, shared)
                )
                self.stimuli = design.factorial_design(
                    design.load_verbs(code, verbs, shared),
                    design.load_name_pairs(code, names, name_pairs, shared),
                    endings if experiment == 1 else [*endings, design.BARE_COMMA],
                )
        self.files = [
            file for table in (lists if path is None else [path]) if (file := local_path(table))
        ]
        self.decoding = Decoding()  # a Trainer's module brings its own
        self.finished_rows: Callable[[], set[int]] = set  # a ContinuationWriter knows them

    def setup(self, stage: str) -> None:
        self.use_decoding(getattr(self.trainer and self.trainer.lightning_module, "decoding", None))
        super().setup(stage)

    def use_decoding(self, decoding: Decoding | None) -> None:
        """The limit on new tokens decides which prompts fit the context, and the batches."""
        if decoding and decoding != self.decoding:
            self.decoding, self._held = replace(decoding), None

    def tokenise(self, model: HeldModel) -> None:
        language = self.language or likely_language(self.stimuli)
        self.format = choose_format(
            model.name, model.config, model.tokenizer, language, self.prompting, self.system_prompt
        )
        if model.first_token != AUTO and self.format.system_prompt is None:
            self.format = replace(self.format, start=model.pair_tokenizer.first_token.ids)
        columns: dict[str, list[Any]] = defaultdict(list)
        for start in range(0, len(self.stimuli), _ENCODED_AT_ONCE):
            part = self.stimuli[start : start + _ENCODED_AT_ONCE]
            for name, values in self._encode(part, model).items():
                columns[name] += values
        opening = columns["input_ids"][0][:1]
        is_added = self.format.start or opening[0] in model.tokenizer.added_tokens_decoder
        self.first_token = model.tokenizer.decode(opening) if is_added else NONE
        self.fingerprint = fingerprint(columns, [item.cells for item in self.stimuli])
        self.dataset = Dataset.from_dict(columns)

    def predict_dataloader(self) -> DataLoader[PromptBatch]:
        """The batches that no earlier attempt at this run has finished."""
        self.require_prepared()
        return sharded_loader(self._batches(self.finished_rows()), self._collate, self.trainer)

    def val_dataloader(self) -> DataLoader[PromptBatch]:
        return self.predict_dataloader()

    def _encode(self, stimuli: Sequence[Stimulus], model: HeldModel) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {
            "input_ids": self.format.encode(stimuli),
            "pronouns": self.format.encode_pronouns(stimuli),
            "new_tokens": [self.decoding.new_tokens(item.experiment) for item in stimuli],
        }
        context = context_length(model.config)
        for stimulus, ids, pronouns, new in zip(stimuli, *columns.values(), strict=True):
            require_in_vocabulary(chain(ids, *pronouns or ()), model.config, stimulus.where)
            if (needed := max([len(ids) + new, *map(len, pronouns or ())])) > context:
                raise InputError(
                    f"{stimulus.where}: the prompt and its continuation need {needed} tokens, and "
                    f"the model's context holds {context}."
                )
        return columns

    def _batches(self, done: Container[int]) -> list[list[int]]:
        """Cut before finished rows are taken out, so that every attempt forms the same batches."""
        columns = self.dataset.select_columns(["input_ids", "new_tokens"]).to_dict()
        ids, limits = columns["input_ids"], columns["new_tokens"]
        order = sorted(range(len(ids)), key=lambda row: (limits[row], len(ids[row]), ids[row]))
        on_cpu = not self.trainer or self.trainer.strategy.root_device.type == "cpu"
        size = self.batch_size or (CPU_BATCH_SIZE if on_cpu else GPU_BATCH_SIZE)
        batches: list[list[int]] = []
        for limit, rows in groupby(order, limits.__getitem__):
            share = min(1, _BEAM_TOKENS_PER_PROMPT / (self.decoding.beams * limit))
            batches.append([])
            for row in rows:
                room = size * min(share, _TOKENS_PER_PROMPT / len(ids[row]))
                if len(batches[-1]) >= room:
                    batches.append([])
                batches[-1].append(row)
        return list(filter(None, ([row for row in rows if row not in done] for rows in batches)))

    def _collate(self, rows: Sequence[int]) -> PromptBatch:
        if not rows:
            return PromptBatch([], [], [], 1)
        columns = self.dataset[rows]
        return PromptBatch(
            rows, columns["input_ids"], columns["pronouns"], columns["new_tokens"][0]
        )
