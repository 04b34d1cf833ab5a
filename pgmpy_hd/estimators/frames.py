"""Answers as DataFrames, on the index of their cases."""

from collections.abc import Callable, Hashable

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.estimators.answering import AnyAnswers
from pgmpy_hd.tables.shape import flat_index


def belief_array(
    answers: AnyAnswers, names: list[Hashable], beliefs: Callable[[list[int]], list[Array]]
) -> Array:
    """Call a method of ``answers`` for some nodes; shape (cases, the states of all these nodes)."""
    nodes, n_cases = [answers.network.number[name] for name in names], len(answers.cases)
    if not (n_cases and nodes):
        return np.zeros((n_cases, answers.network.cards[nodes].sum()))
    return np.hstack(beliefs(nodes))


def belief_frame(
    answers: AnyAnswers, names: list[Hashable], beliefs: Callable[[list[int]], list[Array]]
) -> pd.DataFrame:
    """Give `belief_array` the columns (node, state)."""
    states = answers.network.states
    levels = [
        flat_index(name for name in names for _ in states[name]),
        flat_index(state for name in names for state in states[name]),
    ]
    columns = pd.MultiIndex.from_arrays(levels, names=["node", "state"])
    values = belief_array(answers, names, beliefs)
    return pd.DataFrame(values, answers.cases.labels, columns, copy=False)


def completed(
    answers: AnyAnswers, names: list[Hashable], rng: np.random.Generator | None
) -> pd.DataFrame:
    """Give some nodes' states in a joint draw for each case; without ``rng``, in its most probable."""
    network, cases = answers.network, answers.cases
    codes = cases.codes
    if len(cases):
        codes = answers.drawn(rng) if rng else answers.most_probable()
    columns = [flat_index(network.states[n]).take(codes[network.number[n]]).array for n in names]
    return pd.DataFrame(dict(enumerate(columns)), cases.labels).set_axis(flat_index(names), axis=1)
