"""What every family must do."""

import pickle

import numpy as np
import pytest
from family_cases import FAMILIES, PARENTS, start_table, true_table
from helpers import cpd, fit, network, simulate
from numpy.testing import assert_allclose

import pgmpy_hd as hd
from pgmpy_hd.families.scoring import Batch
from pgmpy_hd.networks.order import Scales
from pgmpy_hd.tables.tabular import shape_of

pytestmark = pytest.mark.parametrize("name", FAMILIES)


def binding_of(table):
    return table.family._bind(shape_of(table), Scales())


def test_rows_sum_to_one_even_at_extreme_values(name):
    binding = binding_of(true_table(name))
    batch, rng = Batch([binding]), np.random.default_rng(0)
    for spread in (0, 1, 8) if name.startswith("own") else (0, 1, 8, 500):
        free = rng.normal(0, spread, (20, len(batch.coordinates.named)))
        values = batch.coordinates.values(free, np.tile(binding.values, (20, 1)))
        logs, slopes = batch.scores(values, batch.ranks)
        assert_allclose(np.exp(logs).sum(axis=2), 1, atol=1e-9)
        assert np.isfinite(slopes).all()


@pytest.mark.parametrize("softness", [0, 0.1])
def test_gradient_matches_finite_differences(name, softness):
    binding = binding_of(true_table(name))
    batch, values = Batch([binding]), binding.values[None]
    target = batch.target(np.random.default_rng(0).uniform(0, 5, (1, *binding.cells.shape)))
    free = batch.coordinates.free(values)

    def objective(step):
        return batch.objective(batch.coordinates.values(free + step, values), target, softness)[0]

    expected = [(objective(step) - objective(-step)) / 2e-5 for step in 1e-5 * np.eye(free.size)]
    assert_allclose(batch.derivatives(values, target, softness)[1][0], expected, atol=1e-6)


def test_exact_counts_give_back_the_parameters(name):
    truth = true_table(name)
    fitted = start_table(name).fit_counts(truth.to_frame().iloc[::-1, ::-1] * 100)
    assert_allclose(fitted.values, truth.values, atol=1e-6)
    assert_allclose(binding_of(fitted).values, binding_of(truth).values, atol=1e-4)
    assert_allclose(fitted.experience, 100)


def test_recovery_with_latent_parents(name):
    roots = [
        cpd("S", [0.3, 0.4, 0.3], states=PARENTS["S"]),
        cpd("T", [0.5, 0.5], states=PARENTS["T"]),
    ]
    anchors = [
        cpd(f"A{p}", 0.85 * np.eye(len(s)) + 0.15 / len(s), {p: s}) for p, s in PARENTS.items()
    ]
    edges = [("S", "AS"), ("T", "AT"), ("S", "X"), ("T", "X")]
    truth = network(edges, cpds=[*roots, *anchors, true_table(name)])
    data = simulate(truth, 100_000, np.random.default_rng(0)).drop(columns=["S", "T"])
    data = data.value_counts().rename("NumCases").reset_index()
    model = network(edges, latents="ST", cpds=[*roots, *anchors, start_table(name)])
    estimator = fit(model, data, estimator=hd.ParametricEMEstimator, nodes=["X"])
    assert np.diff(estimator.history_["objective"]).min() > -1e-9
    at_truth = hd.BatchVariableElimination(truth).log_likelihood(data) @ data["NumCases"]
    assert estimator.log_likelihood_ >= at_truth
    fitted = binding_of(model.get_cpds("X"))
    assert_allclose(fitted.values, binding_of(true_table(name)).values, atol=0.06)


def test_the_family_survives_copies_and_reordering(name):
    table = true_table(name, experience=5)
    assert table.copy().family == pickle.loads(pickle.dumps(table)).family == table.family
    table.reorder_parents(["T", "S"])
    assert table == true_table(name)
    rebuilt = table.family.to_cpd("X", FAMILIES[name][0], dict(reversed(PARENTS.items())))
    assert_allclose(rebuilt.values, table.values, atol=1e-14)


def test_the_family_is_never_stale(name):
    table = true_table(name)
    assert table.marginalize(["S"], inplace=False).family is None
    table.values[:, 0, 0] = table.values[::-1, 0, 0] + 0
    assert table.family is None
