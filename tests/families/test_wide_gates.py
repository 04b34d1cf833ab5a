import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gate_models import GATES, fitted, gappy, small
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
from scipy import optimize

import pgmpy_hd as hd
from pgmpy_hd.tables import shape as shapes


def stacked(tables, nodes):
    return pd.concat([tables[node].stack() for node in nodes])


@pytest.mark.parametrize("kind", GATES)
def test_a_gate_answers_the_same_without_its_table(kind, monkeypatch):
    whole = hd.BatchVariableElimination(small(kind))
    cases = gappy(whole.model, 150)
    questions = [
        lambda engine: engine.log_likelihood(cases),
        lambda engine: engine.beliefs(cases),
        lambda engine: engine.beliefs(cases, ["C"]),
        lambda engine: engine.leave_one_out(cases),
        lambda engine: stacked(engine.expected_counts(cases), "ABD"),
    ]
    expected = [ask(whole) for ask in questions]
    monkeypatch.setattr(shapes, "MAX_CELLS", 40)
    wide = hd.BatchVariableElimination(small(kind))
    with pytest.raises(hd.InputError, match="holds only its family"):
        wide.model.get_cpds("Y").to_frame()
    for ask, answer in zip(questions, expected, strict=True):
        np.testing.assert_allclose(ask(wide), answer, atol=1e-10)


@pytest.mark.filterwarnings("ignore::pgmpy_hd.EstimateWarning")
@pytest.mark.parametrize("kind", GATES)
def test_a_gate_is_fitted_the_same_without_its_table(kind, monkeypatch):
    cases = gappy(small(kind), 4000)
    whole = fitted(small(kind), cases, tol=1e-10)
    expected = whole.summary()
    monkeypatch.setattr(shapes, "MAX_CELLS", 40)
    wide = fitted(small(kind), cases, tol=1e-10)
    assert wide.log_likelihood_ == pytest.approx(whole.log_likelihood_, abs=1e-6)
    assert wide.n_parameters_ == whole.n_parameters_
    pd.testing.assert_frame_equal(wide.summary(), expected, atol=1e-4, rtol=0)


def test_draws_follow_the_beliefs(monkeypatch):
    cases = pd.DataFrame({"Z": [1] * 4000})
    expected = hd.BatchVariableElimination(small("max")).beliefs(cases[:1]).iloc[0]
    monkeypatch.setattr(shapes, "MAX_CELLS", 40)
    engine = hd.BatchVariableElimination(small("max"))
    drawn = engine.impute(cases, "draw", seed=0)
    for (node, state), chance in expected.items():
        assert (drawn[node] == state).mean() == pytest.approx(chance, abs=0.03)
    with pytest.raises(hd.InputError, match="whole table of 'Y'"):
        engine.impute(cases)


@pytest.mark.parametrize("kind", GATES)
def test_draws_of_a_lone_parent_follow_its_belief_where_the_gate_is_shown(kind, monkeypatch):
    """Sums need no chain for such cases, but draws do."""
    case = pd.DataFrame({"C": [0], "D": [1], "Y": [1]})
    expected = hd.BatchVariableElimination(small(kind)).beliefs(case, ["A", "B"]).iloc[0]
    monkeypatch.setattr(shapes, "MAX_CELLS", 40)
    drawn = hd.BatchVariableElimination(small(kind)).impute(case.loc[[0] * 4000], "draw", seed=0)
    for (node, state), chance in expected.items():
        assert (drawn[node] == state).mean() == pytest.approx(chance, abs=0.03)


def test_a_case_that_shows_the_whole_gate_is_told_which_zero_it_meets(monkeypatch):
    monkeypatch.setattr(shapes, "MAX_CELLS", 40)
    model, parents = small("or"), {"A": [0, 1], "B": [0, 1, 2], "C": [0, 1], "D": [0, 1]}
    model.add_cpds(hd.NoisyOr(0.4, leak=0).to_cpd("Y", [0, 1], parents))
    case = pd.DataFrame([dict.fromkeys("ABCD", 0) | {"Y": 1}])
    with pytest.raises(hd.InputError, match=r"row 0 meets P\(Y=1 \| the leak alone\) = 0"):
        hd.BatchVariableElimination(model).beliefs(case, ["Z"])


def test_a_dynamic_network_says_that_its_gates_need_their_tables():
    causes, slices = [f"X{i}" for i in range(30)], pd.MultiIndex.from_product([[0], [0, 1]])
    model = hd.DynamicNetwork([((cause, 0), ("Y", 0)) for cause in causes])
    cases = pd.DataFrame(dict.fromkeys([*causes, "Y"], (0, 1)), slices)
    with pytest.raises(hd.InputError, match="30 parents.*In a dynamic network"):
        fitted(model, cases, families={"Y": hd.NoisyOr()})


@pytest.fixture(scope="module")
def sixty():
    rng = np.random.default_rng(0)
    present = rng.random((3000, 60)) < 0.05
    off = 0.95 * np.prod(1 - present * rng.uniform(0.2, 0.6, 60), axis=1)
    cases = pd.DataFrame(present.astype(int)).add_prefix("X").assign(Y=(rng.random(3000) > off) * 1)
    model = DiscreteBayesianNetwork([(cause, "Y") for cause in cases.columns[:-1]])
    return model, cases, fitted(model, cases, families={"Y": hd.NoisyOr()})


def test_sixty_parents_reach_the_maximum_that_scipy_finds(sixty):
    model, cases, _ = sixty
    design, on = cases.assign(Y=1).to_numpy(float), cases["Y"].to_numpy(bool)

    def loss(rates):
        total = design @ rates
        value = np.where(on, -np.log(-np.expm1(-total)), total).sum()
        return value, np.where(on, -1 / np.expm1(total), 1) @ design

    best = optimize.minimize(loss, [0.3] * 61, jac=True, bounds=[(1e-9, None)] * 61, tol=1e-14)
    family = model.get_cpds("Y").family
    assert [*family.strengths, family.leak] == pytest.approx(-np.expm1(-best.x), abs=1e-4)


def test_a_wide_gate_is_copied_reordered_and_saved(sixty, tmp_path):
    model, cases, _ = sixty
    expected = hd.BatchVariableElimination(model).log_likelihood(cases[:50])
    twin = pickle.loads(pickle.dumps(model.copy()))
    twin.get_cpds("Y").reorder_parents(list(cases.columns[-2::-1]))
    hd.write_dne(twin, tmp_path / "gate.dne")
    read = hd.read_dne(tmp_path / "gate.dne")
    assert read.check_model()
    np.testing.assert_allclose(
        hd.BatchVariableElimination(read).log_likelihood(cases[:50]), expected
    )
    assert read.get_cpds("Y").experience["X7", 1] == pytest.approx(cases["X7"].sum())
    text = (tmp_path / "gate.dne").read_text()
    (tmp_path / "gate.dne").write_text(text.replace("(X59, X58,", "(X58, X59,"))
    with pytest.raises(hd.InputError, match="no longer those"):
        hd.read_dne(tmp_path / "gate.dne")


def test_what_needs_the_whole_table_says_so(sixty, tmp_path):
    model, cases, estimator = sixty
    for need in (
        lambda: model.get_cpds("Y").values,
        lambda: model.get_cpds("Y").reduce([("X0", 0)]),
        lambda: VariableElimination(model).query(["Y"]),
        lambda: estimator.table_summary("Y"),
        lambda: hd.HyperDirichletEstimator().fit(model, cases),
        lambda: hd.ParametricEMEstimator({"Y": hd.DINA()}).fit(model, cases),
        lambda: hd.ParametricEMEstimator(inference=VariableElimination).fit(model, cases),
    ):
        with pytest.raises(hd.InputError, match="table of 'Y' is too large"):
            need()
    with pytest.raises(hd.InputError, match="limit for a noisy gate is 1,000"):
        hd.NoisyOr().to_cpd("Y", [0, 1], {parent: [0, 1] for parent in range(1001)})


def test_an_impossible_case_names_its_term(monkeypatch):
    monkeypatch.setattr(shapes, "MAX_CELLS", 40)
    monkeypatch.setitem(GATES, "or", (hd.NoisyOr([1, 0.5, 0.3, 0.2], 0.1), [0, 1]))
    case = pd.DataFrame({"A": [1], "B": 0, "C": 0, "D": 0, "Y": 0})
    engine = hd.BatchVariableElimination(small("or"))
    assert engine.log_likelihood(case)[0] == -np.inf
    with pytest.raises(hd.InputError, match=r"P\(Y=0 \| A=1 alone\) = 0"):
        engine.beliefs(case)


def test_a_gate_of_format_2_opens_whole():
    model = hd.read_dne(Path(__file__).parents[1] / "fixtures/format-2-gate.dne")
    assert (model.get_cpds("Y").experience == 4).all()
    (total,) = hd.BatchVariableElimination(model).log_likelihood(pd.DataFrame({"Y": [0]}))
    assert np.exp(total) == pytest.approx(0.875 * (1 - 0.1 * 0.25) ** 26)
