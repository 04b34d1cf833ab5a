"""Cases as integers."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import shown

MISSING = -1
FIRST_UNCERTAIN = -2  # the codes of a node's likelihood findings count down from here
_MAX_KEY = 2**62  # half of an int64's range, which leaves room for negative codes


def case_name(labels: pd.Index, case: int) -> str:
    """Name a case as its user knows it."""
    label = shown(labels[case])
    return f"row {label}" if labels.name is None else f"row {labels.name}={label}"


@dataclass(frozen=True)
class Cases:
    """Findings and weights, known to fit a network."""

    codes: Array  # nodes by cases: a state's position, MISSING, or a likelihood's code
    weights: Array
    labels: pd.Index
    # By node: the logarithms of its distinct likelihood vectors, each with a maximum of 1.
    log_findings: dict[int, Array] = field(default_factory=dict)
    log_scales: Array | None = None  # by case: what that scaling took from its log-likelihood

    def __len__(self) -> int:
        return len(self.weights)

    def name(self, case: int) -> str:
        return case_name(self.labels, case)

    def has_finding(self) -> Array:
        """Mark the nodes with a finding, sure or uncertain, in any case."""
        return (self.codes != MISSING).any(axis=1)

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
        keys, n_keys = np.zeros(len(self), dtype=np.int64), 1
        for node in nodes:
            lowest = int(self.codes[node].min())
            radix = int(self.codes[node].max()) - lowest + 1
            if n_keys * radix >= _MAX_KEY:
                keys, distinct = pd.factorize(keys)
                n_keys = len(distinct)
            keys *= radix
            keys += self.codes[node]
            n_keys *= radix
        places, distinct = pd.factorize(keys)
        first = np.full(len(distinct), len(self))
        np.minimum.at(first, places, np.arange(len(self)))
        weights = np.bincount(places, self.weights)
        return replace(self.take(first), weights=weights), places
