"""A model, its data and an estimator's options, turned into arrays to learn from."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
from pgmpy.base import DAG
from pgmpy.factors.discrete import TabularCPD

from pgmpy_hd.arrays import Array, safe_log
from pgmpy_hd.errors import InputError, ModelWarning, listed, warn
from pgmpy_hd.families.family import Family
from pgmpy_hd.families.monotone import Monotone
from pgmpy_hd.inference.engine import Reading
from pgmpy_hd.learning.family_part import FamilyPart, FamilySources
from pgmpy_hd.learning.free_part import FreePart
from pgmpy_hd.learning.gibbs import PosteriorBatch
from pgmpy_hd.learning.groups import held_nodes, tied_groups
from pgmpy_hd.learning.monotone_part import monotone_parts
from pgmpy_hd.learning.node_families import scale_setters, stored_families
from pgmpy_hd.learning.parameters import Parameters
from pgmpy_hd.learning.priors import Prior
from pgmpy_hd.networks.flat import flat_rows
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD


class Problem:
    """What is learned and what is held. It keeps no cases.

    With ``families`` None, every learned table is a free one.
    """

    def __init__(
        self, estimator: Any, model: DAG, reading: Reading, families: dict[Hashable, Family] | None
    ) -> None:
        self.network, self.tally = network, tally = reading.network, reading.engine.tally
        # What is held must outlast later changes to the model.
        self.tables = [replace(t, cpd=t.cpd and t.cpd.copy()) for t in network.tables_of(model)]
        self.prior = Prior(estimator, model)
        given, stored = families or {}, stored_families(network, self.tables)
        setters = scale_setters(network, self.tables, stored | given, tally.has_finding)
        self.held = held_nodes(model, estimator.nodes, setters - set(given))
        if families is None:
            _warn_of_dropped([node for node in stored if node not in self.held])
            stored = {}
        sources = FamilySources(
            network, self.tables, given, stored, reading.scales, self.prior.type
        )
        free, monotone, parametric = _by_kind(
            sources, tied_groups(model, estimator.tied, self.held)
        )
        self.free = FreePart(network, self.tables, free, self.prior) if free else None
        self.parts: list[FreePart | FamilyPart] = [
            *([self.free] if self.free else []),
            *monotone_parts(sources, monotone, self.prior),
            *sources.parts(parametric),
        ]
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

    def by_part(self, values: Array, counts: Array) -> list[tuple[Any, Array, Array]]:
        """Give each part with its own values and pooled counts."""
        parameters = self.parameters
        return list(zip(self.parts, parameters.split(values), parameters.pool(counts), strict=True))

    def cpds(self, values: Array, counts: Array) -> list[TabularCPD]:
        """Build every node's table from the learned values and the counts behind them."""
        learned: dict[int, DirichletCPD] = {}
        for part, own, pooled in self.by_part(values, counts):
            learned.update(part.cpds(own, pooled))
            if type(part) is FreePart and self.prior.type == "experience":
                # A table that no case reached stays just as it is, and gains no experience.
                for member in (member for group in part.groups for member in group):
                    if self.tables[member.node].cpd and not pooled[member.cells].any():
                        del learned[member.node]
        return [learned.get(node) or self._kept(node) for node in range(len(self.tables))]

    def drawn_cpds(self, values: Array) -> list[TabularCPD]:
        """Build every node's table from one draw of the values, the learned ones without experience."""
        learned: dict[int, DirichletCPD] = {}
        for part, own, pooled in self.by_part(values, np.zeros(self.network.size)):
            learned.update(part.cpds(own, pooled))
        for cpd in learned.values():
            cpd.experience = None
        return [learned.get(node) or self._kept(node) for node in range(len(self.tables))]

    def make_proper(self) -> None:
        """Give a weak prior to whatever has none, as a sampler needs it."""
        for part in self.parts:
            if isinstance(part, FamilyPart):
                part.block.batch = PosteriorBatch(part.first_bindings)
            else:
                part.block.alphas = np.where(
                    (part.block.alphas == 0) & (part.block.start > 0), 1, part.block.alphas
                )
        self.parameters = self._assemble()

    def runaways(self, values: Array, counts: Array) -> list[str]:
        parts = [
            entry for entry in self.by_part(values, counts) if isinstance(entry[0], FamilyPart)
        ]
        return [name for part, own, pooled in parts for name in part.runaways(own, pooled)]

    def _kept(self, node: int) -> TabularCPD:
        shape, table = self.network.shapes[node], self.tables[node]
        if table.cpd is None:
            return DirichletCPD._from_rows(shape, table.rows)
        return self.network.relaid(table.cpd)


def _by_kind(sources: FamilySources, groups: list[list[Hashable]]) -> list[list[list[int]]]:
    """Sort groups into those of free, monotone and parametric tables."""
    kinds: list[list[list[int]]] = [[], [], []]
    for group in groups:
        nodes = [sources.network.number[node] for node in group]
        families = [sources.family(node) for node in nodes]
        if len(set(map(type, families))) > 1:
            raise InputError(f"The tied nodes {listed(group)} need the same family.")
        kinds[0 if families[0] is None else 1 if isinstance(families[0], Monotone) else 2].append(
            nodes
        )
    return kinds


def _warn_of_dropped(nodes: list[Hashable]) -> None:
    if nodes:
        warn(
            f"The family of {listed(nodes)} is dropped: this estimator learns free tables. "
            "ParametricEMEstimator keeps families.",
            ModelWarning,
        )
