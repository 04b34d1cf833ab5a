"""The score and the information of parameters that a fit lacks: those of a table, by a new parent.

A *direction* moves one table's logarithms as one of the fit's coordinates does. With a new parent Z,
it has a parameter for each state k, whose complete-data score is 1[Z = k] s. Each case is cloned for
the states that it leaves open, with its beliefs p[k] as weights. For the clones' expected scores
s[k], and the information I[k] of all clones in state k, Louis's (1982) identity gives

    information[k, l] = 1[k = l] (I[k] - sum of p[k] s[k] s[k]') + sum of p[k] p[l] s[k] s[l]'.

So one pass over the cases serves all the children of one parent.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from pgmpy_hd.arrays import Array, slabs
from pgmpy_hd.cases.coded import Cases
from pgmpy_hd.inference.answers import Answers
from pgmpy_hd.inference.local import LocalEngine
from pgmpy_hd.learning.information import missing_information
from pgmpy_hd.learning.rows import Rows
from pgmpy_hd.networks.flat import FlatNetwork

_NEGLIGIBLE = 1e-10  # a belief that gets no clone


def fitted_counts(network: FlatNetwork, tables: Array, counts: Array) -> Array:
    """Share out each row's counts as its table does. All have the shape (cells,)."""
    return tables * Rows(network.row_widths).sums(counts)


def complete_information(jacobian: sparse.csr_array, fitted: Array) -> sparse.csr_array:
    """Give Fisher's information if the counts were observed: J' diag(fitted) J."""
    return sparse.csr_array(jacobian.T @ sparse.diags_array(fitted) @ jacobian)


class Directions:
    """The fit's Jacobian is ``matrix @ of_fit``: (cells, directions) by (directions, coordinates)."""

    def __init__(
        self, network: FlatNetwork, tables: Array, jacobian: sparse.csr_array, held: Iterable[int]
    ) -> None:
        """The ``held`` tables get a direction for each cell."""
        free = [_of_cells(network, tables, node) for node in held]
        entries = sparse.hstack([jacobian, *free], "coo")
        entries.eliminate_zeros()
        nodes = np.searchsorted(network.offsets, entries.row, side="right") - 1
        keys, columns = np.unique(nodes * entries.shape[1] + entries.col, return_inverse=True)
        owners, sources = np.divmod(keys, max(1, entries.shape[1]))
        self.size, self._starts = len(keys), np.searchsorted(owners, range(len(network.nodes) + 1))
        shape = network.size, self.size
        self.matrix = sparse.csr_array((entries.data, (entries.row, columns)), shape)
        self.of_fit = sparse.eye_array(entries.shape[1], jacobian.shape[1], format="csr")[sources]

    def span(self, node: int) -> slice:
        return slice(self._starts[node], self._starts[node + 1])


def _of_cells(network: FlatNetwork, tables: Array, node: int) -> sparse.csr_array:
    """Differentiate the network's log tables by the logits of one table's cells."""
    blocks = [(np.eye(len(row)) - row) * (row > 0) for row in network.rows(tables, node)]
    rows = sparse.eye_array(network.size, format="csc")[:, network.span(node)]
    return sparse.csr_array(rows @ sparse.block_diag(list(map(sparse.coo_array, blocks))))


class Extension:
    """Some children's directions by the K states of one parent. A child has q, and the network m."""

    def __init__(
        self, answers: Answers, directions: Directions, parent: int, children: Iterable[int]
    ) -> None:
        self._answers, self._directions, self._parent = answers, directions, parent
        cases, n_states = answers.cases, answers.network.cards[parent]
        self._beliefs = (cases.codes[parent][:, None] == np.arange(n_states)).astype(float)
        if len(open_ := np.flatnonzero(cases.codes[parent] < 0)):
            (self._beliefs[open_],) = replace(answers, cases=cases.take(open_)).beliefs([parent])
        self._beliefs[self._beliefs < _NEGLIGIBLE] = 0
        self.shares = cases.weights @ self._beliefs / cases.weights.sum()
        self.scores = np.zeros((n_states, directions.size))
        self.with_all = np.zeros((n_states, directions.size, directions.size))  # summed over l
        self.fitted = np.zeros((n_states, answers.network.size))  # see `fitted_counts`
        self.n_clones, self.is_complete = np.count_nonzero(self._beliefs), not len(open_)
        for state in np.flatnonzero(self.shares).tolist():
            self._add_state(state)
        spans = {child: directions.span(child) for child in children}
        # By child: (K q, K q).
        self.among = {c: linalg.block_diag(*self.with_all[:, s, s]) for c, s in spans.items()}
        for run in slabs(len(open_), n_states * directions.size + 1):
            self._add_between(open_[run], spans)

    def _engine(self, cases: Array, states: Array | int) -> LocalEngine:
        """Give the engine of these clones."""
        answers = self._answers
        clones: Cases = answers.cases.take(cases)
        clones.codes[self._parent] = states
        weights = clones.weights * self._beliefs[cases, states]
        return LocalEngine(answers.network, clones.weighted(weights), answers.options)

    def _add_state(self, state: int) -> None:
        """Enter the total score, and I[k]."""
        logs, matrix = self._answers.log_tables, self._directions.matrix
        engine = self._engine(np.flatnonzero(self._beliefs[:, state]), state)
        counts = engine.expect(logs)[1]
        self.scores[state] = counts @ matrix
        self.fitted[state] = fitted_counts(engine.network, np.exp(logs), counts)
        self.with_all[state] = complete_information(matrix, self.fitted[state]).toarray()
        if engine.unsettled().any():
            self.with_all[state] -= missing_information(engine, logs, matrix)
            self.is_complete = False

    def _clone_scores(self, cases: Array) -> tuple[Array, Array, Array]:
        """Give each clone's place among these cases, its state, and s: (clones, m)."""
        places, states = self._beliefs[cases].nonzero()
        engine = self._engine(cases[places], states)
        return places, states, engine.case_scores(self._answers.log_tables, self._directions.matrix)

    def _add_between(self, cases: Array, spans: dict[int, slice]) -> None:
        """Add the terms of the cases that leave the parent open."""
        scores = np.zeros((len(self.shares), len(cases), self._directions.size))
        places, states, scores[states, places] = self._clone_scores(cases)
        shared = scores * self._beliefs[cases].T[..., None]
        weighted = shared * self._answers.cases.weights[cases, None]
        self.with_all += weighted.mT @ (shared.sum(axis=0) - scores)
        for child, span in spans.items():
            self.among[child] += np.hstack(weighted[..., span]).T @ np.hstack(shared[..., span])
            self.among[child] -= linalg.block_diag(*weighted[..., span].mT @ scores[..., span])

    @cached_property
    def _clones(self) -> tuple[Array, Array, Array]:
        cases, states, scores = self._clone_scores(np.arange(len(self._beliefs)))
        return cases, states, scores * self._beliefs[cases, states, None]

    def by_case(self, child: int, of_child: Array, of_all: Array) -> Array:
        """Give the cases' unweighted scores, the child's times (K q, r) plus all times (m, r)."""
        (cases, states, scores), span = self._clones, self._directions.span(child)
        by_clone = scores @ of_all
        for state, factors in enumerate(np.split(of_child, len(self.shares))):
            by_clone[states == state] += scores[states == state, span] @ factors
        return np.add.reduceat(by_clone, np.flatnonzero(np.diff(cases, prepend=-1)))
