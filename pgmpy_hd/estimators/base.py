"""What the estimators share: their options, and what they report after a fit."""

import copy
import math
from collections.abc import Hashable
from functools import cached_property
from typing import Any, ClassVar, Self

import pandas as pd
from pgmpy.base import DAG
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteParameterEstimator

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import Cases
from pgmpy_hd.checks import reusable
from pgmpy_hd.errors import InputError, noting_warnings, restored_on_error
from pgmpy_hd.estimators.reading import FamilyReading
from pgmpy_hd.estimators.summaries import Summaries
from pgmpy_hd.estimators.survey import surveyed
from pgmpy_hd.inference.answers import Answers
from pgmpy_hd.inference.engine import Engine
from pgmpy_hd.inference.template import Template
from pgmpy_hd.learning.options import SearchOptions, TableOptions
from pgmpy_hd.learning.priors import Prior
from pgmpy_hd.learning.problem import Problem
from pgmpy_hd.learning.search.multistart import Found
from pgmpy_hd.networks.annotated import AnnotatedNetwork
from pgmpy_hd.networks.laws import is_on_tables, laws_in
from pgmpy_hd.networks.structure import copy_structure
from pgmpy_hd.uncertainty.exact import log_evidence_ratio
from pgmpy_hd.uncertainty.fit import Fit, LazyEngine, Posterior
from pgmpy_hd.uncertainty.normal import NormalPosterior
from pgmpy_hd.uncertainty.sampling import Sample


class Estimator(Summaries, DiscreteParameterEstimator):
    """The base of the three estimators."""

    _tags: ClassVar = {"supports_latent_variables": True, "supports_weighted_data": True}
    _warnings: tuple[str, ...] = ()

    def fit(self, model: DAG, data: object, sample_weight: object = None) -> Self:
        """Learn the tables, changing neither the model nor the data.

        Parameters
        ----------
        model : pgmpy.models.DiscreteBayesianNetwork or DynamicBayesianNetwork
        data : pandas.DataFrame, path or dask.dataframe.DataFrame
            The cases, or a case file. MCMC takes no Dask DataFrame. A dynamic network takes
            sequences: columns ``(name, slice)``, or a row for each slice under an index
            (sequence, time).
        sample_weight : float or array-like, optional
            A weight for each row or sequence, or one for all. A ``NumCases`` column multiplies it.
            Whole numbers count cases. For standard errors under any others, see ``sampling``.

        Returns
        -------
        self
        """
        with restored_on_error(self), noting_warnings() as messages:
            data, sample_weight, self._sample = surveyed(model, data, sample_weight, self.sampling)
            self._fit(model, data, sample_weight)
        self._model_type = type(model)
        self._warnings = tuple(dict.fromkeys(messages))
        return self

    @cached_property
    def counts_(self) -> dict[Hashable, pd.DataFrame]:
        """dict: For each node, a frame of its (expected) counts."""
        if not hasattr(self, "_fitted"):
            raise AttributeError(f"This {type(self).__name__} has no counts_ yet: call fit first.")
        # Labelling them takes longer than many a fit, so it waits until they are asked for.
        return self._fitted.problem.network.frames(self._fitted.counts)

    def _fit(self, model: DAG, data: object, sample_weight: object) -> None:
        raise NotImplementedError

    def _keep_options(self, options: dict[str, Any]) -> None:
        """Store the constructor's arguments unchanged, as ``clone`` needs them."""
        for name in self.get_param_names():
            setattr(self, name, reusable(options[name]))
        super().__init__(state_names=self.state_names)
        self.__dict__.pop("counts_", None)  # ``set_params`` clears all results but a cached one

    def _search_options(self) -> SearchOptions:
        return SearchOptions.checked(
            self.max_iter, self.tol, self.n_init, self.seed, self.show_progress
        )

    def _problem(
        self, reading: FamilyReading, keep_families: bool, counts_only: bool = False
    ) -> Problem:
        template = reading.template
        model = template.model
        families = reading.families if keep_families else None
        prior = Prior.checked(
            model,
            self.prior_type,
            self.base_experience,
            self.experience_scale,
            equivalent_sample_size=template.by_table(self.equivalent_sample_size),
            pseudo_counts=template.by_table(self.pseudo_counts),
        )
        nodes, tied = template.nodes(self.nodes), template.tied(self.tied)
        # A network's own laws go with the families that they govern.
        keeps_all = keep_families or self.laws is not None
        laws = {n: w for n, w in laws_in(model, self.laws).items() if keeps_all or is_on_tables(w)}
        laws = {**reading.raters, **laws}
        return Problem(
            model, reading, TableOptions(prior, nodes, tied, families, laws, counts_only)
        )

    def _report(
        self, reading: FamilyReading, problem: Problem, run: Found, unsettled: Array
    ) -> None:
        """Set the attributes of a fit."""
        network, point = problem.network, run.point
        model, engine = reading.template.model, reading.engine
        cpds = problem.cpds(point.values, point.source_counts)
        whole = problem.batches.joined_to(engine if reading.is_remote else engine.unplanned())
        joint_law = problem.batches.set_joint_law(
            cpds, problem.parameters, point.values, whole, unsettled, self._sample.is_simple
        )
        if reading.is_remote:  # the cluster may be gone by the time that the law is needed
            joint_law.compute()
        counts = point.source_counts
        if problem.batches.carried:
            counts = engine.expect(problem.parameters.evaluate(point.values)[0])[1]
        self.parameters_ = reading.template.for_model(cpds)
        empty = type(model)() if isinstance(model, AnnotatedNetwork) else DiscreteBayesianNetwork()
        self._fitted = Fit(
            problem,
            copy_structure(model, empty),
            point.values,
            counts,
            unsettled,
            self._sample,
            reading.template.nicknames,
        )
        self._posterior = NormalPosterior(self._fitted, self._search_options().show_progress)
        self._engine = engine.unplanned()
        self._as_read = reading.scales, reading.families, reading.raters
        self._complete = not (problem.batches.carried or engine.unsettled().any())
        stateless = network.stateless
        self.state_names_ = {
            shape.variable: list(shape.states)
            for node, shape in enumerate(network.shapes)
            if node not in stateless
        }
        self.__dict__.pop("counts_", None)  # those of an earlier fit
        self.held_ = dict(problem.held)
        self.log_likelihood_ = point.log_likelihood
        self.n_parameters_ = problem.count_parameters(point.values)
        n_cases = problem.tally.n_observations
        log_cases = math.log(n_cases) if n_cases > 0 else math.nan
        self.aic_ = 2 * self.n_parameters_ - 2 * self.log_likelihood_
        self.bic_ = log_cases * self.n_parameters_ - 2 * self.log_likelihood_
        self.converged_ = run.converged
        self.n_iter_ = len(run.history)
        iterations = pd.RangeIndex(1, self.n_iter_ + 1, name="iteration")
        self.history_ = pd.DataFrame(run.history, iterations, ["objective", "log_likelihood"])
        ends = [(end.objective, end.log_likelihood, end.n_iter) for end in run.ends]
        starts = pd.RangeIndex(1, len(ends) + 1, name="start")
        self.starts_ = pd.DataFrame(ends, starts, ["objective", "log_likelihood", "n_iter"])
        self._is_fitted = True


class PointEstimator(Estimator):
    """The base of the two estimators that find a maximum."""

    def log_marginal_likelihood(self) -> float:
        """Give the log probability of complete data, with the free tables integrated over their prior.

        Returns
        -------
        float

        Raises
        ------
        InputError
            If there is no closed form: with missing values, a family, or a prior of zero.
        """
        self._checked_fit().sample.check_simple("The marginal likelihood")
        if not self._complete:
            raise InputError("The marginal likelihood needs complete data. Compare bic_ instead.")
        return float(self.log_likelihood_ + log_evidence_ratio(self._fitted))


def fit_of(estimator: object) -> Fit:
    if not isinstance(estimator, Estimator):
        raise InputError(
            f"estimator must be a fitted estimator of pgmpy_hd, not {type(estimator).__name__}."
        )
    return estimator._checked_fit()


def warnings_of(estimator: Estimator) -> tuple[str, ...]:
    """Give the texts of the last fit's warnings."""
    fit_of(estimator)
    return estimator._warnings


def posterior_of(estimator: Estimator) -> tuple[Posterior, LazyEngine]:
    """Give the last fit's posterior, and the engine that its methods take."""
    fit_of(estimator)

    def get_engine() -> Engine:
        if not holds_cases(estimator):
            raise InputError(
                "An estimator that was pickled or copied holds no cases, and this needs them. "
                "Pass the fitted network instead."
            )
        return estimator._lazy_engine(None, None)()

    return estimator._posterior, get_engine


def holds_cases(estimator: Estimator) -> bool:
    return estimator._engine is not None


def cases_of(estimator: Estimator) -> Cases:
    """Give the coded cases of the last fit, or say why they are not at hand."""
    fit_of(estimator)
    if estimator._engine is None:
        raise InputError("An estimator that was pickled or copied holds no cases.")
    return estimator._engine.local_cases()


def answers_of(estimator: Estimator) -> Answers:
    """Give what the fitted tables say of the cases of a static fit."""
    fit, options = fit_of(estimator), estimator._read_options().engine
    log_tables = fit.problem.parameters.evaluate(fit.values)[0]
    return Answers(fit.problem.network, log_tables, cases_of(estimator).dense(), options)


def refitted(estimator: Estimator, cases: Cases) -> Estimator:
    """Make a static fit again, from the tables that it began with, for other coded cases."""
    fit, options = fit_of(estimator), estimator._read_options()
    network, (scales, families, raters) = fit.problem.network, estimator._as_read
    model = fit.model_with(table.cpd for table in fit.problem.tables if table.cpd is not None)
    engine = options.make_engine(network, cases, options.engine, fit.problem.tally.coercions)
    twin = copy.copy(estimator)
    twin.__dict__.update(show_progress=False, sampling=None, _sample=Sample())
    reading = FamilyReading(network, engine, scales, Template(model), families, raters, False)
    twin._fit(model, reading, None)
    return twin
