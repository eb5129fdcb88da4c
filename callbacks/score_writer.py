"""The tables of given continuations' surprisal."""

from collections.abc import Mapping
from pathlib import Path

from cudr.callbacks.row_writer import RowWriter
from cudr.causality.generation.journal import Entry
from cudr.causality.generation.output_tables import (
    SCORES,
    WORD_COLUMNS,
    WORDS,
    print_samples,
    score_rows,
)
from cudr.datamodules.scoring import ScoringDataModule
from cudr.files.tables import write_table


class ScoreWriter(RowWriter):
    """Writes `scores.csv`, `words.csv` and `run.json` for a ScoringDataModule's rows."""

    stage, tables, data_class = "score", (SCORES, WORDS), ScoringDataModule
    data: ScoringDataModule

    def write_tables(
        self, folder: Path, found: Mapping[int, Entry], origin: dict[str, str]
    ) -> None:
        ends = self.data.dataset.to_dict()["token_ends"]
        rows, words = score_rows(self.data.stimuli, found, origin, ends)
        write_table(folder / SCORES, list(rows[0]), rows)
        write_table(folder / WORDS, WORD_COLUMNS, words)
        print_samples(rows, "surprisal")
