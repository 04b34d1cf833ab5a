"""Regressions on covariates that may be any number."""

import itertools
import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import pgmpy_hd as hd
from pgmpy_hd.cli import main
from pgmpy_hd.inference.elimination import windows
from pgmpy_hd.learning import jacobian_rows

GRID, ITEMS = np.linspace(-4, 4, 11), ["I0", "I1", "I2", "I3"]


def em(families=None, **options):
    return hd.ParametricEMEstimator(families, show_progress=False, tol=1e-10, **options)


def logistic_cases(n=500):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"Year": rng.normal(2000, 5, n), "Dose": rng.exponential(1e-3, n)})
    chances = expit(0.2 * (data.Year - 2000) - 800 * data.Dose + 0.5)
    return data.assign(Y=(rng.random(n) < chances).astype(int))


def logistic():
    return hd.Network([("Year", "Y"), ("Dose", "Y")], covariates={"Year", "Dose"})


def pupils(n=300):
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"Age": rng.integers(10, 19, n), "Books": rng.integers(0, 6, n) / 2})
    trait = 0.2 * (data.Age - 14) + 0.4 * (data.Books - 1) + rng.normal(size=n)
    for item in ITEMS:
        data[item] = (rng.random(n) < expit(1.3 * trait + rng.normal())).astype(int)
    return data.assign(Sex=rng.choice(["f", "m"], n))


def latent_regression(data=None, trait=None, kind=em, **options):
    """Age also acts on the first item."""
    parents = ["Age", "Books", *(["Sex"] if trait and trait.by else [])]
    edges = [*((p, "T") for p in parents), *(("T", item) for item in ITEMS), ("Age", "I0")]
    net = hd.Network(edges, latents={"T"}, covariates=parents)
    trait = trait or hd.Regression("normal", origins={"Age": 14, "Books": 1})
    families = {"T": trait, **dict.fromkeys(ITEMS, hd.Regression())}
    estimator = kind(families, state_names={"T": GRID, **options.pop("states", {})}, **options)
    return net.fit(pupils() if data is None else data, estimator), estimator


def test_a_logistic_regression_has_the_textbook_estimates_and_errors():
    data = logistic_cases()
    ours = em({"Y": hd.Regression()}).fit(logistic(), data).summary().loc["Y"]
    x, scales = (data[["Year", "Dose"]] - [2000, 0]) * [1, 1e3], [1, 1e3]
    theirs = LogisticRegression(C=1e12, tol=1e-10).fit(x, data.Y)
    design, p = np.column_stack([x, np.ones(len(x))]), theirs.predict_proba(x)[:, 1]
    sds = np.sqrt(np.linalg.inv(design.T * (p * (1 - p)) @ design).diagonal())
    assert np.allclose(ours.estimate[:2], theirs.coef_[0] * scales, rtol=1e-5)
    assert np.allclose(ours.sd[:2], sds[:2] * scales, rtol=1e-5)


@pytest.mark.parametrize("by", [None, "Sex"])
@pytest.mark.parametrize("in_windows", [False, True])
def test_numbers_give_what_their_values_as_states_do(by, in_windows, monkeypatch):
    data, trait = pupils(), hd.Regression("normal", origins={"Age": 14, "Books": 1}, by=by)
    states = {name: sorted(set(data[name])) for name in ("Age", "Books")}
    tabled, reference = latent_regression(trait=trait, states=states, sampling=hd.Sampling())
    expected = reference.summary(), hd.BatchVariableElimination(tabled).beliefs(data, ["T"])
    if in_windows:
        monkeypatch.setattr(windows, "WIDTH", 40)
        monkeypatch.setattr(jacobian_rows, "_MOST_ENTRIES", 0)
    net, estimator = latent_regression(trait=trait, sampling=hd.Sampling())
    assert net.info("Age").states == ()
    assert estimator.log_likelihood_ == pytest.approx(reference.log_likelihood_, abs=1e-6)
    assert estimator.n_parameters_ == reference.n_parameters_
    pd.testing.assert_frame_equal(estimator.summary(), expected[0], rtol=1e-3, atol=1e-4)
    assert np.allclose(
        hd.BatchVariableElimination(net).beliefs(data, ["T"]), expected[1], atol=1e-5
    )


def test_many_distinct_values_leave_a_wide_gate_as_it_is():
    """The gate's 87 cells are no multiple of its first parent's states, as a table's would be."""
    causes, rng, n = [f"P{i}" for i in range(14)], np.random.default_rng(0), windows.WIDTH + 1
    data = pd.DataFrame(rng.integers(2, size=(n, 15)), columns=[*causes, "Y"])
    data = data.assign(G=rng.integers(3, size=n), X=rng.normal(size=n))
    net = hd.Network([*((c, "G") for c in causes), ("G", "Y"), ("X", "Y")], covariates={"X"})
    estimator = em({"G": hd.NoisyMax(), "Y": hd.Regression()})
    engine = hd.BatchVariableElimination(net.fit(data, estimator))
    assert engine.log_likelihood(data).sum() == pytest.approx(estimator.log_likelihood_)
    hidden = data.drop(columns="G")
    assert np.allclose(engine.beliefs(hidden, ["G"])[:5], engine.beliefs(hidden[:5], ["G"]))


@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (1e9, -3e4)])
def test_pisa_is_reached_in_any_origin_and_unit(origin, unit, reference):
    folder = reference / "designs"
    data, peer = (
        pd.read_csv(folder / "pisa.csv"),
        json.loads((folder / "pisa_covariates.json").read_text()),
    )
    names, items = list(peer["slopes"]), [column for column in data if column.startswith("R")]
    data[names] = origin + unit * data[names]
    edges = [*((name, "T") for name in names), *(("T", item) for item in items)]
    families = {
        "T": hd.Regression("normal"),
        **dict.fromkeys(items, hd.Regression("partial_credit")),
    }
    estimator = em(families, state_names={"T": np.linspace(-6, 6, 41)})
    net = hd.Network(edges, latents={"T"}, covariates=names).fit(data, estimator)
    assert estimator.n_parameters_ == peer["n_parameters"]
    assert estimator.log_likelihood_ == pytest.approx(peer["log_likelihood"], abs=1e-3)
    slopes = unit * np.array(net.get_cpds("T").family.slopes)
    assert np.allclose(slopes, list(peer["slopes"].values()), rtol=1e-4)


def test_at_and_query_give_the_formula():
    net = logistic()
    family = hd.Regression(slopes={"Year": 0.1, "Dose": -2}, intercepts=1, origins={"Year": 2000})
    net.add_cpds(family.to_cpd("Y", [0, 1], {"Dose": None, "Year": None}))
    values = {"Year": 2010, "Dose": 0.25}
    assert net.at(values).get_cpds("Y").values[1] == pytest.approx(expit(1.5))
    answer = hd.BatchVariableElimination(net).query(["Y"], values, show_progress=False)
    assert answer.values[1] == pytest.approx(expit(1.5))


def test_leaving_one_out_takes_memory_by_the_cases_and_not_by_their_pairs():
    rng, items = np.random.default_rng(0), [f"Q{i}" for i in range(12)]
    net = hd.Network([("Age", "T"), *(("T", q) for q in items)], latents={"T"}, covariates=["Age"])
    net.add_cpds(hd.Regression(slopes=0.5).to_cpd("T", [0, 1], {"Age": None}))
    net.add_cpds(*(hd.Regression(slopes=1.5).to_cpd(q, [0, 1], {"T": [0, 1]}) for q in items))
    data = pd.DataFrame(rng.integers(2, size=(3000, 12)), columns=items)
    data["Age"], engine = rng.normal(size=3000), hd.BatchVariableElimination(net)
    tracemalloc.start()
    found, (_, peak) = engine.leave_one_out(data, items), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * len(data) ** 2 / 4
    assert np.allclose(found["Q3"], engine.beliefs(data, ["Q3"], predict=True)["Q3"])


def test_many_covariates_survive_a_file_and_the_command(tmp_path, capsys):
    rng, names = np.random.default_rng(0), [f"x{j}" for j in range(70)]
    data = pd.DataFrame(rng.normal(size=(600, 70)), columns=names).assign(
        Y=rng.integers(2, size=600)
    )
    net = hd.Network([(name, "Y") for name in names], covariates=names)
    net.fit(data, estimator := em({"Y": hd.Regression()}))
    network, cases, out = (str(tmp_path / name) for name in ("a.dne", "a.csv", "b.dne"))
    net.save(network)
    data.to_csv(cases, index=False)
    assert hd.Network.load(network).cpds == net.cpds
    assert main(["learn", network, cases, "-o", out]) != 0  # a file, too, knows that it has learned
    main(["learn", network, cases, "-o", out, "--prior-type", "none"])
    assert f"Log-likelihood: {estimator.log_likelihood_:.4f}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("cell", "message"),
    [(None, "'Dose' has no sure value in row 3.*dropna"), ("<2", "In row 3.*no finite number")],
)
def test_a_cell_that_is_no_number_is_refused(cell, message):
    data = logistic_cases().astype({"Dose": object})
    data.loc[3, "Dose"] = cell
    with pytest.raises(hd.InputError, match=message):
        em({"Y": hd.Regression()}, on_unknown="missing").fit(logistic(), data)


def test_what_cannot_be_carried_or_tied_is_refused():
    data = logistic_cases()
    net = logistic().fit(data[:250], em({"Y": hd.Regression()}))
    with pytest.raises(hd.InputError, match="would forget what 'Y' has learned"):
        net.fit(data[250:])
    with pytest.raises(hd.InputError, match="no rows that could have experience"):
        net.get_cpds("Y").experience = 10
    pair = hd.Network([("Year", "Y"), ("Dose", "Z")], covariates={"Year", "Dose"})
    with pytest.raises(hd.InputError, match="other real-valued covariates"):
        em(dict.fromkeys("YZ", hd.Regression()), tied=[["Y", "Z"]]).fit(pair, data.assign(Z=data.Y))


def test_the_classifier_predicts_at_new_values():
    data = logistic_cases()
    ours = hd.NetworkClassifier(logistic(), "Y", em({"Y": hd.Regression()})).fit(data[:400])
    x = (data[["Year", "Dose"]] - [2000, 0]) * [1, 1e3]
    theirs = LogisticRegression(C=1e12, tol=1e-10).fit(x[:400], data.Y[:400])
    assert np.allclose(ours.predict_proba(data[400:]), theirs.predict_proba(x[400:]), atol=1e-5)


def test_dask_gives_the_same_fit():
    frames = pytest.importorskip("dask.dataframe")
    local = latent_regression()[1]
    spread = latent_regression(frames.from_pandas(pupils(), npartitions=3))[1]
    pd.testing.assert_frame_equal(spread.summary(), local.summary(), rtol=1e-3, atol=1e-4)


@pytest.mark.filterwarnings("ignore::pgmpy_hd.ConvergenceWarning")
def test_mcmc_agrees_with_the_normal_approximation():
    pytest.importorskip("arviz_stats")
    data, families = logistic_cases(), {"Y": hd.Regression()}
    normal = em(families).fit(logistic(), data).summary()
    drawn = (
        hd.MCMCEstimator(families, 500, 100, 2, show_progress=False).fit(logistic(), data).summary()
    )
    assert (abs(drawn.estimate - normal.estimate) < 0.3 * normal.sd).all()
    assert np.allclose(drawn.sd, normal.sd, rtol=0.2)


def test_diagnostics_and_the_report_leave_covariates_out(tmp_path):
    (net, estimator), data, diagnostics = latent_regression(), pupils(), hd.diagnostics
    assert set(diagnostics.node_fit(net, data).index) == set(ITEMS)
    assert set(diagnostics.table_fit(estimator).index) == {"T", *ITEMS}
    assert diagnostics.plausible_values(estimator, data, ["T"], 2, seed=0).shape == (300, 2)
    cases = diagnostics.case_fit(net, data)
    assert (cases.n_findings == 4).all()
    assert 0.01 < (cases.p_value < 0.05).mean() < 0.1
    at = {"Age": 12.5, "Books": 2}
    pd.testing.assert_frame_equal(
        diagnostics.sensitivity(net, "T", at), diagnostics.sensitivity(net.at(at), "T")
    )
    pytest.importorskip("matplotlib")
    hd.report(estimator, tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    assert "as its covariates may be any number" in page
    assert "could not be made" not in page


@pytest.mark.parametrize("lag", [0, 1])
def test_a_time_varying_covariate_acts_on_transitions(lag, tmp_path):
    """The likelihood is checked by summing over all paths."""
    rng, n, length = np.random.default_rng(2), 400, 4
    x, z = rng.normal(size=(n, length)), np.zeros((n, length), int)
    for t in range(length):
        eta = 2 * z[:, t - 1] - 1 + 1.2 * x[:, t - lag] if t else 0
        z[:, t] = rng.random(n) < expit(eta)
    y = (rng.random(z.shape) < expit(5 * z - 2.5 + 0.5 * x)).astype(int)
    index = pd.MultiIndex.from_product([range(n), range(length)])
    data = pd.DataFrame({"X": x.ravel(), "Y": y.ravel()}, index)
    edges = [(("Z", 0), ("Z", 1)), (("X", 1 - lag), ("Z", 1))]
    edges += [(("Z", 0), ("Y", 0)), (("X", 0), ("Y", 0))]
    net = hd.DynamicNetwork(edges, latents={"Z"}, covariates={"X"})
    sign = hd.Regression(
        slopes={"Z": 5, "X": 0}, intercepts=-2.5, fixed=["intercepts", "slopes[Z]"]
    )
    net.fit(data, estimator := em({"Z": hd.Regression(), "Y": sign}))
    summary = estimator.summary()

    def chance(node, state, z_now, x_now):
        table = {label: b for (own, label), b in summary.estimate.items() if own == node}
        terms = {"slopes[('Z'": z_now, "slopes[('X'": x_now, "intercepts": 1}
        eta = sum(
            b * v for k, b in table.items() for name, v in terms.items() if k.startswith(name)
        )
        return expit((2 * state - 1) * eta)

    paths = np.array(list(itertools.product([0, 1], repeat=length)))[:, None]
    emitted = chance(("Y", 0), y, paths, x).prod(axis=2)
    moved = chance(("Z", 1), paths[..., 1:], paths[..., :-1], x[:, 1 - lag : length - lag])
    first = chance(("Z", 0), paths[..., 0], 0, x[:, 0])
    joint = first * moved.prod(axis=2) * emitted
    assert estimator.log_likelihood_ == pytest.approx(np.log(joint.sum(axis=0)).sum())
    slope = dict(summary.iterrows())[("Z", 1), f"slopes[('X', {1 - lag})]"]
    assert abs(slope.estimate - 1.2) < 3 * slope.sd < 0.6
    hd.write_dne(net, tmp_path / "a.dne")
    engine = hd.BatchVariableElimination(hd.Network.load(tmp_path / "a.dne"))
    smoothed = (joint.T @ paths[:, 0]) / joint.sum(axis=0)[:, None]
    assert np.allclose(engine.beliefs(data, ["Z"])["Z", 1], smoothed.ravel())
    best = paths[joint.argmax(axis=0), 0].ravel()
    assert (best == engine.impute(data).Z).all()
    assert list(engine.impute(data, "draw", 0)) == ["Z", "Y"]
    unrolled = net.unroll(length).at({("X", t): x[0, t] for t in range(length)})
    case = pd.DataFrame([y[0]], columns=[("Y", t) for t in range(length)])
    logs = hd.BatchVariableElimination(unrolled).log_likelihood(case)
    assert logs[0] == pytest.approx(np.log(joint[:, 0].sum()))


def test_links_are_tested_as_with_states():
    data, states = pupils(), {name: sorted(set(pupils()[name])) for name in ("Age", "Books")}
    data["Noise"], data["Class"] = np.linspace(0, 1, len(data)), np.arange(len(data)) % 2
    net = latent_regression()[0]
    bare = hd.Network(net.edges, latents={"T"})
    bare.add_nodes_from(["Sex", "Noise", "Class"])
    bare.covariates = {"Age", "Books", "Sex", "Noise", "Class"}
    families = {"T": hd.Regression("normal", origins={"Age": 14, "Books": 1})}
    families |= dict.fromkeys(ITEMS, hd.Regression())
    fits = [em(families, state_names={"T": GRID, **s}).fit(bare, data) for s in ({}, states)]
    links = [("Sex", "I0"), ("Class", "I1"), ("Sex", "T")]
    ours, theirs = (hd.diagnostics.link_tests(fit, links) for fit in fits)
    assert (ours.df > 0).all()
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-3)
    assert np.ptp(hd.compare(dict(enumerate(fits))).bic) < 1e-5
    with pytest.raises(hd.InputError, match="'Books' may be any number"):
        hd.diagnostics.link_tests(fits[0], [("Books", "I1")])


@pytest.mark.parametrize("stray", ["about 30", "inf"])
def test_a_stray_word_in_a_file_makes_no_states_of_the_numbers(tmp_path, stray):
    (path := tmp_path / "cases.csv").write_text(f"Age,Y\n21,0\n35,1\n{stray},1\n48,0\n52,1\n")
    net = hd.Network([("Age", "Y")], covariates={"Age"})
    estimator = hd.ParametricEMEstimator({"Y": hd.Regression()})
    with pytest.raises(hd.InputError, match=f"row 2, the covariate 'Age' is '{stray}'"):
        estimator.fit(net, path)
    estimator.fit(net, hd.read_cases(path).drop(index=2))
    assert "slopes[Age]" in estimator.summary().loc["Y"].index
