"""How a case file is laid out: comments, separators, and where its headings are."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pgmpy_hd.cases.syntax import BRACED, BRACKETED, MISSING_CODES, QUOTED, unquoted
from pgmpy_hd.errors import InputError, listed
from pgmpy_hd.tables.labels import as_number

Line = tuple[int, str]  # its number, from 1, and its text

STAMP = "// ~->[CASE-1]->~"  # the first line of a file that we wrote
MARKED_STAMP = f"{STAMP} Apostrophes keep text from being run as a formula."
SAMPLE_LINES = 60  # the layout is found from these: enough for the rows to outnumber a long title
_CELL_START = r"(?<![^\s,;])"
_QUOTED_CELL = rf"{_CELL_START}{QUOTED}(?![^\s,;/])"
_COMMENT_OR_QUOTE = re.compile(
    rf"{_QUOTED_CELL}|(?<!:)//[^\n]*|{_CELL_START}/\*.*?(?:\*/|\Z)", re.DOTALL
)
ENCLOSED = rf"{QUOTED}|{BRACED}|{BRACKETED}"
_ENCLOSED_CELL = re.compile(rf"{_CELL_START}(?:{ENCLOSED})")
_BLANK_SEPARATED = re.compile(rf"(?:{ENCLOSED})(?![^ \t])|[^ \t]+")  # not a no-break space
_LINE = re.compile(r"^.*$", re.MULTILINE)
HAS_CONTENT = re.compile(r'[^\s,;"]')
INNER_NEWLINE = "\uffff"  # stands for a line end between quotes; it is no character


class Row(NamedTuple):
    """One row of a grid."""

    number: int  # from 1, as an editor or a spreadsheet shows it
    cells: list[str]


def without_comments(text: str) -> str:
    """Drop comments, and keep a quoted cell on one line. Line numbers stay as they were."""

    def replace(match: re.Match[str]) -> str:
        found = match[0]
        if found.startswith('"'):
            return found.replace("\n", INNER_NEWLINE)
        if found.startswith("/*") and not found[2:].endswith("*/"):
            line = text.count("\n", 0, match.start()) + 1
            raise InputError(f"line {line}: the comment that starts with /* is never closed.")
        return "\n" * found.count("\n")

    # Most large files have comments only at the top, and the pattern is slow on all the rest.
    end = text.find("\n", text.rfind("/") + 1) if "/" in text else 0
    if '"' in text or "/*" in text[:end] or end < 0:
        end = len(text) if "/" in text or _has_open_quote(text) else 0
    return _COMMENT_OR_QUOTE.sub(replace, text[:end]) + text[end:]


def _has_open_quote(text: str) -> bool:
    return any(line.count('"') % 2 for line in _lines(text))


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in _LINE.finditer(text))


def lines_in(text: str) -> int:
    return text.count("\n") + text.count(INNER_NEWLINE)


def filled_lines(text: str, number: int = 0) -> Iterator[Line]:
    """Yield the lines that hold more than separators, counting on from ``number``."""
    for line in _lines(text):
        number += 1
        if HAS_CONTENT.search(line):
            yield number, line
        number += line.count(INNER_NEWLINE)


def cell_text(cell: str) -> str:
    return unquoted(cell.strip()).replace(INNER_NEWLINE, "\n").strip()


@dataclass(frozen=True)
class Dialect:
    """One way to cut a line into cells."""

    separator: str  # a blank stands for any run of blanks and tabs
    split: Callable[[str], list[str]]
    merges_tabs: bool = False

    @property
    def stops(self) -> str:
        """The characters that end a cell."""
        return " \t" if self.separator == " " else self.separator

    @cached_property
    def enclosed_cell(self) -> re.Pattern[str]:
        """Find the cells in quotes, braces or brackets, inside which a separator is none."""
        ends, pad = self.stops, "" if self.separator == " " else " *+"
        within_line = ENCLOSED.replace("[^", "[^\n")
        return re.compile(rf"(?<![^{ends}\n]){pad}(?:{within_line}){pad}(?![^{ends}\n])")


def _delimited(separator: str) -> Callable[[str], list[str]]:
    cell = re.compile(rf"( *+(?:{ENCLOSED}) *+|[^{separator}]*+){separator}")

    def split(line: str) -> list[str]:
        if '"' in line or "{" in line or "[" in line:
            return cell.findall(line + separator)
        return line.split(separator)

    return split


_DELIMITED = {separator: Dialect(separator, _delimited(separator)) for separator in "\t;,"}
COMMAS = _DELIMITED[","]
_TABS = _DELIMITED["\t"]
_TAB_RUNS = Dialect("\t", lambda line: [c for c in _TABS.split(line) if c.strip(" ")], True)
_BLANKS = Dialect(" ", _BLANK_SEPARATED.findall)
_ONE_COLUMN = Dialect("\x1f", lambda line: [line])  # pandas needs some separator


def dialects_for(sample: list[Line], is_csv: bool) -> list[Dialect]:
    """Give the dialects that may fit, the likeliest first."""
    # A tab next to a comma or a semicolon is only padding.
    bare = [re.sub(r"([,;])\t+", r"\1", _ENCLOSED_CELL.sub("x", line)) for _, line in sample]
    n_lines_with = {mark: sum(mark in line for line in bare) for mark in _DELIMITED}
    separator = max(n_lines_with, key=n_lines_with.__getitem__)
    n_separated = n_lines_with[separator]
    n_spaced = sum(len(_BLANKS.split(line)) > 1 for line in bare)
    if separator == "\t" and n_separated:
        has_runs = any(_TAB_RUNS.split(line) != _TABS.split(line) for _, line in sample)
        return [_TAB_RUNS, _TABS, _BLANKS] if has_runs else [_TABS, _TAB_RUNS, _BLANKS]
    if n_separated:
        return [_DELIMITED[separator], *([_BLANKS] if n_spaced > n_separated else [])]
    first, *below = (_BLANKS.split(line) for _, line in sample)
    if len(_BLANKS.split(bare[0])) > 1:
        return [_BLANKS]
    # Under one heading, blanks in a .csv file belong to the cells, and that heading is no title.
    return [_ONE_COLUMN] if is_csv and not _has_row_names(first, below) else [_BLANKS, _ONE_COLUMN]


@dataclass(frozen=True)
class Layout:
    """The headings, and the line on which they stand."""

    dialect: Dialect
    heading_line: int
    headings: list[str]  # with an empty one in front if the rows start with R's row names
    row_names: bool

    def fits(self, line: str) -> bool:
        """Say whether a line has a cell for each heading. Empty ones at the end may be spare."""
        cells = self.dialect.split(line)
        is_full = len(cells) >= _width(self.headings) and _width(cells) <= len(self.headings)
        return is_full or not HAS_CONTENT.search(line)

    def misfit(self, number: int, line: str) -> InputError:
        return InputError(
            f"line {number}: the row has {len(self.dialect.split(line))} cells, but line "
            f"{self.heading_line} has {_width(self.headings) - self.row_names} headings. Mark a "
            "missing value with *, and put quotes around a value that holds a separator."
        )


def find_layout(sample: list[Row], dialect: Dialect = COMMAS) -> Layout:
    """Find the headings: the first row that is no title."""
    (heading_line, cells), *below = sample[_count_titles(sample, dialect) :]
    headings = [cell_text(cell) for cell in cells]
    if any(is_value(heading) for heading in headings if heading):
        raise InputError(
            f"line {heading_line}: expected a row of headings, but found {listed(headings)}."
        )
    row_names = _has_row_names(cells, [row.cells for row in below])
    return Layout(dialect, heading_line, [""] * row_names + headings, row_names)


def _count_titles(sample: list[Row], dialect: Dialect) -> int:
    """Count the rows that stand above the headings, among the first rows of a file."""
    rows = [row.cells for row in sample]
    usual_width = Counter(_width(row) for row in reversed(rows)).most_common(1)[0][0]
    n_titles = 0
    while n_titles + 1 < len(rows) and _is_title(sample[n_titles:], usual_width, dialect):
        n_titles += 1
    # Otherwise what looked like a title is headings that do not fit their rows.
    return n_titles if looks_like_headings(rows[n_titles], rows[n_titles + 1 :]) else 0


def _width(cells: list[str]) -> int:
    """Count the cells up to the last that is not empty."""
    width = len(cells)
    while width and not cell_text(cells[width - 1]):
        width -= 1
    return width


def _is_title(rows: list[Row], usual_width: int, dialect: Dialect) -> bool:
    """Say whether the first of these rows is a title."""
    row, *below = (cells for _, cells in rows)
    if _has_row_names(row, below):
        return False
    if dialect is _BLANKS:
        return len(row) != usual_width and len(below) > 1
    if len(row) < usual_width:
        return True
    # A spreadsheet pads a title with empty cells, on either side.
    if sum(bool(cell_text(cell)) for cell in row) == 1:
        return _width(row) < max(usual_width, _width(below[0]))
    set_apart = rows[1].number > rows[0].number + 1
    return set_apart and _width(row) < min(usual_width, _width(below[0]))


def _has_row_names(row: list[str], below: list[list[str]]) -> bool:
    """R writes no heading for its row names, which are distinct, and numbers unless quoted."""
    if not below or _width(row) < len(row) or any(len(r) != len(row) + 1 for r in below):
        return False
    names = [r[0].strip() for r in below]
    numbered = all(cell_text(name).isdigit() for name in names)
    quoted = len(row) > 1 and all(name.startswith('"') for name in names)
    filled = any(cell_text(r[-1]) for r in below)
    return (numbered or quoted) and filled and len(set(names)) == len(names)


def is_value(text: str) -> bool:
    """Say whether a cell can only be a value, and so shows that its row holds no headings."""
    return text in MISSING_CODES or isinstance(as_number(text), float) or text.startswith("{")


def looks_like_headings(row: list[str], below: list[list[str]]) -> bool:
    names = [cell_text(cell) for cell in row]
    named = [name for name in names if name]
    repeated = any(
        name and name == cell_text(cell)
        for r in below
        for name, cell in zip(names, r, strict=False)
    )
    values = any(is_value(name) or as_number(name) is not None for name in named)
    return bool(below) and len(set(named)) == len(named) and not repeated and not values
