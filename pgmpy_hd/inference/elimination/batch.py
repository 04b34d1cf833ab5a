"""Bucket elimination (Dechter 1999) of what many cases leave unobserved.

It covers a table only in the cases where that has an unobserved variable: the rest is in `observed`.
A table with such a case is *unsettled*. Log-likelihoods, counts and scores are those of this part alone.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Literal, TypeVar

import numpy as np
from scipy import sparse

from pgmpy_hd.arrays import Array, slabs, weighted_log_sum
from pgmpy_hd.cases.coded import Cases
from pgmpy_hd.errors import listed
from pgmpy_hd.inference.budget import (
    MAX_WORK_BYTES,
    RAISE_LIMIT,
    Plans,
    chunks_of,
    even_runs,
    in_threads,
)
from pgmpy_hd.inference.elimination.factors import Factors
from pgmpy_hd.inference.elimination.gates import check_can_maximize
from pgmpy_hd.inference.elimination.missing import add_missing_information
from pgmpy_hd.inference.elimination.observed import unsettled_nodes
from pgmpy_hd.inference.elimination.plan import Plan, SumProduct
from pgmpy_hd.inference.elimination.planner import Costs, Planner
from pgmpy_hd.inference.elimination.windows import Windows
from pgmpy_hd.inference.engine import CaseTooLargeError, EngineOptions, Jacobian
from pgmpy_hd.inference.louis import Gradients
from pgmpy_hd.inference.semirings import SUM, Semiring
from pgmpy_hd.networks.flat import FlatNetwork

Result = TypeVar("Result")
# What a pass is for. "sums" may take every shortcut; "states" (draws, and finding zeros) takes no
# `GateProduct`.
Purpose = Literal["sums", "states"]

_MAX_CASE_BYTES = 2**33  # keeps the indices of a step within 32 bits


class Elimination:
    """Plans when first asked, and replays that for each new set of log tables.

    ``targets`` are relevant in every case. Cases that agree on all that bears on the unsettled tables
    are merged, unless each needs a draw of its own. Results for an impossible case mean nothing.
    """

    def __init__(
        self,
        network: FlatNetwork,
        cases: Cases,
        options: EngineOptions,
        targets: Sequence[int] = (),
        merge: bool = True,
    ) -> None:
        self._network, self._cases, self._options = network, cases, options
        self._targets, self._merge, self._windows = targets, merge, Windows(network)
        self._plans: dict[Purpose, Plans[Plan]] = {}
        self.unsettled = unsettled_nodes(network, cases, targets)

    def log_likelihoods(self, log_tables: Array, keep: bool = True) -> Array:
        """Give each case's. Without ``keep``, no plan is kept for another pass."""
        parts = list(self._map(lambda p, _: SumProduct(p, log_tables).log_likelihoods, keep=keep))
        return np.concatenate(parts)[self._distinct[1]] if parts else np.zeros(len(self._cases))

    def expect(
        self,
        log_tables: Array,
        semiring: Semiring = SUM,
        weights: Array | None = None,
        purpose: Purpose = "sums",
    ) -> tuple[float, Array]:
        """Give the weighted log-likelihood and the counts, under the cases' own or other ``weights``."""
        merged, drawn = self._merged_weights(weights), semiring.is_random

        def work(plan: Plan, chunk: slice) -> tuple[float, Array | slice, Array]:
            forward = SumProduct(plan, log_tables, semiring)
            counts = forward.counts(merged[chunk])[: self._windows.network.size].copy()
            cells = slice(None) if plan.cells is None else plan.cells
            return weighted_log_sum(merged[chunk], forward.log_likelihoods), cells, counts

        total, counts = 0.0, np.zeros(len(log_tables))
        for part, cells, own in self._map(work, "states" if drawn else purpose, threads=not drawn):
            total += part
            counts[cells] += own
        return total, counts

    def beliefs(
        self, log_tables: Array, nodes: Sequence[int], among: Mapping[int, Array] | None = None
    ) -> list[Array]:
        """Give (cases, states) for each node; zeros where it has no finding and is not relevant.

        ``among`` has each node's own cases, if not all are wanted.
        """
        wanted = {node: slice(None) if among is None else among[node] for node in nodes}
        codes = {node: self._cases.of_node(node)[own] for node, own in wanted.items()}
        hidden = {n: list[tuple[Array, Array]]() for n in nodes if codes[n].min(initial=0) < 0}

        def work(plan: Plan, chunk: slice) -> list[tuple[int, Array, Array]]:
            parts = SumProduct(plan, log_tables).beliefs()
            return [(n, chunk.start + cases, own) for n, cases, own in parts if n in hidden]

        for node, cases, own in chain.from_iterable(self._map(work, keep=False) if hidden else ()):
            hidden[node].append((cases, own))
        beliefs, rows = {}, np.zeros(len(self._cases), dtype=int)  # by merged case
        for node in wanted:
            # A node's rows: one of zeros, one for each sure finding, and those just computed.
            parts, n_states = hidden.pop(node, []), self._network.cards[node]
            chosen = 1 + np.maximum(codes[node], -1, dtype=int)
            if parts:
                cases = np.concatenate([cases for cases, _ in parts])
                rows[cases] = 1 + n_states + np.arange(len(cases))
                chosen += rows.take(self._distinct[1][wanted[node]])
                rows[cases] = 0
            sure = np.eye(1 + n_states, n_states, -1)
            beliefs[node] = np.vstack([sure, *(part for _, part in parts)]).take(chosen, axis=0)
        return [beliefs[node] for node in nodes]

    def completions(self, log_tables: Array, semiring: Semiring) -> Array:
        """Give the relevant nodes' most probable joint states, or one joint draw: (nodes, cases)."""
        codes, drawn = self._cases.codes, semiring.is_random
        if not drawn:
            check_can_maximize(self._network, self._cases)

        def work(plan: Plan, chunk: slice) -> Array:
            states = np.zeros((len(codes), len(plan.constants)), codes.dtype)
            for variable, cases, chosen in SumProduct(plan, log_tables, semiring).beliefs():
                if variable < len(states):
                    states[variable, cases] = chosen.argmax(axis=1)
            return states

        parts = list(self._map(work, "states" if drawn else "sums", keep=False, threads=not drawn))
        return np.where(codes < 0, np.hstack(parts)[:, self._distinct[1]] if parts else 0, codes)

    def scores(self, log_tables: Array, jacobian: Jacobian) -> Array:
        """Give each case's counts times the Jacobian: (cases, coordinates)."""
        scores, width = np.zeros((len(self._cases), jacobian.shape[1])), jacobian.shape[1]

        def work(plan: Plan, chunk: slice) -> None:
            for cases, columns, parts in SumProduct(plan, log_tables).scores(plan.read(jacobian)):
                np.add.at(scores.reshape(-1), firsts[chunk][cases] * width + columns, parts)

        if self.unsettled.any():
            firsts = np.unique(places := self._distinct[1], return_index=True)[1]
            list(self._map(work))
            for run in slabs(len(scores), 1 + width) if len(firsts) < len(scores) else ():
                scores[run] = scores[firsts[places[run]]]
        return scores

    def case_counts(self, log_tables: Array) -> sparse.csr_array:
        """Give each case's own expected counts: (cases, cells)."""
        identity = sparse.eye_array(len(log_tables), format="csr")

        def work(plan: Plan, chunk: slice) -> sparse.csr_array:
            parts = zip(*SumProduct(plan, log_tables).scores(plan.read(identity)), strict=True)
            cases, cells, counts = map(np.concatenate, parts)
            return sparse.csr_array(
                (counts, (cases, cells)), (len(plan.constants), len(log_tables))
            )

        parts, shape = list(self._map(work)), (len(self._cases), len(log_tables))
        return sparse.vstack(parts, "csr")[self._distinct[1]] if parts else sparse.csr_array(shape)

    def add_covariance(
        self,
        log_tables: Array,
        jacobian: Jacobian,
        covariance: Array,
        on_part: Callable[[], object],
        weights: Array | None = None,
    ) -> None:
        """Add Cov[complete-data score | findings], or raise an `OverBudgetError`; see `louis`."""
        merged = self._merged_weights(weights)

        def work(plan: Plan, chunk: slice) -> None:
            known = Gradients(plan.read(jacobian), plan.size, self._options.memory_limit)
            add_missing_information(plan, log_tables, merged[chunk], known, covariance)

        for _ in self._map(work, threads=False):
            on_part()

    @cached_property
    def _distinct(self) -> tuple[Cases, Array]:
        """The merged cases, and each case's place among them."""
        if not self._merge:
            return self._cases, np.arange(len(self._cases))
        scopes = (self._network.scopes[node] for node in np.flatnonzero(self.unsettled))
        return self._cases.merged(sorted(set().union(*scopes)))

    def _merged_weights(self, weights: Array | None = None) -> Array:
        """Give the weights of the merged cases; none if there is nothing to eliminate."""
        if not self.unsettled.any():
            return np.zeros(0)
        distinct, places = self._distinct
        return distinct.weights if weights is None else np.bincount(places, weights)

    def _shown_gates(self) -> list[int]:
        """List those that every case shows with all their parents, and whose product so needs no chain."""
        network, cases = self._network, self._cases
        counts = cases.n_observed() if network.gates else np.zeros(0)
        return [g for g in network.gates if counts[[*network.scopes[g]]].min() == len(cases)]

    def _map(
        self,
        work: Callable[[Plan, slice], Result],
        purpose: Purpose = "sums",
        keep: bool = True,
        threads: bool = True,
    ) -> Iterator[Result]:
        """Yield ``work`` of each chunk's plan, and of its place among the merged cases."""
        if not self.unsettled.any():
            return iter(())
        purpose = purpose if self._network.gates else "sums"  # then one plan serves both
        if purpose not in self._plans:
            self._plans[purpose] = self._new_plans(purpose)
        return self._plans[purpose].map(work, keep, threads)

    def _new_plans(self, purpose: Purpose) -> Plans[Plan]:
        by_products, limit = purpose == "sums", self._options.memory_limit
        factors = Factors(self._windows.network, self._shown_gates() if by_products else ())
        cases = factors.extended(self._distinct[0])
        planner = Planner(factors, cases, self.unsettled, self._targets, by_products)
        # Pricing routes the factors too, so it goes by runs of cases.
        runs = even_runs(planner.pricing_bytes(cases), size := min(limit, MAX_WORK_BYTES))
        n_threads = int(min(self._options.n_jobs, limit // size))
        # Few cases are one run and one chunk, and are routed only once.
        routed = [planner.route(cases)] if len(runs) == 1 else []

        def price(run: slice) -> Costs:
            return planner.costs(routed[0] if routed else planner.route(cases.take(run)))

        costs = list(in_threads(price, runs, n_threads))
        kept = np.concatenate([part.kept for part in costs])
        peak = kept + np.concatenate([part.working for part in costs])
        if peak[case := int(peak.argmax())] > (allowed := min(limit, _MAX_CASE_BYTES)):
            alone = planner.route(cases.take(slice(case, case + 1)))
            nodes, n_cells = planner.widest(alone)
            raise CaseTooLargeError(
                f"The case in {cases.name(case)} needs about {peak[case]:.3g} bytes, but "
                f"the memory limit allows {allowed:.3g}. Its unobserved nodes "
                f"{listed((self._network.nodes[v] for v in nodes), 30)} form a table of "
                f"{n_cells:.3g} cells. Leave the case out, simplify the network there, or",
                RAISE_LIMIT,
            )
        efficient = max(part.efficient for part in costs)
        chunks = chunks_of(kept, peak, efficient, limit, self._windows.most_cases)
        if len(chunks) > 1 or self._windows.most_cases:
            routed.clear()

        def plan(run: slice) -> Plan:
            if routed:
                return planner.plan(routed.pop())
            own, cells = self._windows.of_chunk(cases.take(run))
            return replace(planner.plan(planner.route(own)), cells=cells)

        return Plans(chunks, self._options, plan, Plan.packed)
