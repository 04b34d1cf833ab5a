"""The memory budget: cases go by chunks, whose plans are kept, packed or made anew.

A chunk's *plan* is the index arrays of its E-step, which depend on the findings but not on the tables.
A quarter of ``memory_limit`` is for the chunks at work, or more if they would be tiny, and the rest for
plans that await the next pass.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from pgmpy_hd.arrays import Array, keep_in_heap
from pgmpy_hd.errors import Advice
from pgmpy_hd.inference.engine import MEMORY_LIMIT, EngineOptions

Plan = TypeVar("Plan")
Part = TypeVar("Part")
Result = TypeVar("Result")

RAISE_LIMIT = Advice("raise memory_limit.", "raise --memory-limit.")
_WORK_SHARE = 1 / 4
MAX_WORK_BYTES = MEMORY_LIMIT * _WORK_SHARE  # chunks do not grow with a limit above the default
_MOST = 0.9  # of the limit: what a chunk and the waiting plans may take together
_PACKING_GAIN = 3  # times fewer bytes, to be safe: the standard networks give four to five
_HOPELESS = 5  # times the limit: plans that would not fit even when packed
_TINY = 12  # times below the efficient size, Python's overhead is a third of a pass
_SLACK = 1.02  # cuts fall between cases, so exactly even runs would leave a small one over


class Chunk(NamedTuple):
    """A run of cases, with the bytes of its plan."""

    cases: slice
    kept: float  # while the plan waits
    peak: float  # while it is built or runs


class Packed(NamedTuple, Generic[Plan]):
    """Something that waits in few bytes. Unpacking it is far quicker than planning again."""

    unpack: Callable[[], Plan]
    nbytes: int


class Plans(Generic[Plan]):
    """The plans of all chunks. The chunks do not depend on the threads, so neither do the results."""

    def __init__(
        self,
        chunks: Sequence[Chunk],
        options: EngineOptions,
        make: Callable[[slice], Plan],
        pack: Callable[[Plan], Packed[Plan]] | None = None,
    ) -> None:
        self.chunks, self._make, self._pack = chunks, make, pack
        kept, peak = np.array([c.kept for c in chunks]), max(chunk.peak for chunk in chunks)
        keep_in_heap(peak)
        for_work = max(options.memory_limit * _WORK_SHARE, peak)
        self._n_threads = min(options.n_jobs, len(chunks), int(for_work // peak))
        room, so_far = options.memory_limit - for_work, np.cumsum(kept)
        # The first plans stay as they are, for as long as that leaves room to pack the others.
        packed_rest = (so_far[-1] - so_far) / _PACKING_GAIN if pack else 0
        self._stays_whole = (so_far + packed_rest <= room) | (len(chunks) == 1)
        self._room_to_pack = room - kept[self._stays_whole].sum()
        self._waiting: dict[int, Callable[[], Plan]] = {}
        self._packed_bytes: list[int] = []  # threads can append to a list without a lock

    def map(
        self, work: Callable[[Plan, slice], Result], keep: bool = True, threads: bool = True
    ) -> Iterator[Result]:
        """Yield ``work`` of each chunk's plan and cases, in order.

        Draws must take no ``threads``, as their order would vary.
        """

        def run(number: int) -> Result:
            return work(self._plan(number, keep), self.chunks[number].cases)

        return in_threads(run, range(len(self.chunks)), self._n_threads if threads else 1)

    def _plan(self, number: int, keep: bool) -> Plan:
        if number in self._waiting:
            return self._waiting[number]()
        plan = self._make(self.chunks[number].cases)
        if keep and self._stays_whole[number]:
            self._waiting[number] = lambda: plan
        elif keep and self._pack and sum(self._packed_bytes) < self._room_to_pack:
            unpack, nbytes = self._pack(plan)
            self._packed_bytes.append(nbytes)
            if sum(self._packed_bytes) <= self._room_to_pack:
                self._waiting[number] = unpack
        return plan


def in_threads(work: Callable[[Part], Result], parts: Sequence[Part], n: int) -> Iterator[Result]:
    """Yield ``work`` of each part, in order, from at most ``n`` threads."""
    if min(n, len(parts)) > 1:
        with ThreadPoolExecutor(n) as pool:
            yield from pool.map(work, parts)
    else:
        yield from map(work, parts)


def work_bytes(memory_limit: float) -> float:
    """Give the most that a chunk of several cases may take."""
    return min(memory_limit * _WORK_SHARE, MAX_WORK_BYTES)


def chunks_of(
    kept: Array, peak: Array, efficient: float, memory_limit: float, most_cases: int | None = None
) -> list[Chunk]:
    """Cut cases into chunks of at most ``efficient`` bytes, past which a larger one is no quicker.

    ``kept`` and ``peak`` are each case's bytes, as in `Chunk`.
    Two chunks fit at once, for two threads, unless packed plans would then be too small to pay.
    A chunk whose time would be mostly Python's takes all the bytes that waiting plans do not need.
    """
    size, waiting = min(memory_limit * _WORK_SHARE / 2, efficient), kept.sum()
    if waiting > memory_limit * (1 - _WORK_SHARE):
        size = max(size, min(memory_limit * _WORK_SHARE, efficient / _PACKING_GAIN))
        # If most plans are made anew anyway, few large ones are quicker than keeping some.
        waiting = 0 if waiting > memory_limit * _HOPELESS else waiting / _PACKING_GAIN
    size = max(size, min(memory_limit * _MOST - waiting, efficient / _TINY))
    size = min(size, MAX_WORK_BYTES)
    costs = np.maximum(peak, size / most_cases) if most_cases else peak
    if (total := costs.sum()) > size:  # an odd last chunk would leave one of two threads idle
        size = min(size, _SLACK * total / (2 * math.ceil(total / size / 2)))
    runs = even_runs(costs, size)
    return [Chunk(run, kept[run].sum(), peak[run].sum()) for run in runs]


def even_runs(costs: Array, size: float) -> list[slice]:
    """Cut into runs of about equal cost, none above ``size`` unless it is a single case."""
    ends = np.cumsum(costs)
    even = min(size, _SLACK * ends[-1] / math.ceil(ends[-1] / size))
    runs, start = [], 0
    while start < len(costs):
        reach = ends[start] - costs[start] + even
        runs.append(slice(start, max(start + 1, int(np.searchsorted(ends, reach, side="right")))))
        start = runs[-1].stop
    return runs


def narrowed(numbers: Array) -> Array:
    """Pack whole numbers that are not negative into the least type that holds them."""
    return numbers.astype(np.min_scalar_type(int(numbers.max(initial=0))))


def as_gaps(indices: Array) -> Packed[Array]:
    """Pack indices that mostly rise by little: a byte for each gap, and a list of exceptions."""
    gaps = np.diff(indices, prepend=0)
    small = gaps.astype(np.uint8)
    exceptions = np.flatnonzero(gaps != small)
    wide = gaps[exceptions]

    def unpack() -> Array:
        gaps = small.astype(int)
        gaps[exceptions] = wide
        return np.cumsum(gaps, out=gaps)

    return Packed(unpack, small.nbytes + exceptions.nbytes + wide.nbytes)
