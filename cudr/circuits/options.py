"""The choices that a circuit analysis offers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, get_args

from cudr.errors import InputError

Protocol = Literal["patch_in", "keep_only"]
Intervention = Literal["knock_out", "keep_only", "patch_in"]
Ablation = Literal["per_example", "mean", "zero"]
Run = Literal["counterfactual", "original"]

PROTOCOLS: tuple[Protocol, ...] = get_args(Protocol)
INTERVENTIONS: tuple[Intervention, ...] = get_args(Intervention)
DEFAULT_METHOD = "learned"
MIB_SHARES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)


@dataclass
class MaskSettings:
    """How edge masks are learned.

    Args:
        passes: How often training goes through a task's pairs.
        steps: The most steps for one circuit, however many pairs there are.
        refining_steps: The most steps for a relation's circuit that starts from the shared one.
        batch_size: Pairs in one step. By default 8 to 16, and fewer the earlier they differ.
        candidates: How many of the best edges by integrated gradients get a mask. By default four
            times the largest size.
        sizes: The smallest and the largest circuit that a step draws. By default 50, and the
            larger of 1,000 edges and 2% of all.
        learning_rate: Adam's first rate, which falls linearly to zero.
    """

    passes: int = 30
    steps: int = 120
    refining_steps: int = 16
    batch_size: int | None = None
    candidates: int | None = None
    sizes: tuple[int, int] | None = None
    learning_rate: float = 0.25

    def extent(self, edges: int) -> tuple[int, int, int]:
        """The smallest size, the largest and the number of candidates, in a graph of `edges`."""
        usual = min(50, edges_in(0.02, edges)), min(max(1000, edges // 50), edges // 2)
        smallest, largest = sorted(self.sizes or usual)
        candidates = min(edges, self.candidates or 4 * largest)
        return min(smallest, candidates), min(largest, candidates), candidates


@dataclass
class Analysis:
    """Find a circuit for each task, and test it.

    Args:
        method: How edges are scored: `learned` (the default), `eap` (the paper's), `eap_ig`,
            `relp` or `exact`.
        gradient_on: The run on which `eap`, `relp` and `exact` take the gradient.
        ig_steps: Points between the two runs' embeddings, for `eap_ig`.
        candidates: How many of the best EAP edges `exact` patches one by one.
        masks: Settings of the `learned` method.
        metric: What scores and ratios are taken of: `logit_diff`, `prob_diff`, `kl`, or a function
            of your own, by its import path or as it is.
        ablation: What a patched edge carries: the other run's value for the same pair, its mean
            over the pairs, or zero.
        split_qkv: Give each head three readers, and not one.
        sizes: Circuit sizes to test, in edges or as a percentage of all edges, such as 0.2%.
        hierarchy: Test the L2, L1 and L0 circuits too.
        transfer: Test on each task the circuit of every task of the source framework, or of all.
        transfer_edges: The size of those circuits.
        mib: Test the sizes of the Mechanistic Interpretability Benchmark, for CPR and CMD.
        checked_edges: How many of each task's best edges get their exact effect. By default 40 or,
            where the run has few tasks, the chosen circuit's, up to 240 in all.
        explain: Also find each head's effects and attention, test circuits of whole nodes, and
            knock the circuits out. A run without `sizes` never does.
        node_sizes: The sizes of those circuits, in heads and MLPs or as a percentage of them.
        knocked_out_nodes: How many of each task's best nodes are knocked out one by one. By default
            all or, where the run has several tasks, those that are drawn.
        circuits: More circuits to test: MIB JSON, tables of edge names, or folders of other runs.
        memory_gb: Working memory for each process, beside the model. By default, half of what is
            free on a GPU, or 0.8.
        every_n_epochs: During `lightning fit`, analyse after every so many epochs.
    """

    method: str | None = None
    gradient_on: Run = "counterfactual"
    ig_steps: int = 5
    candidates: int = 200
    masks: MaskSettings = field(default_factory=MaskSettings)
    metric: str | Callable[..., Any] = "logit_diff"
    ablation: Ablation = "per_example"
    split_qkv: bool = True
    sizes: list[int | str] = field(default_factory=lambda: [10, 30, "0.2%", 200, 500, 1000])
    hierarchy: bool = False
    transfer: Literal["none", "source", "all"] = "none"
    transfer_edges: int = 200
    mib: bool = False
    checked_edges: int | None = None
    circuits: list[Path] = field(default_factory=list)
    memory_gb: float | None = None
    every_n_epochs: int = 1
    explain: bool = True
    node_sizes: list[int | str] = field(default_factory=lambda: [3, "25%"])
    knocked_out_nodes: int | None = None

    def __post_init__(self) -> None:
        if isinstance(self.masks, dict):
            self.masks = MaskSettings(**self.masks)
        choices = {"gradient_on": Run, "ablation": Ablation}
        for name, kind in choices.items():
            if getattr(self, name) not in get_args(kind):
                known = ", ".join(get_args(kind))
                raise InputError(f"{name} must be one of {known}, not {getattr(self, name)!r}.")
        names = ("ig_steps", "candidates", "transfer_edges", "memory_gb", "every_n_epochs")
        numbers = {name: getattr(self, name) for name in names}
        numbers |= {f"masks.{name}": value for name, value in vars(self.masks).items()}
        numbers["masks.sizes"] = self.masks.sizes and min(self.masks.sizes)
        for name, value in numbers.items():
            if value is not None and value <= 0:
                raise InputError(f"{name} must be positive, not {value}.")
        if self.metric == "kl" and self.gradient_on == "original" and self.method != "eap_ig":
            raise InputError("KL has no gradient on the original run. Take it on the other one.")
        self.edge_counts(1)
        counts_of(self.node_sizes, 1)
        if (self.knocked_out_nodes or 0) < 0:
            raise InputError(f"knocked_out_nodes must be 0 or more, not {self.knocked_out_nodes}.")

    @property
    def method_name(self) -> str:
        return self.method or DEFAULT_METHOD

    @property
    def explains(self) -> bool:
        return self.explain and bool(self.sizes)

    @property
    def gradient_point(self) -> float:
        """From the counterfactual (0) to the original embedding (1)."""
        return float(self.gradient_on == "original")

    @property
    def metric_name(self) -> str:
        metric = self.metric
        return metric if isinstance(metric, str) else getattr(metric, "__name__", "custom")

    def stored(self) -> dict[str, Any]:
        """As JSON can hold them."""
        return asdict(replace(self, method=self.method_name, metric=self.metric_name))

    def edge_counts(self, edges: int) -> list[int]:
        """The sizes in edges, from the empty circuit on.

        >>> Analysis(sizes=[200, "0.2%", 50_000]).edge_counts(32_491)
        [0, 65, 200, 32491]
        """
        return sorted({0, *counts_of(self.sizes, edges)}) if self.sizes else []

    def tested_sizes(self, edges: int) -> list[int]:
        """The same with MIB's, if those are tested."""
        of_mib = [edges_in(share, edges) for share in MIB_SHARES] * self.mib
        return sorted({*self.edge_counts(edges), *of_mib})


def counts_of(sizes: Sequence[int | str], whole: int) -> list[int]:
    """Numbers and percentages as distinct numbers, none above `whole`."""
    counts = set()
    for size in sizes:
        if not (parts := re.fullmatch(r"(\d+)|(\d*\.?\d+) ?%", str(size))):
            raise InputError(f"A size is a whole number or a percentage, not {size!r}.")
        counts.add(
            min(whole, int(parts[1]) if parts[1] else edges_in(float(parts[2]) / 100, whole))
        )
    return sorted(counts)


def edges_in(share: float, edges: int) -> int:
    return max(1, round(share * edges))
