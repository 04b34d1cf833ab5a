"""The built-in engine for a static network, with its cases on this machine.

A case's log-likelihood has two parts: the cells that it shows, which are counted once, and the tables
in which it leaves something unobserved, which are eliminated in every E-step.
"""

from collections.abc import Callable, Collection, Container, Hashable
from functools import cached_property, partial
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmpy_hd.arrays import IMPOSSIBLE, Array, slabs, weighted_log_sum
from pgmpy_hd.cases.coded import Cases
from pgmpy_hd.cases.coding import Coercions, code_cases, node_columns
from pgmpy_hd.cases.covariates import RealCovariates, check_columns, holds_numbers
from pgmpy_hd.cases.fingerprint import Fingerprint
from pgmpy_hd.cases.states import SeenValues
from pgmpy_hd.cases.weights import case_weights
from pgmpy_hd.inference.budget import work_bytes
from pgmpy_hd.inference.elimination.batch import Elimination
from pgmpy_hd.inference.elimination.observed import observed_cells, observed_counts, observed_matrix
from pgmpy_hd.inference.engine import (
    Blockage,
    Engine,
    EngineMaker,
    EngineOptions,
    Jacobian,
    Reader,
    Tally,
    check_whole_weights,
)
from pgmpy_hd.inference.louis import covariance_within_budget
from pgmpy_hd.inference.semirings import sum_or_sample
from pgmpy_hd.inference.zeros import find_blockage
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.networks.meaning import covariates_of
from pgmpy_hd.tables.covariate_shape import CovariateRows, RowsOf

_BYTES_PER_SCORE = 64  # a sparse entry, its dense copy and the lists that make them


class LocalEngine:
    """An `Engine`, and the `Suspects` of `zeros`."""

    noun = "case"

    def __init__(
        self,
        network: FlatNetwork,
        cases: Cases,
        options: EngineOptions,
        coercions: Coercions | None = None,
    ) -> None:
        self.network, self.cases, self.options, self._coercions = network, cases, options, coercions
        self.weights = cases.weights

    @cached_property
    def _elimination(self) -> Elimination:
        return Elimination(self.network, self.cases, self.options)

    @cached_property
    def _observed(self) -> Array:
        return observed_counts(self.network, self.cases)

    @cached_property
    def tally(self) -> Tally:
        cases, weight = self.cases, float(self.weights.sum())
        fingerprint = Fingerprint.of_cases(cases, self.network.states)
        shares, coercions = cases.n_observed() / max(1, len(cases)), self._coercions or Coercions()
        given = {self.network.nodes[node]: () for node in self.network.covariates}
        rest = Fingerprint.of_cases(cases, self.network.states | given) if given else fingerprint
        found = cases.has_finding()
        return Tally(len(cases), weight, weight, found, shares, coercions, fingerprint, rest.sums)

    def unsettled(self) -> Array:
        return self._elimination.unsettled

    def observed_counts(self) -> Array:
        return self._observed

    def expect(
        self, log_tables: Array, rng: np.random.Generator | None = None
    ) -> tuple[float, Array]:
        total, counts = self._elimination.expect(log_tables, sum_or_sample(rng))
        total += weighted_log_sum(self._observed, log_tables) + self.cases.log_scale
        return total, counts + self._observed

    def log_likelihoods(self, log_tables: Array, keep: bool = True) -> Array:
        """Give each case's, unweighted."""
        logs = self._elimination.log_likelihoods(log_tables, keep)
        for node, complete, cells in observed_cells(self.network, self.cases):
            logs[complete] += log_tables[self.network.span(node)].take(cells)
        logs += 0 if self.cases.log_scales is None else self.cases.log_scales
        return np.where(logs < IMPOSSIBLE, -np.inf, logs)

    def case_scores(self, log_tables: Array, jacobian: Jacobian) -> Array:
        scores = self._elimination.scores(log_tables, jacobian)
        width = scores.shape[1] + len(self.network.nodes)
        n_entries = int(work_bytes(self.options.memory_limit) // _BYTES_PER_SCORE)
        for run in slabs(len(scores), width, n_entries):
            shown = observed_matrix(self.network, self.cases.take(run))
            cells = np.flatnonzero(np.bincount(shown.indices))
            scores[run] += (shown[:, cells] @ jacobian[cells]).toarray()
        return scores

    def missing_information(
        self, log_tables: Array, jacobian: Jacobian, on_part: Callable[[], object]
    ) -> Array | None:
        add = partial(self._elimination.add_covariance, log_tables, jacobian, on_part=on_part)
        return covariance_within_budget(add, jacobian.shape[1])

    def blockage(self, log_tables: Array, openable: Array) -> Blockage:
        # Where all is counted, the counts tell that no case is impossible, without a pass over them.
        is_counted = not self.unsettled().any() and self.weights.min(initial=1) > 0
        if is_counted and weighted_log_sum(self._observed, log_tables) > -np.inf:
            return Blockage(np.zeros(len(log_tables), dtype=bool))
        return find_blockage(self, log_tables, openable)

    def among(self, cases: Array) -> "LocalEngine":
        chosen = self.cases.take(cases).weighted(np.ones(len(cases)))
        return LocalEngine(self.network, chosen, self.options)

    def first_failure(self, log_tables: Array) -> tuple[str, "LocalEngine"]:
        return self.cases.name(0), self

    def counts(self, log_tables: Array) -> Array:
        return self._observed + self._elimination.expect(log_tables, purpose="states")[1]

    def unplanned(self) -> Engine:
        return LocalEngine(self.network, self.cases, self.options, self._coercions)

    def local_cases(self) -> Cases:
        return self.cases

    def check_can_draw(self) -> None:
        check_whole_weights(self.cases)


class FrameReader(Reader):
    """Reads a pandas DataFrame."""

    def __init__(
        self, model: nx.DiGraph, data: pd.DataFrame, sample_weight: Any, signed: bool
    ) -> None:
        self.columns, self._labels = data.columns, data.index
        self._by_node = node_columns(model, data)
        check_columns(covariates_of(model), self._by_node)
        self._weights = case_weights(model, data, sample_weight, signed)

    def seen(self, declared: Container[Hashable]) -> dict[Hashable, SeenValues]:
        return {
            node: SeenValues.of(column)
            for node, column in self._by_node.items()
            if column.ordered or node not in declared
        }

    def numeric(self, nodes: Collection[Hashable]) -> set[Hashable]:
        return {node for node in nodes if holds_numbers(self._by_node[node])}

    def rows(self, names: Collection[RowsOf]) -> list[CovariateRows]:
        return list(map(RealCovariates(self._by_node, self._labels).distinct, names))

    def engine(self, network: FlatNetwork, options: EngineOptions, make: EngineMaker) -> Engine:
        cases, coercions = code_cases(
            network, self._by_node, self._labels, self._weights, options.on_unknown
        )
        return make(network, cases.with_weight(), options, coercions)
