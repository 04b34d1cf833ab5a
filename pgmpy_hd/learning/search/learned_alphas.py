"""Setting the alphas of free tables to those that their pools learn; see `laws.dirichlet`."""

import numpy as np

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.errors import InputError
from pgmpy_hd.inference.engine import Engine
from pgmpy_hd.learning.problem import Problem
from pgmpy_hd.learning.search.effective_counts import effective_counts
from pgmpy_hd.learning.search.em import Point

# Any alphas are a prior, so these rounds may end before they converge: a law's, and a single table's.
_LAW_ROUNDS, _TABLE_ROUNDS = 12, 2


def with_priors_counted(problem: Problem, engine: Engine) -> Problem:
    """Give the problem under the alphas that the observed counts make most likely."""
    if not problem.pools:
        return problem
    counts = problem.parameters.pooled(engine.observed_counts())
    alphas = problem.parameters.alphas.copy()
    pools = list(problem.pools)
    for number, pool in enumerate(pools):
        if counts[pool.cells[~pool.keeping]].min(initial=0) < 0:
            raise InputError(
                "A prior cannot be learned from negative weights. Unlearn under the default one."
            )
        pools[number] = pool.fitted(counts[pool.cells], alphas[pool.cells])
        alphas[pool.cells] = pools[number].alphas(alphas[pool.cells])
    return problem.with_priors(pools, alphas, problem.parameters.start)


def n_rounds(problem: Problem) -> int:
    return _LAW_ROUNDS if any(law.sd for law in problem.table_laws) else _TABLE_ROUNDS


def with_first_alphas(problem: Problem) -> Problem:
    """Start the tables of each law at their first prior's mean."""
    if not any(law.sd for law in problem.table_laws):
        return problem
    parameters = problem.parameters
    alphas, start = parameters.alphas.copy(), parameters.start.copy()
    positions = parameters.value_positions()
    for pool in problem.pools:
        if pool.first_alphas is not None:
            alphas[pool.cells], moved = pool.alphas(alphas[pool.cells]), ~pool.keeping
            first = pool.first_alphas[moved]
            start[positions[pool.cells[moved]]] = first / first.sum(axis=1, keepdims=True)
    return problem.with_priors(problem.pools, alphas, start)


def with_alphas_learned(
    problem: Problem, engine: Engine, point: Point, number: int
) -> tuple[Problem, float]:
    """Refit the pools in the round with this number. Also give the largest `_distance` of any."""
    n_laws = sum(law.pool is not None for law in problem.table_laws)
    is_open = problem.parameters.pooled(problem.cells_of(engine.unsettled())) > 0
    moving = [
        place
        for place, pool in enumerate(problem.pools)
        if number < (_LAW_ROUNDS if place < n_laws else _TABLE_ROUNDS)
        if not number or is_open[pool.cells].any()
    ]
    if not moving:
        return problem, 0.0
    pools, alphas, change = list(problem.pools), problem.parameters.alphas.copy(), 0.0
    cells = [pools[place].cells for place in moving]
    effective = effective_counts(problem, point.values, point.counts, engine, cells)
    expected = problem.parameters.pooled(point.counts)
    for place, own, (counts, missing) in zip(moving, cells, effective, strict=True):
        old = alphas[own]
        pools[place] = pools[place].fitted(counts, old)
        new = pools[place].alphas(old)
        if place < n_laws and number:  # where all of a law's tables move alike, less is missing
            new = np.where(old * new > 0, new * ratio(old, new, 1.0) ** missing, new)
        alphas[own], change = new, max(change, _distance(old + expected[own], new + expected[own]))
    return problem.with_priors(pools, alphas, problem.parameters.start), change


def _distance(old: Array, new: Array) -> float:
    """Give the root mean square change of Dirichlet rows' cells, in their standard deviations."""
    sizes, old_sizes = new.sum(axis=1, keepdims=True), old.sum(axis=1, keepdims=True)
    before, after = ratio(old, old_sizes), ratio(new, sizes)
    return float(np.sqrt(np.mean(sizes * ratio((after - before) ** 2, before + after) * 2)))
