"""A junction tree (Lauritzen and Spiegelhalter 1988), for cases whose findings are all likelihoods.

No table is sliced, so such cases share one shape and the tree is compiled once, before any is seen.
A node's belief is the count that the way back gives to its finding (Darwiche 2003).
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from pgmpy_hd.arrays import Array, keep_in_heap, spans_of
from pgmpy_hd.inference.elimination.dense import (
    DenseStep,
    Message,
    Scope,
    Term,
    Variable,
    cliques_of,
    lay_out,
    n_profiles,
)
from pgmpy_hd.inference.elimination.factors import Factors
from pgmpy_hd.inference.elimination.order import min_fill
from pgmpy_hd.inference.elimination.plan import Plan, SumProduct
from pgmpy_hd.networks.flat import FlatNetwork

_BYTES_PER_CELL = 32  # a cell, and its share of the messages, their counts and the temporaries
_BYTES_PER_CLIQUE = 2**18  # enough to hide Python's overhead
_CACHED_BYTES = 2**25  # larger chunks only leave the processor's cache


@dataclass(eq=False)
class _Table(Term):
    """A whole table, which is the same in every case."""

    cells: Array  # by profile
    has_counts: ClassVar[bool] = False

    def logs(self, values: Array, step: DenseStep) -> Array:
        return values.take(self.cells)


def order_within(factors: Factors, max_cells: float, last_first: bool = False) -> list[int] | None:
    """Order all variables, giving up once the cliques have too many cells: a dense network takes long.

    Of variables that min-fill finds equally good, the first is taken, or with ``last_first`` the last.
    """
    flip = range(len(factors.cards))[:: -1 if last_first else 1]
    scopes = [tuple(flip[variable] for variable in scope) for scope in factors.scopes]
    cards, order, n_cells = factors.cards[flip], [], 0.0
    for variable, near in min_fill(scopes, cards, np.ones(len(cards)), max_cells):
        order.append(flip[variable])
        if (n_cells := n_cells + cards[[variable, *near]].prod(dtype=float)) > max_cells:
            return None
    return order


class JunctionTree:
    """Findings and beliefs have a row for each state of each node; `rows` has each node's."""

    def __init__(self, factors: Factors, order: list[int], memory_limit: float) -> None:
        self._factors, self.rows = factors, spans_of(factors.network.cards.tolist())
        variables = {v: Variable(rank, v, factors.cards.item(v)) for rank, v in enumerate(order)}
        findings = [Message(Scope([variables[node]])) for node in range(len(self.rows))]
        tables = []
        for table, scope in enumerate(factors.scopes):
            own, span = [variables[v] for v in scope], factors.span(table)
            cells = np.arange(span.start, span.stop).reshape([v.n_states for v in own])
            tables.append(
                _Table(Scope(own), cells.transpose([*map(own.index, sorted(own))]).ravel())
            )
        self._cliques = list(cliques_of([*tables, *findings]))
        self._n_rows = lay_out([*findings, *(clique.message for clique in self._cliques)])
        self._root_rows = np.array(
            [c.message.first_row for c in self._cliques if not c.message.scope]
        )
        n_bytes = _BYTES_PER_CELL * sum(n_profiles(clique.scope) for clique in self._cliques)
        efficient = max(_CACHED_BYTES, _BYTES_PER_CLIQUE * len(self._cliques), n_bytes)
        self.cases_at_once = int(min(memory_limit, efficient) // n_bytes)
        keep_in_heap(n_bytes * self.cases_at_once)

    @classmethod
    def within(
        cls, network: FlatNetwork, memory_limit: float, cells_per_node: float
    ) -> Self | None:
        """Give None if one case passes either limit."""
        factors = Factors(network)
        most = min(memory_limit / _BYTES_PER_CELL, cells_per_node * len(factors.cards))
        order = order_within(factors, most)
        return None if order is None else cls(factors, order, memory_limit)

    def beliefs(self, log_tables: Array, log_findings: Array) -> Array:
        """Give the shape (rows, cases), from findings of that shape: zeros where there is none."""
        start, n_cases = self._factors.size, log_findings.shape[1]
        cases, findings = np.arange(n_cases), slice(start, start + log_findings.size)
        steps = [DenseStep(clique, cases, start, {}) for clique in self._cliques]
        roots = (start + n_cases * self._root_rows[:, None] + cases).ravel()
        plan = Plan(
            self._factors.shared_steps,
            steps,
            start + self._n_rows * n_cases,
            findings,
            log_findings.ravel(),
            roots,
            np.tile(cases, len(self._root_rows)),
            np.zeros(n_cases),
        )
        return SumProduct(plan, log_tables).counts()[findings].reshape(log_findings.shape)
