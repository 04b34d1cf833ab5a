"""Item and test information (Birnbaum 1968; Samejima 1969).

A child with the chances p[k] carries I(θ) = Σ p[k]'² / p[k] = 4 Σ ((√p[k])')² on its parent's value θ.
"""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from scipy.interpolate import CubicSpline

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.cases.coded import MISSING, Cases
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.estimators.answering import check_static, tables_in
from pgmpy_hd.estimators.quantities import Quantity
from pgmpy_hd.families.values import changed
from pgmpy_hd.inference.answers import Answers
from pgmpy_hd.inference.engine import EngineOptions
from pgmpy_hd.inference.placeholders import Placeholders
from pgmpy_hd.networks.covariates import check_ordinary
from pgmpy_hd.networks.cpds import cpds_of
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.networks.meaning import placeholder_because
from pgmpy_hd.networks.nodes import node_list
from pgmpy_hd.tables.covariate_shape import CovariateRows
from pgmpy_hd.tables.gate_cpd import with_table
from pgmpy_hd.tables.parametric_cpd import bound_of
from pgmpy_hd.tables.shape import TableShape, flat_index

_STEP = 1e-6  # of the range of the values, in a central difference


def information(model: DiscreteBayesianNetwork, node: Hashable) -> pd.DataFrame:
    """Give Fisher's information that each child carries on a node's value.

    One over the root of the total is the standard error of a score at that value. The derivative is
    the family's own if it takes the node's values as its thetas, and otherwise that of a cubic spline
    through the table. A child's other parents are taken as known, and averaged over given the node.

    Parameters
    ----------
    model : pgmpy.models.DiscreteBayesianNetwork
        With its tables. If it has covariates, the children must have no other parent than `node`.
    node : hashable
        Its states must stand for distinct numbers, as in `score_cases`.

    Returns
    -------
    pandas.DataFrame
        A row for each value, from the lowest up; a column for each child that is not latent; and
        ``total``.
    """
    check_static(model, "information")
    (node,) = node_list(model, [node], "node")
    network, log_tables = tables_in(model, partial(map, CovariateRows.none), model.succ[node])
    cpds = cpds_of(model)
    values = Quantity.of(model, network, node).values
    if not np.isfinite(values).all() or len(np.unique(values)) < max(2, len(values)):
        raise InputError(
            f"information needs two or more states of {shown(node)} that stand for distinct "
            "numbers. Give them with set_info(node, values=...)."
        )
    children = [child for child in model.successors(node) if child not in model.latents]
    if "total" in children:
        raise InputError("The child 'total' would share its column's name with the sum. Rename it.")
    table, order = np.zeros((len(values), len(children))), np.argsort(values)
    joints = dict[tuple[int, ...], Array]()
    for column, child in enumerate(children):
        if reason := placeholder_because(model, child):
            raise InputError(f"information needs the table of {shown(child)}, but {reason}.")
        shape = network.shapes[number := network.number[child]]
        shape.check_whole()
        roots = np.exp(log_tables[network.span(number)] / 2).reshape(shape.cards)
        axis, parents = list(shape.parents).index(node), network.scopes[number][:-1]
        derivatives = _by_family(bound_of(with_table(cpds[child])), shape, node, values)
        if derivatives is None:
            derivatives = CubicSpline(values[order], roots.take(order, axis), axis)(values, 1)
        if parents not in joints:
            joints[parents] = _joint(model, network, log_tables, parents)
        by_row, joint = (
            np.moveaxis(array, axis, 0).reshape(len(values), -1)
            for array in (4 * (derivatives**2).sum(axis=-1), joints[parents])
        )
        # A value that never occurs says nothing of the other parents.
        given = ratio(joint, joint.sum(axis=1, keepdims=True), joint.sum(axis=0))
        table[:, column] = (given * by_row).sum(axis=1)
    table = np.column_stack([table, table.sum(axis=1)])
    return pd.DataFrame(
        table[order], flat_index(values[order], node), flat_index([*children, "total"])
    )


def _by_family(bound: Any, shape: TableShape, node: Hashable, values: Array) -> Array | None:
    """Differentiate the roots of a table by shifting its family's thetas, if those are the values."""
    thetas = bound and bound.thetas_of(node)
    if not thetas or not np.allclose([thetas[state] for state in shape.parents[node]], values):
        return None

    def roots(shift: float) -> Array:
        moved = [thetas[state] + shift for state in bound.shape.parents[node]]
        family = changed(bound.family, thetas={**(bound.family.thetas or {}), node: moved})
        return np.sqrt(type(bound)(family, bound.shape, bound.ranked).rows(bound.vector.values))

    step, cells = _STEP * np.ptp(values), shape.cells_in(bound.shape, "The table")
    return ((roots(step) - roots(-step)) / (2 * step)).ravel()[cells].reshape(shape.cards)


def _joint(
    model: DiscreteBayesianNetwork, network: FlatNetwork, log_tables: Array, nodes: tuple[int, ...]
) -> Array:
    """Give the joint probabilities of some nodes, with an axis for each; of one alone, just ones."""
    cards = network.cards[list(nodes)]
    if len(nodes) == 1:
        return np.ones(cards)
    check_ordinary(model, "The information of a child with several parents")
    codes = np.full((len(network.nodes), cards.prod()), MISSING, np.int32)
    codes[list(nodes)] = np.indices(cards.tolist()).reshape(len(nodes), -1)
    placeholders = Placeholders.of(model, network.number)
    answers = Answers(
        network, log_tables, Cases.of_codes(codes), EngineOptions.checked(), placeholders
    )
    return np.exp(answers.log_likelihoods()).reshape(cards)
