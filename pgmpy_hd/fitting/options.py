"""The estimators' options, checked."""

import math
import os
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from pgmpy import config

from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.inference.queries import VariableElimination


def choice(value: Any, name: str, choices: tuple[str, ...]) -> str:
    for known in choices:
        if isinstance(value, str) and value.lower() == known.lower():
            return known
    raise InputError(f"{name} must be one of {listed(choices)}, not {shown(value)}.")


def whole_number(value: Any, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {shown(value)}.")
    return int(value)


def amount(value: Any, name: str) -> float:
    if not (isinstance(value, Real) and math.isfinite(value) and float(value) >= 0):
        raise InputError(
            f"{name} must be a finite number that is not negative, not {shown(value)}."
        )
    return float(value)


def thread_count(n_jobs: Any) -> int:
    """Read ``n_jobs`` as joblib does: -1 is every core, -2 all but one."""
    if isinstance(n_jobs, Integral) and int(n_jobs) < 0:
        return max(1, (os.cpu_count() or 1) + 1 + int(n_jobs))
    return 1 if n_jobs is None else whole_number(n_jobs, "n_jobs", 1)


@dataclass(frozen=True)
class DataOptions:
    """How cases are read and how the E-step runs."""

    forgive_unknown: bool
    memory_limit: float
    n_jobs: int
    query_engine: type | None = None  # a class of pgmpy's, to be asked case by case

    @classmethod
    def of(cls, estimator: Any) -> "DataOptions":
        return cls.checked(
            estimator.on_unknown, estimator.memory_limit, estimator.n_jobs, estimator.inference
        )

    @classmethod
    def checked(
        cls, on_unknown: Any, memory_limit: Any, n_jobs: Any, inference: Any = None
    ) -> "DataOptions":
        if inference is not None and not (
            isinstance(inference, type) and issubclass(inference, VariableElimination)
        ):
            raise InputError(
                "inference must be the class BatchVariableElimination or VariableElimination, "
                f"not {shown(inference)}."
            )
        if not amount(memory_limit, "memory_limit"):
            raise InputError("memory_limit must be a number of bytes above 0.")
        return cls(
            choice(on_unknown, "on_unknown", ("error", "missing")) == "missing",
            float(memory_limit),
            thread_count(n_jobs),
            None if hasattr(inference, "expected_counts") else inference,
        )


@dataclass(frozen=True)
class SearchOptions:
    """Where EM starts and when it stops."""

    max_iter: int
    tol: float
    n_init: int | None  # None is "auto"
    seed: int | None
    show_progress: bool

    @classmethod
    def of(cls, estimator: Any) -> "SearchOptions":
        auto = isinstance(estimator.n_init, str) and estimator.n_init == "auto"
        return cls(
            whole_number(estimator.max_iter, "max_iter", 1),
            amount(estimator.tol, "tol"),
            None if auto else whole_number(estimator.n_init, 'n_init, unless "auto",', 1),
            None if estimator.seed is None else whole_number(estimator.seed, "seed", 0),
            bool(estimator.show_progress and config.SHOW_PROGRESS),
        )
