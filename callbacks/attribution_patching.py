"""Analysis epochs: edge gradients and circuit tests, across all processes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.pytorch.loggers import TensorBoardLogger
from torch import Tensor

from cudr.circuits.engine.engine import Engine, graph_of
from cudr.circuits.methods.masks import MaskLearner
from cudr.circuits.options import Analysis
from cudr.circuits.pipeline import Ranks, discover, evaluate, with_scores
from cudr.circuits.plan import Imports, read_imports
from cudr.circuits.results import TENSORS, Results, TaskResult
from cudr.circuits.statistics.estimates import Estimates
from cudr.console import say
from cudr.errors import InputError
from cudr.files.storage import remove
from cudr.pairs.types import Sample, Task
from cudr.report.circuits.summary import print_closing, scalars
from cudr.report.publish import analysis_outputs, publish_analysis


class AttributionPatching(Callback):
    """Find and test a circuit for each task of a minimal-pairs DataModule.

    Under `validate` it writes to the Trainer's root folder, and so it does after a `fit` that
    learns masks. During fine-tuning it writes to `analysis/epoch-N`.
    """

    def __init__(self, settings: Analysis | None = None) -> None:
        self.settings = settings or Analysis()
        self.results: Results | None = None  # the latest
        self._imports: Imports = {}
        self._learned: list[Tensor] = []

    def setup(self, trainer: Any, module: Any, stage: str) -> None:
        self._job = {"command": "analysis", "model": module.name}
        analysis_outputs(Path(trainer.default_root_dir), self._job).check()
        graph = graph_of(module.config, self.settings.split_qkv)
        samples, seed = trainer.datamodule.discovery, trainer.datamodule.description["seed"]
        self._imports = read_imports(self.settings.circuits, graph, samples, seed)
        if self.settings.method == "learned":
            if stage != "fit":
                raise InputError(
                    "Learned masks are trained: run `lightning fit` with these options."
                )
            module.masks = MaskLearner(len(graph), self.settings)

    def on_validation_epoch_end(self, trainer: Trainer, module: Any) -> None:
        if trainer.state.fn == "validate":
            self._analyse(trainer, module, Path(trainer.default_root_dir))

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        """An earlier fit's epochs must not pass for this one's."""
        if trainer.is_global_zero and trainer.global_step == 0 and module.masks is None:
            for found in Path(trainer.default_root_dir).glob(f"analysis/epoch-*/{TENSORS}"):
                remove(found.parent)

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        epoch = trainer.current_epoch + 1
        if module.masks is not None:
            self._analyse(trainer, module, Path(trainer.default_root_dir))
            trainer.should_stop = True
        elif epoch % self.settings.every_n_epochs == 0:
            folder = Path(trainer.default_root_dir, "analysis", f"epoch-{epoch:03d}")
            self._analyse(trainer, module, folder)

    def on_train_batch_end(
        self, trainer: Trainer, module: Any, outputs: Any, batch: Any, index: int
    ) -> None:
        if module.masks is None:
            return
        if batch.step + 1 == self.settings.masks.steps_for(len(batch.sample.pairs)):
            self._learned.append(torch.from_numpy(module.masks.edge_scores()))

    def _analyse(self, trainer: Any, module: Any, folder: Path) -> None:
        def add(part: Tensor) -> Tensor:
            total: Tensor = trainer.strategy.reduce(part.to(module.device), reduce_op="sum")
            return total.cpu()

        data, ranks = trainer.datamodule, Ranks(trainer.global_rank, trainer.world_size, add)
        engine = Engine(module.network, self.settings)
        found = self._find(engine, data.discovery, ranks)
        description = {
            "model": module.name,
            "revision": module.revision,
            "fine_tuned_steps": 0 if module.masks is not None else trainer.global_step,
            "set_aside": data.set_aside,
            **data.description,
        }
        self.results = evaluate(engine, data.evaluation, found, self.settings, self._imports, ranks)
        self.results.description |= description
        if trainer.is_global_zero:
            estimates = Estimates(self.results)
            boards = [Path(x.log_dir) for x in trainer.loggers if isinstance(x, TensorBoardLogger)]
            summary = publish_analysis(
                estimates, folder, self._job, False, boards, trainer.global_step
            )
            for logger in trainer.loggers:
                logger.log_metrics(scalars(summary), trainer.global_step)
            print_closing(estimates)
            say(f"Report: {folder / 'report.html'}")

    def _find(
        self, engine: Engine, samples: Sequence[Sample], ranks: Ranks
    ) -> dict[Task, TaskResult]:
        if self.settings.method != "learned":
            return discover(engine, samples, self.settings, ranks)
        if len(self._learned) != len(samples):
            raise InputError(
                f"Training stopped after {len(self._learned)} of {len(samples)} masks. Shorten it "
                "with --analysis.masks.steps, and not with the Trainer's limits."
            )
        # All ranks must test the very same circuits.
        return with_scores(samples, ranks.total([s * (ranks.rank == 0) for s in self._learned]))
