"""Which circuits are tested on which task."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from cudr.circuits.exchange import read_circuit
from cudr.circuits.graph import EMBEDDING, Edges, Graph
from cudr.circuits.options import MIB_SHARES, PROTOCOLS, Analysis, Intervention, counts_of, edges_in
from cudr.circuits.results import (
    CHOSEN,
    CHOSEN_RANDOM,
    HEADS,
    NODES,
    OWN,
    RANDOM_HEADS,
    RANDOM_NODES,
    Results,
    TaskResult,
    Trial,
)
from cudr.circuits.statistics.selection import ancestors, hierarchy, ranking, top
from cudr.errors import InputError
from cudr.files.storage import fingerprint
from cudr.pairs.types import BIAS, CONTROL, Sample, Task

SIGNED = f"{OWN} signed"
SHARED, OTHER = "shared", "other task"
BIAS_SENSES = ("Comparison.Contrast", "Expansion.Equivalence", "Expansion.Conjunction")
# For each imported circuit: its ranking in each repeat, by task, or under "" for any task.
Imports = dict[str, dict[str, list[Edges]]]


def transferred(task: Task) -> str:
    return f"from {task.name}"


def read_imports(
    paths: Sequence[Path], graph: Graph, samples: Sequence[Sample], seed: int
) -> Imports:
    imports: Imports = {}
    repeats = 1 + max(sample.repeat for sample in samples)
    for path in map(Path, paths):
        name = f"imported {path.resolve().name}"
        if name in imports:
            raise InputError(f"{path}: two circuits to import have this name.")
        if not path.is_dir():
            imports[name] = {"": [read_circuit(path, graph)] * repeats}
            continue
        other = Results.load(path)
        if other.graph != graph:
            raise InputError(f"{path} holds circuits of {other.graph}, and this run has {graph}.")
        if other.description["seed"] != seed or len(other.subjects[0].scores) < repeats:
            raise InputError(
                f"{path} has another seed or fewer repeats, so its circuits may have been found on "
                "this run's evaluation pairs. Match them, or import a file from `cudr export`."
            )
        imports[name] = {r.task.name: [*map(ranking, r.scores)] for r in other.subjects}
        if not any(sample.task.name in imports[name] for sample in samples):
            raise InputError(
                f"{path} shares no task with this run. Import a file from `cudr export`."
            )
    return imports


class Plan:
    """`found` holds each task's scores, the source framework's tasks first."""

    def __init__(
        self, graph: Graph, found: Mapping[Task, TaskResult], settings: Analysis, imports: Imports
    ) -> None:
        self.graph, self.found, self.settings, self.imports = graph, found, settings, imports
        self.scores = scores = {task: result.scores for task, result in found.items()}
        self.subjects = [task for task in scores if task.framework != CONTROL]
        self.sources = [t for t in self.subjects if t.framework == self.subjects[0].framework]
        self.sizes = settings.edge_counts(len(graph))
        chosen_sizes = [result.size or 0 for result in found.values()]
        largest = max([settings.transfer_edges, *self.sizes, *chosen_sizes])
        self._ranking = cache(lambda task, repeat: top(scores[task][repeat], largest))
        self._parents = cache(
            lambda repeat: hierarchy({t: scores[t][repeat] for t in self.sources})
        )

    def circuits(self, task: Task, repeat: int) -> dict[Trial, Edges]:
        """The same trials in every repeat."""
        if task.framework == CONTROL or not self.sizes:
            return {}
        protocols = ("patch_in",) if task.framework == BIAS else PROTOCOLS
        chosen = {
            Trial(name, protocol, size): edges[:size]
            for name, edges in self._curves(task, repeat).items()
            for protocol in protocols
            for size in self.sizes
            if protocol == "keep_only" or name not in (SHARED, OTHER)  # any of them passes patch_in
        }
        if task.framework == BIAS:
            return chosen
        if own_size := self.found[task].size:
            for name, edges in self._rivals_in_size(task, repeat).items():
                chosen[Trial(name, "keep_only", own_size)] = edges[:own_size]
        if self.settings.explains:
            rankings = {OWN: self._ranking(task, repeat), "random": self._random(task, repeat)}
            for name, size in product(rankings, self.sizes[1:]):
                chosen[Trial(name, "knock_out", size)] = rankings[name][:size]
        size = min(self.settings.transfer_edges, len(self.graph))
        donors = {"none": [], "source": self.sources, "all": self.subjects}[self.settings.transfer]
        for donor, protocol in product(donors, PROTOCOLS):
            chosen[Trial(transferred(donor), protocol, size)] = self._ranking(donor, repeat)[:size]
        if self.settings.mib:
            for name in (OWN, SIGNED):
                edges = ranking(self.scores[task][repeat], signed=name == SIGNED)
                for size in (edges_in(share, len(self.graph)) for share in MIB_SHARES):
                    chosen[Trial(name, "keep_only", size)] = edges[:size]
        return chosen

    def node_circuits(self, task: Task, repeat: int) -> dict[Trial, Edges]:
        """The heads and MLPs that the best edges reach first, and random ones."""
        if task.framework in (CONTROL, BIAS) or not self.settings.explains:
            return {}
        own = self.graph.nodes_in(ranking(self.scores[task][repeat]))
        shuffled = _generator(task, repeat).permutation(np.sort(own))
        # Only heads are knocked out: without the MLP that reads the changed token, nothing is left.
        heads = self.graph.head_nodes
        rankings: dict[tuple[str, Intervention], Edges] = {
            (NODES, "keep_only"): own,
            (RANDOM_NODES, "keep_only"): shuffled,
            (HEADS, "knock_out"): own[np.isin(own, heads)],
            (RANDOM_HEADS, "knock_out"): shuffled[np.isin(shuffled, heads)],
        }
        sizes = filter(None, counts_of(self.settings.node_sizes, len(own)))
        return {
            Trial(*kind, size): rankings[kind][:size] for kind, size in product(rankings, sizes)
        }

    def _rivals_in_size(self, task: Task, repeat: int) -> dict[str, Edges]:
        """What is tested at the size that the method chose for this task."""
        own = self._ranking(task, repeat)
        return {CHOSEN: own, CHOSEN_RANDOM: self._random(task, repeat)}

    def _random(self, task: Task, repeat: int) -> Edges:
        return _generator(task, repeat).permutation(len(self.graph))

    def _peers(self, task: Task, repeat: int) -> dict[str, Edges]:
        """Circuits that tell whether a task has one of its own: its neighbour's, and all tasks'."""
        peers = {}
        if (shared := self.found[task].shared_scores).size:
            peers[SHARED] = ranking(shared[repeat])
        if len(others := [t for t in self.subjects if t.framework == task.framework]) > 1:
            # Half the list away, since neighbours in it are mostly senses of one class.
            other = others[(others.index(task) + len(others) // 2) % len(others)]
            peers[OTHER] = self._ranking(other, repeat)
        return peers

    def _curves(self, task: Task, repeat: int) -> dict[str, Edges]:
        """Each ranking that is tested at every size."""
        controls = {"random": self._random(task, repeat)}
        if task.framework == BIAS:
            probed = [source for source in self.sources if source.sense in BIAS_SENSES]
            return {transferred(t): self._ranking(t, repeat) for t in probed} | controls

        curves = {OWN: self._ranking(task, repeat)} | self._peers(task, repeat)
        source = next((t for t in self.sources if task.sense and t.sense == task.sense), None)
        prefix = "" if task in self.sources else "source "
        if prefix and source:
            curves[f"source {OWN}"] = self._ranking(source, repeat)
        if self.settings.hierarchy and source:
            parents = self._parents(repeat)
            for level, name in ancestors(task.sense).items():
                if name in parents and not (prefix and level == "L2"):
                    curves[prefix + level] = parents[name]
        for name, rankings in self.imports.items():
            if by_repeat := rankings.get(task.name) or rankings.get(""):
                curves[name] = by_repeat[repeat]
        for control in self.scores:
            if (control.framework, control.label) == (CONTROL, "ioi"):
                controls["IOI"] = self._ranking(control, repeat)
        scores, graph = self.scores[task][repeat], self.graph
        ends = {
            "output": np.flatnonzero(graph.readers == graph.readers[-1]),
            "input": np.flatnonzero(graph.writers == EMBEDDING),
        }
        return (
            curves
            | controls
            | {name: edges[ranking(scores[edges])] for name, edges in ends.items()}
        )


def _generator(task: Task, repeat: int) -> np.random.Generator:
    return np.random.default_rng(int(fingerprint(task.name, repeat), 16))
