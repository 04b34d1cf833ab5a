"""The common table of a `Law("table")`, and how closely its members follow it."""

import numpy as np

from pgmpy_hd.errors import shown
from pgmpy_hd.learning.laws.tables import TableLaw
from pgmpy_hd.uncertainty.beta import beta_intervals
from pgmpy_hd.uncertainty.fit import Columns, Fit, LazyEngine, Posterior


def described(
    law: TableLaw, fit: Fit, posterior: Posterior, level: float, get_engine: LazyEngine
) -> Columns:
    """Describe each of the law's `rows`. The weight is in cases, and the sd is 1 / sqrt(weight)."""
    fit.check_intervals(law.nodes)
    if law.pool is None:
        columns = posterior.cells(fit.places[law.nodes[0]], level, get_engine)
        return {"estimate": columns.pop("mean"), **columns}
    fit.sample.check_simple(f"The common table of the law {shown(law.name)}")
    pool, n_rows = fit.problem.pools[law.pool], law.shape.n_rows
    estimate, weights = pool.estimate, pool.regression.weights
    assert estimate
    means = estimate.common[:n_rows]
    sds = np.sqrt(means * (1 - means) / (estimate.common_sizes[:n_rows, None] + 1))
    columns = {"estimate": means.ravel(), **beta_intervals(means.ravel(), sds.ravel(), level)}
    if not law.learns_sd:
        return columns
    # Each point of the grid stands for the weights within a factor of sqrt(2).
    edges = np.log(np.append(weights / 2**0.5, weights[-1] * 2**0.5))
    cumulative = np.append(0, estimate.chances.cumsum())
    tails = (1 + level * np.array([-1, 0, 1])) / 2
    quantiles = np.exp(np.interp(tails, cumulative, edges))
    draws = np.exp(np.interp(np.linspace(0, 1, 202)[1:-1], cumulative, edges))
    for power in (-0.5, 1):
        lower, median, upper = np.sort(quantiles**power)
        row = {"estimate": median, "sd": (draws**power).std(), "lower": lower, "upper": upper}
        columns = {name: np.append(column, row[name]) for name, column in columns.items()}
    return columns
