"""Parameters that items share exactly, beside mirt and TAM."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import pgmpy_hd as hd
from benchmarks.harness import check_agreement, compare, duration, reference, say, timed
from benchmarks.rpeer import r_version, run_r

# The peer gets the loosest stopping rule that ends within 1e-3 of its maximum.
_RACE = """
suppressMessages(library({package}))
d <- read.csv("answers.csv")
n <- ncol(d)
fit <- function(tol) {{ {fit} }}
best <- fit(1e-7)
for (tol in 10^seq(-2, -7, by = -0.5)) if (fit(tol) > best - 1e-3) break
report(best, quickest(function() fit(tol)))
"""
_MIRT = "extract.mirt(mirt(d, {}, TOL = tol, verbose = FALSE, quadpts = 61), 'logLik')"
_LLTM = """
A <- array(0, c(n, 2, 3))
A[, 2, ] <- cbind(1, 1:n > 10, 1:n %% 2 == 0)
control <- list(nodes = seq(-6, 6, len = 61), conv = tol, convD = tol, progress = FALSE)
-tam.mml(d, A = A, control = control, verbose = FALSE)$deviance / 2
"""
_ONE_SLOPE = "sprintf('F = 1-%d\\nCONSTRAIN = (1-%d, a1)', n, n), '2PL'"
_RACES = {
    "one-slope": ("races/sat12.csv", "mirt", _MIRT.format(_ONE_SLOPE)),
    "rating-scale": ("fits/science.csv", "mirt", _MIRT.format("1, 'rsm'")),
    "rasch": ("designs/janssen.csv", "mirt", _MIRT.format("1, 'Rasch'")),
    "lltm": ("designs/janssen.csv", "TAM", _LLTM),
}


def fit_shared(name: str, answers: pd.DataFrame) -> hd.ParametricEMEstimator:
    """Fit one of the four models, under a normal trait on 61 points."""
    items, places = list(answers), np.arange(answers.shape[1])
    family, law = hd.Regression(), hd.Law("slopes", items, sd=0)
    if name != "one-slope":
        link = "partial_credit" if name == "rating-scale" else "graded_response"
        family, law = hd.Regression(link, slopes=1, fixed=["slopes"]), None
    if name == "lltm":
        design = pd.DataFrame({"base": 1, "late": places >= 10, "even": places % 2}, items)
        law = hd.Law("intercepts", items, design, sd=0)
    if name == "rating-scale":
        steps = pd.MultiIndex.from_product([items, np.unique(answers)[1:]]).to_frame()
        design = pd.get_dummies(steps[0]).join(pd.get_dummies(steps[1], drop_first=True))
        law = hd.Law("intercepts", items, design, sd=0)
    net = hd.Network([("T", item) for item in items], latents={"T"})
    grid = np.linspace(-6, 6, 61).round(10)
    net.add_cpds(hd.Regression("normal", intercepts=0, sd=1).to_cpd("T", grid))
    net.laws = {name: law} if law else {}
    families = dict.fromkeys(items, family)
    return hd.ParametricEMEstimator(families, show_progress=False).fit(net, answers)


def shared(name: str) -> None:
    path, package, fit = _RACES[name]
    answers = pd.read_csv(reference(path))
    ours, estimator = timed(lambda: fit_shared(name, answers))
    if not (peer := r_version(package)):
        return say(f"{name}: {duration(ours)}")
    with tempfile.TemporaryDirectory() as folder:
        answers.to_csv(Path(folder, "answers.csv"), index=False)
        best, theirs = run_r(_RACE.format(package=package, fit=fit), Path(folder))
    compare("a fit", ours, peer, theirs, 3)
    return check_agreement("the log-likelihoods", estimator.log_likelihood_ - best, 1e-3)
