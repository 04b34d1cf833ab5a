"""Coordinates in which a table's parameters no longer spread out with its scale.

A normal link shows only the ratios of its other parameters to its scale. So as the scale grows they
drift and spread: a bent funnel, which steps of one size and shape rarely climb. At t above the centre
of the scale's logarithm, each *follower* x is taken to move as dx/dt = drift + growth (x - centre).
The *straight* coordinates take out what is not linear in that motion.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import exprel

from pgmpy_hd.arrays import Array, joined
from pgmpy_hd.learning.coordinates import Coordinates

_DRAWS_PER_UNKNOWN = 5  # with fewer, a regression fits noise


@dataclass(frozen=True)
class Funnels:
    centre: Array  # of all the coordinates, where the two kinds agree in value and slope
    followers: Array  # their places among the coordinates
    scales: Array  # the place of each follower's scale
    drifts: Array
    growths: Array

    @classmethod
    def found(cls, space: Coordinates, mode: Array, variances: Array) -> Self:
        """Pair each table's least certain scale with its other coordinates, and bend nothing yet."""
        followers, scales = [], []
        for own, marks in _tables_with_scales(space):
            scale = own[marks][variances[own[marks]].argmax()]
            followers.append(own[own != scale])
            scales.append(np.full(len(own) - 1, scale))
        places = joined(followers).astype(int), joined(scales).astype(int)
        return cls(space.to_coordinates(mode), *places, *np.zeros((2, len(places[0]))))

    def fitted(self, coordinates: Array, gradients: Array) -> Self:
        """Find, from draws, the motion along which the density changes least.

        Its logarithm changes at the rate g(scale) + sum(g(x) dx/dt + growth), where g is the
        gradient and the growth is that of the volume. So this is a linear regression.
        """
        drifts, growths = np.zeros((2, len(self.followers)))
        n_distinct = len(np.unique(coordinates, axis=0))
        for scale in np.unique(self.scales):
            own = self.scales == scale
            if n_distinct >= _DRAWS_PER_UNKNOWN * 2 * own.sum():
                places = self.followers[own]
                by_drift = gradients[:, places]
                by_growth = by_drift * (coordinates[:, places] - self.centre[places]) + 1
                solution = np.linalg.lstsq(np.hstack([by_drift, by_growth]), -gradients[:, scale])
                drifts[own], growths[own] = np.split(solution[0], 2)
        return replace(self, drifts=drifts, growths=growths)

    def bent(self, straight: Array) -> Array:
        if not len(self.followers):
            return straight
        stretch, line, curve = self._motion(straight)
        coordinates = straight.copy()
        coordinates[self.followers] = curve + stretch * (straight[self.followers] - line)
        return coordinates

    def straightened(self, coordinates: Array) -> Array:
        stretch, line, curve = self._motion(coordinates)
        straight = coordinates.copy()
        straight[self.followers] = line + (coordinates[self.followers] - curve) / stretch
        return straight

    def density(
        self, coordinates: Array, log_density: float, gradient: Array
    ) -> tuple[float, Array]:
        """Turn the coordinates' log density and its gradient into those of the straight ones."""
        if not len(self.followers):
            return log_density, gradient
        log_stretch = self.growths * (coordinates - self.centre)[self.scales]
        stretch, shifts = np.exp(log_stretch), (coordinates - self.centre)[self.followers]
        speeds = self.drifts * (1 - stretch) + self.growths * shifts
        by_scale = gradient[self.followers] * speeds + self.growths
        gradient = gradient + np.bincount(self.scales, by_scale, len(gradient))
        gradient[self.followers] *= stretch
        return log_density + log_stretch.sum(), gradient

    def _motion(self, point: Array) -> tuple[Array, Array, Array]:
        """Give the followers' stretch, and where their centre goes without it and with it."""
        t, centre = (point - self.centre)[self.scales], self.centre[self.followers]
        drift, log_stretch = self.drifts * t, self.growths * t
        return np.exp(log_stretch), centre + drift, centre + drift * exprel(log_stretch)


def _tables_with_scales(space: Coordinates) -> list[tuple[Array, Array]]:
    """Give each such table's coordinates, with marks on its scales: what is bounded on one side."""
    tables, places = [], space.layout.places.values()
    shared = joined([law.values for law in space.laws])
    for place in (place for place in places if place.first and place.member.parameters):
        lower, upper = place.member.bounds()
        own = np.flatnonzero(np.isin(space.own_values, np.setdiff1d(place.values, shared)))
        marks = np.isin(space.own_values[own], place.values[np.isinf(lower) != np.isinf(upper)])
        if marks.any():
            tables.append((own, marks))
    return tables
