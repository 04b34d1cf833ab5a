"""The report's sections, in their order, and its file."""

import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from pgmpy_hd.checks import whole_number
from pgmpy_hd.disk import FilePath, check_writable, replacing
from pgmpy_hd.errors import InputError, PgmpyHdWarning
from pgmpy_hd.estimators.base import warnings_of
from pgmpy_hd.extras import import_extra
from pgmpy_hd.reporting import appendix, goodness_of_fit, sections
from pgmpy_hd.reporting import target as opening
from pgmpy_hd.reporting.markup import document, paragraph
from pgmpy_hd.reporting.review import Review

_FOLDS = 5


def report(
    estimator: Any,
    path: FilePath,
    target: Hashable = None,
    folds: int | None = None,
    title: str | None = None,
) -> None:
    """Write a fit as one self-contained HTML page, for a reader who did not build the model.

    It says what was learned and whether to trust it, and shows the diagram, the beliefs before and
    after, the predictions of the training cases, the information on latent traits, the overall fit,
    the worst-fitting nodes and pairs, and the tables. A part that cannot be made is replaced by the
    reason. It needs the ``plot`` extra.

    Parameters
    ----------
    estimator
        A fitted estimator.
    path : str or path
        If writing fails, a file that was there stays as it was.
    target : hashable, optional
        A node. The page then opens with how well it is predicted in held-out cases, beside a
        baseline; which nodes tell most of it; and its beliefs, with intervals.
    folds : int, default 5
        For each, the fit is made again without it, from the network as it was before the fit.
    title : str, optional
        The page's heading.
    """
    write_report(estimator, path, [], warnings_of(estimator), target, folds, title)


def check_folds(target: Hashable, folds: int | None, dashes: str = "") -> int:
    if folds is not None and target is None:
        raise InputError(f"{dashes}folds needs a {dashes}target, the node that is to be predicted.")
    return _FOLDS if folds is None else whole_number(folds, f"{dashes}folds", 2)


def check_can_report(path: FilePath, feature: str) -> None:
    import_extra("matplotlib", "plot", feature)
    check_writable(path)


def write_report(
    estimator: Any,
    path: FilePath,
    sources: Sequence[str],
    messages: Sequence[str],
    target: Hashable,
    folds: int | None,
    title: str | None,
) -> None:
    """Write the page, with lines that name the fit's sources, and with its warnings."""
    check_can_report(path, "A report")
    review = Review(estimator, target, check_folds(target, folds))
    first = {
        "What it predicts": opening.question,
        "How well it predicts new cases": opening.skill,
        "What drives it": opening.drivers,
        "How sure it is": opening.certainty,
    }
    # Going over the cases again would only repeat the fit's warnings.
    with warnings.catch_warnings(action="ignore", category=PgmpyHdWarning):
        parts = {
            name: _or_reason(part, review) for name, part in first.items() if review.has_target
        }
        parts |= {
            "What was learned": sections.learned(review, sources),
            "Can it be trusted?": sections.trust(review, messages),
            "What to look at first": sections.first_look(review),
            "The network": _or_reason(sections.diagram, review),
            "Beliefs before and after": _or_reason(sections.beliefs, review),
            "What the tables share": _or_reason(sections.laws, review),
            "How well it predicts the training cases": _or_reason(
                goodness_of_fit.predictions, review
            ),
            "How precisely it measures": sections.information(review),
            "Overall fit": goodness_of_fit.overall(review),
            "The worst-fitting nodes": _or_reason(goodness_of_fit.worst_nodes, review),
            "What the links leave unexplained": _or_reason(goodness_of_fit.worst_pairs, review),
            "The tables": appendix.all_tables(review),
        }
    if title is None:
        title = "What the network learned"
        title += f" about {review.title(review.target)}" if review.has_target else ""
    page = document(str(title), {name: part for name, part in parts.items() if part})
    with replacing(path) as draft:
        draft.write_text(page, "utf-8", "replace")


def _or_reason(section: Callable[[Review], list[str]], review: Review) -> list[str]:
    try:
        return section(review)
    except InputError as error:
        return [paragraph(f"This part could not be made. {review.titles.in_text(str(error))}")]
