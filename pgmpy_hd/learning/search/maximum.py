"""Finding the point estimate: by EM from one or more starts, or by counting."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from tqdm.auto import tqdm

from pgmpy_hd.arrays import Array, joined
from pgmpy_hd.errors import Advice, ConvergenceWarning, DataWarning, InputError, ModelWarning, warn
from pgmpy_hd.inference.engine import Blockage, CaseTooLargeError, Engine
from pgmpy_hd.learning.options import SearchOptions
from pgmpy_hd.learning.problem import Problem
from pgmpy_hd.learning.raters import hidden_nodes
from pgmpy_hd.learning.search.em import EM, Point
from pgmpy_hd.learning.search.hints import Hints
from pgmpy_hd.learning.search.initialisation import (
    informed_starts,
    symmetries,
    symmetry_breaking_starts,
)
from pgmpy_hd.learning.search.label_switching import like_the_findings, like_the_start
from pgmpy_hd.learning.search.multistart import End, Found, Multistart

Progress = Callable[[float], None]  # takes the objective after each iteration

_SAME_MAXIMUM = 0.01  # in the objective: a likelihood ratio of 1.01, which changes no conclusion


def warn_of_search(run: Found, options: SearchOptions) -> None:
    if not run.converged:
        limit = options.max_iter
        advice = Advice(
            f"max_iter={limit}. Raise max_iter.", f"--max-iter {limit}. Raise --max-iter."
        )
        if not options.tol:
            advice = Advice(
                f"max_iter={limit}. With tol=0 it never does.", "--tol 0: it never does."
            )
        warn("EM did not converge within", ConvergenceWarning, advice)
    if run.unrepeated:
        _warn_of_lone_maximum(run.ends)


def with_zeros_opened(problem: Problem, engine: Engine) -> Problem:
    """Give the problem at whose start every case is possible."""
    blockage = _blockage(problem, engine)
    if blockage is None:
        return problem
    _warn_of_opening(blockage.cells, blockage)
    return problem.opened(blockage.cells)


def find_maximum(
    problem: Problem, engine: Engine, options: SearchOptions, progress: Progress
) -> Found:
    parameters, tally = problem.parameters, problem.tally
    unsettled = problem.cells_of(engine.unsettled())
    network, seldom = problem.network, _seldom_seen(problem)
    anchors = tally.has_finding & ~seldom
    symmetric, blank = symmetries(network, problem.variables, parameters, anchors)
    hints, rng = Hints(network, blank, anchors), np.random.default_rng(options.seed)
    chains, n_starts = list[list[int]](), options.n_init
    if parameters.learns_any(symmetric):
        starts = symmetry_breaking_starts(parameters, symmetric, hints, rng)
    else:
        starts, chains = informed_starts(parameters, unsettled, rng), _guessed_chains(problem)
        n_starts = n_starts or (None if chains else 1)
    em, same_maximum = _em(problem, engine, options, progress)
    found = Multistart(em, same_maximum).best_of(starts, n_starts)
    values = found.point.values
    for variable in chains if len(found.ends) > 1 else ():
        values = like_the_start(network, parameters, variable, values)
    for variable in (nodes for nodes in blank if seldom[nodes].any() and options.tol):
        values = like_the_findings(network, parameters, variable, values, em.objective)
        found = replace(found, unrepeated=False)  # the other starts may differ only in labels
    if values is not found.point.values:
        again = resumed(problem, engine, options, progress, values)
        found = replace(again, ends=[*found.ends, *again.ends])
    return replace(found, point=hints.relabeled(found.point, parameters, tally.has_finding))


def resumed(
    problem: Problem, engine: Engine, options: SearchOptions, progress: Progress, start: Array
) -> Found:
    """Run EM from these values alone."""
    return Multistart(*_em(problem, engine, options, progress)).best_of(iter([start]), 1)


@contextmanager
def progress_bar(problem: Problem, engine: Engine, options: SearchOptions) -> Iterator[Progress]:
    """Show one bar for all the runs of a fit."""
    is_quiet = not options.show_progress or _has_constant_counts(problem, engine)
    with tqdm(desc="EM", disable=is_quiet) as bar:

        def progress(objective: float) -> None:
            bar.set_postfix_str(f"objective={objective:.10g}", refresh=False)
            bar.update()

        yield progress


def _has_constant_counts(problem: Problem, engine: Engine) -> bool:
    return not problem.parameters.learns_any(problem.cells_of(engine.unsettled()))


def _em(
    problem: Problem, engine: Engine, options: SearchOptions, progress: Progress
) -> tuple[EM, float]:
    """Give EM, and the gap within which two maxima are one."""
    # Tiny weights shrink every gain, which must not pass for convergence.
    scale = min(1.0, problem.tally.total_weight / problem.tally.n_rows)
    tol, constant = options.tol * scale, _has_constant_counts(problem, engine)
    em = EM(engine.expect, problem.parameters, options.max_iter, tol, constant, progress)
    return em, _SAME_MAXIMUM * scale


def _seldom_seen(problem: Problem) -> Array:
    """Mark the parents with so few findings that these alone would not tell their states apart."""
    tally, is_parent = problem.tally, np.array(list(map(bool, problem.network.children)))
    return is_parent & tally.has_finding & hidden_nodes(tally)


def _guessed_chains(problem: Problem) -> list[list[int]]:
    """List the hidden chains whose tables are only a first guess. These have many maxima."""
    network, places = problem.network, problem.parameters.places

    def is_guessed(table: int) -> bool:
        is_free = table in places and not places[table].member.parameters
        return is_free and problem.tables[table].experience is None

    return [
        nodes
        for nodes in problem.variables
        if not problem.tally.has_finding[nodes].any()
        and set(nodes[1:]).intersection(network.children[nodes[0]])
        and any(is_guessed(child) for node in nodes for child in network.children[node])
    ]


def search_by_counting(problem: Problem, engine: Engine) -> Found:
    parameters = problem.parameters
    counts = engine.observed_counts()
    _check_unlearning(problem, counts)
    values = parameters.maximize(parameters.start, counts)
    log_tables, log_prior = parameters.evaluate(values)
    try:
        blockage = _blockage(problem, engine)
        log_likelihood = engine.expect(log_tables)[0]
    except CaseTooLargeError as error:
        warn(f"The tables are counted, but log_likelihood_ is NaN. {error}", DataWarning)
        blockage, log_likelihood = None, np.nan
    if blockage is not None:
        _warn_of_opening(blockage.cells & (counts > 0), blockage)
    point = Point(values, log_likelihood + log_prior, log_likelihood, counts, counts)
    history = [(point.objective, log_likelihood)]
    return Found(point, history, True, [End(point.objective, log_likelihood, 1, True)])


def _check_unlearning(problem: Problem, counts: Array) -> None:
    parameters = problem.parameters
    pooled = parameters.pool(counts)
    posteriors = (b.exact_posterior(own) for b, own in zip(parameters.blocks, pooled, strict=True))
    posterior = joined([dirichlet.alphas for dirichlet in posteriors if dirichlet])
    for cell in np.flatnonzero(posterior < 0):
        name = problem.network.cell_name(int(np.argmax(parameters.sources == cell)))
        raise InputError(
            f"The negative weights would unlearn {-parameters.pooled(counts)[cell]:g} cases from "
            f"{name}, and so take its alpha of {parameters.alphas[cell]:g} below zero."
        )


def _blockage(problem: Problem, engine: Engine) -> Blockage | None:
    """Find the zeros that cases need opened, and refuse a case that the other tables rule out."""
    log_tables = problem.parameters.evaluate(problem.parameters.start)[0]
    blockage = engine.blockage(log_tables, problem.parameters.free_values() >= 0)
    if blockage.ruled_out:
        raise InputError(
            f"A case is impossible: {blockage.ruled_out}, which this fit cannot change. "
            "Correct the case or the table, or learn that table as a free one."
        )
    return blockage if blockage.cells.any() else None


def _warn_of_lone_maximum(ends: list[End]) -> None:
    best, second, *rest = sorted((end.objective for end in ends if end.converged), reverse=True)
    warn(
        f"The best maximum was reached only once: of {len(ends)} starts, {len(rest) + 2} ran to "
        f"convergence, and the next best ended {best - second:.3g} lower. There may be a higher one.",
        ConvergenceWarning,
        Advice("See starts_, and raise n_init.", "Raise --n-init."),
    )


def _warn_of_opening(cells: Array, blockage: Blockage) -> None:
    if cells.any():
        warn(
            f"Some cases are impossible under the model's tables, so {cells.sum()} of their zeros "
            f"were opened: {'; '.join(blockage.examples)}.",
            ModelWarning,
        )
