"""The base class of all families."""

import dataclasses
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import Any, ClassVar, cast

import numpy as np
import pandas as pd

from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.families.bound import BoundByFormula, BoundByLabel
from pgmpy_hd.families.own import BoundByTable
from pgmpy_hd.families.parameter import Parameter
from pgmpy_hd.families.values import changed, comparable, frozen, has_key, with_keys
from pgmpy_hd.inference.template import Template
from pgmpy_hd.learning.bound import family_error
from pgmpy_hd.networks.nodes import node_list
from pgmpy_hd.networks.order import Scales
from pgmpy_hd.tables.covariate_shape import ANY_NUMBER, CovariateShape
from pgmpy_hd.tables.gate_shape import gate_shape
from pgmpy_hd.tables.parametric_cpd import ParametricCPD
from pgmpy_hd.tables.shape import TableShape, checked_states
from pgmpy_hd.tables.words import runs_against_usage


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
    parent_order : list, optional
        Only for a family of your own: the order in which `parameters` and `table` see the parents.
        Default: that of the node's table. ``reorder_parents`` sets it, so that the table stays.

    Attributes
    ----------
    ordered : bool
        A subclass that needs no order of the states sets this to False.

    Notes
    -----
    The nodes of one class are solved in one batch if their tables have the same size and their
    parameters the same bounds. `table` is still called for each node, with that node's family and
    shape, so it may read names and any attribute. A subclass of a built-in family cannot override
    `table`.
    """

    highest_first: Any = dataclasses.field(default=None, repr=False)
    fixed: Any = dataclasses.field(default=(), repr=False)
    priors: Any = dataclasses.field(default=None, repr=False)
    parent_order: Any = dataclasses.field(default=None, repr=False)

    ordered: ClassVar[bool] = True
    _bound_as: ClassVar[type[BoundByLabel]] = BoundByTable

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

    def table_derivatives(
        self, values: Mapping[str, Any], shape: TableShape
    ) -> Mapping[str, Any] | None:
        """Differentiate the table. This is optional: without it, central differences are taken.

        Before a fit it is compared with differences at one point near the start, and refused if
        they disagree. The built-in families do not use it.

        Parameters
        ----------
        values, shape
            As in `table`.

        Returns
        -------
        dict or None
            From each name to the derivatives of the probabilities by that parameter: an array with
            the table's axes and then the parameter's. Ignore bounds, and that a simplex sums to 1.
        """
        return None

    def to_cpd(
        self,
        variable: Hashable,
        states: Iterable[Hashable],
        parents: Mapping[Any, Iterable[Hashable] | None] | None = None,
        experience: float | pd.Series | None = None,
    ) -> ParametricCPD:
        """Build a node's table.

        Parameters
        ----------
        variable : hashable
        states : list
            Numbers and booleans are ranked by value. Text states are taken as listed, highest
            first, unless `highest_first` says otherwise. A list that runs against the usual order
            of its words, such as ``["no", "yes"]``, needs `highest_first`.
        parents : dict, optional
            From each parent to its states, or to None for a covariate that may be any number.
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
            states_given: Any = ANY_NUMBER if given is None and node != variable else given
            scope[node] = checked_states(node, getattr(given, "categories", states_given))
            if getattr(given, "ordered", False):
                orders[node] = scope[node]
        doubted = {node for node, listed in scope.items() if runs_against_usage(listed)}
        as_gate = partial(gate_shape, whole=experience is not None)  # which is said of rows
        kind: Any = as_gate if self._bound_as.has_terms else TableShape
        kind = CovariateShape if ANY_NUMBER in scope.values() else kind
        shape = kind(variable, scope.pop(variable), scope)
        cpd = bind(self, shape, Scales(orders, as_listed=True, doubted=doubted)).cpd()
        cpd.experience = experience
        return cpd

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and comparable(vars(self)) == comparable(vars(other))

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        shared = [field.name for field in dataclasses.fields(Family)]
        names = sorted(public, key=lambda name: name in shared)
        given = [f"{n}={public[n]!r}" for n in names if comparable(public[n]) not in (None, ())]
        return f"{type(self).__name__}({', '.join(given)})"


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BuiltInFamily(Family):
    """A family with a formula of its own, whose arguments keep the form that the user gave them."""

    parent_order: ClassVar[None] = None  # type: ignore[misc]  # its lists are reordered instead

    def __post_init__(self) -> None:
        vars(self).update(frozen(vars(self)))

    def table(self, values: Mapping[str, Any], shape: TableShape) -> Any:
        """Compute the table; see `Family.table`."""
        vector = np.concatenate([np.ravel(values[name]) for name in self.parameters(shape)])
        return cast(BoundByFormula, bind(self, shape, Scales(shape.scope))).rows(vector)


def bind(
    family: Family,
    shape: TableShape,
    scales: Scales,
    aliases: Mapping[Hashable, Hashable] | None = None,
) -> BoundByLabel:
    """Bind a family to a node, and check its arguments."""
    try:
        if shape.real_valued:
            family._bound_as.check_real_valued(family, shape)
        elif not family._bound_as.has_terms:
            shape.check_whole()
        if family._bound_as is not BoundByTable and type(family).table is not BuiltInFamily.table:
            raise InputError(
                "it overrides table, but a built-in family has its own formula, which never calls "
                "that. Subclass Family instead, and define parameters and table"
            )
        bound = family._bound_as.of(family, shape, scales).read_as(_spellings(aliases or {}))
        bound.check()
    except InputError as error:
        raise family_error(family, shape.variable, error) from None
    return bound


def _spellings(aliases: Mapping[Hashable, Hashable]) -> list[dict[Hashable, Hashable]]:
    """Give each node its first alias, then each its second, and so on."""
    by_node: dict[Hashable, list[Hashable]] = {}
    for alias, node in aliases.items():
        by_node.setdefault(node, []).append(alias)
    return [dict(zip(by_node, row, strict=True)) for row in zip(*by_node.values(), strict=False)]


@dataclasses.dataclass(frozen=True)
class ChosenFamily:
    """An entry of an estimator's ``families``."""

    family: Family
    aliases: Mapping[Hashable, Hashable] = dataclasses.field(default_factory=dict)
    # The nodes that have this family share what was bound, by all that it depends on.
    _bound: dict[Hashable, BoundByLabel] = dataclasses.field(default_factory=dict, compare=False)

    @property
    def needs_scale(self) -> bool:
        return self.family._bound_as.needs_scale

    @property
    def has_terms(self) -> bool:
        return self.family._bound_as.has_terms

    def takes_number(self, parent: Hashable) -> bool:
        return self.family._bound_as.takes_number(_aliased(self.family, self.aliases), parent)

    def bind(self, shape: TableShape, scales: Scales) -> BoundByLabel:
        """Bind and check a built-in family once for all like nodes. A user's may read their names."""
        family, node = self.family, shape.variable
        is_built_in = type(family).__module__.startswith("pgmpy_hd.")  # unlike a subclass of one
        if not is_built_in or self.aliases or has_key(vars(family), node) or shape.real_valued:
            return bind(_aliased(family, self.aliases), shape, scales, self.aliases)
        if like := self._bound.get(key := _likeness(shape, scales)):
            return like.for_like_node(shape)
        bound = bind(family, shape, scales)
        if not has_key(vars(bound.family), node):
            self._bound[key] = bound
        return bound


def _likeness(shape: TableShape, scales: Scales) -> Hashable:
    """Give all that binding reads of a node but its name, among the nodes of one network.

    Its states go by their spelling too, since 1, 1.0 and True compare equal but label parameters apart.
    """
    known = [
        (
            states,
            scales.lowest_first.get(node),
            *(tuple(own.get(node, {}).items()) for own in (scales.levels, scales.midpoints)),
            scales.as_listed and node not in scales.doubted,
        )
        for node, states in shape.scope.items()
    ]
    return type(shape), repr(shape.states), tuple(shape.parents), *known


def chosen_families(template: Template, families: object) -> dict[Hashable, ChosenFamily]:
    if not isinstance(families, Mapping | None):
        raise InputError(f"families must map nodes to families, not {shown(families)}.")
    families = template.by_table(families or {})
    node_list(template.model, list(families), "families")
    for node, family in families.items():
        if not isinstance(family, Family):
            raise InputError(
                f"families[{shown(node)}] must be a family such as DiBello(), not {shown(family)}."
            )
    bound = defaultdict[int, dict[Hashable, BoundByLabel]](dict)
    return {n: ChosenFamily(f, template.aliases(n), bound[id(f)]) for n, f in families.items()}


def _aliased(family: Family, aliases: Mapping[Hashable, Hashable]) -> Family:
    if not aliases:
        return family
    arguments = {name: with_keys(given, aliases) for name, given in vars(family).items()}
    if family.parent_order:
        arguments["parent_order"] = [aliases.get(node, node) for node in family.parent_order]
    return changed(family, **arguments | family._bound_as.aliased(family, aliases))
