"""The task's accuracy as a torchmetrics metric."""

from itertools import chain
from typing import Any

import torch
from torch import Tensor, distributed
from torchmetrics import Metric

from cudr.circuits.statistics.accuracy import MEASURES, pair_measures


class PairAccuracy(Metric):
    """Accuracy and logit difference in each direction, and the share of pairs with both right."""

    full_state_update = False
    sums: Tensor
    pairs: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.add_state("sums", torch.zeros(len(MEASURES)), dist_reduce_fx="sum")
        self.add_state("pairs", torch.tensor(0), dist_reduce_fx="sum")

    def update(self, original: Tensor, counterfactual: Tensor) -> None:
        measures = pair_measures(original.detach(), counterfactual.detach())
        self.sums += torch.stack([measure.sum().float() for measure in measures])
        self.pairs += len(original)

    def compute(self) -> dict[str, Tensor]:
        return dict(zip(MEASURES, self.sums / self.pairs, strict=True)) | {"pairs": self.pairs}


class GroupAccuracies:
    """A PairAccuracy for each group of pairs that any process has seen."""

    def __init__(self) -> None:
        self.metrics: dict[str, PairAccuracy] = {}

    def update(self, group: str, original: Tensor, counterfactual: Tensor) -> None:
        self._metric(group, original.device).update(original, counterfactual)

    def compute(self, device: torch.device) -> list[dict[str, Any]]:
        """The figures of each group, over all processes. Every process must call it."""
        seen = [list(self.metrics)]
        if distributed.is_available() and distributed.is_initialized():
            seen *= distributed.get_world_size()
            distributed.all_gather_object(seen, list(self.metrics))
        rows = []
        for group in dict.fromkeys(chain(*seen)):
            figures = self._metric(group, device).compute()
            rows.append({"group": group} | {name: x.item() for name, x in figures.items()})
        return rows

    def _metric(self, group: str, device: torch.device) -> PairAccuracy:
        if group not in self.metrics:
            self.metrics[group] = PairAccuracy().to(device)
            self.metrics[group].update(*torch.empty(2, 0, device=device))  # a process may have none
        return self.metrics[group]
