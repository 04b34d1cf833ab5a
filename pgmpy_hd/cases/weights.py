"""How much each row weighs."""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import MAX_NUMBER
from pgmpy_hd.cases.columns import Column
from pgmpy_hd.cases.headings import WEIGHT_COLUMN, is_heading
from pgmpy_hd.cases.syntax import cell_number
from pgmpy_hd.errors import Advice, InputError, shown

_UNLEARNING = Advice('Only method="counting" can do that.', "Only --method counting can do that.")


def case_weights(model: nx.DiGraph, frame: pd.DataFrame, sample_weight: Any, signed: bool) -> Array:
    """Multiply the NumCases column by ``sample_weight``. Only ``signed`` weights may be negative."""
    sources = [
        (WEIGHT_COLUMN, frame.iloc[:, position])
        for position, column in enumerate(frame.columns.tolist())
        if is_heading(column, WEIGHT_COLUMN) and column not in model
    ]
    if len(sources) > 1:
        raise InputError(f"The data have {len(sources)} {WEIGHT_COLUMN} columns. Keep one.")
    if sample_weight is not None:
        sources.append(("sample_weight", _as_row_series(sample_weight, frame.index)))
    weights = np.ones(len(frame))
    for name, source in sources:
        numbers = _as_numbers(source)
        wrong = ~np.isfinite(numbers) | ((numbers < 0) & (not signed))
        if wrong.any():
            row = int(wrong.argmax())
            cause, advice = "it must be a finite number", None
            if isinstance(source.iloc[row], str):
                cause += ", without thousands separators or a unit"
            if numbers[row] < 0:
                cause, advice = "a negative weight unlearns", _UNLEARNING
            raise InputError(
                f"The weight in row {shown(frame.index[row])} ({name}) is "
                f"{shown(source.iloc[row])}: {cause}.",
                advice,
            )
        with np.errstate(over="ignore"):
            weights *= numbers
    if np.abs(weights).max(initial=0) > MAX_NUMBER:
        row = int(np.abs(weights).argmax())
        raise InputError(f"The weight in row {shown(frame.index[row])} is above the limit, 1e100.")
    return weights


def _as_row_series(sample_weight: Any, index: pd.Index) -> pd.Series:
    one_for_all = np.ndim(sample_weight) == 0
    values = np.full(len(index), sample_weight) if one_for_all else np.ravel(sample_weight)
    if len(values) != len(index):
        raise InputError(f"sample_weight has {len(values)} values for {len(index)} rows of data.")
    if isinstance(sample_weight, pd.Series) and not sample_weight.index.equals(index):
        theirs = sample_weight.index
        if theirs.is_unique and index.is_unique and theirs.isin(index).all():
            raise InputError(
                "sample_weight has the labels of the data in another order. Pass "
                "sample_weight.loc[data.index] to match by label, or an array to match by position."
            )
    return pd.Series(values)


def _as_numbers(series: pd.Series) -> Array:
    if pd.api.types.is_numeric_dtype(series):
        return series.to_numpy(dtype=float, na_value=np.nan)
    column = Column.of(series)
    return np.array([*map(cell_number, column.values), None], dtype=float)[column.codes]
