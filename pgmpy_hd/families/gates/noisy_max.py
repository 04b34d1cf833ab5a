"""The noisy-MAX (Henrion 1989; Diez 1993) and its mirror, for any number of ordered states."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pgmpy_hd.arrays import IMPOSSIBLE, LOG_ZERO, Array, ratio, safe_log, starts_of
from pgmpy_hd.errors import shown
from pgmpy_hd.families.arguments import by_parent, distribution, geometric, in_order, like
from pgmpy_hd.families.declared import as_floats
from pgmpy_hd.families.family import BuiltInFamily
from pgmpy_hd.families.gates.terms import BoundNoisyGate, Term
from pgmpy_hd.families.links import MAX_LOG_RATIO
from pgmpy_hd.families.parameter import BuiltInParameter, Parameter
from pgmpy_hd.learning.parametric.formula import Formula
from pgmpy_hd.networks.order import Scales
from pgmpy_hd.tables.gate_shape import log_levels
from pgmpy_hd.tables.shape import States, TableShape


class _BoundExtreme(BoundNoisyGate):
    def table_formula(self) -> Formula:
        return _MaxFormula(self.ranked.cards, self.takes_lowest)

    def terms(self) -> list[Term | None]:
        # The values list states and levels from the highest down.
        places = np.arange(len(self.vector.values)).reshape(-1, len(self.ranked.states))
        distributions = map(tuple, places[:, ::-1].tolist())
        terms: list[Term | None] = []
        for parent, active in self.family._active_states(self.ranked).items():
            by_state = {state: next(distributions) for state in active}
            terms += map(by_state.get, self.ranked.parents[parent])
        return [*terms, next(distributions)]

    def arguments_under(self, shape: TableShape, scales: Scales) -> dict[str, Any]:
        idle = np.eye(len(shape.states))[0 if self.takes_lowest else -1]
        new = {
            p: [idle] * (len(s) - 1)
            for p, s in shape.parents.items()
            if p not in self.shape.parents
        }
        kept = super().arguments_under(shape, scales).get("distributions", {})
        return {"distributions": kept | new or None}

    def as_given(self, estimates: dict[str, Any]) -> dict[str, Any]:
        rows, active = iter(estimates["distributions"]), self.family._active_states(self.ranked)
        return {
            "distributions": {p: {s: next(rows) for s in states} for p, states in active.items()},
            "leak": like(self.family.leak, self.ranked.states[::-1], estimates["leak"]),
        }


@dataclass(frozen=True, eq=False, repr=False)
class _NoisyExtreme(BuiltInFamily):
    distributions: Any = None
    leak: Any = None
    _takes_lowest: ClassVar[bool]
    _bound_as = _BoundExtreme

    def parameters(self, shape: TableShape) -> Mapping[str, Parameter]:
        """Declare the parameters for one node; see `Family.parameters`."""
        given, n_states = by_parent(self.distributions, shape, "distributions"), len(shape.states)
        sign = -1 if self._takes_lowest else 1
        rows, defaults, labels = [], [], []
        for parent, states in self._active_states(shape).items():
            name = f"distributions[{shown(parent)}]"
            entries = [None] * len(states)
            if parent in given:
                entries = in_order(given[parent], states, name, "states")
            for place, (state, entry) in enumerate(zip(states, entries, strict=True)):
                strength = place + 1 if self._takes_lowest else len(states) - place
                default = geometric(n_states, 2.0 ** (sign * strength / len(states)))
                rows.append(as_floats(distribution(entry, shape, name, default).value, name))
                defaults.append(default)
                labels += [f"{parent}={state}, {level}" for level in shape.states[::-1]]
        values, default = (np.reshape(lists, (-1, n_states)) for lists in (rows, defaults))
        return {
            "distributions": BuiltInParameter(values, 0, 1, True, labels, default, bool(given)),
            "leak": distribution(self.leak, shape, "leak", geometric(n_states, 10.0**-sign)),
        }

    def _active_states(self, ranked: TableShape) -> dict[Hashable, States]:
        """Give, from the highest down, the states in which each parent draws a level."""
        idle = slice(1, None) if self._takes_lowest else slice(None, -1)
        return {parent: states[::-1][idle] for parent, states in ranked.parents.items()}


class NoisyMax(_NoisyExtreme):
    """Each parent above its lowest state, and a leak, draws a level; the node is the highest.

    Parameters
    ----------
    distributions : dict, optional
        From a parent to a mapping from each of its states but the lowest to a distribution over
        the node's states. A distribution is a list from the highest state down, or a mapping.
    leak : list or dict, optional
        The distribution with every parent at its lowest.
    highest_first, fixed, priors
        See `Family`.
    """

    _takes_lowest = False


class NoisyMin(_NoisyExtreme):
    """Each parent below its highest state, and a leak, draws a level; the node is the lowest.

    Parameters
    ----------
    distributions : dict, optional
        From a parent to a mapping from each of its states but the highest to a distribution over
        the node's states. A distribution is a list from the highest state down, or a mapping.
    leak : list or dict, optional
        The distribution with every parent at its highest.
    highest_first, fixed, priors
        See `Family`.
    """

    _takes_lowest = True


@dataclass(frozen=True)
class _MaxFormula(Formula):
    """The whole table, by the formula in `tables.gate_shape`. A noisy-MIN is ``mirrored``."""

    cards: tuple[int, ...]
    mirrored: bool

    def log_tables(self, values: Array, ranks: Array, softness: float = 0.0) -> Array:
        logs = self._parts(values, self._active(ranks))[0]
        return logs[..., ::-1] if self.mirrored else logs

    def scores(self, values: Array, ranks: Array, softness: float = 0.0) -> tuple[Array, Array]:
        active = self._active(ranks)
        logs, log_products, cumulative = self._parts(values, active)
        # By nodes, the result's level, the term and the term's level.
        reach = ratio(np.tri(self.cards[-1])[:, None], cumulative.mT[..., None])
        by_product = active[:, None, :, None] * reach[:, None]
        shares = np.exp(np.minimum(log_products - logs, MAX_LOG_RATIO)) * (logs > IMPOSSIBLE)
        derivatives = shares[..., None, None] * by_product
        below = np.maximum(shares - 1, 0)  # F(l - 1) / P(l), as `shares` is F(l) / P(l)
        derivatives[:, :, 1:] -= below[:, :, 1:, None, None] * by_product[:, :, :-1]
        if self.mirrored:
            return logs[..., ::-1], derivatives[:, :, ::-1].reshape(*logs.shape, -1)
        return logs, derivatives[..., ::-1].reshape(*logs.shape, -1)

    def _parts(self, values: Array, active: Array) -> tuple[Array, Array, Array]:
        """Give the log tables, their log cumulative sums and those of the terms, idle level first."""
        terms = values.reshape(len(values), -1, self.cards[-1])
        cumulative = np.cumsum(terms if self.mirrored else terms[..., ::-1], axis=2)
        log_products = np.maximum(active @ safe_log(cumulative), LOG_ZERO)
        return log_levels(log_products), log_products, cumulative

    def _active(self, ranks: Array) -> Array:
        """Mark, for each row, the distributions that draw a level. The leak is the last."""
        sizes = np.array(self.cards[:-1], dtype=int) - 1
        places = sizes - ranks - self.mirrored
        rows, parents = ((places >= 0) & (places < sizes)).nonzero()
        active = np.zeros((len(ranks), sizes.sum() + 1))
        active[rows, starts_of(sizes)[parents] + places[rows, parents]] = 1
        active[:, -1] = 1
        return active
