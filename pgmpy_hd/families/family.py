"""The base class of all families."""

import copy
import dataclasses
from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.families.binding import Binding, blaming
from pgmpy_hd.families.estimates import fit_counts
from pgmpy_hd.families.kernel import Kernel, UserKernel
from pgmpy_hd.families.parameter import Parameter
from pgmpy_hd.families.values import comparable, frozen
from pgmpy_hd.networks.order import Scales, ranked_shape, scales_of
from pgmpy_hd.tables.parametric_cpd import ParametricCPD
from pgmpy_hd.tables.shape import TableShape, checked_states
from pgmpy_hd.tables.tabular import checked_rows, shape_of


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Family:
    """A way to build a table from a few parameters. Families are immutable; a fit gives new ones.

    A subclass that defines `parameters` and `table` gets EM, standard errors and MCMC. The fitted
    family is a copy whose attributes, named as in `parameters`, hold the estimates.

    Parameters
    ----------
    highest_first : list of lists, optional
        Scales such as ``[["Right", "Wrong"], ["High", "Low"]]``, each applied to the nodes with
        just those states; or a mapping from node to scale. Needed for text states, unless Netica's
        levels or an ordered Categorical give their order.
    fixed : list of str, optional
        Arguments, or labels such as ``"betas[Right]"``, that are held at their values.
    priors : dict, optional
        From such a name to a frozen ``scipy.stats`` distribution.

    Attributes
    ----------
    ordered : bool
        A subclass that needs no order of the states sets this to False.
    """

    highest_first: Any = dataclasses.field(default=None, repr=False)
    fixed: Any = dataclasses.field(default=(), repr=False)
    priors: Any = dataclasses.field(default=None, repr=False)

    ordered: ClassVar[bool] = True

    def __post_init__(self) -> None:
        for field in dataclasses.fields(Family):
            object.__setattr__(self, field.name, frozen(getattr(self, field.name)))

    def parameters(self, shape: TableShape) -> Mapping[str, Parameter]:
        """Declare the parameters for one node.

        Parameters
        ----------
        shape : object
            Has the node as ``variable``, its ``states``, and ``parents``, a mapping from each
            parent to its states; all states run from the lowest up. ``ranks`` is an array of the
            table's rows by the parents, with 0 for a parent's lowest state.

        Returns
        -------
        dict
            From each name to a `Parameter`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define parameters(self, shape).")

    def table(self, values: Mapping[str, Any], shape: TableShape) -> Any:
        """Compute the table.

        Parameters
        ----------
        values : dict
            From each name to a number or an array, shaped like its start.
        shape : object
            As in `parameters`.

        Returns
        -------
        array-like
            Probabilities: a row for each row of ``shape.ranks``, a column for each state.
        """
        raise NotImplementedError(f"{type(self).__name__} must define table(self, values, shape).")

    def to_cpd(
        self,
        variable: Hashable,
        states: Iterable[Hashable],
        parents: Mapping[Any, Iterable[Hashable]] | None = None,
        experience: float | pd.Series | None = None,
    ) -> ParametricCPD:
        """Build a node's table.

        Parameters
        ----------
        variable : hashable
        states : list
            Numbers and booleans are ranked by value. Text states are taken as listed, highest
            first, unless `highest_first` says otherwise.
        parents : dict, optional
            From each parent to its states.
        experience : float or pandas.Series, optional
            The number of cases that each row is worth.

        Returns
        -------
        ParametricCPD
        """
        if not isinstance(parents, Mapping | None) or variable in (parents or {}):
            raise InputError(f"parents must map each parent of {shown(variable)} to its states.")
        scope, orders = {}, {}
        for node, given in {**(parents or {}), variable: states}.items():
            scope[node] = checked_states(node, getattr(given, "categories", given))
            if getattr(given, "ordered", False):
                orders[node] = scope[node]
        shape = TableShape(variable, scope.pop(variable), scope)
        cpd = self._build(shape, Scales(orders, as_listed=True))
        cpd.experience = experience
        return cpd

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and comparable(vars(self)) == comparable(vars(other))

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        own = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        names = sorted(own, key=lambda name: name in ("highest_first", "fixed", "priors"))
        given = [f"{n}={own[n]!r}" for n in names if comparable(own[n]) not in (None, ())]
        return f"{type(self).__name__}({', '.join(given)})"

    def _changed(self, **changes: Any) -> Self:
        """Copy with other attributes, whatever the subclass's constructor takes."""
        twin = copy.copy(self)
        vars(twin).update(frozen(changes))
        return twin

    def _unordered(self, shape: TableShape) -> set[Hashable]:
        """Give the nodes whose order does not matter."""
        return set() if self.ordered else set(shape.scope)

    def _ranked(self, shape: TableShape, scales: Scales) -> tuple[Self, TableShape]:
        """Settle the order of all states, and give the family that remembers it."""
        # Only a user's family that has been moved to another order of parents has this attribute.
        parents = vars(self).get("_parents", shape.parents)
        if set(parents) == set(shape.parents):
            shape = dataclasses.replace(shape, parents={p: shape.parents[p] for p in parents})
        needless = self._unordered(shape)
        if not self.ordered:
            scales = Scales(shape.scope)
        ranked = ranked_shape(shape, frozen(self.highest_first), scales, needless)
        remembered = scales_of(ranked, needless if self.ordered else set())
        return self._changed(highest_first=remembered), ranked

    def _bind(self, shape: TableShape, scales: Scales) -> Binding:
        with blaming(self, shape):
            family, ranked = self._with_levels(shape, scales)._ranked(shape, scales)
            parameters = dict(family.parameters(ranked))
            for name, parameter in parameters.items():
                if not isinstance(parameter, Parameter):
                    raise InputError(f"parameters must give a Parameter for {shown(name)}")
                if name in vars(family).get("_estimated", ()):
                    parameters[name] = dataclasses.replace(parameter, value=getattr(family, name))
            binding = Binding(family, shape, ranked, parameters)
            checked_rows(shape, binding.rows(binding.values))
            return binding

    def _build(self, shape: TableShape, scales: Scales) -> ParametricCPD:
        binding = self._bind(shape, scales)
        family = binding.family._with_estimates(binding, binding.values)
        return ParametricCPD._built(family, shape, binding.rows(binding.values))

    def _fit_counts(self, cpd: ParametricCPD, counts: Array) -> ParametricCPD:
        return fit_counts(self._bind(shape_of(cpd), Scales()), cpd, counts)

    def _with_levels(self, shape: TableShape, scales: Scales) -> Self:
        """Take what the family uses from the levels of Netica's nodes."""
        return self

    def _kernel(self, binding: Binding) -> Kernel:
        checked_rows(binding.ranked, self._shaped_table(binding, binding.values))
        return UserKernel(partial(self._checked_table, binding), binding.ranked.cards[:-1])

    def _shaped_table(self, binding: Binding, values: Array) -> Array:
        ranked = binding.ranked
        table = np.asarray(self.table(binding.arguments(values), ranked), dtype=float)
        if table.shape != (ranked.n_rows, len(ranked.states)):
            raise InputError(
                f"table must give {ranked.n_rows} rows by {len(ranked.states)} states, "
                f"not the shape {table.shape}"
            )
        return table

    def _checked_table(self, binding: Binding, values: Array) -> Array:
        table = self._shaped_table(binding, values)
        # A trial step that leaves the distributions must not look like a gain.
        return np.where(np.abs(table.sum(axis=1, keepdims=True) - 1) < 1e-6, table, 0)

    def _with_estimates(self, binding: Binding, values: Array) -> Self:
        arguments = binding.arguments(values)
        return self._changed(**arguments, _estimated=tuple(arguments))

    def _moved(self, old: TableShape, new: TableShape) -> Self:
        """Give the family of the same table with parents and states listed in another order."""
        if list(old.parents) == list(new.parents) or "_parents" in vars(self):
            return self
        return self._changed(_parents=tuple(old.parents))


class BuiltInFamily(Family):
    """A family with a kernel of its own, whose arguments keep the form that the user gave them."""

    def __post_init__(self) -> None:
        vars(self).update(frozen(vars(self)))

    def table(self, values: Mapping[str, Any], shape: TableShape) -> Any:
        """Compute the table; see `Family.table`."""
        binding = self._bind(shape, Scales(shape.scope))
        return binding.rows(np.concatenate([np.ravel(values[n]) for n in self.parameters(shape)]))
