"""Item banks: a few latent variables under many observed children."""

import math
from dataclasses import dataclass

import networkx as nx
import numpy as np
from scipy import sparse

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import MISSING
from pgmpy_hd.inference.steps import BankStep
from pgmpy_hd.networks.flat import FlatNetwork

_MOSTLY = 0.9  # the share of cases in which a variable must be unobserved to count as latent
_DENSE = 0.1
_MAX_PROFILES = 4096
_MAX_INPUTS = 2**21


@dataclass(frozen=True)
class Bank:
    """Latent variables that share tables, and every table that mentions one of them."""

    variables: list[int]
    tables: list[int]
    n_profiles: int
    n_responses: int
    dense: bool  # whether so many responses are given that a dense product is faster

    def closed_cases(self, network: FlatNetwork, codes: Array, relevant: Array) -> Array:
        """Mark the cases in which the bank's variables, and nothing next to them, are unobserved."""
        closed = (codes[self.variables] == MISSING).all(axis=0)
        closed &= relevant[self.variables].any(axis=0)
        for table in self.tables:
            for v in network.scopes[table]:
                if v not in self.variables:
                    closed &= (codes[v] >= 0) | ~relevant[table]
        return closed

    def step(
        self, network: FlatNetwork, cases: Array, codes: Array, relevant: Array, message: slice
    ) -> BankStep:
        """Plan the step for some closed cases; ``codes`` and ``relevant`` cover only those."""
        cards = network.cards[self.variables].tolist()
        profiles = np.indices(cards).reshape(len(cards), -1)
        columns = np.zeros((len(self.tables), len(cases)), dtype=np.int32)
        inputs, n_columns = [], 0
        for column, table in zip(columns, self.tables, strict=True):
            by_response = network.offsets[table : table + 1]
            by_profile = np.zeros(self.n_profiles, dtype=int)
            for v, stride in zip(network.scopes[table], network.strides(table), strict=True):
                if v in self.variables:
                    by_profile += stride * profiles[self.variables.index(v)]
                else:
                    by_response = np.add.outer(by_response, stride * np.arange(network.cards[v]))
                    column *= network.cards[v]
                    column += codes[v]
            column += n_columns
            n_columns += by_response.size
            inputs.append(np.add.outer(by_response.ravel(), by_profile))
        used = relevant[self.tables].T
        indices = columns.T[used]
        pointers = np.append(0, used.sum(axis=1).cumsum()).astype(np.int32)
        responses = sparse.csr_array(
            (np.ones(len(indices)), indices, pointers), shape=(len(cases), n_columns)
        )
        if self.dense:
            responses = responses.toarray()
        return BankStep(self.variables, cards, cases, message, np.concatenate(inputs), responses)


def find_banks(network: FlatNetwork, unobserved: Array) -> list[Bank]:
    """Find the groups of latent variables for which listing every profile is the cheaper way."""
    latent = set(np.flatnonzero(unobserved >= _MOSTLY).tolist())
    graph = nx.empty_graph(sorted(latent))
    for scope in network.scopes:
        nx.add_path(graph, [v for v in scope if v in latent])
    banks = []
    for group in nx.connected_components(graph):
        n_profiles = _extent(network, group)
        if n_profiles > _MAX_PROFILES or len(group) > 12:
            continue
        tables = sorted(group.union(*(network.children[v] for v in group)))
        scopes = [set(network.scopes[table]) for table in tables]
        n_responses = sum(_extent(network, scope - group) for scope in scopes)
        # A cell of a bank costs a small part of a cell of a bucket.
        bucket_cells = sum(_extent(network, scope & group) for scope in scopes)
        if (
            n_profiles * n_responses <= _MAX_INPUTS
            and n_profiles * len(tables) <= 40 * bucket_cells
        ):
            given = sum(1 if table in group else 1 - unobserved[table] for table in tables)
            banks.append(
                Bank(sorted(group), tables, n_profiles, n_responses, given > _DENSE * n_responses)
            )
    return banks


def _extent(network: FlatNetwork, variables: set[int]) -> int:
    return math.prod(int(network.cards[v]) for v in variables)
