"""Slice potentials (Murphy 2002): each slice as a matrix between the states of the interface.

    M[i, j] = P(the slice's findings, outgoing state j | incoming state i).

The *outgoing* state is the joint state of the slice's unobserved interface variables, and the
*incoming* state is the previous slice's outgoing one. Matrices are padded with zeros to one size. An
*entry* (i, j) is the likelihood of one static case: the slice's findings, with the interface variables
of both slices set to states. Slices with the same findings have one *pattern*, and so one potential.
"""

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

from pgmpy_hd.arrays import LOG_ZERO, Array, ragged_range
from pgmpy_hd.cases.coded import FIRST_UNCERTAIN, MISSING, Cases
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.inference.elimination.batch import Elimination
from pgmpy_hd.inference.elimination.observed import observed_matrix
from pgmpy_hd.inference.engine import EngineOptions
from pgmpy_hd.inference.semirings import Semiring
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.sequences.coded import Sequences
from pgmpy_hd.sequences.template import checked_pair, names_of

# The code of an interface variable that is unobserved but relevant, as under a likelihood.
_HIDDEN = FIRST_UNCERTAIN


class SliceNetwork:
    """The static network of the entries: the template, with slice 1 hung from copies of the interface.

    A first slice is a case of the nodes (name, 0), and any other of (name, 1) and the copies, which
    are (name, -1). Those come last, so the template's flat layout is the start of this one's.

    `nodes`, (2, names), numbers the nodes (name, t). By interface variable, `interface` has its place
    among the names, `copies` its copy's number, and `cards` its number of states.
    """

    def __init__(self, template: FlatNetwork) -> None:
        for gate in template.gates:
            raise InputError(
                f"The {len(template.scopes[gate]) - 1} parents of {shown(template.nodes[gate])} make "
                "its table too large. In a dynamic network a noisy gate needs its table too. "
                "Give it fewer parents or states."
            )
        self.template, self.names = template, names_of(template.nodes)
        graph = nx.empty_graph(template.nodes, nx.DiGraph)
        for scope in template.scopes:
            *parents, node = (checked_pair(template.nodes[member]) for member in scope)
            graph.add_edges_from(((name, t if t == node[1] else -1), node) for name, t in parents)
        self.network = FlatNetwork(graph, {node: template.states[node[0], 0] for node in graph})
        self.network.row_roots, self.network.covariates = template.row_roots, template.covariates
        number = self.network.number
        self.interface = [row for row, name in enumerate(self.names) if (name, -1) in graph]
        self.copies = np.array([number[self.names[row], -1] for row in self.interface], dtype=int)
        self.nodes = np.array([[number[name, t] for name in self.names] for t in (0, 1)])
        self.cards = self.network.cards[self.copies]
        below = [nx.descendants(graph, self.network.nodes[node]) for node in self.copies]
        reaches = [[(name, 1) in nodes for name in self.names] for nodes in below]
        self._reaches = np.array(reaches, dtype=bool).reshape(len(self.interface), len(self.names))

    def outgoing(self, sequences: Sequences, always: bool = False) -> Array:
        """Give (interface variables, slices): what each slice passes on. A state, hidden, or missing.

        Unless it is ``always`` wanted, a variable is passed on only if a later finding lies below it.
        """
        codes = sequences.slices.codes[self.interface]
        wanted = np.ones(codes.shape, dtype=bool) if always else self._relevant(sequences)
        wanted[:, sequences.starts - 1] = False
        return np.where(wanted, np.where(codes < 0, _HIDDEN, codes), MISSING).astype(codes.dtype)

    def _relevant(self, sequences: Sequences) -> Array:
        lengths = sequences.lengths
        n_later = np.repeat(lengths, lengths) - ragged_range(lengths) - 1
        relevant = _reaching(self._reaches, sequences.slices.codes != MISSING, 1, n_later)
        reaches, lag = self._reaches[:, self.interface], 1  # each round looks twice as far ahead
        while (more := _reaching(reaches, relevant, lag, n_later) & ~relevant).any():
            relevant |= more
            reaches, lag = reaches @ reaches, 2 * lag
        return relevant


def _reaching(reaches: Array, marks: Array, lag: int, n_later: Array) -> Array:
    """Mark, (interface variables, slices), the ancestors of what is marked ``lag`` slices later.

    reaches[v, r]: v is an ancestor of row r of ``marks`` at that lag. ``n_later`` counts, by slice,
    the slices that follow in its sequence.
    """
    reaching = np.zeros((len(reaches), marks.shape[1]), dtype=bool)
    for row, reached in enumerate(reaches):
        reaching[row, :-lag] = marks[reached, lag:].any(axis=0)
    return reaching & (n_later >= lag)


class Patterns:
    """The distinct patterns of some sequences, as static `cases`. `numbers` has each slice's."""

    def __init__(
        self,
        layout: SliceNetwork,
        sequences: Sequences,
        outgoing: Array,
        incoming: Array | None = None,
    ) -> None:
        self.layout, slices = layout, sequences.slices
        if incoming is None:
            incoming = np.roll(outgoing, 1, axis=1)  # a sequence's last slice passes nothing on
        times = np.ones((1, len(slices)), dtype=slices.codes.dtype)
        times[0, sequences.starts] = 0
        parts = [times, incoming, outgoing == _HIDDEN, slices.codes]
        keys = Cases(np.vstack(parts), slices.weights, pd.RangeIndex(len(slices)))
        distinct, self.numbers = keys.merged(list(range(len(keys.codes))))
        ends = np.cumsum([len(part) for part in parts[:-1]])
        (self.times,), incoming, hidden_out, self._findings = np.split(distinct.codes, ends)
        # Incoming and outgoing, each (interface variables, patterns).
        self._hidden = incoming == _HIDDEN, hidden_out.astype(bool)
        self._nodes = layout.nodes[self.times].T  # (names, patterns)
        codes = np.full((len(layout.network.nodes), len(distinct)), MISSING, incoming.dtype)
        codes[layout.copies] = incoming
        np.put_along_axis(codes, self._nodes, self._findings, axis=0)
        for row, hidden in zip(layout.interface, self._hidden[1], strict=True):
            codes[self._nodes[row, hidden], hidden] = _HIDDEN
        covariates = layout.template.covariates  # in the other slice they are idle, but not hidden
        codes[covariates] = codes[covariates].clip(0)
        vectors = {
            int(n): logs for row, logs in slices.log_findings.items() for n in layout.nodes[:, row]
        }
        self.cases = Cases(codes, distinct.weights, slices.labels[distinct.labels], vectors)
        # Floats, since too many joint states must be refused, and not overflow.
        self._n_in, self._n_out = (
            np.where(h, layout.cards[:, None], 1.0).prod(0) for h in self._hidden
        )
        n_states = int(np.max([self._n_in, self._n_out], initial=1))
        self.shape = len(distinct), n_states, n_states  # of the potentials

    @property
    def nbytes(self) -> float:
        """Estimate the size of the potentials, their counts, the entries' cases and the messages."""
        (n_patterns, n_states, _), codes = self.shape, self.cases.codes
        shown_cells = 32 * len(self._nodes)  # a sparse entry for each name, and its lists
        of_an_entry = len(codes) * codes.itemsize + shown_cells + 10 * 8  # and ten numbers
        matrices = 5 * 8 * n_patterns * n_states**2  # logs, values, counts and temporaries
        messages = len(self.numbers) * (2 * 8 * n_states + 40)  # with numbers and weights
        return float(self._n_in @ self._n_out) * of_an_entry + matrices + messages

    @property
    def widest(self) -> list[object]:
        """The names that make up the largest outgoing state."""
        hidden = self._hidden[1][:, self._n_out.argmax()]
        return [self.layout.names[row] for row in np.array(self.layout.interface, int)[hidden]]

    def entries(self) -> tuple[Cases, Array, Array]:
        """Give the entries' cases, their flat places in the potentials, and a term for each logarithm.

        That term is from the likelihood findings on outgoing variables, whose states the entry sets.
        """
        layout, n_out = self.layout, self._n_out.astype(int)
        sizes = self._n_in.astype(int) * n_out
        pattern = np.repeat(np.arange(len(sizes)), sizes)
        state_in, state_out = np.divmod(ragged_range(sizes), n_out[pattern])
        places = np.ravel_multi_index((pattern, state_in, state_out), self.shape)
        cases, logs = self.cases.take(pattern), np.zeros(len(pattern))
        for variable, (row, card) in enumerate(zip(layout.interface, layout.cards, strict=True)):
            (chosen,) = self._hidden[0][variable, pattern].nonzero()
            state_in[chosen], cases.codes[layout.copies[variable], chosen] = np.divmod(
                state_in[chosen], card
            )
            (chosen,) = self._hidden[1][variable, pattern].nonzero()
            state_out[chosen], state = np.divmod(state_out[chosen], card)
            cases.codes[self._nodes[row, pattern[chosen]], chosen] = state
            finding = self._findings[row, pattern[chosen]]
            if (uncertain := finding <= FIRST_UNCERTAIN).any():
                vectors = cases.log_findings[layout.nodes[0, row]]
                logs[chosen[uncertain]] += vectors[
                    FIRST_UNCERTAIN - finding[uncertain], state[uncertain]
                ]
        return cases, places, logs


class Potentials:
    """From the template's log tables to the potentials, and from the counts of their entries back."""

    def __init__(self, patterns: Patterns, options: EngineOptions) -> None:
        self._shape, network = patterns.shape, patterns.layout.network
        cases, self._places, self._of_findings = patterns.entries()
        self._elimination = Elimination(network, cases, options)
        self._shown = observed_matrix(network, cases)[:, : patterns.layout.template.size]
        self._shown_by_cell = self._shown.T
        self._of_copies = np.zeros(network.size - self._shown.shape[1])

    def logs(self, log_tables: Array) -> Array:
        """Give the shape (patterns, states, states)."""
        logs = np.full(self._shape, LOG_ZERO)
        hidden = self._elimination.log_likelihoods(self._padded(log_tables))
        logs.put(
            self._places,
            np.maximum(self._shown @ log_tables + hidden + self._of_findings, LOG_ZERO),
        )
        return logs

    def counts(self, log_tables: Array, by_entry: Array, semiring: Semiring) -> Array:
        """Give the tables' counts, (cells,), from ``by_entry``: the entries', shaped as `logs`."""
        weights = by_entry.take(self._places)
        hidden = self._elimination.expect(self._padded(log_tables), semiring, weights)[1]
        return self._shown_by_cell @ weights + hidden[: len(log_tables)]

    def entry_counts(self, log_tables: Array) -> sparse.csr_array:
        """Give each entry's own expected counts: (all entries, cells)."""
        hidden = self._elimination.case_counts(self._padded(log_tables))[:, : len(log_tables)]
        ones = np.ones(len(self._places)), (self._places, np.arange(len(self._places)))
        placing = sparse.csr_array(ones, (np.prod(self._shape), len(self._places)))
        return placing @ (self._shown + hidden)

    def add_covariance(
        self, log_tables: Array, jacobian: sparse.csr_array, by_entry: Array, covariance: Array
    ) -> None:
        """Add Cov[complete-data score | entry], over what else the slice hides, times ``by_entry``."""
        of_copies = sparse.csr_array((len(self._of_copies), jacobian.shape[1]))
        jacobian, weights = sparse.vstack([jacobian, of_copies], "csr"), by_entry.take(self._places)
        self._elimination.add_covariance(
            self._padded(log_tables), jacobian, covariance, lambda: None, weights
        )

    def _padded(self, log_tables: Array) -> Array:
        return np.concatenate([log_tables, self._of_copies])  # the copies' own tables do not count
