"""Edge attribution patching (Syed, Rager and Conmy 2023), as in the circuits paper's Eq. 2."""

from collections.abc import Sequence

from cudr.circuits.engine.attribution import Attribution
from cudr.circuits.methods.base import GradientMethod, register_method
from cudr.pairs.types import TokenPair


@register_method("eap")
class Eap(GradientMethod):
    title = "edge attribution patching"

    def attribute(self, pairs: Sequence[TokenPair], share: slice = slice(None)) -> Attribution:
        return self.engine.attribute(pairs, [self.settings.gradient_point], share)
