"""Chunks, threads, interrupts and clusters change no result."""

import os
import signal
import tracemalloc

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from helpers import cpd, fit, latent_class, network, random_model, simulate
from numpy.testing import assert_allclose, assert_array_equal

import pgmpy_hd as hd
from pgmpy_hd.inference.elimination.plan import SumProduct
from pgmpy_hd.inference.elimination.planner import Planner
from pgmpy_hd.learning.parameters import Parameters


def problem(n=400, n_nodes=8):
    rng = np.random.default_rng(5)
    model = random_model(rng, n_nodes)
    data = simulate(model, n, rng)
    return model, data.mask(rng.random(data.shape) < 0.4).assign(NumCases=rng.integers(0, 4, n))


def assert_same_fit(ours, theirs):
    assert ours.log_likelihood_ == pytest.approx(theirs.log_likelihood_, rel=1e-10)
    assert ours.state_names_ == theirs.state_names_
    for a, b in zip(ours.parameters_, theirs.parameters_, strict=True):
        assert_allclose(a.values, b.values, atol=1e-7)


def test_plans_past_the_budget_are_packed_and_then_made_anew(monkeypatch):
    model, data = problem(9000, 15)
    plans, plan, limit = [], Planner.plan, 2e6
    monkeypatch.setattr(
        Planner, "plan", lambda *args: plans.append(len(args[1].cases)) or plan(*args)
    )

    def once(**options):
        plans.clear()
        with pytest.warns(hd.ConvergenceWarning):
            return hd.HyperDirichletEstimator(max_iter=1, **options).fit(model, data)

    ample, n_distinct = once(), sum(plans)
    tracemalloc.start()
    packed = once(memory_limit=limit)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sum(plans) == n_distinct
    assert peak < 1.5 * limit  # the coded cases come on top of the budget
    assert_same_fit(packed, ample)
    monkeypatch.setattr("pgmpy_hd.inference.elimination.plan._BYTES_PER_PACKED_STEP", 1e5)
    assert_same_fit(once(memory_limit=limit), ample)
    assert sum(plans) > n_distinct


@pytest.mark.parametrize("missing", [0.1, 0.6, 0.95])
def test_a_packed_plan_gives_the_same_counts(monkeypatch, missing):
    rng, plan, plans = np.random.default_rng(1), Planner.plan, []
    monkeypatch.setattr(Planner, "plan", lambda *args: plans.append(plan(*args)) or plans[-1])
    items = [f"Q{i}" for i in range(20)]
    answers = pd.DataFrame(rng.integers(2, size=(300, 20)), columns=items)
    model = random_model(rng, 9)
    for structure, data in (latent_class(items), answers), (model, simulate(model, 300, rng)):
        with pytest.warns(hd.PgmpyHdWarning):
            fit(structure, data.mask(rng.random(data.shape) < missing), max_iter=1, tol=0, n_init=1)
        whole = plans.pop()
        log_tables = -rng.random(whole.findings.start)
        assert_array_equal(
            *(SumProduct(p, log_tables).counts() for p in (whole, whole.packed().unpack()))
        )


def test_threads_give_identical_results():
    model, data = problem(3000)
    one, two = (
        hd.HyperDirichletEstimator(n_jobs=n, memory_limit=2e6).fit(model, data) for n in (1, 2)
    )
    assert_array_equal(one.history_, two.history_)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_within_an_iteration_and_leaves_the_model(monkeypatch, request, n_jobs):
    model, data = problem(3000)
    before, calls, expect = list(model.cpds), [], SumProduct.counts

    def interrupted(*args):
        calls.append(1)
        if len(calls) == 2:
            signal.raise_signal(signal.SIGINT)
        return expect(*args)

    monkeypatch.setattr(SumProduct, "counts", interrupted)
    # A shell starts its background jobs with Ctrl-C ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    with pytest.raises(KeyboardInterrupt):
        fit(model, data, n_jobs=n_jobs, memory_limit=2e6, tol=0)
    assert len(calls) < 50
    assert all(a is b for a, b in zip(model.cpds, before, strict=True))


def test_one_weight_for_all_rows_of_a_dask_frame():
    model, data = problem()
    ours, local = (
        hd.HyperDirichletEstimator().fit(model, d, 0.5)
        for d in (dd.from_pandas(data, npartitions=3), data)
    )
    assert_same_fit(ours, local)
    with pytest.raises(hd.InputError, match="a number, or a Dask Series"):
        hd.HyperDirichletEstimator().fit(
            model, dd.from_pandas(data, npartitions=3), np.ones(len(data))
        )


def test_a_dask_frame_without_a_cluster():
    truth, data = problem()
    model = network(truth.edges, truth.nodes)
    frame = dd.from_pandas(data, npartitions=5)
    frame = frame.map_partitions(
        lambda part: part[part.index >= 90]
    )  # leaves the first partition empty
    for method in ("em", "counting"):
        ours = hd.HyperDirichletEstimator(method).fit(model, frame, frame["NumCases"])
        assert_same_fit(
            ours, hd.HyperDirichletEstimator(method).fit(model, data[90:], data["NumCases"][90:])
        )


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


def count_plans():
    """Runs on a worker, and gives the number of plans since it last did."""
    from pgmpy_hd.inference.elimination.planner import Planner

    if not hasattr(Planner, "made"):
        Planner.made, plan = [], Planner.plan
        Planner.plan = lambda *args: Planner.made.append(1) or plan(*args)
    count = len(Planner.made)
    Planner.made.clear()
    return count


def few_steps():
    """Every E-step is a round trip to the workers, and a few show all that many would."""
    return hd.HyperDirichletEstimator(max_iter=8, tol=0)


@pytest.mark.filterwarnings("ignore::pgmpy_hd.ConvergenceWarning")
def test_each_partition_is_planned_once_and_the_fit_equals_the_local_one(client):
    model, data = problem()
    client.run(count_plans)
    ours, local = (few_steps().fit(model, d) for d in (dd.from_pandas(data, npartitions=4), data))
    assert sum(client.run(count_plans).values()) == 4
    assert_same_fit(ours, local)


def test_families_latents_and_standard_errors_on_a_cluster(client):
    truth = latent_class("ABC")
    truth.add_cpds(
        cpd("L", [0.4, 0.6]), *(hd.DINA(0.2, 0.1).to_cpd(x, [0, 1], {"L": [0, 1]}) for x in "ABC")
    )
    data = simulate(truth, 300, np.random.default_rng(0)).drop(columns="L").astype(int)
    ours, local = (
        hd.ParametricEMEstimator().fit(truth, d)
        for d in (dd.from_pandas(data, npartitions=3), data)
    )
    assert_same_fit(ours, local)
    assert_allclose(ours.summary(), local.summary(), atol=1e-6)


def test_an_error_on_a_worker_names_its_row(client):
    data = dd.from_pandas(pd.DataFrame({"X": list("aaaaaz")}), npartitions=2)
    with pytest.raises(hd.InputError, match="row 5, column 'X': 'z'"):
        fit(network(nodes="X"), data, state_names={"X": ["a", "b"]})


def test_a_worker_lost_in_mid_fit(client, monkeypatch):
    model, data = problem()
    local = hd.HyperDirichletEstimator().fit(model, data)
    pids, calls, maximize = client.run(os.getpid), [], Parameters.maximize

    def kill_a_worker_once(*args):
        calls.append(1)
        if len(calls) == 3:
            holders = [worker for worker, keys in client.has_what().items() if keys]
            os.kill(pids[holders[0]], signal.SIGKILL)
        return maximize(*args)

    monkeypatch.setattr(Parameters, "maximize", kill_a_worker_once)
    assert_same_fit(
        hd.HyperDirichletEstimator().fit(model, dd.from_pandas(data, npartitions=4)), local
    )
    assert len(calls) > 3
    assert set(client.run(os.getpid)) != set(pids)


def test_likelihoods_in_a_dask_frame_are_kept_or_refused():
    data = pd.DataFrame({"X": ["a", "b", hd.Likelihood({"a": 0.8, "b": 0.1})]})
    with dask.config.set({"dataframe.convert-string": False}):
        kept = dd.from_pandas(data, npartitions=2)
        ours, local = (
            hd.HyperDirichletEstimator().fit(network(nodes="X"), d) for d in (kept, data)
        )
    assert_same_fit(ours, local)
    with pytest.raises(hd.InputError, match=r"'X', rows \[2\].*convert-string"):
        fit(network(nodes="X"), dd.from_pandas(data, npartitions=2))


@pytest.mark.parametrize("dtype", [str, "category"])
@pytest.mark.parametrize("states", [None, {"X": ["a", "other"]}])
def test_a_likelihood_turned_into_text_is_no_state(dtype, states):
    data = pd.DataFrame({"X": ["a", str(hd.Likelihood({"a": 0.8}))]}, dtype=dtype)
    with pytest.raises(hd.InputError, match=r"'X', rows \[1\].*turned into text"):
        fit(network(nodes="X"), data, state_names=states, on_unknown="missing")
