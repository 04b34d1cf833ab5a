"""One case, whose findings are entered and retracted one at a time."""

import math
from collections.abc import Hashable, Iterator, Mapping, MutableMapping
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import MISSING
from pgmpy_hd.cases.headings import match_columns
from pgmpy_hd.cases.likelihood import Likelihood
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.estimators.answering import target_names
from pgmpy_hd.estimators.compiled import Compiled, Finding
from pgmpy_hd.estimators.sensitivity import ranking
from pgmpy_hd.inference.answers import Answers
from pgmpy_hd.inference.engine import EngineOptions
from pgmpy_hd.networks.nodes import node_list
from pgmpy_hd.networks.reduction import reduced
from pgmpy_hd.tables.shape import flat_index

Model = TypeVar("Model", bound=DiscreteBayesianNetwork)


def by_node(model: DiscreteBayesianNetwork, findings: Any, argument: str) -> dict[Hashable, Any]:
    """Match labels to nodes as columns are matched. A Series may have others, which are skipped."""
    if not isinstance(findings, Mapping | pd.Series):
        raise InputError(f"{argument} must map nodes to findings, not {shown(findings)}.")
    if isinstance(findings, Mapping) and all(map(model.__contains__, findings)):
        return dict(findings)
    labels, cells = flat_index(findings.keys()), [cell for _, cell in findings.items()]
    places = match_columns(model, labels)
    if isinstance(findings, Mapping):
        matched = set(places.values())
        node_list(model, [label for i, label in enumerate(labels) if i not in matched], argument)
    return {node: cells[places[node]] for node in sorted(places, key=places.__getitem__)}


class Case(MutableMapping[Hashable, Any]):
    """A mapping from node to finding, with its beliefs. `BatchVariableElimination.case` makes one.

    Assigning enters a finding in place of the node's last; ``del`` or a missing value retracts it.
    A finding is read as a cell of a case, and if one is refused, the case stays as it was. Answers
    use the tables that the model holds when they are asked for, and need every covariate.
    """

    def __init__(self, model: DiscreteBayesianNetwork, options: EngineOptions) -> None:
        self._model, self._options = model, options
        self._findings: dict[Hashable, Finding] = {}
        self._read_by: Compiled | None = None

    def __getitem__(self, node: Hashable) -> Any:
        return self._findings[self._key(node)].cell

    def __setitem__(self, node: Hashable, finding: Any) -> None:
        self.update({node: finding})

    def __delitem__(self, node: Hashable) -> None:
        del self._findings[self._key(node)]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._findings)

    def __len__(self) -> int:
        return len(self._findings)

    def __repr__(self) -> str:
        return f"Case({dict(self)!r})"

    def __getstate__(self) -> dict[str, Any]:
        """A copy has its own findings, and a pickle does not hold the circuit."""
        return vars(self) | {"_findings": dict(self._findings), "_read_by": None}

    def update(self, findings: Any = (), /, **named: Any) -> None:
        """Enter several findings: all of them, or none if one is refused.

        Parameters
        ----------
        findings : dict, pandas.Series or list of pairs
        **named
            More findings, by node.
        """
        findings = findings if isinstance(findings, pd.Series) else dict(findings)
        cells = by_node(self._model, findings, "findings") | by_node(self._model, named, "findings")
        self._enter(cells)

    def beliefs(self, nodes: Any = None) -> dict[Hashable, Array]:
        """Give the probability of each state of some nodes.

        Parameters
        ----------
        nodes : list, optional
            Default: all but the covariates.

        Returns
        -------
        dict
            From node to an array, in the order of its states.

        Raises
        ------
        InputError
            If the case is impossible, or a belief would rest on a node without a table.
        """
        if nodes is not None:
            nodes = target_names(self._model, nodes)
        return self._question().beliefs(nodes)

    @property
    def log_likelihood(self) -> float:
        """float: The logarithm of the findings' probability; ``-inf`` if they are impossible."""
        return self._question().log_likelihood()

    def sensitivity(self, target: Hashable, hypothesis: Any = None) -> pd.DataFrame:
        """Rank the other nodes by how much a finding on each would tell about a target.

        Parameters
        ----------
        target : hashable
        hypothesis : list, optional
            Some of the target's states.

        Returns
        -------
        pandas.DataFrame
            As `diagnostics.sensitivity` gives it for these findings.
        """
        return self._question().sensitivity(target, hypothesis, "A finding")

    def _key(self, label: Hashable) -> Hashable:
        """Give the node that a label stands for, as it did when its finding was entered."""
        if label in self._findings or label in self._model:
            return label
        return next(iter(match_columns(self._model, flat_index([label]))), label)

    def _enter(self, cells: dict[Hashable, Any]) -> None:
        compiled = Compiled.of(self._model, self._options)
        read = {node: compiled.read(node, cell) for node, cell in cells.items()}
        if compiled is not self._read_by:  # the others wait, so that a stale one can be replaced
            self._read_by = compiled if self._findings.keys() <= read.keys() else None
        for node, finding in read.items():
            self._findings[node] = finding
            if finding.code == MISSING and not (
                finding.log_scale or isinstance(finding.cell, Likelihood)
            ):
                del self._findings[node]

    def _question(self) -> "Question":
        """Read the findings again if the model has changed."""
        compiled = Compiled.of(self._model, self._options)
        if compiled is not self._read_by:
            node_list(self._model, list(self._findings), "The case")
            self._findings = {n: compiled.read(n, f.cell) for n, f in self._findings.items()}
            self._read_by = compiled
        return Question(self._model, compiled, self._findings)


class Question:
    """Some findings under the present tables. What the circuit cannot answer goes to `Answers`."""

    def __init__(
        self, model: DiscreteBayesianNetwork, compiled: Compiled, findings: dict[Hashable, Finding]
    ) -> None:
        self._model, self._compiled, self.findings = model, compiled, findings
        self._tables = compiled.tables(model, findings)
        self.network = self._tables.network
        self._likelihoods = {self.network.number[n]: f.likelihood for n, f in findings.items()}

    @classmethod
    def of(
        cls, model: DiscreteBayesianNetwork, findings: Any, argument: str, options: EngineOptions
    ) -> Self:
        cells, compiled = by_node(model, findings, argument), Compiled.of(model, options)
        return cls(model, compiled, {n: compiled.read(n, cell) for n, cell in cells.items()})

    @property
    def answers(self) -> Answers:
        return self._compiled.answers(self._tables, self.findings)

    def _has_state(self, node: Hashable) -> bool:
        return node in self.findings and self.findings[node].code > MISSING

    def beliefs(self, nodes: list[Hashable] | None) -> dict[Hashable, Array]:
        if nodes is None:
            nodes = [node for node in self._model if node not in self._compiled.covariates]
        numbers = list(map(self.network.number.__getitem__, nodes))
        if self._compiled.placeholders:
            self.answers.refuse_placeholders(numbers)
        found = self._tables.propagate(self._likelihoods)
        if found is None or found[0] == -math.inf:
            beliefs = self.answers.beliefs(numbers) if numbers else []
            return {node: belief[0] for node, belief in zip(nodes, beliefs, strict=True)}
        rows, flat = self._tables.rows, found[1]
        beliefs = [flat[rows[number]] for number in numbers]
        return dict(zip(nodes, beliefs, strict=True))

    def log_likelihood(self) -> float:
        found = None if self._compiled.placeholders else self._tables.propagate(self._likelihoods)
        if found is None:
            return float(self.answers.log_likelihoods()[0])
        return found[0] + sum(finding.log_scale for finding in self.findings.values())

    def _joint_beliefs(self, target: int) -> Array | None:
        """Give P(the target's state, any state of any node | findings), by a pass for each of the former.

        The shape is (the target's states, all states). It is None if the circuit cannot tell.
        """
        passes = []
        for state in np.eye(self.network.cards[target]) * self._likelihoods.get(target, 1):
            if (found := self._tables.propagate(self._likelihoods | {target: state})) is None:
                return None
            passes.append(found)
        if (top := max(log for log, _ in passes)) == -math.inf:
            return None
        weights = [math.exp(log - top) for log, _ in passes]
        return np.array([b * w for (_, b), w in zip(passes, weights, strict=True)]) / sum(weights)

    def joint(self, nodes: list[Hashable]) -> Array | None:
        """Give the joint belief, with an axis for each node, or None to leave it to pgmpy."""
        number, elimination = self.network.number, self._tables.elimination
        if not elimination or any(map(self._has_state, nodes)):  # pgmpy refuses the latter
            return None
        targets = [number[node] for node in nodes]
        if self._compiled.placeholders:
            self.answers.refuse_placeholders(targets)
        states = {number[n]: f.code for n, f in self.findings.items() if f.code > MISSING}
        others = {node: own for node, own in self._likelihoods.items() if node not in states}
        return elimination.joint(targets, states, others)

    def sensitivity(self, target: Hashable, hypothesis: Any, argument: str) -> pd.DataFrame:
        node_list(self._model, [target], "target")
        if self._has_state(target):
            raise InputError(
                f"{argument} settles the target {shown(target)}, so nothing can tell more of it."
            )
        network, number = self.network, self.network.number[target]
        others = sorted(set(range(len(network.nodes))) - {number, *network.covariates})
        if self._compiled.placeholders:
            self.answers.refuse_placeholders([number], soft=others)
        if (joints := self._joint_beliefs(number)) is None:
            prior, conditionals = self.answers.conditionals(number, others)
            joints = prior[:, None] * np.hstack([np.empty((len(prior), 0)), *conditionals])
        else:
            prior = joints[:, self._tables.rows[number]].sum(axis=1)
            asked = np.isin(np.arange(len(network.nodes)), others).repeat(network.cards)
            joints = joints[:, asked.nonzero()[0]]
        return ranking(self._model, network, target, others, prior, joints, hypothesis)


def network_at(model: Model, values: Mapping[Any, Any]) -> Model:
    """Give the ordinary network for some values of all covariates, which are read as a case's cells."""
    answers = Question.of(model, values, "at", EngineOptions.checked()).answers
    if others := [answers.network.nodes[node] for node in answers.observed()]:
        raise InputError(f"at takes only the values of covariates, and not {listed(others)}.")
    return reduced(model, answers.network, answers.cases.codes[:, 0])
