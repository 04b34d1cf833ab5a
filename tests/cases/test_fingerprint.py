"""The digest by which a batch of cases is recognised, and the number that BIC counts."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dynamic_models import long, sticky
from helpers import network
from pgmpy.inference import VariableElimination

import pgmpy_hd as hd
from pgmpy_hd.cases import coding
from pgmpy_hd.estimators.reading import read

NAMES = list("ABCDEF")


def tally(data, model=None, weights=None, states=None, inference=None):
    options = hd.HyperDirichletEstimator(
        state_names=states, inference=inference, laws={}
    )._read_options()
    return read(model or network(nodes=data.columns), data, weights, options).engine.tally


def varied(n_rows):
    cells = np.array(["a", "b", 1, None, "{a 0.5, b 0.2}"], dtype=object)
    return pd.DataFrame(cells[(np.arange(n_rows * 6).reshape(-1, 6) ** 3 % 1009) % 5], None, NAMES)


def test_stored_digests_stay_valid():
    assert tally(varied(100)).digest == "2befac2fece39cd1"
    assert tally(pd.DataFrame({"A": [0, 1, 1] * 10})).digest == "78d03f7b39a40ed0"
    assert tally(long([0, 1, 1] * 10), sticky()).digest == "c122cfdc9acdf52a"


def test_only_the_cases_count(tmp_path, monkeypatch):
    data, weights = varied(500), np.arange(1.0, 501)
    data.to_csv(tmp_path / "a.csv", index=False)
    chain = network([("B", "A"), ("L", "B")], NAMES[::-1], latents=["L"])
    expected = tally(data, weights=weights).digest
    same = [
        tally(data[NAMES[::-1]], chain, weights / 3, {"A": ["b", "unseen", "1", "a"]}),
        tally(data[::-1], weights=weights[::-1]),
        tally(tmp_path / "a.csv", chain, weights),
        tally(dd.from_pandas(data.assign(NumCases=weights), npartitions=3), chain),
    ]
    monkeypatch.setattr(coding, "is_sparse", lambda *_: True)
    assert {t.digest for t in [*same, tally(data, weights=weights)]} == {expected}
    others = [data.assign(A=data["A"].mask(data.index == 499, "c")), data.assign(A=data["B"])]
    digests = {expected, tally(data).digest, *(tally(d, weights=weights).digest for d in others)}
    assert len(digests) == 4


def test_with_few_patterns_the_order_counts():
    tosses = pd.DataFrame({"A": np.random.default_rng(0).integers(2, size=100)})
    assert tally(tosses).digest == tally(dd.from_pandas(tosses, npartitions=3)).digest
    assert tally(tosses).digest != tally(tosses[::-1]).digest
    assert tally(tosses[:20]).digest is None
    assert tally(tosses[:21]).digest


@pytest.mark.parametrize("inference", [None, VariableElimination])
def test_sequences_count_their_observed_slices(inference):
    data = long(*[[0, 1], [1, None], [1]] * 10)
    found = tally(data, sticky(), np.tile([1, 2, 3], 10), inference=inference)
    assert (found.total_weight, found.n_observations) == (60, 70)
    wide = data.unstack("time").loc[data.index.unique(0)].reset_index(drop=True)
    wide = wide.set_axis(["('X', 0)", "('X', 1)"], axis=1).assign(NumCases=[2, 4, 6] * 10)
    in_parts = tally(dd.from_pandas(wide, npartitions=3), sticky(), inference=inference)
    assert (in_parts.digest, in_parts.n_observations) == (found.digest, 140)


def test_many_complete_cases_are_counted_in_pairs():
    data = pd.DataFrame(np.random.default_rng(0).integers(11, size=(70_001, 2)), None, ["A", "B"])
    counts = hd.HyperDirichletEstimator().fit(network([("A", "B")]), data).counts_["B"]
    np.testing.assert_array_equal(counts, pd.crosstab(data["A"], data["B"]))
