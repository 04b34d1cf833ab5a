"""The arithmetic of a family, for many nodes at once.

``values`` is nodes by parameters. ``ranks`` is rows by parents, 0 standing for a parent's lowest
state. Tables are nodes by rows by states, the lowest first.
"""

from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple, Self

import numpy as np

from pgmpy_hd.arrays import IMPOSSIBLE, Array, safe_log
from pgmpy_hd.learning.parametric.bijector import Transform

_STEP = 1e-6  # near the cube root of a float's precision, as central differences like


class Chained(NamedTuple):
    """Log tables that depend on the values only through predictors: design @ placing[a] @ values."""

    logs: Array
    by_predictor: Array  # their derivatives: (nodes, predictors, rows, states)
    design: Array  # (rows, terms)
    placing: Array  # (predictors, terms, parameters)


class Formula:
    """Gives tables, and by default their derivatives by central differences."""

    # Of the coordinates in one scoring step. A logit that moves further leaves the quadratic model.
    max_step: ClassVar[float] = 2.0

    @classmethod
    def joined(cls, formulas: Sequence[Self]) -> Self:
        """Give the formula of a batch, from those of its nodes. Mostly they are all equal."""
        return formulas[0]

    def of_nodes(self, nodes: Array) -> Self:
        """Give the formula for values that have a row for just these nodes of a batch."""
        return self

    @property
    def kinked(self) -> bool:
        """Whether it takes a min or a max, which ``softness`` rounds off."""
        return False

    @property
    def can_cross(self) -> bool:
        """Whether some values empty a state, so that fits must keep away from them."""
        return False

    def uncrossed(self, values: Array, ranks: Array) -> Array:
        """Mark the nodes whose values empty no state."""
        return self.log_tables(values, ranks).min(axis=(1, 2)) > IMPOSSIBLE

    def standardized(self, transform: Transform) -> Transform:
        """Give the transform in whose coordinates the units of the parents' values do not show."""
        return transform

    def log_tables(self, values: Array, ranks: Array, softness: float = 0.0) -> Array:
        raise NotImplementedError

    def scores(
        self, values: Array, ranks: Array, softness: float = 0.0
    ) -> tuple[Array, Array] | None:
        """Give the log tables and their exact derivatives, on a last axis, if these are known."""
        return None

    @property
    def is_chained(self) -> bool:
        """Whether it has so many rows that derivatives should go by `chained_scores`."""
        return False

    def chained_scores(self, values: Array, ranks: Array) -> Chained:
        raise NotImplementedError

    def tallies(self, values: Array, counts: Array, ranks: Array) -> tuple[Array, Array] | None:
        """Give the counts of each value and of its complement, if every cell is just one of those."""
        return None

    def closed_form(self, values: Array, counts: Array, ranks: Array) -> Array | None:
        """Give the maximum of each parameter on its own, if there is a formula for it."""
        return None


def differences(log_tables: Callable[[Array], Array], coordinates: Array) -> Array:
    """Differentiate log tables by each coordinate."""
    columns = []
    for step in _STEP * np.eye(coordinates.shape[1]):
        above, below = log_tables(coordinates + step), log_tables(coordinates - step)
        columns.append(np.where(np.minimum(above, below) > IMPOSSIBLE, above - below, 0))
    return np.stack(columns, axis=-1) / (2 * _STEP)


def log_one_minus_exp(logs: Array) -> Array:
    """Give log(1 - exp(x)) without losing a small difference from 1."""
    return safe_log(-np.expm1(logs))
