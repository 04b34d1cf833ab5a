"""Empirical Bayes for rows of counts: a Dirichlet-multinomial regression (Good 1965; Minka 2000).

Row r is Dirichlet(w c_r). Its centre c_r is a base row times some factors, each Gamma(a, a), which it
shares with other rows. A row's prior is what the *other* rows predict for it, as the cavity of
expectation propagation is (Minka 2001), so no case counts twice. The centre's own variance v_r lowers
that prior's weight to W_r = 1 / (1 / w + v_r), and w is averaged over a grid. So intervals can take
the alphas as given. Arrays are rows by states, unless said otherwise.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, softmax

from pgmpy_hd.arrays import Array, ratio

_SWEEPS = 4
_SHAPES = 2.0 ** np.arange(-2, 11)  # the grid of a
_LOG_SHAPE_SD = 2.0  # of its prior
_NEGLIGIBLE = 1e-2  # cases in a cell
_LEAST_CENTRE = 1e-4  # for a zero that the cases contradict


class Factor(NamedTuple):
    """Cell (r, k) is multiplied by the number for the group of r and the class of (r, k)."""

    groups: Array  # (rows,)
    classes: Array
    is_common: bool = True  # to all the tables of a law
    usual_shape: float = 4.0  # the median of a's prior

    @property
    def places(self) -> Array:
        return self.groups[:, None] * (self.classes.max() + 1) + self.classes

    def sums(self, index: Array, cells: Array) -> Array:
        """Add the cells up, as groups by classes."""
        shape = self.groups.max() + 1, self.classes.max() + 1
        return np.bincount(index.ravel(), cells.ravel(), shape[0] * shape[1]).reshape(shape)


@dataclass(frozen=True)
class Estimate:
    alphas: Array
    chances: Array  # the posterior of w, on its grid
    common: Array  # the centre by the common factors alone, from all the rows
    common_sizes: Array  # (rows,): the number of cases that this is worth


@dataclass(frozen=True)
class DirichletRegression:
    base: Array  # its zeros are structural
    factors: Sequence[Factor]
    weights: Array  # the grid of w
    log_prior: Array  # on that grid
    units: Array | float = 1.0  # (rows,): a multiple of w for each

    def fit(self, counts: Array) -> Estimate:
        """Effective counts may be negative, but no row's sum."""
        sizes, indices = counts.sum(axis=1, keepdims=True), [f.places for f in self.factors]
        cavities = [np.ones(1) for _ in indices]
        product, chances, variances = self.base, softmax(self.log_prior), np.zeros(len(counts))
        for _ in range(_SWEEPS if self.factors else 1):
            weight = 1 / (chances @ (1 / (self.weights + 1))) - 1
            damping = (weight + 1) / (weight + np.maximum(sizes, 1))  # a row is one draw of its law
            damped, inverse_shapes, posteriors = damping * counts, np.zeros(counts.shape), []
            for number, (factor, index) in enumerate(zip(self.factors, indices, strict=True)):
                others = product / cavities[number]
                expected = others * (damping * sizes / product.sum(axis=1, keepdims=True))
                totals, exposures = factor.sums(index, damped), factor.sums(index, expected)
                prior = _shape(np.maximum(totals, 0), exposures, factor.usual_shape)
                shapes = prior + np.maximum(totals.ravel()[index] - damped, 0)
                cavities[number] = shapes / (prior + exposures.ravel()[index] - expected)
                product, inverse_shapes = others * cavities[number], inverse_shapes + 1 / shapes
                if factor.is_common:
                    posteriors.append((index, prior + np.maximum(totals, 0), prior + exposures))
            centres = _normalized(product)
            variances = _variances(centres, inverse_shapes)
            by_weight = self.weights[:, None] * self.units
            by_weight = by_weight / (1 + by_weight * variances)  # W: the grid by rows
            chances = softmax(self.log_prior + _log_evidence(by_weight, centres, counts))
        row_weights = _one_weight(by_weight, chances, centres, np.maximum(counts, 0))
        common, inverse_shapes = self.base, np.zeros(counts.shape)
        for index, shapes, rates in posteriors:
            common = common * (shapes / rates).ravel()[index]
            inverse_shapes += 1 / shapes.ravel()[index]
        common = _normalized(common)
        common_sizes = ratio(np.ones(1), _variances(common, inverse_shapes), np.inf)
        return Estimate(row_weights[:, None] * centres, chances, common, common_sizes)


def _one_weight(weights: Array, chances: Array, centres: Array, counts: Array) -> Array:
    """Give each row the weight whose posterior has the variance of the mixture over the grid.

    That is E[1 / (W + n + 1)], and a part for the doubt of how far to shrink (Morris 1983).
    """
    sizes = counts.sum(axis=1)
    shrinkages, own = ratio(weights, weights + sizes), ratio(counts, sizes[:, None])
    mean = chances @ shrinkages
    rows = own + mean[:, None] * (centres - own)
    misses = ratio((own - centres) ** 2, rows).sum(axis=1) / max(counts.shape[1] - 1, 1)
    variances = chances @ (1 / (weights + sizes + 1) + (shrinkages - mean) ** 2 * misses)
    return np.maximum(1 / variances - sizes - 1, chances @ np.minimum(weights, 1))


def _normalized(rows: Array) -> Array:
    return rows / rows.sum(axis=1, keepdims=True)


def _variances(centres: Array, inverse_shapes: Array) -> Array:
    """Give 1 / weight of the Dirichlet whose logs vary as much, on average, as the factors' do."""
    df = np.maximum(np.count_nonzero(centres, axis=1) - 1, 1)
    return (centres * (1 - centres) * inverse_shapes).sum(axis=1) / df


def _shape(totals: Array, exposures: Array, usual: float) -> float:
    """Estimate a from the negative binomial likelihood of a factor's sums, given each group's total."""
    a, seen = _SHAPES[:, None], totals[totals > _NEGLIGIBLE]
    logs = (gammaln(a + seen) - gammaln(a) - seen * np.log(a)).sum(axis=1)
    logs -= ((a + totals.ravel()) * np.log1p(exposures.ravel() / a)).sum(axis=1)
    # A group's total is given, so its lack of spread says nothing of a.
    logs += np.log1p(ratio((exposures**2).sum(axis=1), exposures.sum(axis=1)) / a).sum(axis=1) / 2
    logs -= (np.log(_SHAPES / usual) / _LOG_SHAPE_SD) ** 2 / 2
    return float(np.exp(softmax(logs) @ np.log(_SHAPES)))


def _log_evidence(weights: Array, centres: Array, counts: Array) -> Array:
    """Give the Dirichlet-multinomial log-likelihood for each entry of ``weights``, grid by rows."""
    rows, states = np.nonzero((counts > _NEGLIGIBLE) & (weights[0] > 0)[:, None])
    seen, (reached, places) = counts[rows, states], np.unique(rows, return_inverse=True)
    alphas = weights[:, rows] * np.where(c := centres[rows, states], c, _LEAST_CENTRE)
    sizes, weights = np.bincount(places, seen), weights[:, reached]
    by_cell = (gammaln(alphas + seen) - gammaln(alphas)).sum(axis=1)
    return by_cell - (gammaln(weights + sizes) - gammaln(weights)).sum(axis=1)
