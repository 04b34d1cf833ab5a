"""The normal approximation at a maximum, from the observed information."""

from collections.abc import Callable

import numpy as np
from tqdm.auto import tqdm

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.inference.engine import Engine
from pgmpy_hd.learning.block import DIFFERENCE_STEP
from pgmpy_hd.learning.joint_chart import EStep, JointChart

MAX_PARAMETERS = 10_000  # their information takes 0.8 GB
NEGLIGIBLE = 1e-3  # cases; a parameter that rests on fewer is on a boundary
_PATIENCE = 3  # seconds before a progress bar appears
_UNIDENTIFIED = 1e-4  # of the information that complete data would hold


def observed_information(
    chart: JointChart, values: Array, engine: Engine, show_progress: bool = False
) -> Array:
    """Give the negative Hessian of the objective: that of complete data, less what is missing."""
    log_tables = chart.parameters.evaluate(values)[0]
    with tqdm(desc="Standard errors", delay=_PATIENCE, disable=not show_progress) as bar:
        missing = engine.missing_information(log_tables, chart.log_slopes(values), bar.update)
        if missing is None:
            bar.total = bar.n + chart.size
            return by_differences(chart, values, engine.expect, bar.update)
    return chart.curvature(values, engine.expect(log_tables)[1]) - missing


def by_differences(
    chart: JointChart, values: Array, e_step: EStep, on_row: Callable[[], object] = lambda: None
) -> Array:
    """Give the same by central differences of the exact gradient, at two E-steps a coordinate."""
    centre, information = chart.to_coordinates(values), np.zeros((chart.size, chart.size))
    for row in range(chart.size):
        on_row()
        for sign in (1, -1):
            coordinates = centre.copy()
            coordinates[row] += sign * DIFFERENCE_STEP
            information[row] -= (
                sign * chart.evaluate(chart.to_values(coordinates, values), e_step)[2]
            )
    return (information + information.T) / (4 * DIFFERENCE_STEP)


class Normal:
    """A covariance of the coordinates that leaves out boundaries and directions without information."""

    def __init__(self, information: Array, complete: Array, negligible: float) -> None:
        self._edge = complete < negligible
        self._invert(information, complete)
        # What EM left on its way to a boundary shows as an enormous variance.
        drifting = (self.root**2).sum(axis=1) * negligible > 1
        if drifting.any():
            self._edge |= drifting
            self._invert(information, complete)

    def _invert(self, information: Array, complete: Array) -> None:
        inner = np.flatnonzero(~self._edge)
        self._scales = ratio(np.ones(len(complete)), np.sqrt(complete) * ~self._edge)
        scaled = information[np.ix_(inner, inner)] * self._scales[inner] * self._scales[inner, None]
        shares, inner_directions = np.linalg.eigh(scaled)
        directions = np.zeros((len(complete), len(inner)))
        directions[inner] = inner_directions
        known = shares > _UNIDENTIFIED
        self._flat = directions[:, ~known]
        self.root = self._scales[:, None] * directions[:, known] / np.sqrt(shares[known])

    def unknown(self, slopes: Array, span: slice) -> Array:
        """Mark the quantities, given by their slopes, that rest on a boundary or are not identified."""
        squares = slopes**2
        on_edge = squares[:, self._edge[span]].sum(axis=1) > squares.sum(axis=1) / 4
        scaled = slopes * self._scales[span]
        along_flat = ((scaled @ self._flat[span]) ** 2).sum(axis=1)
        return on_edge | (along_flat > 1e-3 * (scaled**2).sum(axis=1))
