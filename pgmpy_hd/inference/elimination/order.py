"""The order of elimination, by weighted min-fill (Kjaerulff 1990), and the tree of buckets."""

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, Generic, Protocol, Self, TypeVar

from pgmpy_hd.arrays import Array

_MAX_CELLS = 2.0**60  # a table of this size could never be built


def min_fill(
    scopes: Iterable[tuple[int, ...]],
    cards: Array,
    unobserved: Array,
    max_cells: float = _MAX_CELLS,
) -> Iterator[tuple[int, set[int]]]:
    """Yield each variable with its neighbours: next is the one whose fill-in edges weigh least.

    One order serves all cases. An edge (a, b) weighs size[a] size[b], where size = 1 + unobserved
    (cards - 1), and ``unobserved`` is each variable's share of the cases that leave it so; one with
    a share of 0 takes no part. A variable waits, unscored, while it has too many neighbours for a
    table of ``max_cells``, since scoring is quadratic in them.
    """
    hub_degree = math.log2(max(max_cells, 1))
    sizes = (1 + unobserved * (cards - 1)).tolist()  # a node's mean extent in a table
    neighbours: dict[int, set[int]] = {v: set() for v, share in enumerate(unobserved) if share > 0}
    for scope in scopes:
        members = {v for v in scope if v in neighbours}
        for v in members:
            neighbours[v] |= members - {v}

    def score(v: int) -> tuple[float, float, int]:
        near = neighbours[v]
        if len(near) > hub_degree:
            return math.inf, len(near), v
        pairs = itertools.combinations(sorted(near), 2)
        fill = sum(sizes[a] * sizes[b] for a, b in pairs if b not in neighbours[a])
        return fill, math.prod(sizes[a] for a in near), v

    scores = {v: score(v) for v in neighbours}
    heap = sorted(scores.values())
    while heap:
        best = heapq.heappop(heap)
        _, _, v = best
        if scores.get(v) != best:  # outdated by a later score
            continue
        del scores[v]
        near = neighbours.pop(v)
        yield v, near
        changed = set(near)
        for a in near:
            neighbours[a].discard(v)
            for b in near - neighbours[a] - {a}:
                changed |= neighbours[a] & neighbours[b]
                neighbours[a].add(b)
        for a in changed - {v}:
            scores[a] = score(a)
            heapq.heappush(heap, scores[a])


class Factor(Protocol):
    """A table, a finding or a message."""

    def by_first_variable(self) -> Iterable[tuple[Hashable, Self]]:
        """Pair it with the first of its variables in the order; in parts, if cases differ in that."""


AnyFactor = TypeVar("AnyFactor", bound=Factor)


class BucketTree(Generic[AnyFactor]):
    """Each factor waits in the bucket of its first variable. A bucket's message is added in turn."""

    def __init__(self, order: Iterable[Hashable]) -> None:
        self._order, self._buckets = order, defaultdict[Hashable, list[AnyFactor]](list)

    def add(self, *factors: AnyFactor) -> None:
        for factor in factors:
            for variable, part in factor.by_first_variable():
                self._buckets[variable].append(part)

    def __iter__(self) -> Iterator[tuple[Any, list[AnyFactor]]]:
        yield from ((v, self._buckets.pop(v)) for v in self._order if v in self._buckets)
        assert not self._buckets, "the order lacks a variable"
