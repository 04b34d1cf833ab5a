"""EM with momentum, where no quasi-Newton step may help it: under constraints."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pgmpy_hd as hd
from pgmpy_hd.learning.search.em import EMRun

COUNTS = [(0, 0, 3), (0, 1, 1), (1, 0, 1), (1, 1, 2), (None, 0, 100), (None, 1, 200)]
CASES = pd.DataFrame(COUNTS, columns=["A", "B", "NumCases"])


def fit(**options):
    estimator = hd.ParametricEMEstimator({"B": hd.Monotone()}, prior_type="K2", **options)
    return estimator.fit(hd.Network([("A", "B")]), CASES)


def test_it_reaches_the_maximum_of_plain_steps_in_far_fewer(monkeypatch):
    quick = fit()
    monkeypatch.setattr(EMRun, "_momentum", lambda run: 0.0)
    slow = fit()
    assert quick.n_iter_ < slow.n_iter_ / 3
    objectives = quick.history_["objective"]
    assert objectives.iloc[-1] == pytest.approx(slow.history_["objective"].iloc[-1], abs=1e-4)
    assert objectives.diff().min() > -1e-9


@pytest.mark.parametrize("max_iter", range(3, 8))
def test_a_fit_that_is_cut_short_reports_true_counts(max_iter):
    with pytest.warns(hd.ConvergenceWarning):
        counts = fit(max_iter=max_iter).counts_["B"]
    assert_allclose(np.sum(counts, axis=0), [104, 203], rtol=1e-12)
