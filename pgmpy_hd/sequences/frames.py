"""Wide and long frames, put in one order: slice by slice, one sequence after another.

A *wide* frame has a row for each sequence, and columns (name, slice). A *long* one has a row for each
slice, indexed by (sequence, time), and a column for each name.
"""

import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array, starts_of
from pgmpy_hd.cases.columns import Column
from pgmpy_hd.cases.headings import match_columns
from pgmpy_hd.cases.weights import case_weights
from pgmpy_hd.errors import Advice, InputError, listed, shown
from pgmpy_hd.sequences.template import Pair, as_pair
from pgmpy_hd.tables.labels import Lookalikes, respaced
from pgmpy_hd.tables.shape import flat_index

_PAIR_AS_TEXT = re.compile(r"""\((['"]?)(.+)\1, ?(-?\d+)\)""")  # as a file's heading has it
_MONTH = pd.Timedelta(days=28)
_NUMBERED = "data.set_index(data.groupby(level=0).cumcount(), append=True).droplevel(1)"


@dataclass(frozen=True)
class Slices:
    """A frame's slices, not yet coded."""

    columns: dict[Hashable, Column]  # by name
    spare: list[Hashable]  # the headings that name no node
    labels: pd.MultiIndex  # by slice: (sequence, time)
    lengths: Array  # by sequence
    weights: Array  # by sequence
    rows: Array  # for each slice, in the frame's order: its position here


def slices_of(names: nx.DiGraph, frame: pd.DataFrame, sample_weight: Any, signed: bool) -> Slices:
    """Read a frame of either shape. ``names`` has a node for each name."""
    pairs = {p: pair for p, column in enumerate(frame.columns) if (pair := _heading(column))}
    if pairs:
        return _wide(names, frame, pairs, sample_weight, signed)
    return _long(names, frame, sample_weight, signed)


def is_wide(frame: pd.DataFrame) -> bool:
    return any(map(_heading, frame.columns))


def _heading(column: Hashable) -> Pair | None:
    if isinstance(column, str) and (match := _PAIR_AS_TEXT.fullmatch(column)):
        return match[2], int(match[3])
    return as_pair(column)


def _matched(names: nx.DiGraph, headings: list[Hashable]) -> tuple[dict[Hashable, int], list[Any]]:
    matched = match_columns(names, flat_index(headings))
    if not matched:
        raise InputError(
            f"No column names a node. The columns are for [{listed(headings)}], "
            f"and the nodes' names are [{listed(names)}]."
        )
    return matched, [heading for p, heading in enumerate(headings) if p not in matched.values()]


def _wide(
    names: nx.DiGraph, frame: pd.DataFrame, pairs: dict[int, Pair], sample_weight: Any, signed: bool
) -> Slices:
    others = frame.iloc[:, [p for p in range(frame.shape[1]) if p not in pairs]]
    # Under two levels of headings, pandas pads a plain one with an empty text.
    plain = [c[0] if isinstance(c, tuple) and c[1:] == ("",) else c for c in others.columns]
    others = others.set_axis(flat_index(plain), axis=1)
    for name in match_columns(names, others.columns):
        raise InputError(
            f"The column for {shown(name)} names no slice, as the others do. "
            f"Give it once for each slice: {shown((name, 0))}, {shown((name, 1))} and so on."
        )
    positions: dict[Hashable, dict[int, int]] = defaultdict(dict)
    for position, (heading, time) in pairs.items():
        if positions[heading].setdefault(time, position) != position:
            raise InputError(f"The data have two columns {shown((heading, time))}. Drop one.")
    headings = list(positions)
    matched, spare = _matched(names, headings)
    times = sorted({time for p in matched.values() for time in positions[headings[p]]})
    # From 1, they are the first slices, unless anything suggests that a slice 0 went unobserved.
    from_one = len(times) > 1 and all(time > 0 for _, time in pairs.values())
    if times[0] != from_one or times[-1] - times[0] >= len(times):
        raise InputError(
            f"The columns must number their slices 0, 1, 2 or 1, 2, 3, not {listed(times)}. Renumber "
            "them, or add an empty column for each slice that passed unobserved."
        )
    _refuse_misspellings(positions, [headings[p] for p in matched.values()], spare)
    n_slices, columns = len(times), {}
    for name, p in matched.items():
        by_time = positions[headings[p]]
        parts = [frame.iloc[:, position] for position in by_time.values()]
        # An empty column's type must not change that of the others.
        typed = next((part for part in parts if part.notna().any()), parts[0])
        kept = {t: s for t, s in zip(by_time, parts, strict=True) if s is typed or s.notna().any()}
        column = Column.of(pd.concat(kept.values()))
        codes = np.full((len(frame), n_slices), -1, column.codes.dtype)
        codes[:, [t - times[0] for t in kept]] = column.codes.reshape(len(kept), len(frame)).T
        columns[name] = replace(column, name=headings[p], codes=codes.ravel())
    rows, distinct = pd.factorize(frame.index.to_flat_index(), use_na_sentinel=False)
    places = [np.repeat(rows, n_slices), np.tile(np.arange(n_slices), len(frame))]
    labels = pd.MultiIndex([distinct, times], places, verify_integrity=False)
    weights = case_weights(names, others, sample_weight, signed)
    return Slices(
        columns, spare, labels, np.full(len(frame), n_slices), weights, np.arange(len(labels))
    )


def _refuse_misspellings(
    positions: dict[Hashable, dict[int, int]], matched: list[Hashable], spare: list[Hashable]
) -> None:
    """Refuse a name that is spelled otherwise in some of its slices, which would then be lost."""
    lookalikes = Lookalikes(matched)
    for heading in spare:
        for name in lookalikes.of(heading):
            if positions[name].keys().isdisjoint(positions[heading]):
                time = min(positions[heading])
                raise InputError(
                    f"Is the column {shown((heading, time))} meant for {shown((name, time))}? "
                    "Spell it so, or drop it."
                )


def _long(names: nx.DiGraph, frame: pd.DataFrame, sample_weight: Any, signed: bool) -> Slices:
    index = frame.index
    if index.nlevels != 2:
        raise InputError(
            "A dynamic network needs a row for each slice under an index of two levels, but the "
            f'index has {index.nlevels}: add data.set_index(["sequence", "time"]), with the names '
            "of your own columns. Or give a row for each sequence, with columns (name, slice)."
        )
    if (blank := (index.codes[0] < 0) | (index.codes[1] < 0)).any():
        raise InputError(f"Row {shown(index[blank.argmax()])} lacks its sequence or its time.")
    sequence = _sequence_numbers(index)
    all_used = np.bincount(index.codes[1], minlength=len(index.levels[1])).all()
    index = index if all_used else index.remove_unused_levels()
    times = _readable_times(index.levels[1])
    time = pd.factorize(times, sort=True)[0].take(index.codes[1])
    keys = sequence * len(index.levels[1]) + time
    order = slice(None) if (keys[:-1] < keys[1:]).all() else np.argsort(keys, kind="stable")
    labels, lengths, keys = index[order], np.bincount(sequence), keys[order]
    if (repeated := keys[:-1] == keys[1:]).any():
        which, when = labels[repeated.argmax()]
        raise InputError(
            f"Sequence {shown(which)} has several rows for the time {shown(when)}. "
            "Each (sequence, time) must occur once."
        )
    starts, same_sequence = starts_of(lengths), np.ones(len(keys), dtype=bool)[1:]
    same_sequence[starts[1:] - 1] = False
    _refuse_skipped_slices(times, labels.codes[1], same_sequence, labels)
    firsts = index.levels[0][labels.codes[0][starts]]
    by_row = _weights_by_row(sample_weight, firsts, sequence)
    weights = case_weights(names, frame, by_row, signed)[order]
    if (uneven := same_sequence & (weights[:-1] != weights[1:])).any():
        raise InputError(
            f"The rows of sequence {shown(labels[uneven.argmax()][0])} have different "
            "weights, but a sequence has one weight."
        )
    matched, spare = _matched(names, list(frame.columns))
    columns = {name: Column.of(frame.iloc[:, position]) for name, position in matched.items()}
    columns = {name: replace(c, codes=c.codes[order]) for name, c in columns.items()}
    rows = np.empty(len(keys), dtype=int)
    rows[order] = np.arange(len(keys))
    return Slices(columns, spare, labels, lengths, weights[starts], rows)


def _weights_by_row(sample_weight: Any, labels: pd.Index, sequence: Array) -> Any:
    """Repeat a weight for each sequence: a Series by label, an array in order of appearance."""
    if isinstance(sample_weight, pd.Series) and sample_weight.index.nlevels == 1:
        theirs = sample_weight.index
        if labels.dtype.kind == "O":
            theirs, labels = (flat_index(map(sequence_key, side)) for side in (theirs, labels))
        if theirs.is_unique and labels.isin(theirs).all() and len(theirs) == len(labels):
            return sample_weight.set_axis(theirs).reindex(labels).to_numpy()[sequence]
        if len(theirs) != len(sequence):
            raise InputError(
                f"sample_weight must be labelled by the sequences, [{listed(labels, 5)}], "
                f"each once, not by [{listed(theirs, 5)}]."
            )
    if np.ndim(sample_weight) == 0 or np.size(sample_weight) == len(sequence):
        return sample_weight
    if np.size(sample_weight) != len(labels):
        raise InputError(
            f"sample_weight has {np.size(sample_weight)} values for {len(labels)} sequences."
        )
    return np.ravel(sample_weight)[sequence]


def sequence_key(label: Hashable) -> Hashable:
    """Normalize a label's white space, so that an unseen blank does not split a sequence in two."""
    return respaced(label) if isinstance(label, str) else label


def _sequence_numbers(index: pd.MultiIndex) -> Array:
    """Number each row's sequence, in the order of first appearance."""
    labels, codes = index.levels[0], index.codes[0]
    if labels.dtype.kind == "O":
        codes = pd.factorize(flat_index(map(sequence_key, labels.tolist())))[0][codes]
    return pd.factorize(codes, size_hint=len(labels))[0]


def _readable_times(times: pd.Index) -> pd.Index:
    """Give times that can be sorted. Text is never sorted as text, which puts "t10" before "t2"."""
    if isinstance(times, pd.CategoricalIndex):
        times = pd.Index(times.codes if times.ordered else times.tolist())
    if times.inferred_type not in ("string", "mixed", "mixed-integer"):
        return times
    read = pd.to_numeric(times, errors="coerce")
    if read.isna().any():
        read = pd.to_datetime(times, format="ISO8601", errors="coerce", utc=True)
    if read.isna().any():
        raise InputError(
            f"The times [{listed(times, 5)}] have no sure order.",
            Advice(
                "The index's second level must hold numbers, dates or an ordered Categorical.",
                "--time needs numbers, or dates such as 2024-01-31.",
            ),
        )
    return read


def _refuse_skipped_slices(times: pd.Index, codes: Array, goes_on: Array, labels: pd.Index) -> None:
    """Refuse times that count slices, but skip some: those may have passed unobserved, or not exist.

    ``codes`` give each slice's place in ``times``, and ``goes_on`` marks the steps within a sequence.
    Times count slices if all steps are multiples of the least, and at least half are that step, and
    at least half of the slices that they span have a row. Any others only order the rows.
    """
    clock = _clock(times)
    if clock is None or not len(steps := np.diff(clock.take(codes))[goes_on]):
        return
    unit = steps.min()
    if not 0 < unit * 1.5 < steps.max() < np.inf or steps.mean() > 2 * unit:
        return
    multiples = np.rint(steps / unit)
    if np.allclose(steps / unit, multiples) and (multiples == 1).mean() >= 0.5:
        before = np.flatnonzero(goes_on)[(multiples > 1).argmax()]
        (which, first), (_, second) = labels[before], labels[before + 1]
        empty = "If the slices between passed unobserved, give each a row with empty cells"
        order = "If the times only order the rows,"
        raise InputError(
            f"Sequence {shown(which)} skips from the time {shown(first)} to {shown(second)}, while "
            "most steps are even.",
            Advice(
                f"{empty}, as by data.reindex. {order} write data = data.sort_index(); "
                f"data = {_NUMBERED}.",
                f"{empty}. {order} give --time a column that numbers each sequence's rows 1, 2, 3.",
            ),
        )


def _clock(times: pd.Index) -> Array | None:
    """Give times as numbers that rise evenly from one hour, day, month or year to the next."""
    if times.inferred_type in ("date", "datetime", "datetime64"):
        dates = pd.to_datetime(times, utc=times.dtype == object).tz_localize(None)
        if dates.sort_values().diff().min() >= _MONTH:
            return np.asarray(dates.year * 12 + dates.month)
        return dates.asi8
    if isinstance(times, pd.PeriodIndex | pd.TimedeltaIndex):
        return times.asi8
    return times.to_numpy(float) if times.dtype.kind in "iuf" else None
