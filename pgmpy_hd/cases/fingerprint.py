"""Recognising a batch of cases again, by the labels of its findings and their shares of the weight.

Each finding is hashed by its labels, and a case's key is the sum of those hashes (tabulation
hashing, Zobrist 1970). Files store the digests, so nothing that is computed here may change.
"""

import functools
import hashlib
import math
import zlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pgmpy_hd.arrays import Array, ragged_range, starts_of
from pgmpy_hd.cases.coded import Cases
from pgmpy_hd.tables.covariate_shape import RowsOf
from pgmpy_hd.tables.labels import as_quantity
from pgmpy_hd.tables.shape import States

MAX_REPEATABLE = 20  # rows or slices; so few may well come twice, and have no digest
_MAX_CHANCE = 1e-6  # that another batch has the same counts; above it, the rows' order counts too
_BUCKETS = 256  # in which cases are counted for that chance
_DECAY, _N_ORDERED = 0.99, 4096  # 0.99**4096 is 1e-18, so later cases add nothing to the order
_DIGITS = 9  # far above what another order of summing changes
_STEPS = 1000 * math.pi  # of a likelihood's weight; irrational, so that none lies between two


@dataclass(frozen=True)
class Fingerprint:
    """Sums over some cases, in which u and v are two pseudo-random numbers for each pattern."""

    size: int  # the rows, or slices, with a finding
    counts: Array  # of those cases, by bucket
    sums: Array  # of w, w u and w v, for the weights w
    order: float  # the sum of u[i] * _DECAY**i

    @classmethod
    def of_cases(cls, cases: Cases, states: Mapping[Hashable, States]) -> "Fingerprint":
        """``states`` has the labels for each row of the codes, or none to leave it out."""
        keys = _keys(cases, states)
        counts = np.bincount(keys, minlength=1)
        counts[0] = 0  # a case without findings, which a file may skip
        (distinct,) = (counts > 0).nonzero()
        counts, weights = counts[distinct], cases.weights
        equal = (weights == weights[:1]).all()
        weights = counts * weights[:1].sum() if equal else np.bincount(keys, weights)[distinct]
        return cls._of(counts.sum(), keys, distinct, counts, weights)

    @classmethod
    def of_sequences(
        cls, slices: Cases, lengths: Array, states: Mapping[Hashable, States]
    ) -> "Fingerprint":
        """A sequence's key is the sum of a hash of each slice's key and time."""
        keys, starts = _keys(slices, states), starts_of(lengths)
        timed = _mixed((ragged_range(lengths) << 16) + keys) * (keys > 0)
        whole = np.add.reduceat(timed, starts)
        (kept,) = whole.nonzero()
        weights = slices.weights[starts[kept]]
        return cls._of((keys > 0).sum(), whole, whole[kept], np.ones(len(kept)), weights)

    @classmethod
    def _of(
        cls, size: int, in_order: Array, keys: Array, counts: Array, weights: Array
    ) -> "Fingerprint":
        hashes, first = _mixed(keys), _mixed(in_order[in_order > 0][:_N_ORDERED])
        by_bucket = np.bincount((hashes % _BUCKETS).astype(int), counts, _BUCKETS)
        sums = [(weights * u).sum() for u in (1, hashes / 2.0**64, _mixed(hashes) / 2.0**64)]
        order = (first / 2.0**64 * _DECAY ** np.arange(len(first))).sum()
        return cls(int(size), by_bucket, np.array(sums), float(order))

    @classmethod
    def total(cls, parts: Sequence["Fingerprint"]) -> "Fingerprint":
        """Give the fingerprint of parts that follow each other."""
        starts = starts_of(np.array([part.counts.sum() for part in parts], dtype=int)).tolist()
        return cls(
            sum(part.size for part in parts),
            np.sum([part.counts for part in parts], axis=0),
            np.sum([part.sums for part in parts], axis=0),
            sum(part.order * _DECAY**start for part, start in zip(parts, starts, strict=True)),
        )

    @property
    def digest(self) -> str | None:
        if self.size <= MAX_REPEATABLE or not self.sums[0]:
            return None
        # Two multinomial samples agree with a chance of about sqrt(4 pi N / prod(4 pi n[k])).
        spreads = 4 * np.pi * self.counts[self.counts > 0]
        log_chance = (np.log(spreads.sum()) - np.log(spreads).sum()) / 2
        order = self.order if log_chance > math.log(_MAX_CHANCE) else 0
        text = " ".join(f"{x:.{_DIGITS}f}" for x in (*self.sums[1:] / self.sums[0], order))
        return hashlib.sha256(text.encode()).hexdigest()[:16]


def _keys(cases: Cases, states: Mapping[Hashable, States]) -> Array:
    """Give each case 16 bits. A missing cell adds 0, and so does a node without a column."""
    found, sums, spans = cases.has_finding(), list[int](), {}
    spelled = functools.lru_cache(maxsize=None, typed=True)(_spelled)
    for row, (node, labels) in enumerate(states.items()):
        if found[row] and labels and not isinstance(node, RowsOf):  # rows' numbers mean nothing
            start = zlib.crc32(_spelled(node) + b"=")
            spans[row] = slice(len(sums), len(sums) + len(labels) + 1)
            sums += [*(zlib.crc32(spelled(label), start) for label in labels), 0]
    mixed, hashes = _mixed(np.array(sums)).astype(np.uint16), {}
    for row, span in spans.items():
        hashes[row] = own = mixed[span]
        if row in cases.log_findings:  # their codes count down from the end
            steps = np.rint(np.exp(cases.log_findings[row][::-1]) * _STEPS).astype(np.uint16)
            hashes[row] = np.concatenate([own[:-1], steps @ own[:-1], own[-1:]])
    return cases.summed(hashes)


def _spelled(label: Hashable) -> bytes:
    if isinstance(label, tuple):
        return b",".join(map(_spelled, label))
    quantity = as_quantity(label)
    return str(label if quantity is None else quantity).encode(errors="replace")


def _mixed(keys: Array) -> Array:
    """Scramble whole numbers by the finalizer of SplitMix64 (Steele, Lea and Flood 2014). 0 stays."""
    keys = keys.astype(np.uint64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    return keys ^ (keys >> np.uint64(31))
