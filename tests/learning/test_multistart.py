"""Which starts are dropped, finished and added, with runs whose objectives are scripted."""

from itertools import chain, repeat
from types import SimpleNamespace

import numpy as np
import pytest

from pgmpy_hd.learning.search import multistart


class ScriptedRun:
    """Its start is the list of its objectives, after the last of which it has converged."""

    def __init__(self, climber, script):
        self.script, self.history = script, []

    @property
    def point(self):
        objective = self.history[-1][0]
        return SimpleNamespace(objective=objective, log_likelihood=objective, script=self.script)

    @property
    def converged(self):
        return len(self.history) == len(self.script)

    is_over = converged

    def advance(self):
        self.history.append((self.script[len(self.history)], 0))

    def suspend(self):
        pass


@pytest.fixture(autouse=True)
def scripted(monkeypatch):
    monkeypatch.setattr(multistart, "EMRun", ScriptedRun)


def rising(start, end, n=10):
    return np.linspace(start, end, n).tolist()


def run(scripts, n_starts):
    return multistart.Multistart(SimpleNamespace(tol=1e-6), 0.01).best_of(iter(scripts), n_starts)


def lengths(found):
    return [end.n_iter for end in found.ends]


BEST = rising(-100, 0)


def test_a_hopeless_start_is_dropped_and_one_that_may_catch_up_is_not():
    hopeless, late, hopeful = rising(-60, -50, 200), rising(-60, -50, 200), rising(-30, 5, 45)
    late[:20] = rising(-150, -60, 20)
    found = run([BEST, BEST, hopeless, late, hopeful, hopeful], 6)
    assert lengths(found) == [10, 10, 20, 25, 45, 45]
    assert found.point.objective == 5


def test_dropped_starts_are_finished_best_first_until_the_best_is_repeated():
    worse, better = ([*rising(low, low + 5, 60), 0] for low in (-90, -60))
    found = run([BEST, worse, better], 3)
    assert lengths(found) == [10, 20, 61]
    assert not found.unrepeated


def test_a_dropped_start_can_still_win():
    found = run([BEST, [*rising(-60, -55, 60), 7]], 2)
    assert (found.point.objective, found.unrepeated) == (7, True)


def test_a_start_that_has_all_but_stopped_below_the_best_ends_there():
    stalled = rising(-500, -50, 40) + rising(-50, -49.99, 200)
    assert lengths(run([BEST, BEST, stalled], 3)) == [10, 10, 49]


def test_a_start_that_passes_the_best_at_speed_goes_on():
    assert run([BEST, rising(-10, 10, 21)], 2).point.objective == 10


def test_an_earlier_start_keeps_its_labels_against_a_gain_within_the_tolerance():
    assert run([BEST, rising(-100, 1e-5)], 2).point.script is BEST


def test_starts_are_added_until_the_best_is_repeated_or_the_work_is_spent():
    lower = rising(-100, -5)
    repeated = run([BEST, *[lower] * 13, BEST, lower], None)
    assert (len(repeated.ends), repeated.unrepeated) == (15, False)
    alone = run(chain([BEST], repeat(lower)), None)
    assert (len(alone.ends), alone.unrepeated) == (18, True)
    assert len(run(repeat(BEST), None).ends) == 12
