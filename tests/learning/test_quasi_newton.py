import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pgmpy.models import DiscreteBayesianNetwork
from regression_races import sat12_3pl

import pgmpy_hd as hd
from pgmpy_hd.learning.search import em
from pgmpy_hd.learning.search.quasi_newton import QuasiNewton


@pytest.fixture(scope="module")
def weak_causes():
    """Half of the causes do nothing, so that many maxima lie on the boundary."""
    rng = np.random.default_rng(0)
    present = rng.random((2000, 40)) < 0.1
    off = 0.7 * np.prod(1 - present * np.tile([0, 0.2], 20), axis=1)
    cases = pd.DataFrame(present * 1).add_prefix("X").assign(Y=(rng.random(2000) > off) * 1)
    return DiscreteBayesianNetwork([(cause, "Y") for cause in cases.columns[:-1]]), cases


def fit(problem, **options):
    estimator = hd.ParametricEMEstimator({"Y": hd.NoisyOr()}, show_progress=False, **options)
    return estimator.fit(*problem)


def test_a_crawl_is_cut_short_and_the_objective_never_falls(weak_causes, monkeypatch):
    quick = fit(weak_causes)
    monkeypatch.setattr(em, "_FIRST_SWITCH", np.inf)
    slow = fit(weak_causes)
    assert quick.n_iter_ < slow.n_iter_ * 0.5
    assert quick.log_likelihood_ == pytest.approx(slow.log_likelihood_, abs=1e-3)
    assert quick.history_["objective"].diff().min() > -1e-9


def test_a_slope_that_runs_off_does_not_stall_the_steps(reference):
    model, cases = sat12_3pl(reference / "races")
    peer = json.loads((reference / "races" / "sat12_3pl.json").read_text())
    with pytest.warns(hd.EstimateWarning, match="run off"):
        estimator = hd.ParametricEMEstimator(prior_type="none").fit(model, cases)
    assert estimator.log_likelihood_ > peer["log_likelihood"]
    assert estimator.n_iter_ < 140  # EM alone takes about 200
    assert estimator.history_["objective"].diff().min() > -1e-9


@pytest.mark.parametrize("max_iter", range(7, 16))
def test_max_iter_bounds_the_steps_too(weak_causes, max_iter):
    with pytest.warns(hd.ConvergenceWarning):
        assert fit(weak_causes, max_iter=max_iter).n_iter_ == max_iter


@pytest.fixture
def quasi_newton(monkeypatch):
    """Keep each run of quasi-Newton steps that a fit begins."""
    begun = []

    def begin(*arguments):
        begun.append(QuasiNewton(*arguments))
        return begun[-1]

    monkeypatch.setattr(em, "QuasiNewton", begin)
    return begun


def fit_to_gaps(families=None, **options):
    """Fit cases that mostly lack the parent, so that EM crawls."""
    counts = [(0, 0, 3), (0, 1, 1), (1, 0, 1), (1, 1, 2), (None, 0, 100), (None, 1, 200)]
    cases = pd.DataFrame(counts, columns=["A", "B", "NumCases"])
    estimator = hd.ParametricEMEstimator(families, prior_type="K2", **options)
    return estimator.fit(DiscreteBayesianNetwork([("A", "B")]), cases)


def test_the_result_is_still_prior_plus_counts(quasi_newton):
    for tol in 1e-2, 1e-3, 1e-4, 1e-5, 1e-6:  # some fits end in these steps, and some after them
        estimator = fit_to_gaps(tol=tol)
        assert_allclose(estimator.parameters_[1].alphas, estimator.counts_["B"] + 1, rtol=1e-13)
    assert quasi_newton


@pytest.mark.filterwarnings("ignore:EM did not converge")
@pytest.mark.parametrize(
    "options", [{"tol": 0, "max_iter": 20}, {"families": {"B": hd.Monotone()}}]
)
def test_none_are_taken_without_a_tolerance_or_under_constraints(quasi_newton, options):
    assert fit_to_gaps(**options).n_iter_ > 10
    assert not quasi_newton


def test_a_step_along_which_the_gradient_rose_is_forgotten(quasi_newton):
    fit_to_gaps()
    memory, gradient = quasi_newton[0], np.ones(3)
    before = memory._two_loops(gradient, lambda vector: vector)
    memory._remember(gradient, -gradient, lambda vector: vector)
    assert_allclose(memory._two_loops(gradient, lambda vector: vector), before)
