"""Writing case files."""

import gzip
import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.columns import ID_COLUMN, Column, is_heading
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
from pgmpy_hd.files.cases.arrow import is_arrow
from pgmpy_hd.files.cases.frames import as_frame
from pgmpy_hd.files.cases.grids import GZIP_SUFFIX, PARQUET_SUFFIX, WORKBOOK_SUFFIXES, suffix_of
from pgmpy_hd.files.cases.layout import is_value
from pgmpy_hd.files.cases.pairing import scaled_for_netica, warn_of_pairing
from pgmpy_hd.files.text import FilePath, replacing, write_text
from pgmpy_hd.tables.labels import as_number

_STAMP = "// ~->[CASE-1]->~"
_LARGEST_INTEGER = 1e15  # the reader takes an integer of 16 digits for a name
_NEEDS_QUOTES = re.compile(r'[\s,;"{\[]|//|/\*')
_UNCERTAIN = re.compile(rf"(?!.*(?:[\t\n\r]|//|/\*))(?:{BRACED}|{BRACKETED})")


def write_cases(frame: Any, path: FilePath) -> None:
    """Write a case file that Netica and `read_cases` read.

    The file is UTF-8, with tabs between the cells and ``*`` for a missing value. The index is
    written as ``IDnum``, unless it only counts the rows. A failed write leaves the old file.

    Parameters
    ----------
    frame : pandas.DataFrame, or a Polars or Arrow table
    path : str or os.PathLike
        If it ends in ``.gz``, the file is compressed.

    Warns
    -----
    DataWarning
        If Netica forbids a name, or a likelihood had to be scaled to weights of at most 1.
    """
    if suffix_of(path) in (*WORKBOOK_SUFFIXES, PARQUET_SUFFIX):
        raise InputError(f"{path}: write_cases writes text. Name the file .cas.")
    frame = as_frame(frame) if is_arrow(frame) else frame
    if not isinstance(frame, pd.DataFrame) or isinstance(frame.index, pd.MultiIndex):
        raise InputError("write_cases takes a DataFrame with a single level in its index.")
    series = [frame.iloc[:, position] for position in range(frame.shape[1])]
    has_ids = any(is_heading(column, ID_COLUMN) for column in frame.columns)
    counts_rows = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
    if not has_ids and not (counts_rows and series):
        series.insert(0, frame.index.to_series(name=ID_COLUMN))
    headings = "\t".join(_spell_heading(column.name) for column in series)
    given = [Column.of(column) for column in series]
    columns = map(scaled_for_netica, given)
    rows = map("\t".join, zip(*map(_spell_column, columns), strict=True))
    text = "\n".join([_STAMP, headings, *rows, ""])
    warn_of_pairing(given)
    if suffix_of(path) == GZIP_SUFFIX:
        with replacing(path) as draft:
            draft.write_bytes(gzip.compress(text.encode()))
    else:
        write_text(path, text)


def _spell_heading(name: Hashable) -> str:
    text = _spell(name, "A heading")
    if is_value(unquoted(text).strip()):
        raise InputError(f"The heading {shown(name)} would be read as a value. Rename its column.")
    return text


def _spell_column(column: Column) -> Array:
    place = f"A value in the column {shown(column.name)}"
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
