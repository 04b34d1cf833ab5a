"""Leaving one finding out, and completing cases, against the whole joint table."""

import numpy as np
import pandas as pd
import pytest
from helpers import Enumeration, cpd, latent_class, network, random_model, simulate, spoil
from numpy.testing import assert_allclose
from scipy import stats

import pgmpy_hd as hd
from pgmpy_hd.cases import coding
from pgmpy_hd.inference import leave_one_out

BIT = [0, 1]


@pytest.fixture(params=["junction tree", "in groups", "by findings"])
def route(request, monkeypatch):
    if request.param == "by findings":
        monkeypatch.setattr(coding, "is_sparse", lambda *_: True)
        monkeypatch.setattr(leave_one_out, "_mostly_barren", lambda *_: True)
    if request.param == "in groups":
        monkeypatch.setattr(leave_one_out, "_CELLS_PER_NODE", 0)
        monkeypatch.setattr(leave_one_out, "_PASSES", 2)


def problem(seed, n_cases=12, n_nodes=7):
    rng = np.random.default_rng(seed)
    model = random_model(rng, n_nodes, zeros=seed % 2)
    return model, spoil(model, simulate(model, n_cases, rng), rng, n_latent=seed % 3)


@pytest.mark.parametrize("seed", range(8))
def test_each_belief_leaves_out_only_its_own_finding(route, seed):
    model, data = problem(seed)
    limit = 5e4 if seed > 5 else 2**30
    found = hd.BatchVariableElimination(model, memory_limit=limit).leave_one_out(data)
    truth = Enumeration(model)
    for row, case in data.iterrows():
        for node in model:
            expected = truth.belief(case.drop(node, errors="ignore"), [node])
            assert_allclose(found.loc[row, node], expected, atol=1e-12)


@pytest.mark.parametrize("negligible", [1e-15, -1])  # the latter distorts every case
@pytest.mark.parametrize("seed", range(4))
def test_predictions_are_the_beliefs_of_the_sure_findings(route, seed, negligible, monkeypatch):
    monkeypatch.setattr(leave_one_out, "_NEGLIGIBLE", negligible)
    model, data = problem(seed)
    answers, truth = hd.BatchVariableElimination(model)._answers(data), Enumeration(model)
    predictions = answers.predictions()
    assert sum(len(own.cases) for own in predictions.values()) == (answers.cases.codes >= 0).sum()
    for number, (cases, states, chances) in predictions.items():
        node = answers.network.nodes[number]
        assert states.tolist() == answers.cases.codes[number, cases].tolist()
        expected = [truth.belief(data.loc[case].drop(node), [node]) for case in cases]
        assert_allclose(chances, expected, atol=1e-12)


def test_a_finding_that_the_others_all_but_rule_out_still_counts_for_them(route):
    items = [f"Q{i}" for i in range(100)]
    tables = [cpd(item, [[0.99, 0.01], [0.01, 0.99]], {"L": BIT}) for item in items]
    model = network([("L", item) for item in items], cpds=[cpd("L", [0.5, 0.5]), *tables])
    case = pd.DataFrame([dict.fromkeys(items, 1) | {"L": 0}])
    found = hd.BatchVariableElimination(model).leave_one_out(case, ["L", "Q0", "Q1", "Q2"])
    assert_allclose(found.iloc[0], [0, 1] + [0.99, 0.01] * 3, atol=1e-12)


def test_an_impossible_finding_can_be_left_out_but_not_kept(route):
    tables = [cpd("A", [0.3, 0.7]), cpd("B", np.eye(2), {"A": BIT}), cpd("C", [0.5, 0.5])]
    engine = hd.BatchVariableElimination(network(["AB"], "C", cpds=tables))
    case = pd.DataFrame({"A": [0], "B": [1], "C": [0]})
    assert engine.leave_one_out(case, ["A", "B"]).iloc[0].tolist() == [0, 1, 1, 0]
    with pytest.raises(hd.InputError, match="impossible.*row 0"):
        engine.leave_one_out(case)
    for method in ("most_probable", "draw"):
        with pytest.raises(hd.InputError, match="impossible.*row 0"):
            engine.impute(case, method)


def places(model, completions):
    states = {node: model.get_cpds(node).state_names[node] for node in model}
    return tuple(completions[node].map(states[node].index).to_numpy() for node in model)


@pytest.mark.parametrize("seed", range(8))
def test_the_completion_is_the_jointly_most_probable(seed):
    model, data = problem(seed)
    data.index = list("abcdefghijkl")
    found = hd.BatchVariableElimination(model, memory_limit=3e4).impute(data)
    assert (list(found), list(found.index)) == (list(model), list(data.index))
    for (_, case), cell in zip(
        data.iterrows(), zip(*places(model, found), strict=True), strict=True
    ):
        joint = Enumeration(model).belief(case, list(model))
        assert joint[cell] == pytest.approx(joint.max())


def bank():
    tables = [cpd(item, [[0.7, 0.3], [0.2, 0.8]], {"L": BIT}) for item in "XYZ"]
    model = latent_class("XYZ")
    model.add_cpds(cpd("L", [0.4, 0.6]), *tables)
    return model, pd.DataFrame({"X": [0, None], "Y": [None, None], "Z": [1, None]})


@pytest.mark.parametrize(("model", "data"), [*(problem(seed, 2, 5) for seed in range(4)), bank()])
def test_draws_have_the_joint_frequencies(model, data):
    n, engine = 4000, hd.BatchVariableElimination(model)
    copies = data.loc[data.index.repeat(n)]
    draws = engine.impute(copies, "draw", seed=0)
    assert draws.equals(engine.impute(copies, "draw", seed=0))
    for row, case in data.iterrows():
        expected = n * Enumeration(model).belief(case, list(model))
        counts = np.zeros(expected.shape)
        np.add.at(counts, places(model, draws.loc[row]), 1)
        assert not counts[expected == 0].any()
        chance = stats.binom(n, np.minimum(expected / n, 1))
        assert np.minimum(chance.cdf(counts), chance.sf(counts - 1)).min() > 1e-5


def test_no_cases_give_empty_frames():
    model, data = bank()
    engine = hd.BatchVariableElimination(model)
    assert engine.impute(data[:0]).shape == (0, 4)
    assert engine.leave_one_out(data[:0]).shape == (0, 8)
