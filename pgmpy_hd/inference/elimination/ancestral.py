"""One query, by variable elimination without the barren nodes (Shachter 1986; Zhang and Poole 1994).

Only the ancestors of the targets and the findings take part, in an order that is found once. Variables
that never meet in a clique share an axis, so every product is one of NumPy's broadcasts.
"""

import functools
import itertools
import math
import operator
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.inference.elimination.circuit import MAX_CELLS, SAFE
from pgmpy_hd.inference.elimination.factors import Factors
from pgmpy_hd.inference.elimination.order import min_fill

_BYTES_PER_CELL = 24  # a product, the one before it and its sum


class _Layout(NamedTuple):
    """By variable. A set of variables is an integer, whose lowest bit is the first to be eliminated."""

    bits: list[int]
    axes: list[int]  # counted from the last, which is -1
    order: list[int]
    largest: float  # the cells of the largest clique


@functools.lru_cache(4)
def _layout(scopes: tuple[tuple[int, ...], ...], cards: tuple[int, ...]) -> _Layout | None:
    """Order the variables, and colour the chordal graph greedily from its end (Gavril 1972)."""
    cliques, n_cells, largest = [], 0, 1
    for variable, near in min_fill(scopes, np.array(cards), np.ones(len(cards)), MAX_CELLS):
        cliques.append((variable, near))
        size = math.prod(max(cards[v], 2) for v in (variable, *near))  # lest the axes run out
        largest = max(largest, size)
        if (n_cells := n_cells + size) > MAX_CELLS:
            return None
    bits, axes = [0] * len(cards), [0] * len(cards)
    for rank, (variable, near) in reversed(list(enumerate(cliques))):
        taken = {axes[other] for other in near}
        axes[variable] = next(axis for axis in itertools.count(-1, -1) if axis not in taken)
        bits[variable] = 1 << rank
    return _Layout(bits, axes, [variable for variable, _ in cliques], largest)


class AncestralElimination:
    """Holds each table with its variables on their axes."""

    def __init__(self, factors: Factors, tables: Array, layout: _Layout, max_cells: float) -> None:
        self._layout, self._cards, self._max_cells = layout, factors.cards.tolist(), max_cells
        self._children, self._first_axis = factors.children, min(layout.axes)
        self._tables: list[Array] = []
        self._scopes = [sum(layout.bits[v] for v in scope) for scope in factors.scopes]
        self._ancestors = self._scopes[:]
        for variable in factors.order:
            for parent in factors.scopes[variable]:
                self._ancestors[variable] |= self._ancestors[parent]
        for table, scope in enumerate(factors.scopes):
            cells = tables[factors.span(table)].reshape([self._cards[v] for v in scope])
            self._tables.append(_placed(cells, [layout.axes[v] for v in scope]))

    @classmethod
    def within(cls, factors: Factors, tables: Array, memory_limit: float) -> Self | None:
        """Give None if the network is too large."""
        layout = _layout(tuple(factors.scopes), tuple(factors.cards.tolist()))
        most = min(MAX_CELLS, memory_limit / _BYTES_PER_CELL)
        return cls(factors, tables, layout, most) if layout else None

    def joint(
        self, targets: list[int], states: Mapping[int, int], likelihoods: Mapping[int, Array]
    ) -> Array | None:
        """Give P(targets | findings), with an axis for each; None if it is too large or underflows.

        ``states`` are the sure findings, which no target has, and ``likelihoods`` the others.
        """
        bits, axes, order, largest = self._layout
        shape = [self._cards[target] for target in targets]
        if largest * math.prod(max(card, 2) for card in shape) > self._max_cells:
            return None
        tables, free = self._tables[:], -1
        for variable, state in states.items():
            free ^= bits[variable]
            index: Any = (..., slice(state, state + 1), *[slice(None)] * (-1 - axes[variable]))
            for table in (variable, *self._children[variable]):
                tables[table] = tables[table][index]
        for variable, likelihood in likelihoods.items():
            tables[variable] = tables[variable] * _placed(likelihood, [axes[variable]])
        first = self._first_axis - len(targets)
        for axis, (target, card) in enumerate(zip(targets, shape, strict=True), first):
            # The identity hands the target's states to an axis that is never summed.
            tables[target] = tables[target] * _placed(np.eye(card), [axis, axes[target]])
        asked = map(self._ancestors.__getitem__, (*targets, *states, *likelihoods))
        left = functools.reduce(operator.or_, asked)
        buckets: dict[int, tuple[int, Array]] = {}  # by first variable: the product so far
        hidden = []
        while left:
            variable, left = order[(left & -left).bit_length() - 1], left & (left - 1)
            _multiply(buckets, self._scopes[variable] & free, tables[variable])
            hidden += [] if variable in states else [variable]
        for variable in hidden:
            scope, cells = buckets.pop(bits[variable])
            message = np.add.reduce(cells, axes[variable], keepdims=True)
            _multiply(buckets, scope ^ bits[variable], message)
        joint = buckets[0][1].reshape(shape)
        return joint / total if (total := joint.sum()) > SAFE else None


def _multiply(buckets: dict[int, tuple[int, Array]], scope: int, cells: Array) -> None:
    """Put a factor into the bucket of its first variable; that of no variable is 0."""
    if earlier := buckets.get(first := scope & -scope):
        scope, cells = scope | earlier[0], cells * earlier[1]
    buckets[first] = scope, cells


def _placed(cells: Array, axes: list[int]) -> Array:
    """Move an array's axes to these places, counted from the last, among new ones of length 1."""
    shape = [1] * -min(axes)
    for axis, length in zip(axes, cells.shape, strict=True):
        shape[axis] = length
    in_order = cells.transpose(sorted(range(len(axes)), key=axes.__getitem__))
    return np.ascontiguousarray(in_order).reshape(shape)
