"""Relevance patching (Rezaei Jafari et al. 2025): EAP with relevances in place of gradients."""

from collections.abc import Sequence

from cudr.circuits.engine.attribution import Attribution
from cudr.circuits.methods.base import GradientMethod, register_method
from cudr.pairs.types import TokenPair


@register_method("relp")
class RelP(GradientMethod):
    title = "relevance patching"

    def attribute(self, pairs: Sequence[TokenPair], share: slice = slice(None)) -> Attribution:
        return self.engine.attribute(pairs, [self.settings.gradient_point], share, relevance=True)
