"""The estimator that draws from the posterior."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, ClassVar

from pgmpy.base import DAG

from pgmpy_hd.estimators.base import Estimator
from pgmpy_hd.estimators.batch_inference import BatchVariableElimination
from pgmpy_hd.estimators.docstrings import documented
from pgmpy_hd.estimators.reading import read
from pgmpy_hd.extras import import_extra
from pgmpy_hd.families.family import Family
from pgmpy_hd.inference.engine import MEMORY_LIMIT
from pgmpy_hd.learning.search.em import Point
from pgmpy_hd.learning.search.empirical_bayes import with_laws_learned
from pgmpy_hd.learning.search.maximum import with_zeros_opened
from pgmpy_hd.learning.search.multistart import Found
from pgmpy_hd.learning.search.orientation import oriented
from pgmpy_hd.networks.laws import Law
from pgmpy_hd.uncertainty.mcmc.chains import ChainOptions, check_mixing, run_chains
from pgmpy_hd.uncertainty.mcmc.posterior import DrawnPosterior, means_of
from pgmpy_hd.uncertainty.sampling import Sampling


@documented
class MCMCEstimator(Estimator):
    """Draws free and parametric tables from their posterior. It needs the ``mcmc`` extra.

    EM first finds the mode, around which the chains start; `max_iter`, `tol` and `n_init` are for
    that search. What has no proper prior gets a weak one, and weights must be whole numbers.
    `parameters_` is the posterior mean, and for a family the table at the mean parameters.

    Parameters
    ----------
    families : dict, optional
        As in `ParametricEMEstimator`.
    n_draws : int, default 1000
        For each chain, after its warm-up.
    n_warmup : int, default 500
    n_chains : int, default 4
        `n_jobs` of them run at a time, in processes of their own.
    <options>
    inference : type, default BatchVariableElimination
        Only this one can draw.

    Attributes
    ----------
    draws_ : xarray.Dataset
        As ArviZ takes it: for each learned node, chains by draws by its cells or parameters.
    <attributes>

    Notes
    -----
    `converged_` says that every R-hat is at most 1.05 and every effective sample size at least 100.
    `history_` has a row for each iteration, warm-up included, averaged over the chains.

    The weak priors are:

    - An alpha of 1, for a cell with an alpha of 0 that is not a zero of the table.
    - Uniform, for a probability, a distribution or any number with two bounds.
    - Normal(0, 1) for ``ln_alphas``, and for ``betas`` normal around the default start with an sd
      of 2.5.
    - For any other, or the log of its distance from its one bound, normal around the default start
      s on that scale, with an sd of 2.5 max(1, abs(s)).

    Each iteration draws all unobserved values of every case jointly, and then the free rows from
    their Dirichlet laws. Where that alone mixes slowly, and for families, it adds a Hamiltonian
    step with the unobserved values summed out; past 600 parameters, families take a Langevin step
    instead. If the Hamiltonian step moves every free cell, those draws come every fourth iteration.
    The warm-up learns the length and shape of the Hamiltonian steps, and how a table's
    parameters spread with its ``link_scale`` or ``sd``: keep it at 100 iterations or more for such
    tables. The draws are the same for any `n_jobs`.
    """

    _extra_columns: ClassVar = ("r_hat", "ess")

    def __init__(
        self,
        families: dict[Any, Family] | None = None,
        n_draws: int = 1000,
        n_warmup: int = 500,
        n_chains: int = 4,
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
        for module in ("arviz_stats", "xarray"):
            import_extra(module, "mcmc", "MCMCEstimator")
        if self.sampling:
            self._sample.check_simple("MCMC")
        search, reading_options = self._search_options(), self._read_options()
        options = ChainOptions.checked(self.n_draws, self.n_warmup, self.n_chains)
        reading = read(model, data, sample_weight, reading_options, families=self.families)
        reading.engine.check_can_draw()
        problem = self._problem(reading, keep_families=True)
        problem.batches.check_intervals(problem.parameters.places)
        engine = problem.batches.joined_to(reading.engine)
        problem = with_zeros_opened(problem, engine).proper()
        problem, found = with_laws_learned(problem, engine, search)
        mode = oriented(problem, found.point)
        draws, sds, history = run_chains(
            problem, engine, mode, options, search, reading_options.engine
        )
        converged = check_mixing(problem, draws, sds)
        means = problem.parameters.obeying(means_of(draws))
        log_tables, log_prior = problem.parameters.evaluate(means)
        log_likelihood, counts = engine.expect(log_tables)
        point = Point(means, log_likelihood + log_prior, log_likelihood, counts, counts)
        run = Found(point, history, converged, found.ends)
        self._report(reading, problem, run, engine.unsettled())
        posterior = DrawnPosterior(self._fitted, draws, sds, search.seed)
        self._posterior, self.draws_ = posterior, posterior.dataset()
