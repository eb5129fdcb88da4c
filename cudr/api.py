"""Circuits from a notebook, without a Trainer."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import torch

from cudr.circuits.engine.engine import Engine
from cudr.circuits.exchange import export_circuit
from cudr.circuits.methods.masks import learn_masks
from cudr.circuits.options import Analysis
from cudr.circuits.pipeline import discover, evaluate, with_scores
from cudr.circuits.plan import read_imports
from cudr.circuits.result_tables import faithfulness_rows
from cudr.circuits.results import Results
from cudr.circuits.statistics.estimates import Estimates
from cudr.circuits.statistics.selection import top
from cudr.errors import InputError
from cudr.files.storage import exclusive
from cudr.models import load_config, load_model, load_tokenizer, model_revision
from cudr.nn.families import require_supported
from cudr.pairs.files import pair_from, read_pairs
from cudr.pairs.samples import pair_samples
from cudr.pairs.tokenizing import PairTokenizer
from cudr.pairs.types import PromptPair

Pairs = str | Path | Iterable[Mapping[str, Any]]


class Circuit:
    """One task's edge scores and their tests."""

    def __init__(self, results: Results, task: str | None = None) -> None:
        self.results, self.result = results, results.find(task)

    @classmethod
    def load(cls, folder: str | Path, task: str | None = None) -> "Circuit":
        """From the folder of any analysis. `task` is needed where it has several."""
        return cls(Results.load(Path(folder)), task)

    def top(self, size: int | None = None) -> dict[str, float]:
        """The best edges, or all, with their scores, by absolute score."""
        scores = self.result.mean_scores
        edges = top(scores, len(scores) if size is None else size)
        return dict(zip(self.results.graph.edge_names(edges), scores[edges].tolist(), strict=True))

    def faithfulness(self) -> list[dict[str, Any]]:
        """The task's rows of `faithfulness.csv`."""
        rows = faithfulness_rows(Estimates(self.results))
        return [row for row in rows if row["task"] == self.result.task.name]

    def export(self, path: str | Path, size: int) -> None:
        """MIB's JSON for a path in .json, auto-circuit's edge names for one in .csv."""
        export_circuit(Path(path), self.results, self.result, size)

    def save(self, folder: str | Path) -> None:
        """The files and the report that `lightning validate` writes."""
        from cudr.report.publish import analysis_outputs, publish_analysis  # slow to load

        job = {"command": "Circuit.save", "model": self.results.description["model"]}
        with exclusive(Path(folder)):
            analysis_outputs(Path(folder), job).check()
            publish_analysis(Estimates(self.results), Path(folder), job)


def find_circuit(
    model: Any, pairs: Pairs, eval_pairs: Pairs | None = None, tokenizer: Any = None, **options: Any
) -> Circuit:
    """Score every edge on `pairs`, and test the circuit on `eval_pairs` or else in sample.

    Args:
        model: A name, a folder, or a loaded Hugging Face model, which is left unchanged.
        pairs: A file of pairs, or dictionaries with the columns of one.
        eval_pairs: The same, for the test.
        tokenizer: Needed only for a loaded model that came from no name or folder.
        options: Those of `--analysis`, such as `method="eap_ig"` or `sizes=[100, "1%"]`.
    """
    settings, named = Analysis(**options), isinstance(model, str | Path)
    name = str(model) if named else model.name_or_path
    config = load_config(name) if named else model.config
    require_supported(config)
    samples = pair_samples(
        Path(pairs).stem if isinstance(pairs, str | Path) else "pairs",
        _read(pairs),
        None if eval_pairs is None else _read(eval_pairs),
        PairTokenizer(tokenizer or load_tokenizer(name), config),
    )
    if named:
        model = load_model(name).to("cuda" if torch.cuda.is_available() else "cpu")
    engine = Engine(model, settings)
    imports = read_imports(settings.circuits, engine.graph, [samples.discovery], seed=0)
    if settings.method == "learned":
        found = with_scores([samples.discovery], [learn_masks(engine, samples.discovery, settings)])
    else:
        found = discover(engine, [samples.discovery], settings)
    results = evaluate(engine, [samples.evaluation], found, settings, imports)
    revision = model_revision(name) if named else "in memory"
    results.description |= {"model": name, "revision": revision, "set_aside": samples.set_aside}
    results.description |= samples.description
    return Circuit(results)


def _read(pairs: Pairs) -> list[PromptPair]:
    if isinstance(pairs, str | Path):
        return read_pairs(Path(pairs))
    if not (found := [pair_from(row, f"pair {number}") for number, row in enumerate(pairs, 1)]):
        raise InputError("There are no pairs.")
    return found
