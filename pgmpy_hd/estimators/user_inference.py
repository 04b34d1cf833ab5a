"""What an estimator's ``inference=`` stands for: whatever E-step a user's class brings is used."""

import inspect
from collections.abc import Hashable, Mapping
from functools import cached_property, partial

import numpy as np
import pandas as pd
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import FIRST_UNCERTAIN, MISSING
from pgmpy_hd.cases.likelihood import Likelihood
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.estimators.batch_inference import BatchVariableElimination
from pgmpy_hd.inference.engine import EngineMaker
from pgmpy_hd.inference.local import local_engine
from pgmpy_hd.inference.queries import AskingEngine, QueryEngine, VariableElimination
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.tables.shape import flat_index


def engine_maker(inference: object) -> EngineMaker:
    """Choose the engine that calls the methods which the class has of its own."""
    batch = BatchVariableElimination
    if inference is None:
        return local_engine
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
            return partial(SubclassEngine, inference)
        if inference.query is batch.query:
            return local_engine
    _check_constructor(inference)
    return partial(QueryEngine, inference)


def _check_constructor(inference: type) -> None:
    try:
        inspect.signature(inference).bind("model")
    except TypeError as error:
        raise InputError(
            f"The __init__ of inference={inference.__name__} must work with a model alone: {error}."
        ) from None


class SubclassEngine(AskingEngine):
    """Asks a subclass of `BatchVariableElimination`, in the user's own nodes, states and rows."""

    asks = "expected_counts or log_likelihood"
    inference: type[BatchVariableElimination]

    def expect(
        self, log_tables: Array, rng: np.random.Generator | None = None
    ) -> tuple[float, Array]:
        inference = self.inference(_model(self.network, np.exp(log_tables)))
        inference._options = self.options
        by_case = np.asarray(inference.log_likelihood(self._frame), dtype=float)
        if by_case.shape != (len(self.cases),) or not (by_case < np.inf).all():
            raise InputError(
                f"{self.inference.__name__}.log_likelihood must give a number for each case."
            )
        if np.isneginf(by_case).any():
            return -np.inf, np.zeros(self.network.size)
        counts = inference.expected_counts(self._frame, self.cases.weights.copy())
        return float(self.cases.weights @ by_case) + self.log_scale, self._flat(counts)

    @cached_property
    def _frame(self) -> pd.DataFrame:
        """Spell the coded cases out again. A likelihood finding keeps its maximum of 1."""
        columns = []
        for node, shape in enumerate(self.network.shapes):
            findings: dict[int, object] = {MISSING: None, **dict(enumerate(shape.states))}
            for number, logs in enumerate(self.cases.log_findings.get(node, ())):
                weights = dict(zip(shape.states, np.exp(logs), strict=True))
                findings[FIRST_UNCERTAIN - number] = Likelihood(weights)
            cells = [findings[code] for code in self.cases.codes[node].tolist()]
            columns.append(pd.Series(cells, dtype=object))
        frame = pd.concat(columns, axis=1)
        frame.index, frame.columns = self.cases.labels, flat_index(self.network.nodes)
        return frame

    def _flat(self, counts: Mapping[Hashable, pd.DataFrame]) -> Array:
        """Lay the counts end to end, matching rows and states by label."""
        flat = np.zeros(self.network.size)
        for node, (name, layout) in enumerate(self.network.frames(flat).items()):
            given = counts.get(name) if isinstance(counts, Mapping) else None
            rows = self.network.rows(flat, node)
            rows[:] = given.reindex_like(layout) if isinstance(given, pd.DataFrame) else np.nan
            if not (np.isfinite(rows) & (rows >= 0)).all():
                raise InputError(
                    f"{self.inference.__name__}.expected_counts must give, for {shown(name)}, a "
                    "frame labelled like its table, with finite counts that are not negative."
                )
        return flat


def _model(network: FlatNetwork, tables: Array) -> DiscreteBayesianNetwork:
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(network.nodes)
    for node, shape in enumerate(network.shapes):
        *parents, child = shape.scope
        *parent_cards, card = shape.cards
        model.add_edges_from([(parent, child) for parent in parents])
        states = {name: list(network.states[name]) for name in shape.scope}
        columns = network.rows(tables, node).T
        model.cpds.append(
            TabularCPD(child, card, columns, parents or None, parent_cards or None, states)
        )
    return model
