"""Covariates: roots that every case gives, and that the model does not explain."""

from collections.abc import Hashable, Iterable

import networkx as nx

from pgmpy_hd.errors import InputError, listed
from pgmpy_hd.networks.cpds import drop_tables
from pgmpy_hd.networks.meaning import (
    COVARIATE,
    covariates_of,
    store_info,
    table_of,
    update_meaning,
)
from pgmpy_hd.networks.nodes import info_of


def declare_covariates(model: nx.DiGraph, nodes: Iterable[Hashable]) -> None:
    """Make just these nodes covariates. Each loses its table, and keeps the states that it named."""
    nodes = list(nodes)
    check_roots(model, nodes)
    for node in covariates_of(model):
        update_meaning(model, node, input_because=None)
    for node in nodes:
        if table_of(model, node):
            store_info(model, node, info_of(model, node))
        update_meaning(model, node, input_because=COVARIATE, function=None, tie_id=None)
    drop_tables(model, nodes)


def check_roots(model: nx.DiGraph, nodes: Iterable[Hashable]) -> None:
    if explained := [node for node in nodes if model.pred[node]]:
        raise InputError(f"A covariate has no parents, unlike {listed(explained)}.")


def refuse_covariates(model: nx.DiGraph, nodes: Iterable[Hashable], what: str) -> None:
    """Refuse to treat covariates as nodes that have a table."""
    covariates = set(covariates_of(model))
    if wrong := [node for node in nodes if node in covariates]:
        raise InputError(
            f"{listed(wrong)}: a covariate is given by every case and has no table, so it cannot "
            f"{what}. To model it, take it out of the network's covariates."
        )


def check_covariates(model: nx.DiGraph) -> None:
    """Refuse what was done to a covariate after it was declared."""
    if covariates := covariates_of(model):
        check_roots(model, covariates)
        refuse_covariates(model, model.latents, "be latent")
        refuse_covariates(model, (cpd.variable for cpd in model.cpds), "be given one")


def check_ordinary(model: nx.DiGraph, feature: str) -> None:
    if covariates := covariates_of(model):
        raise InputError(
            f"{feature} needs a table for every node, and the covariates {listed(covariates)} have "
            f"none. net.at({{{covariates[0]!r}: ...}}) gives the ordinary network for their values."
        )
