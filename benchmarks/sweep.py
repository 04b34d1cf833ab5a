"""Grow one thing tenfold, and see whether time or memory grows faster than the job does."""

import itertools
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from pgmpy.models import DiscreteBayesianNetwork

import pgmpy_hd as hd
from benchmarks.data import draw_cases, network_of, table
from benchmarks.harness import duration, say, timed

_GROWTH = 10
_SLACK = 1.5  # for noise, and for arrays that outgrow the processor's cache
_N_CASES, _MISSING = 1000, 0.2


class Study(NamedTuple):
    model: DiscreteBayesianNetwork  # whose first node is the target
    data: Any
    options: Mapping[str, Any] = MappingProxyType({})  # of the estimator


def _free_table(node: str, n_states: int, parents: dict[str, int], seed: int) -> hd.DirichletCPD:
    n_rows = int(np.prod(list(parents.values())))
    rows = np.random.default_rng(seed).dirichlet([2] * n_states, n_rows)
    return table(node, rows, parents, experience=10)


def ladder(
    n_nodes: int = 20, n_states: int = 2, n_cases: int = _N_CASES, missing=_MISSING
) -> Study:
    """Observed nodes with free tables, each under the two before it."""
    names = [f"X{i}" for i in range(n_nodes)]
    cpds = [
        _free_table(name, n_states, dict.fromkeys(names[max(0, i - 2) : i], n_states), i)
        for i, name in enumerate(names)
    ]
    model = network_of(cpds, [])
    return Study(model, draw_cases(model, n_cases, missing))


def classes(n_states: int) -> Study:
    """Ten observed nodes with free tables, under three latent classes."""
    cpds = [_free_table(f"X{i}", n_states, {"Class": 3}, i) for i in range(10)]
    model = network_of([table("Class", [0.3, 0.3, 0.4], {}, 10), *cpds], ["Class"])
    return Study(model, draw_cases(model, _N_CASES, _MISSING))


def exam(n_items: int = 20, n_skills: int = 2, n_levels: int = 3, n_cases: int = _N_CASES) -> Study:
    """Items that each need one of a chain of latent skills."""
    skills, levels = [f"S{i}" for i in range(n_skills)], range(n_levels)
    cpds = [table(skills[0], [1 / n_levels] * n_levels, {}, 100)]
    for parent, skill in itertools.pairwise(skills):
        family = hd.DiBello(link="normal", link_scale=0.6)
        cpds.append(family.to_cpd(skill, levels, {parent: levels}))
    for item, beta in enumerate(np.linspace(-1, 1, n_items)):
        parents = {skills[item % n_skills]: levels}
        cpds.append(hd.DiBello(betas=beta).to_cpd(f"Q{item}", [0, 1], parents))
    model = network_of(cpds, skills)
    return Study(model, draw_cases(model, n_cases, _MISSING))


def causes(n_parents: int) -> Study:
    """A noisy-OR, whose terms grow with its parents where a table's rows would double with each."""
    names, rng = [f"X{i}" for i in range(n_parents)], np.random.default_rng(0)
    roots = [table(name, [1 - 1 / n_parents, 1 / n_parents], {}, 10) for name in names]
    gate = hd.NoisyOr().to_cpd("Y", [0, 1], dict.fromkeys(names, (0, 1)))
    present = rng.random((_N_CASES, n_parents)) < 1 / n_parents
    effect = rng.random(_N_CASES) > 0.9 * 0.4 ** present.sum(axis=1)
    data = draw_cases(network_of(roots, []), _N_CASES, _MISSING).assign(Y=effect * 1)
    return Study(network_of([*roots, gate], []), data)


def pooled(n_items: int) -> Study:
    """Items whose difficulties follow one law, with a learned spread."""
    model, data, _ = exam(n_items, n_skills=1)
    return Study(model, data, {"laws": {"difficulty": hd.Law("betas", list(data))}})


def survey(n_clusters: int) -> Study:
    """Clusters of ten weighted cases."""
    model, data, _ = exam(n_cases=10 * n_clusters)
    data = data.assign(School=np.arange(len(data)) // 10)
    return Study(model, data, {"sampling": hd.Sampling(cluster="School")})


def explained(n_covariates: int = 3, n_cases: int = _N_CASES) -> Study:
    """A latent skill under real-valued covariates."""
    items, data, _ = exam(n_skills=1, n_cases=n_cases)
    rng, names = np.random.default_rng(0), [f"C{i}" for i in range(n_covariates)]
    data = data.assign(**{name: rng.normal(size=n_cases) for name in names})
    edges = [*items.edges, *((name, "S0") for name in names)]
    model = hd.Network(edges, latents={"S0"}, covariates=names)
    skill = hd.Regression(slopes=0.1).to_cpd("S0", [0, 1, 2], dict.fromkeys(names))
    model.add_cpds(skill, *items.cpds[1:])
    return Study(model, data)


@dataclass(frozen=True)
class Axis:
    """What grows. A job needs ten times as much, unless ``needs`` says otherwise."""

    study: Callable[[Any], Study]
    base: float
    needs: dict[str, float] = field(default_factory=dict)
    other_needs: float = _GROWTH


# The information has a cell for each pair of parameters, and two diagnostics one for each pair of
# nodes: `evidence_balance` has a case for each finding.
_BY_PAIRS = dict.fromkeys(["standard errors", "residual_dependence", "evidence_balance"], 100)
_BY_PAIRS |= {"model_fit": 100**2}  # its covariance has a cell for each pair of pairs
AXES = {
    "nodes": Axis(lambda n: ladder(n_nodes=n), 15, _BY_PAIRS),
    "items": Axis(lambda n: exam(n_items=n), 15, _BY_PAIRS),
    # Here the parameters grow 19 times, and the tests' covariances have a cell for each pair of states.
    "states": Axis(
        classes,
        2,
        {"standard errors": 361, "link_tests": 361, "node_fit": 100, "residual_dependence": 100},
    ),
    # The table between two skills has a cell for each pair of levels.
    "levels": Axis(lambda n: exam(n_levels=n), 3, other_needs=100),
    "parents": Axis(causes, 4, _BY_PAIRS),
    "skills": Axis(lambda n: exam(n_items=40, n_skills=n), 2),
    "cases": Axis(lambda n: ladder(n_cases=n), 2000),
    "pooled": Axis(pooled, 15, _BY_PAIRS),
    "clusters": Axis(survey, 100),
    "covariates": Axis(explained, 2, _BY_PAIRS),
    "explained cases": Axis(lambda n: explained(n_cases=n), 500),
    "missing": Axis(lambda share: ladder(missing=share), 0.06),
}


def _jobs(
    model: DiscreteBayesianNetwork, data: Any, options: Mapping[str, Any]
) -> Iterator[tuple[str, Callable[[], Any]]]:
    """Yield work that must be done in this order."""
    estimator = hd.ParametricEMEstimator(max_iter=10, tol=0, show_progress=False, **options)
    engine, diagnostics = hd.BatchVariableElimination(model), hd.diagnostics
    target, observed = next(iter(model)), data.columns[0]
    case = data.iloc[0].drop(target, errors="ignore")
    yield "fit", lambda: estimator.fit(model, data)
    yield "standard errors", lambda: (estimator.summary(), estimator.table_summary(observed))
    yield "table_fit", lambda: diagnostics.table_fit(estimator)
    yield (
        "belief_summary",
        lambda: diagnostics.belief_summary(estimator, data[: len(data) // 10], [target]),
    )
    yield "plausible_values", lambda: diagnostics.plausible_values(estimator, data, [target])
    yield (
        "link_tests",
        lambda: diagnostics.link_tests(estimator, [(observed, data.columns[3])]),
    )
    yield "model_fit", lambda: diagnostics.model_fit(estimator)
    yield "beliefs", lambda: engine.beliefs(data)
    yield "leave_one_out", lambda: engine.leave_one_out(data)
    yield "impute", lambda: engine.impute(data)
    yield "impute, drawing", lambda: engine.impute(data, "draw", seed=0)
    yield "score_cases", lambda: diagnostics.score_cases(model, data, list(model), level=0.9)
    yield (
        "prediction_scores",
        lambda: diagnostics.prediction_scores(model, data, [data.columns[-1]]),
    )
    yield "reliability", lambda: diagnostics.reliability(model, data, target)
    yield "sensitivity", lambda: diagnostics.sensitivity(model, target)
    yield "evidence_balance", lambda: diagnostics.evidence_balance(model, case, target, [0])
    yield "node_fit", lambda: diagnostics.node_fit(model, data)
    yield "case_fit", lambda: diagnostics.case_fit(model, data)
    yield "residual_dependence", lambda: diagnostics.residual_dependence(model, data)


def _seconds(work: Callable[[], Any]) -> float:
    return timed(work, 1, time.process_time)[0]


def _peak_bytes(work: Callable[[], Any]) -> float:
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _measured(study: Study, measure: Callable[[Callable[[], Any]], float]) -> dict[str, float]:
    """Give each job's cost, or NaN if it is refused."""
    costs = {}
    for job, work in _jobs(*study):
        try:
            costs[job] = measure(work)
        except hd.InputError:
            costs[job] = np.nan
    return costs


def _grow(name: str, axis: Axis) -> list[str]:
    """Print one axis's table, and give the jobs that grew faster than they need."""
    small, large = axis.study(axis.base), axis.study(axis.base * _GROWTH)
    _measured(small, _seconds)  # imports and caches
    times = [_measured(study, _seconds) for study in (small, large)]
    peaks = [_measured(study, _peak_bytes) for study in (small, large)]
    title = f"{name}, {axis.base:g} to {axis.base * _GROWTH:g}"
    say(f"{title:<24}{'time':>10}{'growth':>8}{'peak':>11}{'growth':>8}{'needs':>7}")
    cliffs = []
    for job, seconds in times[1].items():
        slower, larger = seconds / times[0][job], peaks[1][job] / peaks[0][job]
        if np.isnan(slower):
            say(f"  {job:<22}{'refused':>10}")
            continue
        need = axis.needs.get(job, axis.other_needs)
        is_cliff = max(slower, larger) > _SLACK * need
        cliffs += [f"{job} by {name}"] * is_cliff
        of_time = f"{duration(seconds):>10}{slower:>8.1f}"
        of_memory = f"{peaks[1][job] / 2**20:>8.1f} MB{larger:>8.1f}"
        say(f"  {job:<22}{of_time}{of_memory}{need:>7g}{'  CLIFF' * is_cliff}")
    return cliffs


def sweep(*names: str) -> None:
    with warnings.catch_warnings(action="ignore"):  # ten iterations do not converge
        cliffs = [cliff for name in names or AXES for cliff in _grow(name, AXES[name])]
    say(f"Growing over {_SLACK} times as fast as the job needs: {'; '.join(cliffs) or 'nothing'}")
