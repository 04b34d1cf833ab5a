"""The E-step by its definition: pgmpy's own ``query``, for each case and table."""

import math
import warnings
from functools import cached_property
from typing import ClassVar

import numpy as np
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.utils import compat_fns

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import FIRST_UNCERTAIN, Cases
from pgmpy_hd.cases.doubts import Doubts
from pgmpy_hd.errors import InputError
from pgmpy_hd.inference.engine import EngineOptions
from pgmpy_hd.inference.findings import relevant_nodes
from pgmpy_hd.inference.local import LocalEngine
from pgmpy_hd.networks.flat import FlatNetwork

with warnings.catch_warnings():
    # This module of pgmpy imports one that pgmpy itself has deprecated; users can do nothing.
    warnings.filterwarnings("ignore", "`pgmpy.estimators", FutureWarning)
    from pgmpy.inference import VariableElimination

# The least normal float, with a margin of e**20 for the cells of a factor that are below its sum.
_LOG_UNDERFLOW = math.log(np.finfo(float).tiny) + 20


class AskingEngine(LocalEngine):
    """Asks the user's inference class, which needs every table and cannot draw."""

    asks: ClassVar[str]  # the methods that it calls, as a message names them

    def __init__(
        self,
        inference: type[VariableElimination],
        network: FlatNetwork,
        cases: Cases,
        doubts: Doubts,
        options: EngineOptions,
    ) -> None:
        network.check_whole()
        super().__init__(network, cases, doubts, options)
        self.inference = inference

    def check_can_draw(self) -> None:
        raise InputError(
            "MCMCEstimator needs inference=BatchVariableElimination, which can draw. It cannot use "
            f"the {self.asks} of {self.inference.__name__}."
        )


class QueryEngine(AskingEngine):
    """Takes every count and log-likelihood from the ``query`` of an inference class."""

    asks = "query"

    @cached_property
    def _distinct(self) -> Cases:
        return self.cases.merged(list(range(len(self.network.nodes))))[0]

    def expect(
        self, log_tables: Array, rng: np.random.Generator | None = None
    ) -> tuple[float, Array]:
        counts = np.zeros(self.network.size)
        if not self._within_reach(log_tables):
            return -np.inf, counts
        tables = np.exp(log_tables)
        total = self.log_scale
        relevant = relevant_nodes(self.network, self._distinct)
        for case, weight in enumerate(self._distinct.weights):
            inference, evidence = self._case_inference(tables, case)
            total += weight * _chain_rule(inference, evidence)
            for node in np.flatnonzero(relevant[:, case]).tolist():
                scope = self.network.scopes[node]
                hidden = [v for v in scope if v not in evidence]
                table = counts[self.network.span(node)].reshape(self.network.shapes[node].cards)
                cells = tuple(evidence.get(v, slice(None)) for v in scope)
                table[cells] += weight * (_query(inference, hidden, evidence) if hidden else 1)
        return total, counts

    def _within_reach(self, log_tables: Array) -> bool:
        """Guard ``query``, whose answers look normal for impossible and for very unlikely cases."""
        logs = self.log_likelihoods(log_tables)
        if self.cases.log_scales is not None:
            logs -= self.cases.log_scales
        if -np.inf < logs.min() < _LOG_UNDERFLOW:
            raise InputError(
                f"The probability of the case in {self.cases.name(int(logs.argmin()))} would "
                f"underflow in {self.inference.__name__}. Use inference=BatchVariableElimination."
            )
        return bool(logs.min() > -np.inf)

    def _case_inference(
        self, tables: Array, case: int
    ) -> tuple[VariableElimination, dict[int, int]]:
        """Build the case's network, in which a likelihood finding is one more observed child."""
        network, codes = self.network, self._distinct.codes[:, case].tolist()
        evidence = {node: codes[node] for node in network.order if codes[node] >= 0}
        tables_by_node = {
            node: (network.scopes[node][:-1], network.rows(tables, node)) for node in network.order
        }
        for node, vectors in self._distinct.log_findings.items():
            if codes[node] <= FIRST_UNCERTAIN:
                vector = np.exp(vectors[FIRST_UNCERTAIN - codes[node]])
                child = len(tables_by_node)
                evidence[child] = 0
                tables_by_node[child] = ((node,), np.column_stack([vector, 1 - vector]))
        model = DiscreteBayesianNetwork()
        model.add_nodes_from(tables_by_node)
        for node, (parents, rows) in tables_by_node.items():
            model.add_edges_from([(parent, node) for parent in parents])
            cards = network.cards[list(parents)] if parents else None
            model.cpds.append(TabularCPD(node, rows.shape[1], rows.T, parents or None, cards))
        return self.inference(model), evidence


def _query(inference: VariableElimination, variables: list[int], evidence: dict[int, int]) -> Array:
    factor = inference.query(variables, dict(evidence), show_progress=False)
    values = np.asarray(compat_fns.to_numpy(factor.values), dtype=float)
    return values.transpose([factor.variables.index(v) for v in variables])


def _chain_rule(inference: VariableElimination, evidence: dict[int, int]) -> float:
    total = 0.0
    earlier: dict[int, int] = {}
    for node, state in evidence.items():
        total += math.log(_query(inference, [node], earlier)[state])
        earlier[node] = state
    return total
