"""The missing information of a plan's cases; see `louis`.

Sliced buckets go as sparse rows, for many cases at once. But a case with a wide bucket has dense
gradients, so it goes alone, as a tree of its own, in the way of the banks: see `covariance`.
"""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pgmpy_hd.arrays import Array, slabs
from pgmpy_hd.inference.elimination.covariance import CliquePosterior, add_tree_covariance
from pgmpy_hd.inference.elimination.plan import Plan, SumProduct
from pgmpy_hd.inference.elimination.sliced import SparseStep
from pgmpy_hd.inference.elimination.table_scores import table_scores, varying
from pgmpy_hd.inference.elimination.tensors import Sizes
from pgmpy_hd.inference.gram import add_block, scaled
from pgmpy_hd.inference.louis import Gradients, OverBudgetError

_AT_ONCE = 2**18  # entries that the cache holds
_COLUMNS = 16  # coordinates at a time; fewer would not pay
_WIDE = 400  # entries in a case's message, from which it is quicker alone


class _Bucket(NamedTuple):
    step: SparseStep
    chances: Array  # (states, entries)
    totals: Array  # (entries,)
    sizes: Array  # by case: its entries

    def entries(self, case: int) -> Array:
        return np.flatnonzero((self.step.cases == case).repeat(self.sizes))


_Case = list[tuple[_Bucket, Array]]  # its buckets, and its entries in their messages


def add_missing_information(
    plan: Plan, log_tables: Array, weights: Array, known: Gradients, covariance: Array
) -> None:
    """Add the weighted sum of Cov[complete-data score | findings], up to symmetry."""
    forward, buckets = SumProduct(plan, log_tables), []
    by_step, totals = forward.chances(), forward.counts(weights)
    is_wide = np.zeros(len(weights), dtype=bool)
    for step, chances in zip([*plan.shared, *plan.steps], by_step, strict=True):
        if isinstance(step, SparseStep) and step.variable is not None:
            sizes = np.diff(step.starts, append=step.n_entries)
            buckets.append(_Bucket(step, chances, totals[step.message], sizes))
            is_wide[step.cases[sizes >= _WIDE]] = True
        else:  # no shortcut reads a bucket's message
            step.gradients(known, chances, totals[step.message], covariance)
    for case in np.flatnonzero(is_wide).tolist():
        own = [(bucket, bucket.entries(case)) for bucket in buckets if case in bucket.step.cases]
        try:
            add_tree_covariance(_tree_of(own, known), known, covariance)
        except OverBudgetError:
            _add_by_columns(own, plan.findings.stop, known, covariance)
    _add_together(~is_wide, buckets, known, covariance)


def _add_together(
    chosen: Array, buckets: Sequence[_Bucket], known: Gradients, covariance: Array, n_done: int = 0
) -> None:
    """Add the terms of some cases, from the bucket ``n_done`` on. If they do not fit, take halves."""
    n_rows = known.n_rows
    for number, (step, chances, totals, sizes) in enumerate(buckets):
        entries = np.flatnonzero(chosen[step.cases].repeat(sizes))
        try:
            step.gradients(known, chances, totals, None if number < n_done else covariance, entries)
        except OverBudgetError:
            if len(cases := np.flatnonzero(chosen)) < 2:
                raise
            first = np.arange(len(chosen)) < cases[len(cases) // 2]
            for half in first, ~first:
                known.n_rows = n_rows
                _add_together(chosen & half, buckets, known, covariance, max(number, n_done))
            return


def _tree_of(case: _Case, known: Gradients) -> list[CliquePosterior]:
    """Go down from the roots, as a message's variables show in how its parent reads it."""
    starts = {bucket.step.message.start + own[0] for bucket, own in case}
    tree, readers = [], dict[int, tuple[CliquePosterior, Sizes]]()  # by where the message starts
    for (step, chances, totals, _), own in reversed(case):
        parent, message = readers.get(step.message.start + own[0], (None, {}))
        scope, inputs = {step.variable: len(chances)} | message, step.factors_at(own)
        is_message = np.array([first in starts for first in inputs[:, 0]])
        tables = inputs[~is_message]
        terms = table_scores(sparse.csr_array(np.ones((1, len(tables)))), tables, scope, known)
        clique = CliquePosterior(scope, message, terms, chances[:, own, None], totals[own, None])
        tree.append(clique)
        if parent and message:
            parent.children.append(clique)
        for first, varies in zip(inputs[:, 0], varying(inputs, scope), strict=True):
            readers[first] = clique, dict(compress(scope.items(), varies))
    return tree[::-1]


def _add_by_columns(case: _Case, first_message: int, known: Gradients, covariance: Array) -> None:
    """Add a case's term slowly but in little memory, as the change of its counts by each coordinate.

    That is both passes, differentiated (Pearlmutter 1994). With A for a step's matrix and P for its
    mean over the states, messages change by M = P G, and the counts of its inputs by

        A' diag(count) A G + P' (change of totals - diag(totals) M).
    """
    steps = []
    for (step, chances, totals, _), own in case:
        matrix = step.matrix[(own[:, None] + step.n_entries * np.arange(len(chances))).ravel()]
        used, columns = np.unique(matrix.indices, return_inverse=True)
        matrix = sparse.csr_array((matrix.data, columns, matrix.indptr))
        weighted = scaled(matrix, chances[:, own].T.ravel())
        mean = sparse.csr_array((weighted.data, columns, matrix.indptr[:: len(chances)]))
        counted = scaled(weighted, totals[own].repeat(len(chances)))
        places = step.inputs[used], step.message.start + own
        steps.append((places, totals[own, None], matrix, mean, mean.T, counted.T))
    # The case's own vector: what it reads of the tables and findings, and then its messages.
    vector = np.unique(np.concatenate([own for places, *_ in steps for own in places]))
    read = known.of(vector[vector < first_message])
    read = read[:, touched := np.unique(read.indices)].tocsc()
    located = [([np.searchsorted(vector, own) for own in places], *rest) for places, *rest in steps]
    known.reserve(len(vector))
    at_once = min(max(_AT_ONCE, _COLUMNS * len(vector)), int(known.room))
    for slab in slabs(len(touched), len(vector), at_once):
        tangents, changes = np.zeros((2, len(vector), len(touched[slab])))
        tangents[: read.shape[0]] = read[:, slab].toarray()
        for (inputs, message), _, _, mean, _, _ in located:
            tangents[message] = mean @ tangents[inputs]
        for (inputs, message), totals, matrix, _, spread, counted in reversed(located):
            through = spread @ (changes[message] - totals * tangents[message])
            changes[inputs] += counted @ (matrix @ tangents[inputs]) + through
        add_block(covariance, touched, touched[slab], read.T @ changes[: read.shape[0]])
