"""Array types, and the few array operations that every layer needs."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# The logarithm of zero. Being finite, it survives subtraction and products with zero; being a
# power of two, its multiples add exactly.
LOG_ZERO = -(2.0**600)
IMPOSSIBLE = LOG_ZERO / 2
_FLOOR = 1e-300  # still far from underflow, at 1e-308
LOWEST_LOG = -690.0  # about the logarithm of that
_SLAB = 2**20  # entries at a time: 8 MB
_MAX_HEAP_BLOCK = 31 * 2**20  # glibc takes no notice of blocks from 32 MB on


def safe_log(values: Array) -> Array:
    """Take logarithms, with ``LOG_ZERO`` for zero."""
    return np.log(values, out=np.full(np.shape(values), LOG_ZERO), where=values > 0)


def floored_log(values: Array) -> Array:
    """Take logarithms that stay moderate at zero, so that they can be moved and mapped back."""
    return np.log(np.maximum(values, _FLOOR))


def weighted_log_sum(weights: Array, logs: Array) -> float:
    """Sum weights times logarithms; minus infinity if a logarithm of zero has any weight."""
    if logs.size and logs.min() < IMPOSSIBLE and weights[logs < IMPOSSIBLE].any():
        return -np.inf
    return float((weights * logs).sum())


def ratio(top: Array, bottom: Array, otherwise: Array | float = 0.0) -> Array:
    """Divide where the denominator is positive, and give ``otherwise`` elsewhere."""
    result = np.empty(np.broadcast(top, bottom).shape)
    result[...] = otherwise
    return np.divide(top, bottom, out=result, where=bottom > 0)


def starts_of(sizes: Array) -> Array:
    """Give the start of each of some runs that are laid end to end."""
    return sizes.cumsum() - sizes


def ragged_range(sizes: Array, firsts: Array | int = 0) -> Array:
    """Concatenate ``first + arange(size)`` for each size."""
    return np.arange(sizes.sum()) + np.repeat(firsts - starts_of(sizes), sizes)


def strides_of(cards: list[int]) -> list[int]:
    """Give each axis's step through a flat table, the last changing fastest."""
    return [math.prod(cards[axis + 1 :]) for axis in range(len(cards))]


def spans_of(sizes: list[int]) -> list[slice]:
    """Give the place of each of some runs that are laid end to end."""
    ends = itertools.accumulate(sizes)
    return [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]


def slabs(n_rows: int, width: int, n_entries: int = _SLAB) -> Iterator[slice]:
    """Cut rows of some width into runs of at most so many entries, or else of one row."""
    size = max(1, n_entries // width)
    return (slice(start, start + size) for start in range(0, n_rows, size))


def rows_at(positions: list[int]) -> Array | slice:
    """Give an index for some distinct rows in any order: a slice, which copies none, if one will do."""
    if positions and max(positions) - min(positions) + 1 == len(positions):
        return slice(min(positions), max(positions) + 1)
    return np.array(positions, dtype=int)


def joined(parts: list[Array]) -> Array:
    """Concatenate arrays, of which there may be none."""
    return np.concatenate(parts) if parts else np.zeros(0)


def keep_in_heap(n_bytes: float) -> None:
    """Spare each pass the page faults of its arrays, which can triple the time of a fit.

    glibc returns freed memory to the system unless it has seen a block of half that size freed
    (M_MMAP_THRESHOLD in mallopt(3)). This block is never touched, so it costs nothing.
    """
    np.empty(int(min(n_bytes, _MAX_HEAP_BLOCK)), dtype=np.uint8)
