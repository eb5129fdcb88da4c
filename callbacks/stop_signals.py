"""A run that is told to stop does so at once, with a failing exit status."""

import signal

from lightning import Callback, LightningModule, Trainer

_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGUSR1") if hasattr(signal, name)]


class StopSignals(Callback):
    """Takes back the handlers that Lightning sets before each loop.

    After SIGTERM they exit with status 0, so a study or a job script would go on as if the stage
    were done. After SLURM's SIGUSR1 they leave a checkpoint that every later run in the folder
    loads unasked. Results are written whole or not at all, so there is nothing to tidy.
    """

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        if trainer.received_sigterm:
            signal.raise_signal(signal.SIGTERM)

    on_validation_start = on_test_start = on_predict_start = on_train_start
