"""The user's data, read against a network."""

from collections.abc import Container, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import MISSING, Cases
from pgmpy_hd.cases.coding import code_cases, node_columns
from pgmpy_hd.cases.columns import case_weights
from pgmpy_hd.cases.states import SeenValues
from pgmpy_hd.inference.elimination import Elimination
from pgmpy_hd.inference.options import DataOptions
from pgmpy_hd.inference.queries import QueryElimination
from pgmpy_hd.inference.zeros import Blockage, find_blockage
from pgmpy_hd.networks.flat import FlatNetwork


@dataclass(frozen=True)
class Tally:
    """What a fit needs to know about the cases beyond their counts."""

    n_rows: int  # with a weight
    total_weight: float
    has_finding: Array  # by node
    unknown: dict[Hashable, int]  # by column: values that were taken as missing


class LocalEngine:
    """Coded cases on this machine, without the rows of weight zero."""

    def __init__(
        self, network: FlatNetwork, cases: Cases, unknown: dict[Hashable, int], options: DataOptions
    ) -> None:
        self._network, self._options = network, options
        self.cases = cases if cases.weights.all() else cases.take(np.flatnonzero(cases.weights))
        codes = self.cases.codes
        has_finding = codes.max(axis=1, initial=MISSING) > MISSING
        for node in cases.log_findings:
            has_finding[node] |= (codes[node] != MISSING).any()
        self.tally = Tally(len(self.cases), float(cases.weights.sum()), has_finding, unknown)

    @cached_property
    def _elimination(self) -> Elimination:
        network, options = self._network, self._options
        if options.query_engine is not None:
            return QueryElimination(network, self.cases, options.memory_limit, options.query_engine)
        return Elimination(network, self.cases, options.memory_limit, options.n_jobs)

    def unsettled(self) -> Array:
        """Mark the nodes whose counts depend on the tables."""
        return self._elimination.unsettled

    def observed_counts(self) -> Array:
        return self._elimination.observed

    def expect(
        self, log_tables: Array, rng: np.random.Generator | None = None
    ) -> tuple[float, Array]:
        return self._elimination.expect(log_tables, rng)

    def unplanned(self) -> "LocalEngine":
        """Give the same cases without their plans, which may be large, and for the fast engine."""
        return LocalEngine(
            self._network, self.cases, self.tally.unknown, replace(self._options, query_engine=None)
        )

    def blockage(self, log_tables: Array, openable: Array) -> Blockage:
        return find_blockage(self._elimination, log_tables, openable, self._options.memory_limit)


class FrameReader:
    """Reads a frame in two stages, since the network may need its states from the data."""

    def __init__(self, model: nx.DiGraph, frame: pd.DataFrame, sample_weight: Any, signed: bool):
        self.columns, self._labels = frame.columns, frame.index
        self._columns = node_columns(model, frame)
        self._weights = case_weights(model, frame, sample_weight, signed)

    def seen(self, declared: Container[Hashable]) -> dict[Hashable, SeenValues]:
        """Give the values of the columns that must tell their node's states, or can tell their order."""
        columns = self._columns.items()
        return {node: SeenValues.of(c) for node, c in columns if c.ordered or node not in declared}

    def sample(self, network: FlatNetwork, options: DataOptions) -> LocalEngine:
        coded = code_cases(
            network, self._columns, self._labels, self._weights, options.forgive_unknown
        )
        return LocalEngine(network, *coded, options)
