"""More threads, more cases, more items and less memory."""

import time
import tracemalloc
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

import pgmpy_hd as hd
from benchmarks.data import blurred, draw_cases, example_network, item_bank, network_of, table
from benchmarks.harness import at_most, check_agreement, compare, duration, say, timed
from benchmarks.networks import iteration_time, run_em
from pgmpy_hd.estimators.answering import answers_for
from pgmpy_hd.inference.elimination.planner import Planner
from pgmpy_hd.inference.engine import EngineOptions


def threads() -> None:
    truth = example_network("hepar2")
    model, data = blurred(truth), draw_cases(truth, 200_000, 0.3)
    turns = [[iteration_time(model, data, 20, 1, n_jobs=n)[0] for n in (1, 2)] for _ in range(3)]
    one, two = np.min(turns, axis=0)
    compare("hepar2, 200,000 cases, an iteration on two threads", two, "on one", one, 1.7)
    estimators = [hd.HyperDirichletEstimator(show_progress=False, n_jobs=n) for n in (1, 2)]
    alone, together = (timed(partial(own.fit, model, data), 2)[0] for own in estimators)
    compare("hepar2, 200,000 cases, a fit on two threads", together, "on one", alone, 1.7)
    one, two = (estimator.parameters_ for estimator in estimators)
    check_agreement(
        "the tables",
        max(np.abs(a.values - b.values).max() for a, b in zip(one, two, strict=True)),
        0,
    )


def ten_times() -> None:
    truth = example_network("hepar2")
    few, many = (
        iteration_time(blurred(truth), draw_cases(truth, n, 0.2), 50)[0] for n in (10_000, 100_000)
    )
    at_most("hepar2, from 10,000 to 100,000 cases, an iteration grows", many / few, 12)
    times = []
    for n_items in (50, 500):
        bank = item_bank(n_items, {"Skill": 5}, 1)
        times.append(iteration_time(bank, draw_cases(bank, 20_000, 0.3), 100)[0])
    at_most("20,000 takers, from 50 to 500 items, an iteration grows", times[1] / times[0], 12)


def _few_findings(n_items: int, n_cases: int) -> tuple[Any, pd.DataFrame]:
    """Give items under a latent skill, and a sparse frame in which each case answers five."""
    rng = np.random.default_rng(0)
    steps = rng.integers(1, n_items // 5, (5, n_cases)).cumsum(axis=0)
    asked = (rng.integers(n_items, size=n_cases) + steps) % n_items
    columns, tables = {}, [table("Skill", [0.3, 0.3, 0.4], {})]
    for item in range(n_items):
        answers, given = np.full(n_cases, np.nan), (asked == item).any(axis=0)
        answers[given] = rng.integers(2, size=given.sum())
        columns[f"Item{item}"] = pd.arrays.SparseArray(answers)
        tables.append(table(f"Item{item}", [[0.7, 0.3], [0.5, 0.5], [0.2, 0.8]], {"Skill": 3}))
    return network_of(tables, ["Skill"]), pd.DataFrame(columns)


def wide_cases() -> None:
    def fit(model: Any, data: pd.DataFrame) -> tuple[float, Any]:
        # In every other run, Python searches all that is imported for garbage.
        return timed(lambda: run_em(model, data, 1), 4, time.process_time)

    studies = [_few_findings(*size) for size in ((200, 50_000), (2000, 5000), (2000, 50_000))]
    (narrow, _), (short, _), (ours, sparse) = (fit(*study) for study in studies)
    model, data = studies[-1]
    theirs, dense = fit(model, data.sparse.to_dense())
    work = "2,000 columns, 50,000 cases of 5 findings, one iteration from a sparse frame"
    compare(work, ours, "from a dense one", theirs, 1)
    check_agreement("the log-likelihoods", sparse.log_likelihood_ - dense.log_likelihood_, 0)
    # Work that goes by findings or by nodes is no more than that of the two smaller studies.
    at_most("over a tenth of the columns plus a tenth of the cases", ours / (narrow + short), 1)
    read = [answers_for(*study, EngineOptions.checked()) for study in studies]
    for what, method in (
        ("planning", "log_likelihoods"),
        ("leaving each finding out", "predictions"),
    ):
        narrow, short, ours = (timed(getattr(own, method), 2, time.process_time)[0] for own in read)
        at_most(f"the same for {what} ({duration(ours)})", ours / (narrow + short), 1)


def _traced_fit(model: Any, data: Any, memory_limit: float) -> tuple[int, Any]:
    """Give the peak of a short fit in bytes, and its estimator."""
    tracemalloc.start()
    estimator = run_em(model, data, 2, memory_limit=memory_limit)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak, estimator


def budget() -> None:
    """The budget covers the E-step. The coded cases, a few bytes a cell, come on top."""
    truth = example_network("hepar2")
    model, data = blurred(truth), draw_cases(truth, 100_000, 0.3)
    costs, cost = [], Planner.costs
    with mock.patch.object(Planner, "costs", lambda *args: costs.append(cost(*args)) or costs[-1]):
        ample = run_em(model, data, 2)
    limit = sum(part.kept.sum() for part in costs) / 3
    for megabytes in (1000, 100):
        peak, _ = _traced_fit(model, data, megabytes * 1e6)
        at_most(f"a fit's peak under a budget of {megabytes} MB", peak / 1e6, megabytes)
    peak, tight = _traced_fit(model, data, limit)
    say(f"hepar2, 100,000 cases: the plans need {3 * limit / 1e6:.0f} MB, and get a third")
    say(f"with the coded cases, a fit then peaks at {peak / 1e6:.1f} MB")
    unlimited, limited = (
        iteration_time(model, data, 5, 2, **options)[0] for options in ({}, {"memory_limit": limit})
    )
    say(f"an iteration takes {duration(limited)}, and without the limit {duration(unlimited)}")
    at_most("their ratio", limited / unlimited, 5)
    check_agreement("the log-likelihoods", ample.log_likelihood_ - tight.log_likelihood_, 1e-6)
