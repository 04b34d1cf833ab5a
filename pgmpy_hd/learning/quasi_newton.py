"""Quasi-Newton directions, for where EM crawls: along a flat ridge, or towards a boundary.

This is L-BFGS. Its first guess at the curvature is the information of complete
data, so with nothing remembered its step is EM's own. A probability goes by its angle, p = sin²(a):
a maximum on the boundary, infinitely far away as a logit, is then an ordinary one at a = 0.
"""

from collections import deque

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.learning.joint_chart import JointChart
from pgmpy_hd.learning.parameters import Parameters

_MEMORY = 30
_MAX_STEP = 2.0  # a logit that moves further leaves the quadratic model behind
_MAX_TURN = 0.5  # the same for an angle
_EDGE = 60.0  # as a logit; a probability that is further out stays there


class QuasiNewton:
    """Remembers how the gradient changed along the last steps."""

    def __init__(self, parameters: Parameters, values: Array, counts: Array) -> None:
        charts = {
            number: block.chart(part, block.posterior(pooled) > 0)
            for number, (block, part, pooled) in enumerate(parameters.by_block(values, counts))
        }
        self._chart = JointChart(parameters, charts)
        self._changes: deque[tuple[Array, Array, float]] = deque(maxlen=_MEMORY)
        self._gradient = self._step = np.zeros(0)
        self._place = self._chart.to_coordinates(values)
        self._angular = self._chart.logits & (abs(self._place) < _EDGE)
        self._place[self._angular] = np.arctan(np.exp(self._place[self._angular] / 2))
        self._tried = self._place

    def aim(self, values: Array, counts: Array) -> float:
        """Choose a step from the values last tried, and give the objective's slope along it."""
        stretch = np.ones(len(self._place))  # of a coordinate, by its angle
        stretch[self._angular] = 4 / np.sin(2 * self._tried[self._angular])
        by_coordinate, solve = self._chart.ascent(values, counts)
        gradient = by_coordinate * stretch
        if self._gradient.size:
            moved, fell = self._tried - self._place, self._gradient - gradient
            if (curvature := moved @ fell) > 0:
                self._changes.append((moved, fell, curvature))
        self._place, self._gradient = self._tried, gradient
        step, shares = gradient.copy(), []
        for moved, fell, curvature in reversed(self._changes):
            shares.append(moved @ step / curvature)
            step -= shares[-1] * fell
        step = solve(step / stretch) / stretch
        if self._changes:  # lengthen it by as much as the last step found EM's too short
            moved, fell, curvature = self._changes[-1]
            step *= np.maximum(1, curvature / ((fell / stretch) @ solve(fell / stretch)))
        for moved, fell, curvature in self._changes:
            step += (shares.pop() - fell @ step / curvature) * moved
        limits = np.where(self._angular, _MAX_TURN, _MAX_STEP)
        self._step = np.clip(step, -limits, limits)
        return float(self._step @ gradient)

    def tried(self, share: float, template: Array) -> Array:
        """Give the values at a share of the step."""
        self._tried = self._place + share * self._step
        coordinates = self._tried.copy()
        coordinates[self._angular] = 2 * np.log(abs(np.tan(self._tried[self._angular])))
        return self._chart.to_values(coordinates, template)
