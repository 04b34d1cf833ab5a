"""Noisy gates for a node with two states: NoisyOr, NoisyAnd, DINA and DINO.

See Pearl (1988) for the first two, Junker and Sijtsma (2001) and Templin and Henson (2006) for the others.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pgmpy_hd.arrays import LOG_ZERO, Array, ratio, safe_log
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.families.arguments import by_parent, per_parent, probability
from pgmpy_hd.families.bound import BoundByFormula
from pgmpy_hd.families.family import BuiltInFamily
from pgmpy_hd.families.gates.terms import NEAR_BOUND, BoundNoisyGate, Term
from pgmpy_hd.families.parameter import Parameter
from pgmpy_hd.learning.parametric.formula import Formula, log_one_minus_exp
from pgmpy_hd.tables.labels import Labels
from pgmpy_hd.tables.shape import TableShape


def _least_ranks(bound: BoundByFormula) -> tuple[int, ...]:
    """Give the rank from which each parent is present."""
    ranked = bound.ranked
    if len(ranked.states) != 2:
        raise InputError(f"the node needs two states, not [{listed(ranked.states)}]")
    thresholds, ranks = by_parent(bound.family.thresholds, ranked, "thresholds"), []
    for parent, states in ranked.parents.items():
        rank = Labels(states).find(thresholds[parent]) if parent in thresholds else len(states) - 1
        if rank is None:
            raise InputError(
                f"thresholds gives {shown(thresholds[parent])} for {shown(parent)}, "
                f"whose states are [{listed(states)}]"
            )
        ranks.append(rank)
    return tuple(ranks)


class _BoundProduct(BoundNoisyGate):
    @property
    def over_parents(self) -> tuple[str, ...]:
        return ("bypass" if self.takes_lowest else "strengths",)

    @property
    def idle(self) -> float:
        return float(self.takes_lowest)

    def table_formula(self) -> Formula:
        return _ProductFormula(_least_ranks(self), self.takes_lowest)

    def terms(self) -> list[Term | None]:
        n_values, terms = len(self.vector.values), list[Term | None]()
        cards, shared = self.ranked.cards, n_values == 2  # one value for all parents, and the leak
        for place, least in enumerate(_least_ranks(self)):
            value = 0 if shared else place
            acts = [(rank >= least) != self.takes_lowest for rank in range(cards[place])]
            terms += [(n_values + value, value) if active else None for active in acts]
        leak = (2 * n_values - 1, n_values - 1)
        return [*terms, leak[::-1] if self.takes_lowest else leak]


class _BoundGuessAndSlip(BoundByFormula):
    @cached_property
    def formula(self) -> Formula:
        return _GuessAndSlipFormula(_least_ranks(self), self.family._takes_lowest)


@dataclass(frozen=True, eq=False, repr=False)
class NoisyOr(BuiltInFamily):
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
    _bound_as, _takes_lowest = _BoundProduct, False

    def parameters(self, shape: TableShape) -> Mapping[str, Parameter]:
        """Declare the parameters for one node; see `Family.parameters`."""
        return {
            "strengths": per_parent(self.strengths, shape, "strengths", 0.7),
            "leak": probability(self.leak, "leak", 0.05),
        }


@dataclass(frozen=True, eq=False, repr=False)
class NoisyAnd(BuiltInFamily):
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
    _bound_as, _takes_lowest = _BoundProduct, True

    def parameters(self, shape: TableShape) -> Mapping[str, Parameter]:
        """Declare the parameters for one node; see `Family.parameters`."""
        return {
            "bypass": per_parent(self.bypass, shape, "bypass", 0.3),
            "slip": probability(self.slip, "slip", 0.05),
        }


@dataclass(frozen=True, eq=False, repr=False)
class _GuessAndSlip(BuiltInFamily):
    guess: float | None = None
    slip: float | None = None
    thresholds: Any = None

    def parameters(self, shape: TableShape) -> Mapping[str, Parameter]:
        """Declare the parameters for one node; see `Family.parameters`."""
        return {name: probability(getattr(self, name), name, 0.2) for name in ("guess", "slip")}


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

    _bound_as, _takes_lowest = _BoundGuessAndSlip, True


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

    _bound_as, _takes_lowest = _BoundGuessAndSlip, False


@dataclass(frozen=True)
class _ProductFormula(Formula):
    """One state's probability is a product. The values are the parents', and last the leak or slip.

    OR:  P(lower) = (1 - leak) * product over the present parents of (1 - strength)
    AND: P(higher) = (1 - slip) * product over the absent parents of bypass
    """

    least_ranks: tuple[int, ...]
    conjunctive: bool

    def log_tables(self, values: Array, ranks: Array, softness: float = 0.0) -> Array:
        logs, active = safe_log(self._factors(values)), self._active(ranks)
        by_parent = np.broadcast_to(logs[:, :-1], (len(logs), active.shape[1]))
        # Unlike a matrix product, this makes no copy of the marks as floats.
        return self._logs(logs[:, -1:] + np.einsum("np,rp->nr", by_parent, active))

    def scores(self, values: Array, ranks: Array, softness: float = 0.0) -> tuple[Array, Array]:
        factors, powers = self._factors(values), self._powers(values, ranks)
        log_product = safe_log(factors) @ powers.T
        signs = np.where(self._complemented(values), -1.0, 1.0)
        by_value = powers * ratio(signs, factors)[:, None]
        odds = ratio(np.exp(log_product), -np.expm1(log_product))
        derivatives = np.stack([by_value, -odds[..., None] * by_value], axis=2)
        return self._logs(log_product), derivatives[:, :, ::-1] if self.conjunctive else derivatives

    def _logs(self, log_product: Array) -> Array:
        logs = np.stack([np.maximum(log_product, LOG_ZERO), log_one_minus_exp(log_product)], axis=2)
        return logs[..., ::-1] if self.conjunctive else logs

    def _complemented(self, values: Array) -> Array:
        return np.append(np.full(values.shape[1] - 1, not self.conjunctive), True)

    def _factors(self, values: Array) -> Array:
        return np.where(self._complemented(values), 1 - values, values)

    def _active(self, ranks: Array) -> Array:
        present = ranks >= np.array(self.least_ranks, dtype=ranks.dtype)
        return ~present if self.conjunctive else present

    def _powers(self, values: Array, ranks: Array) -> Array:
        """Give how often each factor enters each row."""
        active, shared = self._active(ranks), values.shape[1] == 2
        return np.column_stack([active.sum(axis=1) if shared else active, np.ones(len(ranks))])


@dataclass(frozen=True)
class _GuessAndSlipFormula(Formula):
    """P(higher) is 1 - slip with all parents present (any, unless ``conjunctive``), and else guess."""

    least_ranks: tuple[int, ...]
    conjunctive: bool

    def log_tables(self, values: Array, ranks: Array, softness: float = 0.0) -> Array:
        return safe_log(self._two_rows(values))[:, self._able(ranks)]

    def scores(self, values: Array, ranks: Array, softness: float = 0.0) -> tuple[Array, Array]:
        by_guess, by_slip = [[-1, 1], [0, 0]], [[0, 0], [1, -1]]  # of the two rows
        derivatives = ratio(np.dstack([by_guess, by_slip]), self._two_rows(values)[..., None])
        return self.log_tables(values, ranks), derivatives[:, self._able(ranks)]

    def closed_form(self, values: Array, counts: Array, ranks: Array) -> Array:
        pooled = np.eye(2)[self._able(ranks)].T @ counts
        guesses, slips = pooled[:, 0, 1], pooled[:, 1, 0]
        estimates = ratio(np.column_stack([guesses, slips]), pooled.sum(axis=2), values)
        return np.clip(estimates, NEAR_BOUND, 1 - NEAR_BOUND)

    def _two_rows(self, values: Array) -> Array:
        guess, slip = values.T
        return np.array([[1 - guess, guess], [slip, 1 - slip]]).transpose(2, 0, 1)

    def _able(self, ranks: Array) -> Array:
        present = ranks >= self.least_ranks
        return (present.all(axis=1) if self.conjunctive else present.any(axis=1)).astype(int)
