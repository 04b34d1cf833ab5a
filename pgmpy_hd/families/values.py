"""Immutable copies of what users pass to a family."""

import copy
from collections.abc import Hashable, Iterator, KeysView, Mapping, ValuesView
from typing import Any, NoReturn, TypeVar

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.tables.labels import plain

Value = TypeVar("Value")


class FrozenDict(dict[Any, Any]):
    """A dictionary that cannot change, and so can be hashed."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("A family is immutable. Use dataclasses.replace to get a changed one.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


class Estimate:
    """Marks the value of an attribute that a fit has set."""


class _EstimatedNumber(float, Estimate):
    pass


class _EstimatedArray(tuple[Any, ...], Estimate):
    pass


def as_estimate(value: float | Array) -> Estimate:
    return _EstimatedArray(frozen(value)) if np.ndim(value) else _EstimatedNumber(value)


def changed(family: Value, **changes: Any) -> Value:
    """Copy a family with other attributes, whatever its constructor takes."""
    twin = copy.copy(family)
    vars(twin).update(frozen(changes))
    return twin


def frozen(value: Any) -> Any:
    """Turn lists and arrays into tuples, and mappings into frozen ones, at every depth."""
    if type(value) in (float, int, str) or isinstance(value, Estimate):
        return value
    if isinstance(value, Mapping):
        return FrozenDict({plain(key): frozen(item) for key, item in value.items()})
    if isinstance(value, np.ndarray | pd.Index):
        return frozen(value.tolist())
    if isinstance(value, pd.Series):
        return frozen(value.tolist() if isinstance(value.index, pd.RangeIndex) else value.to_dict())
    if isinstance(value, list | tuple | range | Iterator | KeysView | ValuesView):
        return tuple(frozen(item) for item in value)
    if isinstance(value, set | frozenset):
        return frozenset(value)
    return plain(value)


def comparable(value: Any) -> Any:
    """Stand in for a value in comparisons, in which two equal scipy distributions are one."""
    if isinstance(value, Mapping):
        return FrozenDict({key: comparable(item) for key, item in value.items()})
    if hasattr(value, "dist") and hasattr(value, "kwds"):
        return type(value.dist), frozen(value.args), frozen(value.kwds)
    return frozen(value)


def with_keys(value: Any, names: Mapping[Hashable, Hashable]) -> Any:
    """Rename the keys of a mapping by node, also where it stands in a list or in a mapping by step."""
    if isinstance(value, Mapping) and value.keys() <= names.keys():
        return {names[node]: item for node, item in value.items()}
    if isinstance(value, Mapping):
        return {key: with_keys(item, names) for key, item in value.items()}
    if isinstance(value, tuple) and not isinstance(value, Estimate):
        return tuple(with_keys(item, names) for item in value)
    return value


def has_key(value: Any, node: Hashable) -> bool:
    """Say whether a mapping at any depth has a node as a key."""
    if isinstance(value, Mapping):
        return node in value or has_key(tuple(value.values()), node)
    return isinstance(value, tuple) and any(has_key(item, node) for item in value)
