"""Binding a family to a node: settling its orders, and reading its arguments as a vector."""

import dataclasses
import warnings
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from pgmpy_hd.arrays import Array, spans_of
from pgmpy_hd.errors import InputError, listed
from pgmpy_hd.families.arguments import for_parents, keyed, like, reordered
from pgmpy_hd.families.declared import as_floats, names_in, parameter_vector
from pgmpy_hd.families.parameter import Parameter
from pgmpy_hd.families.values import changed, frozen, with_keys
from pgmpy_hd.learning.bound import BoundFamily
from pgmpy_hd.learning.parametric.block import ParametricBlock
from pgmpy_hd.learning.parametric.bound import BoundParametric
from pgmpy_hd.learning.parametric.vector import ParameterVector, squeezed
from pgmpy_hd.networks.order import Scales, ranked_shape, scales_of
from pgmpy_hd.tables.parametric_cpd import ParametricCPD, bound_of, parametric_cpd
from pgmpy_hd.tables.shape import States, TableShape
from pgmpy_hd.tables.tabular import checked_rows, rows_of

_KEYED_BY_PARENT = "thresholds", "distributions", "thetas", "nominal", "origins"
_MANY_CASES = 1e6  # beside which no default prior counts


class BoundByLabel(BoundFamily):
    """A bound family whose `Family` remembers the order of the states in ``highest_first``."""

    # The cached properties that `for_like_node` hands on. None may depend on the node's own name.
    _shared: ClassVar[tuple[str, ...]] = ("cells",)

    @property
    def over_parents(self) -> tuple[str, ...]:
        """The arguments that may be lists over the parents."""
        return ()

    @classmethod
    def of(cls, family: Any, shape: TableShape, scales: Scales) -> Self:
        """Settle the order of all states. The arguments are read only when they are needed."""
        family = cls.with_levels(family, shape, scales)
        listed = shape
        if family.parent_order and set(family.parent_order) == set(shape.parents):
            parents = {parent: shape.parents[parent] for parent in family.parent_order}
            listed = dataclasses.replace(shape, parents=parents)
        needless = cls.unordered(family, listed)
        known = scales if family.ordered else Scales(listed.scope)
        ranked = ranked_shape(listed, frozen(family.highest_first), known, needless)
        remembered = scales_of(ranked, needless if family.ordered else set())
        return cls(changed(family, highest_first=remembered), shape, ranked)

    @staticmethod
    def with_levels(family: Any, shape: TableShape, scales: Scales) -> Any:
        """Give the family with what it uses of the values of its parents' states."""
        return family

    @staticmethod
    def unordered(family: Any, shape: TableShape) -> set[Hashable]:
        """Give the nodes whose order does not matter."""
        return set() if family.ordered else set(shape.scope)

    @staticmethod
    def takes_number(family: Any, parent: Hashable) -> bool:
        """Say whether this parent may be a real-valued covariate."""
        return False

    @classmethod
    def check_real_valued(cls, family: Any, shape: TableShape) -> None:
        if wrong := [p for p in shape.real_valued if not cls.takes_number(family, p)]:
            raise InputError(f"it needs states for {listed(wrong)}, which may be any number")

    @staticmethod
    def aliased(family: Any, aliases: Mapping[Hashable, Hashable]) -> dict[str, Any]:
        """Give the arguments that call nodes by their aliases elsewhere than in keys, restated."""
        return {}

    def check(self) -> None:
        """Raise an InputError unless the arguments suit the node."""

    def arguments_for(self, shape: TableShape) -> dict[str, Any]:
        """Give the arguments that must be restated for another order of parents and states."""
        return {
            name: reordered(getattr(self.family, name), self.shape.parents, shape.parents)
            for name in self.over_parents
        }

    def by_parent_name(self) -> str:
        return ", ".join(f"{name}={value!r}" for name, value in self.as_mappings().items())

    def as_mappings(self) -> dict[str, Any]:
        """Give the arguments that are lists over the parents, as mappings by parent."""
        lists = {name: getattr(self.family, name) for name in self.over_parents}
        return {n: keyed(v, self.shape.parents) for n, v in lists.items() if isinstance(v, tuple)}

    def relaid(self, shape: TableShape) -> Self:
        return self.of(changed(self.family, **self.arguments_for(shape)), shape, Scales())

    def with_parents(self, shape: TableShape, scales: Scales) -> Self:
        """Give the family with more parents, which do nothing yet, or with fewer."""
        family = changed(self.family, fixed=(), priors=None)
        try:
            bare = type(self)(family, self.shape, self.ranked)
            family = changed(family, **bare.arguments_under(shape, scales))
            self.check_real_valued(family, shape)
            bound = self._held_alike(family._bound_as.of(family, shape, scales))
            bound.check()
        except (ValueError, LookupError) as error:  # a user's code may count on its parents
            cause = str(error)
            if "highest_first=" in cause:
                cause = (
                    f"{cause.partition(' Add ')[0]} Say so with net.set_info(parent, values=...)"
                )
            raise self.error(cause) from error
        return bound

    def arguments_under(self, shape: TableShape, scales: Scales) -> dict[str, Any]:
        """Give the arguments that must be restated for more parents, or for fewer."""
        lost = self.shape.parents.keys() - shape.parents.keys()
        given = {name: getattr(self.family, name, None) for name in _KEYED_BY_PARENT}
        arguments: dict[str, Any] = {
            name: {node: item for node, item in value.items() if node not in lost}
            for name, value in given.items()
            if isinstance(value, Mapping)
        }
        if self.family.parent_order:
            order = dict.fromkeys([*self.ranked.parents, *shape.parents])
            arguments["parent_order"] = [parent for parent in order if parent in shape.parents]
        return arguments

    def _held_alike(self, other: Any) -> Self:
        """Give the other family, with this one's fixed values and priors."""
        bound: Self = other
        return bound

    def keeping(self, rows: Array) -> ParametricCPD | None:
        """Give the table, if the family has these rows."""
        return parametric_cpd(self, rows)

    def nearest(self, counts: Array) -> ParametricCPD:
        """Give the family's table under which these counts are likeliest."""
        return self.cpd(counts * (_MANY_CASES / counts.sum()))

    def rebound(self, shape: TableShape) -> Self:
        return self.of(self.family, shape, Scales())

    def renamed(self, names: Mapping[Hashable, Hashable]) -> Self:
        names = {node: names.get(node, node) for node in self.shape.scope}
        family = changed(self.family, **self.arguments_named(names))
        return type(self)(family, self.shape.renamed(names), self.ranked.renamed(names))

    def for_like_node(self, shape: TableShape) -> Self:
        """Bind to a node that differs only in its name, and share what has been worked out."""
        ranked = dataclasses.replace(self.ranked, variable=shape.variable)
        twin = type(self)(self.family, shape, ranked)
        vars(twin).update({name: getattr(self, name) for name in self._shared})
        return twin

    def arguments_named(self, names: Mapping[Hashable, Hashable]) -> dict[str, Any]:
        """Give the arguments that must be restated when each node of the table gets a new name."""
        arguments = {name: with_keys(given, names) for name, given in vars(self.family).items()}
        if self.family.parent_order:
            arguments["parent_order"] = list(map(names.get, self.ranked.parents))
        return arguments

    def read_as(self, spellings: list[dict[Hashable, Hashable]]) -> Self:
        """Understand labels in which the nodes go by other names. Each spelling names them all."""
        return self

    def known_orders(self) -> dict[Hashable, States]:
        needless = self.unordered(self.family, self.ranked)
        return {node: states for node, states in self.ranked.scope.items() if node not in needless}


class BoundByFormula(BoundByLabel, BoundParametric):
    """A bound family with the parameters that `Family.parameters` declares."""

    kind = ParametricBlock
    _shared: ClassVar[tuple[str, ...]] = ("cells", "declared", "vector", "formula", "_places")

    @cached_property
    def declared(self) -> Mapping[str, Parameter]:
        return self.family.parameters(self.ranked)

    @cached_property
    def vector(self) -> ParameterVector:
        return parameter_vector(self.declared, self.family.fixed, self.family.priors)

    @cached_property
    def _places(self) -> dict[str, tuple[slice, tuple[int, ...]]]:
        starts = {name: as_floats(p.value, name) for name, p in self.declared.items()}
        spans = spans_of([start.size for start in starts.values()])
        return {name: (span, starts[name].shape) for name, span in zip(starts, spans, strict=True)}

    def arguments(self, values: Array) -> dict[str, Any]:
        """Cut a vector into numbers and arrays, shaped like the declared parameters."""
        return {
            name: values[span].reshape(shape) if shape else float(values[span.start])
            for name, (span, shape) in self._places.items()
        }

    def as_given(self, estimates: dict[str, Any]) -> dict[str, Any]:
        """Put such arguments in the forms in which the family takes them."""
        return estimates | {
            name: like(getattr(self.family, name), self.ranked.parents, estimates[name])
            for name in self.over_parents
        }

    def check(self) -> None:
        checked_rows(self.shape, self.rows(self.vector.values))

    def with_values(self, values: Array) -> Self:
        family = changed(self.family, **self.as_given(self.arguments(values)))
        return type(self)(family, self.shape, self.ranked)

    def arguments_named(self, names: Mapping[Hashable, Hashable]) -> dict[str, Any]:
        arguments = super().arguments_named(names)
        if not self.family.fixed and not self.family.priors:
            return arguments
        return arguments | self._with_labels(self._label_pairs(names))

    def read_as(self, spellings: list[dict[Hashable, Hashable]]) -> Self:
        if not spellings or not (self.family.fixed or self.family.priors):
            return self
        pairs = []
        for names in spellings:
            with suppress(LookupError):  # a user's code may look for a parent by its own name
                pairs += [(alias, own) for own, alias in self._label_pairs(names)]
        family = changed(self.family, **self._with_labels(pairs))
        return type(self)(family, self.shape, self.ranked)

    def _label_pairs(self, names: Mapping[Hashable, Hashable]) -> list[tuple[str, str]]:
        """Pair each label, such as ln_alphas[Skill], with what it is under new names for the nodes."""
        bare = changed(self.family, fixed=(), priors=None)
        own = type(self)(bare, self.shape, self.ranked)
        family = changed(bare, **own.arguments_named(names))
        twin = type(self)(family, self.shape.renamed(names), self.ranked.renamed(names))
        return list(zip(own.vector.labels, twin.vector.labels, strict=True))

    def _with_labels(self, pairs: list[tuple[str, str]]) -> dict[str, Any]:
        labels = {squeezed(old): new for old, new in pairs}
        fixed, priors = names_in(self.family.fixed), self.family.priors
        if isinstance(priors, Mapping):
            priors = {labels.get(squeezed(name), name): priors[name] for name in priors}
        return {"fixed": [labels.get(squeezed(name), name) for name in fixed], "priors": priors}

    @property
    def idle(self) -> float | None:
        """The entry in `over_parents` with which a parent does nothing, if there is one."""
        return None

    def arguments_under(self, shape: TableShape, scales: Scales) -> dict[str, Any]:
        arguments = super().arguments_under(shape, scales)
        for name in self.over_parents:
            if self.idle is None and len(shape.parents) > len(self.shape.parents):
                raise InputError("it has no value at which a new parent does nothing")
            given = getattr(self.family, name)
            value = frozen(self.declared[name].value) if given is None else given
            arguments[name] = for_parents(value, self.ranked.parents, shape.parents, self.idle)
        return arguments

    def _held_alike(self, other: Any) -> Self:
        """A name that is left without a value is dropped. A new parameter is never fixed."""
        old, new, fixed = self.vector, other.vector, list[object]()
        for name in names_in(self.family.fixed):
            before = [old.labels[place] for place in old.places_called(name, {})]
            after = [new.labels[place] for place in new.places_called(name, {})]
            if len(after) > len(before):  # a shared number has become the first of a list
                fixed += [label for label in after if label in before] or after[: len(before)]
            elif after:
                fixed.append(name)
        priors = {n: p for n, p in (self.family.priors or {}).items() if new.places_called(n, {})}
        family = changed(other.family, fixed=fixed, priors=priors or None)
        bound: Self = type(other)(family, other.shape, other.ranked)
        return bound

    def keeping(self, rows: Array) -> ParametricCPD | None:
        cpd = self.cpd()
        return cpd if np.allclose(rows_of(cpd), rows, rtol=0, atol=1e-9) else None

    def nearest(self, counts: Array) -> ParametricCPD:
        vector = self.vector
        held = [label for i, label in enumerate(vector.labels) if self.is_pinned([i], False)]
        plain = self.holding(held)
        # Fixed values may rule the counts out, as a leak of 0 does. The others then stay as they are.
        with suppress(InputError), warnings.catch_warnings(action="ignore"):
            fitted = plain.fit_counts(plain.cpd(), counts * (_MANY_CASES / counts.sum()))
            return self.with_values(bound_of(fitted).vector.values).cpd()
        return self.cpd()

    def is_pinned(self, places: Iterable[int], loosely: bool) -> bool:
        """Say whether any of these values is fixed or, ``loosely``, has a prior."""
        movable, priors = self.vector.transform.movable, self.vector.priors
        return any(not movable[i] or (loosely and priors[i]) for i in places)

    def places_of(self, argument: str) -> range:
        span = self._places[argument][0] if argument in self._places else slice(0, 0)
        return range(span.start, span.stop)

    def holding(self, labels: list[str]) -> Self:
        return type(self)(changed(self.family, fixed=labels, priors=None), self.shape, self.ranked)

    def cpd(self, stored: Array | None = None) -> ParametricCPD:
        return parametric_cpd(self.with_values(self.vector.values), self.rows(self.vector.values))
