"""Hamiltonian Monte Carlo (Neal 2011) on the posterior with the unobserved values summed out.

Drawing those values and the tables in turn mixes as slowly as plain EM converges. The E-step gives
the exact gradient without them. Under a normal approximation the motion is a rotation, which each
leapfrog step follows exactly; the gradient only corrects it (Shahbaba, Lan, Johnson and Neal 2014).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.learning.coordinates import Coordinates, EStep
from pgmpy_hd.uncertainty.mcmc.geometry import Geometry

_ACCEPTANCE = 0.8  # Stan's default
_DIVERGENT = 1000  # an error in the energy that marks a step as divergent; Stan's
_MAX_STEPS = 24  # bounds the cost of a trajectory where the geometry fits badly
# Longer steps rarely enter or leave a tail that is heavier than the normal's.
_MAX_STEP_SIZE = np.pi / 4
# A quarter turn takes a normal distribution to an independent draw. A skewed one needs a little more.
_TURN = (1.4, 2.4)
_JITTER = (0.7, 1.2)  # of the step size


@dataclass(frozen=True)
class Position:
    values: Array
    objective: float
    log_likelihood: float
    gradient: Array  # of the objective, by the coordinates


@dataclass(frozen=True)
class Transition:
    position: Position
    chance: float  # with which the proposal was to be accepted
    diverged: bool


@dataclass(frozen=True)
class Hamiltonian:
    coordinates: Coordinates
    legal: Callable[[Array], bool]
    e_step: EStep
    geometry: Geometry
    step_size: float  # the usual angle of a leapfrog step

    def at(self, values: Array) -> Position:
        return Position(values, *self.coordinates.evaluate(values, self.e_step))

    def step(self, start: Position, rng: np.random.Generator) -> Transition:
        angle = self.step_size * rng.uniform(*_JITTER)
        n_steps = min(_MAX_STEPS, max(1, round(rng.uniform(*_TURN) / angle)))
        cos, sin = np.cos(angle), np.sin(angle)
        geometry, point = self.geometry, self.coordinates.to_coordinates(start.values)
        standard = geometry.to_standard(point)
        momentum = rng.standard_normal(len(standard))
        log_density, gradient = geometry.density(point, start.objective, start.gradient)
        end, energy, error = start, momentum @ momentum / 2 - log_density, 0.0
        for _ in range(n_steps):
            # The rotation supplies the normal's own gradient, which is minus the position.
            momentum = momentum + angle / 2 * (gradient + standard)
            standard, momentum = cos * standard + sin * momentum, cos * momentum - sin * standard
            with np.errstate(over="ignore", invalid="ignore"):
                point = geometry.to_coordinates(standard)
            if not np.isfinite(point).all():
                return Transition(start, 0.0, diverged=True)
            end = self.at(self.coordinates.to_values(point, start.values))
            with np.errstate(over="ignore", invalid="ignore"):
                log_density, gradient = geometry.density(point, end.objective, end.gradient)
                momentum = momentum + angle / 2 * (gradient + standard)
                error = momentum @ momentum / 2 - log_density - energy
            if not error < _DIVERGENT:
                return Transition(start, 0.0, diverged=True)
        chance = np.exp(-max(error, 0)) * self.legal(end.values)
        return Transition(end if rng.random() < chance else start, chance, diverged=False)

    def tuned(self, chance: float, rate: float) -> "Hamiltonian":
        """Lengthen the leapfrog steps after a likely proposal, and shorten them after an unlikely one."""
        return replace(
            self,
            step_size=min(self.step_size * np.exp(rate * (chance - _ACCEPTANCE)), _MAX_STEP_SIZE),
        )

    def adapted(self, positions: list[Position]) -> "Hamiltonian":
        point = np.array([self.coordinates.to_coordinates(each.values) for each in positions])
        gradients = np.array([each.gradient for each in positions])
        return replace(self, geometry=self.geometry.adapted(point, gradients))
