"""Between a family's parameters as they are named and a scale without constraints."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from pgmpy_hd.arrays import Array

_EDGE = 27.0  # on the free scale: a probability stays about 2e-12 from 0 and 1
_FAR = 1e6


@dataclass(frozen=True)
class Coordinates:
    """Bounded numbers go by logits or logarithms, and distributions by logs of ratios to their last."""

    lower: tuple[float, ...]
    upper: tuple[float, ...]
    scalars: tuple[int, ...]  # the free parameters that stand alone
    simplexes: tuple[tuple[int, ...], ...]  # the free parts of distributions

    @cached_property
    def named(self) -> list[int]:
        """The parameter that each free coordinate stands for."""
        return [*self.scalars, *(i for group in self.simplexes for i in group[:-1])]

    @cached_property
    def movable(self) -> Array:
        """A mark for each parameter that is not held."""
        marks = np.zeros(len(self.lower), dtype=bool)
        marks[[*self.scalars, *(i for group in self.simplexes for i in group)]] = True
        return marks

    @cached_property
    def _bounded(self) -> list[tuple[int, int, float, float]]:
        bounds = [(j, i, self.lower[i], self.upper[i]) for j, i in enumerate(self.scalars)]
        return [bound for bound in bounds if bound[2] > -np.inf or bound[3] < np.inf]

    @cached_property
    def _groups(self) -> list[tuple[slice, list[int]]]:
        groups, start = [], len(self.scalars)
        for group in self.simplexes:
            groups.append((slice(start, start := start + len(group) - 1), list(group)))
        return groups

    @cached_property
    def _limits(self) -> Array:
        limits = np.full(len(self.named), _EDGE)
        limits[: len(self.scalars)] = _FAR
        limits[[j for j, *_ in self._bounded]] = _EDGE
        return limits

    def free(self, values: Array) -> Array:
        free = values[:, self.named]
        for j, i, lower, upper in self._bounded:
            above = _log(values[:, i] - lower) if lower > -np.inf else 0
            below = _log(upper - values[:, i]) if upper < np.inf else 0
            free[:, j] = above - below
        for span, group in self._groups:
            logs = _log(values[:, group])
            free[:, span] = logs[:, :-1] - logs[:, -1:]
        return free

    def values(self, free: Array, template: Array) -> Array:
        """Map back; the held parameters come from ``template``."""
        values = template.copy()
        scalars = np.clip(free, -self._limits, self._limits)
        values[:, self.named] = scalars
        for j, i, lower, upper in self._bounded:
            if lower == -np.inf:
                values[:, i] = upper - np.exp(-scalars[:, j])
            elif upper == np.inf:
                values[:, i] = lower + np.exp(scalars[:, j])
            else:
                values[:, i] = lower + (upper - lower) * expit(scalars[:, j])
        for span, group in self._groups:
            logs = np.column_stack([free[:, span], np.zeros(len(free))])
            shares = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -_EDGE))
            mass = template[:, group].sum(axis=1, keepdims=True)
            values[:, group] = mass * shares / shares.sum(axis=1, keepdims=True)
        return values

    def jacobian(self, values: Array) -> Array:
        """Give nodes by parameters by free coordinates."""
        slopes = np.zeros((*values.shape, len(self.named)))
        slopes[:, self.scalars, range(len(self.scalars))] = 1
        for j, i, lower, upper in self._bounded:
            above = values[:, i] - lower if lower > -np.inf else 1
            below = upper - values[:, i] if upper < np.inf else 1
            slopes[:, i, j] = above * below / (upper - lower if upper - lower < np.inf else 1)
        for span, group in self._groups:
            own = values[:, group]
            shares = own / own.sum(axis=1, keepdims=True)
            slopes[:, group, span] = (
                own[:, :, None] * (np.eye(len(group)) - shares[:, None])[..., :-1]
            )
        return slopes

    def log_volume(self, values: Array) -> tuple[Array, Array]:
        """Give the log-determinant of the map, up to a constant, and its gradient on the free scale."""
        total, gradient = np.zeros(len(values)), np.zeros((len(values), len(self.named)))
        for j, i, lower, upper in self._bounded:
            if lower > -np.inf:
                total += _log(values[:, i] - lower)
                gradient[:, j] += (upper - values[:, i]) / (upper - lower) if upper < np.inf else 1
            if upper < np.inf:
                total += _log(upper - values[:, i])
                gradient[:, j] -= (values[:, i] - lower) / (upper - lower) if lower > -np.inf else 1
        for span, group in self._groups:
            own = values[:, group]
            total += _log(own).sum(axis=1)
            gradient[:, span] = 1 - len(group) * own[:, :-1] / own.sum(axis=1, keepdims=True)
        return total, gradient

    def room(self, values: Array) -> Array:
        """Give each parameter's distance to its nearer bound, or 1 if it has none."""
        room = np.minimum(values - self.lower, self.upper - values)
        return np.where(np.isfinite(room), room, 1.0)

    def restrained(self, proposal: Array, plain: Array) -> Array:
        """Let a proposal use up at most nine tenths of the way from ``plain`` to a bound."""
        low = plain - 0.9 * (plain - np.array(self.lower))
        high = plain + 0.9 * (np.array(self.upper) - plain)
        return self.values(self.free(np.clip(proposal, low, high)), plain)


def _log(values: Array) -> Array:
    return np.log(np.maximum(values, 1e-300))
