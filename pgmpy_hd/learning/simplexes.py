"""Probability distributions on a scale without constraints."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from pgmpy_hd.arrays import Array, floored_log, ratio, starts_of

_NEGLIGIBLE = 1e-9  # of the fullest group's counts


class Simplexes:
    """Groups of values with a fixed sum each, as the logs of their ratios to one member.

    Values and coordinates lie on the last axis; any axes in front are carried along.
    """

    def __init__(self, members: Array, sizes: Array, references: Array, lowest_log: float) -> None:
        """Take the values' positions, group after group, and each reference's place among them.

        No member falls further than ``lowest_log`` below the largest in its group.
        """
        self.members, self._sizes, self._starts = members, sizes, starts_of(sizes)
        self._references, self._lowest_log = np.repeat(references, sizes), lowest_log
        self._others = np.flatnonzero(self._references != np.arange(len(members)))
        self.named = members[self._others]  # the value that each coordinate stands for
        self.size = len(self.named)
        self._groups = np.repeat(np.arange(len(sizes)), sizes)  # that of each member

    def to_coordinates(self, values: Array) -> Array:
        logs = floored_log(values[..., self.members])
        return (logs - logs[..., self._references])[..., self._others]

    def to_members(self, coordinates: Array, template: Array) -> Array:
        """Give the members' values. Each group keeps the sum that it has in ``template``."""
        logs = np.zeros((*coordinates.shape[:-1], len(self.members)))
        logs[..., self._others] = coordinates
        weights = np.exp(np.maximum(logs - self._by_group(np.maximum, logs), self._lowest_log))
        masses = self._by_group(np.add, template[..., self.members])
        return weights * masses / self._by_group(np.add, weights)

    def jacobian(self, values: Array, places: Array) -> Array:
        """Give the derivatives of the values at some places by the coordinates."""
        group = np.full(values.shape[-1], -1)
        group[self.members] = self._groups
        same_group = group[places, None] == group[self.named]
        shares = self._shares(values)[..., None, self._others]
        return same_group * values[..., places, None] * ((places[:, None] == self.named) - shares)

    def log_jacobian(self, values: Array) -> sparse.csr_array:
        """Differentiate the logarithms of a vector of values by the coordinates."""
        groups, coordinates = self._groups, np.arange(self.size)
        n_values, n_groups, shares = len(values), len(self._sizes), self._shares(values)
        own = _ones_at(self.named, coordinates, (n_values, self.size))
        in_group = _ones_at(self.members, groups, (n_values, n_groups))
        of_sums = (shares[self._others], (groups[self._others], coordinates))
        return own - in_group @ sparse.csr_array(of_sums, (n_groups, self.size))

    def curvature(self, values: Array, counts: Array) -> sparse.csr_array:
        """Give the negative Hessian of the sum of counts times log values."""
        expected = np.zeros(len(values))
        expected[self.members] = self._shares(values) * self._by_group(np.add, counts[self.members])
        jacobian = self.log_jacobian(values)
        return jacobian.T @ sparse.diags_array(expected) @ jacobian

    def gradient(self, values: Array, counts: Array) -> Array:
        """Differentiate the sum of counts times log values."""
        counts = counts[..., self.members]
        return (counts - self._shares(values) * self._by_group(np.add, counts))[..., self._others]

    def solver(self, values: Array, counts: Array) -> Callable[[Array], Array]:
        """Give what divides a vector by that sum's whole negative Hessian; 0 for a group without counts.

        A group with next to none is damped: its steps would be long, and mean nothing.
        """
        totals = self._by_group(np.add, counts[..., self.members])
        least = _NEGLIGIBLE * totals.max(axis=-1, keepdims=True, initial=0)
        expected = self._shares(values) * np.maximum(totals, least) * (totals > 0)
        inverses = ratio(np.ones(()), expected * (expected > 1e-200))
        of_others, references = inverses[..., self._others], self._references[self._others]
        of_references = inverses[..., references]

        def solve(vector: Array) -> Array:
            spread = np.zeros((*vector.shape[:-1], len(self.members)))
            spread[..., self._others] = vector
            sums = self._by_group(np.add, spread)[..., self._others]
            return vector * of_others + sums * of_references

        return solve

    def _shares(self, values: Array) -> Array:
        members = values[..., self.members]
        return members / self._by_group(np.add, members)

    def _by_group(self, operation: np.ufunc, members: Array) -> Array:
        return operation.reduceat(members, self._starts, axis=-1).repeat(self._sizes, axis=-1)


def _ones_at(rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape)
