"""Cases that have few findings for their many nodes, held by findings and not by cells."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from pgmpy_hd.arrays import Array, slabs
from pgmpy_hd.cases.coded import MISSING, SPARSE_SHARE, Cases
from pgmpy_hd.cases.masks import Mask, SparseMask

SLAB_CELLS = 2**22  # so many cells are too few to matter, and enough to hide Python's overhead


def is_sparse(shape: tuple[int, int], n_findings: int) -> bool:
    """Tell whether so many nodes by cases are better held as `SparseCases`."""
    return math.prod(shape) > max(SLAB_CELLS, n_findings / SPARSE_SHARE)


def sparse_codes(
    shape: tuple[int, int], narrow: np.dtype, by_node: Iterable[tuple[int, Array | slice, Array]]
) -> sparse.csc_array:
    """Gather some nodes' cases and their codes, as `SparseCases` holds them."""
    everyone, nothing = np.arange(shape[1], dtype=np.int32), np.zeros(0, dtype=np.int32)
    cases, shifted = [nothing] * shape[0], [nothing.astype(narrow)] * shape[0]
    for node, rows, codes in by_node:
        found = codes != MISSING
        cases[node], shifted[node] = everyone[rows][found], codes[found].astype(narrow) - MISSING
    pointers = np.cumsum([0, *map(len, cases)])
    by_row = np.concatenate(shifted), np.concatenate(cases), pointers
    return sparse.csr_array(by_row, shape).tocsc()


class SparseCases(Cases):
    """Cases whose `codes` are spelled out only when asked for. A fit asks for `slabs` instead."""

    def __init__(
        self,
        found: sparse.csc_array,
        weights: Array,
        labels: pd.Index,
        log_findings: dict[int, Array],
        log_scales: Array | None,
    ) -> None:
        self._found = found  # nodes by cases: the codes less MISSING, which is then zero
        fields = {"weights": weights, "labels": labels, "log_findings": log_findings}
        vars(self).update(fields, log_scales=log_scales)  # the base class is frozen

    @cached_property
    def codes(self) -> Array:  # type: ignore[override]
        codes = self.dense().codes
        codes.flags.writeable = False  # a change would not reach the findings
        return codes

    @cached_property
    def _by_node(self) -> sparse.csr_array:
        return self._found.tocsr()

    def has_finding(self) -> Array:
        return np.diff(self._by_node.indptr) > 0

    def n_observed(self) -> Array:
        sure = self._found.indices[self._found.data > 0]
        return np.bincount(sure, minlength=self._found.shape[0])

    def of_node(self, node: int) -> Array:
        codes = np.full(len(self), MISSING, self._found.dtype)
        cases, found = self.findings(node)
        codes[cases] = found
        return codes

    def findings(self, node: int) -> tuple[Array, Array]:
        row = slice(*self._by_node.indptr[node : node + 2].tolist())
        return self._by_node.indices[row].astype(int), self._by_node.data[row] + MISSING

    def of_nodes(self, nodes: list[int]) -> Array:
        return np.array([self.of_node(node) for node in nodes])

    def at(self, nodes: Array, cases: Array) -> Array:
        return self._found[nodes, cases] + MISSING if len(cases) else self._found.data[:0]

    def mask(self) -> Mask:
        cases, ends = self._by_node.indices.astype(int), self._by_node.indptr.tolist()
        return SparseMask([cases[a:b] for a, b in itertools.pairwise(ends)], len(self))

    def summed(self, terms: dict[int, Array]) -> Array:
        total = np.zeros(len(self), np.uint16)
        for node, by_code in terms.items():
            cases, codes = self.findings(node)
            total[cases] += by_code[codes]
        return total

    def slabs(self) -> Iterator[Cases]:
        for cases in slabs(len(self), self._found.shape[0], SLAB_CELLS):
            yield self.take(cases).dense()

    def dense(self) -> Cases:
        codes = self._found.toarray(order="C")
        codes += MISSING
        return Cases(codes, self.weights, self.labels, self.log_findings, self.log_scales)

    def take(self, cases: Array | slice) -> Cases:
        log_scales = None if self.log_scales is None else self.log_scales[cases]
        found, weights, labels = self._found[:, cases], self.weights[cases], self.labels[cases]
        return SparseCases(found, weights, labels, self.log_findings, log_scales)

    def without(self, nodes: list[int]) -> Cases:
        return self.recoded(
            lambda own, codes: np.where(np.isin(own, nodes), MISSING, codes), self.log_findings
        )

    def recoded(
        self, change: Callable[[Array, Array], Array], log_findings: dict[int, Array]
    ) -> Cases:
        found = self._found.copy()
        found.data = change(found.indices, found.data + MISSING) - MISSING
        found.eliminate_zeros()
        return SparseCases(found, self.weights, self.labels, log_findings, self.log_scales)

    def weighted(self, weights: Array) -> Cases:
        return SparseCases(self._found, weights, self.labels, self.log_findings, self.log_scales)

    def _keys(self, nodes: list[int]) -> Array:
        # Each round takes the next finding of every case that has one left, and parts those that differ.
        found = self._by_node[nodes].tocsc()
        lowest = int(found.data.min(initial=0))
        radix = int(found.data.max(initial=0)) - lowest + 1
        findings, distinct = pd.factorize(found.indices * np.int64(radix) + found.data)
        counts = np.diff(found.indptr)
        keys, n_keys, cases = np.zeros(len(self), dtype=np.int64), 1, np.arange(len(self))
        for turn in range(counts.max(initial=0)):
            cases = cases[counts[cases] > turn]
            pairs = keys[cases] * len(distinct) + findings[found.indptr[cases] + turn]
            fresh, parts = pd.factorize(pairs)
            keys[cases] = n_keys + fresh
            n_keys += len(parts)
        return keys
