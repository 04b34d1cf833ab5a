"""Testing a network with cases whose outcome is known."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.files.reader import as_frame
from pgmpy_hd.cases.weights import case_weights
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.estimators.answering import answers_for, check_static
from pgmpy_hd.inference.engine import EngineOptions
from pgmpy_hd.networks.nodes import node_list
from pgmpy_hd.tables.shape import States, flat_index


class Predictions(NamedTuple):
    """A node's beliefs, shaped (cases, states), beside each case's actual state and its weight."""

    states: States
    beliefs: Array
    actual: Array
    weights: Array

    @classmethod
    def pooled(cls, parts: Iterable["Predictions"]) -> "Predictions":
        states, *arrays = zip(*parts, strict=True)
        return cls(states[0], *map(np.concatenate, arrays))

    def by_case(self) -> dict[str, Array]:
        """Give the scoring rules: -ln p, Brier's 1 - 2 p + q, and the spherical p / sqrt(q).

        Here p is the belief in the actual state, and q the sum of the squares of all beliefs.
        """
        _, beliefs, actual, _ = self
        hit, squares = beliefs[np.arange(len(actual)), actual], (beliefs**2).sum(axis=1)
        with np.errstate(divide="ignore"):
            return {
                "error_rate": beliefs.argmax(axis=1) != actual,
                "log_loss": -np.log(hit),
                "brier": 1 - 2 * hit + squares,
                "spherical": hit / np.sqrt(squares),
            }

    def scores(self) -> dict[str, float]:
        means = {name: np.average(s, weights=self.weights) for name, s in self.by_case().items()}
        return {"cases": self.weights.sum(), **means}

    def confusion(self) -> pd.DataFrame:
        counts = np.zeros((len(self.states), len(self.states)))
        np.add.at(counts, (self.actual, self.beliefs.argmax(axis=1)), self.weights)
        axes = (flat_index(self.states, name) for name in ("actual", "predicted"))
        return pd.DataFrame(counts, *axes)


def prediction_scores(
    model: DiscreteBayesianNetwork, data: Any, nodes: Any, sample_weight: Any = None, **options: Any
) -> pd.DataFrame:
    """Predict nodes from the other columns and score the predictions, as Netica's "test with cases".

    Parameters
    ----------
    model : pgmpy.models.DiscreteBayesianNetwork
    data : pandas.DataFrame or path
        Held-out cases. One without a definite value for a node does not count for it.
    nodes : list
        The targets. None of them is used to predict another, and neither is a latent node.
    sample_weight : array-like, optional
        A ``NumCases`` column multiplies it.
    **options
        For `BatchVariableElimination`.

    Returns
    -------
    pandas.DataFrame
        A row per node: ``cases``, ``error_rate``, ``log_loss`` (natural), ``brier`` (summed over
        the states, 0 to 2) and ``spherical`` (1 is best).
    """
    check_static(model, "prediction_scores")
    names = node_list(model, nodes, "nodes")
    rows = [found.scores() for found in _tested(model, data, names, sample_weight, options)]
    columns = ["cases", "error_rate", "log_loss", "brier", "spherical"]
    return pd.DataFrame(rows, flat_index(names, "node"), columns)


def confusion_matrix(
    model: DiscreteBayesianNetwork,
    data: Any,
    node: Hashable,
    sample_weight: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """Count the cases by a node's actual state and the state that the other columns make most probable.

    Parameters
    ----------
    model, data, sample_weight, **options
        As in `prediction_scores`.
    node : hashable

    Returns
    -------
    pandas.DataFrame
        Actual states by predicted ones.
    """
    check_static(model, "confusion_matrix")
    (found,) = _tested(model, data, node_list(model, [node], "node"), sample_weight, options)
    return found.confusion()


def predict_nodes(
    model: DiscreteBayesianNetwork,
    data: Any,
    names: list[Hashable],
    sample_weight: Any,
    options: dict[str, Any],
) -> Iterator[Predictions]:
    """Predict each node without the columns of any of them, in the cases that show its state."""
    frame = as_frame(data)
    weights = case_weights(model, frame, sample_weight, signed=False)
    latents = model.latents - set(names)
    answers = answers_for(model, frame, EngineOptions.checked(**options), ignored=latents)
    network, targets = answers.network, [answers.network.number[node] for node in names]
    blind = answers.without(*targets)
    beliefs = blind.beliefs(targets) if len(frame) else [np.zeros(0)] * len(names)
    for node, node_beliefs in zip(names, beliefs, strict=True):
        actual = answers.cases.of_node(network.number[node])
        known = (actual >= 0) & (weights > 0)
        yield Predictions(network.states[node], node_beliefs[known], actual[known], weights[known])


def _tested(model: Any, data: Any, names: list[Hashable], *more: Any) -> Iterator[Predictions]:
    for node, found in zip(names, predict_nodes(model, data, names, *more), strict=True):
        check_testable(node, len(found.actual))
        yield found


def check_testable(node: Hashable, n_cases: int) -> None:
    if not n_cases:
        raise InputError(
            f"No case shows the state of {shown(node)}, so there is nothing to test against."
        )
