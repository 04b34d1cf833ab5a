"""Overall fit from limited information: Maydeu-Olivares and Joe's (2005, 2006) M2.

With r the observed less the expected counts of the margins, V their covariance, and D the derivatives
of the expected counts by the parameters, M2 = r' (W - W D (D' W D)⁻ D' W) r for W = V⁻¹. That is the
squared length of the whitened r, once the whitened columns of D are projected out.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, sparse, special

from pgmpy_hd.arrays import Array, ragged_range, ratio, slabs
from pgmpy_hd.cases.coded import MISSING, Cases
from pgmpy_hd.diagnostics.margins import (
    Indicators,
    Mixture,
    covariance,
    means_and_jacobian,
    model_moments,
)
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.estimators.answering import check_static
from pgmpy_hd.estimators.base import answers_of, fit_of
from pgmpy_hd.networks.meaning import covariates_of
from pgmpy_hd.networks.order import known_scales, sorted_by
from pgmpy_hd.tables.labels import as_quantity
from pgmpy_hd.uncertainty.fit import Fit

MAX_INDICATORS = 140  # the covariance of their margins takes 0.8 GB
_MAX_PARAMETERS = 3000
_LEAST_VARIANCE = 1.0  # in cases, of a margin given those before it; below, it is far from normal
_FLAT = 1e-6  # of a parameter's effect on complete data: the margins do not depend on it
_GAP_LEVEL = 1e-3
_INSTEAD = "Use node_fit and residual_dependence."


def model_fit(estimator: Any) -> pd.Series:
    """Test a whole network against the margins of one and of two observed nodes.

    This is Maydeu-Olivares and Joe's (2005, 2006) M2. It allows for every learned parameter: one that
    nodes share counts once, and one under a prior or pooled in part counts whole. After earlier
    batches it tests the last. Each margin is counted in the cases that show it, and one too rare
    for a normal approximation is left out.

    Parameters
    ----------
    estimator
        A fitted estimator of a static network, which still holds its cases.

    Returns
    -------
    pandas.Series
        ``m2``, its ``df`` and its ``p_value``. ``rmsea``, the misfit for each degree of freedom and
        case: sqrt((m2 - df) / (df (n - 1))), where n cases show the average margin. ``srmsr``, the root
        mean square of the observed less the fitted correlations, between the ranks of ordered states,
        or else between single states. If the network can fit any margins, ``df`` is 0, and ``p_value``
        and ``rmsea`` are NaN.

    Raises
    ------
    InputError
        For more than 140 binary nodes (one of k states counts as k - 1) or 3,000 parameters; for a
        survey design, covariates or uncertain findings; and if cells are clearly not missing
        completely at random.
    """
    fit = fit_of(estimator)
    network, nodes = fit.problem.network, _tested_nodes(fit)
    answers = answers_of(estimator)
    cases, cards = answers.cases.dense(), network.cards[nodes]
    _check_countable(cases, network.nodes)
    every = Indicators(np.repeat(nodes, cards), ragged_range(cards))
    observed = _Pairs.counted(every, cases)
    _check_gaps(fit, observed)
    # A node's commonest state follows from its others, so the margins are the rarer cells.
    labels = [str(state) for node in nodes for state in network.shapes[node].states]
    by_count = np.lexsort((np.array(labels), -observed.table.diagonal(), every.nodes))
    kept = np.sort(by_count[every.states > 0])
    indicators = Indicators(every.nodes[kept], every.states[kept])
    means, derivatives = means_and_jacobian(answers, indicators, _scaled_jacobian(fit))
    u, v = kept[indicators.margins]
    sizes = observed.totals(observed.same_node, observed.same_node)[u, v]
    patterns = replace(cases, codes=np.minimum(cases.codes, 0)).merged(nodes)[0]
    is_shown = np.vstack([patterns.codes[indicators.nodes] > MISSING, np.ones(len(patterns))])
    moments = model_moments(answers, indicators), Mixture(patterns.weights, is_shown)
    columns = np.column_stack([observed.table[u, v] - sizes * means, sizes[:, None] * derivatives])
    whitened, used = _whitened(covariance(indicators, means, *moments), columns)
    m2, df = _projected_out(whitened[:, 0], whitened[:, 1:])
    p_value = rmsea = np.nan
    if df:
        p_value = special.chdtrc(df, m2)
        rmsea = np.sqrt(max(m2 - df, 0) / (df * (sizes[used].mean() - 1)))
    srmsr = _srmsr(fit, observed, _Pairs.expected(every, kept, means))
    figures = {"m2": m2, "df": df, "p_value": p_value, "rmsea": rmsea, "srmsr": srmsr}
    return pd.Series(figures, name="model_fit")


def _tested_nodes(fit: Fit) -> list[int]:
    check_static(fit.structure, "model_fit")
    fit.sample.check_simple("model_fit")
    network = fit.problem.network
    if covariates := covariates_of(fit.structure):
        raise InputError(
            f"model_fit needs the margins of all cases together, which depend on the covariates "
            f"{listed(covariates, 3)}. Fit these as ordinary nodes with states, or use node_fit and "
            "residual_dependence."
        )
    nodes = np.flatnonzero(fit.problem.tally.has_finding & (network.cards > 1))
    if len(nodes) < 2:
        raise InputError("model_fit needs two or more observed nodes that can vary.")
    if (size := (network.cards[nodes] - 1).sum()) > MAX_INDICATORS:
        raise InputError(
            f"The test of overall fit is limited to {MAX_INDICATORS} binary nodes, where one of k "
            f"states counts as k - 1, and this fit observes {size:,}. {_INSTEAD}"
        )
    return nodes.tolist()


def _check_countable(cases: Cases, names: Sequence[Hashable]) -> None:
    if (cases.weights < 0).any():
        raise InputError("model_fit counts cases, and so takes no negative weights.")
    if uncertain := [names[n] for n in cases.log_findings if cases.codes[n].min() < MISSING]:
        raise InputError(
            f"model_fit counts states, but there are uncertain findings for {listed(uncertain, 3)}. "
            + _INSTEAD
        )


def _scaled_jacobian(fit: Fit) -> sparse.csr_array:
    """Differentiate the log tables, by coordinates whose complete-data information is 1."""
    coordinates = fit.interior(-np.inf)  # every cell above zero, even one without cases
    if coordinates.size > _MAX_PARAMETERS:
        raise InputError(
            f"The test of overall fit is limited to {_MAX_PARAMETERS:,} free parameters, and this "
            f"fit has {coordinates.size:,}. {_INSTEAD}"
        )
    jacobian = coordinates.log_jacobian(fit.values)
    sizes = np.sqrt(np.maximum(fit.counts, 0) @ jacobian.power(2))
    return sparse.csr_array(jacobian * ratio(np.ones(len(sizes)), sizes))


def _whitened(lower: Array, columns: Array) -> tuple[Array, Array]:
    """Whiten by Cholesky's factor, which overwrites ``lower``; also give the margins that it uses."""
    if lower.diagonal().max() <= _LEAST_VARIANCE:
        return columns[:0], np.zeros(0, dtype=int)
    factor, order, rank, _ = linalg.lapack.dpstrf(lower.T, _LEAST_VARIANCE, overwrite_a=True)
    # The others are solved for too, as a slice of the factor would be copied.
    factor[:, rank:] = 0
    np.fill_diagonal(factor[rank:, rank:], 1)
    solved = linalg.solve_triangular(factor, columns[order - 1], "T", check_finite=False)
    return solved[:rank], order[:rank] - 1


def _projected_out(residuals: Array, derivatives: Array) -> tuple[float, int]:
    """Give the squared length and the dimension of what the columns of ``derivatives`` leave."""
    directions, sizes, _ = np.linalg.svd(derivatives, full_matrices=False)
    basis = directions[:, sizes > _FLAT]
    left, df = residuals - basis @ (residuals @ basis), len(residuals) - basis.shape[1]
    return float(left @ left) if df else 0.0, df


@dataclass(frozen=True)
class _Pairs:
    """Every two-way table, as one matrix over all states of the observed nodes."""

    every: Indicators
    table: Array

    @classmethod
    def counted(cls, every: Indicators, cases: Cases) -> "_Pairs":
        table = np.zeros((len(every), len(every)))
        for run in slabs(len(cases), len(every)):
            holds = (cases.codes[every.nodes, run] == every.states[:, None]).astype(float)
            table += (holds * cases.weights[run]) @ holds.T
        return cls(every, table)

    @classmethod
    def expected(cls, every: Indicators, kept: Array, means: Array) -> "_Pairs":
        """``means`` are those of the margins of the ``kept`` indicators."""
        moments, (v, u) = np.ones((len(kept) + 1,) * 2), np.tril_indices(len(kept))
        moments[u, v] = moments[v, u] = means
        moments[-1, :-1] = moments[:-1, -1] = means[u == v]
        rest = np.column_stack(
            [-1.0 * (every.nodes[:, None] == every.nodes[kept]), 0 * every.nodes + 1]
        )
        rest[kept] = np.eye(len(kept), len(kept) + 1)  # any other is 1 less these
        return cls(every, rest @ moments @ rest.T)

    @property
    def same_node(self) -> Array:
        """As scores, these say whether an indicator's node is shown."""
        return np.equal.outer(self.every.nodes, self.every.nodes).astype(float)

    def totals(self, first: Array, second: Array) -> Array:
        """Sum products of scores over the cases. A score is a row, with a number for each state."""
        return first @ self.table @ second.T

    def correlations(self, scores: Array, nodes: Array) -> Array:
        """Correlate the scores of some nodes, each pair in the cases that show both."""
        shows = np.equal.outer(nodes, self.every.nodes).astype(float)
        sizes = self.totals(shows, shows)
        means, squares, products = (
            ratio(self.totals(*pair), sizes)
            for pair in ((scores, shows), (scores**2, shows), (scores, scores))
        )
        sds = np.sqrt(np.where(squares - means**2 > 1e-12, squares - means**2, 0))
        return ratio(products - means * means.T, sds * sds.T, np.nan)


def _check_gaps(fit: Fit, observed: _Pairs) -> None:
    """Refuse gaps that go with another node's state, beyond doubt and enough to move the margins."""
    counts, same = observed.table.diagonal(), observed.same_node
    beside = same @ observed.table  # [a, b]: the cases in the state b that show the node of a
    sizes = same @ counts
    shares, filled = ratio(counts, sizes), ratio(beside @ same, sizes)
    variances = sizes * shares * (1 - shares) * filled * (1 - filled)
    squares = ratio((beside - filled * counts) ** 2, variances * (variances > 5))
    critical = special.chdtri(1, _GAP_LEVEL / squares.size)
    squares *= (squares > critical) & (squares * (1 - filled) > 1)
    if squares.any():
        worst = observed.every.nodes[list(np.unravel_index(squares.argmax(), squares.shape))]
        gap, cause = (shown(fit.problem.network.nodes[node]) for node in worst)
        raise InputError(
            f"model_fit needs cells that are missing completely at random, but whether {gap} is "
            f"missing goes with the state of {cause}. Use node_fit and residual_dependence, which "
            "allow for that."
        )


def _srmsr(fit: Fit, observed: _Pairs, expected: _Pairs) -> float:
    """Maydeu-Olivares's (2013). A pair of nodes counts once, however many scores they have."""
    every, scores, nodes = observed.every, list[Array](), list[int]()
    for node, own in _scores(fit, np.unique(every.nodes).tolist()).items():
        scores += [(every.nodes == node) * row[every.states % len(row)] for row in own]
        nodes += [node] * len(own)
    both = (pairs.correlations(np.array(scores), np.array(nodes)) for pairs in (observed, expected))
    squares = np.subtract(*both) ** 2
    shares = 1 / np.bincount(nodes)[nodes]
    weights = np.outer(shares, shares) * np.less.outer(nodes, nodes) * np.isfinite(squares)
    return float(np.sqrt(ratio((weights * np.nan_to_num(squares)).sum(), weights.sum(), np.nan)))


def _scores(fit: Fit, nodes: list[int]) -> dict[int, Array]:
    """Give each node's (scores, states): their ranks, or without an order one score for each."""
    network, scores = fit.problem.network, {}
    declared = known_scales(network, {}).lowest_first
    for node in nodes:
        name, states = network.nodes[node], network.shapes[node].states
        family = fit.family(node)
        order = (
            (family and family.known_orders().get(name))
            or declared.get(name)
            or sorted_by(states, [as_quantity(state) for state in states])
        )
        scores[node] = np.array([list(map(order.index, states))]) if order else np.eye(len(states))
    return scores
