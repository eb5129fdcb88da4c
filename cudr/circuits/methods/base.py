"""What a method must do, and the list of methods."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from cudr.circuits.engine.attribution import Attribution
from cudr.circuits.engine.engine import Engine
from cudr.circuits.graph import Floats
from cudr.circuits.options import Analysis
from cudr.circuits.ranks import Ranks
from cudr.errors import InputError
from cudr.pairs.types import Sample, TokenPair
from cudr.registry import Registry

_nothing = partial(np.empty, 0)


@dataclass
class Scores:
    """What a method finds on one sample. The fields are those of `TaskResult`, for one repeat."""

    edges: Floats
    positions: Floats = field(default_factory=_nothing)
    sizes_tried: Floats = field(default_factory=_nothing)
    shared: Floats = field(default_factory=_nothing)


class Method:
    """Scores every edge. A circuit of k edges is then the k with the largest absolute scores.

    A subclass gives `title` and `score`. One that shares work between samples or processes gives
    `score_all` instead.
    """

    title: ClassVar[str] = "a method of the user's"  # in a report, after "scored by"
    estimates_effects: ClassVar[bool] = True  # and does not only rank the edges
    fits_pairs: ClassVar[bool] = False  # so that a test on the same pairs would flatter it

    def __init__(self, engine: Engine, settings: Analysis, seed: int = 0) -> None:
        self.engine, self.settings, self.seed = engine, settings, seed

    def score(self, pairs: Sequence[TokenPair]) -> Tensor:
        """[edges], in the order of `engine.graph`. Positive helps the original answer."""
        raise NotImplementedError

    def score_all(self, samples: Sequence[Sample], ranks: Ranks) -> list[Scores]:
        """The scores of each sample. Every process calls this, and each must get the same."""
        nothing = torch.zeros(len(self.engine.graph))
        work = ranks.dealt(samples, "Scoring edges")
        parts = [self.score(sample.pairs) if mine else nothing for sample, mine in work]
        if any(part.shape != nothing.shape for part in parts):
            raise InputError(f"A method must give one score for each of {len(nothing):,} edges.")
        return [Scores(edges) for edges in ranks.total(parts)]


class GradientMethod(Method):
    """A method whose scores are sums over pairs, so that processes can share one sample."""

    def attribute(self, pairs: Sequence[TokenPair], share: slice = slice(None)) -> Attribution:
        raise NotImplementedError

    def score(self, pairs: Sequence[TokenPair]) -> Tensor:
        return self.attribute(pairs).edges

    def score_all(self, samples: Sequence[Sample], ranks: Ranks) -> list[Scores]:
        work = ranks.shares(samples, "Scoring edges")
        found = [self.attribute(sample.pairs, share) for sample, share in work]
        edges = ranks.total([part.edges for part in found])
        positions = ranks.total([part.positions for part in found])
        return list(map(Scores, edges, positions, strict=True))


METHODS = Registry[type[Method]]("method")
register_method = METHODS.register
