import pickle
import re

import numpy as np
import pandas as pd
import pytest
from helpers import cpd, network
from pgmpy.models import DynamicBayesianNetwork

import pgmpy_hd as hd
from pgmpy_hd.cli import main
from pgmpy_hd.diagnostics.folds import cross_validated, fold_weights
from pgmpy_hd.reporting import page as pages

pytestmark = pytest.mark.filterwarnings("ignore::pgmpy_hd.errors.PgmpyHdWarning")


def expert():
    tables = [
        cpd("Ill", [0.5, 0.5]),
        cpd("Sign", [[0.6, 0.4], [0.4, 0.6]], {"Ill": [0, 1]}, experience=8),
        cpd("Echo", [[0.5, 0.5]] * 2, {"Ill": [0, 1]}),
    ]
    return hd.Network.from_model(network([("Ill", "Sign"), ("Ill", "Echo")], cpds=tables))


def cases(noise=0.1, n=200):
    """Echo follows Sign, which the expert does not know."""
    draws = np.random.default_rng(0).random((3, n))
    ill = draws[0] < 0.4
    sign = ill ^ (draws[1] < noise)
    return pd.DataFrame({"Ill": ill, "Sign": sign, "Echo": sign ^ (draws[2] < 0.2)}).astype(int)


@pytest.fixture
def page(tmp_path, monkeypatch):
    for module in pages.sections, pages.appendix:
        monkeypatch.setattr(module, "picture", lambda *_: "")

    def written(estimator, *options, **more):
        hd.report(estimator, tmp_path / "fit.html", *options, **more)
        return (tmp_path / "fit.html").read_text("utf-8")

    return written


@pytest.mark.parametrize(
    "make",
    [
        hd.HyperDirichletEstimator,
        lambda: hd.HyperDirichletEstimator(prior_type="learned"),
        lambda: hd.ParametricEMEstimator({"Sign": hd.NoisyOr()}),
    ],
)
def test_folds_are_fits_of_the_network_as_it_was(make):
    data = cases(n=60).astype(object).assign(NumCases=[1, 3] * 30)
    data.loc[:5, "Sign"], data.loc[7, "Echo"] = None, hd.Likelihood({0: 1, 1: 0.3})
    expert().fit(data, estimator := make())
    found = cross_validated(estimator, 0, 3)
    weights, losses = data.pop("NumCases").to_numpy(float), []
    for held in fold_weights(weights, 3, 0, "folds"):
        (model := expert()).fit(data, make(), sample_weight=weights - held)
        losses.append(hd.diagnostics.prediction_scores(model, data, "Ill", held)["log_loss"])
    assert found.network.scores()["log_loss"] == pytest.approx(np.mean(losses), rel=1e-6)
    assert found.network.scores()["cases"] == 120


def test_a_case_is_never_predicted_from_itself():
    data = pd.DataFrame({"Id": range(40), "Y": [0, 1] * 20})
    estimator = hd.HyperDirichletEstimator(prior_type="none").fit(hd.Network([("Id", "Y")]), data)
    found = cross_validated(estimator, 1, 40)
    assert found.n_impossible == 40
    assert found.baseline.scores()["log_loss"] == pytest.approx(-np.log(19.5 / 40))


def test_the_page_opens_with_the_target_and_says_what_is_wrong(page):
    model = expert()
    model.set_info("Ill", title="<i>Illness", comment="<script>x</script>")
    model.set_info("Echo", title="Echo\n")
    text = page(hd.HyperDirichletEstimator().fit(model, cases()), "Ill", title="A & <b>")
    assert re.findall("<h2>(.*)</h2>", text)[:4] == [
        "What it predicts",
        "How well it predicts new cases",
        "What drives it",
        "How sure it is",
    ]
    assert "are better than the baseline" in text
    assert "Sign tells most" in text
    assert "does not explain: Echo\n and Sign" in text
    assert "<td>Echo and Sign</td>" in text
    assert "without experience counted as 2 cases a row" in text
    assert f"<td>{(cases()['Ill'].sum() + 1) / 202:.1%} (" in text
    assert "<h1>A &amp; &lt;b&gt;</h1>" in text
    assert "<dd>&lt;script&gt;" in text
    assert not re.search("<(i|b|script)>|could not|answer away", text)


def test_a_function_of_the_target_is_named(page):
    (model := expert()).add_cpds(cpd("Echo", [[1, 0], [0, 1]], {"Ill": [0, 1]}))
    estimator = hd.HyperDirichletEstimator(nodes=["Sign"]).fit(model, cases().eval("Echo = Ill"))
    assert "also show Echo, which the network computes" in page(estimator, "Ill")


def test_noise_is_not_called_skill(page):
    text = page(hd.HyperDirichletEstimator().fit(expert(), cases(noise=0.5)), "Ill")
    assert text.count("are not clearly better") == 2


def test_table_laws_are_named(page):
    estimator = hd.HyperDirichletEstimator(laws={"signs": hd.Law("table", ["Sign", "Echo"])})
    text = page(estimator.fit(hd.Network(expert().edges), cases()), "Ill", 2)
    assert re.search("Under the law .*signs.*: Sign, Echo", text)
    assert "are better than the baseline" in text


def test_refused_parts_leave_the_page_whole(page):
    data = cases().assign(School=np.arange(200) // 10, Age=np.linspace(-1, 1, 200))
    survey = hd.HyperDirichletEstimator(sampling=hd.Sampling("School")).fit(expert(), data)
    pickled = pickle.loads(pickle.dumps(hd.HyperDirichletEstimator().fit(expert(), data)))
    aged = hd.Network([("Age", "Ill"), ("Ill", "Sign")], covariates=["Age"])
    regression = hd.ParametricEMEstimator({"Ill": hd.Regression()}).fit(aged, data)
    wide = pd.DataFrame(np.eye(3, dtype=int), columns=[("Ill", time) for time in range(3)])
    dynamic = hd.HyperDirichletEstimator().fit(
        DynamicBayesianNetwork([(("Ill", 0), ("Ill", 1))]), wide
    )
    for estimator, phrases in [
        (survey, ["in clusters", "Sign tells most", "95% interval."]),
        (pickled, ["holds no cases", "Sign tells most"]),
        (regression, ["are better than the baseline", "depend on the covariates"]),
        (dynamic, ["was to sequences", "this one is dynamic"]),
    ]:
        text = page(estimator, "Ill")
        assert [p for p in [*phrases, "<h2>The tables"] if p not in text] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "Il"}, "target"),
        ({"folds": 3}, "needs a target"),
        ({"target": "Ill", "folds": 1}, "folds"),
    ],
)
def test_bad_options_are_refused(page, options, message):
    with pytest.raises(hd.InputError, match=message):
        page(hd.HyperDirichletEstimator().fit(expert(), cases()), **options)


def test_the_command_passes_its_options_on(tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    data = cases().replace({0: "no", 1: "yes"})
    (model := hd.Network(expert().edges)).fit(data.head(20), hd.HyperDirichletEstimator())
    hd.write_dne(model, "net.dne")
    hd.write_cases(data.tail(180), "new.cas")
    command = ["learn", "net.dne", "new.cas", "-o", "out.dne", "--target", "Ill", "--folds", "3"]
    assert main(command) != 0
    assert not (tmp_path / "out.dne").exists()
    assert main([*command, "--report", "fit.html", "--title", "Triage"]) == 0
    text = (tmp_path / "fit.html").read_text("utf-8")
    assert "<h1>Triage" in text
    assert "into 3 folds" in text
