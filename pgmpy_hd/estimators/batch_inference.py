"""Inference over many cases, for users."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.arrays import Array, safe_log
from pgmpy_hd.cases.coded import MISSING, Cases
from pgmpy_hd.cases.coding import code_cases, node_columns
from pgmpy_hd.cases.columns import case_weights, check_absent_nodes
from pgmpy_hd.errors import InputError, ModelWarning, abridged, listed, shown, warn
from pgmpy_hd.files.cases.frames import as_frame
from pgmpy_hd.inference.chunks import MEMORY_LIMIT, CaseTooLargeError
from pgmpy_hd.inference.elimination import Elimination
from pgmpy_hd.inference.engine import EngineOptions
from pgmpy_hd.inference.queries import VariableElimination
from pgmpy_hd.inference.zeros import find_blockage
from pgmpy_hd.networks.flat import FlatNetwork, cpds_of, declared_states, flat_rows
from pgmpy_hd.networks.meaning import placeholder_because
from pgmpy_hd.networks.nodes import check_model_type, node_list, warn_of_observed_latents
from pgmpy_hd.tables.shape import flat_index


class BatchVariableElimination(VariableElimination):
    """pgmpy's ``VariableElimination``, with exact inference on many cases at once.

    Every method takes a DataFrame or the path of a case file, and uses the tables that the model
    holds when it is called. Cells may be missing or uncertain, and nodes may have no column.

    Parameters
    ----------
    model : pgmpy.models.DiscreteBayesianNetwork
        With a table for every node.
    on_unknown : {"error", "missing", "clip"}, default "error"
        What to make of a value that is no state of its node. "clip" puts a number beyond the outer
        thresholds into the nearest bin, and refuses other such values.
    n_jobs : int, default 1
        The number of threads.
    memory_limit : int, default 2**30
        The budget in bytes for the elimination.
    """

    def __init__(
        self,
        model: DiscreteBayesianNetwork,
        *,
        on_unknown: str = "error",
        n_jobs: int = 1,
        memory_limit: float = MEMORY_LIMIT,
    ) -> None:
        check_model_type(model)
        # The base class's check is quadratic in the nodes, and refuses tables that we can align.
        self.model, self.variables = model, model.nodes()
        self._options = EngineOptions.checked(on_unknown, memory_limit, n_jobs)
        self._tables()

    def query(self, *args: Any, **kwargs: Any) -> Any:
        """Query one case, as ``pgmpy.inference.VariableElimination.query`` does."""
        # A query with virtual evidence would leave its extra nodes in this engine's model.
        return VariableElimination(self.model).query(*args, **kwargs)

    def map_query(self, *args: Any, **kwargs: Any) -> Any:
        """Find the most probable states for one case, as pgmpy's ``map_query`` does."""
        return VariableElimination(self.model).map_query(*args, **kwargs)

    def beliefs(self, data: Any, nodes: Any = None, predict: bool = False) -> pd.DataFrame:
        """Give the probability of each state of some nodes, in each case.

        Parameters
        ----------
        data : pandas.DataFrame or path
        nodes : list, optional
            Default: all.
        predict : bool, default False
            Ignore the columns of `nodes` themselves.

        Returns
        -------
        pandas.DataFrame
            A row per case, on the data's index, with columns (node, state).

        Raises
        ------
        InputError
            If a case is impossible, and so has no beliefs.

        Warns
        -----
        ModelWarning
            If `nodes` names a decision, a stub or a node without a table that a case leaves open.
        """
        network, log_tables = self._tables()
        names = network.nodes if nodes is None else node_list(self.model, nodes, "nodes")
        cases = self._cases(network, data, ignored=names if predict else ())
        if predict:
            observed = (cases.codes != MISSING).any(axis=1)
            warn_of_observed_latents(self.model, compress(network.nodes, observed))
        targets = [network.number[node] for node in names]
        columns = pd.MultiIndex.from_arrays(
            [
                flat_index(node for node in names for _ in network.states[node]),
                flat_index(state for node in names for state in network.states[node]),
            ],
            names=["node", "state"],
        )
        if not len(cases) or not targets:
            return pd.DataFrame(index=cases.labels, columns=columns, dtype=float)
        if nodes is not None:
            self._warn_of_placeholders(network, cases, names)
        self._refuse_impossible(self._elimination(network, cases), log_tables)
        beliefs = self._beliefs(network, cases, log_tables, targets)
        return pd.DataFrame(np.hstack(beliefs), cases.labels, columns, copy=False)

    def log_likelihood(self, data: Any) -> pd.Series:
        """Give the logarithm of the probability of each case's findings.

        Parameters
        ----------
        data : pandas.DataFrame or path

        Returns
        -------
        pandas.Series
            On the data's index, unweighted; ``-inf`` for an impossible case.
        """
        network, log_tables = self._tables()
        cases = self._cases(network, data)
        values = self._elimination(network, cases).log_likelihoods(log_tables, once=True)
        return pd.Series(values, cases.labels, name="log_likelihood")

    def expected_counts(self, data: Any, sample_weight: Any = None) -> dict[Hashable, pd.DataFrame]:
        """Add up, over the cases, the joint beliefs of each node and its parents.

        A case counts for a node only if the node or one of its descendants has a finding.

        Parameters
        ----------
        data : pandas.DataFrame or path
        sample_weight : array-like, optional
            A weight for each row. A ``NumCases`` column multiplies it.

        Returns
        -------
        dict
            From each node to a frame shaped like its table.
        """
        network, log_tables = self._tables()
        frame = as_frame(data)
        weights = case_weights(self.model, frame, sample_weight, signed=False)
        elimination = self._elimination(network, self._cases(network, frame, weights))
        self._refuse_impossible(elimination, log_tables)
        return network.frames(elimination.expect(log_tables)[1])

    def _tables(self) -> tuple[FlatNetwork, Array]:
        cpds = cpds_of(self.model)
        if bare := [node for node in self.model.nodes if node not in cpds]:
            raise InputError(f"Inference needs every table, but there is none for {listed(bare)}.")
        network = FlatNetwork(self.model, declared_states(self.model))
        return network, safe_log(flat_rows(network.tables_of(self.model)))

    def _cases(
        self,
        network: FlatNetwork,
        data: Any,
        weights: Array | None = None,
        ignored: Iterable[Hashable] = (),
    ) -> Cases:
        frame = as_frame(data)
        columns = node_columns(self.model, frame)
        check_absent_nodes(self.model, frame.columns, learning=False)
        for node in ignored:
            columns.pop(node, None)
        weights = np.ones(len(frame)) if weights is None else weights
        cases, doubts = code_cases(network, columns, frame.index, weights, self._options.on_unknown)
        doubts.warn()
        return cases

    def _elimination(
        self, network: FlatNetwork, cases: Cases, targets: Sequence[int] = ()
    ) -> Elimination:
        return Elimination(
            network, cases, self._options.memory_limit, self._options.n_jobs, targets
        )

    def _beliefs(
        self, network: FlatNetwork, cases: Cases, log_tables: Array, targets: list[int]
    ) -> list[Array]:
        try:
            return list(self._elimination(network, cases, targets).beliefs(log_tables).values())
        except CaseTooLargeError:
            if len(targets) == 1:
                raise
        # Fewer targets keep fewer of the nodes that have no finding below them.
        halves = targets[: len(targets) // 2], targets[len(targets) // 2 :]
        first, second = (self._beliefs(network, cases, log_tables, half) for half in halves)
        return first + second

    def _warn_of_placeholders(
        self, network: FlatNetwork, cases: Cases, nodes: list[Hashable]
    ) -> None:
        reasons = [
            f"{shown(node)} ({reason})"
            for node in nodes
            if (cases.codes[network.number[node]] < 0).any()
            and (reason := placeholder_because(self.model, node))
        ]
        if reasons:
            warn(
                f"The beliefs of {abridged(reasons)} rest on a placeholder, and not on a table "
                "that was given or learned.",
                ModelWarning,
            )

    def _refuse_impossible(self, elimination: Elimination, log_tables: Array) -> None:
        openable = np.zeros(len(log_tables), dtype=bool)
        blockage = find_blockage(elimination, log_tables, openable)
        if blockage.ruled_out:
            raise InputError(
                f"A case is impossible, so it has no beliefs: {blockage.ruled_out}. "
                "log_likelihood gives -inf for every such case."
            )
