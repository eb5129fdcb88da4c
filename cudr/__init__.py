"""Discourse in language models: circuits for discourse relations, and implicit causality."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cudr.api import Circuit, find_circuit
    from cudr.bench import intervene
    from cudr.callbacks.attribution_patching import AttributionPatching
    from cudr.causality.annotation import annotate
    from cudr.circuits.options import Analysis
    from cudr.datamodules.causality import CausalityDataModule
    from cudr.datamodules.discourse import CudrDataModule
    from cudr.datamodules.pairs import PairsDataModule
    from cudr.datamodules.scoring import ScoringDataModule
    from cudr.errors import InputError
    from cudr.lightning_modules.discourse import DiscourseModule

__all__ = [
    "Analysis",
    "AttributionPatching",
    "CausalityDataModule",
    "Circuit",
    "CudrDataModule",
    "DiscourseModule",
    "InputError",
    "PairsDataModule",
    "ScoringDataModule",
    "annotate",
    "find_circuit",
    "intervene",
]
# Imported on first use, so that `cudr --help` does not wait for torch.
_HOMES = {
    "Analysis": "circuits.options",
    "AttributionPatching": "callbacks.attribution_patching",
    "CausalityDataModule": "datamodules.causality",
    "Circuit": "api",
    "CudrDataModule": "datamodules.discourse",
    "ScoringDataModule": "datamodules.scoring",
    "DiscourseModule": "lightning_modules.discourse",
    "InputError": "errors",
    "PairsDataModule": "datamodules.pairs",
    "annotate": "causality.annotation",
    "find_circuit": "api",
    "intervene": "bench",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'cudr' has no attribute {name!r}")
    return getattr(import_module(f"cudr.{_HOMES[name]}"), name)
