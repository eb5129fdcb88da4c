"""The job of a Trainer command: all of its options that decide the result."""

import os
from pathlib import Path
from typing import Any

from cudr.files.jobs import Job
from cudr.held_model import HeldModel

_WITHOUT_EFFECT = {"lazy", "memory_gb"}
_TRAINING = ("accumulate_grad_batches", "gradient_clip_val", "limit_train_batches")


def job_of(options: Any, model: HeldModel, length: dict[str, Any] | None) -> Job:
    """
    Args:
        options: The parsed command line.
        model: The model that it names.
        length: The epochs and steps that a fine-tuning run was first given, or else None.
    """
    job = {
        "command": "fit" if length else "analysis" if options.analysis else "generation",
        "model": _settings(options.model),
        "weights": model.weights_id,
        "data": _settings(options.data),
        "analysis": _settings(options.analysis),
        "precision": options.trainer.precision,
    }
    if length:
        training = {name: options.trainer[name] for name in _TRAINING}
        return job | {"trainer": length | training, "seed": options.seed_everything}
    return job | {"checkpoint": _settings(options.ckpt_path)}


def _settings(value: Any) -> Any:
    """Plain values, in which a text that names a file has become a Path."""
    if hasattr(value, "as_dict"):
        value = value.as_dict()
    if isinstance(value, dict):
        flat = {**value.get("init_args", {}), **value}
        left_out = {"init_args", *_WITHOUT_EFFECT}
        return {name: _settings(item) for name, item in flat.items() if name not in left_out}
    if isinstance(value, list | tuple):
        return [_settings(item) for item in value]
    if callable(value):
        return getattr(value, "__qualname__", "a function")
    # Unlike Path.exists, this takes any text, such as a system prompt.
    return Path(value) if isinstance(value, str) and os.path.exists(value) else value  # noqa: PTH110
