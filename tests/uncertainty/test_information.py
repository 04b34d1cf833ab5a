import numpy as np
import pytest
from helpers import cpd, fit, latent_class, network, random_model, simulate, spoil

import pgmpy_hd as hd
from pgmpy_hd.inference import covariance
from pgmpy_hd.uncertainty import hamiltonian
from pgmpy_hd.uncertainty.information import by_differences, observed_information

pytestmark = pytest.mark.filterwarnings("ignore::pgmpy_hd.ConvergenceWarning")


def assert_equals_differences(estimator, exact=True):
    chart, values, engine = estimator._posterior._chart, estimator._fitted.values, estimator._engine
    log_tables = chart.parameters.evaluate(values)[0]
    missing = engine.missing_information(log_tables, chart.log_slopes(values), lambda: None)
    assert abs(missing).max() > 0.1 if exact else missing is None
    expected = by_differences(chart, values, engine.expect)
    np.testing.assert_allclose(observed_information(chart, values, engine), expected, atol=1e-5)


def spoilt(seed):
    rng = np.random.default_rng(seed)
    model = random_model(rng, zeros=seed % 2)
    data = spoil(model, simulate(model, 80, rng), rng)
    return fit(model, data, rng.uniform(0, 2, 80), max_iter=3, n_init=1)


@pytest.mark.parametrize("seed", range(6))
def test_the_one_pass_equals_differences(seed):
    assert_equals_differences(spoilt(seed))


def test_past_the_budget_it_takes_differences(monkeypatch):
    monkeypatch.setattr(covariance, "_BYTES_PER_ENTRY", 1e9)
    assert_equals_differences(spoilt(0), exact=False)


def items():
    truth = latent_class("ABCDE")
    tables = [cpd(item, [[0.8, 0.2], [0.3, 0.7]], {"L": [0, 1]}) for item in "ABCDE"]
    truth.add_cpds(cpd("L", [[0.4, 0.6]]), *tables)
    rng = np.random.default_rng(0)
    data = simulate(truth, 300, rng).drop(columns="L")
    return network(truth.edges, latents=["L"]), data.mask(rng.random(data.shape) < 0.2)


def test_a_bank_with_families_and_ties():
    families = {"A": hd.DiBello(), "B": hd.DiBello(), "C": hd.DINA(), "D": hd.DINA()}
    options = {"families": families, "tied": [["C", "D"]], "max_iter": 5, "n_init": 1}
    assert_equals_differences(fit(*items(), estimator=hd.ParametricEMEstimator, **options))


def test_divergent_steps_are_counted(monkeypatch):
    monkeypatch.setattr(hamiltonian, "_DIVERGENT", 0.05)
    options = {"n_draws": 20, "n_warmup": 10, "n_chains": 1, "families": {"A": hd.DINA()}}
    with pytest.warns(
        hd.ConvergenceWarning, match=r"^\d+ of the 20 steps after the warm-up diverged"
    ):
        fit(*items(), estimator=hd.MCMCEstimator, **options)
