"""What ``learn`` and ``test`` need for a fit: the starting model, the cases and the estimator."""

import itertools
import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.fingerprint import MAX_REPEATABLE
from pgmpy_hd.cases.headings import WEIGHT_COLUMN, check_absent_nodes, is_heading, match_columns
from pgmpy_hd.cases.weights import case_weights
from pgmpy_hd.checks import amount, whole_number
from pgmpy_hd.commands.inputs import case_files, inference_options, named_nodes, network_in
from pgmpy_hd.commands.sequences import as_slices, slice_labels
from pgmpy_hd.errors import InputError, ModelWarning, located, warn
from pgmpy_hd.estimators.base import Estimator, fit_of
from pgmpy_hd.estimators.hyper_dirichlet import HyperDirichletEstimator
from pgmpy_hd.estimators.parametric_em import ParametricEMEstimator
from pgmpy_hd.estimators.reading import reread
from pgmpy_hd.inference.engine import EngineOptions
from pgmpy_hd.learning.identification import sets_scale
from pgmpy_hd.networks.cpds import cpds_of
from pgmpy_hd.networks.experience import NodeExperience
from pgmpy_hd.networks.laws import Law
from pgmpy_hd.networks.meaning import held_because
from pgmpy_hd.sequences.template import is_dynamic, template_of
from pgmpy_hd.tables.dirichlet_cpd import batches_of, experience_of, set_batches
from pgmpy_hd.tables.labels import as_number
from pgmpy_hd.tables.shape import flat_index
from pgmpy_hd.tables.tabular import is_placeholder


class Joined(NamedTuple):
    """The cases of several files."""

    cases: pd.DataFrame
    weights: Array
    rows: dict[str, slice]  # by file


def starting_model(arguments: Namespace) -> DiscreteBayesianNetwork:
    model = network_in(arguments)
    model.latents = model.latents | set(named_nodes(model, arguments.latent, "--latent"))
    if covariates := named_nodes(model, arguments.covariates, "--covariates"):
        model.covariates |= set(covariates)
    with located("--law: "):
        model.laws |= _stated_laws(model, arguments.law)
    if arguments.fade is not None:
        with located("--fade: "):
            NodeExperience(model).fade(arguments.fade)
        if not NodeExperience(model) and arguments.experience is None:
            warn(
                f"--fade does nothing, as no table of {arguments.network} has experience. Each row "
                "then counts as only a few cases; --experience N says what it is worth.",
                ModelWarning,
            )
    return model


def _stated_laws(model: DiscreteBayesianNetwork, options: list[list[str]]) -> dict[str, Law]:
    """Name each law by its parameter: ``slopes``, then ``slopes_2``."""
    laws: dict[str, Law] = {}
    for word, *nodes in options:
        parameter, equals, tail = word.rpartition("=")
        if not equals or tail.endswith("]"):  # a label such as slopes[Group=b]
            parameter, tail = word, "learn"
        sd = tail if (number := as_number(tail)) is None else number
        count = sum(law.parameter == parameter for law in laws.values())
        name = f"{parameter}_{count + 1}" if count else parameter
        laws[name] = Law(parameter, named_nodes(model, nodes, "it"), sd=sd)
    return laws


def joined_cases(model: DiscreteBayesianNetwork, arguments: Namespace) -> Joined:
    """Stack the files, whose columns may differ.

    Each row is then named by its file and its label, or else by its sequence and its time.
    """
    counting = arguments.method == "counting"
    named, frames, weights, labels = template_of(model).named, [], [], []
    for file in case_files(arguments.cases, arguments):
        frame = file.cases
        if is_dynamic(model):
            labels.append(slice_labels(file, arguments))
        with located(f"{file.path}: "):
            weights.append(case_weights(named, frame, None, counting))
            if len(arguments.cases) == 1:  # the fit pairs its columns with the nodes
                unweighted = [c in named or not is_heading(c, WEIGHT_COLUMN) for c in frame]
                frames.append(frame.loc[:, unweighted])
                break
            check_absent_nodes(named, frame.columns, learning=False)
            matched = match_columns(named, frame.columns)
        frames.append(frame.iloc[:, list(matched.values())].set_axis(flat_index(matched), axis=1))
    cases = frames[0] if len(frames) == 1 else pd.concat(frames, keys=arguments.cases)
    ends = itertools.pairwise(itertools.accumulate(map(len, frames), initial=0))
    rows = dict(zip(arguments.cases, itertools.starmap(slice, ends), strict=True))
    return Joined(as_slices(cases, labels) if labels else cases, np.concatenate(weights), rows)


def estimator_for(
    model: DiscreteBayesianNetwork, arguments: Namespace, learned: list[str] | None, option: str
) -> Estimator:
    """Check the learning options under their names in the command. ``option`` gave ``learned``."""
    options = {"prior_type": _prior_type(arguments), "n_init": arguments.n_init}
    for name in "base_experience", "experience_scale", "equivalent_sample_size", "tol":
        options[name] = amount(getattr(arguments, name), "--" + name.replace("_", "-"))
    options["max_iter"] = whole_number(arguments.max_iter, "--max-iter", 1)
    options["seed"] = whole_number(arguments.seed, "--seed", 0)
    if arguments.n_init != "auto":
        whole_number(arguments.n_init, "--n-init, unless auto,", 1)
    options |= inference_options(arguments)
    if learned:
        options["nodes"] = named_nodes(model, learned, option)
    if arguments.tied:
        options["tied"] = [named_nodes(model, group, "--tied") for group in arguments.tied]
    if arguments.law:  # so that a method which cannot obey them refuses
        options["laws"] = dict(model.laws)
    options["show_progress"] = not arguments.quiet and sys.stderr.isatty()
    if arguments.method == "counting":
        return HyperDirichletEstimator("counting", **options)
    return ParametricEMEstimator(**options)


def _prior_type(arguments: Namespace) -> str:
    worth, prior = arguments.experience, str(arguments.prior_type)
    if worth is not None and prior not in ("experience", "learned"):
        raise InputError(
            f"--experience says what the tables are worth, but --prior-type {prior} sets them "
            "aside. Leave one out."
        )
    if worth not in (None, "learn"):
        amount(worth, "--experience, unless learn,")
    return "learned" if worth == "learn" else prior


def give_experience(
    model: DiscreteBayesianNetwork, arguments: Namespace, cases: pd.DataFrame, estimator: Estimator
) -> None:
    """Give ``--experience N`` to the tables that have none and will be learned."""
    if arguments.experience in (None, "learn"):
        return
    template, cpds = template_of(model), cpds_of(model)
    chosen = None if estimator.nodes is None else template.nodes(estimator.nodes)
    columns = match_columns(template.named, cases.columns)
    seen = template.nodes([n for n, at in columns.items() if cases.iloc[:, at].notna().any()])
    for node, cpd in cpds.items():
        is_held = held_because(model, node) if chosen is None else node not in chosen
        # Experience would set free a latent root that is held to fix its children's scale.
        is_held = is_held or (chosen is None and node not in seen and sets_scale(model, cpds, node))
        if not (is_held or is_placeholder(cpd)) and experience_of(cpd) is None:
            NodeExperience(model)[node] = arguments.experience


def new_digests(estimator: Estimator, joined: Joined, arguments: Namespace) -> set[str]:
    """Give the files' digests, refusing cases that the tables held before this fit.

    The fit itself knows only the one batch that all its files make together.
    """
    fit, digests = fit_of(estimator), set()
    earlier = {digest for cpd in _learned(estimator) for digest in batches_of(cpd)}
    earlier.discard(fit.problem.tally.digest)
    options = EngineOptions.checked(**inference_options(arguments))
    for name, rows in ({", ".join(joined.rows): slice(None)} | joined.rows).items():
        cases, weights = joined.cases.iloc[rows], joined.weights[rows]
        if len(cases) <= MAX_REPEATABLE or weights.min() < 0:  # unlearning may repeat
            continue
        if (digest := reread(fit, cases, weights, options).tally.digest) in earlier:
            cure = "" if arguments.command == "test" else ", or leave these cases out"
            raise InputError(
                f"{arguments.network} has already learned the cases of {name}, which would now "
                f"count twice. Start from the network as it was before them{cure}."
            )
        digests.update([digest] if digest else [])
    return digests


def remember(digests: set[str], estimator: Estimator) -> None:
    """Note each file's digest in the tables that have learned them all."""
    whole = fit_of(estimator).problem.tally.digest
    for cpd in _learned(estimator):
        if whole in batches_of(cpd):
            set_batches(cpd, batches_of(cpd) | digests)


def _learned(estimator: Estimator) -> Iterable[TabularCPD]:
    return (cpd for cpd in estimator.parameters_ if cpd.variable not in estimator.held_)
