"""The course of a fit."""

from typing import Any

from pgmpy_hd.estimators.base import fit_of
from pgmpy_hd.plots.axes import BLUE, GREY, axes_or_new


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
