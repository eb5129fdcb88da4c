"""Keeps each batch of continuations as it comes, and writes the run's table at the end."""

from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer

from cudr.causality.design.prompt_files import OUTPUT_COLUMNS
from cudr.console import print_table, say
from cudr.errors import InputError
from cudr.files.storage import remove, replacing, write_document
from cudr.files.tables import write_table

_SAMPLES = 6


class ContinuationWriter(Callback):
    """Writes `continuations.csv`, and then `run.json`, for a CausalityDataModule's prompts."""

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage != "validate":
            raise InputError("Generation trains nothing. Run it with `lightning validate`.")
        self.data: Any = trainer.datamodule  # type: ignore[attr-defined]
        self.table = Path(trainer.default_root_dir) / "continuations.csv"
        if self.data.path and self.data.path.resolve() == self.table.resolve():
            raise InputError(f"{self.table} is the input, and would be lost. Choose another --out.")

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.is_global_zero:
            data = self.data
            resumed = f" An earlier attempt finished {len(data.done):,}." if data.done else ""
            say(
                f"{len(data.stimuli):,} prompts, language {data.format.language}, "
                f"{data.format.prompting} prompting.{resumed}"
            )

    def on_validation_batch_end(
        self,
        trainer: Trainer,
        pl_module: LightningModule,
        outputs: Any,
        batch: Any,
        batch_idx: int,
        dataloader_idx: int = 0,
    ) -> None:
        self.data.journal.add(outputs)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.strategy.barrier()
        if trainer.is_global_zero:
            self._write()

    def _write(self) -> None:
        data = self.data
        found = data.journal.read()
        if missing := len(data.stimuli) - len(found):
            raise InputError(
                f"{missing:,} prompts have no continuation yet. Run again without a limit on "
                "batches, with an --out that all processes share. The rest is kept."
            )
        rows = []
        for row, stimulus in enumerate(data.stimuli):
            _, text, preference = found[row]
            rounded = None if preference is None else f"{preference:.6g}"
            outputs = (text, data.run["model"], data.format.prompting, rounded)
            rows.append(stimulus.cells | dict(zip(OUTPUT_COLUMNS, outputs, strict=True)))
        description = self.table.with_name("run.json")
        # Both are written before either takes its place, so that a full disk spoils nothing.
        with replacing(description) as new_description, replacing(self.table) as new_table:
            write_table(new_table, list(rows[0]), rows)
            write_document(new_description, "run", data.run)
            remove(description)  # it must never stand beside a table that it does not describe
        data.journal.discard()
        shown = rows[:: -(-len(rows) // _SAMPLES)]
        samples = [(row["prompt"][-80:], repr(row["continuation"])) for row in shown]
        print_table("Sample continuations", ("prompt", "continuation"), samples)
        say(f"Wrote {self.table}")
