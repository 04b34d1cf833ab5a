"""The planner's work grows with what is unobserved, not with what merely surrounds it."""

import itertools

import numpy as np
import pandas as pd
import pytest
from helpers import cpd, network
from numpy.testing import assert_allclose

import pgmpy_hd as hd
from pgmpy_hd.cases import coding
from pgmpy_hd.cases.sparse import SparseCases
from pgmpy_hd.inference import leave_one_out
from pgmpy_hd.inference.elimination import junction_tree
from pgmpy_hd.inference.elimination.junction_tree import JunctionTree
from pgmpy_hd.inference.elimination.order import min_fill
from pgmpy_hd.inference.elimination.planner import Planner
from pgmpy_hd.inference.elimination.sliced import Bucket
from pgmpy_hd.networks.flat import FlatNetwork

BINARY = [0, 1]
MOVE, SHOW = np.array([[0.9, 0.1], [0.2, 0.8]]), np.array([[0.8, 0.2], [0.3, 0.7]])


def spy(monkeypatch, owner, name):
    """List the objects on which a method is called."""
    called, method = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda self, *args: called.append(self) or method(self, *args))
    return called


def under(parents, first):
    tables = [cpd(v, MOVE if v[0] == "Z" else SHOW, {p: BINARY}) for v, p in parents.items()]
    return network([(p, v) for v, p in parents.items()], cpds=[cpd(first, [0.5, 0.5]), *tables])


def test_messages_along_a_chain_name_only_the_next_hidden_node(monkeypatch):
    monkeypatch.setattr("pgmpy_hd.inference.elimination.planner.find_banks", lambda *_: [])
    parents = {f"Z{t}": f"Z{t - 1}" for t in range(1, 30)} | {f"X{t}": f"Z{t}" for t in range(30)}
    seen = np.random.default_rng(0).integers(2, size=(4, 30))
    buckets = spy(monkeypatch, Bucket, "step")
    engine = hd.BatchVariableElimination(under(parents, "Z0"))
    logs = engine.log_likelihood(pd.DataFrame(seen).add_prefix("X"))
    forward = np.full((4, 2), 0.5)
    for column in seen.T:
        forward = (forward * SHOW.T[column]) @ MOVE
    assert_allclose(logs, np.log(forward.sum(axis=1)))
    assert max(len(bucket.scope) for bucket in buckets) == 1


def test_wide_cases_with_few_findings_are_costed_together(monkeypatch):
    seen = np.full((200, 100), np.nan)
    seen[np.arange(200), np.arange(200) // 2] = np.arange(200) % 2
    model = under({f"X{i}": "L" for i in range(100)}, "L")
    slabs = spy(monkeypatch, Planner, "costs")
    engine = hd.BatchVariableElimination(model, memory_limit=10**6)
    logs = engine.log_likelihood(pd.DataFrame(seen).add_prefix("X"))
    assert_allclose(logs, np.log(np.tile(SHOW.mean(axis=0), 100)))
    assert len(slabs) == 1


@pytest.mark.parametrize("top", ["nothing", "observed", "mostly observed"])
def test_sparse_cases_are_never_spelled_out(monkeypatch, top):
    """Items under a skill, which may be under a group. Some items also depend on that group."""
    rng, items = np.random.default_rng(0), [f"X{i}" for i in range(60)]
    model = under({"Z": "Group"} | dict.fromkeys(items, "Z"), "Group")
    for item in "AB":
        model.add_edges_from([("Group", item), ("Z", item)])
        model.cpds.append(cpd(item, rng.dirichlet([1, 1], 4), {"Group": BINARY, "Z": BINARY}))
    data = pd.DataFrame(rng.integers(2, size=(1000, 63)), columns=[*items, "A", "B", "Group"])
    share = {"nothing": 0, "observed": 1, "mostly observed": 0.8}[top]
    data = data.where(rng.random(data.shape) < [0.03] * 62 + [share])

    def results():
        answers = hd.BatchVariableElimination(model)._answers(data)
        predicted = (part for own in answers.predictions().values() for part in own)
        return [answers.log_likelihoods(), *answers.expected_counts().values(), *predicted]

    by_cells, spelled_out = results(), spy(monkeypatch, SparseCases, "dense")
    monkeypatch.setattr(coding, "is_sparse", lambda *_: True)
    monkeypatch.setattr(leave_one_out, "_PLAN_CASES", 100)
    for ours, expected in zip(results(), by_cells, strict=True):
        assert_allclose(ours, expected, atol=1e-12)
    assert max(map(len, spelled_out)) == 200  # the planner's sample


def test_a_small_limit_makes_few_chunks_where_the_plans_leave_room(monkeypatch):
    rng, parents = np.random.default_rng(0), {f"Z{t}": f"Z{t - 1}" for t in range(1, 40)}
    data = pd.DataFrame(rng.integers(2, size=(500, 40))).add_prefix("Z")
    data, model = data.mask(rng.random(data.shape) < 0.2), under(parents, "Z0")
    plans = spy(monkeypatch, Planner, "plan")
    hd.BatchVariableElimination(model, memory_limit=3e6).log_likelihood(data)
    assert len(plans) == 1


@pytest.mark.parametrize("banks", [True, False])
def test_tables_that_no_case_counts_for_do_not_bear_on_the_order(monkeypatch, banks):
    """Unseen children link all the spokes of a star, which then no longer go before its hub."""
    if not banks:
        monkeypatch.setattr("pgmpy_hd.inference.elimination.planner.find_banks", lambda *_: [])
    spokes = [f"Z{i}" for i in range(24)]
    model = under(dict.fromkeys(spokes, "Hub") | {f"X{z}": z for z in spokes}, "Hub")
    for a, b in itertools.combinations(spokes, 2):
        model.add_edges_from([(a, a + b), (b, a + b)])
        model.cpds.append(cpd(a + b, [[0.5, 0.5]] * 4, {a: BINARY, b: BINARY}))
    data = pd.DataFrame({f"X{z}": [0] for z in spokes})
    logs = hd.BatchVariableElimination(model, memory_limit=1e6).log_likelihood(data)
    assert_allclose(logs, np.log(np.mean((MOVE @ SHOW[:, 0]) ** len(spokes))))


def test_ordering_a_dense_network_stops_at_the_first_step_that_is_too_large(monkeypatch):
    roots, taken = [f"R{i}" for i in range(12)], []
    model = network([(root, child) for root in roots for child in "AB"])
    flat = FlatNetwork(model, dict.fromkeys(model, (0, 1)))
    monkeypatch.setattr(
        junction_tree, "min_fill", lambda *args: (taken.append(s) or s for s in min_fill(*args))
    )
    assert JunctionTree.within(flat, 2**30, cells_per_node=100) is None
    assert JunctionTree.within(flat, 2**13, cells_per_node=np.inf) is None
    assert len(taken) == 2
    assert JunctionTree.within(flat, 2**30, cells_per_node=np.inf)
