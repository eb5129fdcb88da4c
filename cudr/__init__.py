"""Discourse in language models: circuits for discourse relations, and implicit causality."""

# Lazy, so that `cudr --help` does not wait for torch.
lazy from cudr.api import Circuit, find_circuit
lazy from cudr.bench import intervene
lazy from cudr.callbacks.attribution_patching import AttributionPatching
lazy from cudr.causality.annotation import annotate
lazy from cudr.circuits.options import Analysis
lazy from cudr.datamodules.causality import CausalityDataModule
lazy from cudr.datamodules.discourse import CudrDataModule
lazy from cudr.datamodules.pairs import PairsDataModule
lazy from cudr.datamodules.scoring import ScoringDataModule
lazy from cudr.errors import InputError
lazy from cudr.lightning_modules.discourse import DiscourseModule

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
