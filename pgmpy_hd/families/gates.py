"""Noisy gates for a node with two states: NoisyOr, NoisyAnd, DINA and DINO."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from pgmpy_hd.arrays import LOG_ZERO, Array, ratio, safe_log
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.families.arguments import by_parent, like, per_parent, probability, reordered
from pgmpy_hd.families.binding import Binding
from pgmpy_hd.families.family import BuiltInFamily
from pgmpy_hd.families.kernel import Kernel, log_one_minus_exp
from pgmpy_hd.families.parameter import Parameter
from pgmpy_hd.tables.labels import Labels
from pgmpy_hd.tables.shape import TableShape

_NEAR_BOUND = 1e-12  # a probability of exactly 0 or 1 could never move again


class _Gate(BuiltInFamily):
    thresholds: Any
    _over_parents: ClassVar[str | None] = None  # the argument with a value for each parent

    def _least_ranks(self, ranked: TableShape) -> tuple[int, ...]:
        """Give the rank from which each parent is present."""
        if len(ranked.states) != 2:
            raise InputError(f"the node needs two states, not [{listed(ranked.states)}]")
        thresholds, ranks = by_parent(self.thresholds, ranked, "thresholds"), []
        for parent, states in ranked.parents.items():
            rank = Labels(states).find(thresholds.get(parent, states[-1]))
            if rank is None:
                raise InputError(
                    f"thresholds gives {shown(thresholds[parent])} for {shown(parent)}, "
                    f"whose states are [{listed(states)}]"
                )
            ranks.append(rank)
        return tuple(ranks)

    def _with_estimates(self, binding: Binding, values: Array) -> Self:
        estimates = binding.arguments(values)
        if name := self._over_parents:
            estimates[name] = like(getattr(self, name), binding.ranked.parents, estimates[name])
        return self._changed(**estimates)

    def _moved(self, old: TableShape, new: TableShape) -> Self:
        if name := self._over_parents:
            return self._changed(**{name: reordered(getattr(self, name), old.parents, new.parents)})
        return self


@dataclass(frozen=True, eq=False, repr=False)
class NoisyOr(_Gate):
    """Each present parent, and a leak, may turn the node to its higher state.

    Parameters
    ----------
    strengths : float, list or dict, optional
        For each parent, the chance that it alone does so. A single number is shared.
    leak : float, optional
        The chance with no parent present. For none, use ``leak=0, fixed=["leak"]``.
    thresholds : dict, optional
        From a parent to the state at or above which it is present. Default: its highest.
    highest_first, fixed, priors
        See `Family`.
    """

    strengths: Any = None
    leak: float | None = None
    thresholds: Any = None
    _over_parents: ClassVar = "strengths"

    def parameters(self, shape: TableShape) -> Mapping[str, Parameter]:
        """Declare the parameters for one node; see `Family.parameters`."""
        return {
            "strengths": per_parent(self.strengths, shape, "strengths", 0.7),
            "leak": probability(self.leak, "leak", 0.05),
        }

    def _kernel(self, binding: Binding) -> Kernel:
        return _ProductKernel(self._least_ranks(binding.ranked), conjunctive=False)


@dataclass(frozen=True, eq=False, repr=False)
class NoisyAnd(_Gate):
    """The node reaches its higher state if it gets past every absent parent, and does not slip.

    Parameters
    ----------
    bypass : float, list or dict, optional
        For each parent, the chance of getting past its absence. A single number is shared.
    slip : float, optional
        The chance of the lower state with every parent present.
    thresholds : dict, optional
        From a parent to the state at or above which it is present. Default: its highest.
    highest_first, fixed, priors
        See `Family`.
    """

    bypass: Any = None
    slip: float | None = None
    thresholds: Any = None
    _over_parents: ClassVar = "bypass"

    def parameters(self, shape: TableShape) -> Mapping[str, Parameter]:
        """Declare the parameters for one node; see `Family.parameters`."""
        return {
            "bypass": per_parent(self.bypass, shape, "bypass", 0.3),
            "slip": probability(self.slip, "slip", 0.05),
        }

    def _kernel(self, binding: Binding) -> Kernel:
        return _ProductKernel(self._least_ranks(binding.ranked), conjunctive=True)


@dataclass(frozen=True, eq=False, repr=False)
class _GuessAndSlip(_Gate):
    guess: float | None = None
    slip: float | None = None
    thresholds: Any = None

    def parameters(self, shape: TableShape) -> Mapping[str, Parameter]:
        """Declare the parameters for one node; see `Family.parameters`."""
        return {name: probability(getattr(self, name), name, 0.2) for name in ("guess", "slip")}

    def _kernel(self, binding: Binding) -> Kernel:
        return _GuessAndSlipKernel(self._least_ranks(binding.ranked), isinstance(self, DINA))


class DINA(_GuessAndSlip):
    """The higher state has the chance ``1 - slip`` if all parents are present, and else ``guess``.

    Parameters
    ----------
    guess, slip : float, optional
    thresholds : dict, optional
        From a parent to the state at or above which it is present. Default: its highest.
    highest_first, fixed, priors
        See `Family`.
    """


class DINO(_GuessAndSlip):
    """The higher state has the chance ``1 - slip`` if any parent is present, and else ``guess``.

    Parameters
    ----------
    guess, slip : float, optional
    thresholds : dict, optional
        From a parent to the state at or above which it is present. Default: its highest.
    highest_first, fixed, priors
        See `Family`.
    """


@dataclass(frozen=True)
class _ProductKernel(Kernel):
    """One state's probability is a product: the lower's for an OR, the higher's for an AND."""

    least_ranks: tuple[int, ...]
    conjunctive: bool

    def log_tables(self, values: Array, ranks: Array, softness: float = 0.0) -> Array:
        return self._logs(safe_log(self._factors(values)) @ self._powers(values, ranks).T)

    def scores(self, values: Array, ranks: Array, softness: float = 0.0) -> tuple[Array, Array]:
        factors, powers = self._factors(values), self._powers(values, ranks)
        log_product = safe_log(factors) @ powers.T
        signs = np.where(self._complemented(values), -1.0, 1.0)
        by_value = powers * ratio(signs, factors)[:, None]
        odds = ratio(np.exp(log_product), -np.expm1(log_product))
        slopes = np.stack([by_value, -odds[..., None] * by_value], axis=2)
        return self._logs(log_product), slopes[:, :, ::-1] if self.conjunctive else slopes

    def _logs(self, log_product: Array) -> Array:
        logs = np.stack([np.maximum(log_product, LOG_ZERO), log_one_minus_exp(log_product)], axis=2)
        return logs[..., ::-1] if self.conjunctive else logs

    def _complemented(self, values: Array) -> Array:
        return np.append(np.full(values.shape[1] - 1, not self.conjunctive), True)

    def _factors(self, values: Array) -> Array:
        return np.where(self._complemented(values), 1 - values, values)

    def _powers(self, values: Array, ranks: Array) -> Array:
        """Give how often each factor enters each row."""
        active = (ranks >= self.least_ranks) != self.conjunctive
        shared = values.shape[1] == 2
        return np.column_stack([active.sum(axis=1) if shared else active, np.ones(len(ranks))])


@dataclass(frozen=True)
class _GuessAndSlipKernel(Kernel):
    least_ranks: tuple[int, ...]
    conjunctive: bool

    def log_tables(self, values: Array, ranks: Array, softness: float = 0.0) -> Array:
        return safe_log(self._two_rows(values))[:, self._able(ranks)]

    def scores(self, values: Array, ranks: Array, softness: float = 0.0) -> tuple[Array, Array]:
        changes = np.array([[[-1.0, 0], [1, 0]], [[0, 1], [0, -1]]])
        slopes = ratio(changes, self._two_rows(values)[..., None])
        return self.log_tables(values, ranks), slopes[:, self._able(ranks)]

    def closed_form(self, values: Array, counts: Array, ranks: Array) -> Array:
        pooled = np.eye(2)[self._able(ranks)].T @ counts
        estimates = ratio(pooled[:, [0, 1], [1, 0]], pooled.sum(axis=2), values)
        return np.clip(estimates, _NEAR_BOUND, 1 - _NEAR_BOUND)

    def _two_rows(self, values: Array) -> Array:
        return (values[:, [0, 0, 1, 1]] * [-1, 1, 1, -1] + [1, 0, 0, 1]).reshape(-1, 2, 2)

    def _able(self, ranks: Array) -> Array:
        present = ranks >= self.least_ranks
        return (present.all(axis=1) if self.conjunctive else present.any(axis=1)).astype(int)
