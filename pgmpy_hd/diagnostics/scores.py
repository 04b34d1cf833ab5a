"""Scoring cases, and how reliable those scores are."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.cases.files.reader import as_frame
from pgmpy_hd.cases.weights import case_weights
from pgmpy_hd.checks import interval_level
from pgmpy_hd.errors import Advice, InputError, listed, shown
from pgmpy_hd.estimators.answering import check_static
from pgmpy_hd.estimators.batch_inference import BatchVariableElimination
from pgmpy_hd.estimators.quantities import Quantity
from pgmpy_hd.networks.cpds import declared_states
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.networks.nodes import node_list
from pgmpy_hd.sequences.template import template_of
from pgmpy_hd.tables.shape import flat_index


def score_cases(
    model: DiscreteBayesianNetwork,
    data: Any,
    nodes: Any,
    predict: bool = False,
    level: float | None = None,
    given: str = "all",
    **options: Any,
) -> pd.DataFrame:
    """Give each case's beliefs, with its most probable state and its expected value.

    Parameters
    ----------
    model : pgmpy.models.DiscreteBayesianNetwork or DynamicBayesianNetwork
        With a dynamic network, the data are sequences, and the result has a row for each slice.
    data : pandas.DataFrame or path
    nodes : list
    predict : bool, default False
        Ignore the columns of `nodes` themselves.
    level : float, optional
        Such as 0.95. Adds the ``sd``, the ``median``, and the ``lower`` and ``upper`` end of the
        central interval. An end that falls in an unbounded bin is that bin's end, so it may be
        infinite. A trait on a grid gets the figures of a fine grid.
    given : {"all", "so_far", "before"}, default "all"
        For sequences: smooth, filter or forecast, as in `BatchVariableElimination.beliefs`.
    **options
        For `BatchVariableElimination`.

    Returns
    -------
    pandas.DataFrame
        As `BatchVariableElimination.beliefs`, with two more columns for each node: ``most_probable``
        and ``expected_value``. A state stands for its value, the mean of its bin (see `NodeInfo`), or
        the number that it spells. Failing these it stands for the effective theta that the node's
        `DiBello` children give it; if they give none or differ, the numbers are NaN.

    Raises
    ------
    InputError
        If a trait's grid is too coarse even to interpolate. The message names the grid needed.

    Notes
    -----
    A trait on a grid is scored by a cubic spline through its log belief. A node is such a trait if
    it has the normal link and 5 points or more, and is latent or has values that are not whole.
    With any other table it needs 11 evenly spaced points or more, must be latent, and must have
    such values or only children with families. Other numbers are discrete.
    """
    engine, template = BatchVariableElimination(model, **options), template_of(model)
    tail = None if level is None else (1 - interval_level(level)) / 2
    shares = () if tail is None else (0.5, tail, 1 - tail)
    names, columns, labels = node_list(template.named, nodes, "nodes"), [], []
    frame = engine.beliefs(data, names, predict, given)
    network = FlatNetwork(template.model, declared_states(template.model))
    first = {name: template.nodes([name])[0] for name in names}  # of a name's slices
    ends = np.cumsum([len(network.states[first[node]]) for node in names], dtype=int)
    for node, beliefs in zip(names, np.split(frame.to_numpy(), ends, axis=1), strict=False):
        states = network.states[first[node]]
        quantity = Quantity.of(template.model, network, first[node])
        mean, *spread = quantity.summary(beliefs, shares)
        likeliest = flat_index(states)[beliefs.argmax(axis=1)].array
        scores = {"most_probable": likeliest, "expected_value": mean}
        if shares:
            scores.update(zip(("sd", "median", "lower", "upper"), spread, strict=True))
            if clashes := [state for state in states if state in scores]:
                raise InputError(
                    f"The states {listed(clashes)} of {shown(node)} would share their columns' names "
                    "with the scores. Rename them, or leave",
                    Advice("level out.", "--sd and --interval out."),
                )
        columns += [*beliefs.T, *scores.values()]
        labels += [(node, label) for label in (*states, *scores)]
    levels = [flat_index(label[axis] for label in labels) for axis in (0, 1)]
    result = pd.DataFrame(dict(enumerate(columns)), frame.index)
    return result.set_axis(pd.MultiIndex.from_arrays(levels, names=frame.columns.names), axis=1)


def reliability(
    model: DiscreteBayesianNetwork,
    data: Any,
    node: Hashable,
    sample_weight: Any = None,
    **options: Any,
) -> pd.Series:
    """Say how well the other columns measure a node, in these cases.

    The figures take the network to be true, and have no p-value.

    Parameters
    ----------
    model : pgmpy.models.DiscreteBayesianNetwork
    data : pandas.DataFrame or path
        The node's own column is ignored.
    node : hashable
    sample_weight : array-like, optional
        A ``NumCases`` column multiplies it.
    **options
        For `BatchVariableElimination`.

    Returns
    -------
    pandas.Series
        ``reliability``, the empirical reliability of the expected values (Adams 2005): their sample
        variance, over that plus the mean posterior variance. It is NaN for three or more states
        that stand for no numbers (see `score_cases`). ``accuracy``, the expected share of cases
        whose most probable state is their true one, and ``kappa``, Cohen's correction of
        that for chance; both from the expected accuracy matrix (Almond and others 2015).
    """
    check_static(model, "reliability")
    frame, names = as_frame(data), node_list(model, [node], "node")
    weights = case_weights(model, frame, sample_weight, signed=False)
    if np.count_nonzero(weights) < 2 and weights.sum() < 2:
        raise InputError("reliability needs at least two cases.")
    engine = BatchVariableElimination(model, **options)
    beliefs = engine.beliefs(frame[weights > 0], names, predict=True).to_numpy()
    weights, n_states = weights[weights > 0], beliefs.shape[1]
    quantity = Quantity.of(model, FlatNetwork(model, declared_states(model)), node)
    if n_states == 2 and not quantity.is_known:  # any two numbers give the same reliability
        quantity = Quantity.at(np.arange(2.0))
    # Weights count cases, unless they sum to fewer than there are rows.
    n_cases, (means, sds) = max(weights.sum(), len(weights)), quantity.summary(beliefs)
    spread = np.average((means - np.average(means, weights=weights)) ** 2, weights=weights)
    between = spread * n_cases / (n_cases - 1)
    within = np.average(sds**2, weights=weights)
    accuracy = np.average(beliefs.max(axis=1), weights=weights)
    classified = np.bincount(beliefs.argmax(axis=1), weights, n_states) / weights.sum()
    chance = classified @ np.average(beliefs, axis=0, weights=weights)
    with np.errstate(invalid="ignore"):  # a node that cannot vary has neither figure
        figures = between / (between + within), accuracy, (accuracy - chance) / (1 - chance)
    return pd.Series(figures, ["reliability", "accuracy", "kappa"], name=node)
