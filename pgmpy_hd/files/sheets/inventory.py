"""The nodes of some networks, under the models, names and orders that the sheets give them."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.families.dibello.thetas import shared_thetas
from pgmpy_hd.files.sheets.nodes_sheet import UNNAMED_MODEL, SheetNode, origin_of
from pgmpy_hd.files.sheets.recipe import thetas_of
from pgmpy_hd.networks.info import with_states
from pgmpy_hd.networks.meaning import STUB, meaning_of, meanings_of, table_of
from pgmpy_hd.networks.nodes import check_model_type, info_of
from pgmpy_hd.networks.order import sorted_by
from pgmpy_hd.tables.parametric_cpd import bound_of, learned_rows_of
from pgmpy_hd.tables.tabular import rows_of, shape_of

_UNNAMED_HUB = "Hub"


@dataclass(frozen=True, eq=False)
class Entry:
    """A node of a network, and the same as the sheets have it."""

    network: DiscreteBayesianNetwork
    label: Hashable
    node: SheetNode

    @property
    def cpd(self) -> Any:
        return table_of(self.network, self.label)

    @property
    def is_stub(self) -> bool:
        return _is_stub(self.network, self.label)


class Inventory:
    """Each node of some networks once, by (Model, NodeName). A stub is its hub's node."""

    def __init__(self, networks: Any) -> None:
        if not isinstance(networks, Mapping):
            check_model_type(networks)
            original = meanings_of(networks).original
            name = networks.name or (original and original.name) or _home(networks)
            networks = {name or UNNAMED_MODEL: networks}
        self._entries: dict[tuple[str, str], Entry] = {}
        self._keys: dict[tuple[int, Hashable], tuple[str, str]] = {}
        self._models: dict[str, list[str]] = defaultdict(list)  # by a node's name
        for network in networks.values():
            check_model_type(network)
        for model, network in networks.items():
            self._add_nodes(str(model), network)
        for network in networks.values():
            for stub in [label for label in network if _is_stub(network, label)]:
                self._add_stub(network, stub)
        self.entries = sorted(self._entries.values(), key=lambda e: e.node.origin.row_in("nodes"))

    def parents(self, entry: Entry) -> dict[Hashable, SheetNode]:
        keys = {p: self._keys[id(entry.network), p] for p in entry.network.pred[entry.label]}
        return {parent: self._entries[key].node for parent, key in keys.items()}

    def hub_of(self, entry: Entry) -> str:
        others = [p.model for p in self.parents(entry).values() if p.model != entry.node.model]
        return others[0] if others else entry.node.origin.hub

    def is_unique(self, name: str) -> bool:
        return len(self._models[name]) == 1

    def _add_nodes(self, model: str, network: DiscreteBayesianNetwork) -> None:
        """Enter a network's nodes. One that was adjoined from a sheet goes back to its spoke."""
        home = _home(network)
        for label in network:
            if not _is_stub(network, label):
                its_model = origin_of(network, label).model
                self._add(network, label, model if its_model in ("", home) else its_model, label)

    def _add_stub(self, network: DiscreteBayesianNetwork, stub: Hashable) -> None:
        links = [dict(meaning_of(network, child).inputs).get(stub) for child in network.succ[stub]]
        given = [*links, meaning_of(network, stub).info.title, stub]
        names = [str(name) for name in given if name is not None]
        name = next((name for name in names if self._models[name]), names[0])
        own = {
            self._keys[key][0] for label in network if (key := (id(network), label)) in self._keys
        }
        models, hub = self._models[name], origin_of(network, stub).model
        models = [model for model in models if model not in own] or models
        if hub in models or not models:
            models = [hub or _UNNAMED_HUB]
        if len(models) > 1:
            raise InputError(f"The stub {shown(stub)} could be a node of any of {shown(models)}.")
        if (models[0], name) not in self._entries:
            self._add(network, stub, models[0], name)
        self._keys[id(network), stub] = models[0], name

    def _add(
        self, network: DiscreteBayesianNetwork, label: Hashable, model: str, name: Hashable
    ) -> None:
        key = self._keys[id(network), label] = model, str(name)
        entry = Entry(network, label, _sheet_node(network, label, *key))
        if key in self._entries:
            entry = _preferred(self._entries[key], entry)
        else:
            self._models[str(name)].append(model)
        self._entries[key] = entry


def _is_stub(network: DiscreteBayesianNetwork, label: Hashable) -> bool:
    return meaning_of(network, label).input_because == STUB


def _home(network: DiscreteBayesianNetwork) -> str:
    """Give the Model of the network's own nodes, which come before any that were adjoined."""
    own = (label for label in network if not _is_stub(network, label))
    return origin_of(network, next(own, None)).model


def _preferred(first: Entry, second: Entry) -> Entry:
    """Choose between a spoke's node and its copy in the hub: the one that was fitted."""
    fitted = [entry for entry in (first, second) if learned_rows_of(entry.cpd) is not None]
    if first.network is not second.network:
        if len(fitted) == 1:
            return fitted[0]
        if _same_table(first.cpd, second.cpd):
            return first
    raise InputError(
        f"Two different nodes would be {shown(first.node.name)} of the Model "
        f"{shown(first.node.model)}. Leave out one of their networks, or rename one node."
    )


def _same_table(first: Any, second: Any) -> bool:
    if first is None or second is None:
        return first is second
    return shape_of(first) == shape_of(second) and np.allclose(rows_of(first), rows_of(second))


def _sheet_node(
    network: DiscreteBayesianNetwork, label: Hashable, model: str, name: str
) -> SheetNode:
    info, origin = info_of(network, label), origin_of(network, label)
    if not info.states:
        raise InputError(f"{shown(label)} has no states. Give it a table, or use set_info.")
    children = [cpd for child in network.succ[label] if (cpd := table_of(network, child))]
    thetas = shared_thetas(label, children)
    bound = bound_of(table_of(network, label))
    lowest_first = bound and bound.known_orders().get(label)
    if not lowest_first and not origin.model:
        numbers = info.values or (thetas and [thetas[state] for state in info.states])
        lowest_first = numbers and sorted_by(info.states, numbers)
    info = with_states(info, lowest_first[::-1]) if lowest_first else info
    texts = tuple(map(str, info.states))
    if len({text.strip() for text in texts} - {""}) < len(texts):
        raise InputError(f"As text, the states of {shown(label)} are blank or alike.")
    node = SheetNode(model, name, replace(info, states=texts), origin)
    if thetas and not (info.values or info.thresholds):
        values = tuple(thetas[state] for state in info.states)
        if not np.allclose(values, thetas_of(node), 0, 1e-12):
            return replace(node, info=replace(node.info, values=values))
    return node
