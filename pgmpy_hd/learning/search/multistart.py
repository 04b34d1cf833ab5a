"""Multistart: EM from several starts, of which the hopeless ones are dropped early.

A start also ends once it has all but converged, to the best objective or to a lower one. While no
second start has come within 0.01 of the best objective, more are added. If the best is still alone,
the most promising dropped starts are finished, and then a warning says that it was reached only
once.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.learning.search.em import CYCLE, EM, EMRun, Point

AUTO_STARTS = 12  # miss a maximum that one start in three finds less than once in a hundred fits
_MOST_STARTS = 2 * AUTO_STARTS
_BUDGET = 1.5 * AUTO_STARTS  # no start is added once the iterations of so many whole ones are spent
_GRACE = 20  # iterations before a start may be dropped
# A start is hopeless if so many times its gain in the last quarter of its iterations would not do.
_OPTIMISM = 6.0  # that is its present pace, kept up for one and a half times its iterations so far
_ENOUGH_ENDS = 4  # converged starts, short of which a lone best has dropped ones finished
_NEGLIGIBLE = 1e-4  # of a gap, gained in three cycles: closing it would take ten times max_iter
_CLEAR_GAIN = 100  # times tol: what EM may still have had to gain when it stopped
_ROUNDING = 1e-12  # of an objective


@dataclass(frozen=True)
class End:
    """Where a start stands."""

    objective: float
    log_likelihood: float
    n_iter: int
    converged: bool

    @classmethod
    def of(cls, run: EMRun, converged: bool) -> "End":
        return cls(run.point.objective, run.point.log_likelihood, len(run.history), converged)


@dataclass(frozen=True)
class Found:
    """The best start of a search, and the ends of all."""

    point: Point
    history: list[tuple[float, float]]  # the objective and log-likelihood after each iteration
    converged: bool
    ends: list[End]
    unrepeated: bool = False  # whether other starts converged, and all to lower maxima


def _gain(run: EMRun, iterations: int) -> float:
    """Give what a start gained in its last iterations."""
    return run.point.objective - run.history[-1 - iterations][0]


class Multistart:
    """Runs starts one after another, each against the best so far."""

    def __init__(self, em: EM, same_maximum: float) -> None:
        """Two starts that end within ``same_maximum`` have reached the same one."""
        self._em = em
        self._same_maximum = max(same_maximum, _CLEAR_GAIN * em.tol)
        self._ends: dict[int, End] = {}
        self._dropped: dict[int, EMRun] = {}  # the most promising ones, which may yet be finished
        self._best: EMRun

    def best_of(self, starts: Iterator[Array], n_starts: int | None) -> Found:
        """Run so many starts; with None, add more while the best maximum has not been repeated."""
        for start in islice(starts, n_starts or AUTO_STARTS):
            self._try(start)
        while n_starts is None and self._is_unrepeated() and self._can_afford_more():
            self._try(next(starts))
        # A dropped start might have repeated the best, or beaten it.
        while self._dropped and self._is_alone() and len(self._converged()) < _ENOUGH_ENDS:
            number = max(self._dropped, key=lambda number: self._ends[number].objective)
            self._finish(number, self._dropped.pop(number))
        best, ends = self._best, list(self._ends.values())
        unrepeated = self._is_unrepeated() and len(self._converged()) > 1
        return Found(best.point, best.history, best.converged, ends, unrepeated)

    def _try(self, start: Array) -> None:
        number, run = len(self._ends), EMRun(self._em, start)
        while number and self._em.tol and not self._has_ended(number, run):
            if len(run.history) >= _GRACE and self._is_hopeless(run):
                self._drop(number, run)
                return
            run.advance()
        self._finish(number, run)

    def _has_ended(self, number: int, run: EMRun) -> bool:
        return run.is_over or (number > 0 and self._is_decided(run))

    def _is_decided(self, run: EMRun) -> bool:
        """Say whether a start has all but converged, to the best objective or to a lower one."""
        if not self._em.tol or len(run.history) <= CYCLE:
            return False
        gap = self._best.point.objective - run.point.objective
        if abs(gap) <= self._margin(run):
            return _gain(run, CYCLE) < self._same_maximum
        return len(run.history) > _GRACE and _gain(run, 3 * CYCLE) < _NEGLIGIBLE * gap

    def _is_hopeless(self, run: EMRun) -> bool:
        bound = run.point.objective + _OPTIMISM * _gain(run, len(run.history) // 4)
        return bound < self._best.point.objective - self._same_maximum

    def _drop(self, number: int, run: EMRun) -> None:
        run.suspend()
        self._ends[number], self._dropped[number] = End.of(run, converged=False), run
        if len(self._dropped) > _ENOUGH_ENDS:
            del self._dropped[min(self._dropped, key=lambda number: self._ends[number].objective)]

    def _finish(self, number: int, run: EMRun) -> None:
        while not self._has_ended(number, run):
            run.advance()
        self._ends[number] = End.of(run, run.converged or not run.is_over)
        # An earlier start keeps its labels unless a later one is clearly better.
        if number == 0 or run.point.objective - self._best.point.objective > self._margin(run):
            self._best = run

    def _margin(self, run: EMRun) -> float:
        return max(_CLEAR_GAIN * self._em.tol, _ROUNDING * abs(run.point.objective))

    def _converged(self) -> list[End]:
        return [end for end in self._ends.values() if end.converged]

    def _is_alone(self) -> bool:
        best = self._best.point.objective
        least = best - max(self._same_maximum, _ROUNDING * abs(best))
        return sum(end.objective >= least for end in self._ends.values()) == 1

    def _is_unrepeated(self) -> bool:
        rivals = len(self._converged()) - 1 + len(self._dropped)
        return self._best.converged and rivals > 0 and self._is_alone()

    def _can_afford_more(self) -> bool:
        spent = sum(end.n_iter for end in self._ends.values())
        whole = np.mean([end.n_iter for end in self._converged()])
        return len(self._ends) < _MOST_STARTS and bool(spent < _BUDGET * whole)
