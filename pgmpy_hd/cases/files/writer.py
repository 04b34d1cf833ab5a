"""Writing case files, and saying what Netica could not read of them."""

import gzip
import re
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_hd.cases.columns import Column
from pgmpy_hd.cases.files.arrow import from_arrow, is_arrow
from pgmpy_hd.cases.files.formats import (
    GZIP_SUFFIX,
    is_parquet,
    is_workbook,
    plain_suffix,
    suffix_of,
)
from pgmpy_hd.cases.files.formulas import IN_CASE_FILE
from pgmpy_hd.cases.files.layout import MARKED_STAMP, STAMP, is_value
from pgmpy_hd.cases.headings import ID_COLUMN, is_heading
from pgmpy_hd.cases.likelihood import Likelihood
from pgmpy_hd.cases.syntax import (
    BRACED,
    BRACKETED,
    MISSING_CODES,
    STATE_INDEX,
    is_missing_code,
    is_uncertain,
    parse_likelihood,
    quoted,
    spell_likelihood,
    states_named_by,
    unquoted,
)
from pgmpy_hd.disk import FilePath, replacing, write_text
from pgmpy_hd.errors import DataWarning, InputError, abridged, listed, shown, warn
from pgmpy_hd.tables.labels import NETICA_NAME, as_number
from pgmpy_hd.tables.shape import flat_index

_FOR_NETICA = {".cas", ".case", ".uvf"}  # no spreadsheet opens these by itself
_LARGEST_INTEGER = 1e15  # the reader takes an integer of 16 digits for a name
_NEEDS_QUOTES = re.compile(r'[\s,;"{\[]|//|/\*')
_NO_CHARACTER = re.compile("[\0\ufffe\uffff]")
_UNCERTAIN = re.compile(rf"(?!.*(?:[\t\n\r]|//|/\*))(?:{BRACED}|{BRACKETED})")


def write_cases(frame: Any, path: FilePath) -> None:
    """Write a case file that Netica and `read_cases` read.

    The file is UTF-8, with tabs between the cells and ``*`` for a missing value. The index is
    written as ``IDnum``, unless it only counts the rows. A failed write leaves the old file.

    Parameters
    ----------
    frame : pandas.DataFrame, or a Polars or Arrow table
    path : str or os.PathLike
        If it ends in ``.gz``, the file is compressed. Unless it is named ``.cas``, text that a
        spreadsheet would run as a formula gets an apostrophe, which `read_cases` removes.

    Warns
    -----
    DataWarning
        If Netica forbids a name, or a likelihood had to be scaled to weights of at most 1.
    """
    if is_workbook(path) or (is_parquet(path) and not Path(path).is_dir()):
        raise InputError(f"{path}: write_cases writes text. Name the file .cas.")
    frame = from_arrow(frame) if is_arrow(frame) else frame
    if not isinstance(frame, pd.DataFrame) or isinstance(frame.index, pd.MultiIndex):
        raise InputError("write_cases takes a DataFrame with a single level in its index.")
    series = [frame.iloc[:, position] for position in range(frame.shape[1])]
    has_ids = any(is_heading(column, ID_COLUMN) for column in frame.columns)
    counts_rows = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame)))
    if not has_ids and not (counts_rows and series):
        series.insert(0, frame.index.to_series(name=ID_COLUMN))
    headings = [_spell_heading(column.name) for column in series]
    given = [Column.of(column) for column in series]
    cells = [_spell_values(_scaled_for_netica(column)) for column in given]
    stamp = STAMP
    if plain_suffix(path) not in _FOR_NETICA:
        marked = [list(map(_marked, texts)) for texts in (headings, *cells)]
        if marked != [headings, *cells]:
            stamp, (headings, *cells) = MARKED_STAMP, marked
    columns = (np.array(t, dtype=object)[c.codes] for t, c in zip(cells, given, strict=True))
    rows = map("\t".join, zip(*columns, strict=True))
    text = "\n".join([stamp, "\t".join(headings), *rows, ""])
    _warn_of_netica(given)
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


def _spell_values(column: Column) -> list[str]:
    place = f"A value in the column {shown(column.name)}"
    return [*(_spell(value, place) for value in column.values.array), "*"]


def _marked(cell: str) -> str:
    if cell.startswith('"'):
        return quoted(IN_CASE_FILE.added(unquoted(cell)))
    return IN_CASE_FILE.added(cell)


def _spell(value: Hashable, place: str) -> str:
    if isinstance(value, Likelihood):
        return spell_likelihood(value)
    if isinstance(value, float | np.floating) and abs(float(value)) < _LARGEST_INTEGER:
        value = as_number(value)
    text = str(value)
    if text.strip() in MISSING_CODES:
        return "*"
    if _NO_CHARACTER.search(text) or not text.strip(' \t\r\n,;"'):
        raise InputError(f"{place}, {shown(text)}, cannot stand in a case file.")
    return quoted(text) if _NEEDS_QUOTES.search(text) and not _UNCERTAIN.fullmatch(text) else text


def _scaled_for_netica(column: Column) -> Column:
    """Scale each likelihood that has a weight above 1, which Netica forbids between braces."""
    if not any(map(_weighted_above_one, _findings(column))):
        return column
    values = list(column.values)
    for position, value in enumerate(values):
        if likelihood := _weighted_above_one(value):
            top = max(likelihood.weights.values())
            values[position] = Likelihood({s: w / top for s, w in likelihood.weights.items()})
    return replace(column, values=flat_index(values))


def _warn_of_netica(columns: list[Column]) -> None:
    columns = [column for column in columns if not is_heading(column.name, ID_COLUMN)]
    headings = [column.name for column in columns if not NETICA_NAME.fullmatch(str(column.name))]
    names = [f"the heading {shown(name)}" for name in headings]
    for column in columns:
        if states := _forbidden_states(column):
            names.append(f"{listed(states, 3)} in the column {shown(column.name)}")
    if names:
        warn(
            f"Netica forbids these names: {abridged(names, separator='; ')}. read_cases reads them, "
            "but write_dne gives such nodes and states other names, so Netica may not pair the two "
            "files. Its names have up to 30 letters, digits and underscores, and start with a letter.",
            DataWarning,
        )
    if scaled := [
        column.name for column in columns if any(map(_weighted_above_one, _findings(column)))
    ]:
        warn(
            f"Netica's weights lie in 0 to 1, so likelihoods in {listed(scaled)} were scaled down. "
            "That changes the log-likelihood of their cases, but no belief and no fitted table.",
            DataWarning,
        )


def _findings(column: Column) -> list[Hashable]:
    """Give the values that some row holds, unless they are all numbers."""
    if column.values.dtype.kind in "biuf":
        return []
    return list(column.values[np.unique(column.codes[column.codes >= 0])])


def _weighted_above_one(value: Hashable) -> Likelihood | None:
    found = parse_likelihood(value.strip()) if isinstance(value, str) else value
    return found if isinstance(found, Likelihood) and max(found.weights.values()) > 1 else None


def _forbidden_states(column: Column) -> list[str]:
    names: set[str] = set()
    for value in _findings(column):
        named = states_named_by(value)
        names.update(map(str, [value] if named is None else named))
    allowed = NETICA_NAME.fullmatch, STATE_INDEX.fullmatch, is_missing_code, is_uncertain
    others = (name for name in names if not any(test(name) for test in allowed))
    return sorted(name for name in others if as_number(name) is None)
