"""Networks from the three sheets."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np

from pgmpy_hd.errors import ModelWarning, listed, shown, warn
from pgmpy_hd.files.dne.peanut import thetas_found
from pgmpy_hd.files.sheets.cells import Line, Sheet, by_node
from pgmpy_hd.files.sheets.nodes_sheet import (
    HIGHEST,
    SheetMeaning,
    SheetNode,
    read_nodes,
    sign_of_reversal,
)
from pgmpy_hd.files.sheets.parameter_sheets import ParameterSheet, mark_heading, prior_weight
from pgmpy_hd.files.sheets.recipe import shape_among
from pgmpy_hd.files.sheets.sources import Grid, find_sheet, grids_in, required_sheet
from pgmpy_hd.networks.annotated import AnnotatedNetwork
from pgmpy_hd.networks.meaning import STUB, meanings_of
from pgmpy_hd.tables.dirichlet_cpd import placeholder_cpd, set_experience
from pgmpy_hd.tables.labels import Labels
from pgmpy_hd.tables.tabular import rows_of


def read_sheets(nodes: Any, q: Any, omega: Any) -> dict[str, AnnotatedNetwork]:
    """Build a network for each model of the sheets, which are frames or paths."""
    grids = grids_in(nodes, "nodes")
    builder = _Builder(read_nodes(required_sheet(grids, "nodes")))
    sheets = {"omega": _given_sheet(omega, grids, "omega"), "q": _given_sheet(q, grids, "q")}
    for kind, sheet in sheets.items():
        if sheet:
            builder.add_tables(sheet, kind)
    builder.check_orders()
    if all(sheets.values()):
        builder.warn_of_missing_tables()
    return builder.networks


def _given_sheet(source: Any, beside_nodes: list[Grid], kind: str) -> Sheet | None:
    if source is None:
        return find_sheet(beside_nodes, kind)
    return required_sheet(grids_in(source, kind), kind)


class _Builder:
    def __init__(self, first_lines: dict[SheetNode, Line]) -> None:
        self.networks: dict[str, AnnotatedNetwork] = {}
        self._first_lines = first_lines
        self._by_name: dict[str, dict[str, SheetNode]] = defaultdict(dict)  # and then by model
        self._hubs = {node.model: node.origin.hub for node in first_lines if node.origin.hub}
        self._table_lines: dict[SheetNode, Line] = {}
        self._parents: set[SheetNode] = set()
        self._ordered: set[SheetNode] = set()  # whose order bears on a table
        for node in first_lines:
            self._by_name[node.name][node.model] = node
            if node.model not in self.networks:
                self.networks[node.model] = AnnotatedNetwork()
                self.networks[node.model].name = node.model
            meaning = SheetMeaning(node.info, origin=node.origin)
            _add_node(self.networks[node.model], node.name, meaning)
        self._names = list(self._by_name)
        self._labels = Labels(self._names)

    def add_tables(self, sheet: Sheet, kind: str) -> None:
        parameters = ParameterSheet(sheet, kind, self._names)
        groups = by_node(parameters.lines, "Node")
        # Omega names no model: it is about the one that has all of its nodes.
        names = [name for _, name in groups]
        homes = [model for model, net in self.networks.items() if all(n in net for n in names)]
        home = homes if len(homes) == 1 else []
        lines_of: dict[SheetNode, list[Line]] = defaultdict(list)
        for (model, name), lines in groups.items():
            lines_of[self._find(name, [model, *home], lines[0], "Node")] += lines
        for node, lines in lines_of.items():
            if (earlier := self._table_lines.setdefault(node, lines[0])) is not lines[0]:
                raise lines[0].error("Node", earlier.about("Node", "it has a table here too"))
            self._add_table(node, parameters, lines)

    def check_orders(self) -> None:
        for node, line in self._first_lines.items():
            sign = node in self._ordered and sign_of_reversal(node, node in self._parents)
            if sign and not line.mark(HIGHEST):
                raise line.error(
                    "StateName",
                    f"the first state of {shown(node.name)} is taken to be the highest, but {sign}. "
                    f"List the states from the highest down. If {shown(node.info.states[0])} is "
                    f"the highest, put a 1 in its row, in a new column {HIGHEST}",
                )

    def warn_of_missing_tables(self) -> None:
        if bare := [node.name for node in self._first_lines if node not in self._table_lines]:
            warn(
                f"A node that is in neither Q nor Omega has no table: {listed(bare)}.", ModelWarning
            )

    def _find(self, name: str, models: list[str], line: Line, heading: str) -> SheetNode:
        """Give the node of the first of these models that has the name, or else the only one."""
        if (place := self._labels.find(name)) is None:
            raise line.error(heading, f"the nodes sheet has no node {shown(name)}")
        by_model = self._by_name[self._names[place]]
        found = [by_model[model] for model in models if model in by_model]
        if not found and len(by_model) > 1:
            cause = f"{shown(name)} is a node of {listed(by_model)}. Give its Model, or a ModelHub"
            raise line.error(heading, cause)
        return (found or list(by_model.values()))[0]

    def _add_table(self, node: SheetNode, sheet: ParameterSheet, lines: list[Line]) -> None:
        network, line = self.networks[node.model], lines[0]
        recipe = sheet.recipe(node, lines)
        used = {parent for step in recipe.steps for parent in step.parents}
        models = [node.model, self._hubs.get(node.model, "")]
        parents = [self._find(s, models, line, s) for s in sheet.skills if s in used]
        for parent in parents:
            if parent.name not in network:
                _add_stub(network, parent)
            if nx.has_path(network, node.name, parent.name):
                raise line.error(mark_heading(parent.name), "this parent closes a cycle")
            network.add_edge(parent.name, node.name)
        with line.blamed("Node"):
            cpd = recipe.cpd(node, parents)
        set_experience(cpd, prior_weight(lines, shape_among(node, parents)))
        network.cpds.append(cpd)
        node.origin.rows[sheet.kind] = line.row.number
        node.origin.notes[sheet.kind] = {each.name("State"): each.others() for each in lines}
        self._parents.update(parents)
        self._ordered.update(parent for parent in parents if not thetas_found(parent.info))
        if parents or not np.allclose(row := rows_of(cpd)[0], row[::-1]):
            self._ordered.add(node)


def _add_node(network: AnnotatedNetwork, name: str, meaning: SheetMeaning) -> None:
    network.add_node(name)
    meanings_of(network).by_node[name] = meaning


def _add_stub(network: AnnotatedNetwork, skill: SheetNode) -> None:
    # A stub's title would name its node.
    info = replace(skill.info, title=None, sets=(), comment=None)
    _add_node(network, skill.name, SheetMeaning(info, input_because=STUB, origin=skill.origin))
    network.cpds.append(placeholder_cpd(shape_among(skill, [])))
