"""Allowing for tables that were fitted to the very cases that test them: Neyman's (1959) C(alpha).

A fit sets the sum of its parameters' scores to zero, and so absorbs whatever part of a tested feature
those scores explain. Left in, that part makes a test too lenient, down to no alarms at all. How much
it is, and what variance is left, comes from cases simulated from the model with the data's own gaps.
"""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace

import numpy as np
from pgmpy.factors.discrete import TabularCPD
from scipy import sparse

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import MISSING
from pgmpy_hd.cases.fingerprint import Fingerprint
from pgmpy_hd.diagnostics.score_tests import ChiSquare, Residuals, whitening
from pgmpy_hd.inference.answers import Answers
from pgmpy_hd.learning.block import LearnedNode
from pgmpy_hd.learning.free.dirichlet import DirichletBlock
from pgmpy_hd.learning.priors import Prior
from pgmpy_hd.networks.flat import ModelTable
from pgmpy_hd.tables.dirichlet_cpd import batches_of
from pgmpy_hd.tables.parametric_cpd import bound_of

_SIMULATED = 4000
_MAX_PARAMETERS = 400  # with more, the scores explain too much of the simulated cases by chance
_MAX_CASES = 50_000
_ABSORBED = 1e-3  # of a feature's size: what is left below this is rounding
_UNBALANCED = 4.0  # standard deviations of a sum that should be zero
_LEAST_CASES = 5  # that carry a direction: Cochran's rule


class Nuisance:
    """The data followed by simulated cases, and the fitted tables' scores in each."""

    def __init__(self, answers: Answers, jacobians: dict[int, sparse.csc_array]) -> None:
        cases, rng = answers.cases.dense(), np.random.default_rng(0)
        self._weights, self._jacobians = cases.weights, jacobians
        like = rng.choice(len(cases), _SIMULATED, p=cases.weights / cases.weights.sum())
        both = cases.take(np.r_[: len(cases), like]).weighted(np.ones(len(cases) + _SIMULATED))
        self._simulated = slice(len(cases), None)
        blank = both.take(self._simulated)
        drawn = replace(answers, cases=blank).without(*answers.observed()).drawn(rng)
        both.codes[:, self._simulated] = np.where(blank.codes == MISSING, MISSING, drawn)
        self._answers = replace(answers, cases=both)
        self._predictions = self._answers.predictions()
        self._all = self._basis(jacobians)

    @classmethod
    def of(cls, answers: Answers, cpds: Mapping[Hashable, TabularCPD]) -> "Nuisance | None":
        """Give none unless a table that can follow bends, as a free one can, has learned the cases."""
        network, cases = answers.network, answers.cases
        if cases.log_findings or len(cases) > _MAX_CASES or not any(map(batches_of, cpds.values())):
            return None
        digest = Fingerprint.of_cases(cases, network.states).digest
        fitted = {
            network.number[node]: cpd for node, cpd in cpds.items() if digest in batches_of(cpd)
        }
        families = [bound_of(cpd) for node, cpd in fitted.items() if network.shapes[node].parents]
        # Their level and slope are allowed for by the tests themselves.
        if all(family and family.needs_scale for family in families):
            return None
        return cls(
            answers, {node: _log_jacobian(answers, node, cpd) for node, cpd in fitted.items()}
        )

    def _basis(self, nodes: Iterable[int]) -> Array | None:
        """Give some tables' scores, orthonormal over the simulated cases; None if they are too many."""
        parts = [self._jacobians[node] for node in nodes if node in self._jacobians]
        if not 0 < sum(part.shape[1] for part in parts) <= _MAX_PARAMETERS:
            return None
        scores = self._answers.case_scores(sparse.hstack(parts, "csr"))
        simulated = scores[self._simulated]
        sizes = np.linalg.norm(simulated, axis=0)
        # At a boundary, the cases that would balance a score never come, and the fit absorbs nothing.
        inside = abs(simulated.sum(axis=0)) < _UNBALANCED * sizes
        return self._whitened(scores[:, inside] / sizes[inside], 1.0)

    def _whitened(self, features: Array, size: float) -> Array:
        simulated = features[self._simulated]
        return features @ whitening(simulated.T @ simulated, (_ABSORBED * size) ** 2)

    def features(self, node: int) -> tuple[Array, Residuals]:
        """Give a node's `Residuals` by case, which are zero where it has no finding."""
        cases, states, chances = self._predictions[node]
        residuals = Residuals(states, chances, np.ones(len(cases)))
        features = np.zeros((len(self._answers.cases), 2 * residuals.n_linear))
        features[cases] = residuals.by_case()
        return features, residuals

    def groups(self, node: int) -> Array:
        """Mark a node's finding, as cases by states."""
        codes, n_states = self._answers.cases.codes[node], self._answers.network.cards[node]
        return codes[:, None] == np.arange(n_states)

    def tests(self, parts: list[Array], near: int | None = None) -> list[ChiSquare] | None:
        """Test each set of features beyond the scores and the sets before it.

        If all tables have too many parameters, those of the node ``near`` and its children stand in.
        """
        basis, tests, n_cases = self._all, [], self._weights.sum()
        if basis is None and near is not None:
            basis = self._basis([near, *self._answers.network.children[near]])
        if basis is None:
            return None
        for features in parts:
            left = features - basis @ (basis[self._simulated].T @ features[self._simulated])
            left = self._whitened(left, float(np.linalg.norm(features[self._simulated])))
            sums = self._weights @ left[: len(self._weights)]
            simulated = left[self._simulated]
            counted = n_cases / _SIMULATED / (simulated**4).sum(axis=0) >= _LEAST_CASES
            # What is left of a feature has a mean where no simulated case shows some rare cell.
            counted &= abs(simulated.sum(axis=0)) < _UNBALANCED
            statistic = (sums[counted] ** 2).sum() * (_SIMULATED - basis.shape[1]) / n_cases
            tests.append(ChiSquare(statistic, counted.sum()))
            basis = np.hstack([basis, left])
        return tests


def _log_jacobian(answers: Answers, number: int, cpd: TabularCPD) -> sparse.csc_array:
    """Differentiate the network's log tables by one table's coordinates."""
    network = answers.network
    shape, tables = network.shapes[number], np.exp(answers.log_tables[network.span(number)])
    family = network.family_of(cpd)
    node = LearnedNode(
        number, shape, ModelTable(None, tables.reshape(shape.n_rows, -1)), family, family
    )
    (block,) = (family.kind if family else DirichletBlock).blocks(
        [[node]], Prior(base_experience=0)
    )
    own = block.bijector(block.start, np.exp(block.evaluate(block.start)[0]) > 0)
    entries = own.log_jacobian(block.start)[block.groups[0][0].cells.ravel()].tocoo()
    places = entries.row + network.offsets[number], entries.col
    return sparse.csc_array((entries.data, places), (network.size, entries.shape[1]))
