"""A wide noisy gate as factors: a chain (Heckerman and Breese 1996), or a product (Heckerman 1989).

In a noisy MAX, the state of each parent, and a leak, draws a *level* by its own distribution, a *term*,
and the node takes the highest (see `tables/gate_shape.py`). A *wide* gate has so many parents that a
table would be slow, so its cells are its terms. `rising` lists the node's states by level, and an *idle*
term always draws the lowest.

The chain has a hidden *link* for each parent. The first link is the level that the leak draws; each
parent raises its link to the level that it draws itself, which gives the next; after the last parent
that is the gate's node. So all its tables are cut from one array, which two steps derive from the terms
at the start of every plan:

    raising[t, a, b] = log P(max(a, draw of term t) = b),        shape (terms, states, states).

Its diagonal is log P(draw of t <= a). A case that shows the node and its parents needs no chain: their
diagonals add up to log F(l) = log P(node <= l | parents), and P(node = l | parents) = F(l) - F(l - 1).
A missing parent does not stand in the way if it is *lone*, a root with no other child: it gets one more
term, the mixture of its own under its table.
"""

import itertools
from collections.abc import Container, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pgmpy_hd.arrays import LOG_ZERO, Array, ragged_range, ratio, rows_at, safe_log, starts_of
from pgmpy_hd.cases.coded import MISSING, Cases, code_type
from pgmpy_hd.cases.masks import Mask, count_true
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.inference.elimination.plan import (
    BYTES_PER_STEP,
    BYTES_PER_TABLE,
    FLOAT,
    INDEX,
    Claim,
)
from pgmpy_hd.inference.elimination.sliced import SparseStep, cell_matrix
from pgmpy_hd.inference.semirings import Posterior, Semiring
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.tables.gate_shape import log_at_most, log_levels, share_at_level

# Far below the zeros of the terms, so that it is one of those that an impossible case is said to meet.
_NEVER = 2.0**20 * LOG_ZERO
_NO_CASES = np.zeros(0, dtype=int)


class WideGate:
    """One gate's chain. Its links are the variables from ``first_link`` on, with the node's states."""

    def __init__(self, network: FlatNetwork, node: int, first_link: int | None, start: int) -> None:
        """Its derived tables lie from ``start`` on, in a plan's vector. None stands for no links."""
        self.node, self.parents = node, np.array(network.scopes[node][:-1])
        self.links = (
            [] if first_link is None else [*range(first_link, first_link + len(self.parents))]
        )
        self.rising, self.idle = np.array(network.rising(node)), network.idle(node)
        self.first_terms = starts_of(network.cards[self.parents])
        lone = [len(network.scopes[p]) == len(network.children[p]) == 1 for p in self.parents]
        self.is_lone, self.leak = np.array(lone), len(self.idle) - 1
        self.mixtures = self.leak + np.cumsum(lone)  # by lone parent: its mixture's term
        terms = self._terms_step(network, start)
        self.steps = [terms, self._raising_step(terms.message)]
        raising, n_states = self.steps[-1].message, len(self.rising)
        self.raising = np.arange(raising.start, raising.stop).reshape(-1, n_states, n_states)

    def tables(self) -> Iterator[tuple[tuple[int, ...], int]]:
        """Yield the scope and the offset of the table of each link, and then the node's."""
        chain = [*self.links, self.node]
        yield (chain[0],), self.raising.item(self.leak, self.rising[0], 0)
        for place, parent in enumerate(self.parents[: len(self.links)].tolist()):
            yield (
                (parent, *chain[place : place + 2]),
                self.raising.item(self.first_terms[place], 0, 0),
            )

    def link_codes(self, cases: Cases) -> Array:
        """Where the node is at its first level, every link is known to be there too."""
        codes = cases.codes[self.node]
        known = np.where(codes == self.rising[0], codes, MISSING).astype(codes.dtype)
        return np.broadcast_to(known, (len(self.links), len(cases)))

    def _terms_step(self, network: FlatNetwork, start: int) -> SparseStep:
        """Give log P(term t draws level l), (terms, levels). It sums out the lone parents' states."""
        lone, n_levels = self.parents[self.is_lone], len(self.rising)
        cards, own, n_terms = network.cards[lone], np.arange(self.leak + 1), self.mixtures[-1] + 1
        states = ragged_range(cards)
        # One source for each term of the gate's own, and one for each state of each lone parent.
        sources = np.append(own, ragged_range(cards, self.first_terms[self.is_lone]))
        terms = np.append(own, np.repeat(self.mixtures[self.is_lone], cards) + n_terms * states)
        cells = n_levels * terms[:, None] + np.arange(n_levels)
        constants = np.full((cards.max(initial=1), n_terms * n_levels), _NEVER)
        idle = self.idle[sources]
        constants.flat[cells[~idle]] = constants.flat[cells[idle, 0]] = 0
        drawn = network.offsets[self.node] + n_levels * sources[~idle, None] + self.rising
        weights = ragged_range(cards, network.offsets[lone]).repeat(n_levels)
        inputs, columns = np.unique(np.append(drawn, weights), return_inverse=True)
        ones = np.ones(len(columns)), (np.append(cells[~idle], cells[len(own) :]), columns)
        matrix = sparse.csr_array(ones, (constants.size, len(inputs)))
        message = slice(start, start + n_terms * n_levels)
        return SparseStep(None, message, _NO_CASES, _NO_CASES, inputs, matrix, constants)

    def _raising_step(self, terms: slice) -> SparseStep:
        """Give ``raising``. It sums out the level that the term draws."""
        inputs, n_levels = np.arange(terms.start, terms.stop), len(self.rising)
        levels, drawn = np.argsort(self.rising), np.arange(n_levels)[:, None, None]
        allowed = (np.maximum(drawn, levels[:, None]) == levels).reshape(n_levels, -1)
        constants = np.tile(np.where(allowed, 0, _NEVER), len(inputs) // n_levels)
        columns = np.arange(0, len(inputs), n_levels).repeat(n_levels**2)
        matrix = cell_matrix(columns, np.array(1), np.ones_like(columns), n_levels, len(inputs))
        message = slice(terms.stop, terms.stop + len(columns))
        return _RaisingStep(
            None, message, _NO_CASES, _NO_CASES, inputs, matrix, constants, rising=self.rising
        )


@dataclass(kw_only=True)
class _RaisingStep(SparseStep):
    rising: Array

    def forward(self, values: Array, semiring: Semiring) -> Posterior:
        """The diagonal is redone by the gate's formula, for the digits that a difference needs."""
        posterior, n_levels = super().forward(values, semiring), len(self.rising)
        at_most = log_at_most(np.exp(values[self.inputs]).reshape(-1, n_levels))
        values[self.message].reshape(-1, n_levels, n_levels)[:, self.rising, self.rising] = at_most
        return posterior

    def backward(self, counts: Array, totals: Array) -> None:
        """A difference can leave a count of zero just below it."""
        totals[self.inputs] = np.maximum(self._transposed @ counts.ravel(), 0)


class _DifferenceStep(SparseStep):
    """Its two states are log F(l - 1) and log F(l). As the first is subtracted, its counts are negative."""

    def forward(self, values: Array, semiring: Semiring) -> Posterior:
        below, at_most = self.cells(values)
        share = share_at_level(at_most, below)
        values[self.message], ones = at_most + safe_log(share), np.ones(len(share))
        return Posterior(ratio(np.array([share - 1, ones]), share), ones)


class GateProduct:
    """The `Shortcut` for a gate, by Heckerman's quickscore for one finding.

    It cannot draw, nor tell which zero makes a case impossible.
    """

    def __init__(self, gate: WideGate, targets: Container[int]) -> None:
        self._gate, self.widest = gate, [gate.node]
        may_miss = gate.is_lone & [parent not in targets for parent in gate.parents]
        self._needed, self._lone = (gate.parents[own].tolist() for own in (~may_miss, may_miss))
        self.tables = [gate.node, *gate.links, *self._lone]
        # Most of a case's bytes are only for planning, so a pass stays in the cache on far more.
        self.overhead = 8 * BYTES_PER_STEP + BYTES_PER_TABLE * len(self.tables)
        # By parent: one of its idle states, which add nothing to a product, or else no state at all.
        marks, spans = gate.idle.tolist(), itertools.pairwise([*gate.first_terms, gate.leak])
        idle = [[*marks[start:stop], True].index(True) for start, stop in spans]
        self._idle_codes = np.array([*idle, MISSING], code_type(max(idle)))[:, None]
        self._scope = np.append(gate.parents, gate.node)

    def takes(self, chunk: Cases, relevant: Mask | None = None) -> Array:
        def least(nodes: list[int]) -> Array:
            return np.asarray(chunk.codes[rows_at(nodes)].min(axis=0, initial=0))

        return (least([self._gate.node, *self._needed]) >= 0) & (least(self._lone) >= MISSING)

    def bytes(self, claim: Claim) -> tuple[Array, Array]:
        n_terms = count_true(claim.chunk.codes[self._scope] != self._idle_codes)[claim.cases]
        return INDEX * n_terms + 4 * FLOAT, 10 * INDEX * n_terms + 4 * len(self.tables)

    def steps(self, claim: Claim, start: int) -> Iterator[SparseStep]:
        """Its cases go by their number of terms, as rows of one length triple a product's speed."""
        gate, n_cases = self._gate, len(claim.cases)
        codes = claim.chunk.codes[self._scope]
        codes = codes if n_cases == codes.shape[1] else codes.take(claim.cases, axis=1)
        levels = np.argsort(gate.rising).astype(np.int32)[codes[-1]]
        codes[-1] = 0  # the node's row now stands for the leak
        # The terms that are not idle, first by parent and then, through a sparse matrix, by case.
        acting = np.flatnonzero(codes != self._idle_codes)
        firsts = n_cases * np.arange(len(codes) + 1)
        sizes, states = np.diff(pointers := acting.searchsorted(firsts)), codes.take(acting)
        terms = np.append(gate.first_terms, gate.leak).astype(np.int32).repeat(sizes) + states
        (missing,) = (states == MISSING).nonzero()
        terms[missing] = gate.mixtures[acting[missing] // n_cases]
        rows = acting - firsts[:-1].repeat(sizes)
        in_force = sparse.csc_array((terms, rows, pointers), (n_cases, len(codes))).tocsr()
        order = np.diff(in_force.indptr).astype(np.int16).argsort(kind="stable")
        in_force, cases, levels = in_force[order], claim.cases[order], levels[order]
        n_terms = np.diff(in_force.indptr)
        below = len(gate.rising) * in_force.data + np.maximum(levels - 1, 0).repeat(n_terms)
        diagonal = gate.raising[:, gate.rising, gate.rising].ravel()
        matrix = cell_matrix(below, np.repeat(levels > 0, n_terms), n_terms, 2, len(diagonal))
        constants = LOG_ZERO * np.outer([1, 0], levels == 0)  # nothing lies below the first level
        message = slice(start, start + n_cases)
        yield _DifferenceStep(None, message, cases, np.arange(n_cases), diagonal, matrix, constants)

    def constants(self, claim: Claim) -> float:
        return 0.0


def check_can_maximize(network: FlatNetwork, cases: Cases) -> None:
    """The most probable path along a chain need not pass the most probable states of the network."""
    for gate in network.gates:
        if (gaps := (cases.codes[list(network.scopes[gate])] < 0).any(axis=0)).any():
            raise InputError(
                f"The most probable completion of {cases.name(int(gaps.argmax()))} needs "
                f"the whole table of {shown(network.nodes[gate])}, which is too large. "
                'Use method="draw", or beliefs.'
            )


def gate_rows(network: FlatNetwork, tables: Array, node: int, parents: Array) -> Array:
    """Give the rows, (cases, states), for some states of the parents, (parents, cases)."""
    rising, firsts = network.rising(node), starts_of(network.cards[list(network.scopes[node][:-1])])
    terms = log_at_most(network.rows(tables, node)[:, rising])
    at_most = terms[-1] + sum(
        terms[first + own] for first, own in zip(firsts, parents, strict=True)
    )
    return np.exp(log_levels(at_most))[:, np.argsort(rising)]
