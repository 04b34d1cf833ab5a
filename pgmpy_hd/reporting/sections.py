"""The sections of a report on what was learned. Each is a list of pieces of HTML."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import partial

import pandas as pd

from pgmpy_hd.diagnostics.fitted_tables import worth_of_tables
from pgmpy_hd.errors import InputError, abridged, shown
from pgmpy_hd.plots import convergence
from pgmpy_hd.plots.axes import percent
from pgmpy_hd.plots.diagram import MAX_BOXES, draw_beliefs, with_neighbours
from pgmpy_hd.plots.fits import draw_information
from pgmpy_hd.plots.laws import draw_law, law_height, most_moved
from pgmpy_hd.reporting.goodness_of_fit import overall_verdict
from pgmpy_hd.reporting.markup import (
    bullets,
    definitions,
    folded,
    long_table,
    paragraph,
    picture,
    points,
    table,
)
from pgmpy_hd.reporting.review import ALARM_LEVEL, Review
from pgmpy_hd.reporting.target import skill_verdict
from pgmpy_hd.uncertainty.laws import law_members

_PART_BOXES = 40  # of a network that is too large to draw whole


def _counted(number: float, noun: str) -> str:
    return f"{round(number, 2):,.10g} {noun}{'' if number == 1 else 's'}"


def learned(review: Review, sources: Sequence[str]) -> list[str]:
    estimator, tally, places = review.estimator, review.fit.problem.tally, review.fit.places
    case, row = ("sequence", "sequence") if review.is_dynamic else ("case", "row")
    cases = _counted(tally.total_weight, case)
    if tally.n_rows != tally.total_weight:
        cases += f" (the total weight of {_counted(tally.n_rows, row)})"
    lead = (
        "Each node of the network has a table, which gives the chances of its states. Of "
        f"{_counted(len(review.numbers), 'table')}, {len(places) - len(review.fit.unreached):,} "
        f"could be learned from {cases}."
    )
    lines = [*sources, worth_of_tables(estimator)]
    if review.is_dynamic:
        lines.append(
            "The network is dynamic. The table of (name, 0) is for a sequence's first slice, and "
            "that of (name, 1) for all later ones. The beliefs shown are for the first two slices."
        )
    if latent := [review.title(node) for node in review.numbers if not tally.has_finding[node]]:
        lines.append(f"Never observed, and so only inferred: {abridged(latent)}.")
    for reason in dict.fromkeys(estimator.held_.values()):
        held = [review.titles.nodes[n] for n, why in estimator.held_.items() if why == reason]
        lines.append(f"Not learned, as {reason}: {abridged(held)}.")
    course = [
        f"Method: {type(estimator).__name__}, {_counted(estimator.n_iter_, 'iteration')}",
        f"Log-likelihood: {estimator.log_likelihood_:.4f}",
        f"Free parameters: {estimator.n_parameters_:,}",
    ]
    chart = picture(lambda ax: convergence(estimator, ax), 3, "Convergence")
    return [paragraph(lead), bullets(lines), folded("How the fit ran", bullets(course), chart)]


def trust(review: Review, messages: Sequence[str]) -> list[str]:
    converged, concerns = review.estimator.converged_, []
    with suppress(InputError):  # its own section says why it is missing
        if review.has_target and not (judged := skill_verdict(review))[1]:
            concerns.append(judged[0])
    if n_thin := len(review.thin_rows):
        n_rows = sum(review.network.shapes[node].n_rows for node in review.fit.places)
        concerns.append(
            f"Rows of the tables that rest more on the prior (what was assumed beforehand) than on "
            f"the cases: {n_thin:,} of {n_rows:,}. They are listed with the tables."
        )
    if review.fit.unreached:
        concerns.append(f"No case reached: {abridged([*map(review.title, review.fit.unreached)])}.")
    try:
        if misfits := review.node_fits.query("misfits")["title"].tolist():
            concerns.append(
                f"The cases disagree with the network at {_counted(len(misfits), 'node')}: "
                f"{abridged(misfits, 3)}. Its chances there are not borne out."
            )
    except InputError:
        concerns.append("The network could not be checked against the cases.")
    with suppress(InputError):
        if pairs := review.pair_fits.query("misfits")["title"].tolist():
            concerns.append(
                f"In {_counted(len(pairs), 'pair')}, two nodes go together in a way that the "
                f"network does not explain: {abridged(pairs, 3, '; ')}. A link or a common cause "
                "may be missing, or a table may be wrong."
            )
    with suppress(InputError):
        if review.overall["p_value"] < ALARM_LEVEL:
            concerns.append(overall_verdict(review.overall))
    concerns += [f"Warning: {review.titles.in_text(message)}" for message in messages]
    if not converged:
        verdict = "Not yet. The fit did not converge, so every figure here may still change."
    elif concerns:
        verdict = "With care. The fit converged, but note the following."
    else:
        verdict = (
            "Nothing speaks against it. The fit converged without a warning, every row rests "
            "mostly on the cases, and no node or pair clearly misfits."
        )
    return [
        paragraph(verdict, "good" if converged and not concerns else "doubt"),
        bullets(concerns),
    ]


def first_look(review: Review) -> list[str]:
    lines = []
    with suppress(InputError):  # each part's own section says why it is missing
        if misfits := review.node_fits.query("misfits")["title"].tolist():
            lines.append(f"The worst fit: {abridged(misfits, 3)}. A link may be missing or wrong.")
    with suppress(InputError):
        shift = review.shifts.iloc[0]
        if percent(shift["before"]) != percent(shift["after"]):
            lines.append(
                f"The largest change: the belief that {shift['node']} is {shift['state']} went "
                f"from {percent(shift['before'])} to {percent(shift['after'])}."
            )
    if len(review.thin_rows):
        thinnest = review.thin_rows["node"].value_counts()
        lines.append(
            f"The greatest need for more cases: {review.titles.nodes[thinnest.index[0]]}, with "
            f"{_counted(thinnest.iloc[0], 'row')} resting mostly on the prior."
        )
    return [bullets(lines) if lines else paragraph("Nothing stands out.")]


def diagram(review: Review) -> list[str]:
    structure, network = review.fit.structure, review.network
    drawn = list(structure)
    text = (
        "Arrows run from a node to those that depend on it. The bars are the beliefs after "
        "learning, when nothing is known of a case."
    )
    if len(drawn) > MAX_BOXES:
        drawn = _part(review)
        which = "that tell most of the target, or " * review.has_target
        text += (
            f" Of {len(structure):,} nodes, only those {which}whose tables moved most are drawn, "
            "with their neighbours."
        )
    beliefs = {node: review.beliefs_after[network.number[node]] for node in drawn}
    image = picture(
        lambda ax: draw_beliefs(structure, review.titles, beliefs, (), ax, resize=True),
        1,
        "The network, with its beliefs",
    )
    parts = [paragraph(text + " On a narrow screen, scroll sideways."), image]
    if comments := {review.titles.nodes[node]: text for node, text in review.comments.items()}:
        parts += [paragraph("The author's comments on the nodes:"), definitions(comments)]
    return parts


def _part(review: Review) -> list[Hashable]:
    """Choose the nodes to draw of a network that is too large."""
    structure, names = review.fit.structure, review.network.nodes
    centres, drawn = [names[node] for node in review.moves], dict[Hashable, None]()
    if review.has_target:
        with suppress(InputError):
            centres = [*review.drivers.index, *centres]
        centres = [names[review.target], *centres]
    ranks = {node: rank for rank, node in enumerate(dict.fromkeys([*centres, *structure]))}
    for node in ranks:
        drawn |= dict.fromkeys(
            [node, *sorted(with_neighbours(structure, [node]), key=ranks.__getitem__)]
        )
        if len(drawn) >= _PART_BOXES:
            break
    return list(drawn)[:_PART_BOXES]


def beliefs(review: Review) -> list[str]:
    shifts = review.shifts
    text = (
        "For each node, the state whose belief changed most, the largest change first. "
        '"Before" is by the prior or, where there was none, by the tables that the fit started from.'
    )
    columns = {
        "Node": shifts["node"],
        "State": shifts["state"],
        "Before": shifts["before"].map(percent),
        "After": shifts["after"].map(percent),
        "Change, in points": shifts["change"].map(points),
    }
    return [paragraph(text), long_table(pd.DataFrame(columns))]


def laws(review: Review) -> list[str]:
    frames, table_laws = law_members(review.fit), review.fit.problem.table_laws
    if not (frames or table_laws):
        return []
    text = (
        'A law lets nodes borrow from each other. "Own" is what a node\'s cases would give alone, '
        'and "Pooled" is what the network now holds. The fewer its cases, the nearer that lies to '
        "the law's prediction."
    )
    parts = [paragraph(text)] if frames else []
    for law in table_laws:
        how = (
            "one table"
            if law.pool is None
            else "tables that lean on a common one, the more so the fewer their cases"
        )
        nodes = abridged([*map(review.title, law.nodes)])
        parts.append(
            paragraph(f"Under the law {shown(law.name)}, these nodes have {how}: {nodes}.")
        )
    with suppress(InputError):  # standard errors may need cases that are not at hand
        summary = review.estimator.law_summary().reset_index()
        summary = summary.rename(columns=str.capitalize).rename(columns={"Sd": "Standard error"})
        title = "The laws, with 95% intervals; a family's are on the unconstrained scale"
        parts.append(folded(title, table(summary)))
    for name, members in frames.items():
        moved = most_moved(members).reset_index().rename(columns=str.capitalize)
        moved["Node"] = [review.titles.nodes[node] for node in moved["Node"]]
        moved["N_cases"] = moved["N_cases"].map("{:,.0f}".format)
        image = picture(partial(draw_law, members, review.titles), law_height(members), name)
        numbers = folded("The numbers", long_table(moved.rename(columns={"N_cases": "Cases"})))
        parts += [paragraph(f"The law {shown(name)}:"), image, numbers]
    return parts


def information(review: Review) -> list[str]:
    parts = []
    for node, frame in review.information.items():
        title, total = review.titles.nodes[node], frame["total"]
        text = (
            f"{title} is measured best at {round(total.idxmax(), 9) + 0.0:.3g}, where the standard "
            f"error is {total.max() ** -0.5:.2g}."
        )
        image = picture(partial(draw_information, frame, title), 3, f"Information on {title}")
        parts += [paragraph(text), image]
    lead = (
        "Information says how much a node's children tell of its value, in a case that shows them "
        "all, with any other parents taken as known. The standard error of a score is 1 over its root."
    )
    return [paragraph(lead), *parts] if parts else []
