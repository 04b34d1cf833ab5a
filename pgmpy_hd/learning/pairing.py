"""Which parent of one tied node stands for which parent of another."""

import itertools
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
from pgmpy.base import DAG
from pgmpy.factors.discrete import TabularCPD

from pgmpy_hd.errors import Advice, InputError, listed, shown
from pgmpy_hd.learning.ties import ROUNDING, tied_cells
from pgmpy_hd.networks.cpds import cpds_of, parents_of
from pgmpy_hd.networks.meaning import meaning_of
from pgmpy_hd.networks.ties import in_tied_order, with_parent_orders, with_parents
from pgmpy_hd.tables.shape import States
from pgmpy_hd.tables.tabular import is_placeholder, rows_of, shape_of

Parents = list[Hashable]


def with_paired_parents(
    model: DAG,
    groups: Iterable[Sequence[Hashable]],
    stated: Mapping[Hashable, Parents],
    states: Mapping[Hashable, States],
) -> DAG:
    """Give the model, or a copy, in which tied nodes list the parents that they pair alike.

    The ``stated`` orders come first. Otherwise tables, names and edges each suggest a pairing, and
    those that the numbers of states allow must agree.
    """
    model = with_parent_orders(in_tied_order(model), stated)
    cpds, orders = cpds_of(model), {}
    for first, *others in filter(None, groups):
        leading = parents_of(model, first, cpds)
        for node in others:
            own, meaning = parents_of(model, node, cpds), meaning_of(model, node)
            if len(own) < 2 or len(own) != len(leading) or node in stated:
                continue
            if meaning.tie_id and is_placeholder(cpds.get(node)) and meaning.tied_parents:
                continue  # the network itself says how they pair
            readings = _readings(cpds.get(node), own, cpds.get(first), leading)
            cards = [len(states[parent]) for parent in leading]
            possible = [r for r in readings if [len(states[parent]) for parent in r] == cards]
            orders[node], *rivals = map(list, dict.fromkeys(map(tuple, possible or [own])))
            if rivals:
                raise InputError(
                    f"The parents [{listed(leading)}] of {shown(first)} may stand for "
                    f"[{listed(orders[node])}] or for [{listed(rivals[0])}] of {shown(node)}, "
                    "which is tied to it.",
                    Advice(
                        "Give the group as a mapping that lists them in matching order, as in "
                        f"tied=[{ {first: leading, node: orders[node]} }].",
                        "Give the two the same CPT_ID in the network's file, with their parents "
                        "in matching order.",
                    ),
                )
    return with_parent_orders(model, orders)


def _readings(
    cpd: TabularCPD | None, own: Parents, first: TabularCPD | None, leading: Parents
) -> list[Parents]:
    """List the orders of a node's parents that may be meant to match the first node's."""
    by_name = _by_name(own, leading)
    if by_name == own:
        return [own]
    if by_name is None and cpd and first:
        return [own]
    if by_name is None:  # the order of edges is an accident, which even ``copy`` changes
        swaps = ({a: b, b: a} for a, b in itertools.combinations(own, 2))
        return [own, *([swap.get(parent, parent) for parent in own] for swap in swaps)]
    if is_placeholder(cpd) or is_placeholder(first):
        return [by_name, own]
    return [order for order in (by_name, own) if _same_table(cpd, order, first)]


def _by_name(parents: Parents, leading: Parents) -> Parents | None:
    """Pair equal names, or else names that differ only in their digits, as Dose1 and Dose2 do."""
    stems, wanted = ([re.sub(r"\d+", "", str(p)) for p in names] for names in (parents, leading))
    if len(set(stems)) == len(stems) and set(stems) == set(wanted):
        return [parents[stems.index(stem)] for stem in wanted]
    if len(others := [parent for parent in parents if parent not in leading]) < 2:
        return [parent if parent in parents else others[0] for parent in leading]
    return None


def _same_table(cpd: TabularCPD, parents: Parents, first: TabularCPD) -> bool:
    if set(parents) != set(cpd.variables[1:]):
        return False
    moved = with_parents(cpd, parents)
    if list(moved.cardinality) != list(first.cardinality):
        return False
    cells = tied_cells(shape_of(moved), shape_of(first))
    return np.allclose(rows_of(moved), rows_of(first).ravel()[cells], rtol=0, atol=ROUNDING)
