"""Planning the elimination of a chunk of cases, and knowing its bytes before they are allocated.

In each case, each relevant table goes one way. A `Shortcut` (a gate's product, an item bank) takes it
if it can. Otherwise it is sliced at the findings and goes to the tree of buckets.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np

from pgmpy_hd.arrays import Array, starts_of
from pgmpy_hd.cases.coded import FIRST_UNCERTAIN, MISSING, Cases
from pgmpy_hd.cases.masks import Mask
from pgmpy_hd.inference.elimination.banks import Usage, find_banks
from pgmpy_hd.inference.elimination.factors import Factors
from pgmpy_hd.inference.elimination.gates import GateProduct
from pgmpy_hd.inference.elimination.observed import ever_relevant, relevant_nodes, sample_of
from pgmpy_hd.inference.elimination.order import BucketTree, min_fill
from pgmpy_hd.inference.elimination.plan import (
    BYTES_PER_STEP,
    BYTES_PER_TABLE,
    FLOAT,
    INDEX,
    Claim,
    Plan,
    Shortcut,
    Step,
)
from pgmpy_hd.inference.elimination.sliced import Bucket, SlicedFactor

# Pricing marks the relevant nodes of a case and routes two factors, of some 50 bytes, for each.
_PRICING_BYTES_PER_NODE, _PRICING_BYTES_PER_RELEVANT_NODE = 4, 128


class Costs(NamedTuple):
    """The bytes of some cases' plan."""

    kept: Array  # by case, for as long as the plan is kept
    working: Array  # by case, on top of that, while the plan is built or runs
    efficient: float  # of a chunk on which Python's overhead no longer shows


@dataclass
class Routing:
    """Where the factors of some cases go."""

    cases: Cases
    relevant: Mask  # less what the shortcuts have taken
    claims: dict[Shortcut, Claim] = field(default_factory=dict)
    buckets: list[Bucket] = field(default_factory=list)
    roots: list[tuple[Array, Array]] = field(default_factory=list)  # entries, and their cases


class Planner:
    """Holds what the plans of all chunks share: the order of elimination, and the shortcuts."""

    def __init__(
        self,
        factors: Factors,
        cases: Cases,
        unsettled: Array,
        targets: Sequence[int],
        by_products: bool,
    ) -> None:
        """Unless ``by_products``, every gate goes by its chain, whose links must then be in the order."""
        self._factors, self._unsettled, self._targets = factors, unsettled[factors.nodes], targets
        products = [GateProduct(gate, set(targets)) for gate in factors.gates if by_products]
        self._shortcuts: list[Shortcut] = [*products]
        # A table that no case counts for must not entangle the order of the others.
        needed = ever_relevant(factors, cases, targets)
        for product in products:
            others = cases.take(np.flatnonzero(~product.takes(cases)))
            needed[product.tables] &= ever_relevant(factors, others, targets)[product.tables]
        unobserved = needed * (len(cases) - cases.n_observed()) / len(cases)
        scopes = compress(factors.scopes, needed)
        self._order = [variable for variable, _ in min_fill(scopes, factors.cards, unobserved)]
        self._rank = np.full(len(needed), len(self._order))
        self._rank[self._order] = np.arange(len(self._order))
        sample = sample_of(cases)
        relevant = self._claimed(sample).relevant
        given = np.bincount(relevant.listed([*range(len(needed))])[0], minlength=len(needed))
        usage = Usage(unobserved, needed, given / len(sample), sample.codes == MISSING, self._rank)
        self._shortcuts += find_banks(factors, cases, targets, usage)

    def pricing_bytes(self, cases: Cases) -> Array:
        """Bound what `route` holds for each case. A leaf counts only where it is relevant."""
        factors, found = self._factors, cases.mask()
        inner = {v for v, below in enumerate(factors.children) if below} | set(self._targets)
        n_above = [0] * len(factors.scopes)  # a bound on each variable's ancestors
        for v in factors.order:
            n_above[v] = min(len(inner), sum(1 + n_above[p] for p in factors.scopes[v][:-1]))
        n_leaves = found.count([v for v in factors.order if v not in inner])
        n_others = found.count(list(inner)) + len(self._targets)
        n_inner = np.minimum(len(inner), n_others + max(n_above) * (n_leaves + n_others))
        of_marks = _PRICING_BYTES_PER_NODE * (1.0 + found.bytes_per_case)
        return of_marks + _PRICING_BYTES_PER_RELEVANT_NODE * (n_leaves + n_inner)

    def costs(self, routing: Routing) -> Costs:
        """Estimate each case's share of the arrays that `plan` makes and that a pass runs on."""
        cases, short = routing.cases, INDEX // 2
        kept = np.full(len(cases), 2.0 * FLOAT)  # its weight and its constant
        working = np.full(len(cases), float(routing.relevant.bytes_per_case))
        for shortcut, claim in routing.claims.items():
            own_kept, own_working = shortcut.bytes(claim)
            kept[claim.cases] += 3 * INDEX + own_kept  # its number there; a root and its case
            working[claim.cases] += own_working
        most_ones, n_steps = np.zeros(len(cases)), 0
        for bucket in routing.buckets:
            n_cells = bucket.true_sizes * bucket.n_states
            n_ones, n_steps = n_cells * bucket.n_factors, n_steps + 1
            matrix = short * (n_ones + n_cells)  # its indices and its row pointers
            next_inputs = INDEX * bucket.true_sizes  # by which a later step reads the message
            kept[bucket.cases] += 2 * INDEX + matrix + next_inputs  # with its number and its start
            message = 3 * FLOAT * bucket.true_sizes  # its logarithms, sums and counts
            part = short * len(bucket.scope) + 4 * INDEX  # as in `Bucket.step`
            working[bucket.cases] += FLOAT * n_cells + message + part * bucket.n_factors
            most_ones[bucket.cases] = np.maximum(most_ones[bucket.cases], n_ones)
        for _, members in routing.roots:
            kept[members] += 2 * INDEX
        working += 5 * INDEX * most_ones  # the ones, and the lists of one `Bucket.step` at a time
        of_steps = BYTES_PER_STEP * n_steps + sum(shortcut.overhead for shortcut in routing.claims)
        return Costs(kept, working, max(of_steps, BYTES_PER_TABLE * len(self._sliced(routing)), 1))

    def widest(self, routing: Routing) -> tuple[list[int], float]:
        """Give the nodes and the number of cells of the largest step of a single case."""
        factors = self._factors
        scopes = [shortcut.widest for shortcut in routing.claims]
        scopes += [[bucket.variable, *bucket.scope] for bucket in routing.buckets]
        widest = max(scopes, key=lambda scope: np.log(factors.cards[scope]).sum(), default=[])
        nodes = dict.fromkeys(factors.nodes[variable] for variable in widest)
        return list(nodes), factors.cards[widest].prod(dtype=float)

    def plan(self, routing: Routing) -> Plan:
        """It uses up the routing, so that each bucket is freed once its step is made."""
        cases, buckets, constants = routing.cases, routing.buckets, np.zeros(len(routing.cases))
        logs = np.concatenate([[], *(vectors.ravel() for _, _, vectors in _likelihoods(cases))])
        findings = slice(self._factors.size, self._factors.size + len(logs))
        steps: list[Step] = [buckets.pop().step() for _ in range(len(buckets))]
        steps.reverse()
        size = steps[-1].message.stop if steps else findings.stop
        for shortcut, claim in routing.claims.items():
            steps += shortcut.steps(claim, size)
            size = steps[-1].message.stop
            routing.roots.append((np.arange(size - len(claim.cases), size), steps[-1].cases))
            constants[claim.cases] += shortcut.constants(claim)
        roots, root_cases = np.hstack([np.zeros((2, 0), dtype=int), *routing.roots])
        return Plan(
            self._factors.shared_steps, steps, size, findings, logs, roots, root_cases, constants
        )

    def _claimed(self, cases: Cases) -> Routing:
        """Find the tables that count in each case, and hand the shortcuts those that they take."""
        relevant = relevant_nodes(self._factors, cases, self._targets)
        routing = Routing(cases, relevant)
        for shortcut in self._shortcuts:
            if (taken := shortcut.takes(cases, relevant)).any():
                own = relevant.hand_over(shortcut.tables, taken)
                routing.claims[shortcut] = Claim(cases, np.flatnonzero(taken), own)
        return routing

    def route(self, cases: Cases) -> Routing:
        """Route tables, findings and messages to their buckets, and note the roots that are left."""
        routing = self._claimed(cases)
        tree, start = BucketTree[SlicedFactor](self._order), self._factors.size
        for table in self._sliced(routing):
            tree.add(factor := self._slice(table, routing))
            routing.roots += [factor.roots()] if table in self._factors.derived else []
        for node, members, vectors in _likelihoods(routing.cases):
            sizes = np.full(len(members), vectors.shape[1])
            strides = np.ones((1, len(members)), dtype=np.int32)
            tree.add(SlicedFactor(members, [node], strides, start + starts_of(sizes), sizes))
            start += vectors.size
        for _, factors in tree:
            bucket = Bucket(factors, self._factors.cards, self._rank, start)
            tree.add(message := bucket.message())
            routing.roots.append(message.roots())
            start = bucket.span.stop
            routing.buckets.append(bucket)
        return routing

    def _sliced(self, routing: Routing) -> list[int]:
        return np.flatnonzero(self._unsettled & routing.relevant.anywhere()).tolist()

    def _slice(self, table: int, routing: Routing) -> SlicedFactor:
        """Slice a table at the findings of each case that counts for it, and is not counted already."""
        factors = self._factors
        axes = self._rank.take(factors.scopes[table]).argsort().tolist()
        scope = [factors.scopes[table][axis] for axis in axes]
        strides = np.array(factors.strides(table), dtype=np.int32).take(axes)[:, None]
        codes = routing.cases.of_nodes(scope)
        uncounted = table in factors.derived or codes.min(axis=0) < 0
        (members,) = (routing.relevant[table] & uncounted).nonzero()
        codes = codes.take(members, axis=1)
        within = (np.maximum(codes, 0) * strides).sum(axis=0, dtype=np.int32)
        offsets = np.int64(factors.offsets[table]) + within
        return SlicedFactor(members, scope, (codes < 0) * strides, offsets, factors.span(table))


def _likelihoods(cases: Cases) -> Iterator[tuple[int, Array, Array]]:
    """Yield each node with likelihood findings, the cases that have one, and its logarithms."""
    for node, vectors in cases.log_findings.items():
        found, codes = cases.findings(node)
        uncertain = codes <= FIRST_UNCERTAIN
        yield node, found[uncertain], vectors[FIRST_UNCERTAIN - codes[uncertain]]
