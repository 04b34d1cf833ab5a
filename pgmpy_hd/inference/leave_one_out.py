"""Each node's belief without its own finding, for many nodes in one pass (Darwiche 2003).

That belief is proportional to the derivative of the case's probability by the node's finding: the
ordinary belief divided by the finding. So that there is something to divide, each zero of a finding
is raised to a *trace*. A trace changes nothing else, unless the other findings all but rule this one
out. Such a case is marked as *distorted*, and left to the caller.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from pgmpy_hd.arrays import Array, slabs
from pgmpy_hd.cases.coded import FIRST_UNCERTAIN, MISSING, Cases, code_type
from pgmpy_hd.inference.elimination.batch import Elimination
from pgmpy_hd.inference.elimination.junction_tree import JunctionTree
from pgmpy_hd.inference.elimination.observed import relevant_nodes, sample_of
from pgmpy_hd.inference.engine import CaseTooLargeError
from pgmpy_hd.inference.local import LocalEngine
from pgmpy_hd.networks.flat import FlatNetwork

_LOG_TRACE = -345.0  # 1e-150, which leaves as much room again above the smallest float
_NEGLIGIBLE = 1e-15  # the belief that traces may draw from the findings: rounding
# Where the whole network is too entangled for a junction tree, nodes are left out in this many passes.
# Each then has an eighth more of its findings open, which about doubles its cost.
_PASSES = 8
# The cells of a junction tree that take as long as one node in such a pass (on hepar2).
_CELLS_PER_NODE = 100
_PLAN_COST = 10  # a relevant node in a plan, over one in a tree, which works on all nodes
_PLAN_CASES = 4000  # in a tree, that take as long as making a plan

# A node, some cases, and the node's log finding and belief there, both (states, cases).
_Parts = Iterator[tuple[int, Array | slice, Array, Array]]


def leave_out(
    engine: LocalEngine, log_tables: Array, targets: list[int], everywhere: bool = True
) -> tuple[list[Array], Array]:
    """Give each target's beliefs, (cases, states), and mark the distorted cases.

    Unless ``everywhere``, a target has a row only for each case in which it has a finding.
    """
    network, cases, tree = engine.network, engine.cases, None
    if _mostly_barren(network, cases, targets if everywhere else []):
        n_passes = 1
    else:
        n_passes = min(_PASSES, cases.has_finding()[targets].sum())
        # A tree cannot slice, so each case would go through all cases' rows of covariates.
        if all(network.cards[root] <= _CELLS_PER_NODE for root in network.row_roots):
            cells = _CELLS_PER_NODE * n_passes
            tree = JunctionTree.within(network, engine.options.memory_limit, cells)
    if tree:
        distorted = np.zeros(len(cases), bool)
        parts = by_junction_tree(tree, network, log_tables, cases, everywhere=everywhere)
    else:
        distorted = np.isneginf(engine.log_likelihoods(log_tables, keep=False))
        groups = (targets[first::n_passes] for first in range(n_passes))
        parts = (p for group in groups for p in _by_group(engine, log_tables, group, everywhere))
    beliefs = {node: list[Array]() for node in targets}
    for node, own, log_finding, belief in parts:
        distorted[own] |= (belief * (log_finding <= _LOG_TRACE)).sum(axis=0) > _NEGLIGIBLE
        if node in beliefs:
            quotients = belief * np.exp(-log_finding)
            beliefs[node].append(quotients / quotients.sum(axis=0))
    joined = {node: np.hstack(beliefs.pop(node)).T for node in list(beliefs)}
    return [joined[node] for node in targets], distorted


def _mostly_barren(network: FlatNetwork, cases: Cases, targets: list[int]) -> bool:
    """Tell whether so few nodes are relevant that one planned pass is quickest."""
    if len(cases) <= _PLAN_CASES:
        return False
    nodes = list(range(len(network.nodes)))
    share = relevant_nodes(network, sample_of(cases), targets).count(nodes).mean() / len(nodes)
    return bool(_PLAN_CASES + _PLAN_COST * share * len(cases) < len(cases))


def by_junction_tree(
    tree: JunctionTree,
    network: FlatNetwork,
    log_tables: Array,
    cases: Cases,
    log_zero: float = _LOG_TRACE,
    everywhere: bool = True,
) -> _Parts:
    """Yield every node's beliefs, with all findings taken as likelihoods."""
    soft = _softened(network, cases, range(len(network.nodes)), log_zero)
    for run in slabs(len(soft), 1, tree.cases_at_once):
        codes = soft.take(run).dense().codes
        logs = np.vstack([_log_finding(soft, node, own) for node, own in enumerate(codes)])
        beliefs = tree.beliefs(log_tables, logs)
        for node, rows in enumerate(tree.rows):
            if everywhere:
                yield node, run, logs[rows], beliefs[rows]
            else:
                (own,) = (codes[node] != MISSING).nonzero()
                yield node, run.start + own, logs[rows].take(own, 1), beliefs[rows].take(own, 1)


def _by_group(engine: LocalEngine, log_tables: Array, group: list[int], everywhere: bool) -> _Parts:
    """Yield the beliefs of some nodes, from a planned pass in which only their findings are softened.

    A node that is alone needs no trace, as its finding can simply be dropped.
    """
    network, cases, alone = engine.network, engine.cases, len(group) == 1
    found = None if everywhere else {n: cases.findings(n)[0] for n in group}
    soft = cases.without(group) if alone else _softened(network, cases, group, _LOG_TRACE)
    elimination = Elimination(network, soft, engine.options, group if everywhere or alone else ())
    try:
        beliefs = elimination.beliefs(log_tables, group, found)
    except CaseTooLargeError:
        if alone:
            raise
        for half in group[::2], group[1::2]:
            yield from _by_group(engine, log_tables, half, everywhere)
    else:
        for node, belief in zip(group, beliefs, strict=True):
            own = slice(None) if found is None else found[node]
            codes = soft.of_node(node) if everywhere else soft.findings(node)[1]
            yield node, own, np.zeros(1) if alone else _log_finding(soft, node, codes), belief.T


def _softened(network: FlatNetwork, cases: Cases, nodes: Iterable[int], log_zero: float) -> Cases:
    """Turn all the findings of some nodes into likelihoods, with ``log_zero`` for each zero."""
    log_findings = dict(cases.log_findings)
    widest = network.cards.max() + max(map(len, log_findings.values()), default=0)
    # By node: the code of its first state, once softened.
    firsts = np.zeros(len(network.nodes), code_type(widest + 1))
    for node in nodes:
        definite = np.where(np.eye(network.cards[node], dtype=bool), 0, log_zero)
        uncertain = np.maximum(log_findings.get(node, definite[:0]), log_zero)
        log_findings[node] = np.vstack([uncertain, definite])
        firsts[node] = FIRST_UNCERTAIN - len(uncertain)

    def softened(nodes: Array, codes: Array) -> Array:
        return np.where((codes > MISSING) & (firsts[nodes] < 0), firsts[nodes] - codes, codes)

    return cases.recoded(softened, log_findings)


def _log_finding(soft: Cases, node: int, codes: Array) -> Array:
    """Give a softened node's findings, (states, cases); zeros where it has none."""
    vectors = soft.log_findings[node]
    return np.vstack([np.zeros(vectors.shape[1]), vectors]).T.take(MISSING - codes, 1)
