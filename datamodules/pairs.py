"""Any task that comes as a table of prompt pairs."""

from math import ceil
from typing import Any

import numpy as np
from torch.utils.data import DataLoader

from cudr.datamodules.base import MinimalPairsDataModule, require_positive
from cudr.datamodules.sharding import step_loader
from cudr.files.sources import TableSource
from cudr.held_model import HeldModel
from cudr.pairs.samples import AnalysisPairs, Sampling, UserPairs
from cudr.pairs.tokenizing import PairTokenizer
from cudr.pairs.types import PairBatch


class PairsDataModule(MinimalPairsDataModule):
    """Find a circuit on your own pairs, or fine-tune on them.

    Args:
        path: A table of pairs: a file, a data set, or from Python also a DataFrame or rows.
        eval_path: Pairs to test on. Without it, see `test_share`.
        columns: The table's names for our columns, such as {"correct_idx": "country_idx"}.
        answer_sets: For each value of the column `class`, its right answers.
        test_share: The share of `path` to hold out for the test. By default a third, if that is
            enough pairs, for fine-tuning and for the default method, and none for other methods.
        discovery_pairs: The pairs that one circuit is found on. By default all, and at most 300
            where test pairs are held out.
        evaluation_pairs: The pairs that it is tested on. By default all, and at most 128 of those
            held out.
        repeats: How many times both are drawn.
        seed: Draws the samples and the training order.
        batch_size: The pairs of one training step, over all processes.
        both_directions: Also train the corrupt prompts, toward the wrong answers.
    """

    def __init__(
        self,
        path: TableSource,
        eval_path: TableSource | None = None,
        columns: dict[str, str] | None = None,
        answer_sets: dict[str | int, str | list[str]] | None = None,
        test_share: float | None = None,
        discovery_pairs: int | None = None,
        evaluation_pairs: int | None = None,
        repeats: int = 1,
        seed: int = 0,
        batch_size: int = 16,
        both_directions: bool = False,
    ) -> None:
        super().__init__()
        require_positive(batch_size=batch_size)
        self.sampling = Sampling(discovery_pairs, evaluation_pairs, repeats, seed, test_share)
        self.pairs = UserPairs(path, eval_path, columns, answer_sets)
        self.batch_size, self.both_directions = batch_size, both_directions
        self._is_analysed = False

    def load(self, tokenizer: PairTokenizer) -> None:
        self._tokens = self.pairs.tokenised(tokenizer)
        found = self._tokens.samples(self.sampling, hold_out=True)
        self.discovery, self.evaluation = list(found.discovery), list(found.evaluation)
        self.set_aside, self.description = list(found.set_aside), found.description
        self.training = self._tokens.not_tested(self.sampling)
        self.monitored = self.tested = {"pairs": self.evaluation[0]}

    def analysis_pairs(self, model: HeldModel, hold_out: bool) -> AnalysisPairs:
        self.prepare_for(model)
        self._is_analysed = True
        return self._tokens.samples(self.sampling, hold_out)

    def val_dataloader(self) -> DataLoader[PairBatch]:
        # Under `validate`, the analysis measures the accuracy itself.
        is_needless = self._is_analysed and self.stage == "validate"
        return self.accuracy_loader({} if is_needless else self.tested)

    def training_settings(self) -> dict[str, Any]:
        batches = {"batch_size": self.batch_size, "both_directions": self.both_directions}
        return batches | vars(self.sampling)

    def fine_tuning_loader(self) -> DataLoader[PairBatch]:
        """An epoch goes through the pairs that no repeat tests on, in a new random order."""
        pairs, steps = self.training, ceil(len(self.training) / self.batch_size)

        def batch(step: int) -> PairBatch:
            epoch, number = divmod(step, steps)
            order = np.random.default_rng([self.sampling.seed, epoch]).permutation(len(pairs))
            chosen = order[number * self.batch_size :][: self.batch_size]
            return PairBatch([pairs[at] for at in chosen], both_directions=self.both_directions)

        return step_loader(batch, steps, self.trainer)
