"""Which column belongs to which node, what it holds, and how much each row weighs."""

from collections.abc import Container, Hashable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import MAX_NUMBER, SPARSE_SHARE, code_type
from pgmpy_hd.cases.syntax import cell_number
from pgmpy_hd.errors import Advice, InputError, listed, shown
from pgmpy_hd.networks.meaning import meaning_of
from pgmpy_hd.tables.labels import Labels, Lookalikes, alphanumeric, is_truth

ID_COLUMN = "IDnum"
WEIGHT_COLUMN = "NumCases"
_UNLEARNING = Advice('Only method="counting" can do that.', "Only --method counting can do that.")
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


def is_heading(column: Hashable, heading: str) -> bool:
    """Recognise NumCases and IDnum also as "Num Cases" or "id_num", lest weights go unseen."""
    return alphanumeric(column) == heading.casefold()


def match_columns(model: nx.DiGraph, columns: pd.Index) -> dict[Hashable, int]:
    """Map nodes to the positions of their columns: by name, then in any case, then by title."""
    nodes = list(model.nodes)
    labels, matched = Labels(nodes), dict[Hashable, int]()
    for by in "name", "any case", "title":
        if len(matched) in (len(nodes), len(columns)):
            break
        if by == "title":
            labels = Labels(meaning_of(model, node).info.title for node in nodes)
        found: dict[Hashable, int] = {}
        taken = set(matched.values())
        for position, column in enumerate(columns.tolist()):
            number = None if position in taken else labels.find(column, by != "name")
            if number is None or nodes[number] in matched:
                continue
            if nodes[number] in found:
                raise InputError(
                    f"The columns {shown(columns[found[nodes[number]]])} and {shown(column)} are "
                    f"duplicates: both name the node {shown(nodes[number])}. Drop one of them."
                )
            found[nodes[number]] = position
        matched.update(found)
    return matched


def check_absent_nodes(
    model: nx.DiGraph, columns: pd.Index, learning: bool, ignored: Container[Hashable] = ()
) -> None:
    """Refuse a spare column that looks like a node without one, unless that node is ``ignored``."""
    matched = match_columns(model, columns)
    if not matched and (learning or len(columns)):
        raise InputError(
            f"No column names a node. The columns are [{listed(columns)}], "
            f"and the nodes are [{listed(model.nodes)}]."
        )
    taken, latents = set(matched.values()), model.latents
    spare = [column for position, column in enumerate(columns.tolist()) if position not in taken]
    absent = [n for n in model.nodes if n not in matched and n not in latents and n not in ignored]
    if not (spare and absent):
        return
    nodes = {meaning_of(model, node).info.title or node: node for node in absent}
    nodes |= {node: node for node in absent}
    wanted, present = Lookalikes(nodes), Lookalikes(matched)
    for column in spare:
        # RaterC is the next of a series beside the column RaterA, and no slip for RaterB.
        if near := wanted.of(column, exactly=bool(present.of(column))):
            node = nodes[near[0]]
            raise InputError(
                f"The data have no column for {shown(node)}. Is the column {shown(column)} meant "
                "for it?",
                Advice(
                    f"If so, pass data.rename(columns={ {column: node}!r}). "
                    f"If not, pass data.drop(columns={[column]!r}).",
                    "If so, mend its heading. If not, give it a heading that is less alike.",
                ),
            )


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
