"""A table that a family built."""

from collections.abc import Hashable, Mapping
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from pgmpy.factors.discrete import TabularCPD

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD, experience_of
from pgmpy_hd.tables.shape import TableShape, source_rows
from pgmpy_hd.tables.tabular import rows_of, shape_of

_ROUNDING = 1e-11  # relative; more than ``normalize`` moves a row that a family built


class Bound(Protocol):
    """What a table needs of the family that is bound to it."""

    family: Any
    shape: TableShape

    @property
    def cpd_type(self) -> type["ParametricCPD"]: ...

    def relaid(self, shape: TableShape) -> "Bound": ...

    def rebound(self, shape: TableShape) -> "Bound": ...

    def renamed(self, names: Mapping[Hashable, Hashable]) -> "Bound": ...

    def fit_counts(self, cpd: "ParametricCPD", counts: Array) -> "ParametricCPD": ...


class ParametricCPD(DirichletCPD):
    """A table that a `Family` built. Get one from `Family.to_cpd`, from a fit or from a file.

    Its experience is the weight that the next fit gives to its present parameters.
    """

    _bound: Bound | None = None
    _family_rows: Array = np.zeros(0)  # the table for which the family is true
    # After a fit, the pseudo-counts and counts that it saw, each row scaled to 1. Unlike the table
    # they carry no pull from the family's priors, which the next fit would otherwise count twice.
    _learned_rows: Array | None = None
    _experts_weight: Array | None = None  # after a fit, the experience that it had before the first

    @property
    def family(self) -> Any:
        """Family or None: What built the table; None once the table was changed in another way."""
        if self._bound is None:
            return None
        rows, built = rows_of(self), self._family_rows
        unchanged = rows.shape == built.shape and (abs(rows - built) <= _ROUNDING * built).all()
        return self._bound.family if unchanged else None

    def fit_counts(self, frame: pd.DataFrame) -> "ParametricCPD":
        """Fit the family straight to counts, with this table's experience as the prior's weight.

        Parameters
        ----------
        frame : pandas.DataFrame
            Counts, labelled as in `to_frame`. For an expert's row, give its probabilities times the
            cases that it is worth. A row of NaN was not asked, and the family fills it in; a
            parameter on which no other row bears keeps its value.

        Returns
        -------
        ParametricCPD
            A new table, whose experience has grown by the counts.
        """
        if (bound := bound_of(self)) is None:
            raise InputError(f"The table of {shown(self.variable)} has no family to fit.")
        shape, what = shape_of(self), f"The frame of counts for {shown(self.variable)}"
        counts = shape.answers_of(frame, what)
        if (empty := np.isnan(counts)).all():
            raise InputError(f"{what} is empty. Fill in some rows.")
        for cell in np.flatnonzero(empty & ~empty.all(axis=1, keepdims=True)).tolist():
            raise InputError(
                f"{what} has no number for {shape.cell_name(cell)}. Fill in the whole row, or "
                "leave all of it empty."
            )
        return bound.fit_counts(self, np.nan_to_num(counts))

    def expanded(self) -> "ParametricCPD":
        """Give a copy that holds its whole table, which a noisy gate with many parents does not.

        The experience of such a gate's terms is shared among the rows, as if its parents were
        independent. A fit that starts from the copy goes by rows.

        Returns
        -------
        ParametricCPD
        """
        return self.copy()

    def _relaid(self, old: TableShape, shape: TableShape) -> Self:
        moved = super()._relaid(old, shape)
        if bound := bound_of(self):
            moved._bound, moved._family_rows = bound.relaid(shape), rows_of(moved)
            cells = shape.cells_in(old, "The table")
            if self._learned_rows is not None:
                moved._learned_rows = self._learned_rows.ravel()[cells]
            if self._experts_weight is not None:
                moved._experts_weight = self._experts_weight[source_rows(cells)]
        return moved

    def _renamed(self, names: Mapping[Hashable, Hashable]) -> Self:
        twin, bound = super()._renamed(names), bound_of(self)
        twin._bound = bound and bound.renamed(names)
        return twin

    def _faded(self, degree: float, base: float) -> DirichletCPD:
        if self.family is None or self._experience is None:
            return super()._faded(degree, base)
        faded = self.copy()
        faded._experience, faded._batches = self._experience * (1 - degree), frozenset()
        return faded

    def _forget(self) -> None:
        super()._forget()
        self._bound = self._learned_rows = None


def parametric_cpd(
    bound: Bound,
    rows: Array,
    experience: Array | None = None,
    learned_rows: Array | None = None,
    experts_weight: Array | None = None,
) -> ParametricCPD:
    cpd = bound.cpd_type._from_rows(bound.shape, rows, experience)
    cpd._bound, cpd._family_rows, cpd._learned_rows = bound, rows_of(cpd), learned_rows
    cpd._experts_weight = experts_weight
    return cpd


def bound_of(cpd: Any) -> Any:
    """Give the bound family of any table, while it has one that still gives its values."""
    if family_of(cpd) is None:
        return None
    shape = cpd._bound.shape
    labels = [(node, tuple(cpd.state_names.get(node, ()))) for node in cpd.variables]
    # pgmpy lets a user edit a table's labels in place.
    renamed = labels != [(shape.variable, shape.states), *shape.parents.items()]
    return cpd._bound.rebound(shape_of(cpd)) if renamed else cpd._bound


def family_of(cpd: TabularCPD | None) -> Any:
    return getattr(cpd, "family", None)


def learned_rows_of(cpd: TabularCPD | None) -> Array | None:
    """Give what the fit of a table's family saw, if it was fitted."""
    return getattr(cpd, "_learned_rows", None) if family_of(cpd) else None


def experts_weight_of(cpd: Any) -> Array | None:
    """Give the experience that a table with a family had before any fit."""
    return experience_of(cpd) if learned_rows_of(cpd) is None else cpd._experts_weight


def free_table_advice(node: Hashable) -> str:
    """Say how to keep a node's table and experience without its family."""
    return (
        f"To go on with a free table, use cpd = net.get_cpds({node!r}) and then net.add_cpds("
        f"hd.DirichletCPD.from_frame(cpd.to_frame(), {node!r}, cpd.experience))."
    )
