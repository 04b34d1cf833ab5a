"""Free tables: a Dirichlet law on every row."""

import copy
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from pgmpy_hd.arrays import LOWEST_LOG, Array, safe_log, spans_of, starts_of
from pgmpy_hd.learning.bijector import Bijector, Solver, Tangent
from pgmpy_hd.learning.block import Block, Kernel, LearnedNode, Member, members_of, shared_prior
from pgmpy_hd.learning.priors import Prior
from pgmpy_hd.learning.rows import DirichletRows, Rows, opened
from pgmpy_hd.learning.simplexes import Simplexes
from pgmpy_hd.learning.ties import tied_cells
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD, dirichlet_cpd


class DirichletBlock(Block):
    """All the free tables of a fit. Its values are their probabilities."""

    is_free = True

    def __init__(self, groups: list[list[LearnedNode[Any]]], prior: Prior) -> None:
        self.groups, tables, alphas = [], [], []
        spans = spans_of([group[0].table.rows.size for group in groups])
        for group, span in zip(groups, spans, strict=True):
            members, priors, orders = [], [], []
            for node in group:
                cells = span.start + self._shared_cells(node, group[0])
                members.append(Member(node.number, node.shape, cells, cells.ravel(), node.family))
                orders.append(cells.argsort(axis=None).reshape(cells.shape))
                priors.append(prior.alphas(node.shape, node.table).ravel()[orders[-1]])
            self.groups.append(members)
            tables.append(group[0].table.rows.ravel()[orders[0].ravel()])
            alphas.append(shared_prior(group, priors).ravel())
        shapes = [group[0].shape for group in groups]
        self.rows = Rows(np.repeat([len(s.states) for s in shapes], [s.n_rows for s in shapes]))
        self.given, self.alphas = np.concatenate(tables), np.concatenate(alphas)
        self.start = opened(self.rows, self.given, self.alphas > 0)
        self._restated = {  # the nodes whose prior is the table that they have
            node.number
            for group in groups
            for node in group
            if node.table.cpd is not None and prior.uses_experience
        }

    @classmethod
    def blocks(cls, groups: list[list[LearnedNode[Any]]], prior: Prior) -> list[Self]:
        return [cls(groups, prior)]

    def _shared_cells(self, node: LearnedNode[Any], first: LearnedNode[Any]) -> Array:
        return tied_cells(node.shape, first.shape)

    def _normalized(self, cells: Array) -> Array:
        return self.rows.normalized(cells, empty_rows=self.given)

    def posterior(self, counts: Array) -> Array:
        """Add counts to the alphas. What unlearning cancels but for rounding becomes zero."""
        alphas = self.alphas + counts
        if counts.min() < 0:
            rounding = 1e-9 * self.alphas + 1e-13 * self.rows.sums(self.alphas)
            alphas[(counts < 0) & (np.abs(alphas) <= rounding)] = 0
        return alphas

    def evaluate(self, values: Array, softness: float = 0.0) -> tuple[Array, float]:
        return safe_log(values), 0.0

    def maximize(self, values: Array, counts: Array, thorough: bool) -> Array:
        return self._normalized(self.posterior(counts))

    def scatter(self, values: Array, cells: Array, noise: Array) -> Array:
        return self._normalized(values * np.where(cells, noise, 1))

    def cpds(self, values: Array, counts: Array) -> dict[int, DirichletCPD]:
        # Where the alphas only restate the model's row, dividing them again would round it.
        unreached = self.rows.sums(np.abs(counts)) == 0
        restated = unreached & (np.abs(values - self.given) <= 1e-14 * self.given)
        values, posterior = np.where(restated, self.given, values), self.posterior(counts)
        return {
            member.node: self._cpd(
                member, values[member.cells], posterior[member.cells].sum(axis=1)
            )
            for member in members_of(self)
            # A table that no case reached stays just as it is, and gains no experience.
            if member.node not in self._restated or counts[member.cells].any()
        }

    def _cpd(self, member: Member, rows: Array, experience: Array) -> DirichletCPD:
        return dirichlet_cpd(member.shape, rows, experience)

    def exact_posterior(self, counts: Array) -> DirichletRows | None:
        return DirichletRows(self.rows, self.posterior(counts), self.given)

    def bijector(self, values: Array, cells: Array) -> Bijector:
        return _RowBijector(self, values, cells)

    def proper(self, start: Array) -> Self:
        twin = copy.copy(self)
        twin.alphas = np.where((self.alphas == 0) & (start > 0), 1, self.alphas)
        return twin

    def with_alphas(self, alphas: Array) -> Self:
        twin = copy.copy(self)
        changed = self.rows.sums(alphas != self.alphas) > 0
        restated = (member for member in members_of(self) if member.node in self._restated)
        twin.alphas, twin._restated = (
            alphas,
            {m.node for m in restated if not changed[m.cells].any()},
        )
        return twin

    def kernel(self, mode: Array, counts: Array) -> Kernel:
        def gibbs(values: Array, counts: Array, rng: np.random.Generator, tuning: float) -> Array:
            return DirichletRows(self.rows, self.posterior(counts), self.given).draw(rng)

        return Kernel(mode, gibbs)


class _RowBijector:
    """The marked cells of each row, as logs of their ratios to the largest of them."""

    def __init__(self, block: DirichletBlock, values: Array, marked: Array) -> None:
        rows, self._alphas = block.rows, block.alphas
        cells = np.flatnonzero(marked & (rows.sums(marked) > 1))
        their_rows = rows.by_cell(np.arange(len(rows.sizes)))[cells]
        sizes = np.unique(their_rows, return_counts=True)[1]
        largest_first = cells[np.lexsort((-values[cells], their_rows))]
        self._simplexes = Simplexes(largest_first, sizes, starts_of(sizes), LOWEST_LOG)
        self.named, self.runs = self._simplexes.named, sizes - 1
        self.logits = np.ones(len(self.named), dtype=bool)

    def to_coordinates(self, values: Array) -> Array:
        return self._simplexes.to_coordinates(values)

    def to_values(self, coordinates: Array, template: Array) -> Array:
        values = template.copy()
        values[self._simplexes.members] = self._simplexes.to_members(coordinates, template)
        return values

    def log_jacobian(self, values: Array) -> sparse.csr_array:
        return self._simplexes.log_jacobian(values)

    def log_jacobian_at(self, values: Array, cells: Array) -> sparse.csr_array:
        return self.log_jacobian(values)[cells]

    def value_jacobian(self, values: Array) -> sparse.csr_array:
        return sparse.diags_array(values) @ self.log_jacobian(values)

    def tangent(self, values: Array) -> Tangent:
        return Tangent(safe_log(values), 0.0, partial(self._gradient, values))

    def _gradient(self, values: Array, counts: Array) -> Array:
        return self._simplexes.gradient(values, self._alphas + counts)

    def ascent(self, values: Array, counts: Array) -> tuple[Array, Solver]:
        solve = self._simplexes.solver(values, self._alphas + counts)
        return self._gradient(values, counts), solve

    def fisher(
        self, values: Array, counts: Array, softness: float = 0.0
    ) -> tuple[Array, sparse.csr_array]:
        return self._gradient(values, counts), self.curvature(values, counts)

    def curvature(self, values: Array, counts: Array) -> sparse.csr_array:
        return self._simplexes.curvature(values, self._alphas + counts)
