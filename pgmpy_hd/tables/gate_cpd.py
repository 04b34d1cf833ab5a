"""A noisy gate that stands in for a large table, and builds it only when asked."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.tables.parametric_cpd import ParametricCPD, bound_of
from pgmpy_hd.tables.shape import TableShape, is_too_large
from pgmpy_hd.tables.tabular import holds_table, set_labels, shape_of


def _on_table(name: str) -> Callable[..., Any]:
    """Give a method that works on the whole table. One that edits it in place leaves just that."""

    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        whole = self.expanded()
        if (result := getattr(whole, name)(*args, **kwargs)) is None:
            self.__class__, self.__dict__ = type(whole), whole.__dict__
        return result

    return method


class GateCPD(ParametricCPD):
    """Holds the gate's terms, which are the rows of its `GateShape`, in place of ``values``."""

    _terms: Array

    @classmethod
    def _from_rows(cls, shape: TableShape, rows: Array, experience: Array | None = None) -> Self:
        cpd = object.__new__(cls)
        set_labels(cpd, shape)
        cpd._terms, cpd._experience = np.array(rows, dtype=float), experience
        return cpd

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        shape_of(self).check_whole()
        raise AssertionError

    @property
    def _can_expand(self) -> bool:
        return not (shape := shape_of(self)).real_valued and not is_too_large(shape.cards)

    def expanded(self) -> ParametricCPD:
        if not self._can_expand:
            self._refuse()
        whole: ParametricCPD = bound_of(self).expanded(self)
        return whole

    @cached_property
    def _values(self) -> Any:
        values = self.expanded().values
        if isinstance(values, np.ndarray):
            values.flags.writeable = False  # an edit would not reach the terms
        return values

    values = property(
        lambda self: self._values, lambda self, new: _on_table("__setattr__")(self, "values", new)
    )
    to_frame, get_values, set_value = map(_on_table, ("to_frame", "get_values", "set_value"))
    marginalize, maximize, reduce = map(_on_table, ("marginalize", "maximize", "reduce"))
    product, divide, sum = map(_on_table, ("product", "divide", "sum"))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_values"}

    def copy(self) -> Self:
        twin = copy.copy(self)
        set_labels(twin, shape_of(self))
        return twin

    def reorder_parents(self, new_order: Any, inplace: bool = True) -> Any:
        if not inplace:
            return self.expanded().reorder_parents(new_order, inplace)
        self.__dict__ = self.__getstate__() | self._with_parents(new_order).__dict__
        return None

    def normalize(self, inplace: bool = True) -> Self | None:
        return None if inplace else self.copy()

    def is_valid_cpd(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GateCPD):
            return self._can_expand and bool(self.expanded() == other)
        if shape_of(self) != (shape := shape_of(other)):  # in whichever order of the parents
            return False
        ours, theirs = (bound_of(cpd).relaid(shape).family for cpd in (self, other))
        return bool(ours == theirs)

    def __hash__(self) -> int:
        return hash(frozenset(self.variables))

    def __repr__(self) -> str:
        family, n_parents = type(self.family).__name__, len(self.variables) - 1
        return f"<ParametricCPD of {self.variable}: {family} of {n_parents} parents, with no table>"

    __str__ = __repr__

    def _repr_html_(self) -> Any:
        return None  # so a notebook shows the text


def with_table(cpd: Any) -> Any:
    """Give any CPD as it is, unless it holds no table: then with that, or else refuse."""
    return cpd if holds_table(cpd) else cpd.expanded()
