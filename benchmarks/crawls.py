"""Whole fits in which plain EM crawls, beside CDM and mirt with their default stopping rules."""

import tempfile
import time
import warnings
from pathlib import Path

import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

import pgmpy_hd as hd
from benchmarks.harness import check_agreement, compare, duration, reference, say, timed
from benchmarks.regressions import GRID, SAME_MAXIMUM, linked_skills, normal_traits
from benchmarks.rpeer import r_version, run_r

TARGET = 3

_PEER = """
suppressMessages(library({package}))
y <- read.csv("answers.csv")
used <- system.time(found <- suppressWarnings(suppressMessages({call})))
report(found, used[["user.self"]] + used[["sys.self"]])
"""


def _race(
    model: DiscreteBayesianNetwork, families: dict, data: pd.DataFrame, package: str, call: str
) -> None:
    """Time the default fit. If it takes several starts, also time one, which is all that peers take."""
    if peer := r_version(package):
        with tempfile.TemporaryDirectory() as folder:
            data.to_csv(Path(folder, "answers.csv"), index=False)
            found, theirs = run_r(_PEER.format(package=package, call=call), Path(folder))
        say(f"{peer} reaches {found:.4f}")
    estimator = hd.ParametricEMEstimator(families, prior_type="none", show_progress=False)
    for n_init in ("auto", 1):
        estimator.set_params(n_init=n_init)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", hd.EstimateWarning)  # a 3PL slope has no finite maximum
            warnings.simplefilter("ignore", hd.ConvergenceWarning)  # fraction has many maxima
            ours, _ = timed(lambda: estimator.fit(model, data), 1, time.process_time)
        reached, iterations = estimator.log_likelihood_, estimator.starts_["n_iter"]
        say(
            f"we reach {reached:.4f} in {iterations.sum()} iterations of {len(iterations)} start(s)"
        )
        work = f"n_init={n_init!r}, CPU time"
        if peer:
            compare(work, ours, peer, theirs, TARGET)
            shortfall = max(found - reached, 0)
            check_agreement("our maximum and the higher of the two", shortfall, SAME_MAXIMUM)
        else:
            say(f"{work}: {duration(ours)}")
        if len(iterations) == 1:
            break


def sat12_3pl() -> None:
    data = pd.read_csv(reference("races/sat12.csv"))
    model = normal_traits([("Theta", item) for item in data], GRID)
    call = 'extract.mirt(mirt(y, 1, "3PL", verbose = FALSE), "logLik")'
    _race(model, dict.fromkeys(data, hd.Regression(guess=0.15)), data, "mirt", call)


def gdina(name: str) -> None:
    """Give each item a free table. CDM is told only to leave the skills' joint law free too."""
    model, data, q_path = linked_skills(name)
    q = f'read.csv("{q_path}", row.names = 1)'
    call = f"gdina(y, {q}, reduced.skillspace = FALSE, progress = FALSE)$loglike"
    _race(model, {}, data, "CDM", call)
