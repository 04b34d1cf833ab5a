"""A model, its data and an estimator's options, turned into arrays to learn from."""

from typing import Any

import numpy as np
from pgmpy.base import DAG
from pgmpy.factors.discrete import TabularCPD

from pgmpy_hd.arrays import Array, safe_log
from pgmpy_hd.cases.coding import warn_of_unknown
from pgmpy_hd.cases.columns import check_absent_nodes
from pgmpy_hd.cases.states import given_states, resolve_states
from pgmpy_hd.errors import InputError, ModelWarning, listed, warn
from pgmpy_hd.estimators.free_part import FreePart
from pgmpy_hd.estimators.groups import held_nodes, tied_groups
from pgmpy_hd.estimators.options import DataOptions
from pgmpy_hd.estimators.priors import Prior
from pgmpy_hd.estimators.sample import FrameReader, Sample, Tally, as_frame
from pgmpy_hd.learning.parameters import Parameters
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD, as_dirichlet
from pgmpy_hd.tables.network import Network, flat_rows
from pgmpy_hd.tables.tabular import shape_of


def read_sample(
    estimator: Any, model: DAG, data: Any, sample_weight: Any, signed: bool = False
) -> tuple[Network, Sample]:
    """Settle every node's states, and code the cases."""
    if not isinstance(model, DAG):
        raise InputError(f"model must be a DiscreteBayesianNetwork, not {type(model).__name__}.")
    options = DataOptions.checked(
        estimator.on_unknown, estimator.memory_limit, estimator.n_jobs, estimator.inference
    )
    frame = as_frame(data)
    if not len(frame):
        raise InputError("There are no cases to learn from: the data have no rows.")
    reader = FrameReader(model, frame, sample_weight, signed)
    given = given_states(model, estimator.state_names)
    seen = reader.seen([node for node in model.nodes if node not in given])
    network = Network(model, resolve_states(model, given, seen, estimator.latent_card))
    sample = reader.sample(network, options)
    if not sample.tally.n_rows:
        raise InputError("There are no cases to learn from: every row has a weight of zero.")
    check_absent_nodes(model, frame.columns, learning=True)
    warn_of_unknown(sample.tally.unknown)
    return network, sample


class Problem:
    """What is learned and what is held. It keeps no cases."""

    def __init__(self, estimator: Any, model: DAG, network: Network, tally: Tally) -> None:
        self.network, self.tally = network, tally
        self.tables = network.tables_of(model)
        self.prior = Prior(estimator, model)
        self.held = held_nodes(model, estimator.nodes, set())
        groups = [
            [network.number[node] for node in group]
            for group in tied_groups(model, estimator.tied, self.held)
        ]
        self.parts = [FreePart(network, self.tables, groups, self.prior)] if groups else []
        self.free = self.parts[0] if groups else None
        self.n_parameters = sum(part.n_parameters for part in self.parts)
        self.parameters = self._assemble()
        bare = [node for node in self.held if self.tables[network.number[node]].cpd is None]
        if bare:
            warn(f"{listed(bare)}: no table and not learned, so set to uniform.", ModelWarning)

    def _assemble(self) -> Parameters:
        sources = np.full(self.network.size, -1)
        n_cells = 0
        for part in self.parts:
            for member in (member for group in part.groups for member in group):
                sources[self.network.span(member.node)] = n_cells + member.cells.ravel()
            n_cells += len(part.block.alphas)
        held = sources < 0
        sources[held] = n_cells + np.arange(held.sum())
        held_tables = safe_log(flat_rows(self.tables)[held])
        return Parameters([part.block for part in self.parts], held_tables, sources)

    def cells_of(self, nodes: Array) -> Array:
        """Turn a mark for each node into a mark for each cell."""
        return np.repeat(nodes, np.diff(self.network.offsets))

    def free_cells(self) -> Array:
        """Mark the cells of the free tables that are learned, which are the first block."""
        return self.parameters.sources < (len(self.free.block.alphas) if self.free else 0)

    def open(self, cells: Array) -> None:
        """Let these zeros of free tables start above zero."""
        assert self.free is not None
        self.free.block.open(self.parameters.pool(cells)[0] > 0)
        self.parameters = self._assemble()

    def cpds(self, values: Array, counts: Array) -> list[TabularCPD]:
        """Build every node's table from the learned values and the counts behind them."""
        learned: dict[int, DirichletCPD] = {}
        pooled = self.parameters.pool(counts)
        for part, own, its_counts in zip(
            self.parts, self.parameters.split(values), pooled, strict=True
        ):
            learned.update(part.cpds(own, its_counts))
            if self.prior.type == "experience":
                for group in part.groups:
                    if not its_counts[group[0].cells].any() and self._at_rest(group[0].node):
                        for member in group:
                            del learned[member.node]
        return [learned.get(node) or self._kept(node) for node in range(len(self.tables))]

    def _at_rest(self, node: int) -> bool:
        """Say whether a node that no case reached can stay just as it is."""
        return self.tables[node].cpd is not None

    def _kept(self, node: int) -> TabularCPD:
        shape, table = self.network.shapes[node], self.tables[node]
        if table.cpd is None:
            return DirichletCPD._from_rows(shape, table.rows)
        if shape_of(table.cpd) == shape and set(table.cpd.state_names) >= set(shape.scope):
            return table.cpd.copy()
        return as_dirichlet(table.cpd)._relaid(shape_of(table.cpd, self.network.states), shape)
