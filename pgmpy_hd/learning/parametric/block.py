"""Parametric tables: a family builds each from a few numbers."""

import copy
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress
from typing import Self, cast

import numpy as np
from scipy import sparse
from scipy.special import ndtri_exp

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.learning.bijector import Bijector, Solver, Tangent
from pgmpy_hd.learning.block import Block, Kernel, Member, Separation, members_of
from pgmpy_hd.learning.parametric.batch import Batch, Target
from pgmpy_hd.learning.parametric.bound import BoundParametric
from pgmpy_hd.learning.parametric.initialisation import FamilyStart, Node, is_pulled, shared_start
from pgmpy_hd.learning.parametric.langevin import langevin_kernel
from pgmpy_hd.learning.parametric.separation import separated
from pgmpy_hd.learning.parametric.weak_priors import ProperBatch
from pgmpy_hd.learning.priors import Prior
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD
from pgmpy_hd.tables.parametric_cpd import experts_weight_of, learned_rows_of, parametric_cpd

_SCATTER = 0.5  # the standard deviation of a random start's coordinates
_DIFFERENCE_STEP = 1e-4  # of a coordinate; its square is the error of a central difference
# Up to so many, a call's overhead outweighs scoring the rows that turn out to have no counts.
_FEW_SCORES = 2**15


@dataclass(frozen=True)
class _ParametricMember(Member):
    @classmethod
    def of(cls, node: Node, group: int) -> Self:
        cells, size = node.family.cells, len(node.family.vector.labels)
        values = group * size + np.arange(size)
        return cls(node.number, node.shape, group * cells.size + cells, values, node.family)

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(self.family.vector.labels)

    def label(self, value: int) -> str:
        return self.parameters[value]

    @cached_property
    def values_by_label(self) -> Array:
        return self.values[np.argsort(self.parameters, kind="stable")]

    def independent(self) -> list[int]:
        return sorted(self.family.vector.transform.named)

    def bounds(self) -> tuple[Array, Array]:
        transform = self.family.vector.transform
        return np.array(transform.lower), np.array(transform.upper)

    def tables(self, draws: Array) -> Array:
        family = self.family
        logs = family.formula.log_tables(draws.reshape(-1, draws.shape[-1]), family.ranked.ranks)
        return np.exp(logs).reshape(*draws.shape[:-1], -1)[..., family.cells.ravel()]


class ParametricBlock(Block):
    """Tables with one formula, solved as a batch. Its values are their parameters, group by group."""

    def __init__(self, groups: list[tuple[list[Node], FamilyStart]]) -> None:
        self._tables = {node.number: node.table for group, _ in groups for node in group}
        self._pulled = {node.number for group, _ in groups for node in group if is_pulled(node)}
        self._firsts = [group[0].family for group, _ in groups]
        self._shared = groups[0][0][0].shared
        self.batch = Batch(self._firsts, self._shared)
        self.is_smooth = not self.batch.formula.kinked
        self.start = np.concatenate([start.values for _, start in groups])
        self.alphas = np.concatenate([start.alphas.ravel() for _, start in groups])
        if self.batch.formula.is_chained:  # they are all 0, and there are many
            self.alphas = np.broadcast_to(0.0, self.alphas.shape)
        self.groups = [
            [_ParametricMember.of(node, place) for node in group]
            for place, (group, _) in enumerate(groups)
        ]

    @classmethod
    def blocks(cls, groups: list[list[Node]], prior: Prior) -> list[Self]:
        batches = defaultdict(list)
        for group in groups:
            family = group[0].family
            shared = tuple(label in group[0].shared for label in family.vector.labels)
            key = family.arithmetic, family.vector.transform, family.ranked.cards, shared
            batches[key].append((group, shared_start(group, prior)))
        return [cls(batch) for batch in batches.values()]

    def by_group(self, values: Array) -> Array:
        return values.reshape(len(self.groups), -1)

    def posterior(self, counts: Array) -> Array:
        """Add counts to the pseudo-counts, as groups by rows by states."""
        return (self.alphas + counts).reshape(len(self.groups), len(self.batch.ranks), -1)

    def target(self, counts: Array) -> Target:
        return self.batch.target(self.posterior(counts))

    def evaluate(self, values: Array, softness: float = 0.0) -> tuple[Array, float]:
        batch, values = self.batch, self.by_group(values)
        log_tables = batch.formula.log_tables(values, batch.ranks, softness)
        return log_tables.ravel(), float(batch.log_prior(values, batch.nodes).sum())

    def legal(self, values: Array) -> bool:
        return bool(self.batch.legal(self.by_group(values)).all())

    def maximize(self, values: Array, counts: Array, thorough: bool) -> Array:
        return self.batch.maximize(self.by_group(values), self.posterior(counts), thorough).ravel()

    def scatter(self, values: Array, cells: Array, noise: Array) -> Array:
        transform, values = self.batch.transform, self.by_group(values)
        coordinates = transform.to_coordinates(values)
        marked = self.by_group(cells).any(axis=1, keepdims=True)
        normal = ndtri_exp(-self.by_group(noise)[:, transform.named])
        coordinates += marked * _SCATTER * normal
        moved = transform.to_values(coordinates, values)
        return np.where(self.batch.legal(moved)[:, None], moved, values).ravel()

    def bijector(self, values: Array, cells: Array) -> Bijector:
        return _ParameterBijector(self)

    def cpds(self, values: Array, counts: Array) -> dict[int, DirichletCPD]:
        if self._firsts[0].shape.real_valued:
            return {m.node: _without_rows(m.family, values[m.values]) for m in members_of(self)}
        posterior, cpds = self.alphas + counts, dict[int, DirichletCPD]()
        tables = np.exp(self.evaluate(values)[0])
        for member in members_of(self):
            rows, seen = tables[member.cells], posterior[member.cells]
            experience = seen.sum(axis=1)
            seen = np.maximum(seen, 0)  # earlier batches may take a trace too much from a cell
            is_own = member.node not in self._pulled
            learned_rows = rows if is_own else ratio(seen, seen.sum(axis=1, keepdims=True), rows)
            fitted = member.family.with_values(values[member.values])
            before = self._tables[member.node]
            was_fitted = learned_rows_of(before.cpd) is not None
            weight = experts_weight_of(before.cpd) if was_fitted else before.experience
            cpds[member.node] = parametric_cpd(fitted, rows, experience, learned_rows, weight)
        return cpds

    def separations(self, values: Array, counts: Array) -> list[Separation]:
        values, named = self.by_group(values), self.batch.transform.named
        marks, found = separated(self.batch, values, self.posterior(counts)), []
        for group in np.flatnonzero(marks.any(axis=1)).tolist():
            family, places = self._firsts[group], compress(named, marks[group])
            separating = {family.vector.labels[place]: values[group, place] for place in places}
            experienced = bool(self.by_group(self.alphas)[group].any())
            if cause := family.separation_cause(separating, experienced):
                found.append(Separation(family.shape.variable, list(separating), cause))
        return found

    def proper(self, start: Array) -> Self:
        twin = copy.copy(self)
        twin.batch = ProperBatch(self._firsts, self._shared)
        return twin

    def kernel(self, mode: Array, counts: Array) -> Kernel:
        return langevin_kernel(self.batch, self.target, self.by_group(mode), counts)


def _without_rows(family: BoundParametric, values: Array) -> DirichletCPD:
    """Give a fitted table under real-valued covariates, which keeps nothing of their rows."""
    fitted = family.with_values(values).rebound(family.shape.bare)
    rows = cast(BoundParametric, fitted).rows(values)
    return parametric_cpd(fitted, rows, learned_rows=rows)


class _ParameterBijector:
    """All the independent parameters of a block, group by group."""

    def __init__(self, block: ParametricBlock) -> None:
        self._block, self._batch, self._by_group = block, block.batch, block.by_group
        self._transform = transform = block.batch.transform
        self.named = self._by_group(np.arange(len(block.start)))[:, transform.named].ravel()
        self.logits = np.tile(~transform.unbounded, len(block.groups))
        runs = [1] * len(transform.scalars) + [len(d) - 1 for d in transform.distributions]
        self.runs = np.array(runs * len(block.groups), dtype=int)

    def to_coordinates(self, values: Array) -> Array:
        return self._transform.to_coordinates(self._by_group(values)).ravel()

    def to_values(self, coordinates: Array, template: Array) -> Array:
        return self._transform.to_values(*map(self._by_group, (coordinates, template))).ravel()

    def log_jacobian(self, values: Array) -> sparse.csr_array:
        scores = self._batch.scores(self._by_group(values), self._batch.nodes, self._batch.ranks)[1]
        return _block_diagonal(scores.reshape(len(scores), -1, scores.shape[-1]))

    def log_jacobian_at(self, values: Array, cells: Array) -> sparse.csr_array:
        batch, shape = self._batch, self._block.groups[0][0].cells.shape
        group, row, state = np.unravel_index(cells, (len(batch.nodes), *shape))
        rows, row = np.unique(row, return_inverse=True)
        scores = batch.scores(self._by_group(values), batch.nodes, batch.ranks[rows])[1]
        size, ends = scores.shape[-1], np.arange(len(cells) + 1)
        blocks = scores[group, row, state, None], group, ends
        return sparse.bsr_array(blocks, (len(cells), len(batch.nodes) * size)).tocsr()

    def value_jacobian(self, values: Array) -> sparse.csr_array:
        return _block_diagonal(self._transform.jacobian(self._by_group(values)))

    def tangent(self, values: Array) -> Tangent:
        block = self._block
        if len(block.alphas) * len(self._transform.lower) > _FEW_SCORES:
            return Tangent(*block.evaluate(values), partial(self._gradient, values))
        logs, log_prior, gradient = self._batch.tangent(self._by_group(values))
        return Tangent(
            logs.ravel(),
            np.sum(log_prior),
            lambda counts: gradient(block.posterior(counts)).ravel(),
        )

    def _gradient(self, values: Array, counts: Array) -> Array:
        return self._batch.gradient(self._by_group(values), self._block.target(counts)).ravel()

    def ascent(self, values: Array, counts: Array) -> tuple[Array, Solver]:
        gradient, solve = self._batch.ascent(self._by_group(values), self._block.target(counts))
        return gradient.ravel(), lambda vector: solve(self._by_group(vector)).ravel()

    def fisher(
        self, values: Array, counts: Array, softness: float = 0.0
    ) -> tuple[Array, sparse.csr_array]:
        target = self._block.target(counts)
        _, gradient, information = self._batch.derivatives(self._by_group(values), target, softness)
        return gradient.ravel(), _block_diagonal(information)

    def curvature(self, values: Array, counts: Array) -> sparse.csr_array:
        """Take differences, in all groups at once. A kink would pass for great precision."""
        if not self._block.is_smooth:
            return self.fisher(values, counts)[1]

        def gradient(coordinates: Array) -> Array:
            return self._by_group(self._gradient(self.to_values(coordinates, values), counts))

        centre = self._by_group(self.to_coordinates(values))
        steps = _DIFFERENCE_STEP * np.eye(centre.shape[1])
        falls = np.stack([gradient(centre - s) - gradient(centre + s) for s in steps], axis=1)
        return _block_diagonal((falls + falls.mT) / (4 * _DIFFERENCE_STEP))


def _block_diagonal(blocks: Array) -> sparse.csr_array:
    """Put a stack of matrices along a diagonal."""
    n, height, width = blocks.shape
    columns = np.arange(n * width, dtype=np.int32).reshape(n, width).repeat(height, axis=0)
    entries = blocks.flatten(), columns.ravel(), width * np.arange(n * height + 1)
    matrix = sparse.csr_array(entries, (n * height, n * width))
    matrix.eliminate_zeros()
    return matrix
