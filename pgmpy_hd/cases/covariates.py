"""The columns of covariates, which may have no gaps, and the distinct rows of real-valued ones."""

from collections.abc import Container, Hashable, Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import MAX_NUMBER, case_name
from pgmpy_hd.cases.columns import Column
from pgmpy_hd.cases.syntax import cell_number, is_missing_code
from pgmpy_hd.errors import Advice, InputError, listed, shown
from pgmpy_hd.tables.covariate_shape import CovariateRows, RowsOf
from pgmpy_hd.tables.labels import as_quantity


def check_columns(covariates: Iterable[Hashable], columns: Container[Hashable]) -> None:
    if absent := [node for node in covariates if node not in columns]:
        raise InputError(
            f"Every case must give the covariates, but there is no value for {listed(absent)}."
        )


def check_given(given: Array, name: Hashable, labels: pd.Index) -> None:
    """``given`` marks the cases that have a sure value in the column of that name."""
    if not given.all():
        others = f", nor in {n:,} more" if (n := (~given).sum() - 1) else ""
        rest = "fill the cells in, or make it an ordinary node, with states or bins and a table."
        raise InputError(
            f"The covariate {shown(name)} has no sure value in "
            f"{case_name(labels, int(given.argmin()))}{others}.",
            Advice(
                f"Drop those cases, as by data.dropna(subset={[name]!r}), {rest}",
                f"Drop those cases, {rest}",
            ),
        )


def holds_numbers(column: Column) -> bool:
    """Say whether a covariate's column may be real-valued. Categories and words name states.

    One stray word makes categories of a file's numbers. Those stay numbers, so that it is named.
    """
    is_number = np.isfinite(_numbers(column.values))
    if column.categorical:
        return not column.ordered and len(is_number) / 2 < is_number.sum() < len(is_number)
    return bool(is_number.any())


class RealCovariates:
    """The real-valued covariates of some cases."""

    def __init__(
        self, columns: Mapping[Hashable, Column], labels: pd.Index, firsts: Array | None = None
    ) -> None:
        """If the cases are slices, ``firsts`` are those that begin a sequence."""
        self._columns, self._labels, self._firsts = columns, labels, firsts

    def distinct(self, name: RowsOf) -> CovariateRows:
        """Give the distinct rows, in their order of first appearance."""
        values = np.empty((len(name.sources), len(self._labels)))
        for own, column in zip(values, self._read(name), strict=True):
            own[:] = column
        return distinct_rows(name, values.T)

    def codes(self, rows: CovariateRows) -> Array:
        """Give the number of each case's row."""
        codes = pd.Index(_keys(rows.values.T)).get_indexer(_keys(self._read(rows.name)))
        if (codes < 0).any():
            case = case_name(self._labels, int(codes.argmin()))
            raise InputError(f"No case of the fit had the covariates of {case}.")
        return codes

    def _read(self, name: RowsOf) -> Iterator[Array]:
        for node, lag in name.sources:
            values = self._of_column(self._columns[node])
            if lag:  # a first slice does not read it, and so keeps its own
                earlier = np.arange(len(values)) - 1
                earlier[self._firsts] += 1
                values = values[earlier]
            yield values

    def _of_column(self, column: Column) -> Array:
        codes = np.full(len(self._labels), -1)
        codes[column.filled] = column.codes
        numbers = np.append(_numbers(column.values), np.nan)
        wrong = np.flatnonzero(~(abs(numbers[:-1]) < MAX_NUMBER)).tolist()
        strays = np.isin(
            codes, [code for code in wrong if not is_missing_code(column.values[code])]
        )
        if strays.any():
            case = int(strays.argmax())
            raise InputError(
                f"In {case_name(self._labels, case)}, the covariate {shown(column.name)} is "
                f"{shown(column.values[codes[case]])}, which is no finite number. Mend the cell, or "
                "give the covariate states or bins."
            )
        check_given(~np.isnan(values := numbers[codes]), column.name, self._labels)
        return values + 0.0  # -0.0 has other bits


def distinct_rows(name: RowsOf, values: Array) -> CovariateRows:
    """``values`` has the shape (cases, sources)."""
    new = ~pd.Index(_keys(values.T)).duplicated()
    return CovariateRows(name, np.asfortranarray(values if new.all() else values[new]))


def _keys(columns: Iterable[Array]) -> Array:
    """Hash each row to 64 bits. Two among a million rows collide with a chance of 3e-8."""
    keys = np.zeros(1, np.uint64)
    for column in columns:
        keys = pd.util.hash_array(keys + pd.util.hash_array(column))
    return keys


def _numbers(values: pd.Index) -> Array:
    """Read distinct cells as numbers, with NaN for any other."""
    if values.dtype.kind in "biuf":
        return values.to_numpy(float)
    numbers = (as_quantity(v) if (n := cell_number(v)) is None else n for v in values)
    return np.array(list(numbers), dtype=float)
