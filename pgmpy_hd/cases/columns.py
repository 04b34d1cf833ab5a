"""A column as its distinct values, and a code for each row."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import SPARSE_SHARE, code_type
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.tables.labels import is_truth

_PLAIN_TYPES = set(map(np.dtype, ("?", "i1", "i2", "i4", "i8", "u1", "f4", "f8")))


@dataclass(frozen=True)
class Column:
    """A column as its distinct values and, for each row, a position among them or -1."""

    name: Hashable
    codes: Array
    values: pd.Index
    categorical: bool = False
    ordered: bool = False
    rows: Array | None = None  # if given, the codes are for these rows, and the others are empty

    @classmethod
    def of(cls, series: pd.Series) -> "Column":
        column = cls._factorized(series)
        texts = () if column.values.dtype.kind in "biuf" else column.values.tolist()
        for code, value in enumerate(texts):
            if isinstance(value, str) and value.startswith("Likelihood({"):
                rows = listed(series.index[column.codes == code])
                raise InputError(
                    f"Column {shown(series.name)}, rows [{rows}]: a Likelihood was turned into "
                    f"text. Save such cells with write_cases, not to_csv; with Dask, set its "
                    f"option dataframe.convert-string to False."
                )
        return column

    @classmethod
    def without_gaps(cls, series: pd.Series) -> "Column":
        """Leave the empty rows out, if they are most of the column. A sparse one lists the others."""
        array, few = series.array, SPARSE_SHARE * len(series)
        is_sparse = isinstance(array, pd.arrays.SparseArray) and pd.isna(array.fill_value)
        if is_sparse and array.npoints < few:
            stored, cells = array.sp_index.to_int_index().indices, array.sp_values
            if not (factorized := _factorize_bytes(cells)):
                own = cls.of(pd.Series(cells, series.index.take(stored), cells.dtype, series.name))
                factorized = own.codes, own.values
            codes, values = factorized
            filled = codes >= 0
            return cls(series.name, codes[filled], values, rows=stored[filled])
        column = cls.of(series)
        if np.count_nonzero(filled := column.codes >= 0) >= few:
            return column
        (rows,) = filled.nonzero()
        return replace(column, codes=column.codes[rows], rows=rows)

    @property
    def filled(self) -> Array | slice:
        """The rows that the codes are for."""
        return slice(None) if self.rows is None else self.rows

    @classmethod
    def _factorized(cls, series: pd.Series) -> "Column":
        if isinstance(dtype := series.dtype, pd.CategoricalDtype):
            array = series.array
            return cls(series.name, array.codes, array.categories, True, bool(array.ordered))
        if isinstance(dtype, np.dtype) and (factorized := _factorize_bytes(series.values)):
            return cls(series.name, *factorized)
        try:
            codes, values = pd.factorize(series.astype("f4") if dtype == "f2" else series)
        except (TypeError, NotImplementedError):
            wrong = [pd.api.types.is_hashable(cell) for cell in series].index(False)
            raise InputError(
                f"Row {shown(series.index[wrong])}, column {shown(series.name)}: "
                f"{shown(series.iloc[wrong])} is neither a state nor a Likelihood."
            ) from None
        if dtype == np.dtype(object) and any(value in (0, 1) for value in values):
            codes, values = _with_truths_apart(series, codes, values)
        return cls(series.name, codes.astype(code_type(len(values))), values)


def _factorize_bytes(cells: Array) -> tuple[Array, pd.Index] | None:
    """Factorize whole numbers from 0 to 127, and NaN, ten times quicker than by hashing.

    The distinct values come in rising order, and the codes may be read-only. Other cells give None.
    """
    if cells.dtype not in _PLAIN_TYPES:
        return None
    with np.errstate(invalid="ignore"):
        codes = cells.astype(np.int8)
    gaps = codes != cells
    if n_gaps := np.count_nonzero(gaps):
        codes *= ~gaps
    highest = int(codes.view(np.uint8).max(initial=0))  # a negative number is above 127 here
    if highest > 127 or (n_gaps and np.count_nonzero(np.isnan(cells)) < n_gaps):
        return None
    codes -= gaps.view(np.int8)
    text = codes.tobytes()
    found = bytes(filter(text.__contains__, range(highest + 1)))
    if len(found) <= highest:  # some number does not occur, so codes and numbers differ
        codes = np.frombuffer(text.translate(text.maketrans(found, bytes(range(len(found))))), "i1")
    return codes, _index_of(found, cells.dtype)


@lru_cache(maxsize=64)
def _index_of(numbers: bytes, dtype: np.dtype) -> pd.Index:
    return pd.Index(np.array(list(numbers), dtype))


def _with_truths_apart(series: pd.Series, codes: Array, values: pd.Index) -> tuple[Array, pd.Index]:
    """pandas takes True and 1 for one value, whichever comes first; a node may tell them apart."""
    if not pd.api.types.infer_dtype(series).startswith("mixed"):
        return codes, values
    cells = series.to_numpy()
    logical = np.array(list(map(is_truth, cells)))
    codes, others = pd.factorize(np.where(logical, np.array(None), cells))
    truth_codes, truths = pd.factorize(cells[logical])
    codes[logical] = len(others) + truth_codes
    return codes, pd.Index([*others, *truths], dtype=object, tupleize_cols=False)
