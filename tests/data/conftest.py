import pytest

from cudr.datamodules.discourse import CudrDataModule
from cudr.pairs.tokenizing import PairTokenizer


@pytest.fixture(scope="session")
def load(gpt2):
    """Loads a CuDR DataModule with GPT-2's tokenizer, and with no more samples than asked for."""

    def loaded(kind=CudrDataModule, **options):
        data = kind(**{"controls": [], "repeats": 1, "accuracy_pairs": 0} | options)
        data.load(PairTokenizer(gpt2[1], gpt2[0].config))
        return data

    return loaded
