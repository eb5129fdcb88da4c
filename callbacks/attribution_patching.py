"""Analysis epochs: edge scores and circuit tests, across all processes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.loggers import TensorBoardLogger
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase

from cudr.callbacks.writers import ResultWriter
from cudr.circuits.options import Analysis
from cudr.circuits.pipeline import analyse, check_input, wants_test_pairs
from cudr.circuits.ranks import Ranks
from cudr.circuits.results import Results
from cudr.circuits.statistics.comparisons import compared_size
from cudr.circuits.statistics.estimates import Estimates
from cudr.circuits.statistics.selection import top
from cudr.console import say
from cudr.datamodules.pairs import PairsDataModule
from cudr.errors import InputError
from cudr.files.sources import TableSource
from cudr.held_model import HeldModel, ProvidesPairs, weights_digest
from cudr.nn.precision import require_trusted_device
from cudr.pairs.first_token import AUTO
from cudr.pairs.samples import AnalysisPairs
from cudr.report.circuits.summary import print_closing, scalars
from cudr.report.publish import analysis_outputs, publish_analysis


class AttributionPatching(ResultWriter):
    """Find and test circuits in the model of any LightningModule, under `fit` and `validate`.

    Its figures are logged as `analysis/...`, and `results` holds the latest analysis. The model,
    its gradients and the random numbers of training are left as they were.

    Args:
        settings: The analysis. Its fields may also be given one by one, as in `method="eap"`.
        pairs: A table of pairs, or a DataModule that provides them. By default the Trainer's.
        eval_pairs: A table of pairs to test on.
        model: The Hugging Face model or its attribute's name, if the module holds several.
        tokenizer: By default the module's `tokenizer`, or else that of the model's name.
        first_token: What stands before a prompt: `auto`, `none`, or the text of a token.
        columns: The tables' names for our columns.
        folder: Where the reports go. By default the logger's folder.
        overwrite: Also replace files there that were edited or are from another job.
    """

    def __init__(
        self,
        settings: Analysis | None = None,
        pairs: TableSource | ProvidesPairs | None = None,
        eval_pairs: TableSource | None = None,
        model: str | nn.Module | None = None,
        tokenizer: PreTrainedTokenizerBase | None = None,
        first_token: str = AUTO,
        columns: dict[str, str] | None = None,
        folder: str | Path | None = None,
        overwrite: bool = False,
        **options: Any,
    ) -> None:
        self.settings = replace(settings or Analysis(), **options)
        self._source: ProvidesPairs | None
        if pairs is None or isinstance(pairs, ProvidesPairs):
            if eval_pairs is not None or columns:
                raise InputError("eval_pairs and columns go with a table as `pairs`.")
            self._source = pairs
        else:
            self._source = PairsDataModule(pairs, eval_pairs, columns)
        self._model, self._tokenizer, self._first_token = model, tokenizer, first_token
        self.folder, self.overwrite = folder, overwrite
        self.results: Results | None = None
        self._followed: dict[str, list[int]] = {}  # each task's best edges in the last analysis
        self._analysed_step: int | None = None

    def prepare(self, module: LightningModule, data: object, stage: str) -> AnalysisPairs:
        """Find the model, and read and check the pairs. That needs no weights."""
        model = module.get_submodule(self._model) if isinstance(self._model, str) else self._model
        self.held = HeldModel.of(model or module, self._tokenizer, first_token=self._first_token)
        if not isinstance(source := self._source or data, ProvidesPairs):
            raise InputError(
                "The Trainer's data hold no pairs. Give AttributionPatching(pairs=...)."
            )
        is_trained_on = stage == "fit" and source is data
        pairs = source.analysis_pairs(self.held, is_trained_on or wants_test_pairs(self.settings))
        check_input(self.held, pairs, self.settings)
        return pairs

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self._stage, self._analysed_step = stage, None
        if stage not in ("fit", "validate"):
            return
        require_trusted_device(trainer.strategy.root_device)
        self._pairs = self.prepare(pl_module, getattr(trainer, "datamodule", None), stage)
        self._root = Path(self.folder or self.run_folder(trainer))
        data = self._pairs.description["data_fingerprint"]
        self._job = self.job(self.held, stage, data=data, analysis=self.settings.stored())
        for folder in self._epoch_folders() if stage == "fit" else [self._folder(trainer)]:
            analysis_outputs(folder, self._job, self.overwrite).check()

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """An earlier fit's epochs must not pass for this one's."""
        if trainer.is_global_zero and trainer.global_step == 0:
            for folder in self._epoch_folders():
                analysis_outputs(folder, self._job, self.overwrite).remove()

    def on_validation_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """In a fit, early stopping and checkpoints may look at the figures right after this."""
        if self._stage == "validate" or (
            not trainer.sanity_checking and self._is_due(trainer, trainer.is_last_batch)
        ):
            self._analyse(trainer, pl_module)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._is_due(trainer, epoch_is_over=True):
            self._analyse(trainer, pl_module)
        elif self._analysed_step == trainer.global_step:
            # Lightning keeps the figures of validation apart from those of the training epoch.
            trainer.callback_metrics.update(self._figures)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """Early stopping ends a fit after the last chance to know that."""
        self._analyse(trainer, pl_module, in_loop=False)

    def teardown(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        """A limit of zero batches or epochs skips the loop with all its hooks."""
        if stage in ("fit", "validate") and self._analysed_step is None:
            pl_module.to(trainer.strategy.root_device)
            self._analyse(trainer, pl_module, in_loop=False)
            pl_module.cpu()

    def state_dict(self) -> dict[str, Any]:
        return {"followed": self._followed}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._followed = state_dict["followed"]

    def _is_due(self, trainer: Trainer, epoch_is_over: bool) -> bool:
        watched = [getattr(other, "monitor", None) or "" for other in trainer.callbacks]  # type: ignore[attr-defined]
        if self._analysed_step is None and any(name.startswith("analysis/") for name in watched):
            return True  # or that callback would fail for want of a figure
        epochs = trainer.current_epoch + 1
        is_last = epochs == trainer.max_epochs or trainer.should_stop
        at_step_limit = 0 < trainer.max_steps <= trainer.global_step
        by_schedule = epochs % self.settings.every_n_epochs == 0
        return at_step_limit or (epoch_is_over and (by_schedule or is_last))

    def _analyse(self, trainer: Trainer, module: LightningModule, in_loop: bool = True) -> None:
        if self._analysed_step == trainer.global_step:
            return

        def add(part: Tensor) -> Tensor:
            total: Tensor = trainer.strategy.reduce(part.to(module.device), reduce_op="sum")
            return total.cpu()

        ranks = Ranks(trainer.global_rank, trainer.world_size, add)
        with _apart_from_training(module.device):
            self.results = analyse(self.held, self._pairs, self.settings, ranks)
        self._analysed_step = trainer.global_step
        if self._stage == "fit":
            tuned = {"revision": weights_digest(self.held.network), "accuracy": []}
            self.results.description |= tuned | {"fine_tuned_steps": trainer.global_step}
        estimates = Estimates(self.results)
        figures = scalars(estimates) | {"analysis/circuit_change": self._change(self.results)}
        self._figures = {name: torch.tensor(value) for name, value in figures.items()}
        if in_loop:
            module.log_dict(figures, sync_dist=True)
        else:  # where Lightning allows no `log`
            trainer.callback_metrics.update(self._figures)
            for logger in trainer.loggers:
                logger.log_metrics(figures, trainer.global_step)
                logger.save()
        if trainer.is_global_zero:
            self._publish(trainer, estimates, self._folder(trainer, in_loop))

    def _publish(self, trainer: Trainer, estimates: Estimates, folder: Path) -> None:
        boards = [Path(x.log_dir) for x in trainer.loggers if isinstance(x, TensorBoardLogger)]
        publish_analysis(estimates, folder, self._job, self.overwrite, boards, trainer.global_step)
        print_closing(estimates)
        say(f"Report: {folder / 'report.html'}")

    def _change(self, results: Results) -> float:
        """The share of the best edges that the last analysis did not have among its own."""
        size = max(1, compared_size(results.graph))
        before = self._followed
        self._followed = {
            r.task.name: top(r.listed_scores, size).tolist() for r in results.subjects
        }
        new = [len({*edges} - {*before.get(task, ())}) for task, edges in self._followed.items()]
        return float(np.mean(new) / size)

    def _folder(self, trainer: Trainer, in_loop: bool = True) -> Path:
        if self._stage == "fit":  # after the loop, Lightning has counted the last epoch already
            return self._root / "analysis" / f"epoch-{trainer.current_epoch + in_loop:03d}"
        has_own_folder = self.command_job or self.folder
        return self._root if has_own_folder else self._root / f"analysis/step-{trainer.global_step}"

    def _epoch_folders(self) -> list[Path]:
        return sorted(self._root.glob("analysis/epoch-*"))


@contextmanager
def _apart_from_training(device: torch.device) -> Iterator[None]:
    """Without the Trainer's autocast, and with the random state put back afterwards."""
    devices = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(devices), torch.autocast(device.type, enabled=False):
        yield
