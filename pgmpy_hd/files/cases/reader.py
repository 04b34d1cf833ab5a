"""Reading case files."""

import itertools
from functools import partial

import pandas as pd

from pgmpy_hd.cases.columns import ID_COLUMN, is_heading
from pgmpy_hd.cases.syntax import quoted
from pgmpy_hd.errors import InputError
from pgmpy_hd.files.cases.arrow import read_parquet
from pgmpy_hd.files.cases.grids import (
    PARQUET_SUFFIX,
    WORKBOOK_SUFFIXES,
    check_sheet,
    read_grid,
    read_table_text,
    suffix_of,
)
from pgmpy_hd.files.cases.layout import (
    SAMPLE_LINES,
    Layout,
    Row,
    dialects_for,
    filled_lines,
    find_layout,
    without_comments,
)
from pgmpy_hd.files.cases.rows import grid_columns, read_rows
from pgmpy_hd.files.cases.values import TextColumn, read_number_marks
from pgmpy_hd.files.text import FilePath


def read_cases(
    path: FilePath, encoding: str = "utf-8", *, sheet: str | None = None
) -> pd.DataFrame:
    """Read a Netica case file, or a table as Excel or R saves it.

    Parameters
    ----------
    path : str or os.PathLike
        Text, unless it ends in ``.xlsx``, ``.parquet`` or ``.gz`` (compressed text).
    encoding : str, default "utf-8"
        That of a text file.
    sheet : str, optional
        The name of a workbook's sheet. It is needed if several hold something.

    Returns
    -------
    pandas.DataFrame
        A row per case, with ``IDnum`` as the index if the file has it. Columns of numbers are
        numeric and columns of text are categorical. ``*``, ``?`` and empty cells are missing,
        and ``{a 0.8, b 0.2}`` is a `Likelihood`. What only a network can interpret (``N/A``,
        ``>70``, ``5+-2``) stays text until a model reads it.

    Raises
    ------
    InputError
        With the line and the cause, if the file is no table of cases.
    """
    check_sheet(path, sheet)
    if suffix_of(path) == PARQUET_SUFFIX:
        return read_parquet(path)
    return _frame(_columns(path, encoding, sheet, read_marks=True))


def read_texts(path: FilePath, encoding: str, *, sheet: str | None) -> pd.DataFrame:
    """Read the rows that `read_cases` does, with every cell as the text that it was written as."""
    if suffix_of(path) == PARQUET_SUFFIX:
        cells = read_parquet(path, raw=True).astype(object)
        return cells.where(cells.notna(), "").map(str)
    columns = _columns(path, encoding, sheet, read_marks=False)
    return pd.concat([pd.Series(column.cells(), name=column.heading) for column in columns], axis=1)


def _columns(
    path: FilePath, encoding: str, sheet: str | None, read_marks: bool
) -> list[TextColumn]:
    if suffix_of(path) in WORKBOOK_SUFFIXES:
        split = partial(_sheet_columns, read_grid(path, sheet=sheet))
    else:
        split = partial(_text_columns, read_table_text(path, encoding))
    try:
        layout, columns = split()
        if read_marks:
            read_number_marks(columns, layout.dialect.separator)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    return columns


def _sheet_columns(grid: list[Row]) -> tuple[Layout, list[TextColumn]]:
    if not grid:
        raise InputError("line 1: the sheet is empty; it has no row of headings.")
    # As in its CSV, or a cell would lose quotes of its own.
    rows = [Row(number, [quoted(c) if '"' in c else c for c in cells]) for number, cells in grid]
    layout = find_layout(rows[:SAMPLE_LINES])
    return layout, grid_columns(rows, layout)


def _text_columns(text: str) -> tuple[Layout, list[TextColumn]]:
    text = without_comments(text)
    sample = list(itertools.islice(filled_lines(text), SAMPLE_LINES))
    if not sample:
        raise InputError("line 1: the file is empty; it has no row of headings.")
    errors = []
    for dialect in dialects_for(sample):
        try:
            layout = find_layout([Row(n, dialect.split(line)) for n, line in sample], dialect)
            return layout, read_rows(text, layout)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _frame(columns: list[TextColumn]) -> pd.DataFrame:
    columns = [column for column in columns if column.heading or any(column.texts)]
    index = None
    if not columns[0].heading:
        index = columns.pop(0).labels()
    for column in columns:
        if is_heading(column.heading, ID_COLUMN):
            index = column.labels().rename(ID_COLUMN)
            columns.remove(column)
            break
    frame = pd.DataFrame(dict(enumerate(column.values() for column in columns)), index, copy=False)
    frame.columns = pd.Index([column.heading for column in columns])
    return frame
