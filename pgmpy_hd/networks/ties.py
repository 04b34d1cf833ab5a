"""The groups of nodes that a network declares to share a table."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NoReturn, TypeVar

import networkx as nx
from pgmpy.base import DAG
from pgmpy.factors.discrete import TabularCPD

from pgmpy_hd.checks import reusable
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.networks.cpds import cpds_of, parents_of
from pgmpy_hd.networks.meaning import meaning_of, meanings_of, update_meaning
from pgmpy_hd.networks.nodes import node_list
from pgmpy_hd.networks.structure import copy_structure
from pgmpy_hd.tables.dirichlet_cpd import relaid
from pgmpy_hd.tables.tabular import is_placeholder, shape_of

Item = TypeVar("Item")


class Snapshot(list[Item]):
    """A list that refuses changes, since they would not reach the network that gave it."""

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("Assign the groups to change them, as in net.tied += [[first, second]].")

    __setitem__ = __delitem__ = append = extend = insert = remove = pop = clear = _refuse

    def __iadd__(self, more: Iterable[Item]) -> list[Item]:  # type: ignore[override,misc]
        return [*self, *more]

    def __reduce__(self) -> tuple[type, tuple[list[Item]]]:
        return list, (list(self),)


def declared_ties(model: nx.DiGraph) -> list[list[Hashable]]:
    groups = defaultdict(list)
    for node in model.nodes:
        if tie_id := meaning_of(model, node).tie_id:
            groups[tie_id].append(node)
    return [group for group in groups.values() if len(group) > 1]


def checked_ties(model: nx.DiGraph, tied: Any) -> list[list[Hashable]]:
    """Read what a user gave as groups of nodes."""
    groups = list(tied) if isinstance(tied, Iterable) else [tied]
    if any(isinstance(g, str) or g in model or not isinstance(g, Iterable) for g in groups):
        raise InputError(f'tied must list groups of nodes, as in [["A", "B"]], not {shown(tied)}.')
    groups, seen = [node_list(model, group, "tied") for group in groups], set()
    for node in (node for group in groups for node in group):
        if node in seen:
            raise InputError(f"tied lists {shown(node)} in two groups.")
        seen.add(node)
    return groups


def stated_parents(tied: Any) -> dict[Hashable, Any]:
    """Give the orders of parents in the groups that are mappings from node to parents."""
    groups = tied if isinstance(tied, Iterable) else ()
    return {
        n: order for group in groups if isinstance(group, Mapping) for n, order in group.items()
    }


def checked_order(model: nx.DiGraph, node: Hashable, order: Any) -> list[Hashable]:
    if set(parents := node_list(model, order, "tied")) != set(model.pred[node]):
        raise InputError(
            f"tied must list the parents of {shown(node)}, [{listed(model.pred[node])}], in some "
            f"order, not {shown(order)}."
        )
    return parents


def declare_ties(model: nx.DiGraph, tied: Any) -> None:
    """Replace a network's ties. A group that stays as it is keeps its id and its pairs of parents."""
    groups = checked_ties(model, tied := reusable(tied))
    stated = {n: checked_order(model, n, order) for n, order in stated_parents(tied).items()}
    cpds = cpds_of(model)
    old = {frozenset(group) for group in declared_ties(model)}
    for node in set().union(*(old - set(map(frozenset, groups)))):
        update_meaning(model, node, tie_id=None)
    taken = {meaning.tie_id for meaning in meanings_of(model).by_node.values()}
    for group in groups:
        if len(group) < 2 or (frozenset(group) in old and group[0] not in stated):
            continue
        tie_id = str(group[0]) or "_"
        while tie_id in taken:
            tie_id += "_"
        taken.add(tie_id)
        for node in group:
            parents = () if is_placeholder(cpds.get(node)) else tuple(cpds[node].variables[1:])
            parents = tuple(stated.get(node, parents))
            update_meaning(model, node, tie_id=tie_id, tied_parents=parents)


def in_tied_order(model: DAG) -> DAG:
    """Give the model, or a copy, in which tied nodes list their parents as when they were tied."""
    orders = {
        node: meaning.tied_parents
        for node, meaning in meanings_of(model).by_node.items()
        if meaning.tie_id and node in model and set(meaning.tied_parents) == set(model.pred[node])
    }
    return with_parent_orders(model, orders)


def with_parent_orders(model: DAG, orders: Mapping[Hashable, Sequence[Hashable]]) -> DAG:
    """Give the model, or a copy, in which some nodes list their parents in these orders."""
    cpds = cpds_of(model)
    orders = {n: order for n, order in orders.items() if list(order) != parents_of(model, n, cpds)}
    if not orders:
        return model
    twin = copy_structure(model, type(model)())
    for node, parents in orders.items():
        edges = [(parent, node, model.edges[parent, node]) for parent in parents]
        nx.DiGraph.remove_edges_from(twin, edges)
        nx.DiGraph.add_edges_from(twin, edges)
        if node in cpds and set(cpds[node].variables[1:]) == set(parents):
            cpds[node] = with_parents(cpds[node], parents)
    twin.cpds = list(cpds.values())
    return twin


def with_parents(cpd: TabularCPD, parents: Sequence[Hashable]) -> TabularCPD:
    """Copy any table with its parents in this order."""
    old = shape_of(cpd)
    new = replace(old, parents={parent: old.parents[parent] for parent in parents})
    moved = relaid(cpd, old, new)
    for node in set(old.scope) - set(cpd.state_names):  # their states are named elsewhere
        del moved.state_names[node]
    return moved
