"""The choices that a circuit analysis offers."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

from cudr.errors import InputError

Protocol = Literal["patch_in", "keep_only"]
Method = Literal["eap", "eap_ig", "exact", "learned"]
Metric = Literal["logit_diff", "prob_diff", "kl"]
Ablation = Literal["per_example", "mean", "zero"]
Run = Literal["counterfactual", "original"]

PROTOCOLS: tuple[Protocol, ...] = get_args(Protocol)
MIB_SHARES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)


@dataclass
class MaskSettings:
    """How edge masks are learned.

    Args:
        passes: How often training goes through a task's pairs.
        steps: The most steps for one circuit, however many pairs there are.
        batch_size: Pairs in one step, on each process.
        candidates: How many of the best edges by integrated gradients get a mask.
        sizes: The smallest and the largest circuit that a step draws.
        learning_rate: Adam's first rate, which falls linearly to zero.
    """

    passes: int = 15
    steps: int = 300
    batch_size: int = 16
    candidates: int = 4000
    sizes: tuple[int, int] = (100, 1000)
    learning_rate: float = 0.2

    def steps_for(self, pairs: int) -> int:
        return min(self.steps, self.passes * -(-pairs // self.batch_size))


@dataclass
class Analysis:
    """Find a circuit for each task, and test it.

    Args:
        method: How edges are scored. `learned` masks are trained, so they need `lightning fit`.
        gradient_on: The run on which `eap` and `exact` take the gradient.
        ig_steps: Points between the two runs' embeddings, for `eap_ig`.
        candidates: How many of the best EAP edges `exact` patches one by one.
        masks: Settings of the `learned` method.
        metric: What scores and ratios are taken of.
        ablation: What a patched edge carries: the other run's value for the same pair, its mean
            over the pairs, or zero.
        split_qkv: Give each head three readers, and not one.
        sizes: Circuit sizes to test, in edges or as a percentage of all edges, such as 0.2%.
        hierarchy: Test the L2, L1 and L0 circuits too.
        transfer: Test on each task the circuit of every task of the source framework, or of all.
        transfer_edges: The size of those circuits.
        mib: Test the sizes of the Mechanistic Interpretability Benchmark, for CPR and CMD.
        checked_edges: How many of each task's best edges are compared with exact patching.
        circuits: More circuits to test: MIB JSON, tables of edge names, or folders of other runs.
        memory_gb: Working memory for each process, beside the model. By default, half of what is
            free on a GPU, or 0.8.
        every_n_epochs: During `lightning fit`, analyse after every so many epochs.
    """

    method: Method = "eap"
    gradient_on: Run = "counterfactual"
    ig_steps: int = 5
    candidates: int = 200
    masks: MaskSettings = field(default_factory=MaskSettings)
    metric: Metric = "logit_diff"
    ablation: Ablation = "per_example"
    split_qkv: bool = True
    sizes: list[int | str] = field(default_factory=lambda: [10, 30, "0.2%", 200, 500, 1000])
    hierarchy: bool = False
    transfer: Literal["none", "source", "all"] = "none"
    transfer_edges: int = 200
    mib: bool = False
    checked_edges: int = 12
    circuits: list[Path] = field(default_factory=list)
    memory_gb: float | None = None
    every_n_epochs: int = 1

    def __post_init__(self) -> None:
        if isinstance(self.masks, dict):
            self.masks = MaskSettings(**self.masks)
        choices = {"method": Method, "gradient_on": Run, "metric": Metric, "ablation": Ablation}
        for name, kind in choices.items():
            if getattr(self, name) not in get_args(kind):
                known = ", ".join(get_args(kind))
                raise InputError(f"{name} must be one of {known}, not {getattr(self, name)!r}.")
        names = ("ig_steps", "candidates", "transfer_edges", "memory_gb", "every_n_epochs")
        numbers = {name: getattr(self, name) for name in names}
        numbers |= {f"masks.{name}": value for name, value in vars(self.masks).items()}
        numbers["masks.sizes"] = min(self.masks.sizes)
        for name, value in numbers.items():
            if value is not None and value <= 0:
                raise InputError(f"{name} must be positive, not {value}.")
        if self.metric == "kl" and self.points == [1.0]:
            raise InputError("KL has no gradient on the original run. Take it on the other one.")
        self.edge_counts(1)

    @property
    def points(self) -> list[float]:
        """Where gradients are taken, from the counterfactual (0) to the original embedding (1)."""
        if self.method == "eap_ig":
            return [(step + 0.5) / self.ig_steps for step in range(self.ig_steps)]
        return [float(self.gradient_on == "original")]

    def edge_counts(self, edges: int) -> list[int]:
        """The sizes in edges, from the empty circuit on.

        >>> Analysis(sizes=[200, "0.2%", 50_000]).edge_counts(32_491)
        [0, 65, 200, 32491]
        """
        counts = {0} if self.sizes else set()
        for size in self.sizes:
            if not (parts := re.fullmatch(r"(\d+)|(\d*\.?\d+) ?%", str(size))):
                raise InputError(f"A size is a number of edges or a percentage, not {size!r}.")
            count = int(parts[1]) if parts[1] else edges_in(float(parts[2]) / 100, edges)
            counts.add(min(count, edges))
        return sorted(counts)


def edges_in(share: float, edges: int) -> int:
    return max(1, round(share * edges))
