"""Which findings matter for a node: those that could be made, and those that were."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.cases.coded import MISSING
from pgmpy_hd.estimators.answering import check_static
from pgmpy_hd.estimators.case import Question
from pgmpy_hd.estimators.sensitivity import CENTIBANS, hypothesis_mask
from pgmpy_hd.inference.engine import EngineOptions
from pgmpy_hd.networks.nodes import node_list
from pgmpy_hd.networks.titles import Titles
from pgmpy_hd.tables.shape import flat_index


def sensitivity(
    model: DiscreteBayesianNetwork,
    target: Hashable,
    given: Mapping[Any, Any] | None = None,
    hypothesis: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """Rank the other nodes by how much a finding on each would tell about a target.

    This is Netica's "sensitivity to findings". The figures are exact, and have no p-value.

    Parameters
    ----------
    model : pgmpy.models.DiscreteBayesianNetwork
    target : hashable
    given : dict, optional
        From node to a finding that is already made.
    hypothesis : list, optional
        Some of the target's states.
    **options
        For `BatchVariableElimination`.

    Returns
    -------
    pandas.DataFrame
        A row for each other node, the most telling first. ``mutual_information`` is in bits. If the
        target's states stand for numbers (see `score_cases`), ``variance_reduction`` is by how much
        its variance is expected to fall. With a hypothesis H, ``weight_of_evidence`` is the expected
        one in centibans: 100 times the sum over the node's states e of
        P(e | H) log10(P(e | H) / P(e | not H)).
    """
    check_static(model, "Weighing findings")
    given = {} if given is None else given
    question = Question.of(model, given, "given", EngineOptions.checked(**options))
    return question.sensitivity(target, hypothesis, "given")


def evidence_balance(
    model: DiscreteBayesianNetwork,
    case: Mapping[Any, Any] | pd.Series,
    target: Hashable,
    hypothesis: Any,
    **options: Any,
) -> pd.DataFrame:
    """Enter a case's findings one at a time, and weigh each for a hypothesis.

    This is the evidence balance sheet of Madigan, Mosurski and Almond (1997). A finding's weight
    depends on those before it, but the sum does not. The figures are exact, and have no p-value.

    Parameters
    ----------
    model : pgmpy.models.DiscreteBayesianNetwork
    case : dict or pandas.Series
        From node to finding. Missing values are skipped, as are a Series' labels that name no node.
        Covariates hold from the start.
    target : hashable
    hypothesis : list
        Some of the target's states.
    **options
        For `BatchVariableElimination`.

    Returns
    -------
    pandas.DataFrame
        A row for each finding, in order: the ``finding``, the hypothesis's ``probability`` after it,
        and its ``weight``, the change in 100 log10 of the odds. ``attrs["prior"]`` is the
        probability before any finding.
    """
    check_static(model, "Weighing findings")
    node_list(model, [target], "target")
    question = Question.of(model, case, "case", EngineOptions.checked(**options))
    answers, findings, network = question.answers, question.findings, question.network
    held = hypothesis_mask(hypothesis, target, network.states[target])
    observed = set(answers.observed())
    nodes = [node for node in findings if network.number[node] in observed]
    cases = answers.cases.take(np.zeros(len(nodes) + 1, dtype=int))
    for turn, node in enumerate(nodes):
        cases.codes[network.number[node], : turn + 1] = MISSING
    (beliefs,) = replace(answers, cases=cases).beliefs([network.number[target]])
    chances, others = beliefs[:, held].sum(axis=1), beliefs[:, ~held].sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        changes = np.diff(np.log(chances) - np.log(others))
    # Once the hypothesis is certain or ruled out, no finding moves it.
    weights = CENTIBANS * np.where(np.isnan(changes), 0, changes)
    index = flat_index(nodes, "node")
    shown_findings = pd.Series([findings[node].cell for node in nodes], index, dtype=object)
    frame = pd.DataFrame({"finding": shown_findings, "probability": chances[1:], "weight": weights})
    states = [state for state, inside in zip(network.states[target], held, strict=True) if inside]
    frame.attrs.update(prior=float(chances[0]), target=target, hypothesis=states)
    titles = Titles(model, {node: network.states[node] for node in [target, *nodes]})
    frame.attrs["question"] = titles.nodes[target], [titles.states[target][s] for s in states]
    frame.attrs["titles"] = {}
    for node in nodes:
        by_code = dict(enumerate(titles.states[node].values()))  # uncertain findings have none
        finding = by_code.get(findings[node].code, str(findings[node].cell))
        frame.attrs["titles"][node] = titles.nodes[node], finding
    return frame
