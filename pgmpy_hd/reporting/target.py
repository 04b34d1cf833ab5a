"""The opening of a report on one node: what is predicted, how well, from what, and how surely."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from pgmpy_hd import diagnostics
from pgmpy_hd.diagnostics.folds import HeldOut
from pgmpy_hd.errors import InputError, abridged
from pgmpy_hd.plots.axes import percent
from pgmpy_hd.reporting.markup import folded, long_table, paragraph, table
from pgmpy_hd.reporting.review import Review

_MAX_DRIVERS, _MAX_STATES = 3, 6  # whose findings are tried, and of each
_FEW_CASES = 30  # below which a normal interval on a skewed loss is not to be believed


def question(review: Review) -> list[str]:
    node, beliefs = review.target, review.beliefs_after[review.target]
    states = review.state_titles(node)
    text = (
        f"The network gives the chance of each state of {review.title(node)} "
        f"({abridged(states, 12)}) from whatever is known of a case. When nothing is known, the "
        f"likeliest is {states[beliefs.argmax()]}, at {percent(beliefs.max())}."
    )
    comment = review.comments.get(review.network.nodes[node])
    return [paragraph(text), *([paragraph(comment, "comment")] if comment else [])]


def skill(review: Review) -> list[str]:
    held_out, title = review.held_out, review.title(review.target)
    scores = [held_out.network.scores(), held_out.baseline.scores()]
    right = [percent(1 - score["error_rate"]) for score in scores]
    verdict, is_good = skill_verdict(review)
    lead = (
        f"{verdict} It named the right state in {right[0]} of them, and the baseline in {right[1]}."
    )
    columns = {
        "": ["The network", "The baseline"],
        "Right": right,
        "Brier score": [f"{score['brier']:.3f}" for score in scores],
        "Log loss": [f"{score['log_loss']:.3f}".replace("inf", "∞") for score in scores],
    }
    text = (
        f"The cases were dealt into {review.folds} folds. For each, the network as it was before "
        f"the fit learned from the others, and predicted {title} from the rest of each held-out "
        f"case, {scores[0]['cases']:,.0f} in all. The baseline knows only how common each state is. "
        "The Brier score and the log loss judge the chances themselves: lower is better."
    )
    parts = [
        paragraph(lead, "good" if is_good else "doubt"),
        table(pd.DataFrame(columns)),
        paragraph(text),
    ]
    if computed := _computed_from_target(review):
        text = (
            f"The cases also show {abridged(computed)}, which the network computes from {title}. "
            "That may give the answer away: to judge it fairly, leave out what will not be known in use."
        )
        parts.insert(1, paragraph(text, "doubt"))
    if held_out.n_impossible:
        text = (
            f"Held-out cases that the network took for impossible: {held_out.n_impossible:,.0f}. "
            "They got the baseline's prediction. A prior keeps chances away from zero."
        )
        parts.append(paragraph(text, "doubt"))
    if not held_out.converged:
        parts.append(paragraph("The fit did not converge in every fold.", "doubt"))
    states = review.state_titles(review.target)
    counts = held_out.network.confusion().map("{:,.0f}".format)
    counts.columns = pd.Index([f"Predicted {state}" for state in states])
    counts.insert(0, "Actual state", states)
    return [*parts, folded("Which states it mistakes", table(counts))]


def _computed_from_target(review: Review) -> list[str]:
    """Name the target's observed children that are functions of their parents."""
    network, fit = review.network, review.fit
    return [
        review.title(child)
        for child in network.children[review.target]
        if fit.problem.tally.has_finding[child]
        and (network.rows(fit.tables, child).max(axis=1) == 1).all()
    ]


def skill_verdict(review: Review) -> tuple[str, bool]:
    """Judge the mean gain in Brier's score against its standard error over the cases."""
    held_out = review.held_out
    gain, error, n_cases = _gain(held_out, review.fit.sample.is_simple)
    if n_cases < _FEW_CASES:
        return "The held-out cases are too few to tell the network from the baseline.", False
    is_clear = abs(gain) > 1.96 * error + 1e-9
    how = "not clearly better" if not is_clear else "better" if gain > 0 else "worse"
    title = review.title(review.target)
    text = f"In held-out cases, the network's chances for {title} are {how} than the baseline's."
    return text, is_clear and gain > 0


def _gain(held_out: HeldOut, counts: bool) -> tuple[float, float, float]:
    """Give the mean gain, its standard error and the effective number of cases."""
    gains = held_out.baseline.by_case()["brier"] - held_out.network.by_case()["brier"]
    weights = held_out.network.weights
    n_cases = weights.sum() if counts else weights.sum() ** 2 / (weights**2).sum()  # Kish's
    gain = np.average(gains, weights=weights)
    return gain, np.sqrt(np.average((gains - gain) ** 2, weights=weights) / n_cases), n_cases


def drivers(review: Review) -> list[str]:
    shares, title = review.drivers, review.title(review.target)
    if shares.empty:
        return [paragraph(f"No other node tells anything of {title}.")]
    names = [review.titles.nodes[node] for node in shares.index]
    text = (
        f"{names[0]} tells most. Each figure is the share of the uncertainty about {title} (its "
        "entropy) that knowing this node alone would remove. A node may tell much as a cause, or "
        "as a sign."
    )
    columns = {"Node": names, "Uncertainty removed": shares.map(percent).to_numpy()}
    return [paragraph(text), long_table(pd.DataFrame(columns), 5)]


def certainty(review: Review) -> list[str]:
    network, titles = review.network, review.titles
    target, labels = network.nodes[review.target], ["Nothing"]
    cases: list[dict[Hashable, Hashable]] = [{}]
    if network.covariates:
        raise InputError(
            "The beliefs depend on the covariates. diagnostics.belief_summary gives their intervals "
            "for any values of those."
        )
    review.check_intervals_are_quick()
    seen = [node for node in review.drivers.index if node not in review.fit.structure.latents]
    for node in seen[:_MAX_DRIVERS]:
        beliefs = review.beliefs_after[network.number[node]]
        likeliest = np.sort(np.argsort(-beliefs, kind="stable")[:_MAX_STATES])
        for state in likeliest[beliefs[likeliest] > 0]:
            cases.append({node: network.states[node][state]})
            labels.append(f"{titles.nodes[node]} is {titles.states[node][cases[-1][node]]}")
    frame = pd.DataFrame([{**dict.fromkeys(network.nodes), **case} for case in cases], dtype=object)
    frame = frame.drop(columns=[target, *review.fit.structure.latents])
    summary = diagnostics.belief_summary(review.estimator, frame, [target])
    figures = [summary.xs(k, axis=1, level=-1).to_numpy() for k in ("mean", "lower", "upper")]
    cells = np.vectorize(_interval)(*figures)
    shown = pd.DataFrame(cells, columns=review.state_titles(review.target))
    shown.insert(0, "What is known", labels, allow_duplicates=True)
    text = (
        f"The chance of each state of {titles.nodes[target]}, with its 95% interval. The intervals "
        "allow for doubt about the learned tables, but take the links and the other tables as right."
    )
    return [paragraph(text), table(shown)]


def _interval(mean: float, lower: float, upper: float) -> str:
    if np.isnan(lower):
        return f"{percent(mean)} (no interval)"
    return f"{percent(mean)} ({percent(lower)}\u00a0to\u00a0{percent(upper)})"
