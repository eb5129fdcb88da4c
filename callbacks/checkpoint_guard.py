"""A checkpoint serves only the run that it was made by, and replaces only that run's own."""

from pathlib import Path
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.plugins.io import TorchCheckpointIO

from cudr.datamodules.base import MinimalPairsDataModule
from cudr.errors import InputError
from cudr.files.ownership import Outputs
from cudr.files.storage import fingerprint
from cudr.held_model import HeldModel

_KEY = "cudr_run"
LENGTH_KEY = "cudr_length"
_OPTIONS = ("learning_rate", "warmup", "weight_decay", "freeze_embeddings", "lora_rank")


class CheckpointGuard(Callback):
    """Else the checkpoint's weights and optimizer would pass for those of the new settings.

    `length` is how long the run was first meant to be, which a checkpoint hands on to a resume.
    """

    def __init__(self, length: dict[str, Any] | None = None) -> None:
        self.length = length

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        model, data = HeldModel.of(pl_module), getattr(trainer, "datamodule", None)
        settings = {name: pl_module.hparams.get(name) for name in _OPTIONS}
        settings |= {
            "model": model.weights_id,
            "first_token": model.pair_tokenizer.first_token.text,
        }
        if isinstance(data, MinimalPairsDataModule):
            settings |= data.training_settings()
            settings |= {n: data.description[n] for n in ("data_fingerprint", "prompt_format")}
        self._settings = {name: fingerprint(value) for name, value in settings.items()}

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint[_KEY], checkpoint[LENGTH_KEY] = self._settings, self.length

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        now, then = self._settings, checkpoint.get(_KEY, {})
        names = (
            then if trainer.state.fn == "fit" else {"prompt_format", "first_token"} & then.keys()
        )
        if changed := [name for name in names if now.get(name, then[name]) != then[name]]:
            raise InputError(
                f"{trainer.ckpt_path} is from a run with another {', '.join(changed)}. Give that "
                "run's options, or leave out --ckpt_path."
            )


class OwnedCheckpoint(TorchCheckpointIO):
    """Saves the one checkpoint that `outputs` names under the rule for all outputs."""

    def __init__(self, outputs: Outputs) -> None:
        self.outputs = outputs

    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: str | Path, storage_options: Any = None
    ) -> None:
        (name,) = self.outputs.names
        if Path(path).resolve() != (self.outputs.folder / name).resolve():
            return super().save_checkpoint(checkpoint, path, storage_options)
        with self.outputs.writing() as scratch:
            return super().save_checkpoint(checkpoint, scratch / name, storage_options)
