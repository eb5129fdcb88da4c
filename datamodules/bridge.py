"""The bridge between the two papers: implicit-causality pairs beside the CuDR relations."""

from cudr.causality.design.minimal_pairs import minimal_pairs
from cudr.datamodules.discourse import CudrDataModule
from cudr.discourse.task.side_tasks import halved_samples
from cudr.pairs.tokenizing import PairTokenizer
from cudr.pairs.types import CAUSALITY, Task


class BridgeDataModule(CudrDataModule):
    """CuDR, and English pairs that swap the verb type or the connective: he against she."""

    def load(self, tokenizer: PairTokenizer) -> None:
        super().load(tokenizer)
        for label, pairs in reversed(minimal_pairs().items()):
            task = Task(f"{CAUSALITY}/{label}", CAUSALITY, label)
            found = halved_samples(
                task, pairs, tokenizer, self.sample_sizes, self.repeats, self.seed
            )
            self.discovery[:0], self.evaluation[:0] = found
        self.description["data"].append("the English implicit-causality design")
