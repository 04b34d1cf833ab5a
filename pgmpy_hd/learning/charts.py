"""Some of the parameters on a scale without constraints, with the objective's gradient there."""

from typing import Protocol

import numpy as np

from pgmpy_hd.arrays import Array, starts_of
from pgmpy_hd.learning.em import EStep
from pgmpy_hd.learning.family_tables import FamilyTables
from pgmpy_hd.learning.free_tables import FreeTables
from pgmpy_hd.learning.parameters import Parameters, spans_of


class Chart(Protocol):
    """Coordinates for a part of one block. ``values`` and ``counts`` are the block's own."""

    size: int

    def free(self, values: Array) -> Array: ...

    def values(self, free: Array, template: Array) -> Array: ...

    def gradient(self, values: Array, counts: Array) -> Array: ...

    def complete_information(self, values: Array, counts: Array) -> Array:
        """Give the diagonal of the information that the counts would hold if they were observed."""

    def cell_slopes(self, values: Array, cells: Array) -> Array:
        """Give some cells by the coordinates: the derivatives of their probabilities."""

    def value_slopes(self, values: Array, places: Array) -> Array:
        """Give some of the block's values by the coordinates."""


class TableChart:
    """The marked cells of free tables, as logs of their ratios to the largest in their row."""

    def __init__(self, block: FreeTables, values: Array, marked: Array) -> None:
        self._block = block
        self.marked = marked & (block.row_sums(marked.astype(int)) > 1)
        rows = np.repeat(np.arange(len(block.row_sizes)), block.row_sizes)
        cells = np.flatnonzero(self.marked)
        self._cells = cells[np.lexsort((-values[cells], rows[cells]))]
        self._sizes = np.unique(rows[cells], return_counts=True)[1]
        self._starts = starts_of(self._sizes)
        self._others = np.setdiff1d(np.arange(len(cells)), self._starts)
        self._rows = rows
        self.size = len(self._others)

    def _by_row(self, operation: np.ufunc, own: Array) -> Array:
        return np.repeat(operation.reduceat(own, self._starts), self._sizes)

    def _shares(self, values: Array) -> Array:
        return values[self._cells] / self._by_row(np.add, values[self._cells])

    def free(self, values: Array) -> Array:
        logs = np.log(values[self._cells])
        return (logs - np.repeat(logs[self._starts], self._sizes))[self._others]

    def values(self, free: Array, template: Array) -> Array:
        logs = np.zeros(len(self._cells))
        logs[self._others] = free
        shares = np.exp(np.maximum(logs - self._by_row(np.maximum, logs), -690))
        values = template.copy()
        values[self._cells] = (
            shares * self._by_row(np.add, template[self._cells]) / self._by_row(np.add, shares)
        )
        return values

    def gradient(self, values: Array, counts: Array) -> Array:
        own = (self._block.alphas + counts)[self._cells]
        return (own - self._shares(values) * self._by_row(np.add, own))[self._others]

    def complete_information(self, values: Array, counts: Array) -> Array:
        shares, own = self._shares(values), (self._block.alphas + counts)[self._cells]
        return (self._by_row(np.add, own) * shares * (1 - shares))[self._others]

    def cell_slopes(self, values: Array, cells: Array) -> Array:
        moved = self._cells[self._others]
        same_row = (self._rows[cells, None] == self._rows[moved]) & self.marked[cells, None]
        return (
            same_row
            * values[cells, None]
            * ((cells[:, None] == moved) - self._shares(values)[self._others])
        )

    value_slopes = cell_slopes


class FamilyChart:
    """All the free parameters of a batch of families."""

    def __init__(self, block: FamilyTables) -> None:
        self._block, self._coordinates = block, block.batch.coordinates
        self._n_nodes, self._width = len(block.batch.nodes), len(self._coordinates.named)
        self.size = self._n_nodes * self._width

    def free(self, values: Array) -> Array:
        return self._coordinates.free(self._block.by_node(values)).ravel()

    def values(self, free: Array, template: Array) -> Array:
        return self._coordinates.values(
            free.reshape(self._n_nodes, -1), self._block.by_node(template)
        ).ravel()

    def gradient(self, values: Array, counts: Array) -> Array:
        return self._block.derivatives(values, counts)[1].ravel()

    def complete_information(self, values: Array, counts: Array) -> Array:
        return np.einsum("nii->ni", self._block.derivatives(values, counts)[2]).ravel()

    def cell_slopes(self, values: Array, cells: Array) -> Array:
        batch = self._block.batch
        nodes, own = np.divmod(cells, len(self._block.alphas) // self._n_nodes)
        distinct, places = np.unique(nodes, return_inverse=True)
        logs, slopes = batch.scores(self._block.by_node(values)[distinct], batch.ranks)
        slopes = (np.exp(logs)[..., None] * slopes).reshape(len(distinct), -1, self._width)
        return self._spread(nodes, slopes[places, own])

    def value_slopes(self, values: Array, places: Array) -> Array:
        by_node = self._block.by_node(values)
        nodes, own = np.divmod(places, by_node.shape[1])
        return self._spread(nodes, self._coordinates.jacobian(by_node)[nodes, own])

    def _spread(self, nodes: Array, slopes: Array) -> Array:
        result = np.zeros((len(nodes), self._n_nodes, self._width))
        result[np.arange(len(nodes)), nodes] = slopes
        return result.reshape(len(nodes), -1)


class SmoothedFamilyChart(FamilyChart):
    """Has the expected curvature, for a min or max, whose kink would pass for great precision."""

    def __init__(self, block: FamilyTables, centre: Array) -> None:
        super().__init__(block)
        self._centre = centre

    def gradient(self, values: Array, counts: Array) -> Array:
        _, gradient, information = self._block.derivatives(self._centre, counts)
        shift = (self.free(values) - self.free(self._centre)).reshape(self._n_nodes, -1, 1)
        return (gradient - (information @ shift)[..., 0]).ravel()


class JointChart:
    """The charts of several blocks as one vector, with the exact gradient from one E-step."""

    def __init__(self, parameters: Parameters, charts: dict[int, Chart]) -> None:
        self.parameters = parameters
        self.charts = {block: chart for block, chart in charts.items() if chart.size}
        self.spans = dict(
            zip(self.charts, spans_of([c.size for c in self.charts.values()]), strict=True)
        )
        self.size = sum(chart.size for chart in self.charts.values())

    def free(self, values: Array) -> Array:
        parts = self.parameters.split(values)
        return np.concatenate(
            [[], *(chart.free(parts[block]) for block, chart in self.charts.items())]
        )

    def values(self, free: Array, template: Array) -> Array:
        values = template.copy()
        parts = self.parameters.split(values)
        for block, chart in self.charts.items():
            parts[block][:] = chart.values(free[self.spans[block]], parts[block])
        return values

    def evaluate(self, values: Array, e_step: EStep) -> tuple[float, float, Array]:
        """Give the objective, the log-likelihood and the objective's gradient."""
        log_tables, log_prior = self.parameters.evaluate(values)
        log_likelihood, counts = e_step(log_tables)
        if not np.isfinite(log_likelihood + log_prior):
            return -np.inf, log_likelihood, np.zeros(self.size)
        return log_likelihood + log_prior, log_likelihood, self._joined("gradient", values, counts)

    def complete_information(self, values: Array, counts: Array) -> Array:
        return self._joined("complete_information", values, counts)

    def _joined(self, method: str, values: Array, counts: Array) -> Array:
        parts, pooled = self.parameters.split(values), self.parameters.pool(counts)
        own = (getattr(chart, method)(parts[b], pooled[b]) for b, chart in self.charts.items())
        return np.concatenate([[], *own])


def family_chart(block: FamilyTables, centre: Array) -> FamilyChart:
    """Give the chart from which to take a curvature."""
    return SmoothedFamilyChart(block, centre) if block.batch.kernel.kinked else FamilyChart(block)
