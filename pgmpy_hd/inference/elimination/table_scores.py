"""The complete-data scores of some tables, for each case and each profile of their unobserved variables.

A *scope* has those variables in the order of elimination, with their numbers of states. Profiles and
responses are as in `dense`.
"""

from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pgmpy_hd.arrays import Array, ragged_range
from pgmpy_hd.inference.elimination.tensors import Sizes, Tensor, size_of
from pgmpy_hd.inference.louis import Gradients

# These choose between exact ways, and so bear only on speed.
_SCATTER = 300  # multiplications that take as long as adding one number at a place of its own
CALL = 2**13  # entries that take as long as a call to NumPy with our own lines around it
FEW_CASES = 64  # that share a call, where cliques are large


class ScoreBlock(NamedTuple):
    """Scores on only the coordinates that each case touches. A first axis of 1 holds for all cases."""

    scores: Array  # (cases, profiles, columns)
    columns: Array  # (cases, columns): their coordinates


class TableScores:
    """One term of the score: score[c, k] = sum over r of one_hot[c, r] gradients[r, k].

    `widths` has each case's number of columns. If it `is_constant`, all cases have the same scores.
    """

    def __init__(
        self, one_hot: sparse.csr_array, inputs: Array, scope: Sizes, known: Gradients
    ) -> None:
        """``inputs`` has the entry of the plan's vector for each response r and profile k."""
        gradients, (n_responses, n_profiles) = known.of(inputs.ravel()), inputs.shape
        self._one_hot, self.scope = one_hot, scope
        self.is_constant = n_responses == 1 and one_hot.nnz == one_hot.shape[0]
        # A pair is a response and a coordinate that it touches.
        runs = np.arange(0, inputs.size + 1, n_profiles)
        pooling = sparse.csr_array((np.ones(inputs.size), np.arange(inputs.size), runs))
        known.reserve((pooling @ gradients).nnz * n_profiles / 4)
        pairs = gradients.tobsr((n_profiles, 1))
        self._by_pair, self._firsts = pairs.data[..., 0], pairs.indptr
        self._coordinates, self._columns = np.unique(pairs.indices.astype(int), return_inverse=True)
        n_own = len(self._coordinates)
        self.widths = np.minimum(one_hot @ np.diff(self._firsts), n_own).astype(int)
        # Cases that share their columns are summed within one product, with nothing to scatter.
        apart = (self.widths**2).mean() * max(n_profiles, _SCATTER)
        self._is_shared = n_own**2 * n_profiles <= apart
        if self._is_shared:
            self.widths[:] = n_own

    @cached_property
    def key(self) -> Sizes:
        """The variables by whose states the coordinates differ, as the rows of a free table do."""
        is_used = (self._by_pair != 0).reshape(-1, *self.scope.values())
        marks = Tensor(is_used, ["pairs", *self.scope])
        states = {v: marks.summed({"pairs", v}).array > 0 for v in self.scope}
        return {v: n for v, n in self.scope.items() if states[v].sum(axis=1).max() == 1}

    def block(self, cases: Array) -> ScoreBlock:
        """Give the scores of some cases. Those with fewer columns are padded with zeros."""
        cases = cases[:1] if self.is_constant else cases
        starts, n_cases = self._one_hot.indptr, len(cases)
        n_given, width = starts[cases + 1] - starts[cases], len(self._coordinates)
        responses = self._one_hot.indices[ragged_range(n_given, starts[cases])]
        n_pairs = self._firsts[responses + 1] - self._firsts[responses]
        pairs = ragged_range(n_pairs, self._firsts[responses])
        owners = np.arange(n_cases).repeat(n_given).repeat(n_pairs)
        rows, columns = owners * width + self._columns[pairs], self._coordinates[None]
        if not self._is_shared:
            used, rows = np.unique(rows, return_inverse=True)
            owners, own = np.divmod(used, width)
            n_used = np.bincount(owners, minlength=n_cases)
            width = int(n_used.max())
            places, columns = owners * width + ragged_range(n_used), np.zeros((n_cases, width), int)
            columns.flat[places], rows = self._coordinates[own], places[rows]
        shape = n_cases * width, len(self._by_pair)
        scores = sparse.coo_array((np.ones(len(pairs)), (rows, pairs)), shape) @ self._by_pair
        return ScoreBlock(scores.reshape(n_cases, width, self._by_pair.shape[1]).mT.copy(), columns)


def table_scores(
    one_hot: sparse.csr_array, inputs: Array, scope: Sizes, known: Gradients
) -> list[TableScores]:
    """Give the terms of some tables, each over no more variables than it needs, if that pays."""
    if not len(inputs):
        return []
    inputs, varies = inputs.reshape(-1, *scope.values()), varying(inputs, scope)
    kinds, owners = np.unique(varies, axis=0, return_inverse=True)
    union = np.asarray(varies.any(axis=0))
    size = size_of(dict(compress(scope.items(), union)))
    if 4 * size * max(one_hot.shape[0], FEW_CASES) < CALL * len(kinds):
        kinds, owners = union[None], 0 * owners
    terms = []
    for number, kind in enumerate(kinds):
        rows = np.flatnonzero(owners == number)
        own = inputs[(rows, *(slice(None) if used else 0 for used in kind))].reshape(len(rows), -1)
        given = one_hot if len(kinds) == 1 else one_hot[:, rows]
        terms.append(TableScores(given, own, dict(compress(scope.items(), kind)), known))
    return [term for term in terms if term.scope and term.widths.any()]


def varying(inputs: Array, scope: Sizes) -> Array:
    """Mark the variables by which each row of ``inputs``, over their profiles, changes."""
    cards = np.array(list(scope.values()))
    return np.asarray(inputs[:, cards.prod() // cards.cumprod() * (cards > 1)] != inputs[:, :1])
