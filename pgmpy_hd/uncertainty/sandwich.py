"""The middle of the sandwich H^-1 V H^-1 (Huber 1967): the variance of the objective's gradient."""

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError
from pgmpy_hd.inference.engine import Engine
from pgmpy_hd.learning.coordinates import Coordinates
from pgmpy_hd.learning.jacobian_rows import jacobian_of
from pgmpy_hd.uncertainty.fit import Fit

_MAX_SCORES = 2**28  # cases times parameters: 2 GB


def gradient_variance(fit: Fit, coordinates: Coordinates, engine: Engine) -> Array:
    """Give the design's variance of the cases' scores, plus the information of the priors.

    Alphas count by their own squared scores, as cases do. That keeps the error of a cell with no case.
    """
    parameters, n_cases = fit.problem.parameters, fit.problem.tally.n_rows
    if n_cases * coordinates.size > _MAX_SCORES:
        raise InputError(
            f"Errors under Sampling are limited to {_MAX_SCORES:,} cases times parameters, and this "
            f"fit has {n_cases:,} and {coordinates.size:,}. Learn fewer tables, with nodes=."
        )
    log_tables, jacobian = coordinates.log_tables(fit.values), jacobian_of(coordinates, fit.values)
    alphas = np.zeros(len(log_tables))
    alphas[parameters.representatives] = parameters.alphas
    variance = coordinates.fisher(fit.values, -alphas)[1].dense()
    if parameters.carried:
        alphas += parameters.carried.counts(log_tables)
        variance -= parameters.carried.missing_information(log_tables, jacobian)
    of_priors = jacobian[cells := np.flatnonzero(alphas)]
    variance += (of_priors.T * alphas[cells]) @ of_priors
    return variance + fit.sample.variance(engine.case_scores(log_tables, jacobian))
