"""Giving nodes new bins: their tables are carried over, or must be worth nothing."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.networks.bins import MeasuredBins, Thresholds, bin_labels, only_widens
from pgmpy_hd.networks.cpds import drop_tables, replace_tables, tables_with
from pgmpy_hd.networks.info import NodeInfo, has_bins, interval_bins, of_node
from pgmpy_hd.networks.meaning import (
    held_because,
    meaning_of,
    store_info,
    update_meaning,
)
from pgmpy_hd.networks.nodes import info_of
from pgmpy_hd.networks.pooling import joint, with_new_states
from pgmpy_hd.networks.ranges import Spreads
from pgmpy_hd.networks.set_info import checked_thresholds, spells_bins
from pgmpy_hd.networks.ties import declared_ties
from pgmpy_hd.tables.dirichlet_cpd import experience_of
from pgmpy_hd.tables.labels import permutation
from pgmpy_hd.tables.parametric_cpd import family_of, free_table_advice
from pgmpy_hd.tables.shape import checked_states
from pgmpy_hd.tables.tabular import is_placeholder, rows_of, shape_of


def set_bins(model: DiscreteBayesianNetwork, bins: Mapping[Hashable, MeasuredBins]) -> None:
    """Make these bins the nodes' states. A node that has them already keeps its states."""
    infos = {}
    for node, found in bins.items():
        info = info_of(model, node)
        if info.thresholds != found.thresholds or interval_bins(info):
            info = _named_by_range(node, info, found.thresholds)
        infos[node] = replace(info, means=found.means, sds=found.sds)
    make_way(model, infos, may_widen=False)
    for node, info in infos.items():
        store_info(model, node, info)


def make_way(
    model: DiscreteBayesianNetwork, infos: Mapping[Hashable, NodeInfo], may_widen: bool = True
) -> None:
    """Prepare the tables for these nodes' new bins, or refuse those that they would make untrue."""
    renamed = []
    for node, new in infos.items():
        old = info_of(model, node)
        if same_labels := permutation(new.states, old.states) is not None:
            old = meaning_of(model, node, new.states).info
            if not has_bins(old) or old.thresholds == new.thresholds:
                continue
        tables = tables_with(model, node)
        widens = old.thresholds and only_widens(old.thresholds, new.thresholds or ())
        harmless = may_widen and widens
        if untrue := [
            cpd.variable
            for cpd in tables
            if meaning_of(model, cpd.variable).has_equation or (_has_worth(cpd) and not harmless)
        ]:
            raise _untrue(node, old, new, untrue, tables)
        if harmless and tables and not same_labels:
            rebin(model, node, old, new.thresholds)
        elif not same_labels:
            renamed += tables
    _drop(model, renamed)


def rebin(model: DiscreteBayesianNetwork, node: Hashable, old: NodeInfo, given: Any) -> None:
    """Carry a node's tables over from the bins of ``old`` to the ``given`` thresholds."""
    thresholds = checked_thresholds(given)
    if not has_bins(old):
        raise InputError(
            "it has no bins to carry over from. Say where its present states lie, with "
            f"net.set_info({node!r}, thresholds=[...])."
        )
    if thresholds == old.thresholds:
        return
    new, tables = _named_by_range(node, old, thresholds), tables_with(model, node)
    if not spells_bins(old) and np.array_equal(_ranks(old.thresholds or ()), _ranks(thresholds)):
        new = replace(old, thresholds=thresholds, means=None, sds=None)
    _check_free(model, tables)
    shares, means, variances = _overlap(node, old, thresholds)
    cpds = {cpd.variable: with_new_states(model, cpd, node, shares, new.states) for cpd in tables}
    if old.means:
        new = _with_moments(new, joint(model, [node])[:, None] * shares, means, variances)
    held = [holder for holder in cpds if held_because(model, holder)]
    replace_tables(model, cpds)
    store_info(model, node, new)
    for holder in held:  # a deterministic node is still not learned
        update_meaning(model, holder, function=(shape_of(cpds[holder]), rows_of(cpds[holder])))


def _overlap(node: Hashable, old: NodeInfo, thresholds: Thresholds) -> tuple[Array, ...]:
    """Give each old bin's share in each new one, and its mean and variance there; all (old, new)."""
    spreads, rising = Spreads.of(old), np.sort(thresholds)
    cuts = rising[1:-1]
    for state, low, high, is_open in zip(old.states, *spreads[:2], spreads.is_open, strict=True):
        shared = min(high, rising[-1]) - max(low, rising[0])
        if shared < 0 or (shared == 0 and low < high):
            raise InputError(
                f"the new bins leave out {shown(state)}. Make them reach from "
                f"{spreads.lows.min():g} to {spreads.highs.max():g}."
            )
        if is_open and ((low < cuts) & (cuts < high)).any():
            raise InputError(
                f"nothing says how much of the unbounded bin {shown(state)} lies on each side of a "
                f"new threshold. Give it an end first: net.rebin({node!r}, [...]), with its present "
                "thresholds and a number in place of infinity."
            )
    # A bin between two equal thresholds holds that number alone.
    cuts = np.where(cuts == rising[:-2], np.nextafter(cuts, np.inf), cuts)
    # An open bin's finite end may be a cut, so it goes by a number that is surely inside.
    inside = np.where(np.isinf(spreads.lows), -np.inf, np.nextafter(spreads.lows, np.inf))
    shares, means, variances = spreads.pieces(cuts)
    whole = np.searchsorted(cuts, inside[spreads.is_open], side="right")
    shares[spreads.is_open] = whole[:, None] == np.arange(len(cuts) + 1)
    return tuple(part[:, _ranks(thresholds)] for part in (shares, means, variances))


def _ranks(thresholds: Thresholds) -> Array:
    """Give each bin's place from the lowest up."""
    ranks = np.arange(len(thresholds) - 1)
    return ranks[::-1] if thresholds and thresholds[0] > thresholds[-1] else ranks


def _with_moments(info: NodeInfo, masses: Array, means: Array, variances: Array) -> NodeInfo:
    """Combine the old bins' pieces, all shaped (old, new). A bin without any is spread evenly.

    A new bin's variance is the mean of its pieces' variances plus the variance of their means.
    """
    even = Spreads.of(info)
    weights, filled = ratio(masses, masses.sum(axis=0)), masses.any(axis=0)
    mean = (weights * means).sum(axis=0)
    sd = np.sqrt((weights * (variances + (means - mean) ** 2)).sum(axis=0))
    mean = np.where(filled, mean.clip(even.lows, even.highs), even.means)
    sd = np.where(filled, sd, even.sds)
    return replace(info, means=tuple(mean.tolist()), sds=tuple(sd.tolist()))


def _check_free(model: DiscreteBayesianNetwork, tables: list[TabularCPD]) -> None:
    for cpd in filter(family_of, tables):
        raise InputError(
            f"the table of {cpd.variable!r} has a family, whose parameters speak of the old bins. "
            f"{free_table_advice(cpd.variable)} To learn the family again, remove that table."
        )
    holders = {cpd.variable for cpd in tables}
    for group in declared_ties(model):
        if holders & set(group) and not holders >= set(group):
            raise InputError(
                f"{listed(group)} share a table, of which only some copies would change. Set "
                "net.tied = [], rebin each node that differs, and tie them again."
            )


def _untrue(
    node: Hashable, old: NodeInfo, new: NodeInfo, untrue: list[Hashable], tables: list[TabularCPD]
) -> InputError:
    holders = [cpd.variable for cpd in tables]
    by_name = all(isinstance(holder, str) for holder in holders)  # pgmpy takes no tuple for a name
    afresh = str(holders)[1:-1] if by_name else f"*map(net.get_cpds, {holders})"
    carry = "The present states have no bins from which net.rebin could carry them over."
    if has_bins(old):
        # The old bins are kept covered, so that the line works.
        spreads, rising = Spreads.of(old), sorted(new.thresholds or ())
        if rising[0] >= spreads.highs.min():
            rising[0] = float(spreads.lows.min())
        if rising[-1] <= spreads.lows.max():
            rising[-1] = float(spreads.highs.max())
        falls = _ranks(new.thresholds or ())[0] > 0
        spelled = str(rising[::-1] if falls else rising).replace("inf", "np.inf")
        carry = f"To carry them over, use net.rebin({node!r}, {spelled})."
    return InputError(
        f"New bins for {shown(node)} would make the tables of {listed(untrue)} untrue. {carry} "
        f"To start afresh, first use net.remove_cpds({afresh})."
    )


def _has_worth(cpd: TabularCPD) -> bool:
    if is_placeholder(cpd):
        return False
    return bool(np.ptp(rows_of(cpd)) or np.any(experience_of(cpd)) or family_of(cpd))


def _drop(model: DiscreteBayesianNetwork, tables: list[TabularCPD]) -> None:
    """Drop tables. Their nodes keep their states."""
    for cpd in tables:
        for node in filter(model.has_node, cpd.variables):
            store_info(model, node, info_of(model, node))
        update_meaning(model, cpd.variable, function=None)
    drop_tables(model, {cpd.variable for cpd in tables})


def _named_by_range(node: Hashable, old: NodeInfo, thresholds: Thresholds) -> NodeInfo:
    states = checked_states(node, bin_labels(thresholds))
    return NodeInfo(states, thresholds=thresholds, **of_node(old))
