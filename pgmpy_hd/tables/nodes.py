"""Options that name nodes."""

from collections.abc import Hashable, Iterable
from typing import Any

import networkx as nx

from pgmpy_hd.errors import InputError, listed


def node_list(model: nx.DiGraph, nodes: Any, option: str) -> list[Hashable]:
    """Give one node, or several, as a list without repeats, refusing any that the model lacks."""
    single = nodes in model or isinstance(nodes, str) or not isinstance(nodes, Iterable)
    nodes = [nodes] if single else list(nodes)
    unknown = [node for node in nodes if node not in model]
    if unknown:
        raise InputError(
            f"{option} names {listed(unknown)}, but the model's nodes are {listed(model.nodes)}."
        )
    return list(dict.fromkeys(nodes))
