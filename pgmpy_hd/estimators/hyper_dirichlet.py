"""The estimator for free tables."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from pgmpy.base import DAG

from pgmpy_hd.checks import choice
from pgmpy_hd.estimators.base import PointEstimator
from pgmpy_hd.estimators.batch_inference import BatchVariableElimination
from pgmpy_hd.estimators.docstrings import documented
from pgmpy_hd.estimators.reading import read
from pgmpy_hd.inference.engine import MEMORY_LIMIT
from pgmpy_hd.learning.search.empirical_bayes import with_laws_learned
from pgmpy_hd.learning.search.learned_alphas import with_priors_counted
from pgmpy_hd.learning.search.maximum import search_by_counting, warn_of_search, with_zeros_opened
from pgmpy_hd.networks.laws import Law
from pgmpy_hd.uncertainty.sampling import Sampling


@documented
class HyperDirichletEstimator(PointEstimator):
    """Learns tables with a Dirichlet law on every row: the prior's alphas plus the counts.

    Parameters
    ----------
    method : {"em", "counting"}, default "em"
        EM uses every finding of every case. Counting skips, table by table, the cases that lack
        the node or a parent, as Netica does; only it takes negative weights, which unlearn.
    <options>
    <inference>

    Attributes
    ----------
    <attributes>
    """

    def __init__(
        self,
        method: str = "em",
        *,
        prior_type: str = "experience",
        base_experience: float = 1.0,
        equivalent_sample_size: float | Mapping[Hashable, float] = 5,
        pseudo_counts: float | Mapping[Hashable, object] | None = None,
        nodes: Iterable[Hashable] | None = None,
        tied: Iterable[Iterable[Hashable]] | None = None,
        state_names: dict[Any, Any] | None = None,
        latent_card: dict[Any, int] | None = None,
        max_iter: int = 10000,
        tol: float = 1e-6,
        n_init: int | str = "auto",
        seed: int | None = 0,
        on_unknown: str = "error",
        inference: type = BatchVariableElimination,
        n_jobs: int = 1,
        memory_limit: float = MEMORY_LIMIT,
        show_progress: bool = True,
        experience_scale: float = 1.0,
        laws: Mapping[str, Law] | None = None,
        sampling: Sampling | None = None,
    ) -> None:
        self._keep_options(locals())

    def _fit(self, model: DAG, data: object, sample_weight: object) -> None:
        counting = choice(self.method, "method", ("em", "counting")) == "counting"
        if counting and self.sampling:
            self._sample.check_simple("Counting")
        options = self._search_options()
        reading = read(
            model, data, sample_weight, self._read_options(), signed=counting, keep_families=False
        )
        problem = self._problem(reading, keep_families=False, counts_only=counting)
        engine = problem.batches.joined_to(reading.engine)
        if counting:
            problem = with_priors_counted(problem, engine)
            run = search_by_counting(problem, engine)
        else:
            problem = with_zeros_opened(problem, engine)
            problem, run = with_laws_learned(problem, engine, options)
            warn_of_search(run, options)
        self._report(reading, problem, run, engine.unsettled() & (not counting))
