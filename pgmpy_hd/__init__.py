"""Learn the tables of a pgmpy Bayesian network from expert priors and imperfect data."""

from pgmpy_hd.cases.likelihood import Likelihood
from pgmpy_hd.errors import (
    ConvergenceWarning,
    DataWarning,
    EstimateWarning,
    InputError,
    ModelWarning,
    PgmpyHdWarning,
)
from pgmpy_hd.estimators.batch_inference import BatchVariableElimination
from pgmpy_hd.estimators.hyper_dirichlet import HyperDirichletEstimator
from pgmpy_hd.netica.case_reader import read_cases
from pgmpy_hd.netica.case_writer import write_cases
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD
from pgmpy_hd.tables.experience import NodeExperience

__all__ = [
    "BatchVariableElimination",
    "ConvergenceWarning",
    "DataWarning",
    "DirichletCPD",
    "EstimateWarning",
    "HyperDirichletEstimator",
    "InputError",
    "Likelihood",
    "ModelWarning",
    "NodeExperience",
    "PgmpyHdWarning",
    "read_cases",
    "write_cases",
]
