"""A regression that is bound to a node: its terms, its formula, and what settles a trait's scale."""

import itertools
from collections.abc import Hashable, Mapping, Set
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from scipy.special import ndtr

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.families.arguments import by_parent, for_parents, keyed, number, reordered
from pgmpy_hd.families.bound import BoundByFormula
from pgmpy_hd.families.declared import names_in
from pgmpy_hd.families.parameter import Parameter
from pgmpy_hd.families.regression import formulas
from pgmpy_hd.families.regression.parameters import RegressionArguments
from pgmpy_hd.families.regression.scales import nominal_names, values_by_state, with_ranks
from pgmpy_hd.families.regression.terms import (
    Term,
    middle,
    terms_of,
    too_far_out,
    with_parents_named,
)
from pgmpy_hd.families.values import changed, frozen, with_keys
from pgmpy_hd.learning.parametric.bound import Trend
from pgmpy_hd.networks.order import Scales, sorted_by
from pgmpy_hd.tables.covariate_cpd import CovariateCPD
from pgmpy_hd.tables.covariate_shape import ANY_NUMBER, CovariateShape
from pgmpy_hd.tables.parametric_cpd import ParametricCPD
from pgmpy_hd.tables.shape import States, TableShape

_BY_PARENT = "thetas", "nominal", "origins"
_LEAST_GRID = 9  # points; fewer are classes in their own right
_MOST_BEYOND = 0.02  # of a trait: an sd of 2.6 on a grid from -6 to 6
_PLATEAU = 10  # in a formula's units: 30 on the logit
_SEPARATED = (
    "Estimates run off to infinity for {}: these terms predict a state without fail (separation). "
    "Drop the term or merge its states; or give the node a prior: experience, or "
    'priors={{"slopes": scipy.stats.norm(0, 2.5)}} in its family, without prior_type="none".'
)


class BoundRegression(BoundByFormula):
    needs_scale = True
    _shared = (*BoundByFormula._shared, "terms", "predictors")

    @classmethod
    def of(cls, family: Any, shape: TableShape, scales: Scales) -> Self:
        family, ranked = with_ranks(family, shape, scales)
        bound = cls(family, shape, ranked)
        if family.slopes is None and (origins := too_far_out(bound.terms)):
            return bound.measured_from(origins)
        return bound

    def measured_from(self, origins: Mapping[Hashable, float]) -> Self:
        family = changed(self.family, origins={**origins, **(self.family.origins or {})})
        return type(self)(family, self.shape, self.ranked)

    @staticmethod
    def aliased(family: Any, aliases: Mapping[Hashable, Hashable]) -> dict[str, Any]:
        arguments = {"slopes": with_parents_named(family.slopes, aliases)}
        if not isinstance(family.nominal, Mapping):
            names = nominal_names(family.nominal, aliases)
            arguments["nominal"] = [aliases.get(name, name) for name in names]
        return arguments

    @staticmethod
    def takes_number(family: Any, parent: Hashable) -> bool:
        by_state = [
            own for own in (family.nominal, family.thetas, family.sd) if isinstance(own, Mapping)
        ]
        named = [family.by, *itertools.chain(*by_state)]
        if not isinstance(family.nominal, Mapping):
            named += nominal_names(family.nominal, [parent])
        return parent not in named

    @property
    def cpd_type(self) -> type[ParametricCPD]:
        return CovariateCPD if self.shape.real_valued else ParametricCPD

    def thetas_of(self, parent: Hashable) -> dict[Hashable, float] | None:
        if parent in self.family.nominal:
            return None
        return values_by_state(self.family.thetas, self.shape, parent)

    def _by_rank(self, node: Hashable) -> tuple[float, ...]:
        if self.shape.parents.get(node) == ANY_NUMBER:
            return cast(CovariateShape, self.shape).spread(node)
        values = self.thetas_of(node)
        return tuple(values[state] for state in self.ranked.scope[node]) if values else ()

    @cached_property
    def _origins(self) -> dict[Hashable, float]:
        given = by_parent(self.family.origins, self.ranked, "origins")
        return {parent: number(origin, "each origin") for parent, origin in given.items()}

    @cached_property
    def terms(self) -> list[Term]:
        values = {parent: v for parent in self.ranked.parents if (v := self._by_rank(parent))}
        for parent, origin in self._origins.items():
            if parent not in values:
                raise InputError(f"origins names {shown(parent)}, which has no values")
            values[parent] = tuple(value - origin for value in values[parent])
        return terms_of(self.ranked, values, self.family.order)

    @cached_property
    def given(self) -> RegressionArguments:
        grid = self._by_rank(self.shape.variable) if self.family.link == "normal" else None
        usual = formulas.usual_normal(grid) if grid else (0.0, 1.0)
        return RegressionArguments(self.family, self.shape, self.ranked, self.terms, *usual)

    @cached_property
    def declared(self) -> Mapping[str, Parameter]:
        return self.given.parameters()

    @cached_property
    def predictors(self) -> formulas.Predictors:
        parents, n_slopes = list(self.ranked.parents), np.size(self.declared["slopes"].value)
        n_predictors = len(self.given.entered)
        places = np.arange(n_slopes).reshape(np.shape(self.declared["slopes"].value))
        slopes = np.broadcast_to(places, (n_predictors, len(self.terms))).tolist()
        intercepts = tuple(range(n_slopes, n_slopes + n_predictors))
        products = [[(parents.index(f.parent), f.by_rank) for f in t.factors] for t in self.terms]
        rows, columns = getattr(self.shape, "rows", None), getattr(self.shape, "columns", {})
        real = [(parents.index(p), at, self._origins.get(p, 0.0)) for p, at in columns.items()]
        return formulas.Predictors(
            tuple(map(tuple, products)),
            tuple(map(tuple, slopes)),
            intercepts if self.given.by_state else intercepts[::-1],
            rows,
            frozenset(real),
        )

    @cached_property
    def formula(self) -> formulas.RegressionFormula:
        link, predictors = self.family.link, self.predictors
        if link == "normal":
            sd_parent = next(map(list(self.ranked.parents).index, self.given.sd_parent), None)
            return formulas.NormalOnGrid(predictors, self._by_rank(self.shape.variable), sd_parent)
        if any(asymptotes := [name in self.declared for name in ("guess", "slip")]):
            return formulas.BetweenAsymptotes(predictors, *asymptotes)
        if len(self.ranked.states) == 2:
            return formulas.Logistic(predictors)
        if link == "graded_response":
            return formulas.Graded(predictors)
        return formulas.Softmax(predictors, adjacent=link == "partial_credit")

    def as_given(self, estimates: dict[str, Any]) -> dict[str, Any]:
        return self.given.as_given(estimates)

    def pins(self, parent: Hashable, loosely: bool) -> set[str]:
        on_it = [any(f.parent == parent for f in term.factors) for term in self.terms]
        slopes = self.predictors.positions[:, :-1][:, on_it].ravel()
        parts = {
            "origin": self.predictors.intercepts,
            "unit": slopes[self.vector.values[slopes] != 0],
        }
        return {part for part, places in parts.items() if self.is_pinned(places, loosely)}

    def pins_itself(self) -> set[str]:
        slopes = [i for i in self.places_of("slopes") if self.terms and self.vector.values[i]]
        parts = {"origin": self.predictors.intercepts, "unit": [*self.places_of("sd"), *slopes]}
        return {part for part, places in parts.items() if self.is_pinned(places, loosely=True)}

    @property
    def grid(self) -> tuple[float, ...]:
        is_trait = self.family.link == "normal" and len(self.shape.states) >= _LEAST_GRID
        return self._by_rank(self.shape.variable) if is_trait else ()

    def identified(self, parts: Set[str], may_shift: bool) -> Self:
        first = {"origin": self.predictors.intercepts[0], "unit": self.places_of("sd")[0]}
        labels = [self.vector.labels[first[part]] for part in sorted(parts - self.pins_itself())]
        family = changed(self.family, fixed=[*names_in(self.family.fixed), *labels])
        bound = type(self)(family, self.shape, self.ranked)
        if not may_shift or self.family.order != 1 or "origin" not in bound.pins_itself():
            return bound
        # The origin is a convention. At an age of 0 it would put all who have an age off the grid.
        movable = self.vector.transform.movable[self.predictors.positions[0, :-1]]
        factors = [term.factors[0] for term in itertools.compress(self.terms, movable)]
        origins = {f.parent: middle(f.by_rank) for f in factors if f.avoids_zero}
        return bound.measured_from(origins) if origins else bound

    def check_grid(self, counts: Array) -> None:
        formula, grid = cast(formulas.NormalOnGrid, self.formula), self.grid
        means, sds = formula.normals(self.vector.values, self.ranked.ranks)
        low, high = 1.5 * grid[0] - grid[1] / 2, 1.5 * grid[-1] - grid[-2] / 2
        weights = self.to_ranked(counts).sum(axis=1)
        beyond = weights @ (ndtr((low - means) / sds) + ndtr((means - high) / sds)) / weights.sum()
        if beyond > _MOST_BEYOND:
            reach = [(means + 4 * sign * sds)[weights > 0] for sign in (-1, 1)]
            low, high = np.floor(min(low, *reach[0])), np.ceil(max(high, *reach[1]))
            raise self.error(
                f"{beyond:.0%} of the fitted trait lies beyond its grid, which ends at {grid[0]:g} "
                f"and {grid[-1]:g}. Give it the states numpy.linspace({low:g}, {high:g}, "
                f"{round((high - low) / np.ptp(grid) * (len(grid) - 1)) + 1})"
            )

    def off_plateaus(self, values: Array) -> Array:
        formula, predictors, movable = self.formula, self.predictors, self.vector.transform.movable
        (means, sds), values = predictors.moments, values.copy()
        slopes, intercepts = predictors.positions[:, :-1], predictors.positions[:, -1]
        steep = (np.abs(values[slopes]) * sds > _PLATEAU * formula.unit) & movable[slopes]
        values[slopes[steep]] = self.vector.defaults[slopes[steep]]
        excess = values[slopes] @ means + values[intercepts] - formula.centre
        if np.abs(excess).min() > _PLATEAU * formula.unit:
            values[intercepts] = self.vector.defaults[intercepts] - values[slopes] @ means
        return values

    def check(self) -> None:
        if lost := too_far_out(self.terms):
            raise InputError(
                f"its terms lie too far from 0 for the digits of a float. Add origins={lost}"
            )
        if getattr(self.shape, "rows", None):  # the arguments are as sound in any other row
            type(self)(self.family, self.shape.bare, self.ranked.bare).check()
        else:
            super().check()

    def says_the_same(self, other: Self) -> bool:
        if not self.shape.real_valued:
            return super().says_the_same(other)
        mine, theirs = (dict(zip(b.labels, b.vector.values, strict=True)) for b in (self, other))
        return mine == theirs

    def separation_cause(self, running: dict[str, float], experienced: bool) -> str | None:
        if any(label.startswith("slopes") for label in running):
            return _SEPARATED
        return super().separation_cause(running, experienced)

    def check_tie(self, first: Self) -> None:
        if len({(getattr(b.shape, "rows", None), b._columns) for b in (self, first)}) > 1:
            raise self.error(
                f"it is tied to {shown(first.shape.variable)}, which has other real-valued "
                "covariates. Share their parameters by a Law with sd=0"
            )
        pairs = zip(self.ranked.parents.items(), first.ranked.parents.values(), strict=False)
        for (parent, states), theirs in pairs:
            if parent in self.family.nominal and states != theirs and set(states) == set(theirs):
                raise self.error(
                    f"it is tied to {shown(first.shape.variable)}, whose parent has the states of "
                    f"{shown(parent)} in another order. Add nominal={{{shown(parent)}: "
                    f"[{listed(theirs)}]}}"
                )

    @property
    def _columns(self) -> tuple[int | None, ...]:
        return tuple(map(getattr(self.shape, "columns", {}).get, self.shape.real_valued))

    def trend(self, values: Array, parent: Hashable) -> Trend | None:
        own = [i for i, t in enumerate(self.terms) if [f.parent for f in t.factors] == [parent]]
        if len(own) != 1:  # three classes or more have no direction
            return None
        places = {slopes[own[0]] for slopes in self.predictors.slopes}
        return Trend(float(values[list(places)].sum()), self.ranked.parents[parent])

    def turned(self, values: Array, nodes: set[Hashable]) -> Array:
        positions = self.predictors.positions
        coefficients = values[positions]  # by predictor: the slopes, and then the intercept
        columns = {term.factors: column for column, term in enumerate(self.terms)} | {(): -1}
        for node in nodes:
            for column, term in enumerate(self.terms):
                for factor in (f for f in term.factors if f.parent == node):
                    # x becomes (lowest + highest) - x.
                    rest = columns[tuple(f for f in term.factors if f is not factor)]
                    ends = factor.by_rank[0] + factor.by_rank[-1]
                    coefficients[:, rest] += ends * coefficients[:, column]
                    coefficients[:, column] *= -1
        if self.shape.variable in nodes:
            coefficients = -coefficients[::-1]
            if self.family.link == "normal":
                grid = self._by_rank(self.shape.variable)
                coefficients[:, -1] += grid[0] + grid[-1]
        turned = values.copy()
        turned[positions] = coefficients
        return turned

    def known_orders(self) -> dict[Hashable, States]:
        orders = {} if self.family.link == "nominal" else {self.shape.variable: self.ranked.states}
        for parent, states in self.ranked.parents.items():
            values = () if states == ANY_NUMBER else self._by_rank(parent)
            if values and (order := sorted_by(states, values)):
                orders[parent] = order
        return orders

    def as_mappings(self) -> dict[str, Any]:
        keys, slopes = [term.key for term in self.terms], self.declared["slopes"].value
        if self.given.by_state:
            return {"slopes": [keyed(tuple(row), keys) for row in slopes]}
        return {"slopes": keyed(tuple(slopes), keys)}

    def arguments_for(self, shape: TableShape) -> dict[str, Any]:
        arguments: dict[str, Any] = {
            name: {n: reordered(v, self.shape.scope[n], shape.scope[n]) for n, v in given.items()}
            for name in ("thetas", "sd")
            if isinstance(given := getattr(self.family, name), Mapping)
        }
        if self.family.slopes is None or self.given.shares_slope:
            return arguments
        terms = self.of(changed(self.family, **arguments), shape, Scales()).terms
        places = {term.label: place for place, term in enumerate(self.terms)}
        slopes = np.array(self.declared["slopes"].value)[..., [places[t.label] for t in terms]]
        return arguments | {"slopes": self.given.slopes_as_given(slopes, terms)}

    def arguments_under(self, shape: TableShape, scales: Scales) -> dict[str, Any]:
        arguments = super().arguments_under(shape, scales)
        if any(parent not in shape.parents for parent in self.given.sd_parent):
            arguments["sd"] = float(np.mean(self.declared["sd"].value))
        bare = self.of(changed(self.family, **arguments, slopes=None), shape, scales)
        arguments["origins"] = bare.family.origins or None
        if self.given.shares_slope and len(bare.terms) <= len(self.terms):
            return arguments
        old, new = ([term.label for term in bound.terms] for bound in (self, bare))
        slopes = np.asarray(self.declared["slopes"].value)
        rows = [
            for_parents(frozen(row), old, new, 0.0)
            for row in (slopes if slopes.ndim > 1 else [slopes])
        ]
        slopes = np.array(rows if self.given.by_state else rows[0])
        return arguments | {"slopes": self.given.slopes_as_given(slopes, bare.terms)}

    def arguments_named(self, names: Mapping[Hashable, Hashable]) -> dict[str, Any]:
        arguments = super().arguments_named(names)
        if self.family.slopes is None or self.given.shares_slope:
            return arguments
        renamed = {n: with_keys(getattr(self.family, n), names) for n in _BY_PARENT}
        family = changed(self.family, **renamed)
        terms = type(self)(family, self.shape.renamed(names), self.ranked.renamed(names)).terms
        slopes = np.array(self.declared["slopes"].value)
        return arguments | {"slopes": self.given.slopes_as_given(slopes, terms)}
