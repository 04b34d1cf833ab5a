import numpy as np
import pandas as pd
import pytest
from helpers import cpd, fit, network
from numpy.testing import assert_allclose
from scipy import stats

import pgmpy_hd as hd

COUNTS = np.array([[18, 2], [4, 6], [3, 27]])
DATA = pd.DataFrame(
    [(a, x, n) for (a, x), n in np.ndenumerate(COUNTS)], columns=["A", "X", "NumCases"]
)


def dina(data=DATA):
    return fit(network(["AX"]), data, estimator=hd.ParametricEMEstimator, families={"X": hd.DINA()})


def test_g_squared_is_that_of_the_rows_that_the_family_pools():
    expected = stats.chi2_contingency(COUNTS[:2], correction=False, lambda_="log-likelihood")
    result = hd.diagnostics.table_fit(dina())
    assert_allclose(
        result.loc["X", ["cases", "g_squared", "df", "p_value"]].astype(float),
        [60, expected[0], 1, expected[1]],
    )
    assert result.loc["X", "worst_row"] == "A=1"
    assert "any counts" in result.loc["A", "note"]
    worst = hd.diagnostics.row_fit(dina(), "X").iloc[0]
    assert_allclose(
        worst[["counted 0", "counted 1", "fitted 0", "fitted 1"]], [4, 6, 22 / 3, 8 / 3]
    )


def test_a_latent_parent_makes_the_p_value_invalid():
    model = network(["LX"], latents="L", cpds=[cpd("L", [0.3, 0.3, 0.4])])
    estimator = fit(model, DATA, estimator=hd.ParametricEMEstimator, families={"X": hd.DINA()})
    result = hd.diagnostics.table_fit(estimator).loc["X"]
    assert np.isnan(result["p_value"])
    assert "invalid: the node or a parent is latent" in result["note"]


def test_rows_that_rest_on_the_prior():
    model = network(["AX"], cpds=[cpd("X", [[0.5, 0.5]] * 3, {"A": range(3)}, experience=15)])
    assert hd.diagnostics.prior_shares(fit(model, DATA)).to_numpy().tolist() == [
        ["X", "A=1", 15, 10, 0.6]
    ]


def test_monotonicity_breaks():
    table = cpd(
        "X", [[0.7, 0.3], [0.2, 0.8], [0.3, 0.7]], {"A": ["hi", "mid", "lo"]}, ["yes", "no"]
    )
    model = network(["AX"], cpds=[table])
    with pytest.raises(hd.InputError, match="highest_first"):
        hd.diagnostics.monotonicity_breaks(model)
    breaks = hd.diagnostics.monotonicity_breaks(
        model, highest_first=[["hi", "mid", "lo"], ["yes", "no"]]
    )
    assert breaks.to_numpy().tolist() == [["X", "A", "A=lo", "A=mid", "yes", pytest.approx(0.1)]]
    model.cpds = [
        hd.DiBello(thetas={"A": [0, 2, 1]}).to_cpd("X", ["yes", "no"], {"A": list("pqr")})
    ]
    assert hd.diagnostics.monotonicity_breaks(model).empty


def classifier():
    table = cpd("X", [[0.8, 0.2], [0.4, 0.6]], {"A": [0, 1]}, [10, 20])
    return network(["AX"], cpds=[cpd("A", [0.5, 0.5]), table])


def test_testing_with_cases_by_hand():
    data = pd.DataFrame({"A": [0, 1, 1], "X": [10, 10, None], "NumCases": [3, 1, 5]})
    scores = hd.diagnostics.prediction_scores(classifier(), data, ["X"]).loc["X"]
    log_loss = -(3 * np.log(0.8) + np.log(0.4)) / 4
    spherical = (3 * 0.8 / np.sqrt(0.68) + 0.4 / np.sqrt(0.52)) / 4
    assert_allclose(scores, [4, 0.25, log_loss, (3 * 0.08 + 0.72) / 4, spherical])
    assert_allclose(hd.diagnostics.confusion_matrix(classifier(), data, "X"), [[3, 1], [0, 0]])
    with pytest.raises(hd.InputError, match="No case shows the state of 'X'"):
        hd.diagnostics.prediction_scores(classifier(), data[["A"]], ["X"])


def test_scoring_cases():
    scores = hd.diagnostics.score_cases(
        classifier(), pd.DataFrame({"A": [0, 1]}, index=["p", "q"]), ["X"]
    )["X"]
    assert scores["most_probable"].to_dict() == {"p": 10, "q": 20}
    assert_allclose(scores[[20, "expected_value"]], [[0.2, 12], [0.6, 16]])


@pytest.mark.parametrize(
    ("first", "second", "values"),
    [
        (None, None, [0.6744897502, -0.6744897502]),
        ({"Skill": [3, 1]}, {"Skill": [1, 3]}, [3, 1]),
        (None, {"Skill": [1, 3]}, [np.nan, np.nan]),
    ],
)
def test_text_states_are_worth_the_thetas_that_their_children_agree_on(first, second, values):
    order = [["high", "low"]]
    model = network([("Skill", "A"), ("Skill", "B")], latents={"Skill"})
    model.add_cpds(
        hd.DirichletCPD.from_frame(pd.DataFrame({"high": [0.3], "low": [0.7]}), "Skill"),
        hd.DiBello(thetas=first).to_cpd("A", [0, 1], {"Skill": ["high", "low"]}),
        hd.DiBello(thetas=second, highest_first=order).to_cpd(
            "B", [0, 1], {"Skill": ["low", "high"]}
        ),
    )
    scores = hd.diagnostics.score_cases(model, pd.DataFrame({"A": [None]}), ["Skill"])
    assert_allclose(scores["Skill", "expected_value"], np.dot([0.3, 0.7], values))


@pytest.mark.parametrize(
    "name", ["score_cases", "prediction_scores", "confusion_matrix", "monotonicity_breaks"]
)
def test_an_estimator_in_place_of_a_model(name):
    with pytest.raises(hd.InputError, match="model must be a DiscreteBayesianNetwork"):
        getattr(hd.diagnostics, name)(hd.HyperDirichletEstimator(), None, "X")
