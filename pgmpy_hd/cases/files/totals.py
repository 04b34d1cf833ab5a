"""Recognising a row of totals, which would otherwise count as cases of a state called Total.

A state may well be called so, and thus the row's numbers must also be the sums of their columns.
"""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import MAX_NUMBER
from pgmpy_hd.cases.headings import WEIGHT_COLUMN, is_heading
from pgmpy_hd.cases.syntax import MISSING_CODES, MISSING_UNLESS_STATE, cell_number, ungrouped
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.tables.labels import folded

_WORD = re.compile(
    r"\b(?:(?:sub|grand|eind)?tota(?:l|ls|le|li|lt|al|les|ux|is)|sums?|summ[ae]n?|suma|som|soma|somm[ae]"
    r"|overall|(?:ins)?gesamt\w*|\w*ergebnis|\w+summe|ensemble|razem|ogółem|celkem|spolu|összesen"
    r"|i alt|yhteensä|toplam|ukupno|jumlah|tổng|итого?|всего|сумма|разом|σύνολο|(?:ال)?مجموع|कुल)\b"
    r"|[合总總小][计計]|합계|총계|^(?:all|alle|tous|todos|\u03c3|∑)\W*$"
)
_NOTHING = {*MISSING_CODES, *MISSING_UNLESS_STATE, "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
_LABEL_COLUMNS, _LAST_ROWS = 8, 4  # where the word is looked for; means and notes may follow it
_SELDOM_BY_CHANCE = 20  # smaller weights, such as 1, 2 and 3, often add up
_ROUNDING = 5e-3  # relative, of a sum of fractions


class Total(NamedTuple):
    row: int  # its position
    label: object
    is_sure: bool  # if not, it may be a case, or there are subtotals too

    def error(self) -> InputError:
        return InputError(
            f"case {self.row + 1:,}, {shown(self.label)}, holds the sums of other rows. Delete each "
            "row of totals. If this is a case, let it change places with the row beside it."
        )


class _Column:
    """By row: each cell's number or NaN, whether it is filled, and whether it has a total's word."""

    def __init__(self, cells: Any, name: object = None) -> None:
        self.codes, self.distinct = cells.factorize()
        self.is_weight, self.filled = is_heading(name, WEIGHT_COLUMN), self.codes >= 0
        if cells.dtype.kind in "iuf":
            self.numbers = cells.to_numpy(dtype=float, na_value=np.nan)
            self.numbers = np.where(np.abs(self.numbers) < MAX_NUMBER, self.numbers, np.nan)
            self.words = np.zeros(len(cells), dtype=bool)
            return
        distinct = [*self.distinct, ""]  # for the code -1
        self.numbers = np.array([*map(_number, distinct)], dtype=float)[self.codes]
        self.words = np.array([*map(_is_word, distinct)])[self.codes]
        self.filled = np.array([str(cell) not in _NOTHING for cell in distinct])[self.codes]

    def is_unique(self, row: int) -> bool:
        return np.count_nonzero(self.codes == self.codes[row]) == 1

    def is_sum(self, row: int, others: Array) -> bool:
        """Say whether a cell is the sum of several numbers, or else counts a column of text."""
        terms = self.numbers[others & (np.abs(self.numbers) > 0)]
        if np.isnan(self.numbers[others]).all():
            return 2 < self.numbers[row] in (others.sum(), self.filled[others].sum())
        return len(terms) > 2 - self.is_weight and _adds_up(terms, self.numbers[row])

    def has_subtotals(self, rows: Array, among: Array) -> bool:
        """Say whether half of these rows each sum the run of rows above it, or else that below."""
        runs = np.split(np.where(among, np.nan_to_num(self.numbers), 0), rows)
        runs[1:] = [run[1:] for run in runs[1:]]
        hits = (sum(map(_adds_up, side, self.numbers[rows])) for side in (runs, runs[1:]))
        return max(hits) >= len(rows) / 2


def find_total(frame: pd.DataFrame, by_weight: bool = False) -> Total | None:
    """Look at the first row and the last few.

    With ``by_weight``, a last row needs no known word if its NumCases is the sum of the others.
    """
    if (n_rows := len(frame)) < 3:
        return None
    rows = list(dict.fromkeys([*range(max(n_rows - _LAST_ROWS, 0), n_rows), 0]))
    kinds = enumerate(frame.dtypes.tolist()[:_LABEL_COLUMNS])
    texts = [frame.iloc[:, place].array for place, dtype in kinds if dtype.kind in "OU"]
    texts += [frame.index] if frame.index.nlevels == 1 and frame.index.dtype.kind in "OU" else []
    suspects = [row for row in rows if any(_is_word(cells[row]) for cells in texts)]
    if by_weight and _weighs_as_the_rest(frame):
        suspects.append(n_rows - 1)
    if not any(_may_hold_sums(frame, row) for row in suspects):
        return None
    try:
        index, columns = _Column(frame.index), [_Column(c.array, name) for name, c in frame.items()]
    except TypeError:  # cells that are no findings; the fit names them
        return None
    return next(filter(None, (_judged(index, columns, row) for row in suspects)), None)


def refuse_total(frame: pd.DataFrame, place: str) -> None:
    if total := find_total(frame):
        raise InputError(f"{place}, {total.error()}")


def _adds_up(terms: Array, total: float) -> bool:
    error = _ROUNDING * abs(terms.sum()) if (terms % 1).any() else 0
    return bool(total and abs(total - terms.sum()) <= error)


def _is_word(cell: object) -> bool:
    return isinstance(cell, str) and bool(_WORD.search(folded(cell)))


def _number(cell: object) -> float | None:
    if isinstance(cell, str):
        cell = cell.removesuffix("%").strip()
        cell = ungrouped(cell, ".") or cell
    number = cell_number(cell)
    return number if number is not None and abs(number) < MAX_NUMBER else None


def _weighs_as_the_rest(frame: pd.DataFrame) -> bool:
    for name, column in frame.loc[:, [is_heading(c, WEIGHT_COLUMN) for c in frame]].items():
        return _Column(column.array, name).is_sum(-1, np.arange(len(frame)) < len(frame) - 1)
    return False


def _may_hold_sums(frame: pd.DataFrame, row: int) -> bool:
    """Pass over most cases quickly: a sum is a number that few others in its column equal."""
    cells = enumerate(frame.iloc[row].tolist())
    return any(_number(c) and (frame.iloc[:, place] == c).sum() <= 2 for place, c in cells)


def _judged(index: _Column, columns: list[_Column], row: int) -> Total | None:
    """Take the row for a total if more of its cells are sums than are values of other rows.

    Its weight must be among the sums. They are of all other rows or else, if those with a total's
    word are subtotals, of all the rest or of those since the last subtotal.
    """
    worded = np.any([column.words for column in (index, *columns)], axis=0)
    places = np.arange(len(worded))
    others = places < row if row else places > 0
    candidates = [others]
    subtotals = places[others & worded]
    if len(subtotals) and any(column.has_subtotals(subtotals, others) for column in columns):
        candidates += [others & ~worded, others & (places > subtotals[-1])]
    for terms in candidates:
        sums = [c for c in columns if c.is_sum(row, terms)]
        rest = [c for c in columns if c not in sums]
        findings = [c for c in rest if c.filled[row] and not (c.words[row] or c.is_unique(row))]
        if len(sums) > len(findings) and not any(c.is_weight and c.filled[row] for c in rest):
            cases_follow = row > 0 and np.all([c.filled[row + 1 :] for c in columns], axis=0).any()
            is_unsure = terms is not others or bool(findings) or bool(cases_follow)
            return _total(row, index, rest, terms, sums, is_unsure)
    return None


def _total(
    row: int, index: _Column, rest: list[_Column], terms: Array, sums: list[_Column], unsure: bool
) -> Total | None:
    """Weigh the other signs that a row with sums is no case. ``terms`` marks the rows summed."""
    named = [c for c in (index, *rest) if c.words[row]]
    texts = [c for c in rest if c.filled[row] and np.isnan(c.numbers[row]) and c not in named]
    labelled, by_other_word = named or texts, bool(texts and not named)
    if by_other_word and len(sums) == 1 and sums[0].numbers[row] < _SELDOM_BY_CHANCE:
        return None
    labels = [c.distinct[c.codes[row]] for c in labelled]
    is_new = all(c.is_unique(row) for c in labelled)
    has_gap = any(not c.filled[row] and c.filled[terms].any() for c in rest)
    unlike_a_case, repeats = has_gap or len(sums) > 1, len(labels) > len(set(labels))
    if not (unlike_a_case or repeats or (named and is_new and not texts)):
        return None
    among_numbers = any(c is index or np.isfinite(c.numbers[terms]).all() for c in named)
    unlike_a_case = unlike_a_case or len(named) > 1 or among_numbers
    if not unlike_a_case and 0 < row < len(terms) - 1:
        return None
    is_sure = unlike_a_case and is_new and not (unsure or by_other_word)
    return Total(row, labels[0] if labels else "", is_sure)
