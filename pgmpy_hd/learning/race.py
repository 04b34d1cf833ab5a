"""Several starts, of which the hopeless ones are dropped early."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.learning.em import Climber, Run

AUTO_STARTS = 12  # miss a maximum that one start in three finds less than once in a hundred fits
_MOST_STARTS = 3 * AUTO_STARTS
_BUDGET = 1.5 * AUTO_STARTS  # no start is added once the iterations of so many whole ones are spent
_CHECKS = (40, 120)  # when a start may be dropped; a pause any earlier delays quasi-Newton steps
# A start is hopeless if so many times its gain in the later half of its iterations would not do.
_HOPE = 3.0  # on the fraction subtraction data, the best starts went on to gain under twice as much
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
    def of(cls, run: Run) -> "End":
        return cls(run.point.objective, run.point.log_likelihood, len(run.history), run.converged)


@dataclass(frozen=True)
class Found(Run):
    """The best start of a search, and the ends of all."""

    ends: list[End]
    unrepeated: bool = False  # whether other starts converged, and all to lower maxima


class Race:
    """Runs starts one after another, each against the best so far."""

    def __init__(self, climber: Climber, same_maximum: float) -> None:
        """Two starts that end within ``same_maximum`` have reached the same one."""
        self._climber = climber
        self._same_maximum = max(same_maximum, _CLEAR_GAIN * climber.tol)
        self._ends: dict[int, End] = {}
        self._dropped: dict[int, Run] = {}  # the most promising ones, which may yet be finished
        self._best: Run

    def best_of(self, starts: Iterator[Array], n_starts: int | None) -> Found:
        """Run so many starts; with None, add more while the best maximum has not been repeated."""
        for start in islice(starts, n_starts or AUTO_STARTS):
            self._enter(start)
        while n_starts is None and self._is_unrepeated() and self._can_afford_more():
            self._enter(next(starts))
        # A dropped start might have repeated the best, or beaten it.
        while self._dropped and self._is_alone() and len(self._converged()) < AUTO_STARTS:
            number = max(self._dropped, key=lambda number: self._ends[number].objective)
            self._finish(number, self._resumed(self._dropped.pop(number), self._climber.max_iter))
        best, ends = self._best, list(self._ends.values())
        unrepeated = self._is_unrepeated() and len(self._converged()) > 1
        return Found(best.point, best.history, best.converged, ends, unrepeated)

    def _enter(self, start: Array) -> None:
        number, climber = len(self._ends), self._climber
        checks = [check for check in _CHECKS if check < climber.max_iter and number and climber.tol]
        first, *later = [*checks, climber.max_iter]
        run = replace(climber, max_iter=first).climb(start)
        for limit in later:
            if run.converged:
                break
            if self._is_hopeless(run):
                self._drop(number, run)
                return
            run = self._resumed(run, limit)
        self._finish(number, run)

    def _resumed(self, run: Run, limit: int) -> Run:
        rest = replace(self._climber, max_iter=limit - len(run.history)).climb(run.point.values)
        return replace(rest, history=run.history + rest.history)

    def _is_hopeless(self, run: Run) -> bool:
        objective, halfway = run.point.objective, run.history[len(run.history) // 2][0]
        hope = objective + _HOPE * (objective - halfway)
        return hope < self._best.point.objective - self._same_maximum

    def _drop(self, number: int, run: Run) -> None:
        self._ends[number], self._dropped[number] = End.of(run), run
        if len(self._dropped) > AUTO_STARTS:
            del self._dropped[min(self._dropped, key=lambda number: self._ends[number].objective)]

    def _finish(self, number: int, run: Run) -> None:
        self._ends[number] = End.of(run)
        margin = max(_CLEAR_GAIN * self._climber.tol, _ROUNDING * abs(run.point.objective))
        # An earlier start keeps its labels unless a later one is clearly better.
        if number == 0 or run.point.objective > self._best.point.objective + margin:
            self._best = run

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
