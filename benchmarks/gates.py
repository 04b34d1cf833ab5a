"""A noisy-OR with many parents, beside SciPy's optimiser on its likelihood."""

import numpy as np
import pandas as pd
from scipy import optimize

import pgmpy_hd as hd
from benchmarks.harness import check_agreement, compare, timed


def wide_or(n_parents: str) -> None:
    rng, size = np.random.default_rng(0), int(n_parents)
    present = rng.random((20_000, size)) < min(0.3, 10 / size)
    off = 0.95 * np.prod(1 - present * rng.uniform(0.02, 0.2, size), axis=1)
    on = rng.random(len(off)) > off
    cases = pd.DataFrame(present * 1).add_prefix("X").assign(Y=on * 1)
    model = hd.Network([(cause, "Y") for cause in cases.columns[:-1]])
    estimator = hd.ParametricEMEstimator(
        {"Y": hd.NoisyOr()}, prior_type="none", show_progress=False
    )

    def by_scipy() -> float:
        design = cases.assign(Y=1).to_numpy(float)

        def loss(rates: np.ndarray) -> tuple[float, np.ndarray]:
            total = design @ rates
            value = np.where(on, -np.log(-np.expm1(-total)), total).sum()
            return value, np.where(on, -1 / np.expm1(total), 1) @ design

        start, bounds = [0.3] * (size + 1), [(1e-9, None)] * (size + 1)
        return -optimize.minimize(loss, start, jac=True, bounds=bounds, tol=1e-13).fun

    ours, _ = timed(lambda: estimator.fit(model, cases), 2)
    theirs, maximum = timed(by_scipy, 2)
    compare(f"{size} parents, 20,000 cases", ours, "SciPy's L-BFGS-B", theirs, 1)
    shares = present.mean(axis=0)
    of_parents = np.log(np.where(present, shares, 1 - shares)).sum()
    check_agreement("the maxima", estimator.log_likelihood_ - of_parents - maximum, 1e-3)
