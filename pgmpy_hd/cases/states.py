"""Where a node's states come from."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import networkx as nx

from pgmpy_hd.cases.columns import Column
from pgmpy_hd.cases.syntax import is_missing_code, states_named_by
from pgmpy_hd.errors import Advice, InputError, abridged, listed, shown
from pgmpy_hd.networks.cpds import declared_states
from pgmpy_hd.networks.meaning import meaning_of
from pgmpy_hd.networks.nodes import node_list
from pgmpy_hd.networks.order import sorted_labels
from pgmpy_hd.tables.labels import Labels, as_number, folded, is_truth, plain, respaced
from pgmpy_hd.tables.shape import MAX_CELLS, States, checked_states

LATENT_CARD = 2  # as in pgmpy
_GENOTYPE = re.compile(r"([a-z])\1", re.IGNORECASE)  # in AA, Aa and aa, the case has a meaning


@dataclass(frozen=True)
class SeenValues:
    """The distinct values of a column, and whether a Categorical declared and ordered them."""

    values: list[Hashable]
    categorical: bool
    ordered: bool
    has_gaps: bool = False

    @classmethod
    def of(cls, column: Column) -> "SeenValues":
        has_gaps = column.rows is not None or bool(column.codes.min(initial=0) < 0)
        return cls(list(column.values), column.categorical, column.ordered, has_gaps)


def given_states(model: nx.DiGraph, state_names: Any = None) -> dict[Hashable, States]:
    """Give the states that the option, the model's tables or the nodes' info declare."""
    states = {node: named for node in model if (named := meaning_of(model, node).info.states)}
    states.update(declared_states(model))
    for node, names in _by_node(state_names, "state_names").items():
        if node in model:
            states[node] = checked_states(node, names)
    return states


def resolve_states(
    model: nx.DiGraph,
    given: Mapping[Hashable, States],
    seen: Mapping[Hashable, SeenValues],
    latent_card: Any,
    groups: Iterable[list[Hashable]] = (),
) -> dict[Hashable, States]:
    """Complete the declared states from the data, and then from ``latent_card``.

    In each of the ``groups`` of like nodes, one that shows a single state, or none, has the others'.
    """
    named = {node: given.get(node, ()) for node in model}
    named |= _states_in_columns({n: seen[n] for n in model if n in seen and not named[n]})
    for group in groups:
        too_few = [node for node in group if node not in given and len(named[node]) < 2]
        others = [named[node] for node in group if len(named[node]) > 1]
        if len(set(map(frozenset, others))) == 1:
            named |= {node: others[0] for node in too_few if set(named[node]) <= set(others[0])}
    cards = _by_node(latent_card, "latent_card")
    node_list(model, list(cards), "latent_card")
    states = {}
    for node in model.nodes:
        card = cards.get(node, LATENT_CARD)
        if not (isinstance(card, Integral) and 0 < int(card) <= MAX_CELLS):
            raise InputError(
                f"latent_card for {shown(node)} is no number of states: {shown(card)}."
            )
        states[node] = named[node] or tuple(range(int(card)))
        if node in cards and len(states[node]) != card:
            raise InputError(
                f"latent_card gives {shown(node)} {card} states, "
                f"but its states are [{listed(states[node])}]."
            )
    return states


def _by_node(option: Any, name: str) -> Mapping[Hashable, Any]:
    if not isinstance(option, Mapping | None):
        raise InputError(f"{name} must be a mapping by node, not {shown(option)}.")
    return option or {}


def _states_in_columns(seen: Mapping[Hashable, SeenValues]) -> dict[Hashable, States]:
    """Read like columns once. They are compared as text, which keeps True, 1 and 1.0 apart."""
    states, by_text = {}, dict[Hashable, States]()
    for node, own in seen.items():
        key = repr(own) if set(map(type, own.values)) <= {bool, int, float, str} else object()
        states[node] = by_text[key] = by_text.get(key) or _states_in_data(node, own)
    return states


def _states_in_data(node: Hashable, seen: SeenValues) -> States:
    definite: list[Hashable] = []
    mentioned: list[Hashable] = []
    for value in seen.values:
        named = states_named_by(value)
        if named is not None:
            mentioned += named
        elif not is_missing_code(value):
            definite.append(value)
    states = _distinct_states(node, definite, seen.categorical)
    if not seen.ordered:
        _refuse_misspellings(node, states)
    known = Labels(states)
    extra = _distinct_states(node, (v for v in mentioned if not known.matches(v)), False)
    if seen.categorical and (seen.ordered or not extra):
        return (*states, *extra)
    return sorted_labels([*states, *extra])


def _refuse_misspellings(node: Hashable, states: list[Hashable]) -> None:
    spellings: dict[Hashable, list[Hashable]] = defaultdict(list)
    for state in sorted(sorted_labels(states), key=lambda state: state != folded(state)):
        is_word = isinstance(state, str) and not _GENOTYPE.fullmatch(state)
        spellings[folded(state) if is_word or is_truth(state) else state].append(state)
    if variants := [words for words in spellings.values() if len(words) > 1]:
        one_each = [respaced(w) if isinstance(w, str) else w for w, *_ in spellings.values()]
        groups = abridged([" and ".join(map(ascii, words)) for words in variants], separator="; ")
        line = {node: list(sorted_labels(one_each))}
        raise InputError(
            f"In the column for {shown(node)}, these may be spellings of one state: {groups}.",
            Advice(
                f"If so, give the estimator state_names={line!r}. If not, list them all there.",
                "Spell them alike, or name the states in the network's file.",
            ),
        )


def _distinct_states(node: Hashable, values: Iterable[Hashable], declared: bool) -> list[Hashable]:
    """Make one state of 1, 1.0 and "1". Categories keep their spelling."""
    states: dict[Hashable, Hashable] = {}
    # Of True and 1 the number is kept, whichever row comes first.
    for value in values if declared else sorted(values, key=is_truth):
        number = None if is_truth(value) else as_number(value)
        if isinstance(number, float) and not declared:
            raise InputError(
                f"The column for {shown(node)} holds {shown(value)}, which is not a whole number. "
                "Cut the column into bins, or declare its states in",
                Advice("state_names.", "the network's file."),
            )
        state = plain(value) if number is None or (declared and isinstance(value, str)) else number
        states.setdefault(state if number is None else number, state)
    return list(states.values())
