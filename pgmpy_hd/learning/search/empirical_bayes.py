"""Empirical Bayes: EM for the values, in turn with the spreads and alphas that those make most likely."""

from dataclasses import replace

from pgmpy_hd.inference.engine import Engine
from pgmpy_hd.learning.laws.spreads import Spreads
from pgmpy_hd.learning.options import SearchOptions
from pgmpy_hd.learning.problem import Problem
from pgmpy_hd.learning.search.label_switching import like_the_true_labels
from pgmpy_hd.learning.search.learned_alphas import n_rounds, with_alphas_learned, with_first_alphas
from pgmpy_hd.learning.search.maximum import Progress, find_maximum, progress_bar, resumed
from pgmpy_hd.learning.search.multistart import End, Found

_MAX_ROUNDS = 30
_ROUGH = 1e-2  # EM's tol while the spreads still move
_NEAR, _CONVERGED = 0.1, 0.01  # changes of a log sd, or of a table in standard deviations


def with_laws_learned(
    problem: Problem, engine: Engine, options: SearchOptions
) -> tuple[Problem, Found]:
    """Give the problem under the learned spreads and alphas, and its maximum."""
    with progress_bar(problem, engine, options) as progress:
        return _in_rounds(problem, engine, options, progress)


def _in_rounds(
    problem: Problem, engine: Engine, options: SearchOptions, progress: Progress
) -> tuple[Problem, Found]:
    has_spreads = any(law.sd for law in problem.parameters.laws)
    if not (has_spreads or problem.pools):
        return problem, find_maximum(problem, engine, options, progress)
    learns = any(law.learns_sd for law in problem.laws)
    rough = replace(options, tol=options.tol and max(options.tol, _ROUGH))
    search = rough if learns or problem.pools else options
    problem = with_first_alphas(problem)
    first = found = find_maximum(problem, engine, search, progress)
    unsettled, spreads = problem.cells_of(engine.unsettled()), None
    point = like_the_true_labels(problem, engine, found.point)
    for number in range(_MAX_ROUNDS):
        better, change = with_alphas_learned(problem, engine, point, number)
        if has_spreads:
            spreads = Spreads.around(
                problem.laws, problem.parameters, point.values, point.counts, engine, unsettled
            )
            logs = spreads.mode() if learns else spreads.logs
            change = max(change, abs(logs - spreads.logs).max(initial=0))
            better = better.under(spreads.terms(logs))
        if change < _CONVERGED and search is options:
            break
        is_last = not learns and number + 1 >= n_rounds(problem)
        search, problem = options if change < _NEAR or is_last else search, better
        # New alphas may lie on cells that were zero.
        start = problem.parameters.maximize(point.values, point.counts) if problem.pools else None
        found = resumed(problem, engine, search, progress, point.values if start is None else start)
        point = found.point
    else:
        found = replace(found, converged=False)
    problem.spreads = spreads
    return problem, replace(found, unrepeated=first.unrepeated, ends=_shifted_ends(first, found))


def _shifted_ends(first: Found, last: Found) -> list[End]:
    """Give the first search's ends, as far below the last maximum as they were below the first."""
    rise = last.point.objective - first.point.objective
    best = max(first.ends, key=lambda end: end.objective)
    own = replace(last.ends[0], n_iter=best.n_iter + (last is not first) * last.ends[0].n_iter)
    return [
        own if end is best else replace(end, objective=end.objective + rise) for end in first.ends
    ]
