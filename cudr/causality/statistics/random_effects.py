"""Where the random effects of a mixed model lie: with verbs alone, or with participants too.

Both layouts answer the same few questions, so that `mixed_models.py` has one fit for both. Effects
come as [I, N]: I blocks that are independent of each other, of N effects each.

Axes: G verbs, C cells of a verb, Q random terms of a cell, S participants.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

Array = NDArray[np.float64]


class Precision(NamedTuple):
    """The effects' precision H at some point. Each part is computed when it is asked for."""

    solve: Callable[[Array], Array]  # H⁻¹x, for x [I, N]
    log_determinant: Callable[[], float]
    spread: Callable[[], Array]  # H⁻¹a for each cell's a, at that cell's own effects: [G, C, Q]


class ByVerb:
    """Each verb is a block."""

    def __init__(self, verbs: int, terms: int) -> None:
        self.shape, self._identity = (verbs, terms), np.eye(terms)

    def at_cells(self, effects: Array) -> Array:
        """Each cell's effects, [G, C or 1, Q]."""
        return effects[:, None]

    def logits(self, a: Array, effects: Array) -> Array:
        logits: Array = (a @ effects[..., None])[..., 0]
        return logits

    def collect(self, a: Array, weights: Array) -> Array:
        """For each effect, the sum of `a` [G, C, Q] times `weights` [G, C] over its cells."""
        sums: Array = (weights[:, None] @ a)[:, 0]
        return sums

    def totals(self, values: Array) -> Array:
        """For each block, the sum over its cells."""
        sums: Array = values.sum(-1)
        return sums

    def matrices(self, a: Array, weights: Array) -> Array:
        products: Array = a.transpose(0, 2, 1) @ (weights[..., None] * a)
        return self._identity + products

    def precision(self, a: Array, weights: Array) -> Precision:
        matrices = self.matrices(a, weights)
        return Precision(
            solve=lambda x: np.linalg.solve(matrices, x[..., None])[..., 0].astype(float),
            log_determinant=lambda: float(np.linalg.slogdet(matrices).logabsdet.sum()),
            spread=lambda: a @ np.linalg.inv(matrices),
        )


class Crossed:
    """A cell's last term is its participant's intercept, which ties all verbs into one block."""

    def __init__(self, participants: NDArray[np.intp], terms: int) -> None:
        self.participants, self.count = participants, int(participants.max()) + 1  # [G, C], S
        self.verbs = ByVerb(len(participants), terms - 1)
        self.shape = (1, len(participants) * (terms - 1) + self.count)

    def at_cells(self, effects: Array) -> Array:
        of_verbs, of_participants = self._split(effects)
        repeated = np.repeat(of_verbs[:, None], self.participants.shape[1], axis=1)
        return np.concatenate([repeated, of_participants[self.participants, None]], axis=-1)

    def logits(self, a: Array, effects: Array) -> Array:
        of_verbs, of_participants = self._split(effects)
        own: Array = a[..., -1] * of_participants[self.participants]
        return self.verbs.logits(a[..., :-1], of_verbs) + own

    def collect(self, a: Array, weights: Array) -> Array:
        of_verbs = self.verbs.collect(a[..., :-1], weights)
        return self._joined(of_verbs, self._by_participant(a[..., -1] * weights))

    def totals(self, values: Array) -> Array:
        return np.array([values.sum()])

    def precision(self, a: Array, weights: Array) -> Precision:
        """H is [[D, B], [Bᵀ, E]], with a block of D for each verb and a diagonal E. Eliminating
        the verbs leaves one small matrix over the participants, E − BᵀD⁻¹B.
        """
        of_verb, own = a[..., :-1], a[..., -1]
        blocks = self.verbs.matrices(of_verb, weights)
        inverses, (verbs, terms) = np.linalg.inv(blocks), self.verbs.shape
        places = np.arange(verbs * terms).reshape(verbs, 1, terms) * self.count
        coupling = np.bincount(  # B, [G·Q, S]
            (places + self.participants[..., None]).ravel(),
            (of_verb * (weights * own)[..., None]).ravel(),
            minlength=verbs * terms * self.count,
        ).reshape(-1, self.count)
        carried = inverses @ coupling.reshape(verbs, terms, -1)  # D⁻¹B, [G, Q, S]
        flat = carried.reshape(-1, self.count)
        diagonal = np.diag(1 + self._by_participant(weights * own * own))
        root = cho_factor(diagonal - coupling.T @ flat, check_finite=False)

        def solve(x: Array) -> Array:
            for_verbs, for_participants = self._split(x)
            last = cho_solve(root, for_participants - for_verbs.ravel() @ flat, check_finite=False)
            return self._joined((inverses @ for_verbs[..., None])[..., 0] - carried @ last, last)

        def log_determinant() -> float:
            of_verbs = np.linalg.slogdet(blocks).logabsdet.sum()
            return float(of_verbs + 2 * np.log(np.diag(root[0])).sum())

        def spread() -> Array:
            among = cho_solve(root, np.eye(self.count), check_finite=False)  # [S, S]
            between = -carried @ among  # [G, Q, S]
            within = inverses - between @ carried.transpose(0, 2, 1)  # [G, Q, Q]
            at_cells = between[np.arange(verbs)[:, None], :, self.participants]  # [G, C, Q]
            last = (at_cells * of_verb).sum(-1) + np.diag(among)[self.participants] * own
            first = of_verb @ within + at_cells * own[..., None]
            return np.concatenate([first, last[..., None]], axis=-1)

        return Precision(solve, log_determinant, spread)

    def _split(self, effects: Array) -> tuple[Array, Array]:
        return effects[0, : -self.count].reshape(self.verbs.shape), effects[0, -self.count :]

    def _joined(self, of_verbs: Array, of_participants: Array) -> Array:
        return np.concatenate([of_verbs.ravel(), of_participants])[None]

    def _by_participant(self, values: Array) -> Array:
        return np.bincount(self.participants.ravel(), values.ravel(), self.count).astype(float)
