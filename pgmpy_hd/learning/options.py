"""What the learner is asked to do."""

from dataclasses import dataclass
from typing import Any

from pgmpy import config

from pgmpy_hd.checks import amount, whole_number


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
