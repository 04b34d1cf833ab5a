"""The ordinary network that is left once the covariates have their values."""

from collections.abc import Hashable

import networkx as nx
import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.networks.flat import FlatNetwork, ModelTable
from pgmpy_hd.networks.law_edits import without_nodes
from pgmpy_hd.networks.meaning import covariates_of, meanings_of, update_meaning
from pgmpy_hd.networks.structure import Graph, copy_structure
from pgmpy_hd.tables.dirichlet_cpd import dirichlet_cpd, experience_of, set_share, share_of
from pgmpy_hd.tables.gate_cpd import with_table
from pgmpy_hd.tables.shape import TableShape
from pgmpy_hd.tables.tabular import is_placeholder, mark_placeholder, rows_of, shape_of


def reduced(model: Graph, network: FlatNetwork, codes: Array) -> Graph:
    """Drop the covariates, and keep those rows of their children that one case's ``codes`` pick."""
    result, covariates = copy_structure(model, type(model)()), covariates_of(model)
    nx.DiGraph.remove_nodes_from(result, covariates)
    cut: set[Hashable] = {child for node in covariates for child in model.succ[node]}
    for node, table in enumerate(network.tables_of(model)):
        shape, parents = network.shapes[node], network.scopes[node][:-1]
        if shape.variable not in cut:
            result.cpds += [table.cpd.copy()] if table.cpd else []
            continue
        share = share_of(table.cpd) and share_of(network.relaid(table.cpd))
        if node in network.gates:
            share = share_of(cpd := with_table(network.relaid(table.cpd)))
            shape, table = shape_of(cpd), ModelTable(cpd, rows_of(cpd), experience_of(cpd))
        picked = tuple(codes[p] if p in network.covariates else slice(None) for p in parents)
        rows = np.arange(len(table.rows)).reshape(network.cards[list(parents)])[picked].ravel()
        worth = None if table.experience is None else table.experience[rows]
        kept = {parent: states for parent, states in shape.parents.items() if parent in result}
        cpd = dirichlet_cpd(TableShape(shape.variable, shape.states, kept), table.rows[rows], worth)
        if share:
            set_share(cpd, share.relaid(np.arange(table.rows.size).reshape(table.rows.shape)[rows]))
        if is_placeholder(table.cpd):
            mark_placeholder(cpd)
        result.cpds.append(cpd)
        update_meaning(result, shape.variable, tie_id=None, tied_parents=(), inputs=())
    meanings = meanings_of(result)
    meanings.by_node = {node: own for node, own in meanings.by_node.items() if node in result}
    meanings.laws = without_nodes(meanings.laws, cut)
    return result
