"""What the findings of each case settle before anything is eliminated."""

from collections.abc import Iterable, Iterator

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import MISSING, Cases
from pgmpy_hd.networks.flat import FlatNetwork


def relevant_nodes(network: FlatNetwork, cases: Cases, targets: Iterable[int] = ()) -> Array:
    """Mark, as nodes by cases, the nodes with a finding or a target at or below them.

    The tables of the others sum to 1, so they are left out and the case does not count for them.
    """
    relevant = cases.codes != MISSING
    relevant[list(targets)] = True
    for node in reversed(network.order):
        for parent in network.scopes[node][:-1]:
            relevant[parent] |= relevant[node]
    return relevant


def unsettled_nodes(network: FlatNetwork, cases: Cases, targets: Iterable[int] = ()) -> Array:
    """Mark the nodes whose table has, in some case that counts for it, an unobserved variable."""
    gaps = cases.codes.min(axis=1, initial=0) < 0
    if not gaps.any():
        return gaps
    relevant = relevant_nodes(network, cases, targets)
    return np.array(
        [
            any(gaps[v] and (relevant[node] & (cases.codes[v] < 0)).any() for v in scope)
            for node, scope in enumerate(network.scopes)
        ]
    )


def observed_cells(
    network: FlatNetwork, cases: Cases
) -> Iterator[tuple[int, Array | slice, Array]]:
    """Yield each node, the cases that show it and all its parents, and their cells in its table."""
    gaps = cases.codes.min(axis=1, initial=0) < 0
    never = cases.codes.max(axis=1, initial=MISSING) < 0
    for node, scope in enumerate(network.scopes):
        if never[list(scope)].any():
            continue
        complete: Array | slice = slice(None)
        if with_gaps := [v for v in scope if gaps[v]]:
            complete = np.flatnonzero(cases.codes[with_gaps].min(axis=0) >= 0)
        # Narrow integers make this several times faster on large complete data.
        n_cells = int(network.offsets[node + 1] - network.offsets[node])
        narrow = np.min_scalar_type(-n_cells - 1)  # the least signed type that holds n_cells
        cells = cases.codes[scope[0], complete].astype(narrow)
        for variable in scope[1:]:
            cells *= narrow.type(network.cards[variable])
            cells += cases.codes[variable, complete].astype(narrow, copy=False)
        yield node, complete, cells


def observed_counts(network: FlatNetwork, cases: Cases) -> Array:
    """Count, table by table, the cases that show the node and all its parents."""
    counts = np.zeros(network.size)
    unweighted = bool((cases.weights == 1).all())
    for node, complete, cells in observed_cells(network, cases):
        table = counts[network.span(node)]
        table += np.bincount(cells, None if unweighted else cases.weights[complete], len(table))
    return counts
