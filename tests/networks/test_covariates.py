"""Covariates with states: roots that have no table."""

import numpy as np
import pandas as pd
import pytest

import pgmpy_hd as hd
from pgmpy_hd.cli import main

EDGES = [("G", "A"), ("A", "B"), ("G", "B")]


def cases(n=400):
    rng = np.random.default_rng(0)
    g = rng.random(n) < 0.3
    a = rng.random(n) < 0.3 + 0.4 * g
    b = rng.random(n) < 0.2 + 0.3 * g + 0.4 * a
    a = np.where(rng.random(n) < 0.2, np.nan, a)
    return pd.DataFrame({"G": np.where(g, "x", "y"), "A": a, "B": b.astype(int)})


def fitted(**options):
    net = hd.Network(EDGES, **options)
    estimator = hd.ParametricEMEstimator(prior_type="none", tol=1e-12, show_progress=False)
    return net.fit(cases(), estimator), estimator


def test_a_covariate_adds_nothing_to_the_likelihood_or_the_parameters():
    (net, given), (whole, modelled) = fitted(covariates={"G"}), fitted()
    counts = cases().G.value_counts()
    own = counts @ np.log(counts / counts.sum())
    assert given.log_likelihood_ == pytest.approx(modelled.log_likelihood_ - own)
    assert given.n_parameters_ == modelled.n_parameters_ - 1
    assert [cpd.variable for cpd in net.cpds] == ["A", "B"]
    pd.testing.assert_frame_equal(given.table_summary("B"), modelled.table_summary("B"), rtol=1e-4)
    ours, theirs = (hd.BatchVariableElimination(m) for m in (net, whole))
    assert np.allclose(ours.beliefs(cases()), theirs.beliefs(cases(), ["A", "B"]))
    assert ours.log_likelihood(cases()).sum() == pytest.approx(given.log_likelihood_)


def test_a_missing_covariate_is_refused_with_its_row():
    data, net = cases(), fitted(covariates={"G"})[0]
    data.loc[[7, 9], "G"] = None
    for use in hd.Network(EDGES, covariates={"G"}).fit, hd.BatchVariableElimination(net).beliefs:
        with pytest.raises(hd.InputError, match="'G' has no sure value in row 7, nor in 1 more"):
            use(data)
        with pytest.raises(hd.InputError, match="no value for 'G'"):
            use(data[["A", "B"]])


def test_a_file_keeps_covariates(tmp_path):
    net = fitted(covariates={"G"})[0]
    net.save(tmp_path / "a.dne")
    twin = hd.Network.load(tmp_path / "a.dne")
    assert twin.covariates == twin.copy().covariates == {"G"}
    assert twin.cpds == net.cpds
    with pytest.raises(hd.InputError, match=r"only a \.dne file holds covariates"):
        net.save(tmp_path / "a.bif")


def test_only_an_observed_root_can_be_a_covariate():
    with pytest.raises(hd.InputError, match="no parents, unlike 'A'"):
        hd.Network(EDGES, covariates={"A"})
    with pytest.raises(hd.InputError, match="both latent and a covariate"):
        hd.Network(EDGES, latents={"G"}, covariates={"G"})
    with pytest.raises(hd.InputError, match="cannot be learned"):
        hd.ParametricEMEstimator(nodes=["G"]).fit(hd.Network(EDGES, covariates={"G"}), cases())


def test_at_keeps_the_rows_of_those_states():
    net = fitted(covariates={"G"})[0]
    ordinary = net.at({"G": "y"})
    assert ordinary.check_model()
    assert list(ordinary) == ["A", "B"]
    pd.testing.assert_frame_equal(
        ordinary.get_cpds("B").alphas, net.get_cpds("B").alphas.xs("y", level="G")
    )
    with pytest.raises(hd.InputError, match="only the values of covariates, and not 'A'"):
        net.at({"G": "y", "A": 1})


def test_the_command_marks_covariates(tmp_path, capsys):
    whole, given = fitted()[0], fitted(covariates={"G"})[1]
    paths = [str(tmp_path / name) for name in ("in.dne", "cases.csv", "out.dne")]
    whole.save(paths[0])
    cases().assign(B=1 - cases().B).to_csv(paths[1], index=False)
    main(["learn", *paths[:2], "-o", paths[2], "--covariates", "G", "--prior-type", "none"])
    out = capsys.readouterr().out
    assert "Tables learned: 2 of 2" in out
    assert f"Log-likelihood: {given.log_likelihood_:.4f}" in out
    assert hd.Network.load(paths[2]).covariates == {"G"}


def test_unrolling_ties_no_covariates():
    net = hd.DynamicNetwork([(("x", 0), ("Y", 0))], covariates={"x"})
    assert net.unroll(2).tied == [[("Y", 0), ("Y", 1)]]
