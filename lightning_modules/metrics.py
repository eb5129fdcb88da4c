"""The task's accuracy as a torchmetrics metric."""

import torch
from torch import Tensor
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
