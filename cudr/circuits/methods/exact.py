"""Exact patching, the circuits paper's Eq. 1, of the edges that EAP scores best."""

from collections.abc import Sequence

from cudr.circuits.methods.base import Scores, register_method
from cudr.circuits.methods.eap import Eap
from cudr.circuits.ranks import Ranks
from cudr.circuits.statistics.selection import top
from cudr.pairs.types import Sample


@register_method("exact")
class Exact(Eap):
    title = "exact patching of the best EAP edges"

    def score_all(self, samples: Sequence[Sample], ranks: Ranks) -> list[Scores]:
        found = super().score_all(samples, ranks)
        best = [top(scores.edges, self.settings.candidates) for scores in found]
        work = zip(ranks.shares(samples, "Patching edges exactly"), best, strict=True)
        parts = [self.engine.exact_effects(s.pairs, edges, share) for (s, share), edges in work]
        for scores, edges, effects in zip(found, best, ranks.total(parts), strict=True):
            scores.edges[edges] = effects
        return found
