"""A continuous trait that is held on a grid, whose beliefs are its density at the grid's points.

A long test leaves a belief narrower than the grid's step, so that sums over the points are wrong.
The log belief is smooth all the same: a cubic spline through it gives the density in between.
"""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from scipy.interpolate import make_interp_spline

from pgmpy_hd.arrays import Array, ratio, slabs
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.networks.meaning import table_of
from pgmpy_hd.tables.parametric_cpd import family_of
from pgmpy_hd.tables.tabular import rows_of

_FEWEST_NORMAL, _FEWEST_FREE = 5, 11  # points; fewer are states in their own right
_FINE = 201  # points between the two ends of a belief
_NEGLIGIBLE = 3e-7  # of the highest belief
_LEAST = 1e-300  # smaller beliefs have lost digits
_MARGIN = 3  # knots on each side, so that a spline's ends lie where there is no belief
_TOLERANCE = 0.02  # in sds: between the results of a cubic and a quintic spline
_NARROWEST = 1 / 20  # in steps: the sd that the fine points still resolve
_SUMMABLE = 0.6  # in steps: with a smaller sd, sums over the points miss a variance by over 2%
_CHUNK = 4096  # cases


@dataclass(frozen=True)
class Grid:
    """A trait's points, rising. Beliefs are (cases, states), in the order of the node's states."""

    node: Hashable
    points: Array
    order: Array  # the state at each point
    log_table: Array  # of a root's free table, which need not be smooth and so is taken out; else 0
    is_latent: bool  # if not, a belief on one point is a finding

    @classmethod
    def of(
        cls, model: DiscreteBayesianNetwork, network: FlatNetwork, node: Hashable, values: Array
    ) -> "Grid | None":
        """Tell a trait from a node whose states are discrete numbers.

        Under the normal link it is latent, or its values are not all whole. With another table it
        is latent and evenly spaced, and has such values or only children with families.
        """
        order, cpd = np.argsort(values), table_of(model, node)
        points, log_table = values[order], np.zeros(len(values))
        if len(points) < _FEWEST_NORMAL or not ((steps := np.diff(points)) > 0).all():
            return None
        latent, fractional = node in model.latents, bool((points % 1).any())
        if getattr(family_of(cpd), "link", None) == "normal":
            return cls(node, points, order, log_table, latent) if latent or fractional else None
        smooth = all(family_of(table_of(model, child)) for child in model.successors(node))
        even = len(points) >= _FEWEST_FREE and np.allclose(steps, steps.mean(), rtol=0.05, atol=0)
        if not (latent and even and (fractional or smooth)):
            return None
        if cpd and not model.in_degree(node):
            log_table = np.log(rows_of(network.relaid(cpd))[0, order].clip(_LEAST))
        return cls(node, points, order, log_table, latent)

    def summary(self, beliefs: Array, shares: Array) -> Array:
        """Give each case's mean, sd and quantiles at these shares; shape (cases, 2 + shares)."""
        beliefs = beliefs[:, self.order]
        figures = _moments_and_quantiles(self.points, beliefs, shares)
        steps = np.gradient(self.points)[beliefs.argmax(axis=1)]
        narrow = figures[:, 1] < steps  # otherwise the sums are right to 1e-7
        is_coarse = np.zeros(len(beliefs), dtype=bool)
        for cases, span in _by_span(beliefs, np.flatnonzero(narrow | bool(len(shares)))):
            if (n_knots := span[3] - span[0]) < 3:
                is_coarse[cases] = narrow[cases] & self.is_latent
                if n_knots == 1:
                    figures[cases, 2:] = figures[cases, :1]
                continue
            fine, agrees = self._refined(beliefs[cases], span, shares)
            agrees &= fine[:, 1] > _NARROWEST * steps[cases]
            figures[cases[agrees], 2:] = fine[agrees, 2:]
            figures[cases[narrow[cases]], :2] = fine[narrow[cases], :2]
            is_coarse[cases] = narrow[cases] & ~agrees
        if is_coarse.any():
            raise self._too_coarse(figures[is_coarse, 1].min())
        return figures

    def check_sums(self, belief: Array) -> None:
        """Refuse one belief that is too narrow for sums over the points."""
        sd = self.summary(belief[None], np.zeros(0))[0, 1]
        if 0 < sd < _SUMMABLE * np.gradient(self.points)[belief[self.order].argmax()]:
            raise self._too_coarse(sd)

    def _refined(self, beliefs: Array, span: Array, shares: Array) -> tuple[Array, Array]:
        """Summarise cases with the same span, and mark those on which two splines agree."""
        knots = slice(span[0], span[3])
        edges = np.linspace(self.points[span[1]], self.points[span[2]], _FINE + 1)
        fine, n_knots = edges[:-1] / 2 + edges[1:] / 2, span[3] - span[0]
        smooth, results = np.log(beliefs[:, knots]) - self.log_table[knots], []
        for degree in (min(3, n_knots - 1), 5 if n_knots > 5 else 2):
            # A spline is linear in its data, so one matrix serves all cases.
            basis = make_interp_spline(self.points[knots], np.eye(n_knots), degree)(fine)
            curves = smooth @ basis.T + np.interp(fine, self.points, self.log_table)
            masses = np.exp(curves - curves.max(axis=1, keepdims=True))
            results.append(_moments_and_quantiles(fine, masses, shares, edges))
        gaps = np.abs(results[0] - results[1])[:, :2].max(axis=1)
        return results[0], (gaps <= _TOLERANCE * results[0][:, 1]) & (n_knots > 3)

    def _too_coarse(self, sd: float) -> InputError:
        low, high, step = self.points[0], self.points[-1], np.diff(self.points).max()
        n_points = math.ceil((high - low) / np.clip(sd, step * _NARROWEST, step / 2)) + 1
        return InputError(
            f"The grid of {shown(self.node)} is too coarse for these cases: a belief is far narrower "
            f"than its step of {step:.3g}. Build its table and its children's on "
            f"np.linspace({low:g}, {high:g}, {n_points}), each with cpd.family.to_cpd, or fit again."
        )


def _by_span(beliefs: Array, cases: Array) -> Iterator[tuple[Array, Array]]:
    """Yield the cases that have the same span, with it, a chunk at a time."""
    spans = _spans(beliefs[cases])
    for alike in pd.DataFrame(spans).groupby([0, 1, 2, 3]).indices.values():
        for chunk in slabs(len(alike), 1, _CHUNK):
            yield cases[alike[chunk]], spans[alike[0]]


def _spans(beliefs: Array) -> Array:
    """Give each case's first knot, the two points between which its belief lies, and its knots' end.

    The knots are the unbroken run of usable points around the highest. Shape (cases, 4).
    """
    places, n_points = np.arange(beliefs.shape[1]), beliefs.shape[1]
    unusable, peaks = ~(beliefs > _LEAST), beliefs.argmax(axis=1)[:, None]
    start = np.where(unusable & (places < peaks), places + 1, 0).max(axis=1)
    stop = np.where(unusable & (places > peaks), places, n_points).min(axis=1)
    held = beliefs > beliefs.max(axis=1, keepdims=True) * _NEGLIGIBLE
    first, last = held.argmax(axis=1), n_points - 1 - held[:, ::-1].argmax(axis=1)
    stop = np.where((first < start) | (last >= stop), start, stop)  # no curve crosses a zero
    first, last = np.maximum(first - 1, start), np.minimum(last + 1, stop - 1)
    start, stop = np.maximum(first - _MARGIN, start), np.minimum(last + _MARGIN + 1, stop)
    return np.column_stack([start, first, last, stop])


def _moments_and_quantiles(
    points: Array, masses: Array, shares: Array, edges: Array | None = None
) -> Array:
    """Give the mean, sd and quantiles, for which each mass is spread over the cell around its point."""
    if edges is None:
        edges = np.r_[points[0], points[:-1] / 2 + points[1:] / 2, points[-1]]
    masses = masses / masses.sum(axis=1, keepdims=True)
    mean = masses @ points
    columns = [mean, np.sqrt((masses * (points - mean[:, None]) ** 2).sum(axis=1))]
    cumulative, cases = masses.cumsum(axis=1) if len(shares) else masses, np.arange(len(masses))
    for share in shares:
        cell = (cumulative >= share).argmax(axis=1)
        beyond = ratio(cumulative[cases, cell] - share, masses[cases, cell])
        columns.append(edges[cell + 1] - beyond * np.diff(edges)[cell])
    return np.column_stack(columns)
