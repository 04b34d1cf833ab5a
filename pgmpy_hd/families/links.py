"""Links, from the etas of the steps (the lowest first) to log tables and their slopes.

These are DiBello's. `Regression` has its own, which share the limits here.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import log_expit, log_ndtr, ndtri

from pgmpy_hd.arrays import IMPOSSIBLE, LOG_ZERO, Array, safe_log
from pgmpy_hd.errors import InputError
from pgmpy_hd.learning.parametric.formula import log_one_minus_exp

LINKS = ("partial_credit", "graded_response", "normal")
_D = 1.7  # brings the logistic curve close to the normal one
_WIDEST_CUT = 1e7  # in standard deviations; a cell's logarithm then stays far above LOG_ZERO
LEAST_SD = 1e-12  # keeps the squares of standard scores finite
MAX_LOG_RATIO = 100.0  # keeps a derivative, and its square, finite


def normalised(logs: Array) -> Array:
    """Shift logarithms so that each row's probabilities sum to 1."""
    logs = logs - logs.max(axis=-1, keepdims=True)
    logs -= np.log(np.einsum("...s->...", np.exp(logs)))[..., None]  # `sum` is slow on short rows
    return logs


def partial_credit(etas: Array) -> tuple[Array, Array]:
    passed = np.tri(etas.shape[-1] + 1, etas.shape[-1], -1)  # states by the steps below them
    logs = normalised(_D * etas @ passed.T)
    return logs, _D * (passed - (np.exp(logs) @ passed)[..., None, :])


def graded_response(etas: Array) -> tuple[Array, Array]:
    # Where curves cross, the lower step's is raised to the higher's, which empties a state.
    cuts = _D * np.maximum.accumulate(etas[..., ::-1], axis=-1)[..., ::-1]
    lower, upper = _edges(cuts)
    logs = log_expit(lower) + log_expit(-upper) + log_one_minus_exp(upper - lower)
    logs = np.maximum(logs, LOG_ZERO)
    return logs, _D * _cut_slopes(logs, log_expit(cuts) + log_expit(-cuts))


def normal(etas: Array, scales: Array, n_states: int) -> tuple[Array, Array, Array]:
    """Also give the slopes by the scale, of which there is one for each node."""
    scales = np.maximum(scales, LEAST_SD)[:, None, None]
    quantiles = ndtri(np.arange(1, n_states) / n_states)
    cuts = np.clip((etas - quantiles) / scales, -_WIDEST_CUT, _WIDEST_CUT)
    lower, upper = _edges(cuts)
    # Subtract in the tail in which both probabilities are small.
    flip = lower > -upper
    larger = log_ndtr(np.where(flip, -upper, lower))
    smaller = log_ndtr(np.where(flip, -lower, upper))
    logs = np.maximum(larger + log_one_minus_exp(np.minimum(smaller - larger, 0)), LOG_ZERO)
    slopes = _cut_slopes(logs, -(cuts**2 + np.log(2 * np.pi)) / 2) / scales[..., None]
    return logs, slopes.sum(axis=-1, keepdims=True), -(slopes * cuts[..., None, :]).sum(axis=-1)


def user_link(link: Callable[[Array], Array], etas: Array) -> Array:
    """Call a user's link, which sees steps and states from the highest down."""
    tables = np.array([link(by_step[:, ::-1]) for by_step in etas], dtype=float)
    if tables.shape != (*etas.shape[:2], etas.shape[2] + 1):
        raise InputError(f"link must give {etas.shape[1]} rows by {etas.shape[2] + 1} states")
    return safe_log(tables[..., ::-1])


def _edges(cuts: Array) -> tuple[Array, Array]:
    """Give, for each state, the cut of the step into it and of the step out of it."""
    end = np.full((*cuts.shape[:-1], 1), np.inf)
    return np.concatenate([end, cuts], axis=-1), np.concatenate([cuts, -end], axis=-1)


def _cut_slopes(logs: Array, log_densities: Array) -> Array:
    """Raising a cut moves its density from the state below it to the state above."""
    n_states = logs.shape[-1]
    signs = np.eye(n_states, n_states - 1, -1) - np.eye(n_states, n_states - 1)
    ratios = np.exp(np.minimum(log_densities[..., None, :] - logs[..., None], MAX_LOG_RATIO))
    return signs * ratios * (logs[..., None] > IMPOSSIBLE)
