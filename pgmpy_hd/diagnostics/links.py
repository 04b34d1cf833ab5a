"""Rao's (1948) score test of a link that the graph lacks, also known as a modification index.

Under the link, each parameter of the child's table differs by the parent's state. With U their score
at the fit, and V its variance less what the fit's own parameters explain, U' V^-1 U is chi-squared.
For items this is Glas's (1998) test of differential functioning. Under a survey's design it gets
Rao and Scott's (1984) second-order correction.

With complete data V is Fisher's information, which for free tables gives Pearson's test. The more is
unobserved, the noisier the observed information, and the more false alarms it would raise. So in each
direction the cases' squared scores (Boos 1992) stand in for the share that is missing.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy import linalg, special

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.diagnostics.score_tests import ChiSquare, guarded_variances, whitening
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.estimators.base import answers_of, fit_of
from pgmpy_hd.inference.answers import Answers
from pgmpy_hd.learning.extensions import (
    Directions,
    Extension,
    complete_information,
    fitted_counts,
)
from pgmpy_hd.networks.nodes import node_list
from pgmpy_hd.sequences.template import is_dynamic
from pgmpy_hd.tables.shape import flat_index
from pgmpy_hd.uncertainty.fit import NEGLIGIBLE_CASES, Fit
from pgmpy_hd.uncertainty.inverse import inverse_root
from pgmpy_hd.uncertainty.laplace import UNIDENTIFIED

_ROUNDING = 1e-10
_LEAST_VARIANCE = 3.0  # of a direction; a 2 by 2 table then expects about one case in each cell
_LARGEST_MOVE = 2.0  # by which one case can move a score
_MAX_PARAMETERS = 3000  # of one link; its eigenvectors take several seconds
_MAX_ENTRIES = 2**27  # 1 GB


def link_tests(estimator: Any, links: Iterable[tuple[Hashable, Hashable]]) -> pd.DataFrame:
    """Test links that the graph lacks, each on its own and without a refit.

    The test is that the child's table differs by the parent's state: for a `Regression` child that
    is ``by=``, or differential item functioning. Under a normal trait as the parent, the child's
    parameters change along its values instead. Tests follow a `Sampling` design.

    Parameters
    ----------
    estimator
        Fitted to a static network, with the cases on this machine.
    links : list of (parent, child)
        Both must be nodes. A grouping column that has no link yet can be a covariate without one.

    Returns
    -------
    pandas.DataFrame
        A row for each (parent, child), the worst first: ``chi_squared``, ``df`` and ``p_value``.
        ``df`` leaves out what too few cases inform. If that is all, the p-value is NaN.

    Raises
    ------
    InputError
        For a link that the graph has, or that would close a cycle.
    """
    fit = fit_of(estimator)
    fit.sample.check_counted("link_tests")
    if is_dynamic(fit.structure):
        raise InputError("link_tests takes a static network. Fit model.unroll(n) to wide data.")
    by_parent, nodes = _checked(fit, links), fit.problem.network.nodes
    tests = _Tests(fit, answers_of(estimator), set[int]().union(*by_parent.values()))
    pairs = [(parent, child) for parent, children in by_parent.items() for child in children]
    rows = [row for parent, children in by_parent.items() for row in tests.of(parent, children)]
    statistics, dfs, log_ps = np.reshape(rows, (-1, 3)).T
    index = pd.MultiIndex.from_arrays(
        [flat_index(nodes[pair[end]] for pair in pairs) for end in (0, 1)],
        names=["parent", "child"],
    )
    columns = {"chi_squared": statistics, "df": dfs.astype(int), "p_value": np.exp(log_ps)}
    return pd.DataFrame(columns, index).iloc[np.lexsort([-statistics, log_ps])]


def _checked(fit: Fit, links: Any) -> dict[int, list[int]]:
    """Give the children by parent."""
    graph, network, by_parent = fit.structure, fit.problem.network, defaultdict(list)
    below = cache(lambda node: {node, *nx.descendants(graph, node)})
    for link in links if isinstance(links, Iterable) else [links]:
        if not isinstance(link, tuple | list) or len(link) != 2:
            raise InputError(f"links must list pairs (parent, child), not {shown(link)}.")
        (parent,), (child,) = (node_list(graph, [node], "links") for node in link)
        name = f"The link from {shown(parent)} to {shown(child)}"
        if graph.has_edge(parent, child):
            raise InputError(f"{name} is in the graph. Fit a model without it, and use compare.")
        if parent in below(child):
            raise InputError(f"{name} would close a cycle. Leave it out, or turn it round.")
        if network.number[child] in network.covariates:
            raise InputError(f"{name} ends in a covariate, which the model does not explain.")
        if network.number[parent] in network.stateless:
            raise InputError(
                f"{name} compares groups, but {shown(parent)} may be any number. Fit again with its "
                f"states, as by state_names={{{parent!r}: [0, 1]}}, or fit the link and use compare."
            )
        by_parent[network.number[parent]].append(network.number[child])
    return {parent: list(dict.fromkeys(children)) for parent, children in by_parent.items()}


class _Tests:
    """What the tests of one fit share. Shapes are those of `Extension`."""

    def __init__(self, fit: Fit, answers: Answers, children: set[int]) -> None:
        self._fit, self._answers, network = fit, answers, fit.problem.network
        coordinates = fit.interior(NEGLIGIBLE_CASES)
        jacobian = coordinates.log_jacobian(fit.values)
        self._directions = Directions(network, fit.tables, jacobian, children - set(fit.places))
        self._fitted = fitted_counts(network, fit.tables, fit.counts)
        # The gradient is 0 at a maximum, but not where a constraint binds.
        self._gradient, information = coordinates.fisher(fit.values, fit.all_counts)
        self._scales = ratio(np.ones(coordinates.size), np.sqrt(abs(information.diagonal())))
        self._prior = information.dense() - complete_information(jacobian, self._fitted)
        matrix, span = self._directions.matrix, self._directions.span
        self._moves = {
            child: matrix[network.span(child), span(child)].toarray() for child in children
        }
        self._bases = {child: self._basis(child) for child in children}

    def _basis(self, child: int) -> Array:
        """Give a basis for a child's q parameters in which variances count cases: (q, q or fewer)."""
        fit, network = self._fit, self._fit.problem.network
        cells, place = network.span(child), fit.places.get(child)
        moves = self._moves[child].copy()
        if place and place.member.parameters:
            shares = ratio(self._fitted[cells], self._fitted[cells].sum())
            metric = moves.T * shares @ moves
            return _scaled_whitening(metric, metric.diagonal())
        # Every cell that has cases counts alike, and so the order of the states does not.
        marks = 1.0 * (network.rows(fit.counts, child) > NEGLIGIBLE_CASES)[:, None]
        rows = moves.reshape(len(marks), network.cards[child], moves.shape[1])
        rows -= ratio(marks @ rows, marks.sum(axis=2, keepdims=True))
        return _scaled_whitening(moves.T * marks.ravel() @ moves, 1.0)

    def _contrasts(self, parent: int, shares: Array) -> Array:
        """Give the ways in which a parameter may go with the parent: (K, K - 1), or (K, 1)."""
        family, states = self._fit.family(parent), self._fit.problem.network.shapes[parent].states
        if not (family and family.grid):
            return linalg.null_space(np.ones((1, len(shares))))
        values = np.take(family.grid, list(map(family.ranked.states.index, states)))
        values -= shares @ values
        return values[:, None] / np.sqrt(shares @ values**2)

    def of(self, parent: int, children: list[int]) -> Iterator[tuple[float, int, float]]:
        """Yield each link's statistic, degrees of freedom and log p-value."""
        self._check_size(parent, children)
        extension = Extension(self._answers, self._directions, parent, children)
        of_fit, contrasts = self._directions.of_fit, self._contrasts(parent, extension.shares)
        information = of_fit.T @ extension.with_all.sum(axis=0) @ of_fit + self._prior
        root = inverse_root(information, self._scales, UNIDENTIFIED)[0]
        step, root = of_fit @ (root @ (self._gradient @ root)), of_fit @ root
        for child in children:
            yield self._test(extension, child, contrasts, root, step)

    def _check_size(self, parent: int, children: list[int]) -> None:
        network = self._fit.problem.network
        n_states, widest = network.cards[parent], max(children, key=lambda c: len(self._bases[c]))
        n_parameters, size = n_states * len(self._bases[widest]), self._directions.size
        cases, n_rows = self._answers.cases, n_states * size
        if not self._fit.sample.is_simple:  # a design needs the scores of all clones
            n_rows += len(cases) + (n_states - 1) * (cases.codes[parent] < 0).sum()
        if n_parameters > _MAX_PARAMETERS or n_rows * size > _MAX_ENTRIES:
            raise InputError(
                f"The link from {shown(network.nodes[parent])} to {shown(network.nodes[widest])} "
                f"is too large to test: {n_parameters:,} parameters, beside the fit's {size:,}, "
                f"in {len(cases):,} cases. Merge states, or give the tables families."
            )

    def _test(
        self, extension: Extension, child: int, contrasts: Array, root: Array, step: Array
    ) -> tuple[float, int, float]:
        """``root @ root.T`` is the fit's covariance, and ``step`` Newton's, both by direction."""
        span, basis = self._directions.span(child), self._bases[child]
        if not (basis.size and contrasts.size):
            return 0.0, 0, np.nan
        with_all = extension.with_all[:, span].reshape(-1, self._directions.size)
        explained = with_all @ root
        scores = extension.scores[:, span].ravel() - with_all @ step
        variance = extension.among[child] - explained @ explained.T
        # A prior, a tie or holding keeps the child's table from its own maximum, which is no link.
        own, tested = np.tile(basis, (len(contrasts), 1)), np.kron(contrasts, basis)
        own = own @ _scaled_whitening(own.T @ variance @ own, self._answers.cases.weights.sum())
        tested = tested - own @ (own.T @ variance @ tested)
        variances, mixtures = np.linalg.eigh(tested.T @ variance @ tested)
        tested, sample = tested @ mixtures, self._fit.sample
        # So many cases make the observed information precise enough.
        is_noisy = not extension.is_complete and extension.n_clones * len(root) <= _MAX_ENTRIES
        if is_noisy or not sample.is_simple:
            by_case = extension.by_case(child, tested, -root @ (explained.T @ tested))
        if is_noisy:
            seen = ratio(variances, self._complete(extension, child, tested), 1.0).clip(0, 1)
            variances = seen * variances + (1 - seen) * (self._answers.cases.weights @ by_case**2)
        gaps = scores @ tested
        variances, counted = guarded_variances(gaps, variances, _LEAST_VARIANCE, _LARGEST_MOVE)
        if not counted.any():
            return 0.0, 0, np.nan
        test = ChiSquare((gaps**2 / variances)[counted].sum(), counted.sum())
        if sample.is_simple:
            return float(test.statistic), int(test.df), float(test.log_p())
        effects = sample.variance((by_case / np.sqrt(variances))[:, counted])
        return _rao_scott(float(test.statistic), effects, sample.df)

    def _complete(self, extension: Extension, child: int, tested: Array) -> Array:
        """Give the information that complete data would hold on each column of (K q, r)."""
        fitted = extension.fitted[:, self._fit.problem.network.span(child)]
        moves = self._moves[child] @ tested.reshape(len(fitted), -1, tested.shape[1])
        return np.einsum("kc,kcr->r", fitted, moves**2)


def _scaled_whitening(matrix: Array, sizes: Array | float) -> Array:
    """Give W with W' matrix W = I, leaving out what is rounding beside the diagonal's usual sizes."""
    scales = ratio(np.ones(len(matrix)), np.sqrt(sizes))
    return scales[:, None] * whitening(matrix * scales * scales[:, None], _ROUNDING)


def _rao_scott(statistic: float, effects: Array, design_df: float) -> tuple[float, int, float]:
    """Refer a sum of squared deviates, whose covariance is ``effects``, to an F law."""
    total = np.trace(effects)
    df = total**2 / (effects**2).sum()
    with np.errstate(divide="ignore"):
        log_p = np.log(special.fdtrc(df, df * design_df, statistic / total))
    return statistic / total * len(effects), len(effects), log_p
