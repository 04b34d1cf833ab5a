"""The forms in which the built-in families take their arguments."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.families.declared import as_floats
from pgmpy_hd.families.parameter import BuiltInParameter
from pgmpy_hd.tables.labels import permutation
from pgmpy_hd.tables.shape import States, TableShape


def in_order(value: object, keys: Collection[Hashable], name: str, what: str) -> list[Any]:
    """Read a list with an entry for each key, or a mapping from those keys."""
    keys = list(keys)
    if isinstance(value, Mapping) and (order := permutation(keys, value)) is not None:
        entries = list(value.values())
        return [entries[position] for position in order]
    if not isinstance(value, tuple) or len(value) != len(keys):
        raise InputError(
            f"{name} needs {len(keys)} entries, one for each of the {what} [{listed(keys)}], "
            f"not {shown(value)}"
        )
    return list(value)


def by_parent(value: object, shape: TableShape, name: str) -> Mapping[Hashable, Any]:
    """Read a mapping that may leave parents out."""
    if not isinstance(value, Mapping | None) or set(value or {}) - set(shape.parents):
        raise InputError(
            f"{name} must be a mapping from the parents [{listed(shape.parents)}], not {shown(value)}"
        )
    return value or {}


def number(value: object, name: str) -> float:
    numbers = as_floats(value, name)
    if numbers.ndim:
        raise InputError(f"{name} must be one number, not {shown(value)}")
    return float(numbers)


def numbers_by_state(value: object, states: States, name: str) -> list[float]:
    """Read a list over the states, or a mapping from them."""
    return [number(entry, name) for entry in in_order(value, states, name, "states")]


def check_several_states(shape: TableShape) -> None:
    if len(shape.states) < 2:
        raise InputError(
            f"the node needs at least two states, but has only [{listed(shape.states)}]. If the "
            "cases show no other, drop the node, or list all its states in state_names="
        )


def probability(value: object, name: str, default: float) -> BuiltInParameter:
    start = default if value is None else number(value, name)
    return BuiltInParameter(start, 0, 1, default=default, given=value is not None)


def per_parent(
    value: object, shape: TableShape, name: str, default: float, upper: float = 1.0
) -> BuiltInParameter:
    """Read a list or mapping over the parents, or one number that they share."""
    if value is not None and not isinstance(value, tuple | Mapping):
        return BuiltInParameter(number(value, name), 0, upper, default=default)
    entries = [default] * len(shape.parents)
    if value is not None:
        entries = [number(entry, name) for entry in in_order(value, shape.parents, name, "parents")]
    labels = list(map(str, shape.parents))
    return BuiltInParameter(entries, 0, upper, False, labels, default, value is not None)


def distribution(value: object, shape: TableShape, name: str, default: Array) -> BuiltInParameter:
    """Read a distribution over the node's states: a list from the highest down, or a mapping."""
    states = shape.states[::-1]
    entries = default if value is None else in_order(value, states, name, "states")
    labels = list(map(str, states))
    return BuiltInParameter(entries, 0, 1, True, labels, default, value is not None)


def like(old: object, keys: Collection[Hashable], estimates: Any) -> Any:
    """Give estimates as a mapping if the argument was one."""
    return dict(zip(keys, estimates, strict=True)) if isinstance(old, Mapping) else estimates


def keyed(value: Any, keys: Collection[Hashable]) -> Any:
    """Turn a list over the keys into a mapping from them. Other forms stay as they are."""
    return dict(zip(keys, value, strict=True)) if isinstance(value, tuple) else value


def reordered(value: Any, old: Collection[Hashable], new: Collection[Hashable]) -> Any:
    """Rearrange a list over ``old`` to run over ``new``. Other forms have no order."""
    if not isinstance(value, tuple):
        return value
    return [value[position] for position in permutation(new, old) or []]


def geometric(n_states: int, toward_highest: float) -> Array:
    """Give a distribution, highest state first, each state this many times as likely as the next.

    Over more than four states the steps are smaller, so that the ends differ as those of four do.
    """
    weights = toward_highest ** -np.linspace(0, min(n_states - 1, 3), n_states)
    return weights / weights.sum()


def for_parents(value: Any, old: Collection[Hashable], new: Collection[Hashable], idle: Any) -> Any:
    """Restate a list, a mapping or a shared number for other parents. New ones get ``idle``."""
    if isinstance(value, tuple | Mapping):
        values = dict(zip(old, in_order(value, old, "an argument", "parents"), strict=True))
    elif len(new) <= len(old):
        return value
    elif len(old) > 1:
        raise InputError("one number serves all its parents. Give it a list with one for each")
    else:
        values = dict.fromkeys(old, value)
    return like(value, new, [values.get(parent, idle) for parent in new])
