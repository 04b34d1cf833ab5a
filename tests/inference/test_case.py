"""One case at a time."""

import copy
import gc
import itertools
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
from helpers import Enumeration, cpd, network, random_model, simulate, spoil
from numpy.testing import assert_allclose
from scipy.special import expit

import pgmpy_hd as hd
from pgmpy_hd.inference.answers import Answers
from pgmpy_hd.inference.elimination import circuit

BIT = [0, 1]


def screening():
    tests = [cpd(test, [[0.9, 0.1], [0.2, 0.8]], {"Ill": BIT}) for test in "AB"]
    tables = [cpd("Ill", [0.9, 0.1]), cpd("Sure", np.eye(2), {"Ill": BIT}), *tests]
    return hd.Network.from_model(network([("Ill", t.variable) for t in tables[1:]], cpds=tables))


def case_of(model, findings=None, **options):
    return hd.BatchVariableElimination(model, **options).case(findings)


def assert_enumerated(case, model):
    truth, beliefs = Enumeration(model), case.beliefs()
    assert list(beliefs) == list(model)
    for node in model:
        assert_allclose(beliefs[node], truth.belief(case, [node]), atol=1e-12)
    assert case.log_likelihood == pytest.approx(truth.log_likelihood(case), abs=1e-12)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("way", ["circuit", "small layers", "batch"])
def test_entering_and_retracting_agree_with_enumeration(seed, way, monkeypatch):
    rng = np.random.default_rng(seed)
    model = random_model(rng, 10, zeros=seed % 2)
    cells = spoil(model, simulate(model, 1, rng), rng, 0.3, 0.3, n_latent=0).iloc[0].dropna()
    if way == "batch":
        monkeypatch.setattr(circuit, "MAX_CELLS", 1)
    else:
        monkeypatch.delattr(Answers, "beliefs")
        monkeypatch.setattr(circuit, "_INPUTS_PER_LAYER", 1500 if way == "circuit" else 4)
        monkeypatch.setattr(circuit, "_SECOND_TRY", 0)
    case = case_of(model, cells[:-2])
    for node in cells.index[-2:]:
        case[node] = cells[node]
        assert_enumerated(case, model)
    del case[cells.index[0]]
    assert_enumerated(case, model)


@pytest.mark.parametrize("seed", range(6))
def test_queries_agree_with_enumeration_without_pgmpy(seed, monkeypatch):
    monkeypatch.delattr("pgmpy_hd.estimators.batch_inference.pgmpy_query")
    rng = np.random.default_rng(seed)
    model = random_model(rng, 8, zeros=seed % 2)
    evidence, asked = simulate(model, 1, rng).iloc[0, 3:6].to_dict(), ["N7", "N0", "N2"]
    evidence["N0"] = hd.Likelihood({s: 1 + k for k, s in enumerate(model.states["N0"])})
    if len(model.states["N0"]) == 1:
        del evidence["N0"]
    engine, truth = hd.BatchVariableElimination(model), Enumeration(model)
    joint = engine.query(asked, evidence)
    assert joint.variables == asked
    assert joint.state_names == {node: model.states[node] for node in asked}
    assert_allclose(joint.values, truth.belief(evidence, asked), atol=1e-12)
    for node, factor in engine.query(asked, evidence, joint=False).items():
        assert_allclose(factor.values, truth.belief(evidence, [node]), atol=1e-12)


@pytest.mark.parametrize("memory_limit", [2**30, 4000])
def test_a_query_of_all_nodes_is_right_whether_or_not_it_fits_the_memory(memory_limit):
    model = random_model(np.random.default_rng(1), 8, zeros=False)
    found = hd.BatchVariableElimination(model, memory_limit=memory_limit).query(list(model))
    axes = [found.variables.index(node) for node in model]
    assert_allclose(found.values.transpose(axes), Enumeration(model).belief({}, list(model)))


def test_a_refused_finding_leaves_the_case_as_it_was():
    case = case_of(model := screening(), {"a": 1})
    for wrong in ({"A": 5}, {"B": 0, "A": "high"}, {"B": 0, "C": 1}, {"A": [0, 1]}):
        with pytest.raises(hd.InputError):
            case.update(wrong)
        assert case == {"A": 1}
    case.beliefs()["Ill"][:] = 0  # a user's own array
    assert_enumerated(case, model)
    assert case["a"] == 1
    case["A"] = None
    assert not case
    with pytest.raises(KeyError):
        del case["A"]


def test_impossible_findings_have_no_beliefs():
    case = case_of(model := screening(), {"Ill": 0, "Sure": 1})
    assert case.log_likelihood == -np.inf
    with pytest.raises(hd.InputError, match=r"impossible.*P\(Sure=1 \| Ill=0\)"):
        case.beliefs()
    del case["Ill"]
    assert_enumerated(case, model)


@pytest.mark.parametrize(
    "cell", ["low", "HIGH", 2.5, 0, "#1", "[0.5, 2]", "1+-1", "{low .2, high 3}"]
)
def test_findings_are_read_as_cells(cell):
    model, levels = hd.Network([("X", "Y")]), ["low", "high"]
    model.set_info("X", states=levels, thresholds=[0, 1, 3])
    model.add_cpds(
        cpd("X", [0.3, 0.7], states=levels), cpd("Y", [[0.9, 0.1], [0.4, 0.6]], {"X": levels})
    )
    engine, row = hd.BatchVariableElimination(model), pd.DataFrame({"X": [cell]})
    case = engine.case({"X": cell})
    assert_allclose(case.beliefs("Y")["Y"], engine.beliefs(row)["Y"].iloc[0])
    assert case.log_likelihood == pytest.approx(engine.log_likelihood(row)[0])
    with pytest.warns(hd.DataWarning, match="clipped"):
        assert case_of(model, {"X": 9}, on_unknown="clip").beliefs()["X"].tolist() == [0, 1]


def test_edits_of_the_model_are_noticed():
    case = case_of(model := screening(), {"A": 1, "B": 0})
    assert_enumerated(case, model)
    model.get_cpds("Ill").values[:] = 0.4, 0.6
    assert_enumerated(case, model)
    model.add_edge("B", "A")
    model.add_cpds(cpd("A", [[0.5, 0.5], [0.1, 0.9], [0.7, 0.3], [1, 0]], {"B": BIT, "Ill": BIT}))
    assert_enumerated(case, model)
    model.get_cpds("A").state_names["A"].reverse()
    assert_enumerated(case, model)
    model.set_info("Sure", values=[10, 20])
    case["Sure"] = 20
    assert case.beliefs()["Ill"].tolist() == [0, 1]
    model.set_info("Sure", values=[20, 10])
    assert case.beliefs()["Ill"].tolist() == [1, 0]
    model.remove_node("Sure")
    with pytest.raises(hd.InputError, match="The case names 'Sure'"):
        case.beliefs()
    del case["Sure"]
    assert_enumerated(case, model)


def test_an_edge_without_its_table_is_noticed():
    model = network(nodes="AB", cpds=[cpd(node, [0.5, 0.5]) for node in "AB"])
    (case := case_of(model)).beliefs()
    model.add_edge("A", "B")
    with pytest.raises(hd.InputError, match="table of 'B'"):
        case.beliefs()


def test_copies_are_independent_and_the_model_is_not_kept():
    case = case_of(model := screening(), {"A": 1})
    for twin in (copy.copy(case), pickle.loads(pickle.dumps(case))):
        twin["B"] = 0
        assert_enumerated(twin, model)
    assert case == {"A": 1}
    alive = weakref.ref(model)
    del case, model, twin
    gc.collect()
    assert alive() is None


def test_findings_too_unlikely_for_a_float():
    items = [cpd(f"I{i}", [[1e-20, 1], [2e-20, 1]], {"S": BIT}) for i in range(20)]
    model = network([("S", t.variable) for t in items], cpds=[cpd("S", [0.5, 0.5]), *items])
    case = case_of(model, {table.variable: 0 for table in items})
    assert_allclose(case.beliefs()["S"], np.array([1, 2**20]) / (1 + 2**20))
    assert case.log_likelihood == pytest.approx(400 * np.log(0.1) + np.log(0.5 + 2**19))


def test_a_wide_gate_by_hand():
    causes = [f"C{i}" for i in range(60)]
    gate = hd.NoisyOr(0.3, 0.1).to_cpd("Y", [1, 0], {cause: [1, 0] for cause in causes})
    priors = [cpd(cause, [0.05, 0.95], states=[1, 0]) for cause in causes]
    case = case_of(network([(cause, "Y") for cause in causes], cpds=[*priors, gate]), {"Y": 1})
    off = 0.9 * (1 - 0.05 * 0.3) ** 59
    seen = 1 - off * (1 - 0.05 * 0.3)
    assert case.log_likelihood == pytest.approx(np.log(seen))
    assert case.beliefs()["C7"][0] == pytest.approx(0.05 * (1 - 0.7 * off) / seen)


def test_a_network_too_large_for_one_tree():
    roots = [f"R{i}" for i in range(30)]
    rows, pairs = (
        [[0.9, 0.1], [0.5, 0.5], [0.5, 0.5], [0.2, 0.8]],
        [*itertools.combinations(roots, 2)],
    )
    tables = [cpd(root, [0.5, 0.5]) for root in roots]
    tables += [cpd(a + b, rows, {a: BIT, b: BIT}) for a, b in pairs]
    model = network([(root, a + b) for a, b in pairs for root in (a, b)])
    model.cpds = tables
    engine = hd.BatchVariableElimination(model)
    assert_allclose(engine.case({"R0R1": 1}).beliefs("R0")["R0"], np.array([0.6, 1.3]) / 1.9)
    assert_allclose(engine.query(["R0"], {"R0R1": 1}).values, np.array([0.6, 1.3]) / 1.9)


def test_covariates_may_be_entered_and_changed():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"Dose": rng.normal(size=200), "Sex": rng.choice(["f", "m"], 200)})
    data["Y"] = (rng.random(200) < expit(data.Dose + (data.Sex == "f"))).astype(int)
    model = hd.Network([("Dose", "Y"), ("Sex", "Y")], covariates={"Dose", "Sex"})
    model.fit(data, estimator=hd.ParametricEMEstimator({"Y": hd.Regression()}, show_progress=False))
    engine = hd.BatchVariableElimination(model)
    case = engine.case({"Sex": "f"})
    with pytest.raises(hd.InputError, match="no value for 'Dose'"):
        case.beliefs()
    for change in ({"Dose": 0.3}, {"Dose": -2}, {"Sex": "m"}, {"Y": 1}):
        case.update(change)
        row = pd.DataFrame([dict(case)])
        assert_allclose(list(case.beliefs().values()), engine.beliefs(row))
        assert case.log_likelihood == pytest.approx(engine.log_likelihood(row)[0])
    for wrong in ({"Dose": "much"}, {"Dose": None}, {"Sex": "{f .5, m .2}"}):
        with pytest.raises(hd.InputError, match="covariate"):
            case.update(wrong)
    with pytest.raises(hd.InputError, match="covariate"):
        engine.query(["Sex"], {"Dose": 1, "Sex": "f"})


def test_no_answer_rests_on_a_placeholder(tmp_path):
    (path := tmp_path / "bare.dne").write_text(
        "bnet N { node A { kind = NATURE; discrete = TRUE; states = (x, y); parents = (); };"
        " node B { kind = NATURE; discrete = TRUE; states = (u, v); parents = (A);"
        " probs = ((0.9, 0.1), (0.2, 0.8)); }; };"
    )
    case = case_of(hd.read_dne(path))
    with pytest.raises(hd.InputError, match="placeholder"):
        case.beliefs("B")
    case["A"] = "y"
    assert_allclose(case.beliefs("B")["B"], [0.2, 0.8])
    with pytest.raises(hd.InputError, match="placeholder"):
        _ = case.log_likelihood


def test_sensitivity_is_that_of_the_diagnostics():
    case = case_of(model := screening(), {"A": 1})
    pd.testing.assert_frame_equal(
        case.sensitivity("Ill", [1]), hd.diagnostics.sensitivity(model, "Ill", {"A": 1}, [1])
    )
    with pytest.raises(hd.InputError, match="settles the target"):
        case.sensitivity("A")
