"""Fisher scoring with step halving, for several independent problems at once.

Scoring stalls on the kink of a min or max. Those are then rounded off by a *softness*, which is
lowered step by step to zero (graduated optimisation).
"""

from collections.abc import Sequence
from typing import Protocol, Self

import numpy as np

from pgmpy_hd.arrays import Array

RIDGE = 1e-7  # lets an information be inverted where coordinates repeat each other
_MAX_STEPS = 500
_HALVINGS = 30
_NO_GAIN = 1e-15  # per case: rounding
_ENOUGH = 0.1  # the share of its promised gain that a step must deliver (Armijo's rule)
_SOFTNESSES = (0.1, 1e-2, 1e-3, 1e-4, 1e-5, 0.0)


class Objective(Protocol):
    """What is maximised. Values and steps have a row for each problem."""

    @property
    def kinked(self) -> bool: ...

    @property
    def sizes(self) -> Array:
        """The number of cases in each problem."""

    def part(self, chosen: Array) -> Self: ...

    def value(self, values: Array, softness: float) -> Array: ...

    def direction(self, values: Array, softness: float) -> tuple[Array, Array, Array]:
        """Give the value, a damped scoring step, and the gain per case that its slope promises."""

    def moved(self, values: Array, steps: Array) -> Array: ...

    def legal(self, values: Array) -> Array: ...


def maximized(objective: Objective, values: Array, thorough: bool) -> Array:
    """Take one step uphill, or with ``thorough`` go to the top."""
    ascended, halved = _ascended(objective, values, 0.0, _MAX_STEPS if thorough else 1)
    if objective.kinked and thorough:
        return _better(objective, ascended, _graduated(objective, values, _SOFTNESSES, 100))
    if objective.kinked and halved.any():
        part = objective.part(halved)
        smoothed = _graduated(part, ascended[halved], _SOFTNESSES[1:], 4)
        ascended[halved] = _better(part, ascended[halved], smoothed)
    return ascended


def _graduated(objective: Objective, values: Array, schedule: Sequence[float], steps: int) -> Array:
    for softness in schedule:
        values = _ascended(objective, values, softness, steps)[0]
    return values


def _better(objective: Objective, first: Array, second: Array) -> Array:
    wins = objective.value(second, 0.0) > objective.value(first, 0.0)
    return np.where(wins[:, None], second, first)


def _ascended(
    objective: Objective, values: Array, softness: float, steps: int
) -> tuple[Array, Array]:
    """Give the new values, and mark the problems for which a full step was too long."""
    values, ever_halved = values.copy(), np.zeros(len(values), dtype=bool)
    active = np.arange(len(values))
    for _ in range(steps):
        values[active], gains, halved = _step(objective.part(active), values[active], softness)
        ever_halved[active] |= halved
        active = active[gains > max(_NO_GAIN, 1e-4 * softness**2)]
        if not len(active):
            break
    return values, ever_halved


def _step(objective: Objective, values: Array, softness: float) -> tuple[Array, Array, Array]:
    before, steps, promised = objective.direction(values, softness)
    sizes, was_legal = objective.sizes, objective.legal(values)
    result, gains, halved = values.copy(), np.zeros(len(values)), np.zeros(len(values), bool)
    waiting = np.arange(len(values))
    for share in 0.5 ** np.arange(_HALVINGS):
        waiting = waiting[share * promised[waiting] > _NO_GAIN / 10]
        if not len(waiting):
            break
        trial = objective.moved(values[waiting], share * steps[waiting])
        gain = (objective.part(waiting).value(trial, softness) - before[waiting]) / sizes[waiting]
        allowed = objective.legal(trial) | ~was_legal[waiting]
        good = allowed & (gain > _ENOUGH * share * promised[waiting])
        result[waiting[good]], gains[waiting[good]] = trial[good], gain[good]
        waiting = waiting[~good]
        halved[waiting] = True
    return result, gains, halved
