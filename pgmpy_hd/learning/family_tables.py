"""The blocks of tables that a family builds or constrains."""

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.families.isotonic import MonotoneTables
from pgmpy_hd.families.scoring import Batch
from pgmpy_hd.learning.free_tables import FreeTables

_SCATTER = 0.5  # the standard deviation of a random start, on the free scale


class FamilyTables:
    """The block of a batch of parametric tables. Its values are their parameters, node after node."""

    def __init__(self, batch: Batch, start: Array, alphas: Array) -> None:
        """Take nodes by parameters, and nodes by rows by states."""
        self.batch, self._shapes = batch, (start.shape, alphas.shape)
        self.start, self.alphas = start.ravel(), alphas.ravel()

    def by_node(self, values: Array) -> Array:
        return values.reshape(self._shapes[0])

    def posterior(self, counts: Array) -> Array:
        """Add counts to the pseudo-counts, as nodes by rows by states."""
        return (self.alphas + counts).reshape(self._shapes[1])

    def log_tables(self, values: Array) -> Array:
        return self.batch.kernel.log_tables(self.by_node(values), self.batch.ranks).ravel()

    def log_prior(self, values: Array) -> float:
        return float(self.batch.log_prior(self.by_node(values), self.batch.nodes).sum())

    def legal(self, values: Array) -> bool:
        return bool(self.batch.legal(self.by_node(values)).all())

    def maximize(self, values: Array, counts: Array, thorough: bool) -> Array:
        return self.batch.maximize(self.by_node(values), self.posterior(counts), thorough).ravel()

    def derivatives(self, values: Array, counts: Array) -> tuple[Array, Array, Array]:
        """Give, by node, the objective, its gradient and the expected information."""
        target = self.batch.target(self.posterior(counts))
        return self.batch.derivatives(self.by_node(values), target)

    def restrain(self, proposal: Array, plain: Array) -> Array:
        plain = self.by_node(plain)
        return self._where_legal(
            self.batch.coordinates.restrained(self.by_node(proposal), plain), plain
        )

    def scatter(self, values: Array, cells: Array, rng: np.random.Generator) -> Array:
        coordinates, values = self.batch.coordinates, self.by_node(values)
        free = coordinates.free(values)
        free += rng.normal(0, _SCATTER, free.shape) * cells.reshape(len(free), -1).any(
            axis=1, keepdims=True
        )
        return self._where_legal(coordinates.values(free, values), values)

    def _where_legal(self, values: Array, otherwise: Array) -> Array:
        return np.where(self.batch.legal(values)[:, None], values, otherwise).ravel()


class MonotoneBlock(FreeTables):
    """The block of the monotone tables of one shape, with all states lowest first."""

    def __init__(self, tables: list[Array], alphas: list[Array], order: MonotoneTables) -> None:
        super().__init__(tables, alphas)
        self.order = order
        start = order.fit(self.by_node(self.start), self.by_node(self.given))
        # Monotony may need any cell, so none starts at zero.
        start += 1e-3 * (start.min(axis=(1, 2), keepdims=True) < 1e-9)
        self.start = self.normalized(start.ravel())

    def by_node(self, cells: Array) -> Array:
        return cells.reshape(-1, self.order.n_rows, self.order.n_states)

    def maximize(self, values: Array, counts: Array, thorough: bool) -> Array:
        parts = (self.posterior(counts), self.given, values)
        return self.order.fit(*map(self.by_node, parts)).ravel()

    def tight_margins(self, values: Array) -> tuple[Array, ...]:
        """Give the node, the pair of rows and the step of each constraint that the values lie on."""
        return (self.order.margins(self.by_node(values)) < 1e-6).nonzero()

    def pooled_cells(self, values: Array) -> Array:
        """Mark the cells of the rows that lie on a constraint."""
        nodes, pairs, _ = self.tight_margins(values)
        marks = np.zeros(self.by_node(values).shape, dtype=bool)
        marks[nodes, self.order.lower[pairs]] = marks[nodes, self.order.upper[pairs]] = True
        return marks.ravel()

    def scatter(self, values: Array, cells: Array, rng: np.random.Generator) -> Array:
        marked = self.by_node(cells).any(axis=(1, 2), keepdims=True)
        rising = self.order.rising(rng.uniform(1, 6, marked.size))
        return np.where(marked, rising, self.by_node(values)).ravel()
