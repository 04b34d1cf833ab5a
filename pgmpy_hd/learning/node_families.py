"""Which family each node has, and what the model and the data say about the order of states."""

from collections.abc import Hashable, Mapping
from typing import Any

import networkx as nx

from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.families.dibello import DiBello
from pgmpy_hd.families.family import Family
from pgmpy_hd.networks.flat import FlatNetwork, ModelTable
from pgmpy_hd.networks.nodes import node_list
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


def stored_families(network: FlatNetwork, tables: list[ModelTable]) -> dict[Hashable, Family]:
    """Give the families of the model's tables, restated for the network's order of states."""
    families = {}
    for shape, table in zip(network.shapes, tables, strict=True):
        if (family := family_of(table.cpd)) is not None:
            own = shape_of(table.cpd)
            families[shape.variable] = family if own == shape else family._moved(own, shape)
    return families


def scale_setters(
    network: FlatNetwork,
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
