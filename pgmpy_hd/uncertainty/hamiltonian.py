"""Hamiltonian steps on the posterior with the unobserved values summed out.

Drawing those values and the tables in turn mixes as slowly as plain EM converges. The E-step gives
the exact gradient without them, and the observed information a scale on which the steps can be long.
"""

from dataclasses import dataclass

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.learning.joint_chart import EStep, JointChart

_ACCEPTANCE = 0.8  # Stan's default
_DIVERGENT = 1000  # an error in the energy that marks a step as divergent; Stan's
_MAX_LEAPS = 24  # bounds the cost of a step where the scale fits badly


@dataclass(frozen=True)
class _Position:
    values: Array
    objective: float
    log_likelihood: float
    gradient: Array


class Hamiltonian:
    def __init__(self, chart: JointChart, root: Array) -> None:
        """``root`` times its transpose is about the posterior's covariance on the chart."""
        self.chart, self.root = chart, root
        self._log_size = -np.log(chart.size) / 4
        self._last: _Position | None = None
        self.diverged = False  # in the last step

    def step(
        self, values: Array, e_step: EStep, rng: np.random.Generator, tuning: float
    ) -> tuple[Array, float, float]:
        """Give the new values, their objective and their log-likelihood."""
        start = self._last
        if start is None or start.values is not values:
            start = _Position(values, *self.chart.evaluate(values, e_step))
        size = np.exp(self._log_size) * rng.uniform(0.7, 1.2)
        coordinates, noise = self.chart.to_coordinates(values), rng.standard_normal(self.chart.size)
        end, momentum = start, noise
        # A quarter turn takes a normal distribution to an independent draw.
        for _ in range(min(_MAX_LEAPS, max(1, round(rng.uniform(1.1, 2.0) / size)))):
            momentum = momentum + size / 2 * (end.gradient @ self.root)
            coordinates = coordinates + size * (self.root @ momentum)
            moved = self.chart.to_values(coordinates, values)
            end = _Position(moved, *self.chart.evaluate(moved, e_step))
            if end.objective < start.objective - _DIVERGENT - 10 * self.chart.size:
                break
            momentum = momentum + size / 2 * (end.gradient @ self.root)
        log_ratio = end.objective - start.objective + (noise @ noise - momentum @ momentum) / 2
        self.diverged = not log_ratio > -_DIVERGENT
        chance = np.exp(np.minimum(log_ratio, 0)) * self.chart.parameters.legal(end.values)
        self._log_size = min(self._log_size + tuning * (chance - _ACCEPTANCE), 0.5)
        self._last = last = end if rng.random() < chance else start
        return last.values, last.objective, last.log_likelihood

    def rescale(self, draws: list[Array]) -> None:
        """Blend the covariance of some warm-up draws into the scale."""
        coordinates = np.array([self.chart.to_coordinates(values) for values in draws])
        centred, weight = coordinates - coordinates.mean(axis=0), 3 * self.chart.size + 20
        covariance = (centred.T @ centred + weight * self.root @ self.root.T) / (
            len(coordinates) + weight
        )
        variances, directions = np.linalg.eigh(covariance)
        self.root = directions * np.sqrt(np.maximum(variances, 1e-14 * variances.max()))
