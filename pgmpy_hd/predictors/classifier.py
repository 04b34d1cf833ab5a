"""A network as a scikit-learn classifier."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import DataWarning, abridged, shown, warn
from pgmpy_hd.networks.network import Network
from pgmpy_hd.networks.order import sorted_labels
from pgmpy_hd.predictors.base import TargetPredictor
from pgmpy_hd.tables.labels import Labels, as_number
from pgmpy_hd.tables.shape import States, flat_index


class NetworkClassifier(ClassifierMixin, TargetPredictor):
    """Learns a copy of a network, and predicts one node's state from the other columns.

    Parameters
    ----------
    model : pgmpy.models.DiscreteBayesianNetwork
        With or without tables. It is never changed.
    target : hashable
    estimator : estimator of pgmpy_hd, optional
        Default: `ParametricEMEstimator`, which keeps families.
    bins : dict, optional
        From node to a number of bins, as in `Network.discretize`. They are found from the training
        rows, and a number beyond them falls into the nearest.

    Attributes
    ----------
    model_ : Network
    estimator_ : estimator of pgmpy_hd
    classes_ : numpy.ndarray
        All the target's states, sorted as scikit-learn's metrics expect.
    """

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from a frame of cases. Without `y`, the target's column is in `X`."""
        model, features, outcomes = self._training(X, y)
        encoded = self._encoded_states(model, y)
        if encoded:
            outcomes = outcomes.map(dict(enumerate(encoded)))
        self._learn(model, features, self._joined(features, outcomes), self.bins, sample_weight)
        states = model.info(self.target).states
        classes = [encoded.index(s) for s in states] if encoded else _spelled(states, outcomes)
        self._order = _sorting(classes)
        self.classes_ = flat_index(classes).to_numpy()[self._order]
        return self

    def predict_proba(self, X: Any) -> Array:
        """Give each row's beliefs, with a column for each of `classes_`."""
        features = self._features(X)
        return self._engine().beliefs(features, [self.target]).to_numpy()[:, self._order]

    def predict(self, X: Any) -> Array:
        """Give each row's most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Give the accuracy in the rows that show the target. ``NumCases`` weighs them."""
        return super().score(*self._scored(X, y, sample_weight))

    def _encoded_states(self, model: Network, y: Any) -> list[Hashable]:
        """Give the states that 0, 1, ... stand for, if scikit-learn has encoded y.

        ``cross_val_predict`` and the ensembles pass an array of positions among the sorted labels.
        """
        states = self._declared_states(model).get(self.target, ())
        if not (states and isinstance(y, np.ndarray) and y.dtype.kind in "iu"):
            return []
        codes, labels, info = np.unique(y).tolist(), Labels(states), model.info(self.target)
        measured = self.target in (self.bins or ()) or (
            info.thresholds and codes[-1] >= len(states)
        )
        if measured or all(map(labels.matches, codes)) or set(codes) - set(range(len(states))):
            return []
        encoded = [states[place] for place in _sorting(list(states))]
        if info.values and set(codes) <= set(info.values):
            by_value = dict(zip(info.values, states, strict=True))
            if any(by_value[code] != encoded[code] for code in codes):
                readings = abridged([f"{code} is {encoded[code]}" for code in codes])
                warn(
                    f"y was read as scikit-learn encodes the classes of {shown(self.target)}: "
                    f"{readings}. If the states' values are meant, pass the states' names.",
                    DataWarning,
                )
        return encoded


def _spelled(states: States, outcomes: pd.Series) -> list[Hashable]:
    """Spell the states as y does, so that a metric can compare the two: 1 for "1", say."""
    labels = Labels(states)
    seen = {labels.find(value): value for value in outcomes.dropna().unique().tolist()}
    if set(seen) == set(range(len(states))):
        return [seen[place] for place in range(len(states))]
    numbers = [as_number(state) for state in states]
    return list(numbers if outcomes.dtype.kind in "iuf" and None not in numbers else states)


def _sorting(labels: list[Any]) -> list[int]:
    try:
        return sorted(range(len(labels)), key=labels.__getitem__)
    except TypeError:
        return [labels.index(label) for label in sorted_labels(labels)]
