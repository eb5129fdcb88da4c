"""One run at a time in a folder."""

from contextlib import ExitStack
from pathlib import Path

from lightning import Callback, LightningModule, Trainer

from cudr.files.storage import exclusive


class FolderLock(Callback):
    """Takes the lock once the ranks are known, and leaves it to `held` to let go."""

    def __init__(self, held: ExitStack) -> None:
        self.held, self.locked = held, False

    def setup(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        if trainer.is_global_zero and not self.locked:
            self.held.enter_context(exclusive(Path(trainer.default_root_dir)))
            self.locked = True
