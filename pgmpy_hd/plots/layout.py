"""Where a graph's boxes and edges go, in inches from the top left.

Either as its author placed them, or in layers ordered by barycentres (Sugiyama, Tagawa and Toda 1981).
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import networkx as nx
import numpy as np
from sklearn.isotonic import isotonic_regression

from pgmpy_hd.arrays import Array

BOX_WIDTH = 1.7
_GUTTER, _ROW_GAP = 0.3, 0.55
_PITCH = BOX_WIDTH + _GUTTER
_MAX_COLUMNS = 7  # as many as stay legible across a laptop's screen
_LANE = 0.05  # between edges that run side by side
_SWEEPS = 4  # down and up again
_CLEARANCE = 0.22  # between boxes that an author placed: room for an arrow

Point = tuple[float, float]


@dataclass(frozen=True)
class Layout:
    corners: dict[Hashable, Point]  # each box's top left
    # An edge's points pair up into upright stretches, which are joined between the rows.
    routes: dict[tuple[Hashable, Hashable], list[Point]]
    width: float
    height: float
    is_straight: bool = False  # if so, an edge has just its two ends


def as_placed(
    graph: nx.DiGraph, heights: Mapping[Hashable, float], positions: Mapping[Hashable, Point]
) -> Layout:
    """Keep the author's centres, scaled to our boxes and moved apart only where those would overlap."""
    nodes, placed = list(graph), dict[Hashable, Point]()
    for node in nodes:
        near = [positions[n] for n in nx.all_neighbors(graph, node) if n in positions]
        x, y = positions.get(node) or np.mean(near or list(positions.values()), axis=0)
        while (x, y) in placed.values():
            y += 1
        placed[node] = x, y
    centres = np.array(list(placed.values()), dtype=float)
    sizes = np.array([(BOX_WIDTH, heights[node]) for node in nodes])
    needs = (sizes[:, None] + sizes) / 2 + _CLEARANCE  # (nodes, nodes, axes)
    room = abs(centres[:, None] - centres) / needs
    nearest = np.where(np.eye(len(nodes)), np.inf, room.max(axis=2)).min(axis=1)
    centres /= np.median(nearest)
    for axis in 0, 1:  # each pair is kept apart along the axis on which it has more room
        gaps = np.where(room.argmax(axis=2) == axis, needs[..., axis], 0)
        wanted = centres[:, axis].copy()
        for value in np.unique(wanted)[1:]:
            own, earlier = wanted == value, wanted < value
            centres[own, axis] = max(value, (centres[earlier, axis] + gaps[own][:, earlier]).max())
    centres += (_GUTTER, _LANE) - (centres - sizes / 2).min(axis=0)
    routes = {}
    for parent, child in graph.edges:
        ends = [nodes.index(parent), nodes.index(child)]
        step = centres[ends[1]] - centres[ends[0]]
        inside = 0.5 / (abs(step) / sizes[ends]).max(axis=1)  # the shares of it within the boxes
        routes[parent, child] = [
            (x, y) for x, y in centres[ends] + np.outer(inside * [1, -1], step)
        ]
    corners = {node: (x, y) for node, (x, y) in zip(nodes, centres - sizes / 2, strict=True)}
    width, height = (centres + sizes / 2).max(axis=0) + _LANE
    return Layout(corners, routes, width, height, is_straight=True)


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
    depths = {n: d for d, layer in enumerate(nx.topological_generations(graph)) for n in layer}
    for node in reversed(depths):  # sink towards the children, where that shortens the edges
        if len(graph.succ[node]) > len(graph.pred[node]):
            depths[node] = min(depths[child] for child in graph.succ[node]) - 1
    layers: dict[int, dict[Hashable, float]] = defaultdict(dict)
    left, undirected = 0.0, graph.to_undirected()
    for part in nx.weakly_connected_components(graph):
        rows = defaultdict(list)
        for node in nx.dfs_preorder_nodes(undirected, next(n for n in graph if n in part)):
            rows[depths[node]].append(node)
        columns = _barycentres(graph, [rows[depth] for depth in sorted(rows)])
        least = min(columns.values())
        for node, column in columns.items():
            layers[depths[node]][node] = left + column - least
        left += max(columns.values()) - least + 1
    return [layers[depth] for depth in sorted(layers)]


def _barycentres(graph: nx.DiGraph, rows: list[list[Hashable]]) -> dict[Hashable, float]:
    """Sweep down and up, moving each node to the mean column of its parents, and of its children."""
    columns = {node: place - len(row) / 2 for row in rows for place, node in enumerate(row)}
    for sweep, linked in [(rows, graph.pred), (rows[::-1], graph.succ)] * _SWEEPS:
        for row in sweep:
            wanted = {n: np.mean([columns[other] for other in linked[n] or [n]]) for n in row}
            row.sort(key=wanted.__getitem__)
            steps = np.arange(len(row))
            apart = isotonic_regression(np.array([wanted[node] for node in row]) - steps) + steps
            columns.update(zip(row, apart.tolist(), strict=True))
    return columns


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
