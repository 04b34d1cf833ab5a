"""DiBello's links. Each takes the etas, (nodes, rows, steps) with the lowest step first.

It gives the log tables, (nodes, rows, states), and their derivatives, (nodes, rows, states, steps).
"""

from collections.abc import Callable

import numpy as np
from scipy.special import log_ndtr, ndtri

from pgmpy_hd.arrays import IMPOSSIBLE, LOG_ZERO, Array, safe_log
from pgmpy_hd.errors import InputError
from pgmpy_hd.families.links import (
    LEAST_SD,
    cumulative_logit,
    cut_derivatives,
    log_logistic,
    log_softmax,
    softmax_derivatives,
    without_crossing,
)
from pgmpy_hd.learning.parametric.formula import log_one_minus_exp

LINKS = ("partial_credit", "graded_response", "normal")
_D = 1.7  # brings the logistic curve close to the normal one
_WIDEST_CUT = 1e7  # in standard deviations; a cell's logarithm then stays far above LOG_ZERO


def partial_credit(etas: Array) -> tuple[Array, Array]:
    """log P(k) - log P(k - 1) = D eta_k (Masters 1982; Muraki 1992)."""
    passed = np.tri(etas.shape[-1] + 1, etas.shape[-1], -1)  # states by the steps below them
    logs = log_softmax(_D * etas @ passed.T)
    return logs, _D * softmax_derivatives(logs, passed)


def graded_response(etas: Array) -> tuple[Array, Array]:
    """logit P(state >= k) = D eta_k."""
    cuts = _D * without_crossing(etas)
    logs = cumulative_logit(cuts, np.diff(cuts))
    return logs, _D * _by_cut(logs, np.add(*log_logistic(cuts)))


def normal(etas: Array, scales: Array, n_states: int) -> tuple[Array, Array, Array]:
    """P(state >= k) = Phi((eta - q_k) / scale), with q_k the normal quantile of k / n_states.

    There is one step, and a scale for each node. The derivatives by that come last.
    """
    scales = np.maximum(scales, LEAST_SD)[:, None, None]
    quantiles = ndtri(np.arange(1, n_states) / n_states)
    cuts = np.clip((etas - quantiles) / scales, -_WIDEST_CUT, _WIDEST_CUT)
    end = np.full((*cuts.shape[:-1], 1), np.inf)
    into, out_of = np.concatenate([end, cuts], axis=-1), np.concatenate([cuts, -end], axis=-1)
    # Subtract in the tail in which both probabilities are small.
    flip = into > -out_of
    larger = log_ndtr(np.where(flip, -out_of, into))
    smaller = log_ndtr(np.where(flip, -into, out_of))
    logs = np.maximum(larger + log_one_minus_exp(np.minimum(smaller - larger, 0)), LOG_ZERO)
    by_cut = _by_cut(logs, -(cuts**2 + np.log(2 * np.pi)) / 2) / scales[..., None]
    return logs, by_cut.sum(axis=-1, keepdims=True), -(by_cut * cuts[..., None, :]).sum(axis=-1)


def user_link(link: Callable[[Array], Array], etas: Array) -> Array:
    """Call a user's link, which sees steps and states from the highest down."""
    tables = np.array([link(by_step[:, ::-1]) for by_step in etas], dtype=float)
    if tables.shape != (*etas.shape[:2], etas.shape[2] + 1):
        raise InputError(f"link must give {etas.shape[1]} rows by {etas.shape[2] + 1} states")
    return safe_log(tables[..., ::-1])


def _by_cut(logs: Array, log_densities: Array) -> Array:
    """Give `cut_derivatives`, with 0 for a state that is empty."""
    return cut_derivatives(logs, log_densities) * (logs[..., None] > IMPOSSIBLE)
