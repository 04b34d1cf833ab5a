"""Which parent of one tied node stands for which parent of another."""

import re
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from pgmpy.base import DAG
from pgmpy.factors.discrete import TabularCPD

from pgmpy_hd.errors import ModelWarning, abridged, shown, warn
from pgmpy_hd.learning.groups import ROUNDING, tied_cells
from pgmpy_hd.networks.flat import cpds_of, parents_of
from pgmpy_hd.networks.meaning import meaning_of
from pgmpy_hd.networks.ties import in_tied_order, with_parent_orders, with_parents
from pgmpy_hd.tables.tabular import is_placeholder, rows_of, shape_of

Parents = list[Hashable]


def with_paired_parents(model: DAG, groups: Iterable[Sequence[Hashable]]) -> DAG:
    """Give the model, or a copy, in which tied nodes list the parents that they pair alike.

    Tables list parents in an order that the user chose. The order of edges is an accident, which
    even ``copy`` changes, so without tables the names decide. Any doubt is put in a warning.
    """
    model = in_tied_order(model)
    cpds, orders, doubts = cpds_of(model), {}, []
    for first, *others in filter(None, groups):
        leading = parents_of(model, first, cpds)
        for node in others:
            listed = parents_of(model, node, cpds)
            if len(listed) < 2 or len(listed) != len(leading):
                continue
            if node not in cpds and meaning_of(model, node).tied_parents:
                continue  # the network itself says how they pair
            paired, sure = _paired(cpds.get(node), listed, cpds.get(first), leading)
            if paired != listed:
                orders[node] = paired
            if not sure:
                pairs = (
                    f"{shown(a)} with {shown(b)}" for a, b in zip(leading, paired, strict=True)
                )
                doubts.append(f"for {shown(first)} and {shown(node)}, {', '.join(pairs)}")
    if doubts:
        warn(
            f"The parents of tied nodes were paired so: {abridged(doubts, 3, '; ')}. If that is "
            "wrong, or to settle it, give the nodes tables that list their parents in matching order.",
            ModelWarning,
        )
    return with_parent_orders(model, orders)


def _paired(
    cpd: TabularCPD | None, listed: Parents, first: TabularCPD | None, leading: Parents
) -> tuple[Parents, bool]:
    """Give a node's parents in the order of the first node's, and say whether that is certain."""
    by_name = _by_name(listed, leading)
    if by_name == listed:
        return listed, True
    if is_placeholder(cpd) or is_placeholder(first):
        return by_name or listed, False
    if by_name is None:
        return listed, True
    as_listed, as_named = (_same_table(cpd, parents, first) for parents in (listed, by_name))
    return (by_name if as_named and not as_listed else listed), as_listed != as_named


def _by_name(parents: Parents, leading: Parents) -> Parents | None:
    """Pair equal names, or else names that differ only in their digits, as Dose1 and Dose2 do."""
    if set(parents) == set(leading):
        return leading
    stems, wanted = ([re.sub(r"\d+", "", str(p)) for p in names] for names in (parents, leading))
    if len(set(stems)) < len(stems) or set(stems) != set(wanted):
        return None
    return [parents[stems.index(stem)] for stem in wanted]


def _same_table(cpd: TabularCPD, parents: Parents, first: TabularCPD) -> bool:
    if set(parents) != set(cpd.variables[1:]):
        return False
    moved = with_parents(cpd, parents)
    if list(moved.cardinality) != list(first.cardinality):
        return False
    cells = tied_cells(shape_of(moved), shape_of(first))
    return np.allclose(rows_of(moved), rows_of(first).ravel()[cells], rtol=0, atol=ROUNDING)
