"""A family applied to one node: its parameters as a labelled vector."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from pgmpy_hd.arrays import IMPOSSIBLE, Array
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.families.coordinates import Coordinates
from pgmpy_hd.families.kernel import Kernel
from pgmpy_hd.families.parameter import Parameter
from pgmpy_hd.families.slots import Slot, as_floats, confine, slots_of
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
        self.slots = [slot for name, p in parameters.items() for slot in slots_of(name, p)]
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
                confine(slot)
