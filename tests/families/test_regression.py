"""Regression tables, against hand arithmetic, scikit-learn and mirt."""

import json

import numpy as np
import pandas as pd
import pytest
import regression_races
from helpers import cpd, fit, network, simulate
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

import pgmpy_hd as hd

GRID = np.linspace(-3, 3, 7).tolist()


def ml(model, data, **options):
    options = {"prior_type": "none", "show_progress": False} | options
    return fit(model, data, estimator=hd.ParametricEMEstimator, **options)


def rows(family, states, parents):
    return family.to_cpd("Y", states, parents).to_frame().to_numpy()


def test_the_links_by_hand():
    x = np.array([-1.0, 0.5, 4])
    parents, (high, low) = {"X": x.tolist()}, (-0.7 * x - 1, -0.7 * x + 0.5)
    graded = rows(hd.Regression("graded_response", [-0.7], {1: 0.5, 2: -1}), [0, 1, 2], parents)
    assert_allclose(graded.T, [expit(-low), expit(low) - expit(high), expit(high)])
    credit = rows(hd.Regression("partial_credit", -0.7, [-1, 0.5]), [0, 1, 2], parents)
    assert_allclose(credit.T, softmax([0 * x, low, low + high], axis=0))
    nominal = rows(hd.Regression("nominal", [[2], [-1]], [0.3, 1]), ["b", "c", "a"], parents)
    assert_allclose(nominal.T, softmax([0 * x, 2 * x + 0.3, 1 - x], axis=0))
    for link in "graded_response", "partial_credit", "nominal":
        four = rows(hd.Regression(link, -0.7, 0.5, guess=0.2, slip=0.1), ["yes", "no"], parents)
        assert_allclose(four[:, 0], 0.2 + 0.7 * expit(low))
    by_group = hd.Regression("normal", [0.8], -0.2, nominal=["G"], sd={"G": [1, 2]})
    density = stats.norm.pdf(GRID, [[-0.2], [0.6]], [[1], [2]])
    assert_allclose(rows(by_group, GRID, {"G": [5, 3]}), density / density.sum(axis=1)[:, None])


def test_bins_count_by_their_middles():
    bins = list(pd.IntervalIndex.from_breaks([0, 2, 10]))
    assert_allclose(rows(hd.Regression(slopes=1), [0, 1], {"X": bins})[:, 1], expit([1, 6]))


def test_a_full_order_is_a_free_table():
    table = hd.Regression("nominal", order="full").to_cpd(
        "Y", list("pqr"), {"A": list("abc"), "B": [0, 1], "C": ["u", "v"]}
    )
    counts = table.to_frame() * 0 + np.random.default_rng(0).integers(1, 50, (12, 3))
    assert_allclose(table.fit_counts(counts).to_frame(), counts.div(counts.sum(axis=1), axis=0))


def covariates(n_states, n=3000):
    rng = np.random.default_rng(n_states)
    x, group = rng.integers(-2, 4, n), rng.choice(list("abc"), n)
    design = np.column_stack([x, group == "b", group == "c"])
    noisy = design @ rng.normal(0, 0.5, (3, n_states)) + rng.gumbel(size=(n, n_states))
    return pd.DataFrame({"X": x, "G": group, "Y": noisy.argmax(axis=1)}), design


@pytest.mark.parametrize("n_states", [2, 4])
@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (2000, 1), (50_000, 10_000), (0, 1e-4)])
def test_scikit_learns_regressions_in_any_units(n_states, origin, unit):
    data, design = covariates(n_states)
    theirs = LogisticRegression(C=np.inf, solver="newton-cg", tol=1e-12).fit(design, data["Y"])
    expected = np.column_stack([theirs.coef_, theirs.intercept_])
    expected = expected if n_states == 2 else expected[1:] - expected[0]
    model = network([("X", "Y"), ("G", "Y")])
    data["X"] = origin + unit * data["X"]
    ml(model, data, families={"Y": hd.Regression("nominal")}, state_names={"X": data["X"].unique()})
    table = model.get_cpds("Y")
    table.reorder_parents(["X", "G"])
    ours = np.column_stack([np.atleast_2d(table.family.slopes), table.family.intercepts])
    ours[:, -1] += origin * ours[:, 0]
    ours[:, 0] *= unit
    assert_allclose(ours, expected, atol=1e-5)


def test_a_normal_link_in_large_units():
    grid, parents = list(range(1000, 9001, 250)), {"G": ["a", "b"]}
    truth = hd.Regression("normal", [900], 4000, sd=700).to_cpd("Y", grid, parents)
    fitted = hd.Regression("normal").to_cpd("Y", grid, parents).fit_counts(truth.to_frame()).family
    assert_allclose([*fitted.slopes, *fitted.intercepts, fitted.sd], [900, 4000, 700], rtol=1e-6)


def test_separation_names_the_term_and_its_cure_works():
    data, _ = covariates(2, 400)
    data.loc[data["G"] == "c", "Y"] = 1
    edges = [("X", "Y"), ("G", "Y")]
    with pytest.warns(hd.EstimateWarning, match=r"'Y' \(slopes\[G=c\]\).*separation.*priors="):
        ml(network(edges), data, families={"Y": hd.Regression()})
    with pytest.warns(hd.EstimateWarning, match=r"slopes\[X\].*separation"):
        ml(network(edges[:1]), data[["X"]].assign(Y=data["X"] > 0), families={"Y": hd.Regression()})
    cured = hd.Regression(priors={"slopes": stats.norm(0, 2.5)})
    ml(network(edges), data, families={"Y": cured}, prior_type="experience")


def trait_model(slopes, states=GRID, weights=None, **first):
    weights = stats.norm.pdf(states) if weights is None else np.array(weights)
    root = cpd("T", weights / weights.sum(), states=states)
    items = [
        hd.Regression(slopes=[slope], **first if i == 0 else {}).to_cpd(
            f"I{i}", [0, 1, 2], {"T": states}
        )
        for i, slope in enumerate(slopes)
    ]
    return network([("T", item.variable) for item in items], latents="T", cpds=[root, *items])


def slopes_in(model):
    return np.array([model.get_cpds(f"I{i}").family.slopes[0] for i in range(4)])


@pytest.mark.parametrize("scale", [{}, {"states": ["no", "yes"], "weights": [1, 1]}])
def test_a_free_direction_is_turned_so_that_slopes_sum_above_zero(scale):
    truth = np.array([-0.8, 1.2, 1.5, 2.0])
    data = simulate(trait_model(truth, **scale), 3000, np.random.default_rng(0)).drop(columns="T")
    rising, falling = trait_model(truth, **scale), trait_model(-truth, **scale)
    fits = ml(rising, data), ml(falling, data)
    assert_allclose(slopes_in(rising), truth, atol=0.4)
    assert_allclose(slopes_in(falling), slopes_in(rising), atol=1e-3)
    assert_allclose(fits[0].counts_["I1"], fits[1].counts_["I1"], atol=0.1)
    assert fits[0].n_parameters_ == 12  # the root is held


@pytest.mark.parametrize(
    "anchor", [{"fixed": "slopes"}, {"weights": stats.norm.pdf(GRID, 0.3)}], ids=str
)
def test_a_direction_that_is_not_free_stays(anchor):
    truth = np.array([0.8, -1.2, -1.5, -2.0])
    model = trait_model(truth, **anchor)
    ml(model, simulate(model, 3000, np.random.default_rng(0)).drop(columns="T"))
    assert_allclose(slopes_in(model), truth, atol=0.4)


def test_a_trait_by_group_is_turned_with_its_items():
    def grouped(sign):
        model = trait_model(sign * np.array([1.0, 1.2, 1.5, 2.0]))
        trait = hd.Regression("normal", [sign * 0.8], fixed=["intercepts", "sd"])
        tables = [table for table in model.cpds if table.variable != "T"]
        tables += [cpd("G", [0.5, 0.5]), trait.to_cpd("T", GRID, {"G": [0, 1]})]
        return network([("G", "T"), *model.edges], latents="T", cpds=tables)

    model = grouped(-1)
    ml(model, simulate(grouped(1), 3000, np.random.default_rng(0)).drop(columns="T"))
    assert_allclose(model.get_cpds("T").family.slopes, 0.8, atol=0.15)
    assert slopes_in(model).min() > 0


def test_the_first_state_is_remembered_in_any_layout():
    family = hd.Regression("normal", {"G=b": 1, "G=c": -1}, sd={"G": {"a": 1, "b": 2, "c": 3}})
    table = family.to_cpd("Y", GRID, {"G": list("abc")})
    assert table.family.to_cpd("Y", GRID[::-1], {"G": list("cab")}) == table


def test_ties_pool_their_cases_and_pair_states_by_label():
    data, _ = covariates(2)
    wide = pd.concat([data[:1500], data[1500:].reset_index(drop=True).add_suffix("2")], axis=1)
    alone, edges = network([("G", "Y")]), [("G", "Y"), ("G2", "Y2")]
    ml(alone, data[["G", "Y"]], families={"Y": hd.Regression()})
    options = {"families": dict.fromkeys(["Y", "Y2"], hd.Regression()), "tied": [["Y", "Y2"]]}
    tied, wide = network(edges), wide.drop(columns=["X", "X2"])
    ml(tied, wide, **options)
    assert_allclose(tied.get_cpds("Y2").family.slopes, alone.get_cpds("Y").family.slopes)
    with pytest.raises(hd.InputError, match="another order. Add nominal="):
        ml(network(edges), wide, state_names={"G2": list("cab")}, **options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"link": "probit"}, "link must be one of"),
        ({"slopes": [1]}, r"slopes needs 2 entries.*'X', 'G=b'"),
        ({"intercepts": [1, -1]}, "from the highest down"),
        ({"nominal": ["Z"]}, "none of the parents"),
        ({"nominal": ["X"], "thetas": {"X": [0, 1]}}, "both be nominal"),
        ({"order": 0}, "order must be"),
        ({"guess": 0.2}, "two states"),
        ({"sd": 1}, 'link="normal" only'),
        ({"link": "normal", "sd": {"G": [1, 0]}}, "above 0"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(hd.InputError, match=message):
        hd.Regression(**arguments).to_cpd("Y", [0, 1, 2], {"X": [0, 1], "G": ["a", "b"]})


def test_too_many_cells_or_terms_are_refused():
    with pytest.raises(hd.InputError, match="cells"):
        hd.Regression().to_cpd("Y", [0, 1], {f"X{i}": [0, 1] for i in range(40)})
    with pytest.raises(hd.InputError, match="terms"):
        hd.Regression(order="full").to_cpd("Y", [0, 1], {f"X{i}": [0, 1] for i in range(12)})


@pytest.mark.filterwarnings("ignore:Estimates run off to infinity for 'Item.12'")
@pytest.mark.parametrize("race", ["sat12_2pl", "sat12_3pl", "students_graded"])
def test_mirts_maxima(reference, race):
    theirs = json.loads((reference / "races" / f"{race}.json").read_text())
    model, data = getattr(regression_races, race)(reference / "races")
    ours = ml(model, data)
    gap = ours.log_likelihood_ - theirs["log_likelihood"]
    assert -0.01 < gap < (np.inf if theirs["is_lower_bound"] else 0.01)
    assert ours.n_parameters_ == theirs["n_parameters"]


def test_mirts_two_groups(reference):
    """mirt takes a group's moments for its normal's, though the grid cuts that off at 3.2 sds."""
    theirs = json.loads((reference / "races" / "fims_multigroup.json").read_text())
    model, data = regression_races.fims_multigroup(reference / "races")
    sizes = data["group"].value_counts()
    with_groups = theirs["log_likelihood"] + sizes @ np.log(sizes / sizes.sum())
    mean, sd = theirs["group_2"]["mean"], theirs["group_2"]["variance"] ** 0.5
    held = hd.Regression(
        "normal", mean, nominal="group", sd={"group": [1, sd]}, fixed=["slopes", "intercepts", "sd"]
    )
    at_theirs = ml(model.copy(), data, families={"theta": held})
    assert_allclose(at_theirs.log_likelihood_, with_groups, rtol=0, atol=0.01)
    ours = ml(model, data)
    assert ours.log_likelihood_ > at_theirs.log_likelihood_
    assert ours.n_parameters_ == theirs["n_parameters"] + 1  # the groups' shares


def test_mirts_standard_errors(reference):
    theirs = json.loads((reference / "races" / "sat12_2pl.json").read_text())["estimates"]
    summary = ml(*regression_races.sat12_2pl(reference / "races")).summary()
    for item, estimates in theirs.items():
        ours = summary.loc[item].loc[["slopes[theta]", "intercepts[1]"]]
        assert_allclose(ours["estimate"], [estimates["a1"], estimates["d"]], atol=2e-3)
        assert_allclose(ours["sd"], [estimates["se"]["a1"], estimates["se"]["d"]], rtol=0.01)


def test_response_curves_follow_a_falling_slope():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    model = trait_model([-0.8, 1.2, 1.5, 2.0])
    estimator = ml(model, simulate(model, 500, np.random.default_rng(0)).drop(columns="T"))
    hd.plots.response_curves(estimator, "I0", "T", ax=figure.subplots())
    lowest = model.get_cpds("I0").to_frame()[0].to_numpy()
    curves = [line.get_ydata() for line in figure.axes[0].lines]
    assert lowest[0] < lowest[-1]
    assert any(len(curve) == len(GRID) and np.allclose(curve, lowest) for curve in curves)
