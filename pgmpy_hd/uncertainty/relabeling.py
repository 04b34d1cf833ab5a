"""The labels of a latent node's states, which draws may swap."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from pgmpy_hd.arrays import Array
from pgmpy_hd.learning.free_tables import FreeTables
from pgmpy_hd.learning.parameters import Parameters
from pgmpy_hd.learning.starts import cells_by_state
from pgmpy_hd.networks.flat import FlatNetwork


def state_cells(network: FlatNetwork, node: int) -> Array:
    """Give, for each state of a node, the cells that mention it."""
    return np.hstack(
        [cells_by_state(network, node, table) for table in (node, *network.children[node])]
    )


def exchangeable_values(parameters: Parameters, cells: Array) -> Array | None:
    """Give the values under each state, if swapping the states leaves the whole posterior unchanged."""
    block = parameters.blocks[0]
    if type(block) is not FreeTables:
        return None
    sources, n_learned = parameters.sources[cells], sum(len(b.alphas) for b in parameters.blocks)
    held, free = (sources >= n_learned).all(axis=0), (sources < len(block.alphas)).all(axis=0)
    places = np.unique(sources[:, free], axis=1)
    held_tables = parameters.evaluate(parameters.start)[0][cells[:, held]]
    alike = np.allclose(held_tables, held_tables[0]) and np.allclose(
        block.alphas[places], block.alphas[places[0]]
    )
    # A table that is tied to one under another node cannot be swapped on its own.
    alone = (
        np.isin(parameters.sources, places).sum() == sources[:, free].size
        and len(np.unique(places)) == places.size
    )
    return places if (held | free).all() and places.size and alike and alone else None


def align(draws: Array, places: Array, reference: Array) -> None:
    """Swap the states in each draw so that it is nearest to the reference."""
    for draw in draws:
        draw[places] = draw[places[nearest_order(draw[places], reference[places])]]


def nearest_order(by_state: Array, reference: Array) -> Array:
    return linear_sum_assignment(reference @ by_state.T, maximize=True)[1]


def are_swapped(by_state: Array, reference: Array) -> bool:
    """Say whether another order of the states explains most of the distance between two sets of tables."""
    best = by_state[nearest_order(by_state, reference)]
    return bool(((best - reference) ** 2).sum() < ((by_state - reference) ** 2).sum() / 4)
