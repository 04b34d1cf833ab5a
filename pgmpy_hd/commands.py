"""What ``pgmpy-hd learn`` and ``pgmpy-hd score`` do."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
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
from pgmpy_hd.extras import import_extra
from pgmpy_hd.files.cases.reader import read_cases
from pgmpy_hd.files.dne.reader import read_dne
from pgmpy_hd.files.dne.writer import write_dne
from pgmpy_hd.files.text import replacing, write_text
from pgmpy_hd.networks.experience import NodeExperience
from pgmpy_hd.networks.nodes import node_list
from pgmpy_hd.plots.report import report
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
    with ExitStack() as files:
        # Opening the outputs first finds an unwritable path before a long fit.
        draft, page = files.enter_context(replacing(arguments.output)), None
        if arguments.report:
            import_extra("matplotlib", "plot", "--report")
            _refuse_overwriting(
                arguments.report, [*arguments.cases, arguments.network, arguments.output]
            )
            page = files.enter_context(replacing(arguments.report))
        with _noting_warnings() as messages:
            model, estimator, weights = _fitted(arguments)
            _write_network(model, draft)
        summary = _summary(estimator, weights)
        if page is not None:
            inputs = [f"Network: {arguments.network}", f"Case files: {', '.join(arguments.cases)}"]
            page.write_text(report(estimator, inputs + summary, messages), "utf-8", "replace")
    if not arguments.quiet:
        print(*summary, f"Written to {arguments.output}", sep="\n")
    return bool(estimator.converged_)


def _fitted(arguments: Namespace) -> tuple[DiscreteBayesianNetwork, Any, Any]:
    model = _read_network(arguments.network, arguments.encoding)
    model.latents = model.latents | set(_nodes(model, arguments.latent, "--latent"))
    cases, weights = _joined_cases(model, arguments)
    if arguments.fade is not None:
        NodeExperience(model).fade(arguments.fade)
    estimator = _estimator(model, arguments)
    return model.fit(cases, estimator=estimator, sample_weight=weights), estimator, weights


def _summary(estimator: Any, weights: Any) -> list[str]:
    held, n_nodes = estimator.held_, len(estimator.parameters_)
    return [
        f"Cases used: {int((weights != 0).sum()):,} rows, of total weight {weights.sum():,.10g}",
        f"Tables learned: {n_nodes - len(held)} of {n_nodes}",
        *(
            f"Held, as {why}: {listed(n for n in held if held[n] == why)}"
            for why in dict.fromkeys(held.values())
        ),
        f"Log-likelihood: {estimator.log_likelihood_:.4f}",
        f"Converged: {'yes' if estimator.converged_ else 'no'} (iterations: {estimator.n_iter_})",
    ]


@contextmanager
def _noting_warnings() -> Iterator[list[str]]:
    """Show warnings as usual, and keep their texts."""
    messages: list[str] = []
    show = warnings.showwarning

    def show_and_note(message: Any, *details: Any, **named: Any) -> None:
        messages.append(str(message))
        show(message, *details, **named)

    with warnings.catch_warnings():
        warnings.showwarning = show_and_note
        yield messages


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
        raise InputError(
            f"{output} is one of the input files, or another output. Choose another name."
        )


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
