"""A network as the factors that are eliminated: one table for each variable.

The variables are the nodes, followed by hidden *links*, which break a noisy gate that is too wide for
a table into a chain (see `gates`). Every table lies in a plan's vector, with the last variable of its
scope changing fastest.
"""

import math
from collections.abc import Container
from dataclasses import replace

import numpy as np

from pgmpy_hd.arrays import Array, strides_of
from pgmpy_hd.cases.coded import Cases
from pgmpy_hd.inference.elimination.gates import WideGate, gate_rows
from pgmpy_hd.networks.flat import FlatNetwork


class Factors:
    """By variable: `scopes` (its parents, then itself), `offsets` (its table's start) and `cards`.

    The `derived` tables are those of the chains, which the `shared_steps` compute in every pass.
    """

    def __init__(self, network: FlatNetwork, unchained: Container[int] = ()) -> None:
        """The ``unchained`` gates get no links, so their `GateProduct` must take every case."""
        self.network, self.size, self.gates = network, network.size, list[WideGate]()
        self.scopes, self.offsets = list(network.scopes), network.offsets[:-1].tolist()
        self.nodes = list(range(len(self.scopes)))  # the node that each variable belongs to
        for node in network.gates:
            first_link = None if node in unchained else len(self.scopes)
            self.gates.append(gate := WideGate(network, node, first_link, self.size))
            *links, (self.scopes[node], self.offsets[node]) = gate.tables()
            self.scopes += [scope for scope, _ in links]
            self.offsets += [offset for _, offset in links]
            self.nodes += [node] * len(links)
            self.size = gate.steps[-1].message.stop
        self.cards = network.cards[self.nodes]
        self.shared_steps = [step for gate in self.gates for step in gate.steps]
        self.derived = {table for gate in self.gates for table in (gate.node, *gate.links)}
        links_of = {gate.node: gate.links for gate in self.gates}
        self.order = [v for node in network.order for v in (*links_of.get(node, ()), node)]
        self.children: list[list[int]] = [[] for _ in self.scopes]
        for *parents, variable in self.scopes:
            for parent in parents:
                self.children[parent].append(variable)

    def strides(self, table: int) -> list[int]:
        return strides_of([self.cards.item(variable) for variable in self.scopes[table]])

    def span(self, table: int) -> slice:
        n_cells = math.prod(self.cards.item(variable) for variable in self.scopes[table])
        return slice(self.offsets[table], self.offsets[table] + n_cells)

    def extended(self, cases: Cases) -> Cases:
        """Give the cases with a row of codes for every variable."""
        if len(self.nodes) == len(self.network.nodes):
            return cases
        cases = cases.dense()
        return replace(
            cases, codes=np.vstack([cases.codes, *(g.link_codes(cases) for g in self.gates)])
        )


def chances_given_parents(
    network: FlatNetwork,
    tables: Array,
    node: int,
    states: Array,
    cases: Array | slice = slice(None),
) -> Array:
    """Give a node's row in each of some cases, (cases, states), from ``states``: (nodes, all cases)."""
    parents = states[list(network.scopes[node][:-1])][:, cases]
    if node in network.gates:
        return gate_rows(network, tables, node, parents)
    strides = np.array(network.strides(node)[:-1], dtype=int)
    return network.rows(tables, node)[strides @ parents // network.cards[node]]
