"""From the text of cells, in a file of any format, to the values of a DataFrame."""

import itertools
import operator
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import code_type
from pgmpy_hd.cases.files.layout import cell_text
from pgmpy_hd.cases.headings import ID_COLUMN, WEIGHT_COLUMN, is_heading
from pgmpy_hd.cases.syntax import MISSING_CODES, parse_likelihood, sure_decimal_mark, ungrouped
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.tables.labels import NUMBER

# 007 is a name, and so is an integer of 16 digits, which a float may round.
_PLAIN_NUMBER = re.compile(rf"(?!-?0[0-9])(?!-?[0-9]{{16,}}$){NUMBER}")
_EXACT_INTEGERS = 2**53  # a float holds every integer below this
_INTEGER = re.compile(r"-?[0-9]+")
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+(?:[eE][+-]?[0-9]+)?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")  # 1.234 and 1,234 may be thousands
# Thousands that are set apart by no-break spaces.
_SPACED = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:[\xa0\u202f][0-9]{3})+(?:[.,][0-9]+)?")
_ERROR = re.compile(r"#[¡¿]?[^\W\da-z][^\sa-z]*[!?]")  # #DIV/0!, #WERT!, #¿NOMBRE?


@dataclass(frozen=True)
class TextColumn:
    """A column as its distinct texts, and each row's position among them."""

    heading: str
    codes: Array
    texts: list[str]
    in_quotes: list[bool]  # for each text

    @classmethod
    def of(cls, heading: str, codes: Array, cells: list[str]) -> "TextColumn":
        """Take the distinct cells as they stand in a file, with their quotes and padding."""
        return cls(heading, codes, list(map(cell_text, cells)), ['"' in cell for cell in cells])

    def mapped(self, change: Callable[[str], str]) -> "TextColumn":
        return replace(self, texts=list(map(change, self.texts)))

    def without(self, row: int) -> "TextColumn":
        codes, kept = in_use(np.delete(self.codes, row), range(len(self.texts)))
        texts, in_quotes = [self.texts[k] for k in kept], [self.in_quotes[k] for k in kept]
        return TextColumn(self.heading, codes, texts, in_quotes)

    def values(self) -> Array | pd.Categorical:
        """Give numbers if every cell is one; else a Categorical, or objects for likelihoods."""
        present = [text for text in self.texts if text not in MISSING_CODES]
        if all(map(_PLAIN_NUMBER.fullmatch, present)):
            whole = len(present) == len(self.texts) and all(map(_INTEGER.fullmatch, present))
            numbers = [np.nan if text in MISSING_CODES else float(text) for text in self.texts]
            return np.array(numbers, dtype=np.int64 if whole else float)[self.codes]
        meanings: dict[str, Hashable] = {text: parse_likelihood(text) or text for text in present}
        if not all(isinstance(meaning, str) for meaning in meanings.values()):
            findings = [meanings.get(text, np.nan) for text in self.texts]
            return np.array(findings, dtype=object)[self.codes]
        categories = pd.Index(sorted(meanings))
        codes = categories.get_indexer(self.texts).astype(code_type(len(categories)))
        return pd.Categorical.from_codes(codes.take(self.codes), categories, validate=False)

    def labels(self) -> pd.Index:
        """Give the cells as an index: integers if all are, and otherwise as they were written."""
        values = self.values()
        if values.dtype.kind in "if":
            whole = (values == values.round()) & (abs(values) < _EXACT_INTEGERS)
            if whole.all():
                return pd.Index(values.astype(np.int64))
        return pd.Index(self.cells())

    def cells(self) -> list[str]:
        return np.array(self.texts, dtype=object)[self.codes].tolist()


@dataclass(frozen=True)
class TextTable:
    """The columns of a text file or a sheet."""

    columns: list[TextColumn]
    separator: str = ","
    is_ours: bool = False  # if so, every cell reads back as it was written
    error_cells: Sequence[str] = ()  # of a sheet, such as "B2 is #DIV/0!"

    @property
    def headings(self) -> list[str]:
        return [column.heading for column in self.columns]

    def texts(self, place: int) -> list[str]:
        """Give a column's cells as they were written."""
        return self.columns[place].cells()

    def without(self, row: int) -> "TextTable":
        return replace(self, columns=[column.without(row) for column in self.columns])

    @cached_property
    def _errors(self) -> list[set[str]]:
        columns = ([] if self.is_ours else column.texts for column in self.columns)
        return [{t for t in texts if t[:1] == "#" and _ERROR.fullmatch(t)} for texts in columns]

    def errors(self) -> Sequence[str]:
        """Say where a spreadsheet has left its error codes, which are read as missing."""
        by_column = zip(self.headings, self._errors, strict=True)
        found = [f"{shown(heading)} has {min(codes)}" for heading, codes in by_column if codes]
        return found and (self.error_cells or found)

    def cases(self) -> pd.DataFrame:
        """The index is IDnum, or else a first column without a heading."""
        columns = [
            replace(column, texts=["" if text in codes else text for text in column.texts])
            for column, codes in zip(self.columns, self._errors, strict=True)
        ]
        columns = with_plain_numbers(columns, self.separator)
        columns = [column for column in columns if column.heading or any(column.texts)]
        index = None if columns[0].heading else columns.pop(0).labels()
        if ids := [place for place, c in enumerate(columns) if is_heading(c.heading, ID_COLUMN)]:
            index = columns.pop(ids[0]).labels().rename(ID_COLUMN)
        frame = pd.DataFrame(dict(enumerate(c.values() for c in columns)), index, copy=False)
        frame.columns = pd.Index([column.heading for column in columns])
        return frame


def in_use(codes: Array, cells: Sequence[Any]) -> tuple[Array, list[Any]]:
    """Drop the distinct cells that no row has."""
    used = np.bincount(codes, minlength=len(cells)).astype(bool)
    return (used.cumsum() - 1).astype(codes.dtype).take(codes), [*itertools.compress(cells, used)]


def with_plain_numbers(columns: list[TextColumn], separator: str) -> list[TextColumn]:
    """Spell numbers with a decimal point alone, where the file shows what their marks mean.

    A number with both marks, such as 1.200,5, settles its column and any other that it fits.
    """
    columns = [column.mapped(_unspaced) for column in columns]
    with_comma = [[text for text in _may_be_numbers(c, separator) if "," in text] for c in columns]
    shown_marks = [set(filter(None, map(sure_decimal_mark, texts))) for texts in with_comma]
    in_file, undecided = set().union(*shown_marks), {}
    for place, (column, marks) in enumerate(zip(columns, shown_marks, strict=True)):
        if not marks and len(in_file) == 1 and _fits(column.texts, *in_file):
            marks = in_file
        if len(marks) == 1:
            columns[place] = column.mapped(partial(_plain, *marks))
        else:
            undecided[place] = list(filter(_DECIMAL_COMMA.fullmatch, with_comma[place]))
    if separator != ";":  # between semicolons alone is 1,234 a decimal
        undecided = {p: [] if all(map(_GROUPED.fullmatch, t)) else t for p, t in undecided.items()}
    has_commas = any(undecided.values())
    for place, decimals in undecided.items():
        is_weight = is_heading(columns[place].heading, WEIGHT_COLUMN)
        if has_commas or (separator == ";" and is_weight):
            _refuse_unclear_points(columns[place])
        if pointed := {text: text.replace(",", ".") for text in decimals}:
            texts = [pointed.get(text, text) for text in columns[place].texts]
            columns[place] = replace(columns[place], texts=texts)
    return columns


def _unspaced(text: str) -> str:
    is_spaced = not text.isascii() and _SPACED.fullmatch(text)
    return "".join(text.split()) if is_spaced else text


def _fits(texts: list[str], decimal_mark: str) -> bool:
    """Say whether the other mark stands only where it can separate thousands."""
    other = "," if decimal_mark == "." else "."
    return all(ungrouped(text, decimal_mark) for text in texts if other in text)


def _may_be_numbers(column: TextColumn, separator: str) -> list[str]:
    # Between tabs or blanks nothing makes a number need quotes, so a quoted one is text.
    if separator in ",;":
        return column.texts
    return list(itertools.compress(column.texts, map(operator.not_, column.in_quotes)))


def _plain(decimal_mark: str, text: str) -> str:
    has_decimal_comma = decimal_mark == "," and _DECIMAL_COMMA.fullmatch(text)
    return text.replace(",", ".") if has_decimal_comma else ungrouped(text, decimal_mark) or text


def _refuse_unclear_points(column: TextColumn) -> None:
    points = {text for text in column.texts if "." in text and _PLAIN_NUMBER.fullmatch(text)}
    if points and all(map(_GROUPED.fullmatch, points)):
        first = next(filter(points.__contains__, column.cells()))
        raise InputError(
            f"column {shown(column.heading)}: the point in {shown(first)} may mark "
            "thousands or decimals. Save the file without thousands separators."
        )
