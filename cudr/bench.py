"""`intervene`: patch or knock out given edges or nodes of a model, from a notebook."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch

from cudr.circuits.engine.engine import Engine
from cudr.circuits.exchange import read_circuit
from cudr.circuits.intervention import Outcome, outcome_of
from cudr.circuits.options import Analysis, Intervention
from cudr.discourse.relations import find_relation
from cudr.errors import InputError
from cudr.files.columns import Columns
from cudr.files.sources import TableSource
from cudr.held_model import HeldModel, ProvidesPairs, language_model_in
from cudr.nn.adapters import merged
from cudr.nn.precision import default_device
from cudr.nn.verification import require_stock_parts
from cudr.pairs.answer_sets import AnswerSets
from cudr.pairs.first_token import AUTO
from cudr.pairs.samples import Sampling, UserPairs
from cudr.pairs.types import Sample


class _Bench(NamedTuple):
    """What the last call on a loaded model left. Its engine still holds those pairs' prefix."""

    state: object  # all that it depends on
    held: HeldModel  # without its network, which would keep the model alive
    engine: Engine


_BENCHES: WeakKeyDictionary[Any, _Bench] = WeakKeyDictionary()


def intervene(
    model: Any,
    pairs: TableSource | ProvidesPairs,
    parts: Sequence[str] | str | Path,
    protocol: Intervention = "knock_out",
    *,
    task: str | None = None,
    tokenizer: Any = None,
    columns: Columns | None = None,
    answer_sets: AnswerSets | None = None,
    revision: str | None = None,
    first_token: str = AUTO,
    **options: Any,
) -> Outcome:
    """Test some edges or nodes. A second call on one loaded model and its pairs is much faster.

    Args:
        model: A name, a folder, a loaded Hugging Face model or a PeftModel. It is left unchanged.
        pairs: A table of pairs, all of which are used; or a DataModule, for its test pairs.
        parts: Edges such as "A9.9->Resid End", or nodes such as "A9.9" and "MLP 0", or a file from
            `cudr export`.
        protocol: `knock_out` gives them their counterfactual values in the original run,
            `keep_only` all others, and `patch_in` their original values in the counterfactual run.
        task: Which of a DataModule's tasks, if it has several.
        options: `metric`, `ablation`, `split_qkv` and `memory_gb`, as under `--analysis`. The other
            arguments are those of `find_circuit`.
    """
    if unknown := options.keys() - {"metric", "ablation", "split_qkv", "memory_gb"}:
        raise InputError(f"intervene has no option {min(unknown)!r}.")
    settings = Analysis(**options)
    if isinstance(model, str | Path):
        held = HeldModel.of(model, tokenizer, revision, first_token)
        sample = _sample(held, pairs, task, columns, answer_sets)
        engine = Engine(held.load().to(default_device()), settings)
    else:
        _, held, engine = _bench(model, tokenizer, revision, first_token, settings)
        sample = _sample(held, pairs, task, columns, answer_sets)
    if isinstance(parts, Path) or (isinstance(parts, str) and parts.endswith((".json", ".csv"))):
        parts = engine.graph.edge_names(read_circuit(Path(parts), engine.graph))
    names = [parts] if isinstance(parts, str) else list(parts)
    return outcome_of(engine, sample, names, protocol, settings.metric_name)


def _bench(
    model: Any, tokenizer: Any, revision: str | None, first_token: str, settings: Analysis
) -> _Bench:
    network = language_model_in(model)
    require_stock_parts(network)
    state = _checksums(merged(network)), id(tokenizer), revision, first_token, settings
    if network not in _BENCHES or _BENCHES[network].state != state:
        _BENCHES.pop(network, None)
        held = replace(HeldModel.of(model, tokenizer, revision, first_token), network=None)
        _BENCHES[network] = _Bench(state, held, Engine(network, settings))
    return _BENCHES[network]


@torch.no_grad()
def _checksums(model: Any) -> list[object]:
    """Sums of every weight: a version counter would miss an edit made through `.data`."""
    weights = list(model.parameters())
    rows = torch.cat(
        [w.flatten(1).sum(1, dtype=torch.float32) if w.ndim > 1 else w.float() for w in weights]
    )
    return [rows.cpu().numpy().tobytes(), *((w.dtype, w.device) for w in weights)]


def _sample(
    held: HeldModel,
    pairs: TableSource | ProvidesPairs,
    task: str | None,
    columns: Columns | None,
    answer_sets: AnswerSets | None,
) -> Sample:
    if isinstance(pairs, ProvidesPairs):
        found = pairs.analysis_pairs(held, hold_out=True)
    else:
        given = UserPairs(pairs, None, columns, answer_sets).tokenised(held.pair_tokenizer)
        found = given.samples(Sampling(), hold_out=False)
        for where, reason in found.set_aside:
            warnings.warn(f"{where} is set aside: {reason}.", stacklevel=3)
    samples = {sample.task.name: sample for sample in found.evaluation if sample.repeat == 0}
    if task is None and len(samples) > 1:
        raise InputError(f"The data have several tasks. Choose one: {', '.join(samples)}.")
    return samples[find_relation(task or next(iter(samples)), "task", samples)]
