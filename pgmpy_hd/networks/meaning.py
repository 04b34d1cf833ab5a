"""All that is known of a model's nodes beyond their tables, and the one way to ask for it."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import networkx as nx

from pgmpy_hd.networks.info import NodeInfo, same_labels, with_states
from pgmpy_hd.tables.shape import States


@dataclass(frozen=True)
class Meaning:
    """A node's public info, and what else bears on reading cases and on learning."""

    info: NodeInfo = field(default_factory=NodeInfo)
    netica_states: bool = False  # if so, a number may be a position, and "other" takes the rest
    base_experience: float = 1.0  # Netica's default
    held_because: str | None = None
    tie_id: str | None = None  # nodes with the same one share a table

    def with_states(self, states: States) -> "Meaning":
        netica_states = self.netica_states and same_labels(self.info, states)
        return replace(self, info=with_states(self.info, states), netica_states=netica_states)


@dataclass
class Meanings:
    """What a `Network` keeps beside pgmpy's graph and tables."""

    by_node: dict[Hashable, Meaning] = field(default_factory=dict)
    original: object = None  # the file that it was read from; only its writer looks inside


def meanings_of(model: nx.DiGraph) -> Meanings:
    """Give a model's own store, or an empty one for a plain pgmpy model."""
    return getattr(model, "_meanings", None) or Meanings()


def meaning_of(model: nx.DiGraph, node: Hashable, states: States = ()) -> Meaning:
    """Give what a node of any model means: for these states, or else for those last declared."""
    meaning = meanings_of(model).by_node.get(node)
    if meaning is None:
        return Meaning(NodeInfo(states))
    return meaning.with_states(states) if states else meaning


def copy_meanings(model: nx.DiGraph, twin: nx.DiGraph) -> None:
    """Give a copy of a model's graph what its nodes mean."""
    meanings = meanings_of(model)
    by_node = {node: meaning for node, meaning in meanings.by_node.items() if node in twin}
    if by_node or meanings.original:
        twin._meanings = Meanings(by_node, meanings.original)
