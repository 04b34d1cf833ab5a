"""What a Netica file says about a node beyond its table."""

from collections.abc import Hashable
from dataclasses import dataclass

import networkx as nx

NOTES = "netica"  # the node attribute that holds them


@dataclass(frozen=True)
class NodeNotes:
    """The facts about a node that bear on reading cases and on learning."""

    states: tuple[Hashable, ...]
    title: str | None = None
    state_titles: tuple[str | None, ...] | None = None
    values: tuple[float, ...] | None = None  # of a discrete node's states
    thresholds: tuple[float, ...] | None = None  # between a continuous node's states
    base_experience: float = 1.0
    held_because: str | None = None
    table_id: str | None = None  # nodes with the same one share a table


def notes_of(model: nx.DiGraph, node: Hashable) -> NodeNotes | None:
    """Give a node's notes, if it came from a Netica file."""
    notes = model.nodes[node].get(NOTES)
    return notes if isinstance(notes, NodeNotes) else None
