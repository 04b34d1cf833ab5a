"""Where raising a parent lowers the node."""

from typing import Any

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.errors import InputError, located, shown
from pgmpy_hd.estimators.answering import check_static
from pgmpy_hd.families.values import frozen
from pgmpy_hd.learning.free.isotonic import MonotoneTables
from pgmpy_hd.networks.cpds import declared_states
from pgmpy_hd.networks.flat import FlatNetwork, ModelTable
from pgmpy_hd.networks.nodes import node_list
from pgmpy_hd.networks.order import Scales, ranked_shape
from pgmpy_hd.tables.parametric_cpd import bound_of
from pgmpy_hd.tables.shape import TableShape

_ROUNDING = 1e-9


def monotonicity_breaks(
    model: DiscreteBayesianNetwork, nodes: Any = None, highest_first: Any = None
) -> pd.DataFrame:
    """List the neighbouring rows in which raising a parent lowers P(state >= k).

    Parameters
    ----------
    model : pgmpy.models.DiscreteBayesianNetwork
    nodes : list, optional
        Default: every node with parents.
    highest_first : list of lists, optional
        As in `Family`; needed for text states whose order neither a family nor Netica gives.

    Returns
    -------
    pandas.DataFrame
        ``node``, ``parent``, ``lower_row``, ``higher_row``, the state ``at_least`` and the ``drop``
        in its tail probability, the largest first.
    """
    check_static(model, "monotonicity_breaks")
    states = declared_states(model)
    if len(states) < len(model):
        raise InputError("monotonicity_breaks needs a model with tables.")
    network, rows = FlatNetwork(model, states, whole=model), []
    tables, scales = network.tables_of(model), Scales.of(network.meanings)
    for node in network.nodes if nodes is None else node_list(model, nodes, "nodes"):
        shape, table = network.shapes[network.number[node]], tables[network.number[node]]
        if not shape.parents:
            continue
        shape.check_whole()
        ranked = _ranked(shape, table, highest_first, scales)
        order = MonotoneTables(ranked.cards, (1,) * len(shape.parents))
        margins = order.margins(table.rows.ravel()[ranked.cells_in(shape, "The table")][None])[0]
        for pair, step in np.argwhere(margins < -_ROUNDING).tolist():
            lower, higher = order.lower[pair], order.upper[pair]
            parent = list(ranked.parents)[np.argmax(ranked.ranks[lower] != ranked.ranks[higher])]
            names = (ranked.row_name(lower), ranked.row_name(higher))
            rows.append((node, parent, *names, ranked.states[step + 1], -margins[pair, step]))
    columns = ["node", "parent", "lower_row", "higher_row", "at_least", "drop"]
    frame = pd.DataFrame(rows, columns=columns)
    return frame.sort_values("drop", ascending=False, kind="stable", ignore_index=True)


def _ranked(shape: TableShape, table: ModelTable, highest_first: Any, scales: Scales) -> TableShape:
    orders = dict(scales.lowest_first)
    if family := bound_of(table.cpd):
        orders |= family.known_orders()
    with located(f"monotonicity_breaks for {shown(shape.variable)}: "):
        return ranked_shape(shape, frozen(highest_first), Scales(orders), set())
