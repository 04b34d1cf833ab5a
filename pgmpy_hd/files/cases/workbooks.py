"""An Excel workbook's sheet, as the text that its CSV would hold."""

import datetime
import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pgmpy_hd.errors import DataWarning, InputError, abridged, listed, shown, warn
from pgmpy_hd.extras import import_extra
from pgmpy_hd.files.cases.layout import Row
from pgmpy_hd.files.text import FilePath

_EXCEL_DIGITS = 15  # Excel shows and exports no more, so that 0.1 + 0.2 is 0.3
_ZERO_PADDED = re.compile("00+")  # the number format that shows 7 as 007


class _Sheet(NamedTuple):
    rows: list[Row]  # those that hold something
    errors: list[str]  # such as "B2 is #DIV/0!"
    valueless: set[str]  # the addresses of cells that are stored without a value


@contextmanager
def _opened(path: FilePath) -> Iterator[Callable[..., Any]]:
    """Give a function that loads the workbook, with its values or with its formulas."""
    openpyxl = import_extra("openpyxl", "excel", "Reading a workbook")
    content = Path(path).read_bytes()

    def load(values: bool) -> Any:
        return openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=values)

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # of styles that it would not save
            yield load
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise InputError(
            f"{path} is no .xlsx workbook, is damaged or has a password: {shown(str(error))}."
        ) from None


def visible_sheets(path: FilePath) -> list[str]:
    with _opened(path) as load:
        sheets = load(values=True).worksheets
        return [sheet.title for sheet in sheets if sheet.sheet_state == "visible"]


def read_sheet(path: FilePath, sheet: str | None) -> list[Row]:
    """Give the filled rows of the named sheet, or of the only visible one that has any."""
    with _opened(path) as load:
        name, found = _chosen_sheet(load(values=True), sheet)
        formulas = _formulas(load(values=False)[name]) if found.valueless else []
    place = f"{path}, sheet {shown(name)}"
    if uncomputed := [address for address in formulas if address in found.valueless]:
        raise InputError(
            f"{place}: no value is stored for the formula in {abridged(uncomputed)}. Open the "
            "workbook in a spreadsheet program, and save it."
        )
    if found.errors:
        warn(f"{place}: errors are read as text: {abridged(found.errors)}.", DataWarning)
    return found.rows


def _chosen_sheet(book: Any, name: str | None) -> tuple[str, _Sheet]:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if name is None:
        visible = [title for title, sheet in sheets.items() if sheet.sheet_state == "visible"]
        filled = [title for title in visible if _has_content(sheets[title])]
        if len(filled) > 1:
            raise InputError(
                f"several sheets could be meant: {listed(filled)}. Choose one, as in "
                f"read_cases(path, sheet={shown(filled[0])})."
            )
        name = (filled or visible or list(sheets))[0]
    if not isinstance(name, str) or name not in sheets:
        raise InputError(f"no sheet is named {shown(name)}. The sheets are {listed(sheets)}.")
    return name, _read(sheets[name])


def _rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some programs state too small a size, and rows would be lost
    return sheet.iter_rows()


def _has_content(sheet: Any) -> bool:
    return any(_text(cell) for row in _rows(sheet) for cell in row)


def _formulas(sheet: Any) -> list[str]:
    return [cell.coordinate for row in _rows(sheet) for cell in row if cell.data_type == "f"]


def _read(sheet: Any) -> _Sheet:
    found = _Sheet([], [], set())
    for number, cells in enumerate(_rows(sheet), start=1):
        for cell in cells:
            if cell.data_type == "e":
                found.errors.append(f"{cell.coordinate} is {cell.value}")
            # A formula that gave empty text has the type "str". A gap has no address.
            elif cell.value is None and cell.data_type == "n" and hasattr(cell, "coordinate"):
                found.valueless.add(cell.coordinate)
        texts = [_text(cell) for cell in cells]
        while texts and not texts[-1]:
            texts.pop()
        if texts:
            found.rows.append(Row(number, texts))
    return found


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        text = str(value) if isinstance(value, int) else f"{value:.{_EXCEL_DIGITS}g}"
        padded = text.isdigit() and _ZERO_PADDED.fullmatch(cell.number_format or "")
        return text.zfill(len(cell.number_format)) if padded else text
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value).strip()
