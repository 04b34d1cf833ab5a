"""A network as a scikit-learn classifier."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from sklearn.base import ClassifierMixin

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.estimators.base import Estimator
from pgmpy_hd.models import Network
from pgmpy_hd.predictors.base import TargetPredictor
from pgmpy_hd.predictors.classes import (
    Codes,
    all_classes,
    class_order,
    classes_in,
    given_codes,
    guessed_codes,
)
from pgmpy_hd.predictors.columns import clipped, outcome_codes, unseen_cells
from pgmpy_hd.tables.labels import as_number
from pgmpy_hd.tables.shape import flat_index

_NO_CLASS = -1  # an outcome that no prediction can match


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
    classes : list, optional
        The target's states, in the order of ``y``'s sorted classes: ``["Wrong", "Right"]`` for
        marks of 0 and 1.

    Attributes
    ----------
    model_ : Network
    estimator_ : estimator of pgmpy_hd
    classes_ : numpy.ndarray
        Those of ``y``, sorted. All the target's states if ``y`` is not given, or is measured.

    Notes
    -----
    `classes` may list a state that ``y`` lacks, if ``y`` holds names. Without it, a NumPy array of
    0, 1, ... that are no labels holds positions among the sorted states, as ``cross_val_predict``
    and the ensembles pass them. That is refused where the states' values or words, such as Right
    and Wrong, suggest another reading.

    If a node's states come from the training rows, one that only the test rows show counts as
    missing, with a warning, or in the target as an error of prediction. `NetworkDensity` refuses
    it.
    """

    def __init__(
        self,
        model: DiscreteBayesianNetwork,
        target: Hashable,
        estimator: Estimator | None = None,
        bins: dict[Any, int] | None = None,
        classes: Sequence[Hashable] | None = None,
    ) -> None:
        super().__init__(model, target, estimator, bins)
        self.classes = classes

    def _fit(
        self, model: Network, X: pd.DataFrame, outcomes: pd.Series, y: Any, weight: Any
    ) -> None:
        codes = self._codes_of(model, y, outcomes)
        self._learn(model, X, self._joined(X, _decoded(outcomes, codes)), self.bins, weight)
        classes = self._classes(outcomes, codes, y is not None or bool(codes))
        order = class_order(list(classes.values()))
        self._order, self._codes = np.array(list(classes))[order], codes
        self.classes_ = flat_index(classes.values()).to_numpy()[order]

    def predict_proba(self, X: Any) -> Array:
        """Give each row's beliefs about the target, given that it is one of `classes_`.

        Parameters
        ----------
        X : pandas.DataFrame, or a Polars or Arrow table

        Returns
        -------
        numpy.ndarray
            Rows by `classes_`.
        """
        beliefs = self._beliefs(X)[:, self._order]
        return ratio(beliefs, beliefs.sum(axis=1, keepdims=True), 1 / len(self._order))

    def predict(self, X: Any) -> Array:
        """Give each row's most probable class.

        Parameters
        ----------
        X : pandas.DataFrame, or a Polars or Arrow table

        Returns
        -------
        numpy.ndarray
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Give the accuracy in the rows that settle the target's state.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.

        Returns
        -------
        float
        """
        frame, actual, weights = self._scored(X, y, sample_weight)
        predicted = np.take(self._order, self.predict_proba(frame).argmax(axis=1))
        return float(np.average(predicted == actual, weights=weights))

    def _as_numbers(self, outcomes: pd.Series) -> Array:
        model, target = self.model_, self.target
        outcomes = _decoded(outcomes, self._codes)
        cells = clipped(model, outcomes.to_frame(), self._thresholds).iloc[:, 0]
        unseen = np.zeros(len(cells), dtype=bool)
        if target in self._undeclared:
            unseen = unseen_cells(model, target, cells)
        positions = np.full(len(cells), float(_NO_CLASS))
        codes = outcome_codes(model, target, cells[~unseen], self.estimator_.on_unknown)
        positions[~unseen] = np.where(codes >= 0, codes, np.nan)
        return positions

    def _classes(self, outcomes: pd.Series, codes: Codes, from_y: bool) -> dict[int, Hashable]:
        """Give the classes by the positions of their states."""
        model, classes = self.model_, {}
        if from_y:
            values = outcomes.dropna().unique().tolist()
            if codes and (self.classes is not None or len(values) < 2):
                values = list(codes)
            classes = classes_in(model, self.target, values, codes, self.estimator_.on_unknown)
        if len(classes) > 1:  # a small fold may have one, which would leave nothing to predict
            return classes
        info = model.info(self.target)
        if classes and info.values and set(classes.values()) <= set(info.values):
            return dict(enumerate(map(as_number, info.values)))
        return all_classes(info, outcomes)

    def _codes_of(self, model: Network, y: Any, outcomes: pd.Series) -> Codes:
        """Map y's values to states, where they are codes and not the cells of cases."""
        declared = self._declared_states(model).get(self.target, ())
        if self.classes is not None:
            return given_codes(self.target, declared, self.classes, outcomes)
        is_array = isinstance(y, np.ndarray) and y.dtype.kind in "iu"
        if not (declared and is_array) or self.target in (self.bins or ()):
            return {}
        return guessed_codes(model, self.target, declared, np.unique(y).tolist())


def _decoded(outcomes: pd.Series, codes: Codes) -> pd.Series:
    return outcomes.astype(object).map(lambda code: codes.get(code, code)) if codes else outcomes
