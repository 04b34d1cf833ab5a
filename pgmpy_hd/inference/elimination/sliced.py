"""Buckets of factors that are sliced at each case's findings, as one sparse matrix for all cases.

A case's bucket has only the variables that the case leaves unobserved, so its cost follows those.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self
from weakref import WeakValueDictionary

import numpy as np
from scipy import sparse

from pgmpy_hd.arrays import Array, spans_of, starts_of
from pgmpy_hd.inference.budget import Packed, as_gaps, narrowed
from pgmpy_hd.inference.elimination.plan import ScoreParts, Step
from pgmpy_hd.inference.louis import Gradients, distinct_entries, posterior_mean
from pgmpy_hd.inference.semirings import Posterior, Semiring

_LARGEST = 2**30  # sizes are cut off here, far past anything that is ever allocated
_ONES = WeakValueDictionary[int, Array]()  # by length: the data that all matrices share


@dataclass(frozen=True)
class SlicedFactor:
    """One factor, as it looks in each of several cases: there, it is a strided part of the vector.

    In case c, log factor(x) = values[offsets[c] + sum over v of strides[v, c] x[v]]; see `plan`.
    """

    cases: Array  # in rising order
    variables: list[int]  # in the order of elimination
    strides: Array  # (variables, cases); 0 where the case's part lacks the variable
    offsets: Array  # (cases,): the position of each part's first entry
    extent: slice | Array  # the table that all parts are cut from, or each part's own size

    def by_first_variable(self) -> Iterator[tuple[int, Self]]:
        """Split the cases by their first unobserved variable, leaving out those that have none."""
        present = self.strides > 0
        waiting, n_waiting = np.ones(len(self.cases), dtype=bool), len(self.cases)
        for row, variable in enumerate(self.variables):
            if not n_waiting:
                return
            (chosen,) = (first := present[row] & waiting).nonzero()
            if len(chosen):
                waiting ^= first
                n_waiting -= len(chosen)
                used: Any = (present & first).any(axis=1)  # others would pile up along a chain
                variables, strides = compress(self.variables, used), self.strides[used]
                extent = self.extent if isinstance(self.extent, slice) else self.extent[chosen]
                part = list(variables), strides.take(chosen, axis=1), self.offsets[chosen], extent
                yield variable, type(self)(self.cases[chosen], *part)

    def roots(self) -> tuple[Array, Array]:
        """Give the parts that have no variable left, as entries of the vector, and their cases."""
        finished = ~self.strides.any(axis=0)
        return self.offsets[finished], self.cases[finished]

    def inputs(self) -> tuple[Array, Array]:
        """List the entries of the vector that it reads, and give each part's offset in that list."""
        if isinstance(extent := self.extent, slice):
            return np.arange(extent.start, extent.stop), self.offsets - extent.start
        return _ramps(self.offsets, extent), starts_of(extent)


class Bucket:
    """The factors whose first variable is the same, and the shape of the message that they leave.

    ``rank`` is each variable's place in the order of elimination. The message begins at ``start``.
    """

    def __init__(self, factors: list[SlicedFactor], cards: Array, rank: Array, start: int) -> None:
        self._factors, self.variable = factors, factors[0].variables[0]
        self.n_states = int(cards[self.variable])
        self.scope = sorted({v for f in factors for v in f.variables[1:]}, key=rank.__getitem__)
        self._row = {v: row for row, v in enumerate([self.variable, *self.scope])}
        members = np.concatenate([factor.cases for factor in factors])
        is_member = np.zeros(max(factor.cases[-1] for factor in factors) + 1, dtype=bool)
        is_member[members] = True
        (self.cases,) = is_member.nonzero()
        place, n_cases = np.empty(len(is_member), dtype=int), len(self.cases)
        place[self.cases] = np.arange(n_cases)
        # A *part* is one factor in one case. This is its case's place in self.cases.
        self._places, self._spans = place.take(members), spans_of([len(f.cases) for f in factors])
        self.n_factors = np.bincount(self._places)
        present = np.zeros(len(self._row) * n_cases, dtype=bool)
        for factor, span in zip(factors, self._spans, strict=True):
            if rows := [self._row[v] * n_cases for v in factor.variables[1:]]:
                cells = np.add.outer(rows, self._places[span])
                cells *= factor.strides[1:] > 0  # the first row takes what is absent
                present[cells] = True
        # (scope, cases): whether the case's message has the variable
        self.present, self._cards = present.reshape(-1, n_cases)[1:], cards[self.scope].tolist()
        # By case, the entries of the message. Only the true sizes, as floats, cannot overflow.
        with np.errstate(over="ignore"):
            self.true_sizes = self._lengths().prod(axis=0, dtype=float)
        self.sizes = np.minimum(self.true_sizes, _LARGEST).astype(int)
        self.span = slice(start, start + int(self.sizes.sum()))

    def _lengths(self) -> Array:
        return 1 + self.present * (np.array(self._cards, dtype=np.int32)[:, None] - 1)

    def message(self) -> SlicedFactor:
        strides, stride = self._lengths(), np.ones(len(self.cases), dtype=int)
        for row in reversed(range(len(self.scope))):
            strides[row], stride = stride, np.minimum(stride * strides[row], _LARGEST)
        strides *= self.present
        offsets = self.span.start + starts_of(self.sizes)
        return SlicedFactor(self.cases, self.scope, strides, offsets, self.sizes)

    def step(self) -> "SparseStep":
        """List which inputs feed each cell: one from each of the case's factors, side by side.

        A case's list begins as that of its first entry. Each of its variables, the fastest first,
        then adds a copy of the list so far for each further state, moved by the factors' strides.
        """
        (inputs, offsets, strides, ranks), places = self._parts(), self._places
        listed, totals = self.n_factors.copy(), self.sizes * self.n_factors
        starts, n_listed = starts_of(totals), totals.sum()
        columns, parts = np.empty(n_listed, dtype=np.int32), np.empty(n_listed, dtype=int)
        firsts = starts.take(places) + ranks
        columns[firsts], parts[firsts] = offsets, np.arange(len(places))
        for row in reversed(range(len(self.scope))):
            (having,) = self.present[row].nonzero()
            sizes = listed.take(having)
            positions = _ramps(starts.take(having), sizes)
            own, moved = parts.take(positions), columns.take(positions)
            gaps, moves = listed.take(places.take(own)), strides[1 + row].take(own)
            for _ in range(1, self._cards[row]):
                positions += gaps
                moved += moves
                columns[positions], parts[positions] = moved, own
            listed[having] = sizes * self._cards[row]
        per_row = _ramps(self.n_factors, self.sizes, slope=0)
        matrix = cell_matrix(columns, strides[0].take(parts), per_row, self.n_states, len(inputs))
        tables = [f.extent for f in self._factors if isinstance(f.extent, slice)]  # they come first
        n_shared = sum(table.stop - table.start for table in tables)
        starts = starts_of(self.sizes)
        return SparseStep(
            self.variable, self.span, self.cases, starts, inputs, matrix, n_shared=n_shared
        )

    def _parts(self) -> tuple[Array, Array, Array, Array]:
        """Give the step's inputs, and describe each part.

        It has an offset in the inputs, strides (variables, parts), and a number among its case's.
        """
        inputs, n_inputs, seen = [], 0, np.zeros(len(self.cases), dtype=int)
        offsets, ranks = np.empty((2, len(self._places)), dtype=int)
        strides = np.zeros((len(self._row), len(self._places)), dtype=np.int32)
        for factor, span in zip(self._factors, self._spans, strict=True):
            entries, starts = factor.inputs()
            inputs.append(entries)
            offsets[span], n_inputs = n_inputs + starts, n_inputs + len(entries)
            strides[[self._row[v] for v in factor.variables], span] = factor.strides
            ranks[span] = seen.take(self._places[span])
            seen[self._places[span]] = ranks[span] + 1
        return np.concatenate(inputs), offsets, strides, ranks


def _ramps(firsts: Array, sizes: Array, slope: int = 1) -> Array:
    """Concatenate ``first + slope * arange(size)``, for sizes above 0.

    `ragged_range` would keep threads from planning side by side, as `np.repeat` holds the GIL.
    """
    ends = sizes.cumsum()
    steps = np.full(ends[-1] if len(ends) else 0, slope)
    steps[:1] = firsts[:1]
    steps[ends[:-1]] = firsts[1:] - firsts[:-1] - slope * (sizes[:-1] - 1)
    return steps.cumsum()


def cell_matrix(
    columns: Array, strides: Array, per_row: Array, n_states: int, n_inputs: int
) -> sparse.csr_array:
    """Give a matrix of ones, (states * entries, inputs), from the rows of its first state.

    Those have ``per_row`` of the ``columns`` each. In each further state a column moves by its stride.
    """
    indices = np.empty((n_states, len(columns)), dtype=np.int32)
    pointers = np.zeros(n_states * len(per_row) + 1, dtype=np.int32)
    ends = pointers[1:].reshape(n_states, -1)
    indices[0] = columns
    ends[0] = per_row.astype(int, copy=False).cumsum()  # a sum that casts would hold the GIL
    for state in range(1, n_states):
        np.add(indices[state - 1], strides, out=indices[state], casting="unsafe")
        np.add(ends[state - 1], len(columns), out=ends[state])
    length = 1 << indices.size.bit_length()  # SciPy would copy a view of less than half an array
    if (ones := _ONES.get(length)) is None:
        ones = _ONES[length] = np.ones(length)
    return sparse.csr_array(
        (ones[: indices.size], indices.ravel(), pointers), (ends.size, n_inputs)
    )


@dataclass
class SparseStep:
    """A `Step` with cells = matrix @ values[inputs] + constants. Its message goes case by case."""

    variable: int | None  # None for the hidden states of a gate
    message: slice
    cases: Array
    starts: Array  # of each case's entries in the message
    inputs: Array  # as distinct positions in the vector
    matrix: sparse.csr_array  # (states * entries, inputs)
    constants: Array | None = None  # (states, entries)
    n_shared: int | None = None  # only so many inputs, the first, may feed other steps too

    @property
    def n_entries(self) -> int:
        return self.message.stop - self.message.start

    @cached_property
    def _transposed(self) -> sparse.csc_array:
        return self.matrix.T

    def cells(self, values: Array) -> Array:
        cells = (self.matrix @ values.take(self.inputs)).reshape(-1, self.n_entries)
        return cells if self.constants is None else cells + self.constants

    def forward(self, values: Array, semiring: Semiring) -> Posterior:
        values[self.message], posterior = semiring.eliminate(self.cells(values))
        return posterior

    def backward(self, counts: Array, totals: Array) -> None:
        own, shared = self._transposed @ counts.ravel(), slice(self.n_shared)
        own[shared] += totals.take(self.inputs[shared])
        totals[self.inputs] = own  # `np.add.at` would hold the GIL

    def beliefs(self, counts: Array) -> dict[int, Array]:
        if self.variable is None:
            return {}
        return {self.variable: np.add.reduceat(counts, self.starts, axis=1).T}

    def scores(self, counts: Array, jacobian: sparse.csr_array) -> Iterator[ScoreParts]:
        cells = np.arange(counts.size).reshape(counts.shape).T.ravel()
        pointers = np.append(len(counts) * self.starts, counts.size)
        by_input = sparse.csr_array((counts.T.ravel(), cells, pointers)) @ self.matrix
        (on_tables,) = (self.inputs < jacobian.shape[0]).nonzero()
        parts = (by_input[:, on_tables] @ jacobian[self.inputs[on_tables]]).tocoo()
        yield self.cases[parts.row], parts.col, parts.data

    def gradients(
        self,
        known: Gradients,
        chances: Array,
        totals: Array,
        covariance: Array | None,
        entries: Array | None = None,
    ) -> None:
        """Take all entries of the message, or some. An `OverBudgetError` leaves nothing added."""
        entries = np.arange(self.n_entries) if entries is None else entries
        if not len(entries):
            return
        rows, matrix = known.rows[self.inputs], self.matrix
        cells = entries + self.n_entries * np.arange(len(chances))[:, None]
        matrix = matrix if len(entries) == self.n_entries else matrix[cells.ravel()]
        firsts, kinds = distinct_entries(matrix, rows, chances[:, entries])
        by_state = known.summed(matrix, rows, firsts, len(chances))
        totals = np.bincount(kinds, totals[entries])
        means = posterior_mean(by_state, chances[:, entries[firsts]], totals, covariance)
        known.rows[self.message.start + entries] = known.keep(means) + kinds

    def factors_at(self, entries: Array) -> Array:
        """Give what feeds the cells of one case's entries, in the vector: (factors, cells)."""
        by_state = self.matrix.indices.reshape(self.matrix.shape[0] // self.n_entries, -1)
        own = by_state[:, self.matrix.indptr[entries[0]] : self.matrix.indptr[entries[-1] + 1]]
        return self.inputs[own.reshape(len(own) * len(entries), -1).T]

    def packed(self) -> Packed[Step]:
        n_states, n_cases = self.matrix.shape[0] // self.n_entries, len(self.cases)
        by_state = self.matrix.indices.reshape(n_states, -1)
        per_row = np.diff(self.matrix.indptr[: self.n_entries + 1])
        strides = by_state[min(1, n_states - 1)] - by_state[0]
        columns, strides, per_row = map(narrowed, (by_state[0], strides, per_row))
        rising = as_gaps(np.concatenate([self.cases, self.starts, self.inputs]))
        nothing: Any = None
        rest = replace(self, cases=nothing, starts=nothing, inputs=nothing, matrix=nothing)

        def unpack() -> Step:
            cases, starts, inputs = np.split(rising.unpack(), [n_cases, 2 * n_cases])
            matrix = cell_matrix(columns, strides, per_row, n_states, len(inputs))
            return replace(rest, cases=cases, starts=starts, inputs=inputs, matrix=matrix)

        return Packed(unpack, rising.nbytes + columns.nbytes + strides.nbytes + per_row.nbytes)
