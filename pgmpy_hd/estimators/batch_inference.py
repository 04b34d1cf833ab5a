"""Inference over many cases, for users."""

import inspect
from collections.abc import Callable, Collection, Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.factors.discrete import DiscreteFactor
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.columns import case_weights, match_columns
from pgmpy_hd.cases.files.reader import as_frame
from pgmpy_hd.checks import choice, whole_number
from pgmpy_hd.errors import InputError
from pgmpy_hd.estimators.answering import (
    answers_for,
    as_query,
    sequence_answers_for,
    states_for_inference,
)
from pgmpy_hd.estimators.case import Case, Question, by_node
from pgmpy_hd.inference.answers import Answers
from pgmpy_hd.inference.engine import MEMORY_LIMIT, EngineOptions
from pgmpy_hd.inference.queries import VariableElimination
from pgmpy_hd.networks.covariates import refuse_covariates
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.networks.meaning import covariates_of
from pgmpy_hd.networks.nodes import check_model_type, node_list
from pgmpy_hd.sequences.answers import SequenceAnswers
from pgmpy_hd.sequences.frames import is_wide
from pgmpy_hd.sequences.template import is_dynamic, template_of
from pgmpy_hd.tables.shape import flat_index

AnyAnswers = Answers | SequenceAnswers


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
        if is_dynamic(self.model):
            raise InputError(
                "case needs a static network, and this one is dynamic. DynamicNetwork's "
                "unroll(n_slices) gives one, whose nodes are (name, slice)."
            )
        case = Case(self.model, self._options)
        case.update(by_node(self.model, {} if findings is None else findings, "findings"))
        return case

    def query(self, *args: Any, **kwargs: Any) -> Any:
        """Query one case, as pgmpy's ``query`` does. Findings are read as the cells of a case."""
        found = self._compiled_query(*args, **kwargs)
        return self._ask("query", *args, **kwargs) if found is None else found

    def map_query(self, *args: Any, **kwargs: Any) -> Any:
        """Find the most probable states for one case, as pgmpy's does. Findings are as in `query`."""
        return self._ask("map_query", *args, **kwargs)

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
        names = self._names(nodes)
        given = choice(given, "given", ("all", "so_far", "before"))
        answers = self._answers(data, ignored=names if predict else ())
        return _by_node_and_state(answers, names, partial(answers.beliefs, given=given))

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
        names = self._names(nodes)
        answers = self._answers(data)
        return _by_node_and_state(answers, names, answers.left_out)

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
        rng = np.random.default_rng(None if seed is None else whole_number(seed, "seed", 0))
        answers = self._answers(data, whole=() if drawing else self.model)
        network, cases = answers.network, answers.cases
        states = cases.codes
        if len(cases):
            states = answers.drawn(rng) if drawing else answers.most_probable()
        nodes = np.setdiff1d(np.arange(len(network.nodes)), network.stateless).tolist()
        columns = [flat_index(network.shapes[n].states).take(states[n]) for n in nodes]
        frame = pd.DataFrame({place: c.array for place, c in enumerate(columns)}, cases.labels)
        return frame.set_axis(flat_index(network.nodes[n] for n in nodes), axis=1)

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

    def _names(self, nodes: Any) -> list[Hashable]:
        named = template_of(self.model).named
        if nodes is None:
            covariates = covariates_of(named)
            return [name for name in named if name not in covariates]
        refuse_covariates(named, names := node_list(named, nodes, "nodes"), "be predicted")
        return names

    def _answers(
        self,
        data: Any,
        sample_weight: Any = None,
        ignored: Collection[Hashable] = (),
        whole: Collection[Hashable] = (),
    ) -> AnyAnswers:
        """Without a ``sample_weight``, a NumCases column is not read either."""
        template, frame, weights = template_of(self.model), as_frame(data), None
        if latents := template.named.latents:
            pairs = is_dynamic(self.model) and is_wide(frame)
            if ignored or pairs or match_columns(template.named, frame.columns).keys() - latents:
                ignored = {*ignored, *latents}
        if is_dynamic(self.model):
            return sequence_answers_for(template, frame, self._options, sample_weight, ignored)
        if sample_weight is not None:
            weights = case_weights(self.model, frame, sample_weight, signed=False)
        return answers_for(self.model, frame, self._options, weights, ignored, whole)

    def _compiled_query(
        self,
        variables: Any,
        evidence: Any = None,
        virtual_evidence: Any = None,
        elimination_order: Any = "greedy",
        joint: bool = True,
        show_progress: bool = True,
    ) -> Any:
        """Answer pgmpy's ``query`` from the compiled network, or give None to leave it to pgmpy."""
        model = self.model
        if virtual_evidence or elimination_order != "greedy" or is_dynamic(model):
            return None
        if not (isinstance(variables, list | tuple) and all(map(model.__contains__, variables))):
            return None
        if not 0 < len(variables) == len(set(variables)):
            return None
        evidence = {} if evidence is None else dict(evidence)
        question, factors = Question.of(model, evidence, "evidence", self._options), []
        for nodes in [list(variables)] if joint else [[node] for node in variables]:
            if (values := question.joint(nodes)) is None:
                return None
            states = {node: list(question.network.states[node]) for node in nodes}
            factors.append(DiscreteFactor(nodes, values.shape, values, states))
        return factors[0] if joint else dict(zip(variables, factors, strict=True))

    def _ask(self, method: str, *args: Any, **kwargs: Any) -> Any:
        """Put a query to pgmpy, with its evidence read as a case."""
        signature = inspect.signature(getattr(VariableElimination, method))
        given = signature.bind(self, *args, **kwargs).arguments
        del given["self"]
        model = self.model
        if not is_dynamic(model):
            asked = given.get("variables") or self._names(None)
            soft = [cpd.variables[0] for cpd in given.get("virtual_evidence") or ()]
            model, given["evidence"] = as_query(
                model, asked, given.get("evidence"), soft, self._options
            )
        # A query with virtual evidence would leave its extra nodes in this engine's model.
        return getattr(VariableElimination(model), method)(**given)


def _by_node_and_state(
    answers: AnyAnswers, names: list[Hashable], beliefs: Callable[[list[int]], list[Array]]
) -> pd.DataFrame:
    network, labels = answers.network, answers.cases.labels
    columns = pd.MultiIndex.from_arrays(
        [
            flat_index(node for node in names for _ in network.states[node]),
            flat_index(state for node in names for state in network.states[node]),
        ],
        names=["node", "state"],
    )
    if not len(labels) or not names:
        return pd.DataFrame(index=labels, columns=columns, dtype=float)
    values = np.hstack(beliefs([network.number[node] for node in names]))
    return pd.DataFrame(values, labels, columns, copy=False)
