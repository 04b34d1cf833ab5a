"""The marginal likelihood of the laws' spreads, by Laplace's approximation (Tierney and Kadane 1986).

Near the mode z, all of the objective but the laws is a quadratic with the gradient g and the
information H. With the laws' log density p, its gradient q and its precision P, at s = log sd,

    L(s) = p + (g + q)' (H + P)^-1 (g + q) / 2 - log det(H + P) / 2 - sum(df s) + log prior(s).

The prior of each sd is half-Cauchy (Gelman 2006). On the log scale its mode is never at sd = 0, where
the intervals would be too narrow (Chung and others 2013).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import optimize, sparse

from pgmpy_hd.arrays import Array
from pgmpy_hd.inference.engine import Engine
from pgmpy_hd.learning.coordinates import WEAK_SD, Coordinates, Information, LinearLaw
from pgmpy_hd.learning.information import observed_information
from pgmpy_hd.learning.laws.normal import NormalLaw
from pgmpy_hd.learning.parameters import Parameters

_MAX_DENSE = 300  # coordinates; with more, the missing information is probed and not computed
_NEGLIGIBLE = 1e-3  # cases in a cell
_PROBE = 1e-3  # in standard deviations
_STEP = 0.05  # of a log sd, for differences
_RANGE = 12.0  # of a log sd, below its law's unit
_TRUSTED = 1.0  # the rise of a log sd within which the quadratic holds
_GRID = np.sinh(np.linspace(-3.2, 2.6, 41))  # in standard deviations; the left tail is the longer


@dataclass(frozen=True)
class Spreads:
    """L(s). Arrays called ``logs`` have an s for each law whose sd is learned."""

    laws: Sequence[NormalLaw]
    coordinates: Coordinates
    values: Array
    gradient: Array  # g
    information: sparse.csr_array  # H

    @classmethod
    def around(
        cls,
        laws: Sequence[NormalLaw],
        parameters: Parameters,
        values: Array,
        counts: Array,
        engine: Engine,
        unsettled: Array,
    ) -> Self:
        """``unsettled`` marks the network's cells whose counts depend on the tables."""
        parts = zip(parameters.by_block(values, counts), parameters.pool(unsettled), strict=True)
        cells = [(b.alphas + own > _NEGLIGIBLE) & (marks > 0) for (b, _, own), marks in parts]
        coordinates = parameters.coordinates(values, cells)
        if coordinates.size > _MAX_DENSE:
            coordinates = parameters.coupled
        is_exact = not parameters.learns_any(unsettled)
        if coordinates.size <= _MAX_DENSE and not is_exact:
            return cls.observed(laws, coordinates, values, counts, engine)
        gradient, complete = coordinates.without_priors().fisher(values, counts)
        information = complete.local
        if not is_exact:
            shares = _observed_shares(coordinates, values, counts, information, engine)
            kept = sparse.diags_array(np.sqrt(shares))
            information = kept @ information @ kept
        return cls(laws, coordinates, values, gradient, information)

    @classmethod
    def observed(
        cls,
        laws: Sequence[NormalLaw],
        coordinates: Coordinates,
        values: Array,
        counts: Array,
        engine: Engine,
    ) -> Self:
        """Take for H the observed information, less any direction in which that is negative."""
        bare = coordinates.without_priors()
        gradient, complete = bare.fisher(values, counts)
        scales = np.sqrt(np.maximum(complete.diagonal(), 1e-100))
        information = observed_information(bare, values, engine) / scales / scales[:, None]
        strengths, directions = np.linalg.eigh(information)
        root = scales[:, None] * directions * np.sqrt(np.maximum(strengths, 0))
        return cls(laws, coordinates, values, gradient, sparse.csr_array(root @ root.T))

    @cached_property
    def learned(self) -> list[int]:
        """The numbers of the laws whose sd is learned."""
        return [number for number, law in enumerate(self.laws) if law.learns_sd]

    @property
    def logs(self) -> Array:
        """Those under which the mode was found."""
        return np.log([self.coordinates.laws[number].sd for number in self.learned])

    def terms(self, logs: Array) -> list[LinearLaw]:
        terms = list(self.coordinates.laws)
        for number, sd in zip(self.learned, np.exp(logs).tolist(), strict=True):
            terms[number] = replace(terms[number], sd=sd)
        return terms

    def quadratic(self, terms: Sequence[LinearLaw]) -> tuple[float, Array, Information]:
        """Give p, g + q and H + P."""
        coordinates = self.coordinates.under(terms)
        density, pull = coordinates.log_prior(self.values)
        return density, self.gradient + pull, coordinates.with_priors(self.information)

    @cached_property
    def _log_units(self) -> Array:
        return np.log([self.coordinates.laws[number].unit for number in self.learned])

    def log_factor(self, logs: Array) -> float:
        """Give what the joint density has beyond the objective: -sum(df s) + log prior(s)."""
        dfs = np.array([self.laws[number].df for number in self.learned])
        return float(
            np.sum(
                (1 - dfs) * logs - np.logaddexp(0, 2 * (logs - self._log_units - np.log(WEAK_SD)))
            )
        )

    def log_density(self, logs: Array) -> float:
        density, gradient, information = self.quadratic(self.terms(logs))
        factor = information.factored()
        gain = gradient @ factor.solve(gradient)
        return float(density + (gain - factor.log_determinant()) / 2 + self.log_factor(logs))

    def mode(self) -> Array:
        # Divided by the most curvature that each can have, so that the first step is a fair one.
        scales = np.sqrt([2 * self.laws[number].df for number in self.learned])
        start, base = self.logs * scales, self.log_density(self.logs)
        found = optimize.minimize(
            lambda scaled: base - self.log_density(scaled / scales),
            start,
            bounds=scales[:, None] * np.c_[self._log_units - _RANGE, self.logs + _TRUSTED],
            options={"eps": 1e-4, "gtol": 1e-3, "ftol": 1e-7},
        )
        return found.x / scales

    def _along(self, place: int, steps: Array) -> Array:
        unit = np.eye(len(self.learned))[place]
        return np.array([self.log_density(self.logs + step * unit) for step in steps])

    @cached_property
    def errors(self) -> Array:
        """The standard error of each s."""
        steps = _STEP * np.array([-1, 0, 1])
        curvatures = [
            -np.diff(self._along(place, steps), 2)[0] for place in range(len(self.learned))
        ]
        return np.maximum(np.array(curvatures) / _STEP**2, 0.25) ** -0.5

    def pulls(self, coordinates: Coordinates, values: Array) -> Array:
        """Give the change of the gradient by one standard error of each s: coordinates by those."""
        rest = coordinates.log_prior(values)[1]
        changes = np.zeros((coordinates.size, len(self.logs)))
        for place, loose in enumerate(np.where(np.eye(len(self.logs)), np.inf, self.logs)):
            changes[:, place] = coordinates.under(self.terms(loose)).log_prior(values)[1] - rest
        return 2 * changes * self.errors

    def described(self, number: int, level: float) -> tuple[float, float, float]:
        """Give the standard deviation and the interval of a law's sd, by quadrature over its s."""
        place = self.learned.index(number)
        steps = np.unique(np.clip(self.errors[place] * _GRID, -_RANGE / 2, _RANGE / 2))
        heights = self._along(place, steps)
        # Where H is flat and g is not, the quadratic gains without end as the law loosens.
        rises = (steps[:-1] > self.errors[place]) & (np.diff(heights) > 0)
        fine = np.linspace(steps[0], steps[:-1][rises].min(initial=steps[-1]), 2000)
        logs = np.interp(fine, steps, heights)
        weights, sds = np.exp(logs - logs.max()), np.exp(self.logs[place] + fine)
        weights /= weights.sum()
        lower, upper = np.interp([(1 - level) / 2, (1 + level) / 2], weights.cumsum(), sds)
        return float(np.sqrt(weights @ (sds - weights @ sds) ** 2)), lower, upper

    def n_absorbed(self) -> float:
        """Give tr((H + P)^-1 P): how many parameters the laws spare (Spiegelhalter and others 2002)."""
        ends = [
            [replace(law, sd=law.sd * np.exp(step)) for law in self.coordinates.laws]
            for step in (-_STEP, _STEP)
        ]
        tight, loose = (self.quadratic(terms)[2].factored().log_determinant() for terms in ends)
        return (tight - loose) / (4 * _STEP)


def _observed_shares(
    coordinates: Coordinates,
    values: Array,
    counts: Array,
    complete: sparse.csr_array,
    engine: Engine,
) -> Array:
    """Give, by coordinate, the share of its law's complete information that the cases hold.

    One random direction for each law gives that ratio of two traces (Hutchinson 1989).
    """
    shares, rng = np.ones(coordinates.size), np.random.default_rng(0)
    log_tables, jacobian = coordinates.log_tables(values), coordinates.log_jacobian(values)
    for law, rows in zip(coordinates.laws, coordinates.rows, strict=True):
        if law.sd:
            own, step = coordinates.map[rows].indices, np.zeros(coordinates.size)
            scales = np.sqrt(complete.diagonal()[own] + law.deviation_precision)
            step[own] = _PROBE * rng.choice([-1, 1], len(own)) / scales
            if held := step @ complete @ step:
                move = jacobian @ step
                missing = move @ (engine.expect(log_tables + move)[1] - counts)
                shares[own] = np.clip(1 - missing / held, 0.05, 1)
    return shares
