"""Person fit: which cases the network does not explain (Drasgow, Levine and Williams 1985)."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from scipy import special

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import MISSING, Cases
from pgmpy_hd.estimators.answering import answers_for, check_static
from pgmpy_hd.inference.answers import Answers
from pgmpy_hd.inference.elimination.factors import chances_given_parents
from pgmpy_hd.inference.engine import EngineOptions

_N_SIMULATED = 5_000  # a p-value of 0.05 then has a standard error of 0.003
_ROUNDING = 1e-9


def case_fit(model: DiscreteBayesianNetwork, data: Any, **options: Any) -> pd.DataFrame:
    """Test whether each case's findings are more surprising, given each other, than they should be.

    The statistic is the standardized log-likelihood l_z (Drasgow, Levine and Williams 1985) of the
    leave-one-out predictions, with its sign turned, and corrected for skewness. It is compared with
    5,000 cases simulated from the network, with a fixed seed and the data's patterns of missing
    cells; beyond them all, with the normal distribution.

    The p-value holds on average over those patterns, if cells are missing completely at random and
    the tables are given, or fitted to many cases. A case with few findings cannot get a small one.

    Parameters
    ----------
    model : pgmpy.models.DiscreteBayesianNetwork
    data : pandas.DataFrame or path
        An uncertain finding helps to predict the others, but is not tested itself.
    **options
        For `BatchVariableElimination`.

    Returns
    -------
    pandas.DataFrame
        On the data's index: ``n_findings``, ``log_likelihood``, ``surprise`` (the statistic) and
        ``p_value``. That is 0 for an impossible case, and NaN where no finding could surprise.
    """
    check_static(model, "case_fit")
    answers = answers_for(model, data, EngineOptions.checked(**options), ignored=model.latents)
    cases = answers.cases
    log_likelihoods = answers.log_likelihoods() if len(cases) else np.zeros(0)
    possible = np.flatnonzero(np.isfinite(log_likelihoods))
    surprise = np.full(len(cases), np.inf)
    surprise[possible] = _surprise(replace(answers, cases=cases.take(possible)))
    p_values = np.where(np.isnan(surprise), np.nan, 0)
    if (tested := np.isfinite(surprise)).any():
        simulated = _surprise(_simulated(answers, cases.codes[:, tested]))
        # No tail is less probable than the case that begins it.
        scales = 0 if cases.log_scales is None else cases.log_scales[tested]
        least = np.exp(log_likelihoods[tested] - scales)
        p_values[tested] = np.maximum(_tail(surprise[tested], simulated), least)
    columns = {
        "n_findings": (cases.codes[answers.observed()] > MISSING).sum(axis=0),
        "log_likelihood": log_likelihoods,
        "surprise": surprise,
        "p_value": p_values,
    }
    return pd.DataFrame(columns, cases.labels)


def _surprise(answers: Answers) -> Array:
    """Give each case's normal deviate of the sum of -ln P(finding | the other findings)."""
    excess, variance, third = np.zeros((3, len(answers.cases)))
    for cases, states, chances in answers.predictions().values():
        losses = -np.log(np.maximum(chances, np.finfo(float).tiny))
        losses -= (chances * losses).sum(axis=1, keepdims=True)
        excess[cases] += losses[np.arange(len(cases)), states]
        squares = chances * losses**2
        variance[cases] += squares.sum(axis=1)
        third[cases] += (squares * losses).sum(axis=1)
    # A case that is all but certain has no variance, yet may have been contradicted.
    variance = np.where((variance > _ROUNDING) | (excess > 1), variance + _ROUNDING**2, np.nan)
    deviate, skewness = excess / np.sqrt(variance), third / variance**1.5
    # Wilson and Hilferty's cube root, written so that it also holds without skewness.
    root = np.cbrt(1 + skewness * deviate / 2)
    # Their shift is for skewness up to that of a chi-square with 1 degree of freedom.
    return 3 * deviate / (root**2 + root + 1) + np.minimum(skewness, np.sqrt(8)) / 6


def _simulated(answers: Answers, codes: Array) -> Answers:
    """Draw cases with these cases' gaps and covariates. All goes by label, so that no order matters."""
    network, rng = answers.network, np.random.default_rng(0)
    by_label = sorted(range(len(network.nodes)), key=lambda node: repr(network.nodes[node]))
    uniforms = dict(zip(by_label, rng.random((len(by_label), _N_SIMULATED, 1)), strict=True))
    states = np.zeros((len(by_label), _N_SIMULATED), dtype=int)
    tables = np.exp(answers.log_tables)
    evenly = np.arange(_N_SIMULATED) * codes.shape[1] // _N_SIMULATED
    like = codes[:, np.lexsort(codes[by_label] > MISSING)[evenly]]
    states[network.covariates] = like[network.covariates]
    for node in (node for node in network.order if node not in network.covariates):
        order = np.argsort([repr(state) for state in network.shapes[node].states])
        ends = chances_given_parents(network, tables, node, states)[:, order].cumsum(axis=1)
        states[node] = order[(ends <= uniforms[node] * ends[:, -1:]).sum(axis=1)]
    codes = np.where(like > MISSING, states, MISSING).astype(answers.cases.codes.dtype)
    return replace(answers, cases=Cases.of_codes(codes))


def _tail(surprise: Array, simulated: Array) -> Array:
    """Give Monte Carlo p-values, (r + 1) / (n + 1) where r of n simulated cases are as surprising."""
    simulated = np.sort(simulated[~np.isnan(simulated)])
    n_beyond = len(simulated) - np.searchsorted(simulated, surprise - _ROUNDING)
    shares = (n_beyond + 1) / (len(simulated) + 1)
    return np.where(n_beyond > 0, shares, np.minimum(shares, special.ndtr(-surprise)))
