"""Copies of a model without its tables."""

import copy
from typing import TypeVar

import networkx as nx

from pgmpy_hd.networks.meaning import (
    copy_meanings,
    meanings_of,
)

Graph = TypeVar("Graph", bound=nx.DiGraph)


def copy_structure(model: nx.DiGraph, empty: Graph) -> Graph:
    """Fill an empty network with a model's nodes, edges, attributes and meanings, but not its tables."""
    empty.graph.update(model.graph)
    nodes = ((n, {k: copy.copy(v) for k, v in own.items()}) for n, own in model.nodes(data=True))
    nx.DiGraph.add_nodes_from(empty, nodes)
    # pgmpy's own method searches for a cycle at every edge.
    edges = [(parent, node, data) for node in model for parent, data in model.pred[node].items()]
    nx.DiGraph.add_edges_from(empty, edges)
    copy_meanings(model, empty)
    return empty


def bare_graph(model: nx.DiGraph) -> nx.DiGraph:
    """Copy what reading cases needs of a model: neither its tables nor the file it came from."""
    graph = copy_structure(model, nx.DiGraph())
    meanings_of(graph).original, meanings_of(graph).origins = None, {}
    return graph
