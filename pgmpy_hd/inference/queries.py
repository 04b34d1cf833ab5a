"""The E-step from a user's inference class, such as pgmpy's own ``query`` for each case and table."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.utils import compat_fns

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import FIRST_UNCERTAIN, Cases
from pgmpy_hd.errors import InputError
from pgmpy_hd.inference.elimination.observed import relevant_nodes
from pgmpy_hd.inference.local import LocalEngine
from pgmpy_hd.networks.flat import FlatNetwork

with warnings.catch_warnings():
    # This module of pgmpy imports one that pgmpy itself has deprecated; users can do nothing.
    warnings.filterwarnings("ignore", "`pgmpy.estimators", FutureWarning)
    from pgmpy.inference import VariableElimination

# The least normal float, with a margin of e**20 for the cells of a factor that are below its sum.
_LOG_UNDERFLOW = math.log(np.finfo(float).tiny) + 20


class AskingEngine(LocalEngine):
    """The built-in engine with an ``e_step`` by a user's class, which needs every table and cannot draw."""

    def __init__(
        self,
        inference: Any,
        methods: str,
        e_step: Callable[[Any, Array], tuple[float, Array]],
        *cases: Any,
    ) -> None:
        """``methods`` are those that it calls, as a message names them. The rest is as in the base."""
        super().__init__(*cases)
        if self.network.covariates:
            raise InputError("A network with covariates needs inference=BatchVariableElimination.")
        self.network.check_whole()
        self.inference, self._methods, self._e_step = inference, methods, e_step

    def expect(
        self, log_tables: Array, rng: np.random.Generator | None = None
    ) -> tuple[float, Array]:
        total, counts = self._e_step(self, log_tables)
        return total + self.cases.log_scale, counts

    def check_can_draw(self) -> None:
        raise InputError(
            "MCMCEstimator needs inference=BatchVariableElimination, which can draw. It cannot use "
            f"the {self._methods} of {self.inference.__name__}."
        )


def by_queries(engine: AskingEngine, log_tables: Array) -> tuple[float, Array]:
    """Take every count and log-likelihood from ``query``: the E-step by its definition."""
    network, total, counts = engine.network, 0.0, np.zeros(len(log_tables))
    if not _within_reach(engine, log_tables):
        return -np.inf, counts
    distinct, tables = engine.cases.merged(list(range(len(network.nodes))))[0], np.exp(log_tables)
    marks = relevant_nodes(network, distinct)
    relevant = np.array([marks[node] for node in range(len(network.nodes))])
    for case, weight in enumerate(distinct.weights):
        model, evidence = _case_model(network, tables, distinct, case)
        inference = engine.inference(model)
        total += weight * _chain_rule(inference, evidence)
        for node in np.flatnonzero(relevant[:, case]).tolist():
            hidden = [v for v in network.scopes[node] if v not in evidence]
            table = counts[network.span(node)].reshape(network.shapes[node].cards)
            cells = tuple(evidence.get(v, slice(None)) for v in network.scopes[node])
            table[cells] += weight * (_query(inference, hidden, evidence) if hidden else 1)
    return total, counts


def _within_reach(engine: AskingEngine, log_tables: Array) -> bool:
    """Guard ``query``, whose answers look normal for impossible and for very unlikely cases."""
    logs, cases = engine.log_likelihoods(log_tables), engine.cases
    logs -= 0 if cases.log_scales is None else cases.log_scales
    if -np.inf < logs.min() < _LOG_UNDERFLOW:
        raise InputError(
            f"The probability of the case in {cases.name(int(logs.argmin()))} would underflow "
            f"in {engine.inference.__name__}. Use inference=BatchVariableElimination."
        )
    return bool(logs.min() > -np.inf)


def _case_model(
    network: FlatNetwork, tables: Array, cases: Cases, case: int
) -> tuple[DiscreteBayesianNetwork, dict[int, int]]:
    """Give a case's network and evidence. A likelihood finding is one more observed child."""
    codes = cases.codes[:, case].tolist()
    evidence = {node: codes[node] for node in network.order if codes[node] >= 0}
    by_node = {
        node: (network.scopes[node][:-1], network.rows(tables, node)) for node in network.order
    }
    for node, vectors in cases.log_findings.items():
        if codes[node] <= FIRST_UNCERTAIN:
            vector, child = np.exp(vectors[FIRST_UNCERTAIN - codes[node]]), len(by_node)
            evidence[child], by_node[child] = 0, ((node,), np.column_stack([vector, 1 - vector]))
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(by_node)
    for node, (parents, rows) in by_node.items():
        model.add_edges_from([(parent, node) for parent in parents])
        cards = network.cards[list(parents)] if parents else None
        model.cpds.append(TabularCPD(node, rows.shape[1], rows.T, parents or None, cards))
    return model, evidence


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
