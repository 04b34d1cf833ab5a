"""The E-step for sequences (Baum et al. 1970), on this machine.

Tables give slice potentials (`potentials`). Their product along each sequence gives its likelihood and
the counts of the potentials' entries (`chain`). Those, as the weights of static cases, give the counts
of the tables, which are in the layout of the two-slice template.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from pgmpy_hd.arrays import IMPOSSIBLE, Array, weighted_log_sum
from pgmpy_hd.cases.coded import MISSING, Cases
from pgmpy_hd.cases.coding import Coercions
from pgmpy_hd.cases.fingerprint import Fingerprint
from pgmpy_hd.errors import InputError, listed
from pgmpy_hd.inference.budget import RAISE_LIMIT, Chunk, Plans, work_bytes
from pgmpy_hd.inference.elimination.observed import observed_counts, unsettled_nodes
from pgmpy_hd.inference.engine import (
    Blockage,
    CaseTooLargeError,
    Engine,
    EngineOptions,
    Jacobian,
    Tally,
    check_whole_weights,
)
from pgmpy_hd.inference.gram import add_gram
from pgmpy_hd.inference.louis import covariance_within_budget
from pgmpy_hd.inference.semirings import SUM, Semiring, sum_or_sample
from pgmpy_hd.inference.zeros import find_blockage
from pgmpy_hd.sequences.chain import Chain
from pgmpy_hd.sequences.coded import Sequences
from pgmpy_hd.sequences.louis import Paths
from pgmpy_hd.sequences.potentials import Patterns, Potentials, SliceNetwork
from pgmpy_hd.sequences.template import checked_pair

# Up to here, finite differences of the gradient are as quick as Louis's identity: an E-step multiplies
# equal runs of slices only once, and Louis's pass cannot.
_FEW_COORDINATES = 50


class _Plan(NamedTuple):
    """What a chunk of sequences keeps from one E-step to the next."""

    potentials: Potentials
    chain: Chain
    numbers: Array  # of each slice's potential
    lengths: Array
    memory_limit: float

    def expect(
        self, log_tables: Array, weights: Array, semiring: Semiring = SUM
    ) -> tuple[Array, Array]:
        """Give each sequence's log-likelihood, and the counts of the potentials' entries."""
        return self.chain.expect(self.potentials.logs(log_tables), weights, semiring)

    def paths(self, log_tables: Array) -> Paths:
        return Paths(self.potentials.logs(log_tables), self.numbers, self.lengths)


class SequenceEngine:
    """An `Engine` whose cases are whole sequences, and the `Suspects` of `zeros`."""

    noun = "sequence"

    def __init__(
        self,
        layout: SliceNetwork,
        sequences: Sequences,
        options: EngineOptions,
        coercions: Coercions | None = None,
    ) -> None:
        self._layout, self._sequences = layout, sequences
        self._options, self._coercions = options, coercions
        self.network, self.weights = layout.template, sequences.weights

    @cached_property
    def tally(self) -> Tally:
        slices, names = self._sequences.slices, self._layout.names
        states = {name: self.network.states[name, 0] for name in names}
        rows = [names.index(name) for name, _ in map(checked_pair, self.network.nodes)]
        modelled = np.setdiff1d(rows, np.take(rows, self.network.covariates))
        given = {names[rows[node]]: () for node in self.network.covariates}
        of_labels = partial(Fingerprint.of_sequences, slices, self._sequences.lengths)
        fingerprint = of_labels(states)
        return Tally(
            len(self.weights),
            float(self.weights.sum()),
            float(slices.weights @ (slices.codes != MISSING)[modelled].any(axis=0)),
            slices.has_finding()[rows],
            slices.n_observed()[rows] / max(1, len(slices)),
            self._coercions or Coercions(),
            fingerprint,
            (of_labels(states | given) if given else fingerprint).sums,
        )

    @cached_property
    def _patterns(self) -> Patterns:
        return Patterns(self._layout, self._sequences, self._layout.outgoing(self._sequences))

    @cached_property
    def _plans(self) -> Plans[_Plan]:
        limit, lengths = self._options.memory_limit, self._sequences.lengths
        parts = {
            run.start: (run, own)
            for run, own in within_budget(self._sequences, self._patterns, limit)
        }
        chunks = [Chunk(run, own.nbytes, own.nbytes) for run, own in parts.values()]
        # What a chunk may use for its pairs, and likewise for the elimination within its slices.
        options = replace(self._options, memory_limit=limit / 2)
        if len(chunks) > 1:
            options = replace(
                options, memory_limit=max(limit / 4, *(c.peak for c in chunks)), n_jobs=1
            )

        def plan(run: slice) -> _Plan:
            patterns, budget = parts[run.start][1], options.memory_limit
            chain = Chain(patterns.numbers, lengths[run], budget)
            return _Plan(
                Potentials(patterns, options), chain, patterns.numbers, lengths[run], budget
            )

        return Plans(chunks, self._options, plan)

    def unsettled(self) -> Array:
        return unsettled_nodes(self._layout.network, self._patterns.cases)[
            : len(self.network.nodes)
        ]

    def observed_counts(self) -> Array:
        return observed_counts(self._layout.network, self._patterns.cases)[: self.network.size]

    def expect(
        self, log_tables: Array, rng: np.random.Generator | None = None
    ) -> tuple[float, Array]:
        semiring = sum_or_sample(rng)

        def work(plan: _Plan, run: slice) -> tuple[float, Array]:
            logs, by_entry = plan.expect(log_tables, self.weights[run], semiring)
            counts = plan.potentials.counts(log_tables, by_entry, semiring)
            return weighted_log_sum(self.weights[run], logs), counts

        total, counts = 0.0, np.zeros(len(log_tables))
        for part, own in self._plans.map(work, threads=not semiring.is_random):
            total += part
            counts += own
        return total + self._sequences.slices.log_scale, counts

    def log_likelihoods(self, log_tables: Array) -> Array:
        parts = self._plans.map(
            lambda plan, _: plan.expect(log_tables, np.ones(len(plan.lengths)))[0]
        )
        logs = np.concatenate(list(parts)) + self._sequences.log_scales
        return np.where(logs < IMPOSSIBLE, -np.inf, logs)

    def case_scores(self, log_tables: Array, jacobian: Jacobian) -> Array:
        scores = np.zeros((len(self.weights), jacobian.shape[1]))

        def work(plan: _Plan, run: slice) -> None:
            plan.paths(log_tables).add_means(
                plan.potentials.entry_counts(log_tables), jacobian.tocsr(), scores[run]
            )

        list(self._plans.map(work))
        return scores

    def missing_information(
        self, log_tables: Array, jacobian: Jacobian, on_part: Callable[[], object]
    ) -> Array | None:
        def add(covariance: Array) -> None:
            def work(plan: _Plan, run: slice) -> None:
                weights, potentials = self.weights[run], plan.potentials
                by_entry = plan.expect(log_tables, weights)[1]
                scores = potentials.entry_counts(log_tables) @ jacobian.tocsr()
                paths = plan.paths(log_tables)
                paths.add_across_slices(scores, weights, covariance, plan.memory_limit, on_part)
                add_gram(covariance, scores, by_entry.ravel())
                potentials.add_covariance(log_tables, jacobian.tocsr(), by_entry, covariance)

            list(self._plans.map(work, threads=False))

        size = jacobian.shape[1]
        return covariance_within_budget(add, size) if size > _FEW_COORDINATES else None

    def blockage(self, log_tables: Array, openable: Array) -> Blockage:
        return find_blockage(self, log_tables, openable)

    def among(self, cases: Array) -> "SequenceEngine":
        return self._of(self._sequences.take(cases))

    def first_failure(self, log_tables: Array) -> tuple[str, "SequenceEngine"]:
        """Find, by bisection, the first slice that cannot follow those before it."""

        def up_to(time: int) -> SequenceEngine:
            return self._of(Sequences(slices.take(slice(time + 1)), np.array([time + 1])))

        slices = self._sequences.slices
        times = range(len(slices))
        time = bisect_left(
            times, 1, key=lambda t: up_to(t).log_likelihoods(log_tables)[0] == -np.inf
        )
        return self._sequences.name(0, time), up_to(time)

    def counts(self, log_tables: Array) -> Array:
        return self.expect(log_tables)[1]

    def _of(self, sequences: Sequences) -> "SequenceEngine":
        slices = sequences.slices.weighted(np.ones(len(sequences.slices)))
        return SequenceEngine(self._layout, replace(sequences, slices=slices), self._options)

    def unplanned(self) -> Engine:
        return SequenceEngine(self._layout, self._sequences, self._options, self._coercions)

    def local_cases(self) -> Cases:
        raise InputError("It needs independent cases, and this fit was to sequences.")

    def check_can_draw(self) -> None:
        check_whole_weights(self._sequences.slices)


def within_budget(
    sequences: Sequences, patterns: Patterns, limit: float, always: bool = False, first: int = 0
) -> Iterator[tuple[slice, Patterns]]:
    """Halve the sequences until each run fits, and yield it with its patterns.

    Patterns are shared, so the bytes do not add up sequence by sequence. ``always`` is for `outgoing`.
    """
    if len(sequences) > 1 and patterns.nbytes > work_bytes(limit) / 2:
        for positions in np.array_split(np.arange(len(sequences)), 2):
            half, layout = sequences.take(positions), patterns.layout
            own = Patterns(layout, half, layout.outgoing(half, always))
            yield from within_budget(half, own, limit, always, first + positions[0])
    elif patterns.nbytes <= limit:
        yield slice(first, first + len(sequences)), patterns
    else:
        raise CaseTooLargeError(
            f"The {len(sequences.slices):,} slices of {sequences.name(0)} need about "
            f"{patterns.nbytes:.3g} bytes, but the memory limit allows {limit:.3g}. The "
            f"unobserved nodes [{listed(patterns.widest, 30)}] have {patterns.shape[1]:,} "
            "joint states between slices. Link fewer hidden states, or",
            RAISE_LIMIT,
        )
