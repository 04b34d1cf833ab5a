import pickle

import numpy as np
import pandas as pd
import pytest
from family_cases import FAMILIES, PARENTS, start_table, true_table
from helpers import cpd, fit, latent_class, network, rows, simulate
from numpy.testing import assert_allclose
from peer_models import peer_fit
from pgmpy.structure_score import K2
from scipy import special, stats

import pgmpy_hd as hd

GEM = hd.ParametricEMEstimator


def gaps():
    cases = [(0, 0, 30), (0, 1, 10), (1, 0, 5), (1, 1, 25), (None, 0, 40), (None, 1, 60)]
    return pd.DataFrame(cases, columns=["A", "B", "NumCases"]).assign(C=[0, 0, 1, 1, 1, 1])


def test_complete_data_is_exactly_beta():
    estimator = fit(network(nodes="X"), pd.DataFrame({"X": [0, 0, 0, 1]}))
    assert_allclose(estimator.table_summary("X").loc[0], [2 / 3, 0.1782, 0.2836, 0.9473], atol=5e-5)
    assert estimator.summary().empty
    assert_allclose(estimator.covariance(), stats.beta(4, 2).var())
    draws = [rows(model, "X")[0, 0] for model in estimator.sample_models(400, seed=0)]
    assert stats.kstest(draws, stats.beta(4, 2).cdf).pvalue > 0.01


@pytest.mark.parametrize(("level", "z"), [(0.95, 1.959964), (0.8, 1.281552)])
def test_a_probabilitys_interval_is_walds_on_the_logit_scale(level, z):
    cases = [(0, 0, 30), (0, 1, 10), (1, 0, 5), (1, 1, 45)]
    data = pd.DataFrame(cases, columns=["A", "B", "NumCases"])
    summary = GEM({"B": hd.DINA()}, prior_type="none").fit(network(["AB"]), data).summary(level)
    for row, (hits, n) in zip(summary.itertuples(), [(10, 40), (5, 50)], strict=True):
        reach = z * np.sqrt(1 / hits + 1 / (n - hits))
        expected = special.expit(special.logit(hits / n) + np.array([-reach, reach]))
        assert_allclose([row.lower, row.upper], expected, atol=1e-5)


def test_the_marginal_likelihood_is_pgmpys_k2_score():
    data = pd.DataFrame(np.random.default_rng(0).integers(3, size=(50, 2)), columns=["A", "B"])
    estimator = fit(model := network(["AB"]), data, prior_type="K2")
    assert estimator.log_marginal_likelihood() == pytest.approx(K2(data).score(model))
    with pytest.raises(hd.InputError, match="complete data"):
        fit(network(["AB"]), gaps()).log_marginal_likelihood()
    with pytest.raises(hd.InputError, match="alpha above 0"):
        fit(network(["AB"]), data, prior_type="none").log_marginal_likelihood()


def test_missing_values_couple_the_tables_as_the_hessian_says():
    estimator = fit(network(["AB"], "C"), gaps(), prior_type="none", tol=1e-13)
    covariance = estimator.covariance()
    assert list(covariance.index)[:2] == [("A", "P(A=0)"), ("B", "P(B=0 | A=0)")]

    def log_likelihood(values):
        a, b0, b1 = values
        joint = np.array([a * b0, a * (1 - b0), (1 - a) * b1, (1 - a) * (1 - b1)])
        return gaps()["NumCases"] @ np.log([*joint, joint[0] + joint[2], joint[1] + joint[3]])

    at = np.append(
        estimator.table_summary("A")["mean"][0], estimator.table_summary("B")["mean"][::2]
    )
    steps = 1e-4 * np.eye(3)
    hessian = [
        [
            sum(s * t * log_likelihood(at + s * i + t * j) for s in (1, -1) for t in (1, -1)) / 4e-8
            for i in steps
        ]
        for j in steps
    ]
    assert_allclose(covariance.iloc[:3, :3], -np.linalg.inv(hessian), rtol=1e-4)
    assert_allclose(covariance.iloc[3], [0, 0, 0, stats.beta(40, 130).var()])
    models = estimator.sample_models(600, seed=1)
    draws = [[rows(model, "A")[0, 0], *rows(model, "B")[:, 0]] for model in models]
    sds = np.sqrt(np.diag(covariance)[:3])
    assert_allclose(
        np.corrcoef(draws, rowvar=False),
        covariance.iloc[:3, :3] / np.outer(sds, sds),
        atol=4 / 600**0.5,
    )


@pytest.mark.parametrize("name", ["mirt_lsat7_2pl", "mirt_science_graded"])
def test_mirts_standard_errors(reference, name):
    peer, model, data, options = peer_fit(reference, name)
    summary = fit(model, data, estimator=GEM, **options).summary()
    assert list(summary.attrs["held"]) == ["L"]
    for item, theirs in peer["standard_errors"].items():
        estimates, sds = (
            summary.loc[item, "estimate"].to_numpy(),
            summary.loc[item, "sd"].to_numpy(),
        )
        assert_allclose(
            1.7 * np.append(np.exp(estimates[0]) * sds[0], sds[:0:-1]),
            list(theirs.values()),
            rtol=1e-3,
        )


def test_standard_errors_of_latent_classes(reference):
    peer, model, data, options = peer_fit(reference, "polca_values_2")
    estimator = fit(model, data, **options)
    order = np.argsort(-rows(model, "L")[0])
    assert_allclose(estimator.table_summary("L")["sd"], peer["standard_errors"]["class"], rtol=0.01)
    for item, theirs in peer["standard_errors"]["items"].items():
        assert_allclose(
            estimator.table_summary(item)["sd"].unstack().iloc[order], theirs, rtol=0.01
        )


def test_standard_errors_of_dina(reference):
    peer, model, data, options = peer_fit(reference, "cdm_ecpe_dina")
    sds = fit(model, data, estimator=GEM, **options).summary()["sd"]
    for name in ("guess", "slip"):
        assert sds.xs(name, level=1).to_dict() == pytest.approx(
            peer["standard_errors"][name], rel=0.01
        )


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_has_the_standard_errors_of_its_information(name):
    truth = true_table(name)
    data = (
        (1000 * truth.to_frame())
        .stack()
        .rename("NumCases")
        .rename_axis([*PARENTS, "X"])
        .reset_index()
    )
    estimator = fit(network(["SX", "TX"], cpds=[start_table(name)]), data, estimator=GEM)
    summary, cells = estimator.summary(), estimator.table_summary("X")
    assert (
        (summary["lower"] <= summary["estimate"]) & (summary["estimate"] <= summary["upper"])
    ).all()
    assert_allclose(cells["mean"], truth.to_frame().stack(), atol=1e-6)
    # For any family, the variances over the expected counts sum to the number of parameters.
    assert (1000 * cells["sd"] ** 2 / cells["mean"]).sum() == pytest.approx(
        estimator.n_parameters_ - 3, rel=1e-4
    )
    assert estimator.sample_models(2, seed=0)[1].check_model()


def test_what_is_not_identified_is_named_and_has_no_standard_error():
    model = network(["LX", "AB"], latents="L")
    estimator = fit(model, gaps().rename(columns={"C": "X"}), prior_type="none")
    with pytest.warns(hd.EstimateWarning, match=r"P\(L=0\)"):
        assert estimator.table_summary("L")[["sd", "lower", "upper"]].isna().all(axis=None)
    assert estimator.table_summary("B")["sd"].between(0.01, 0.1).all()


def test_a_boundary_is_named_and_has_no_standard_error():
    data = pd.DataFrame({"A": [0] * 10 + [1] * 10, "X": [0] * 12 + [1] * 8})
    with pytest.warns(hd.EstimateWarning, match="guess of 'X'"):
        summary = fit(network(["AX"]), data, estimator=GEM, families={"X": hd.DINA()}).summary()
    assert_allclose(summary["sd"], [np.nan, np.sqrt(0.2 * 0.8 / 10)], rtol=1e-6)
    with pytest.warns(hd.EstimateWarning, match=r"P\(X=1 \| A=0\)"):
        cells = fit(network(["AX"]), data, prior_type="none").table_summary("X")
    assert list(cells["sd"].isna()) == [True, True, False, False]


def test_monotone_rows_on_a_constraint_are_named():
    data = pd.DataFrame(
        [(a, x, n) for a, k in enumerate([5, 3, 9]) for x, n in ((1, k), (0, 10 - k))],
        columns=[*"AX", "NumCases"],
    )
    estimator = fit(network(["AX"]), data, estimator=GEM, families={"X": hd.Monotone()})
    with pytest.warns(hd.EstimateWarning, match=r"A=1"):
        assert list(estimator.table_summary("X")["sd"].isna()) == [True] * 4 + [False] * 2
    assert all(
        np.diff(rows(model, "X")[:, 1]).min() > -1e-9 for model in estimator.sample_models(10, 0)
    )


def test_a_pickled_estimator_asks_for_the_cases_only_when_it_needs_them():
    estimator = fit(network(["AB"], "C"), gaps())
    twin = pickle.loads(pickle.dumps(estimator))
    assert twin.table_summary("C").equals(estimator.table_summary("C"))
    with pytest.raises(hd.InputError, match="data="):
        twin.table_summary("B")
    with pytest.raises(hd.InputError, match="those of the fit"):
        twin.table_summary("B", data=gaps()[1:])
    assert_allclose(twin.table_summary("B", data=gaps()), estimator.table_summary("B"))


def test_a_pickled_estimator_does_not_grow_with_the_cases():
    truth = latent_class("ABCDEFGHIJ")
    truth.add_cpds(
        cpd("L", [0.5, 0.5]),
        *(cpd(x, [[0.7, 0.3], [0.3, 0.7]], {"L": [0, 1]}) for x in "ABCDEFGHIJ"),
    )
    data = simulate(truth, 20_000, np.random.default_rng(0)).drop(columns="L")
    few, many = (len(pickle.dumps(fit(truth.copy(), data[:n]))) for n in (200, 20_000))
    assert many < few + 3000


def test_past_the_limit_it_points_to_mcmc():
    data = pd.DataFrame({"A": [None, *range(101)], "B": [0, *range(101)]})
    with pytest.raises(hd.InputError, match="10,000 free parameters.*10,200.*MCMC"):
        fit(network(["AB"]), data).table_summary("B")
