"""Pictures of a fit: its course, one of its tables, and a test's information."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.estimators.base import fit_of
from pgmpy_hd.networks.titles import Titles
from pgmpy_hd.plots.axes import BLUE, GREY, ORANGE, axes_or_new, legend, literal
from pgmpy_hd.tables.labels import Labels
from pgmpy_hd.tables.shape import TableShape
from pgmpy_hd.uncertainty.fit import Fit

_MAX_CELLS = 30
_MAX_CURVES = 10  # as many as Matplotlib has colours
_MAX_TICKS = 12
_MAX_MARKED = 12  # values of a trait; more stand for a continuous scale
_LABEL_WIDTH = 42  # letters; more would take over a third of the picture


def convergence(estimator: Any, ax: Any = None) -> Any:
    """Draw how far EM's objective was below its last value, or the trace of MCMC's objective.

    Parameters
    ----------
    estimator
        A fitted estimator.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    fit_of(estimator)
    ax, objective = axes_or_new(ax, 3), estimator.history_["objective"]
    if hasattr(estimator, "draws_"):
        ax.plot(objective.index, objective, color=BLUE, linewidth=0.6)
        ax.axvline(estimator.n_warmup, color=GREY, linestyle="--")
        ax.set(
            xlabel="Iteration (warm-up ends at the dashed line)",
            ylabel="Objective, mean of the chains",
        )
    else:
        gaps = objective.iloc[-1] - objective
        ax.plot(objective.index, gaps, color=BLUE, marker=".")
        if gaps.max() > 0:
            ax.set_yscale("symlog", linthresh=1e-6)
            ax.set_ylim(bottom=-2e-7)
        ax.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
        ax.set(xlabel="Iteration", ylabel="Objective still to gain")
    ax.set_title("Converged" if estimator.converged_ else "Not converged", loc="left")
    return ax


def cell(
    estimator: Any,
    node: Hashable,
    state: Hashable,
    given: Mapping[Any, Any] | None = None,
    ax: Any = None,
) -> Any:
    """Draw the prior, the likelihood and the posterior of one probability.

    The likelihood is that of the (expected) counts, scaled to an area of 1. The posterior is the beta
    distribution with the mean and sd of ``table_summary``, which is exact for complete data.

    Parameters
    ----------
    estimator
        A fitted estimator.
    node, state : hashable
    given : dict, optional
        The state of each parent.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    fit = fit_of(estimator)
    number = fit.number(node)
    shape = fit.problem.network.shapes[number]
    shape.check_whole()
    position = _position(shape, {**(given or {}), node: state})
    row, column = divmod(position, len(shape.states))
    titled = _titled(fit, shape)
    prior, counts = fit.prior_alphas(number)[row], fit.problem.network.rows(fit.counts, number)[row]
    mean, sd = estimator.table_summary(node).iloc[position][["mean", "sd"]]
    size = mean * (1 - mean) / sd**2 - 1 if sd > 0 else 0
    others = np.arange(len(shape.states)) != column
    curves = {
        "Prior": (prior[column], prior[others].sum(), GREY, "--"),
        "Likelihood": (counts[column] + 1, counts[others].sum() + 1, ORANGE, ":"),
        "Posterior": (mean * size, (1 - mean) * size, BLUE, "-"),
    }
    ax, entries = axes_or_new(ax, 3), []
    for label, (a, b, color, dashes) in curves.items():
        if a > 0 and b > 0:
            (line,) = ax.plot(*_beta_density(a, b), color=color, linestyle=dashes)
            entries.append((line, label))
    if size <= 0:
        entries.append((ax.axvline(mean, color=BLUE), "Estimate"))
    ax.set(
        xlim=(0, 1),
        ylim=(0, None),
        xlabel=f"P({_cell_label(titled, position)}) of {literal(titled.variable, 24)}",
        ylabel="Density",
    )
    legend(ax, entries)
    return ax


def table(estimator: Any, node: Hashable, level: float | None = 0.95, ax: Any = None) -> Any:
    """Draw a table before and after learning, with intervals.

    Of a table with more than 30 cells, those that moved most are drawn.

    Parameters
    ----------
    estimator
        A fitted estimator.
    node : hashable
    level : float or None, default 0.95
        None draws no intervals.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    fit = fit_of(estimator)
    number, network = fit.number(node), fit.problem.network
    shape = _titled(fit, network.shapes[number])
    start, after = table_before(fit, number).ravel(), fit.tables[network.span(number)]
    # With two states, the second only mirrors the first.
    cells = np.arange(0, len(after), 2 if len(shape.states) == 2 else 1)
    drawn = np.sort(cells[np.argsort(-np.abs(after - start)[cells], kind="stable")[:_MAX_CELLS]])
    ax, heights = axes_or_new(ax, table_height(shape)), np.arange(len(drawn))
    (rings,) = ax.plot(start[drawn], heights, "o", color=GREY, fillstyle="none", clip_on=False)
    (dots,) = ax.plot(after[drawn], heights, "o", color=BLUE, markersize=4, clip_on=False)
    entries = [(rings, "Before"), (dots, "After")]
    if level is not None:
        summary = estimator.table_summary(node, level).iloc[drawn]
        intervals = ax.hlines(heights, summary["lower"], summary["upper"], color=BLUE)
        entries.append((intervals, f"{100 * level:g}% interval"))
    ax.set_yticks(heights, [_cell_label(shape, position) for position in drawn], fontsize="small")
    parents = ", ".join(literal(p, 50 // len(shape.parents) + 4) for p in shape.parents)
    given = f" | {parents}" if shape.parents else ""
    caption = f"P({literal(shape.variable, 24)}{given})"
    if len(drawn) < len(cells):
        caption += f"\n(the {len(drawn)} of {len(cells)} cells that moved most)"
    ax.set(xlim=(0, 1), ylim=(len(drawn) - 0.5, -0.5))
    ax.set_xlabel(caption, fontsize="small")
    ax.grid(axis="x", color="#eeeeee")
    legend(ax, entries)
    return ax


def response_curves(estimator: Any, node: Hashable, parent: Hashable = None, ax: Any = None) -> Any:
    """Draw, along one parent, the observed share of each state against the fitted one.

    Other parents are averaged over, as the cases weigh them. Under a latent parent the observed
    shares are those of the expected counts.

    Parameters
    ----------
    estimator
        A fitted estimator.
    node : hashable
    parent : hashable, optional
        Default: the first.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    fit = fit_of(estimator)
    number, network = fit.number(node), fit.problem.network
    shape = network.shapes[number]
    shape.check_whole()
    parent = next(iter(shape.parents), None) if parent is None else parent
    if parent not in shape.parents:
        raise InputError(
            f"parent must be one of the parents of {shown(node)}, [{listed(shape.parents)}]."
        )
    counts = network.rows(fit.counts, number)
    fitted = (counts.sum(axis=1, keepdims=True) + 1e-12) * network.rows(fit.tables, number)
    others = tuple(axis for axis, p in enumerate(shape.parents) if p != parent)
    counts, fitted = (rows.reshape(shape.cards).sum(axis=others) for rows in (counts, fitted))
    sizes, steps = counts.sum(axis=1), np.arange(len(counts))
    areas = 12 + 50 * ratio(sizes, sizes.max())
    ax, entries = axes_or_new(ax, 3.2), []
    titled = _titled(fit, shape)
    along = list(titled.parents)[list(shape.parents).index(parent)]
    for column in np.sort(np.argsort(-counts.sum(axis=0), kind="stable")[:_MAX_CURVES]):
        (line,) = ax.plot(steps, fitted[:, column] / fitted.sum(axis=1), marker="_")
        shares = ratio(counts[:, column], sizes, np.nan)
        ax.scatter(steps, shares, areas, color=line.get_color(), alpha=0.7)
        entries.append((line, literal(titled.states[column], 20)))
    ticks = steps[:: math.ceil(len(steps) / _MAX_TICKS)]
    labels = [literal(titled.parents[along][tick], 16) for tick in ticks]
    slant = {"rotation": 25, "ha": "right"} if sum(map(len, labels)) > 40 else {}
    ax.set_xticks(ticks, labels, fontsize="small", **slant)
    ax.set(ylim=(-0.04, 1.04), xlabel=literal(along, 50))
    ax.set_ylabel(f"P({literal(titled.variable, 22)})")
    observed = "expected counts" if fit.unsettled[number] else "observed"
    ax.set_title(f"Lines: fitted. Dots: {observed}.", loc="left", fontsize="small")
    legend(ax, entries)
    return ax


def draw_information(frame: pd.DataFrame, title: str, ax: Any) -> Any:
    """Draw a test's information curve, from a frame of `diagnostics.information`."""
    ax, values, table = axes_or_new(ax), frame.index, frame.to_numpy()
    marker = "o" if len(frame) <= _MAX_MARKED else None
    own = ax.plot(values, table[:, :-1], color=GREY, linewidth=0.6, alpha=0.7)
    (total,) = ax.plot(values, table[:, -1], color=BLUE, linewidth=2, marker=marker)
    ax.set(xlabel=literal(title), ylabel="Information", ylim=(0, None))
    legend(ax, [(total, "Total"), (own[0], "Each child")])
    return ax


def table_height(shape: TableShape) -> float:
    n_states = len(shape.states)
    return 1.2 + 0.2 * min(_MAX_CELLS, shape.n_rows * (1 if n_states == 2 else n_states))


def table_before(fit: Fit, node: int) -> Array:
    """Give the prior's mean, and where there is no prior the start."""
    alphas, start = fit.prior_alphas(node), fit.problem.network.rows(fit.start_tables, node)
    return ratio(alphas, alphas.sum(axis=1, keepdims=True), start)


def _beta_density(a: float, b: float) -> tuple[Array, Array]:
    quantiles = stats.beta.ppf(np.linspace(0.001, 0.999, 99), a, b)  # to catch a narrow peak
    grid = np.union1d(np.linspace(0, 1, 201), quantiles)
    if min(a, b) < 1:  # the density is infinite at an end
        grid = grid.clip(0.002, 0.998)
    return grid, stats.beta.pdf(grid, a, b)


def _titled(fit: Fit, shape: TableShape) -> TableShape:
    shape.check_whole()
    return Titles(fit.structure, shape.scope).of_shape(shape)


def _cell_label(shape: TableShape, position: int) -> str:
    places = np.unravel_index(position, shape.cards)
    names = [str(states[p]) for states, p in zip(shape.scope.values(), places, strict=True)]
    fits = sum(map(len, names)) <= _LABEL_WIDTH
    width = _LABEL_WIDTH if fits else max(6, _LABEL_WIDTH // len(names))
    *given, state = (literal(name, width) for name in names)
    return f"{state} | {', '.join(given)}" if given else state


def _position(shape: TableShape, states: Mapping[Any, Any]) -> int:
    if set(states) != set(shape.scope):
        raise InputError(f"given must hold a state for each of [{listed(shape.parents)}].")
    places = []
    for node, known in shape.scope.items():
        if (place := Labels(known).find(states[node])) is None:
            raise InputError(
                f"{shown(states[node])} is not a state of {shown(node)}, [{listed(known)}]."
            )
        places.append(place)
    return int(np.ravel_multi_index(places, shape.cards))
