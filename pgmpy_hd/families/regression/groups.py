"""A regression for each state of one parent: the multiple-group model (Bock and Zimowski 1997).

An argument is one start for all groups, or ``{parent: {state: argument}}``. A parameter has the groups
on its first axis, and each group's part of the table is that of a plain regression.
"""

from collections.abc import Callable, Hashable, Mapping, Set
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.families.arguments import in_order
from pgmpy_hd.families.bound import BoundByFormula
from pgmpy_hd.families.declared import names_in
from pgmpy_hd.families.parameter import Parameter
from pgmpy_hd.families.regression.bound import BoundRegression
from pgmpy_hd.families.regression.formulas import ByGroup
from pgmpy_hd.families.regression.scales import nominal_orders
from pgmpy_hd.families.regression.terms import Term
from pgmpy_hd.families.values import changed, with_keys
from pgmpy_hd.learning.parametric.bound import Trend
from pgmpy_hd.networks.order import Scales
from pgmpy_hd.tables.shape import TableShape

_PARAMETERS = "slopes", "intercepts", "guess", "slip", "sd"


class BoundByGroup(BoundRegression):
    _shared = (*BoundByFormula._shared, "terms")  # its predictors are its groups'

    @classmethod
    def of(cls, family: Any, shape: TableShape, scales: Scales) -> Self:
        by = family.by
        if by not in shape.parents:
            raise InputError(f"by must name one of [{listed(shape.parents)}], not {shown(by)}")
        orders = {by: shape.parents[by]} | nominal_orders(family.nominal, shape)
        by_state = {
            name: {by: dict(zip(states, in_order(given, states, name, "groups"), strict=True))}
            for name, given in _grouped(family).items()
            for states in [shape.parents[by]]
        }
        family = changed(family, nominal=orders, **by_state)
        first = BoundRegression.of(_of_group(family, orders[by][0]), _without(shape, by), scales)
        settled = {n: getattr(first.family, n) for n in ("highest_first", "thetas", "origins")}
        family = changed(family, nominal=orders | dict(first.family.nominal), **settled)
        parents = {p: first.ranked.parents.get(p, orders[by]) for p in shape.parents}
        return cls(family, shape, replace(first.ranked, parents=parents))

    @staticmethod
    def aliased(family: Any, aliases: Mapping[Hashable, Hashable]) -> dict[str, Any]:
        def restated(name: str, given: Any) -> Any:
            if name == "slopes":
                return BoundRegression.aliased(changed(family, slopes=given), aliases)[name]
            return with_keys(given, aliases)

        arguments = BoundRegression.aliased(family, aliases)
        arguments["by"] = by = aliases.get(family.by, family.by)
        for name, given in _grouped(family).items():
            if isinstance(given, Mapping):
                arguments[name] = {by: {state: restated(name, g) for state, g in given.items()}}
            else:
                arguments[name] = {by: [restated(name, each) for each in given]}
        return arguments

    @property
    def differs_by(self) -> Hashable:
        return self.family.by

    @cached_property
    def groups(self) -> dict[Hashable, BoundRegression]:
        """Each group's regression on the other parents, in which nothing is held."""
        shapes = [_without(shape, self.family.by) for shape in (self.shape, self.ranked)]
        states = self.ranked.parents[self.family.by]
        return {state: BoundRegression(_of_group(self.family, state), *shapes) for state in states}

    @property
    def _first(self) -> BoundRegression:
        return next(iter(self.groups.values()))

    @cached_property
    def terms(self) -> list[Term]:
        return self._first.terms

    @cached_property
    def declared(self) -> Mapping[str, Parameter]:
        labels, declared = self._first.vector.labels, {}
        for state, group in self.groups.items():
            if group.vector.labels != labels:
                raise InputError(
                    f"every group needs the same parameters, but {shown(state)} has "
                    f"[{listed(group.vector.labels)}] and the first [{listed(labels)}]"
                )
        marks = [f"{self.family.by}={state}" for state in self.groups]
        for name, first in self._first.declared.items():
            own = [""] if first.labels is None else first.labels
            declared[name] = replace(
                first,
                value=[group.declared[name].value for group in self.groups.values()],
                labels=[f"{label}][{mark}" if label else mark for mark in marks for label in own],
            )
        return declared

    @cached_property
    def places(self) -> Array:
        """Where each group's values lie among all: (groups, values of one)."""
        return np.hstack(
            [np.reshape(self.places_of(n), (len(self.groups), -1)) for n in self.declared]
        ).astype(int)

    @cached_property
    def formula(self) -> ByGroup:  # type: ignore[override]
        parent = list(self.ranked.parents).index(self.family.by)
        return ByGroup(self._first.formula, parent, tuple(map(tuple, self.places.tolist())))

    @cached_property
    def _held(self) -> list[BoundRegression]:
        """The groups' regressions, each with its own fixed values and priors."""
        held, vector = [], self.vector
        for group, places in zip(self.groups.values(), self.places, strict=True):
            pairs = list(zip(group.vector.labels, places, strict=True))
            fixed = [label for label, place in pairs if vector.fixed[place]]
            priors = {label: p.distribution for label, at in pairs if (p := vector.priors[at])}
            family = changed(group.family, fixed=fixed, priors=priors)
            held.append(BoundRegression(family, group.shape, group.ranked))
        return held

    def as_given(self, estimates: dict[str, Any]) -> dict[str, Any]:
        by_state = {
            state: group.as_given({name: values[i] for name, values in estimates.items()})
            for i, (state, group) in enumerate(self.groups.items())
        }
        return {n: {self.family.by: {s: own[n] for s, own in by_state.items()}} for n in estimates}

    def pins(self, parent: Hashable, loosely: bool) -> set[str]:
        return {part for group in self._held for part in group.pins(parent, loosely)}

    def pins_itself(self) -> set[str]:
        return {part for group in self._held for part in group.pins_itself()}

    def identified(self, parts: Set[str], may_shift: bool) -> Self:
        """The first group is the reference."""
        before = self._held[0]
        after = before.identified(parts - self.pins_itself(), may_shift)
        added = self.places[0][after.vector.fixed & ~before.vector.fixed]
        fixed = [*names_in(self.family.fixed), *(self.vector.labels[place] for place in added)]
        family = changed(self.family, fixed=fixed, origins=after.family.origins)
        return type(self)(family, self.shape, self.ranked)

    def off_plateaus(self, values: Array) -> Array:
        values = values.copy()
        for group, places in zip(self._held, self.places, strict=True):
            values[places] = group.off_plateaus(values[places])
        return values

    def check_tie(self, first: Self) -> None:
        super().check_tie(first)
        theirs = [parent == first.differs_by for parent in first.ranked.parents]
        if theirs != [parent == self.differs_by for parent in self.ranked.parents]:
            raise self.error(f"it is tied to {shown(first.shape.variable)}, which has another by=")

    def trend(self, values: Array, parent: Hashable) -> Trend | None:
        trends = [t for own in values[self.places] if (t := self._first.trend(own, parent))]
        return Trend(sum(t.slope for t in trends), trends[0].states) if trends else None

    def turned(self, values: Array, nodes: set[Hashable]) -> Array:
        turned, sources = values.copy(), self.places[:: -1 if self.family.by in nodes else 1]
        turned[self.places] = [self._first.turned(own, nodes) for own in values[sources]]
        return turned

    def _gathered(
        self, restated: Callable[[BoundRegression], dict[str, Any]], by: Hashable
    ) -> dict[str, Any]:
        """Give the arguments that each group's regression restates, as this family takes them."""
        by_state = {state: restated(group) for state, group in self.groups.items()}
        arguments = dict(next(iter(by_state.values())))
        for name in _grouped(self.family):
            own = {
                s: by_state[s].get(name, getattr(g.family, name)) for s, g in self.groups.items()
            }
            arguments[name] = {by: own}
        return arguments

    def as_mappings(self) -> dict[str, Any]:
        return self._gathered(BoundRegression.as_mappings, self.family.by)

    def arguments_for(self, shape: TableShape) -> dict[str, Any]:
        others = _without(shape, self.family.by)
        return self._gathered(lambda group: group.arguments_for(others), self.family.by)

    def arguments_under(self, shape: TableShape, scales: Scales) -> dict[str, Any]:
        by = self.family.by
        if by not in shape.parents:
            return {**vars(self._first.family), **self._first.arguments_under(shape, scales)}
        own = self._gathered(lambda group: group.arguments_under(_without(shape, by), scales), by)
        return own | {"nominal": {by: self.family.nominal[by], **own.get("nominal", {})}}

    def arguments_named(self, names: Mapping[Hashable, Hashable]) -> dict[str, Any]:
        by = names.get(self.family.by, self.family.by)
        own = self._gathered(lambda group: group.arguments_named(names), by)
        common = BoundByFormula.arguments_named(self, names)
        return common | {name: own[name] for name in _PARAMETERS} | {"by": by}

    def _label_pairs(self, names: Mapping[Hashable, Hashable]) -> list[tuple[str, str]]:
        return self._first._label_pairs(names) + super()._label_pairs(names)


def _without(shape: TableShape, parent: Hashable) -> TableShape:
    return replace(shape, parents={p: states for p, states in shape.parents.items() if p != parent})


def _grouped(family: Any) -> dict[str, Any]:
    """Give the arguments that have an entry for each group, as lists or mappings of those."""
    return {
        name: given[family.by]
        for name in _PARAMETERS
        if isinstance(given := getattr(family, name), Mapping)
        and list(given) == [family.by]
        and isinstance(given[family.by], tuple | Mapping)
    }


def _of_group(family: Any, state: Hashable) -> Any:
    own = {name: given[state] for name, given in _grouped(family).items()}
    nominal = {parent: order for parent, order in family.nominal.items() if parent != family.by}
    return changed(family, by=None, nominal=nominal, fixed=(), priors=None, **own)
