"""Reading case files."""

import itertools

import pandas as pd

from pgmpy_hd.cases.columns import is_heading
from pgmpy_hd.errors import InputError
from pgmpy_hd.files.cases.layout import (
    SAMPLE_LINES,
    Layout,
    dialects_for,
    filled_lines,
    find_layout,
    without_comments,
)
from pgmpy_hd.files.cases.rows import read_rows
from pgmpy_hd.files.cases.values import TextColumn, read_decimal_commas
from pgmpy_hd.files.text import FilePath, read_text

ID_COLUMN = "IDnum"


def read_cases(path: FilePath, encoding: str = "utf-8") -> pd.DataFrame:
    """Read a Netica case file, or a table as Excel or R saves it.

    Parameters
    ----------
    path : str or os.PathLike
    encoding : str, default "utf-8"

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
    try:
        text = read_text(path, encoding)
    except InputError as error:
        raise InputError(f"{error} If it is a workbook, save its sheet as CSV.") from None
    try:
        layout, columns = _read_columns(text)
        read_decimal_commas(columns, layout.dialect.separator)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    return _frame(columns)


def _read_columns(text: str) -> tuple[Layout, list[TextColumn]]:
    text = without_comments(text)
    sample = list(itertools.islice(filled_lines(text), SAMPLE_LINES))
    if not sample:
        raise InputError("line 1: the file is empty; it has no row of headings.")
    errors = []
    for dialect in dialects_for(sample):
        try:
            layout = find_layout(sample, dialect)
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
