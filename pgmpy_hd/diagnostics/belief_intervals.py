"""Beliefs with the tables' uncertainty, under observation and under intervention."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
from pgmpy.base import DAG
from pgmpy.factors.discrete import TabularCPD
from scipy import sparse

from pgmpy_hd.arrays import Array, floored_log, ratio, slabs
from pgmpy_hd.cases.files.reader import as_frame
from pgmpy_hd.cases.headings import without_columns
from pgmpy_hd.checks import interval_level
from pgmpy_hd.errors import Advice, EstimateWarning, InputError, listed, shown, warn
from pgmpy_hd.estimators.answering import (
    answers_under_each,
    ignored_latents,
    states_for_inference,
    target_names,
)
from pgmpy_hd.estimators.base import fit_of, posterior_of
from pgmpy_hd.estimators.case import by_node
from pgmpy_hd.estimators.frames import belief_array, belief_frame
from pgmpy_hd.estimators.parametric_em import ParametricEMEstimator
from pgmpy_hd.estimators.summaries import inference_options_of
from pgmpy_hd.inference.answers import Answers
from pgmpy_hd.inference.engine import EngineOptions
from pgmpy_hd.learning.identification import sets_scale
from pgmpy_hd.learning.rows import Rows
from pgmpy_hd.networks.cpds import cpds_of
from pgmpy_hd.networks.meaning import covariates_of, held_because
from pgmpy_hd.networks.nodes import node_list
from pgmpy_hd.sequences.template import is_dynamic, template_of
from pgmpy_hd.tables.covariate_shape import ANY_NUMBER
from pgmpy_hd.tables.dirichlet_cpd import dirichlet_cpd, experience_of
from pgmpy_hd.tables.parametric_cpd import bound_of, parametric_cpd
from pgmpy_hd.tables.shape import tuple_index
from pgmpy_hd.tables.tabular import is_placeholder, rows_of, shape_of
from pgmpy_hd.uncertainty.odds import belief_intervals

_COLUMNS = ["mean", "sd", "lower", "upper"]
_N_DRAWS = 500
_PROBE, _MOVED = 1e-3, 0.02  # a step in the coordinates; the share of it that log odds may move
_ROUNDING = 1e-9  # of a gradient, which is a difference of counts
_AT_ONCE = 2**21  # entries of the gradients


def belief_summary(
    fit: Any,
    data: Any,
    nodes: Any,
    do: Mapping[Any, Any] | None = None,
    level: float = 0.95,
    **options: Any,
) -> pd.DataFrame:
    """Give beliefs with the standard deviation and the interval that the tables' uncertainty leaves.

    A table that the fit held counts as known. MCMC, sequences and real-valued covariates go by 500
    seeded draws of the network, and all else by the delta method, with skewed intervals.

    Parameters
    ----------
    fit : estimator or network
        A fitted estimator, or a network whose tables have experience.
    data : pandas.DataFrame, path or dict
        The cases. A dict is one case, which may have findings on latent nodes; ``{}`` has none.
    nodes : list
    do : dict, optional
        From nodes to the states that they are set to, whatever their parents and the data say.
    level : float, default 0.95
    **options
        For `BatchVariableElimination`, in place of the estimator's.

    Returns
    -------
    pandas.DataFrame
        A row for each case, and the columns (node, state, one of ``mean``, ``sd``, ``lower`` and
        ``upper``). What rests on a boundary or is not identified has NaN for all but its mean.
    """
    level, is_network = interval_level(level), isinstance(fit, DAG)
    frame, ignored = _cases_in(fit if is_network else fit_of(fit).structure, data)
    estimator = _without_cases(fit) if is_network else fit
    fitted = fit_of(estimator)
    fitted.check_intervals(fitted.places)
    level = fitted.sample.normal_level(level)
    do, names = _checked_do(fitted.structure, do), target_names(fitted.structure, nodes)
    frame, ignored = _with_columns(fitted.structure, frame, do), ignored - do.keys()
    unknown = _without_experience(estimator) if is_network else []
    posterior, get_engine = posterior_of(estimator)
    by_draws = (
        not posterior.is_normal or is_dynamic(fitted.structure) or fitted.problem.network.stateless
    )
    if by_draws:
        _refuse([node for node in unknown if node not in do])
        points = fitted.values, posterior.probe(_PROBE, get_engine)
        models = [fitted.model_with(fitted.problem.drawn_cpds(values)) for values in points]
        models += estimator.sample_models(_N_DRAWS, seed=0)
    else:
        models = [fitted.model_with(estimator.parameters_)]
    checked = EngineOptions.checked(**inference_options_of(estimator) | options)
    answers = next(
        each := answers_under_each([_cut(m, do) for m in models], frame, checked, ignored)
    )
    network = answers.network
    for node in do:
        if (answers.cases.of_node(network.number[node]) < 0).any():
            raise InputError(f"do must set {shown(node)} to one state.")
    beliefs = belief_frame(answers, names, answers.beliefs)
    starts = np.cumsum([len(network.states[n]) for n in names])[:-1]
    if by_draws:
        probed, *draws = (belief_array(own, names, own.beliefs) for own in each)
        numbers = _from_draws(beliefs.to_numpy(), probed, np.array(draws), level)
    else:
        delta = _DeltaMethod(estimator, cast(Answers, answers), list(do), unknown)
        parts = zip(names, np.hsplit(beliefs.to_numpy(), starts), strict=True)
        numbers = np.hstack([delta.described(network.number[n], p, level) for n, p in parts])
    columns = np.hsplit(numbers, starts)
    if vague := [n for n, own in zip(names, columns, strict=True) if np.isnan(own).any()]:
        warn(
            f"Some beliefs in {listed(vague)} rest on what lies on a boundary or is not identified, "
            "and so have no interval. A prior, or MCMCEstimator, gives them one.",
            EstimateWarning,
        )
    return _labelled(beliefs, numbers)


def _from_draws(beliefs: Array, probed: Array, draws: Array, level: float) -> Array:
    """Give cases by states by `_COLUMNS`. A belief that the probe has moved has only its mean."""
    ends = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0, method="weibull")
    numbers = np.dstack([draws.mean(0), draws.std(0, ddof=1), *ends])
    least = np.minimum(beliefs, 1 - beliefs)
    numbers[abs(probed - beliefs) > _MOVED * _PROBE * least + _ROUNDING * _PROBE, 1:] = np.nan
    return numbers


def _cases_in(model: DAG, data: Any) -> tuple[pd.DataFrame, set[Hashable]]:
    """Give the cases, and the nodes whose columns are ignored."""
    if not isinstance(data, Mapping):
        return (frame := as_frame(data)), ignored_latents(model, frame)
    findings = data if is_dynamic(model) else by_node(model, data, "data")
    return pd.DataFrame([findings], dtype=object), set()


def _with_columns(model: DAG, frame: pd.DataFrame, do: Mapping[Hashable, Any]) -> pd.DataFrame:
    """Put the states that are set in place of those nodes' columns."""
    if do:
        frame = without_columns(model, frame, do)
        for node, state in do.items():
            frame[node] = pd.Series([state] * len(frame), frame.index, object)
    return frame


def _labelled(beliefs: pd.DataFrame, numbers: Array) -> pd.DataFrame:
    """``numbers`` has the shape (cases, the beliefs' columns, `_COLUMNS`)."""
    labels = [(*column, figure) for column in beliefs.columns for figure in _COLUMNS]
    columns = tuple_index(labels, [*beliefs.columns.names, None])
    return pd.DataFrame(numbers.reshape(len(beliefs), len(columns)), beliefs.index, columns)


def _without_cases(model: DAG) -> ParametricEMEstimator:
    """Fit a case without findings, which leaves what the tables' experience says."""
    template = template_of(model)
    cpds, named = cpds_of(template.model), template.named
    nodes = [node for node, cpd in cpds.items() if experience_of(cpd) is not None]
    if not nodes:
        _refuse(list(cpds))
    states = states_for_inference(template.model)
    some = {name: states[template.nodes([name])[0]] for name in covariates_of(named)}
    given = {name: 0.0 if own == ANY_NUMBER else own[0] for name, own in some.items()}
    index = pd.MultiIndex.from_tuples([(0, 0)]) if is_dynamic(model) else None
    blank = pd.DataFrame([dict.fromkeys(named, np.nan) | given], index, dtype=object)
    return ParametricEMEstimator(nodes=nodes, n_init=1, show_progress=False).fit(model, blank)


def _without_experience(estimator: Any) -> list[Hashable]:
    """List the tables of which a network does not say how sure they are."""
    fit = fit_of(estimator)
    model, cpds = fit.structure, {cpd.variable: cpd for cpd in estimator.parameters_}

    def is_given(node: Hashable) -> bool:
        is_scale = node in model.latents and sets_scale(model, cpds, node)
        is_sure = is_placeholder(cpds.get(node)) or (rows_of(cpds[node]).max(axis=1) == 1).all()
        return bool(is_sure or held_because(model, node) or is_scale)

    return [node for node in fit.problem.held if not is_given(node)]


def _refuse(nodes: list[Hashable]) -> None:
    if nodes:
        raise InputError(
            f"These beliefs rest on the tables of {listed(nodes)}, which have no experience, so nothing "
            "says how sure they are.",
            Advice(
                f"Give them some, as in hd.NodeExperience(net)[{nodes[0]!r}] = 10, or pass the "
                "estimator that fitted them.",
                "--experience N says what they are worth.",
            ),
        )


def _checked_do(model: DAG, do: object) -> dict[Hashable, Any]:
    if not isinstance(do, Mapping | None):
        raise InputError(f"do must map nodes to states, not {shown(do)}.")
    if do and is_dynamic(model):
        raise InputError("do needs a static network. Use the dynamic one's unroll.")
    node_list(model, list(do or ()), "do")
    return dict(do or {})


def _cut(model: Any, do: Mapping[Hashable, Any]) -> Any:
    """Give the set nodes uniform tables. A finding on one then says nothing of its parents (Pearl 2009)."""
    for place, cpd in enumerate(model.cpds):
        if cpd.variable in do:
            model.cpds[place] = _uniform(cpd)
    return model


def _uniform(cpd: TabularCPD) -> TabularCPD:
    """Keep the fit's layout: a gate by terms gets idle parents and a uniform leak."""
    shape, bound = shape_of(cpd), bound_of(cpd)
    if shape.real_valued:
        shape.check_whole()
    rows = np.full((shape.n_rows, len(shape.states)), 1 / len(shape.states))
    if shape.is_whole:
        return dirichlet_cpd(shape, rows)
    rows[:-1] = [state == bound.gate().rising[0] for state in shape.states]
    return parametric_cpd(bound, rows)


class _DeltaMethod:
    """Van Allen and others' (2008) error bars; see `uncertainty.odds`.

    By the log tables, the log odds of a state x have the gradient
    counts(findings, x) - counts(findings, not x).
    """

    def __init__(
        self, estimator: Any, answers: Answers, do: list[Hashable], unknown: list[Hashable]
    ) -> None:
        self._answers, self._unknown = answers, unknown
        self._posterior, self._get_engine = posterior_of(estimator)
        fit, network = fit_of(estimator), answers.network
        moves = ~fit.problem.cells_of(np.array([node in do for node in network.nodes]))
        self._chosen = sparse.diags_array(moves.astype(float), format="csr")
        self._rows = Rows(network.row_widths)
        # The variance of each cell's logarithm, were its counts observed; 0 in a held table.
        variances = np.append(1 / np.maximum(fit.posterior_alphas, 1e-9), 0 * fit.tables)
        self._variances = variances[fit.problem.parameters.sources]

    def described(self, node: int, beliefs: Array, level: float) -> Array:
        """Give the shape (cases, states, `_COLUMNS`)."""
        result, n_states = np.dstack([beliefs, 0 * beliefs, beliefs, beliefs]), beliefs.shape[1]
        (open_,) = ((beliefs > 0).sum(axis=1) > 1).nonzero()
        for run in slabs(len(open_), n_states * self._answers.network.size, _AT_ONCE):
            cases = open_[run]
            own, states = (beliefs[cases] > 0).nonzero()
            rest = beliefs[cases] @ (1 - np.eye(n_states))
            gradients = self._gradients(node, cases, beliefs[cases], rest)[own, states]
            log_odds = (floored_log(beliefs[cases]) - floored_log(rest))[own, states]
            variances = self._posterior.variances(gradients, self._get_engine)
            raising, lowering = (
                np.maximum(sign * gradients, 0) ** 2 @ self._variances for sign in (1, -1)
            )
            columns = belief_intervals(log_odds, variances, raising, lowering, level)
            result[cases[own], states, 1:] = np.column_stack(list(columns.values()))
        return result

    def _gradients(self, node: int, cases: Array, beliefs: Array, rest: Array) -> Array:
        """Give the shape (cases, states, cells), centred in each row. ``rest`` is 1 - ``beliefs``."""
        answers, (own, states) = self._answers, (beliefs > 0).nonzero()
        network, completed = answers.network, answers.cases.take(cases[own]).dense()
        completed.codes[node] = states
        counts = np.zeros((*beliefs.shape, network.size))
        counts[own, states] = replace(answers, cases=completed).case_scores(self._chosen)
        others = ratio(beliefs[:, None] * (1 - np.eye(beliefs.shape[1])), rest[..., None])
        gradients = counts - others @ counts
        totals = np.add.reduceat(gradients, self._rows.starts, axis=2)
        gradients -= np.repeat(totals, self._rows.sizes, axis=2) * np.exp(answers.log_tables)
        moved = abs(gradients[own, states]).max(axis=0) > _ROUNDING
        _refuse([n for n in self._unknown if moved[network.span(network.number[n])].any()])
        return gradients
