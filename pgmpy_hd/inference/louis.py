"""The missing information of Louis's identity (Louis 1982), in one forward pass over a plan.

    observed information = E[-Hessian] - Cov[score]

of the complete-data log-likelihood, both given the findings. This module gives the covariance. By the
law of total variance it is a sum over the steps of the elimination. Each entry of a plan's vector
(see `elimination.plan`) has a gradient by the coordinates, which for the tables is the Jacobian.
A cell's gradient G is the sum of those of its inputs; the message's, M, is the posterior mean of G
over the eliminated states; and the step adds

    sum over entries e and states s of  count[s, e] (G[s, e] - M[e]) (G[s, e] - M[e])'.

Here the gradients are sparse rows. `elimination.missing` says which steps go another way.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.inference.engine import CaseTooLargeError
from pgmpy_hd.inference.gram import add_gram, scaled, symmetrize

_BYTES_PER_ENTRY = 60  # a sparse entry takes 12, and about five such matrices are alive at once
_MOST_ENTRIES = 2**31 / 6  # which keeps the indices within 32 bits


class OverBudgetError(Exception):
    """The gradients would pass the memory budget."""


def covariance_within_budget(add: Callable[[Array], None], size: int) -> Array | None:
    """Give the matrix that ``add`` adds up, as in `gram`, or None if that passes the budget."""
    covariance = np.zeros((size, size))
    try:
        add(covariance)
    except (OverBudgetError, CaseTooLargeError):
        return None
    symmetrize(covariance)
    return covariance


class Gradients:
    """The gradients of a plan's vector, so far as it is filled: the ``rows`` of one sparse matrix.

    Entries that are alike share a row. Lowering ``n_rows`` forgets the last ones.
    """

    def __init__(self, jacobian: sparse.csr_array, n_entries: int, memory_limit: float) -> None:
        n_cells, self._size = jacobian.shape
        self._data = jacobian.data[: jacobian.nnz]
        self._indices = jacobian.indices[: jacobian.nnz].astype(np.int32)
        self._pointers = np.append(jacobian.indptr, jacobian.indptr[-1:]).astype(np.int32)
        self.rows = np.minimum(np.arange(n_entries, dtype=np.int32), n_cells)  # a row of zeros
        self.n_rows = n_cells + 1
        self._most = min(memory_limit / _BYTES_PER_ENTRY + jacobian.nnz / 5, _MOST_ENTRIES)
        self.waiting: dict[object, Any] = {}  # by dense clique: its posterior, until its root comes

    @property
    def room(self) -> float:
        """The sparse entries that a step may still work with. A stored one takes a fifth as much."""
        return float(self._most - self._pointers[self.n_rows] / 5)

    def reserve(self, n_entries: float) -> None:
        if n_entries > self.room:
            raise OverBudgetError

    def keep(self, gradients: sparse.csr_array) -> int:
        """Store some rows, and give the number of the first."""
        first, start = self.n_rows, self._pointers[self.n_rows]
        self._pointers = _written(self._pointers, first + 1, start + gradients.indptr[1:])
        self._indices = _written(self._indices, start, gradients.indices)
        self._data = _written(self._data, start, gradients.data)
        self.n_rows += gradients.shape[0]
        return first

    def of(self, entries: Array) -> sparse.csr_array:
        """Give the shape (entries, coordinates)."""
        return self._matrix()[self.rows[entries]]

    def summed(
        self, matrix: sparse.csr_array, rows: Array, entries: Array, n_states: int
    ) -> Iterator[sparse.csr_array]:
        """Give, state by state, some entries' gradients in ``matrix @ inputs``, if all fit.

        The matrix has the shape (states * all entries, inputs), and the inputs have these ``rows``.
        """
        cells = entries + matrix.shape[0] // n_states * np.arange(n_states)[:, None]
        own, whole = matrix[cells.ravel()], self._matrix()
        lengths = own @ (self._pointers[rows + 1] - self._pointers[rows])
        self.reserve(lengths.reshape(n_states, -1).sum(axis=1).max())
        columns, shape = rows[own.indices], (len(entries), self.n_rows)

        def of_state(state: int) -> sparse.csr_array:
            pointers = own.indptr[state * len(entries) : (state + 1) * len(entries) + 1]
            run = slice(pointers[0], pointers[-1])
            return (
                sparse.csr_array((own.data[run], columns[run], pointers - run.start), shape) @ whole
            )

        return map(of_state, range(n_states))

    def _matrix(self) -> sparse.csr_array:
        pointers = self._pointers[: self.n_rows + 1]
        parts = self._data[: pointers[-1]], self._indices[: pointers[-1]], pointers
        return sparse.csr_array(parts, (self.n_rows, self._size))


def _written(store: Array, start: int, new: Array) -> Array:
    """Write into a store that doubles when it is full."""
    if (stop := start + len(new)) > len(store):
        old, store = store, np.empty(2 * stop, store.dtype)
        store[:start] = old[:start]
    store[start:stop] = new
    return store


def distinct_entries(matrix: sparse.csr_array, rows: Array, chances: Array) -> tuple[Array, Array]:
    """Give one entry of each kind, and each entry's kind. The arguments are as in `summed`.

    Entries are alike if each state has the same gradients and chance. Most of a narrow step's are,
    as cases repeat the findings around it. They are told apart by a hash of 64 bits.
    """
    sums = np.zeros(matrix.nnz + 1, np.uint64)
    np.cumsum(_hashed(rows + 1)[matrix.indices], out=sums[1:])
    by_cell = np.diff(sums[matrix.indptr]).reshape(chances.shape) ^ chances.view(np.uint64)
    states = np.arange(len(chances), dtype=np.uint64)[:, None]
    keys, kinds = np.unique(_hashed(_hashed(by_cell) + states).sum(axis=0), return_inverse=True)
    firsts = np.empty(len(keys), dtype=int)
    firsts[kinds] = np.arange(len(kinds))
    return firsts, kinds


def _hashed(keys: Array) -> Array:
    """Scramble the bits of whole numbers. Zero stays zero."""
    return pd.util.hash_array(keys.ravel()).reshape(keys.shape)


def posterior_mean(
    by_state: Iterator[sparse.csr_array], chances: Array, totals: Array, covariance: Array | None
) -> sparse.csr_array:
    """Give M, and add the step's term to any ``covariance``.

    ``by_state`` yields G[s], (entries, coordinates); chances[s, e] = P(s | e, findings), and
    count[s, e] = chances[s, e] totals[e]. The states are merged by halves (Chan, Golub and LeVeque
    1979): halves with counts a and b, whose means differ by d, add a b / (a + b) d d'.
    """
    if len(chances) == 1:
        return next(by_state)
    halves = np.array_split(chances, 2)
    first, second = (posterior_mean(by_state, half, totals, covariance) for half in halves)
    of_first, of_second = (half.sum(axis=0) for half in halves)
    difference, share = second - first, ratio(of_second, of_first + of_second)
    if covariance is not None:
        add_gram(covariance, difference, totals * of_first * share)
    return first + scaled(difference, share)
