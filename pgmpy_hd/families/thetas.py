"""The effective thetas of a parent's states."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from pgmpy.factors.discrete import TabularCPD
from scipy.special import ndtri

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import shown
from pgmpy_hd.families.arguments import by_parent, in_order, number, reordered
from pgmpy_hd.networks.order import Scales
from pgmpy_hd.tables.parametric_cpd import family_of
from pgmpy_hd.tables.shape import TableShape
from pgmpy_hd.tables.tabular import shape_of

Thetas = tuple[tuple[float, ...], ...]  # for each parent, from its lowest state up


def thetas_by_row(thetas: Thetas, ranks: Array) -> Array:
    result = np.empty(ranks.shape)
    for parent, own in enumerate(thetas):
        result[:, parent] = np.take(own, ranks[:, parent])
    return result


class ThetaFamily:
    """The handling of ``thetas`` that the DiBello families share.

    While a family is bound its thetas are mappings by state, so that no order can mislead them.
    """

    thetas: Any
    _changed: Any

    def _unordered(self, shape: TableShape) -> set[Hashable]:
        return set(self.thetas or {})

    def _with_levels(self, shape: TableShape, scales: Scales) -> Any:
        levels = {p: scales.levels[p] for p in shape.parents if p in scales.levels}
        thetas = {}
        for parent, given in {**levels, **by_parent(self.thetas, shape, "thetas")}.items():
            name, states = f"thetas[{shown(parent)}]", shape.parents[parent]
            values = [number(value, name) for value in in_order(given, states, name, "states")]
            thetas[parent] = dict(zip(states, values, strict=True))
        return self._changed(thetas=thetas or None)

    def _ranked_thetas(self, ranked: TableShape) -> Thetas:
        result = []
        for parent, states in ranked.parents.items():
            if parent in (self.thetas or {}):
                result.append(tuple(self.thetas[parent][state] for state in states))
            else:
                result.append(tuple(ndtri((np.arange(len(states)) + 0.5) / len(states)).tolist()))
        return tuple(result)

    def _listed_thetas(self) -> Any:
        return self.thetas and {parent: list(own.values()) for parent, own in self.thetas.items()}

    def _moved_thetas(self, old: TableShape, new: TableShape) -> Mapping[Hashable, Any] | None:
        return self.thetas and {
            parent: reordered(own, old.parents[parent], new.parents[parent])
            for parent, own in self.thetas.items()
        }


def shared_thetas(node: Hashable, cpds: Iterable[TabularCPD]) -> dict[Hashable, float] | None:
    """Give a node's theta by state, if its children have thetas for it and agree on them."""
    found = []
    for cpd in cpds:
        if node in cpd.variables[1:] and isinstance(family_of(cpd), ThetaFamily):
            binding = family_of(cpd)._bind(shape_of(cpd), Scales())
            parents = binding.ranked.parents
            thetas = binding.family._ranked_thetas(binding.ranked)[list(parents).index(node)]
            found.append(dict(zip(parents[node], thetas, strict=True)))
    return found[0] if found and all(own == found[0] for own in found) else None
