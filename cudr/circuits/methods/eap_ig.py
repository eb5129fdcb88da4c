"""EAP with integrated gradients over the inputs (Hanna, Pezzelle and Belinkov 2024)."""

from collections.abc import Sequence

from cudr.circuits.engine.attribution import Attribution
from cudr.circuits.methods.base import GradientMethod, register_method
from cudr.pairs.types import TokenPair


@register_method("eap_ig")
class EapIg(GradientMethod):
    title = "EAP with integrated gradients"

    def attribute(self, pairs: Sequence[TokenPair], share: slice = slice(None)) -> Attribution:
        return self.engine.attribute(pairs, midpoints(self.settings.ig_steps), share)


def midpoints(steps: int) -> list[float]:
    """
    >>> midpoints(2)
    [0.25, 0.75]
    """
    return [(step + 0.5) / steps for step in range(steps)]
