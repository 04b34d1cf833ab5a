"""The tables that a model holds, and the states and parents that they name."""

import itertools
from collections.abc import Collection, Container, Hashable, Mapping
from typing import Any

import networkx as nx
from pgmpy.factors.discrete import TabularCPD

from pgmpy_hd.networks.meaning import (
    covariates_of,
    meaning_of,
    meanings_of,
    table_of,
)
from pgmpy_hd.tables.covariate_shape import ANY_NUMBER
from pgmpy_hd.tables.shape import States
from pgmpy_hd.tables.tabular import states_in


def cpds_of(model: nx.DiGraph) -> dict[Hashable, TabularCPD]:
    """Map each node that has a table to it."""
    return {cpd.variable: cpd for cpd in getattr(model, "cpds", []) if cpd.variable in model}


def tables_with(model: nx.DiGraph, node: Hashable) -> list[TabularCPD]:
    """Give the tables that a node is in: its own, and its children's."""
    tables = (table_of(model, holder) for holder in (node, *model.successors(node)))
    return [cpd for cpd in tables if cpd and node in cpd.variables]


def replace_tables(model: nx.DiGraph, cpds: Mapping[Hashable, TabularCPD]) -> None:
    """Put tables in the places of their nodes' old ones. ``add_cpds`` would log a warning for each."""
    model.cpds[:] = [cpds.get(cpd.variable, cpd) for cpd in model.cpds]


def drop_tables(model: nx.DiGraph, nodes: Container[Hashable]) -> None:
    model.cpds[:] = [cpd for cpd in model.cpds if cpd.variable not in nodes]


def declared_states(model: nx.DiGraph) -> dict[Hashable, States]:
    """Give the states that the model's tables name, a node's own table taking precedence."""
    covariates: list[Any] = covariates_of(model)
    states = {n: own for n in covariates if (own := meaning_of(model, n).info.states)}
    states |= states_named_in(cpds_of(model).values())
    for node in (node for node in covariates if node not in states):
        twins = [(node[0], 0), (node[0], 1)] if meanings_of(model).two_slices else [node]
        if known := [states[twin] for twin in twins if twin in states]:
            states[node] = known[0]
        elif not any(model.succ.get(twin) for twin in twins):  # nothing reads it
            states[node] = ANY_NUMBER
    return states


def states_in_tables(model: nx.DiGraph, node: Hashable) -> States:
    """Give one node's states as `declared_states` does, or none, looking only at its neighbours."""
    unnamed: States = ()
    for holder in itertools.chain([node], model.successors(node)):
        if (cpd := table_of(model, holder)) and node in cpd.variables:
            if named := states_in(cpd, node):
                return named
            unnamed = unnamed or tuple(range(cpd.cardinality[cpd.variables.index(node)]))
    return unnamed


def states_of(model: nx.DiGraph, node: Hashable) -> States:
    """Give a node's states, from the tables or else from its info; none if nothing names them."""
    return states_in_tables(model, node) or meaning_of(model, node).info.states


def states_named_in(cpds: Collection[TabularCPD]) -> dict[Hashable, States]:
    states: dict[Hashable, States] = {}
    for cpd in cpds:
        if named := states_in(cpd, cpd.variable):
            states[cpd.variable] = named
    for cpd in cpds:
        for node in cpd.variables:
            if node not in states and (named := states_in(cpd, node)):
                states[node] = named
    for cpd in cpds:
        for place, node in enumerate(cpd.variables):
            if node not in states:
                states[node] = tuple(range(cpd.cardinality[place]))
    return states


def parents_of(
    model: nx.DiGraph, node: Hashable, cpds: dict[Hashable, TabularCPD]
) -> list[Hashable]:
    """Give a node's parents in the order of its table, or else of its edges."""
    parents = list(model.predecessors(node))
    if node in cpds and set(cpds[node].variables[1:]) == set(parents):
        return list(cpds[node].variables[1:])
    return parents
