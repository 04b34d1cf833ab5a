"""Changing a network's links so that its tables, ties and laws follow."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
from pgmpy.factors.discrete import TabularCPD

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.networks.covariates import check_roots
from pgmpy_hd.networks.cpds import cpds_of, drop_tables, parents_of, replace_tables, tables_with
from pgmpy_hd.networks.law_edits import following_labels, without_nodes
from pgmpy_hd.networks.laws import is_on_tables
from pgmpy_hd.networks.meaning import (
    COVARIATE,
    held_because,
    meaning_of,
    meanings_of,
    store_info,
    table_of,
    update_meaning,
)
from pgmpy_hd.networks.nodes import info_of
from pgmpy_hd.networks.order import Scales
from pgmpy_hd.networks.pooling import joint
from pgmpy_hd.networks.ties import declared_ties
from pgmpy_hd.tables.covariate_shape import ANY_NUMBER
from pgmpy_hd.tables.parametric_cpd import bound_of, free_table_advice
from pgmpy_hd.tables.reparenting import reparented
from pgmpy_hd.tables.shape import States, TableShape, source_rows
from pgmpy_hd.tables.tabular import is_placeholder, rows_of, shape_of
from pgmpy_hd.tables.words import usual_order

Edge = tuple[Hashable, Hashable]


@contextmanager
def adding(model: nx.DiGraph, edges: Iterable[Edge]) -> Iterator[None]:
    """Make the tables follow the edges that are added inside, or take those back."""
    edges = [edge for edge in dict.fromkeys(edges) if not model.has_edge(*edge)]
    nodes = [node for edge in edges for node in edge if node not in model]
    try:
        yield
        check_roots(model, {c for _, c in edges if _is_covariate(model, c)})
        if getattr(model, "cpds", None):
            edit = _Edit(model, edges, gains=True)
            edit.check_groups()
            edit.plan()
            edit.commit()
    except BaseException:
        nx.DiGraph.remove_edges_from(model, edges)
        nx.DiGraph.remove_nodes_from(model, nodes)
        raise


def remove(model: nx.DiGraph, edges: Iterable[Edge] = (), nodes: Collection[Hashable] = ()) -> None:
    """Remove edges and nodes that the model has. A refusal changes nothing."""
    edges = list(dict.fromkeys([*edges, *(edge for n in nodes for edge in model.out_edges(n))]))
    edit = _Edit(model, [edge for edge in edges if edge[1] not in nodes], gains=False, gone=nodes)
    edit.check_groups()
    edit.plan()
    for parent in {parent for parent, _ in edges}.union(*(model.pred[node] for node in nodes)):
        if not table_of(model, parent) and (info := info_of(model, parent)).states != ANY_NUMBER:
            store_info(model, parent, info)  # no other table may name its states
    edit.commit()
    nx.DiGraph.remove_edges_from(model, edges)
    drop_nodes(model, nodes)


def drop_nodes(model: nx.DiGraph, nodes: Collection[Hashable]) -> None:
    """Remove nodes with their own tables and all that is known of them."""
    nx.DiGraph.remove_nodes_from(model, nodes)
    drop_tables(model, nodes)
    store = meanings_of(model)
    for node in nodes:
        store.by_node.pop(node, None)
        store.origins.pop(node, None)
    store.laws = without_nodes(store.laws, nodes)


def catch_up(model: nx.DiGraph, replaced: Collection[Hashable] = ()) -> None:
    """Extend the tables that waited for a new parent's states, unless they were ``replaced``."""
    store = meanings_of(model)
    waiting, store.waiting = store.waiting, ()
    for edge in waiting:
        if model.has_edge(*edge) and edge[1] not in replaced:
            # A table that cannot follow may be about to be replaced. Any use of it is refused.
            with suppress(InputError):
                edit = _Edit(model, [edge], gains=True)
                edit.plan()
                edit.commit()


class _Edit:
    """Some nodes gain parents, which the graph has already; or lose some, which it still has."""

    def __init__(
        self, model: nx.DiGraph, edges: list[Edge], gains: bool, gone: Collection[Hashable] = ()
    ) -> None:
        self._model, self._gains, self._cpds = model, gains, cpds_of(model)
        self._parents: dict[Hashable, list[Hashable]] = defaultdict(list)
        for parent, child in edges:
            self._parents[child].append(parent)
        self._laws, self._waiting = meanings_of(model).laws, list[Edge]()
        self._tables: dict[Hashable, TabularCPD] = {}
        groups = [(group, "net.tied = []") for group in declared_ties(model)]
        groups += [
            (list(law.nodes), f"del net.laws[{name!r}]")
            for name, law in self._laws.items()
            if is_on_tables(law)
        ]
        self._groups = [
            ([n for n in g if n in model and n not in gone], cure) for g, cure in groups
        ]

    def check_groups(self) -> None:
        """Refuse to change only some of the tables that must have one shape."""
        for group, cure in self._groups:
            if self._parents.keys().isdisjoint(group) or not any(map(self._cpds.get, group)):
                continue
            if len(set(map(self._change, group))) > 1:
                verb = "add" if self._gains else "remove"
                raise InputError(
                    f"The tables of {listed(group)} are tied or under one law, so they must keep "
                    f"one shape. Change them all alike, in one call of {verb}_edges_from; or first "
                    f"part them, with {cure}."
                )

    def _change(self, node: Hashable) -> tuple[int, ...]:
        """Give the numbers of states that a node gains, or the places that it loses."""
        parents = self._parents.get(node, [])
        if self._gains:
            return tuple(len(info_of(self._model, parent).states) for parent in parents)
        order = list(meaning_of(self._model, node).tied_parents)
        if set(order) != set(self._model.pred[node]):
            order = parents_of(self._model, node, self._cpds)
        return tuple(sorted(map(order.index, parents)))

    def plan(self) -> None:
        for child in filter(self._cpds.get, self._parents):
            try:
                self._plan(child, self._cpds[child])
            except InputError as error:
                raise self._refusal(child, str(error).removesuffix(".")) from None

    def _plan(self, child: Hashable, cpd: TabularCPD) -> None:
        model, bound = self._model, bound_of(cpd)
        old = shape_of(cpd, {n: info_of(model, n).states for n in cpd.variables if n in model})
        parents, added = dict(old.parents), {}
        for parent in self._parents[child]:
            if not self._gains:
                parents.pop(parent, None)
            elif parent not in parents:
                if states := self._states(parent, bound):
                    parents[parent] = added[parent] = states
                else:
                    self._waiting.append((parent, child))
        if parents == old.parents:
            return
        scales = self._scales(added) if bound else None
        table = reparented(cpd, old, parents, scales, partial(self._chances, old))
        self._tables[child] = table
        if bound and bound.labels:
            self._laws = following_labels(self._laws, child, bound.vector, bound_of(table).vector)

    def _states(self, parent: Hashable, bound: Any) -> States:
        states = info_of(self._model, parent).states
        is_open = not states and bound and _is_covariate(self._model, parent)
        return ANY_NUMBER if is_open and bound.takes_number(bound.family, parent) else states

    def _scales(self, added: dict[Hashable, States]) -> Scales:
        """Rank new parents by their values, as other families do, or by their words."""
        meanings = {parent: meaning_of(self._model, parent, s) for parent, s in added.items()}
        scales = Scales.of(meanings)
        orders = {p: order[::-1] for p, s in added.items() if (order := usual_order(s))}
        for parent in added:
            for bound in filter(None, map(bound_of, tables_with(self._model, parent))):
                orders |= {n: order for n, order in bound.known_orders().items() if n == parent}
        return replace(scales, lowest_first={**orders, **scales.lowest_first})

    def _chances(self, shape: TableShape) -> Array:
        """Give each row's probability. Tables that go together must merge alike, so evenly."""
        if any(shape.variable in group for group, _ in self._groups if len(group) > 1):
            return np.ones(shape.n_rows)
        parents = {parent: info_of(self._model, parent).states for parent in shape.parents}
        cells = shape.cells_in(replace(shape, parents=parents), "The table")
        return joint(self._model, list(parents)).ravel()[source_rows(cells)]

    def _refusal(self, child: Hashable, cause: str) -> InputError:
        name, verb = repr(child), "gain" if self._gains else "lose"
        cure = f"To start its table afresh, first use net.remove_cpds(net.get_cpds({name}))."
        if (bound := bound_of(self._cpds[child])) and bound.shape.is_whole:
            cure += f" {free_table_advice(child)}"
        parents = listed(self._parents[child])
        return InputError(f"{shown(child)} cannot {verb} the parent {parents}: {cause}. {cure}")

    def commit(self) -> None:
        model, store = self._model, meanings_of(self._model)
        for child, parents in self._parents.items():
            meaning, table = meaning_of(model, child), self._tables.get(child)
            if table and meaning.function and held_because(model, child):
                # A deterministic node is still not learned, unless its rows were blended.
                was, now = ({*map(tuple, rows_of(t))} for t in (self._cpds[child], table))
                if now <= was and not is_placeholder(table):
                    update_meaning(model, child, function=(shape_of(table), rows_of(table)))
            if self._gains and meaning.tied_parents:
                order = dict.fromkeys([*meaning.tied_parents, *parents])
                update_meaning(model, child, tied_parents=tuple(order))
            elif not self._gains and child in store.by_node:
                order = dict.fromkeys(p for p in meaning.tied_parents if p not in parents)
                inputs = tuple(link for link in meaning.inputs if link[0] not in parents)
                update_meaning(model, child, tied_parents=tuple(order), inputs=inputs)
        replace_tables(model, self._tables)
        store.laws, store.waiting = self._laws, (*store.waiting, *self._waiting)


def _is_covariate(model: nx.DiGraph, node: Hashable) -> bool:
    return meaning_of(model, node).input_because == COVARIATE
