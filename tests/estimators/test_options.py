"""Each option changes what each estimator does."""

import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest
from helpers import cpd, fit, latent_class, network
from numpy.testing import assert_allclose
from pgmpy import config
from pgmpy.inference import VariableElimination

import pgmpy_hd as hd

MCMC = partial(hd.MCMCEstimator, n_draws=8, n_warmup=4, n_chains=1)
POINT_ESTIMATORS = [hd.HyperDirichletEstimator, hd.ParametricEMEstimator]
point_estimators = pytest.mark.parametrize("estimator", POINT_ESTIMATORS)
all_estimators = pytest.mark.parametrize("estimator", [*POINT_ESTIMATORS, MCMC])
pytestmark = pytest.mark.filterwarnings("ignore:The chains mixed poorly")

COMPLETE = pd.DataFrame({"A": [0, 0, 0, 1], "B": [0, 1, 1, 1]})
GAPS = pd.DataFrame([(0, 0), (0, 1), (1, 1), (None, 1), (None, 0), (1, None)], columns=["A", "B"])


def clusters(*sizes):
    """Give cases of several kinds. Each kind is told by its state of X, Y and Z."""
    return pd.DataFrame({**dict.fromkeys("XYZ", range(len(sizes))), "NumCases": sizes})


@all_estimators
@pytest.mark.parametrize(
    ("options", "alphas"),
    [
        ({}, [4, 2]),
        ({"base_experience": 3}, [6, 4]),
        ({"prior_type": "Jeffreys"}, [3.5, 1.5]),
        ({"prior_type": "BDeu", "equivalent_sample_size": 20}, [13, 11]),
        ({"prior_type": "dirichlet", "pseudo_counts": 7}, [10, 8]),
        ({"tied": [["A", "B"]]}, [5, 5]),
        ({"state_names": {"A": [1, 0, 2]}}, [2, 4, 1]),
    ],
)
def test_options_that_shape_the_posterior(estimator, options, alphas):
    fit(model := network(nodes="AB"), COMPLETE, estimator=estimator, **options)
    assert model.get_cpds("A").experience.item() == pytest.approx(sum(alphas))
    if estimator is not MCMC:  # whose table is the mean of a few draws
        assert_allclose(model.get_cpds("A").alphas, [alphas])


@all_estimators
def test_nodes_and_on_unknown(estimator):
    model = network(nodes="AB", cpds=[cpd(node, [0.5, 0.5]) for node in "AB"])
    data = COMPLETE.assign(A=[0, 0, 7, 1])
    with pytest.raises(hd.InputError, match="row 2, column 'A'"):
        fit(model, data, estimator=estimator)
    with pytest.warns(hd.DataWarning):
        fitted = fit(model, data, estimator=estimator, on_unknown="missing", nodes=["A"])
    assert list(fitted.held_) == ["B"]


@all_estimators
@pytest.mark.filterwarnings("ignore::pgmpy_hd.PgmpyHdWarning")
def test_latent_card_and_seed(estimator):
    options = {"estimator": estimator, "latent_card": {"L": 3}, "n_init": 1, "max_iter": 2}
    first, again, other = (
        fit(latent_class("XYZ"), clusters(5, 4, 3), seed=seed, **options) for seed in (1, 1, 2)
    )
    assert len(first.state_names_["L"]) == 3
    assert first.log_likelihood_ == again.log_likelihood_ != other.log_likelihood_


@point_estimators
@pytest.mark.filterwarnings("ignore::pgmpy_hd.PgmpyHdWarning")
def test_tol_and_max_iter(estimator):
    def n_iter(**options):
        return fit(network(["AB"]), GAPS, estimator=estimator, **options).n_iter_

    assert n_iter(tol=10) < n_iter(tol=1e-12)
    assert n_iter(tol=0, max_iter=37) == 37


@all_estimators
@pytest.mark.filterwarnings("ignore::pgmpy_hd.PgmpyHdWarning")
def test_more_starts_leave_a_local_maximum(estimator):
    # Two classes for three kinds: the best fit gives the largest kind a class to itself.
    # The given tables lead to the maximum that does so for the smallest.
    def objective(n_init):
        model = latent_class("XYZ")
        start = [[0.49, 0.49, 0.02], [0.02, 0.02, 0.96]]
        model.add_cpds(*(cpd(item, start, {"L": [0, 1]}) for item in "XYZ"))
        fitted = fit(model, clusters(500, 400, 100), estimator=estimator, n_init=n_init)
        return fitted.history_["objective"].iloc[-1]

    assert objective(8) > objective(1) + 100


@point_estimators
def test_inference(estimator):
    class Refusing(VariableElimination):
        def query(self, *args, **kwargs):
            raise NotImplementedError("asked")

    with pytest.raises(NotImplementedError, match="asked"):
        fit(network(["AB"]), GAPS, estimator=estimator, inference=Refusing)


@all_estimators
def test_memory_limit(estimator):
    with pytest.raises(hd.InputError, match="needs.*memory_limit"):
        fit(network(["AB"]), GAPS, estimator=estimator, memory_limit=10)


@all_estimators
@pytest.mark.filterwarnings("ignore::pgmpy_hd.PgmpyHdWarning")
def test_n_jobs(estimator, monkeypatch):
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda t: started.append(t.name) or start(t))
    monkeypatch.setattr("pgmpy_hd.inference.budget._TINY", np.inf)  # so that two chunks fit at once
    values = np.random.default_rng(0).choice([0, 1, np.nan], (300, 8))
    data = pd.DataFrame(values, columns=list("ABCDEFGH"))
    for n_jobs in (1, 2):
        model = network(["AB", "BC", "CD", "DE", "EF", "FG", "GH"])
        fit(model, data, estimator=estimator, n_jobs=n_jobs, max_iter=1, memory_limit=1e5)
        assert any("ThreadPool" in name for name in started) == (n_jobs == 2)


@all_estimators
@pytest.mark.parametrize("show", [True, False])
def test_show_progress(estimator, show, capsys, monkeypatch):
    monkeypatch.setattr(config, "SHOW_PROGRESS", True)
    fit(network(["AB"]), GAPS, estimator=estimator, show_progress=show)
    assert bool(capsys.readouterr().err) == show


def test_the_lengths_of_the_chains():
    def drawn(**options):
        return fit(network(["AB"]), GAPS, estimator=MCMC, **options).log_likelihood_

    assert len({drawn(), drawn(n_draws=9), drawn(n_warmup=5), drawn(n_chains=2)}) == 4
