"""Laplace's approximation: a normal law on the coordinates, with the inverse information as covariance."""

import numpy as np
from scipy import sparse
from tqdm.auto import tqdm

from pgmpy_hd.arrays import Array, ratio, slabs
from pgmpy_hd.uncertainty.inverse import inverse_root

_SLOW_TO_INVERT = 4000  # parameters that take a few seconds
UNIDENTIFIED = 1e-4  # of the information that complete data would hold


class Laplace:
    """The covariance ``root @ root.T``, without boundaries and directions that have no information."""

    def __init__(
        self, information: Array, complete: Array, negligible: float, show_progress: bool
    ) -> None:
        """``complete`` is the diagonal of the complete-data information; below ``negligible``, an edge."""
        self._edge = complete < negligible
        self._quiet = not show_progress or len(complete) < _SLOW_TO_INVERT
        self._invert(information, complete)
        # What EM left on its way to a boundary shows as an enormous variance.
        drifting = _squared(self.root) * negligible > 1
        self._edge |= drifting
        if drifting.any() and self._flat.size:  # holding them may pin a flat direction too
            del self.root  # as large as the information
            self._invert(information, complete)
        elif drifting.any():  # the normal law, given that they stay
            held = np.linalg.qr(self.root[drifting].T)[0]
            for rows in slabs(len(complete), len(complete)):
                self.root[rows] -= self.root[rows] @ held @ held.T
            self.root[drifting], self._scales[drifting] = 0, 0

    def _invert(self, information: Array, complete: Array) -> None:
        self._scales = ratio(np.ones(len(complete)), np.sqrt(np.abs(complete)) * ~self._edge)
        with tqdm(desc="Inverting the information", total=2, disable=self._quiet) as bar:
            self.root, self._flat = inverse_root(
                information, self._scales, UNIDENTIFIED, bar.update
            )

    def sandwich(self, variance: Array) -> None:
        """Take H^-1 V H^-1 as the covariance, for a gradient with the variance V."""
        ratios, directions = np.linalg.eigh(self.root.T @ variance @ self.root)
        self.root = self.root @ (directions * np.sqrt(np.maximum(ratios, 0)))

    def allow_for(self, pulls: Array) -> None:
        """Add the variance that comes from a learned prior's own errors (Kass and Steffey 1989).

        Each column of ``pulls`` is the change of the gradient by one such error.
        """
        if pulls.size:
            self.root = np.hstack([self.root, self.root @ (self.root.T @ pulls)])

    def sds(self, jacobian: sparse.csr_array) -> Array:
        """Give the sds of some quantities by the delta method; ``jacobian`` has a row for each."""
        sds = np.zeros(jacobian.shape[0])
        for rows in slabs(len(sds), self.root.shape[1] + 1):
            sds[rows] = np.sqrt(_squared(jacobian[rows] @ self.root))
        return sds

    def blind_direction(self, rng: np.random.Generator) -> Array:
        """Give a random move, of about 1, along the boundaries and what is not identified."""
        flat = self._scales[:, None] * self._flat
        moves = ratio(flat, np.abs(flat).max(axis=0, initial=0)) @ rng.uniform(1, 2, flat.shape[1])
        return moves + self._edge * rng.choice([-1, 1], len(moves)) * rng.uniform(1, 2, len(moves))

    def unknown(self, jacobian: sparse.csr_array, leading: sparse.csr_array) -> Array:
        """Mark the quantities that rest on a boundary or are not identified.

        Their move along such directions is compared with that of the ``leading`` entries of their
        rows. A raw intercept far from the cases moves mostly with a slope, which must not hide that.
        """
        squares = leading.power(2)
        marks = jacobian.power(2) @ self._edge > squares.sum(axis=1) / 4
        scaled_flat, least = self._scales[:, None] * self._flat, 1e-3 * (squares @ self._scales**2)
        for rows in slabs(len(marks), self._flat.shape[1]) if self._flat.size else ():
            marks[rows] |= _squared(jacobian[rows] @ scaled_flat) > least[rows]
        return np.asarray(marks)


def _squared(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows)
