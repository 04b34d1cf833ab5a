"""Cutting the rows of a case file into columns: on arrays where they are plain, else line by line."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.files.cases.layout import Layout, cell_text, filled_lines, lines_in
from pgmpy_hd.files.cases.values import TextColumn

Cut = list[
    tuple[Array, list[str]]
]  # by column: each row's position among the distinct cells, and those

_PIECE = 2**21  # characters at a time
_LONGEST_PLAIN_CELL = 128
_NEWLINE = ord("\n")
_MASKS = np.array([2 ** (8 * n_bytes) - 1 for n_bytes in range(9)], dtype="<u8")


def read_rows(text: str, layout: Layout) -> list[TextColumn]:
    places: list[dict[str, int]] = [{} for _ in layout.headings]
    codes = [[np.zeros(0, dtype=np.uint8)] for _ in layout.headings]
    for cut in _cuts(text, layout):
        for known, parts, (own, cells) in zip(places, codes, cut, strict=True):
            renumbered = [known.setdefault(cell, len(known)) for cell in cells]
            parts.append(np.array(renumbered, dtype=np.min_scalar_type(len(known))).take(own))
    return [
        TextColumn(heading, np.concatenate(parts), list(known))
        for heading, parts, known in zip(layout.headings, codes, places, strict=True)
    ]


def _cuts(text: str, layout: Layout) -> Iterator[Cut]:
    start = n_lines = 0
    while n_lines < layout.heading_line:
        end = text.find("\n", start) + 1 or len(text)
        n_lines, start = n_lines + (lines_in(text[start:end]) or 1), end
    counted = start
    while start < len(text):
        end = text.find("\n", start + _PIECE) + 1 or len(text)
        cut = _cut_plain(text[start:end], layout)
        if cut is None:
            n_lines, counted = n_lines + lines_in(text[counted:start]), start
            rows = [layout.cells(line) for line in filled_lines(text[start:end], n_lines)]
            cells = np.array(rows, dtype=object).reshape(len(rows), len(layout.headings))
            cut = [(codes, list(distinct)) for codes, distinct in map(pd.factorize, cells.T)]
        yield cut
        start = end


def _cut_plain(text: str, layout: Layout) -> Cut | None:
    """Give None unless every line is a full row whose cells surely hold no separator."""
    separator = layout.dialect.separator
    data = text.encode() + b"\n" * (not text.endswith("\n"))
    bounds = _bounds(np.frombuffer(data, np.uint8), separator, len(layout.headings))
    if bounds is None or (lengths := bounds[1] - bounds[0]).max() > _LONGEST_PLAIN_CELL:
        return None
    # The eight bytes from each position, as one number.
    words = np.ndarray(
        len(data) + _LONGEST_PLAIN_CELL, "<u8", data + bytes(_LONGEST_PLAIN_CELL + 8), 0, (1,)
    )
    cut, blank = [], np.ones(len(lengths), dtype=bool)
    for starts, sizes in zip(bounds[0].T.copy(), lengths.T.copy(), strict=True):
        codes, n_cells = _factorize(words, starts, sizes)
        rows = np.empty(n_cells, dtype=int)
        rows[codes] = np.arange(len(codes))
        cells = [
            data[s : s + n].decode()
            for s, n in zip(starts[rows].tolist(), sizes[rows].tolist(), strict=True)
        ]
        if any(map(_may_be_cut_short, cells)):
            return None
        empty = np.array([not cell_text(cell).strip(",;") for cell in cells])
        if empty.any() and not layout.dialect.has_empty_cells:
            return None
        if blank.any():
            blank &= empty[codes]
        cut.append((codes, cells))
    return None if blank.any() else cut


def _bounds(data: Array, separator: str, width: int) -> tuple[Array, Array] | None:
    """Give the start and the end of each cell, as rows by columns, if every line has one for each."""
    line_ends = data == _NEWLINE
    if separator == " ":
        gaps = line_ends | (data == ord(" ")) | (data == ord("\t"))
        starts, ends = np.flatnonzero(np.diff(gaps, prepend=True)).reshape(-1, 2).T
    else:
        ends = np.flatnonzero(line_ends | (data == ord(separator)))
        starts = np.append(0, ends[:-1] + 1)
    newlines = np.flatnonzero(line_ends)
    if len(ends) != width * len(newlines):
        return None
    starts, ends = starts.reshape(-1, width), ends.reshape(-1, width)
    on_own_lines = (ends[:, -1] <= newlines).all() and (starts[1:, 0] > newlines[:-1]).all()
    return (starts, ends) if on_own_lines else None


def _factorize(words: Array, starts: Array, sizes: Array) -> tuple[Array, int]:
    codes, distinct = pd.factorize(words[starts] & _MASKS.take(sizes, mode="clip"))
    for offset in range(8, sizes.max(), 8):
        more, own = pd.factorize(words[starts + offset] & _MASKS.take(sizes - offset, mode="clip"))
        codes, distinct = pd.factorize(codes * len(own) + more)
    return codes, len(distinct)


def _may_be_cut_short(cell: str) -> bool:
    return (
        bool(cell.count('"') % 2)
        or ("{" in cell and "}" not in cell)
        or ("[" in cell and "]" not in cell)
    )
