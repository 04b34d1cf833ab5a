"""Learn the tables of a pgmpy Bayesian network from expert priors and imperfect data."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pgmpy_hd import diagnostics, plots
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
    from pgmpy_hd.estimators.mcmc import MCMCEstimator
    from pgmpy_hd.estimators.parametric_em import ParametricEMEstimator
    from pgmpy_hd.families.dibello import DiBello
    from pgmpy_hd.families.dibello_dirichlet import DiBelloDirichlet
    from pgmpy_hd.families.family import Family
    from pgmpy_hd.families.gates import DINA, DINO, NoisyAnd, NoisyOr
    from pgmpy_hd.families.monotone import Monotone
    from pgmpy_hd.families.noisy_max import NoisyMax, NoisyMin
    from pgmpy_hd.families.parameter import Parameter
    from pgmpy_hd.files.cases.reader import read_cases
    from pgmpy_hd.files.cases.writer import write_cases
    from pgmpy_hd.files.dne.reader import read_dne
    from pgmpy_hd.files.dne.writer import write_dne
    from pgmpy_hd.networks.experience import NodeExperience
    from pgmpy_hd.networks.info import NodeInfo
    from pgmpy_hd.networks.network import Network
    from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD
    from pgmpy_hd.tables.parametric_cpd import ParametricCPD

# Names are imported on first use, so that the command answers --help without importing pgmpy.
_HOMES = {
    "Likelihood": "cases.likelihood",
    "ConvergenceWarning": "errors",
    "DataWarning": "errors",
    "EstimateWarning": "errors",
    "InputError": "errors",
    "ModelWarning": "errors",
    "PgmpyHdWarning": "errors",
    "BatchVariableElimination": "estimators.batch_inference",
    "HyperDirichletEstimator": "estimators.hyper_dirichlet",
    "MCMCEstimator": "estimators.mcmc",
    "ParametricEMEstimator": "estimators.parametric_em",
    "DiBello": "families.dibello",
    "DiBelloDirichlet": "families.dibello_dirichlet",
    "Family": "families.family",
    "DINA": "families.gates",
    "DINO": "families.gates",
    "NoisyAnd": "families.gates",
    "NoisyOr": "families.gates",
    "Monotone": "families.monotone",
    "NoisyMax": "families.noisy_max",
    "NoisyMin": "families.noisy_max",
    "Parameter": "families.parameter",
    "read_cases": "files.cases.reader",
    "write_cases": "files.cases.writer",
    "read_dne": "files.dne.reader",
    "write_dne": "files.dne.writer",
    "DirichletCPD": "tables.dirichlet_cpd",
    "NodeExperience": "networks.experience",
    "NodeInfo": "networks.info",
    "Network": "networks.network",
    "ParametricCPD": "tables.parametric_cpd",
}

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
    "MCMCEstimator",
    "ModelWarning",
    "Monotone",
    "Network",
    "NodeExperience",
    "NodeInfo",
    "NoisyAnd",
    "NoisyMax",
    "NoisyMin",
    "NoisyOr",
    "Parameter",
    "ParametricCPD",
    "ParametricEMEstimator",
    "PgmpyHdWarning",
    "diagnostics",
    "plots",
    "read_cases",
    "read_dne",
    "write_cases",
    "write_dne",
]


def __getattr__(name: str) -> Any:
    if name in ("diagnostics", "plots"):
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
