"""What every estimator can say about its uncertainty."""

from collections.abc import Hashable
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.checks import interval_level, whole_number
from pgmpy_hd.errors import EstimateWarning, InputError, abridged, shown, warn
from pgmpy_hd.estimators.reading import ReadOptions, reread
from pgmpy_hd.estimators.survey import surveyed
from pgmpy_hd.estimators.user_inference import engine_maker
from pgmpy_hd.inference.engine import Engine, EngineOptions
from pgmpy_hd.networks.covariates import refuse_covariates
from pgmpy_hd.sequences.annotated import as_dynamic
from pgmpy_hd.sequences.template import is_dynamic
from pgmpy_hd.tables.shape import product_index, tuple_index
from pgmpy_hd.uncertainty.fit import Fit, LazyEngine, Posterior
from pgmpy_hd.uncertainty.table_laws import described

_MAX_COVARIANCE = 10_000  # parameters, whose covariance takes 0.8 GB


class Summaries:
    """Each of these is computed when it is first asked for."""

    _extra_columns: ClassVar[tuple[str, ...]] = ()
    _fitted: Fit
    _posterior: Posterior
    _engine: Engine | None
    _model_type: type
    log_likelihood_: float
    n_parameters_: int

    def table_summary(
        self,
        node: Hashable,
        level: float = 0.95,
        *,
        data: object = None,
        sample_weight: object = None,
    ) -> pd.DataFrame:
        """Give the mean, standard deviation and interval of every cell of a table.

        Parameters
        ----------
        node : hashable
        level : float, default 0.95
        data, sample_weight : optional
            Those of the fit. Only an estimator that was pickled may need them again.

        Returns
        -------
        pandas.DataFrame
            A row per cell, indexed by the parents' states and then the node's, with ``mean``,
            ``sd``, ``lower`` and ``upper``; MCMC adds ``r_hat`` and ``ess``. A cell that lies on a
            boundary or is not identified has NaN for all but its mean, and a warning names it.
        """
        fit = self._checked_fit(level)
        number = fit.number(node)
        shape, place = fit.problem.network.shapes[number], fit.places.get(number)
        refuse_covariates(fit.structure, [shape.variable], "be summarised")
        shape.check_whole()
        fit.check_intervals([number])
        if place is None:
            means = fit.problem.tables[number].rows.ravel()
            columns = {"mean": means, "sd": 0 * means, "lower": means, "upper": means}
            columns |= dict.fromkeys(self._extra_columns, np.nan * means)
        else:
            columns = self._posterior.cells(place, level, self._lazy_engine(data, sample_weight))
        frame = pd.DataFrame(columns, product_index(shape.scope))
        unknown = np.flatnonzero(frame["sd"].isna()).tolist()
        _warn_of_unknown([shape.cell_name(cell) for cell in unknown])
        return frame

    def summary(
        self, level: float = 0.95, *, data: object = None, sample_weight: object = None
    ) -> pd.DataFrame:
        """Give the estimate, standard deviation and interval of every parameter of a family.

        Parameters
        ----------
        level : float, default 0.95
        data, sample_weight : optional
            As in `table_summary`.

        Returns
        -------
        pandas.DataFrame
            Indexed by (node, parameter), with ``estimate``, ``sd``, ``lower`` and ``upper``; MCMC
            adds ``r_hat`` and ``ess``. A fixed parameter has an ``sd`` of 0, and one on a boundary
            or not identified has NaN. ``attrs["held"]`` lists the nodes that were not learned.
        """
        fit, get_engine = self._checked_fit(level), self._lazy_engine(data, sample_weight)
        names = ["estimate", "sd", "lower", "upper", *self._extra_columns]
        labels, rows = [], [np.zeros((0, len(names)))]
        for node, place in fit.places.items():
            if place.member.parameters:
                fit.check_intervals([node])
                columns = self._posterior.parameters(place, level, get_engine)
                rows.append(np.column_stack([columns[name] for name in names]))
                variable = fit.problem.network.nodes[node]
                labels += [(variable, label) for label in place.member.parameters]
        frame = pd.DataFrame(np.vstack(rows), tuple_index(labels, ["node", "parameter"]), names)
        frame.attrs["held"] = dict(fit.problem.held)
        _warn_of_unknown(_parameter_names(frame.index[frame["sd"].isna()]))
        return frame

    def law_summary(
        self, level: float = 0.95, *, data: object = None, sample_weight: object = None
    ) -> pd.DataFrame:
        """Give the estimate, standard deviation and interval of every law's coefficients and spread.

        Parameters
        ----------
        level : float, default 0.95
        data, sample_weight : optional
            As in `table_summary`.

        Returns
        -------
        pandas.DataFrame
            Indexed by (law, coefficient), with the columns of `summary`, on the parameter's
            unconstrained scale. A law whose spread is learned also has the row ``"sd"``. A law on
            tables has the cells of the common table, and with ``"sd"`` its ``"weight"``, 1 / sd².
        """
        fit, get_engine = self._checked_fit(level), self._lazy_engine(data, sample_weight)
        names = ["estimate", "sd", "lower", "upper", *self._extra_columns]
        labels, rows = list[tuple[Hashable, Any]](), [np.zeros((0, len(names)))]
        for number, law in enumerate(fit.problem.laws):
            fit.check_intervals(fit.places)
            columns = self._posterior.law(number, level, get_engine)
            rows.append(np.column_stack([columns[name] for name in names]))
            labels += [(law.name, label) for label in law.rows]
        for table_law in fit.problem.table_laws:
            columns = described(table_law, fit, self._posterior, level, get_engine)
            lacking = np.nan * columns["estimate"]
            rows.append(np.column_stack([columns.get(name, lacking) for name in names]))
            labels += [(table_law.name, label) for label in table_law.rows]
        index = tuple_index(labels, ["law", "coefficient"])
        frame = pd.DataFrame(np.vstack(rows), index, names)
        _warn_of_unknown(_parameter_names(frame.index[frame["sd"].isna()]))
        return frame

    def covariance(self, *, data: object = None, sample_weight: object = None) -> pd.DataFrame:
        """Give the joint covariance of all free parameters, on the scales on which they are named.

        Parameters
        ----------
        data, sample_weight : optional
            As in `table_summary`.

        Returns
        -------
        pandas.DataFrame
            Labelled by (node, parameter) on both axes. A free table's parameters are its cells,
            such as ``P(X=a | Y=b)``, but for the last of each row. Tied nodes appear once.
        """
        fit = self._checked_fit()
        if self.n_parameters_ > _MAX_COVARIANCE:
            raise InputError(
                f"covariance is limited to {_MAX_COVARIANCE:,} free parameters, and this fit has "
                f"{self.n_parameters_:,}. Use sample_models, or the draws of MCMCEstimator."
            )
        fit.check_intervals(fit.places)
        chosen, labels = [], []
        for place in fit.places.values():
            member = place.member
            if place.first and (independent := member.independent()):
                chosen.append((place, independent))
                labels += [(member.shape.variable, member.label(value)) for value in independent]
        values = self._posterior.covariance(chosen, self._lazy_engine(data, sample_weight))
        index = tuple_index(labels, ["node", "parameter"])
        _warn_of_unknown(_parameter_names(index[np.isnan(values.diagonal())]))
        return pd.DataFrame(values, index, index, copy=False)

    def sample_models(
        self, n: int, seed: int | None = None, *, data: object = None, sample_weight: object = None
    ) -> list[DiscreteBayesianNetwork]:
        """Draw networks from the posterior, to carry its uncertainty into any query.

        Parameters
        ----------
        n : int
        seed : int, optional
        data, sample_weight : optional
            As in `table_summary`.

        Returns
        -------
        list of pgmpy.models.DiscreteBayesianNetwork
            Their learned tables have no experience. What has no standard error stays at its estimate.
        """
        fit, rng = self._checked_fit(), np.random.default_rng(seed)
        fit.check_intervals(fit.places)
        models, get_engine = [], self._lazy_engine(data, sample_weight)
        for values in self._posterior.draws(whole_number(n, "n", 0), rng, get_engine):
            model = fit.model_with(fit.problem.drawn_cpds(values))
            models.append(as_dynamic(model, self._model_type) if is_dynamic(model) else model)
        return models

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_engine": None, "_as_read": None}

    def _checked_fit(self, level: float = 0.5) -> Fit:
        if not hasattr(self, "_fitted"):
            raise InputError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        interval_level(level)
        return self._fitted

    def _read_options(self) -> ReadOptions:
        given = vars(self)
        names = ("state_names", "latent_card", "tied", "nodes", "laws")
        return ReadOptions(
            **{name: given[name] for name in names},
            engine=EngineOptions.checked(**inference_options_of(self)),
            make_engine=engine_maker(given["inference"]),
            finds_raters=self._finds_raters(),
        )

    def _finds_raters(self) -> bool:
        """Raters get their law unless the options ask for other laws, or for another prior."""
        options = vars(self)
        return bool(
            options["laws"] is None
            and str(options["prior_type"]).lower() in ("experience", "learned")
            and np.array_equal(options["base_experience"], 1)
            and str(options.get("method")).lower() != "counting"
        )

    def _lazy_engine(self, data: object, sample_weight: object) -> LazyEngine:
        def get_engine() -> Engine:
            fit = self._fitted
            if data is None:
                if self._engine is None:
                    raise InputError(
                        "A pickled estimator holds no cases, and this needs them: pass data=."
                    )
                return self._engine.unplanned()
            cases, weights, sample = surveyed(
                fit.structure, data, sample_weight, fit.sample.sampling
            )
            options = self._read_options()
            engine = reread(fit, cases, weights, options.engine, options.make_engine)
            log_likelihood = engine.expect(fit.problem.parameters.evaluate(fit.values)[0])[0]
            if not np.isclose(log_likelihood, self.log_likelihood_, rtol=1e-9, atol=0):
                raise InputError(
                    "data= and sample_weight= must be those of the fit, but their likelihood differs."
                )
            fit.sample.units = sample.units
            return engine

        return get_engine


def inference_options_of(owner: object) -> dict[str, Any]:
    """Give those of an estimator's or a command's options that `BatchVariableElimination` takes too."""
    return {name: getattr(owner, name) for name in ("on_unknown", "n_jobs", "memory_limit")}


def _parameter_names(index: pd.Index) -> list[str]:
    return [f"{label} of {shown(node)}" for node, label in index]


def _warn_of_unknown(names: list[str]) -> None:
    if names:
        warn(
            f"On a boundary or not identified, and so without a standard error: "
            f"{abridged(names, 12, '; ')}. A prior, or MCMCEstimator, gives them one.",
            EstimateWarning,
        )
