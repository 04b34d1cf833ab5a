"""A text file as a table. pandas splits its rows into columns."""

import io
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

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
from pgmpy_hd.cases.syntax import quoted
from pgmpy_hd.errors import InputError

# Characters at a time: few enough for the cache, but each call of pandas takes time by its columns.
_PIECE, _PIECE_PER_COLUMN = 2**24, 2**16
_SHORT = 16  # bytes; shorter cells are compared as two integers, and never become Python's strings
# No character. As the last cell of each line, it tells a short row from one with empty cells.
_END = "\ufffe"
_UNCLOSED = re.compile(r' *+"(?:[^"]|"")*+')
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
    if (place := _unclosed_quote(piece, layout.dialect)) is not None:
        number = lines_in(text[: start + place]) + 1
        raise InputError(f'line {number}: a quote is never closed. In quotes, " is "".')
    try:
        *columns, (last, endings) = _read_csv(piece, layout.dialect, len(layout.headings))
    except pd.errors.ParserError as error:
        raise InputError(f"from line {lines_in(text[:start]) + 1} on: {error}") from None
    if (uneven := np.array([cell != _END for cell in endings])[last]).any():
        lines_there = piece.split("\n")
        for row in uneven.nonzero()[0].tolist():
            if not layout.fits(lines_there[row]):
                before = lines_in(text[:start]) + lines_in("\n".join(["", *lines_there[:row]]))
                raise layout.misfit(before + 1, lines_there[row])
    columns = [(codes, ["" if c == _END else c for c in cells]) for codes, cells in columns]
    blank = np.ones(len(last), dtype=bool)
    for codes, cells in columns:
        if blank.any():
            blank &= np.array([not HAS_CONTENT.search(cell) for cell in cells])[codes]
    return [in_use(codes[~blank], cells) for codes, cells in columns] if blank.any() else columns


def _unclosed_quote(text: str, dialect: Dialect) -> int | None:
    """Find the first line with a cell that only opens a quote. pandas would join cells at it."""
    ends = dialect.stops
    suspect = rf'"(?<![^{ends}\n ]")[^"\n]*+(?!"[{ends}\n]).*'  # quick, but not sure
    for match in re.finditer(suspect, text) if '"' in text else ():
        start = text.rfind("\n", 0, match.start()) + 1
        if any(map(_UNCLOSED.fullmatch, dialect.split(text[start : match.end()]))):
            return start
    return None


def _needs_quoting(text: str, dialect: Dialect) -> bool:
    """Say whether pandas would cut some cell in two, or drop quotes that matter."""
    stops = '"' + dialect.stops
    after = {
        "{": rf"[^{{}}\n{stops}]*+[{stops}]",
        "[": rf"[^\[\]\n{stops}]*+[{stops}]",
        '"': r'(?:""|\s*+[+-]?[0-9][0-9.]*+,)',  # "1,5" may be text where 1,5 is a number
    }
    return any(mark in text and re.search(re.escape(mark) + after[mark], text) for mark in after)


def _read_csv(text: str, dialect: Dialect, width: int) -> list[_Cells]:
    """Give ``width + 1`` columns. The last has the end mark, in each line that has ``width`` cells."""
    if dialect.merges_tabs:
        text = _SPARE_TABS.sub(r"\1", text)
    if _needs_quoting(text, dialect):
        text = dialect.enclosed_cell.sub(lambda cell: quoted(cell[0]), text)  # stays as written
    ending = f"{dialect.separator}{_END}\n".encode()
    # This row tells pandas how many columns there are.
    content = f"{dialect.separator.join([_END] * width)}\n".encode() + text.encode()
    marked = content.replace(b"\n", ending)
    read = partial(
        pd.read_csv,
        sep=r"\s+" if dialect.separator == " " else dialect.separator,
        header=None,
        engine="c",
        na_filter=False,
        skipinitialspace=" " in text,  # which takes a quarter longer
        low_memory=False,
    )
    frame = read(io.BytesIO(marked), usecols=range(width + 1), dtype=f"S{_SHORT}")
    if len(frame) * (len(ending) - 1) != len(marked) - len(content):
        raise pd.errors.ParserError("a quote has joined some lines")
    columns = {place: _short_cells(column.to_numpy()[1:]) for place, column in frame.items()}
    if long := [place for place, cells in columns.items() if not cells]:
        for place, column in read(io.BytesIO(marked), usecols=long, dtype=object).items():
            codes, distinct = pd.factorize(column.to_numpy()[1:])
            columns[place] = codes.astype(np.min_scalar_type(len(distinct))), distinct.tolist()
    return list(filter(None, columns.values()))


def _short_cells(cells: Array) -> _Cells | None:
    """Find the distinct cells among bytes that are padded with zeros, unless one may be cut off."""
    cells = np.ascontiguousarray(cells, f"S{_SHORT}")
    heads, tails = cells.view("<u8").reshape(-1, 2).T
    if (highest := int(tails.max(initial=0))) >> 56:
        return None
    codes, distinct = pd.factorize(heads, size_hint=64)
    words = np.column_stack([distinct, np.zeros_like(distinct)])
    if highest:
        tail_codes, ends = pd.factorize(tails, size_hint=64)
        codes, pairs = pd.factorize(codes * len(ends) + tail_codes, size_hint=64)
        words = np.column_stack([distinct[pairs // len(ends)], ends[pairs % len(ends)]])
    texts = words.astype("<u8").view(cells.dtype).ravel().tolist()
    return codes.astype(np.min_scalar_type(len(texts))), list(map(bytes.decode, texts))
