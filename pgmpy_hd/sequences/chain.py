"""The product of each sequence's matrices, in the order that is cheapest.

While it pays, neighbours are joined in pairs, which halves every sequence; equal pairs are joined
once. What is left goes by the plain recursion, a vector times a matrix for all sequences at once.
If a few long ones are left, they are cut into pieces, which go through the recursion side by side.
For few states, a `Tree` of pairs alone is tried first.
"""

import math
from functools import cached_property

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array, ragged_range, safe_log, starts_of
from pgmpy_hd.sequences.products import Factors, Join, scaled_products
from pgmpy_hd.sequences.recursion import Recursion, Trail
from pgmpy_hd.sequences.tree import Tree

# Rough nanoseconds, there and back, from timings of 2 to 16 states.
_JOIN_NS, _STEP_NS = 70_000, 20_000  # NumPy's overhead for a round of pairs, and for a step
_PRODUCT_NS, _MADE_NS, _TERM_NS = 150, 35, 0.3  # a product's own, an entry's, a multiplication's
_VECTOR_NS, _STATE_NS, _READ_NS = 50, 20, 1.5  # a vector's own, a state's, an entry's that it meets
_SCALED_NS, _SCALED_TERM_NS = 22, 1.8  # an entry's and a multiplication's, in a tree
_PIECE_SHARE = 1 / 8  # of a product's cost, if there is no way back through it
_LEFT, _RIGHT = 2, 1  # the axis that a product sums over


class Chain:
    """A plan. ``items`` has the number of each slice's matrix, one sequence after another."""

    def __init__(self, items: Array, lengths: Array, n_states: int, memory_limit: float) -> None:
        self._arguments = items, lengths, n_states, memory_limit
        self._tree = _tree_if_cheaper(*self._arguments)
        self.n_bytes = (self._tree or self._in_logs).n_bytes

    @cached_property
    def _in_logs(self) -> "_LogChain":
        return _LogChain(*self._arguments)

    def log_likelihoods(self, logs: Array) -> Array:
        if self._tree and (answer := self._tree.expect(logs, None)):
            return answer[0]
        return self._in_logs.log_likelihoods(logs)

    def expect(
        self, logs: Array, weights: Array, rng: np.random.Generator | None
    ) -> tuple[Array, Array]:
        """Give each sequence's log-likelihood, and the weight on each entry of each matrix."""
        if self._tree and rng is None and (answer := self._tree.expect(logs, weights)):
            return answer
        return self._in_logs.expect(logs, weights, rng)


def _tree_if_cheaper(items: Array, lengths: Array, n_states: int, limit: float) -> Tree | None:
    rival_ns = _cheapest((lengths + 1) // 2, n_states)[0]  # its first round of pairs is cheap too
    product_ns = n_states**2 * (_SCALED_NS + n_states * _SCALED_TERM_NS)
    most = min(rival_ns / product_ns, limit / Tree.bytes_per_product(n_states))
    rounds, n_leaves = list[Join](), int(items.max()) + 1
    while lengths.max() > 1:
        join, items, lengths = _pairs(items, lengths, len(rounds[-1]) if rounds else n_leaves)
        rounds.append(join)
        if sum(map(len, rounds)) > most:
            return None
    return Tree(rounds, items, n_leaves, n_states)


class _LogChain:
    """The same in logarithms, which nothing makes underflow. It can also draw."""

    def __init__(self, items: Array, lengths: Array, n_states: int, memory_limit: float) -> None:
        self._rounds, self._n_states = list[Join](), n_states
        self._identity = safe_log(np.eye(n_states))[None]
        n_matrices, size, kept = int(items.max()) + 1, n_states**2, 0
        while lengths.max() > 1:
            join, joined, halved = _pairs(items, lengths, n_matrices)
            spent = _JOIN_NS + len(join) * _product_ns(n_states)
            saved = _cheapest(lengths, n_states)[0] - _cheapest(halved, n_states)[0]
            # Logarithms are kept. One round at a time also has counts and two scalings.
            if spent > saved or kept + 4 * 8 * size * len(join) > memory_limit:
                break
            self._rounds.append(join)
            kept += 8 * (size + 2) * len(join)
            items, lengths, n_matrices = joined, halved, len(join)
        self._items, self._lengths = items, lengths
        piece_size = _cheapest(lengths, n_states)[1]
        n_pieces = int((-(-lengths // piece_size)).sum())
        cut = piece_size < lengths.max() and kept + 6 * 8 * size * n_pieces <= memory_limit
        self._pieces = _Pieces(items, lengths, piece_size, n_states) if cut else None
        self.n_bytes = kept + items.nbytes + (self._pieces or self._whole).n_bytes

    @cached_property
    def _whole(self) -> Recursion:
        return Recursion(self._items, self._lengths, self._n_states)

    def log_likelihoods(self, logs: Array) -> Array:
        right = Factors(self._joined(logs)[-1], _RIGHT)
        if self._pieces is not None:
            return self._pieces.across(right).ends[:, 0]
        return self._whole.forward(_first_state(len(self._lengths), right), right).ends[:, 0]

    def expect(
        self, logs: Array, weights: Array, rng: np.random.Generator | None
    ) -> tuple[Array, Array]:
        matrices = self._joined(logs)
        right = Factors(matrices.pop(), _RIGHT)
        ends = np.zeros((len(weights), self._n_states))
        ends[:, 0] = weights
        # Pieces that were drawn side by side would not meet at their ends.
        if self._pieces is not None and rng is None:
            last, counts = self._pieces.expect(right, ends)
        else:
            trail = self._whole.forward(_first_state(len(ends), right), right, rng is not None)
            last, counts = trail.ends, self._whole.backward(trail, ends, rng)
        for join in reversed(self._rounds):
            logs = matrices.pop()
            parts = np.zeros_like(logs)
            left, right = Factors(logs, _LEFT), Factors(logs, _RIGHT)
            join.share(counts[:-1], left, right, (parts, parts), rng)
            counts = parts
        return last[:, 0], counts[:-1]

    def _joined(self, logs: Array) -> list[Array]:
        """Give the matrices before each round of pairs, and after the last."""
        matrices = [np.concatenate([logs, self._identity])]
        for join in self._rounds:
            products = join.multiply(Factors(matrices[-1], _LEFT), Factors(matrices[-1], _RIGHT))
            matrices.append(np.concatenate([products, self._identity]))
        return matrices


class _Pieces:
    """Sequences cut short. A recursion across the pieces' products says how each starts and ends."""

    def __init__(self, items: Array, lengths: Array, size: int, n_states: int) -> None:
        n_pieces = -(-lengths // size)
        sizes = np.minimum(np.repeat(lengths, n_pieces) - size * ragged_range(n_pieces), size)
        self._items, self._starts, self._sizes = items, starts_of(sizes), sizes
        self._n_sequences = len(lengths)
        self._within = Recursion(items, sizes, n_states)
        self._across = Recursion(np.arange(len(sizes)), n_pieces, n_states)
        self.n_bytes = self._within.n_bytes + self._across.n_bytes

    def across(self, matrices: Factors) -> Trail:
        products = matrices.logs[self._items[self._starts]]
        size, waiting = self._sizes.max(), np.ones(len(products), dtype=bool)
        (full,) = (self._sizes == size).nonzero()
        by_time = self._items[self._starts[full] + np.arange(size)[:, None]]
        logs, exact = scaled_products(matrices.logs, by_time)
        products[full[exact]], waiting[full[exact]] = logs[exact], False
        for time in range(1, self._sizes[waiting].max(initial=0)):
            (running,) = (waiting & (self._sizes > time)).nonzero()
            join = Join(np.arange(len(running)), self._items[self._starts[running] + time])
            products[running] = join.multiply(Factors(products[running], _LEFT), matrices)
        starts = _first_state(self._n_sequences, matrices)
        return self._across.forward(starts, Factors(products, _RIGHT), exact=True)

    def expect(self, matrices: Factors, ends: Array) -> tuple[Array, Array]:
        across = self.across(matrices)
        starts = self._across.arrivals(across)
        piece_ends = self._across.backward(across, ends, None).sum(axis=1)
        within = self._within.forward(starts - starts.max(axis=1, keepdims=True), matrices)
        return across.ends, self._within.backward(within, piece_ends, None)


def _first_state(n_sequences: int, matrices: Factors) -> Array:
    """Give the vector that each sequence starts with: it takes over nothing, which is state 0."""
    return np.tile(safe_log(np.eye(1, matrices.logs.shape[1])), (n_sequences, 1))


def _product_ns(n_states: int) -> float:
    return _PRODUCT_NS + n_states**2 * (_MADE_NS + n_states * _TERM_NS)


def _cheapest(lengths: Array, n_states: int) -> tuple[float, int]:
    """Give the nanoseconds of the recursion, and the size of piece with which it takes them."""
    longest, n_items = int(lengths.max()), int(lengths.sum())
    vectors = n_items * (_VECTOR_NS + n_states * (_STATE_NS + n_states * _READ_NS))
    size = math.isqrt(longest // 2) + 1  # a piece is gone through twice, and the pieces once
    products = n_items * _PIECE_SHARE * _product_ns(n_states)
    in_pieces = products + (2 * size + longest / size) * 2 * _STEP_NS
    return min((vectors + longest * _STEP_NS, longest), (vectors + in_pieces, size))


def _distinct(lefts: Array, rights: Array) -> tuple[Join, Array]:
    radix = int(rights.max()) + 1
    # Left alone, pandas sizes its hash table for all pairs, though few may be distinct.
    most = min(len(lefts), (int(lefts.max()) + 1) * radix)
    places, keys = pd.factorize(lefts * radix + rights, size_hint=most)
    return Join(*np.divmod(keys, radix)), places


def _pairs(items: Array, lengths: Array, identity: int) -> tuple[Join, Array, Array]:
    """Pair neighbours, an odd one out with the identity. Also give the new items and lengths."""
    padded = np.insert(items, np.cumsum(lengths)[lengths % 2 == 1], identity)
    return *_distinct(padded[::2], padded[1::2]), (lengths + 1) // 2
