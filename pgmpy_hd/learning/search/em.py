"""Generalized EM (Dempster, Laird and Rubin 1977), accelerated in two ways.

Far from a maximum the counts have momentum (Nesterov 1983), which starts anew after an overshoot
(O'Donoghue and Candès 2015). With c the present counts and b the last, an M-step is given
c (c / b)^momentum. No count changes its sign, and the M-step keeps every constraint. Near a maximum,
quasi-Newton steps take over. The objective, log-likelihood plus log prior, never falls.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.learning.coordinates import EStep
from pgmpy_hd.learning.parameters import Parameters
from pgmpy_hd.learning.search.quasi_newton import QuasiNewton

CYCLE = 3  # iterations of EM whose gain is judged together
_PATIENCE = 3  # gains below tol in a row: one alone may only be a rejected step
_MAX_GROWTH = 10.0  # of c / b, and of b / c
_SMALL = 100  # times the least count: one below this falls with little momentum
_FIRST_SWITCH = 3  # iterations before any quasi-Newton step
_NEAR = 2e-5  # of the objective: while a step gains more, momentum is quicker for free tables
_PAUSE = 6  # iterations of EM after quasi-Newton steps have stalled
_STEP_SIZES = (1.0, 0.25)  # of a quasi-Newton step, tried in turn
_HALVINGS = 8
_ROUNDING = 4 * np.finfo(float).eps


@dataclass(frozen=True)
class Point:
    """Values of the parameters, and what the E-step says of them."""

    values: Array
    objective: float
    log_likelihood: float
    counts: Array
    source_counts: Array  # those that are reported: the M-step made these values from them


@dataclass(frozen=True)
class EM:
    """The two steps and the stopping rule, which all the runs of a search share."""

    e_step: EStep
    parameters: Parameters
    max_iter: int
    tol: float
    constant_counts: bool  # then one thorough M-step is all there is to do
    on_iteration: Callable[[float], None]

    def step(self, point: Point, thorough: bool = False) -> Point:
        values = self.parameters.maximize(point.values, point.counts, thorough)
        return self._backtracked(values, point)

    def _backtracked(self, values: Array, origin: Point) -> Point:
        """Evaluate an M-step. Under earlier batches' joint law it may overshoot, and is then halved."""
        point = self.evaluate(values, origin.counts)
        for _ in range(_HALVINGS if self.parameters.carried else 0):
            if point.objective >= origin.objective - _ROUNDING * abs(origin.objective):
                break
            values = self.parameters.obeying((values + origin.values) / 2, origin.values)
            point = self.evaluate(values, origin.counts)
        return point

    def objective(self, values: Array) -> float:
        return self.evaluate(values, np.zeros(0)).objective

    def evaluate(self, values: Array, source_counts: Array) -> Point:
        log_tables, log_prior = self.parameters.evaluate(values)
        log_likelihood, counts = self.e_step(log_tables)
        # Under a joint law the tables are no ratio of counts anyway, so the newest are reported.
        if self.parameters.carried:
            source_counts = counts
        return Point(values, log_likelihood + log_prior, log_likelihood, counts, source_counts)


class EMRun:
    """EM from one start. It ends with a plain M-step, and so equals prior plus counts."""

    def __init__(self, em: EM, start: Array) -> None:
        self._em, self._parameters = em, em.parameters
        self.point = em.evaluate(start, np.zeros(0))
        self.history: list[tuple[float, float]] = []
        self._last_counts = self.point.counts
        self._gains: list[float] = []  # since the momentum started anew
        self._n_small_gains = 0  # cycles or quasi-Newton steps in a row that gained less than tol
        blocks = self._parameters.blocks
        is_smooth = all(block.is_smooth and not block.is_confined for block in blocks)
        self._next_switch = _FIRST_SWITCH if em.tol > 0 and is_smooth else np.inf
        # A family's M-step costs more than a quasi-Newton step, so those need not wait.
        self._near = _NEAR if all(block.is_free for block in blocks) else np.inf
        self._quasi_newton: QuasiNewton | None = None

    @property
    def converged(self) -> bool:
        return self._n_small_gains == _PATIENCE

    @property
    def is_over(self) -> bool:
        return self.converged or self._n_left <= 0

    @property
    def _n_left(self) -> int:
        return self._em.max_iter - len(self.history)

    def advance(self) -> None:
        """Take a quasi-Newton step while these gain, and else a cycle of EM."""
        if not self._quasi_newton and self._should_switch():
            self._quasi_newton = QuasiNewton(self._parameters, self.point.values, self.point.counts)
            self._gains = []
        if not self._quasi_newton:
            self._cycle()
        elif not self._quasi_newton_step(self._quasi_newton):
            self._quasi_newton, self._next_switch = None, len(self.history) + _PAUSE

    def suspend(self) -> None:
        """Free what quasi-Newton steps remember, which is many times the size of a point."""
        self._quasi_newton, self._n_small_gains = None, 0

    def _should_switch(self) -> bool:
        """Say whether EM has slowed down enough for quasi-Newton steps to take over."""
        if len(self.history) < self._next_switch or self._n_small_gains:
            return False
        objective = self.point.objective
        return objective - self.history[-2][0] <= self._near * (abs(objective) or 1)

    def _cycle(self) -> None:
        em, origin = self._em, self.point
        if em.constant_counts:
            self._record(em.step(origin, thorough=True))
            self._n_small_gains = _PATIENCE if em.tol > 0 else 0
            return
        for _ in range(min(CYCLE, self._n_left)):
            self._em_step(self._momentum())
        self._check_convergence(origin, _PATIENCE - 1)

    def _momentum(self) -> float:
        """Give min(r / (2 - r), k / (k + 2)) after k steps, where r² is the ratio of the last gains.

        The first is best for a linear rate of convergence r, and the second is Nesterov's.
        """
        n_steps = len(self._gains)
        if n_steps < 2 or self._n_left == 1 or not min(self._gains[-2:]) > 0:
            return 0.0
        rate = np.sqrt(min(1, self._gains[-1] / self._gains[-2]))
        return float(min(rate / (2 - rate), n_steps / (n_steps + 2)))

    def _em_step(self, momentum: float) -> None:
        origin = ahead = self.point
        if momentum:
            # Tied cells move as one: all their counts go to any one of them.
            pooled, counts = self._parameters.pooled, np.zeros(len(origin.counts))
            counts[self._parameters.representatives] = _extrapolated(
                pooled(origin.counts), pooled(self._last_counts), momentum, self._gains[-1]
            )
            ahead = replace(origin, counts=counts)
        point, self._last_counts = self._em.step(ahead), origin.counts
        self._gains.append(point.objective - origin.objective)
        if momentum and not point.objective >= origin.objective:
            point, self._gains = origin, []
        self._record(point)

    def _check_convergence(self, origin: Point, patience: int) -> bool:
        """After so many small gains, see if a thorough M-step ends the run. Say whether one was taken."""
        self._n_small_gains = self._n_small_gains + 1 if self._gained_little_since(origin) else 0
        if self._n_small_gains < patience or not self._n_left:
            return False
        before, self._gains = self.point, []
        self._record(self._em.step(before, thorough=True))
        self._n_small_gains = _PATIENCE if self._gained_little_since(before) else 0
        return True

    def _quasi_newton_step(self, quasi_newton: QuasiNewton) -> bool:
        """Try a quasi-Newton step, and say whether to go on with them."""
        origin = self.point
        if self._n_left <= len(_STEP_SIZES):
            return False
        # A gain that is lost in rounding would only have every size rejected.
        slope = quasi_newton.choose_step(origin.values, origin.counts)
        if not slope > _ROUNDING * abs(origin.objective):
            return False
        for size in _STEP_SIZES:
            values = quasi_newton.values_at(size, origin.values)
            if self._parameters.legal(values):
                trial = self._em.evaluate(values, origin.counts)
                self._record(trial if trial.objective > origin.objective else origin)
            if self.point is not origin:
                break
            quasi_newton.forget()
        else:
            return False
        return not self._check_convergence(origin, _PATIENCE)

    def _gained_little_since(self, origin: Point) -> bool:
        tol, objective = self._em.tol, self.point.objective
        return tol > 0 and objective - origin.objective < max(tol, _ROUNDING * abs(objective))

    def _record(self, point: Point) -> None:
        """Count an iteration, after which the run stands at this point."""
        self.point = point
        self.history.append((point.objective, point.log_likelihood))
        self._em.on_iteration(point.objective)


def _extrapolated(counts: Array, last: Array, momentum: float, gain: float) -> Array:
    """Give c (c / b)^momentum, but keep it off zero, from which EM is slow to return.

    The floor costs at most a part of the last ``gain``, and so vanishes at the maximum.
    """
    least = momentum**2 * gain / len(counts)
    steadied = ratio(counts + _SMALL * least, last + _SMALL * least, 1.0)
    growth = np.maximum(ratio(np.minimum(counts, _MAX_GROWTH * last), last, 1.0), steadied)
    ahead = counts * growth.clip(1 / _MAX_GROWTH, _MAX_GROWTH) ** momentum
    return np.maximum(ahead, least, out=ahead, where=counts > 0)
