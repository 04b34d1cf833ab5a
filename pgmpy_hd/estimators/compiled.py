"""What the questions on one case need of a model, kept for as long as the model stays as it is."""

import weakref
from collections.abc import Hashable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.arrays import Array, safe_log, spans_of
from pgmpy_hd.cases.coded import FIRST_UNCERTAIN, MISSING, Cases
from pgmpy_hd.cases.coding import code_cases
from pgmpy_hd.cases.columns import Column
from pgmpy_hd.cases.covariates import RealCovariates, check_columns
from pgmpy_hd.cases.findings import FindingReader
from pgmpy_hd.errors import InputError
from pgmpy_hd.estimators.answering import log_tables_of, states_for_inference, tables_in
from pgmpy_hd.inference.answers import Answers
from pgmpy_hd.inference.elimination.ancestral import AncestralElimination
from pgmpy_hd.inference.elimination.circuit import Circuit
from pgmpy_hd.inference.elimination.factors import Factors
from pgmpy_hd.inference.engine import EngineOptions
from pgmpy_hd.inference.placeholders import Placeholders
from pgmpy_hd.inference.semirings import SUM
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.networks.meaning import covariates_of, meanings_of
from pgmpy_hd.networks.sources import rows_needed
from pgmpy_hd.tables.covariate_shape import RowsOf, Source
from pgmpy_hd.tables.tabular import stored_bytes

_ONE_ROW = pd.RangeIndex(1)


class Finding(NamedTuple):
    """One cell, as it was given and as it was read."""

    cell: Any
    code: int  # as in `Cases`
    likelihood: Array  # by state, with a top of 1
    log_scale: float = 0.0  # what that scaling took from the log-likelihood


Findings = Mapping[Hashable, Finding]


def _contents(model: DiscreteBayesianNetwork) -> tuple[Any, ...]:
    """Give all that an answer depends on. Users edit any of it in place, so it must be compared."""
    cpds = model.cpds
    meanings = meanings_of(model).by_node
    return (
        (stored_bytes(cpds), list(map(id, cpds)), list(model)),
        [cpd.variables for cpd in cpds],
        [cpd.state_names for cpd in cpds],
        dict(model.adjacency()),  # plain dicts, which compare ten times as fast as a view
        meanings,
    )


def _snapshot(model: DiscreteBayesianNetwork) -> tuple[Any, ...]:
    """Copy `_contents` as deeply as they can be edited."""
    fresh, scopes, names, children, meanings = _contents(model)
    return (
        fresh,
        [scope[:] for scope in scopes],
        [{node: states[:] for node, states in own.items()} for own in names],
        {node: dict(own) for node, own in children.items()},
        dict(meanings),
    )


def _column(node: Hashable, cell: Any) -> Column:
    return Column.of(pd.Series(np.fromiter([cell], object, 1), _ONE_ROW, object, node))


class Tables:
    """A network's tables at some values of its real-valued covariates, with its circuit."""

    def __init__(
        self, network: FlatNetwork, log_tables: Array, memory_limit: float, earlier: Circuit | None
    ) -> None:
        self.network, self.log_tables = network, log_tables
        self.rows = spans_of(network.cards.tolist())  # by node: its part of findings and beliefs
        self._memory_limit, self.earlier = memory_limit, earlier
        self._last: tuple[bytes, tuple[float, Array] | None] | None = None

    @cached_property
    def _factors(self) -> tuple[Factors, Array]:
        """The layout and the tables, with those derived for wide gates."""
        factors = Factors(self.network)
        logs = np.append(self.log_tables, np.empty(factors.size - len(self.log_tables)))
        for step in factors.shared_steps:
            step.forward(logs, SUM)
        return factors, np.exp(logs)

    @cached_property
    def elimination(self) -> AncestralElimination | None:
        """For a few nodes' joint belief. None if the network is too large."""
        return AncestralElimination.within(*self._factors, self._memory_limit)

    @cached_property
    def circuit(self) -> Circuit | None:
        """For all beliefs at once. None if the network is too large."""
        factors, tables = self._factors
        if circuit := Circuit.within(factors, self._memory_limit, self.earlier):
            self._cells = circuit.cells(tables)
        self.earlier = circuit
        return circuit

    def propagate(self, likelihoods: Mapping[int, Array]) -> tuple[float, Array] | None:
        """Give what `Circuit.propagate` does, or None without a circuit. The last pass is kept."""
        if not (circuit := self.circuit):
            return None
        findings = np.ones(circuit.rows[-1].stop)
        for node, likelihood in likelihoods.items():
            findings[circuit.rows[node]] = likelihood
        last = self._last
        if not last or last[0] != findings.tobytes():
            self._last = last = findings.tobytes(), circuit.propagate(self._cells, findings)
        return last[1] and (last[1][0], last[1][1].copy())


class Compiled:
    """A static model as it was at one time. It does not keep the model alive."""

    def __init__(
        self, model: DiscreteBayesianNetwork, options: EngineOptions, earlier: "Compiled | None"
    ) -> None:
        self._snapshot, self._cpds = _snapshot(model), list(model.cpds)  # lest an id be reused
        self.options, states = options, states_for_inference(model)
        self.network, self.covariates = FlatNetwork(model, states), covariates_of(model)
        self.placeholders = Placeholders.of(model, self.network.number)
        self._real = [node for rows in rows_needed(model, states) for node, _ in rows.sources]
        self._labels: dict[tuple[Hashable, type, Hashable], Finding] = {}
        self._last: tuple[list[Any], Tables] | None = None
        self._circuit: Circuit | None = None
        if earlier:
            self._circuit = earlier._last[1].earlier if earlier._last else earlier._circuit

    @classmethod
    def of(cls, model: DiscreteBayesianNetwork, options: EngineOptions) -> "Compiled":
        """Give the one that was last made for this model, unless anything has changed."""
        last = _BY_MODEL.get(key := (id(model), options))
        unchanged = last and last._snapshot == _contents(model)
        if (
            last
            and unchanged
            and (not last.covariates or model.latents.isdisjoint(last.covariates))
        ):
            return last
        _BY_MODEL[key] = compiled = cls(model, options, last)
        if not last:
            weakref.finalize(model, _BY_MODEL.pop, key, None)
        return compiled

    def read(self, node: Hashable, cell: Any) -> Finding:
        """Read a cell of a case. The states' own labels are remembered."""
        states, on_unknown = self.network.states[node], self.options.on_unknown
        if isinstance(cell, str | int | np.integer) and cell in states and node not in self._real:
            if known := self._labels.get(key := (node, type(cell), cell)):
                return known
            meaning = self.network.meanings[node]
            with suppress(InputError):  # it is raised again below, with its place and its cure
                code = FindingReader(states, meaning, [cell], on_unknown == "position").read([cell])
                if isinstance(code, int) and code > MISSING:
                    self._labels[key] = Finding(cell, code, np.eye(1, len(states), code)[0])
                    return self._labels[key]
        columns, number = {node: _column(node, cell)}, self.network.number[node]
        if node in self._real:
            RealCovariates(columns, _ONE_ROW).distinct(RowsOf((Source(node, 0),)))
        cases, coercions = code_cases(self.network, columns, _ONE_ROW, np.ones(1), on_unknown)
        coercions.warn()
        code = cases.dense().codes.item(number, 0)
        if code < MISSING:
            likelihood = np.exp(cases.log_findings[number][FIRST_UNCERTAIN - code])
        else:
            likelihood = np.eye(1, len(states), code)[0] if code > MISSING else np.ones(len(states))
        return Finding(cell, code, likelihood, cases.log_scale)

    def tables(self, model: DiscreteBayesianNetwork, findings: Findings) -> Tables:
        """Give the model's tables at the covariates among the findings."""
        check_columns(self.covariates, findings)
        cells, last = [findings[node].cell for node in self._real], self._last
        if last and last[0] == cells:
            return last[1]
        if cells:
            columns = {node: _column(node, findings[node].cell) for node in self._real}
            network, logs = tables_in(
                model, partial(map, RealCovariates(columns, _ONE_ROW).distinct)
            )
        else:
            network, logs = self.network, log_tables_of(self.network, model)
        earlier = last[1].earlier if last else self._circuit
        tables = Tables(network, logs, self.options.memory_limit, earlier)
        self._last, self._circuit = (cells, tables), None
        return tables

    def answers(self, tables: Tables, findings: Findings) -> Answers:
        """Give the case as a batch of one, which has the refusals, and needs no circuit."""
        network, logs = tables.network, {}
        codes = np.full((len(network.nodes), 1), MISSING)
        codes[list(network.row_roots)] = 0
        for node, finding in findings.items():
            codes[network.number[node]] = finding.code
            if finding.code < MISSING:
                logs[network.number[node]] = safe_log(finding.likelihood[None])
        scales = np.array([sum(finding.log_scale for finding in findings.values())], dtype=float)
        cases = Cases(codes, np.ones(1), _ONE_ROW, logs, scales)
        return Answers(network, tables.log_tables, cases, self.options, self.placeholders)


# By the model's id, since pgmpy compares models by their edges.
_BY_MODEL: dict[tuple[int, EngineOptions], Compiled] = {}
