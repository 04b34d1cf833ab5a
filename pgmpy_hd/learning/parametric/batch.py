"""The objective of a batch of nodes with one formula, with its gradient and information.

Values are nodes by parameters, and counts nodes by rows by states. For each node the objective is
sum(counts x log table) + log prior, and the information sum(expected counts x score score').
"""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pgmpy_hd.arrays import IMPOSSIBLE, Array, slabs
from pgmpy_hd.learning.parametric.formula import differences
from pgmpy_hd.learning.parametric.vector import Density, Parameterized
from pgmpy_hd.learning.scoring import RIDGE, Objective, maximized

_CELLS_AT_ONCE = 2**22  # 32 MB of derivatives
_CHAINED_AT_ONCE = 2**18  # little enough for the processor's cache


class LogPriors:
    """The densities of ``priors=`` for a batch, each distinct one evaluated in a single call."""

    def __init__(self, priors: Sequence[Sequence[Density | None]]) -> None:
        """Take a distribution or None for each node and parameter."""
        self._groups: dict[Density, Array] = {}
        for node, by_parameter in enumerate(priors):
            for parameter, prior in enumerate(by_parameter):
                if prior is not None:
                    if prior not in self._groups:
                        self._groups[prior] = np.zeros((len(priors), len(by_parameter)), dtype=bool)
                    self._groups[prior][node, parameter] = True

    def __bool__(self) -> bool:
        return bool(self._groups)

    def densities(self, values: Array, nodes: Array) -> Array:
        """Give each parameter's log density; ``values`` may have more axes in front."""
        result = np.zeros(values.shape)
        for prior, marks in self._groups.items():
            result[..., marks[nodes]] = prior.distribution.logpdf(values[..., marks[nodes]])
        return np.maximum(result, IMPOSSIBLE)

    def derivatives(self, values: Array, nodes: Array, room: Array) -> tuple[Array, Array, Array]:
        """Give each parameter's log density, its slope and its curvature (at least 0)."""
        step = 1e-4 * np.maximum(room, 1e-11)
        below, at, above = self.densities(np.stack([values - step, values, values + step]), nodes)
        return at, (above - below) / (2 * step), np.maximum(2 * at - above - below, 0) / step**2


@dataclass(frozen=True)
class Target(Objective):
    """The counts of some of a batch's nodes, in the rows that have any. Each node is one problem."""

    batch: "Batch"
    nodes: Array
    counts: Array
    ranks: Array

    @property
    def kinked(self) -> bool:
        return self.batch.formula.kinked

    @cached_property
    def sizes(self) -> Array:
        totals = self.counts.sum(axis=(1, 2))
        return np.where(totals > 0, totals, 1)

    def part(self, chosen: Array) -> "Target":
        if len(chosen) == len(self.nodes) and chosen.dtype != bool:  # numbers come in order
            return self
        return Target(self.batch, self.nodes[chosen], self.counts[chosen], self.ranks)

    def value(self, values: Array, softness: float = 0.0) -> Array:
        formula, total = self.batch.formula.of_nodes(self.nodes), 0.0
        for rows in slabs(len(self.ranks), self.counts[:, 0].size):
            logs = formula.log_tables(values, self.ranks[rows], softness)
            total += (self.counts[:, rows] * logs).sum(axis=(1, 2))
        return total + self.batch.log_prior(values, self.nodes)

    def direction(self, values: Array, softness: float) -> tuple[Array, Array, Array]:
        value, gradient, information = self.batch.derivatives(values, self, softness)
        sizes = self.sizes
        gradient, information = gradient / sizes[:, None], information / sizes[:, None, None]
        # Levenberg's damping bounds the step, copes with flat directions, and vanishes at the top.
        damping = np.linalg.norm(gradient, axis=1) / self.batch.formula.max_step
        damping += 1e-14 * np.trace(information.T)
        information += (damping + 1e-100)[:, None, None] * np.eye(gradient.shape[1])
        steps = np.linalg.solve(information, gradient[..., None])[..., 0]
        return value, steps, (steps * gradient).sum(axis=1)

    def moved(self, values: Array, steps: Array) -> Array:
        transform = self.batch.transform
        return transform.to_values(transform.to_coordinates(values) + steps, values)

    def legal(self, values: Array) -> Array:
        return self.batch.legal(values)


def _row_totals(cells: Array) -> Array:
    """Sum over the states, as a product: NumPy's own sum is slow along a short last axis."""
    return cells @ np.ones((cells.shape[-1], 1))


def _total_score(counts: Array, scores: Array) -> Array:
    """Sum each node's counts times their scores."""
    n, size = len(counts), scores.shape[-1]
    return (counts.reshape(n, 1, -1) @ scores.reshape(n, -1, size))[:, 0]


class Batch:
    """Maximises counts times log tables, plus the log priors, node by node but in one pass."""

    exact_maximum = True  # whether a closed form maximises this objective, if there are no priors

    def __init__(self, families: Sequence[Parameterized], shared: Container[str] = ()) -> None:
        """Laws govern the parameters whose labels are ``shared``."""
        self.shared = np.array([label in shared for label in families[0].vector.labels], dtype=bool)
        self.formula = families[0].formula.joined([family.formula for family in families])
        self.transform = self.formula.standardized(families[0].vector.transform).keeping(
            self.shared
        )
        self.ranks = families[0].ranked.ranks
        self.priors = LogPriors([family.vector.priors for family in families])
        self.nodes = np.arange(len(families))

    def target(self, counts: Array) -> Target:
        rows = np.flatnonzero(_row_totals(counts.sum(axis=0)))
        if len(rows) in (0, len(self.ranks)):
            return Target(self, self.nodes, counts, self.ranks)
        return Target(self, self.nodes, counts[:, rows], self.ranks[rows])

    def legal(self, values: Array) -> Array:
        if not self.formula.can_cross:
            return np.ones(len(values), dtype=bool)
        return self.formula.uncrossed(values, self.ranks)

    def log_prior(self, values: Array, nodes: Array) -> Array:
        if not self.priors:
            return np.zeros(len(values))
        return self.priors.densities(values, nodes).sum(axis=1)

    def scores(
        self, values: Array, nodes: Array, ranks: Array, softness: float = 0.0
    ) -> tuple[Array, Array]:
        """Give the log tables and their derivatives by the coordinates."""
        formula, transform = self.formula.of_nodes(nodes), self.transform
        if (exact := formula.scores(values, ranks, softness)) is not None:
            logs, by_value = exact
            # One product for each node: one for each row would take several times as long.
            n, n_rows, n_states, size = by_value.shape
            scores = by_value.reshape(n, n_rows * n_states, size) @ transform.jacobian(values)
            return logs, scores.reshape(*logs.shape, len(transform.named))
        scores = differences(
            lambda coordinates: formula.log_tables(
                transform.to_values(coordinates, values), ranks, softness
            ),
            transform.to_coordinates(values),
        )
        return formula.log_tables(values, ranks, softness), scores

    def prior_derivatives(self, values: Array, nodes: Array) -> tuple[Any, Any, Any]:
        """Give the log prior's part in each of `derivatives`: arrays, or zeros if there is none."""
        if not self.priors:
            return 0.0, 0.0, 0.0
        room, jacobian = self.transform.room(values), self.transform.jacobian(values)
        density, slope, curvature = self.priors.derivatives(values, nodes, room)
        information = (curvature[..., None] * jacobian).mT @ jacobian
        return density.sum(axis=1), (slope[:, None] @ jacobian)[:, 0], information

    def _scores_in_slabs(
        self, values: Array, target: Target, softness: float = 0.0
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Yield the counts, log tables and scores of as many rows at a time as memory allows."""
        for rows in slabs(len(target.ranks), values.size * target.counts.shape[2], _CELLS_AT_ONCE):
            logs, scores = self.scores(values, target.nodes, target.ranks[rows], softness)
            yield target.counts[:, rows], logs, scores

    def derivatives(
        self, values: Array, target: Target, softness: float = 0.0
    ) -> tuple[Array, Array, Array]:
        """Give the objective, its gradient and the expected information, by the coordinates."""
        of_counts = self._chained if self.formula.is_chained else self._by_cells
        total, gradient, information = of_counts(values, target, softness)
        density, slope, curvature = self.prior_derivatives(values, target.nodes)
        return total + density, gradient + slope, information + curvature

    def _chained(
        self, values: Array, target: Target, softness: float, informs: bool = True
    ) -> tuple[Array, Array, Array]:
        """Go through the linear predictors, as in IRLS: X'g and X'WX (McCullagh and Nelder 1989)."""
        (n, width), size = values.shape, len(self.transform.named)
        total, gradient, information = np.zeros(n), np.zeros((n, size)), np.zeros((n, size, size))
        jacobian = self.transform.jacobian(values)[:, None]
        for rows in slabs(
            len(target.ranks), n * (width + target.counts.shape[2]), _CHAINED_AT_ONCE
        ):
            logs, scores, design, placing = self.formula.chained_scores(values, target.ranks[rows])
            counts, placing = target.counts[:, rows], placing @ jacobian
            total += np.einsum("nrs,nrs->n", counts, logs)
            by_term = np.einsum("nrs,nars->nar", counts, scores) @ design
            gradient += np.einsum("nat,natc->nc", by_term, placing)
            if informs:
                expected = _row_totals(counts) * np.exp(logs)
                weights = np.einsum("nars,nbrs->nabr", expected[:, None] * scores, scores)
                moves = design @ placing  # before squaring, which would lose a far term's digits
                information += (moves.mT @ np.einsum("nabr,nbrc->narc", weights, moves)).sum(axis=1)
        return total, gradient, information

    def _by_cells(
        self, values: Array, target: Target, softness: float
    ) -> tuple[Array, Array, Array]:
        n, size = len(values), len(self.transform.named)
        total, gradient, information = np.zeros(n), np.zeros((n, size)), np.zeros((n, size, size))
        for counts, logs, scores in self._scores_in_slabs(values, target, softness):
            total += (counts * logs).sum(axis=(1, 2))
            gradient += _total_score(counts, scores)
            scores = scores.reshape(n, -1, size)
            expected = (_row_totals(counts) * np.exp(logs)).reshape(n, 1, -1)
            information += np.multiply(expected, scores.mT, order="C") @ scores
        return total, gradient, information

    def gradient(self, values: Array, target: Target) -> Array:
        """Give the gradient alone, without the cost of the information."""
        if tallies := self._tallies(values, target):
            return self.transform.ascent(values, *tallies)[0]
        if self.formula.is_chained:
            of_counts: Any = self._chained(values, target, 0.0, informs=False)[1]
        else:
            parts = self._scores_in_slabs(values, target)
            of_counts = sum(_total_score(counts, scores) for counts, _, scores in parts)
        return of_counts + self.prior_derivatives(values, target.nodes)[1]

    def tangent(self, values: Array) -> tuple[Array, Array, Callable[[Array], Array]]:
        """Give the log tables, the log prior and the gradient for any counts, from one pass."""
        logs, scores = self.scores(values, self.nodes, self.ranks)
        density, slope, _ = self.prior_derivatives(values, self.nodes)
        return logs, density, lambda counts: _total_score(counts, scores) + slope

    def _tallies(self, values: Array, target: Target) -> tuple[Array, Array] | None:
        if self.exact_maximum and not self.priors:
            return self.formula.tallies(values, target.counts, target.ranks)
        return None

    def ascent(self, values: Array, target: Target) -> tuple[Array, Callable[[Array], Array]]:
        """Give the gradient, and what divides by the information, both as nodes by coordinates."""
        if tallies := self._tallies(values, target):
            return self.transform.ascent(values, *tallies)
        _, gradient, information = self.derivatives(values, target)
        diagonal = np.einsum("nii->ni", information)
        diagonal += RIDGE * diagonal + RIDGE**2
        # A logit's information vanishes at a bound, where a step would then be endless. This is
        # the curvature that remains there, on the scale of angles.
        diagonal += abs(gradient) / 2 * ~self.transform.unbounded
        inverse = np.linalg.inv(information)  # each quasi-Newton step divides three times
        return gradient, lambda vector: (inverse @ vector[..., None])[..., 0]

    def maximize(self, values: Array, counts: Array, thorough: bool) -> Array:
        """Take one step uphill, or with ``thorough`` go to the top."""
        if not self.transform.named:
            return values
        if self.exact_maximum and not self.priors:
            solved = self.formula.closed_form(values, counts, self.ranks)
            if solved is not None:
                return np.where(self.transform.movable, solved, values)
        return maximized(self.target(counts), values, thorough)
