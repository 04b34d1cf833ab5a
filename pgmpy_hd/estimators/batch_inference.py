"""Inference over many cases, for users."""

from collections.abc import Collection, Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.cases.files.reader import as_frame
from pgmpy_hd.checks import choice, random_seed
from pgmpy_hd.estimators.answering import (
    AnyAnswers,
    any_answers_for,
    check_static,
    ignored_latents,
    states_for_inference,
    target_names,
)
from pgmpy_hd.estimators.case import Case, by_node
from pgmpy_hd.estimators.frames import belief_frame, completed
from pgmpy_hd.estimators.query import compiled_query, pgmpy_query
from pgmpy_hd.inference.engine import MEMORY_LIMIT, EngineOptions
from pgmpy_hd.inference.queries import VariableElimination
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.networks.nodes import check_model_type
from pgmpy_hd.sequences.template import is_dynamic, template_of


class BatchVariableElimination(VariableElimination):
    """pgmpy's ``VariableElimination``, with exact inference on many cases at once.

    Every method takes a DataFrame or the path of a case file, and uses the tables that the model
    holds when it is called. Cells may be missing or uncertain, and nodes may have no column.
    The columns of latent nodes are ignored, unless they are all that there is: that asks what if.

    With a dynamic network, the data are sequences and nodes go by their names. `log_likelihood` then
    has a row for each sequence, and the other methods one for each slice.

    Parameters
    ----------
    model : pgmpy.models.DiscreteBayesianNetwork or DynamicBayesianNetwork
        With a table for every node.
    on_unknown : {"error", "missing", "clip", "position"}, default "error"
        What to make of a value that is no state of its node. "clip" puts a number beyond the outer
        thresholds into the nearest bin, and refuses other such values. "position" takes a whole
        number for a position from 0, as Netica does.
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
        if not is_dynamic(model):
            check_model_type(model)
        # The base class's check is quadratic in the nodes, and refuses tables that we can align.
        self.model, self.variables = model, model.nodes()
        self._options = EngineOptions.checked(on_unknown, memory_limit, n_jobs)
        static = template_of(model).model
        FlatNetwork(static, states_for_inference(static)).tables_of(static)

    def case(self, findings: Any = None) -> Case:
        """Start one case, in which to enter and retract findings and to read beliefs.

        The network is compiled once, and again only when it has changed.

        Parameters
        ----------
        findings : dict or pandas.Series, optional
            From node to finding, latent nodes too. A Series' labels that name no node are skipped.

        Returns
        -------
        Case
            A mutable mapping from node to finding, with ``beliefs(nodes=None)``,
            ``log_likelihood`` and ``sensitivity(target)``.
        """
        check_static(self.model, "case")
        case = Case(self.model, self._options)
        case.update(by_node(self.model, {} if findings is None else findings, "findings"))
        return case

    def query(self, *args: Any, **kwargs: Any) -> Any:
        """Query one case, as pgmpy's ``query`` does. Findings are read as the cells of a case."""
        found = compiled_query(self.model, self._options, *args, **kwargs)
        if found is None:
            return pgmpy_query("query", self.model, self._options, *args, **kwargs)
        return found

    def map_query(self, *args: Any, **kwargs: Any) -> Any:
        """Find the most probable states for one case, as pgmpy's does. Findings are as in `query`."""
        return pgmpy_query("map_query", self.model, self._options, *args, **kwargs)

    def beliefs(
        self, data: Any, nodes: Any = None, predict: bool = False, given: str = "all"
    ) -> pd.DataFrame:
        """Give the probability of each state of some nodes, in each case.

        Parameters
        ----------
        data : pandas.DataFrame or path
        nodes : list, optional
            Default: all.
        predict : bool, default False
            Ignore the columns of `nodes` themselves.
        given : {"all", "so_far", "before"}, default "all"
            For sequences. "all" smooths, and "so_far" filters. "before" forecasts: it uses the
            earlier slices, and this slice's nodes other than `nodes`.

        Returns
        -------
        pandas.DataFrame
            A row per case, on the data's index, with columns (node, state).

        Raises
        ------
        InputError
            If a case is impossible, or a belief would rest on a node without a table.
        """
        names = target_names(self.model, nodes)
        given = choice(given, "given", ("all", "so_far", "before"))
        answers = self._answers(data, ignored=names if predict else ())
        return belief_frame(answers, names, partial(answers.beliefs, given=given))

    def leave_one_out(self, data: Any, nodes: Any = None) -> pd.DataFrame:
        """Give each node's belief from all of a case's findings but its own.

        All nodes together cost a few passes. A node without a finding has its ordinary belief.

        Parameters
        ----------
        data : pandas.DataFrame or path
        nodes : list, optional
            Default: all.

        Returns
        -------
        pandas.DataFrame
            As `beliefs`.

        Raises
        ------
        InputError
            If a case is still impossible without the finding of one of `nodes`.
        """
        names = target_names(self.model, nodes)
        answers = self._answers(data)
        return belief_frame(answers, names, answers.left_out)

    def impute(
        self, data: Any, method: str = "most_probable", seed: int | None = None
    ) -> pd.DataFrame:
        """Complete each case with a state for every node, latent ones too.

        Parameters
        ----------
        data : pandas.DataFrame or path
        method : {"most_probable", "draw"}, default "most_probable"
            The jointly most probable completion, which need not hold each node's most probable
            state; or one joint draw for each row, as multiple imputation needs.
        seed : int, optional
            For the draws.

        Returns
        -------
        pandas.DataFrame
            On the data's index, with a column for each node that has states. A number becomes its bin.

        Raises
        ------
        InputError
            If a case is impossible.
        """
        drawing = choice(method, "method", ("most_probable", "draw")) == "draw"
        rng = np.random.default_rng(random_seed(seed))
        answers = self._answers(data, whole=() if drawing else self.model)
        nodes, stateless = answers.network.nodes, answers.network.stateless
        names = [name for node, name in enumerate(nodes) if node not in stateless]
        return completed(answers, names, rng if drawing else None)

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
        return self._answers(data).log_likelihood()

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
        return self._answers(data, 1 if sample_weight is None else sample_weight).expected_counts()

    def _answers(
        self,
        data: Any,
        sample_weight: Any = None,
        ignored: Collection[Hashable] = (),
        whole: Collection[Hashable] = (),
    ) -> AnyAnswers:
        model, frame = self.model, as_frame(data)
        latents = template_of(model).named.latents if ignored else ignored_latents(model, frame)
        ignored = {*ignored, *latents}
        return any_answers_for(model, frame, self._options, sample_weight, ignored, whole)
