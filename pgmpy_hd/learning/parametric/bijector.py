"""Between a family's values, as they are named, and coordinates without constraints."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit

from pgmpy_hd.arrays import Array, floored_log, ratio
from pgmpy_hd.learning.parametric.standardizing import standardizing_basis
from pgmpy_hd.learning.simplexes import Simplexes

_EDGE = 27.0  # as a logit, it keeps a probability about 2e-12 from 0 and 1
_FAR = 1e50  # keeps the squares and products of unbounded values finite


@dataclass(frozen=True)
class Transform:
    """Bounded numbers go by logits or logarithms, and distributions by logs of ratios to their last.

    Values are nodes by parameters, and coordinates are nodes by independent parameters.
    """

    lower: tuple[float, ...]
    upper: tuple[float, ...]
    scalars: tuple[int, ...]  # the movable parameters that stand alone
    distributions: tuple[tuple[int, ...], ...]  # the movable parts of distributions
    # The values without bounds are this matrix times their coordinates, or else just those.
    basis: Array | None = field(default=None, compare=False)

    def standardized(self, root: Array, degrees: Array) -> Self:
        """Give the transform whose coordinates do not depend on the units of a regression's terms."""
        free = np.array(self.scalars, dtype=int)[self._linear]
        order = np.argsort(degrees[free], kind="stable")
        return replace(self, basis=standardizing_basis(root[:, free], order)) if len(free) else self

    def keeping(self, marks: Array) -> Self:
        """Give the transform in which the marked values without bounds are their own coordinates."""
        if self.basis is None or not marks.any():
            return self
        kept, basis = marks[list(self.scalars)][self._linear], self.basis.copy()
        basis[:, kept] /= basis.diagonal()[kept]
        basis[kept] = np.eye(len(kept))[kept]
        return replace(self, basis=basis)

    @cached_property
    def _linear(self) -> Array:
        """The coordinates of the values that have no bound at all."""
        return np.flatnonzero((np.isinf(self.lower) & np.isinf(self.upper))[list(self.scalars)])

    @cached_property
    def _inverse_basis(self) -> Array:
        assert self.basis is not None
        return np.linalg.inv(self.basis)

    @cached_property
    def named(self) -> list[int]:
        """The parameter that each coordinate stands for."""
        return [*self.scalars, *(i for group in self.distributions for i in group[:-1])]

    @cached_property
    def movable(self) -> Array:
        """A mark for each parameter that is not held."""
        marks = np.zeros(len(self.lower), dtype=bool)
        marks[[*self.scalars, *(i for group in self.distributions for i in group)]] = True
        return marks

    @cached_property
    def unbounded(self) -> Array:
        """A mark for each coordinate whose parameter lacks a bound on at least one side."""
        return np.isinf(np.subtract(self.upper, self.lower))[self.named]

    @cached_property
    def _bounded(self) -> list[tuple[Array, Array, float, float]]:
        """For each pair of bounds that scalars have: their coordinates, their parameters, and it."""
        by_bounds = defaultdict(list)
        for coordinate, parameter in enumerate(self.scalars):
            by_bounds[self.lower[parameter], self.upper[parameter]].append(coordinate)
        by_bounds.pop((-np.inf, np.inf), None)
        scalars = np.array(self.scalars)
        return [(np.array(j), scalars[j], *bounds) for bounds, j in by_bounds.items()]

    @cached_property
    def _simplexes(self) -> Simplexes:
        sizes = np.array([len(group) for group in self.distributions])
        return Simplexes(np.concatenate(self.distributions), sizes, sizes.cumsum() - 1, -_EDGE)

    @cached_property
    def _limits(self) -> Array:
        limits = np.full(len(self.scalars), _FAR)
        for coordinates, *_ in self._bounded:
            limits[coordinates] = _EDGE
        return limits

    def to_coordinates(self, values: Array) -> Array:
        coordinates = values[:, self.named]
        if self.basis is not None:
            coordinates[:, self._linear] = coordinates[:, self._linear] @ self._inverse_basis.T
        for j, i, lower, upper in self._bounded:
            above = floored_log(values[:, i] - lower) if lower > -np.inf else 0
            below = floored_log(upper - values[:, i]) if upper < np.inf else 0
            coordinates[:, j] = above - below
        if self.distributions:
            coordinates[:, len(self.scalars) :] = self._simplexes.to_coordinates(values)
        return coordinates

    def to_values(self, coordinates: Array, template: Array) -> Array:
        """Map back; the held parameters come from ``template``."""
        values, n_scalars = template.copy(), len(self.scalars)
        scalars = np.clip(coordinates[:, :n_scalars], -self._limits, self._limits)
        if self.basis is not None:
            scalars[:, self._linear] = scalars[:, self._linear] @ self.basis.T
        values[:, self.named[:n_scalars]] = scalars
        for j, i, lower, upper in self._bounded:
            if lower == -np.inf:
                values[:, i] = upper - np.exp(-scalars[:, j])
            elif upper == np.inf:
                values[:, i] = lower + np.exp(scalars[:, j])
            else:
                values[:, i] = lower + (upper - lower) * expit(scalars[:, j])
        if self.distributions:
            members = self._simplexes.to_members(coordinates[:, n_scalars:], template)
            values[:, self._simplexes.members] = members
        return values

    def jacobian(self, values: Array) -> Array:
        """Give nodes by parameters by coordinates."""
        jacobian = np.zeros((*values.shape, len(self.named)))
        jacobian[:, self.scalars, range(len(self.scalars))] = 1
        if self.basis is not None:
            jacobian[:, np.array(self.scalars)[self._linear, None], self._linear] = self.basis
        for j, i, lower, upper in self._bounded:
            above = values[:, i] - lower if lower > -np.inf else 1
            below = upper - values[:, i] if upper < np.inf else 1
            jacobian[:, i, j] = above * below / (upper - lower if upper - lower < np.inf else 1)
        if self.distributions:
            members = self._simplexes.members
            jacobian[:, members, len(self.scalars) :] = self._simplexes.jacobian(values, members)
        return jacobian

    def ascent(
        self, values: Array, hits: Array, misses: Array
    ) -> tuple[Array, Callable[[Array], Array]]:
        """Give the gradient of counted probabilities, and what divides by their information."""
        scalars = list(self.scalars)
        chances, trials = values[:, scalars], (hits + misses)[:, scalars]
        gradients = [hits[:, scalars] - chances * trials]
        if self.distributions:
            gradients.append(self._simplexes.gradient(values, hits))

        def solve(vector: Array) -> Array:
            parts = [ratio(vector[:, : len(scalars)], trials * chances * (1 - chances))]
            if self.distributions:
                parts.append(self._simplexes.solver(values, hits)(vector[:, len(scalars) :]))
            return np.hstack(parts)

        return np.hstack(gradients), solve

    def log_volume(self, values: Array, skipped: Array) -> tuple[Array, Array]:
        """Give the log-determinant of the map, but for a constant and some values, and its gradient."""
        total, gradient = np.zeros(len(values)), np.zeros((len(values), len(self.named)))
        for j, i, lower, upper in self._bounded:
            j, i = j[~skipped[i]], i[~skipped[i]]
            if lower > -np.inf:
                total += floored_log(values[:, i] - lower).sum(axis=1)
                gradient[:, j] += (upper - values[:, i]) / (upper - lower) if upper < np.inf else 1
            if upper < np.inf:
                total += floored_log(upper - values[:, i]).sum(axis=1)
                gradient[:, j] -= (values[:, i] - lower) / (upper - lower) if lower > -np.inf else 1
        if self.distributions:
            powers = np.zeros(values.shape)
            for group in map(list, self.distributions):
                powers[:, group] = ~skipped[group] & ~skipped[group[:-1]].all()
            total += (powers * floored_log(values)).sum(axis=1)
            gradient[:, len(self.scalars) :] = self._simplexes.gradient(values, powers)
        return total, gradient

    def room(self, values: Array) -> Array:
        """Give each parameter's distance to its nearer bound, or its unit if it has none."""
        room, units = np.minimum(values - self.lower, self.upper - values), np.ones(len(self.lower))
        if self.basis is not None:
            units[np.array(self.scalars)[self._linear]] = self.basis.diagonal()
        return np.where(np.isfinite(room), room, units)
