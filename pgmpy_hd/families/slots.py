"""A family's parameters, number by number."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.families.parameter import BuiltInParameter, Parameter


def as_floats(value: Any, name: str) -> Array:
    try:
        numbers = np.array(value, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers, not {shown(value)}") from None
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} must be finite, not {shown(value)}")
    return numbers


@dataclass
class Slot:
    """One number of one argument."""

    argument: str
    label: str
    value: float
    default: float
    given: bool
    redundant: bool
    reach: float
    lower: float
    upper: float
    simplex: int | None  # which of the argument's distributions it belongs to
    fixed: bool = False
    prior: Any = None


def confine(slot: Slot) -> None:
    """Keep a parameter where its prior allows it."""
    lower, upper = map(float, slot.prior.support())
    if slot.simplex is not None and not (lower <= 0 and upper >= 1):
        raise InputError(f"the prior on {slot.label} must allow every probability")
    slot.lower, slot.upper = max(slot.lower, lower), min(slot.upper, upper)
    if not slot.lower < slot.default < slot.upper:
        median = float(slot.prior.median())
        slot.default = median if slot.lower < median < slot.upper else (slot.lower + slot.upper) / 2
        slot.value = slot.value if slot.given else slot.default
    if not (lower < upper and slot.lower <= slot.value <= slot.upper and slot.lower < slot.upper):
        raise InputError(
            f"{slot.label} starts at {slot.value:g}, which its entry in priors rules out"
        )


def slots_of(name: str, parameter: Parameter) -> list[Slot]:
    values = as_floats(parameter.value, name)
    lower, upper = (0.0, 1.0) if parameter.simplex else (parameter.lower, parameter.upper)
    if ((values < lower) | (values > upper)).any():
        raise InputError(
            f"{name} must lie from {lower:g} to {upper:g}, not {shown(values.tolist())}"
        )
    if parameter.simplex:
        sums = values.sum(axis=-1, keepdims=True)
        if (np.abs(sums - 1) > 1e-6).any():
            raise InputError(
                f"each distribution in {name} must sum to 1, not {shown(values.tolist())}"
            )
        values = values / np.where(np.abs(sums - 1) < 1e-14, 1, sums)
    labels = parameter.labels
    if labels is None:
        labels = [", ".join(map(str, index)) for index in np.ndindex(values.shape)]
    if len(labels) != values.size:
        raise InputError(f"{name} has {values.size} numbers, but {len(labels)} labels")
    known = parameter
    if not isinstance(known, BuiltInParameter):
        known = BuiltInParameter(values, default=_interior(values, lower, upper, parameter.simplex))
    defaults = np.broadcast_to(known.default, values.shape).ravel()
    redundant = np.broadcast_to(known.redundant, values.shape).ravel()
    return [
        Slot(
            argument=name,
            label=name if label == "" else f"{name}[{label}]",
            value=float(values.flat[i]),
            default=float(defaults[i]),
            given=known.given,
            redundant=bool(redundant[i]),
            reach=known.reach,
            lower=lower,
            upper=upper,
            simplex=i // values.shape[-1] if parameter.simplex else None,
        )
        for i, label in enumerate(labels)
    ]


def _interior(values: Array, lower: float, upper: float, simplex: bool) -> Array:
    if simplex:
        return np.full(values.shape, 1 / values.shape[-1])
    margin = min(1.0, (upper - lower) / 4)
    return np.clip(values, lower + margin, upper - margin)
