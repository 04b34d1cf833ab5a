"""The graph, with each node's beliefs as bars."""

import itertools
import textwrap
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError
from pgmpy_hd.estimators.answering import check_static
from pgmpy_hd.estimators.case import Question
from pgmpy_hd.inference.engine import EngineOptions
from pgmpy_hd.networks.meaning import meaning_of
from pgmpy_hd.networks.nodes import node_list
from pgmpy_hd.networks.titles import Titles
from pgmpy_hd.plots.axes import GREY, from_matplotlib, literal, percent
from pgmpy_hd.plots.layout import BOX_WIDTH, Point, as_placed, layered

MAX_BOXES = 100  # some fifteen rows
_MAX_BARS = 12
_LINE, _PAD, _FONT_SIZE = 0.17, 0.05, 8.5  # inches, inches and points
_TITLE_LETTERS, _STATE_LETTERS = 23, 19  # what fits across a box
_EDGE_COLORS = ["#555555", "#3d7ea6", "#b3703c", "#4b8f6f", "#96649b"]  # to follow crossing edges


@dataclass(frozen=True)
class _Box:
    title: list[str]
    bars: list[tuple[str, float]]
    has_finding: bool

    @property
    def height(self) -> float:
        return _LINE * (len(self.title) + len(self.bars)) + 3 * _PAD


def network(
    model: DiscreteBayesianNetwork,
    given: Mapping[Any, Any] | None = None,
    nodes: Any = None,
    ax: Any = None,
) -> Any:
    """Draw the graph, with each node's beliefs in percent.

    If most nodes have a `NodeInfo.position`, that layout is kept. Else parents stand above children.
    A belief that would rest on a node without a table is shown as "?".

    Parameters
    ----------
    model : pgmpy.models.DiscreteBayesianNetwork
    given : dict, optional
        From node to finding. These nodes are orange, and marked with a dot.
    nodes : list, optional
        Draw only these, with their parents and children. At most 100 nodes are drawn.
    ax : matplotlib.axes.Axes, optional
        Default: a new figure of the size that the graph needs.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_static(model, "A diagram")
    asked = list(model) if nodes is None else node_list(model, nodes, "nodes")
    drawn = with_neighbours(model, asked)
    if not 0 < len(drawn) <= MAX_BOXES:
        raise InputError(
            f"A diagram holds 1 to {MAX_BOXES} nodes, and this one would have {len(drawn):,}. "
            "Name a few in nodes=, which are drawn with their parents and children."
        )
    given = {} if given is None else given
    answers = Question.of(model, given, "given", EngineOptions.checked()).answers
    flat = answers.network
    unfounded = set(answers.unfounded())
    known = [node for node in drawn if flat.number[node] not in unfounded]
    found = answers.beliefs([flat.number[node] for node in known])
    beliefs = {node: np.full(len(flat.states[node]), np.nan) for node in drawn}
    beliefs |= {node: belief[0] for node, belief in zip(known, found, strict=True)}
    observed = [flat.nodes[number] for number in (*answers.observed(), *flat.covariates)]
    return draw_beliefs(model, Titles(model, flat.states), beliefs, observed, ax)


def with_neighbours(model: nx.DiGraph, nodes: Iterable[Hashable]) -> list[Hashable]:
    near = {other for node in nodes for other in (node, *model.pred[node], *model.succ[node])}
    return [node for node in model if node in near]


def draw_beliefs(
    model: nx.DiGraph,
    titles: Titles,
    beliefs: Mapping[Hashable, Array],
    observed: Collection[Hashable],
    ax: Any,
    resize: bool = False,
) -> Any:
    """Draw the nodes that have beliefs. With ``resize``, the figure takes the graph's size."""
    graph: nx.DiGraph = nx.DiGraph()
    graph.add_nodes_from(beliefs)
    graph.add_edges_from(edge for edge in model.edges() if set(edge) <= beliefs.keys())
    boxes = {node: _box(titles, node, beliefs[node], node in observed) for node in graph}
    heights = {node: box.height for node, box in boxes.items()}
    positions = {node: at for node in graph if (at := meaning_of(model, node).info.position)}
    is_placed = len(set(positions.values())) > max(1, len(graph) / 2)
    layout = as_placed(graph, heights, positions) if is_placed else layered(graph, heights)
    if ax is None:
        ax, resize = from_matplotlib("pyplot").subplots()[1], True
    if resize:
        ax.figure.set_layout_engine("none")
        ax.figure.set_size_inches(layout.width, layout.height)
        ax.set_position((0, 0, 1, 1))
    ax.set(xlim=(0, layout.width), ylim=(layout.height, 0), aspect="equal")
    ax.set_axis_off()  # the limits are set, so patches go in by add_artist, which does not measure them
    scale = ax.get_window_extent().width / ax.figure.dpi / layout.width
    colors = dict(zip((n for n in graph if graph.succ[n]), itertools.cycle(_EDGE_COLORS)))
    for (parent, _), points in layout.routes.items():
        (_draw_arrow if layout.is_straight else _draw_edge)(ax, points, colors[parent], scale)
    for node, box in boxes.items():
        _draw_box(ax, box, layout.corners[node], scale)
    if len(graph) < len(model):
        note = f"{len(graph)} of {len(model):,} nodes"
        ax.text(0.02, 0.02, note, size=_FONT_SIZE * scale, color=GREY, rotation=90, va="top")
    return ax


def _box(titles: Titles, node: Hashable, belief: Array, has_finding: bool) -> _Box:
    lines = textwrap.wrap("● " * has_finding + titles.nodes[node], _TITLE_LETTERS) or [""]
    if len(lines) > 3:
        lines[2:] = [" ".join(lines[2:])]
    bars = list(zip(titles.states[node].values(), belief.tolist(), strict=True))
    if len(bars) > _MAX_BARS:
        order = np.argsort(-belief, kind="stable")
        kept, rest = np.split(order, [_MAX_BARS - 1])
        bars = [*(bars[k] for k in sorted(kept)), (f"{len(rest)} others", belief[rest].sum())]
    return _Box(lines, bars, has_finding)


def _draw_box(ax: Any, box: _Box, corner: Point, scale: float) -> None:
    rectangle = from_matplotlib("patches").Rectangle
    dark, light = ("#a34700", "#f8cfae") if box.has_finding else ("#33566b", "#b5d9ee")
    outline = rectangle(corner, BOX_WIDTH, box.height, fc="white", ec=dark, lw=scale)
    ax.add_artist(outline).set_label("box")
    left, right, y = corner[0] + _PAD, corner[0] + BOX_WIDTH - _PAD, corner[1] + _PAD / 2
    ax.add_artist(rectangle(corner, BOX_WIDTH, _LINE * len(box.title) + _PAD, fc=dark, lw=0))

    def write(x: float, text: str, **style: Any) -> None:
        size = _FONT_SIZE * scale
        label = ax.text(x, y + _LINE / 2, text, size=size, va="center", clip_on=True, **style)
        label.set_clip_path(outline)

    for line in box.title:
        write((left + right) / 2, literal(line, _TITLE_LETTERS), ha="center", color="white")
        y += _LINE
    y += 1.5 * _PAD
    for state, belief in box.bars:
        width = np.nan_to_num(belief) * (right - left)
        ax.add_artist(rectangle((left, y), width, 0.9 * _LINE, fc=light, lw=0))
        write(left + _PAD / 2, literal(state, _STATE_LETTERS))
        write(right, "?" if np.isnan(belief) else percent(belief), ha="right")
        y += _LINE


def _draw_arrow(ax: Any, points: list[Point], color: str, scale: float) -> None:
    arrow = from_matplotlib("patches").FancyArrowPatch
    style = {"arrowstyle": "-|>", "mutation_scale": 11 * scale, "shrinkA": 0, "shrinkB": 0}
    ax.add_artist(arrow(*points, color=color, lw=0.9 * scale, label="edge", **style))
    # Dotted across any box on its way, so that it does not seem to start there.
    ax.plot(*np.transpose(points), ":", color=color, lw=0.7 * scale, alpha=0.6, zorder=2)


def _draw_edge(ax: Any, points: list[Point], color: str, scale: float) -> None:
    patches = from_matplotlib("patches")
    path = from_matplotlib("path").Path
    vertices, codes = points[:2], [path.MOVETO, path.LINETO]
    for (x, y), end in zip(points[2::2], points[3::2], strict=True):
        last_x, last_y = vertices[-1]
        halfway = (last_y + y) / 2
        vertices += [(last_x, halfway), (x, halfway), (x, y), end]
        codes += [path.CURVE4] * 3 + [path.LINETO]
    line = path(vertices, codes)
    ax.add_artist(patches.PathPatch(line, fill=False, ec=color, lw=0.9 * scale, label="edge"))
    x, y = points[-1]
    head = [(x, y), (x - 0.035, y - 0.09), (x + 0.035, y - 0.09)]
    ax.add_artist(patches.Polygon(head, fc=color, lw=0))
