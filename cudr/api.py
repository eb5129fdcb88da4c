"""Circuits from a notebook, without a Trainer."""

from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from cudr.circuits.exchange import export_circuit
from cudr.circuits.options import Analysis
from cudr.circuits.pipeline import analyse, check_input, wants_test_pairs
from cudr.circuits.result_tables import attention_rows, faithfulness_rows, head_rows
from cudr.circuits.results import Results
from cudr.circuits.statistics.estimates import Estimates
from cudr.circuits.statistics.selection import top
from cudr.files.columns import Columns
from cudr.files.sources import TableSource
from cudr.files.storage import exclusive
from cudr.held_model import HeldModel
from cudr.nn.precision import default_device
from cudr.pairs.answer_sets import AnswerSets
from cudr.pairs.first_token import AUTO
from cudr.pairs.samples import Sampling, UserPairs
lazy from cudr.report.circuits.viewer import notebook_view
lazy from cudr.report.publish import analysis_outputs, publish_analysis


class Circuit:
    """One task's edge scores and their tests."""

    def __init__(self, results: Results, task: str | None = None) -> None:
        self.results, self.result = results, results.find(task)

    @classmethod
    def load(cls, folder: str | Path, task: str | None = None) -> Circuit:
        """From the folder of any analysis. `task` is needed where it has several."""
        return cls(Results.load(Path(folder)), task)

    @property
    def size(self) -> int | None:
        """The fewest edges that did the task alone, if the method chose a size and one did."""
        return self.result.size

    def top(self, size: int | None = None) -> dict[str, float]:
        """The best edges, or all, with their scores, by absolute score."""
        scores = self.result.listed_scores
        edges = top(scores, len(scores) if size is None else size)
        return dict(zip(self.results.graph.edge_names(edges), scores[edges].tolist(), strict=True))

    def effects(self) -> dict[str, float]:
        """The exact, signed effect of each edge that was checked, the best-scored first."""
        names = self.results.graph.edge_names(self.result.checked_edges.astype(int))
        return dict(zip(names, self.result.effects.values(), strict=True))

    def faithfulness(self) -> list[dict[str, Any]]:
        """The task's rows of `faithfulness.csv`."""
        return self._own(faithfulness_rows(Estimates(self.results)))

    def heads(self) -> list[dict[str, Any]]:
        """The task's rows of `heads.csv`."""
        return self._own(head_rows(self.results))

    def attention(self) -> list[dict[str, Any]]:
        """The task's rows of `attention.csv`."""
        return self._own(attention_rows(self.results))

    def export(self, path: str | Path, size: int | None = None, overwrite: bool = False) -> None:
        """MIB's JSON for a path in .json, auto-circuit's edge names for one in .csv.

        Args:
            path: The file to write.
            size: The number of edges. By default the circuit's own size.
            overwrite: Also replace a file that was edited or holds another circuit.
        """
        export_circuit(Path(path), self.results, self.result, size, overwrite)

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """The files and the report that `lightning validate` writes.

        Args:
            folder: Where they go.
            overwrite: Also replace files that were edited or are from another analysis.
        """
        job = {"command": "Circuit.save", **self.results.identity()}
        with exclusive(Path(folder)):
            analysis_outputs(Path(folder), job, overwrite).check()
            publish_analysis(Estimates(self.results), Path(folder), job, overwrite)

    def _own(self, rows: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
        return [row for row in rows if row["task"] == self.result.task.name]

    def _repr_html_(self) -> str:
        """The report's viewer, for a notebook."""
        return notebook_view(self.results, self.result)


def find_circuit(
    model: Any,
    pairs: TableSource,
    eval_pairs: TableSource | None = None,
    tokenizer: Any = None,
    *,
    columns: Columns | None = None,
    answer_sets: AnswerSets | None = None,
    revision: str | None = None,
    first_token: str = AUTO,
    **options: Any,
) -> Circuit:
    """Find a circuit on `pairs`, and test it on `eval_pairs` or on pairs that it holds out.

    Args:
        model: A name, a folder, a loaded Hugging Face model or a PeftModel. It is left unchanged.
        pairs: A file of pairs, a data set, a DataFrame, or dictionaries with the columns of one.
        eval_pairs: The same, for the test.
        tokenizer: Needed only for a loaded model that came from no name or folder.
        columns: The tables' names for our columns, such as {"correct_idx": "country_idx"}.
        answer_sets: For each value of the column `class`, its right answers.
        revision: A branch, tag or commit of a named model.
        first_token: What stands before a prompt: `auto`, `none`, or the text of a token.
        options: Those of `--analysis`, such as `method="eap"` or `sizes=[100, "1%"]`, and `seed`,
            `repeats`, `discovery_pairs`, `evaluation_pairs` and `test_share` as under `--data`.
    """
    drawing = {
        field.name: options.pop(field.name) for field in fields(Sampling) if field.name in options
    }
    sampling, settings = Sampling(**drawing), Analysis(**options)
    given = UserPairs(pairs, eval_pairs, columns, answer_sets)
    held = HeldModel.of(model, tokenizer, revision, first_token)
    samples = given.tokenised(held.pair_tokenizer).samples(sampling, wants_test_pairs(settings))
    if held.network is None:
        check_input(held, samples, settings)
        held.load().to(default_device())
    return Circuit(analyse(held, samples, settings))
