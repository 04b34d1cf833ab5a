"""Item banks: a few latent skills under many observed items."""

import itertools
import tempfile
from pathlib import Path

import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

import pgmpy_hd as hd
from benchmarks.harness import check_agreement, compare, timed
from benchmarks.rpeer import r_version, run_r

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
    compare("ECPE, DINA, the whole fit with default stopping", ours, peer, theirs, 10)
    check_agreement("the log-likelihoods", estimator.log_likelihood_ - best, 1e-3)
