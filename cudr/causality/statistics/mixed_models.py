"""Logit mixed models by verb and, optionally, by participant, as lme4's `glmer` fits them.

1. Trials that share a verb, a condition and a participant are summed into a binomial cell, so the
   cost of a fit does not depend on the number of continuations.
2. The random effects are L·u with u standard normal. Newton's method finds the mode of u, and the
   Laplace approximation around it gives the log-likelihood.
3. BFGS maximises that over the coefficients and L, with the exact gradient and several starts.

In the code, x and z are the fixed and the random predictors, and a = z·L turns u into logits.

Axes: G verbs, C cells of a verb, P fixed terms, Q random terms.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import approx_fprime, linprog, minimize
from scipy.special import expit

from cudr.causality.statistics.random_effects import Array, ByVerb, Crossed

INTERCEPT, PARTICIPANT = "(Intercept)", "(participant)"
# In logits. Where cells have one outcome only, a huge variance turns the logistic curve into a
# cliff that Laplace's method does not see, and any model seems to fit. Such a run is dropped.
_MAX_SD = 120.0
_NO_FIT = 1e12
_MAX_GRADIENT = 0.01  # of a run that has reached an optimum
_NEWTON_STEPS, _HALVINGS = 200, 50
_OPTIMA_TRIED = 3  # of the model by verb alone, as starts for that with participants


@dataclass(frozen=True)
class Cell:
    verb: str
    contrasts: Mapping[str, float]
    successes: int
    trials: int
    participant: str = ""


@dataclass(frozen=True)
class Fit:
    log_likelihood: float  # of the single trials, as lme4 gives it for one row a trial
    coefficients: dict[str, float]
    standard_errors: dict[str, float | None]
    random_sd: dict[str, float]
    separated: list[str]  # terms without a finite estimate
    converged: bool


def fit(
    cells: Sequence[Cell], fixed: Sequence[str], random: Sequence[str], correlated: bool = True
) -> Fit:
    """Fit `y ~ fixed + (random | verb)`, with `(1 | participant)` where the cells name several.

    A term is INTERCEPT, a contrast or a product, "a:b". Without `correlated` it is `|| verb`.
    """
    model = _Laplace(_without_participants(cells), fixed, random, correlated)
    runs = [minimize(model, start, jac=True, method="BFGS") for start in model.starts()]
    if len({cell.participant for cell in cells}) > 1:
        random = [*random, PARTICIPANT]
        model = _Laplace(cells, fixed, random, correlated)
        starts = [np.r_[optimum, 0.5] for optimum in _best_optima(runs)]
        runs = [minimize(model, start, jac=True, method="BFGS") for start in starts]
    settled = [run for run in runs if run.fun < _NO_FIT and np.abs(run.jac).max() < _MAX_GRADIENT]
    best = min(settled or runs, key=lambda run: run.fun)
    beta, factor = model.split(best.x)
    separated = [term for term, flag in zip(fixed, model.separated(), strict=True) if flag]
    curvature = np.atleast_2d(approx_fprime(best.x, model.gradient, 1e-5))
    variances = np.diag(np.linalg.pinv((curvature + curvature.T) / 2, rcond=1e-10))
    return Fit(
        log_likelihood=-float(best.fun),
        coefficients=dict(zip(fixed, beta.tolist(), strict=True)),
        standard_errors={
            term: float(variance**0.5) if variance > 0 and term not in separated else None
            for term, variance in zip(fixed, variances, strict=False)
        },
        random_sd=dict(zip(random, np.linalg.norm(factor, axis=1).tolist(), strict=True)),
        separated=separated,
        converged=bool(settled),
    )


def _without_participants(cells: Sequence[Cell]) -> list[Cell]:
    sums: dict[tuple[str, tuple[tuple[str, float], ...]], list[int]] = {}
    for cell in cells:
        counts = sums.setdefault((cell.verb, tuple(cell.contrasts.items())), [0, 0])
        counts[:] = counts[0] + cell.successes, counts[1] + cell.trials
    return [Cell(verb, dict(contrasts), s, n) for (verb, contrasts), (s, n) in sums.items()]


def _best_optima(runs: Sequence[Any]) -> list[Array]:
    distinct = {round(run.fun, 2): run.x for run in runs}
    return [distinct[value] for value in sorted(distinct)[:_OPTIMA_TRIED]]


def _term(cell: Cell, term: str) -> float:
    value = 1.0
    for name in () if term in (INTERCEPT, PARTICIPANT) else term.split(":"):
        value *= cell.contrasts[name]
    return value


class _Laplace:
    """The negative log-likelihood and its gradient, over coefficients and L's lower triangle."""

    def __init__(
        self, cells: Sequence[Cell], fixed: Sequence[str], random: Sequence[str], correlated: bool
    ) -> None:
        by_verb: dict[str, list[Cell]] = {}
        for cell in cells:
            by_verb.setdefault(cell.verb, []).append(cell)
        # A verb with fewer cells is padded with cells of no trials.
        shape = len(by_verb), max(map(len, by_verb.values()))
        table, who = np.zeros((*shape, 2 + len(fixed) + len(random))), np.zeros(shape, np.intp)
        numbers: dict[str, int] = {}
        for g, verb in enumerate(sorted(by_verb)):
            for c, cell in enumerate(by_verb[verb]):
                terms = (_term(cell, term) for term in (*fixed, *random))
                table[g, c] = cell.successes, cell.trials, *terms
                who[g, c] = numbers.setdefault(cell.participant, len(numbers))
        self.successes, self.trials = table[..., 0], table[..., 1]  # [G, C]
        self.failures = self.trials - self.successes
        self.x = table[..., 2 : 2 + len(fixed)]  # [G, C, P]
        self.z = table[..., 2 + len(fixed) :]  # [G, C, Q]
        self.identity = np.eye(len(random))
        crossed = PARTICIPANT in random
        free = np.tri(len(random)) if correlated else self.identity.copy()
        free[-1, :-1] *= not crossed
        self.lower = np.nonzero(free)
        self.layout = Crossed(who, len(random)) if crossed else ByVerb(shape[0], len(random))
        self.modes = np.zeros(self.layout.shape)  # kept, as the next search's start

    def split(self, parameters: Array) -> tuple[Array, Array]:
        """The coefficients [P] and L [Q, Q]."""
        factor = np.zeros_like(self.identity)
        factor[self.lower] = parameters[self.x.shape[-1] :]
        return parameters[: self.x.shape[-1]], factor

    def starts(self) -> list[Array]:
        """A model that lacks a strong effect can put it into the verbs' effects in several ways.

        Each way is a local optimum, with its own sign of the correlation between intercept and
        slope, or of the coefficient that large variances leave nearly free.
        """
        logits = np.log((self.successes + 0.5) / (self.trials - self.successes + 0.5))
        filled = self.trials > 0
        beta, *_ = np.linalg.lstsq(self.x[filled], logits[filled], rcond=None)
        starts = [(beta, self.identity), (0 * beta, 3 * self.identity)]
        if len(self.identity) <= 2:
            for sign in (1, -1):
                factor = 2 * self.identity
                factor[1:, 0] = 6 * sign
                for shift in np.eye(len(beta))[:2]:
                    starts += [(beta + 4 * shift, factor), (beta - 4 * shift, factor)]
        return list(np.unique([np.r_[b, factor[self.lower]] for b, factor in starts], axis=0))

    def __call__(self, parameters: Array) -> tuple[float, Array]:
        beta, factor = self.split(parameters)
        offset, a = self.x @ beta, self.z @ factor  # [G, C], [G, C, Q]
        u = self._find_modes(offset, a) if np.abs(factor).max() < _MAX_SD else None
        if u is None:
            return _NO_FIT, np.zeros_like(parameters)
        layout = self.layout
        mean, residual, weight = self._moments(offset, a, u)
        precision = layout.precision(a, weight)
        value = self._joint(offset, a, u).sum() - precision.log_determinant() / 2

        # The determinant depends on the parameters directly, and through the weights at the mode.
        spread = precision.spread()  # [G, C, Q]
        through_weight = -(spread * a).sum(-1) * weight * (1 - 2 * mean) / 2  # [G, C]
        through_mode = precision.solve(layout.collect(a, through_weight))
        by_logit = residual + through_weight - weight * layout.logits(a, through_mode)
        by_a = (
            by_logit[..., None] * layout.at_cells(u)
            + residual[..., None] * layout.at_cells(through_mode)
            - weight[..., None] * spread
        )
        by_beta = np.einsum("gcp,gc->p", self.x, by_logit)
        by_factor = np.einsum("gcr,gcq->rq", self.z, by_a)
        return -float(value), -np.concatenate([by_beta, by_factor[self.lower]])

    def gradient(self, parameters: Array) -> Array:
        _, gradient = self(parameters)
        return gradient

    def _joint(self, offset: Array, a: Array, u: Array) -> Array:
        """The log density of each block's trials and effects."""
        logit = offset + self.layout.logits(a, u)
        # Successes and failures are kept apart, since their difference cancels at large logits.
        loss = self.successes * np.logaddexp(0, -logit) + self.failures * np.logaddexp(0, logit)
        joint: Array = -self.layout.totals(loss) - (u * u).sum(-1) / 2
        return joint

    def _moments(self, offset: Array, a: Array, u: Array) -> tuple[Array, Array, Array]:
        """Each cell's probability, residual and weight, [G, C]."""
        logit = offset + self.layout.logits(a, u)
        mean, complement = expit(logit), expit(-logit)
        residual = self.successes * complement - self.failures * mean
        return mean, residual, self.trials * mean * complement

    def _find_modes(self, offset: Array, a: Array) -> Array | None:
        u = self.modes
        joint = self._joint(offset, a, u)
        for _ in range(_NEWTON_STEPS):
            _, residual, weight = self._moments(offset, a, u)
            slope = self.layout.collect(a, residual) - u
            step = self.layout.precision(a, weight).solve(slope)
            if np.abs(self.layout.logits(a, step)).max() < 1e-6:  # whatever the variances are
                self.modes = u + step
                return self.modes
            for _ in range(_HALVINGS):  # a full step overshoots where the logistic curve is flat
                reached = self._joint(offset, a, u + step)
                worse = reached < joint * (1 + 1e-10)
                if not worse.any():
                    break
                step[worse] /= 2
            u, joint = u + step, reached
        return None

    def separated(self) -> list[bool]:
        """Which coefficients can run off to infinity while no trial's likelihood falls."""
        if not self.x.shape[-1]:
            return []
        limits = np.unique(np.r_[-self.x[self.successes > 0], self.x[self.failures > 0]], axis=0)
        return [
            any(
                linprog(sign * term, limits, np.zeros(len(limits)), bounds=(-1, 1)).fun < -1e-6
                for sign in (1, -1)
            )
            for term in np.eye(self.x.shape[-1])
        ]
