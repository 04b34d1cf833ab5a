"""The terms of a regression: what each row of a table gives its slopes to multiply."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, pairwise, permutations, product
from typing import Any

from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.families.arguments import in_order, number
from pgmpy_hd.learning.parametric.vector import squeezed
from pgmpy_hd.tables.shape import TableShape

MAX_SLOPES = 2000  # each scoring step solves a system of this size, in about a second
_LEAST_RANGE = 1e-9  # relative to a term's size, which leaves its predictor seven digits
_MAX_RESPELLED = 5  # a longer product must list its factors as its label does


@dataclass(frozen=True)
class Factor:
    """A parent's value, or the 0-or-1 mark of one of its states."""

    parent: Hashable
    by_rank: tuple[float, ...]
    marked: tuple[Hashable, ...] = ()  # that state, if any
    is_real: bool = False  # if so, `by_rank` only gives the location and the unit of its values

    @property
    def label(self) -> str:
        return "=".join(map(str, (self.parent, *self.marked)))

    @property
    def avoids_zero(self) -> bool:
        """Whether its values stay more than a step from 0, unlike the codes 1, 2, 3."""
        values = sorted(set(self.by_rank))
        if self.is_real and values != [0, 1]:  # its mean is over half its sd
            return abs(values[0] + values[-1]) > (values[-1] - values[0]) / 2
        step = min((b - a for a, b in pairwise(values)), default=math.inf)
        return values[0] > step * (1 + 1e-9) or values[-1] < -step * (1 + 1e-9)


@dataclass(frozen=True)
class Term:
    """A product of factors, each of another parent."""

    factors: tuple[Factor, ...]

    @property
    def label(self) -> str:
        """Its name, which does not depend on the order of the parents."""
        return ":".join(sorted(factor.label for factor in self.factors))

    @property
    def key(self) -> Hashable:
        """Its key in a mapping of slopes."""
        first, *others = self.factors
        return self.label if others or first.marked else first.parent

    def spellings(self) -> list[str]:
        labels = [factor.label for factor in self.factors]
        if len(labels) > _MAX_RESPELLED:
            return [self.label]
        return [":".join(order) for order in permutations(labels)]


def terms_of(
    ranked: TableShape, values: Mapping[Hashable, Sequence[float]], order: object
) -> list[Term]:
    """List single parents first, then pairs, and so on. ``values`` go by rank."""
    if order == "full":
        order = max(1, len(ranked.parents))
    if isinstance(order, bool) or not isinstance(order, int) or order < 1:
        raise InputError(f'order must be a whole number from 1 up, or "full", not {shown(order)}')

    real = set(ranked.real_valued)

    def factors_of(parent: Hashable) -> list[Factor]:
        if parent in values:
            return [Factor(parent, tuple(values[parent]), is_real=parent in real)]
        states = ranked.parents[parent]
        return [
            Factor(parent, tuple(float(s == own) for s in states), (own,)) for own in states[1:]
        ]

    def products(by_parent: list[list[Factor]], most: int) -> Iterator[Term]:
        for size in range(1, min(most, len(by_parent)) + 1):
            for chosen in combinations(by_parent, size):
                yield from map(Term, product(*chosen))

    terms = list(islice(products(list(map(factors_of, ranked.parents)), order), MAX_SLOPES + 1))
    if len(terms) > MAX_SLOPES:
        raise InputError(f"it has more than {MAX_SLOPES:,} terms. Lower order, or use a free table")
    if len({squeezed(term.label) for term in terms}) < len(terms):
        raise InputError(f"two of its terms have one name, among {listed(t.label for t in terms)}")
    return terms


def middle(values: Sequence[float]) -> float:
    """Give a round number near the mean of a parent's values."""
    digits = 1 - math.floor(math.log10(max(values) - min(values) or 1))
    return float(round(math.fsum(values) / len(values), digits))


def too_far_out(terms: list[Term]) -> dict[Hashable, float]:
    """Give an origin for each factor of the terms that vary only in their last digits."""

    def relative_range(factor: Factor) -> float:
        low, high = min(factor.by_rank), max(factor.by_rank)
        return (high - low) / max(-low, high) if high > low else 1

    lost = [t for t in terms if math.prod(map(relative_range, t.factors)) < _LEAST_RANGE]
    return {f.parent: middle(f.by_rank) for t in lost for f in t.factors if not f.marked}


def with_parents_named(slopes: Any, names: Mapping[Hashable, Hashable]) -> Any:
    """Rename the parents in the keys of a mapping of slopes, or of one for each state."""
    by_text = {str(old): str(new) for old, new in names.items()}

    def renamed(key: Hashable) -> Hashable:
        if key in names or not isinstance(key, str):
            return names.get(key, key)
        factors = [factor.partition("=") for factor in key.split(":")]
        return ":".join(
            by_text.get(name.strip(), name) + is_ + state for name, is_, state in factors
        )

    if isinstance(slopes, tuple):
        return [with_parents_named(row, names) for row in slopes]
    if not isinstance(slopes, Mapping):
        return slopes
    return {
        key if isinstance(item, tuple | Mapping) else renamed(key): with_parents_named(item, names)
        for key, item in slopes.items()
    }


def by_term(value: Any, terms: list[Term]) -> list[float]:
    """Read a list of slopes, or a mapping from the terms."""
    if isinstance(value, Mapping):
        labels = {squeezed(name): term.label for term in terms for name in term.spellings()}
        named = {labels.get(squeezed(key), key): slope for key, slope in value.items()}
        value = named if len(named) == len(value) else value
    entries = in_order(value, [term.label for term in terms], "slopes", "terms")
    return [number(entry, "each slope") for entry in entries]
