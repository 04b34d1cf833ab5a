"""Whether the tables fit, and how well a network predicts."""

from pgmpy_hd.diagnostics.belief_intervals import belief_summary
from pgmpy_hd.diagnostics.evidence import evidence_balance, sensitivity
from pgmpy_hd.diagnostics.fitted_tables import prior_shares, row_fit, table_fit
from pgmpy_hd.diagnostics.item_information import information
from pgmpy_hd.diagnostics.links import link_tests
from pgmpy_hd.diagnostics.misfit import node_fit, residual_dependence
from pgmpy_hd.diagnostics.monotonicity import monotonicity_breaks
from pgmpy_hd.diagnostics.overall import model_fit
from pgmpy_hd.diagnostics.person_fit import case_fit
from pgmpy_hd.diagnostics.plausible import plausible_values
from pgmpy_hd.diagnostics.predictions import confusion_matrix, prediction_scores
from pgmpy_hd.diagnostics.scores import reliability, score_cases

__all__ = [
    "belief_summary",
    "case_fit",
    "confusion_matrix",
    "evidence_balance",
    "information",
    "link_tests",
    "model_fit",
    "monotonicity_breaks",
    "node_fit",
    "plausible_values",
    "prediction_scores",
    "prior_shares",
    "reliability",
    "residual_dependence",
    "row_fit",
    "score_cases",
    "sensitivity",
    "table_fit",
]
