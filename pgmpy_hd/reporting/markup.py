"""Pieces of HTML. Text is escaped here, and pictures are embedded."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable
from html import escape
from typing import Any

import pandas as pd

from pgmpy_hd.extras import import_extra
from pgmpy_hd.plots.axes import from_matplotlib

_HEAD = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 76rem; margin: 1.5rem auto;
  padding: 0 1rem; color: #222; background: #fff }
h1, p, li, summary, dl { overflow-wrap: anywhere; max-width: 50rem }
h1 { font-size: 1.7rem; line-height: 1.2 }
h2 { font-size: 1.25rem; margin-top: 2rem; border-bottom: 1px solid #ddd }
dt { font-weight: 600; margin-top: .5rem }
dd { margin-left: 1rem }
dd, .comment { white-space: pre-line; color: #444 }
ul { padding-left: 1.2rem }
table { border-collapse: collapse; border: 0; font-size: 14px; margin: .5rem 0 }
th, td { border: 0; border-bottom: 1px solid #e5e5e5; padding: .2rem .5rem; text-align: left;
  vertical-align: top; max-width: 20rem; overflow-wrap: break-word; font-variant-numeric: tabular-nums }
thead th { vertical-align: bottom; border-bottom-color: #999 }
summary { cursor: pointer; padding: .2rem 0 }
details > div { margin: 0 0 1rem .5rem }
.scroll { overflow-x: auto; max-width: 100% }
.picture { display: inline-block; vertical-align: top; margin-top: .6rem }
.picture img { display: block; max-width: 100% }
.good, .doubt { padding: .6rem 1rem; border-left: 4px solid #0072b2; background: #eaf4fa }
.doubt { border-color: #d55e00; background: #fff6e5 }
@media (max-width: 30rem) { table { font-size: 12px } th, td { padding: .2rem .3rem } }
@media print {
  body { font-size: 10.5pt; margin: 0; print-color-adjust: exact }
  h2, summary, dt { break-after: avoid }
  tr, .picture, .good, .doubt { break-inside: avoid }
  table { font-size: 8.5pt }
  th, td { overflow-wrap: anywhere }
  .scroll { overflow: visible }
  .picture { display: block }
  details .picture img { max-width: 4.5in }
  .picture img { min-width: 0 !important; max-height: 8.5in }
  details::details-content { content-visibility: visible }
}
</style>"""
_WIDTH = 6  # inches; such a picture shrinks to a phone's width, so that its legend shows
_LEAST_SCALE = 0.7  # a wider one scrolls, rather than shrink below what can be read
_OPEN_ROWS = 10
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "report",
    "text.usetex": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}


def document(title: str, sections: dict[str, list[str]]) -> str:
    top = f"<title>{escape(title)}</title></head><body><h1>{escape(title)}</h1>"
    parts = [f"<h2>{escape(name)}</h2>\n" + "\n".join(body) for name, body in sections.items()]
    return "\n".join([_HEAD, top, *parts, "</body></html>\n"])


def definitions(texts: dict[str, str]) -> str:
    """Show the first terms with their texts, and fold the others."""
    items = [f"<dt>{escape(term)}</dt><dd>{escape(text)}</dd>" for term, text in texts.items()]
    first, rest = (f"<dl>{''.join(part)}</dl>" for part in (items[:_OPEN_ROWS], items[_OPEN_ROWS:]))
    n_more = len(items) - _OPEN_ROWS
    return first + (folded(f"{n_more:,} more", rest) if n_more > 0 else "")


def paragraph(text: str, style: str = "") -> str:
    return f'<p class="{style}">{escape(text)}</p>'


def bullets(lines: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>"


def folded(title: str, *body: str) -> str:
    return f"<details><summary>{escape(title)}</summary><div>{''.join(body)}</div></details>"


def table(frame: pd.DataFrame) -> str:
    # pandas would spell a line break in a title as a backslash and an n.
    frame = frame.map(_one_line).rename(columns=_one_line)
    with pd.option_context("display.max_colwidth", None):
        cells = frame.to_html(index=False, na_rep="", float_format="{:.4g}".format)
    return f'<div class="scroll">{cells}</div>'


def _one_line(cell: Any) -> Any:
    return " ".join(cell.split()) if isinstance(cell, str) else cell


def long_table(frame: pd.DataFrame, n_open: int = _OPEN_ROWS) -> str:
    """Show the first rows, and fold the others."""
    first, rest = frame.iloc[:n_open], frame.iloc[n_open:]
    return table(first) + (folded(f"{len(rest):,} more", table(rest)) if len(rest) else "")


def picture(draw: Callable[[Any], Any], height: float, description: str) -> str:
    """Embed an SVG image whose text the browser sets, so that it has glyphs for every script."""
    matplotlib = import_extra("matplotlib", "plot", "A report")
    figures = from_matplotlib("figure")
    svg = from_matplotlib("backends.backend_svg")
    figure, stream = figures.Figure((_WIDTH, height), dpi=72), io.BytesIO()
    svg.FigureCanvasSVG(figure)
    figure.set_layout_engine("tight", pad=0.7)
    with warnings.catch_warnings(), matplotlib.rc_context(_STYLE):
        warnings.filterwarnings("ignore", "Glyph")
        draw(figure.subplots())
        # A figure that still had a layout engine would be drawn twice.
        figure.get_layout_engine().execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(stream, format="svg", metadata={"Date": None})
    source = f"data:image/svg+xml;base64,{base64.b64encode(stream.getvalue()).decode()}"
    width = figure.get_figwidth()
    least = f"min-width: {_LEAST_SCALE * width:.1f}in" if width > _WIDTH else ""
    image = f'<img alt="{escape(description)}" style="{least}" src="{source}">'
    return f'<div class="scroll picture">{image}</div>'


def points(change: float) -> str:
    """Spell a change of a probability in percentage points."""
    return f"{round(100 * change, 1) + 0.0:+.1f}"
