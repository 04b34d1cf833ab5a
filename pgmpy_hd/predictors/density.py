"""A network as a scikit-learn density estimator."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.files.reader import as_frame
from pgmpy_hd.cases.headings import match_columns
from pgmpy_hd.cases.weights import case_weights
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.estimators.base import Estimator
from pgmpy_hd.models import Network
from pgmpy_hd.predictors.base import Predictor
from pgmpy_hd.predictors.columns import outcome_codes, unseen_cells


class NetworkDensity(DensityMixin, Predictor):
    """Learns a copy of a network, and says how probable whole cases are.

    Parameters
    ----------
    model, estimator, bins
        As in `NetworkClassifier`. A number in `bins` counts with its density: the probability of its
        bin over the bin's width.

    Attributes
    ----------
    model_ : Network
    estimator_ : estimator of pgmpy_hd
    """

    def __init__(
        self,
        model: DiscreteBayesianNetwork,
        estimator: Estimator | None = None,
        bins: dict[Any, int] | None = None,
    ) -> None:
        self.model, self.estimator, self.bins = model, estimator, bins

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn a copy of the model.

        Parameters
        ----------
        X : pandas.DataFrame, or a Polars or Arrow table
        y : ignored
        sample_weight : array-like, optional
            Multiplies ``NumCases``.

        Returns
        -------
        self
        """
        frame = as_frame(X)
        self._learn(self._new_model(), frame, frame, self.bins, sample_weight)
        return self

    def score_samples(self, X: Any) -> Array:
        """Give each row's log-likelihood, as a density in the nodes of `bins`.

        Parameters
        ----------
        X : pandas.DataFrame, or a Polars or Arrow table

        Returns
        -------
        numpy.ndarray
        """
        check_is_fitted(self)
        model, frame = self.model_, self._findings(as_frame(X))
        log_widths = np.zeros(len(frame))
        for node, position in match_columns(model, frame.columns).items():
            cells = frame.iloc[:, position]
            if node in self._undeclared and self.estimator_.on_unknown != "missing":
                _refuse_unseen(model, node, cells)
            if node in self._thresholds and node not in model.covariates:
                log_widths += self._log_widths(node, cells)
        return self._engine().log_likelihood(frame).to_numpy() - log_widths

    def _log_widths(self, node: Hashable, cells: pd.Series) -> Array:
        """Give 0 for a cell that is no number, and for a bin without a finite width."""
        numbers = pd.to_numeric(cells, errors="coerce").notna().to_numpy()
        bins = outcome_codes(self.model_, node, cells.where(numbers), "error")
        widths = np.diff(self._thresholds[node])
        logs = np.log(np.where((widths > 0) & np.isfinite(widths), widths, 1))
        return np.where(numbers, logs[bins], 0)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Give the mean log-likelihood of a case.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.

        Returns
        -------
        float
        """
        frame = as_frame(X)
        scores = self.score_samples(frame)
        weights = case_weights(self.model_, frame, sample_weight, signed=False)
        return float(np.average(scores[weights > 0], weights=weights[weights > 0]))


def _refuse_unseen(model: Network, node: Hashable, cells: pd.Series) -> None:
    """Taken as missing, a state that was never seen would score higher than any that was."""
    if (unseen := unseen_cells(model, node, cells)).any():
        states = [*model.info(node).states, *cells[unseen].unique().tolist()]
        raise InputError(
            f"No training row shows {shown(states[-1])} in the column {shown(cells.name)}, so it has "
            f"no probability. Declare the states, as by model.set_info({node!r}, states={states!r})."
        )
