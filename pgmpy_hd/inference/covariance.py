"""The information that the unobserved values take away, in one pass over a plan.

It is the covariance, given the findings, of the score that complete data would have. Each entry
of the plan's vector carries its gradient forward. A step's cells have G, the sums of their inputs'
gradients; its message has M, their posterior mean; and the step adds G' counts G - M' totals M.
"""

import numpy as np
from scipy import sparse

from pgmpy_hd.arrays import Array

_BYTES_PER_ENTRY = 60  # a sparse entry takes 12, and about five such matrices are alive at once
_DENSE_GAIN = 60  # dense multiplications that take as long as a sparse one, by measurement


class TooManyEntriesError(Exception):
    """The gradients would pass the memory budget."""


class Gradients:
    """Those of the entries of a plan's vector, by runs of entries, and the covariance so far."""

    def __init__(self, of_tables: sparse.csr_array, covariance: Array, memory_limit: float) -> None:
        self._starts, self._runs = [0], [of_tables]
        self._covariance, self._room = covariance, memory_limit / _BYTES_PER_ENTRY

    def reserve(self, n_entries: float) -> None:
        if n_entries > self._room:
            raise TooManyEntriesError

    def keep(self, start: int, gradients: sparse.csr_array) -> None:
        self.reserve(gradients.nnz)
        self._room -= gradients.nnz / 5  # it is one matrix of those five
        self._starts.append(start)
        self._runs.append(gradients)

    def of(self, entries: Array) -> sparse.csr_array:
        runs = np.searchsorted(self._starts, entries, side="right") - 1
        order = np.argsort(runs, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(runs[order])) + 1)
        parts = [self._runs[runs[g[0]]][entries[g] - self._starts[runs[g[0]]]] for g in groups]
        return sparse.vstack(parts, format="csr")[np.argsort(order)]

    def add(self, rows: sparse.csr_array, weights: Array, sign: int = 1) -> None:
        """Add the weighted products of some rows."""
        roots, n_rows = np.sqrt(weights), len(weights)
        scaled = sparse.csr_array(
            (rows.data * roots.repeat(np.diff(rows.indptr)), rows.indices, rows.indptr), rows.shape
        )
        used = np.flatnonzero(np.bincount(scaled.indices, minlength=1))
        sparse_work = _DENSE_GAIN * np.square(np.diff(rows.indptr), dtype=float).sum()
        if n_rows * len(used) ** 2 < sparse_work and n_rows * len(used) < 5 * self._room:
            dense = scaled[:, used].toarray()
            self._covariance[np.ix_(used, used)] += sign * (dense.T @ dense)
        else:
            products = (scaled.T @ scaled).tocoo()
            self._covariance[products.row, products.col] += sign * products.data
