"""Latent regressions on real-valued covariates: beside TAM, and at scale."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import pgmpy_hd as hd
from benchmarks.harness import (
    at_most,
    check_agreement,
    compare,
    duration,
    peak_memory,
    reference,
    say,
    timed,
)
from benchmarks.rpeer import r_version, run_r

# TAM gets centred covariates, and the loosest stopping rule that ends within 1e-3 of its maximum.
_RACE = """
suppressMessages(library(TAM))
d <- read.csv("pisa.csv")
Y <- cbind(d$female, d$HISEI - 50, d$AGE - 188)
fit <- function(tol) {
  control <- list(nodes = seq(-6, 6, len = 41), conv = tol, convD = tol, progress = FALSE)
  -tam.mml.2pl(d[-(1:3)], Y = Y, irtmodel = "GPCM", control = control, verbose = FALSE)$deviance / 2
}
best <- fit(1e-6)
for (tol in 10^seq(-2, -6, by = -0.5)) if (fit(tol) > best - 1e-3) break
report(best, quickest(function() fit(tol)))
"""


def latent_regression(
    data: pd.DataFrame, covariates: list[str], link: str = "graded_response"
) -> hd.ParametricEMEstimator:
    """Fit a normal trait on 41 points, of which all other columns are items."""
    items = [column for column in data if column not in covariates]
    edges = [*((name, "T") for name in covariates), *(("T", item) for item in items)]
    families = {"T": hd.Regression("normal"), **dict.fromkeys(items, hd.Regression(link))}
    grid = {"T": np.linspace(-6, 6, 41).round(10)}
    estimator = hd.ParametricEMEstimator(families, state_names=grid, show_progress=False)
    return estimator.fit(hd.Network(edges, latents={"T"}, covariates=covariates), data)


def pisa() -> None:
    data = pd.read_csv(reference("designs/pisa.csv")).filter(regex="^[^W]")
    ours, estimator = timed(lambda: latent_regression(data, list(data)[:3], "partial_credit"))
    if not (peer := r_version("TAM")):
        return say(f"pisa: {duration(ours)}")
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder, "pisa.csv"), index=False)
        best, theirs = run_r(_RACE, Path(folder))
    compare("a fit", ours, peer, theirs, 5)
    return check_agreement("the log-likelihoods", estimator.log_likelihood_ - best, 1e-3)


def _seconds(n_people: int, n_covariates: int, n_items: int) -> float:
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(50, 10, (n_people, n_covariates))).add_prefix("X")
    names, slopes = list(data), rng.normal(0, 0.07 / n_covariates**0.5, n_covariates)
    trait = (data - 50) @ slopes + rng.normal(size=n_people)
    for item in range(n_items):
        chances = expit(rng.uniform(0.7, 1.6) * trait + rng.normal())
        data[f"I{item}"] = (rng.random(n_people) < chances).astype(int)
    seconds, fit = timed(lambda: latent_regression(data, names), 1, time.process_time)
    sizes = f"{n_people:,} people, {n_covariates} covariates, {n_items} items"
    say(f"{sizes}: {duration(seconds)} in {fit.n_iter_} iterations")
    return seconds


def many() -> None:
    base = _seconds(10_000, 50, 40)
    at_most("five times the covariates, in time", base / _seconds(10_000, 10, 40), 5)
    at_most("four times the items, in time", base / _seconds(10_000, 50, 10), 4)
    at_most("ten times the people, in time", _seconds(100_000, 50, 40) / base, 12)
    at_most("the process's peak, in GB", peak_memory() / 1e9, 1)
