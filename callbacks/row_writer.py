"""Keeps the results of each batch of prompts as they come, and writes the tables at the end."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar

from lightning import LightningModule, Trainer

from cudr.callbacks.writers import ResultWriter
from cudr.causality.generation.journal import RUN_DESCRIPTION, Entry, Journal
from cudr.console import say
from cudr.datamodules.prompts import PromptDataModule
from cudr.errors import InputError
from cudr.files.ownership import Outputs
from cudr.files.storage import fingerprint
from cudr.lightning_modules.discourse import DiscourseModule


class RowWriter(ResultWriter):
    """Writes its tables and `run.json`. A run that was stopped goes on from its journal."""

    stage: ClassVar[str]
    tables: ClassVar[tuple[str, ...]]
    data_class: ClassVar[type[PromptDataModule]]
    data: Any

    def own_settings(self, module: DiscourseModule) -> dict[str, Any]:
        """What decides the results, besides the model and the prompts."""
        return {}

    def write_tables(
        self, folder: Path, found: Mapping[int, Entry], origin: dict[str, str]
    ) -> None:
        """`origin` has the cells that say who wrote or scored the rows."""
        raise NotImplementedError

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        name = type(self).__name__
        if stage not in ("validate", "predict"):
            raise InputError(f"A {name} trains nothing. Run it with `lightning predict`.")
        data = getattr(trainer, "datamodule", None)
        if not (isinstance(data, self.data_class) and isinstance(pl_module, DiscourseModule)):
            raise InputError(f"A {name} needs a DiscourseModule and a {self.data_class.__name__}.")
        self.data, names = data, [*self.tables, RUN_DESCRIPTION]
        settings = {"data": data.fingerprint, **self.own_settings(pl_module)}
        job = self.job(pl_module.held, self.stage, **settings)
        self.outputs = Outputs(self.run_folder(trainer), names, job, self.overwrite, data.files)
        self.outputs.check()
        # The loader is made later, when any checkpoint's weights are in place.
        data.finished_rows = lambda: self._open_journal(trainer, pl_module)

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self.data.finished_rows = set

    def _open_journal(self, trainer: Trainer, module: DiscourseModule) -> set[int]:
        """The rows that an earlier attempt at this very run has finished."""
        data, origin = self.data, module.held.origin()
        self.run: dict[str, Any] = {
            "stage": self.stage,
            "model": origin["model"],
            "revision": origin["revision"],
            "named_revision": origin["named_revision"],
            "settings": {
                "language": data.format.language,
                "prompting": data.format.prompting,
                "system_prompt": data.format.system_prompt,
                "reply_begun": data.format.reply_begun,
                "first_token": data.first_token,
                "dtype": origin["dtype"],
                "precision": trainer.precision,
                **self.own_settings(module),
            },
            "data_fingerprint": data.fingerprint,
            "prompts": len(data.stimuli),
        }
        # A GPU draws other samples than a CPU, and another release may decode in another way.
        software = [version(name) for name in ("cudr", "torch", "transformers")]
        key = fingerprint(self.run, trainer.strategy.root_device.type, software)
        self.journal = Journal(self.outputs.folder, key)
        # One process reads for all: a fast one may add to the journal before a slow one looks.
        done = set(self.journal.read()) if trainer.is_global_zero else set()
        if trainer.is_global_zero:
            resumed = f" An earlier attempt finished {len(done):,}." if done else ""
            say(
                f"{len(data.stimuli):,} prompts, language {data.format.language}, "
                f"{data.format.prompting} prompting.{resumed}"
            )
        return trainer.strategy.broadcast(done)

    def on_predict_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        self.journal.add(outputs)

    def on_predict_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.strategy.barrier()
        if trainer.is_global_zero:
            self._write()

    on_validation_batch_end, on_validation_end = on_predict_batch_end, on_predict_end

    def _write(self) -> None:
        data, found = self.data, self.journal.read()
        if missing := len(data.stimuli) - len(found):
            raise InputError(
                f"{missing:,} prompts have no result yet. Run again without a limit on "
                "batches, with an --out that all processes share. The rest is kept."
            )
        # The steps of one model's training must not be pooled as one model.
        model = "@".join(filter(None, [self.run["model"], self.run["named_revision"]]))
        origin = {"model": model, "prompting": data.format.prompting}
        origin |= {"reply_begun": "yes"} if data.format.reply_begun else {}
        with self.journal.finishing(self.outputs, self.run) as scratch:
            self.write_tables(scratch, found, origin)
        say(f"Wrote {self.outputs.folder / self.tables[0]}")
