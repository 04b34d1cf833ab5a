"""The arithmetic of `Regression`. Values are the slopes, the intercepts, and then the link's own."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from scipy.linalg import block_diag

from pgmpy_hd.arrays import LOG_ZERO, Array, safe_log, slabs
from pgmpy_hd.families.links import (
    LEAST_SD,
    MAX_LOG_RATIO,
    cumulative_logit,
    cut_derivatives,
    log_logistic,
    log_softmax,
    softmax_derivatives,
    without_crossing,
)
from pgmpy_hd.learning.parametric.bijector import Transform
from pgmpy_hd.learning.parametric.formula import Chained, Formula
from pgmpy_hd.tables.covariate_shape import CovariateRows

_STANDARD_GRID = 12.0  # twice as wide as the usual grid of a standard normal trait
_DESIGN_AT_ONCE = 2**17  # 1 MB, which stays in the processor's cache

Product = tuple[tuple[int, tuple[float, ...]], ...]  # for each factor: its parent, and by rank


@dataclass(frozen=True)
class Predictors:
    """The linear predictors of a node, each with an intercept of its own."""

    terms: tuple[Product, ...]
    slopes: tuple[tuple[int, ...], ...]  # by predictor and term, the position among the values
    intercepts: tuple[int, ...]
    rows: CovariateRows | None = None
    real: frozenset[tuple[int, int, float]] = frozenset()  # a parent, its column there, its origin

    @cached_property
    def size(self) -> int:
        """The number of slopes and intercepts."""
        return max(self.intercepts) + 1

    @cached_property
    def positions(self) -> Array:
        """Where each predictor's slopes, and then its intercept, lie among the values."""
        return np.array([(*s, i) for s, i in zip(self.slopes, self.intercepts, strict=True)])

    @cached_property
    def placing(self) -> Array:
        """1 where a value is a term's coefficient: (predictors, terms + 1, size). Terms may share one."""
        return np.equal.outer(self.positions, np.arange(self.size)).astype(float)

    @cached_property
    def _factors(self) -> list[list[tuple[int, Array, float]]]:
        """For each term and factor: its parent, its values by rank, and their origin."""
        real = {p: (self.rows.values[:, at], origin) for p, at, origin in self.real if self.rows}
        return [
            [(parent, *real.get(parent, (np.array(by_rank), 0.0))) for parent, by_rank in term]
            for term in self.terms
        ]

    def design(self, ranks: Array) -> Array:
        """Give rows by terms, with a last column of ones."""
        design = np.ones((len(self.terms) + 1, len(ranks))).T
        for column, factors in zip(design.T, self._factors, strict=False):
            for parent, by_rank, origin in factors:
                column *= by_rank.take(ranks[:, parent]) - origin
        return design

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """Each term's mean over the rows, and the product of its factors' sds."""
        means = [math.prod(np.mean(by_rank) for _, by_rank in term) for term in self.terms]
        sds = [math.prod(np.std(by_rank) for _, by_rank in term) for term in self.terms]
        return np.array(means), np.array(sds)

    def root(self) -> Array:
        """Give R, such that ``norm(R @ step)`` is the root mean square of the predictors' change.

        It comes from the centred terms, as the squares of far ones, such as dates, lose their spread.
        """
        means = {factor: np.mean(factor[1]) for term in self.terms for factor in term}
        places = {term: place for place, term in enumerate([*self.terms, ()])}
        raw = np.zeros((len(places),) * 2)  # columns: each term as a sum of centred ones
        for term, place in places.items():
            for kept in itertools.product([True, False], repeat=len(term)):
                weight = math.prod(
                    means[f] for f, stays in zip(term, kept, strict=True) if not stays
                )
                raw[places[tuple(itertools.compress(term, kept))], place] += weight
        by_parents = defaultdict(list)  # centred terms on other parents are orthogonal
        for term, place in places.items():
            by_parents[tuple(parent for parent, _ in term)].append((term, place))
        parts = []
        for group in by_parents.values():
            centred = [
                [np.subtract(f[1], means[f]) / len(f[1]) ** 0.5 for f in t] for t, _ in group
            ]
            design = np.array([_row_products(factors) for factors in centred])
            parts.append(np.linalg.qr(design.T, mode="r") @ raw[[place for _, place in group]])
        root = np.vstack(parts) @ self.placing
        return root.reshape(-1, self.size) / np.sqrt(len(self.intercepts))

    def etas(self, values: Array, design: Array) -> Array:
        """Give nodes by rows by predictors."""
        return design @ values[:, self.positions].mT

    def by_value(self, design: Array) -> Array:
        """Differentiate the predictors: rows by predictors by slopes and intercepts."""
        return (design @ self.placing).swapaxes(0, 1)


@dataclass(frozen=True)
class RegressionFormula(Formula):
    """A link turns the predictors, the lowest step's first, into a row."""

    predictors: Predictors
    max_step = 6.0  # the objective is concave, or nearly; with 2, a 3PL takes half as long again

    @property
    def unit(self) -> float:
        """A change of a predictor that changes a row markedly."""
        return 3.0  # as a logit, it takes a half to 95%

    def standardized(self, transform: Transform) -> Transform:
        return transform.standardized(*self.metric(len(transform.lower)))

    def metric(self, n_values: int) -> tuple[Array, Array]:
        """Give the root by which a step in the values is measured, and each one's number of factors."""
        predictors, degrees = self.predictors, np.zeros(n_values)
        degrees[predictors.positions] = [*map(len, predictors.terms), 0]
        root = block_diag(predictors.root() / self.unit, np.eye(n_values - predictors.size))
        return root, degrees

    @property
    def centre(self) -> float:
        """A predictor that favours no end of a row."""
        return 0.0

    def log_tables(self, values: Array, ranks: Array, softness: float = 0.0) -> Array:
        predictors = self.predictors
        own, parts = values[:, predictors.size :], []
        for rows in slabs(len(ranks), predictors.size + len(values), _DESIGN_AT_ONCE):
            etas = predictors.etas(values, predictors.design(ranks[rows]))
            parts.append(self._logs(etas, own, ranks[rows]))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    @property
    def is_chained(self) -> bool:
        return self.predictors.rows is not None

    def chained_scores(self, values: Array, ranks: Array) -> Chained:
        predictors, own = self.predictors, values[:, self.predictors.size :]
        design, (n_etas, width) = predictors.design(ranks), predictors.positions.shape
        etas = predictors.etas(values, design)
        logs = self._logs(etas, own, ranks)
        # The link's own values are predictors that have only an intercept.
        placing = np.zeros((n_etas + own.shape[1], width, values.shape[1]))
        placing[:n_etas, :, : predictors.size] = predictors.placing
        placing[n_etas:, -1, predictors.size :] = np.eye(own.shape[1])
        parts = [np.moveaxis(part, -1, 1) for part in self._derivatives(logs, etas, own, ranks)]
        return Chained(logs, np.concatenate(parts, axis=1), design, placing)

    def scores(self, values: Array, ranks: Array, softness: float = 0.0) -> tuple[Array, Array]:
        design, own = self.predictors.design(ranks), values[:, self.predictors.size :]
        etas = self.predictors.etas(values, design)
        logs = self._logs(etas, own, ranks)
        by_eta, *by_own = self._derivatives(logs, etas, own, ranks)
        by_value = self.predictors.by_value(design)
        derivatives = by_eta * by_value if etas.shape[-1] == 1 else by_eta @ by_value
        return logs, np.concatenate([derivatives, *by_own], axis=-1) if by_own else derivatives

    def _logs(self, etas: Array, own: Array, ranks: Array) -> Array:
        raise NotImplementedError

    def _derivatives(self, logs: Array, etas: Array, own: Array, ranks: Array) -> list[Array]:
        """Differentiate the log tables by the predictors, and by the link's own values."""
        raise NotImplementedError


@dataclass(frozen=True)
class Logistic(RegressionFormula):
    """Two states: logit P(higher) = eta."""

    def _logs(self, etas: Array, own: Array, ranks: Array) -> Array:
        return np.concatenate(log_logistic(etas), axis=-1)

    def _derivatives(self, logs: Array, etas: Array, own: Array, ranks: Array) -> list[Array]:
        derivatives = np.exp(logs[..., ::-1, None])  # each state's is the other's probability
        derivatives[..., 0, :] *= -1
        return [derivatives]


@dataclass(frozen=True)
class BetweenAsymptotes(RegressionFormula):
    """P(higher) = guess + (1 - guess - slip) logistic(eta); without a slip, Birnbaum's (1968) 3PL."""

    has_guess: bool
    has_slip: bool

    def _logs(self, etas: Array, own: Array, ranks: Array) -> Array:
        (guess, slip), (unable, able) = self._asymptotes(own), np.exp(log_logistic(etas))
        low, high = (1 - guess) * unable + slip * able, guess * unable + (1 - slip) * able
        return safe_log(np.concatenate([low, high], axis=-1))

    def _derivatives(self, logs: Array, etas: Array, own: Array, ranks: Array) -> list[Array]:
        (guess, slip), (unable, able) = self._asymptotes(own), np.exp(log_logistic(etas))
        by_high = np.exp(np.minimum(-logs, MAX_LOG_RATIO)) * [-1, 1]
        rises = [(1 - guess - slip) * unable * able]
        rises += [unable] * self.has_guess + [-able] * self.has_slip
        return [(by_high * rise)[..., None] for rise in rises]

    def _asymptotes(self, own: Array) -> tuple[Array | float, Array | float]:
        guess = own[:, :1, None] if self.has_guess else 0.0
        return guess, own[:, -1:, None] if self.has_slip else 0.0


@dataclass(frozen=True)
class Graded(RegressionFormula):
    """logit P(state >= k) = eta_k. The steps share their slopes, so only intercepts make curves cross."""

    @property
    def can_cross(self) -> bool:
        return True

    def uncrossed(self, values: Array, ranks: Array) -> Array:
        intercepts = values[:, self.predictors.intercepts]
        return np.asarray((intercepts[:, :-1] > intercepts[:, 1:]).all(axis=1))

    def _logs(self, etas: Array, own: Array, ranks: Array) -> Array:
        cuts = without_crossing(etas) if (etas[:, 0, :-1] < etas[:, 0, 1:]).any() else etas
        return cumulative_logit(cuts, np.diff(cuts[:, :1]))

    def _derivatives(self, logs: Array, etas: Array, own: Array, ranks: Array) -> list[Array]:
        return [cut_derivatives(logs, np.add(*log_logistic(etas)))]


@dataclass(frozen=True)
class Softmax(RegressionFormula):
    """eta_k is the log odds of state k against the first (Bock 1972), or the one below (Masters 1982)."""

    adjacent: bool

    @cached_property
    def _contrasts(self) -> Array:
        """States by the predictors that add up to their log odds against the first."""
        n = len(self.predictors.intercepts)
        return np.tri(n + 1, n, -1) if self.adjacent else np.eye(n + 1, n, -1)

    def _logs(self, etas: Array, own: Array, ranks: Array) -> Array:
        return log_softmax(etas @ self._contrasts.T)

    def _derivatives(self, logs: Array, etas: Array, own: Array, ranks: Array) -> list[Array]:
        return [softmax_derivatives(logs, self._contrasts)]


@dataclass(frozen=True)
class NormalOnGrid(RegressionFormula):
    """The normal density at the node's values, with one sd or one for each state of a parent."""

    grid: tuple[float, ...]
    sd_parent: int | None

    @property
    def unit(self) -> float:
        return usual_normal(self.grid)[1]

    @property
    def centre(self) -> float:
        return usual_normal(self.grid)[0]

    def _logs(self, etas: Array, own: Array, ranks: Array) -> Array:
        standard, _ = self._standard(etas, own, ranks)
        return np.maximum(log_softmax(-0.5 * standard**2), LOG_ZERO)

    def _derivatives(self, logs: Array, etas: Array, own: Array, ranks: Array) -> list[Array]:
        (standard, sds), rows = self._standard(etas, own, ranks), np.exp(logs)

        def centred(scores: Array) -> Array:
            return (scores - np.einsum("nrs,nrs->nr", rows, scores)[..., None])[..., None]

        in_group = np.eye(own.shape[1])[self._groups(ranks), None]
        by_mean = standard / sds
        return [centred(by_mean), centred(standard * by_mean) * in_group]

    def normals(self, values: Array, ranks: Array) -> tuple[Array, Array]:
        """Give one node's mean and sd in each row."""
        means = self.predictors.etas(values[None], self.predictors.design(ranks))[0, :, 0]
        return means, values[self.predictors.size :][self._groups(ranks)]

    def _groups(self, ranks: Array) -> Array:
        return np.zeros(len(ranks), int) if self.sd_parent is None else ranks[:, self.sd_parent]

    def _standard(self, etas: Array, own: Array, ranks: Array) -> tuple[Array, Array]:
        sds = np.maximum(own[:, self._groups(ranks), None], LEAST_SD)
        return (np.array(self.grid) - etas) / sds, sds


@dataclass(frozen=True)
class ByGroup(Formula):
    """The rows of each state of one parent follow the same formula, with values of their own."""

    within: RegressionFormula  # on the other parents
    parent: int
    places: tuple[tuple[int, ...], ...]  # by that parent's rank: the positions among the values
    max_step = RegressionFormula.max_step

    def _groups(self, ranks: Array) -> Iterator[tuple[Array, Array]]:
        """Yield each group's places, and the other parents' ranks in its rows."""
        for group, places in enumerate(self.places):
            if len(rows := np.flatnonzero(ranks[:, self.parent] == group)):
                yield np.array(places), np.delete(ranks[rows], self.parent, axis=1)

    @property
    def can_cross(self) -> bool:
        return self.within.can_cross

    def uncrossed(self, values: Array, ranks: Array) -> Array:
        marks = [self.within.uncrossed(values[:, at], own) for at, own in self._groups(ranks)]
        return np.asarray(np.all(marks, axis=0))

    def standardized(self, transform: Transform) -> Transform:
        (root, degrees), n = self.within.metric(len(self.places[0])), len(self.places)
        order = np.argsort(np.ravel(self.places))
        return transform.standardized(block_diag(*[root] * n)[:, order], np.tile(degrees, n)[order])

    def log_tables(self, values: Array, ranks: Array, softness: float = 0.0) -> Array:
        parts = [self.within.log_tables(values[:, at], own) for at, own in self._groups(ranks)]
        return np.concatenate(parts, axis=1)[:, self._unsorted(ranks)]

    def scores(self, values: Array, ranks: Array, softness: float = 0.0) -> tuple[Array, Array]:
        logs, derivatives = [], []
        for places, own in self._groups(ranks):
            of_group, by_own = self.within.scores(values[:, places], own)
            logs.append(of_group)
            derivatives.append(np.zeros((*of_group.shape, values.shape[1])))
            derivatives[-1][..., places] = by_own
        order = self._unsorted(ranks)
        return np.concatenate(logs, axis=1)[:, order], np.concatenate(derivatives, axis=1)[:, order]

    @property
    def is_chained(self) -> bool:
        return self.within.is_chained

    def chained_scores(self, values: Array, ranks: Array) -> Chained:
        """Each group has columns of its own in the design."""
        parts, placings = [], []
        for places, own in self._groups(ranks):
            parts.append(part := self.within.chained_scores(values[:, places], own))
            placings.append(part.placing @ np.eye(values.shape[1])[places])
        order = self._unsorted(ranks)
        return Chained(
            np.concatenate([part.logs for part in parts], axis=1)[:, order],
            np.concatenate([part.by_predictor for part in parts], axis=2)[:, :, order],
            block_diag(*(part.design for part in parts))[order],
            np.concatenate(placings, axis=1),
        )

    def normals(self, values: Array, ranks: Array) -> tuple[Array, Array]:
        """As `NormalOnGrid.normals`."""
        within = cast(NormalOnGrid, self.within)
        parts = [within.normals(values[at], own) for at, own in self._groups(ranks)]
        means, sds = np.hstack(parts)[:, self._unsorted(ranks)]
        return means, sds

    def _unsorted(self, ranks: Array) -> Array:
        """Give each row's position among the rows sorted by group."""
        return np.argsort(np.argsort(ranks[:, self.parent], kind="stable"))


def usual_normal(grid: tuple[float, ...]) -> tuple[float, float]:
    """Give a mean and an sd that suit rising values: the standard ones, if these do."""
    low, high = grid[0], grid[-1]
    if low == high or (-_STANDARD_GRID <= low <= -1 and 1 <= high <= _STANDARD_GRID):
        return 0.0, 1.0
    return (low + high) / 2, (high - low) / 4


def _row_products(factors: list[Array]) -> Array:
    """Multiply one entry of each factor, in every combination."""
    return np.ravel(math.prod(np.ix_(*factors)))
