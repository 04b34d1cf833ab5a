"""The joint law that a fit leaves to the next, from the missing information at its estimates.

With J for the Jacobian of the deviance residuals, the missing information M has the shares f of the
complete: M V = J'J V diag(f), with V'J'J V = I. Then W = J V diag(sqrt(f / (1 - f))).
"""

import hashlib
from collections.abc import Callable, Collection
from functools import partial

import numpy as np
from scipy import linalg, sparse

from pgmpy_hd.arrays import Array, joined
from pgmpy_hd.inference.engine import CaseTooLargeError, Engine
from pgmpy_hd.learning.carried import deviance_residuals
from pgmpy_hd.learning.coordinates import Coordinates
from pgmpy_hd.learning.information import missing_information
from pgmpy_hd.learning.layout import Layout
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.tables.joint_law import Loadings, Share

MAX_CARRIED = 3000  # parameters, whose law takes up to 70 MB
_LEAST_SHARE, _MOST_SHARE = 0.01, 1 - 1e-5  # the least changes an sd by half a percent
_NEGLIGIBLE = 1e-6  # cases in a cell


class JointLaw:
    """Keeps the coded cases only until the law is first needed."""

    def __init__(
        self,
        network: FlatNetwork,
        layout: Layout,
        values: Array,
        alphas: dict[int, Array],
        engine: Engine,
    ) -> None:
        """``alphas`` has those of each new table in the law, as rows by states."""
        groups = (group for block in layout.blocks for group in block.groups)
        self._groups = [group for group in groups if all(m.node in alphas for m in group)]
        firsts = {first.node: alphas[first.node] for first, *_ in self._groups}
        numbers = joined([values, *(own.ravel() for own in firsts.values())])
        self._name = hashlib.sha256(numbers.tobytes()).hexdigest()[:16]
        self._pending: Callable[[], dict[int, Loadings]] | None
        self._pending = (
            partial(_loadings, network, layout, values, firsts, engine) if firsts else None
        )
        self._loadings: dict[int, Loadings] = {}

    def compute(self) -> None:
        if compute := self._pending:
            self._loadings, self._pending = compute(), None

    def _of(self, first: int) -> Loadings:
        self.compute()
        return self._loadings[first]

    def shares(self, lost: Collection[int]) -> dict[int, Share]:
        """Give each table's. What was ``lost`` of a table stays so."""
        shares = {}
        for first, *others in self._groups:
            order = np.argsort(first.cells, axis=None)
            for member in (first, *others):
                source = Loadings() if member.node in lost else partial(self._of, first.node)
                cells = order[member.cells.ravel() - first.cells.min()]
                shares[member.node] = Share(self._name, first.node, cells, source)
        return shares


def _loadings(
    network: FlatNetwork, layout: Layout, values: Array, alphas: dict[int, Array], engine: Engine
) -> dict[int, Loadings]:
    cells = joined([np.r_[network.span(node)] for node in alphas])
    flat, marks = joined([own.ravel() for own in alphas.values()]), np.zeros(network.size)
    marks[cells] = flat > _NEGLIGIBLE
    # The laws' constraints are left out, as the next fit may have others.
    parts = enumerate(layout.by_block(values, marks))
    space = Coordinates(layout, {n: b.bijector(own, m > 0) for n, (b, own, m) in parts if m.any()})
    log_tables, jacobian = space.log_tables(values), space.log_jacobian(values)
    totals = joined([own.sum(axis=1).repeat(own.shape[1]) for own in alphas.values()])
    slopes = deviance_residuals(flat, totals, log_tables[cells])[1]
    by_residual = sparse.diags_array(slopes) @ jacobian[cells]
    sizes = np.sqrt(by_residual.power(2).sum(axis=0))
    moving = np.flatnonzero(sizes > _NEGLIGIBLE)
    if len(moving) > MAX_CARRIED:
        return dict.fromkeys(alphas, Loadings())
    scales = sparse.diags_array(1 / sizes[moving])
    by_residual = by_residual[:, moving] @ scales
    try:
        missing = missing_information(engine, log_tables, jacobian[:, moving] @ scales)
    except CaseTooLargeError:  # saving must not fail; it is later intervals that are refused
        return dict.fromkeys(alphas, Loadings())
    complete = (by_residual.T @ by_residual).toarray() + 1e-9 * np.eye(len(moving))
    shares, directions = linalg.eigh(missing, complete, overwrite_a=True, overwrite_b=True)
    kept = shares > _LEAST_SHARE
    shares = np.minimum(shares[kept], _MOST_SHARE)
    directions = directions[:, kept] * np.sqrt(shares / (1 - shares))
    loadings, start = {}, 0
    for node, own in alphas.items():
        rows, start = by_residual[start : start + own.size], start + own.size
        columns = np.unique(rows.indices)
        if layout.places[node].member.parameters:  # far fewer than its cells
            basis, factor = np.linalg.qr(rows[:, columns].toarray())
            loadings[node] = Loadings(
                *(a.astype(np.float32) for a in (factor @ directions[columns], basis))
            )
        else:
            loadings[node] = Loadings((rows @ directions).astype(np.float32))
    return loadings
