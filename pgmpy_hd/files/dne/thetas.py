"""The parents' thetas, which Peanut reads from their ``levels``."""

import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping

from pgmpy_hd.files.dne.nodes import Numbers
from pgmpy_hd.learning.bound import BoundFamily
from pgmpy_hd.networks.meaning import Meaning

Levels = dict[Hashable, dict[Hashable, float]]  # by node and state


def peanut_levels(
    meanings: Mapping[Hashable, Meaning], thetas: Mapping[Hashable, Numbers]
) -> Levels:
    """Give the thetas that Peanut finds: a node's levels, or the middles of its bins if all end."""
    levels = {}
    for node, meaning in meanings.items():
        info = meaning.info
        numbers = info.values or thetas.get(node)
        if info.thresholds and all(map(math.isfinite, info.thresholds)):
            numbers = tuple(a / 2 + b / 2 for a, b in itertools.pairwise(info.thresholds))
        if numbers:
            levels[node] = dict(zip(info.states, numbers, strict=True))
    return levels


def thetas_in(bound: BoundFamily) -> Levels:
    return {parent: bound.thetas_of(parent) or {} for parent in bound.shape.parents}


def agreed_thetas(
    meanings: Mapping[Hashable, Meaning], children: Iterable[BoundFamily]
) -> dict[Hashable, Numbers]:
    """Give the thetas of each parent that has no levels of its own, if its children agree on them."""
    proposed = defaultdict(set)
    for child in children:
        for parent, thetas in thetas_in(child).items():
            info = meanings[parent].info
            if not (info.values or info.thresholds):
                proposed[parent].add(tuple(float(thetas[state]) for state in info.states))
    return {parent: thetas.pop() for parent, thetas in proposed.items() if len(thetas) == 1}
