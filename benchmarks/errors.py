"""Standard errors beside the fit that they follow, in CPU time."""

import re
import time
from typing import Any

import numpy as np
import pandas as pd

import pgmpy_hd as hd
from benchmarks.data import draw_cases, example_network
from benchmarks.harness import at_most, check_agreement, duration, reference, say, timed

_UNSEEN = "immune|coagul|func_|volume|hypox|output|organ|status|metabolic|chronic_[cp]|liver"


def _against_the_fit(name: str, model: Any, data: pd.DataFrame, node: str, target: float) -> None:
    estimator = hd.HyperDirichletEstimator(show_progress=False)
    fit, _ = timed(lambda: estimator.fit(model, data), 1, time.process_time)
    errors, _ = timed(lambda: estimator.table_summary(node), 1, time.process_time)
    say(f"{name}: the fit takes {duration(fit)}, and its standard errors {duration(errors)}")
    at_most(f"{name}: errors over the fit", errors / fit, target)
    _check(estimator, data.iloc[:50], model)


def _check(estimator: Any, data: pd.DataFrame, model: Any) -> None:
    """Compare the missing information with the change of the counts along one direction."""
    estimator.fit(model, data)
    space, engine, values = (
        estimator._posterior._coordinates,
        estimator._engine,
        estimator._fitted.values,
    )
    logs, jacobian = space.log_tables(values), space.log_jacobian(values)
    direction = np.random.default_rng(0).normal(size=space.size)
    above, below = (engine.expect(logs + jacobian @ (h * direction))[1] for h in (1e-5, -1e-5))
    ours = engine.missing_information(logs, jacobian, lambda: None) @ direction
    check_agreement(
        "the pass and differences", abs(ours - (above - below) @ jacobian / 2e-5).max(), 1e-5
    )


def with_gaps() -> None:
    for name in "alarm", "hepar2", "andes":
        model = example_network(name)
        _against_the_fit(name, model, draw_cases(model, 10_000, 0.2), list(model)[-1], 1)


def progression() -> None:
    """Hide the first 22 inner nodes; then the 16 bodily functions and 6 states that no test shows."""
    model = hd.read_dne(reference("designs/progression10.trained.dne"))
    inner = [node for node in model if model.in_degree(node) and model.out_degree(node)]
    unseen = [node for node in inner if re.search(_UNSEEN, node)]
    for name, hidden in ("progression", inner[:22]), ("progression, its physiology", unseen):
        model.latents = set(hidden)
        _against_the_fit(name, model, draw_cases(model, 500), hidden[0], 3)
