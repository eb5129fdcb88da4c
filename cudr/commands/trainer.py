"""`lightning fit` and `lightning validate`: LightningCLI with packaged configs and one --out."""

import logging
import warnings
from contextlib import ExitStack
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
import transformers
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint, RichProgressBar
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.loggers import TensorBoardLogger

from cudr.callbacks.attribution_patching import AttributionPatching
from cudr.callbacks.checkpoint_guard import CheckpointGuard
from cudr.callbacks.folder_lock import FolderLock
from cudr.callbacks.model_export import ModelExport
from cudr.callbacks.stop_signals import StopSignals
from cudr.circuits.options import Analysis
from cudr.configs.packaged import find_config
from cudr.datamodules import bridge, discourse, pairs  # noqa: F401  # --data finds them by name
from cudr.datamodules.base import MinimalPairsDataModule
from cudr.datamodules.causality import CausalityDataModule
from cudr.errors import InputError
from cudr.files.storage import content_fingerprint
from cudr.lightning_modules.discourse import DiscourseModule

# Advice from Lightning that does not apply here.
_NOISE = (
    "LightningCLI's args parameter",
    ".*does not have many workers",
    ".*Checkpoint directory .* exists",
    ".*is smaller than the logging interval",
    ".*it is recommended to use `Trainer\\(devices=1",
    ".*LeafSpec",
    "(?s).*(JsonargparseDeprecationWarning|will be removed in v5)",
    "You're resuming from a checkpoint that ended before",
    "The `srun` command is available",
    "You have overridden `transfer_batch_to_device`",
)


class CudrCLI(LightningCLI):
    def __init__(self, args: list[str], held: ExitStack, check_only: bool = False) -> None:
        self.held, self.check_only = held, check_only
        super().__init__(
            DiscourseModule,
            args=args,
            seed_everything_default=0,
            trainer_defaults={"num_sanity_val_steps": 0, "enable_model_summary": False},
            save_config_kwargs={"overwrite": True},
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument("--out", type=str, required=True, help="The run's folder.")
        parser.add_argument("--analysis", type=Analysis | None, default=None)
        parser.link_arguments("out", "trainer.default_root_dir")

    def instantiate_classes(self) -> None:
        try:
            super().instantiate_classes()
        except ValueError as error:  # jsonargparse wraps what an option's class raises
            if isinstance(error.__cause__, InputError):
                raise error.__cause__ from None
            raise

    def instantiate_trainer(self, **overrides: Any) -> Trainer:
        """Add the callbacks here, where a later config's own list cannot replace them."""
        options = self._get(self.config_init, "trainer")
        analysis, out = self._get(self.config_init, "analysis"), Path(options.default_root_dir)
        learns_masks = analysis is not None and analysis.method == "learned"
        self.fine_tunes = self.subcommand == "fit" and not learns_masks
        if self.datamodule is None:
            raise InputError("No data: give a --config, such as finetune, discover or pairs.")
        if not isinstance(self.datamodule, MinimalPairsDataModule) and (
            analysis or self.subcommand == "fit"
        ):
            raise InputError("These data are for generation: run `lightning validate` alone.")

        callbacks: list[Callback] = [FolderLock(self.held), StopSignals(), CheckpointGuard()]
        callbacks += options.callbacks or []
        if analysis:
            callbacks.append(AttributionPatching(analysis))
        if self.fine_tunes:
            callbacks.append(ModelExport())
        has_checkpoints = any(isinstance(callback, ModelCheckpoint) for callback in callbacks)
        if self.fine_tunes and options.enable_checkpointing is not False and not has_checkpoints:
            callbacks.append(
                ModelCheckpoint(out / "checkpoints", "last", enable_version_counter=False)
            )
        if not self.fine_tunes:
            overrides["enable_checkpointing"] = False
        if learns_masks and self._get(self.config, "ckpt_path"):
            raise InputError("Learning masks cannot be resumed. Leave out --ckpt_path.")
        if learns_masks:
            overrides |= {"max_epochs": 1, "limit_val_batches": 0}
        if analysis and self.subcommand == "validate":
            overrides["enable_progress_bar"] = False  # the analysis has its own
        elif options.enable_progress_bar is not False:
            callbacks.append(RichProgressBar())
        if options.logger is None:
            overrides["logger"] = TensorBoardLogger(out, "tensorboard", default_hp_metric=False)
        return super().instantiate_trainer(callbacks=callbacks, **overrides)

    def after_instantiate_classes(self) -> None:
        """Bad input is met once, before other processes are started."""
        checkpoint = self._get(self.config, "ckpt_path")
        if checkpoint and self.subcommand == "validate":  # its weights replace the model's
            self.model.revision = content_fingerprint(Path(checkpoint))
        if isinstance(self.datamodule, MinimalPairsDataModule | CausalityDataModule):
            self.datamodule.prepare_for(self.model, str(self.subcommand))

    def _parse_ckpt_path(self) -> None:
        """Check the checkpoint, and take no option from it: they would beat the command line's."""
        if (path := self.config[self.config.subcommand].ckpt_path) and Path(path).is_file():
            try:
                torch.load(path, "cpu", weights_only=True, mmap=True)
            except (UnpicklingError, RuntimeError) as error:
                raise InputError(
                    f"{path} is damaged, or holds more than tensors and could run code."
                ) from error

    def _run_subcommand(self, subcommand: str) -> None:
        if not self.check_only:
            super()._run_subcommand(subcommand)

    def after_fit(self) -> None:
        if self.fine_tunes:
            self.trainer.test(self.model, datamodule=self.datamodule, verbose=False)

    @staticmethod
    def subcommands() -> dict[str, set[str]]:
        skipped = LightningCLI.subcommands()
        return {name: skipped[name] for name in ("fit", "validate")}


def run(args: list[str], check_only: bool = False) -> None:
    transformers.logging.disable_progress_bar()
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings(), ExitStack() as held:
        for message in _NOISE:
            warnings.filterwarnings("ignore", message)
        cli = CudrCLI(with_config_paths(args), held, check_only)
        # A rank that exits straight after an exchange can abort in gloo's thread, and its launcher
        # then kills the first rank, which is still writing.
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            cli.trainer.strategy.barrier()
            torch.distributed.destroy_process_group()


def with_config_paths(args: list[str]) -> list[str]:
    words = [
        w for arg in args for w in (arg.split("=", 1) if arg.startswith("--config=") else [arg])
    ]
    return [
        str(find_config(word)) if before in ("--config", "-c") else word
        for before, word in zip(["", *words], words, strict=False)
    ]
