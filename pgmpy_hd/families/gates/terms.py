"""A noisy gate as its terms: what each state of each parent, and the leak, draws on its own."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import ClassVar, Self

import numpy as np

from pgmpy_hd.arrays import Array, ratio, safe_log
from pgmpy_hd.families.bound import BoundByFormula
from pgmpy_hd.learning.parametric.formula import Formula
from pgmpy_hd.tables.dirichlet_cpd import (
    batches_of,
    experience_of,
    set_batches,
    set_share,
    share_of,
)
from pgmpy_hd.tables.gate_cpd import GateCPD
from pgmpy_hd.tables.gate_shape import Gate, GateShape, log_at_most, log_levels
from pgmpy_hd.tables.joint_law import Loadings, Share
from pgmpy_hd.tables.parametric_cpd import (
    ParametricCPD,
    experts_weight_of,
    learned_rows_of,
    parametric_cpd,
)
from pgmpy_hd.tables.shape import TableShape
from pgmpy_hd.tables.tabular import rows_of

NEAR_BOUND = 1e-12  # a probability of exactly 0 or 1 could never move again
_ZERO, _ONE = -2, -1

# For each state of the node, lowest first: i for the value i, and n + i for its complement.
Term = tuple[int, ...]


class BoundNoisyGate(BoundByFormula):
    """A gate that is learned by its terms if its table is large."""

    has_terms: ClassVar[bool] = True

    @property
    def takes_lowest(self) -> bool:
        """Whether the node is the lowest level that is drawn, and not the highest."""
        return bool(self.family._takes_lowest)

    @abstractmethod
    def table_formula(self) -> Formula: ...

    @abstractmethod
    def terms(self) -> list[Term | None]:
        """Give a term for each row of the ranked `GateShape`; None for an idle state."""

    @property
    def cpd_type(self) -> type[ParametricCPD]:
        return ParametricCPD if self.shape.is_whole else GateCPD

    @cached_property
    def formula(self) -> Formula:
        if self.shape.is_whole:
            return self.table_formula()
        n_states = len(self.shape.states)
        idle = (_ONE, *[_ZERO] * (n_states - 1))[:: -1 if self.takes_lowest else 1]
        partly_held = any(len(part) < n_states for part in self.vector.transform.distributions)
        return _TermsFormula(tuple(term or idle for term in self.terms()), not partly_held)

    def check(self) -> None:
        BoundByFormula.check(self._by_terms())

    def says_the_same(self, other: Self) -> bool:
        return BoundByFormula.says_the_same(self._by_terms(), other._by_terms())

    def _by_terms(self) -> Self:
        """Give the gate without its table, which says no more than the terms and may be huge."""
        return self._laid_out(GateShape) if self.shape.is_whole else self

    def _laid_out(self, kind: type[TableShape]) -> Self:
        shapes = (kind(s.variable, s.states, s.parents) for s in (self.shape, self.ranked))
        twin = type(self)(self.family, *shapes)
        twin.vector = self.vector
        return twin

    def expanded(self, cpd: GateCPD) -> ParametricCPD:
        """Build the whole table of a gate that holds its terms."""
        rising = list(map(self.shape.states.index, self.gate().rising))
        *by_parent, leak = self._by_parent(log_at_most(rows_of(cpd)[:, rising]))
        at_most = reduce(
            lambda rows, own: (rows[:, None] + own).reshape(-1, len(rising)), by_parent, leak
        )
        rows = np.exp(log_levels(at_most))[:, np.argsort(rising)]
        learned = None if learned_rows_of(cpd) is None else rows
        worth, experts = map(self._by_row, (experience_of(cpd), experts_weight_of(cpd)))
        whole = parametric_cpd(self._laid_out(TableShape), rows, worth, learned, experts)
        set_batches(whole, batches_of(cpd))
        if share := share_of(cpd):  # it goes by the terms, so only the fact of its loss is kept
            set_share(whole, Share(share.law, share.slot, np.arange(rows.size), Loadings()))
        return whole

    def _by_parent(self, by_term: Array) -> list[Array]:
        """Split into each parent's part, and last the leak's."""
        return np.split(by_term, np.cumsum(self.shape.cards[:-1], dtype=int))

    def _by_row(self, experience: Array | None) -> Array | None:
        """Share the leak's experience, which every case adds to, as if the parents were independent."""
        if experience is None:
            return None
        (*by_parent, total), idle, shares = self._by_parent(experience), self.gate().idle, []
        for (parent, states), own in zip(self.shape.parents.items(), by_parent, strict=True):
            # Idle states count no cases, so they get those that are left.
            marks = np.array([state in idle[parent] for state in states])
            own = own + marks * np.maximum(total - own.sum(), 0) / max(1, marks.sum())
            shares.append(ratio(own, own.sum()))
        return np.ravel(reduce(np.outer, shares, total))

    def gate(self) -> Gate:
        terms = iter(self.terms())
        idle = {
            parent: tuple(state for state in states if next(terms) is None)
            for parent, states in self.ranked.parents.items()
        }
        return Gate(self.ranked.states[:: -1 if self.takes_lowest else 1], idle)


@dataclass(frozen=True)
class _TermsFormula(Formula):
    """Each cell is a value, its complement, 0 or 1. ``ranks`` holds the numbers of terms."""

    terms: tuple[Term, ...]
    has_closed_form: bool

    @cached_property
    def _sources(self) -> Array:
        return np.array(self.terms)

    def _entries(self, values: Array) -> Array:
        return np.hstack([values, 1 - values, np.broadcast_to([0, 1], (len(values), 2))])

    def tallies(self, values: Array, counts: Array, ranks: Array) -> tuple[Array, Array]:
        n_values = values.shape[1]
        size = 2 * n_values + 2
        sources = self._sources[ranks[:, 0]].ravel() % size
        sums = np.array([np.bincount(sources, cells.ravel(), size) for cells in counts])
        return sums[:, :n_values], sums[:, n_values:-2]

    def log_tables(self, values: Array, ranks: Array, softness: float = 0.0) -> Array:
        return safe_log(self._entries(values))[:, self._sources[ranks[:, 0]]]

    def scores(self, values: Array, ranks: Array, softness: float = 0.0) -> tuple[Array, Array]:
        sources, n_values = self._sources[ranks[:, 0]], values.shape[1]
        rows, states = (sources >= 0).nonzero()
        complemented, places = np.divmod(sources[rows, states], n_values)
        derivatives = np.zeros((len(values), *sources.shape, n_values))
        cells = self._entries(values)[:, sources[rows, states]]
        derivatives[:, rows, states, places] = ratio(1 - 2 * complemented, cells)
        return self.log_tables(values, ranks), derivatives

    def closed_form(self, values: Array, counts: Array, ranks: Array) -> Array | None:
        if not self.has_closed_form:
            return None
        row_totals = np.broadcast_to(counts.sum(axis=2, keepdims=True), counts.shape)
        hits, trials = (self.tallies(values, c, ranks)[0] for c in (counts, row_totals))
        return np.clip(ratio(hits, trials, values), NEAR_BOUND, 1 - NEAR_BOUND)
