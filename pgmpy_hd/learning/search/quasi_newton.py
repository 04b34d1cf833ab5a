"""L-BFGS (Liu and Nocedal 1989), for where EM is slow: along a flat ridge, or towards a boundary.

It is preconditioned as by Jamshidian and Jennrich (1997): the initial Hessian is the information of
complete data, so with an empty memory the step is EM's own. A probability goes by its angle,
p = sin²(a): a maximum on the boundary, infinitely far away as a logit, is then an ordinary one at a = 0.
"""

import numpy as np
from scipy.linalg.lapack import dtrtrs

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.learning.bijector import Solver
from pgmpy_hd.learning.parameters import Parameters

_MEMORY = 30  # steps
_MAX_STEP = 2.0  # a logit that moves further leaves the quadratic model behind
_MAX_ANGLE = 0.5  # the same for an angle
_MAX_GROWTH = 0.5  # of a coordinate that is already far out, so that separation shows soon
# Values from 0.5 to 1 for the next two, and from 100 up for the third, did alike on the benchmarks.
_DECAY = 0.7  # the weight of a step against the next one
_TRUST = 0.5  # the power to which a coordinate's own shortfall is taken
_MAX_SHORTFALL = 1e4
_EDGE = 60.0  # as a logit; a probability that is further out stays there


class QuasiNewton:
    """The memory has a row for each of the last steps: s, the move, and y, the fall of the gradient."""

    def __init__(self, parameters: Parameters, values: Array, counts: Array) -> None:
        reached = [block.alphas + own > 0 for block, _, own in parameters.by_block(values, counts)]
        self._coordinates = parameters.coordinates(values, reached)
        size = self._coordinates.size
        self._s = self._y = np.zeros((0, size))
        self._products = np.zeros((0, 0))  # s[i] @ y[j], for i <= j
        self._squares = np.zeros((2, size))  # running sums of s², and of EM's step for y, squared
        self._scale = np.ones(size)  # the root of how much to lengthen EM's step
        self._gradient = self._step = np.zeros(0)
        self._point = self._coordinates.to_coordinates(values)
        self._logits = self._coordinates.logits
        self._angular = self._logits & (abs(self._point) < _EDGE)
        self._point[self._angular] = np.arctan(np.exp(self._point[self._angular] / 2))
        self._trial = self._point

    def choose_step(self, values: Array, counts: Array) -> float:
        """Choose a step from the values last tried, and give the objective's slope along it."""
        stretch = np.ones(len(self._point))  # the derivative of a coordinate by its angle
        stretch[self._angular] = 4 / np.sin(2 * self._trial[self._angular])
        by_coordinate, solve = self._coordinates.ascent(values, counts)
        gradient = by_coordinate * stretch

        def em_step(vector: Array) -> Array:
            return solve(vector / stretch) / stretch

        if self._gradient.size:
            self._remember(self._trial - self._point, self._gradient - gradient, em_step)
        self._point, self._gradient = self._trial, gradient
        step = self._two_loops(gradient, lambda vector: self._scale * em_step(self._scale * vector))
        limits = np.maximum(_MAX_STEP, _MAX_GROWTH * abs(self._point) * ~self._logits)
        limits[self._angular] = _MAX_ANGLE
        # Cutting just the longer of a slope's step and its intercept's would leave their ridge.
        step /= (abs(step) / limits).max(initial=1, where=~self._logits)
        self._step = np.clip(step, -limits, limits)
        return float(self._step @ gradient)

    def _remember(self, s: Array, y: Array, em_step: Solver) -> None:
        """Take in a step, and by how much the gradient fell along it."""
        curvature = s @ y
        if not curvature > 0:
            return
        kept = slice(1 - _MEMORY, None)
        self._s = np.vstack([self._s[kept], s])
        self._y = np.vstack([self._y[kept], y])
        products = np.zeros((len(self._s),) * 2)
        products[:-1, :-1], products[:, -1] = self._products[kept, kept], self._s @ y
        self._products = products
        # EM falls short by another factor in each coordinate: most where a probability is small.
        by_em = em_step(y)
        self._squares = _DECAY * self._squares + np.array([s, by_em]) ** 2 / curvature
        taken, proposed = np.sqrt(self._squares)  # the ratio of the squares could overflow
        shortfalls = ratio(taken, proposed, 1.0)
        roots = np.clip(shortfalls, 1, _MAX_SHORTFALL) ** (_TRUST / 2)
        guessed = (roots * y) @ em_step(roots * y)
        self._scale = np.maximum(1, roots * np.sqrt(ratio(curvature, guessed, 1.0)))

    def forget(self) -> None:
        """Drop the older half of the memory, after it has misled: the curvature changes on the way."""
        kept = slice(len(self._s) // 2, None)
        self._s, self._y = self._s[kept], self._y[kept]
        self._products = self._products[kept, kept]

    def _two_loops(self, gradient: Array, initial: Solver) -> Array:
        """Apply the inverse Hessian by the two-loop recursion, each loop as a triangular system."""
        if not len(self._s):
            return initial(gradient)
        alphas = dtrtrs(self._products, self._s @ gradient)[0]
        step = initial(gradient - alphas @ self._y)
        corrections = self._products.diagonal() * alphas - self._y @ step
        return step + dtrtrs(self._products, corrections, trans=1)[0] @ self._s

    def values_at(self, size: float, template: Array) -> Array:
        """Give the values at this multiple of the step."""
        self._trial = self._point + size * self._step
        coordinates = self._trial.copy()
        coordinates[self._angular] = 2 * np.log(abs(np.tan(self._trial[self._angular])))
        return self._coordinates.to_values(coordinates, template)
