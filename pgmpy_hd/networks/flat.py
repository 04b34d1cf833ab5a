"""A network as numbered nodes, with all its tables laid end to end in one vector."""

import functools
from collections.abc import Collection, Container, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, cast

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.factors.discrete import TabularCPD

from pgmpy_hd.arrays import Array, strides_of
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.networks.cpds import cpds_of, parents_of
from pgmpy_hd.networks.meaning import (
    Meaning,
    covariates_of,
    meaning_of,
    meanings_of,
)
from pgmpy_hd.networks.sources import rows_name, sources_by_child
from pgmpy_hd.tables.covariate_shape import ANY_NUMBER, CovariateRows, CovariateShape
from pgmpy_hd.tables.dirichlet_cpd import experience_of, relaid
from pgmpy_hd.tables.gate_cpd import with_table
from pgmpy_hd.tables.gate_shape import Gate, GateShape, gate_shape, is_costly
from pgmpy_hd.tables.parametric_cpd import bound_of
from pgmpy_hd.tables.shape import MAX_CELLS, States, TableShape, source_rows
from pgmpy_hd.tables.tabular import checked_rows, holds_table, rows_of, shape_of


@dataclass(frozen=True)
class ModelTable:
    """What a model holds for one node, in the network's layout."""

    cpd: TabularCPD | None
    rows: Array  # uniform if there is no table; ones for a covariate, which so adds nothing
    experience: Array | None = None


class FlatNetwork:
    """The structure of a model. A node is a number; a cell is a position in the flat vector."""

    def __init__(
        self,
        model: nx.DiGraph,
        states: Mapping[Hashable, States],
        gated: Container[Hashable] = (),
        rows: Collection[CovariateRows] = (),
        whole: Container[Hashable] = (),
    ) -> None:
        """The ``gated`` nodes are about to get a noisy gate, which must be entered in `gates`.

        A large gate goes by its terms, unless it is one of the nodes that are wanted ``whole``.
        Each of the ``rows`` becomes a root, after the model's nodes. It takes the place of its
        real-valued covariates in `scopes`, and is one of the `covariates` itself.
        """
        in_slices, cpds = meanings_of(model).two_slices, cpds_of(model)
        rows = [own if len(own.values) else own.none(own.name) for own in rows]
        roots = {(r.name, t) if in_slices else r.name: r for r in rows for t in (0, 1)}
        self.nodes: list[Hashable] = [*model.nodes, *roots]
        self.number = {node: number for number, node in enumerate(self.nodes)}
        self.row_roots = {self.number[root]: own for root, own in roots.items()}
        self.covariates = [self.number[node] for node in (*covariates_of(model), *roots)]
        sources = sources_by_child(model, states)
        self.gates: dict[int, Gate] = {}  # the nodes whose cells are terms, and not a table
        # Tables of one size have one form, so that they can be tied.
        sizes = (cpd.cardinality.tolist() for cpd in cpds.values() if holds_table(cpd))
        tabled = {tuple(sorted(cards)) for cards in sizes if is_costly(cards)}
        self.shapes: list[TableShape] = []
        self.scopes: list[tuple[int, ...]] = []
        self.children = [[self.number[c] for c in model.succ.get(node, ())] for node in self.nodes]
        node: Any
        for number, node in enumerate(model):
            parents = {parent: states[parent] for parent in parents_of(model, node, cpds)}
            scope = [*parents, node]
            has_terms = not holds_table(cpds.get(node))
            if node not in sources and (has_terms or node in gated):
                cards = tuple(sorted(len(states[member]) for member in scope))
                wants_table = in_slices or node in whole or cards in tabled
                shape = gate_shape(node, states[node], parents, wants_table)
                if has_terms and not wants_table:
                    shape = GateShape(node, states[node], parents)
                if has_terms and not shape.is_whole:
                    self.gates[number] = bound_of(cpds[node]).gate()
                self.shapes.append(shape)
            elif node not in sources:
                self.shapes.append(TableShape(node, states[node], parents))
            elif rows:
                name = rows_name(sources[node])
                root = (name, node[1]) if in_slices else name
                columns = {p: name.sources.index(source) for p, source in sources[node].items()}
                self.shapes.append(
                    CovariateShape(node, states[node], parents, roots[root], columns)
                )
                scope = [root, *(member for member in scope if member not in columns)]
                self.children[self.number[root]].append(number)
                for parent in columns:
                    self.children[self.number[parent]].remove(number)
            else:
                self.shapes.append(CovariateShape(node, states[node], parents))
            self.scopes.append(tuple(self.number[member] for member in scope))
        for root, own in roots.items():
            self.shapes.append(TableShape(root, cast(States, range(len(own.values))), {}))
            self.scopes.append((self.number[root],))
        self._check_size()
        self.states = {shape.variable: shape.states for shape in self.shapes}
        self.meanings = {node: meaning_of(model, node, self.states[node]) for node in model}
        self.meanings |= dict.fromkeys(roots, Meaning())
        self.cards = np.array([len(shape.states) for shape in self.shapes])
        self.offsets = np.cumsum([0] + [shape.n_cells for shape in self.shapes])
        self.size = int(self.offsets[-1])
        try:
            self.order = [self.number[node] for node in (*roots, *nx.topological_sort(model))]
        except nx.NetworkXUnfeasible:
            cycle = listed(parent for parent, _ in nx.find_cycle(model))
            raise InputError(f"The model has a cycle through {cycle}.") from None

    def _check_size(self) -> None:
        shapes = [shape for shape in self.shapes if shape.real_valued]
        if (n_cells := sum(shape.n_cells for shape in shapes)) > MAX_CELLS:
            raise InputError(
                f"With a row for each distinct value of their real-valued covariates, the tables of "
                f"{listed((shape.variable for shape in shapes), 5)} would have {n_cells:,} cells, "
                f"and the limit is {MAX_CELLS:,}. Round the covariates, use a coarser grid, or take "
                "fewer cases."
            )

    @property
    def stateless(self) -> list[int]:
        """The real-valued covariates and the roots of their rows, whose states no user has."""
        real = (n for n in self.covariates if self.shapes[n].states == ANY_NUMBER)
        return [*real, *self.row_roots]

    def family_of(self, cpd: TabularCPD | None) -> Any:
        """Give a table's bound family, if it has one, in this layout."""
        if cpd is None or not bound_of(cpd):
            return None
        shape, bound = self.shapes[self.number[cpd.variable]], bound_of(self.relaid(cpd))
        return bound.rebound(shape) if shape.real_valued else bound

    def span(self, node: int) -> slice:
        """Give the place of a node's table in the flat vector."""
        return slice(self.offsets.item(node), self.offsets.item(node + 1))

    def rows(self, flat: Array, node: int) -> Array:
        """View a node's part of a flat vector as rows by states."""
        return flat[self.span(node)].reshape(-1, self.cards[node])

    @property
    def row_widths(self) -> Array:
        """The number of cells in each row of the flat vector."""
        return np.repeat(self.cards, np.diff(self.offsets) // self.cards)

    def strides(self, node: int) -> list[int]:
        """Give the step through a node's table for each member of its scope."""
        if node in self.gates:
            self.shapes[node].check_whole()
        return strides_of(self.cards[list(self.scopes[node])].tolist())

    def check_whole(self) -> None:
        """Refuse what needs every node's table, if one has none."""
        for shape in self.shapes:
            shape.check_whole()

    def rising(self, gate: int) -> list[int]:
        """Give the positions of a gate's states, each of which prevails over those before it."""
        return list(map(self.shapes[gate].states.index, self.gates[gate].rising))

    def idle(self, gate: int) -> Array:
        """Mark the terms of a gate that never raise it."""
        idle, parents = self.gates[gate].idle, self.shapes[gate].parents
        return np.array([s in idle[p] for p, states in parents.items() for s in states] + [False])

    def frames(self, flat: Array) -> dict[Hashable, pd.DataFrame]:
        """Label the part of a flat vector of each node that has a table."""
        shapes = ((n, shape) for n, shape in enumerate(self.shapes) if n not in self.covariates)
        return {shape.variable: shape.frame(self.rows(flat, node)) for node, shape in shapes}

    def cell_name(self, cell: int) -> str:
        """Spell a position in the flat vector as ``P(X=x | A=a)``."""
        node = int(np.searchsorted(self.offsets, cell, side="right")) - 1
        return self.shapes[node].cell_name(cell - self.offsets[node])

    def tables_of(self, model: nx.DiGraph) -> list[ModelTable]:
        """Check the model's tables and align them by label."""
        cpds = cpds_of(model)
        return [self._aligned(shape, cpds.get(shape.variable)) for shape in self.shapes]

    def relaid(self, cpd: TabularCPD) -> TabularCPD:
        """Copy a table with its values unchanged, naming and ordering all states as the nodes do."""
        shape = self.shapes[self.number[cpd.variable]].bare
        cpd = with_table(cpd) if shape.is_whole else cpd
        if shape_of(cpd) == shape and set(cpd.state_names) >= set(shape.scope):
            return cpd.copy()
        return relaid(cpd, shape_of(cpd, self.states), shape)

    def _aligned(self, shape: TableShape, cpd: TabularCPD | None) -> ModelTable:
        n_states = len(shape.states)
        if self.number[shape.variable] in self.covariates:
            return ModelTable(None, np.ones((shape.n_rows, n_states)))
        if cpd is None:
            return ModelTable(None, _uniform(shape.n_rows, n_states))
        cpd = with_table(cpd) if shape.is_whole else cpd
        given = shape_of(cpd, self.states)
        if shape.is_whole and list(given.scope.items()) == list(shape.scope.items()):
            return ModelTable(cpd, checked_rows(given, rows_of(cpd)), experience_of(cpd))
        cells = shape.bare.cells_in(given, f"The table of {shown(shape.variable)}")
        if shape.real_valued:
            family = self.family_of(cpd)
            return ModelTable(cpd, family.rows(family.vector.values))
        rows = checked_rows(given, rows_of(cpd)).ravel()[cells]
        worth = experience_of(cpd)
        return ModelTable(cpd, rows, None if worth is None else worth[source_rows(cells)])


@functools.lru_cache(maxsize=256)
def _uniform(n_rows: int, n_states: int) -> Array:
    return np.broadcast_to(1 / n_states, (n_rows, n_states))


def flat_rows(tables: list[ModelTable]) -> Array:
    """Lay a model's tables end to end."""
    return np.concatenate([table.rows.ravel() for table in tables])
