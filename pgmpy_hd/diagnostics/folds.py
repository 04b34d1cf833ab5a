"""K-fold cross-validation (Stone 1974) of one node's predictions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import KFold

from pgmpy_hd.arrays import Array, safe_log
from pgmpy_hd.diagnostics.predictions import Predictions, check_testable
from pgmpy_hd.errors import InputError
from pgmpy_hd.estimators.base import Estimator, answers_of, fit_of, refitted

_MAX_SPLIT = 10**7  # cases; each takes a few integers of memory while the folds are made
_SEEDS = 2**32  # as many as scikit-learn takes


class HeldOut(NamedTuple):
    """Two predictions of the same cases. The baseline's are the states' shares in the other folds."""

    network: Predictions
    baseline: Predictions
    n_impossible: float  # cases that their fold's tables rule out, and that get the baseline's
    converged: bool


def fold_weights(
    weights: Array, n_folds: int, seed: int, argument: str, counts: bool = True
) -> Iterator[Array]:
    """Yield each row's weight in each fold. A row that ``counts`` cases is split case by case."""
    countable = counts and not (weights % 1).any() and weights.sum() <= _MAX_SPLIT
    n_parts = (weights if countable else weights > 0).astype(int)
    rows = np.repeat(np.arange(len(weights)), n_parts)
    if not 2 <= n_folds <= len(rows):
        raise InputError(f"{argument} must be from 2 to the {len(rows):,} cases, not {n_folds}.")
    for _, fold in KFold(n_folds, shuffle=True, random_state=seed % _SEEDS).split(rows):
        yield np.bincount(rows[fold], minlength=len(weights)) * (1.0 if countable else weights)


def cross_validated(estimator: Estimator, node: int, n_folds: int) -> HeldOut:
    """Predict a node in each fold of a fit's cases, after making that fit again from the others."""
    answers, sample = answers_of(estimator), fit_of(estimator).sample
    cases, name = answers.cases, answers.network.nodes[node]
    actual, states = cases.of_node(node), answers.network.states[name]
    if sample.sampling and (sample.sampling.cluster is not None or sample.sampling.replicates):
        raise InputError(
            "The survey drew its cases in clusters, so a held-out case would be no new one. "
            "Hold out whole clusters, and test them with diagnostics.prediction_scores."
        )
    if (cases.weights < 0).any():
        raise InputError("Cases of negative weight cannot be held out.")
    known = (actual >= 0) & (cases.weights > 0)
    check_testable(name, known.sum())
    parts, n_impossible, converged = [], 0.0, True
    for held in fold_weights(cases.weights, n_folds, 0, "folds", sample.is_simple):
        if not len(rows := np.flatnonzero(known & (held > 0))):
            continue
        training = cases.weights - held
        twin = refitted(estimator, cases.weighted(training).with_weight())
        counts = np.bincount(actual[known], training[known], len(states)) + 0.5  # Jeffreys's prior
        shares = np.tile(counts / counts.sum(), (len(rows), 1))
        blind = cases.take(rows).without([node])
        fold = replace(answers, log_tables=safe_log(fit_of(twin).tables), cases=blind)
        possible, beliefs = np.isfinite(fold.log_likelihoods()), shares.copy()
        if possible.any():
            fold = replace(fold, cases=blind.take(np.flatnonzero(possible)))
            (beliefs[possible],) = fold.beliefs([node])
        parts.append([Predictions(states, p, actual[rows], held[rows]) for p in (beliefs, shares)])
        n_impossible += held[rows][~possible].sum()
        converged &= twin.converged_
    network, baseline = map(Predictions.pooled, zip(*parts, strict=True))
    return HeldOut(network, baseline, n_impossible, converged)
