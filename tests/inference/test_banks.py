import numpy as np
import pytest
from helpers import Enumeration, cpd, fit, network, simulate
from numpy.testing import assert_allclose

import pgmpy_hd as hd
from pgmpy_hd.inference import banks, planner
from pgmpy_hd.uncertainty.information import by_differences, observed_information


def linked_skills(rng, n_skills, needs):
    """Make skills under one parent, and an item for each list of their numbers."""
    parents = {"G": []} | {f"S{i}": ["G"] for i in range(n_skills)}
    latents = list(parents)
    parents |= {f"Q{item}": [f"S{i}" for i in need] for item, need in enumerate(needs)}
    states = {node: [0, 1, 2] if node in ("G", "S1") else [0, 1] for node in parents}
    tables = []
    for node, above in parents.items():
        n_rows = int(np.prod([len(states[p]) for p in above]))
        rows = rng.dirichlet([2] * len(states[node]), n_rows)
        tables.append(cpd(node, rows, {p: states[p] for p in above}))
    edges = [(p, node) for node, above in parents.items() for p in above]
    return network(edges, cpds=tables, latents=latents), latents


@pytest.fixture
def found(monkeypatch):
    """Collect the banks that are planned."""
    found = []

    def find_banks(*arguments):
        found[:] = banks.find_banks(*arguments)
        return list(found)

    monkeypatch.setattr(planner, "find_banks", find_banks)
    return found


@pytest.fixture
def layered(monkeypatch):
    monkeypatch.setattr(banks, "_FEW_PROFILES", 2)
    rng = np.random.default_rng(0)
    model, latents = linked_skills(rng, 3, [[0], [1, 0], [2, 1], [2], [0, 2, 1]])
    data = simulate(model, 40, rng).drop(columns=latents)
    return model, data.mask(rng.random(data.shape) < 0.4)


@pytest.mark.parametrize("dense", [0, 1])
def test_layers_match_enumeration(layered, found, monkeypatch, dense):
    monkeypatch.setattr(banks, "_DENSE", dense)
    model, data = layered
    engine, exact = hd.BatchVariableElimination(model), Enumeration(model)
    cases, weights = [case for _, case in data.iterrows()], np.linspace(0.5, 2, len(data))
    logs = [exact.log_likelihood(case) for case in cases]
    assert_allclose(engine.log_likelihood(data), logs, atol=1e-9)
    assert len(found[0].layers) > 2
    beliefs, counts = engine.beliefs(data, ["G", "S0", "S1"]), engine.expected_counts(data, weights)
    for node in ["G", "S0", "S1"]:
        assert_allclose(beliefs[node], [exact.belief(case, [node]) for case in cases], atol=1e-9)
    for node in model.nodes:
        assert_allclose(counts[node], exact.counts(data, node, weights), atol=1e-9)


@pytest.mark.filterwarnings("ignore::pgmpy_hd.ConvergenceWarning")
def test_layers_carry_the_information(layered, found):
    estimator = fit(*layered, max_iter=2, n_init=1)
    chart, values, engine = estimator._posterior._chart, estimator._fitted.values, estimator._engine
    expected = by_differences(chart, values, engine.expect)
    assert_allclose(observed_information(chart, values, engine), expected, atol=1e-5)
    assert len(found[0].layers) > 2


@pytest.mark.parametrize(
    ("n_needed", "missing", "n_banks"), [(3, 0, 1), (1, 0, 0), (3, 0.95, 0)], ids=str
)
def test_many_skills_are_a_bank_only_where_the_items_given_tangle_them(
    found, n_needed, missing, n_banks
):
    rng = np.random.default_rng(0)
    needs = [rng.choice(9, n_needed, replace=False) for _ in range(40)]
    model, latents = linked_skills(rng, 9, needs)
    data = simulate(model, 20, rng).drop(columns=latents)
    hd.BatchVariableElimination(model).log_likelihood(data.mask(rng.random(data.shape) < missing))
    assert len(found) == n_banks
