"""How the columns of a DataFrame become states and findings."""

import numpy as np
import pandas as pd
import pytest
from helpers import fit, network
from numpy.testing import assert_allclose

import pgmpy_hd as hd
from pgmpy_hd.cases.coded import Cases
from pgmpy_hd.cases.columns import Column

DAYS = pd.to_datetime(["2020-01-01", "2020-01-02"])
BINS = pd.interval_range(0, 2)


def counted(column, **options):
    estimator = fit(network(nodes="X"), pd.DataFrame({"X": column}), **options)
    return list(estimator.counts_["X"].iloc[0].items())


@pytest.mark.parametrize(
    ("states", "dtype"),
    [
        *(([1, 2], dtype) for dtype in ["Int64", "UInt8", "Float32", "f2", "f8", "Sparse[float]"]),
        *((["a", "b"], dtype) for dtype in [object, "string", "category"]),
        ([False, True], "boolean"),
        ([False, True], object),
        (list(DAYS), None),
        (list(DAYS.tz_localize("UTC")), None),
        (list(DAYS.to_period("D")), None),
        (list(DAYS - DAYS[0]), None),
        (list(BINS), None),
        ([("a", 1), ("b", 1)], object),
    ],
)
def test_every_column_type(states, dtype):
    column = pd.Series([states[1], None, states[0], states[1]], dtype=dtype)
    for options in ({}, {"state_names": {"X": states}}):
        counts = counted(column, **options)
        assert counts == [(states[0], 1), (states[1], 2)]
        assert type(counts[0][0]) is type(states[0])


def test_numbers_are_one_state_however_they_are_spelled():
    assert counted([1, 1.0, "1", "10", 2]) == [(1, 3), (2, 1), (10, 1)]
    assert counted([1, 1.0], state_names={"X": ["0", "1"]}) == [("0", 0), ("1", 2)]
    assert counted(np.float32([0.1]), state_names={"X": [0.1, 0.2]}) == [(0.1, 1), (0.2, 0)]
    with pytest.raises(hd.InputError, match="'X' holds 0.5"):
        counted([0.5, 1])


def test_declared_states_are_never_reordered_or_dropped():
    assert counted(["no", "no"], state_names={"X": ["yes", "no"]}) == [("yes", 0), ("no", 2)]
    assert counted(pd.Categorical(["no"], ["yes", "no"])) == [("yes", 0), ("no", 1)]


def test_letter_case_is_ignored_where_only_one_fits():
    assert counted(["YES"], state_names={"X": ["yes", "no"]}) == [("yes", 1), ("no", 0)]
    assert counted(["ab"], state_names={"X": ["AB", "ab"]}) == [("AB", 0), ("ab", 1)]
    with pytest.raises(hd.InputError, match="'Ab' fits several"):
        counted(["Ab"], state_names={"X": ["AB", "ab"]})
    estimator = fit(network(nodes="X"), pd.DataFrame({"x": [0, 1]}))
    assert_allclose(estimator.counts_["X"], [[1, 1]])


def test_missing_codes_yield_to_states():
    assert counted(["NA", "N/A", "*", "?", "a"]) == [("a", 1)]
    assert counted(["NA", "N/A"], state_names={"X": ["NA", "EU"]}) == [("NA", 1), ("EU", 0)]


def test_unknown_values_can_be_taken_as_missing():
    with pytest.warns(hd.DataWarning, match="2 in 'X'"):
        counts = counted(["a", "z", "z"], state_names={"X": ["a"]}, on_unknown="missing")
    assert counts == [("a", 1)]


def test_an_unused_category_need_not_be_a_state():
    assert counted(pd.Categorical(["a"], ["z", "a"]), state_names={"X": ["a"]}) == [("a", 1)]


def test_other_columns_are_ignored_whatever_they_hold():
    data = pd.DataFrame({"X": [0, 1], "when": DAYS, "junk": [[1], {}]})
    assert_allclose(fit(network(nodes="X"), data).counts_["X"], [[1, 1]])
    with pytest.raises(hd.InputError, match=r"Row 0, column 'X': \[1\]"):
        counted(data["junk"])


def test_weights_in_another_order_are_not_guessed_at():
    data = pd.DataFrame({"X": [0, 1]}, index=[1, 0])
    with pytest.raises(hd.InputError, match="another order"):
        fit(network(nodes="X"), data, pd.Series([5, 1]))


@pytest.mark.parametrize("dtype", ["i2", "i8", "f4", "f8"])
@pytest.mark.parametrize("others", [[], [1], [127], [128], [256], [-1], [0.5], [np.nan], [np.inf]])
def test_a_column_of_numbers_keeps_each_cell(dtype, others):
    cells = np.array([3, 0, *others, 3])
    series = pd.Series(cells.astype(dtype) if dtype[0] == "f" or cells.dtype == int else cells)
    column = Column.of(series)
    assert sorted(column.values) == sorted(series.dropna().unique())
    np.testing.assert_array_equal(np.append(column.values, np.nan)[column.codes], series)


@pytest.mark.parametrize("sizes", [(7, 20_000), (2,) * 16, (3, 1, 100, 1, 120, 2)])
@pytest.mark.parametrize("lowest", [-2, 32_765])
def test_cases_are_merged_just_where_their_codes_agree(sizes, lowest):
    distinct = lowest + np.indices(sizes).reshape(len(sizes), -1)
    codes = np.tile(distinct, 2).astype(np.min_scalar_type(-2 - distinct.max()))
    cases = Cases(codes, np.ones(codes.shape[1]), pd.RangeIndex(codes.shape[1]))
    assert np.array_equal(cases.merged([*range(len(sizes))])[0].codes, distinct)
