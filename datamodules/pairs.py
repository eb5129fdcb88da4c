"""Any task that comes as a file of prompt pairs."""

from collections.abc import Container
from pathlib import Path

from cudr.datamodules.base import MinimalPairsDataModule
from cudr.errors import InputError
from cudr.pair_files import read_pairs
from cudr.pairs import Sample, Task, sample_of
from cudr.storage import content_fingerprint, fingerprint
from cudr.tokenizing import PairTokenizer


class PairsDataModule(MinimalPairsDataModule):
    """Find a circuit on every pair of one file, and test it on another.

    Args:
        path: Pairs in auto-circuit's JSON, JSON Lines or CSV.
        eval_path: Pairs to test the circuit on. Without it, the test is in sample.
    """

    def __init__(self, path: Path, eval_path: Path | None = None) -> None:
        super().__init__()
        self.path, self.eval_path = Path(path), Path(eval_path or path)

    def load(self, tokenizer: PairTokenizer, stage: str) -> None:
        paths = [self.path, self.eval_path]
        self.discovery = self.evaluation = [self._sample(self.path, tokenizer, ())]
        in_sample = self.path.resolve() == self.eval_path.resolve()
        if not in_sample:
            seen = {tuple(pair.original) for pair in self.discovery[0].pairs}
            self.evaluation = [self._sample(self.eval_path, tokenizer, seen)]
        self.description = {
            "data": list(dict.fromkeys(path.name for path in paths)),
            "data_fingerprint": fingerprint([content_fingerprint(path) for path in paths]),
            "prompt_format": "BOS, then the prompt as given",
            "in_sample": in_sample,
        }

    def _sample(
        self, path: Path, tokenizer: PairTokenizer, seen: Container[tuple[int, ...]]
    ) -> Sample:
        texts = read_pairs(path)
        pairs = tokenizer.pairs(texts)
        for index, (text, pair) in enumerate(zip(texts, pairs, strict=True)):
            if pair is None:
                self.set_aside.append((text.where, "no single token tells its answers apart"))
            elif tuple(pair.original) in seen:
                self.set_aside.append((text.where, f"its clean prompt is also in {self.path.name}"))
                pairs[index] = None
        if not any(pairs):
            where, cause = self.set_aside[-1]
            raise InputError(f"{where}: {cause}, and no other pair of the file can be used.")
        return sample_of(Task(self.path.stem), 0, pairs, [text.clean for text in texts], texts)
