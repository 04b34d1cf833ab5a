"""The observed information by Louis's (1982) identity: E[-Hessian] - Cov[score], given the findings.

It takes one pass over the cases. Differences of the gradient, at two E-steps a parameter, stand in
where a single case would exceed the memory limit in that pass, and for sequences with few
parameters, where they are as quick. Many slow differences are refused.
"""

import time
from collections.abc import Callable

import numpy as np
from scipy import sparse
from tqdm.auto import tqdm

from pgmpy_hd.arrays import Array
from pgmpy_hd.inference.budget import RAISE_LIMIT
from pgmpy_hd.inference.engine import CaseTooLargeError, Engine, Jacobian
from pgmpy_hd.learning.coordinates import Coordinates, EStep
from pgmpy_hd.learning.jacobian_rows import jacobian_of

_PATIENCE = 3  # seconds before a progress bar appears
_FEW, _LONGEST = 50, 300  # parameters, whose differences take as long as a fit; seconds for more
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
        if jacobian.shape[1] > _FEW:
            _check_in_time(engine.expect, log_tables, 2 * jacobian.shape[1])
        bar.total = bar.n + jacobian.shape[1]
        return by_differences(engine.expect, log_tables, jacobian.tocsr(), bar.update)


def _check_in_time(e_step: EStep, log_tables: Array, n_steps: int) -> None:
    e_step(log_tables)  # the first one also plans
    start = time.perf_counter()
    e_step(log_tables)
    if (seconds := n_steps * (time.perf_counter() - start)) > _LONGEST:
        raise CaseTooLargeError(
            f"Standard errors would take about {seconds / 60:,.0f} minutes, as their one pass over "
            "the cases does not fit in the memory limit. Fit again, and learn fewer tables or",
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
