"""What every kind of table must do. A block is some tables of one kind, learned together.

A block's *cells* are those of its tables, laid end to end, tied tables once. Its *values* are what
is learned: the cells themselves, or a family's parameters. Counts come by cell, and a block's part of
the objective is ``(alphas + counts) @ log_tables + log_prior``.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.learning.bijector import Bijector
from pgmpy_hd.learning.priors import Prior
from pgmpy_hd.learning.rows import DirichletRows
from pgmpy_hd.learning.ties import ROUNDING
from pgmpy_hd.networks.flat import ModelTable
from pgmpy_hd.networks.order import by_spelling
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD
from pgmpy_hd.tables.shape import TableShape

Bound = TypeVar("Bound")

LEAST_INFORMATION = 0.1  # keeps a sampler's step within about 3 along a flat direction


@dataclass(frozen=True)
class LearnedNode(Generic[Bound]):
    """What a fit knows of a node before it learns."""

    number: int
    shape: TableShape
    table: ModelTable
    family: Bound
    earlier: Any  # the bound family of the node's present table, if it has one
    shared: frozenset[str] = frozenset()  # the labels of its parameters that a law governs


@dataclass(frozen=True)
class Member:
    """Where a learned node lies within its block. Unless it has parameters, its values are its cells."""

    node: int
    shape: TableShape
    cells: Array  # rows by states
    values: Array
    family: Any = None  # the bound one

    @property
    def parameters(self) -> tuple[str, ...]:
        return ()

    def label(self, value: int) -> str:
        return self.shape.cell_name(value)

    @cached_property
    def values_by_label(self) -> Array:
        """Its values in an order that does not depend on how the model lists anything."""
        shape = self.shape
        parents = {
            parent: by_spelling(shape.parents[parent]) for parent in by_spelling(shape.parents)
        }
        spelled = TableShape(shape.variable, by_spelling(shape.states), parents)
        return self.values[spelled.cells_in(shape, "The table").ravel()]

    def independent(self) -> list[int]:
        """Give the places, among its values, of those from which the others follow."""
        return np.arange(self.cells.size).reshape(self.cells.shape)[:, :-1].ravel().tolist()

    def bounds(self) -> tuple[Array, Array]:
        """Give the least and the greatest that each of its values can be."""
        return np.zeros(len(self.values)), np.ones(len(self.values))

    def tables(self, draws: Array) -> Array:
        """Turn draws of its values, on the last axis, into its cells."""
        return draws


class Separation(NamedTuple):
    """A node's parameters that have no finite maximum."""

    node: Hashable
    labels: list[str]
    cause: str  # a message, with a place for the nodes


class Kernel(NamedTuple):
    """A Markov kernel that leaves the posterior of a block's values, given counts, unchanged."""

    start: Array
    # From values, counts, randomness and a rate of tuning (0 after the warm-up) to new values.
    step: Callable[[Array, Array, np.random.Generator, float], Array]


class Block(ABC):
    """Groups of nodes, each group sharing one table. A new kind needs only the abstract methods."""

    groups: list[list[Member]]
    start: Array  # of the values
    alphas: Array  # the prior's pseudo-counts, by cell
    is_free = False  # whether each value is a cell that only its row's sum binds
    is_smooth = True  # whether the objective has no kinks
    is_confined = False  # whether linear constraints bind the values

    @classmethod
    @abstractmethod
    def blocks(cls, groups: list[list[LearnedNode[Any]]], prior: Prior) -> list[Self]:
        """Put all the tied groups of this kind into as few blocks as can hold them."""

    # Finding the maximum

    @abstractmethod
    def evaluate(self, values: Array, softness: float = 0.0) -> tuple[Array, float]:
        """Give the log tables and the log prior, with kinks rounded off by ``softness``."""

    @abstractmethod
    def maximize(self, values: Array, counts: Array, thorough: bool) -> Array:
        """Take the M-step: raise the objective given these counts; if ``thorough``, to its maximum."""

    def legal(self, values: Array) -> bool:
        """Say whether a step may end at these values."""
        return True

    @abstractmethod
    def scatter(self, values: Array, cells: Array, noise: Array) -> Array:
        """Give a start that differs in the marked cells, from an exponential draw for each value."""

    @abstractmethod
    def bijector(self, values: Array, cells: Array) -> Bijector:
        """Give coordinates that move at least the marked cells."""

    def with_alphas(self, alphas: Array) -> Self:
        """Give a copy under a learned prior, which only free tables take."""
        return self

    # Reporting it

    @abstractmethod
    def cpds(self, values: Array, counts: Array) -> dict[int, DirichletCPD]:
        """Build each node's table, with the prior's alphas plus the counts as its experience."""

    def separations(self, values: Array, counts: Array) -> list[Separation]:
        return []

    # Drawing from the posterior

    def on_constraints(self, values: Array) -> Array:
        """Mark the values that a constraint binds, and that so have no standard error."""
        return np.zeros(len(values), dtype=bool)

    def exact_posterior(self, counts: Array) -> DirichletRows | None:
        """Give the posterior for observed counts, if it has this closed form."""
        return None

    @abstractmethod
    def proper(self, start: Array) -> Self:
        """Give a copy with a weak prior on whatever has none. A zero of the start stays one."""

    @abstractmethod
    def kernel(self, mode: Array, counts: Array) -> Kernel:
        """Give a new chain's kernel, scaled to suit the mode."""


def members_of(block: Block) -> list[Member]:
    return [member for group in block.groups for member in group]


def shared_prior(group: list[LearnedNode[Any]], priors: list[Array]) -> Array:
    """Give the alphas, as rows by states, of tied nodes whose own differ by no more than rounding."""
    first = priors[0]
    if len(priors) == 1:
        return first
    for node, prior in zip(group[1:], priors[1:], strict=True):
        if (np.abs(prior - first) > ROUNDING * first.sum(axis=1, keepdims=True)).any():
            raise InputError(
                f"The tied nodes {shown(group[0].shape.variable)} and {shown(node.shape.variable)} "
                "have different priors. Give them the same table and experience."
            )
    return first + np.mean([prior - first for prior in priors], axis=0)
