"""`fit`, `validate` and `predict`: LightningCLI with packaged configs and one --out."""

import logging
import warnings
from contextlib import ExitStack
from pathlib import Path
from pickle import UnpicklingError
from pkgutil import resolve_name
from typing import Any

import torch
import transformers
from lightning import Callback, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint, RichProgressBar
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.plugins.io import CheckpointIO

from cudr.callbacks.attribution_patching import AttributionPatching
from cudr.callbacks.checkpoint_guard import LENGTH_KEY, CheckpointGuard, OwnedCheckpoint
from cudr.callbacks.folder_lock import FolderLock
from cudr.callbacks.model_export import ModelExport
from cudr.callbacks.stop_signals import StopSignals
from cudr.callbacks.writers import ResultWriter
from cudr.circuits.options import Analysis
from cudr.commands.options import add_overwrite
from cudr.commands.text_options import PARSER_MODE, as_typed
from cudr.commands.trainer_help import print_job_help
from cudr.commands.trainer_job import job_of
from cudr.configs.packaged import find_config
from cudr.datamodules import bridge, discourse, pairs, scoring  # noqa: F401  # for --data NAME
from cudr.datamodules.base import MinimalPairsDataModule, TokenisedDataModule
from cudr.datamodules.causality import CausalityDataModule
from cudr.datamodules.prompts import PromptDataModule
from cudr.errors import InputError
from cudr.files.jobs import Job
from cudr.files.ownership import Outputs
from cudr.lightning_modules.discourse import DiscourseModule
from cudr.nn.precision import default_device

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
_OUR_MODULE = f"{DiscourseModule.__module__}.{DiscourseModule.__name__}"
_CHECKPOINT = Path("checkpoints", "last.ckpt")


class CudrCLI(LightningCLI):
    def __init__(self, args: list[str], held: ExitStack, check_only: bool = False) -> None:
        self.held, self.check_only = held, check_only
        super().__init__(
            DiscourseModule,
            subclass_mode_model=True,
            args=list(as_typed(args)),
            seed_everything_default=0,
            trainer_defaults={"num_sanity_val_steps": 0, "enable_model_summary": False},
            save_config_kwargs={"overwrite": True},
            parser_kwargs={"parser_mode": PARSER_MODE},
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument("--out", type=str, required=True, help="The run's folder.")
        add_overwrite(parser)
        parser.add_argument("--analysis", type=Analysis | None, default=None)
        parser.link_arguments("out", "trainer.default_root_dir")
        parser.set_defaults(model={"class_path": _OUR_MODULE})

    def before_instantiate_classes(self) -> None:
        options = self.config[self.subcommand]
        # Naming the method `learned` asks `fit` to train masks, and not the model.
        learns_masks = bool(options.analysis) and options.analysis.method == "learned"
        self.fine_tunes = self.subcommand == "fit" and not learns_masks
        if self.subcommand == "fit" and learns_masks and options.ckpt_path:
            raise InputError("Learning masks cannot be resumed. Leave out --ckpt_path.")
        if self.subcommand == "validate" and options.analysis:
            options.verbose = False  # the analysis prints its own tables
        if resolve_name(options.model.class_path) is DiscourseModule:  # a subclass may want weights
            options.model.init_args.lazy = True

    def instantiate_classes(self) -> None:
        try:
            super().instantiate_classes()
        except ValueError as error:  # jsonargparse wraps what an option's class raises
            if isinstance(error.__cause__, InputError):
                raise error.__cause__ from None
            raise

    def instantiate_trainer(self, **overrides: Any) -> Trainer:
        """Add the callbacks here, where a later config's own list cannot replace them."""
        options = self.config_init[self.subcommand]
        trainer, out = options.trainer, Path(options.out)
        self._require_fitting_data(options.analysis)
        length = self.first_length or {n: trainer[n] for n in ("max_epochs", "max_steps")}
        job = job_of(
            options=self.config[self.subcommand],
            model=self.model.held,
            length=length if self.fine_tunes else None,
        )

        callbacks: list[Callback] = [FolderLock(self.held), StopSignals(), CheckpointGuard(length)]
        # The analysis comes before the user's callbacks, which may look at its figures.
        callbacks += [AttributionPatching(options.analysis)] if options.analysis else []
        callbacks += _listed(trainer.callbacks)
        has_checkpoints = any(isinstance(callback, ModelCheckpoint) for callback in callbacks)
        if not self.fine_tunes:
            overrides["enable_checkpointing"] = False
        elif trainer.enable_checkpointing is not False and not has_checkpoints:
            folder = out / _CHECKPOINT.parent
            callbacks.append(
                ModelCheckpoint(folder, _CHECKPOINT.stem, enable_version_counter=False)
            )
            overrides["plugins"] = self._with_owned_checkpoint(options, job)
        callbacks += [ModelExport()] if self.fine_tunes else []
        for writer in (callback for callback in callbacks if isinstance(callback, ResultWriter)):
            writer.command_job, writer.overwrite = job, options.overwrite or writer.overwrite

        if options.analysis and not self.fine_tunes:
            overrides["enable_progress_bar"] = False  # the analysis has its own
        elif trainer.enable_progress_bar is not False:
            callbacks.append(RichProgressBar())
        if trainer.logger is None:
            overrides["logger"] = TensorBoardLogger(out, "tensorboard", default_hp_metric=False)
        if trainer.accelerator == "auto":  # which on a Mac would be MPS
            overrides["accelerator"] = default_device()
        return super().instantiate_trainer(callbacks=callbacks, **overrides)

    def after_instantiate_classes(self) -> None:
        """Bad input is met once, before any weights are loaded or other processes are started."""
        data = self.datamodule
        if isinstance(data, CausalityDataModule):
            data.use_decoding(self.model.decoding)
        if isinstance(data, TokenisedDataModule):
            data.prepare_for(self.model)
        for callback in self.trainer.callbacks:  # type: ignore[attr-defined]
            if isinstance(callback, AttributionPatching):
                callback.prepare(self.model, data, "fit" if self.fine_tunes else "validate")

    def _require_fitting_data(self, analysis: Analysis | None) -> None:
        if self.datamodule is None:
            raise InputError("No data: give a --config, such as finetune, discover or pairs.")
        if isinstance(self.datamodule, PromptDataModule):
            if analysis or self.subcommand == "fit":
                raise InputError(
                    "Prompts are only continued or scored: run `lightning predict` alone."
                )
        elif isinstance(self.datamodule, MinimalPairsDataModule) and self.subcommand == "predict":
            raise InputError("Pairs are for `lightning fit` and `lightning validate`.")

    def _with_owned_checkpoint(self, options: Any, job: Job) -> list[Any]:
        """The user's plugins, and one that keeps the checkpoint from replacing another job's."""
        path, resumed = Path(options.out, _CHECKPOINT), Path(options.ckpt_path or "").resolve()
        outputs = Outputs(
            path.parent,
            [path.name],
            job,
            options.overwrite,
            recognise=lambda file: file.resolve() == resumed,  # release 0.2.0 kept no record
        )
        outputs.check()
        plugins = _listed(options.trainer.plugins)
        saves_itself = any(isinstance(plugin, CheckpointIO) for plugin in plugins)
        return plugins if saves_itself else [*plugins, OwnedCheckpoint(outputs)]

    def _parse_ckpt_path(self) -> None:
        """Check the checkpoint, and take no option from it: they would beat the command line's."""
        self.first_length = None
        if (path := self.config[self.config.subcommand].ckpt_path) and Path(path).is_file():
            try:
                checkpoint = torch.load(path, "cpu", weights_only=True, mmap=True)
            except (UnpicklingError, RuntimeError) as error:
                raise InputError(
                    f"{path} is damaged, or holds more than tensors and could run code."
                ) from error
            self.first_length = checkpoint.get(LENGTH_KEY)

    def _run_subcommand(self, subcommand: str) -> None:
        if self.check_only:
            return
        if subcommand == "fit" and not self.fine_tunes:
            self.trainer.validate(self.model, datamodule=self.datamodule, verbose=False)
        else:
            super()._run_subcommand(subcommand)

    def after_fit(self) -> None:
        if isinstance(self.datamodule, MinimalPairsDataModule):
            self.trainer.test(self.model, datamodule=self.datamodule, verbose=False)

    @staticmethod
    def subcommands() -> dict[str, set[str]]:
        skipped = LightningCLI.subcommands()
        return {name: skipped[name] for name in ("fit", "validate", "predict")}


def _listed(value: Any) -> list[Any]:
    """Lightning takes a list, one item, or None."""
    return list(value) if isinstance(value, list) else [] if value is None else [value]


def run(args: list[str], check_only: bool = False) -> None:
    transformers.logging.disable_progress_bar()
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    args = with_config_paths(args)
    if {"--help", "-h"} & {*args} and print_job_help(args):
        raise SystemExit(0)
    with warnings.catch_warnings(), ExitStack() as held:
        for message in _NOISE:
            warnings.filterwarnings("ignore", message)
        cli = CudrCLI(args, held, check_only)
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
