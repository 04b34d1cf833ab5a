"""The counts of a fit against its tables and its prior."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import rel_entr

from pgmpy_hd.arrays import Array, ratio, slabs
from pgmpy_hd.errors import listed
from pgmpy_hd.estimators.base import fit_of
from pgmpy_hd.tables.shape import flat_index, product_index
from pgmpy_hd.tables.tabular import is_placeholder
from pgmpy_hd.uncertainty.fit import Fit

_LEAST_EXPECTED = 5  # cases in a cell
_HARMLESS = 0.3  # a shift of the mean, in roots of the degrees of freedom, that takes 5% to 7%
_DRAWS = 1000
_ROUNDING = 1e-9  # of G-squared; a table that fits its counts exactly has no worst row


def table_fit(estimator: Any) -> pd.DataFrame:
    """Compare each table with its (expected) counts.

    Parameters
    ----------
    estimator
        A fitted estimator.

    Returns
    -------
    pandas.DataFrame
        A row per node: ``cases``, ``g_squared``, ``df``, ``p_value``, ``worst_row`` and ``note``.
        Where a p-value would be invalid, as under a latent parent, it is NaN and the note says why.
    """
    fit = fit_of(estimator)
    network, rows = fit.problem.network, []
    for node, shape in enumerate(network.shapes):
        if node in network.covariates:
            continue
        if not shape.is_whole:
            note = (
                f"no test: the {'node' if shape.real_valued else 'gate'} has no table; see node_fit"
            )
            rows.append((np.nan, np.nan, 0, np.nan, "", note))
            continue
        counts, fitted, g_squared = _deviances(fit, node)
        df, note = _degrees_of_freedom(fit, node, counts)
        worst = shape.row_name(int(g_squared.argmax())) if g_squared.max() > _ROUNDING else ""
        p_value = np.nan if note else _p_value(g_squared.sum(), df, fitted)
        rows.append((counts.sum(), g_squared.sum(), df, p_value, worst, note))
    columns = ["cases", "g_squared", "df", "p_value", "worst_row", "note"]
    nodes = (name for name, node in network.number.items() if node not in network.covariates)
    return pd.DataFrame(rows, flat_index(nodes, "node"), columns)


def row_fit(estimator: Any, node: Hashable) -> pd.DataFrame:
    """Compare each row of one table with its (expected) counts.

    Parameters
    ----------
    estimator
        A fitted estimator.
    node : hashable

    Returns
    -------
    pandas.DataFrame
        The worst row first, indexed by the parents' states: ``cases``, ``g_squared``, and for each
        state its ``counted`` and its ``fitted`` number of cases.
    """
    fit = fit_of(estimator)
    shape = fit.problem.network.shapes[fit.number(node)]
    shape.check_whole()
    counts, fitted, g_squared = _deviances(fit, fit.number(node))
    by_state = [f"{kind} {state}" for kind in ("counted", "fitted") for state in shape.states]
    values = np.column_stack([counts.sum(axis=1), g_squared, counts, fitted])
    frame = pd.DataFrame(values, product_index(shape.parents), ["cases", "g_squared", *by_state])
    return frame.sort_values("g_squared", ascending=False, kind="stable")


def prior_shares(estimator: Any, above: float = 0.5) -> pd.DataFrame:
    """List the learned rows that rest mostly on the prior.

    Parameters
    ----------
    estimator
        A fitted estimator.
    above : float, default 0.5
        List a row if the prior's share of its experience is above this.

    Returns
    -------
    pandas.DataFrame
        ``node``, ``row``, the ``prior``'s pseudo-cases, the ``cases`` and the ``prior_share``, the
        largest share first. A row with neither prior nor cases has a share of 1.
    """
    fit, rows = fit_of(estimator), []
    for node, place in fit.places.items():
        shape = fit.problem.network.shapes[node]
        if set(fit.problem.network.scopes[node]) & set(fit.problem.network.stateless):
            continue  # its rows are only the covariates' values that came up
        prior = fit.prior_alphas(node).sum(axis=1)
        cases = fit.pooled_counts[place.number][place.member.cells].sum(axis=1)
        shares = ratio(prior, prior + cases, 1.0)
        for row in np.flatnonzero(shares > above).tolist():
            rows.append((shape.variable, shape.row_name(row), prior[row], cases[row], shares[row]))
    frame = pd.DataFrame(rows, columns=["node", "row", "prior", "cases", "prior_share"])
    return frame.sort_values("prior_share", ascending=False, kind="stable", ignore_index=True)


def worth_of_tables(estimator: Any, cure: str = "") -> str:
    """Say how many cases a fitted estimator took the model's own tables to be worth, in one line.

    Held tables are left out. ``cure`` follows if the worth of some table had to be assumed.
    """
    fit, prior = fit_of(estimator), str(estimator.prior_type).lower()
    tables = fit.problem.tables
    given = [node for node in sorted(fit.places) if not is_placeholder(tables[node].cpd)]
    if not given:
        return "No learned node had a table to start from."
    if prior not in ("experience", "learned"):
        return f"The given tables counted for nothing, under the prior {prior}."
    bare = [node for node in given if tables[node].experience is None]
    stated = [node for node in given if tables[node].experience is not None]
    sentences = []
    if stated:
        sentences.append(f"Tables with experience counted as {_worth(fit, stated)}.")
    if bare:
        names = listed(fit.problem.network.nodes[node] for node in bare)
        sentences.append(f"Tables without experience counted as {_worth(fit, bare)}: {names}.")
    if prior == "learned":
        sentences.append("The cases chose how far to trust a free table.")
    elif bare and cure:
        sentences.append(cure)
    return " ".join(sentences)


def _worth(fit: Fit, nodes: list[int]) -> str:
    """Spell the range of the prior's experience over these nodes' rows."""
    rows = np.concatenate([fit.prior_alphas(node).sum(axis=1) for node in nodes])
    ends = (f"{end:,.0f}" if end >= 100 else f"{end:.3g}" for end in (rows.min(), rows.max()))
    span = " to ".join(dict.fromkeys(ends))
    return f"{span} {'case' if span == '1' else 'cases'} a row"


def _deviances(fit: Fit, node: int) -> tuple[Array, Array, Array]:
    """Give the counts, what the table makes of each row's cases, and each row's G-squared."""
    network = fit.problem.network
    counts = np.maximum(network.rows(fit.counts, node), 0)
    fitted = counts.sum(axis=1, keepdims=True) * network.rows(fit.tables, node)
    return counts, fitted, np.maximum(2 * rel_entr(counts, fitted).sum(axis=1), 0)


def _p_value(g_squared: float, df: int, fitted: Array) -> float:
    """Refer G-squared to a chi-squared law with its true mean and variance (Satterthwaite 1946).

    A row with few cases in some cell has other moments than its degrees of freedom, which seeded
    draws supply. Whole tables of such rows would otherwise pass, or fail, whatever their fit.
    """
    sizes = np.rint(fitted.sum(axis=1)).astype(int)
    thin = ((fitted > 0) & (fitted < _LEAST_EXPECTED)).any(axis=1) & (sizes > 0)
    sizes, chances = sizes[thin], fitted[thin] / fitted[thin].sum(axis=1, keepdims=True)
    mean, variance, rng = float(df), 2.0 * df, np.random.default_rng(0)
    for rows in slabs(len(sizes), _DRAWS * fitted.shape[1]):
        drawn = rng.multinomial(sizes[rows], chances[rows], (_DRAWS, len(sizes[rows])))
        by_row = 2 * rel_entr(drawn, sizes[rows, None] * chances[rows]).sum(axis=2)
        usual = np.count_nonzero(chances[rows]) - len(sizes[rows])
        mean += by_row.mean(axis=0).sum() - usual
        variance += by_row.var(axis=0).sum() - 2 * usual
    if min(mean, variance) <= 0:  # too few cases for a test
        return np.nan
    if abs(mean - df) < _HARMLESS * np.sqrt(df) and df < variance < 4 * df:
        return float(stats.chi2.sf(g_squared, df))
    return float(stats.gamma.sf(g_squared, mean**2 / variance, scale=variance / mean))


def _degrees_of_freedom(fit: Fit, node: int, counts: Array) -> tuple[int, str]:
    """Give them, and the reason if no chi-squared test holds."""
    place = fit.places.get(node)
    saturated = int(np.count_nonzero(counts.sum(axis=1))) * (counts.shape[1] - 1)
    reached = fit.problem.network.rows(fit.tables, node)[counts.any(axis=1)]
    saturated -= int(np.count_nonzero(reached == 0))  # a structural zero cannot deviate
    df = max(0, saturated - len(place.member.independent())) if place else saturated
    note = "" if df else "no p-value: the table can fit any counts"
    if not fit.sample.is_simple:
        note = "no p-value: the cases have weights that are no counts, or a Sampling design"
    elif fit.unsettled[node]:
        latent = not fit.problem.tally.has_finding[list(fit.problem.network.scopes[node])].all()
        cause = "the node or a parent is latent" if latent else "values are missing"
        note = f"p-value invalid: {cause}, so the counts come from the model and flatter it"
    elif place and (place.tied or place.block.is_confined):
        note = "no p-value: the table is tied or monotone, and has no degrees of freedom of its own"
    return df, note
