"""Tables with a Dirichlet law on every row."""

import numpy as np

from pgmpy_hd.arrays import Array, ratio, safe_log, starts_of

_OPENED = 0.1  # an opened zero starts at this share of a uniform row's value


class FreeTables:
    """The block of all free tables. Its values are their probabilities."""

    def __init__(self, tables: list[Array], alphas: list[Array]) -> None:
        """Take the model's tables and their alphas, each as rows by states."""
        self.row_sizes = np.concatenate([np.full(*table.shape) for table in tables])
        self.row_starts = starts_of(self.row_sizes)
        self.given = np.concatenate([table.ravel() for table in tables])
        self.alphas = np.concatenate([table.ravel() for table in alphas])
        self.start = self.given
        self.open(self.alphas > 0)

    def open(self, cells: Array) -> None:
        """Let these cells start above zero."""
        cells = cells & (self.start == 0)
        if cells.any():
            opened = _OPENED / np.repeat(self.row_sizes, self.row_sizes)
            self.start = self.normalized(np.where(cells, opened, self.start))

    def row_sums(self, cells: Array) -> Array:
        """Give each cell the sum of its row."""
        return np.repeat(np.add.reduceat(cells, self.row_starts), self.row_sizes)

    def normalized(self, cells: Array) -> Array:
        """Scale each row to 1. An empty row keeps the model's values."""
        return ratio(cells, self.row_sums(cells), self.given)

    def posterior(self, counts: Array) -> Array:
        """Add counts to the alphas. What unlearning cancels but for rounding becomes zero."""
        alphas = self.alphas + counts
        if counts.min() < 0:
            noise = 1e-9 * self.alphas + 1e-13 * self.row_sums(self.alphas)
            alphas[(counts < 0) & (np.abs(alphas) <= noise)] = 0
        return alphas

    def log_tables(self, values: Array) -> Array:
        return safe_log(values)

    def log_prior(self, values: Array) -> float:
        return 0.0

    def legal(self, values: Array) -> bool:
        return True

    def maximize(self, values: Array, counts: Array, thorough: bool) -> Array:
        return self.normalized(self.posterior(counts))

    def restrain(self, proposal: Array, plain: Array) -> Array:
        # A cell that is clipped to zero would stick there.
        return self.normalized(np.maximum(proposal, plain / 10) * (plain > 0))

    def scatter(self, values: Array, cells: Array, rng: np.random.Generator) -> Array:
        return self.normalized(values * np.where(cells, rng.exponential(size=len(values)), 1))
