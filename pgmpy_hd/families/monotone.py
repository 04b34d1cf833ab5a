"""A free table that rises with its parents."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.families.arguments import by_parent, in_order, reordered
from pgmpy_hd.families.binding import blaming
from pgmpy_hd.families.family import BuiltInFamily
from pgmpy_hd.families.isotonic import MonotoneTables
from pgmpy_hd.networks.order import Scales
from pgmpy_hd.tables.parametric_cpd import ParametricCPD
from pgmpy_hd.tables.shape import TableShape
from pgmpy_hd.tables.tabular import rows_of, shape_of

_SIGNS = {"rising": 1, "falling": -1, "free": 0}


@dataclass(frozen=True)
class MonotoneBinding:
    """A `Monotone` applied to one node."""

    family: "Monotone"
    cards: tuple[int, ...]
    signs: tuple[int, ...]
    cells: Array  # of the node's layout, in the one with all states lowest first


@dataclass(frozen=True, eq=False, repr=False)
class Monotone(BuiltInFamily):
    """A free table in which raising a parent never lowers P(state >= k), for any k.

    It has no named parameters, and takes its prior as a free table does. `to_cpd` gives a uniform
    table; to start from an expert's, name the node in an estimator's ``families``.

    Parameters
    ----------
    directions : dict or list, optional
        For each parent, "rising" (the default), "falling" or "free".
    highest_first
        See `Family`.
    """

    directions: Any = None

    def _signs(self, shape: TableShape) -> tuple[int, ...]:
        if isinstance(self.directions, Mapping | None):
            given = by_parent(self.directions, shape, "directions")
            names = [given.get(parent, "rising") for parent in shape.parents]
        else:
            names = in_order(self.directions, shape.parents, "directions", "parents")
        if not all(name in _SIGNS for name in names):
            raise InputError(
                f"directions must each be {listed(_SIGNS)}, not {shown(self.directions)}"
            )
        return tuple(_SIGNS[name] for name in names)

    def _unordered(self, shape: TableShape) -> set[Hashable]:
        return {p for p, sign in zip(shape.parents, self._signs(shape), strict=True) if not sign}

    def _constrain(self, shape: TableShape, scales: Scales) -> MonotoneBinding:
        with blaming(self, shape):
            if self.fixed or self.priors:
                raise InputError("it has no named parameters for fixed or priors")
            family, ranked = self._ranked(shape, scales)
            cells = shape.cells_in(ranked, "The table")
            return MonotoneBinding(family, shape.cards, self._signs(shape), cells)

    def _build(self, shape: TableShape, scales: Scales) -> ParametricCPD:
        uniform = np.full((shape.n_rows, len(shape.states)), 1 / len(shape.states))
        return ParametricCPD._built(self._constrain(shape, scales).family, shape, uniform)

    def _fit_counts(self, cpd: ParametricCPD, counts: Array) -> ParametricCPD:
        shape, rows = shape_of(cpd), rows_of(cpd)
        binding = self._constrain(shape, Scales())
        posterior = counts if cpd._experience is None else counts + cpd._experience[:, None] * rows
        ranked = np.argsort(binding.cells, axis=None).reshape(1, *rows.shape)
        tables = MonotoneTables(binding.cards, binding.signs)
        fitted = tables.fit(posterior.ravel()[ranked], rows.ravel()[ranked]).ravel()[binding.cells]
        return ParametricCPD._built(self, shape, fitted, posterior.sum(axis=1))

    def _moved(self, old: TableShape, new: TableShape) -> Self:
        return self._changed(directions=reordered(self.directions, old.parents, new.parents))
