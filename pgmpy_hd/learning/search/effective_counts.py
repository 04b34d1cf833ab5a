"""The counts of complete cases that would say as much about a row as the incomplete ones do.

Expected counts lean towards the present table, so a prior that is learned from them grows without end.
If the share f of their information is missing (Orchard and Woodbury 1972), taking f times their sum
times the row away leaves the observed likelihood's gradient, and about its curvature.
"""

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array, joined, ratio
from pgmpy_hd.inference.engine import Engine
from pgmpy_hd.learning.problem import Problem

_N_PROBES = 4
_PROBE = 1e-3  # in standard deviations


def effective_counts(
    problem: Problem, values: Array, counts: Array, engine: Engine, pools: list[Array]
) -> list[tuple[Array, float]]:
    """Give each pool's counts and its f. A pool is some of the blocks' cells, as rows by states.

    f is a ratio of two traces, which a few random directions give (Hutchinson 1989).
    """
    parameters, unsettled = problem.parameters, problem.cells_of(engine.unsettled())
    expected = joined(parameters.pool(counts))
    is_open = joined(parameters.pool(unsettled)) > 0
    if not any(is_open[cells].any() for cells in pools):
        return [(expected[cells], 0.0) for cells in pools]
    guessed = is_open * np.maximum(expected - joined(parameters.pool(engine.observed_counts())), 0)
    log_tables, rng = parameters.evaluate(values)[0], np.random.default_rng(0)
    tables, missing, complete = np.zeros((3, len(expected) + len(counts)))
    tables[parameters.sources] = np.exp(log_tables)
    sizes = _PROBE / np.sqrt(parameters.alphas + abs(expected) + 0.5)
    by_label = _cells_by_label(problem)
    for _ in range(_N_PROBES):
        signs, move = np.zeros((2, len(tables)))
        signs[by_label] = rng.choice([-1, 1], len(by_label))
        for cells in pools:
            own = signs[cells] * sizes[cells] * is_open[cells]
            move[cells] = own - (own * tables[cells]).sum(axis=1, keepdims=True)
        change = engine.expect(log_tables + move[parameters.sources])[1] - counts
        missing += move * np.bincount(parameters.sources, change, len(move))
        complete += move**2
    found = []
    for cells in pools:
        share = ratio(missing[cells].sum(), (guessed[cells] * complete[cells]).sum())
        share = np.clip(share, 0, 1)
        echo = share * guessed[cells].sum(axis=1, keepdims=True) * tables[cells]
        found.append((expected[cells] - echo, float(ratio(echo.sum(), expected[cells].sum()))))
    return found


def _cells_by_label(problem: Problem) -> Array:
    """List the free cells in an order that does not depend on how the model lists anything."""
    parameters, parts = problem.parameters, []
    for at in sorted(parameters.places.values(), key=lambda at: str(at.member.shape.variable)):
        if at.block.is_free:
            cells = parameters.sources[problem.network.span(at.member.node)]
            parts.append(cells.min() + at.member.values_by_label - at.member.values.min())
    return pd.unique(joined(parts))
