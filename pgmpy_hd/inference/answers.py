"""What one set of tables says of each of many cases."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from pgmpy_hd.arrays import LOG_ZERO, Array
from pgmpy_hd.cases.coded import MISSING, Cases
from pgmpy_hd.inference.elimination.batch import Elimination
from pgmpy_hd.inference.elimination.factors import chances_given_parents
from pgmpy_hd.inference.elimination.junction_tree import JunctionTree
from pgmpy_hd.inference.elimination.observed import relevant_nodes
from pgmpy_hd.inference.engine import CaseTooLargeError, EngineOptions
from pgmpy_hd.inference.leave_one_out import by_junction_tree, leave_out
from pgmpy_hd.inference.local import LocalEngine
from pgmpy_hd.inference.placeholders import Placeholders
from pgmpy_hd.inference.semirings import MAX, sum_or_sample
from pgmpy_hd.inference.zeros import refuse_impossible
from pgmpy_hd.networks.flat import FlatNetwork


class Predicted(NamedTuple):
    """One node's sure findings, and what the rest of each case predicts of them."""

    cases: Array  # by position
    states: Array
    chances: Array  # those cases by states


@dataclass(frozen=True)
class Answers:
    """Beliefs come as cases by states, in the order of the targets."""

    network: FlatNetwork
    log_tables: Array
    cases: Cases
    options: EngineOptions
    placeholders: Placeholders = field(default_factory=Placeholders)

    def _marks(self) -> Iterator[tuple[Array, Array]]:
        """Yield masks of the sure findings and of all, (nodes, cases), if there is a placeholder."""
        for slab in self.cases.slabs() if self.placeholders else ():
            yield slab.codes > MISSING, slab.codes != MISSING

    def unfounded(self) -> list[int]:
        """Give the nodes whose beliefs rest on a table that nobody gave, in a single case."""
        return [node for marks in self._marks() for node in self.placeholders.resting(*marks)]

    def refuse_placeholders(self, targets: Iterable[int], soft: Iterable[int] = ()) -> None:
        for sure, found in self._marks():
            found[list(soft)] = True
            self.placeholders.check_beliefs(targets, sure, found)

    def _engine(self) -> LocalEngine:
        return LocalEngine(self.network, self.cases, self.options)

    def _possible(self) -> LocalEngine:
        refuse_impossible(engine := self._engine(), self.log_tables)
        return engine

    def log_likelihoods(self) -> Array:
        for sure, found in self._marks():
            self.placeholders.check_likelihood(sure, found)
        return self._engine().log_likelihoods(self.log_tables, keep=False)

    def log_likelihood(self) -> pd.Series:
        return pd.Series(self.log_likelihoods(), self.cases.labels, name="log_likelihood")

    def expected_counts(self) -> dict[Hashable, pd.DataFrame]:
        return self.network.frames(self._possible().expect(self.log_tables)[1])

    def case_scores(self, jacobian: sparse.csr_array) -> Array:
        """Give the scores of all cases, whatever their weights, as `Engine.case_scores` does."""
        return self._possible().case_scores(self.log_tables, jacobian)

    def beliefs(self, targets: list[int], given: str = "all") -> list[Array]:
        """Give P(target | findings). Given "before", a forecast, all targets' findings are left out."""
        if given == "before":
            return self.without(*targets).beliefs(targets)
        self.check(targets)
        return self._beliefs(targets)

    def _beliefs(self, targets: list[int]) -> list[Array]:
        try:
            elimination = Elimination(self.network, self.cases, self.options, targets)
            return elimination.beliefs(self.log_tables, targets)
        except CaseTooLargeError:
            if len(targets) == 1:
                raise
        # Fewer targets keep fewer of the nodes that have no finding below them.
        half = len(targets) // 2
        return self._beliefs(targets[:half]) + self._beliefs(targets[half:])

    def conditionals(self, node: int, targets: list[int]) -> tuple[Array, list[Array]]:
        """Give, for a single case, P(node | findings) and each P(target | node, findings).

        The latter have the shape (node's states, target's states), with zeros for an impossible state.
        """
        self.check([node], soft=targets)
        # The first case is the one that was given; each of the others sets the node to one state.
        states = np.arange(self.network.cards[node])
        cases = self.cases.take(np.zeros(1 + len(states), dtype=int))
        cases.codes[node, 1:] = states
        of_node, *of_targets = replace(self, cases=cases)._beliefs_of_few([node, *targets])
        prior = of_node[0]
        return prior, [np.where(prior[:, None] > 0, beliefs[1:], 0) for beliefs in of_targets]

    def _beliefs_of_few(self, targets: list[int]) -> list[Array]:
        """Give the beliefs of so few cases that they would not repay a plan."""
        tree = JunctionTree.within(self.network, self.options.memory_limit, np.inf)
        if tree is None:
            return self._beliefs(targets)
        parts = defaultdict(list)
        for node, _, _, belief in by_junction_tree(
            tree, self.network, self.log_tables, self.cases, LOG_ZERO
        ):
            parts[node].append(belief)
        return [np.hstack(parts[target]).T for target in targets]

    def observed(self) -> list[int]:
        """List the nodes with a finding, other than covariates."""
        return self._modelled(self.cases.has_finding())

    def _modelled(self, marks: Array) -> list[int]:
        return [n for n in np.flatnonzero(marks).tolist() if n not in self.network.covariates]

    def predictions(self) -> dict[int, Predicted]:
        """Predict every sure finding from the rest of its case."""
        if not (nodes := self._modelled(self.cases.n_observed())):
            return {}
        predictions = {}
        for node, chances in zip(nodes, self._left_out(nodes, everywhere=False), strict=True):
            found, codes = self.cases.findings(node)
            sure = slice(None) if codes.min() > MISSING else codes > MISSING
            predictions[node] = Predicted(found[sure], codes[sure], chances[sure])
        return predictions

    def left_out(self, targets: list[int]) -> list[Array]:
        """Give each target's belief from all the findings but its own."""
        if self.cases.has_finding()[targets].any():
            return self._left_out(targets, everywhere=True)
        return self.beliefs(targets)

    def _left_out(self, targets: list[int], everywhere: bool) -> list[Array]:
        """As `leave_out`, whose distorted cases are worked again, one target at a time."""
        for sure, found in self._marks():
            self.placeholders.check_left_out(targets, sure, found)
        beliefs, distorted = leave_out(self._engine(), self.log_tables, targets, everywhere)
        if distorted.any():
            hard = replace(self, cases=self.cases.take(np.flatnonzero(distorted)))
            for node, belief in zip(targets, beliefs, strict=True):
                asked = (self.cases.of_node(node) != MISSING) | everywhere
                (exact,) = hard.without(node).beliefs([node])
                belief[distorted[asked]] = exact[asked[distorted]]
        return beliefs

    def without(self, *nodes: int) -> "Answers":
        """Give the answers for the same cases, less these nodes' findings."""
        return replace(self, cases=self.cases.without(list(nodes)))

    def most_probable(self) -> Array:
        """Give, as nodes by cases, the states of each case's most probable completion."""
        everything = list(range(len(self.network.nodes)))
        self.check(everything)
        elimination = Elimination(self.network, self.cases, self.options, everything)
        return elimination.completions(self.log_tables, MAX)

    def drawn(self, rng: np.random.Generator) -> Array:
        """Give, as nodes by cases, the states of one joint draw for each case."""
        network, tables = self.network, np.exp(self.log_tables)
        self.check(list(range(len(network.nodes))))
        elimination = Elimination(network, self.cases, self.options, merge=False)
        states = elimination.completions(self.log_tables, sum_or_sample(rng))
        relevant = relevant_nodes(network, self.cases)  # the others depend only on their parents
        for node in (node for node in network.order if not relevant[node].all()):
            (cases,) = (~relevant[node]).nonzero()
            chances = chances_given_parents(network, tables, node, states, cases)
            states[node, cases] = rng.multinomial(1, chances).argmax(axis=1)
        return states

    def check(self, targets: list[int], soft: Iterable[int] = ()) -> None:
        """Raise an InputError unless the targets have beliefs. ``soft`` nodes get virtual evidence."""
        self.refuse_placeholders(targets, soft)
        self._possible()
