"""Networks that come with pgmpy, and cases drawn from them."""

import warnings

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.utils import get_example_model


def example_network(name: str) -> DiscreteBayesianNetwork:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # its successor needs the internet
        return get_example_model(name)


def draw_cases(
    model: DiscreteBayesianNetwork, n: int, missing: float = 0.0, seed: int = 0
) -> pd.DataFrame:
    """Draw categorical columns, hide a share of their cells, and leave out the latent nodes."""
    rng = np.random.default_rng(seed)
    cpds = {cpd.variable: cpd for cpd in model.cpds}
    codes = {}
    for node in nx.topological_sort(model):
        cpd = cpds[node]
        chances = cpd.values[(slice(None), *(codes[parent] for parent in cpd.variables[1:]))]
        edges = np.cumsum(chances.reshape(len(chances), -1), axis=0)
        codes[node] = (rng.random(n) * edges[-1] >= edges[:-1]).sum(axis=0).astype(np.int16)
    latents = model.latents
    return pd.DataFrame(
        {
            node: pd.Categorical.from_codes(
                np.where(rng.random(n) < missing, -1, codes[node]), cpds[node].state_names[node]
            )
            for node in model.nodes
            if node not in latents
        }
    )


def blurred(model: DiscreteBayesianNetwork) -> DiscreteBayesianNetwork:
    """Copy a model with its tables halfway to uniform, as a start that EM can improve on."""
    start = model.copy()
    for cpd in start.cpds:
        cpd.values = (cpd.values / cpd.values.sum(axis=0) + 1 / cpd.variable_card) / 2
    return start
