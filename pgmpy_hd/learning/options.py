"""What the learner is asked to do."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

from pgmpy import config

from pgmpy_hd.checks import amount, random_seed, whole_number
from pgmpy_hd.learning.bound import Unbound
from pgmpy_hd.learning.priors import Prior
from pgmpy_hd.networks.laws import Law


@dataclass(frozen=True)
class TableOptions:
    """Which tables are learned, and how."""

    prior: Prior
    nodes: Iterable[Hashable] | None
    tied: Iterable[Iterable[Hashable]] | None
    families: Mapping[Hashable, Unbound] | None  # with None, every learned table is a free one
    laws: Mapping[str, Law]
    counts_only: bool = False  # as in Netica's counting


@dataclass(frozen=True)
class SearchOptions:
    """Where EM starts and when it stops."""

    max_iter: int
    tol: float
    n_init: int | None  # None is "auto"
    seed: int | None
    show_progress: bool

    @classmethod
    def checked(
        cls, max_iter: object, tol: object, n_init: object, seed: object, show_progress: object
    ) -> "SearchOptions":
        auto = isinstance(n_init, str) and n_init == "auto"
        return cls(
            whole_number(max_iter, "max_iter", 1),
            amount(tol, "tol"),
            None if auto else whole_number(n_init, 'n_init, unless "auto",', 1),
            random_seed(seed),
            bool(show_progress and config.SHOW_PROGRESS),
        )
