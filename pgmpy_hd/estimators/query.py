"""pgmpy's ``query`` and ``map_query``, with evidence that is read as the cells of a case."""

import inspect
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

import numpy as np
from pgmpy.factors.discrete import DiscreteFactor, TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.cases.coded import MISSING
from pgmpy_hd.estimators.answering import target_names
from pgmpy_hd.estimators.case import Question
from pgmpy_hd.inference.engine import CaseTooLargeError, EngineOptions
from pgmpy_hd.inference.queries import VariableElimination
from pgmpy_hd.networks.covariates import refuse_covariates
from pgmpy_hd.networks.nodes import node_list
from pgmpy_hd.networks.reduction import reduced
from pgmpy_hd.sequences.template import is_dynamic
from pgmpy_hd.tables.shape import TableShape
from pgmpy_hd.tables.tabular import trusted_cpd


def compiled_query(
    model: DiscreteBayesianNetwork,
    options: EngineOptions,
    /,
    variables: Any,
    evidence: Any = None,
    virtual_evidence: Any = None,
    elimination_order: Any = "greedy",
    joint: bool = True,
    show_progress: bool = True,
) -> Any:
    """Answer ``query`` from the compiled network, or give None to leave it to pgmpy."""
    if virtual_evidence or elimination_order != "greedy" or is_dynamic(model):
        return None
    if not (isinstance(variables, list | tuple) and all(map(model.__contains__, variables))):
        return None
    if not 0 < len(variables) == len(set(variables)):
        return None
    question, factors = _question(model, evidence, options), []
    for nodes in [list(variables)] if joint else [[node] for node in variables]:
        if (values := question.joint(nodes)) is None:
            return None
        states = {node: list(question.network.states[node]) for node in nodes}
        factors.append(DiscreteFactor(nodes, values.shape, values, states))
    return factors[0] if joint else dict(zip(variables, factors, strict=True))


def pgmpy_query(
    method: str, model: DiscreteBayesianNetwork, options: EngineOptions, *args: Any, **kwargs: Any
) -> Any:
    """Call a method of pgmpy's own class, after our checks."""
    signature = inspect.signature(getattr(VariableElimination, method))
    given = signature.bind(None, *args, **kwargs).arguments
    del given["self"]
    if not is_dynamic(model):
        question = _question(model, given.get("evidence"), options)
        targets = node_list(model, given.get("variables") or target_names(model, None), "The query")
        soft = [cpd.variables[0] for cpd in given.get("virtual_evidence") or ()]
        answers, number = question.answers, question.network.number
        soft = [number[node] for node in node_list(model, soft, "The query")]
        # pgmpy drops the findings that do not bear on the targets.
        with suppress(CaseTooLargeError):
            answers.check([number[node] for node in targets], soft)
        refuse_covariates(model, targets, "be predicted")
        model, given["evidence"] = _with_evidence(model, question)
    # A query with virtual evidence would leave its extra nodes in the model of the user's engine.
    return getattr(VariableElimination(model), method)(**given)


def _question(model: DiscreteBayesianNetwork, evidence: Any, options: EngineOptions) -> Question:
    return Question.of(model, {} if evidence is None else dict(evidence), "evidence", options)


def _with_evidence(
    model: DiscreteBayesianNetwork, question: Question
) -> tuple[DiscreteBayesianNetwork, dict[Hashable, Hashable]]:
    """Give the model and the states for pgmpy. An uncertain finding becomes an observed child."""
    answers, network = question.answers, question.network
    if network.covariates:
        model = reduced(model, network, answers.cases.codes[:, 0])
    model = model.copy() if (answers.cases.codes < MISSING).any() else model
    states: dict[Hashable, Hashable] = {}
    for node in (network.nodes[number] for number in answers.observed()):
        finding = question.findings[node]
        if finding.code > MISSING:
            states[node] = network.states[node][finding.code]
            continue
        child, chances = f"finding on {node!r}", finding.likelihood
        shape = TableShape(child, (0, 1), {node: network.states[node]})
        model.add_edge(node, child)
        model.add_cpds(trusted_cpd(TabularCPD, shape, np.column_stack([1 - chances, chances])))
        states[child] = 1
    return model, states
