"""Label switching: giving the states of a latent variable their intended meaning after a fit."""

import itertools
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from pgmpy_hd.arrays import Array
from pgmpy_hd.inference.engine import Engine
from pgmpy_hd.learning.parameters import Parameters
from pgmpy_hd.learning.problem import Problem
from pgmpy_hd.learning.raters import agreement, hidden_nodes
from pgmpy_hd.learning.search.em import Point
from pgmpy_hd.networks.flat import FlatNetwork

_DECISIVE = 5.0  # a log likelihood ratio


def cells_by_state(network: FlatNetwork, node: int, table: int) -> Array:
    """Give a table's cells in the flat vector, as the node's states by the rest."""
    return network.offsets[table] + network.shapes[table].cells_by_state(network.nodes[node])


def permuted_cells(network: FlatNetwork, variable: list[int], order: Array) -> Array:
    """Give the source of each cell when state k of a variable takes the place of ``order[k]``."""
    cells = np.arange(network.size)
    for node in variable:
        for table in (node, *network.children[node]):
            by_state = cells_by_state(network, node, table)
            cells[by_state] = cells[by_state[order]]
    return cells


def permuted_values(parameters: Parameters, values: Array, cells: Array) -> Array | None:
    """Move the cells of the tables, unless a family, a tie, a held table or a zero forbids it."""
    plain, moved = parameters.free_values(), values.copy()
    free = (plain >= 0) & (plain[cells] >= 0)
    moved[plain[free]] = values[plain[cells[free]]]
    zeros, wanted = parameters.tables(parameters.start) == 0, parameters.tables(values)[cells]
    is_exact = np.array_equal(parameters.tables(moved), wanted)
    return moved if is_exact and np.array_equal(zeros, zeros[cells]) else None


def nearest_order(by_state: Array, reference: Array) -> Array:
    """Give the order of the rows that comes nearest to the reference, in least squares."""
    return linear_sum_assignment(reference @ by_state.T, maximize=True)[1]


def like_the_start(
    network: FlatNetwork, parameters: Parameters, variable: list[int], values: Array
) -> Array:
    """Label the states as the model's own tables do."""
    children = [(n, c) for n in variable for c in network.children[n] if c not in variable]
    if not children:
        return values
    cells = np.hstack([cells_by_state(network, *pair) for pair in children])
    order = nearest_order(*(parameters.tables(v)[cells] for v in (values, parameters.start)))
    if (order == np.arange(len(order))).all():
        return values
    moved = permuted_values(parameters, values, permuted_cells(network, variable, order))
    return values if moved is None else moved


def like_the_findings(
    network: FlatNetwork,
    parameters: Parameters,
    variable: list[int],
    values: Array,
    objective: Callable[[Array], float],
) -> Array:
    """Label the states as a few findings do, by swapping pairs while that raises the objective."""
    n_states, best, improved = network.cards[variable[0]], objective(values), True
    while improved:
        improved = False
        for first, second in itertools.combinations(range(n_states), 2):
            order = np.arange(n_states)
            order[[first, second]] = second, first
            moved = permuted_values(parameters, values, permuted_cells(network, variable, order))
            if moved is not None and (score := objective(moved)) > best + 1e-9 * abs(best):
                values, best, improved = moved, score, True
    return values


def like_the_true_labels(problem: Problem, engine: Engine, point: Point) -> Point:
    """Raters start mostly right. Let a truth's few findings overrule that, if they are decisive."""
    network, parameters, tally = problem.network, problem.parameters, problem.tally
    seldom = hidden_nodes(tally) & tally.has_finding
    nodes = [n for law in problem.table_laws for n in law.nodes if seldom[network.scopes[n][0]]]
    raters = [(n, own) for n in nodes if (own := agreement(network.shapes[n])) is not None]
    if not raters:
        return point
    observed, lead = engine.observed_counts(), np.zeros(len(seldom))
    for rater, agrees in raters:  # of the right answers, over halfway between chance and all
        excess = agrees - (1 + 1 / len(agrees)) / 2
        lead[network.scopes[rater][0]] += (network.rows(observed, rater) * excess).sum()

    def score(tried: Array) -> float:
        return engine.expect(parameters.evaluate(tried)[0])[0] + _DECISIVE * (tried is point.values)

    values = point.values
    for variable in (nodes for nodes in problem.variables if lead[nodes].sum() < 0):
        values = like_the_findings(network, parameters, variable, values, score)
    return replace(point, values=values, counts=engine.expect(parameters.evaluate(values)[0])[1])
