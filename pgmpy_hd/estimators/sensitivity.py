"""Sensitivity to findings: what each node would tell of a target, from their joint beliefs."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from scipy.special import rel_entr

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.estimators.quantities import Quantity
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.tables.labels import Labels
from pgmpy_hd.tables.shape import States, flat_index

CENTIBANS = 100 / np.log(10)  # in one natural unit of log odds


def ranking(
    model: DiscreteBayesianNetwork,
    network: FlatNetwork,
    target: Hashable,
    others: list[int],
    prior: Array,
    joints: Array,
    hypothesis: Any,
) -> pd.DataFrame:
    """``joints`` has the shape (the target's states, the states of all the ``others``).

    Each figure is a sum over a node's states e: of P(e) KL(P(target | e), P(target)), of
    P(e) (E[target | e] - E[target])^2, and of P(e | H) log(P(e | H) / P(e | not H)).
    """
    chances = joints.sum(axis=0)
    posteriors = ratio(joints, chances)
    bits = chances * rel_entr(posteriors, prior[:, None]).sum(axis=0) / np.log(2)
    terms = {"mutual_information": bits}
    if (quantity := Quantity.of(model, network, target)).is_known:
        if quantity.grid:
            quantity.grid.check_sums(prior)
        deviations = quantity.values - prior @ quantity.values
        terms["variance_reduction"] = chances * (deviations @ posteriors) ** 2
    if hypothesis is not None:
        held = hypothesis_mask(hypothesis, target, network.states[target])
        if not (prior[held].any() and prior[~held].any()):
            raise InputError(
                "The hypothesis is already certain or ruled out, so no finding weighs on it."
            )
        if_true, if_false = (joints[rows].sum(axis=0) / prior[rows].sum() for rows in (held, ~held))
        terms["weight_of_evidence"] = CENTIBANS * rel_entr(if_true, if_false)
    owners = np.arange(len(others)).repeat(network.cards[others])
    columns = {name: np.maximum(np.bincount(owners, own), 0.0) for name, own in terms.items()}
    frame = pd.DataFrame(columns, flat_index((network.nodes[node] for node in others), "node"))
    return frame.sort_values("mutual_information", ascending=False, kind="stable")


def hypothesis_mask(hypothesis: Any, target: Hashable, states: States) -> Array:
    """Mark the states that a hypothesis names."""
    single = isinstance(hypothesis, str) or not isinstance(hypothesis, Iterable)
    single = single or (isinstance(hypothesis, tuple) and hypothesis in states)
    held, labels = np.zeros(len(states), dtype=bool), Labels(states)
    for state in [hypothesis] if single else hypothesis:
        if (place := labels.find(state)) is None:
            raise InputError(
                f"hypothesis names {shown(state)}, but the states of {shown(target)} are [{listed(states)}]."
            )
        held[place] = True
    if held.all() or not held.any():
        raise InputError(
            f"hypothesis must list some of the states of {shown(target)}, but not all."
        )
    return held
