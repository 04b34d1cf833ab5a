"""How cases are read and how the E-step runs."""

from dataclasses import dataclass
from typing import Any

from pgmpy_hd.checks import amount, choice, thread_count
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.inference.queries import VariableElimination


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
