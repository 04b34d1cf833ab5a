"""The moments of a network's findings, up to the fourth.

An *indicator* x[u] is 1 if a node has a certain state. A *margin* is x[u] x[v] for u <= v, which for
u = v is x[u] itself. Margins are numbered as the lower triangle of a matrix, row by row.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import sparse

from pgmpy_hd.arrays import Array, slabs
from pgmpy_hd.cases.coded import MISSING, Cases
from pgmpy_hd.inference.answers import Answers
from pgmpy_hd.inference.elimination.factors import chances_given_parents

_MAX_CLASSES = 2**15  # joint states of the nodes that have children
_CACHED = 2**18  # entries at a time: 2 MB


@dataclass(frozen=True)
class Indicators:
    """Those of one node lie together. One more, at the position -1, is always 1."""

    nodes: Array
    states: Array

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def margins(self) -> Array:
        """u and v: (2, margins)."""
        return np.array(np.tril_indices(len(self))[::-1])

    def can_hold(self, first: Array | int, second: Array | int) -> Array:
        """Mark the pairs that are not two states of one node."""
        return (self.nodes[first] != self.nodes[second]) | (first == second)

    def as_cases(self, answers: Answers, held: Array) -> Answers:
        """Make a case of each column of indicators, in which just these hold."""
        codes = np.full((len(answers.network.nodes), held.shape[1]), MISSING, np.int16)
        for row in held:
            (cases,) = (row >= 0).nonzero()
            codes[self.nodes[row[cases]], cases] = self.states[row[cases]]
        return replace(answers, cases=Cases.of_codes(codes))


class Moments(Protocol):
    def __call__(self, pairs: Array, third: int, fourths: Array) -> Array:
        """Give E[x[u] x[v] x[third] x[z]] for each column (u, v) and each z: (pairs, fourths).

        The four belong to distinct nodes, or are -1.
        """


@dataclass(frozen=True)
class Mixture:
    """Nodes that are independent within each of some classes."""

    weights: Array  # (classes,)
    chances: Array  # (indicators + 1, classes)

    def __call__(self, pairs: Array, third: int, fourths: Array) -> Array:
        chances, result = self.chances, np.zeros((pairs.shape[1], len(fourths)))
        for classes in slabs(len(self.weights), len(chances), _CACHED):
            some = chances[:, classes]
            right = (some[fourths] * (some[third] * self.weights[classes])).T
            for run in slabs(len(result), some.shape[1], _CACHED):
                result[run] += (some[pairs[0, run]] * some[pairs[1, run]]) @ right
        return result


@dataclass(frozen=True)
class Eliminated:
    """Any network: the probability of three findings, times the beliefs that they give."""

    answers: Answers
    indicators: Indicators

    def __call__(self, pairs: Array, third: int, fourths: Array) -> Array:
        held = np.vstack([pairs, np.full(pairs.shape[1], third)])
        chances = np.exp(self.indicators.as_cases(self.answers, held).log_likelihoods())
        result, possible = np.outer(chances, fourths < 0), chances > 0
        nodes, states = self.indicators.nodes[fourths], self.indicators.states[fourths]
        if (targets := np.unique(nodes[fourths >= 0]).tolist()) and possible.any():
            found = self.indicators.as_cases(self.answers, held[:, possible]).beliefs(targets)
            beliefs = dict(zip(targets, found, strict=True))
            for z in np.flatnonzero(fourths >= 0):
                result[possible, z] = chances[possible] * beliefs[nodes[z]][:, states[z]]
        return result


def model_moments(answers: Answers, indicators: Indicators) -> Moments:
    """Enumerate the nodes that have children, given which all are independent, unless too many."""
    network, tables = answers.network, np.exp(answers.log_tables)
    inner = [node for node, children in enumerate(network.children) if children]
    if (n_classes := math.prod(network.cards[inner].tolist())) > _MAX_CLASSES:
        return Eliminated(answers, indicators)
    states, classes = np.zeros((len(network.nodes), n_classes), dtype=int), np.arange(n_classes)
    rest = classes
    for node in inner:
        rest, states[node] = np.divmod(rest, network.cards[node])
    weights, chances = np.ones(n_classes), np.ones((len(indicators) + 1, n_classes))
    for node in {*inner, *indicators.nodes.tolist()}:
        rows = chances_given_parents(network, tables, node, states)
        (own,) = (indicators.nodes == node).nonzero()
        if network.children[node]:
            weights *= rows[classes, states[node]]
            chances[own] = indicators.states[own, None] == states[node]
        else:
            chances[own] = rows.T[indicators.states[own]]
    return Mixture(weights, chances)


def means_and_jacobian(
    answers: Answers, indicators: Indicators, jacobian: sparse.csr_array
) -> tuple[Array, Array]:
    """Give each margin's probability, and its derivatives by the coordinates of ``jacobian``."""
    margins = indicators.margins
    means = np.exp(indicators.as_cases(answers, margins).log_likelihoods())
    means *= indicators.can_hold(*margins)
    derivatives, possible = np.zeros((len(means), jacobian.shape[1])), means > 0
    if derivatives[possible].size:
        derivatives[possible] = indicators.as_cases(answers, margins[:, possible]).case_scores(
            jacobian
        )
    return means, derivatives * means[:, None]


def covariance(indicators: Indicators, means: Array, model: Moments, shown: Mixture) -> Array:
    """Give the lower triangle of the covariance of the margins' counts: (margins, margins).

    For margins a and b it is N[a, b] (E[a b] - E[a] E[b]), where N[a, b] cases show both. ``shown``
    has a class for each pattern of gaps, so its moments are these numbers. Each u <= v <= w <= z is
    computed once, and fills the three ways of pairing them.
    """
    n, result = len(indicators), np.zeros((len(means), len(means)))
    number = np.zeros((n, n), dtype=int)
    number[tuple(indicators.margins)] = np.arange(len(means))
    for w in range(n):
        (u, v), z = indicators.margins[:, : number[w, w] + 1], np.arange(w, n)
        distinct = np.array([np.where(u == v, -1, u), np.where(v == w, -1, v)])
        fourths = np.where(z == w, -1, z)
        rows, columns = (
            indicators.can_hold(u, v) & indicators.can_hold(v, w),
            indicators.can_hold(w, z),
        )
        moments, counts = np.zeros((len(u), len(z))), shown(distinct, w, fourths)
        moments[np.ix_(rows, columns)] = model(distinct[:, rows], w, fourths[columns])
        for last, others in (
            (number[w, z][None], number[u, v]),
            *((number[one, w:], number[other, w]) for one, other in ((u, v), (v, u))),
        ):
            rest = others[:, None]
            values = counts * (moments - means[last] * means[rest])
            places = np.maximum(last, rest) * len(means) + np.minimum(last, rest)
            result.reshape(-1)[places] = values
    return result
