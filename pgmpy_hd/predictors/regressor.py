"""A network as a scikit-learn regressor."""

from typing import Any, Self

import pandas as pd
from sklearn.base import RegressorMixin

from pgmpy_hd.arrays import Array
from pgmpy_hd.diagnostics.quantities import Quantity
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.networks.flat import FlatNetwork, declared_states
from pgmpy_hd.networks.network import Network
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

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from a frame of cases. Without `y`, the target's column is in `X`."""
        model, features, outcomes = self._training(X, y)
        bins = self._with_target(model, outcomes)
        self._learn(model, features, self._joined(features, outcomes), bins, sample_weight)
        self._quantity = Quantity.of(model, FlatNetwork(model, declared_states(model)), self.target)
        if not self._quantity.is_known:
            raise InputError(
                f"The states of {shown(self.target)} stand for no numbers. Give them values with "
                "set_info, name the node in bins, or use NetworkClassifier."
            )
        return self

    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Give each row's expected value and, if asked, its sd. Belief is even within a bin."""
        features = self._features(X)
        beliefs = self._engine().beliefs(features, [self.target]).to_numpy()
        means = self._quantity.mean(beliefs)
        return (means, self._quantity.variance(beliefs) ** 0.5) if return_std else means

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Give R squared in the rows that show the target. ``NumCases`` weighs them."""
        return super().score(*self._scored(X, y, sample_weight))

    def _with_target(self, model: Network, outcomes: pd.Series) -> Any:
        """Give `bins`, with the target if it needs them."""
        if self.target in self._declared_states(model) or not isinstance(self.bins, dict | None):
            return self.bins
        values = pd.to_numeric(outcomes.astype(object), errors="coerce").dropna().unique()
        if len(values) <= _TARGET_BINS and not (values % 1).any():
            return self.bins
        return {self.target: min(len(values), _TARGET_BINS), **(self.bins or {})}
