"""What all DataModules of minimal pairs share: samples for analysis, and their loaders."""

from collections.abc import Sequence
from typing import Any

from datasets import Dataset
from lightning import LightningDataModule
from torch.utils.data import DataLoader

from cudr.circuits.methods.masks import MaskStep
from cudr.datamodules.sharding import rank_and_size, sharded_loader, whole_loader
from cudr.errors import InputError
from cudr.nn.families import require_supported
from cudr.pairs.tokenizing import PairTokenizer
from cudr.pairs.types import PairBatch, Sample, TokenPair

_ACCURACY_BATCH = 32


class MinimalPairsDataModule(LightningDataModule):
    """Subclasses fill in the samples, and the pairs on which accuracy is measured."""

    def __init__(self) -> None:
        super().__init__()
        self.discovery: list[Sample] = []
        self.evaluation: list[Sample] = []
        self.set_aside: list[tuple[str, str]] = []  # where, and why
        self.description: dict[str, Any] = {}  # stored with the results
        self.monitored: dict[str, Sample] = {}  # by group; shown during fit
        self.tested: dict[str, Sample] = {}
        self._stage = ""

    @property
    def groups(self) -> list[str]:
        return list(self.monitored | self.tested)

    def load(self, tokenizer: PairTokenizer) -> None:
        raise NotImplementedError

    def fine_tuning_loader(self) -> DataLoader[PairBatch]:
        raise InputError(
            "These data cannot be fine-tuned on. To learn edge masks on them, add "
            "--analysis.method learned."
        )

    def prepare_for(self, module: Any, stage: str) -> None:
        """Read and check all input, which needs the model's tokenizer but not its weights."""
        if not self._stage:
            require_supported(module.config)
            self.load(PairTokenizer(module.tokenizer, module.config))
        self._stage = stage

    def setup(self, stage: str) -> None:
        self.prepare_for(self._module, stage)

    def train_dataloader(self) -> DataLoader[Any]:
        if self._module.masks is None:
            return self.fine_tuning_loader()
        rank, ranks = rank_and_size(self.trainer)
        steps = [
            MaskStep(sample, step, draw=step * ranks + rank)
            for sample in self.discovery
            for step in range(self._module.masks.settings.steps_for(len(sample.pairs)))
        ]
        return whole_loader(steps)

    def val_dataloader(self) -> DataLoader[PairBatch]:
        return self._accuracy_loader(self.monitored if self._stage == "fit" else self.tested)

    def test_dataloader(self) -> DataLoader[PairBatch]:
        return self._accuracy_loader(self.tested)

    @property
    def _module(self) -> Any:
        assert self.trainer is not None
        return self.trainer.lightning_module

    def _accuracy_loader(self, groups: dict[str, Sample]) -> DataLoader[PairBatch]:
        rows: list[dict[str, Any]] = []
        batches: list[range] = []
        for group, (_, _, pairs, *_) in groups.items():
            span = range(len(rows), len(rows) + len(pairs))
            batches += [
                span[at : at + _ACCURACY_BATCH] for at in range(0, len(span), _ACCURACY_BATCH)
            ]
            rows += [{"group": group, **pair._asdict()} for pair in pairs]
        dataset = Dataset.from_list(rows)

        def collate(numbers: Sequence[int]) -> PairBatch:
            if not numbers:
                return PairBatch([])
            columns = dataset[list(numbers)]
            return PairBatch(
                list(map(TokenPair, *(columns[name] for name in TokenPair._fields))),
                columns["group"][0],
            )

        return sharded_loader(batches, collate, self.trainer)


def require_positive(**options: float) -> None:
    for name, value in options.items():
        if value <= 0:
            raise InputError(f"--data.{name} must be positive, not {value}.")
