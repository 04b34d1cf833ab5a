"""What the scikit-learn estimators share: fitting a copy of the model, and reading new rows."""

import copy
from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.files.reader import as_frame
from pgmpy_hd.cases.headings import check_absent_nodes, match_columns
from pgmpy_hd.cases.states import given_states
from pgmpy_hd.cases.thresholds import find_thresholds
from pgmpy_hd.cases.weights import case_weights
from pgmpy_hd.errors import InputError, restored_on_error, shown
from pgmpy_hd.estimators.base import Estimator
from pgmpy_hd.estimators.batch_inference import BatchVariableElimination
from pgmpy_hd.estimators.parametric_em import ParametricEMEstimator
from pgmpy_hd.estimators.summaries import inference_options_of
from pgmpy_hd.models import Network
from pgmpy_hd.networks.nodes import node_list
from pgmpy_hd.networks.rebinning import set_bins
from pgmpy_hd.predictors.columns import clipped, outcomes_of, without_node, without_unseen


class Predictor(BaseEstimator):
    """The base of the classifier, the regressor and the density."""

    model: DiscreteBayesianNetwork
    estimator: Estimator | None
    bins: dict[Any, int] | None

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``estimator__...`` also reaches the default estimator."""
        nested = any(name.startswith("estimator__") for name in params)
        if nested and params.get("estimator", self.estimator) is None:
            params["estimator"] = ParametricEMEstimator()
        return super().set_params(**params)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _new_model(self) -> Network:
        # Even reading a graph caches views in it, which changes the hash that joblib gives it.
        return Network.from_model(copy.deepcopy(self.model))

    def _new_estimator(self) -> Estimator:
        if not isinstance(self.estimator, Estimator | None):
            raise InputError(f"estimator must be one of pgmpy_hd, not {shown(self.estimator)}.")
        estimator = ParametricEMEstimator() if self.estimator is None else clone(self.estimator)
        return estimator.set_params(show_progress=False)

    def _declared_states(self, model: Network) -> dict[Hashable, tuple[Hashable, ...]]:
        return given_states(model, self._new_estimator().state_names)

    def _learn(
        self, model: Network, X: pd.DataFrame, cases: pd.DataFrame, bins: Any, sample_weight: Any
    ) -> None:
        estimator = self._new_estimator()
        if not isinstance(sample_weight, pd.Series | None):
            sample_weight = np.asarray(sample_weight)
        if not case_weights(model, cases, sample_weight, signed=False).any():
            raise InputError("There is no case to learn from: no rows, or all weights are zero.")
        thresholds = {}
        if bins is not None:
            found = find_thresholds(model, cases, bins, sample_weight=sample_weight)
            set_bins(model, found)
            thresholds = {node: measured.thresholds for node, measured in found.items()}
        declared = self._declared_states(model)
        cases = clipped(model, cases, thresholds)  # a row without weight may lie beyond them
        model.fit(cases, estimator=estimator, sample_weight=sample_weight)
        self.model_, self.estimator_, self._thresholds = model, estimator, thresholds
        self._undeclared = [node for node in model if node not in {*declared, *model.covariates}]
        self.n_features_in_ = X.shape[1]
        self.feature_names_in_ = X.columns.to_numpy(dtype=object)

    def _findings(self, frame: pd.DataFrame, target: Hashable = None) -> pd.DataFrame:
        """Keep the columns that inform a prediction, with their numbers within the bins."""
        model, latents = self.model_, self.model_.latents
        check_absent_nodes(model, frame.columns, learning=False, ignored=[target])
        places = [at for n, at in match_columns(model, frame.columns).items() if n not in latents]
        return clipped(model, frame.iloc[:, places], self._thresholds)

    def _engine(self) -> BatchVariableElimination:
        return BatchVariableElimination(self.model_, **inference_options_of(self.estimator_))


class TargetPredictor(Predictor):
    """The base of the two that predict one node."""

    def __init__(
        self,
        model: DiscreteBayesianNetwork,
        target: Hashable,
        estimator: Estimator | None = None,
        bins: dict[Any, int] | None = None,
    ) -> None:
        self.model, self.target, self.estimator, self.bins = model, target, estimator, bins

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn a copy of the model.

        Parameters
        ----------
        X : pandas.DataFrame, or a Polars or Arrow table
        y : array-like, optional
            The target, by position. Default: its column in `X`.
        sample_weight : array-like, optional
            Multiplies ``NumCases``.

        Returns
        -------
        self
        """
        model, frame = self._new_model(), as_frame(X)
        node_list(model, [self.target], "target")
        outcomes = outcomes_of(model, frame, self.target, y)
        if outcomes.isna().all():
            raise InputError(f"No training row shows the target {shown(self.target)}.")
        with restored_on_error(self):
            self._fit(model, without_node(model, frame, self.target), outcomes, y, sample_weight)
        return self

    def _fit(
        self, model: Network, X: pd.DataFrame, outcomes: pd.Series, y: Any, weight: Any
    ) -> None:
        """Learn from the other columns and the target's, which the user gave as ``y`` or in ``X``."""
        raise NotImplementedError

    def _joined(self, features: pd.DataFrame, outcomes: pd.Series) -> pd.DataFrame:
        cases = features.copy(deep=False)
        cases[self.target] = outcomes.array
        return cases

    def _beliefs(self, X: Any) -> Array:
        """Give the target's beliefs, shaped (rows, states)."""
        check_is_fitted(self)
        frame = self._findings(without_node(self.model_, as_frame(X), self.target), self.target)
        features = without_unseen(self.model_, frame, self._undeclared)
        return self._engine().beliefs(features, [self.target]).to_numpy()

    def _scored(self, X: Any, y: Any, sample_weight: Any) -> tuple[pd.DataFrame, Array, Array]:
        """Give the rows whose outcome is known, with those outcomes as numbers and their weights."""
        check_is_fitted(self)
        frame = as_frame(X)
        outcomes = self._as_numbers(outcomes_of(self.model_, frame, self.target, y))
        weights = case_weights(self.model_, frame, sample_weight, signed=False)
        known = ~np.isnan(outcomes)
        if not weights[known].any():
            raise InputError(f"No row to score shows the target {shown(self.target)}.")
        return frame[known], outcomes[known], weights[known]

    def _as_numbers(self, outcomes: pd.Series) -> Array:
        """Give outcomes as `score` compares them, with NaN for what is missing or uncertain."""
        raise NotImplementedError
