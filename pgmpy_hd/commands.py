"""What ``pgmpy-hd learn`` and ``pgmpy-hd score`` do."""

import sys
from argparse import Namespace
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.cases.columns import (
    WEIGHT_COLUMN,
    case_weights,
    check_absent_nodes,
    is_heading,
    match_columns,
)
from pgmpy_hd.errors import InputError, ModelWarning, listed, warn
from pgmpy_hd.estimators.batch_inference import BatchVariableElimination
from pgmpy_hd.estimators.hyper_dirichlet import HyperDirichletEstimator
from pgmpy_hd.estimators.parametric_em import ParametricEMEstimator
from pgmpy_hd.netica.case_reader import read_cases
from pgmpy_hd.netica.dne_reader import read_dne
from pgmpy_hd.netica.dne_writer import write_dne
from pgmpy_hd.netica.files import replacing, write_text
from pgmpy_hd.tables.experience import NodeExperience, node_list
from pgmpy_hd.tables.labels import Labels
from pgmpy_hd.tables.shape import flat_index

_PGMPY_FORMATS = {f".{name}": name for name in ("bif", "net", "uai", "xdsl", "xmlbif")} | {
    ".xml": "xmlbif"
}
_SHARED_OPTIONS = ("on_unknown", "n_jobs", "memory_limit")
_LEARN_OPTIONS = (
    "prior_type",
    "base_experience",
    "equivalent_sample_size",
    "max_iter",
    "tol",
    "n_init",
    "seed",
)


def learn(arguments: Namespace) -> bool:
    """Learn and write a network, and say whether EM converged."""
    _refuse_overwriting(arguments.output, arguments.cases)
    # Opening the output first finds an unwritable path before a long fit.
    with replacing(arguments.output) as draft:
        model = _read_network(arguments.network, arguments.encoding)
        model.latents = model.latents | set(_nodes(model, arguments.latent, "--latent"))
        cases, weights = _joined_cases(model, arguments)
        if arguments.fade is not None:
            NodeExperience(model).fade(arguments.fade)
        estimator = _estimator(model, arguments)
        model.fit(cases, estimator=estimator, sample_weight=weights)
        _write_network(model, draft)
    if not arguments.quiet:
        print(
            f"Cases used: {int((weights != 0).sum()):,} rows, of total weight {weights.sum():,.10g}"
        )
        print(f"Tables learned: {len(model) - len(estimator.held_)} of {len(model)}")
        for reason in dict.fromkeys(estimator.held_.values()):
            print(
                f"Held, as {reason}: {listed(n for n, r in estimator.held_.items() if r == reason)}"
            )
        print(f"Log-likelihood: {estimator.log_likelihood_:.4f}")
        print(
            f"Converged: {'yes' if estimator.converged_ else 'no'} (iterations: {estimator.n_iter_})"
        )
        print(f"Written to {arguments.output}")
    return bool(estimator.converged_)


def score(arguments: Namespace) -> None:
    model = _read_network(arguments.network, arguments.encoding)
    nodes = _nodes(model, arguments.nodes, "--nodes")
    cases = read_cases(arguments.cases, arguments.encoding)
    engine = BatchVariableElimination(
        model, **{name: getattr(arguments, name) for name in _SHARED_OPTIONS}
    )
    beliefs = engine.beliefs(cases, nodes, predict=True)
    beliefs.columns = [f"P({node}={state})" for node, state in beliefs.columns]
    if not pd.api.types.is_integer_dtype(beliefs.index):
        beliefs.index = beliefs.index.map(_inert)
    text = beliefs.to_csv(
        index_label=cases.index.name or "row", lineterminator="\n", float_format="%.12g"
    )
    if arguments.output is None:
        sys.stdout.write(text)
        return
    _refuse_overwriting(arguments.output, [arguments.cases, arguments.network])
    write_text(arguments.output, text)
    if not arguments.quiet:
        print(f"Cases scored: {len(beliefs):,}\nWritten to {arguments.output}")


def _inert(label: object) -> str:
    """Keep a spreadsheet from running a label as a formula."""
    return f"'{label}" if str(label).startswith(("=", "+", "-", "@")) else str(label)


def _refuse_overwriting(output: str, inputs: list[str]) -> None:
    if Path(output).resolve() in [Path(path).resolve() for path in inputs]:
        raise InputError(f"{output} is one of the input files. Choose another output.")


def _nodes(model: DiscreteBayesianNetwork, words: list[str], option: str) -> list[Hashable]:
    """Find the nodes that the words spell. A word may also list several, between commas."""
    nodes, labels = list(model.nodes), Labels(model.nodes)
    names = [n for word in words for n in ([word] if labels.matches(word) else word.split(","))]
    found = [name if (place := labels.find(name)) is None else nodes[place] for name in names]
    return node_list(model, found, option)


def _estimator(model: DiscreteBayesianNetwork, arguments: Namespace) -> Any:
    options = {name: getattr(arguments, name) for name in (*_SHARED_OPTIONS, *_LEARN_OPTIONS)}
    options["nodes"] = arguments.nodes and _nodes(model, arguments.nodes, "--nodes")
    options["tied"] = arguments.tied and [
        _nodes(model, group, "--tied") for group in arguments.tied
    ]
    options["show_progress"] = not arguments.quiet and sys.stderr.isatty()
    if arguments.method == "counting":
        return HyperDirichletEstimator("counting", **options)
    return ParametricEMEstimator(**options)


def _joined_cases(model: DiscreteBayesianNetwork, arguments: Namespace) -> tuple[pd.DataFrame, Any]:
    """Stack the files, whose columns may differ. Each row is then named by its file and its label."""
    frames, weights = [], []
    for path in arguments.cases:
        frame = read_cases(path, arguments.encoding)
        try:
            weights.append(
                pd.Series(case_weights(model, frame, None, arguments.method == "counting"))
            )
            if len(arguments.cases) == 1:
                unweighted = [c in model or not is_heading(c, WEIGHT_COLUMN) for c in frame]
                return frame.loc[:, unweighted], weights[0].to_numpy()
            check_absent_nodes(model, frame.columns, learning=False)
            matched = match_columns(model, frame.columns)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        frames.append(frame.iloc[:, list(matched.values())].set_axis(flat_index(matched), axis=1))
    return pd.concat(frames, keys=arguments.cases), pd.concat(weights).to_numpy()


def _read_network(path: str, encoding: str) -> DiscreteBayesianNetwork:
    file_type = _PGMPY_FORMATS.get(Path(path).suffix.lower())
    if file_type is None:
        return read_dne(path, encoding)
    try:
        model = DiscreteBayesianNetwork.load(path, file_type)
    except OSError:
        raise
    except Exception as error:  # pgmpy's readers fail on a bad file in many ways
        raise InputError(f"{path}: pgmpy cannot read it as {file_type}: {error!r}") from None
    if not isinstance(model, DiscreteBayesianNetwork) or not len(model):
        raise InputError(f"{path}: pgmpy finds no Bayesian network in it.")
    return model


def _write_network(model: DiscreteBayesianNetwork, path: Path) -> None:
    file_type = _PGMPY_FORMATS.get(path.suffix.lower())
    if file_type is None:
        return write_dne(model, path)
    warn(f"The {file_type} format keeps neither experience nor families; .dne does.", ModelWarning)
    try:
        return model.save(str(path), file_type)
    except OSError:
        raise
    except Exception as error:
        raise InputError(f"pgmpy cannot write this network as {file_type}: {error!r}") from None
