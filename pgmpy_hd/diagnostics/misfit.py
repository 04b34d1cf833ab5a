"""Which nodes, and which pairs of nodes, the network does not explain."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from scipy import sparse

from pgmpy_hd.arrays import Array, starts_of
from pgmpy_hd.cases.files.reader import as_frame
from pgmpy_hd.cases.weights import case_weights
from pgmpy_hd.diagnostics.nuisance import Nuisance
from pgmpy_hd.diagnostics.score_tests import ChiSquare, Residuals, differences_between
from pgmpy_hd.errors import InputError
from pgmpy_hd.estimators.answering import answers_for, check_static
from pgmpy_hd.estimators.survey import has_fractions
from pgmpy_hd.inference.answers import Answers, Predicted
from pgmpy_hd.inference.engine import EngineOptions
from pgmpy_hd.networks.cpds import cpds_of
from pgmpy_hd.tables.shape import flat_index

# Of the false alarms, the share given to level and slope. A fit absorbs those two, so 5% falls to 4%.
_LINEAR_SHARE = 0.2
_FEW_NODES = 15  # among n, a fit absorbs about 2 / n of a pair's dependence
_LOG_BEYOND_DOUBT = np.log(1e-3)


def node_fit(
    model: DiscreteBayesianNetwork, data: Any, sample_weight: Any = None, **options: Any
) -> pd.DataFrame:
    """Test each node's findings against what the other findings predict.

    These are Lagrange multiplier tests (after Glas 1999), on the logits of leave-one-out predictions.
    One is of their level and slope. The other is of a quadratic and a cubic bend, made orthogonal to
    those, so that a fit leaves it alone. The p-value joins them by Bonferroni's rule, 1 to 4.

    It holds for large samples of independent cases with cells missing at random. If free tables have
    learned these very cases, ``bend`` and ``p_value`` leave out what that fit has absorbed.

    Parameters
    ----------
    model : pgmpy.models.DiscreteBayesianNetwork
    data : pandas.DataFrame or path
        An uncertain finding helps to predict the others, but is not tested itself.
    sample_weight : array-like, optional
        Numbers of cases. A ``NumCases`` column multiplies it.
    **options
        For `BatchVariableElimination`.

    Returns
    -------
    pandas.DataFrame
        A row for each observed node, worst first: ``n_cases``; the p-values of the ``level``, of the
        ``slope`` beyond that and of the ``bend`` beyond both; and ``p_value``. NaN means too few data.

    Notes
    -----
    What fitted tables absorb is allowed for by Neyman's C(alpha), from 4,000 simulated cases, for
    up to 50,000 cases without uncertain findings. With more than 400 parameters, only the tables of
    the node and its children are allowed for. Past these limits p-values are too large, never too
    small. Impossible cases are refused; `case_fit` finds them.
    """
    answers = _counted_answers(model, data, sample_weight, options)
    return node_tests(answers, answers.predictions(), cpds_of(model))


def node_tests(answers: Answers, predictions: dict[int, Predicted], cpds: Any) -> pd.DataFrame:
    """Give `node_fit` for cases that all have weight, from their predictions."""
    observed, weights = _observed_in(answers), answers.cases.weights
    nuisance = Nuisance.of(answers, cpds)
    logs, n_cases = np.full((len(observed), 4), np.nan), np.zeros(len(observed))
    for row, node in enumerate(observed):
        if node in predictions:
            cases, states, chances = predictions[node]
            logs[row] = _log_p_values(Residuals(states, chances, weights[cases]))
            n_cases[row] = weights[cases].sum()
            if nuisance:
                features, residuals = nuisance.features(node)
                if tests := nuisance.tests(np.hsplit(features, [residuals.n_linear]), node):
                    logs[row, 2:] = _adjusted(
                        logs[row, 2:], [tests[1].log_p(), _bonferroni(*tests)]
                    )
    index = flat_index(answers.network.nodes[node] for node in observed).rename("node")
    frame = pd.DataFrame(np.exp(logs), index, ["level", "slope", "bend", "p_value"])
    frame.insert(0, "n_cases", n_cases)
    return _worst_first(frame, logs[:, -1])


def _log_p_values(residuals: Residuals) -> list[Array]:
    """Give those of the level, the slope, the bend and all together."""
    scores = residuals.total()
    linear = scores.of(slice(residuals.n_linear))
    level = linear.of(slice(residuals.n_states)).test()
    slope = linear.beyond(residuals.n_states).test()
    bend = scores.beyond(residuals.n_linear).test()
    both = ChiSquare(level.statistic + slope.statistic, level.df + slope.df)
    return [level.log_p(), slope.log_p(), bend.log_p(), _bonferroni(both, bend)]


def _bonferroni(linear: ChiSquare, bend: ChiSquare) -> Array:
    """Give the log of min(1, p / share) over the two tests."""
    if not bend.df:
        return linear.log_p()
    shares = np.log([_LINEAR_SHARE, 1 - _LINEAR_SHARE]) if linear.df else 0
    return np.minimum(0, np.nanmin(np.array([linear.log_p(), bend.log_p()]) - shares))


def _adjusted(lenient: Array, adjusted: Any) -> Array:
    """Give the log p-values of C(alpha), or the ``lenient`` ones where those are beyond doubt."""
    return np.fmin(adjusted, np.where(lenient < _LOG_BEYOND_DOUBT, lenient, np.nan))


def residual_dependence(
    model: DiscreteBayesianNetwork, data: Any, sample_weight: Any = None, **options: Any
) -> pd.DataFrame:
    """Test each pair of nodes for dependence that the network does not explain.

    This is a Lagrange multiplier test of local independence (after Glas 1999): does one node's
    finding improve the leave-one-out prediction of the other, which already uses it as the network
    says? Whatever `node_fit` tests is projected out. The statistic is the mean of both directions.

    The p-value holds for large samples of independent cases with cells missing at random, under given
    or fitted tables. Among up to 15 observed nodes, where it matters, it leaves out what free tables
    have absorbed from these very cases. It is not adjusted for the number of pairs.

    Parameters
    ----------
    model, data, sample_weight, **options
        As in `node_fit`.

    Returns
    -------
    pandas.DataFrame
        A row for each pair of observed nodes, worst first, with the two in alphabetical order:
        ``n_cases`` that show both, ``chi_squared``, ``df`` and ``p_value``. NaN means too few data.
    """
    answers = _counted_answers(model, data, sample_weight, options)
    return pair_tests(answers, answers.predictions(), cpds_of(model))


def pair_tests(answers: Answers, predictions: dict[int, Predicted], cpds: Any) -> pd.DataFrame:
    """Give `residual_dependence` for cases that all have weight, from their predictions."""
    observed, weights = _observed_in(answers), answers.cases.weights
    cards = answers.network.cards[observed]
    by_place = {place: predictions[n] for place, n in enumerate(observed) if n in predictions}
    starts = starts_of(cards)
    one_hot = _one_hot(by_place, starts, (len(weights), cards.sum()))
    n_cases = np.zeros((len(observed), len(observed)))
    tests = np.zeros((*n_cases.shape, 2))  # the statistic, and its degrees of freedom
    for place, (cases, states, chances) in by_place.items():
        findings = one_hot[cases]
        n_cases[place] = np.add.reduceat(weights[cases] @ findings, starts)
        by_finding = Residuals(states, chances, weights[cases]).summed(findings)
        shown_with = np.setdiff1d(np.flatnonzero(n_cases[place]), place)
        for card in np.unique(cards[shown_with]):
            others = shown_with[cards[shown_with] == card]
            splits = starts[others, None] + np.arange(card)
            tests[place, others] = differences_between(by_finding, splits, cards[place])
    if len(observed) <= _FEW_NODES and (nuisance := Nuisance.of(answers, cpds)):
        _adjust_pairs(nuisance, tests, observed)
    first, second = np.triu_indices(len(observed), 1)
    directions = np.stack([tests[first, second], tests[second, first]])
    n_tested = np.count_nonzero(directions[..., 1], axis=0)
    statistic, df = directions.sum(axis=0).T / np.maximum(n_tested, 1)
    logs = ChiSquare(statistic, df).log_p()
    names = flat_index(answers.network.nodes[node] for node in observed)
    columns = {
        "n_cases": n_cases[first, second],
        "chi_squared": np.where(df > 0, statistic, np.nan),
        "df": df,
        "p_value": np.exp(logs),
    }
    index = pd.MultiIndex([names, names], [first, second], names=["first", "second"])
    return _worst_first(pd.DataFrame(columns, index), logs)


def _adjust_pairs(nuisance: Nuisance, tests: Array, observed: list[int]) -> None:
    """Put C(alpha) in place of each ordered pair's statistic and degrees of freedom."""
    for place, node in enumerate(observed):
        own, residuals = nuisance.features(node)
        for other in np.flatnonzero(tests[place, :, 1]):
            groups = nuisance.groups(observed[other])
            levels = (groups[..., None] * own[:, None, : residuals.n_states]).reshape(len(own), -1)
            if found := nuisance.tests([own * groups.any(axis=1, keepdims=True), levels]):
                tests[place, other] = found[1]


def _counted_answers(
    model: DiscreteBayesianNetwork, data: Any, sample_weight: Any, options: dict[str, Any]
) -> Answers:
    check_static(model, "A test of misfit")
    if options.pop("sampling", None) or has_fractions(sample_weight):
        raise InputError(
            "A test of misfit needs independent cases, so it takes no Sampling design and no fractions "
            "in sample_weight. Under a design, use link_tests on a fit with sampling=Sampling(...). "
            "If the weights do count cases, give them as a column NumCases."
        )
    frame = as_frame(data)
    weights = case_weights(model, frame, sample_weight, signed=False)
    answers = answers_for(model, frame, EngineOptions.checked(**options), weights, model.latents)
    return replace(answers, cases=answers.cases.with_weight())


def _observed_in(answers: Answers) -> list[int]:
    return sorted(answers.observed(), key=lambda node: str(answers.network.nodes[node]))


def _one_hot(
    by_place: dict[int, Predicted], starts: Array, shape: tuple[int, int]
) -> sparse.csr_array:
    """Mark the sure findings, as cases by the states of all the observed nodes."""
    cells = [[found.cases, starts[place] + found.states] for place, found in by_place.items()]
    cases, states = np.hstack([np.zeros((2, 0), dtype=int), *cells])
    return sparse.csr_array((np.ones(len(cases)), (cases, states)), shape)


def _worst_first(frame: pd.DataFrame, log_p_values: Any) -> pd.DataFrame:
    # Rounded, so that ties keep their alphabetical order.
    return frame.iloc[np.argsort(np.round(log_p_values, 8), kind="stable")]
