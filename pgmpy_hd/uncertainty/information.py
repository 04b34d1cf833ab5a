"""The normal approximation at a maximum, from the observed information."""

import numpy as np

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.learning.joint_chart import EStep, JointChart

MAX_PARAMETERS = 2000  # each costs two E-steps
NEGLIGIBLE = 1e-3  # cases; a parameter that rests on fewer is on a boundary
_STEP = 1e-4  # its square is the error of a central difference
_UNIDENTIFIED = 1e-4  # of the information that complete data would hold


def observed_information(chart: JointChart, values: Array, e_step: EStep) -> Array:
    """Give the negative Hessian of the objective, by central differences of its exact gradient."""
    centre, information = chart.to_coordinates(values), np.zeros((chart.size, chart.size))
    for row in range(chart.size):
        for sign in (1, -1):
            coordinates = centre.copy()
            coordinates[row] += sign * _STEP
            information[row] -= (
                sign * chart.evaluate(chart.to_values(coordinates, values), e_step)[2]
            )
    return (information + information.T) / (4 * _STEP)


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
