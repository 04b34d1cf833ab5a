"""Reading sequences for a dynamic network's template from a pandas DataFrame."""

from collections.abc import Collection, Container, Hashable
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array, starts_of
from pgmpy_hd.cases.coded import MISSING, Cases
from pgmpy_hd.cases.coding import Coercions, code_cases
from pgmpy_hd.cases.columns import Column
from pgmpy_hd.cases.covariates import RealCovariates, check_columns, holds_numbers
from pgmpy_hd.cases.states import SeenValues
from pgmpy_hd.errors import InputError
from pgmpy_hd.inference.engine import Engine, EngineMaker, EngineOptions, Reader
from pgmpy_hd.inference.local import LocalEngine
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.networks.meaning import covariates_of
from pgmpy_hd.sequences.coded import Sequences
from pgmpy_hd.sequences.engine import SequenceEngine
from pgmpy_hd.sequences.frames import slices_of
from pgmpy_hd.sequences.potentials import SliceNetwork
from pgmpy_hd.sequences.template import names_graph, names_of
from pgmpy_hd.tables.covariate_shape import CovariateRows, RowsOf
from pgmpy_hd.tables.shape import flat_index


class SequenceReader(Reader):
    """Reads a pandas DataFrame, wide or long."""

    def __init__(
        self, model: nx.DiGraph, data: pd.DataFrame, sample_weight: Any, signed: bool
    ) -> None:
        self._names = names_of(model)
        self._slices = slices_of(names_graph(model), data, sample_weight, signed)
        check_columns(names_of(covariates_of(model)), self._slices.columns)
        self.columns = flat_index([*self._slices.columns, *self._slices.spare])

    def seen(self, declared: Container[Hashable]) -> dict[Hashable, SeenValues]:
        return {
            (name, t): SeenValues.of(column)
            for name, column in self._slices.columns.items()
            for t in (0, 1)
            if column.ordered or (name, t) not in declared
        }

    def numeric(self, nodes: Collection[Any]) -> set[Hashable]:
        return {node for node in nodes if holds_numbers(self._slices.columns[node[0]])}

    def rows(self, names: Collection[RowsOf]) -> list[CovariateRows]:
        slices = self._slices
        columns: dict[Hashable, Column] = {(n, 0): column for n, column in slices.columns.items()}
        return list(
            map(RealCovariates(columns, slices.labels, starts_of(slices.lengths)).distinct, names)
        )

    @property
    def places(self) -> Array:
        """For each row of the data, its slice."""
        return self._slices.rows

    def coded(
        self, network: FlatNetwork, on_unknown: str, ignored: Container[Hashable] = ()
    ) -> tuple[Sequences, Coercions]:
        slices = self._slices
        columns: dict[Hashable, Column] = {
            (name, 0): column for name, column in slices.columns.items() if name not in ignored
        }
        weights, firsts = np.repeat(slices.weights, slices.lengths), starts_of(slices.lengths)
        cases, coercions = code_cases(network, columns, slices.labels, weights, on_unknown, firsts)
        nodes = [network.number[name, 0] for name in names_of(network.nodes)]
        findings = {nodes.index(node): logs for node, logs in cases.log_findings.items()}
        cases = cases.dense()
        by_name = replace(cases, codes=cases.codes[nodes], log_findings=findings)
        return Sequences(by_name, slices.lengths), coercions

    def engine(self, network: FlatNetwork, options: EngineOptions, make: EngineMaker) -> Engine:
        sequences, coercions = self.coded(network, options.on_unknown)
        if not sequences.weights.all():
            sequences = sequences.take(np.flatnonzero(sequences.weights))
        engine = SequenceEngine(SliceNetwork(network), sequences, options, coercions)
        if make is LocalEngine:
            return engine
        asking = make(network, self._static_cases(network, sequences), options, coercions)
        vars(asking)["tally"] = engine.tally  # its own would be of static cases
        return asking

    def _static_cases(self, network: FlatNetwork, sequences: Sequences) -> Cases:
        """Give a user's own inference class, which knows only the template, cases of two slices."""
        slices, starts = sequences.slices, sequences.starts
        if sequences.lengths.max(initial=0) > 2:
            raise InputError(
                "Sequences of more than two slices need inference=BatchVariableElimination."
            )
        codes = np.full((len(network.nodes), len(sequences)), MISSING, slices.codes.dtype)
        findings = {}
        for row, name in enumerate(self._names):
            for t in (0, 1):
                node, reach = network.number[name, t], sequences.lengths > t
                codes[node, reach] = slices.codes[row, starts[reach] + t]
                if row in slices.log_findings:
                    findings[node] = slices.log_findings[row]
        return Cases(codes, sequences.weights, sequences.labels, findings, sequences.log_scales)
