"""What earlier batches of incomplete cases add to a fit, beyond their alphas.

With n for a cell's alpha and m for its row's experience times its probability, the alphas' part of the
objective is -|s|² / 2, where s is the deviance residual: sign(m - n) sqrt(2 (m - n - n log(m / n))).
That counts the information which the cases lacked (Orchard and Woodbury 1972). The term

    T = (s - s0)' G (s - s0) / 2,        G = W (I + W'W)^-1 W' = B F F' B',

takes it out again; s0 is s at the earlier estimates, and W is that of `joint_law`. Near those this is a
joint normal law, and far from them it keeps the Dirichlet's tails. The gradient of T by the log tables
acts as counts: those by which the earlier cases would now be shared out otherwise.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
from scipy import linalg, sparse

from pgmpy_hd.arrays import LOWEST_LOG, Array, floored_log, joined, ratio, safe_log
from pgmpy_hd.inference.engine import Engine, Jacobian
from pgmpy_hd.learning.rows import Rows
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.tables.joint_law import Loadings, Share

_NEAR = 1e-3  # a log ratio within which a series is more exact than the formula


def deviance_residuals(alphas: Array, totals: Array, logs: Array) -> tuple[Array, Array, Array]:
    """Give each cell's s, with its first and second derivatives by the log of its probability."""
    logs = np.maximum(logs, LOWEST_LOG)
    means, gaps = totals * np.exp(logs), logs + floored_log(totals) - floored_log(alphas)
    sizes = np.sqrt(2 * np.maximum(means - alphas - alphas * gaps, 0))
    signs, slopes = np.sign(means - alphas), ratio(abs(means - alphas), sizes)
    exact = signs * sizes, slopes, signs * ratio(means - slopes**2, sizes)
    series = gaps * (1 + gaps / 6 + gaps**2 / 36), 1 + gaps / 3 + gaps**2 / 12, (2 + gaps) / 6
    return tuple(np.where(abs(gaps) < _NEAR, np.sqrt(alphas) * np.array(series), exact))


@dataclass(frozen=True)
class Carried:
    """The term T. Arrays go by the `cells` of the network that it touches, tied tables once."""

    nodes: list[int]
    cells: Array
    rows: Rows
    alphas: Array
    origin: Array  # s0
    basis: sparse.csr_array  # B
    factor: Array  # F

    @classmethod
    def of(
        cls, network: FlatNetwork, shares: Mapping[int, Share], alphas: Array, tables: Array
    ) -> Self | None:
        """``alphas`` and ``tables`` are flat. A held table has no alphas, and so an s of 0."""
        by_law, seen = defaultdict(list), Counter[tuple[str, int]]()
        for node, share in shares.items():
            loadings = share.loadings
            if loadings.weights is not None and loadings.weights.size:
                seen[share.law, share.slot] += 1  # tables that are no longer tied go apart
                by_law[share.law, seen[share.law, share.slot]].append((node, loadings))
        nodes = [node for members in by_law.values() for node, _ in members]
        if not any(alphas[network.span(node)].any() for node in nodes):
            return None
        pairs = [_factored([own for _, own in members]) for members in by_law.values()]
        cells = joined([np.r_[network.span(node)] for node in nodes])
        rows = Rows(np.repeat(network.cards[nodes], [network.shapes[n].n_rows for n in nodes]))
        alphas = alphas[cells]
        origin = deviance_residuals(alphas, rows.sums(alphas), safe_log(tables[cells]))[0]
        basis = sparse.block_diag([basis for basis, _ in pairs], "csr")
        return cls(
            nodes, cells, rows, alphas, origin, basis, linalg.block_diag(*(f for _, f in pairs))
        )

    def _at(self, log_tables: Array) -> tuple[Array, Array, Array]:
        """Give F'B'(s - s0), and the derivatives of s."""
        totals = self.rows.sums(self.alphas)
        residuals, slopes, curvatures = deviance_residuals(
            self.alphas, totals, log_tables[self.cells]
        )
        return (residuals - self.origin) @ self.basis @ self.factor, slopes, curvatures

    def log_prior(self, log_tables: Array) -> float:
        return float((self._at(log_tables)[0] ** 2).sum() / 2)

    def counts(self, log_tables: Array) -> Array:
        """Give the gradient. It is centred, which moves no maximum and keeps each row's experience."""
        reduced, slopes, _ = self._at(log_tables)
        own, counts = slopes * (self.basis @ (self.factor @ reduced)), np.zeros(len(log_tables))
        counts[self.cells] = own - np.exp(log_tables[self.cells]) * self.rows.sums(own)
        return counts

    def missing_information(self, log_tables: Array, jacobian: Jacobian) -> Array:
        """Give the change of those counts, for a Jacobian of cells by coordinates."""
        reduced, slopes, curvatures = self._at(log_tables)
        pull, own = self.basis @ (self.factor @ reduced), jacobian[self.cells]
        root = (own.T * slopes) @ self.basis @ self.factor
        diagonal = pull * curvatures - np.exp(log_tables[self.cells]) * self.rows.sums(
            pull * slopes
        )
        return root @ root.T + (own.T * diagonal) @ own

    def around(self, engine: Engine) -> Engine:
        return cast(Engine, _WithEarlierBatches(engine, self))


def _factored(members: list[Loadings]) -> tuple[sparse.csr_array, Array]:
    """Give B and F for the tables of one law."""
    weights = [np.asarray(own.weights, dtype=float) for own in members]
    bases = [
        sparse.eye_array(len(rows))
        if own.basis is None
        else sparse.csr_array(own.basis, dtype=float)
        for own, rows in zip(members, weights, strict=True)
    ]
    basis, stacked = sparse.block_diag(bases, "csr"), np.vstack(weights)
    root = linalg.cholesky(np.eye(stacked.shape[1]) + stacked.T @ (basis.T @ basis @ stacked))
    return basis, linalg.solve_triangular(root, stacked.T, trans="T").T


@dataclass(frozen=True)
class _WithEarlierBatches:
    """An `Engine` whose counts include T's. Its log-likelihood and its draws are the new cases' alone."""

    engine: Engine
    carried: Carried

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "engine"), name)

    def unsettled(self) -> Array:
        marks = self.engine.unsettled().copy()
        marks[self.carried.nodes] = True
        return marks

    def expect(
        self, log_tables: Array, rng: np.random.Generator | None = None
    ) -> tuple[float, Array]:
        log_likelihood, counts = self.engine.expect(log_tables, rng)
        return log_likelihood, counts if rng else counts + self.carried.counts(log_tables)

    def missing_information(
        self, log_tables: Array, jacobian: Jacobian, on_part: Callable[[], object]
    ) -> Array | None:
        missing = self.engine.missing_information(log_tables, jacobian, on_part)
        if missing is not None:
            missing += self.carried.missing_information(log_tables, jacobian)
        return missing

    def unplanned(self) -> Engine:
        return self.carried.around(self.engine.unplanned())
