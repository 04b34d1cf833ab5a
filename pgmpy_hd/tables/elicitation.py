"""Experience from what experts say: from their ranges, and from how far they agree.

Tables are arrays of rows by states. In a row with the mean p and the experience N, a cell has the
law Beta(N p, N (1 - p)), whose variance is p (1 - p) / (N + 1).
"""

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.checks import interval_level
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.tables.shape import TableShape

_LOG_GRID = np.log(2) * np.arange(-7, 40, 0.5)  # of the experience
_HALVINGS = 30
_ROUNDING = 1e-12  # as in 1 - 0.9


def experience_from_ranges(
    shape: TableShape, best: Array, lower: pd.DataFrame, upper: pd.DataFrame, level: float
) -> Array:
    """Give each row the N at which its cells' central intervals are as wide as their ranges.

    Where a row's cells ask for different N, their 1 / (N + 1), and so their variances, are averaged.
    """
    level = interval_level(level)
    low = shape.answers_of(lower, f"lower for {shown(shape.variable)}")
    high = shape.answers_of(upper, f"upper for {shown(shape.variable)}")

    def refuse(wrong: Array, cause: str) -> None:
        for cell in np.flatnonzero(wrong).tolist():
            raise InputError(
                f"{shape.cell_name(cell)} is {best.flat[cell]:g}, with a range from "
                f"{low.flat[cell]:g} to {high.flat[cell]:g}. {cause}"
            )

    is_open = (best > 0) & (best < 1) & (np.count_nonzero(best, axis=1) > 1)[:, None]
    asked = is_open & ~np.isnan(low)
    refuse(np.isnan(low) != np.isnan(high), "Give both ends, or neither.")
    refuse(low > high, "The lower end is above the upper.")
    refuse(high > 1 + _ROUNDING, "The ends are probabilities, and cannot be above 1.")
    refuse((best < low - _ROUNDING) | (best > high + _ROUNDING), "It must lie in its range.")
    refuse(~is_open & (low < high), "A 0 or 1 is certain: move it inside its range.")
    refuse(is_open & (low == high), "No number of cases is that sure: widen the range.")
    refuse(is_open & ~asked.any(axis=1, keepdims=True), "Give a range for some cell of this row.")
    spreads = np.zeros(best.shape)
    means = (best / best.sum(axis=1, keepdims=True))[asked]
    spreads[asked] = 1 / (1 + _with_width(means, (high - low)[asked], level))
    experience = ratio(asked.sum(axis=1).astype(float), spreads.sum(axis=1)) - 1
    # A certain row has no spread under any N. It is worth as much as the surest of the others.
    surest = experience.max() if asked.any() else len(shape.states)
    return np.where(asked.any(axis=1), experience, surest)


def _with_width(means: Array, widths: Array, level: float) -> Array:
    """Give the largest N whose interval is that wide, or else the N with the widest interval.

    The width does not always fall with N: under a small N, a rare cell is nearly always 0.
    """

    def width(log_n: Array) -> Array:
        a, b = np.exp(log_n) * means, np.exp(log_n) * (1 - means)
        return betaincinv(a, b, (1 + level) / 2) - betaincinv(a, b, (1 - level) / 2)

    on_grid = np.nan_to_num(width(_LOG_GRID[:, None]))
    wide = on_grid >= np.minimum(widths, on_grid.max(axis=0))
    log_n, step = _LOG_GRID[::-1][wide[::-1].argmax(axis=0)], _LOG_GRID[1] - _LOG_GRID[0]
    for _ in range(_HALVINGS):
        step /= 2
        log_n = np.where(width(log_n + step) >= widths, log_n + step, log_n)
    return np.exp(log_n)


def linear_pool(
    shape: TableShape, rows: Array, experience: Array, weights: Array
) -> tuple[Array, Array]:
    """Match one Dirichlet law to each row's linear opinion pool (Stone 1961), by moments.

    ``rows`` is (experts, rows, states), ``experience`` (experts, rows), and the weights sum to 1.
    With the mean m = E[p], and sums over the states,
    N + 1 = sum m (1 - m) / sum E[p (1 - p) / (N_expert + 1) + (p - m)^2].
    """
    mean = np.tensordot(weights, rows, 1)
    within = (rows * (1 - rows)).sum(axis=2)
    is_certain = weights @ within == 0
    for cell in np.flatnonzero(
        is_certain[:, None] & (np.ptp(rows[weights > 0], axis=0) > 0)
    ).tolist():
        raise InputError(
            f"{shape.cell_name(cell)} is 0 for one expert and 1 for another, and none has any "
            "doubt. Ask again, or give one of them no weight."
        )
    variance = weights @ (within / (experience + 1) + ((rows - mean) ** 2).sum(axis=2))
    pooled = ratio((mean * (1 - mean)).sum(axis=1), variance) - 1
    return mean, np.where(is_certain, weights @ experience, pooled.clip(0))
