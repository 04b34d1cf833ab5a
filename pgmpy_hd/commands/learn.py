"""``pgmpy-hd learn``: learn the tables from case files, and write the network."""

from argparse import Namespace

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.headings import WEIGHT_COLUMN
from pgmpy_hd.commands import DONE, NOT_CONVERGED
from pgmpy_hd.commands.fitting import (
    estimator_for,
    give_experience,
    joined_cases,
    new_digests,
    remember,
    starting_model,
)
from pgmpy_hd.commands.inputs import named_nodes, refuse_overwriting, same_file
from pgmpy_hd.commands.sequences import check_sequence_options
from pgmpy_hd.diagnostics.fitted_tables import worth_of_tables
from pgmpy_hd.disk import together
from pgmpy_hd.errors import InputError, listed
from pgmpy_hd.estimators.base import Estimator, fit_of
from pgmpy_hd.files.networks import check_output, write_network
from pgmpy_hd.sequences.template import is_dynamic


def run(arguments: Namespace) -> int:
    refuse_overwriting(arguments.output, arguments.cases)
    check_output(arguments.output)  # before a long fit
    if arguments.report:
        from pgmpy_hd.reporting import page  # slow to import

        other_files = [*arguments.cases, arguments.network, arguments.output]
        refuse_overwriting(arguments.report, other_files)
        page.check_can_report(arguments.report, "--report")
        page.check_folds(arguments.target, arguments.folds, "--")
    elif (arguments.target, arguments.folds, arguments.title) != (None, None, None):
        raise InputError("--target, --folds and --title are for the report: add --report PAGE.")
    model, estimator, used = _fitted(arguments)
    if not estimator.converged_ and same_file(arguments.output, arguments.network):
        raise InputError(
            f"{arguments.output} was left as it is, as a fit that has not converged could not "
            "be done again without it. Raise --max-iter, or choose another name."
        )
    summary = [used, *_summary(estimator), *([] if arguments.quiet else _laws(estimator))]
    with together():
        write_network(model, arguments.output)
        if arguments.report:
            inputs = [f"Network: {arguments.network}", f"Case files: {', '.join(arguments.cases)}"]
            messages = list(dict.fromkeys(arguments.warnings_shown))
            options = arguments.target, arguments.folds, arguments.title
            page.write_report(estimator, arguments.report, inputs, messages, *options)
    if not arguments.quiet:
        print(*summary, f"Written to {arguments.output}", sep="\n")
    return DONE if estimator.converged_ else NOT_CONVERGED


def _fitted(arguments: Namespace) -> tuple[DiscreteBayesianNetwork, Estimator, str]:
    model = starting_model(arguments)
    check_sequence_options(model, arguments)
    if arguments.target is not None and not is_dynamic(model):
        (arguments.target,) = named_nodes(model, [arguments.target], "--target")
    cases, weights, rows = joined = joined_cases(model, arguments)
    estimator = estimator_for(model, arguments, arguments.nodes, "--nodes")
    give_experience(model, arguments, cases, estimator)
    # As a column they count cases even if they have fractions. A node of that name leaves all at 1.
    counted = cases if (weights == 1).all() else cases.assign(**{WEIGHT_COLUMN: weights})
    model.fit(counted, estimator=estimator)
    if len(rows) > 1:
        remember(new_digests(estimator, joined, arguments), estimator)
    return model, estimator, _used(model, cases, weights)


def _used(model: DiscreteBayesianNetwork, cases: pd.DataFrame, weights: Array) -> str:
    rows = f"{np.count_nonzero(weights):,} rows"
    if not is_dynamic(model):
        return f"Cases used: {rows}, of total weight {weights.sum():,.10g}"
    weights = weights[~cases.index.get_level_values(0).duplicated()]
    sequences = f"{np.count_nonzero(weights):,}"
    return f"Sequences used: {sequences} in {rows}, of total weight {weights.sum():,.10g}"


def _summary(estimator: Estimator) -> list[str]:
    held, n_nodes = estimator.held_, len(estimator.parameters_)
    held_lines = [
        f"Held, as {reason}: {listed(node for node in held if held[node] == reason)}"
        for reason in dict.fromkeys(held.values())
    ]
    fit = fit_of(estimator)
    unreached = [fit.problem.network.nodes[node] for node in fit.unreached]
    if unreached:
        held_lines.append(f"Tables that got no case: {len(unreached)} ({listed(unreached)})")
    return [
        f"Tables learned: {len(fit.places) - len(unreached)} of {n_nodes}",
        *held_lines,
        worth_of_tables(estimator, "To change that, give --experience N or --experience learn."),
        f"Log-likelihood: {estimator.log_likelihood_:.4f}",
        f"Converged: {'yes' if estimator.converged_ else 'no'} (iterations: {estimator.n_iter_})",
    ]


def _laws(estimator: Estimator) -> list[str]:
    try:
        laws = estimator.law_summary()
    except InputError as error:  # the tables are worth writing without standard errors
        return [f"The laws have no summary. {error}"]
    heading = "Laws, with 95% intervals; a family's are on the unconstrained scale:"
    return [heading, laws.reset_index().round(3).to_string(index=False)] if len(laws) else []
