"""Logit mixed models with one grouping factor, fitted as lme4's `glmer` fits them.

1. Trials that share a verb and a condition are summed into a binomial cell, so the cost of a fit
   does not depend on the number of continuations.
2. A verb's effects are L·u with u standard normal. Newton's method finds the mode of u for all
   verbs at once, and the Laplace approximation around it gives the log-likelihood.
3. BFGS maximises that over the coefficients and L, with the exact gradient and several starts.

In the code, x and z are the fixed and the random predictors, and a = z·L turns u into logits.

Axes: G verbs, C cells of a verb, P fixed terms, Q random terms.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import approx_fprime, linprog, minimize
from scipy.special import expit

Array = NDArray[np.float64]
INTERCEPT = "(Intercept)"
# In logits. Where cells have one outcome only, a huge variance turns the logistic curve into a
# cliff that Laplace's method does not see, and any model seems to fit. Such a run is dropped.
_MAX_SD = 120.0
_NO_FIT = 1e12
_MAX_GRADIENT = 0.01  # of a run that has reached an optimum
_NEWTON_STEPS, _HALVINGS = 200, 50


@dataclass(frozen=True)
class Cell:
    verb: str
    contrasts: Mapping[str, float]
    successes: int
    trials: int


@dataclass(frozen=True)
class Fit:
    log_likelihood: float  # of the single trials, as lme4 gives it for one row a trial
    coefficients: dict[str, float]
    standard_errors: dict[str, float | None]
    random_sd: dict[str, float]
    separated: list[str]  # terms without a finite estimate
    converged: bool


def fit(cells: Sequence[Cell], fixed: Sequence[str], random: Sequence[str]) -> Fit:
    """Fit `y ~ fixed + (random | verb)`. A term is INTERCEPT, a contrast or a product, "a:b"."""
    model = _Laplace(cells, fixed, random)
    runs = [minimize(model, start, jac=True, method="BFGS") for start in model.starts()]
    settled = [run for run in runs if run.fun < _NO_FIT and np.abs(run.jac).max() < _MAX_GRADIENT]
    best = min(settled or runs, key=lambda run: run.fun)
    beta, factor = model.split(best.x)
    separated = [term for term, flag in zip(fixed, model.separated(), strict=True) if flag]
    curvature = approx_fprime(best.x, model.gradient, 1e-5)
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


def _term(cell: Cell, term: str) -> float:
    value = 1.0
    for name in () if term == INTERCEPT else term.split(":"):
        value *= cell.contrasts[name]
    return value


class _Laplace:
    """The negative log-likelihood and its gradient, over coefficients and L's lower triangle."""

    def __init__(self, cells: Sequence[Cell], fixed: Sequence[str], random: Sequence[str]) -> None:
        by_verb: dict[str, list[Cell]] = {}
        for cell in cells:
            by_verb.setdefault(cell.verb, []).append(cell)
        # A verb with fewer cells is padded with cells of no trials.
        table = np.zeros(
            (len(by_verb), max(map(len, by_verb.values())), 2 + len(fixed) + len(random))
        )
        for rows, verb in zip(table, sorted(by_verb), strict=True):
            for row, cell in zip(rows, by_verb[verb], strict=False):
                row[:] = cell.successes, cell.trials, *(_term(cell, t) for t in (*fixed, *random))
        self.successes, self.trials = table[..., 0], table[..., 1]  # [G, C]
        self.failures = self.trials - self.successes
        self.x = table[..., 2 : 2 + len(fixed)]  # [G, C, P]
        self.z = table[..., 2 + len(fixed) :]  # [G, C, Q]
        self.identity = np.eye(len(random))
        self.lower = np.tril_indices(len(random))
        self.modes = np.zeros((len(by_verb), len(random)))  # kept, as the next search's start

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
        u = self._find_modes(offset, a) if np.abs(factor).max() < _MAX_SD else None  # [G, Q]
        if u is None:
            return _NO_FIT, np.zeros_like(parameters)
        mean, residual, weight, precision = self._moments(offset, a, u)
        value = self._joint(offset, a, u).sum() - np.linalg.slogdet(precision).logabsdet.sum() / 2

        # The determinant depends on the parameters directly, and through the weights at the mode.
        spread = a @ np.linalg.inv(precision)  # [G, C, Q]
        through_weight = -(spread * a).sum(-1) * weight * (1 - 2 * mean) / 2  # [G, C]
        through_mode = np.einsum("gcq,gc->gq", spread, through_weight)
        by_logit = residual + through_weight - weight * np.einsum("gcq,gq->gc", a, through_mode)
        by_a = (
            by_logit[..., None] * u[:, None]
            + residual[..., None] * through_mode[:, None]
            - weight[..., None] * spread
        )
        by_beta = np.einsum("gcp,gc->p", self.x, by_logit)
        by_factor = np.einsum("gcr,gcq->rq", self.z, by_a)
        return -float(value), -np.concatenate([by_beta, by_factor[self.lower]])

    def gradient(self, parameters: Array) -> Array:
        _, gradient = self(parameters)
        return gradient

    def _joint(self, offset: Array, a: Array, u: Array) -> Array:
        """The log density of each verb's trials and effects."""
        logit = offset + np.einsum("gcq,gq->gc", a, u)
        # Successes and failures are kept apart, since their difference cancels at large logits.
        loss = self.successes * np.logaddexp(0, -logit) + self.failures * np.logaddexp(0, logit)
        joint: Array = -loss.sum(-1) - (u * u).sum(-1) / 2
        return joint

    def _moments(self, offset: Array, a: Array, u: Array) -> tuple[Array, Array, Array, Array]:
        """Each cell's probability, residual and weight [G, C], and u's precision [G, Q, Q]."""
        logit = offset + np.einsum("gcq,gq->gc", a, u)
        mean, complement = expit(logit), expit(-logit)
        weight = self.trials * mean * complement
        precision = self.identity + a.transpose(0, 2, 1) @ (weight[..., None] * a)
        return mean, self.successes * complement - self.failures * mean, weight, precision

    def _find_modes(self, offset: Array, a: Array) -> Array | None:
        u = self.modes
        joint = self._joint(offset, a, u)
        for _ in range(_NEWTON_STEPS):
            _, residual, _, precision = self._moments(offset, a, u)
            slope = np.einsum("gcq,gc->gq", a, residual) - u
            step = np.linalg.solve(precision, slope[..., None])[..., 0]
            if np.abs(a @ step[..., None]).max() < 1e-6:  # in logits, whatever the variances are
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
        limits = np.unique(np.r_[-self.x[self.successes > 0], self.x[self.failures > 0]], axis=0)
        return [
            any(
                linprog(sign * term, limits, np.zeros(len(limits)), bounds=(-1, 1)).fun < -1e-6
                for sign in (1, -1)
            )
            for term in np.eye(self.x.shape[-1])
        ]
