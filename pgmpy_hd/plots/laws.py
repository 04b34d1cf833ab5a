"""The picture of a law: what each member would be alone, and what pooling makes of it."""

from typing import Any

import numpy as np
import pandas as pd

from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.estimators.base import fit_of
from pgmpy_hd.networks.titles import Titles
from pgmpy_hd.plots.axes import BLUE, GREY, ORANGE, axes_or_new, legend, literal
from pgmpy_hd.uncertainty.laws import law_members

_MAX_ROWS = 40
_REACH = 8  # lower quartiles of the moves: about 2.5 sds, if they are normal


def law(estimator: Any, name: str, ax: Any = None) -> Any:
    """Draw each value's own estimate beside the pooled one and the law's prediction.

    The own estimate fits the node's (expected) counts without the laws. One that is far out, as
    when all of a few answers are right, is an arrow at the edge. Of more than 40 values, those that
    moved most are drawn.

    Parameters
    ----------
    estimator
        A fitted estimator.
    name : str
        That of a `Law` on a family's parameter.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    fit = fit_of(estimator)
    if name not in (frames := law_members(fit)):
        raise InputError(
            f"The fit has no law {shown(name)} on a family's parameter. It has [{listed(frames)}]."
        )
    titles = Titles(fit.structure, fit.problem.network.states)
    return draw_law(frames[name], titles, axes_or_new(ax, law_height(frames[name])))


def law_height(members: pd.DataFrame) -> float:
    return 1.3 + 0.19 * min(len(members), _MAX_ROWS)


def most_moved(members: pd.DataFrame) -> pd.DataFrame:
    moves = (members["own"] - members["pooled"]).abs().fillna(np.inf).to_numpy()
    return members.iloc[np.argsort(-moves, kind="stable")]


def draw_law(members: pd.DataFrame, titles: Titles, ax: Any) -> Any:
    """``members`` is a frame of `law_members`."""
    drawn = most_moved(members).head(_MAX_ROWS).sort_values(["pooled", "own"])
    (low, high), heights, ax = _limits(members), np.arange(len(drawn)), axes_or_new(ax)
    own, pooled, predicted = drawn[["own", "pooled", "predicted"]].to_numpy().T
    ax.hlines(heights, own.clip(low, high), pooled, color="#cccccc", zorder=1)
    inside = np.where((low <= own) & (own <= high), own, np.nan)
    hollow = {"color": GREY, "markerfacecolor": "white", "clip_on": False}
    (rings,) = ax.plot(inside, heights, "o", **hollow)
    (ticks,) = ax.plot(predicted, heights, "|", color=ORANGE, markersize=9)
    (dots,) = ax.plot(pooled, heights, "o", color=BLUE, markersize=4)
    entries = {"Own": rings, "Pooled": dots, "Law's prediction": ticks}
    for beyond, edge, arrow in (own < low, low, "<"), (own > high, high, ">"):
        if beyond.any():
            (arrows,) = ax.plot([edge] * beyond.sum(), heights[beyond], arrow, **hollow)
            entries["Own, off the scale"] = arrows
    parameters = members.index.unique("parameter")
    labels = [
        literal(titles.nodes[node], 20)
        + (f" {literal(parameter, 20)}" if len(parameters) > 1 else "")
        + f" ({n_cases:,.0f})"
        for (node, parameter), n_cases in drawn["n_cases"].items()
    ]
    ax.set_yticks(heights, labels, fontsize="small")
    caption = literal(parameters[0] if len(parameters) == 1 else parameters[0].partition("[")[0])
    if len(drawn) < len(members):
        caption += f"\n(the {len(drawn)} of {len(members):,} values that moved most)"
    ax.set(xlim=(low, high), ylim=(len(drawn) - 0.5, -0.5), xlabel=caption, ylabel="Node (cases)")
    legend(ax, [(handle, label) for label, handle in entries.items()])
    return ax


def _limits(members: pd.DataFrame) -> tuple[float, float]:
    """Span the pooled and predicted values, and those own ones that are not far out."""
    own, held = members["own"].dropna(), members[["pooled", "predicted"]].to_numpy().ravel()
    moves = (members["own"] - members["pooled"]).abs().dropna()
    usual = moves.quantile(0.25, interpolation="lower") if len(moves) else 0  # even if most are far
    reach = max(np.ptp(held), _REACH * usual)
    shown_values = np.r_[held, own[own.between(held.min() - reach, held.max() + reach)]]
    margin = 0.08 * np.ptp(shown_values) or 0.5
    return shown_values.min() - margin, shown_values.max() + margin
