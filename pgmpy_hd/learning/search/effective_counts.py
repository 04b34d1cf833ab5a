"""The counts of complete cases that would say as much about a row as the incomplete ones do.

Expected counts n lean towards the present row p, so a prior that is learned from them grows without
end. With m for the sum of their unobserved part, and f for its fraction of missing information (Orchard
and Woodbury 1972), n - f m p has the observed likelihood's gradient, and about its curvature.
"""

import numpy as np

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.inference.engine import Engine
from pgmpy_hd.learning.parameters import Parameters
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
    expected = parameters.pooled(counts)
    is_open = parameters.pooled(unsettled) > 0
    if not any(is_open[cells].any() for cells in pools):
        return [(expected[cells], 0.0) for cells in pools]
    imputed = is_open * np.maximum(expected - parameters.pooled(engine.observed_counts()), 0)
    log_tables, rng = parameters.evaluate(values)[0], np.random.default_rng(0)
    tables, missing, complete = np.zeros((3, len(expected) + len(counts)))
    tables[parameters.sources] = np.exp(log_tables)
    sizes = _PROBE / np.sqrt(parameters.alphas + abs(expected) + 0.5)
    by_label = _cells_by_label(parameters)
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
        share = ratio(missing[cells].sum(), (imputed[cells] * complete[cells]).sum())
        share = np.clip(share, 0, 1)
        removed = share * imputed[cells].sum(axis=1, keepdims=True) * tables[cells]
        found.append(
            (expected[cells] - removed, float(ratio(removed.sum(), expected[cells].sum())))
        )
    return found


def _cells_by_label(parameters: Parameters) -> Array:
    """List the free cells in an order that does not depend on how the model lists anything."""
    positions, ranks = parameters.value_positions(), np.argsort(parameters.values_by_label)
    cells = np.flatnonzero(positions >= 0)
    return cells[np.argsort(ranks[positions[cells]])]
