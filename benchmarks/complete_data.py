"""Counting complete data."""

import tempfile
from pathlib import Path

import numpy as np
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteBayesianEstimator

import pgmpy_hd as hd
from benchmarks.data import draw_cases, example_network
from benchmarks.harness import check_agreement, compare, timed
from benchmarks.rpeer import r_version, run_r

_BNLEARN = """
suppressMessages(library(bnlearn))
cases <- read.csv("cases.csv", colClasses = "factor")
dag <- empty.graph(names(cases))
arcs(dag) <- as.matrix(read.csv("arcs.csv", header = FALSE))
fit <- function() bn.fit(dag, cases, method = "bayes", iss = 5)
report(logLik(fit(), cases), quickest(fit))
"""


def million_cases() -> None:
    truth = example_network("alarm")
    data, model = draw_cases(truth, 1_000_000), DiscreteBayesianNetwork(truth.edges)
    estimator = hd.HyperDirichletEstimator(prior_type="BDeu")
    ours, fitted = timed(lambda: model.copy().fit(data, estimator=estimator), 5)
    theirs, expected = timed(lambda: model.copy().fit(data, estimator=DiscreteBayesianEstimator()))
    work = "1,000,000 cases of alarm, a fit"
    compare(work, ours, "pgmpy", theirs, 8)
    gap = max(
        np.abs((cpd.to_factor() + -1 * _aligned(expected, cpd)).values).max() for cpd in fitted.cpds
    )
    check_agreement("the tables", gap, 1e-12)
    if peer := r_version("bnlearn"):
        with tempfile.TemporaryDirectory() as folder:
            data.apply(lambda column: column.cat.codes).to_csv(
                Path(folder, "cases.csv"), index=False
            )
            Path(folder, "arcs.csv").write_text("".join(f"{a},{b}\n" for a, b in truth.edges))
            log_likelihood, theirs = run_r(_BNLEARN, Path(folder))
        compare(work, ours, peer, theirs, 1)
        check_agreement("the log-likelihoods", estimator.log_likelihood_ - log_likelihood, 1e-3)


def _aligned(model: DiscreteBayesianNetwork, like: hd.DirichletCPD) -> object:
    """Give a model's table as a factor whose states are in the order of ``like``."""
    factor = model.get_cpds(like.variable).to_factor()
    for axis, node in enumerate(factor.variables):
        factor.values = factor.values.take(
            [factor.name_to_no[node][s] for s in like.state_names[node]], axis
        )
    return factor
