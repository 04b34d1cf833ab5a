import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import cpd
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator

import pgmpy_hd as hd

X = pd.DataFrame({"T": list("ppnnnpnn") * 3})
Y = np.array(["yes", "yes", "no", "no", "no", "no", "yes", "no"] * 3)


def expert():
    model, names = DiscreteBayesianNetwork([("D", "T")]), {"D": ["yes", "no"], "T": ["p", "n"]}
    model.add_cpds(
        TabularCPD("D", 2, [[0.2], [0.8]], state_names={"D": names["D"]}),
        TabularCPD("T", 2, [[0.9, 0.1], [0.1, 0.9]], ["D"], [2], names),
    )
    return model


def test_beliefs_follow_the_sorted_classes_and_ignore_the_targets_column():
    model = expert()
    classifier = hd.NetworkClassifier(model, "D").set_params(estimator__experience_scale=0)
    fitted = pickle.loads(pickle.dumps(classifier.fit(X.assign(D=Y))))
    assert list(fitted.classes_) == ["no", "yes"]
    assert np.allclose(fitted.predict_proba(X.assign(D=Y, d=Y))[0], [1 / 3, 2 / 3])
    assert model.get_cpds("D").values[0] == 0.2


def test_cross_val_predict_encodes_y_without_swapping_the_experts_states():
    classifier = hd.NetworkClassifier(expert(), "D")
    beliefs = cross_val_predict(
        make_pipeline(classifier), X, Y, cv=KFold(2), method="predict_proba"
    )
    assert np.allclose(beliefs[:12], classifier.fit(X[12:], Y[12:]).predict_proba(X[:12]))


def test_weights_missing_outcomes_and_polars():
    polars = pytest.importorskip("polars")
    cases = polars.DataFrame({"T": list("ppnn"), "NumCases": [3, 1, 4, 2]})
    y = polars.Series(["yes", "no", "no", None])
    assert hd.NetworkClassifier(expert(), "D").fit(cases, y).score(cases, y) == 7 / 8


def test_a_state_that_only_the_test_rows_show_is_missing():
    fitted = hd.NetworkClassifier(DiscreteBayesianNetwork([("D", "T")]), "D").fit(X, Y)
    with pytest.warns(hd.DataWarning, match="1 in 'T'"):
        assert np.allclose(fitted.predict_proba(pd.DataFrame({"T": ["?!"]})), [[16 / 26, 10 / 26]])


def test_the_regressor_bins_the_training_rows_and_clips():
    x = pd.DataFrame({"x": np.arange(101)})
    regressor = hd.NetworkRegressor(hd.Network([("x", "y")]), "y", bins={"x": 2, "y": 2})
    regressor.set_params(estimator__experience_scale=0).fit(x, 2.0 * x["x"])
    means, sds = regressor.predict(pd.DataFrame({"x": [-5, 900]}), return_std=True)
    assert np.allclose(means, [49, 150])
    assert np.allclose(sds, [np.arange(0, 100, 2).std(), np.arange(100, 201, 2).std()])


def test_a_search_distrusts_a_wrong_expert():
    cases = X.assign(D=np.where(X["T"] == "p", "no", "yes"))
    grid = {"estimator__experience_scale": [100, 0.1]}
    search = GridSearchCV(hd.NetworkDensity(expert()), grid, cv=2).fit(cases)
    assert search.best_params_ == {"estimator__experience_scale": 0.1}


@pytest.mark.parametrize("family", [None, hd.Monotone(), hd.DINA()])
def test_experience_scale_is_the_same_as_more_experience(family):
    def learned(experience, scale):
        model = hd.Network([(0, 1)])
        table = TabularCPD(1, 2, [[0.8, 0.3], [0.2, 0.7]], [0], [2])
        model.add_cpds(TabularCPD(0, 2, [[0.5], [0.5]]), table)
        hd.NodeExperience(model)[1] = experience
        families = {1: family} if family else None
        estimator = hd.ParametricEMEstimator(families, experience_scale=scale, show_progress=False)
        model.fit(pd.DataFrame({0: [0, 0, 1, 1, 1], 1: [0, 1, 1, 1, 0]}), estimator)
        return model.get_cpds(1).alphas

    assert np.allclose(learned(2, 5), learned(10, 1))


class Named:
    """Names the columns of the checks' arrays, and bins the first."""

    def fit(self, X, y=None, sample_weight=None):
        return super().fit(named(X), y, sample_weight)

    def score(self, X, y=None, sample_weight=None):
        return super().score(named(X), y, sample_weight)

    def _beliefs(self, X):
        return super()._beliefs(named(X))


def named(X):
    return X if "x0" in getattr(X, "columns", ()) else pd.DataFrame(np.asarray(X)).add_prefix("x")


class Classifier(Named, hd.NetworkClassifier):
    pass


class Regressor(Named, hd.NetworkRegressor):
    pass


class Density(Named, hd.NetworkDensity):
    def score_samples(self, X):
        return super().score_samples(named(X))


BY_NAME = "it demands an error for fewer columns, but a node may have no column"
NO_ARRAYS = "it is about bare arrays, which are refused as their columns have no names"
CANNOT_APPLY = {
    "check_n_features_in_after_fitting": BY_NAME,
    "check_classifiers_train": BY_NAME,
    "check_regressors_train": BY_NAME,
    "check_estimator_sparse_tag": NO_ARRAYS,
    "check_estimator_sparse_array": NO_ARRAYS,
    "check_estimator_sparse_matrix": NO_ARRAYS,
    "check_sample_weight_equivalence_on_sparse_data": NO_ARRAYS,
    "check_fit1d": NO_ARRAYS,
    "check_fit2d_predict1d": NO_ARRAYS,
    "check_complex_data": NO_ARRAYS,
    "check_estimators_empty_data_messages": NO_ARRAYS,
    "check_supervised_y_no_nan": "y may have missing cells",
    "check_classifiers_regression_target": "our message differs: it advises bins for the target",
}
MODEL = hd.Network([("y", "x0")])
CHECKS = [
    pytest.param(estimator, check, id=f"{type(estimator).__name__}-{name}")
    for predictor in (
        Classifier(MODEL, "y", bins={"x0": 5}),
        Regressor(MODEL, "y", bins={"x0": 5}),
        Density(hd.Network([("x0", "x1")]).subgraph(["x0"]).copy(), bins={"x0": 5}),
    )
    for estimator, check in estimator_checks_generator(predictor)
    if (name := getattr(check, "func", check).__name__) not in CANNOT_APPLY
]


@pytest.mark.filterwarnings("ignore::pgmpy_hd.DataWarning")
@pytest.mark.parametrize(("estimator", "check"), CHECKS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_score_reads_the_target_as_the_fit_does():
    cases = pd.DataFrame(
        {"T": list("ppnnnnp"), "D": ["Yes ", "yes", "NO", "no", "yes", "N/A", "*"]}
    )
    assert hd.NetworkClassifier(expert(), "D").fit(X, Y).score(cases) == 4 / 5


@pytest.mark.parametrize(("odd", "cure"), [("NO", "'NO': 'no'"), ("N/A", "'N/A': None")])
def test_a_y_that_the_scorers_would_misjudge_is_refused(odd, cure):
    classifier = hd.NetworkClassifier(expert(), "D")
    with pytest.raises(hd.InputError, match=cure):
        classifier.fit(X[:3], ["yes", "no", odd])
    assert not hasattr(classifier, "model_")
    assert list(classifier.fit(X, np.char.upper(Y)).classes_) == ["NO", "YES"]


def marked(states, values=None):
    """An expert's network in which the first state goes with p."""
    rows = np.full((len(states), 2), [0.1, 0.9])
    rows[0] = 0.9, 0.1
    net = hd.Network([("D", "T")])
    net.add_cpds(
        cpd("D", np.full(len(states), 1 / len(states)), states=states, experience=1000),
        cpd("T", rows, {"D": states}, ["p", "n"], experience=1000),
    )
    net.set_info("D", values=values)
    return net


@pytest.mark.parametrize("values", [None, [1, 0]])
def test_an_array_of_marks(values):
    net, y = marked(["Right", "Wrong"], values), (X["T"] == "p").to_numpy(int)
    with pytest.raises(hd.InputError, match=r"marks, pass classes=\['Wrong', 'Right'\]"):
        hd.NetworkClassifier(net, "D").fit(X, y)
    settled = hd.NetworkClassifier(net, "D", classes=["Wrong", "Right"])
    for marks in y, y + 1, pd.Series(y == 1):
        assert list(cross_val_score(settled, X, marks, scoring="accuracy", cv=2)) == [1, 1]
    assert list(settled.fit(X[2:5], y[2:5]).predict(X)) == list(y)  # a fold with one class
    agreeing = hd.NetworkClassifier(marked(["Yes", "No"], values), "D")
    assert list(agreeing.fit(X, y).predict(X)) == list(y)
    if values:
        assert list(hd.NetworkClassifier(net, "D").fit(X, pd.Series(y)).predict(X)) == list(y)


def test_a_state_that_y_lacks():
    net, y = marked(["z", "never", "a"]), np.where(X["T"] == "p", "z", "a")
    classifier = hd.NetworkClassifier(net, "D")
    losses = cross_val_score(classifier, X, y, scoring="neg_log_loss", cv=2)
    assert np.allclose(losses, np.log(0.9), atol=0.01)
    with pytest.raises(hd.InputError, match="classes="):  # 0 and 1 might be any two of the three
        cross_val_predict(classifier, X, y, cv=2, method="predict_proba")
    classifier.set_params(classes=["a", "z"])
    beliefs = cross_val_predict(classifier, X, y, cv=2, method="predict_proba")
    assert list(beliefs.argmax(axis=1)) == list(y == "z")
    everything = classifier.set_params(classes=["a", "never", "z"]).fit(X, y)
    assert list(everything.classes_) == ["a", "never", "z"]


def test_a_density_does_not_favour_few_bins_or_unseen_states():
    net, rng = hd.Network([("x", "T")]), np.random.default_rng(0)
    cases = pd.DataFrame({"x": rng.exponential(size=600), "T": "p"})
    search = GridSearchCV(hd.NetworkDensity(net), {"bins": [{"x": 2}, {"x": 12}]}, cv=2).fit(cases)
    assert search.best_params_ == {"bins": {"x": 12}}
    assert search.best_score_ == pytest.approx(-1, abs=0.15)  # the entropy is 1
    with pytest.raises(hd.InputError, match=r"states=\['p', 'n'\]"):
        search.score_samples(cases.assign(T="n"))


def test_an_outcome_that_is_no_state_is_refused_if_declared_and_else_a_miss():
    cases = pd.DataFrame({"T": ["p", "p"], "D": ["yes", "maybe"]})
    with pytest.raises(hd.InputError, match="row 1, column 'D': 'maybe'"):
        hd.NetworkClassifier(expert(), "D").fit(X, Y).score(cases)
    fitted = hd.NetworkClassifier(hd.Network([("D", "T")]), "D").fit(X, Y)
    assert fitted.score(cases) == 1 / 2
    with pytest.raises(hd.InputError, match="No row to score"):
        fitted.score(cases.assign(D=None))


def test_the_score_decodes_an_encoded_y():
    codes = (Y == "yes").astype(int)
    assert hd.NetworkClassifier(expert(), "D").fit(X, codes).score(X, codes) == 6 / 8


def test_a_measured_target_is_scored_by_its_bin_or_its_number():
    cases, net = pd.DataFrame({"T": list("nnpp"), "D": [0, 1, 3, 4]}), hd.Network([("D", "T")])
    new = pd.DataFrame({"T": list("nnppp"), "D": ["-3", "<1", "9", "1", "N/A"]})
    assert hd.NetworkClassifier(net, "D", bins={"D": 2}).fit(cases).score(new) == 3 / 4
    regressor = hd.NetworkRegressor(net, "D", bins={"D": 2}).fit(cases)
    errors = np.array([-3, 9, 1]) - [1.25, 2.75, 2.75]  # the means 0.5 and 3.5, at odds of 3 to 1
    assert np.isclose(regressor.score(new), 1 - np.mean(errors**2) / np.var([-3, 9, 1]))


def test_a_regressor_whose_fit_is_refused_stays_as_it_was():
    regressor = hd.NetworkRegressor(hd.Network([("T", "D")]), "D").fit(X, (Y == "yes") * 3)
    before = regressor.predict(X)
    with pytest.raises(hd.InputError, match="stand for no numbers"):
        regressor.fit(X, Y)
    assert regressor.predict(X).tolist() == before.tolist()
