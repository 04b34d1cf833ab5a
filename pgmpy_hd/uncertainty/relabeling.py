"""The labels of a latent node's states, which draws may swap."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from pgmpy_hd.arrays import Array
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
    plain, sources = parameters.plain_values(), parameters.sources[cells]
    held, swappable = (
        (sources >= len(parameters.alphas)).all(axis=0),
        (plain[cells] >= 0).all(axis=0),
    )
    if not (swappable.any() and (held | swappable).all()):
        return None
    places = np.unique(plain[cells[:, swappable]], axis=1)
    held_tables = parameters.evaluate(parameters.start)[0][cells[:, held]]
    alphas = parameters.alphas[sources[:, swappable]]
    alike = np.allclose(held_tables, held_tables[0]) and np.allclose(alphas, alphas[0])
    # A table that is tied to one under another node cannot be swapped on its own.
    only_here = np.isin(plain, places).sum() == cells[:, swappable].size
    return places if alike and only_here and len(np.unique(places)) == places.size else None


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
