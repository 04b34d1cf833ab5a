"""The DiBello-Dirichlet family: each row lies between a master's and a novice's."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pgmpy_hd.arrays import Array, ratio, safe_log
from pgmpy_hd.errors import InputError
from pgmpy_hd.families.arguments import distribution, geometric, like, per_parent
from pgmpy_hd.families.declared import fixed_values
from pgmpy_hd.families.dibello.rules import Rule, checked_rule, combine, is_kinked, is_offset
from pgmpy_hd.families.dibello.thetas import BoundWithThetas, Thetas, thetas_by_row
from pgmpy_hd.families.family import BuiltInFamily
from pgmpy_hd.families.parameter import Parameter
from pgmpy_hd.learning.parametric.formula import Formula
from pgmpy_hd.tables.shape import TableShape


class _BoundMixture(BoundWithThetas):
    over_parents = ("weights",)

    @cached_property
    def formula(self) -> Formula:
        return _MixingFormula(self.family.rule, self.ranked_thetas, len(self.ranked.states))

    def as_given(self, estimates: dict[str, Any]) -> dict[str, Any]:
        return super().as_given(estimates) | {
            name: like(getattr(self.family, name), self.ranked.states[::-1], estimates[name])
            for name in ("master", "novice")
        }


@dataclass(frozen=True, eq=False, repr=False)
class DiBelloDirichlet(BuiltInFamily):
    """Rows that mix a master's and a novice's distribution, by a rule's result scaled to [0, 1].

    Parameters
    ----------
    rule : str or callable, default "compensatory"
        As in `DiBello`, with the weights as alphas and a beta of 0.
    weights : float, list or dict, optional
        One for each parent; a single one for an offset rule. Only their ratios matter, so the
        first is held unless `fixed` names another.
    master, novice : list or dict, optional
        Distributions over the node's states; a list runs from the highest down.
    thetas : dict, optional
        As in `DiBello`.
    highest_first, fixed, priors
        See `Family`.
    """

    rule: Any = "compensatory"
    weights: Any = None
    master: Any = None
    novice: Any = None
    thetas: Any = None
    _bound_as = _BoundMixture

    def parameters(self, shape: TableShape) -> Mapping[str, Parameter]:
        """Declare the parameters for one node; see `Family.parameters`."""
        if shape.n_rows < 2:
            raise InputError("the node needs a parent with at least two states")
        given = self.weights
        if is_offset(checked_rule(self.rule)):
            if np.size(given) != 1 or (isinstance(given, Mapping) and len(given) > 1):
                raise InputError("an offset rule takes a single number as weights")
            given = 1.0 if given is None else np.ravel(given)[0]
        weights = per_parent(given, shape, "weights", 1.0, upper=np.inf)
        if not np.all(weights.value):
            raise InputError("weights must be above 0")
        if not callable(self.rule) and not fixed_values("weights", weights, self.fixed):
            first = np.arange(np.size(weights.value)).reshape(np.shape(weights.value)) == 0
            weights = replace(weights, redundant=first)
        n_states = len(shape.states)
        return {
            "weights": weights,
            "master": distribution(self.master, shape, "master", geometric(n_states, 3)),
            "novice": distribution(self.novice, shape, "novice", geometric(n_states, 1 / 3)),
        }


@dataclass(frozen=True)
class _MixingFormula(Formula):
    """row = m master + (1 - m) novice, with m = (eta - min eta) / (max eta - min eta) over the rows.

    The values are the weights, and then both distributions from the highest state down.
    """

    rule: Rule
    thetas: Thetas
    n_states: int

    @property
    def kinked(self) -> bool:
        return is_kinked(self.rule) and not is_offset(self.rule) and len(self.thetas) > 1

    def log_tables(self, values: Array, ranks: Array, softness: float = 0.0) -> Array:
        return safe_log(self._mixed(values, self._mastery(values, ranks, softness)[0]))

    def scores(
        self, values: Array, ranks: Array, softness: float = 0.0
    ) -> tuple[Array, Array] | None:
        if callable(self.rule):
            return None
        weights, master, novice = self._split(values)
        mastery, by_ln_weight = self._mastery(values, ranks, softness)
        if weights.shape[1] == 1:
            by_ln_weight = by_ln_weight.sum(axis=2, keepdims=True)
        gap = (master - novice)[:, None, :, None]
        by_weight = (by_ln_weight / weights[:, None])[:, :, None] * gap
        same_state, share = np.eye(self.n_states)[::-1], mastery[..., None, None]
        by_value = np.concatenate([by_weight, share * same_state, (1 - share) * same_state], axis=3)
        tables = self._mixed(values, mastery)
        return safe_log(tables), ratio(by_value, tables[..., None])

    def _split(self, values: Array) -> tuple[Array, Array, Array]:
        """Give the weights, and the two distributions from the lowest state up."""
        weights, master, novice = np.split(values, [-2 * self.n_states, -self.n_states], axis=1)
        return weights, master[:, ::-1], novice[:, ::-1]

    def _mixed(self, values: Array, mastery: Array) -> Array:
        _, master, novice = self._split(values)
        return mastery[..., None] * master[:, None] + (1 - mastery[..., None]) * novice[:, None]

    def _mastery(self, values: Array, ranks: Array, softness: float) -> tuple[Array, Array]:
        """Give eta scaled to [0, 1] over all rows, and its derivatives by the log weights."""
        thetas = np.vstack([thetas_by_row(self.thetas, ranks), self._candidate_extremes()])
        weights, n = self._split(values)[0], len(ranks)
        if not is_offset(self.rule):
            weights = np.broadcast_to(weights, (len(values), len(self.thetas)))
        eta, by_alpha, _ = combine(self.rule, thetas, weights, np.zeros((len(values), 1)), softness)
        low = eta[:, n:].min(axis=1, keepdims=True)
        span = eta[:, n:].max(axis=1, keepdims=True) - low
        mastery = ratio(eta[:, :n] - low, span, 0.5)
        lowest, highest = by_alpha[:, -2:-1], by_alpha[:, -1:]
        change = by_alpha[:, :n] - lowest - mastery[..., None] * (highest - lowest)
        return mastery, ratio(change, span[..., None])

    def _candidate_extremes(self) -> Array:
        """The built-in rules rise with every theta; a user's rule may peak in any row."""
        if callable(self.rule):
            return np.stack(np.meshgrid(*self.thetas), axis=-1).reshape(-1, len(self.thetas))
        return np.array([list(map(min, self.thetas)), list(map(max, self.thetas))])
