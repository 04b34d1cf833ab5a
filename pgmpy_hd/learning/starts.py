"""Where EM starts. A start that is symmetric in a latent node's states would never leave them so."""

from collections.abc import Iterator

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.learning.parameters import Parameters
from pgmpy_hd.networks.flat import FlatNetwork

AUTO_STARTS = 10


def symmetric_cells(
    network: FlatNetwork, variables: list[list[int]], tables: Array, has_finding: Array
) -> Array:
    """Mark the cells under those states of latent nodes that nothing tells apart."""
    variable_of = {node: variable for variable in variables for node in variable}
    informed, waiting = has_finding.copy(), np.flatnonzero(has_finding).tolist()
    while waiting:
        for parent in network.scopes[waiting.pop()][:-1]:
            if not informed[parent]:
                informed[variable_of[parent]] = True
                waiting += variable_of[parent]
    cells = np.zeros(network.size, dtype=bool)
    for node in np.flatnonzero(informed & ~has_finding).tolist():
        children = tuple(child for child in network.children[node] if informed[child])
        # That a state tends to last into the next slice does not tell it from the others.
        others = tuple(child for child in children if child not in variable_of[node])
        for witnesses in {children, others} - {()}:
            by_state = np.hstack([cells_by_state(network, node, child) for child in witnesses])
            _, kinds, sizes = np.unique(
                tables[by_state].round(9), axis=0, return_inverse=True, return_counts=True
            )
            cells[by_state[sizes[kinds.ravel()] > 1]] = True
    return cells


def starts(
    parameters: Parameters,
    symmetric: Array,
    unsettled: Array,
    n_init: int | None,
    rng: np.random.Generator,
) -> Iterator[Array]:
    """Yield the starts. An informative one comes first and unchanged, so states keep their meaning."""
    if parameters.learns_any(symmetric):
        for _ in range(n_init or AUTO_STARTS):
            yield parameters.scatter(parameters.start, symmetric, rng)
        return
    yield parameters.start
    if parameters.learns_any(unsettled):
        for _ in range((n_init or 1) - 1):
            yield parameters.scatter(parameters.start, unsettled, rng)


def cells_by_state(network: FlatNetwork, node: int, child: int) -> Array:
    return network.offsets[child] + network.shapes[child].cells_by_state(network.nodes[node])
