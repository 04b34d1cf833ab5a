"""Intervals of beliefs, against exact Beta laws and against draws of the tables."""

import numpy as np
import pandas as pd
import pytest
from helpers import cpd, fit
from numpy.testing import assert_allclose
from scipy import stats

import pgmpy_hd as hd
from pgmpy_hd.diagnostics import belief_summary

PARENT = {"Cause": ["no", "yes"]}


def expert(experience=20):
    model = hd.Network([("Cause", "Sign"), ("Cause", "Test")])
    model.add_cpds(
        cpd("Cause", [0.75, 0.25], states=["no", "yes"], experience=12),
        cpd("Sign", [[0.9, 0.1], [0.2, 0.8]], PARENT, experience=experience),
        cpd("Test", [[0.95, 0.05], [0.3, 0.7]], PARENT, experience=20),
    )
    return model


def cases(n=300):
    rng = np.random.default_rng(0)
    cause = rng.random(n) < 0.3
    data = pd.DataFrame(
        {"Sign": rng.random(n) < 0.1 + 0.7 * cause, "Test": rng.random(n) < 0.05 + 0.6 * cause}
    )
    return data.astype(int).assign(
        Cause=pd.Series(np.where(cause, "yes", "no")).mask(rng.random(n) < 0.7)
    )


def described(law):
    return [law.mean(), law.std(), *law.interval(0.95)]


def test_a_single_cell_has_its_beta_law():
    found = belief_summary(expert(), pd.DataFrame({"Cause": [None, "yes"]}), ["Cause", "Sign"])
    assert_allclose(found.loc[0, ("Cause", "yes")], described(stats.beta(3, 9)), rtol=1e-4)
    assert_allclose(found.loc[1, ("Sign", 1)], described(stats.beta(16, 4)), rtol=1e-4)
    assert found.loc[1, ("Cause", "yes")].tolist() == [1, 0, 1, 1]


def test_bayes_rule_agrees_with_draws_of_the_cells():
    prior, if_yes, if_no = np.random.default_rng(0).beta([3, 14, 1], [9, 6, 19], (100_000, 3)).T
    draws = prior * if_yes / (prior * if_yes + (1 - prior) * if_no)
    found = belief_summary(expert(), {"Test": 1}, ["Cause"]).loc[0, ("Cause", "yes")]
    assert_allclose(found[1:], [draws.std(), *np.quantile(draws, [0.025, 0.975])], atol=0.03)


def test_an_intervention_says_nothing_of_causes():
    seen, done = (belief_summary(expert(), {"Sign": 1}, ["Test"], do) for do in (None, {"Sign": 0}))
    assert_allclose(done, belief_summary(expert(), {}, ["Test"]))
    assert seen["Test", 1, "mean"][0] > 2 * done["Test", 1, "mean"][0]
    found = belief_summary(expert(), {}, ["Sign"], {"Cause": "yes"}).loc[0, ("Sign", 1)]
    assert_allclose(found, described(stats.beta(16, 4)), rtol=1e-4)


def test_em_mcmc_and_a_saved_network_agree(tmp_path):
    model, ask = expert(), (pd.DataFrame({"Sign": [0, 1, 1], "Test": [1, 0, 1]}), ["Cause"])
    options = {"n_draws": 300, "n_warmup": 100, "n_chains": 2}
    by_mcmc = belief_summary(hd.MCMCEstimator(**options).fit(model, cases()), *ask)
    by_em = belief_summary(fit(model, cases()), *ask)
    model.save(tmp_path / "net.dne")
    assert_allclose(belief_summary(hd.Network.load(tmp_path / "net.dne"), *ask), by_em, atol=0.003)
    assert_allclose(by_em, by_mcmc, atol=0.04)


def test_families_and_ties_agree_with_drawn_networks():
    model, data = hd.Network([("Cause", "Sign"), ("Cause", "Test")]), cases(1000)
    families = dict.fromkeys(["Sign", "Test"], hd.Regression())
    estimator = hd.ParametricEMEstimator(families, tied=[["Sign", "Test"]]).fit(model, data)
    case = pd.DataFrame({"Sign": [1], "Test": [1]})
    draws = [
        hd.BatchVariableElimination(m).beliefs(case)["Cause", "no"]
        for m in estimator.sample_models(200, 0)
    ]
    assert belief_summary(estimator, case, "Cause")["Cause", "no", "sd"][0] == pytest.approx(
        np.std(draws), 0.15
    )


def test_a_table_without_experience_is_refused_only_where_it_matters():
    assert belief_summary(expert(None), {"Test": 1}, ["Cause"]).notna().all(axis=None)
    with pytest.raises(hd.InputError, match="tables of 'Sign', which have no experience"):
        belief_summary(expert(None), {"Sign": 1}, ["Cause"])


def test_a_row_with_no_cases_and_no_prior_has_no_interval():
    data = pd.DataFrame({"Cause": "no", "Sign": [0, 1], "Test": [1, 0]})
    with pytest.warns(hd.EstimateWarning, match="'Sign' rest on"):
        found = belief_summary(
            fit(expert(), data, prior_type="none"), {}, ["Sign"], {"Cause": "yes"}
        )
    assert found["Sign", 1, "sd"].isna().all()


def test_sequences_go_by_draws(monkeypatch):
    monkeypatch.setattr(hd.diagnostics.belief_intervals, "_N_DRAWS", 100)
    model = hd.DynamicNetwork([(("X", 0), ("X", 1))])
    model.fit(pd.DataFrame({("X", 0): [0] * 30 + [1], ("X", 1): [0] * 20 + [1] * 11}))
    found = belief_summary(model, pd.DataFrame({("X", 0): [0], ("X", 1): [None]}), ["X"])
    assert_allclose(found["X", 1].iloc[1], described(stats.beta(11, 21)), atol=0.05)


@pytest.mark.parametrize("gate", [hd.NoisyOr, hd.NoisyAnd])
def test_setting_a_wide_gate_leaves_its_childs_row_and_its_parents_as_they_are(gate):
    parents = [f"P{number}" for number in range(17)]
    answers = np.random.default_rng(0).integers(2, size=(200, 19))
    model = hd.Network([*((parent, "Y") for parent in parents), ("Y", "W")])
    estimator = hd.ParametricEMEstimator({"Y": gate()})
    estimator.fit(model, pd.DataFrame(answers, columns=[*parents, "Y", "W"]))
    found = hd.diagnostics.belief_summary(estimator, {}, ["W", "P3"], do={"Y": 1})
    for node, cell in ("W", (1, 1)), ("P3", 1):
        expected = estimator.table_summary(node).loc[cell].to_numpy()
        assert found[node, 1].to_numpy()[0] == pytest.approx(expected, abs=2e-3)


def test_a_finding_on_a_latent_node_counts_beside_others_and_under_do():
    model, row = expert(), described(stats.beta(16, 4))
    model.latents = {"Cause"}
    for data, do in [
        ({"Cause": "yes", "Test": 0}, None),
        ({"Cause": "yes"}, {"Test": 0}),
        (pd.DataFrame({"Cause": ["yes"]}), {"Test": 0}),
    ]:
        assert_allclose(belief_summary(model, data, ["Sign"], do).loc[0, ("Sign", 1)], row, 1e-4)
    recorded = pd.DataFrame({"Cause": ["yes"], "Test": [0]})
    found, blind = (belief_summary(model, data, ["Sign"]) for data in (recorded, {"Test": 0}))
    assert_allclose(found, blind)
    with pytest.raises(hd.InputError, match="'Weather', which the model lacks"):
        belief_summary(model, {"Test": 0, "Weather": 1}, ["Sign"])


def test_do_needs_a_state_by_either_method():
    sampler = hd.MCMCEstimator(n_draws=400, n_warmup=10, n_chains=1, show_progress=False)
    for fitted in expert(), sampler.fit(expert(), cases().dropna()):
        with pytest.raises(hd.InputError, match="do must set 'Cause' to one state"):
            belief_summary(fitted, {}, ["Sign"], {"Cause": None})


def test_a_network_with_a_covariate_takes_its_rows_or_no_case():
    model = expert()
    model.remove_cpds(model.get_cpds("Cause"))
    model.covariates = {"Cause"}
    data = pd.DataFrame({"Cause": ["yes"]})
    found = belief_summary(model, data, ["Sign"])
    assert_allclose(found.loc[0, ("Sign", 1)], described(stats.beta(16, 4)), rtol=1e-4)
    assert belief_summary(model, data[:0], ["Sign"]).shape == (0, 8)


@pytest.mark.filterwarnings("ignore:On a boundary")
def test_a_belief_by_draws_has_no_interval_where_the_cases_cannot_tell():
    rng = np.random.default_rng(0)
    dose = rng.normal(size=300)
    data = pd.DataFrame({"A": dose, "B": 2 * dose, "Y": (rng.logistic(size=300) < dose) * 1})
    estimator = hd.ParametricEMEstimator({"Y": hd.Regression()}, show_progress=False)
    estimator.fit(hd.Network(["AY", "BY"], covariates=["A", "B"]), data)
    with pytest.warns(hd.EstimateWarning, match="Some beliefs in 'Y'"):
        found = belief_summary(estimator, pd.DataFrame({"A": [1.0, 1], "B": [2.0, -2]}), ["Y"])
    assert found["Y"][1].isna().to_numpy().tolist() == [[False] * 4, [False, True, True, True]]


def test_a_forecast_from_a_row_without_prior_or_cases_has_no_interval():
    model = hd.DynamicNetwork([(("S", 0), ("S", 1))])
    index = pd.MultiIndex.from_product([range(4), range(3)])
    data = pd.DataFrame({"S": list("aababbbaabac")}, index)
    estimator = hd.HyperDirichletEstimator(prior_type="none", show_progress=False).fit(model, data)
    cases = pd.DataFrame({"S": ["a", "b", None, "a", "c", None]}, index[:6])
    with pytest.warns(hd.EstimateWarning, match="Some beliefs in 'S'"):
        sds = belief_summary(estimator, cases, ["S"])["S"]["a"]["sd"]
    assert sds.isna().tolist() == [False] * 5 + [True]
