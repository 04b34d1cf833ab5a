"""Carrying tables over when a node's states are split or merged.

``shares[i, j]`` is the part of old state i that goes to new state j.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
from pgmpy.factors import factor_sum_product
from pgmpy.factors.discrete import DiscreteFactor, TabularCPD
from scipy import sparse

from pgmpy_hd.arrays import Array
from pgmpy_hd.networks.meaning import table_of
from pgmpy_hd.networks.nodes import info_of
from pgmpy_hd.tables.dirichlet_cpd import (
    DirichletCPD,
    batches_of,
    dirichlet_cpd,
    experience_of,
    placeholder_cpd,
    relaid,
    set_batches,
    set_share,
    share_of,
)
from pgmpy_hd.tables.gate_cpd import with_table
from pgmpy_hd.tables.reparenting import merged_rows
from pgmpy_hd.tables.shape import States, TableShape
from pgmpy_hd.tables.tabular import is_placeholder, rows_of, shape_of


def with_new_states(
    model: nx.DiGraph, cpd: TabularCPD, node: Hashable, shares: Array, states: States
) -> DirichletCPD:
    """Give a table with new states for one of its nodes.

    The new alphas are the old ones times the shares. Rows without experience merge in proportion
    to their probability, which keeps the beliefs of the child.
    """
    shape, table = _in_models_order(model, cpd)
    scope = shape.scope | {node: states}
    new = TableShape(shape.variable, scope.pop(shape.variable), scope)  # which checks its size
    moves, worth = _row_moves(shape, node, shares), experience_of(table)
    if node == shape.variable:
        rows = rows_of(table) @ shares
    else:
        merges = ((shares > 0).sum(axis=0) > 1).any() and not is_placeholder(table)
        chances = (lambda: joint(model, list(shape.parents)).ravel()) if merges else None
        rows, _ = merged_rows(table, moves, chances)
    experience = None if worth is None else moves @ worth
    if is_placeholder(cpd):
        return placeholder_cpd(new, experience)
    result = dirichlet_cpd(new, rows, experience)
    set_batches(result, batches_of(cpd))
    if (share := share_of(table)) and worth is not None:
        own_shares = shares if node == shape.variable else None
        set_share(result, share.moved(worth[:, None] * rows_of(table), moves, own_shares))
    return result


def _row_moves(shape: TableShape, node: Hashable, shares: Array) -> Any:
    """Give the part of each old row that goes to each new one, as a sparse (new rows, old rows)."""
    moves = sparse.csr_array([[1.0]])
    for parent, states in shape.parents.items():
        own = shares.T if parent == node else sparse.eye_array(len(states))
        moves = sparse.kron(moves, own, "csr")
    return moves


def joint(model: nx.DiGraph, nodes: Sequence[Hashable]) -> Array:
    """Give the probabilities of some nodes' states, up to a factor. No table counts as uniform."""
    above = set(nodes).union(*(nx.ancestors(model, node) for node in nodes))
    number = {node: place for place, node in enumerate(model)}
    cards = {node: len(info_of(model, node).states) for node in nodes}
    factors = [DiscreteFactor([number[n]], [card], np.ones(card)) for n, card in cards.items()]
    for node in model:
        if node in above and not is_placeholder(cpd := table_of(model, node)):
            shape, table = _in_models_order(model, cpd)
            scope = [number[member] for member in shape.scope]
            factors.append(DiscreteFactor(scope, shape.cards, rows_of(table)))
    return np.asarray(factor_sum_product([number[node] for node in nodes], factors).values)


def _in_models_order(model: nx.DiGraph, cpd: TabularCPD) -> tuple[TableShape, TabularCPD]:
    """List each node's states as its info does."""
    scope = {node: info_of(model, node).states for node in cpd.variables}
    old = shape_of(cpd := with_table(cpd), scope)
    shape = replace(old, states=scope.pop(cpd.variable), parents=scope)
    return shape, cpd if shape == old else relaid(cpd, old, shape)
