"""Sequences in Dask DataFrames, against the same sequences in pandas."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from dynamic_models import Z1, hmm, sticky

import pgmpy_hd as hd

INDEX = ["who", "when"]


def visits():
    rng = np.random.default_rng(0)
    rows = [(f"p{n}", t, n % 3 + 1) for n in range(12) for t in range(1 + n % 7)]
    frame = pd.DataFrame(rows, columns=[*INDEX, "w"])
    return frame.assign(X=rng.choice([0, 1, np.nan], len(frame))).sample(frac=1, random_state=0)


def indexed(data):
    return data.map_partitions(lambda part: part.set_index(INDEX))


def fit(data, weights=None, model=None):
    estimator = hd.HyperDirichletEstimator(show_progress=False, tol=0.01, n_init=1)
    return estimator.fit(model or sticky(), data, weights)


def assert_same(got, want):
    assert got.log_likelihood_ == pytest.approx(want.log_likelihood_)
    assert got.bic_ == pytest.approx(want.bic_)
    pd.testing.assert_frame_equal(got.counts_[Z1], want.counts_[Z1])


@pytest.mark.parametrize("n_partitions", [3, 14])  # more than there are sequences
def test_long_data_with_weights(n_partitions):
    local = visits().set_index(INDEX)
    data = indexed(dd.from_pandas(visits(), 2).shuffle("who", npartitions=n_partitions))
    want = fit(local, local["w"])
    assert_same(fit(data, data["w"].map_partitions(lambda part: part[::-1])), want)
    assert_same(fit(data.rename(columns={"w": "NumCases"})), want)


def test_wide_data_whose_partitions_repeat_their_labels_and_show_other_states():
    wide = pd.DataFrame([[0, 0, 1], [1, 0, 0], [2, 2, 1], [2, 1, 2]])
    wide.columns = [("X", t) for t in range(3)]
    got = fit(dd.from_pandas(wide, 2).reset_index(drop=True), model=hmm())
    assert got.state_names_["X", 1] == [0, 1, 2]
    assert_same(got, fit(wide, model=hmm()))


def test_the_workers_take_every_step():
    data = indexed(dd.from_pandas(visits(), 2).shuffle("who"))
    want = fit(visits().set_index(INDEX))
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with Client(processes=False, n_workers=2, **local) as c:
        got = fit(data)
        assert_same(got, want)
        assert (
            sum(c.run(lambda dask_worker: dask_worker.state.executed_count).values()) > got.n_iter_
        )
        pd.testing.assert_frame_equal(got.table_summary(Z1), want.table_summary(Z1))


def test_bad_partitions_get_their_cause():
    data = dd.from_pandas(visits().sort_index(), 4)
    with pytest.raises(hd.InputError, match=r"'p\d+' spans the partitions 0 and 1.*shuffle"):
        fit(indexed(data))
    for other in (data, data.set_index("who")):
        with pytest.raises(hd.InputError, match="index has 1. In Dask.*map_partitions"):
            fit(other)
    whole = indexed(data.shuffle("who"))
    with pytest.raises(hd.InputError, match="does not take a Dask"):
        hd.MCMCEstimator().fit(sticky(), whole)
    stuck = hmm([1, 0], [[1, 0], [0, 1]], [[1, 0], [0, 1]])
    with pytest.raises(hd.InputError, match=r"sequence 'p\d+', slice \d meets"):
        hd.HyperDirichletEstimator(nodes=[Z1]).fit(stuck, whole)
