"""Whole fits of item response models on real data, to the same maximum as mirt and CDM."""

import itertools
import json
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

import pgmpy_hd as hd
from benchmarks.harness import check_agreement, compare, reference, say, timed
from benchmarks.rpeer import r_version, run_r

TARGET = 5
SAME_MAXIMUM = 0.01
GRID = np.linspace(-6, 6, 61)  # mirt's for one trait
BIFACTOR_GRID = np.linspace(-6, 6, 15)  # on its default of 31 points mirt takes minutes

# The peer is timed at the loosest stopping rule, in powers of ten, that ends at the maximum. If it
# is still short after `patience` seconds, or at the last rule, it is timed as it stands.
_RACE = """
for (tol in 10^-(3:6)) {{
  used <- system.time(found <- suppressWarnings(suppressMessages(fit(tol))))
  seconds <- used[["user.self"]] + used[["sys.self"]]
  if (found > {goal} || seconds > {patience}) break
}}
report(found, seconds, tol)
"""
_MIRT = """
suppressMessages(library(mirt))
y <- read.csv("answers.csv")
fit <- function(tol) {{
  model <- {call}, TOL = tol, verbose = FALSE)
  extract.mirt(model, "logLik")
}}
invisible(suppressWarnings(suppressMessages(fit(1))))  # loads the code
"""
_CDM = """
suppressMessages(library(CDM))
y <- read.csv("answers.csv")
q <- read.csv("{q}", row.names = 1)
fit <- function(tol) {{
  gdina(y, q, rule = "ACDM", linkfct = "logit", reduced.skillspace = FALSE, calc.se = FALSE,
        conv.crit = tol, dev.crit = tol, maxit = 6000, progress = FALSE)$loglike
}}
invisible(fit(1))  # loads the code
"""


def _race(
    model: DiscreteBayesianNetwork,
    families: dict,
    data: pd.DataFrame,
    package: str,
    script: str,
    peers_best: float = np.inf,
) -> None:
    estimator = hd.ParametricEMEstimator(families, prior_type="none", show_progress=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", hd.EstimateWarning)  # one 3PL item has no finite maximum
        ours, _ = timed(lambda: estimator.fit(model, data), 2, time.process_time)
    reached = estimator.log_likelihood_
    say(f"log-likelihood {reached:.4f}, after {estimator.n_iter_} iterations")
    if not (peer := r_version(package)):
        return
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder, "answers.csv"), index=False)
        goal = min(reached, peers_best) - SAME_MAXIMUM
        race = _RACE.format(goal=goal, patience=2 * TARGET * ours)
        found, theirs, tol = run_r(script + race, Path(folder))
    say(f"{peer} reaches {found:.4f} with a tolerance of {tol:g}")
    compare("a fit, CPU time", ours, peer, theirs, TARGET)
    check_agreement("our maximum and the higher of the two", max(found - reached, 0), SAME_MAXIMUM)


def normal_traits(edges: list[tuple[str, str]], grid: np.ndarray) -> DiscreteBayesianNetwork:
    """Build a network whose parents are standard normal traits on a grid."""
    traits = dict.fromkeys(trait for trait, _ in edges)
    model = DiscreteBayesianNetwork(edges, latents=set(traits))
    normal = hd.Regression("normal", intercepts=0, sd=1, fixed=["intercepts", "sd"])
    model.add_cpds(*(normal.to_cpd(trait, grid) for trait in traits))
    return model


def one_trait(name: str, itemtype: str) -> None:
    data = pd.read_csv(reference(f"races/{name}.csv"))
    model = normal_traits([("Theta", item) for item in data], GRID)
    family = hd.Regression(guess=0.15 if itemtype == "3PL" else None)
    script = _MIRT.format(call=f'mirt(y, 1, "{itemtype}"')
    _race(model, dict.fromkeys(data, family), data, "mirt", script)


def two_groups() -> None:
    data = pd.read_csv(reference("races/fims.csv"))
    items = data.columns.drop("group")
    edges = [("group", "Theta"), *(("Theta", item) for item in items)]
    model = DiscreteBayesianNetwork(edges, latents={"Theta"})
    by_group = hd.Regression(
        "normal", nominal=["group"], sd={"group": [1, 1]}, fixed=["intercepts", "sd[group=1]"]
    )
    model.add_cpds(by_group.to_cpd("Theta", GRID, {"group": [1, 2]}))
    call = (
        "multipleGroup(y[names(y) != 'group'], 1, group = factor(y$group), "
        'invariance = c("slopes", "intercepts", "free_means", "free_var")'
    )
    # Our log-likelihood includes that of the groups, which mirt takes as given.
    sizes = data["group"].value_counts()
    of_groups = float(sizes @ np.log(sizes / len(data)))
    script = (
        _MIRT.format(call=call) + f"given <- fit; fit <- function(tol) given(tol) + {of_groups}"
    )
    # mirt settles 0.08 below our maximum, so it need only reach its own.
    stored = json.loads(reference("races/fims_multigroup.json").read_text())
    families = dict.fromkeys(items, hd.Regression())
    _race(model, families, data, "mirt", script, stored["log_likelihood"] + of_groups)


def bifactor() -> None:
    """Fit a general trait and one for each of the questionnaire's three scales."""
    data = pd.read_csv(reference("races/students.csv"))
    edges = [(trait, item) for item in data for trait in ("General", item[:-1])]
    script = _MIRT.format(call=f"bfactor(y, rep(1:3, c(5, 4, 4)), quadpts = {len(BIFACTOR_GRID)}")
    _race(
        normal_traits(edges, BIFACTOR_GRID),
        dict.fromkeys(data, hd.Regression()),
        data,
        "mirt",
        script,
    )


def linked_skills(name: str) -> tuple[DiscreteBayesianNetwork, pd.DataFrame, str]:
    """Give the network of a Q-matrix, with any joint law of the skills; the answers; and its path."""
    q_path = reference(f"fits/{name}_q.csv")
    data, q = pd.read_csv(reference(f"fits/{name}.csv")), pd.read_csv(q_path, index_col=0)
    needs = [(skill, item) for skill in q for item in data.columns[q[skill] == 1]]
    model = DiscreteBayesianNetwork([*itertools.combinations(q.columns, 2), *needs], set(q.columns))
    return model, data, q_path.as_posix()


def ecpe_additive() -> None:
    model, data, q_path = linked_skills("ecpe")
    _race(model, dict.fromkeys(data, hd.Regression()), data, "CDM", _CDM.format(q=q_path))
