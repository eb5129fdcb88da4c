"""The table of generated continuations."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cudr.callbacks.row_writer import RowWriter
from cudr.causality.generation.journal import Entry
from cudr.causality.generation.output_tables import CONTINUATIONS, continuation_rows, print_samples
from cudr.datamodules.causality import CausalityDataModule
from cudr.files.tables import write_table
from cudr.lightning_modules.discourse import DiscourseModule


class ContinuationWriter(RowWriter):
    """Writes `continuations.csv` and `run.json` for a CausalityDataModule's prompts."""

    stage, tables, data_class = "generate", (CONTINUATIONS,), CausalityDataModule
    data: CausalityDataModule

    def own_settings(self, module: DiscourseModule) -> dict[str, Any]:
        least = module.decoding.least_tokens(self.data.format.reply_begun)
        return {"decoding": asdict(module.decoding) | {"min_new_tokens": least}}

    def write_tables(
        self, folder: Path, found: Mapping[int, Entry], origin: dict[str, str]
    ) -> None:
        controls = list(map(self.data.control_verb, range(len(found))))
        rows = continuation_rows(self.data.stimuli, found, origin, controls)
        write_table(folder / CONTINUATIONS, list(rows[0]), rows)
        print_samples(rows)
