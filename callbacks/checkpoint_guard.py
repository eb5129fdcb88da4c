"""A checkpoint serves only the run that it was made by."""

from typing import Any

from lightning import Callback

from cudr.errors import InputError
from cudr.files.storage import fingerprint

_KEY = "cudr_run"
_OPTIMIZER = ("learning_rate", "warmup", "weight_decay", "freeze_embeddings")
_BATCHES = ("both_directions", "train_frameworks", "real_share", "crossed", "batch_size", "seed")


class CheckpointGuard(Callback):
    """Else the checkpoint's weights and optimizer would pass for those of the new settings."""

    def on_save_checkpoint(self, trainer: Any, module: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint[_KEY] = _settings(trainer.datamodule, module)

    def on_load_checkpoint(self, trainer: Any, module: Any, checkpoint: dict[str, Any]) -> None:
        now, then = _settings(trainer.datamodule, module), checkpoint.get(_KEY, {})
        names = then if trainer.state.fn == "fit" else {"prompt_format"} & then.keys()
        if changed := [name for name in names if now.get(name, then[name]) != then[name]]:
            raise InputError(
                f"{trainer.ckpt_path} is from a run with another {', '.join(changed)}. Give that "
                "run's options, or leave out --ckpt_path."
            )


def _settings(data: Any, module: Any) -> dict[str, str]:
    settings = {"model": module.revision} | {name: getattr(module, name) for name in _OPTIMIZER}
    if hasattr(data, "train_frameworks"):
        settings |= {name: getattr(data, name) for name in _BATCHES}
        settings |= {name: data.description[name] for name in ("data_fingerprint", "prompt_format")}
    return {name: fingerprint(value) for name, value in settings.items()}
