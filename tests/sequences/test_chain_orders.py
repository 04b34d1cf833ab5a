"""Every order of a chain's products, against the forward and backward recursions in logarithms."""

import numpy as np
import pytest
from scipy.special import logsumexp

from pgmpy_hd.arrays import LOG_ZERO, safe_log
from pgmpy_hd.sequences import chain, recursion


@pytest.fixture(params=["tree", "pairs", "recursion", "pieces"])
def order(request, monkeypatch):
    rival_ns, size = (
        (1e18 if request.param == "tree" else 0),
        3 if request.param == "pieces" else 999,
    )
    monkeypatch.setattr(chain, "_cheapest", lambda lengths, n_states: (rival_ns, size))
    monkeypatch.setattr(chain, "_JOIN_NS", -1e18 if request.param == "pairs" else 1e18)
    monkeypatch.setattr(recursion, "SLAB", 20)


def problem(spread):
    """Matrix 0 starts a sequence, and matrix 1 ends it."""
    rng = np.random.default_rng(0)
    logs = -spread * rng.random((6, 3, 3))
    logs[0, 1:] = logs[1, :, 1:] = logs[2:4, 2, 0] = logs[3, :, 1] = LOG_ZERO
    runs = [[0, *rng.integers(2, 6, n), 1] for n in (5, 0, 21, 0)] + [[0, 5, 5, 4, 5, 4, 5, 1]]
    plan = chain.Chain(np.concatenate(runs), np.array([len(run) for run in runs]), 3, 1e9)
    return plan, logs, runs, np.array([1.0, 2, 3, 4, 5]) * 1e6


def by_recursion(logs, runs, weights):
    totals, counts = [], np.zeros_like(logs)
    for run, weight in zip(runs, weights, strict=True):
        before = [after := safe_log(np.eye(3)[0])]
        for item in run:
            before.append(logsumexp(before[-1][:, None] + logs[item], axis=0))
        totals.append(before.pop()[0])
        for item in reversed(run):
            counts[item] += weight * np.exp(before.pop()[:, None] + logs[item] + after - totals[-1])
            after = logsumexp(logs[item] + after, axis=1)
    return totals, counts


@pytest.mark.parametrize("spread", [3, 100, 3000])  # the last is far beyond a float's range
def test_each_order_gives_the_same_counts(order, spread):
    plan, logs, runs, weights = problem(spread)
    totals, counts = by_recursion(logs, runs, weights)
    got = plan.expect(logs, weights, None)
    np.testing.assert_allclose(plan.log_likelihoods(logs), totals, rtol=1e-12)
    np.testing.assert_allclose(got[0], totals, rtol=1e-12)
    np.testing.assert_allclose(got[1], counts, rtol=1e-9, atol=1e-100)
    assert not got[1][logs == LOG_ZERO].any()
    drawn = plan.expect(logs, weights, np.random.default_rng(0))[1]
    assert not (drawn % 1).any()
    assert (abs(drawn - counts) <= 5 * np.sqrt(21 * counts) + 1e-3).all()


def test_only_the_impossible_sequences_are_impossible(order):
    plan, logs, runs, _ = problem(3)
    logs[4] = LOG_ZERO
    assert (plan.log_likelihoods(logs) == LOG_ZERO).tolist() == [4 in run for run in runs]
