"""What all DataModules of minimal pairs share: samples for analysis, and their loaders."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from datasets import Dataset
from lightning import LightningDataModule
from torch import nn
from torch.utils.data import DataLoader

from cudr.datamodules.sharding import sharded_loader
from cudr.errors import InputError
from cudr.held_model import HeldModel
from cudr.pairs.samples import AnalysisPairs
from cudr.pairs.tokenizing import PairTokenizer
from cudr.pairs.types import PairBatch, Sample, TokenPair

_ACCURACY_BATCH = 32


class TokenisedDataModule(LightningDataModule):
    """Data that depend on a model's tokenizer, but not on its weights.

    A Trainer brings its module's model. Without one, call `prepare_for` before asking for a loader.
    """

    def __init__(self) -> None:
        super().__init__()
        self._held: HeldModel | None = None
        self.stage = ""

    def prepare_for(self, model: str | Path | nn.Module | HeldModel, tokenizer: Any = None) -> Self:
        """Read, tokenise and check all input. The arguments are those of `HeldModel.of`."""
        held = HeldModel.of(model, tokenizer)
        if held is not self._held:
            self._held = None  # in case the input is refused
            self.tokenise(held)
            self._held = held
        return self

    def tokenise(self, model: HeldModel) -> None:
        raise NotImplementedError

    def setup(self, stage: str) -> None:
        self.stage = stage
        module = self.trainer and self.trainer.lightning_module
        # A module that is not ours keeps the tokenizer that `prepare_for` was given with it.
        if module and not (self._held and self._held.network in {*module.modules()}):
            self.prepare_for(module)

    def require_prepared(self) -> None:
        if self._held is None:
            raise InputError(
                "These data depend on a model's tokenizer. Give them to a Trainer, or call "
                "prepare_for(model) first, with a name, a folder or a loaded model."
            )


class MinimalPairsDataModule(TokenisedDataModule):
    """Subclasses fill in the samples, and the pairs on which accuracy is measured, in `load`."""

    def __init__(self) -> None:
        super().__init__()
        self.discovery: list[Sample] = []
        self.evaluation: list[Sample] = []
        self.set_aside: list[tuple[str, str]] = []  # where, and why
        self.description: dict[str, Any] = {}  # stored with the results
        self.monitored: dict[str, Sample] = {}  # by group; shown during fit
        self.tested: dict[str, Sample] = {}

    def load(self, tokenizer: PairTokenizer) -> None:
        raise NotImplementedError

    def fine_tuning_loader(self) -> DataLoader[PairBatch]:
        raise NotImplementedError

    def training_settings(self) -> dict[str, Any]:
        """The options that decide the training batches. A resumed run must have the same."""
        return {}

    def tokenise(self, model: HeldModel) -> None:
        self.load(model.pair_tokenizer)

    def analysis_pairs(self, model: HeldModel, hold_out: bool) -> AnalysisPairs:
        self.prepare_for(model)
        return AnalysisPairs(self.discovery, self.evaluation, self.set_aside, self.description)

    def train_dataloader(self) -> DataLoader[PairBatch]:
        self.require_prepared()
        return self.fine_tuning_loader()

    def val_dataloader(self) -> DataLoader[PairBatch]:
        return self.accuracy_loader(self.monitored if self.stage == "fit" else self.tested)

    def test_dataloader(self) -> DataLoader[PairBatch]:
        return self.accuracy_loader(self.tested)

    def accuracy_loader(self, groups: dict[str, Sample]) -> DataLoader[PairBatch]:
        self.require_prepared()
        rows: list[dict[str, Any]] = []
        batches: list[range] = []
        for group, sample in groups.items():
            span = range(len(rows), len(rows) + len(sample.pairs))
            batches += [
                span[at : at + _ACCURACY_BATCH] for at in range(0, len(span), _ACCURACY_BATCH)
            ]
            rows += [{"group": group, **pair._asdict()} for pair in sample.pairs]
        dataset = Dataset.from_list(rows)

        def collate(numbers: Sequence[int]) -> PairBatch:
            if not numbers:
                return PairBatch([])
            columns = dataset[list(numbers)]
            return PairBatch(
                list(map(TokenPair, *(columns[name] for name in TokenPair._fields), strict=True)),
                columns["group"][0],
            )

        return sharded_loader(batches, collate, self.trainer)


def require_positive(**options: float) -> None:
    for name, value in options.items():
        if value <= 0:
            raise InputError(f"--data.{name} must be positive, not {value}.")
