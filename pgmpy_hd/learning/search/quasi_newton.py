"""Quasi-Newton directions, for where EM crawls: along a flat ridge, or towards a boundary.

This is L-BFGS (Liu and Nocedal 1989), preconditioned as by Jamshidian and Jennrich (1997).
 Its first guess at the curvature is the information of complete data, so with nothing
remembered its step is EM's own. A probability goes by its angle, p = sin²(a): a maximum on the
boundary, infinitely far away as a logit, is then an ordinary one at a = 0.
"""

import numpy as np
from scipy.linalg.lapack import dtrtrs

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.learning.block import Solver
from pgmpy_hd.learning.parameters import Parameters

_MEMORY = 30  # steps
_MAX_STEP = 2.0  # a logit that moves further leaves the quadratic model behind
_MAX_TURN = 0.5  # the same for an angle
_MAX_GROWTH = 0.5  # of a coordinate that is already far out, so that a runaway soon gets there
# Values from 0.5 to 1 for the next two, and from 100 up for the third, did alike on the benchmarks.
_FADING = 0.7  # the weight of a step against the next one
_TRUST = 0.5  # the power to which a coordinate's own shortfall is taken
_MAX_SHORTFALL = 1e4
_EDGE = 60.0  # as a logit; a probability that is further out stays there


class QuasiNewton:
    """Remembers how the gradient changed along the last steps."""

    def __init__(self, parameters: Parameters, values: Array, counts: Array) -> None:
        reached = [block.alphas + own > 0 for block, _, own in parameters.by_block(values, counts)]
        self._coordinates = parameters.coordinates(values, reached)
        self._moves = self._falls = np.zeros(
            (0, self._coordinates.size)
        )  # of the place and the gradient
        self._products = np.zeros((0, 0))  # of each move with its own fall and the later ones
        self._squares = np.zeros(
            (2, self._coordinates.size)
        )  # of the moves, and of EM's for their falls
        self._scale = np.ones(self._coordinates.size)  # the root of how much to lengthen EM's step
        self._gradient = self._step = np.zeros(0)
        self._place = self._coordinates.to_coordinates(values)
        self._logits = self._coordinates.logits
        self._angular = self._logits & (abs(self._place) < _EDGE)
        self._place[self._angular] = np.arctan(np.exp(self._place[self._angular] / 2))
        self._tried = self._place

    def aim(self, values: Array, counts: Array) -> float:
        """Choose a step from the values last tried, and give the objective's slope along it."""
        stretch = np.ones(len(self._place))  # of a coordinate, by its angle
        stretch[self._angular] = 4 / np.sin(2 * self._tried[self._angular])
        by_coordinate, solve = self._coordinates.ascent(values, counts)
        gradient = by_coordinate * stretch

        def em_step(vector: Array) -> Array:
            return solve(vector / stretch) / stretch

        if self._gradient.size:
            self._remember(self._tried - self._place, self._gradient - gradient, em_step)
        self._place, self._gradient = self._tried, gradient
        step = self._divided(gradient, lambda vector: self._scale * em_step(self._scale * vector))
        limits = np.maximum(_MAX_STEP, _MAX_GROWTH * abs(self._place) * ~self._logits)
        limits[self._angular] = _MAX_TURN
        # Cutting just the longer of a slope's step and its intercept's would leave their ridge.
        step /= (abs(step) / limits).max(initial=1, where=~self._logits)
        self._step = np.clip(step, -limits, limits)
        return float(self._step @ gradient)

    def _remember(self, moved: Array, fell: Array, em_step: Solver) -> None:
        """Take in a step, and by how much the gradient fell along it."""
        curvature = moved @ fell
        if not curvature > 0:
            return
        kept = slice(1 - _MEMORY, None)
        self._moves = np.vstack([self._moves[kept], moved])
        self._falls = np.vstack([self._falls[kept], fell])
        products = np.zeros((len(self._moves),) * 2)
        products[:-1, :-1], products[:, -1] = self._products[kept, kept], self._moves @ fell
        self._products = products
        # EM falls short by another factor in each coordinate: most where a probability is small.
        by_em = em_step(fell)
        self._squares = _FADING * self._squares + np.array([moved, by_em]) ** 2 / curvature
        taken, proposed = np.sqrt(self._squares)  # the ratio of the squares could overflow
        shortfalls = ratio(taken, proposed, 1.0)
        roots = np.clip(shortfalls, 1, _MAX_SHORTFALL) ** (_TRUST / 2)
        guessed = (roots * fell) @ em_step(roots * fell)
        self._scale = np.maximum(1, roots * np.sqrt(ratio(curvature, guessed, 1.0)))

    def forget(self) -> None:
        """Drop the older half of the memory, after it has misled: the curvature changes on the way."""
        kept = slice(len(self._moves) // 2, None)
        self._moves, self._falls = self._moves[kept], self._falls[kept]
        self._products = self._products[kept, kept]

    def _divided(self, gradient: Array, first_guess: Solver) -> Array:
        """Divide by the curvature: the two loops of L-BFGS, each as a triangular system."""
        if not len(self._moves):
            return first_guess(gradient)
        shares = dtrtrs(self._products, self._moves @ gradient)[0]
        step = first_guess(gradient - shares @ self._falls)
        misses = self._products.diagonal() * shares - self._falls @ step
        return step + dtrtrs(self._products, misses, trans=1)[0] @ self._moves

    def tried(self, share: float, template: Array) -> Array:
        """Give the values at a share of the step."""
        self._tried = self._place + share * self._step
        coordinates = self._tried.copy()
        coordinates[self._angular] = 2 * np.log(abs(np.tan(self._tried[self._angular])))
        return self._coordinates.to_values(coordinates, template)
