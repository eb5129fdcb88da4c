"""The fine-tuned model as a Hugging Face folder, and its accuracy on unseen pairs."""

from pathlib import Path
from typing import Any

from lightning import LightningModule, Trainer
from safetensors import SafetensorError

from cudr.callbacks.writers import ResultWriter
from cudr.datamodules.base import MinimalPairsDataModule
from cudr.datamodules.discourse import NspDataModule
from cudr.files.ownership import Outputs
from cudr.files.storage import content_fingerprint, write_document
from cudr.held_model import HeldModel
from cudr.lightning_modules.discourse import DiscourseModule
from cudr.nn.adapters import inner_model, merged
from cudr.report.circuits.accuracy import print_accuracy


class ModelExport(ResultWriter):
    """Writes `model/` at the end of a fit, and `run.json` after the test that follows it.

    An adapter is merged into `model/`, and also saved alone in `adapter/`.
    """

    def __init__(self) -> None:
        self._run: dict[str, Any] = {}

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if stage == "fit":
            self._held, self._folder = HeldModel.of(pl_module), self.run_folder(trainer)
            self._job, self._first_weights = self.job(self._held, stage), self._held.weights_id
            self._outputs("model", "adapter", "run.json").check()

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        data = getattr(trainer, "datamodule", None)
        prompt_format = getattr(data, "description", {}).get("prompt_format")
        if isinstance(prompt_format, dict):  # that of a table of pairs is no template
            self._held.config.cudr_prompt_format = prompt_format

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not trainer.is_global_zero:
            return
        held = self._held
        with self._outputs("model", "adapter", "run.json").writing() as scratch:
            whole = merged(held.network)
            ours = {name: x for name, x in vars(held.config).items() if name.startswith("cudr_")}
            vars(whole.config).update(ours)
            try:
                whole.save_pretrained(scratch / "model")
                if whole is not inner_model(held.network):
                    held.network.save_pretrained(scratch / "adapter")
            except SafetensorError as error:  # as on a full disk
                raise OSError(f"The model cannot be saved: {error}") from error
            held.tokenizer.save_pretrained(scratch / "model")
            tuned_revision = content_fingerprint(scratch / "model")
        self._run = held.origin() | {"revision": self._first_weights, "steps": trainer.global_step}
        self._run["tuned_revision"] = tuned_revision

    def on_test_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        data = getattr(trainer, "datamodule", None)
        is_ours = isinstance(data, MinimalPairsDataModule) and isinstance(
            pl_module, DiscourseModule
        )
        if self._run and is_ours:
            self._write_run(data, pl_module)  # type: ignore[arg-type]

    def _write_run(self, data: MinimalPairsDataModule, module: DiscourseModule) -> None:
        measured = {figures["group"]: figures for figures in module.accuracy}
        accuracy = [
            measured[group] | {"clusters": len(set(sample.clusters))}
            for group, sample in data.tested.items()
            if group in measured
        ]
        run = {
            "stage": "nsp" if isinstance(data, NspDataModule) else "finetune",
            **self._run,
            "precision": "bf16-mixed" if module.trains_in_bfloat16 else self._run["dtype"],
            "accuracy": accuracy,
            "set_aside": data.set_aside,
            **data.description,
        }
        with self._outputs("run.json").writing() as scratch:
            write_document(scratch / "run.json", "run", run)
        print_accuracy(accuracy)

    def _outputs(self, *names: str) -> Outputs:
        return Outputs(self._folder, names, self._job, self.overwrite, [Path(self._held.name)])
