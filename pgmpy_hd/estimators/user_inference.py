"""What an estimator's ``inference=`` stands for: whatever E-step a user's class brings is used."""

import inspect
from collections.abc import Hashable, Mapping
from functools import partial

import numpy as np
import pandas as pd
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import FIRST_UNCERTAIN, MISSING, Cases
from pgmpy_hd.cases.likelihood import Likelihood
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.estimators.batch_inference import BatchVariableElimination
from pgmpy_hd.inference.engine import EngineMaker
from pgmpy_hd.inference.local import LocalEngine
from pgmpy_hd.inference.queries import AskingEngine, VariableElimination, by_queries
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.tables.shape import flat_index
from pgmpy_hd.tables.tabular import trusted_cpd


def engine_maker(inference: object) -> EngineMaker:
    """Choose the engine that calls the methods which the class has of its own."""
    batch = BatchVariableElimination
    if inference is None:
        return LocalEngine
    if not (isinstance(inference, type) and issubclass(inference, VariableElimination)):
        raise InputError(
            "inference must be the class BatchVariableElimination or VariableElimination, "
            f"not {shown(inference)}."
        )
    if issubclass(inference, batch):
        if (
            inference.expected_counts is not batch.expected_counts
            or inference.log_likelihood is not batch.log_likelihood
        ):
            _check_constructor(inference)
            return partial(AskingEngine, inference, "expected_counts or log_likelihood", _by_counts)
        if inference.query is batch.query:
            return LocalEngine
    _check_constructor(inference)
    return partial(AskingEngine, inference, "query", by_queries)


def _check_constructor(inference: type) -> None:
    try:
        inspect.signature(inference).bind("model")
    except TypeError as error:
        raise InputError(
            f"The __init__ of inference={inference.__name__} must work with a model alone: {error}."
        ) from None


def _by_counts(engine: AskingEngine, log_tables: Array) -> tuple[float, Array]:
    """Ask a subclass of `BatchVariableElimination`, in the user's own nodes, states and rows."""
    network, kind = engine.network, engine.inference
    inference, frame = kind(_model(network, np.exp(log_tables))), _frame(network, engine.cases)
    inference._options = engine.options
    by_case = np.asarray(inference.log_likelihood(frame), dtype=float)
    if by_case.shape != (len(frame),) or not (by_case < np.inf).all():
        raise InputError(f"{kind.__name__}.log_likelihood must give a number for each case.")
    if np.isneginf(by_case).any():
        return -np.inf, np.zeros(network.size)
    counts = inference.expected_counts(frame, engine.weights.copy())
    return float(engine.weights @ by_case), _flat(network, counts, kind)


def _frame(network: FlatNetwork, cases: Cases) -> pd.DataFrame:
    """Spell the coded cases out again. A likelihood finding keeps its maximum of 1."""
    columns = []
    for node, shape in enumerate(network.shapes):
        findings: dict[int, object] = {MISSING: None, **dict(enumerate(shape.states))}
        for number, logs in enumerate(cases.log_findings.get(node, ())):
            weights = dict(zip(shape.states, np.exp(logs), strict=True))
            findings[FIRST_UNCERTAIN - number] = Likelihood(weights)
        cells = [findings[code] for code in cases.codes[node].tolist()]
        columns.append(pd.Series(cells, dtype=object))
    frame = pd.concat(columns, axis=1)
    frame.index, frame.columns = cases.labels, flat_index(network.nodes)
    return frame


def _flat(network: FlatNetwork, counts: Mapping[Hashable, pd.DataFrame], kind: type) -> Array:
    """Lay the counts end to end, matching rows and states by label."""
    flat = np.zeros(network.size)
    for node, (name, layout) in enumerate(network.frames(flat).items()):
        given = counts.get(name) if isinstance(counts, Mapping) else None
        rows = network.rows(flat, node)
        rows[:] = given.reindex_like(layout) if isinstance(given, pd.DataFrame) else np.nan
        if not (np.isfinite(rows) & (rows >= 0)).all():
            raise InputError(
                f"{kind.__name__}.expected_counts must give, for {shown(name)}, a "
                "frame labelled like its table, with finite counts that are not negative."
            )
    return flat


def _model(network: FlatNetwork, tables: Array) -> DiscreteBayesianNetwork:
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(network.nodes)
    for node, shape in enumerate(network.shapes):
        model.add_edges_from([(parent, shape.variable) for parent in shape.parents])
        model.cpds.append(trusted_cpd(TabularCPD, shape, network.rows(tables, node)))
    return model
