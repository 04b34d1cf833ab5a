"""Which nodes of a regression's table count by their values, and in which order the others come."""

from collections.abc import Container, Hashable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.families.arguments import by_parent, check_several_states, numbers_by_state
from pgmpy_hd.families.values import changed
from pgmpy_hd.networks.bins import rising_intervals
from pgmpy_hd.networks.info import NodeInfo
from pgmpy_hd.networks.meaning import Meaning
from pgmpy_hd.networks.order import Scales, ranked_shape, scales_of
from pgmpy_hd.tables.covariate_shape import ANY_NUMBER
from pgmpy_hd.tables.labels import as_quantity, permutation
from pgmpy_hd.tables.shape import States, TableShape

LINKS = ("graded_response", "partial_credit", "nominal", "normal")


def with_ranks(family: Any, shape: TableShape, scales: Scales) -> tuple[Any, TableShape]:
    """Give the family with all that it needs to rank any layout alike, and the ranked shape."""
    if not isinstance(family.link, str) or family.link not in LINKS:
        raise InputError(f"link must be one of {listed(LINKS)}, not {shown(family.link)}")
    check_several_states(shape)
    nominal = nominal_orders(family.nominal, shape)
    thetas = _thetas(family, shape, scales, nominal)
    ranked = {}
    for node, states in shape.scope.items():
        values = None if node in nominal else values_by_state(thetas, shape, node)
        if node == shape.variable and family.link != "normal":
            ranked[node] = _own_order(family, shape, scales)
        elif values:
            ranked[node] = tuple(sorted(states, key=values.__getitem__))
        elif node == shape.variable:
            raise InputError(
                'link="normal" needs a number for each of the node\'s states. Use numbers as '
                f"states, or add thetas={{{shown(node)}: [...]}}"
            )
        else:
            ranked[node] = nominal.setdefault(node, states)
    own = replace(shape, states=ranked.pop(shape.variable), parents={})
    order = None if family.link == "normal" else scales_of(own, set())
    remembered = {"highest_first": order, "thetas": thetas or None}
    return changed(family, nominal=nominal or (), **remembered), replace(own, parents=ranked)


def values_by_state(thetas: Any, shape: TableShape, node: Hashable) -> dict[Hashable, float] | None:
    states = shape.scope[node]
    if states == ANY_NUMBER:
        return {states[0]: 0.0}
    values: Any = (thetas or {}).get(node) or _quantities(*states)
    return None if None in values else dict(zip(states, map(float, values), strict=True))


@lru_cache(64, typed=True)  # a Decimal equals an int, but is no number here
def _quantities(*states: Hashable) -> tuple[float | None, ...]:
    """Read a grid once for all the items under it."""
    return tuple(map(as_quantity, states))


def _own_order(family: Any, shape: TableShape, scales: Scales) -> States:
    node, alone = shape.variable, replace(shape, parents={})
    if family.link != "nominal":
        return ranked_shape(alone, family.highest_first, scales, set()).states
    if len(shape.states) > 2:  # two states are ranked as under the other links, where that is known
        scales = Scales({node: shape.states})
    return ranked_shape(alone, family.highest_first, scales, {node}).states


def nominal_names(nominal: Any, nodes: Container[Hashable]) -> list[Hashable]:
    """Read a list of nodes, or one alone."""
    if nominal is None:
        return []
    is_list = isinstance(nominal, tuple | frozenset) and nominal not in nodes
    return list(nominal) if is_list else [nominal]


def nominal_orders(nominal: Any, shape: TableShape) -> dict[Hashable, States]:
    if not isinstance(nominal, Mapping):
        names = nominal_names(nominal, shape.parents)
        for name in names:
            if name not in shape.parents:
                raise InputError(
                    f"nominal names {shown(name)}, which is none of the parents "
                    f"[{listed(shape.parents)}]"
                )
        return {parent: states for parent, states in shape.parents.items() if parent in names}
    orders = {}
    for parent, given in by_parent(nominal, shape, "nominal").items():
        states = shape.parents[parent]
        order = permutation(given, states) if isinstance(given, tuple) else None
        if order is None:
            raise InputError(
                f"nominal[{shown(parent)}] must list the states [{listed(states)}] in some order, "
                f"not {shown(given)}"
            )
        orders[parent] = tuple(states[position] for position in order)
    return orders


def _thetas(
    family: Any, shape: TableShape, scales: Scales, nominal: Mapping[Hashable, States]
) -> dict[Hashable, list[float]]:
    """Give, in the order of their states, the values that are given or that the model knows."""
    valued = shape.scope if family.link == "normal" else shape.parents
    given = by_parent(family.thetas, replace(shape, parents=valued), "thetas")
    if both := [parent for parent in given if parent in nominal]:
        raise InputError(f"{listed(both)} cannot both be nominal and have thetas")
    intervals = {node: states for node, states in valued.items() if rising_intervals(states[:1])}
    spelled = Scales.of({node: Meaning(NodeInfo(states)) for node, states in intervals.items()})
    known = {**spelled.midpoints, **scales.midpoints, **scales.levels, **given}
    thetas = {}
    for node, states in valued.items():
        if node in known and node not in nominal:
            thetas[node] = numbers_by_state(known[node], states, f"thetas[{shown(node)}]")
    return thetas
