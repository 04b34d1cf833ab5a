"""A conditional probability table that knows how many cases it is worth."""

import functools
import html
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pgmpy.factors.discrete import TabularCPD
from pgmpy.utils import compat_fns

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.tables.elicitation import experience_from_ranges, linear_pool
from pgmpy_hd.tables.joint_law import Share
from pgmpy_hd.tables.shape import TableShape, as_amounts, source_rows
from pgmpy_hd.tables.tabular import (
    checked_rows,
    is_placeholder,
    mark_placeholder,
    rows_of,
    shape_of,
    trusted_cpd,
)


def _forgetting(operation: Callable[..., Any]) -> Callable[..., Any]:
    """Make one of pgmpy's operations drop what it makes untrue."""

    @functools.wraps(operation)
    def forgetful(self: "DirichletCPD", *args: Any, **kwargs: Any) -> Any:
        result = operation(self, *args, **kwargs)
        (self if result is None else result)._forget()
        return result

    return forgetful


class DirichletCPD(TabularCPD):
    """A table with its experience: a Dirichlet law on every row.

    Parameters
    ----------
    variable, variable_card, values, evidence, evidence_card, state_names
        As in ``pgmpy.factors.discrete.TabularCPD``.
    experience : float or pandas.Series, optional
        The number of cases that each row is worth. A Series is indexed by the parents' states.

    Notes
    -----
    Experience survives ``copy``, pickling and ``reorder_parents``. Operations that make it
    untrue, such as ``marginalize`` and ``reduce``, drop it.
    """

    _experience: Array | None = None
    _batches: frozenset[str] = frozenset()  # the digests of the cases that the experience holds
    _share: Share | None = None  # by how much the experience overstates what those cases showed

    def __init__(
        self,
        variable: Hashable,
        variable_card: int,
        values: Any,
        evidence: Sequence[Hashable] | None = None,
        evidence_card: Sequence[int] | None = None,
        state_names: dict[Hashable, Any] | None = None,
        experience: float | pd.Series | None = None,
    ) -> None:
        super().__init__(
            variable, variable_card, values, evidence, evidence_card, state_names or {}
        )
        self.experience = experience

    @classmethod
    def _from_rows(cls, shape: TableShape, rows: Array, experience: Array | None = None) -> Self:
        cpd = trusted_cpd(cls, shape, rows)
        cpd._experience = experience
        return cpd

    @staticmethod
    def from_frame(
        frame: pd.DataFrame,
        variable: Hashable,
        experience: float | pd.Series | None = None,
        lower: pd.DataFrame | None = None,
        upper: pd.DataFrame | None = None,
        level: float = 0.9,
    ) -> "DirichletCPD":
        """Build a table from a labelled frame.

        Parameters
        ----------
        frame : pandas.DataFrame
            Probabilities, with a column per state and an index level, named after it, per
            parent; a single row for a root. Rows are matched by label. States keep their order
            of first appearance.
        variable : hashable
            The node.
        experience : float or pandas.Series, optional
            The number of cases that each row is worth.
        lower, upper : pandas.DataFrame, optional
            In place of `experience`, the range that an expert gives each cell, labelled as `frame`
            is. One cell of a row is enough, and the others may be NaN. The row's experience makes
            the cells' central intervals as wide as these ranges, or as wide as they can be.
        level : float, default 0.9
            How sure the expert is that a cell lies in its range.

        Returns
        -------
        DirichletCPD
        """
        shape = TableShape.of_frame(frame, variable)
        rows = shape.values_of(frame, f"The table of {shown(variable)}")
        cpd = DirichletCPD._from_rows(shape, checked_rows(shape, rows))
        cpd.experience = experience
        if lower is not None or upper is not None:
            if lower is None or upper is None or experience is not None:
                raise InputError(
                    f"For {shown(variable)}, give either experience, or both lower and upper."
                )
            cpd._experience = experience_from_ranges(shape, rows, lower, upper, level)
        return cpd

    @staticmethod
    def pool(
        tables: Iterable["DirichletCPD"], weights: Sequence[float] | None = None
    ) -> "DirichletCPD":
        """Make one table of several experts' tables for a node: their linear opinion pool.

        Each row is the mean of the mixture of the experts' Dirichlet laws, with the experience that
        matches the mixture's variance. Disagreement lowers it, and agreement does not add it up.

        Parameters
        ----------
        tables : list of DirichletCPD
            Each with experience. They are matched by label, and laid out as the first.
        weights : list of float, optional
            One for each table, on any scale. Default: equal.

        Returns
        -------
        DirichletCPD
        """
        tables = list(tables) if isinstance(tables, Iterable) else []
        if not tables or not all(isinstance(table, TabularCPD) for table in tables):
            raise InputError("tables must be a list of one or more DirichletCPDs.")
        shares = np.ones(len(tables)) if weights is None else as_amounts(weights, "weights")
        if shares.shape != (len(tables),) or not shares.any():
            raise InputError(f"weights needs {len(tables)} numbers, one a table, and not all 0.")
        shape, rows, worth = shape_of(tables[0]), [], []
        for number, table in enumerate(tables, 1):
            own, what = shape_of(table), f"Table {number} of the pool"
            own.check_whole()
            if own.variable != shape.variable or set(own.parents) != set(shape.parents):
                raise InputError(
                    f"{what} is over [{listed(own.scope)}], but the first is over "
                    f"[{listed(shape.scope)}]."
                )
            if (experience := experience_of(table)) is None:
                raise InputError(f"{what} has no experience. Give it some, or lower and upper.")
            cells = shape.cells_in(own, what)
            rows.append(checked_rows(own, rows_of(table)).ravel()[cells])
            worth.append(experience[source_rows(cells)])
        pooled = linear_pool(shape, np.array(rows), np.array(worth), shares / shares.sum())
        return DirichletCPD._from_rows(shape, *pooled)

    def to_frame(self) -> pd.DataFrame:
        """Give the probabilities as a frame, in the form that `from_frame` takes.

        Returns
        -------
        pandas.DataFrame
        """
        return shape_of(self).frame(rows_of(self))

    @property
    def experience(self) -> pd.Series | None:
        """pandas.Series or None: The cases that each row is worth. Assign a number or a Series."""
        if self._experience is None:
            return None
        index = shape_of(self).row_index()
        return pd.Series(self._experience, index=index, name="experience", copy=True)

    @experience.setter
    def experience(self, value: float | pd.Series | None) -> None:
        what = f"The experience of {shown(self.variable)}"
        self._experience = None if value is None else shape_of(self).row_values_of(value, what)
        self._batches, self._share = frozenset(), None

    @property
    def alphas(self) -> pd.DataFrame | None:
        """pandas.DataFrame or None: Experience times probabilities, shaped like `to_frame`."""
        if self._experience is None:
            return None
        shape = shape_of(self)
        return shape.frame(checked_rows(shape, rows_of(self)) * self._experience[:, None])

    def copy(self) -> Self:
        """Give an independent copy, with its experience.

        Returns
        -------
        DirichletCPD
        """
        twin = object.__new__(type(self))
        twin.__dict__ = vars(self) | {"values": compat_fns.copy(self.values)}
        for name in ("variables", "cardinality", "state_names", "name_to_no", "no_to_name"):
            setattr(twin, name, getattr(self, name).copy())
        return twin

    def reorder_parents(self, new_order: Sequence[Hashable], inplace: bool = True) -> Any:
        """Put the parents in another order, keeping state names and experience.

        Parameters
        ----------
        new_order : list
            Every parent, once.
        inplace : bool, default True
            If false, only return the values.

        Returns
        -------
        numpy.ndarray
            The values in the new order, as ``get_values`` gives them.
        """
        reordered = self._with_parents(new_order)
        if inplace:
            self.__dict__.update(reordered.__dict__)
        return reordered.get_values()

    def _with_parents(self, new_order: Sequence[Hashable]) -> Self:
        old = shape_of(self)
        if len(new_order) != len(old.parents) or set(new_order) != set(old.parents):
            raise InputError(
                f"new_order must list the parents of {shown(self.variable)}, "
                f"[{listed(old.parents)}], not [{listed(new_order)}]."
            )
        return self._relaid(old, replace(old, parents={p: old.parents[p] for p in new_order}))

    def _repr_html_(self) -> str:
        frame = self.to_frame()
        if self._experience is not None:
            frame.insert(frame.shape[1], "(experience)", self._experience, allow_duplicates=True)
        given = ", ".join(map(str, self.variables[1:]))
        caption = f"P({self.variable} | {given})" if given else f"P({self.variable})"
        if family := getattr(self, "family", None):
            caption += f", {type(family).__name__}"
        style = {"max_rows": 60, "max_cols": 30, "float_format": "{:.4g}".format}
        table = frame.to_html(index=bool(given), **style)
        return table.replace(">", f"><caption>{html.escape(caption)}</caption>", 1)

    def _relaid(self, old: TableShape, shape: TableShape) -> Self:
        """Give the same table with its parents and states in another order."""
        cells = shape.cells_in(old, f"The table of {shown(self.variable)}")
        experience = None if self._experience is None else self._experience[source_rows(cells)]
        moved = self._from_rows(shape, rows_of(self).ravel()[cells], experience)
        moved._batches, moved._share = self._batches, self._share and self._share.relaid(cells)
        return moved

    def _renamed(self, names: Mapping[Hashable, Hashable]) -> Self:
        twin = self.copy()
        twin.variables = [names.get(node, node) for node in self.variables]
        twin.variable = twin.variables[0]
        for field in ("state_names", "name_to_no", "no_to_name"):
            by_node = getattr(self, field)
            known = [node for node in self.variables if node in by_node]
            setattr(twin, field, {names.get(node, node): by_node[node] for node in known})
        return twin

    def _faded(self, degree: float, base: float) -> "DirichletCPD":
        """Netica's fading: each alpha above 0 becomes alpha * (1 - degree) + degree * base."""
        assert self._experience is not None
        shape = shape_of(self)
        rows = checked_rows(shape, rows_of(self))
        alphas = rows * self._experience[:, None]
        alphas = alphas * (1 - degree) + degree * base * (alphas > 0)
        experience = alphas.sum(axis=1)
        known = experience > 0
        rows[known] = alphas[known] / experience[known, None]
        faded = DirichletCPD._from_rows(shape, rows, experience)
        faded._share = self._share if degree < 1 else None  # it is relative to the alphas
        return faded

    def _forget(self) -> None:
        self.experience = None

    marginalize = _forgetting(TabularCPD.marginalize)
    maximize = _forgetting(TabularCPD.maximize)
    reduce = _forgetting(TabularCPD.reduce)
    product = _forgetting(TabularCPD.product)
    divide = _forgetting(TabularCPD.divide)
    sum = _forgetting(TabularCPD.sum)


def as_dirichlet(cpd: TabularCPD) -> DirichletCPD:
    """Copy any table as a ``DirichletCPD``, keeping all that it knows."""
    if isinstance(cpd, DirichletCPD):
        return cpd.copy()
    upgraded = DirichletCPD.__new__(DirichletCPD)
    upgraded.__dict__.update(cpd.copy().__dict__)
    return upgraded


def dirichlet_cpd(shape: TableShape, rows: Array, experience: Array | None = None) -> DirichletCPD:
    """Build a free table from rows by states, and an experience for each row."""
    return DirichletCPD._from_rows(shape, rows, experience)


def placeholder_cpd(shape: TableShape, experience: Array | None = None) -> DirichletCPD:
    """Build the uniform table that stands in for one that nobody gave."""
    n_states = len(shape.states)
    cpd = dirichlet_cpd(shape, np.full((shape.n_rows, n_states), 1 / n_states), experience)
    mark_placeholder(cpd)
    return cpd


def experience_of(cpd: TabularCPD | None) -> Array | None:
    """Give any table's experience by row, if it has any."""
    return getattr(cpd, "_experience", None)


def same_experience(cpd: TabularCPD | None, other: TabularCPD | None) -> bool:
    ours, theirs = experience_of(cpd), experience_of(other)
    return ours is theirs if ours is None or theirs is None else np.array_equal(ours, theirs)


def set_experience(cpd: DirichletCPD, experience: Array | None) -> None:
    cpd._experience, cpd._share = experience, None


def share_of(cpd: TabularCPD | None) -> Share | None:
    return getattr(cpd, "_share", None)


def set_share(cpd: TabularCPD, share: Share | None) -> None:
    cpd._share = share


def batches_of(cpd: TabularCPD | None) -> frozenset[str]:
    """Give the digests of the batches of cases that any table has learned and still holds."""
    return getattr(cpd, "_batches", frozenset())


def set_batches(cpd: DirichletCPD, digests: Iterable[str]) -> None:
    cpd._batches = frozenset(digests)


def relaid(cpd: TabularCPD, old: TableShape, new: TableShape) -> DirichletCPD:
    """Copy any table, whose labels are ``old``, with its parents and states in another order."""
    moved = as_dirichlet(cpd)._relaid(old, new)
    if is_placeholder(cpd):
        mark_placeholder(moved)
    return moved


def renamed(cpd: TabularCPD, names: Mapping[Hashable, Hashable]) -> DirichletCPD:
    """Copy any table with other names for some of its nodes, in its family too."""
    return as_dirichlet(cpd)._renamed(names)


def faded(cpd: DirichletCPD, degree: float, base: float) -> DirichletCPD:
    """Copy a table that has experience, with a share of it forgotten."""
    return cpd._faded(degree, base)
