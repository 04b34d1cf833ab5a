"""Where a graph's boxes and edges go, in inches from the top left.

fast-sugiyama gives the layers and their order. It knows no sizes, so the rest is done here.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import networkx as nx
import numpy as np
from sklearn.isotonic import isotonic_regression

from pgmpy_hd.arrays import Array
from pgmpy_hd.extras import import_extra

BOX_WIDTH = 1.7
_GUTTER, _ROW_GAP = 0.3, 0.55
_PITCH = BOX_WIDTH + _GUTTER
_MAX_COLUMNS = 7  # as many as stay legible across a laptop's screen
_LANE = 0.05  # between edges that run side by side

Point = tuple[float, float]


@dataclass(frozen=True)
class Layout:
    corners: dict[Hashable, Point]  # each box's top left
    # An edge's points pair up into upright stretches, which are joined between the rows.
    routes: dict[tuple[Hashable, Hashable], list[Point]]
    width: float
    height: float


def layered(graph: nx.DiGraph, heights: Mapping[Hashable, float]) -> Layout:
    """Put every parent above its children, and lead the edges between the boxes."""
    layers = _layers(graph)
    wanted = {node: x for layer in layers for node, x in layer.items()}
    span = max(wanted.values())
    last_column = min(_MAX_COLUMNS - 1, max(map(len, layers)), math.ceil(span))
    rows: list[list[Hashable]] = []
    for layer in layers:
        nodes, n_rows = sorted(layer, key=layer.__getitem__), math.ceil(len(layer) / _MAX_COLUMNS)
        rows += [nodes[first::n_rows] for first in range(n_rows)]  # siblings stack up
    corners, bands, top = {}, [], _LANE
    for row in rows:
        columns = np.array([wanted[node] for node in row]) * last_column / max(span, 1)
        for node, column in zip(row, _spread(columns, last_column), strict=True):
            corners[node] = (_GUTTER + column * _PITCH, top)
        bands.append((top, top + max(heights[node] for node in row)))
        top = bands[-1][1] + _ROW_GAP
    width = _GUTTER + (last_column + 1) * _PITCH
    routes = _routes(graph, heights, corners, rows, bands, width)
    return Layout(corners, routes, width, bands[-1][1] + _LANE)


def _layers(graph: nx.DiGraph) -> list[dict[Hashable, float]]:
    """Give each layer's nodes with their columns, were there no limit to the width."""
    from_edges = import_extra("fast_sugiyama", "plot", "A diagram").from_edges
    layers: dict[int, dict[Hashable, float]] = defaultdict(dict)
    left = 0.0
    for part in nx.weakly_connected_components(graph):
        nodes = [node for node in graph if node in part]
        edges = [(nodes.index(p), nodes.index(child)) for p, child in graph.edges(nodes)]
        points = dict(from_edges(edges, vertex_spacing=100)[0][0]) if edges else {0: (0, 0)}
        xs, ys = np.array([points[number] for number in range(len(nodes))]).T / 100
        depths = np.unique(-ys, return_inverse=True)[1]
        for node, x, depth in zip(nodes, xs - xs.min(), depths, strict=True):
            layers[depth][node] = left + x
        left += np.ptp(xs) + 1
    return [layers[depth] for depth in sorted(layers)]


def _spread(wanted: Array, last_column: int) -> Array:
    """Give the nearest columns that keep the order and are at least one apart."""
    steps = np.arange(len(wanted))
    slack = max(0, last_column - steps[-1])
    return np.clip(isotonic_regression(wanted - steps), 0, slack) + steps


def _routes(
    graph: nx.DiGraph,
    heights: Mapping[Hashable, float],
    corners: dict[Hashable, Point],
    rows: list[list[Hashable]],
    bands: list[Point],
    width: float,
) -> dict[tuple[Hashable, Hashable], list[Point]]:
    row_of = {node: number for number, row in enumerate(rows) for node in row}
    middles = {node: x + BOX_WIDTH / 2 for node, (x, _) in corners.items()}
    lanes = np.arange(_LANE, width, _LANE)
    blocked = [
        np.any([abs(lanes - middles[node]) < BOX_WIDTH / 2 + _LANE for node in row], axis=0)
        for row in rows
    ]
    users = np.full((len(rows), len(lanes)), -1)  # only edges from one parent should share a lane
    routes = {}
    for number, parent in enumerate(graph):
        for child in graph.succ[parent]:
            x, top = middles[parent], corners[parent][1]
            points = [(x, top + heights[parent]), (x, bands[row_of[parent]][1])]
            for row in range(row_of[parent] + 1, row_of[child]):
                detours = abs(lanes - x) + 1.1 * abs(lanes - middles[child])  # turn early
                own, taken = users[row] == number, users[row] >= 0
                costs = detours + np.select([blocked[row], own, taken], [np.inf, -_GUTTER, _PITCH])
                lane = costs.argmin()
                x, users[row, lane] = lanes[lane], number
                points += [(x, y) for y in bands[row]]
            routes[parent, child] = points
    for child in graph:
        arriving = sorted((routes[p, child] for p in graph.pred[child]), key=lambda r: r[-1][0])
        left, top = corners[child]
        for place, points in enumerate(arriving, 1):
            x = left + BOX_WIDTH * place / (len(arriving) + 1)
            points += [(x, top - 2 * _LANE), (x, top)]
    return routes
