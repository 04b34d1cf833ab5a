"""The estimator for parametric tables."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from pgmpy.base import DAG

from pgmpy_hd.estimators.base import PointEstimator
from pgmpy_hd.estimators.batch_inference import BatchVariableElimination
from pgmpy_hd.estimators.docstrings import documented
from pgmpy_hd.estimators.reading import read
from pgmpy_hd.families.family import Family
from pgmpy_hd.inference.engine import MEMORY_LIMIT
from pgmpy_hd.learning.bound import warn_of_separation
from pgmpy_hd.learning.search.empirical_bayes import with_laws_learned
from pgmpy_hd.learning.search.maximum import warn_of_search, with_zeros_opened
from pgmpy_hd.learning.search.orientation import oriented
from pgmpy_hd.networks.laws import Law
from pgmpy_hd.uncertainty.sampling import Sampling


@documented
class ParametricEMEstimator(PointEstimator):
    """Learns parametric and free tables together, by generalized EM.

    A node with a family is fitted by maximum likelihood. If it has experience, the table at its
    start values counts as that many cases a row; the family's ``priors`` add their log density.

    Parameters
    ----------
    families : dict, optional
        From node to `Family`. A node that is left out keeps the family of its `ParametricCPD`, or
        is learned as a free table.
    <options>
    <inference>

    Attributes
    ----------
    <attributes>
    """

    def __init__(
        self,
        families: dict[Any, Family] | None = None,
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
        options = self._search_options()
        reading = read(model, data, sample_weight, self._read_options(), families=self.families)
        problem = self._problem(reading, keep_families=True)
        engine = problem.batches.joined_to(reading.engine)
        problem, run = with_laws_learned(with_zeros_opened(problem, engine), engine, options)
        warn_of_search(run, options)
        run = replace(run, point=oriented(problem, run.point))
        warn_of_separation(problem.separations(run.point.values, run.point.source_counts))
        self._report(reading, problem, run, engine.unsettled())
