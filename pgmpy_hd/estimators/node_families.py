"""Which family each node has, and what the model and the data say about the order of states."""

from collections.abc import Hashable, Mapping
from typing import Any

import networkx as nx

from pgmpy_hd.cases.states import SeenValues
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.families.dibello import DiBello
from pgmpy_hd.families.family import Family
from pgmpy_hd.families.order import Scales, sorted_by
from pgmpy_hd.tables.experience import node_list
from pgmpy_hd.tables.labels import Labels, permutation
from pgmpy_hd.tables.network import ModelTable, Network
from pgmpy_hd.tables.notes import notes_of
from pgmpy_hd.tables.parametric_cpd import family_of
from pgmpy_hd.tables.tabular import shape_of


def given_families(model: nx.DiGraph, families: Any) -> dict[Hashable, Family]:
    if not isinstance(families, Mapping | None):
        raise InputError(f"families must map nodes to families, not {shown(families)}.")
    node_list(model, list(families or {}), "families")
    for node, family in (families or {}).items():
        if not isinstance(family, Family):
            raise InputError(
                f"families[{shown(node)}] must be a family such as DiBello(), not {shown(family)}."
            )
    return dict(families or {})


def stored_families(network: Network, tables: list[ModelTable]) -> dict[Hashable, Family]:
    """Give the families of the model's tables, restated for the network's order of states."""
    families = {}
    for shape, table in zip(network.shapes, tables, strict=True):
        if (family := family_of(table.cpd)) is not None:
            own = shape_of(table.cpd)
            families[shape.variable] = family if own == shape else family._moved(own, shape)
    return families


def scale_setters(
    network: Network,
    tables: list[ModelTable],
    families: Mapping[Hashable, Family],
    has_finding: Any,
) -> set[Hashable]:
    """Give the latent roots that have a table, no experience and DiBello children."""
    return {
        network.nodes[node]
        for node, table in enumerate(tables)
        if not has_finding[node]
        and not network.shapes[node].parents
        and table.cpd is not None
        and table.experience is None
        and any(isinstance(families.get(network.nodes[c]), DiBello) for c in network.children[node])
    }


def known_scales(
    model: nx.DiGraph, states: Mapping[Hashable, Any], seen: Mapping[Hashable, SeenValues]
) -> Scales:
    """Collect the orders that ordered Categoricals and Netica's levels give."""
    orders: dict[Hashable, Any] = {}
    levels = {}
    for node, own in states.items():
        if node in seen and seen[node].ordered:
            orders[node] = sorted_by(own, list(map(Labels(seen[node].values).find, own)))
        notes = notes_of(model, node)
        if notes and (places := permutation(own, notes.states)):
            if notes.values is not None:
                levels[node] = tuple(notes.values[place] for place in places)
                orders[node] = sorted_by(own, levels[node]) or orders.get(node)
            elif notes.thresholds is not None:
                sign = 1 if notes.thresholds[0] <= notes.thresholds[-1] else -1
                orders[node] = sorted_by(own, [sign * place for place in places])
    return Scales({node: order for node, order in orders.items() if order}, levels)
