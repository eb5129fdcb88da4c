"""What callbacks that write results share."""

from pathlib import Path
from typing import Any

from lightning import Callback, Trainer

from cudr.files.jobs import Job
from cudr.held_model import HeldModel


class ResultWriter(Callback):
    """Replaces only what the same job wrote before and nobody has changed since.

    The command line sets both attributes. Elsewhere the job is the model with its first weights.
    """

    overwrite: bool = False
    command_job: Job | None = None

    def job(self, model: HeldModel, stage: str, **settings: Any) -> Job:
        own = {"command": stage, "model": model.name, "weights": model.weights_id, **settings}
        return self.command_job or own

    def run_folder(self, trainer: Trainer) -> Path:
        """The command line's --out, or else the logger's folder, which is new for each Trainer."""
        return Path(trainer.default_root_dir if self.command_job else trainer.log_dir or ".")
