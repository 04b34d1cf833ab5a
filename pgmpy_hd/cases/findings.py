"""What one cell says about one node."""

import itertools
import sys
from collections.abc import Hashable

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import MISSING
from pgmpy_hd.cases.levels import Levels
from pgmpy_hd.cases.likelihood import Likelihood
from pgmpy_hd.cases.syntax import (
    GAUSSIAN,
    INTERVAL,
    MISSING_CODES,
    MISSING_UNLESS_STATE,
    ONE_SIDED,
    STATE_INDEX,
    Item,
    as_bound,
    braced_items,
    cell_number,
    folded,
    unquoted,
)
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.networks.info import numbers_spelled
from pgmpy_hd.networks.meaning import Meaning
from pgmpy_hd.tables.labels import Labels, as_number
from pgmpy_hd.tables.shape import States

_SYNONYMS = {"true": "yes", "false": "no", "yes": "true", "no": "false"}


class UnknownValueError(InputError):
    """A value is no state of its node. ``on_unknown="missing"`` forgives only this."""


def is_missing_code(value: object) -> bool:
    if isinstance(value, str):
        return value.strip().upper() in (*MISSING_CODES, *MISSING_UNLESS_STATE)
    return bool(pd.isna(value) is True)


def states_named_by(value: Hashable) -> list[Hashable] | None:
    """Give the states that an uncertain finding mentions, or None for a definite value."""
    if isinstance(value, Likelihood):
        return list(value.weights)
    items = braced_items(value.strip()) if isinstance(value, str) else None
    return None if items is None else [unquoted(item.name) for item in items]


class FindingReader:
    """Reads a cell as a state's position, as ``MISSING`` or as a likelihood vector."""

    def __init__(self, states: States, meaning: Meaning) -> None:
        info = meaning.info
        place = {state: number for number, state in enumerate(info.states)}
        order = [place[state] for state in states]  # the two differ if the bins are scrambled
        titles = [info.state_titles[number] for number in order] if info.state_titles else []
        self._states, self._names, self._titles = states, Labels(states), Labels(titles)
        self._folded = list(map(folded, states)), [folded(t) if t else None for t in titles]
        self._continuous = info.thresholds is not None
        self._levels: Levels | None = None
        if info.thresholds:
            bins = Levels.between(info.thresholds)
            self._levels = Levels(bins.lows[order], bins.highs[order])
        elif values := info.values or numbers_spelled(states):
            self._levels = Levels.at(values)
        self._other: int | None = None
        self._takes_indices = False
        self.positions_read: set[int] = set()  # the bare numbers that were taken for positions
        if meaning.netica_states:
            self._other = self._names.find("other", loosely=False)
            numeric_labels = any(as_number(label) is not None for label in (*states, *titles))
            self._takes_indices = not (self._levels or numeric_labels)

    def read_numbers(self, values: pd.Index) -> Array:
        """Place a continuous node's numbers all at once; -1 for what must be read one by one."""
        if self._continuous and self._levels and values.dtype.kind in "fiu":
            numbers = np.asarray(values, "f4" if values.dtype == "f4" else float)
            return self._levels.states_of(numbers)
        return np.full(len(values), -1)

    def read(self, value: Hashable) -> int | Array:
        if isinstance(value, Likelihood):
            return self._combined([(self._part(k), w) for k, w in value.weights.items()], rest=0)
        if (state := self._find(value)) is not None:
            return state
        if is_missing_code(value):
            return MISSING
        text = value.strip() if isinstance(value, str) else ""
        if (items := braced_items(text)) is not None:
            return self._listed(items, negated=text.startswith("~"))
        return self._finding(value)

    def _listed(self, items: list[Item], negated: bool) -> Array:
        parts = []
        for item in items:
            name, weight = unquoted(item.name), item.weight
            if weight is None or self._find(item.text) is not None:
                name, weight = unquoted(item.text), float(not negated)
            if not 0 <= weight < np.inf:
                raise InputError(f"the weight in {shown(item.text)} must be finite, not negative")
            parts.append((self._part(name), weight))
        return self._combined(parts, rest=float(negated))

    def _combined(self, parts: list[tuple[Array, float]], rest: float) -> Array:
        """Give each state its highest weight. What no item covers gets ``rest``."""
        weights, covered = np.zeros((2, len(self._states)))
        for shares, weight in parts:
            weights, covered = np.maximum(weights, weight * shares), np.minimum(covered + shares, 1)
        return weights + rest * (1 - covered)

    def _part(self, value: Hashable) -> Array:
        finding = self._finding(value)
        return np.eye(1, len(self._states), finding)[0] if isinstance(finding, int) else finding

    def _finding(self, value: Hashable) -> int | Array:
        state = self._find(value)
        if state is not None:
            return state
        text = value.strip() if isinstance(value, str) else ""
        if match := INTERVAL.fullmatch(text):
            return self._range(match[1].strip(), match[2].strip())
        if match := ONE_SIDED.fullmatch(text):
            return self._range(match[2], None) if match[1] == ">" else self._range(None, match[2])
        if match := GAUSSIAN.fullmatch(text):
            if self._levels is None:
                raise self._unknown(value)
            if not 0 <= float(match[2]) < np.inf:
                raise InputError(f"the standard deviation in {shown(value)} must not be negative")
            mean, sd = float(match[1]), float(match[2])
            if sd == 0:
                return self._finding(mean)
            return self._possible(self._levels.gaussian(mean, sd), value)
        if self._other is None or self._names.matches(value):
            raise self._unknown(value)
        return self._other

    def _range(self, low: str | None, high: str | None) -> Array:
        ends = [end for end in (low, high) if end is not None]
        if low == high:
            return self._part(low)
        if self._levels and all(as_bound(end) is not None for end in ends):
            start, stop = low or "-inf", high or "inf"
            shares = self._levels.interval(float(start), float(stop))
            return self._possible(shares, f"[{start}, {stop}]")
        states = []
        for end in ends:
            if (state := self._find(end)) is None:
                raise self._unknown(end)
            states.append(state)
        heights = np.arange(len(self._states), dtype=float)
        if self._levels and not any(end.startswith("#") for end in ends):
            heights = self._levels.lows
        least = -np.inf if low is None else heights[states].min()
        most = np.inf if high is None else heights[states].max()
        return ((least <= heights) & (heights <= most)).astype(float)

    def _find(self, value: Hashable) -> int | None:
        """Find the one state that a definite value stands for."""
        number = None if isinstance(value, bool | np.bool_) else cell_number(value)
        by_number = None
        if number is not None and self._levels and abs(number) < sys.float_info.max:
            by_number = int(self._levels.states_of(np.array([number], dtype=float))[0])
            by_number = None if by_number < 0 else by_number
        if self._continuous and by_number is not None:
            return by_number
        for loosely, labels in itertools.product((False, True), (self._names, self._titles)):
            if matches := labels.matches(value, loosely):
                return matches[0] if len(matches) == 1 else None
        if isinstance(value, str) and (match := STATE_INDEX.fullmatch(value.strip())):
            return int(match[1]) if int(match[1]) < len(self._states) else None
        if number is None:
            state = self._spelled(word := folded(value))
            return self._spelled(_SYNONYMS[word]) if state is None and word in _SYNONYMS else state
        if self._takes_indices and isinstance(number, int) and 0 <= number < len(self._states):
            if self._states[number] != f"state{number}":  # Netica's name for an unnamed state
                self.positions_read.add(number)
            return number
        return by_number

    def _spelled(self, word: str) -> int | None:
        """Find the one state whose name, or else whose title, is this word."""
        for labels in self._folded:
            if matches := [number for number, label in enumerate(labels) if label == word]:
                return matches[0] if len(matches) == 1 else None
        return None

    def _possible(self, shares: Array, value: Hashable) -> Array:
        if not shares.any():
            raise self._unknown(value)
        return shares

    def _unknown(self, value: Hashable) -> UnknownValueError:
        several = self._names.matches(value) or self._titles.matches(value)
        cause = f"{shown(value)} {'fits several' if several else 'is not one'} of the states"
        extent = ""
        if self._continuous and self._levels:
            extent = f", which cover {self._levels.lows.min():g} to {self._levels.highs.max():g}"
        return UnknownValueError(f"{cause} [{listed(self._states)}]{extent}")
