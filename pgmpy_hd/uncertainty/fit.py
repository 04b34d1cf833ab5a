"""What an estimator keeps of a fit, and where each node's numbers lie in it. It holds no cases."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.arrays import Array
from pgmpy_hd.inference.engine import Engine
from pgmpy_hd.learning.coordinates import Coordinates
from pgmpy_hd.learning.layout import Place
from pgmpy_hd.learning.problem import Problem
from pgmpy_hd.networks.nodes import node_list
from pgmpy_hd.networks.structure import copy_structure
from pgmpy_hd.tables.parametric_cpd import bound_of
from pgmpy_hd.uncertainty.sampling import Sample

NEGLIGIBLE_CASES = 1e-3  # cases; a parameter that rests on fewer is on a boundary
Columns = dict[str, Array]
LazyEngine = Callable[[], Engine]  # called only if the cases are needed


@dataclass(frozen=True)
class Fit:
    problem: Problem
    structure: DiscreteBayesianNetwork  # without tables
    values: Array
    counts: Array  # of its own cases
    unsettled: Array  # by node: whether its counts are expected ones
    sample: Sample
    nicknames: dict[Hashable, Hashable] | None = None  # see `Template.nicknames`

    def number(self, node: Hashable) -> int:
        if self.nicknames and isinstance(node, Hashable):
            node = self.nicknames.get(node, node)
        node_list(self.structure, [node], "node")
        return self.problem.network.number[node]

    def model_with(self, cpds: Iterable[Any]) -> DiscreteBayesianNetwork:
        """Give a copy of the structure with these tables."""
        model = copy_structure(self.structure, type(self.structure)())
        model.cpds = list(cpds)
        return model

    def check_intervals(self, nodes: Iterable[int]) -> None:
        """Refuse where nothing says how many independent cases these tables rest on."""
        self.sample.check_counted()
        self.problem.batches.check_intervals(nodes)

    @cached_property
    def tables(self) -> Array:
        return self.problem.parameters.tables(self.values)

    @cached_property
    def all_counts(self) -> Array:
        """With those by which the cases of earlier batches have moved."""
        parameters = self.problem.parameters
        if not parameters.carried:
            return self.counts
        return self.counts + parameters.carried.counts(parameters.evaluate(self.values)[0])

    @cached_property
    def posterior_alphas(self) -> Array:
        """The prior's alphas plus `all_counts`, for the blocks' cells."""
        return self.problem.parameters.alphas + self.problem.parameters.pooled(self.all_counts)

    @cached_property
    def start_tables(self) -> Array:
        return self.problem.parameters.tables(self.problem.parameters.start)

    @property
    def places(self) -> dict[int, Place]:
        return self.problem.parameters.places

    def interior(self, negligible: float, still: list[Array] | None = None) -> Coordinates:
        """Give coordinates that move the cells with more cases than that, but none marked ``still``."""
        parameters = self.problem.parameters
        marks = [
            (np.exp(block.evaluate(values)[0]) > 0) & (block.alphas + counts > negligible)
            for block, values, counts in parameters.by_block(self.values, self.all_counts)
        ]
        if still:
            marks = [own & ~others for own, others in zip(marks, still, strict=True)]
        return parameters.coordinates(self.values, marks)

    def family(self, node: int) -> Any:
        """Give a node's bound family, whether it is learned or held; None for a free table."""
        place = self.places.get(node)
        return place.member.family if place else bound_of(self.problem.tables[node].cpd)

    def prior_alphas(self, node: int) -> Array:
        """Give a node's pseudo-counts as rows by states; none if it is held."""
        if place := self.places.get(node):
            return place.block.alphas[place.member.cells]
        return np.zeros(self.problem.tables[node].rows.shape)

    @cached_property
    def pooled_counts(self) -> list[Array]:
        return self.problem.parameters.pool(self.counts)

    @cached_property
    def unreached(self) -> list[int]:
        """The tables that could have been learned, but got no case, even through a tie."""
        pooled, places = self.pooled_counts, self.places.items()
        return [node for node, at in places if not pooled[at.number][at.member.cells].any()]


class Posterior(Protocol):
    """How sure a fit is. NaN stands for what has no standard error."""

    is_normal: bool  # whether the delta method, and so `variances`, applies

    def cells(self, place: Place, level: float, get_engine: LazyEngine) -> Columns:
        """Describe each cell of a node's table."""

    def parameters(self, place: Place, level: float, get_engine: LazyEngine) -> Columns:
        """Describe each parameter of a node's family."""

    def law(self, number: int, level: float, get_engine: LazyEngine) -> Columns:
        """Describe each of a law's `rows`."""

    def covariance(self, chosen: list[tuple[Place, list[int]]], get_engine: LazyEngine) -> Array:
        """Give the covariance of some values, given by their places among each node's."""

    def variances(self, gradients: Array, get_engine: LazyEngine) -> Array:
        """Give those of some quantities, from their gradients by the log tables. See `is_normal`."""

    def probe(self, step: float, get_engine: LazyEngine) -> Array:
        """Give the estimate, moved a little along whatever has no standard error."""

    def draws(self, n: int, rng: np.random.Generator, get_engine: LazyEngine) -> list[Array]: ...
