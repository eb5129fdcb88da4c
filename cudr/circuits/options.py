"""The choices that a circuit analysis offers."""

from typing import Literal, get_args

Protocol = Literal["patch_in", "keep_only"]
Method = Literal["eap", "eap_ig", "exact", "learned"]
Metric = Literal["logit_diff", "prob_diff", "kl"]
Ablation = Literal["per_example", "mean", "zero"]
Run = Literal["counterfactual", "original"]

PROTOCOLS: tuple[Protocol, ...] = get_args(Protocol)
