"""Record the numbers of seeded fits, to show that a change leaves them as they were.

Run ``python -m benchmarks.results record FILE`` before the change, and ``compare FILE`` after it.
"""

import argparse
import json
import sys
import tempfile
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from scipy import stats

import pgmpy_hd as hd
from pgmpy_hd.cli import main as command

TOLERANCE = 1e-9
ITEMS = ["Q1", "Q2", "Q3", "Q4"]
QUIET = {"show_progress": False}


@dataclass(frozen=True)
class Tries(hd.Family):
    chance: float = 0.5

    def parameters(self, shape):
        return {"chance": hd.Parameter(self.chance, lower=0, upper=1)}

    def table(self, values, shape):
        fails = (1 - values["chance"]) ** (1 + shape.ranks.sum(axis=1))
        return np.column_stack([fails, 1 - fails])


def answers(n_states=2, n_cases=400):
    """Give two skills and four items that rise with both, with 15% of the cells missing."""
    rng = np.random.default_rng(0)
    skills = {"A": rng.integers(3, size=n_cases), "B": rng.integers(2, size=n_cases)}
    chance = 0.15 + 0.2 * skills["A"] + 0.3 * skills["B"]
    cases = pd.DataFrame(skills | {item: rng.binomial(n_states - 1, chance) for item in ITEMS})
    model = DiscreteBayesianNetwork([(skill, item) for item in ITEMS for skill in skills])
    return model, cases.mask(rng.random(cases.shape) < 0.15)


def estimates(estimator):
    numbers = {str(cpd.variable): cpd.values for cpd in estimator.parameters_}
    numbers["experience"] = np.hstack([cpd.experience for cpd in estimator.parameters_])
    numbers["fit"] = [estimator.log_likelihood_, estimator.n_parameters_, estimator.n_iter_]
    return numbers


def with_errors(estimator):
    return estimates(estimator) | {
        "summary": estimator.summary(),
        "cells": estimator.table_summary("Q1"),
        "covariance": estimator.covariance(),
        "drawn": estimator.sample_models(1, seed=0)[0].get_cpds("Q1").values,
    }


def free(**options):
    return with_errors(hd.HyperDirichletEstimator(**options, **QUIET).fit(*answers()))


def family(chosen, n_states=2, **options):
    estimator = hd.ParametricEMEstimator(dict.fromkeys(ITEMS, chosen), **options, **QUIET)
    return with_errors(estimator.fit(*answers(n_states)))


def latent():
    model = DiscreteBayesianNetwork([("Class", item) for item in ITEMS], latents={"Class"})
    return with_errors(hd.HyperDirichletEstimator(**QUIET).fit(model, answers()[1]))


def uncertain():
    model, cases = answers()
    cases = cases.astype(object)
    cases.loc[::3, "Q1"] = hd.Likelihood({0: 0.7, 1: 0.2})
    return with_errors(hd.HyperDirichletEstimator(**QUIET).fit(model, cases))


def second_batch():
    model, cases = answers()
    families = dict.fromkeys(ITEMS, hd.DiBello(priors={"betas": stats.norm(0, 1)}))
    model.fit(cases[:200], estimator=hd.ParametricEMEstimator(families, **QUIET))
    model.get_cpds("Q1").reorder_parents(["B", "A"])
    return with_errors(hd.ParametricEMEstimator(**QUIET).fit(model, cases[200:]))


def chains(families):
    sampler = hd.MCMCEstimator(families, n_draws=100, n_warmup=50, n_chains=2, **QUIET)
    return with_errors(sampler.fit(*answers()))


def partitions():
    model, cases = answers()
    estimator = hd.HyperDirichletEstimator(**QUIET)
    return with_errors(estimator.fit(model, dd.from_pandas(cases, npartitions=3)))


def learn_and_score():
    model, cases = answers()
    model.fit(cases[:50], estimator=hd.ParametricEMEstimator({"Q1": hd.DiBello()}, **QUIET))
    with tempfile.TemporaryDirectory() as folder:
        network, file, scores = (str(Path(folder, name)) for name in ("a.dne", "a.cas", "a.csv"))
        hd.write_dne(model, network)
        hd.write_cases(cases, file)
        assert not command(["learn", network, file, "--fade", "0.2", "-o", network, "-q"])
        assert not command(["score", network, file, "--nodes", "A", "-o", scores, "-q"])
        return {"scores": pd.read_csv(scores), "Q1": hd.read_dne(network).get_cpds("Q1").values}


FITS = {
    "free": free,
    "counting": partial(free, method="counting"),
    "tied": partial(free, tied=[ITEMS[:2]]),
    "latent": latent,
    "uncertain": uncertain,
    "partial credit": partial(family, hd.DiBello(), 3),
    "graded, tied": partial(family, hd.DiBello("graded_response"), 3, tied=[ITEMS[:2]]),
    "normal, conjunctive": partial(family, hd.DiBello("normal", "conjunctive"), 3),
    "DiBelloDirichlet": partial(family, hd.DiBelloDirichlet(), 3),
    **{
        kind.__name__: partial(family, kind())
        for kind in (hd.NoisyOr, hd.NoisyAnd, hd.DINA, hd.DINO, Tries)
    },
    **{kind.__name__: partial(family, kind(), 3) for kind in (hd.NoisyMax, hd.NoisyMin)},
    "Monotone": partial(family, hd.Monotone(), 3, n_init=2),
    "second batch": second_batch,
    "MCMC, free": partial(chains, None),
    "MCMC, mixed": partial(chains, {"Q1": hd.DiBello(), "Q2": hd.Monotone(), "Q3": hd.NoisyOr()}),
    "Dask": partitions,
    "command": learn_and_score,
}


def largest_gap(old, new):
    old, new = np.array(old), np.array(new)
    if old.shape != new.shape or (np.isnan(old) != np.isnan(new)).any():
        return np.inf
    return np.nan_to_num(np.abs(old - new)).max(initial=0)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.results", description=__doc__)
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("file", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", hd.PgmpyHdWarning)
    results = {
        name: {part: np.asarray(numbers, float).tolist() for part, numbers in fit().items()}
        for name, fit in FITS.items()
    }
    if arguments.action == "record":
        arguments.file.write_text(json.dumps(results))
        return 0
    differing = 0
    for name, recorded in json.loads(arguments.file.read_text()).items():
        gaps = {part: largest_gap(old, results[name][part]) for part, old in recorded.items()}
        worst = max(gaps, key=gaps.get)
        differing += gaps[worst] > TOLERANCE
        print(f"{name}: {gaps[worst]:.1e}" + (f" in {worst}" if gaps[worst] else ""))
    print(f"{differing} of {len(results)} fits differ by more than {TOLERANCE:g}.")
    return bool(differing)


if __name__ == "__main__":
    sys.exit(main())
