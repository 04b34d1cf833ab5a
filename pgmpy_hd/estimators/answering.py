"""From a user's model and data to their answers."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.arrays import Array, safe_log
from pgmpy_hd.cases.coding import code_cases, node_columns
from pgmpy_hd.cases.covariates import RealCovariates, check_columns
from pgmpy_hd.cases.files.reader import as_frame
from pgmpy_hd.cases.headings import check_absent_nodes, match_columns
from pgmpy_hd.cases.weights import case_weights
from pgmpy_hd.errors import InputError, listed
from pgmpy_hd.inference.answers import Answers
from pgmpy_hd.inference.engine import EngineOptions
from pgmpy_hd.inference.placeholders import Placeholders
from pgmpy_hd.inference.template import Template
from pgmpy_hd.networks.covariates import check_covariates, check_ordinary, refuse_covariates
from pgmpy_hd.networks.cpds import cpds_of, declared_states
from pgmpy_hd.networks.flat import FlatNetwork, flat_rows
from pgmpy_hd.networks.meaning import covariates_of
from pgmpy_hd.networks.nodes import check_model_type, node_list
from pgmpy_hd.networks.sources import rows_needed
from pgmpy_hd.sequences.answers import SequenceAnswers
from pgmpy_hd.sequences.frames import is_wide
from pgmpy_hd.sequences.potentials import SliceNetwork
from pgmpy_hd.sequences.reader import SequenceReader
from pgmpy_hd.sequences.template import is_dynamic, template_of
from pgmpy_hd.tables.covariate_shape import CovariateRows, RowsOf
from pgmpy_hd.tables.shape import States

AnyAnswers = Answers | SequenceAnswers


def check_static(model: Any, feature: str) -> None:
    """Refuse a dynamic network, for what is defined only for independent cases."""
    if is_dynamic(model):
        raise InputError(
            f"{feature} needs a static network, and this one is dynamic. DynamicNetwork's "
            "unroll(n_slices) gives one, whose nodes, and so any data's columns, are (name, slice)."
        )
    check_model_type(model)


def states_for_inference(model: DiscreteBayesianNetwork) -> dict[Hashable, States]:
    """Give the states of a model, refusing one that lacks a table."""
    check_covariates(model)
    provided = {*cpds_of(model), *covariates_of(model)}
    if bare := [node for node in model.nodes if node not in provided]:
        raise InputError(f"Inference needs every table, but there is none for {listed(bare)}.")
    return declared_states(model)


def tables_in(
    model: DiscreteBayesianNetwork,
    rows: Callable[[list[RowsOf]], Iterable[CovariateRows]] | None = None,
    whole: Collection[Hashable] = (),
) -> tuple[FlatNetwork, Array]:
    """Give a model's layout and log tables. Covariates need cases, of which ``rows`` gives theirs."""
    states = states_for_inference(model)
    if rows is None:
        check_ordinary(model, "This")
    network = FlatNetwork(
        model, states, rows=list(rows(rows_needed(model, states)) if rows else ()), whole=whole
    )
    return network, log_tables_of(network, model)


def log_tables_of(network: FlatNetwork, model: DiscreteBayesianNetwork) -> Array:
    return safe_log(flat_rows(network.tables_of(model)))


def answers_for(
    model: DiscreteBayesianNetwork,
    data: object,
    options: EngineOptions,
    weights: Array | None = None,
    ignored: Collection[Hashable] = (),
    whole: Collection[Hashable] = (),
) -> Answers:
    """Code the cases, without the columns of the ``ignored`` nodes."""
    frame = as_frame(data)
    columns = node_columns(model, frame)
    check_absent_nodes(model, frame.columns, learning=False, ignored=ignored)
    refuse_covariates(model, ignored, "be predicted")
    check_columns(covariates_of(model), columns)
    network, log_tables = tables_in(
        model, partial(map, RealCovariates(columns, frame.index).distinct), whole
    )
    for node in ignored:
        columns.pop(node, None)
    weights = np.ones(len(frame)) if weights is None else weights
    cases, coercions = code_cases(network, columns, frame.index, weights, options.on_unknown)
    coercions.warn()
    return Answers(network, log_tables, cases, options, Placeholders.of(model, network.number))


def sequence_answers_for(
    template: Template,
    data: object,
    options: EngineOptions,
    sample_weight: object = None,
    ignored: Collection[Hashable] = (),
) -> SequenceAnswers:
    reader = SequenceReader(template.model, as_frame(data), sample_weight, signed=False)
    check_absent_nodes(template.named, reader.columns, learning=False, ignored=ignored)
    network, log_tables = tables_in(template.model, reader.rows)
    sequences, coercions = reader.coded(network, options.on_unknown, ignored)
    coercions.warn()
    names = FlatNetwork(template.named, {name: network.states[name, 0] for name in template.named})
    rows: dict[Hashable, int] = {(n, t): row for n, row in names.number.items() for t in (0, 1)}
    placeholders = Placeholders.of(template.model, rows)
    return SequenceAnswers(
        names, SliceNetwork(network), log_tables, sequences, reader.places, options, placeholders
    )


def any_answers_for(
    model: DiscreteBayesianNetwork,
    frame: pd.DataFrame,
    options: EngineOptions,
    sample_weight: object = None,
    ignored: Collection[Hashable] = (),
    whole: Collection[Hashable] = (),
) -> AnyAnswers:
    """Code cases or sequences. Without a ``sample_weight``, a NumCases column is not read either."""
    if is_dynamic(model):
        return sequence_answers_for(template_of(model), frame, options, sample_weight, ignored)
    weights = None
    if sample_weight is not None:
        weights = case_weights(model, frame, sample_weight, signed=False)
    return answers_for(model, frame, options, weights, ignored, whole)


def answers_under_each(
    models: Sequence[DiscreteBayesianNetwork],
    frame: pd.DataFrame,
    options: EngineOptions,
    ignored: Collection[Hashable],
) -> Iterator[AnyAnswers]:
    """Yield the answers of networks that differ only in their tables. The cases are coded once."""
    yield (first := any_answers_for(models[0], frame, options, ignored=ignored))
    layout = first.layout.template if isinstance(first, SequenceAnswers) else first.network
    for model in models[1:]:
        yield replace(first, log_tables=log_tables_of(layout, template_of(model).model))


def ignored_latents(model: DiscreteBayesianNetwork, frame: pd.DataFrame) -> set[Hashable]:
    """Give the latent nodes, unless their columns are all that there is: that asks what if."""
    named = template_of(model).named
    if not (latents := set(named.latents)) or (is_dynamic(model) and is_wide(frame)):
        return latents
    return latents if match_columns(named, frame.columns).keys() - latents else set()


def target_names(model: DiscreteBayesianNetwork, nodes: Any) -> list[Hashable]:
    """Check the nodes whose beliefs are asked for. None means all but the covariates."""
    named = template_of(model).named
    if nodes is None:
        covariates = covariates_of(named)
        return [name for name in named if name not in covariates]
    refuse_covariates(named, names := node_list(named, nodes, "nodes"), "be predicted")
    return names
