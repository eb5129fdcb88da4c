"""Keeps each batch of continuations as it comes, and writes the run's table at the end."""

from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from lightning import LightningModule, Trainer

from cudr.callbacks.writers import ResultWriter
from cudr.causality.design.prompt_files import OUTPUT_COLUMNS
from cudr.causality.generation.journal import Journal
from cudr.console import print_table, say
from cudr.datamodules.causality import CausalityDataModule
from cudr.errors import InputError
from cudr.files.ownership import Outputs
from cudr.files.storage import fingerprint, write_document
from cudr.files.tables import write_table
from cudr.lightning_modules.discourse import DiscourseModule

_SAMPLES = 6
_TABLE, _DESCRIPTION = "continuations.csv", "run.json"


class ContinuationWriter(ResultWriter):
    """Writes `continuations.csv` and `run.json` for a CausalityDataModule's prompts.

    A run that was stopped goes on from the batches in its journal.
    """

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage not in ("validate", "predict"):
            raise InputError("Generation trains nothing. Run it with `lightning predict`.")
        data = getattr(trainer, "datamodule", None)
        if not (isinstance(data, CausalityDataModule) and isinstance(pl_module, DiscourseModule)):
            raise InputError("Generation needs a DiscourseModule and a CausalityDataModule.")
        self.data, folder = data, self.run_folder(trainer)
        settings = {"data": data.fingerprint, "decoding": asdict(pl_module.decoding)}
        job = self.job(pl_module.held, "generate", **settings)
        self.outputs = Outputs(folder, [_TABLE, _DESCRIPTION], job, self.overwrite, data.files)
        self.outputs.check()
        # The loader is made later, when any checkpoint's weights are in place.
        data.finished_rows = lambda: self._open_journal(trainer, pl_module)

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self.data.finished_rows = set

    def _open_journal(self, trainer: Trainer, module: DiscourseModule) -> set[int]:
        """The rows that an earlier attempt at this very run has finished."""
        data, origin = self.data, module.held.origin()
        self.run: dict[str, Any] = {
            "stage": "generate",
            "model": origin["model"],
            "revision": origin["revision"],
            "named_revision": origin["named_revision"],
            "settings": {
                "language": data.format.language,
                "prompting": data.format.prompting,
                "system_prompt": data.format.system_prompt,
                "first_token": data.first_token,
                "dtype": origin["dtype"],
                "precision": trainer.precision,
                "decoding": asdict(module.decoding),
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
                f"{missing:,} prompts have no continuation yet. Run again without a limit on "
                "batches, with an --out that all processes share. The rest is kept."
            )
        # The steps of one model's training must not be pooled as one model.
        model = "@".join(filter(None, [self.run["model"], self.run["named_revision"]]))
        rows: list[dict[str, Any]] = []
        for row, stimulus in enumerate(data.stimuli):
            _, text, preference = found[row]
            rounded = None if preference is None else f"{preference:.6g}"
            outputs = (text, model, data.format.prompting, rounded)
            rows.append(stimulus.cells | dict(zip(OUTPUT_COLUMNS, outputs, strict=True)))
        with self.outputs.writing() as scratch:
            write_table(scratch / _TABLE, list(rows[0]), rows)
            write_document(scratch / _DESCRIPTION, "run", self.run)
        self.journal.discard()
        shown = rows[:: -(-len(rows) // _SAMPLES)]
        samples = [(row["prompt"][-80:], repr(row["continuation"])) for row in shown]
        print_table("Sample continuations", ("prompt", "continuation"), samples)
        say(f"Wrote {self.outputs.folder / _TABLE}")
