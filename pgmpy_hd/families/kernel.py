"""The arithmetic of a family, for many nodes at once.

``values`` is nodes by parameters. ``ranks`` is rows by parents, 0 standing for a parent's lowest
state. Tables are nodes by rows by states, the lowest first. Nodes with equal kernels share a batch.
"""

from collections.abc import Callable

import numpy as np

from pgmpy_hd.arrays import IMPOSSIBLE, Array, safe_log

_STEP = 1e-6


class Kernel:
    """Gives tables, and by default their derivatives by central differences."""

    @property
    def kinked(self) -> bool:
        """Whether it takes a min or a max, which ``softness`` rounds off."""
        return False

    @property
    def can_cross(self) -> bool:
        """Whether some values empty a state, so that fits must keep away from them."""
        return False

    def log_tables(self, values: Array, ranks: Array, softness: float = 0.0) -> Array:
        raise NotImplementedError

    def scores(
        self, values: Array, ranks: Array, softness: float = 0.0
    ) -> tuple[Array, Array] | None:
        """Give the log tables and their exact derivatives, on a last axis, if these are known."""
        return None

    def closed_form(self, values: Array, counts: Array, ranks: Array) -> Array | None:
        """Give the maximum of each parameter on its own, if there is a formula for it."""
        return None


class UserKernel(Kernel):
    """Calls a user's function for the whole table of each node."""

    def __init__(self, table: Callable[[Array], Array], cards: tuple[int, ...]) -> None:
        self._table, self._cards = table, cards

    def log_tables(self, values: Array, ranks: Array, softness: float = 0.0) -> Array:
        rows = np.ravel_multi_index(tuple(ranks.T), self._cards) if self._cards else [0]
        with np.errstate(all="ignore"):  # a trial step may overflow; it is then rejected
            return safe_log(np.stack([self._table(own)[rows] for own in values]))


def differences(log_tables: Callable[[Array], Array], free: Array) -> Array:
    """Differentiate log tables by each free coordinate."""
    slopes = []
    for step in _STEP * np.eye(free.shape[1]):
        above, below = log_tables(free + step), log_tables(free - step)
        slopes.append(np.where(np.minimum(above, below) > IMPOSSIBLE, above - below, 0))
    return np.stack(slopes, axis=-1) / (2 * _STEP)


def log_one_minus_exp(logs: Array) -> Array:
    """Give log(1 - exp(x)) without losing a small difference from 1."""
    return safe_log(-np.expm1(logs))
