"""A fit as one page that needs no other file."""

import base64
import html
import io
import warnings
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_hd.diagnostics.fitted_tables import prior_shares, table_fit
from pgmpy_hd.errors import EstimateWarning, InputError
from pgmpy_hd.estimators.base import fit_of
from pgmpy_hd.extras import import_extra
from pgmpy_hd.plots import history, tables
from pgmpy_hd.tables.dirichlet_cpd import as_html

MAX_PICTURED = 24
_MAX_ROWS = 30
_HEAD = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Learned tables</title><style>
body { font: 15px/1.45 system-ui, sans-serif; max-width: 66rem; margin: 2rem auto;
  padding: 0 1rem; color: #222 }
p, li, summary, caption { overflow-wrap: anywhere }
h2 { margin-top: 2rem; border-bottom: 1px solid #ddd }
table { border-collapse: collapse; border: 0; font-size: 13px; margin: .5rem 0 }
th, td { border: 0; border-bottom: 1px solid #eee; padding: .15rem .6rem; text-align: left;
  vertical-align: top; max-width: 18rem; overflow-wrap: break-word; font-variant-numeric: tabular-nums }
caption { text-align: left; color: #555 }
img { width: 32rem; max-width: 100%; margin-top: .8rem; vertical-align: top }
summary { cursor: pointer; padding: .2rem 0 }
details > div { margin: 0 0 1rem 1rem }
.scroll { overflow: auto; max-height: 32rem }
.warnings { background: #fff6e5; border-left: 4px solid #d55e00; padding: .5rem 2rem }
</style></head><body><h1>Learned tables</h1>"""


def report(estimator: Any, summary: list[str], messages: list[str]) -> str:
    """Give the page for a fitted estimator, its lines of summary and the warnings of its fit."""
    fit, messages = fit_of(estimator), list(messages)
    network, fits = fit.problem.network, table_fit(estimator)
    moved = {
        node: np.abs(network.rows(fit.tables, node) - tables.before(fit, node))
        for node in fit.places
    }
    pictured = sorted(moved, key=lambda node: -moved[node].max())[:MAX_PICTURED]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", EstimateWarning)
        try:
            families = estimator.summary()
            for node in pictured:
                estimator.table_summary(network.nodes[node])
        except InputError as error:
            families = None
            messages.append(f"The pictures have no intervals. {error}")
    messages += [str(warning.message) for warning in caught if warning.category is EstimateWarning]
    parts = [
        _HEAD,
        _list(summary),
        "<h2>Warnings</h2>",
        _list(messages, "warnings") if messages else "<p>None.</p>",
    ]
    parts += [
        "<h2>Convergence</h2>",
        _picture(lambda ax: history.convergence(estimator, ax), 3, "Convergence"),
    ]
    parts += ["<h2>Fit of the tables</h2>", _fit_section(fits)]
    if families is not None and len(families):
        parts += ["<h2>Parameters of the families, with 95% intervals</h2>", _frame(families)]
    if len(thin := prior_shares(estimator)):
        parts += [
            f"<h2>Rows that rest mostly on the prior: {len(thin):,}</h2>",
            _frame(thin[:_MAX_ROWS], False),
        ]
    parts.append("<h2>The tables</h2>")
    if len(pictured) < len(moved):
        parts.append(f"<p>The {len(pictured)} that moved most come first, and have pictures.</p>")
    for rank, node in enumerate(
        [*pictured, *(n for n in range(len(network.nodes)) if n not in pictured)]
    ):
        body = f'<div class="scroll">{as_html(estimator.parameters_[node])}</div>'
        if node in pictured:
            body += _node_pictures(
                estimator, node, moved[node], with_intervals=families is not None
            )
        name = html.escape(str(network.nodes[node])) + ("" if node in moved else " (held)")
        parts.append(
            f"<details{' open' * (rank < 3)}><summary>{name}</summary><div>{body}</div></details>"
        )
    return "\n".join([*parts, "</body></html>\n"])


def _fit_section(fits: pd.DataFrame) -> str:
    notes = {
        note: number for number, note in enumerate(dict.fromkeys(filter(None, fits["note"])), 1)
    }
    shown = fits.assign(note=[f"({notes[note]})" if note else "" for note in fits["note"]])
    table = _frame(
        shown.sort_values("g_squared", ascending=False, kind="stable").reset_index(), False
    )
    return table + _list([f"({number}) {note}" for note, number in notes.items()])


def _node_pictures(estimator: Any, number: int, moved: Any, with_intervals: bool) -> str:
    shape = fit_of(estimator).problem.network.shapes[number]
    node, level = shape.variable, 0.95 if with_intervals else None
    result = _picture(
        lambda ax: tables.table(estimator, node, level, ax),
        tables.table_height(shape),
        "Before and after",
    )
    if shape.parents:
        result += _picture(
            lambda ax: tables.response_curves(estimator, node, ax=ax), 3, "Response curves"
        )
    if with_intervals:
        places = np.unravel_index(moved.argmax(), shape.cards)
        given: dict[Hashable, Hashable] = {
            n: s[p] for (n, s), p in zip(shape.scope.items(), places, strict=True)
        }
        state = given.pop(node)
        result += _picture(
            lambda ax: tables.cell(estimator, node, state, given, ax),
            2.4,
            "The cell that moved most",
        )
    return result


def _list(lines: list[str], style: str = "") -> str:
    return f'<ul class="{style}">{"".join(f"<li>{html.escape(line)}</li>" for line in lines)}</ul>'


def _frame(frame: pd.DataFrame, index: bool = True) -> str:
    return f'<div class="scroll">{frame.to_html(index=index, na_rep="", float_format="{:.4g}".format)}</div>'


def _picture(draw: Callable[[Any], Any], height: float, description: str) -> str:
    """Embed an SVG image whose text the browser sets, so that it has glyphs for every script."""
    matplotlib = import_extra("matplotlib", "plot", "--report")
    figure = import_extra("matplotlib.figure", "plot", "--report").Figure(
        (6.4, height), layout="constrained"
    )
    stream = io.BytesIO()
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.fonttype": "none"}):
        warnings.simplefilter("ignore", EstimateWarning)  # they are on the page already
        warnings.filterwarnings("ignore", "Glyph")
        draw(figure.subplots())
        figure.savefig(stream, format="svg", metadata={"Date": None})
    image = base64.b64encode(stream.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/svg+xml;base64,{image}">'
