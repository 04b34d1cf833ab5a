"""The product of each sequence's matrices, in the order that is cheapest.

While it pays, neighbours are joined in pairs, which halves every sequence. What is left goes by
the plain recursion, a vector times a matrix for all sequences at once. Equal products are made once.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import LOG_ZERO, Array, ragged_range, safe_log, starts_of
from pgmpy_hd.sequences.products import Factors, Join

# Rough nanoseconds, there and back: NumPy's overhead for one join, a product's own, an entry
# of a matrix that is read or made, and a multiplication within a product.
_JOIN_NS, _PRODUCT_NS, _READ_NS, _MADE_NS, _TERM_NS = 100_000, 200, 12, 50, 0.5
_STEP_BYTES = 1000  # the Python objects of one step of the recursion
_LEFT, _RIGHT = 2, 1  # the axis that a product sums over


@dataclass(frozen=True)
class _Step:
    """One more matrix for every sequence that still has one."""

    join: Join
    ending: Array  # the sequences for which it is the last
    ends: Array  # the product of each


@dataclass(frozen=True)
class Forward:
    """What the way back needs, and each sequence's log-likelihood."""

    matrices: list[Array]  # before each round of pairs, and after the last
    vectors: list[Array]  # before each step
    log_likelihoods: Array


class Chain:
    """A plan. ``items`` has the number of each slice's matrix, one sequence after another."""

    def __init__(self, items: Array, lengths: Array, n_states: int, memory_limit: float) -> None:
        self._n_sequences, self._rounds = len(lengths), list[Join]()
        self._identity = safe_log(np.eye(n_states))[None]
        n_matrices, size = int(items.max()) + 1, n_states**2
        kept = 0
        while lengths.max() > 1:
            join, joined, halved = _pairs(items, lengths, n_matrices)
            n_steps, n_products = lengths.max() - halved.max() - 1, len(items) - len(joined)
            saved = n_steps * _JOIN_NS + n_products * (_PRODUCT_NS + size * _READ_NS)
            spent = len(join) * (_PRODUCT_NS + size * (_MADE_NS + n_states * _TERM_NS))
            # Logarithms are kept. One round at a time also has counts and two scalings.
            if spent > saved or kept + 4 * 8 * size * len(join) > memory_limit:
                break
            self._rounds.append(join)
            kept += 8 * (size + 2) * len(join)
            items, lengths, n_matrices = joined, halved, len(join)
        self._steps = _steps(items, lengths)
        n_vectors = sum(len(step.join) for step in self._steps)
        self.n_bytes = kept + 8 * (n_states + 2) * n_vectors + _STEP_BYTES * len(self._steps)

    def forward(self, logs: Array) -> Forward:
        matrices = [np.concatenate([logs, self._identity])]
        for join in self._rounds:
            products = join.multiply(Factors(matrices[-1], _LEFT), Factors(matrices[-1], _RIGHT))
            matrices.append(np.concatenate([products, self._identity]))
        right, vectors = Factors(matrices[-1], _RIGHT), [self._identity[:, :1]]
        log_likelihoods = np.full(self._n_sequences, LOG_ZERO)
        for step in self._steps:
            vectors.append(step.join.multiply(Factors(vectors[-1], _LEFT), right))
            log_likelihoods[step.ending] = vectors[-1][step.ends, 0, 0]
        return Forward(matrices, vectors, log_likelihoods)

    def backward(self, forward: Forward, weights: Array, rng: np.random.Generator | None) -> Array:
        """Give the weight that passes through each entry of each matrix. It uses up ``forward``."""
        right = Factors(forward.matrices.pop(), _RIGHT)
        counts, later = np.zeros_like(right.logs), np.zeros_like(forward.vectors.pop())
        for step in reversed(self._steps):
            np.add.at(later[:, 0, 0], step.ends, weights[step.ending])
            left = Factors(forward.vectors.pop(), _LEFT)
            earlier = np.zeros_like(left.logs)
            step.join.share(later, left, right, (earlier, counts), rng)
            later = earlier
        for join in reversed(self._rounds):
            logs = forward.matrices.pop()
            parts = np.zeros_like(logs)
            join.share(
                counts[:-1], Factors(logs, _LEFT), Factors(logs, _RIGHT), (parts, parts), rng
            )
            counts = parts
        return counts[:-1]


def _distinct(lefts: Array, rights: Array) -> tuple[Join, Array]:
    radix = int(rights.max()) + 1
    places, keys = pd.factorize(lefts * radix + rights)
    return Join(*np.divmod(keys, radix)), places


def _pairs(items: Array, lengths: Array, identity: int) -> tuple[Join, Array, Array]:
    """Pair neighbours, an odd one out with the identity. Also give the new items and lengths."""
    padded = np.insert(items, np.cumsum(lengths)[lengths % 2 == 1], identity)
    return *_distinct(padded[::2], padded[1::2]), (lengths + 1) // 2


def _steps(items: Array, lengths: Array) -> list[_Step]:
    longest_first = np.argsort(-lengths, kind="stable")
    starts = starts_of(lengths)[longest_first]
    n_running = np.bincount(ragged_range(lengths)).tolist()
    steps, products = [], np.zeros(len(lengths), dtype=np.int64)
    for time, (now, after) in enumerate(zip(n_running, [*n_running[1:], 0], strict=True)):
        join, products = _distinct(products[:now], items[starts[:now] + time])
        steps.append(_Step(join, longest_first[after:now], products[after:].copy()))
    return steps
