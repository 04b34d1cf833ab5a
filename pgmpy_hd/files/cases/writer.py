"""Writing case files."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.columns import Column, is_heading
from pgmpy_hd.cases.likelihood import Likelihood
from pgmpy_hd.cases.syntax import (
    BRACED,
    BRACKETED,
    MISSING_CODES,
    quoted,
    spell_likelihood,
    unquoted,
)
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.files.cases.layout import is_value
from pgmpy_hd.files.cases.reader import ID_COLUMN
from pgmpy_hd.files.text import FilePath, write_text
from pgmpy_hd.tables.labels import as_number

_STAMP = "// ~->[CASE-1]->~"
_LARGEST_INTEGER = 1e15  # the reader takes an integer of 16 digits for a name
_NEEDS_QUOTES = re.compile(r'[\s,;"{\[]|//|/\*')
_UNCERTAIN = re.compile(rf"(?!.*(?:[\t\n\r]|//|/\*))(?:{BRACED}|{BRACKETED})")


def write_cases(frame: pd.DataFrame, path: FilePath) -> None:
    """Write a case file that Netica and `read_cases` read.

    The file is UTF-8, with tabs between the cells and ``*`` for a missing value. The index is
    written as ``IDnum``, unless it only counts the rows. A failed write leaves the old file.

    Parameters
    ----------
    frame : pandas.DataFrame
    path : str or os.PathLike
    """
    if not isinstance(frame, pd.DataFrame) or isinstance(frame.index, pd.MultiIndex):
        raise InputError("write_cases takes a DataFrame with a single level in its index.")
    series = [frame.iloc[:, position] for position in range(frame.shape[1])]
    has_ids = any(is_heading(column, ID_COLUMN) for column in frame.columns)
    counts_rows = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
    if not has_ids and not (counts_rows and series):
        series.insert(0, frame.index.to_series(name=ID_COLUMN))
    headings = "\t".join(_spell_heading(column.name) for column in series)
    rows = map("\t".join, zip(*map(_spell_column, series), strict=True))
    write_text(path, "\n".join([_STAMP, headings, *rows, ""]))


def _spell_heading(name: Hashable) -> str:
    text = _spell(name, "A heading")
    if is_value(unquoted(text).strip()):
        raise InputError(f"The heading {shown(name)} would be read as a value. Rename its column.")
    return text


def _spell_column(series: pd.Series) -> Array:
    column = Column.of(series)
    place = f"A value in the column {shown(series.name)}"
    texts = [_spell(value, place) for value in column.values.array]
    return np.array([*texts, "*"], dtype=object)[column.codes]


def _spell(value: Hashable, place: str) -> str:
    if isinstance(value, Likelihood):
        return spell_likelihood(value)
    if isinstance(value, float | np.floating) and abs(float(value)) < _LARGEST_INTEGER:
        value = as_number(value)
    text = str(value)
    if text.strip() in MISSING_CODES:
        return "*"
    if "\0" in text or not text.strip(' \t\r\n,;"'):
        raise InputError(f"{place}, {shown(text)}, cannot stand in a case file.")
    return quoted(text) if _NEEDS_QUOTES.search(text) and not _UNCERTAIN.fullmatch(text) else text
