"""Batches of incomplete cases against one fit to all of them."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cpd, fit, rows
from numpy.testing import assert_allclose
from scipy.special import expit

import pgmpy_hd as hd
from pgmpy_hd.learning import joint_law
from pgmpy_hd.learning.carried import deviance_residuals

RNG, ITEMS, GRID = np.random.default_rng(1), list("PQRS"), np.linspace(-5, 5, 21)
CHANCES = RNG.choice([0.2, 0.8], (2000, 1))
DATA = pd.DataFrame((RNG.random((2000, 4)) < CHANCES).astype(int), columns=ITEMS)
ANSWERS = pd.DataFrame(
    (RNG.random((2000, 4)) < expit(1.3 * RNG.normal(size=(2000, 1)) + [-1, 0, 0.5, 1])).astype(int),
    columns=ITEMS,
)


def classes():
    model = hd.Network([("Z", item) for item in ITEMS], latents={"Z"})
    model.add_cpds(*(cpd(item, [[0.7, 0.3], [0.3, 0.7]], {"Z": [0, 1]}) for item in ITEMS))
    return model


def tied_classes():
    model = classes()
    model.tied = [["P", "Q"]]
    return model


def trait(laws=None):
    model = hd.Network([("Z", item) for item in ITEMS], latents={"Z"})
    model.add_cpds(hd.Regression("normal", intercepts=0, sd=1).to_cpd("Z", GRID))
    model.add_cpds(*(hd.Regression().to_cpd(item, [0, 1], {"Z": GRID}) for item in ITEMS))
    model.laws = laws
    return model


def cells(estimator):
    return pd.concat(estimator.table_summary(item).reset_index(drop=True) for item in ITEMS)


def saved(model, path):
    model.save(path / "net.dne")
    return hd.Network.load(path / "net.dne")


def half_way():
    model = classes()
    fit(model, DATA[:1000])
    return model


def sd_after(model, node="P", **options):
    return fit(model, DATA[1000:1050], **options).table_summary(node)["sd"].iloc[0]


@pytest.mark.parametrize(
    ("make", "data"),
    [
        (classes, DATA),
        (tied_classes, DATA.mask(RNG.random(DATA.shape) < 0.2)),
        (trait, ANSWERS),
        (lambda: trait({"a": hd.Law("slopes", ITEMS, sd=0.1)}), ANSWERS),
        (lambda: trait({"a": hd.Law("slopes", ITEMS, sd=0)}), ANSWERS),
    ],
)
def test_batches_that_are_saved_equal_one_fit(make, data, tmp_path):
    model, estimator = make(), hd.ParametricEMEstimator()
    one = cells(estimator.fit(model, data))
    for start in range(0, 2000, 500):
        model.fit(data[start : start + 500], estimator=estimator)
        model = saved(model, tmp_path)
    usual = one["mean"].between(0.1, 0.9)
    assert (abs(cells(estimator)["mean"] - one["mean"]) < one["sd"] / 2)[usual].all()
    assert_allclose(cells(estimator)["sd"][usual], one["sd"][usual], rtol=0.15)


@pytest.mark.filterwarnings("ignore::pgmpy_hd.ConvergenceWarning")
@pytest.mark.parametrize("max_iter", [1, 4, 1000])
def test_experience_stays_prior_plus_counts(max_iter):
    model = half_way()
    before = model.get_cpds("P").experience
    estimator = fit(model, DATA[1000:], max_iter=max_iter)
    assert estimator.counts_["P"].to_numpy().sum() == pytest.approx(1000)
    assert_allclose(
        model.get_cpds("P").experience, before + estimator.counts_["P"].sum(axis=1), 1e-12
    )


def test_the_law_survives_copies_and_goes_by_label(tmp_path):
    model = half_way()
    turned = model.copy()
    estimator = fit(turned, DATA[1000:1050], state_names={"P": [1, 0], "Z": [1, 0]})
    twins = [
        model.copy(),
        copy.deepcopy(model),
        pickle.loads(pickle.dumps(model)),
        saved(model, tmp_path),
    ]
    sds = [sd_after(twin) for twin in twins]
    assert_allclose(sds, estimator.table_summary("P").xs(0).loc[0, "sd"], rtol=1e-4)


def test_a_pickle_holds_no_cases():
    few, many = classes(), classes()
    fit(few, DATA[:200]), fit(many, pd.concat([DATA] * 5))
    assert len(pickle.dumps(many)) < len(pickle.dumps(few)) + 500


def test_setting_experience_takes_a_table_out_and_fading_scales_the_rest():
    whole, reset, faded = sd_after(half_way()), half_way(), half_way()
    table = reset.get_cpds("P")
    table.experience = table.experience
    as_if_seen = np.sqrt(0.2 * 0.8 / table.experience[0])
    assert sd_after(reset.copy()) == pytest.approx(as_if_seen, rel=0.1)
    assert whole > 1.2 * as_if_seen
    assert sd_after(reset, "Q") == pytest.approx(sd_after(half_way(), "Q"), rel=0.02)
    hd.NodeExperience(faded).fade(0.75, base=0)
    assert sd_after(faded) == pytest.approx(whole * (1050 / 300) ** 0.5, rel=0.1)


def test_a_table_that_was_changed_in_netica_leaves_the_law(tmp_path):
    model, path = half_way(), tmp_path / "net.dne"
    model.save(path)
    path.write_text(
        path.read_text().replace(repr(float(model.get_cpds("P").experience[0])), "5", 1)
    )
    model.get_cpds("P").experience = pd.Series([5, model.get_cpds("P").experience[1]])
    assert sd_after(hd.read_dne(path)) == pytest.approx(sd_after(model), rel=1e-4)


@pytest.mark.parametrize("limit", ["parameters", "memory"])
def test_past_the_limit_intervals_are_refused(limit, monkeypatch, tmp_path):
    if limit == "parameters":
        monkeypatch.setattr(joint_law, "MAX_CARRIED", 5)
    else:
        monkeypatch.setattr("pgmpy_hd.inference.louis._BYTES_PER_ENTRY", 1e9)
        monkeypatch.setattr("pgmpy_hd.learning.information._FEW", 0)
        monkeypatch.setattr("pgmpy_hd.learning.information._MAX_WORK", 0)
    model = saved(half_way(), tmp_path)
    monkeypatch.undo()
    for part in (DATA[1000:1500], DATA[1500:]):
        with pytest.raises(hd.InputError, match="Intervals for 'P' would be too narrow"):
            fit(model, part).table_summary("P")
    assert_allclose(rows(model, "P")[:, 1], [0.2, 0.8], atol=0.04)


def test_what_is_learned_jointly_with_a_lost_law_is_lost_too(monkeypatch, tmp_path):
    monkeypatch.setattr(joint_law, "MAX_CARRIED", 5)
    model = saved(half_way(), tmp_path)
    monkeypatch.undo()
    model.add_edges_from([("Z", "New"), ("P", "Seen")])
    later = DATA[1000:].assign(New=DATA["S"], Seen=DATA["R"], S=np.nan)
    estimator = fit(model, later[:500])
    assert estimator.table_summary("Seen")["sd"].notna().all()  # its counts are all observed
    with pytest.raises(hd.InputError, match=r"'New' would be too narrow: the experience of 'Z'"):
        estimator.table_summary("New")
    model = saved(model, tmp_path)
    for node in "Z", *ITEMS:
        model.get_cpds(node).experience = 10
    with pytest.raises(hd.InputError, match="the experience of 'New' overstates"):
        fit(model, later[500:]).table_summary("New")


def test_mcmc_goes_on_from_the_joint_law():
    options = {"n_draws": 300, "n_warmup": 100, "n_chains": 2, "estimator": hd.MCMCEstimator}
    assert sd_after(half_way(), **options) == pytest.approx(sd_after(half_way()), rel=0.12)


def test_the_derivatives_of_deviance_residuals():
    alphas, logs, step = np.array([0, 3, 3, 3, 3.0]), np.log([0.2, 0.01, 0.3, 0.3001, 0.9]), 1e-5
    below, at, above = (
        deviance_residuals(alphas, 10 + 0 * alphas, logs + s) for s in (-step, 0, step)
    )
    assert at[0][-1] ** 2 == pytest.approx(2 * (9 - 3 - 3 * np.log(3)))
    assert_allclose(at[1:], (np.array(above) - below)[:2] / (2 * step), rtol=1e-5)


def test_a_stored_joint_law_opens():
    stored = hd.read_dne(Path(__file__).parents[1] / "fixtures" / "format-3-joint.dne")
    assert sd_after(stored) == pytest.approx(sd_after(half_way()), rel=1e-3)


def belief_sd(fitted, case, node):
    return hd.diagnostics.belief_summary(fitted, case, [node]).iloc[0, 1]


def test_the_network_at_a_covariates_value_keeps_the_joint_law():
    model = classes()
    model.add_edge("G", "Z")
    model.covariates = {"G"}
    model.set_info("G", states=[0, 1])
    estimator = fit(model, DATA.assign(G=np.arange(len(DATA)) % 5 // 4))
    for group in 0, 1:
        expected = belief_sd(estimator, {"G": group}, "Z")
        assert belief_sd(model.at({"G": group}), {}, "Z") == pytest.approx(expected, rel=0.02)


def test_new_bins_keep_the_joint_law():
    rng = np.random.default_rng(0)
    data = DATA[["P", "Q"]].assign(Y=np.where(rng.random(2000) < 0.7, np.nan, 3 * rng.random(2000)))
    model = hd.Network([("P", "Y"), ("P", "Q"), ("Y", "Q")])
    model.set_info("Y", thresholds=[0, 1, 2, 3])
    fit(model, data)
    questions = ({"P": 1}, "Y"), ({"P": 1, "Y": 0.5}, "Q")  # of the bin that stays
    before = [belief_sd(model, *question) for question in questions]
    model.rebin("Y", [0, 1, 3])
    assert [belief_sd(model, *question) for question in questions] == pytest.approx(before, 0.02)


def test_a_gate_that_is_made_a_table_refuses_the_intervals_that_it_has_lost():
    rng, parents = np.random.default_rng(0), [f"P{number}" for number in range(17)]
    data = pd.DataFrame((rng.random((200, 17)) < 0.1).astype(int), columns=parents)
    data = data.assign(Y=rng.choice([0, 1, np.nan], 200), W=rng.integers(2, size=200))
    model = hd.Network([*((parent, "Y") for parent in parents), ("Y", "W")], covariates={"P0"})
    model.fit(data, estimator := hd.ParametricEMEstimator({"Y": hd.NoisyOr()}))
    with pytest.raises(hd.InputError, match="Intervals for 'Y' would be too narrow"):
        belief_sd(model.at({"P0": 0}), {}, "Y")
    with pytest.raises(hd.InputError, match="Pass the fitted network"):
        belief_sd(pickle.loads(pickle.dumps(estimator)), {"P0": 0}, "Y")
