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

# These are rules of thumb. They choose between two exact methods, and so bear only on speed.
_MOSTLY = 0.9  # the share of cases in which a variable must be unobserved to count as latent
_DENSE = 0.1  # the share of responses given, above which a dense product beats a sparse one
_MAX_VARIABLES = 12
_MAX_PROFILES = 2**_MAX_VARIABLES  # 32 kB of cells for each case
_MAX_INPUTS = (
    2**21
)  # responses times profiles: 16 MB of indices, which the memory budget leaves out
# A bank's cells come from one matrix product, while a bucket's are looked up one by one. With each
# item under one binary skill, this makes a bank of up to six linked skills: 2**6 <= 40 * 2.
_BANK_CELLS_PER_BUCKET_CELL = 40


@dataclass(frozen=True)
class Bank:
    """Latent variables that share tables, and every table that mentions one of them."""

    variables: list[int]
    tables: list[int]
    n_profiles: int  # joint states of the variables
    n_responses: int  # summed over the tables: joint states of a table's other variables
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
            # A cell of the table lies at by_response[response] + by_profile[profile].
            by_response = np.array([network.offsets[table]])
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
        shape = (len(cases), n_columns)
        one_hot = sparse.csr_array((np.ones(len(indices)), indices, pointers), shape)
        responses = one_hot.toarray() if self.dense else one_hot
        return BankStep(self.variables, cards, cases, message, np.concatenate(inputs), responses)


def find_banks(network: FlatNetwork, unobserved: Array) -> list[Bank]:
    """Find the groups of latent variables for which listing every profile is the cheaper way."""
    latent = set(np.flatnonzero(unobserved >= _MOSTLY).tolist())
    graph = nx.empty_graph(sorted(latent))
    for scope in network.scopes:
        nx.add_path(graph, [v for v in scope if v in latent])
    banks = []
    for group in nx.connected_components(graph):
        n_profiles = _n_joint_states(network, group)
        if n_profiles > _MAX_PROFILES or len(group) > _MAX_VARIABLES:
            continue
        tables = sorted(group.union(*(network.children[v] for v in group)))
        scopes = [set(network.scopes[table]) for table in tables]
        n_responses = sum(_n_joint_states(network, scope - group) for scope in scopes)
        bank_cells = n_profiles * len(tables)
        bucket_cells = sum(_n_joint_states(network, scope & group) for scope in scopes)
        cheaper = bank_cells <= _BANK_CELLS_PER_BUCKET_CELL * bucket_cells
        if cheaper and n_profiles * n_responses <= _MAX_INPUTS:
            n_given = sum(1 if table in group else 1 - unobserved[table] for table in tables)
            dense = n_given > _DENSE * n_responses
            banks.append(Bank(sorted(group), tables, n_profiles, n_responses, dense))
    return banks


def _n_joint_states(network: FlatNetwork, variables: set[int]) -> int:
    return math.prod(int(network.cards[v]) for v in variables)
