"""A text file as a table. It is cut as an array of bytes, and only distinct cells become strings."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array, keep_in_heap
from pgmpy_hd.cases.files.formulas import IN_CASE_FILE, IN_CSV, TextMarks
from pgmpy_hd.cases.files.layout import (
    ENCLOSED,
    HAS_CONTENT,
    MARKED_STAMP,
    SAMPLE_LINES,
    STAMP,
    Dialect,
    Layout,
    Row,
    dialects_for,
    filled_lines,
    find_layout,
    lines_in,
    without_comments,
)
from pgmpy_hd.cases.files.tables import TextColumn, TextTable, in_use
from pgmpy_hd.errors import InputError

# Characters at a time: few enough for the cache, but each piece takes time by its columns.
_PIECE, _PIECE_PER_COLUMN = 2**23, 2**16
_WORD, _LONG = 8, 64  # bytes; cells are compared as integers of the first size, up to the second
_PADDING = np.array([2**64 - 256**n for n in range(_WORD + 1)], np.uint64)  # no UTF-8 has 0xFF
_HINT = 1024  # for a hash table, in which a few cells then seldom collide
_NEWLINE, _QUOTE = b'\n"'
_BADLY_QUOTED = re.compile(r' *"((?:[^"]|"")*+)(?:"( *+.+)|$)')  # with a rest, or never closed
_SPARE_TABS = re.compile(rf"((?<![^\t\n ])(?:{ENCLOSED}))|(?<![^\t\n])[ \t]*\t")

_Cells = tuple[Array, list[str]]  # of a column: each row's position among the distinct cells
_SCORES = re.compile(r'[^\n]*?,"?P\([^\n=]{1,200}+=')  # the headings that the command score writes


def text_table(text: str, is_csv: bool) -> TextTable:
    """Read the text in the likeliest dialect that fits all its rows."""
    is_ours = text.startswith((f"{STAMP}\n", MARKED_STAMP))
    marks = IN_CSV if _SCORES.match(text) else None
    marks = IN_CASE_FILE if text.startswith(MARKED_STAMP) else marks
    text = without_comments(text)
    sample = list(itertools.islice(filled_lines(text), SAMPLE_LINES))
    if not sample:
        raise InputError("line 1: the file is empty; it has no row of headings.")
    errors = []
    for dialect in dialects_for(sample, is_csv):
        try:
            layout = find_layout([Row(n, dialect.split(line)) for n, line in sample], dialect)
            for number, line in sample:
                if number > layout.heading_line and not layout.fits(line):
                    raise layout.misfit(number, line)
            columns = [_unmarked(c, marks) if marks else c for c in _columns(text, layout)]
            return TextTable(columns, dialect.separator, is_ours)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _unmarked(column: TextColumn, marks: TextMarks) -> TextColumn:
    column = column.mapped(lambda text: marks.removed(text).strip())
    return replace(column, heading=marks.removed(column.heading))


def _columns(text: str, layout: Layout) -> list[TextColumn]:
    """Give the columns below the headings, from text without comments."""
    keep_in_heap(len(text))
    pieces = [_split(text, start, end, layout) for start, end in _pieces(text, layout)]
    return [
        _joined(heading, [piece[position] for piece in pieces])
        for position, heading in enumerate(layout.headings)
    ]


def _pieces(text: str, layout: Layout) -> Iterator[tuple[int, int]]:
    start = n_lines = 0
    size = min(_PIECE, _PIECE_PER_COLUMN * (len(layout.headings) + 8))
    while start < len(text):
        below_headings = n_lines >= layout.heading_line
        end = text.find("\n", start + size * below_headings) + 1 or len(text)
        if below_headings:
            yield start, end
        else:
            n_lines += lines_in(text[start:end]) or 1
        start = end


def _joined(heading: str, pieces: list[_Cells]) -> TextColumn:
    positions: dict[str, int] = {}
    joined = [np.zeros(0, dtype=np.uint8)]  # a file may have no rows
    for codes, distinct in pieces:
        renumbered = [positions.setdefault(cell, len(positions)) for cell in distinct]
        joined.append(np.array(renumbered, np.min_scalar_type(len(positions))).take(codes))
    return TextColumn.of(heading, np.concatenate(joined), list(positions))


def _split(text: str, start: int, end: int, layout: Layout) -> list[_Cells]:
    piece = text[start:end] if end < len(text) else text[start:].rstrip("\n") + "\n"
    columns, n_cells = _cut(piece, layout.dialect, len(layout.headings))

    def number_of(row: int) -> int:
        return lines_in(text[:start]) + lines_in("\n".join(["", *piece.split("\n")[:row]])) + 1

    for codes, cells in columns if '"' in piece else ():
        for code, match in enumerate(map(_BADLY_QUOTED.match, cells)):
            if match and not match[2]:
                number = number_of(int(np.argmax(codes == code)))
                raise InputError(f'line {number}: a quote is never closed. In quotes, " is "".')
            if match:
                cells[code] = match[1].replace('""', '"') + match[2]
    if (uneven := n_cells != len(columns)).any():
        lines = piece.split("\n")
        for row in uneven.nonzero()[0].tolist():
            if not layout.fits(lines[row]):
                raise layout.misfit(number_of(row), lines[row])
    blank = np.ones(len(n_cells), dtype=bool)
    for codes, cells in columns:
        if blank.any():
            blank &= np.array([not HAS_CONTENT.search(cell) for cell in cells])[codes]
    return [in_use(codes[~blank], cells) for codes, cells in columns] if blank.any() else columns


def _cut(text: str, dialect: Dialect, width: int) -> tuple[list[_Cells], Array]:
    """Give ``width`` columns, in which what a line lacks is empty, and each line's number of cells."""
    text = _SPARE_TABS.sub(r"\1", text) if dialect.merges_tabs else text
    content = f"\n{text}{'x' * (_LONG + _WORD)}".encode()  # so that any word can be read
    data, stops = np.frombuffer(content, np.uint8), dialect.stops.encode()
    is_stop = data == _NEWLINE
    for stop in stops:
        is_stop |= data == stop
    ends = is_stop.nonzero()[0]
    if (inside := _enclosed(content, ends, is_stop, dialect)) is not None:
        ends = ends[~inside]
    (firsts,) = (data.take(ends) == _NEWLINE).nonzero()  # by line, and one more: its first cell
    starts = ends[:-1] + 1
    sizes = ends[1:] - starts
    if dialect.separator == " ":
        (filled,) = sizes.nonzero()
        firsts = filled.searchsorted(firsts)
        starts, sizes = (starts[filled], sizes[filled]) if len(filled) else (starts, sizes)
    n_cells = np.diff(firsts)
    if (n_cells != width).any():
        places = (firsts[:-1, None] + np.arange(width)).ravel()
        starts, sizes = starts.take(places, mode="clip"), sizes.take(places, mode="clip")
        sizes *= (np.arange(width) < n_cells[:, None]).ravel()
    spans = starts, sizes, _words(content, starts, sizes, 0)
    by_column = zip(*(own.reshape(-1, width).T for own in spans), strict=True)
    return [_distinct(content, *column) for column in by_column], n_cells


def _words(content: bytes, starts: Array, sizes: Array, skip: int) -> Array:
    """Give eight bytes of each cell, from ``skip`` on, as one integer."""
    words = np.ndarray(len(content) - _LONG, "<u8", content, skip, (1,))[starts]
    words |= _PADDING.take(sizes - skip if skip else sizes, mode="clip")
    return words


def _enclosed(content: bytes, stops: Array, is_stop: Array, dialect: Dialect) -> Array | None:
    """Mark the stops that stand in quotes, braces or brackets, if there may be any."""
    data, marks = np.frombuffer(content, np.uint8), dialect.stops
    holding = (
        rf"\{a}[^\{a}\{b}\n{marks}]*+[{marks}]" for a, b in ("{}", "[]") if ord(a) in content
    )
    if not any(re.search(pattern.encode(), content) for pattern in holding):
        if _QUOTE not in content:
            return None
        # Counting quotes is far quicker than the pattern, and right if each begins or ends a cell.
        is_quote = data == _QUOTE
        inside, (quotes,) = np.logical_xor.accumulate(is_quote)[stops], is_quote.nonzero()
        at_edges = (is_stop | is_quote)[np.append(quotes[::2] - 1, quotes[1::2] + 1)].all()
        if not inside.any() or (at_edges and _NEWLINE not in data[stops[inside]]):
            return inside
    cells = re.finditer(dialect.enclosed_cell.encode(), content)
    bounds = np.fromiter(itertools.chain.from_iterable(map(re.Match.span, cells)), int)
    return bounds.searchsorted(stops, "right") % 2 > 0


def _distinct(content: bytes, starts: Array, sizes: Array, heads: Array) -> _Cells:
    """Factorize a column: by its cells' first words if they end there, else word by word or whole."""

    def cells(rows: Array | slice) -> list[bytes]:
        spans = zip(starts[rows].tolist(), sizes[rows].tolist(), strict=True)
        return [content[start : start + size] for start, size in spans]

    codes, distinct = pd.factorize(heads.copy(), size_hint=_HINT)
    if distinct.min() >> np.uint64(56) == 0xFF:
        texts = [word.rstrip(b"\xff") for word in distinct.astype("<u8").view("S8").tolist()]
    elif (longest := int(sizes.max())) > _LONG or 2 * len(distinct) > len(codes):
        codes, texts = pd.factorize(np.array(cells(slice(None)), object))
    else:
        for skip in range(_WORD, longest, _WORD):
            own, distinct = pd.factorize(_words(content, starts, sizes, skip), size_hint=_HINT)
            codes, distinct = pd.factorize(codes * len(distinct) + own, size_hint=_HINT)
        examples = np.empty(len(distinct), int)
        examples[codes] = np.arange(len(codes))
        texts = cells(examples)
    return codes.astype(np.min_scalar_type(len(texts))), list(map(bytes.decode, texts))
