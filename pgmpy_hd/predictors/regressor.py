"""A network as a scikit-learn regressor."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.syntax import range_of
from pgmpy_hd.cases.thresholds import measure_bins, measurements
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.estimators.quantities import Quantity
from pgmpy_hd.models import Network
from pgmpy_hd.networks.cpds import declared_states
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.predictors.base import TargetPredictor

_TARGET_BINS = 5  # as in scikit-learn's KBinsDiscretizer


class NetworkRegressor(RegressorMixin, TargetPredictor):
    """Learns a copy of a network, and predicts one node's value from the other columns.

    Parameters
    ----------
    model, target, estimator, bins
        As in `NetworkClassifier`. A target that has no states and is not in `bins` gets five
        bins, unless it takes at most five values, all whole numbers.

    Attributes
    ----------
    model_ : Network
    estimator_ : estimator of pgmpy_hd
    """

    def _fit(
        self, model: Network, X: pd.DataFrame, outcomes: pd.Series, y: Any, weight: Any
    ) -> None:
        bins = self._with_target(model, outcomes)
        cases = self._joined(X, outcomes)
        self._learn(model, X, cases, bins, weight)
        measure_bins(model, self.target, cases, weight)
        self._quantity = Quantity.of(model, FlatNetwork(model, declared_states(model)), self.target)
        if not self._quantity.is_known:
            raise InputError(
                f"The states of {shown(self.target)} stand for no numbers. Give them values with "
                "set_info, name the node in bins, or use NetworkClassifier."
            )

    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Give each row's expected value. A bin stands for the training cases in it.

        Parameters
        ----------
        X : pandas.DataFrame, or a Polars or Arrow table
        return_std : bool, default False

        Returns
        -------
        numpy.ndarray, or two
            The expected values and, with `return_std`, their standard deviations.
        """
        beliefs = self._beliefs(X)
        means, sds = self._quantity.summary(beliefs)
        return (means, sds) if return_std else means

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Give R squared in the rows that have a number for the target.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.

        Returns
        -------
        float
        """
        return super().score(*self._scored(X, y, sample_weight))

    def _as_numbers(self, outcomes: pd.Series) -> Array:
        if pd.api.types.infer_dtype(outcomes) == "boolean":
            return outcomes.to_numpy(float, na_value=np.nan)
        return measurements(outcomes, "scored")

    def _with_target(self, model: Network, outcomes: pd.Series) -> Any:
        """Give `bins`, with the target if it needs them."""
        if self.target in self._declared_states(model) or not isinstance(self.bins, dict | None):
            return self.bins
        cells = outcomes.dropna().astype(object).drop_duplicates()
        values = pd.to_numeric(cells, errors="coerce").dropna().unique()
        n_ranges = sum(range_of(cell) is not None for cell in cells)
        if len(values) <= _TARGET_BINS and not (values % 1).any() and not n_ranges:
            return self.bins
        return {self.target: min(len(values) + n_ranges, _TARGET_BINS), **(self.bins or {})}
