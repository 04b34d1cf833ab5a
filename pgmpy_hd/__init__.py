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
from pgmpy_hd.estimators.parametric_em import ParametricEMEstimator
from pgmpy_hd.families.dibello import DiBello
from pgmpy_hd.families.dibello_dirichlet import DiBelloDirichlet
from pgmpy_hd.families.family import Family
from pgmpy_hd.families.gates import DINA, DINO, NoisyAnd, NoisyOr
from pgmpy_hd.families.monotone import Monotone
from pgmpy_hd.families.noisy_max import NoisyMax, NoisyMin
from pgmpy_hd.families.parameter import Parameter
from pgmpy_hd.netica.case_reader import read_cases
from pgmpy_hd.netica.case_writer import write_cases
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD
from pgmpy_hd.tables.experience import NodeExperience
from pgmpy_hd.tables.parametric_cpd import ParametricCPD

__all__ = [
    "DINA",
    "DINO",
    "BatchVariableElimination",
    "ConvergenceWarning",
    "DataWarning",
    "DiBello",
    "DiBelloDirichlet",
    "DirichletCPD",
    "EstimateWarning",
    "Family",
    "HyperDirichletEstimator",
    "InputError",
    "Likelihood",
    "ModelWarning",
    "Monotone",
    "NodeExperience",
    "NoisyAnd",
    "NoisyMax",
    "NoisyMin",
    "NoisyOr",
    "Parameter",
    "ParametricCPD",
    "ParametricEMEstimator",
    "PgmpyHdWarning",
    "read_cases",
    "write_cases",
]
