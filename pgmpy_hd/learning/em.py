"""The EM loop, accelerated by squared extrapolation (SQUAREM) and then by quasi-Newton steps."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.learning.joint_chart import EStep
from pgmpy_hd.learning.parameters import Parameters
from pgmpy_hd.learning.quasi_newton import QuasiNewton

_QUIET_CYCLES = 3  # one small gain may only be a rejected extrapolation
_CAP_FACTOR = 4.0  # by which the longest allowed step grows or shrinks (Varadhan and Roland 2008)
_CRAWL = 12  # iterations before quasi-Newton steps; from 6 to 20 did alike on the benchmarks
_PAUSE = 6  # iterations of EM after they have stalled
_SHARES = (1.0, 0.25, 0.05)  # of a quasi-Newton step, tried in turn
_ROUNDING = 4 * np.finfo(float).eps


@dataclass(frozen=True)
class Point:
    """Values of the parameters, and what the E-step says of them."""

    values: Array
    objective: float
    log_likelihood: float
    counts: Array
    source_counts: Array  # those that the M-step made these values from


@dataclass(frozen=True)
class Run:
    """The outcome of one start."""

    point: Point
    history: list[tuple[float, float]]  # the objective and log-likelihood after each iteration
    converged: bool


@dataclass(frozen=True)
class Climber:
    """Climbs from a start to a maximum of the objective."""

    e_step: EStep
    parameters: Parameters
    max_iter: int
    tol: float
    constant_counts: bool  # then one thorough M-step is all there is to do
    on_iteration: Callable[[float], None]

    def climb(self, start: Array) -> Run:
        """Run EM. The result always comes from an M-step, so it equals prior plus counts."""
        history: list[tuple[float, float]] = []

        def record(point: Point) -> Point:
            history.append((point.objective, point.log_likelihood))
            self.on_iteration(point.objective)
            return point

        point, cap, quiet = self._evaluate(start, np.zeros(0)), 1.0, 0
        crawls_at = _CRAWL if self.tol > 0 and self.parameters.is_smooth() else np.inf
        while len(history) < self.max_iter and quiet < _QUIET_CYCLES:
            if len(history) >= crawls_at and not quiet:
                point = self._stride(point, self.max_iter - len(history) - 1, record)
                crawls_at = len(history) + _PAUSE
            origin = point
            # Before stopping, make sure that no family merely rests on a plateau.
            thorough = self.constant_counts or quiet == _QUIET_CYCLES - 1
            point = record(self._step(origin, thorough))
            if self.constant_counts and self.tol > 0:
                return Run(point, history, True)
            if self.max_iter - len(history) >= 2:
                point, cap = self._accelerate(origin, point, cap, record)
            noise = _ROUNDING * abs(point.objective)
            settled = self.tol > 0 and point.objective - origin.objective < max(self.tol, noise)
            quiet = quiet + 1 if settled else 0
        return Run(point, history, quiet == _QUIET_CYCLES)

    def _stride(self, point: Point, budget: int, record: Callable[[Point], Point]) -> Point:
        """Take quasi-Newton steps while they gain, in at most ``budget`` E-steps."""
        steps, quiet = QuasiNewton(self.parameters, point.values, point.counts), 0
        while quiet < _QUIET_CYCLES and budget >= len(_SHARES):
            if not steps.aim(point.values, point.counts) > 0:
                break
            for share in _SHARES:
                values = steps.tried(share, point.values)
                if not self.parameters.legal(values):
                    continue
                trial, budget = self._evaluate(values, point.counts), budget - 1
                if trial.objective > point.objective:
                    break
                record(point)
            else:
                break
            quiet = quiet + 1 if trial.objective - point.objective < self.tol else 0
            point = record(trial)
        return point

    def _accelerate(
        self, origin: Point, first: Point, cap: float, record: Callable[[Point], Point]
    ) -> tuple[Point, float]:
        """Extrapolate along two plain steps, and fall back if the objective would fall."""
        second = self.parameters.maximize(first.values, first.counts)
        change = first.values - origin.values
        bend = second - first.values - change
        curvature = (bend * bend).sum()
        # The least-squares length. The ratio of norms is longer, and is rejected more often.
        length = min(cap, abs((change * bend).sum()) / curvature) if curvature else 1.0
        grown = cap * _CAP_FACTOR if length == cap else cap
        if length <= 1:
            return record(self._evaluate(second, first.counts)), grown
        far = origin.values + 2 * length * change + length**2 * bend
        jump = self._evaluate(self.parameters.restrain(far, second), first.counts)
        record(first)
        if np.isfinite(jump.objective):
            landing = self._step(jump)
            if landing.objective >= first.objective:
                return record(landing), grown
            record(first)
        return first, max(1.0, length / _CAP_FACTOR)

    def _step(self, point: Point, thorough: bool = False) -> Point:
        values = self.parameters.maximize(point.values, point.counts, thorough)
        return self._evaluate(values, point.counts)

    def _evaluate(self, values: Array, source_counts: Array) -> Point:
        log_tables, log_prior = self.parameters.evaluate(values)
        log_likelihood, counts = self.e_step(log_tables)
        return Point(values, log_likelihood + log_prior, log_likelihood, counts, source_counts)
