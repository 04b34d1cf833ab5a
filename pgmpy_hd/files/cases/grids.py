"""A workbook or a text file, as a grid of text cells with their row numbers."""

import gzip
import zlib
from pathlib import Path

from pgmpy_hd.errors import InputError
from pgmpy_hd.files.cases.layout import (
    SAMPLE_LINES,
    Row,
    cell_text,
    dialects_for,
    filled_lines,
    without_comments,
)
from pgmpy_hd.files.cases.workbooks import read_sheet
from pgmpy_hd.files.text import FilePath, read_text

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
PARQUET_SUFFIX = ".parquet"
GZIP_SUFFIX = ".gz"


def suffix_of(path: FilePath) -> str:
    return Path(path).suffix.lower()


def check_sheet(path: FilePath, sheet: str | None) -> None:
    if sheet is not None and suffix_of(path) not in WORKBOOK_SUFFIXES:
        raise InputError(f"{path} has no sheets to choose from: only an .xlsx workbook has.")


def read_grid(path: FilePath, encoding: str = "utf-8", sheet: str | None = None) -> list[Row]:
    """Give the rows that hold something and are no comments, all equally wide.

    Titles are among them: `layout.count_titles` says how many.
    """
    check_sheet(path, sheet)
    if suffix_of(path) in WORKBOOK_SUFFIXES:
        rows = [row for row in read_sheet(path, sheet) if not row.cells[0].startswith("//")]
    else:
        text = read_table_text(path, encoding)
        try:
            rows = _text_rows(text)
        except InputError as error:
            raise InputError(f"{path}, {error}") from None
    width = max((len(row.cells) for row in rows), default=0)
    return [Row(number, cells + [""] * (width - len(cells))) for number, cells in rows]


def read_table_text(path: FilePath, encoding: str) -> str:
    """Read a text file, which may be compressed."""
    if suffix_of(path) == GZIP_SUFFIX:
        return _unzipped_text(path, encoding)
    try:
        return read_text(path, encoding)
    except InputError as error:
        advice = "If it is a workbook, save it as .xlsx; if it is compressed, name it .gz."
        raise InputError(f"{error} {advice}") from None


def _unzipped_text(path: FilePath, encoding: str) -> str:
    try:
        with gzip.open(path, "rt", encoding=encoding) as file:
            text = file.read()
        if "\0" in text:
            raise UnicodeError("it holds a zero byte")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is no gzip file, or is damaged: {error}.") from None
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"{path} does not hold {encoding} text ({error}). Give its encoding, such as cp1252."
        ) from None
    return text.removeprefix("\ufeff")


def _text_rows(text: str) -> list[Row]:
    lines = list(filled_lines(without_comments(text)))
    if not lines:
        return []
    dialects = dialects_for(lines[:SAMPLE_LINES])
    dialect = next((dialect for dialect in dialects if dialect.has_empty_cells), dialects[0])
    return [Row(number, list(map(cell_text, dialect.split(line)))) for number, line in lines]
