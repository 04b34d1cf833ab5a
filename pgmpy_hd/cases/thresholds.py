"""Finding bins in measured columns: their thresholds, and the mean and sd of the cases in each."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.cases.coded import case_name
from pgmpy_hd.cases.columns import Column
from pgmpy_hd.cases.headings import match_columns
from pgmpy_hd.cases.syntax import (
    float_type,
    is_missing_code,
    is_uncertain,
    measurement,
    range_of,
)
from pgmpy_hd.cases.weights import case_weights
from pgmpy_hd.checks import choice
from pgmpy_hd.errors import DataWarning, InputError, abridged, listed, shown, warn
from pgmpy_hd.networks.bins import (
    DIGITS,
    SURE_DIGITS,
    MeasuredBins,
    Thresholds,
    max_shifts,
    rounded,
)
from pgmpy_hd.networks.info import NodeInfo
from pgmpy_hd.networks.meaning import store_info
from pgmpy_hd.networks.nodes import info_of, node_list
from pgmpy_hd.networks.ranges import Ranges, Spreads

MAX_BINS = 10_000  # a child with as many has a table of 1e8 cells
_FEW = 5  # cases: fewer say less of a stretch than an even spread does
_TURNBULL_STEPS = 100


class _Sample(NamedTuple):
    """A column's cases as weighted numbers, some of which stand in for a range."""

    numbers: Array
    weights: Array  # the lightest row counts as a case at least, so that weights may sum to 1
    variances: Array  # of the values that a number stands for
    bounds: Array  # the ends of all ranges
    mostly_censored: Array  # (ranges, 2): those that hold more cases than were measured within them


def find_thresholds(
    model: nx.DiGraph,
    frame: pd.DataFrame,
    bins: Any,
    method: object = "quantile",
    sample_weight: Any = None,
) -> dict[Hashable, MeasuredBins]:
    """Give rising thresholds for each node in ``bins``, for `set_bins`. The model is only read."""
    uniform = choice(method, "method", ("quantile", "uniform")) == "uniform"
    if not isinstance(bins, Mapping):
        raise InputError(f"bins must map each node to a number of bins, not {shown(bins)}.")
    node_list(model, list(bins), "bins")
    positions = match_columns(model, frame.columns)
    weights = case_weights(model, frame, sample_weight, signed=False)
    found, fewer = {}, []
    for node, n_bins in bins.items():
        is_whole = isinstance(n_bins, Integral) and n_bins is not True
        if not (is_whole and 0 < int(n_bins) <= MAX_BINS):
            raise InputError(
                f"bins for {shown(node)} must be a whole number from 1 to {MAX_BINS:,}, not "
                f"{shown(n_bins)}. To choose the thresholds, use set_info(node, thresholds=...)."
            )
        if node not in positions:
            columns = listed(frame.columns)
            raise InputError(f"There is no column for {shown(node)}. The columns are [{columns}].")
        sample = _sample(frame.iloc[:, positions[node]], weights)
        if not np.isfinite(sample.numbers).any():
            raise InputError(f"The column for {shown(node)} has no finite number to make bins of.")
        ends = _thresholds(sample, int(n_bins), uniform)
        info = NodeInfo(tuple(range(len(ends) - 1)), thresholds=ends)
        found[node] = MeasuredBins(ends, *_moments(sample, info, fewest=0))
        if (n_found := len(ends) - 1) < int(n_bins):
            fewer.append(f"{n_found} of {n_bins} for {shown(node)}")
    if fewer:
        warn(f"Repeated values leave fewer bins than asked for: {abridged(fewer)}.", DataWarning)
    return found


def measure_bins(model: nx.DiGraph, node: Hashable, frame: pd.DataFrame, weight: Any) -> None:
    """Give the bins that a user chose the mean and sd of their cases, unless they have some."""
    if (info := info_of(model, node)).means or not info.thresholds:
        return
    try:
        column = frame.iloc[:, match_columns(model, frame.columns)[node]]
        sample = _sample(column, case_weights(model, frame, weight, signed=False))
    except InputError:  # the cells name states
        return
    means, sds = _moments(sample, info, _FEW)
    store_info(model, node, replace(info, means=means, sds=sds))


def measurements(series: pd.Series, purpose: str) -> Array:
    """Give a column as floats, with NaN for what is missing or uncertain."""
    lows, highs = _cell_ends(series, purpose)
    return np.where(lows == highs, lows, np.nan)


def _cell_ends(series: pd.Series, purpose: str) -> tuple[Array, Array]:
    """Give each cell's two ends: equal for a number, and NaN if it is neither that nor a range."""
    if series.dtype.kind in "fiu":
        numbers = series.to_numpy(dtype=float_type(series.dtype), na_value=np.nan)
        return numbers, numbers
    column = Column.of(series)
    numbers = list(map(measurement, column.values.array))
    ends = [
        range_of(value) if number is None else (number, number)
        for value, number in zip(column.values, numbers, strict=True)
    ]
    no_numbers = [
        code
        for code, value in enumerate(column.values)
        if ends[code] is None and not (is_missing_code(value) or is_uncertain(value))
    ]
    if (wrong := np.isin(column.codes, no_numbers)).any():
        row = int(wrong.argmax())
        raise InputError(
            f"In {case_name(series.index, row)}, column {shown(series.name)}: "
            f"{shown(series.iloc[row])} is no number, so the column cannot be {purpose}."
        )
    both = np.array([pair or (None, None) for pair in (*ends, None)], dtype=float)[column.codes]
    return both[:, 0], both[:, 1]


def _sample(series: pd.Series, weights: Array) -> _Sample:
    """Share each range's cases among the numbers within it, by Turnbull's (1976) self-consistency.

    Each step divides a range's cases in proportion to the masses that its numbers had after the last.
    A few stay on a number that stands in for the range: its middle, or its one finite end. In a
    column without a negative number, ``<2`` is spread from 0 to 2.
    """
    lows, highs = _cell_ends(series, "cut into bins")
    weights = weights / weights[weights > 0].min(initial=1)
    exact = (lows == highs) & (weights > 0)
    ranged = (lows < highs) & (weights > 0) & (np.isfinite(lows) | np.isfinite(highs))
    if not ranged.any():
        return _Sample(lows[exact], weights[exact], np.zeros(exact.sum()), *np.zeros((2, 0)))
    ends, places = np.unique(np.column_stack([lows, highs])[ranged], axis=0, return_inverse=True)
    totals, filled = np.bincount(places.ravel(), weights[ranged]), ends.copy()
    never_negative = np.r_[lows[exact], ends[np.isfinite(ends)]].min() >= 0
    limits = ends[below := np.isinf(ends[:, 0]), 1]
    just_below = limits - 1e-9 * np.fmax(np.abs(limits), 1e-200)
    filled[below, 0] = np.where(never_negative & (limits > 0), 0, just_below)
    stand_ins, kept = Spreads.even(filled), np.minimum(totals, _FEW)
    order = np.argsort(numbers := np.r_[lows[exact], stand_ins.means], kind="stable")
    own = masses = np.r_[weights[exact], kept][order]
    first, stop = np.searchsorted(numbers[order], ends.T)
    measured = np.r_[0, own.cumsum()]
    mostly_censored = ends[totals > measured[stop] - measured[first]]
    for _ in range(_TURNBULL_STEPS):
        cumulative = np.r_[0, masses.cumsum()]
        rates = ratio(totals - kept, cumulative[stop] - cumulative[first])
        opened, closed = (np.bincount(at, rates, len(own) + 1) for at in (first, stop))
        masses = own + masses * (opened - closed).cumsum()[:-1]
    variances = np.r_[np.zeros(exact.sum()), stand_ins.sds**2]
    return _Sample(numbers[order], masses, variances[order], np.unique(ends), mostly_censored)


def _moments(sample: _Sample, info: NodeInfo, fewest: int) -> tuple[tuple[float, ...], ...]:
    """Give each bin's weighted mean and sd. A bounded one with too few cases stays even."""
    ranges, even = Ranges.of(info, info.states), Spreads.of(info)
    assert ranges is not None
    states = ranges.states_of(sample.numbers)
    counted = (states >= 0) & np.isfinite(sample.numbers)
    states, numbers, weights = states[counted], sample.numbers[counted], sample.weights[counted]
    totals = np.bincount(states, weights, len(even.means))
    totals[~even.is_open & (totals < fewest)] = 0

    def averages(values: Array, otherwise: Array) -> Array:
        return ratio(np.bincount(states, weights * values, len(totals)), totals, otherwise)

    means = averages(numbers, even.means).clip(even.lows, even.highs)
    variances = averages((numbers - means[states]) ** 2 + sample.variances[counted], even.sds**2)
    return tuple(means.tolist()), tuple(np.sqrt(variances).tolist())


def _thresholds(sample: _Sample, n_bins: int, uniform: bool) -> Thresholds:
    """Cut the finite numbers. An infinite one only opens the bin at its end."""
    numbers, finite = sample.numbers, np.isfinite(sample.numbers)
    values, places = np.unique(numbers[finite], return_inverse=True)
    shares, bounds = np.arange(1, n_bins) / n_bins, sample.bounds[np.isfinite(sample.bounds)]
    low, high = _decimal(values[0]), _decimal(values[-1])
    if low == high:
        cuts = np.array([])
    elif uniform:
        if len(bounds):  # nothing tells of a cut below the lowest limit of detection
            known = np.r_[bounds, numbers[finite & (sample.variances == 0)]]
            low, high = known.min(), known.max()
        cuts = (1 - shares) * low + shares * high
    else:
        counts = np.bincount(places, sample.weights[finite])
        cuts = _quantiles(values.astype(float), counts, shares)
        cuts = _on_bounds(cuts, values, bounds, sample.mostly_censored)
    cuts = np.unique(cuts.astype(values.dtype))
    cuts = cuts[(values[0] < cuts) & (cuts <= values[-1])]
    shifts = max_shifts((low, *cuts.tolist(), high))[1:-1]
    inner = np.unique([_short(cut, values, most) for cut, most in zip(cuts, shifts, strict=True)])
    if not uniform:  # of cuts with no value between them, one is enough
        n_below = np.searchsorted(values, inner.astype(values.dtype))
        inner = inner[np.unique(n_below, return_index=True)[1]]
    ends = [_decimal(numbers.min()), _decimal(numbers.max()), *sample.bounds.tolist()]
    return (min(ends), *inner.tolist(), max(ends))


def _on_bounds(cuts: Array, values: Array, bounds: Array, mostly_censored: Array) -> Array:
    """Move a cut to a range's end, if that is mostly censored around it or no value lies between."""
    for low, high in mostly_censored:
        nearest = np.where(cuts - low < high - cuts, low, high)
        cuts = np.where((low < cuts) & (cuts < high), nearest, cuts)
    by_gap = dict(zip(np.searchsorted(values, bounds).tolist(), bounds, strict=True))
    gaps = np.searchsorted(values, cuts).tolist()
    return np.array([by_gap.get(gap, cut) for gap, cut in zip(gaps, cuts, strict=True)])


def _quantiles(values: Array, counts: Array, shares: Array) -> Array:
    """Give NumPy's quantiles of repeated values. One on an end moves in, to set that value apart."""
    ends = np.cumsum(counts)
    ranks = shares * (ends[-1] - 1)
    below, above = (
        values.take(np.searchsorted(ends, rank, side="right"), mode="clip")
        for rank in (np.floor(ranks), np.ceil(ranks))
    )
    cuts = below + ranks % 1 * (above - below)
    cuts[cuts == values[0]] = values[:2].mean()
    cuts[cuts == values[-1]] = values[-2:].mean()
    return cuts


def _short(cut: np.floating, values: Array, max_shift: float) -> float:
    """Round a threshold as far as leaves every value on its side, so that a label can spell it."""
    exact = _decimal(cut)
    if abs((clean := rounded(exact, SURE_DIGITS)) - exact) <= max_shift:
        # Arithmetic gives 0.30000000000000004 for 0.3, which must not put 0.3 below it.
        exact = min(exact, clean)
    n_below = np.searchsorted(values, values.dtype.type(exact))
    for digits in DIGITS:
        short = rounded(exact, digits)
        same_sides = np.searchsorted(values, values.dtype.type(short)) == n_below
        if same_sides and abs(short - exact) <= max_shift:
            return short
    return exact


def _decimal(number: np.floating) -> float:
    """Go through text, which keeps a 32-bit 0.1 equal to 0.1."""
    return float(str(number))
