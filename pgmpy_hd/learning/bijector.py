"""What a block gives to the methods that need derivatives: its values on a scale without constraints."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from scipy import sparse

from pgmpy_hd.arrays import Array

Solver = Callable[[Array], Array]


class Tangent(NamedTuple):
    """A block at some values: what the E-step needs, and the gradient for the counts that it gives."""

    log_tables: Array
    log_prior: float
    gradient: Callable[[Array], Array]


class Bijector(Protocol):
    """Maps some of a block's values to coordinates without constraints, and differentiates there."""

    named: Array  # by coordinate: the value that it stands for
    logits: Array  # by coordinate: whether it is the log of a ratio of probabilities
    runs: Array  # the number of coordinates of each distribution, or 1 for any other value

    def to_coordinates(self, values: Array) -> Array: ...

    def to_values(self, coordinates: Array, template: Array) -> Array:
        """The values that it does not move come from ``template``."""

    def log_jacobian(self, values: Array) -> sparse.csr_array:
        """Differentiate the log tables: cells by coordinates."""

    def log_jacobian_at(self, values: Array, cells: Array) -> sparse.csr_array:
        """Give some rows of that."""

    def value_jacobian(self, values: Array) -> sparse.csr_array: ...

    def tangent(self, values: Array) -> Tangent: ...

    def ascent(self, values: Array, counts: Array) -> tuple[Array, Solver]:
        """Give the gradient, and what divides a vector by the information of `fisher`."""

    def fisher(
        self, values: Array, counts: Array, softness: float = 0.0
    ) -> tuple[Array, sparse.csr_array]:
        """Give the gradient, and the expected information if the counts were observed."""

    def curvature(self, values: Array, counts: Array) -> sparse.csr_array:
        """Give the negative Hessian with the counts held."""
