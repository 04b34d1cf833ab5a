"""Reflecting a latent node, where that changes nothing but the signs of the slopes on it."""

from dataclasses import replace

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.learning.problem import Problem
from pgmpy_hd.learning.search.em import Point
from pgmpy_hd.learning.search.label_switching import permuted_cells
from pgmpy_hd.tables.shape import States

_SAME = 1e-7  # of probabilities and log priors: a grid's ends may differ by rounding


def oriented(problem: Problem, point: Point) -> Point:
    """Give the same maximum, with the slopes on each latent node summing above zero if they can."""
    latent = [nodes for nodes in problem.variables if not problem.tally.has_finding[nodes].any()]
    for _ in latent:  # reflecting a node also negates its own slopes, on its parents
        before = point
        for nodes in latent:
            if falling := _falling_order(problem, point.values, nodes):
                point = _reflected(problem, point, nodes, falling) or point
        if point is before:
            break
    return point


def _falling_order(problem: Problem, values: Array, nodes: list[int]) -> States:
    """Give the order of a variable's states, if the slopes on it sum below zero."""
    network, places = problem.network, problem.parameters.places
    trends = [
        place.member.family.trend(values[place.values], network.nodes[node])
        for node in nodes
        for child in network.children[node]
        if (place := places.get(child)) and place.member.parameters
    ]
    known = [trend for trend in trends if trend]
    return known[0].states if sum(trend.slope for trend in known) < 0 else ()


def _reflected(problem: Problem, point: Point, nodes: list[int], order: States) -> Point | None:
    """Give the mirror image of a point, unless what is held, tied or known tells the two apart."""
    network, parameters = problem.network, problem.parameters
    touched = {table for node in nodes for table in (node, *network.children[node])}
    if not touched.isdisjoint(network.gates):
        return None
    states, opposite = network.shapes[nodes[0]].states, dict(zip(order, order[::-1], strict=True))
    mirror = permuted_cells(network, nodes, np.array([states.index(opposite[s]) for s in states]))

    # A free table whose start tells the states apart has given them their meaning.
    plain = parameters.free_values()
    own, mirrored = plain[plain >= 0], plain[mirror][plain >= 0]
    if np.abs(parameters.start[own] - parameters.start[mirrored]).max(initial=0) > _SAME:
        return None
    values = point.values.copy()
    values[own] = point.values[mirrored]
    names = {network.nodes[node] for node in nodes}
    for place in filter(None, map(parameters.places.get, touched)):
        if place.member.parameters:
            family, before = place.member.family, point.values[place.values]
            turned = np.clip(family.turned(before, names), *place.member.bounds())
            values[place.values] = np.where(family.vector.transform.movable, turned, before)
    values = parameters.obeying(values)

    (old_logs, old_prior), (logs, prior) = map(parameters.evaluate, (point.values, values))
    same_tables = np.abs(np.exp(logs) - np.exp(old_logs[mirror])).max() <= _SAME
    if not (same_tables and np.isclose(prior, old_prior, _SAME, _SAME)):
        return None
    counts, source_counts = point.counts[mirror], point.source_counts[mirror]
    return replace(point, values=values, counts=counts, source_counts=source_counts)
