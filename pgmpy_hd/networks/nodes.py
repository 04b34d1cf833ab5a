"""Arguments that are a model or name its nodes, and a node's present info."""

from collections.abc import Hashable, Iterable
from typing import Any

import networkx as nx
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.errors import InputError, listed
from pgmpy_hd.networks.cpds import states_in_tables
from pgmpy_hd.networks.info import NodeInfo
from pgmpy_hd.networks.meaning import meaning_of


def check_model_type(model: object, kind: type = DiscreteBayesianNetwork) -> None:
    if not isinstance(model, kind):
        raise InputError(f"model must be a DiscreteBayesianNetwork, not {type(model).__name__}.")


def node_list(model: nx.DiGraph, nodes: Any, option: str) -> list[Hashable]:
    """Give one node, or several, as a list without repeats, refusing any that the model lacks."""
    single = nodes in model or isinstance(nodes, str) or not isinstance(nodes, Iterable)
    nodes = [nodes] if single else list(nodes)
    unknown = [node for node in nodes if node not in model]
    if unknown:
        raise InputError(
            f"{option} names {listed(unknown)}, which the model lacks. "
            f"Its nodes are {listed(model.nodes)}."
        )
    return list(dict.fromkeys(nodes))


def info_of(model: nx.DiGraph, node: Hashable) -> NodeInfo:
    """Give a node's info for the states that its tables name, or else for those last declared."""
    return meaning_of(model, node, states_in_tables(model, node)).info
