"""What the sheets said of a node and a network has no use for, kept so that it can be written back."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field

import networkx as nx

from pgmpy_hd.networks.meaning import Meaning, meaning_of

Notes = dict[str, dict[str, str]]  # by state and heading


@dataclass(frozen=True)
class Origin:
    model: str = ""
    hub: str = ""
    description: str = ""
    sets: tuple[str, ...] = ()  # as they were listed
    rows: dict[str, int] = field(default_factory=dict)  # its first row in each sheet that has it
    notes: dict[str, Notes] = field(default_factory=dict)  # by sheet

    def row_in(self, sheet: str) -> float:
        return self.rows.get(sheet, math.inf)


@dataclass(frozen=True)
class SheetMeaning(Meaning):
    """A meaning that takes its origin along when the node is copied, adjoined or fitted."""

    origin: Origin = field(default_factory=Origin, compare=False)


def origin_of(model: nx.DiGraph, node: Hashable) -> Origin:
    return getattr(meaning_of(model, node), "origin", None) or Origin()
