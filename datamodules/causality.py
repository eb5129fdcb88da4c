"""Implicit-causality prompts: the factorial design, or a user's own."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from datasets import Dataset
from lightning import LightningDataModule, Trainer
from torch.utils.data import DataLoader

from cudr.causality.design import stimuli as design
from cudr.causality.design.prompt_files import likely_language, read_prompts
from cudr.causality.design.stimuli import Stimulus
from cudr.causality.generation.generator import CPU_BATCH_SIZE, GPU_BATCH_SIZE, PromptBatch
from cudr.causality.generation.journal import Journal
from cudr.causality.generation.prompting import Prompting, choose_format
from cudr.datamodules.sharding import sharded_loader
from cudr.errors import InputError
from cudr.files.storage import fingerprint

# Batches of longer prompts or wider searches hold fewer prompts, so that memory stays level.
_TOKENS_PER_PROMPT = 160
_BEAM_TOKENS_PER_PROMPT = 1000
_ENCODED_AT_ONCE = 128  # so that prompts that are too long are refused early


class CausalityDataModule(LightningDataModule):
    """Prompts to continue.

    Args:
        path: A CSV file with the column `prompt`, in place of the design. Other columns are kept.
        language: The language of the design, the system prompt and the pronouns. By default
            English, or the language that the file's prompts appear to be in.
        experiment: 1 ends the prompts in a connective, 2 in a bare comma.
        name_pairs: How many pairs of names to use. By default all, which is 40.
        verbs: A CSV file of past-tense verbs, with the columns `verb` and `verb_type`.
        names: A CSV file with the columns `name` and `gender`.
        connectives: A CSV file with the column `connective`, and optionally `comma`.
        prompting: `foundation` gives the bare prompt, `instruction` a chat with a system prompt.
        system_prompt: Your own system prompt, or '' for none. It implies `instruction`.
        batch_size: Prompts at a time in each process. By default 16 on a CPU and 64 on a GPU.
    """

    def __init__(
        self,
        path: Path | None = None,
        language: str | None = None,
        experiment: Literal[1, 2, "both"] = "both",
        name_pairs: int | None = None,
        verbs: Path | None = None,
        names: Path | None = None,
        connectives: Path | None = None,
        prompting: Prompting = "auto",
        system_prompt: str | None = None,
        batch_size: int | None = None,
    ) -> None:
        super().__init__()
        if batch_size is not None and batch_size < 1:
            raise InputError(f"batch_size is {batch_size}. It must be 1 or more.")
        if path and (verbs or names or connectives or name_pairs or experiment != "both"):
            raise InputError(
                "--data.path replaces the design. Leave out either it, or experiment, name_pairs, "
                "verbs, names and connectives."
            )
        if connectives and experiment == 2:
            raise InputError("Experiment 2 has no connectives. Leave them out, or choose 1.")
        self.path, self.verbs, self.names, self.connectives = path, verbs, names, connectives
        self.language, self.experiment, self.name_pairs = language, experiment, name_pairs
        self.prompting, self.system_prompt, self.batch_size = prompting, system_prompt, batch_size
        self.stimuli = read_prompts(path) if path else self._design()
        self._prepared_for: tuple[object, ...] = ()

    def prepare_for(self, module: Any, stage: str) -> None:
        """Encode and check the prompts, which needs the model's tokenizer but not its weights."""
        if self._prepared_for == (wanted := (module.tokenizer, replace(module.decoding))):
            return
        self.format = choose_format(
            module.name,
            module.config,
            module.tokenizer,
            self.language or likely_language(self.stimuli),
            self.prompting,
            self.system_prompt,
        )
        columns: dict[str, list[Any]] = defaultdict(list)
        for start in range(0, len(self.stimuli), _ENCODED_AT_ONCE):
            part = self.stimuli[start : start + _ENCODED_AT_ONCE]
            for name, values in self._encode(part, module).items():
                columns[name] += values
        self.fingerprint = fingerprint(columns, [item.cells for item in self.stimuli])
        self.dataset = Dataset.from_dict(columns)
        self._prepared_for = wanted

    def setup(self, stage: str) -> None:
        self.prepare_for(self._trainer().lightning_module, stage)

    def val_dataloader(self) -> DataLoader[PromptBatch]:
        """The batches that no earlier attempt at this run has finished."""
        trainer = self._trainer()
        module: Any = trainer.lightning_module
        self.run = {
            "stage": "generate",
            "model": module.name,
            "revision": module.revision,
            "settings": {
                "language": self.format.language,
                "prompting": self.format.prompting,
                "system_prompt": self.format.system_prompt,
                "dtype": str(next(module.parameters()).dtype).removeprefix("torch."),
                "precision": trainer.precision,
                "decoding": asdict(module.decoding),
            },
            "data_fingerprint": self.fingerprint,
            "prompts": len(self.stimuli),
        }
        # A GPU draws other samples than a CPU, and another release may decode in another way.
        software = [version(name) for name in ("cudr", "torch", "transformers")]
        key = fingerprint(self.run, trainer.strategy.root_device.type, software)
        self.journal = Journal(Path(trainer.default_root_dir), key)
        # One process reads for all: a fast one may add to the journal before a slow one looks.
        done = set(self.journal.read()) if trainer.is_global_zero else set()
        self.done = trainer.strategy.broadcast(done)
        return sharded_loader(
            self._batches(self.done, module.decoding.beams), self._collate, trainer
        )

    def _trainer(self) -> Trainer:
        if self.trainer is None:
            raise RuntimeError(
                "The prompts depend on the model: pass this DataModule to a Trainer."
            )
        return self.trainer

    def _design(self) -> list[Stimulus]:
        language = self.language or "en"
        endings = (
            [] if self.experiment == 2 else design.load_connectives(language, self.connectives)
        )
        return design.factorial_design(
            design.load_verbs(language, self.verbs),
            design.load_name_pairs(language, self.names, self.name_pairs),
            endings if self.experiment == 1 else [*endings, design.BARE_COMMA],
        )

    def _encode(self, stimuli: Sequence[Stimulus], module: Any) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {
            "input_ids": self.format.encode(stimuli),
            "pronouns": self.format.encode_pronouns(stimuli),
            "new_tokens": [module.decoding.new_tokens(item.experiment) for item in stimuli],
        }
        context = getattr(module.config, "max_position_embeddings", None)
        for stimulus, ids, pronouns, new in zip(stimuli, *columns.values(), strict=True):
            needed = max([len(ids) + new, *map(len, pronouns or ())])
            if context and needed > context:
                raise InputError(
                    f"{stimulus.where}: the prompt and its continuation need {needed} tokens, and "
                    f"the model's context holds {context}."
                )
        return columns

    def _batches(self, done: Container[int], beams: int) -> list[list[int]]:
        """Cut before finished rows are taken out, so that every attempt forms the same batches."""
        columns = self.dataset.select_columns(["input_ids", "new_tokens"]).to_dict()
        ids, limits = columns["input_ids"], columns["new_tokens"]
        order = sorted(range(len(ids)), key=lambda row: (limits[row], len(ids[row]), ids[row]))
        on_cpu = self._trainer().strategy.root_device.type == "cpu"
        size = self.batch_size or (CPU_BATCH_SIZE if on_cpu else GPU_BATCH_SIZE)
        batches: list[list[int]] = []
        for limit, rows in groupby(order, limits.__getitem__):
            share = min(1, _BEAM_TOKENS_PER_PROMPT / (beams * limit))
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
