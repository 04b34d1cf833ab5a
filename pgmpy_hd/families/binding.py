"""A family applied to one node: its parameters as a labelled vector."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pgmpy_hd.arrays import IMPOSSIBLE, Array
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.families.coordinates import Coordinates
from pgmpy_hd.families.kernel import Kernel
from pgmpy_hd.families.parameter import BuiltInParameter, Parameter
from pgmpy_hd.tables.shape import TableShape

_NUDGES = (0.0, 1e-6, 1e-2, 0.1, 0.5, 1.0)


@contextmanager
def blaming(family: object, shape: TableShape) -> Iterator[None]:
    """Put the family and the node in front of an error's cause."""
    try:
        yield
    except InputError as error:
        cause = str(error).removesuffix(".")
        raise InputError(f"{type(family).__name__} for {shown(shape.variable)}: {cause}.") from None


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


class Binding:
    """The kernel, parameters and priors of one node, with states ranked from the lowest."""

    def __init__(
        self,
        family: Any,
        shape: TableShape,
        ranked: TableShape,
        parameters: Mapping[str, Parameter],
    ) -> None:
        self.family, self.shape, self.ranked = family, shape, ranked
        self.cells = shape.cells_in(ranked, "The table")  # of the node's layout, in the ranked one
        self._shapes = {name: np.shape(as_floats(p.value, name)) for name, p in parameters.items()}
        self.slots = [slot for name, p in parameters.items() for slot in _slots(name, p)]
        fixed = [family.fixed] if isinstance(family.fixed, str) else family.fixed or ()
        for slot in (slot for name in fixed for slot in self._named(name, "fixed")):
            slot.fixed = True
        self._attach_priors(family.priors or {})
        self.values = np.array([slot.value for slot in self.slots])
        self.kernel: Kernel = family._kernel(self)

    @property
    def labels(self) -> list[str]:
        return [slot.label for slot in self.slots]

    @cached_property
    def coordinates(self) -> Coordinates:
        scalars: list[int] = []
        groups: dict[tuple[str, int], list[int]] = {}
        for i, slot in enumerate(self.slots):
            if not slot.fixed and not slot.redundant:
                key = (slot.argument, slot.simplex or 0)
                (scalars if slot.simplex is None else groups.setdefault(key, [])).append(i)
        return Coordinates(
            tuple(slot.lower for slot in self.slots),
            tuple(slot.upper for slot in self.slots),
            tuple(scalars),
            tuple(tuple(g) for g in groups.values() if len(g) > 1 and self.values[g].sum() > 0),
        )

    def arguments(self, values: Array) -> dict[str, Any]:
        """Cut a vector into the family's arguments."""
        parts = np.split(values, np.cumsum([int(np.prod(s)) for s in self._shapes.values()]))
        pairs = zip(self._shapes.items(), parts, strict=False)
        return {
            name: part.reshape(shape) if shape else float(part[0]) for (name, shape), part in pairs
        }

    def rows(self, values: Array) -> Array:
        """Give the table in the node's own layout."""
        return np.exp(self.kernel.log_tables(values[None], self.ranked.ranks)).ravel()[self.cells]

    def ranked_cells(self, rows: Array) -> Array:
        """Lay out a node's rows as the kernel does."""
        result = np.empty(rows.size)
        result[self.cells] = rows
        return result.reshape(rows.shape)

    def start(self, values: Array) -> Array:
        """Move a start just off any bound, plateau or empty state, from which no fit could climb."""
        coordinates = self.coordinates
        reach = np.array([slot.reach for slot in self.slots])
        near = np.where(coordinates.movable, np.clip(values, -reach, reach), values)
        defaults = np.array([[slot.default for slot in self.slots]])
        safe = coordinates.values(coordinates.free(defaults), near[None])[0]
        inside = None
        for share in _NUDGES:
            trial = near + share * (safe - near)
            if (coordinates.room(trial)[coordinates.movable] > 1e-9).all():
                inside = trial if inside is None else inside
                if not self.kernel.can_cross or self._fills_every_state(trial):
                    return trial
        return near if inside is None else inside

    def check_possible(self, values: Array, counts: Array) -> None:
        """Refuse counts in a cell that the family leaves at zero."""
        logs = self.kernel.log_tables(values[None], self.ranked.ranks).ravel()[self.cells]
        for cell in np.flatnonzero((logs < IMPOSSIBLE) & (counts > 0)):
            with blaming(self.family, self.shape):
                raise InputError(
                    f"it holds {self.shape.cell_name(int(cell))} at 0, which has counts"
                )

    def _fills_every_state(self, values: Array) -> bool:
        return bool(self.kernel.log_tables(values[None], self.ranked.ranks).min() > IMPOSSIBLE)

    def _named(self, name: Any, option: str) -> list[Slot]:
        wanted = str(name).replace(" ", "")
        slots = [s for s in self.slots if wanted in (s.argument, s.label.replace(" ", ""))]
        if not slots and name not in self._shapes:
            names = dict.fromkeys([*self._shapes, *self.labels])
            raise InputError(f"{option} names {shown(name)}, which is none of {listed(names)}")
        return slots

    def _attach_priors(self, priors: Any) -> None:
        if not isinstance(priors, Mapping):
            raise InputError(f"priors must map names to distributions, not {shown(priors)}")
        # A label's prior overrides its argument's.
        for name in sorted(priors, key=lambda name: name not in self._shapes):
            if not all(hasattr(priors[name], a) for a in ("logpdf", "support", "median", "kwds")):
                raise InputError(
                    f"priors[{shown(name)}] must be a frozen continuous distribution of "
                    "scipy.stats, such as norm(0, 1)"
                )
            for slot in self._named(name, "priors"):
                slot.prior = None if slot.fixed else priors[name]
        for slot in self.slots:
            if slot.prior is not None:
                _confine(slot)


def _confine(slot: Slot) -> None:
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


def _slots(name: str, parameter: Parameter) -> list[Slot]:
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
