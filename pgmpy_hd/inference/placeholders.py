"""Which answers rest on a table that nobody gave, by the Bayes-ball algorithm (Shachter 1998)."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field

import networkx as nx
import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import Advice, InputError, abridged, shown
from pgmpy_hd.networks.cpds import cpds_of
from pgmpy_hd.networks.meaning import meaning_of, placeholder_because
from pgmpy_hd.tables.tabular import is_placeholder


@dataclass(frozen=True)
class Placeholders:
    """A model's placeholders: uniform tables that stand in for those that nobody gave.

    All masks have the shape (rows, cases). A *row* is a node, or in a dynamic network a variable in
    all its slices.
    """

    graph: nx.DiGraph = field(default_factory=nx.DiGraph)  # of the rows, parents first if it can be
    rows: Mapping[Hashable, int] = field(default_factory=dict)  # of the nodes with a placeholder
    reasons: Mapping[Hashable, str | None] = field(default_factory=dict)
    inputs: tuple[int, ...] = ()  # rows that a case sets, such as decisions, and so need no table

    @classmethod
    def of(cls, model: nx.DiGraph, rows: Mapping[Hashable, int]) -> "Placeholders":
        """``rows`` numbers the nodes. The slices of a dynamic network's name share a number."""
        cpds = cpds_of(model).items()
        bare = {node: rows[node] for node, c in cpds if is_placeholder(c) and c.variable_card > 1}
        if not bare:
            return cls()
        graph: nx.DiGraph = nx.DiGraph()
        graph.add_nodes_from(rows[node] for node in nx.topological_sort(model))
        graph.add_edges_from((rows[parent], rows[node]) for parent, node in model.edges)
        inputs = tuple(row for node, row in bare.items() if meaning_of(model, node).input_because)
        return cls(graph, bare, {node: placeholder_because(model, node) for node in bare}, inputs)

    def __bool__(self) -> bool:
        return bool(self.rows)

    def check_beliefs(self, targets: Iterable[int], sure: Array, found: Array) -> None:
        """``found`` marks all findings, and ``sure`` those that settle their node."""
        self._refuse(self._requisite(_marked(targets, found), sure, found))

    def check_left_out(self, targets: list[int], sure: Array, found: Array) -> None:
        # An uncertain finding lets the ball pass wherever a sure one or none would.
        asked = _marked(targets, found)
        if self._among(self._requisite(asked, sure & ~asked, found)):
            for target in targets:
                others = ~_marked([target], found)
                self.check_beliefs([target], sure & others, found & others)

    def check_likelihood(self, sure: Array, found: Array) -> None:
        nothing, inputs = np.zeros_like(found), list(self.inputs)
        marks = self._requisite(found, nothing, nothing)  # the findings' nodes, and their ancestors
        marks[inputs] &= ~sure[inputs]
        self._refuse(marks)

    def resting(self, sure: Array, found: Array) -> list[int]:
        """Give the nodes whose beliefs rest on a placeholder, in a single case."""
        marks = self._requisite(np.eye(len(found), dtype=bool), sure, found)
        return np.flatnonzero(marks[list(self.rows.values())].any(axis=0)).tolist()

    def _requisite(self, asked: Array, sure: Array, found: Array) -> Array:
        """Mark the tables on which the ``asked`` nodes' beliefs depend: Shachter's marks on top."""
        up, down = asked & ~sure, asked & ~sure  # the ball goes on to parents, and to children
        n_marks = 0
        while n_marks < (n_marks := int(up.sum() + down.sum())):
            for row in reversed(list(self.graph)):
                from_child = up[list(self.graph.succ[row])].any(axis=0) & ~sure[row]
                up[row] |= from_child
                down[row] |= from_child
            for row in self.graph:
                from_parent = down[list(self.graph.pred[row])].any(axis=0)
                up[row] |= from_parent & found[row]
                down[row] |= from_parent & ~sure[row]
        return up

    def _among(self, marks: Array) -> list[Hashable]:
        return [node for node, row in self.rows.items() if marks[row].any()]

    def _refuse(self, marks: Array) -> None:
        if not (nodes := self._among(marks)):
            return
        reasons = abridged([f"{shown(node)} ({self.reasons[node]})" for node in nodes])
        cure = "Learn or give the table"
        if any(self.rows[node] in self.inputs for node in nodes):
            cure = "Give a decision or a stub a finding in every case, or a table, or its hub"
        table = "hd.DirichletCPD.from_frame(net.get_cpds(n).to_frame(), n)"
        raise InputError(
            f"The answer would rest on a placeholder for the table of {reasons}.",
            Advice(
                f"{cure}. To take it as uniform, as Netica does: "
                f"net.add_cpds(*({table} for n in {list(self.rows)!r})).",
                f"{cure}.",
            ),
        )


def _marked(rows: Iterable[int], like: Array) -> Array:
    marks = np.zeros_like(like)
    marks[list(rows)] = True
    return marks
