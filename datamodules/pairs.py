"""Any task that comes as a file of prompt pairs."""

from pathlib import Path

from cudr.datamodules.base import MinimalPairsDataModule
from cudr.pairs.files import read_pairs
from cudr.pairs.samples import pair_samples
from cudr.pairs.tokenizing import PairTokenizer


class PairsDataModule(MinimalPairsDataModule):
    """Find a circuit on every pair of one file, and test it on another.

    Args:
        path: Pairs in auto-circuit's JSON, JSON Lines or CSV.
        eval_path: Pairs to test the circuit on. Without it, the test is in sample.
    """

    def __init__(self, path: Path, eval_path: Path | None = None) -> None:
        super().__init__()
        self.path, self.eval_path = Path(path), eval_path

    def load(self, tokenizer: PairTokenizer) -> None:
        pairs = read_pairs(self.path)
        eval_pairs = read_pairs(Path(self.eval_path)) if self.eval_path else None
        found = pair_samples(self.path.stem, pairs, eval_pairs, tokenizer)
        self.discovery, self.evaluation = [found.discovery], [found.evaluation]
        self.set_aside, self.description = found.set_aside, found.description
