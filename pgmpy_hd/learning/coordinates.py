"""One vector of coordinates for a fit, z, with a sparse linear map to the blocks' own: x = A z.

Quasi-Newton steps, the joint M-step, the information and Hamiltonian steps all work on z. A value that
nodes share is one column of A with several rows. A fixed value has no column. The rows of wholly tied
tables would be equal, so the layout evaluates such a table once. A prior across blocks is a term on z.
"""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import splu

from pgmpy_hd.arrays import Array, joined, spans_of
from pgmpy_hd.learning.bijector import Bijector, Solver
from pgmpy_hd.learning.layout import Layout
from pgmpy_hd.learning.scoring import RIDGE

EStep = Callable[[Array], tuple[float, Array]]

WEAK_SD = 2.5  # the usual weak prior on a logit (Gelman and others 2008)
_FEW_ENTRIES = 150**2  # such a matrix is factored before SciPy has put a sparse one together


@dataclass(frozen=True)
class LinearLaw:
    """Some values' coordinates are x = offset + Q b + e, with e ~ N(0, sd² I).

    With ``sd`` 0 they are shared. Otherwise b is integrated out, which leaves the log density
    -(d' (I - Q Q') d + known_squares) / (2 sd²) for d = x - offset. If the law also has known values, Q
    lacks their rows, and the offset is what they predict. A ``precision`` holds Q'x near Q' centre.
    """

    values: Array  # m positions in the vector of values
    basis: sparse.csr_array  # Q: m by p, with orthonormal columns but for those rows
    sd: float
    offset: Array
    known_squares: float
    centre: Array  # the families' default starts
    unit: float  # a change of x that matters
    precision: float = 0.0

    @property
    def deviation_precision(self) -> float:
        """The precision of e, unless a constraint takes its place."""
        return self.sd**-2 if self.sd else 0.0

    def log_prior(self, x: Array) -> tuple[float, Array]:
        """Give the log density but for a factor in ``sd``, and its gradient."""
        moved, shift = x - self.offset, (x - self.centre) @ self.basis
        deviations = moved - self.basis @ (moved @ self.basis)
        squares = self.deviation_precision * (deviations @ moved + self.known_squares)
        pull = self.deviation_precision * deviations + self.precision * (self.basis @ shift)
        return -float(squares + self.precision * shift @ shift) / 2, -pull

    def proper(self) -> Self:
        """Give the coefficients a weak prior, under which each value has an sd of about 2.5 units."""
        sd = WEAK_SD * max(self.unit, abs(self.centre).max())
        return replace(self, precision=self.basis.shape[1] / len(self.values) / sd**2)


@dataclass(frozen=True)
class Factored:
    """What the LU factors of an `Information` give."""

    solve: Solver
    pivots: Callable[[], Array]

    def log_determinant(self) -> float:
        return float(np.log(abs(self.pivots())).sum())


@dataclass(frozen=True)
class Information:
    """The matrix ``local - border @ diag(weights) @ border.T``, which is dense but has sparse parts."""

    local: sparse.csr_array
    border: sparse.csr_array
    weights: Array

    def diagonal(self) -> Array:
        return self.local.diagonal() - self.border.power(2) @ self.weights

    def dense(self, onto: Array | None = None) -> Array:
        """Give the matrix, or add it in place ``onto`` another."""
        local, matrix = self.local.tocoo(), np.zeros(self.local.shape) if onto is None else onto
        np.add.at(matrix, local.coords, local.data)
        if len(self.weights):
            matrix -= ((border := self.border.toarray()) * self.weights) @ border.T
        return matrix

    def factored(self, damping: Array | float = 0.0) -> Factored:
        """Unless it is small or full, the matrix is the Schur complement of a sparse, bordered one."""

        def ridge(diagonal: Array) -> Array:
            return damping + RIDGE * np.maximum(diagonal, 0) + RIDGE**2

        size, weights = self.local.shape[0], self.weights
        if 0 < size**2 <= _FEW_ENTRIES + 4 * self.local.nnz:
            matrix = self.dense()
            matrix.flat[:: size + 1] += ridge(matrix.diagonal())
            lu, swaps, _ = lapack.dgetrf(matrix)
            return Factored(lambda vector: lapack.dgetrs(lu, swaps, vector)[0], lu.diagonal)
        system = self.local + sparse.diags_array(ridge(self.diagonal()))
        if len(weights):
            corner = sparse.diags_array(1 / weights)
            system = sparse.block_array([[system, self.border], [self.border.T, corner]])
        factors = splu(sparse.csc_array(system), "MMD_AT_PLUS_A", diag_pivot_thresh=0)
        return Factored(
            lambda vector: factors.solve(np.concatenate([vector, 0 * weights]))[:size],
            lambda: np.concatenate([factors.U.diagonal(), weights]),
        )


class Coordinates:
    """The coordinates of some blocks, by their numbers: those not shared, and then the shared ones."""

    def __init__(
        self, layout: Layout, bijectors: Mapping[int, Bijector], laws: Sequence[LinearLaw] = ()
    ) -> None:
        """The bijectors must move every value that a law governs."""
        self.layout, self.laws = layout, laws
        self.bijectors = {n: bijector for n, bijector in bijectors.items() if len(bijector.named)}
        sizes = [len(bijector.named) for bijector in self.bijectors.values()]
        self.spans = dict(zip(self.bijectors, spans_of(sizes), strict=True))  # in x
        starts = [span.start for span in layout.value_spans]
        self.named = self._gathered([starts[n] + b.named for n, b in self.bijectors.items()], int)
        order = np.argsort(self.named)
        self.rows = [order[np.searchsorted(self.named[order], law.values)] for law in laws]  # in x
        self._own, self._offset = np.ones(len(self.named), dtype=bool), np.zeros(len(self.named))
        for law, rows in zip(laws, self.rows, strict=True):
            self._own[rows], self._offset[rows] = law.sd > 0, law.offset * (law.sd == 0)
        n_shared = sum(law.basis.shape[1] for law in laws if not law.sd)
        self.size = int(self._own.sum()) + n_shared
        self._is_identity = bool(self._own.all())
        logits = self._gathered([bijector.logits for bijector in self.bijectors.values()], bool)
        logits[self._gathered(self.rows, int)] = False  # a law holds them off the boundary
        self.logits = np.append(logits[self._own], np.zeros(n_shared, dtype=bool))
        self.own_values = np.append(self.named[self._own], np.full(n_shared, -1))  # by z, or -1

    def under(self, laws: Sequence[LinearLaw]) -> Self:
        """Give the same coordinates, with other spreads or precisions in their laws."""
        twin = copy.copy(self)
        twin.laws, twin._border = laws, self._border
        return twin

    def without_priors(self) -> Self:
        """Keep only what the laws share exactly."""
        return self.under([replace(law, sd=law.sd and np.inf, precision=0) for law in self.laws])

    @staticmethod
    def _gathered(parts: list[Array], kind: type) -> Array:
        return joined(parts).astype(kind)

    @cached_property
    def runs(self) -> Array:
        """As a bijector's. A distribution that a law touches counts coordinate by coordinate."""
        runs = self._gathered([bijector.runs for bijector in self.bijectors.values()], int)
        labels = np.repeat(np.arange(len(runs)), runs)
        broken = np.isin(labels, labels[self._gathered(self.rows, int)])
        firsts = (np.diff(labels, prepend=-1) > 0) | broken
        firsts = np.append(firsts[self._own], np.ones(self.size - self._own.sum(), dtype=bool))
        return np.diff(np.flatnonzero(firsts), append=self.size)

    def _embedded(self, rows: Array) -> sparse.csr_array:
        """Give the matrix that puts a vector at these rows of x."""
        entries = np.ones(len(rows)), rows, np.arange(len(rows) + 1)
        return sparse.csc_array(entries, (len(self.named), len(rows))).tocsr()

    @cached_property
    def map(self) -> sparse.csr_array:
        """A, whose columns are orthogonal. A unit step in z moves no x by more than 1."""
        shared = [
            self._embedded(rows) @ (law.basis / abs(law.basis).max(axis=0).toarray())
            for law, rows in zip(self.laws, self.rows, strict=True)
            if not law.sd and law.basis.shape[1]
        ]
        return sparse.hstack([self._embedded(np.flatnonzero(self._own)), *shared], "csr")

    @cached_property
    def _transposed(self) -> sparse.csr_array:
        return self.map.T.tocsr()

    def _pulled_back(self, gradient: Array) -> Array:
        return gradient if self._is_identity else self._transposed @ gradient

    def _on_z(self, matrix: sparse.csr_array) -> sparse.csr_array:
        return matrix if self._is_identity else matrix @ self.map

    def of_blocks(self, values: Array) -> Array:
        """Give x."""
        parts = self.layout.split(values)
        return joined([bijector.to_coordinates(parts[n]) for n, bijector in self.bijectors.items()])

    def to_coordinates(self, values: Array) -> Array:
        """Give z; by least squares, if the values break a constraint."""
        x = self.of_blocks(values)
        return x if self._is_identity else self._pulled_back(x - self._offset) / self._squares

    @cached_property
    def _squares(self) -> Array:
        return self.map.power(2).sum(axis=0)

    def to_values(self, coordinates: Array, template: Array) -> Array:
        x = coordinates if self._is_identity else self._offset + self.map @ coordinates
        return self.from_blocks(x, template)

    def from_blocks(self, x: Array, template: Array) -> Array:
        values = template.copy()
        parts = self.layout.split(values)
        for number, bijector in self.bijectors.items():
            parts[number][:] = bijector.to_values(x[self.spans[number]], parts[number])
        return values

    def log_prior(self, values: Array) -> tuple[float, Array | float]:
        """Give the laws' terms, and their gradient by z."""
        if not any(law.sd or law.precision for law in self.laws):
            return 0.0, 0.0
        x, total, gradient = self.of_blocks(values), 0.0, np.zeros(len(self.named))
        for law, rows in zip(self.laws, self.rows, strict=True):
            density, gradient[rows] = law.log_prior(x[rows])
            total += density
        return total, self._pulled_back(gradient)

    def evaluate(self, values: Array, e_step: EStep) -> tuple[float, float, Array]:
        """Give the objective, the log-likelihood and the objective's gradient, from one E-step."""
        layout, parts = self.layout, self.layout.split(values)
        tangents = {n: bijector.tangent(parts[n]) for n, bijector in self.bijectors.items()}
        by_block = [
            tangents[n][:2] if n in tangents else block.evaluate(parts[n])
            for n, block in enumerate(layout.blocks)
        ]
        log_tables, log_prior = layout.assembled(by_block)
        of_laws, pull = self.log_prior(values)
        log_likelihood, counts = e_step(log_tables)
        if not np.isfinite(log_likelihood + log_prior):
            return -np.inf, log_likelihood, np.zeros(self.size)
        pooled = layout.pool(counts)
        gradient = joined([tangent.gradient(pooled[n]) for n, tangent in tangents.items()])
        return (
            log_likelihood + log_prior + of_laws,
            log_likelihood,
            self._pulled_back(gradient) + pull,
        )

    def fisher(
        self, values: Array, counts: Array, softness: float = 0.0
    ) -> tuple[Array, Information]:
        """Give the gradient, and the expected information if the counts were observed."""
        parts = [b.fisher(own, pooled, softness) for b, own, pooled in self._each(values, counts)]
        gradient = self._pulled_back(joined([gradient for gradient, _ in parts]))
        return gradient + self.log_prior(values)[1], self._total([matrix for _, matrix in parts])

    def ascent(self, values: Array, counts: Array) -> tuple[Array, Solver]:
        """Give the gradient, and what divides a vector by that information."""
        if self.laws:
            gradient, information = self.fisher(values, counts)
            return gradient, information.factored(np.abs(gradient) / 2 * self.logits).solve
        parts = [bijector.ascent(*at) for bijector, *at in self._each(values, counts)]
        solvers = list(zip(self.spans.values(), (solve for _, solve in parts), strict=True))
        gradient = joined([gradient for gradient, _ in parts])
        return gradient, lambda vector: joined([solve(vector[span]) for span, solve in solvers])

    def curvature(self, values: Array, counts: Array, onto: Array | None = None) -> Array:
        """Give the objective's negative Hessian, with the counts held."""
        parts = [bijector.curvature(*at) for bijector, *at in self._each(values, counts)]
        return self._total(parts).dense(onto)

    def _total(self, by_block: list[sparse.csr_array]) -> Information:
        local = by_block[0] if len(by_block) == 1 else _diagonal(by_block)
        return self.with_priors(local if self._is_identity else self._transposed @ local @ self.map)

    def with_priors(self, information: sparse.csr_array) -> Information:
        """Add each law's precision to an information on z: t I - (t - k) Q Q', with t = 1 / sd²."""
        diagonal = np.zeros(len(self.named))
        for law, rows in zip(self.laws, self.rows, strict=True):
            diagonal[rows] = law.deviation_precision
        if diagonal.any():
            information = information + sparse.diags_array(self._pulled_back(diagonal))
        sizes = [law.basis.shape[1] for law in self.laws]
        weights = np.repeat([law.deviation_precision - law.precision for law in self.laws], sizes)
        if not weights.any():
            return Information(information, self._no_border, weights[:0])
        border = self._border if weights.all() else self._border[:, weights != 0]
        return Information(information, border, weights[weights != 0])

    @cached_property
    def _no_border(self) -> sparse.csr_array:
        return sparse.csr_array((self.size, 0))

    @cached_property
    def _border(self) -> sparse.csr_array:
        pairs = zip(self.laws, self.rows, strict=True)
        bases = [self._embedded(rows) @ law.basis for law, rows in pairs]
        return self._on_z(sparse.hstack([self._embedded(self.named[:0]), *bases], "csr").T).T

    def log_tables(self, values: Array) -> Array:
        return self.layout.evaluate_blocks(values)[0]

    def log_jacobian(self, values: Array) -> sparse.csr_array:
        """Differentiate the network's log tables: cells by z."""
        layout, parts = self.layout, self.layout.split(values)
        moving = {n: bijector.log_jacobian(parts[n]) for n, bijector in self.bijectors.items()}
        sizes = [*(len(block.alphas) for block in layout.blocks), len(layout.sources)]
        return self.stacked(moving, sizes)[layout.sources]

    def value_jacobian(self, values: Array) -> sparse.csr_array:
        parts = self.layout.split(values)
        moving = {n: bijector.value_jacobian(parts[n]) for n, bijector in self.bijectors.items()}
        return self.stacked(moving, list(map(len, parts)))

    def stacked(self, moving: dict[int, sparse.csr_array], n_rows: list[int]) -> sparse.csr_array:
        """Join derivatives by the blocks' own coordinates into one by z."""
        blocks = [moving.get(n, sparse.csr_array((size, 0))) for n, size in enumerate(n_rows)]
        return self._on_z(_diagonal(blocks))

    def _each(self, values: Array, counts: Array) -> list[tuple[Bijector, Array, Array]]:
        parts, pooled = self.layout.split(values), self.layout.pool(counts)
        return [(bijector, parts[n], pooled[n]) for n, bijector in self.bijectors.items()]


def _diagonal(blocks: list[sparse.csr_array]) -> sparse.csr_array:
    """As `sparse.block_diag`, which goes by way of another format."""
    data, columns, ends, width = [np.zeros(0)], [np.zeros(0, int)], [np.zeros(1, int)], 0
    n_entries = 0
    for block in (block.tocsr() for block in blocks):
        data.append(block.data)
        columns.append(np.add(block.indices, width, dtype=int))
        ends.append(np.add(block.indptr[1:], n_entries, dtype=int))
        width, n_entries = width + block.shape[1], n_entries + block.nnz
    height = sum(block.shape[0] for block in blocks)
    return sparse.csr_array(tuple(map(np.concatenate, (data, columns, ends))), (height, width))
