"""A table that a family built."""

from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from pgmpy.factors.discrete import TabularCPD

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD
from pgmpy_hd.tables.shape import TableShape
from pgmpy_hd.tables.tabular import rows_of, shape_of


class _Family(Protocol):
    def _moved(self, old: TableShape, new: TableShape) -> Self: ...

    def _fit_counts(self, cpd: "ParametricCPD", counts: Array) -> "ParametricCPD": ...


class ParametricCPD(DirichletCPD):
    """A table that a `Family` built. Get one from `Family.to_cpd`, from a fit or from a file.

    Its experience is the weight that the next fit gives to its present parameters.
    """

    _family: _Family | None = None
    _family_rows: Array | None = None  # the table for which the family is true
    # After a fit, the pseudo-counts and counts that it saw, each row scaled to 1. Unlike the table
    # they carry no pull from the family's priors, which the next fit would otherwise count twice.
    _learned_rows: Array | None = None

    @classmethod
    def _built(
        cls,
        family: _Family,
        shape: TableShape,
        rows: Array,
        experience: Array | None = None,
        learned_rows: Array | None = None,
    ) -> Self:
        cpd = cls._from_rows(shape, rows, experience)
        cpd._family, cpd._family_rows, cpd._learned_rows = family, rows_of(cpd), learned_rows
        return cpd

    @property
    def family(self) -> Any:
        """Family or None: What built the table; None once the table was changed in another way."""
        if self._family_rows is None or not np.array_equal(self._family_rows, rows_of(self)):
            return None
        return self._family

    def fit_counts(self, frame: pd.DataFrame) -> "ParametricCPD":
        """Fit the family straight to counts, with this table's experience as the prior's weight.

        Parameters
        ----------
        frame : pandas.DataFrame
            Counts, labelled as in `to_frame`.

        Returns
        -------
        ParametricCPD
            A new table, whose experience has grown by the counts.
        """
        if self.family is None:
            raise InputError(f"The table of {shown(self.variable)} has no family to fit.")
        counts = shape_of(self).values_of(frame, f"The frame of counts for {shown(self.variable)}")
        return self.family._fit_counts(self, counts)

    def _relaid(self, old: TableShape, shape: TableShape) -> Self:
        moved = super()._relaid(old, shape)
        if self.family is not None:
            moved._family, moved._family_rows = self.family._moved(old, shape), rows_of(moved)
            if self._learned_rows is not None:
                moved._learned_rows = self._learned_rows.ravel()[shape.cells_in(old, "The table")]
        else:
            moved._family = moved._family_rows = moved._learned_rows = None
        return moved

    def _faded(self, degree: float, base: float) -> DirichletCPD:
        if self.family is None or self._experience is None:
            return super()._faded(degree, base)
        faded = self.copy()
        faded._experience = self._experience * (1 - degree)
        return faded

    def _forget(self) -> None:
        super()._forget()
        self._family = self._family_rows = self._learned_rows = None


def family_of(cpd: TabularCPD | None) -> Any:
    return cpd.family if isinstance(cpd, ParametricCPD) else None
