"""What one cell says about one node."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import MISSING
from pgmpy_hd.cases.likelihood import Likelihood
from pgmpy_hd.cases.syntax import (
    MISSING_CODES,
    MISSING_UNLESS_STATE,
    Item,
    braced_items,
    unquoted,
)
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.tables.labels import Labels
from pgmpy_hd.tables.shape import States

_INDEX = re.compile(r"#([0-9]{1,9})")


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

    def __init__(self, states: States) -> None:
        self._states = states
        self._names = Labels(states)

    def read(self, value: Hashable) -> int | Array:
        if isinstance(value, Likelihood):
            vector = np.zeros(len(self._states))
            for state, weight in value.weights.items():
                vector = np.maximum(vector, weight * self._vector(state))
            return vector
        state = self._names.find(value)
        if state is not None:
            return state
        if is_missing_code(value):
            return MISSING
        if isinstance(value, str) and (items := braced_items(value.strip())) is not None:
            return self._listed(items, negated=value.strip().startswith("~"))
        return self._state(value)

    def _listed(self, items: list[Item], negated: bool) -> Array:
        vector = np.full(len(self._states), -1.0)
        for item in items:
            weight = float(not negated) if item.weight is None else item.weight
            if not 0 <= weight < np.inf:
                raise InputError(f"the weight in {shown(item.text)} must be finite, not negative")
            covered = self._vector(unquoted(item.name))
            vector = np.where(covered > 0, np.maximum(vector, weight * covered), vector)
        return np.where(vector < 0, float(negated), vector)

    def _vector(self, value: Hashable) -> Array:
        return (np.arange(len(self._states)) == self._state(value)).astype(float)

    def _state(self, value: Hashable) -> int:
        matches = self._names.matches(value)
        if len(matches) == 1:
            return matches[0]
        index = _INDEX.fullmatch(value.strip()) if isinstance(value, str) else None
        if index and int(index[1]) < len(self._states):
            return int(index[1])
        cause = "fits several" if matches else "is not one"
        raise UnknownValueError(f"{shown(value)} {cause} of the states [{listed(self._states)}]")
