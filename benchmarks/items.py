"""Item banks: a few latent skills under many observed items."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

import pgmpy_hd as hd
from benchmarks.data import draw_cases, item_bank
from benchmarks.harness import at_most, check_agreement, compare, duration, peak_memory, say, timed
from benchmarks.rpeer import r_version, run_r
from pgmpy_hd.estimators.reading import read

# CDM gets the loosest stopping rule that ends within 1e-3 of the maximum.
_CDM = """
suppressMessages(library(CDM))
data(data.ecpe)
answers <- data.ecpe$data[, -1]
q <- data.ecpe$q.matrix
write.csv(answers, "answers.csv", row.names = FALSE)
write.csv(q, "q.csv", row.names = FALSE)
fit <- function(crit) {
  din(answers, q, conv.crit = crit, dev.crit = crit, maxit = 1e5, progress = FALSE)$loglike
}
best <- fit(1e-9)
for (crit in 10^seq(-3, -9, by = -0.25)) if (fit(crit) > best - 1e-3) break
report(best, quickest(function() fit(crit)))
"""


def ecpe_dina() -> None:
    if not (peer := r_version("CDM")):
        return
    with tempfile.TemporaryDirectory() as folder:
        best, theirs = run_r(_CDM, Path(folder))
        answers, q = (pd.read_csv(Path(folder, name)) for name in ("answers.csv", "q.csv"))
    needs = [(skill, item) for skill in q for item in answers.columns[q[skill] == 1]]
    model = DiscreteBayesianNetwork([*itertools.combinations(q.columns, 2), *needs], set(q.columns))
    estimator = hd.ParametricEMEstimator(
        dict.fromkeys(answers.columns, hd.DINA()), prior_type="none", show_progress=False
    )
    ours, _ = timed(lambda: estimator.fit(model, answers), repeats=10)
    compare("ECPE, DINA, a fit", ours, peer, theirs, 10)
    check_agreement("the log-likelihoods", estimator.log_likelihood_ - best, 1e-3)


_MIRT = """
suppressMessages(library(mirt))
answers <- read.csv("answers.csv")
grid <- list(customTheta = matrix(qnorm((2 * (1:5) - 1) / 10)),
             customPriorFun = function(Theta, Etable, ...) rep(0.2, 5))
seconds <- system.time(fit <- mirt(answers, 1, "2PL", verbose = FALSE, technical = grid))[["elapsed"]]
report(extract.mirt(fit, "logLik"), seconds)
"""


def _fit(model: DiscreteBayesianNetwork, data: pd.DataFrame) -> hd.ParametricEMEstimator:
    return hd.ParametricEMEstimator(show_progress=False).fit(model, data)


def against_mirt() -> None:
    data, start = (
        draw_cases(item_bank(60, {"Skill": 5}, 1), 50_000, 0.3),
        item_bank(60, {"Skill": 5}, 0),
    )
    ours, estimator = timed(lambda: _fit(start, data))
    work = "50,000 takers, 60 items, to convergence"
    if not (peer := r_version("mirt")):
        return say(f"{work}: {duration(ours)}")
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder, "answers.csv"), index=False)
        log_likelihood, theirs = run_r(_MIRT, Path(folder))
    compare(work, ours, peer, theirs, 10)
    return check_agreement("the log-likelihoods", estimator.log_likelihood_ - log_likelihood, 0.1)


def large_bank() -> None:
    skills = dict.fromkeys("ABCD", 3)
    data, model = draw_cases(item_bank(200, skills, 1), 100_000, 0.7), item_bank(200, skills, 0)
    estimator = hd.ParametricEMEstimator(show_progress=False)
    fitting, _ = timed(lambda: model.fit(data, estimator=estimator), 1)
    scoring, _ = timed(lambda: hd.BatchVariableElimination(model).beliefs(data, list(skills)), 1)
    say(
        f"100,000 takers, 200 items, 81 profiles: fit {duration(fitting)}, scoring {duration(scoring)}"
    )
    at_most("peak memory, GB", peak_memory() / 1e9, 1)
    reading = read(model, data, None, estimator._read_options())
    log_tables = np.log(
        np.concatenate([cpd.get_values().T.ravel() for cpd in estimator.parameters_])
    )
    e_step, (log_likelihood, _) = timed(lambda: reading.engine.expect(log_tables), 5)
    responses = np.column_stack(
        [data[item].cat.codes == k for item in data for k in (0, 1)]
    ).astype(float)
    tables = np.random.default_rng(0).random((400, 81))
    bare, _ = timed(lambda: responses.T @ (responses @ tables), 5)
    at_most(f"an E-step ({duration(e_step)}) over its two bare matrix products", e_step / bare, 3)
    check_agreement(
        "the log-likelihoods of the fit and of that E-step",
        log_likelihood - estimator.log_likelihood_,
        1e-6,
    )


def small_fit() -> None:
    data, start = draw_cases(item_bank(10, {"Skill": 5}, 1), 200), item_bank(10, {"Skill": 5}, 0)
    at_most(
        "200 cases, 10 DiBello items, the first fit, seconds",
        timed(lambda: _fit(start, data), 1)[0],
        0.2,
    )
    classes = DiscreteBayesianNetwork([("Class", item) for item in data], latents={"Class"})
    at_most(
        "the same as two latent classes from twelve starts, seconds",
        timed(lambda: _fit(classes, data), 1)[0],
        0.2,
    )
