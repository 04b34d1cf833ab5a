"""What an estimator keeps of a fit, and where each node's numbers lie in it. It holds no cases."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.arrays import Array
from pgmpy_hd.families.slots import Slot
from pgmpy_hd.learning.family_part import FamilyPart
from pgmpy_hd.learning.problem import Problem
from pgmpy_hd.networks.nodes import node_list


@dataclass(frozen=True)
class Place:
    """Where a learned node lies within its block."""

    block: int
    cells: Array  # rows by states
    values: Array  # its family's parameters, or else its cells
    slots: list[Slot] | None  # of a family with named parameters
    tied_with: int  # the number of other nodes
    first: bool  # of its tied group


@dataclass(frozen=True)
class Fit:
    problem: Problem
    structure: DiscreteBayesianNetwork  # without tables
    values: Array
    counts: Array
    unsettled: Array  # by node: whether its counts are expected ones

    def number(self, node: Hashable) -> int:
        node_list(self.structure, [node], "node")
        return self.problem.network.number[node]

    @cached_property
    def tables(self) -> Array:
        return self.problem.parameters.tables(self.values)

    @cached_property
    def start_tables(self) -> Array:
        return self.problem.parameters.tables(self.problem.parameters.start)

    @cached_property
    def places(self) -> dict[int, Place]:
        """Give the place of each learned node, in the model's order."""
        places = {}
        for block, part in enumerate(self.problem.parts):
            for position, group in enumerate(part.groups):
                for member in group:
                    values, slots = member.cells.ravel(), None
                    if isinstance(part, FamilyPart):
                        slots = part.bindings[member.node].slots
                        values = position * len(slots) + np.arange(len(slots))
                    places[member.node] = Place(
                        block, member.cells, values, slots, len(group) - 1, member is group[0]
                    )
        return dict(sorted(places.items()))

    def block(self, place: Place) -> Any:
        return self.problem.parameters.blocks[place.block]

    def own(self, values: Array, place: Place) -> Array:
        """Give the part of a vector of values that belongs to a place's block."""
        return self.problem.parameters.split(values)[place.block]

    def prior_alphas(self, node: int) -> Array:
        """Give a node's pseudo-counts as rows by states; none if it is held."""
        place = self.places.get(node)
        return (
            self.block(place).alphas[place.cells] if place else 0 * self.problem.tables[node].rows
        )

    @cached_property
    def pooled_counts(self) -> list[Array]:
        return self.problem.parameters.pool(self.counts)

    def free_parameters(self) -> list[tuple[int, Place, Array, list[str]]]:
        """List, tied nodes once, each node with the places and the labels of its free parameters.

        A distribution's last probability follows from the others, and is left out.
        """
        result = []
        for node, place in self.places.items():
            if place.slots is None:
                shape = self.problem.network.shapes[node]
                chosen = (
                    np.arange(place.cells.size).reshape(place.cells.shape)[:, :-1].ravel().tolist()
                )
                labels = [shape.cell_name(cell) for cell in chosen]
            else:
                chosen = sorted(self.block(place).batch.coordinates.named)
                labels = [place.slots[i].label for i in chosen]
            if place.first and chosen:
                result.append((node, place, place.values[chosen], labels))
        return result
