"""Several fits of the same cases side by side, with Wilks's (1938) likelihood-ratio test."""

from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from pgmpy_hd.errors import InputError, listed, located, shown
from pgmpy_hd.estimators.base import fit_of
from pgmpy_hd.learning.coordinates import Information
from pgmpy_hd.learning.extensions import complete_information, fitted_counts
from pgmpy_hd.tables.shape import flat_index
from pgmpy_hd.uncertainty.fit import NEGLIGIBLE_CASES, Fit

_COLUMNS = "log_likelihood", "n_parameters", "aic", "bic"
_HARMLESS = 0.25  # the share of chi-squared, or of its usual size, by which priors may move it
_USUAL = 4.0  # the critical value with one degree of freedom


def compare(fits: Mapping[Hashable, Any], nested: bool = False) -> pd.DataFrame:
    """Compare models that were fitted to the same cases.

    Parameters
    ----------
    fits : dict
        From a name to a fitted estimator. The models may differ in their covariates.
    nested : bool, default False
        Each model is a special case of the next, or each of the one before.

    Returns
    -------
    pandas.DataFrame
        A row for each: ``log_likelihood``, ``n_parameters``, ``aic`` and ``bic``. If `nested`, also
        the likelihood ratio against the row above: ``chi_squared``, ``df`` and ``p_value``. That is
        NaN between different numbers of latent nodes or classes, where no chi-squared law holds.

    Raises
    ------
    InputError
        For fits of different cases; for survey weights, under which none of these figures holds;
        and if `nested`, where priors keep a fit far from its maximum likelihood.
    """
    if not isinstance(fits, Mapping) or not fits:
        raise InputError(f"fits must map names to fitted estimators, not {shown(fits)}.")
    for name, estimator in fits.items():
        with located(f"The fit {shown(name)}: "):
            fit_of(estimator).sample.check_simple("compare")
            _check_same_cases(fit_of(estimator), fit_of(next(iter(fits.values()))))
    columns = {column: [getattr(e, f"{column}_") for e in fits.values()] for column in _COLUMNS}
    table = pd.DataFrame(columns, flat_index(fits, "model"))
    if nested:
        tests = [(np.nan,) * 3]
        for pair in pairwise(fits):
            with located(f"The fits {listed(pair)}: "):
                tests.append(_likelihood_ratio([fits[name] for name in pair]))
        table[["chi_squared", "df", "p_value"]] = tests
    return table


def _explained(fit: Fit) -> set[Hashable]:
    network, found = fit.problem.network, np.flatnonzero(fit.problem.tally.has_finding)
    return {network.nodes[node] for node in found if node not in network.covariates}


def _check_same_cases(fit: Fit, first: Fit) -> None:
    if np.allclose(fit.problem.tally.explained, first.problem.tally.explained, rtol=1e-9, atol=0):
        return
    if odd := sorted(_explained(fit) ^ _explained(first), key=str):
        raise InputError(
            f"it and the first fit do not both explain {listed(odd)}, so their likelihoods are of "
            "different things. Give both models these nodes, or make them covariates."
        )
    raise InputError(
        "its cases are not those of the first fit. Use the same rows, weights and bins for all."
    )


def _likelihood_ratio(pair: list[Any]) -> tuple[float, float, float]:
    small, large = sorted(pair, key=lambda estimator: estimator.n_parameters_)
    if not (df := large.n_parameters_ - small.n_parameters_):
        raise InputError("they have equally many parameters, and so are not nested.")
    statistic = 2 * (large.log_likelihood_ - small.log_likelihood_)
    shift = _score_statistic(fit_of(large)) - _score_statistic(fit_of(small))
    if abs(shift) > _HARMLESS * max(statistic, df, _USUAL):
        raise InputError(
            f"priors or laws move their likelihood ratio, {statistic:.3g}, by about {-shift:.3g}. "
            'Fit them with prior_type="none" and no law that pools, or use diagnostics.link_tests.'
        )
    if statistic < -_HARMLESS * max(df, _USUAL):
        raise InputError(
            "the larger has the lower likelihood. They are not nested, or it needs a higher n_init."
        )
    statistic, is_regular = max(statistic, 0), _classes(fit_of(small)) == _classes(fit_of(large))
    return statistic, df, special.chdtrc(df, statistic) if is_regular else np.nan


def _score_statistic(fit: Fit) -> float:
    """Give twice the log-likelihood that a scoring step without priors would gain: g' I^-1 g."""
    coordinates = fit.interior(NEGLIGIBLE_CASES)
    jacobian = coordinates.log_jacobian(fit.values)
    if not jacobian.shape[1]:
        return 0.0
    counts = fit.counts
    matrix = complete_information(jacobian, fitted_counts(fit.problem.network, fit.tables, counts))
    # A constraint is part of the model, and no prior.
    gradient = counts @ jacobian - coordinates.fisher(fit.values, fit.all_counts)[0]
    information = Information(matrix, sparse.csr_array((len(gradient), 0)), np.zeros(0))
    return float(gradient @ information.factored(abs(gradient)).solve(gradient))


def _classes(fit: Fit) -> list[int]:
    """Give the latent variables' numbers of states."""
    problem = fit.problem
    latent = [nodes[0] for nodes in problem.variables if not problem.tally.has_finding[nodes].any()]
    return sorted(problem.network.cards[latent].tolist())
