"""Where bfloat16 products are fast, and whether a model's predictions survive them."""

from collections.abc import Callable

import torch
from torch import Tensor

from cudr.errors import InputError

# In nats. docs/models.md has the measured figures, which lie far below it.
_HARMLESS_DIVERGENCE = 0.01


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


@torch.no_grad()
def bfloat16_divergence(logits: Callable[[], Tensor], device: torch.device) -> float:
    """The mean KL divergence of the predictions under autocast from those without it."""

    def log_probs(narrow: bool) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=narrow, cache_enabled=False):
            return logits().log_softmax(-1)

    exact, rounded = log_probs(False), log_probs(True)
    return float((exact.exp() * (exact - rounded)).sum(-1).mean())


def bfloat16_is_harmless(logits: Callable[[], Tensor], device: torch.device) -> bool:
    return bfloat16_divergence(logits, device) < _HARMLESS_DIVERGENCE


def default_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def require_trusted_device(device: torch.device) -> None:
    """PyTorch's attention has been wrong on Apple's GPUs, in silence (its issue 181133)."""
    if device.type == "mps":
        raise InputError(
            "cudr does not run on Apple's MPS, where known faults of PyTorch corrupt its results. "
            "Choose the accelerator `cpu`, or move the model there."
        )
