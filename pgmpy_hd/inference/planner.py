"""Planning the elimination of a chunk of cases, and knowing its size before it is allocated."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import FIRST_UNCERTAIN, Cases
from pgmpy_hd.inference.banks import Bank, find_banks
from pgmpy_hd.inference.buckets import Bucket, Pieces
from pgmpy_hd.inference.findings import relevant_nodes
from pgmpy_hd.inference.ordering import elimination_order
from pgmpy_hd.inference.plan import Plan
from pgmpy_hd.inference.steps import Step
from pgmpy_hd.networks.flat import FlatNetwork


@dataclass
class Costs:
    """Bytes by case, and the steps that any of the cases needs."""

    kept: Array  # for as long as its plan is kept
    working: Array  # on top of that, while the plan is built or runs
    steps: set[int]


@dataclass
class _Evidence:
    """A chunk of cases with its findings entered."""

    cases: Cases
    relevant: Array  # nodes by cases, less what the banks have taken
    banked: list[tuple[Bank, Array, Array]]  # each with its cases and their relevant nodes


class Planner:
    """Holds what the plans of all chunks share: the order of elimination and the item banks."""

    def __init__(
        self, network: FlatNetwork, cases: Cases, tables: Array, targets: Sequence[int]
    ) -> None:
        self._network = network
        self._tables = tables
        self._targets = targets
        unobserved = np.array([np.count_nonzero(codes < 0) for codes in cases.codes]) / len(cases)
        self._banks = find_banks(network, unobserved)
        self._order = elimination_order(network, unobserved)
        self._rank = np.full(len(network.nodes), len(self._order))
        self._rank[self._order] = np.arange(len(self._order))

    def costs(self, cases: Cases) -> Costs:
        evidence = self._enter(cases)
        costs = Costs(np.full(len(cases), 32.0), np.zeros(len(cases)), set())
        largest_step = np.zeros(len(cases))
        for bank, members, relevant in evidence.banked:
            given = 12 * relevant[bank.tables].sum(axis=0)
            costs.kept[members] += 32 + (8 * bank.n_responses if bank.dense else given)
            costs.working[members] += 24 * bank.n_profiles + 8 * len(bank.tables) + given
            costs.steps.add(bank.variables[0])
        for bucket in self._buckets(evidence, self._network.size):
            cells = bucket.true_sizes * bucket.n_states
            entries = cells * bucket.n_pieces
            costs.kept[bucket.cases] += 4 * entries + 4 * cells + 8 * bucket.true_sizes + 32
            routing = bucket.n_pieces * (4 * len(bucket.scope) + 32)
            costs.working[bucket.cases] += 8 * cells + 24 * bucket.true_sizes + routing
            largest_step[bucket.cases] = np.maximum(largest_step[bucket.cases], entries)
            costs.steps.add(bucket.variable)
        costs.kept += 2 * largest_step
        costs.working += 32 * largest_step
        return costs

    def widest_bucket(self, case: Cases) -> tuple[list[int], float]:
        """Give the variables and the number of cells of the largest step of a single case."""
        evidence = self._enter(case)
        steps = [(bank.variables, float(bank.n_profiles)) for bank, _, _ in evidence.banked]
        for bucket in self._buckets(evidence, 0):
            scope = [
                v for v, present in zip(bucket.scope, bucket.present, strict=True) if present[0]
            ]
            steps.append(([bucket.variable, *scope], bucket.true_sizes[0] * bucket.n_states))
        return max(steps, key=lambda step: step[1], default=([], 0.0))

    def plan(self, cases: Cases) -> Plan:
        network, evidence = self._network, self._enter(cases)
        findings = [vectors.ravel() for _, _, vectors in _uncertain_findings(cases)]
        buckets = list(self._buckets(evidence, network.size))
        size = buckets[-1].span.stop if buckets else network.size
        ones = np.ones(max((b.n_states * (b.sizes @ b.n_pieces) for b in buckets), default=0))
        steps: list[Step] = []
        roots, root_cases = [np.zeros(0, dtype=int)], [np.zeros(0, dtype=int)]
        for bucket in buckets:
            steps.append(bucket.step(ones))
            finished = ~bucket.present.any(axis=0)
            roots.append(bucket.message.offsets[finished])
            root_cases.append(bucket.cases[finished])
        constants = np.zeros(len(cases))
        for bank, members, relevant in evidence.banked:
            message = slice(size, size := size + len(members))
            steps.append(bank.step(network, members, cases.codes[:, members], relevant, message))
            roots.append(np.arange(message.start, message.stop))
            root_cases.append(members)
            # A variable whose table was left out is summed over all the same.
            constants[members] -= np.log(network.cards[bank.variables]) @ ~relevant[bank.variables]
        join = np.concatenate
        return Plan(
            steps,
            size,
            join([[], *findings]),
            cases.weights,
            join(roots),
            join(root_cases),
            constants,
        )

    def _enter(self, cases: Cases) -> _Evidence:
        relevant = relevant_nodes(self._network, cases, self._targets)
        evidence = _Evidence(cases, relevant, [])
        for bank in self._banks:
            (members,) = bank.closed_cases(self._network, cases.codes, relevant).nonzero()
            if len(members):
                evidence.banked.append((bank, members, relevant.take(members, axis=1)))
        for bank, members, _ in evidence.banked:
            relevant[np.ix_(np.array(bank.tables), members)] = False
        return evidence

    def _buckets(self, evidence: _Evidence, start: int) -> Iterator[Bucket]:
        """Route tables, findings and messages to the bucket of their first unobserved variable."""
        waiting: dict[int, list[Pieces]] = defaultdict(list)

        def route(pieces: Pieces) -> None:
            for part in pieces.by_first_variable():
                waiting[part.variables[0]].append(part)

        for table in np.flatnonzero(self._tables & evidence.relevant.any(axis=1)):
            route(self._sliced(int(table), evidence))
        for node, members, vectors in _uncertain_findings(evidence.cases):
            sizes = np.full(len(members), vectors.shape[1])
            offsets = np.arange(start, start := start + vectors.size, vectors.shape[1])
            route(Pieces(members, [node], np.ones((1, len(members)), "i4"), offsets, sizes=sizes))
        for variable in self._order:
            if variable in waiting:
                bucket = Bucket(waiting.pop(variable), self._network.cards, self._rank, start)
                start = bucket.span.stop
                route(bucket.message)
                yield bucket

    def _sliced(self, table: int, evidence: _Evidence) -> Pieces:
        """Slice a table at the findings of each case that counts for it."""
        network = self._network
        axes = np.argsort(self._rank[list(network.scopes[table])])
        scope = [network.scopes[table][axis] for axis in axes]
        strides = np.array(network.strides(table), dtype=np.int32)[axes, None]
        codes = evidence.cases.codes[scope]
        (members,) = (evidence.relevant[table] & (codes.min(axis=0) < 0)).nonzero()
        codes = codes.take(members, axis=1)
        offsets = network.offsets[table] + (np.maximum(codes, 0) * strides).sum(axis=0)
        return Pieces(members, scope, (codes < 0) * strides, offsets, table=network.span(table))


def _uncertain_findings(cases: Cases) -> Iterator[tuple[int, Array, Array]]:
    """Yield each node with likelihood findings, the cases that have one, and its logarithms."""
    for node, vectors in cases.log_findings.items():
        (members,) = (cases.codes[node] <= FIRST_UNCERTAIN).nonzero()
        yield node, members, vectors[FIRST_UNCERTAIN - cases.codes[node, members]]
