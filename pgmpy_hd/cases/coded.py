"""Cases as integers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.masks import Mask
from pgmpy_hd.errors import shown

MISSING = -1
FIRST_UNCERTAIN = -2  # the codes of a node's likelihood findings count down from here
SPARSE_SHARE = 1 / 20  # of cells filled; below it, a list of them is smaller than a byte for each
MAX_NUMBER = 1e100  # sums and squares of such numbers stay far below a float's 1e308
_MAX_KEY = 2**62  # half of an int64's range, which leaves room for negative codes


def code_type(n_values: int) -> np.dtype:
    """Give the narrowest signed integer that holds ``n_values`` and its negative."""
    return np.min_scalar_type(-int(n_values) - 1)


def case_name(labels: pd.Index, case: int) -> str:
    """Name a case as its user knows it."""
    label = shown(labels[case])
    return f"row {label}" if labels.name is None else f"row {labels.name}={label}"


@dataclass(frozen=True)
class Cases:
    """Findings and weights, known to fit a network. `SparseCases` holds them by findings."""

    codes: Array  # nodes by cases: a state's position, MISSING, or a likelihood's code
    weights: Array
    labels: pd.Index
    # By node: the logarithms of its distinct likelihood vectors, each with a maximum of 1.
    log_findings: dict[int, Array] = field(default_factory=dict)
    log_scales: Array | None = None  # by case: what that scaling took from its log-likelihood

    @staticmethod
    def of_codes(codes: Array) -> "Cases":
        """Make cases of weight 1, labelled from 0."""
        return Cases(codes, np.ones(codes.shape[1]), pd.RangeIndex(codes.shape[1]))

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def log_scale(self) -> float:
        """What scaling the likelihood findings took out of the weighted log-likelihood."""
        return 0.0 if self.log_scales is None else float(self.weights @ self.log_scales)

    def name(self, case: int) -> str:
        return case_name(self.labels, case)

    def has_finding(self) -> Array:
        """Mark the nodes with a finding, sure or uncertain, in any case."""
        sure = self.codes.max(axis=1, initial=MISSING) > MISSING
        return sure | (self.codes.min(axis=1, initial=MISSING) < MISSING)

    def n_observed(self) -> Array:
        """Count each node's sure findings."""
        counts, with_gaps = np.full(len(self.codes), len(self)), self.codes.min(1, initial=0) < 0
        counts[with_gaps] = [np.count_nonzero(own >= 0) for own in compress(self.codes, with_gaps)]
        return counts

    def of_node(self, node: int) -> Array:
        """Give one node's code in every case."""
        return self.codes[node]

    def findings(self, node: int) -> tuple[Array, Array]:
        """Give the cases in which a node has a finding, and its codes there."""
        (cases,) = (self.codes[node] != MISSING).nonzero()
        return cases, self.codes[node].take(cases)

    def of_nodes(self, nodes: list[int]) -> Array:
        """Give the codes of a few nodes: (nodes, cases)."""
        return self.codes[nodes]

    def at(self, nodes: Array, cases: Array) -> Array:
        """Give the code of each pair of a node and a case."""
        return self.codes[nodes, cases]

    def mask(self) -> Mask:
        """Mark the cells with a finding, sure or uncertain."""
        return Mask(self.codes != MISSING)

    def summed(self, terms: dict[int, Array]) -> Array:
        """Give each case the sum over some nodes of ``terms[node][code]``, modulo 2**16.

        A node's terms have an entry for each code. Negative codes count from the end, as in NumPy.
        """
        total, waiting = np.zeros(len(self), np.uint16), list(terms)
        largest = min(2**14, len(self) // 16)  # building a larger table would not pay
        while waiting:  # looking up is the slow part, so several nodes share one table
            node = waiting.pop()
            table = terms[node]
            index = self.codes[node].astype(np.int16 if len(table) < 2**15 else int)
            while waiting and len(table) * len(terms[waiting[-1]]) < largest:
                own = terms[node := waiting.pop()]
                n_negative = 1 + len(self.log_findings.get(node, ()))
                by_code = table[:, None] + _rolled(own, n_negative)
                table = _rolled(by_code.ravel(), -n_negative)
                index *= len(own)
                index += self.codes[node]
            total += table.take(index)
        return total

    def slabs(self) -> Iterator["Cases"]:
        """Yield the cases in runs whose `codes` can be asked for without much more memory."""
        yield self

    def dense(self) -> "Cases":
        """Give the cases with a code in every cell."""
        return self

    def take(self, cases: Array | slice) -> "Cases":
        """Select cases by position."""
        return replace(
            self,
            codes=self.codes[:, cases] if isinstance(cases, slice) else self.codes.take(cases, 1),
            weights=self.weights[cases],
            labels=self.labels[cases],
            log_scales=None if self.log_scales is None else self.log_scales[cases],
        )

    def merged(self, nodes: list[int]) -> tuple["Cases", Array]:
        """Merge the cases that agree on these nodes, and give each case's place in the result."""
        places, distinct = pd.factorize(self._keys(nodes))
        if len(distinct) == len(self):
            return self, places
        first = np.full(len(distinct), len(self))
        np.minimum.at(first, places, np.arange(len(self)))
        weights = np.bincount(places, self.weights)
        return self.take(first).weighted(weights), places

    def with_weight(self) -> "Cases":
        """Leave out the cases of weight zero."""
        return self if self.weights.all() else self.take(np.flatnonzero(self.weights))

    def without(self, nodes: list[int]) -> "Cases":
        """Leave out all the findings of some nodes."""
        codes = self.codes.copy()
        codes[nodes] = MISSING
        return replace(self, codes=codes)

    def recoded(
        self, change: Callable[[Array, Array], Array], log_findings: dict[int, Array]
    ) -> "Cases":
        """Give each finding the code ``change(nodes, codes)``, which must leave `MISSING` as it is."""
        codes = change(np.arange(len(self.codes))[:, None], self.codes)
        return replace(self, codes=codes, log_findings=log_findings)

    def weighted(self, weights: Array) -> "Cases":
        return replace(self, weights=weights)

    def _keys(self, nodes: list[int]) -> Array:
        """Give each case a number that it shares just with those that agree on these nodes.

        The codes are its digits in a mixed radix. Before it would overflow, it is renumbered.
        """
        keys, n_keys = np.zeros(len(self), dtype=np.int64), 1
        waiting = [(own, int(own.max()) - int(own.min()) + 1) for own in map(self.of_node, nodes)]
        while waiting:  # narrow integers are quicker, so several nodes make one digit
            own, base = waiting.pop()
            digits = own.astype(np.int16 if base < 2**14 else int)
            while waiting and base * waiting[-1][1] < 2**14:
                own, radix = waiting.pop()
                digits *= radix
                digits += own
                base *= radix
            digits -= digits[0]  # they may have wrapped around, but now lie within base of 0
            if n_keys * (base := 2 * base) >= _MAX_KEY:
                keys, distinct = pd.factorize(keys)
                n_keys = len(distinct)
            keys *= base
            keys += digits
            n_keys *= base
        return keys


def _rolled(values: Array, shift: int) -> Array:
    """Do what ``numpy.roll`` does, in a tenth of its time."""
    return np.concatenate((values[-shift:], values[:-shift]))
