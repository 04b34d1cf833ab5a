"""Score tests of one node's findings against its leave-one-out predictions.

Given the other findings, a node's finding is one draw from its prediction. So any feature of that
finding and the others, less its predicted mean, has mean zero and a known variance.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from pgmpy_hd.arrays import Array, slabs

_LEAST_VARIANCE = 5.0  # of a count that is close to normal: Cochran's rule
_BEYOND_DOUBT = 15.0  # a squared deviate that Bernstein's inequality bounds at about 1 in 1,000
_LEAST_CHANCE = 1e-6  # keeps the features of impossible states finite
_WIDEST = 2.5  # standard deviations; clipping there keeps a few cases from carrying a test
_LARGEST_MOVE = 2 * _WIDEST  # by which one case can move a sum
_ROUNDING = 1e-9
_CELLS_AT_ONCE = 2**17  # 1 MB, which stays in the processor's cache


class ChiSquare(NamedTuple):
    """One test, or an array of them."""

    statistic: Array
    df: Array

    def log_p(self) -> Array:
        """Give the logarithm of the p-value, which stays finite where that underflows."""
        shape, half = self.df / 2, self.statistic / 2
        with np.errstate(divide="ignore", invalid="ignore"):
            exact = np.log(special.chdtrc(self.df, self.statistic))
            leading_term = (shape - 1) * np.log(half) - half - special.gammaln(shape)
        return np.where(self.df > 0, np.where(exact > -np.inf, exact, leading_term), np.nan)


def guarded_variances(
    gaps: Array, variances: Array, least: float, largest_move: float
) -> tuple[Array, Array]:
    """Give the variance by which to judge each gap, and mark the gaps that count in a test.

    One with a variance below ``least`` is far from normal. It gets that of Bernstein's inequality,
    variance + 2/3 largest_move |gap|, and counts only if it is wrong beyond doubt even so.
    """
    is_thin = variances < least - _ROUNDING
    variances = np.maximum(variances, _ROUNDING) + is_thin * (2 / 3 * largest_move) * abs(gaps)
    return variances, ~is_thin | (gaps**2 > _BEYOND_DOUBT * variances)


def whitening(covariance: Array, least: float) -> Array:
    """Give W with W' covariance W = I, without the directions of a variance up to ``least``."""
    variances, directions = np.linalg.eigh(covariance)
    kept = variances > least
    return directions[:, kept] / np.sqrt(variances[kept])


@dataclass(frozen=True)
class Scores:
    """Sums over the cases of features, observed less predicted, with their covariance."""

    sums: Array  # (..., features)
    covariance: Array  # (..., features, features)

    def take(self, places: Array) -> "Scores":
        """Select along the first of the leading axes."""
        return Scores(self.sums[places], self.covariance[places])

    def of(self, features: slice) -> "Scores":
        return Scores(self.sums[..., features], self.covariance[..., features, features])

    def beyond(self, n_first: int) -> "Scores":
        """Give the other features, less what the first ones explain (Neyman's C(alpha))."""
        first, others = self.of(slice(n_first)), self.of(slice(n_first, None))
        variances, directions = np.linalg.eigh(first.covariance)
        kept = variances > _ROUNDING * np.maximum(variances[..., -1:], 1)
        root = directions / np.sqrt(np.where(kept, variances, np.inf))[..., None, :]
        shared = self.covariance[..., n_first:, :n_first] @ root
        explained = _times(shared, _times(root.mT, first.sums))
        return Scores(others.sums - explained, others.covariance - shared @ shared.mT)

    def test(self) -> ChiSquare:
        """Test the directions that have enough data, and any other that is wrong beyond doubt."""
        variances, directions = np.linalg.eigh(self.covariance)
        gaps = _times(directions.mT, self.sums)
        variances, counted = guarded_variances(gaps, variances, _LEAST_VARIANCE, _LARGEST_MOVE)
        return ChiSquare((gaps**2 / variances * counted).sum(axis=-1), counted.sum(axis=-1))


def _times(matrices: Array, vectors: Array) -> Array:
    return (matrices @ vectors[..., None])[..., 0]


class Residuals:
    """One node's findings and predictions, in the cases where it has a definite finding.

    With z[k] the standardized logit of the prediction of the state k, a finding of k has these
    features: a level for each state j, [j = k]; the slope, z[k]; a quadratic bend for each state,
    [j = k] z[k]²; and a cubic one, z[k]³. The first ``n_linear`` are the levels and the slope.
    """

    def __init__(self, states: Array, predictions: Array, weights: Array) -> None:
        chances = np.ascontiguousarray(predictions.T)  # with the cases last, sums are quick
        self._states, self._chances, self._weights = states, chances, weights
        self.n_states = len(chances)
        self.n_linear = self.n_states + 1
        logs = np.log(np.maximum(chances, _LEAST_CHANCE))
        logits = logs - logs.mean(axis=0)
        information = weights * (chances * (1 - chances) + _ROUNDING)
        logits -= np.average(logits, axis=1, weights=information)[:, None]
        spread = math.sqrt(np.average(logits**2, weights=information))
        self._deviates = np.clip(logits / max(spread, _LEAST_CHANCE), -_WIDEST, _WIDEST)

    def _chunks(self) -> Iterator[tuple[slice, Array, Array]]:
        """Yield cases, their scores, and roots of their covariances (states by features by cases)."""
        for cases in slabs(len(self._states), (2 * self.n_linear) ** 2, _CELLS_AT_ONCE):
            deviates, chances = self._deviates[:, None, cases], self._chances[:, None, cases]
            levels = np.eye(self.n_states)[..., None] * np.ones_like(deviates)
            squares = deviates**2 / _WIDEST
            features = np.hstack([levels, deviates, levels * squares, deviates * squares / _WIDEST])
            features -= (chances * features).sum(axis=0)
            states, weights = self._states[cases], self._weights[cases]
            scores = features[states, :, np.arange(len(states))] * weights[:, None]
            yield cases, scores, features * np.sqrt(chances * weights)

    def summed(self, groups: sparse.csr_array) -> Scores:
        """Sum within groups, given as cases by groups."""
        size, n_groups = 2 * self.n_linear, groups.shape[1]
        rows, columns = np.triu_indices(size)
        sums, upper = np.zeros((n_groups, size)), np.zeros((n_groups, len(rows)))
        for cases, scores, roots in self._chunks():
            members, by_case = groups[cases].T, np.ascontiguousarray(roots.T)
            sums += members @ scores
            upper += members @ (by_case @ by_case.mT)[:, rows, columns]
        covariance = np.empty((n_groups, size, size))
        covariance[:, rows, columns] = covariance[:, columns, rows] = upper
        return Scores(sums, covariance)

    def by_case(self) -> Array:
        """Give each case's features, observed less predicted, times its weight."""
        return np.vstack([scores for _, scores, _ in self._chunks()])

    def total(self) -> Scores:
        size = 2 * self.n_linear
        sums, covariance = np.zeros(size), np.zeros((size, size))
        for _, scores, roots in self._chunks():
            sums += scores.sum(axis=0)
            covariance += sum(root @ root.T for root in roots)
        return Scores(sums, covariance)


def differences_between(groups: Scores, splits: Array, n_states: int) -> Array:
    """Test whether a node's levels differ between groups, beyond the features that all share.

    Each row of ``splits`` names the groups of one test, and gets its statistic and degrees of freedom.
    """
    tests = np.zeros((len(splits), 2))
    n_features = groups.sums.shape[1] + splits.shape[1] * n_states
    for slab in slabs(len(splits), n_features**2, _CELLS_AT_ONCE):
        tests[slab] = np.transpose(_levels_by_group(groups.take(splits[slab]), n_states).test())
    return tests


def _levels_by_group(groups: Scores, n_states: int) -> Scores:
    n_tests, n_groups, n_shared = groups.sums.shape
    sums = np.hstack([groups.sums.sum(axis=1), groups.sums[..., :n_states].reshape(n_tests, -1)])
    covariance = np.zeros((*sums.shape, sums.shape[1]))
    covariance[:, :n_shared, :n_shared] = groups.covariance.sum(axis=1)
    for group in range(n_groups):
        levels = slice(n_shared + group * n_states, n_shared + (group + 1) * n_states)
        covariance[:, levels, :n_shared] = groups.covariance[:, group, :n_states]
        covariance[:, levels, levels] = groups.covariance[:, group, :n_states, :n_states]
    covariance[:, :n_shared, n_shared:] = covariance[:, n_shared:, :n_shared].mT
    return Scores(sums, covariance).beyond(n_shared)
