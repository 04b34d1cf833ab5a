"""Draws of each kind of block, given counts."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pgmpy_hd.arrays import Array, safe_log
from pgmpy_hd.families.binding import Binding
from pgmpy_hd.families.isotonic import tails_of
from pgmpy_hd.families.scoring import Batch, Target
from pgmpy_hd.learning.family_tables import FamilyTables, MonotoneBlock
from pgmpy_hd.learning.free_tables import FreeTables

_WEAK_SD = 2.5
_LANGEVIN_ACCEPTANCE = 0.57


class PosteriorBatch(Batch):
    """Its objective is a proper log density on the free scale.

    A parameter without a prior is uniform if it is bounded on both sides. Otherwise it is normal on
    the free scale, around its default start.
    """

    exact_maximum = False

    def __init__(self, bindings: Sequence[Binding]) -> None:
        super().__init__(bindings)
        named = self.coordinates.named
        self._centres = self.coordinates.free(
            np.array([[s.default for s in b.slots] for b in bindings])
        )
        slots = [[binding.slots[i] for i in named] for binding in bindings]
        weak = np.array(
            [[s.prior is None and np.isinf(s.upper - s.lower) for s in own] for own in slots]
        )
        reach = np.array([[slot.reach for slot in own] for own in slots])
        sds = np.where(
            np.isfinite(reach), reach / 4, _WEAK_SD * np.maximum(1, np.abs(self._centres))
        )
        self._precisions = weak / sds**2
        self._bounded = np.isfinite(np.subtract(self.coordinates.upper, self.coordinates.lower))[
            named
        ]

    def _extra(self, values: Array, nodes: Array) -> tuple[Array, Array]:
        shift = self.coordinates.free(values) - self._centres[nodes]
        pull = self._precisions[nodes] * shift
        volume, slope = self.coordinates.log_volume(values)
        # The weak normal is a density on the free scale already.
        weak = self._precisions[nodes] > 0
        volume -= (np.where(weak, slope, 0) * (shift + self._centres[nodes])).sum(axis=1)
        return volume - (pull * shift).sum(axis=1) / 2, np.where(weak, -pull, slope)

    def log_prior(self, values: Array, nodes: Array) -> Array:
        return super().log_prior(values, nodes) + self._extra(values, nodes)[0]

    def derivatives(
        self, values: Array, target: Target, softness: float = 0.0
    ) -> tuple[Array, Array, Array]:
        total, gradient, information = super().derivatives(values, target, softness)
        extra, slope = self._extra(values, target.nodes)
        curvature = self._precisions[target.nodes] + self._bounded / 4
        return (
            total + extra,
            gradient + slope,
            information + curvature[..., None] * np.eye(slope.shape[1]),
        )


def draw_dirichlet(block: FreeTables, alphas: Array, rng: np.random.Generator) -> Array:
    """Draw every row. A row without any alpha keeps the model's values."""
    positive = np.maximum(alphas, 1e-200)
    # On the log scale a tiny alpha cannot underflow its whole row.
    logs = (
        np.log(rng.standard_gamma(positive + 1)) - rng.standard_exponential(len(alphas)) / positive
    )
    logs -= np.repeat(np.maximum.reduceat(logs, block.row_starts), block.row_sizes)
    return block.normalized(np.exp(np.maximum(logs, -690)) * (alphas > 0))


class LangevinKernel:
    """A Metropolis step along the gradient for each node of a batch, with a step size of its own."""

    def __init__(self, block: FamilyTables, mode: Array, counts: Array) -> None:
        self._block = block
        information = block.derivatives(mode, counts)[2]
        strengths, directions = np.linalg.eigh(information)
        self._roots = directions / np.sqrt(np.maximum(strengths, 0.1))[:, None]
        self._sizes = np.ones((len(information), 1))

    def step(self, values: Array, counts: Array, rng: np.random.Generator, tuning: float) -> Array:
        batch, values = self._block.batch, self._block.by_node(values)
        target = batch.target(self._block.posterior(counts))
        before, gradient, _ = batch.derivatives(values, target)
        noise = rng.standard_normal(gradient.shape)
        momentum = noise + self._sizes / 2 * (gradient[:, None] @ self._roots)[:, 0]
        free = (
            batch.coordinates.free(values)
            + self._sizes * (self._roots @ momentum[..., None])[..., 0]
        )
        proposal = batch.coordinates.values(free, values)
        after, gradient, _ = batch.derivatives(proposal, target)
        momentum += self._sizes / 2 * (gradient[:, None] @ self._roots)[:, 0]
        log_ratio = (
            after - before + (noise**2 - np.minimum(np.abs(momentum), 1e100) ** 2).sum(axis=1) / 2
        )
        chances = (np.exp(np.minimum(log_ratio, 0)) * batch.legal(proposal))[:, None]
        self._sizes = self._sizes * np.exp(tuning * (chances - _LANGEVIN_ACCEPTANCE))
        return np.where(rng.random(chances.shape) < chances, proposal, values).ravel()


class MonotoneKernel:
    """Draws from Dirichlet rows that are confined to monotone tables, through their tail probabilities."""

    def __init__(self, block: MonotoneBlock, mode: Array) -> None:
        self._block, self._order = block, block.order
        # Rows that the mode pools can hardly move one at a time, so they also move together.
        nodes, pairs, steps = block.tight_margins(mode)
        shape = tails_of(block.by_node(mode)).shape
        ends = [
            np.ravel_multi_index((nodes, rows[pairs], steps), shape)
            for rows in (self._order.lower, self._order.upper)
        ]
        links = coo_array((np.ones(len(nodes)), tuple(ends)), shape=(int(np.prod(shape)),) * 2)
        labels = connected_components(links, directed=False)[1].reshape(shape)
        pools = [np.flatnonzero(np.bincount(own.ravel()) > 1) for own in labels]
        self._pools = [
            np.array(
                [own == (p[i] if i < len(p) else -1) for own, p in zip(labels, pools, strict=True)]
            )
            for i in range(max(map(len, pools)))
        ]

    def step(self, values: Array, counts: Array, rng: np.random.Generator, tuning: float) -> Array:
        powers = self._block.by_node(self._block.posterior(counts)) - 1
        tables = self._block.by_node(values).copy()
        for step in range(self._order.n_states - 1):
            for parity in (0, 1):
                self._slice(tables, powers, step, self._order.heights % 2 == parity, rng)
        for pool in self._pools:
            weight = ((powers + 1).sum(axis=2, keepdims=True) * pool).sum(
                axis=(1, 2), keepdims=True
            )
            shift = pool * rng.standard_normal(weight.shape) / np.sqrt(weight + 4)
            proposal = tables - np.diff(np.pad(shift, [(0, 0), (0, 0), (1, 1)]), axis=2)
            gain = (powers * (safe_log(proposal) - safe_log(tables))).sum(axis=(1, 2))
            legal = self._order.holds(proposal) & (proposal.min(axis=(1, 2)) > 0)
            accepted = legal & (gain > -rng.standard_exponential(len(gain)))
            tables[accepted] = proposal[accepted]
        return tables.ravel()

    def _slice(
        self, tables: Array, powers: Array, step: int, rows: Array, rng: np.random.Generator
    ) -> None:
        """Move mass between two neighbouring states, in rows of which no two are neighbours."""
        below, above = tables[..., step], tables[..., step + 1]
        low, high = -above, below.copy()
        margins = np.maximum(self._order.margins(tables)[..., step], 0)
        np.maximum.at(low.T, self._order.upper, -margins.T)
        np.minimum.at(high.T, self._order.lower, margins.T)

        def density(shift: Array | float) -> Array:
            return powers[..., step] * safe_log(below - shift) + powers[..., step + 1] * safe_log(
                above + shift
            )

        level = density(0.0) - rng.standard_exponential(below.shape)
        chosen, waiting = np.zeros(below.shape), np.broadcast_to(rows, below.shape).copy()
        for _ in range(100):
            shift = low + (high - low) * rng.random(below.shape)
            found = waiting & (density(shift) >= level) & (below > shift) & (above > -shift)
            chosen[found], waiting = shift[found], waiting & ~found
            if not waiting.any():
                break
            low, high = np.where(shift < 0, shift, low), np.where(shift < 0, high, shift)
        below -= chosen
        above += chosen
