"""The figures behind a report. What cannot be had raises an InputError that says why."""

from collections.abc import Hashable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from scipy.stats import entropy

from pgmpy_hd import diagnostics
from pgmpy_hd.arrays import Array, safe_log
from pgmpy_hd.cases.coded import MISSING, Cases
from pgmpy_hd.diagnostics.folds import HeldOut, cross_validated
from pgmpy_hd.diagnostics.misfit import node_tests, pair_tests
from pgmpy_hd.diagnostics.overall import MAX_INDICATORS
from pgmpy_hd.errors import InputError
from pgmpy_hd.estimators.base import Estimator, cases_of, fit_of
from pgmpy_hd.inference.answers import Answers, Predicted
from pgmpy_hd.inference.engine import EngineOptions
from pgmpy_hd.networks.covariates import refuse_covariates
from pgmpy_hd.networks.meaning import meaning_of
from pgmpy_hd.networks.nodes import node_list
from pgmpy_hd.networks.titles import Titles
from pgmpy_hd.plots.fits import table_before
from pgmpy_hd.sequences.template import is_dynamic
from pgmpy_hd.tables.shape import TableShape

_MAX_FINDINGS = 400_000  # rows times nodes that are judged in a few seconds
_MAX_INDICATORS = 60  # binary nodes whose overall fit is tested in a few seconds
_MAX_CURVES = 6
_MAX_WORK = 5e8  # parameters times rows times nodes: standard errors of some 15 seconds
_NEGLIGIBLE = 1e-9  # bits
ALARM_LEVEL = 0.05


class Review:
    """A fit as its reader meets it. Nodes go by their numbers."""

    def __init__(self, estimator: Estimator, target: Hashable, folds: int) -> None:
        self.estimator, self.fit = estimator, fit_of(estimator)
        self.network = self.fit.problem.network
        states = {node: self.network.states[node] for node in self.fit.structure}
        self.titles = Titles(self.fit.structure, states)
        self.is_dynamic = is_dynamic(self.fit.structure)
        self.numbers = [n for n in range(len(states)) if n not in self.network.covariates]
        self.options = EngineOptions.checked("error", estimator.memory_limit, estimator.n_jobs)
        self.comments = {
            n: c for n in states if (c := meaning_of(self.fit.structure, n).info.comment)
        }
        self.has_target, self.folds = target is not None, folds
        if self.has_target:
            if self.is_dynamic and (target, 1) in states:
                target = target, 1
            (target,) = node_list(self.fit.structure, [target], "target")
            refuse_covariates(self.fit.structure, [target], "be predicted")
            self.target = self.network.number[target]

    def check_intervals_are_quick(self) -> None:
        """Without draws or complete cases, each parameter costs passes over the cases."""
        work = self.estimator.n_parameters_ * self.fit.problem.tally.n_rows * len(self.numbers)
        if work > _MAX_WORK and self.fit.unsettled.any() and not hasattr(self.estimator, "draws_"):
            raise InputError(
                "Intervals would take long; summary, table_summary and diagnostics.belief_summary "
                "compute them on request."
            )

    @cached_property
    def model(self) -> DiscreteBayesianNetwork:
        """The static network after the fit."""
        if self.is_dynamic:
            raise InputError("It needs a static network, and this one is dynamic.")
        return self.fit.model_with(self.estimator.parameters_)

    @cached_property
    def held_out(self) -> HeldOut:
        return cross_validated(self.estimator, self.target, self.folds)

    @cached_property
    def drivers(self) -> pd.Series:
        """By name, the share of the target's entropy that each node would remove, if any."""
        if self.network.covariates:
            raise InputError(
                "That depends on the covariates. diagnostics.sensitivity ranks the nodes for any "
                "values of those."
            )
        found = diagnostics.sensitivity(self.model, self.network.nodes[self.target])
        bits = found["mutual_information"]
        return bits[bits > _NEGLIGIBLE] / entropy(self.beliefs_after[self.target], base=2)

    def state_titles(self, node: int) -> list[str]:
        return list(self.titles.states[self.network.nodes[node]].values())

    def title(self, node: int) -> str:
        return self.titles.nodes[self.network.nodes[node]]

    def titled_shape(self, node: int) -> TableShape:
        return self.titles.of_shape(self.network.shapes[node])

    @cached_property
    def moves(self) -> dict[int, Array]:
        """How far each cell of each learned table moved, the table that moved most first."""
        fit = self.fit
        moves = {
            n: abs(self.network.rows(fit.tables, n) - table_before(fit, n)) for n in fit.places
        }
        return dict(sorted(moves.items(), key=lambda item: -item[1].max()))

    @cached_property
    def thin_rows(self) -> pd.DataFrame:
        return diagnostics.prior_shares(self.estimator)

    @cached_property
    def beliefs_after(self) -> list[Array]:
        return self._beliefs(self.fit.tables)

    @cached_property
    def beliefs_before(self) -> list[Array]:
        nodes = range(len(self.network.nodes))
        return self._beliefs(np.concatenate([table_before(self.fit, n).ravel() for n in nodes]))

    def _beliefs(self, tables: Array) -> list[Array]:
        """Give each node's belief when nothing is known, averaged over the cases' covariates."""
        blank = Cases.of_codes(np.full((len(self.network.nodes), 1), MISSING))
        if self.network.covariates:
            blank = self.cases.without(self.numbers)
        answers = Answers(self.network, safe_log(tables), blank, self.options)
        beliefs = answers.beliefs(list(range(len(self.fit.structure))))
        return [np.average(belief, axis=0, weights=blank.weights) for belief in beliefs]

    @cached_property
    def shifts(self) -> pd.DataFrame:
        """For each node, the state whose belief changed most; the largest change first."""
        rows = []
        for node in self.numbers:
            old, new = self.beliefs_before[node], self.beliefs_after[node]
            state = int(abs(new - old).round(12).argmax())
            rows.append((self.title(node), self.state_titles(node)[state], old[state], new[state]))
        frame = pd.DataFrame(rows, columns=["node", "state", "before", "after"])
        frame["change"] = frame["after"] - frame["before"]
        return frame.sort_values("change", key=abs, ascending=False, kind="stable")

    @cached_property
    def cases(self) -> Cases:
        """The training cases, or a random part of very many."""
        cases = cases_of(self.estimator)
        if not len(cases) or (cases.weights < 0).any():
            raise InputError("The fit had no cases, or cases of negative weight.")
        n_rows = max(100, _MAX_FINDINGS // len(self.numbers))
        if len(cases) <= n_rows:
            return cases
        return cases.take(np.sort(np.random.default_rng(0).choice(len(cases), n_rows, False)))

    @cached_property
    def _answers(self) -> Answers:
        return Answers(
            self.network, safe_log(self.fit.tables), self.cases.with_weight(), self.options
        )

    @cached_property
    def _predicted(self) -> dict[int, Predicted]:
        return self._answers.predictions()

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """How often each node's finding is its likeliest state, given the case's other findings."""
        if not self._predicted:
            raise InputError("No case has a certain finding to predict.")
        rows = []
        for node, (cases, states, chances) in self._predicted.items():
            weights = self._answers.cases.weights[cases]
            right = np.average(chances.argmax(axis=1) == states, weights=weights)
            commonest = np.bincount(states, weights).max() / weights.sum()
            rows.append((self.title(node), weights.sum(), right, commonest, right - commonest))
        frame = pd.DataFrame(rows, columns=["node", "cases", "right", "commonest", "gain"])
        return frame.sort_values("gain", ascending=False, kind="stable")

    @cached_property
    def node_fits(self) -> pd.DataFrame:
        """`diagnostics.node_fit` of the nodes that can be tested, as `_with_verdicts` gives it."""
        self.fit.sample.check_simple("A test of misfit")
        p_values = node_tests(self._answers, self._predicted, self._cpds)["p_value"].dropna()
        if p_values.empty:
            raise InputError("No node has findings that can be tested.")
        return _with_verdicts([self.titles.nodes[node] for node in p_values.index], p_values)

    @cached_property
    def pair_fits(self) -> pd.DataFrame:
        """The same for `diagnostics.residual_dependence`."""
        self.fit.sample.check_simple("A test of misfit")
        if len(self._predicted) < 2:
            raise InputError("No pair of nodes has findings that can be tested.")
        p_values = pair_tests(self._answers, self._predicted, self._cpds)["p_value"].dropna()
        titles = self.titles.nodes
        pairs = [f"{titles[first]} and {titles[second]}" for first, second in p_values.index]
        return _with_verdicts(pairs, p_values)

    @cached_property
    def _cpds(self) -> dict[Hashable, Any]:
        return {
            cpd.variable: cpd for cpd in self.fit.problem.cpds(self.fit.values, self.fit.counts)
        }

    @cached_property
    def overall(self) -> pd.Series:
        """`diagnostics.model_fit`, where that is quick."""
        size = (self.network.cards[self.fit.problem.tally.has_finding] - 1).sum()
        if _MAX_INDICATORS < size <= MAX_INDICATORS and not self.is_dynamic:
            raise InputError("With so many nodes it takes a while: call diagnostics.model_fit.")
        return diagnostics.model_fit(self.estimator)

    @cached_property
    def information(self) -> dict[Hashable, pd.DataFrame]:
        """Of the first few latent nodes that have a scale: three or more states with numbers."""
        frames = dict[Hashable, pd.DataFrame]()
        hidden = ~self.fit.problem.tally.has_finding & (self.network.cards > 2)
        if self.is_dynamic or not hidden.any():
            return frames
        for node in map(self.network.nodes.__getitem__, np.flatnonzero(hidden)):
            with suppress(InputError):
                if len(frames) < _MAX_CURVES:
                    frame = diagnostics.information(self.model, node)
                    frames |= {node: frame} if frame["total"].any() else {}
        return frames


def _with_verdicts(titles: list[str], p_values: pd.Series) -> pd.DataFrame:
    """Give ``title``, ``p_value`` and ``misfits``, which says so after Bonferroni's correction."""
    frame = pd.DataFrame({"title": titles, "p_value": p_values.to_numpy()})
    return frame.assign(misfits=frame["p_value"] * len(frame) < ALARM_LEVEL)
