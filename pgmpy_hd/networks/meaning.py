"""All that is known of a model's nodes beyond their tables, and the one way to ask for it."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import networkx as nx
import numpy as np
from pgmpy.factors.discrete import TabularCPD

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError
from pgmpy_hd.networks.info import NodeInfo, same_labels, with_interval_thresholds, with_states
from pgmpy_hd.tables.shape import States, TableShape
from pgmpy_hd.tables.tabular import is_placeholder, rows_of, shape_of

STUB, COVARIATE = "it is a stub", "it is a covariate"


class Original(Protocol):
    """The file that a network was read from. Only its writer looks further inside."""

    @property
    def name(self) -> str | None: ...


@dataclass(frozen=True)
class Meaning:
    """A node's public info, and what else bears on reading cases and on learning."""

    info: NodeInfo = field(default_factory=NodeInfo)
    netica_states: bool = False  # if so, a number may be a position, and "other" takes the rest
    base_experience: float = 1.0  # Netica's default
    input_because: str | None = None  # of a node that is set from outside, and not by chance
    # A deterministic node's table as it was read, in which rows that were not set are uniform.
    function: tuple[TableShape, Array] | None = field(default=None, compare=False)
    has_equation: bool = False  # in its file, which we keep and do not evaluate
    tie_id: str | None = None  # nodes with the same one share a table
    tied_parents: tuple[Hashable, ...] = ()  # in the order in which its tie pairs them
    inputs: tuple[tuple[Hashable, str], ...] = ()  # parents, with the names of their links

    def with_states(self, states: States) -> "Meaning":
        """Follow the labels to their new order. What was said of other labels is dropped."""
        netica_states = self.netica_states and same_labels(self.info, states)
        return replace(self, info=with_states(self.info, states), netica_states=netica_states)


_UNKNOWN = Meaning()


@dataclass
class Meanings:
    """What a `Network` keeps beside pgmpy's graph and tables."""

    by_node: dict[Hashable, Meaning] = field(default_factory=dict)
    laws: dict[str, Any] = field(default_factory=dict)
    original: Original | None = None
    two_slices: bool = False  # whether the network stands for a dynamic one
    # For a node that was adjoined: its spoke's file, and its name there.
    origins: dict[Hashable, tuple[Original, Hashable]] = field(default_factory=dict)
    waiting: tuple[tuple[Hashable, Hashable], ...] = ()  # new edges whose parent has no states yet
    places: dict[Hashable, int] = field(default_factory=dict)  # where its table was last found


_NO_MEANINGS = Meanings()  # only to be read


def meanings_of(model: nx.DiGraph) -> Meanings:
    """Give a model's own store, or an empty one for a plain pgmpy model."""
    return getattr(model, "_meanings", None) or Meanings()


def meaning_of(model: nx.DiGraph, node: Hashable, states: States = ()) -> Meaning:
    """Give what a node of any model means: for these states, or else for those last declared."""
    meaning = getattr(model, "_meanings", _NO_MEANINGS).by_node.get(node)
    if meaning is None:
        return Meaning(with_interval_thresholds(NodeInfo(states))) if states else _UNKNOWN
    return meaning.with_states(states) if states else meaning


def update_meaning(model: nx.DiGraph, node: Hashable, **changes: Any) -> None:
    """Change some fields of a node's `Meaning`."""
    meanings_of(model).by_node[node] = replace(meaning_of(model, node), **changes)


def store_info(model: nx.DiGraph, node: Hashable, info: NodeInfo) -> None:
    """Replace a node's info, and so declare its states."""
    meanings_of(model).by_node[node] = replace(meaning_of(model, node, info.states), info=info)


def covariates_of(model: nx.DiGraph) -> list[Hashable]:
    """List the covariates of any model, in its order."""
    by_node = meanings_of(model).by_node
    return [n for n in model if n in by_node and by_node[n].input_because == COVARIATE]


def held_because(model: nx.DiGraph, node: Hashable) -> str | None:
    """Say why a node is learned only on request: it is an input, or it is still deterministic."""
    meaning = meaning_of(model, node)
    if meaning.input_because or meaning.function is None:
        return meaning.input_because
    cpd = table_of(model, node)
    return "it is deterministic" if cpd and _is_function(cpd, *meaning.function) else None


def placeholder_because(model: nx.DiGraph, node: Hashable) -> str | None:
    """Say why a node's table is only a placeholder, if it is."""
    if reason := meaning_of(model, node).input_because:
        return reason
    return "it has no table" if is_placeholder(table_of(model, node)) else None


def table_of(model: nx.DiGraph, node: Hashable) -> TabularCPD | None:
    """Find a node's table, in a `Network` mostly without a search."""
    cpds, store = getattr(model, "cpds", []), meanings_of(model)
    place = store.places.get(node, len(cpds))
    if place >= len(cpds) or cpds[place].variable != node:
        store.places = {cpd.variable: place for place, cpd in enumerate(cpds)}
    return cpds[store.places[node]] if node in store.places else None


def _is_function(cpd: TabularCPD, shape_read: TableShape, rows_read: Array) -> bool:
    rows = rows_of(cpd)
    if (rows.max(axis=1) == 1).all():
        return True
    try:
        cells = shape_of(cpd).cells_in(shape_read, "The table")
    except InputError:
        return False
    return np.allclose(rows, rows_read.ravel()[cells])


def copy_meanings(model: nx.DiGraph, twin: nx.DiGraph) -> None:
    """Give a copy of a model's graph what its nodes mean."""
    meanings = meanings_of(model)
    by_node = {node: meaning for node, meaning in meanings.by_node.items() if node in twin}
    if by_node or meanings.laws or meanings.original or meanings.two_slices or meanings.waiting:
        origins, laws = dict(meanings.origins), dict(meanings.laws)
        twin._meanings = replace(meanings, by_node=by_node, laws=laws, origins=origins, places={})
