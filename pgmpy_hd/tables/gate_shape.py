"""Noisy gates (Pearl 1988; Diez 1993): their formula, and the labels of one that has no table.

The state of each parent, and a leak, draws a level on its own, by a distribution called a *term*.
The node takes the highest level that any draws. With levels in that rising order,

    F(l) = P(node <= l | parents) = product over the terms in force of P(term <= l),
    P(node = l | parents) = F(l) - F(l - 1).
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import LOG_ZERO, Array, safe_log, spans_of
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.tables.shape import States, TableShape, flat_index, is_too_large, too_large

MAX_GATE_PARENTS = 1000
_CHEAP_CELLS = 2**13  # a fit by such a table takes as long as by terms, on 1,000 cases or 20,000
_LEAK = "(leak)"


def log_at_most(terms: Array) -> Array:
    """Give log P(term <= l), which add up to log F(l), from chances of the shape (..., levels)."""
    above = np.zeros(terms.shape)
    above[..., :-1] = terms[..., :0:-1].cumsum(axis=-1)[..., ::-1]
    logs = safe_log(terms.cumsum(axis=-1))
    return np.log1p(-above, out=logs, where=above < 0.5)  # keeps the digits of a weak term


def share_at_level(at_most: Array, below: Array) -> Array:
    """Give P(node = l) / F(l), from log F(l) and log F(l - 1)."""
    return -np.expm1(np.minimum(below - at_most, 0))


def log_levels(at_most: Array) -> Array:
    """Give log P(node = l) from log F(l), both of the shape (..., levels)."""
    logs = at_most.copy()
    logs[..., 1:] += safe_log(share_at_level(at_most[..., 1:], at_most[..., :-1]))
    return np.maximum(logs, LOG_ZERO, out=logs)


@dataclass(frozen=True)
class Gate:
    """How a gate's terms combine: the node takes the last of its ``rising`` states that any draws."""

    rising: States
    idle: Mapping[Hashable, States]  # by parent: the states that always draw the first


@dataclass(frozen=True)
class GateShape(TableShape):
    """Its rows are the gate's terms: one for each state of each parent, and last the leak."""

    is_whole: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if len(self.parents) > MAX_GATE_PARENTS:
            raise InputError(
                f"{shown(self.variable)} has {len(self.parents):,} parents; the limit for a noisy "
                f"gate is {MAX_GATE_PARENTS:,}."
            )

    def check_whole(self) -> None:
        if is_too_large(self.cards):
            raise too_large(self.variable, self.cards, is_gate=True)
        raise InputError(
            f"This needs the whole table of {shown(self.variable)}, a gate that goes by its terms "
            "as that is far quicker. Give the model the table before any fit, with "
            "model.add_cpds(family.to_cpd(...).expanded())."
        )

    @cached_property
    def spans(self) -> dict[Hashable, slice]:
        """The rows of each parent."""
        return dict(zip(self.parents, spans_of(list(self.cards[:-1])), strict=True))

    @property
    def n_rows(self) -> int:
        return sum(self.cards[:-1]) + 1

    @cached_property
    def ranks(self) -> Array:
        """The number of each term, as a single column."""
        return np.arange(self.n_rows)[:, None]

    @cached_property
    def _terms(self) -> list[tuple[Hashable, Hashable]]:
        causes = [(parent, state) for parent, states in self.parents.items() for state in states]
        return [*causes, (_LEAK, "")]

    def row_name(self, row: int) -> str:
        parent, state = self._terms[row]
        return "the leak alone" if row == self.n_rows - 1 else f"{parent}={state} alone"

    def row_index(self) -> pd.Index:
        levels = [flat_index(labels) for labels in zip(*self._terms, strict=True)]
        return pd.MultiIndex.from_arrays(levels, names=["parent", "state"])

    def cells_by_state(self, node: Hashable) -> Array:
        cells = np.arange(self.n_cells).reshape(self.n_rows, -1)
        return cells.T if node == self.variable else cells[self.spans[node]]

    def _cells_in(self, other: TableShape, what: str) -> Array:
        assert isinstance(other, GateShape)
        rows = [
            other.spans[parent].start + place
            for parent in self.parents
            for place in self._match(parent, other.parents[parent], what)
        ]
        columns = self._match(self.variable, other.states, what)
        return np.add.outer(np.array([*rows, len(rows)]) * len(columns), columns)

    def _row_order(self, index: pd.Index, what: str) -> Array:
        if len(index) == self.n_rows and index.nlevels == 2 and index.is_unique:
            order = index.get_indexer(self.row_index())
            if (order >= 0).all():
                return order
        raise InputError(
            f"{what} needs a row for each of the gate's terms, indexed by (parent, state), and "
            f"one for {shown(self._terms[-1])}."
        )


def is_costly(cards: Sequence[int]) -> bool:
    """Say whether a gate is better off with its terms than with a table."""
    return math.prod(cards) > _CHEAP_CELLS or is_too_large(cards)


def gate_shape(
    variable: Hashable, states: States, parents: Mapping[Hashable, States], whole: bool = False
) -> TableShape:
    """Give the shape of a gate's table or of its terms: the cheaper, or the ``whole`` if it fits."""
    by_terms = (is_too_large if whole else is_costly)([*map(len, parents.values()), len(states)])
    return (GateShape if by_terms else TableShape)(variable, states, parents)
