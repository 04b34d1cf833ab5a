"""The sections of a report that check the network against its training cases."""

import pandas as pd

from pgmpy_hd.errors import InputError
from pgmpy_hd.plots.axes import percent
from pgmpy_hd.reporting.markup import long_table, paragraph, points, table
from pgmpy_hd.reporting.review import ALARM_LEVEL, Review

_MAX_PAIRS = 30
_CLOSE_FIT = 0.05  # of RMSEA and SRMSR, by convention


def predictions(review: Review) -> list[str]:
    scores = review.predictions
    right, commonest = scores["cases"] @ scores[["right", "commonest"]] / scores["cases"].sum()
    text = (
        f"Each finding was hidden in turn, and predicted from the rest of its case. The network "
        f"was right for {percent(right)} of them. Always guessing a node's commonest state is "
        f"right for {percent(commonest)}."
    )
    caution = (
        f"These figures are from {_cases_used(review)}, which the network has already seen, so they "
        "flatter it. Only new cases or cross-validation show how it will do in use."
    )
    columns = {
        "Node": scores["node"],
        "Cases": scores["cases"].map("{:,.0f}".format),
        "Right": scores["right"].map(percent),
        "By guessing": scores["commonest"].map(percent),
        "Gain, in points": scores["gain"].map(points),
    }
    return [paragraph(text), paragraph(caution, "doubt"), long_table(pd.DataFrame(columns))]


def overall(review: Review) -> list[str]:
    try:
        figures = review.overall
    except InputError as error:
        return [paragraph(f"There is no test here. {review.titles.in_text(str(error))}")]
    if not figures["df"]:
        return [paragraph("There is no test: the network can fit any counts of pairs of nodes.")]
    text = (
        "M2 compares the counts of all observed nodes, singly and in pairs, with what the network "
        "expects. With many cases even a slight misfit has a small p-value, so RMSEA and SRMSR give "
        f"its size. Up to {_CLOSE_FIT} is commonly taken for a close fit."
    )
    row = {
        "M2": f"{figures['m2']:,.1f}",
        "Degrees of freedom": f"{figures['df']:,.0f}",
        "p-value": _p_value(figures["p_value"]),
        "RMSEA": f"{figures['rmsea']:.3f}",
        "SRMSR": f"{figures['srmsr']:.3f}",
    }
    style = "doubt" if figures["p_value"] < ALARM_LEVEL else "good"
    return [
        paragraph(text),
        table(pd.DataFrame([row])),
        paragraph(overall_verdict(figures), style),
    ]


def overall_verdict(figures: pd.Series) -> str:
    if figures["p_value"] >= ALARM_LEVEL:
        return "The network as a whole shows no clear misfit."
    is_close = figures[["rmsea", "srmsr"]].max() <= _CLOSE_FIT
    size = ", though only slightly" if is_close else ""
    return f"The network as a whole misfits by more than chance{size}."


def _p_value(p: float) -> str:
    return f"{p:.2g}" if p >= 1e-6 else "<0.000001"


def worst_nodes(review: Review) -> list[str]:
    fits = review.node_fits
    text = (
        f"Each node's findings in {_cases_used(review)} are compared with what the network expects "
        "from the rest of the case. A small p-value says that they differ by more than chance. "
        f"As {len(fits):,} are tested, a misfit needs one below {ALARM_LEVEL} / {len(fits):,}. "
        "A table that was free to follow these cases can hide a misfit."
    )
    return [paragraph(text), long_table(_verdicts(fits, "Node", "Misfits"))]


def worst_pairs(review: Review) -> list[str]:
    if (fits := review.pair_fits).empty:
        return [
            paragraph("No pair can be tested: the tables can fit any counts, or cases are few.")
        ]
    text = (
        f"For each pair of nodes in {_cases_used(review)}: does one tell more of the other than the "
        f"network allows for? As {len(fits):,} are tested, that needs a p-value below "
        f"{ALARM_LEVEL} / {len(fits):,}. The worst come first."
    )
    return [paragraph(text), long_table(_verdicts(fits.head(_MAX_PAIRS), "Pair", "Unexplained"), 5)]


def _verdicts(fits: pd.DataFrame, heading: str, alarm: str) -> pd.DataFrame:
    columns = {
        heading: fits["title"],
        "p-value": fits["p_value"].map(_p_value),
        "Verdict": fits["misfits"].map({True: alarm, False: "No clear misfit"}),
    }
    return pd.DataFrame(columns)


def _cases_used(review: Review) -> str:
    if len(review.cases) < review.fit.problem.tally.n_rows:
        return f"{len(review.cases):,} rows drawn at random from the training cases"
    return "the training cases"
