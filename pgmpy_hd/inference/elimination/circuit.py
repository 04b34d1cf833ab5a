"""A junction tree compiled for one case at a time: an arithmetic circuit (Darwiche 2003).

With a single case, the time goes into calls of NumPy and not into arithmetic. So all cliques at one
height of the tree make one *layer*, which works on a vector of tables and messages by index:

    cells[c] = product over t of values[inputs[t, c]],        message[e] = sum of the cells of entry e.

The way back shares each entry's belief among its cells, and adds those to the inputs, as in `plan`.
These are probabilities, and not their logarithms. A pass that loses digits to underflow says so, and
the caller then takes one of the ways that use logarithms.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from pgmpy_hd.arrays import Array, ragged_range, spans_of, starts_of
from pgmpy_hd.inference.elimination.factors import Factors
from pgmpy_hd.inference.elimination.junction_tree import order_within
from pgmpy_hd.inference.elimination.order import BucketTree

MAX_CELLS = 2**22  # beyond them, slicing the tables at the findings is the better way
_BYTES_PER_INPUT = 48  # its index and its value, and its share of the cells and messages
_INPUTS_PER_LAYER = 1500  # take as long as the calls of one layer
_SECOND_TRY = 2000  # inputs a variable, above which a few passes repay trying another order
SAFE = 1e-250  # beside a probability above this, what underflow takes is far below rounding
_TINY = np.finfo(float).tiny


@dataclass(eq=False)
class _Factor:
    """A table, or the message of a clique: the product of its ``parts``, summed to its ``scope``."""

    scope: tuple[int, ...]  # variables by their rank in the order; the last changes fastest
    parts: list["_Factor"] = field(default_factory=list)
    start: int = 0  # in the vector

    def __post_init__(self) -> None:
        self.height: int = 1 + max((part.height for part in self.parts), default=-1)
        self.clique = _variables(self.parts)

    def by_first_variable(self) -> list[tuple[int, Self]]:
        return [(min(self.scope), self)] if self.scope else []


def _variables(factors: Iterable[_Factor]) -> tuple[int, ...]:
    return tuple(sorted({variable for factor in factors for variable in factor.scope}))


class _Layer(NamedTuple):
    span: slice  # of the vector: a 1 to pad with, and then all that the layer reads
    inputs: Array  # (parts, cells), as positions in the span
    entries: Array  # by cell: its entry among the layer's messages
    outputs: Array  # by entry: its position in the vector
    shares: sparse.csr_array  # (span, cells): marks the inputs of each cell


class _Compiler:
    """Groups the buckets into cliques, and those into layers."""

    def __init__(self, factors: Factors, order: list[int]) -> None:
        rank = {variable: place for place, variable in enumerate(order)}
        self._cards = factors.cards[order].tolist()
        self.tables = [_Factor(tuple(rank[v] for v in scope)) for scope in factors.scopes]
        buckets, self.roots = BucketTree[_Factor](range(len(order))), list[_Factor]()
        buckets.add(*self.tables)
        for _, parts in buckets:
            message = _Factor(_variables(parts)[1:], self._paired(self._absorbed(parts)))
            buckets.add(message)
            self.roots += [] if message.scope else [message]
        self.groups = list(self._groups())
        self.work = sum(len(g[0].parts) * sum(self.size(f.clique) for f in g) for g in self.groups)

    def size(self, variables: Iterable[int]) -> int:
        return math.prod(map(self._cards.__getitem__, variables))

    def _work(self, parts: list[_Factor]) -> int:
        return len(parts) * self.size(_variables(parts))

    def _absorbed(self, parts: list[_Factor]) -> list[_Factor]:
        """Take in the highest cliques below, while that costs less than the layer that it may save."""
        while (below := max(parts, key=lambda part: part.height)).parts:
            merged = [*(part for part in parts if part is not below), *below.parts]
            extra = self._work(merged) - self._work(parts) - self._work(below.parts)
            if extra > _INPUTS_PER_LAYER / 8:
                break
            parts = merged
        return parts

    def _paired(self, parts: list[_Factor]) -> list[_Factor]:
        """Multiply the small parts of a large clique with each other first."""
        n_cells, small, rest = self.size(_variables(parts)), list[_Factor](), list[_Factor]()
        if n_cells < _INPUTS_PER_LAYER:
            return parts
        variables: set[int] = set()
        for part in sorted(parts, key=lambda part: self.size(part.scope)):
            if 2 * self.size(variables.union(part.scope)) <= n_cells:
                variables.update(part.scope)
                small.append(part)
            else:
                rest.append(part)
        return [_Factor(_variables(small), self._paired(small)), *rest] if small[1:] else parts

    def _groups(self) -> Iterator[list[_Factor]]:
        """Yield each layer's cliques. The first has the most parts, and the others are padded."""
        by_height, waiting = defaultdict(list), list(self.roots)
        while waiting:
            factor = waiting.pop()
            by_height[factor.height].append(factor)
            waiting += factor.parts
        for height in sorted(by_height.keys() - {0}):
            group, padding = list[_Factor](), 0
            for factor in sorted(by_height[height], key=lambda factor: -len(factor.parts)):
                if group:
                    padding += (len(group[0].parts) - len(factor.parts)) * self.size(factor.clique)
                if padding > _INPUTS_PER_LAYER:
                    yield group
                    group, padding = [], 0
                group.append(factor)
            yield group

    def places(self, factors: list[_Factor]) -> Array:
        """Give the positions in the vector of some factors' entries."""
        sizes = np.array([self.size(factor.scope) for factor in factors])
        return ragged_range(sizes, np.array([factor.start for factor in factors]))

    def layers(self) -> list[_Layer]:
        """Lay the vector out, with the roots first, and give the layers."""
        spans, end = [], len(self.roots)
        for place, root in enumerate(self.roots):
            root.start = place
        for group in self.groups:
            first, end = end, end + 1
            for part in (part for factor in group for part in factor.parts):
                part.start, end = end, end + self.size(part.scope)
            spans.append(slice(first, end))
        return list(map(self._layer, self.groups, spans))

    def _layer(self, group: list[_Factor], span: slice) -> _Layer:
        columns = spans_of([self.size(factor.clique) for factor in group])
        indices, n_entries = np.zeros((1 + len(group[0].parts), columns[-1].stop), np.intp), 0
        for factor, own in zip(group, columns, strict=True):
            members, n_cells = [factor, *factor.parts], 1
            block = indices[: len(members), own]
            block[:, 0] = [n_entries, *(part.start - span.start for part in factor.parts)]
            strides = {variable: [0] * len(members) for variable in factor.clique}
            for row, member in enumerate(members):
                for axis, variable in enumerate(member.scope):
                    strides[variable][row] = self.size(member.scope[axis + 1 :])
            for variable in reversed(factor.clique):  # each further state repeats the cells so far
                step = np.array(strides[variable])[:, None]
                runs = spans_of([n_cells] * self._cards[variable])
                for earlier, later in itertools.pairwise(runs):
                    np.add(block[:, earlier], step, out=block[:, later])
                n_cells = runs[-1].stop
            n_entries += self.size(factor.scope)
        inputs = indices[1:]
        starts = np.arange(0, inputs.size + 1, len(inputs), dtype=np.int32)
        shares = sparse.csc_array((np.ones(inputs.size), inputs.T.astype(np.int32).ravel(), starts))
        return _Layer(span, inputs, indices[0], self.places(group), shares.tocsr())


class Circuit:
    """Findings and beliefs are vectors over the states of all nodes; `rows` has each node's.

    It depends on the structure alone.
    """

    def __init__(self, factors: Factors, compiler: _Compiler) -> None:
        self._key, self._layers = self._key_of(factors), compiler.layers()
        self._n_roots, self._places = len(compiler.roots), compiler.places(compiler.tables)
        self.rows = spans_of(factors.cards.tolist())
        self._owners = np.arange(len(self.rows)).repeat(factors.cards)  # by state
        sizes = np.array([compiler.size(table.scope) for table in compiler.tables])
        self._cells, within = ragged_range(sizes, np.array(factors.offsets)), ragged_range(sizes)
        # By cell of a table: the state of the table's own variable, whose finding multiplies it.
        self._states = starts_of(factors.cards).repeat(sizes) + within % factors.cards.repeat(sizes)

    @staticmethod
    def _key_of(factors: Factors) -> object:
        return factors.scopes, factors.offsets, factors.cards.tolist()

    @classmethod
    def within(
        cls, factors: Factors, memory_limit: float, earlier: Self | None = None
    ) -> Self | None:
        """Compile a network unless it is too large. The ``earlier`` circuit is kept if it fits."""
        most = memory_limit / _BYTES_PER_INPUT
        if earlier and earlier._key == cls._key_of(factors):
            return earlier
        if (order := order_within(factors, min(most, MAX_CELLS))) is None:
            return None
        compiler = _Compiler(factors, order)
        large = compiler.work > _SECOND_TRY * len(order)
        if large and (order := order_within(factors, min(most, MAX_CELLS), last_first=True)):
            compiler = min(compiler, _Compiler(factors, order), key=lambda own: own.work)
        return cls(factors, compiler) if compiler.work <= most else None

    def cells(self, tables: Array) -> Array:
        """Give the tables as a pass takes them."""
        return tables[self._cells]

    def propagate(self, tables: Array, findings: Array) -> tuple[float, Array] | None:
        """Give log P(findings) and the beliefs, which are zeros if that is minus infinity.

        No finding may be above 1. The result is None if it was lost to underflow.
        """
        values, kept, underflows = np.ones(self._layers[-1].span.stop), [], []
        with np.errstate(under="call", call=lambda *_: underflows.append(True)):
            values[self._places] = tables * findings.take(self._states)
            for span, inputs, entries, outputs, _ in self._layers:
                cells = np.multiply.reduce(values[span].take(inputs))
                values[outputs] = message = np.bincount(entries, cells)
                kept.append((cells, message))
        roots = values[: self._n_roots].tolist()
        if min(roots) < SAFE and (underflows or min(roots)):
            return None
        if not min(roots):
            return -math.inf, np.zeros(len(findings))
        values[: self._n_roots] = 1  # from here on, the vector holds each entry's belief
        for span, _, entries, outputs, shares in reversed(self._layers):
            cells, message = kept.pop()
            cells *= (values.take(outputs) / np.maximum(message, _TINY)).take(entries)
            values[span] = shares @ cells
        beliefs: Array = np.bincount(self._states, values.take(self._places))
        beliefs /= np.bincount(self._owners, beliefs).take(self._owners)  # so that 1 is exact
        return sum(map(math.log, roots)), beliefs
