"""Whether the tables fit, and how well a network predicts. Each function returns a DataFrame."""

from pgmpy_hd.diagnostics.fitted_tables import prior_shares, row_fit, table_fit
from pgmpy_hd.diagnostics.monotonicity import monotonicity_breaks
from pgmpy_hd.diagnostics.predictions import confusion_matrix, prediction_scores, score_cases

__all__ = [
    "confusion_matrix",
    "monotonicity_breaks",
    "prediction_scores",
    "prior_shares",
    "row_fit",
    "score_cases",
    "table_fit",
]
