"""The observed information by Louis's (1982) identity: E[-Hessian] - Cov[score], given the findings.

It takes one pass over the cases. Differences of the gradient, at two E-steps a parameter, stand in
where a single case would exceed the memory limit in that pass, and for sequences with few
parameters, where they are as quick. Past a fixed count of work, differences are refused.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from tqdm.auto import tqdm

from pgmpy_hd.arrays import Array
from pgmpy_hd.inference.budget import RAISE_LIMIT
from pgmpy_hd.inference.engine import CaseTooLargeError, Engine, Jacobian, Tally
from pgmpy_hd.learning.coordinates import Coordinates, EStep
from pgmpy_hd.learning.jacobian_rows import jacobian_of

_PATIENCE = 3  # seconds before a progress bar appears
_FEW = 50  # parameters, whose differences take about as long as a fit
_MAX_WORK = 2**32  # cases times the square of the parameters: several minutes of differences
_STEP = 1e-4  # of a coordinate; its square is the error of a central difference


def observed_information(
    coordinates: Coordinates, values: Array, engine: Engine, show_progress: bool = False
) -> Array:
    """Give the negative Hessian of the objective: that of complete data, less what is missing."""
    log_tables, jacobian = coordinates.log_tables(values), jacobian_of(coordinates, values)
    missing = missing_information(engine, log_tables, jacobian, show_progress)
    counts = engine.expect(log_tables)[1]
    return coordinates.curvature(values, counts, onto=np.negative(missing, out=missing))


def missing_information(
    engine: Engine, log_tables: Array, jacobian: Jacobian, show_progress: bool = False
) -> Array:
    """Give the covariance of the complete-data score, for a Jacobian of cells by coordinates."""
    with tqdm(desc="Standard errors", delay=_PATIENCE, disable=not show_progress) as bar:
        missing = engine.missing_information(log_tables, jacobian, bar.update)
        if missing is not None:
            return missing
        _check_work(engine.tally, jacobian.shape[1])
        bar.total = bar.n + jacobian.shape[1]
        return by_differences(engine.expect, log_tables, jacobian.tocsr(), bar.update)


def _check_work(tally: Tally, n_parameters: int) -> None:
    """Each parameter takes two E-steps, and each of those about cases times parameters."""
    n_cases = round(tally.n_rows * tally.n_observations / tally.total_weight)  # or slices
    if n_parameters > _FEW and n_cases * n_parameters**2 > _MAX_WORK:
        raise CaseTooLargeError(
            f"Standard errors would take {2 * n_parameters:,} passes over {n_cases:,} cases, as their "
            "one pass does not fit in the memory limit. Fit again, and learn fewer tables or",
            RAISE_LIMIT,
        )


def by_differences(
    e_step: EStep,
    log_tables: Array,
    jacobian: sparse.csr_array,
    on_row: Callable[[], object] = lambda: None,
) -> Array:
    """Give the same as the change of the expected counts (Oakes 1999), at two E-steps a coordinate."""
    columns = jacobian.T.tocsr()
    missing = np.zeros((columns.shape[0],) * 2)
    for row in range(len(missing)):
        on_row()
        step = _STEP * columns[[row]].toarray()[0]
        missing[row] = columns @ (e_step(log_tables + step)[1] - e_step(log_tables - step)[1])
    missing += missing.T
    missing /= 4 * _STEP
    return missing
