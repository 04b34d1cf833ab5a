"""The arithmetic that the links of `DiBello` and `Regression` share.

Predictors have the shape (..., steps) and log probabilities (..., states), both the lowest first.
Derivatives are those of the log probabilities, with the shape (..., states, steps).
"""

import numpy as np

from pgmpy_hd.arrays import LOG_ZERO, Array
from pgmpy_hd.learning.parametric.formula import log_one_minus_exp

LEAST_SD = 1e-12  # keeps the squares of standard scores finite
MAX_LOG_RATIO = 100.0  # keeps a derivative, and its square, finite


def log_softmax(logs: Array) -> Array:
    """Shift logarithms so that each row's probabilities sum to 1. SciPy's is slow on short rows."""
    logs = logs - logs.max(axis=-1, keepdims=True)
    logs -= np.log(np.einsum("...s->...", np.exp(logs)))[..., None]
    return logs


def softmax_derivatives(logs: Array, contrasts: Array) -> Array:
    """Differentiate ``log_softmax(etas @ contrasts.T)``, where ``contrasts`` is (states, steps)."""
    return contrasts - (np.exp(logs) @ contrasts)[..., None, :]


def log_logistic(etas: Array) -> tuple[Array, Array]:
    """Give log(1 - s) and log(s), for s = 1 / (1 + exp(-eta))."""
    shared = np.log1p(np.exp(-np.abs(etas)))
    return -np.maximum(etas, 0) - shared, np.minimum(etas, 0) - shared


def without_crossing(cuts: Array) -> Array:
    """Where curves cross, raise the lower step's to the higher's, which empties a state."""
    return np.maximum.accumulate(cuts[..., ::-1], axis=-1)[..., ::-1]


def cumulative_logit(cuts: Array, gaps: Array) -> Array:
    """Give log P(state = k) where P(state >= k) = s(cut k): Samejima's (1969) graded response.

    It uses s(a) - s(b) = s(a) (1 - s(b)) (1 - exp(b - a)), which loses no digits. ``gaps`` holds the
    b - a: ``np.diff(cuts)``, or one row of it if all are equal.
    """
    below, above = log_logistic(cuts)
    logs = np.zeros((*cuts.shape[:-1], cuts.shape[-1] + 1))
    logs[..., :-1] += below
    logs[..., 1:] += above
    logs[..., 1:-1] += log_one_minus_exp(gaps)
    return np.maximum(logs, LOG_ZERO)


def cut_derivatives(logs: Array, log_densities: Array) -> Array:
    """Differentiate a cumulative link: raising a cut moves its density up to the next state."""
    steps = np.arange(log_densities.shape[-1])
    derivatives = np.zeros((*logs.shape, len(steps)))
    for states, sign in (steps, -1), (steps + 1, 1):
        log_ratios = np.minimum(log_densities - logs[..., states], MAX_LOG_RATIO)
        derivatives[..., states, steps] = sign * np.exp(log_ratios)
    return derivatives
