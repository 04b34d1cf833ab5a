"""The sum-product algorithm on a planned elimination, and its way back (Darwiche 2003).

A plan works on one vector of logarithms, its *values*: the network's tables, those derived for noisy
gates (see `gates`), the cases' likelihood findings, and then the message of each step. A step adds up
entries of that vector into cells (see `semirings`), and eliminates their states to get its message:

    cells = A values,        message[e] = log sum over s of exp(cells[s, e]),

where A holds zeros and ones. A case's log-likelihood is the sum of its *roots*, the entries that have
no variable left. The way back is the gradient of that: each root starts with its case's weight, each
step shares its message's counts among its cells, and A' adds those to the entries that fed them.
What arrives at the tables is the expected counts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import Cases
from pgmpy_hd.cases.masks import Mask
from pgmpy_hd.inference.budget import Packed, as_gaps
from pgmpy_hd.inference.engine import Jacobian
from pgmpy_hd.inference.louis import Gradients
from pgmpy_hd.inference.semirings import SUM, Posterior, Semiring

FLOAT, INDEX = 8, 8  # bytes; a sparse matrix has indices of half that size
BYTES_PER_STEP = 2**22  # of a chunk: enough to hide Python's overhead, little enough for the cache
BYTES_PER_TABLE = 2**16  # likewise for slicing a table, which every chunk does anew
_BYTES_PER_PACKED_STEP = 2000  # its Python objects, as tracemalloc counts them

# Cases, coordinates and numbers, of one length: the score of that case gains that number there.
ScoreParts = tuple[Array, Array, Array]


class Step(Protocol):
    """Eliminates some variables from many cases at once. Counts have the shape of its cells."""

    cases: Array  # by position in the chunk
    message: slice  # of the vector

    def forward(self, values: Array, semiring: Semiring) -> Posterior:
        """Write the message into the values."""

    def backward(self, counts: Array, totals: Array) -> None:
        """Add each cell's count to the totals of the entries that fed it."""

    def beliefs(self, counts: Array) -> dict[int, Array]:
        """Sum the counts to the shape (cases, states), for each variable that it eliminates."""

    def scores(self, counts: Array, jacobian: sparse.csr_array) -> Iterator[ScoreParts]:
        """Yield, case by case, its counts on the tables times their Jacobian."""

    def gradients(
        self, known: Gradients, chances: Array, totals: Array, covariance: Array | None
    ) -> None:
        """Keep its message's gradients, and add its term to any ``covariance``; see `louis`.

        chances[s, e] = P(s | e, findings), and totals[e] is the count of the message's entry e.
        """

    def packed(self) -> Packed["Step"]: ...


class Claim(NamedTuple):
    """The cases of a chunk that a `Shortcut` takes."""

    chunk: Cases
    cases: Array  # by position in the chunk
    relevant: Mask  # in those cases: which of its tables count; see `observed`


class Shortcut(Protocol):
    """Eliminates some tables in place of `sliced`, where that is cheaper: a `Bank` or `GateProduct`."""

    tables: list[int]
    widest: list[int]  # the variables of its largest step
    overhead: int  # the bytes of a chunk on which Python's time for this no longer shows

    def takes(self, chunk: Cases, relevant: Mask) -> Array:
        """Mark those cases."""

    def bytes(self, claim: Claim) -> tuple[Array, Array]:
        """Give, by case, what its steps keep, and what they work with on top of that."""

    def steps(self, claim: Claim, start: int) -> Iterator[Step]:
        """Yield its steps, with their messages from ``start`` on. The last has a root for each case."""

    def constants(self, claim: Claim) -> Array | float:
        """Give what must be added to those roots."""


@dataclass
class Plan:
    """The steps that eliminate every unobserved variable from one chunk of cases."""

    shared: Sequence[Step]  # those that derive tables, for all cases alike
    steps: Sequence[Step]
    size: int  # of the vector
    findings: slice  # of the vector
    log_findings: Array
    roots: Array  # as positions in the vector
    root_cases: Array  # by root: its case
    constants: Array  # by case: to be added to its roots
    cells: Array | None = None  # of the network that its tables are, unless all; see `windows`

    def read(self, jacobian: Jacobian) -> sparse.csr_array:
        """Give the rows for its own tables."""
        return jacobian.tocsr() if self.cells is None else jacobian[self.cells]

    def packed(self) -> Packed["Plan"]:
        steps = [step.packed() for step in self.steps]
        roots, cases = as_gaps(self.roots), as_gaps(self.root_cases)
        rest = replace(self, steps=[], roots=np.zeros(0), root_cases=np.zeros(0))

        def unpack() -> Plan:
            whole = [step.unpack() for step in steps]
            return replace(rest, steps=whole, roots=roots.unpack(), root_cases=cases.unpack())

        nbytes = roots.nbytes + cases.nbytes + sum(s.nbytes + _BYTES_PER_PACKED_STEP for s in steps)
        nbytes += 0 if self.cells is None else self.cells.nbytes
        return Packed(unpack, nbytes + self.log_findings.nbytes + self.constants.nbytes)


class SumProduct:
    """The forward pass over a plan. One other method may then go back, once."""

    def __init__(self, plan: Plan, log_tables: Array, semiring: Semiring = SUM) -> None:
        self._plan, self._semiring, self._steps = plan, semiring, [*plan.shared, *plan.steps]
        log_tables = log_tables if plan.cells is None else log_tables[plan.cells]
        values = np.empty(plan.size)
        values[: len(log_tables)], values[plan.findings] = log_tables, plan.log_findings
        self._posteriors = [step.forward(values, semiring) for step in self._steps]
        by_case = np.bincount(plan.root_cases, values[plan.roots], len(plan.constants))
        self.log_likelihoods = plan.constants + by_case

    def counts(self, weights: Array | None = None) -> Array:
        """Give the counts of all entries of the vector."""
        totals = self._at_roots(weights)
        for _ in self._backward(totals):
            pass
        return totals

    def beliefs(self) -> Iterator[tuple[int, Array, Array]]:
        """Yield a variable, cases in which it is unobserved, and its beliefs: (cases, states)."""
        for step, counts in self._backward(self._at_roots()):
            for variable, beliefs in step.beliefs(counts).items():
                yield variable, step.cases, beliefs

    def scores(self, jacobian: sparse.csr_array) -> Iterator[ScoreParts]:
        """Yield each case's own counts times the Jacobian, which is its score (Fisher's identity)."""
        plan = self._plan
        if plan.shared:
            known = Gradients(jacobian, plan.findings.start, np.inf)
            for step, (unnormalized, sums) in zip(plan.shared, self._posteriors, strict=False):
                step.gradients(known, unnormalized / sums, np.zeros(len(sums)), None)
            jacobian = known.of(np.arange(plan.findings.start))
        (on_tables,) = (plan.roots < jacobian.shape[0]).nonzero()
        parts = jacobian[plan.roots[on_tables]].tocoo()
        yield plan.root_cases[on_tables][parts.row], parts.col, parts.data
        for step, counts in self._backward(self._at_roots()):
            yield from step.scores(counts, jacobian) if len(step.cases) else ()

    def chances(self) -> list[Array]:
        """Give P(state | entry, findings) for each step. This does not go back."""
        return [unnormalized / sums for unnormalized, sums in self._posteriors]

    def _at_roots(self, weights: Array | None = None) -> Array:
        plan, totals = self._plan, np.zeros(self._plan.size)
        own = 1.0 if weights is None else weights.take(plan.root_cases)
        if plan.shared:  # only an entry of a derived table can be the root of several cases
            np.add.at(totals, plan.roots, own)
        else:
            totals[plan.roots] = own  # which does not hold the GIL
        return totals

    def _backward(self, totals: Array) -> Iterator[tuple[Step, Array]]:
        for step in reversed(self._steps):
            counts = self._semiring.share(totals[step.message], self._posteriors.pop())
            step.backward(counts, totals)
            yield step, counts
