"""What the findings settle before anything is eliminated: barren nodes (Shachter 1986), and counts.

A node is *relevant* to a case if it has a finding or a target at or below it. The tables of the
others, which are barren, sum to 1: they are left out, and the case does not count for them.
"""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
from scipy import sparse

from pgmpy_hd.arrays import Array, slabs
from pgmpy_hd.cases.coded import Cases
from pgmpy_hd.cases.masks import Mask
from pgmpy_hd.networks.flat import FlatNetwork

_FEW_CELLS = 12  # a pass for each of so many is quicker than one that counts them all
_RUN = 2**16  # cases at a time in the search for unsettled tables, which the first run mostly ends
_SAMPLE = 200


class Graph(Protocol):
    """A `FlatNetwork`, or its `Factors`."""

    order: list[int]  # parents first
    children: list[list[int]]


def sample_of(cases: Cases) -> Cases:
    """Give a few cases, evenly spaced, which tell how often each node is relevant."""
    return cases.take(np.linspace(0, len(cases) - 1, min(len(cases), _SAMPLE), dtype=int)).dense()


def relevant_nodes(graph: Graph, cases: Cases, targets: Sequence[int] = ()) -> Mask:
    """Mark the relevant nodes of each case."""
    relevant = cases.mask()
    relevant.fill(targets)
    for node in reversed(graph.order):
        if children := graph.children[node]:
            relevant.gather(node, children)
    return relevant


def ever_relevant(graph: Graph, cases: Cases, targets: Sequence[int] = ()) -> Array:
    """Mark the nodes that are relevant in at least one case."""
    marks = cases.has_finding().tolist()
    for node in targets:
        marks[node] = True
    for node in reversed(graph.order):
        marks[node] = marks[node] or any(marks[child] for child in graph.children[node])
    return np.array(marks)


def unsettled_nodes(network: FlatNetwork, cases: Cases, targets: Sequence[int] = ()) -> Array:
    """Mark the tables that have an unobserved variable in some case that counts for them."""
    unsettled, doubtful = np.zeros(len(network.nodes), dtype=bool), {}
    unsettled[list(network.gates)] = len(cases) > 0
    if min(n_observed := cases.n_observed().tolist(), default=0) == len(cases):
        return unsettled
    for node in np.flatnonzero(~unsettled & ever_relevant(network, cases, targets)).tolist():
        with_gaps = [v for v in network.scopes[node] if n_observed[v] < len(cases)]
        if not all(n_observed[v] for v in with_gaps):
            unsettled[node] = True
        elif with_gaps:
            doubtful[node] = with_gaps
    for run in slabs(len(cases), 1, _RUN):
        if not (nodes := [node for node in doubtful if not unsettled[node]]):
            break
        relevant = relevant_nodes(network, slab := cases.take(run), targets)
        for node in nodes:
            unsettled[node] = any(
                (relevant[node] & (slab.of_node(v) < 0)).any() for v in doubtful[node]
            )
    return unsettled


def observed_cells(
    network: FlatNetwork, cases: Cases
) -> Iterator[tuple[int, Array | slice, Array]]:
    """Yield each node, the cases that show it and all its parents, and their cells in its table."""
    n_observed = cases.n_observed().tolist()
    for node, scope in enumerate(network.scopes):
        if node in network.gates or not all(n_observed[v] for v in scope):
            continue
        codes = {v: cases.of_node(v) for v in scope}
        complete: Array | slice = slice(None)
        if with_gaps := [codes[v] for v in scope if n_observed[v] < len(cases)]:
            complete = np.flatnonzero(np.min(with_gaps, axis=0) >= 0)
        # Narrow integers make this several times faster on large complete data.
        n_cells = int(network.offsets[node + 1] - network.offsets[node])
        narrow = np.min_scalar_type(-n_cells - 1)  # the least signed type that holds n_cells
        cells = codes[scope[0]][complete].astype(narrow)
        for variable in scope[1:]:
            cells *= narrow.type(network.cards[variable])
            cells += codes[variable][complete].astype(narrow, copy=False)
        yield node, complete, cells


def observed_matrix(network: FlatNetwork, cases: Cases) -> sparse.csr_array:
    """Give cases by cells: 1 where a case shows a node and all its parents."""
    everyone = np.arange(len(cases), dtype=np.int32)
    rows, columns = [everyone[:0]], [everyone[:0]]
    for node, complete, cells in observed_cells(network, cases):
        rows.append(everyone[complete])
        columns.append(cells.astype(np.int32) + int(network.offsets[node]))
    entries = np.concatenate(rows), np.concatenate(columns)
    return sparse.csr_array((np.ones(len(entries[0])), entries), (len(cases), network.size))


def observed_counts(network: FlatNetwork, cases: Cases) -> Array:
    """Count, table by table, the cases that show the node and all its parents."""
    counts = np.zeros(network.size)
    unweighted = bool((cases.weights == 1).all())
    for node, complete, cells in observed_cells(network, cases):
        table = counts[network.span(node)]
        if unweighted:
            table += _frequencies(cells, len(table))
        else:
            table += np.bincount(cells, cases.weights[complete], len(table))
    return counts


def _frequencies(cells: Array, n_cells: int) -> Array:
    """Do what `np.bincount` does, two to seven times as fast for a small table and many cases."""
    if n_cells <= min(_FEW_CELLS, len(cells) // 1000):
        return np.array([np.count_nonzero(cells == cell) for cell in range(n_cells)])
    if cells.itemsize > 1 or len(cells) <= 2**16:
        return np.bincount(cells, minlength=n_cells)
    # Two neighbours are counted as one number of two bytes.
    pairs, odd = np.split(cells, [len(cells) // 2 * 2])
    both = np.bincount(pairs.view(np.int16), minlength=256 * n_cells).reshape(-1, 256)
    return both.sum(axis=1) + both.sum(axis=0)[:n_cells] + np.bincount(odd, minlength=n_cells)
