"""What an analysis found, and its files: `circuits.json` and `circuits.safetensors`."""

from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save

from cudr.circuits.graph import Edges, Graph
from cudr.circuits.options import Intervention
from cudr.circuits.statistics.selection import ranking, top
from cudr.discourse.relations import find_relation
from cudr.errors import InputError
from cudr.files.storage import content_fingerprint, read_document, replacing, write_document
from cudr.pairs.types import BIAS, CONTROL, Task

DESCRIPTION, TENSORS = "circuits.json", "circuits.safetensors"
OWN = "L3"  # a task's own circuit
CHOSEN = "chosen"  # the same, at the size that the method chose for it
CHOSEN_RANDOM = "chosen, random"  # as many random edges
NODES, RANDOM_NODES = "nodes", "random nodes"  # circuits of whole heads and MLPs
HEADS, RANDOM_HEADS = "heads", "random heads"
# The first rows of an array of outcomes, their number, and its last axis.
COUNTERFACTUAL_RUN, ORIGINAL_RUN, PLAIN_RUNS = 0, 1, 2
LOGIT_DIFF, METRIC = 0, 1
ENOUGH_RECOVERY = 0.9
CHECKED_PAIRS = 32  # exact effects are means over the first so many test pairs
EXAMPLES = 2  # test pairs whose attention is kept token by token
RIVAL_EDGES = 8  # checked beside a task's best edges; see `checking`


class Trial(NamedTuple):
    circuit: str
    protocol: Intervention
    edges: int  # or nodes; at most, since a parent circuit may have fewer


_nothing = partial(np.empty, 0)
_LISTS = ("texts", "spans", "position_spans", "examples")  # stored in the description


@dataclass
class TaskResult:
    """The evaluation pairs of all repeats are joined along one axis."""

    task: Task
    trials: list[Trial] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    scores: NDArray[Any] = field(default_factory=_nothing)  # [repeats, edges]
    positions: NDArray[Any] = field(default_factory=_nothing)  # [writers, distance from the end]
    checked: NDArray[Any] = field(default_factory=_nothing)  # [2, checked]: score, exact effect
    checked_edges: NDArray[Any] = field(default_factory=_nothing)  # [checked], their numbers
    # [2, sizes]: the sizes that were tried on the pairs kept for that choice, and their recovery.
    sizes_tried: NDArray[Any] = field(default_factory=_nothing)
    shared_scores: NDArray[Any] = field(default_factory=_nothing)  # [repeats, edges]; not stored
    edges_used: NDArray[Any] = field(default_factory=_nothing)  # [trials], the mean over repeats
    # [2 + trials, pairs, 2]: counterfactual run, original run, trials; logit difference, metric.
    outcomes: NDArray[Any] = field(default_factory=_nothing)
    repeats: NDArray[Any] = field(default_factory=_nothing)  # [pairs]
    clusters: NDArray[Any] = field(default_factory=_nothing)  # [pairs], numbered alike in all tasks
    # [2, pairs]: the plain runs' logit differences with another record's first argument.
    control: NDArray[Any] = field(default_factory=_nothing)
    # [2, writers]: the direct effect, and that of a knock-out or NaN; see `explaining`.
    node_effects: NDArray[Any] = field(default_factory=_nothing)
    attention: NDArray[Any] = field(default_factory=_nothing)  # [all heads, spans]
    example_attention: NDArray[Any] = field(
        default_factory=_nothing
    )  # [all heads, examples, tokens]
    spans: list[str] = field(default_factory=list)
    position_spans: list[str] = field(default_factory=list)  # by distance from the end
    examples: list[dict[str, Any]] = field(default_factory=list)  # tokens, their spans, answers

    @cached_property
    def rows(self) -> dict[Trial, int]:
        return {trial: PLAIN_RUNS + index for index, trial in enumerate(self.trials)}

    @property
    def listed_scores(self) -> NDArray[Any]:
        """The scores by which edges are drawn, listed and exported: the mean over repeats.

        Where a size was chosen they are the first repeat's, since a mean of rankings is no circuit
        that was tested.
        """
        scores: NDArray[Any] = self.scores[0] if self.sizes_tried.size else self.scores.mean(0)
        return scores

    @property
    def size(self) -> int | None:
        """The smallest circuit that reached `ENOUGH_RECOVERY`, if sizes were tried and one did."""
        sizes, recoveries = self.sizes_tried.reshape(2, -1)
        return min(map(int, sizes[recoveries >= ENOUGH_RECOVERY]), default=None)

    @property
    def reach(self) -> int:
        """The edges that the method counts as found: `size` or, failing that, the most it tried."""
        return self.size or int(self.sizes_tried.reshape(2, -1)[0].max(initial=0))

    @property
    def effects(self) -> dict[int, float]:
        """The exact effects that were measured, by edge number."""
        if not self.checked_edges.size:
            return {}
        _, effects = self.checked
        return dict(zip(self.checked_edges.tolist(), effects.tolist(), strict=True))

    def ranking(self) -> Edges:
        return ranking(self.listed_scores)

    def shown_edges(self) -> Edges:
        """The best edges, for as long as each has an exact effect. Reports draw no others."""
        best, effects = top(self.listed_scores, len(self.checked_edges)), self.effects
        return np.array(list(takewhile(effects.__contains__, best.tolist())), np.int64)

    def arrays(self) -> dict[str, NDArray[Any]]:
        """Those that are stored."""
        arrays = {
            name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        del arrays["shared_scores"]
        return arrays


@dataclass
class Results:
    graph: Graph
    tasks: list[TaskResult]
    # The model and its revision, the prompt format, the settings, the seed, the data's fingerprint.
    description: dict[str, Any]

    @property
    def frameworks(self) -> list[str]:
        """Those with tested circuits of their own. The first is the source of transfers."""
        names = dict.fromkeys(result.task.framework for result in self.tasks)
        return [name for name in names if name not in (CONTROL, BIAS)]

    @property
    def subjects(self) -> list[TaskResult]:
        return [result for name in self.frameworks for result in self.of(name)]

    @property
    def settings(self) -> dict[str, Any]:
        settings: dict[str, Any] = self.description["settings"]
        return settings

    @property
    def estimates_effects(self) -> bool:
        """Whether a score estimates an edge's effect, and is not only a rank."""
        return bool(self.description.get("estimates_effects", self.settings["method"] != "learned"))

    @property
    def sizes(self) -> list[int]:
        """The sizes at which every curve was tested."""
        trials = self.subjects[0].trials
        return sorted(t.edges for t in trials if (t.circuit, t.protocol) == (OWN, "patch_in"))

    def identity(self) -> dict[str, Any]:
        """What tells this analysis from another, for the rule on replacing files."""
        names = ("revision", "first_token", "data_fingerprint", "prompt_format", "seed", "settings")
        return {name: self.description.get(name) for name in names}

    def of(self, framework: str) -> list[TaskResult]:
        return [result for result in self.tasks if result.task.framework == framework]

    def find(self, task: str | None) -> TaskResult:
        """The task that a user names, or the only one."""
        scored = {result.task.name: result for result in self.tasks if result.scores.size}
        if task is None and len(self.subjects) > 1:
            raise InputError(f"The run has several tasks. Choose one: {', '.join(scored)}.")
        return scored[find_relation(task or self.subjects[0].task.name, "task", scored)]

    def save(self, folder: Path) -> None:
        """The description goes last and holds the tensors' digest, so a torn pair is never read."""
        tensors = {
            f"{index}.{name}": np.ascontiguousarray(array)
            for index, result in enumerate(self.tasks)
            for name, array in result.arrays().items()
        }
        (folder / DESCRIPTION).unlink(missing_ok=True)
        with replacing(folder / TENSORS) as scratch:
            scratch.write_bytes(save(tensors))
        tasks = [
            {**r.task._asdict(), "trials": r.trials, **{name: getattr(r, name) for name in _LISTS}}
            for r in self.tasks
        ]
        content = {"graph": asdict(self.graph), "tensors": content_fingerprint(folder / TENSORS)}
        write_document(
            folder / DESCRIPTION, "circuits", self.description | content | {"tasks": tasks}
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        description = read_document(folder / DESCRIPTION, "circuits")
        if description.pop("tensors") != content_fingerprint(folder / TENSORS):
            raise InputError(f"{folder / TENSORS} is damaged, or belongs to another run.")
        tasks = [
            TaskResult(
                Task(*(entry[name] for name in Task._fields)),
                [Trial(*trial) for trial in entry["trials"]],
                **{name: entry.get(name, []) for name in _LISTS},
            )
            for entry in description.pop("tasks")
        ]
        for key, array in load_file(folder / TENSORS).items():
            index, name = key.split(".")
            setattr(tasks[int(index)], name, array)
        return cls(Graph(**description.pop("graph")), tasks, description)
