"""A noisy-OR with many parents, beside SciPy's optimiser on its likelihood."""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import optimize

import pgmpy_hd as hd
from benchmarks.harness import at_most, check_agreement, compare, duration, say, timed


def _problem(size: int) -> tuple[pd.DataFrame, Callable[[], hd.ParametricEMEstimator]]:
    """Give the cases and their fit."""
    rng = np.random.default_rng(0)
    present = rng.random((20_000, size)) < min(0.3, 10 / size)
    off = 0.95 * np.prod(1 - present * rng.uniform(0.02, 0.2, size), axis=1)
    on = rng.random(len(off)) > off
    cases = pd.DataFrame(present * 1).add_prefix("X").assign(Y=on * 1)
    model = hd.Network([(cause, "Y") for cause in cases.columns[:-1]])
    estimator = hd.ParametricEMEstimator(
        {"Y": hd.NoisyOr()}, prior_type="none", show_progress=False
    )
    return cases, lambda: estimator.fit(model, cases)


def by_size() -> None:
    """On both sides of the size at which a table gives way to the terms."""
    times = {size: timed(_problem(size)[1], 5, time.process_time)[0] for size in range(11, 18)}
    say(", ".join(f"{size} parents: {duration(seconds)}" for size, seconds in times.items()))
    worst = max(times[size] / times[size + 1] for size in range(11, 17))
    at_most("11 to 16 parents: the most by which one more is quicker", worst, 1.5)


def wide_or(n_parents: str) -> None:
    cases, fit = _problem(size := int(n_parents))
    present, on = cases.to_numpy(bool)[:, :-1], cases["Y"].to_numpy(bool)

    def by_scipy() -> float:
        design = cases.assign(Y=1).to_numpy(float)

        def loss(rates: np.ndarray) -> tuple[float, np.ndarray]:
            total = design @ rates
            value = np.where(on, -np.log(-np.expm1(-total)), total).sum()
            return value, np.where(on, -1 / np.expm1(total), 1) @ design

        start, bounds = [0.3] * (size + 1), [(1e-9, None)] * (size + 1)
        return -optimize.minimize(loss, start, jac=True, bounds=bounds, tol=1e-13).fun

    ours, estimator = timed(fit, 5)
    theirs, maximum = timed(by_scipy, 5)
    compare(f"{size} parents, 20,000 cases", ours, "SciPy's L-BFGS-B", theirs, 1)
    shares = present.mean(axis=0)
    of_parents = np.log(np.where(present, shares, 1 - shares)).sum()
    check_agreement("the maxima", estimator.log_likelihood_ - of_parents - maximum, 1e-3)
