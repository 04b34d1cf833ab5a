"""Products of many pairs of matrices that are held as logarithms, and the way back through them."""

from dataclasses import dataclass

import numpy as np

from pgmpy_hd.arrays import LOG_ZERO, Array

# A scaled product below this may have lost terms to underflow, so it is redone in logarithms.
# Dividing the largest weight, 1e100, by it still leaves room below a float's 1e308.
FAINT = 1e-150
_TINY = 1e-300  # keeps a zero from being a divisor, and is lost in anything that is not faint
SLAB = 2**16  # entries at a time: temporaries stay in the cache


class Factors:
    """Matrices that are scaled to a maximum of 1 along the axis that a product sums over."""

    def __init__(self, logs: Array, axis: int) -> None:
        self.logs = logs
        # NumPy's own maximum along a short axis is several times slower.
        by_state = np.ascontiguousarray(logs.swapaxes(0, axis))
        self.tops = by_state.max(axis=0, keepdims=True).swapaxes(0, axis).copy()
        del by_state
        self.scaled = logs - self.tops
        np.exp(self.scaled, out=self.scaled)


@dataclass(frozen=True)
class Join:
    """Which left matrix is multiplied by which right one."""

    lefts: Array
    rights: Array

    def __len__(self) -> int:
        return len(self.lefts)

    def multiply(self, left: Factors, right: Factors) -> Array:
        logs = np.empty((len(self), *left.logs.shape[1:]))
        for slab, lefts, rights in self._slabs(right):
            products = left.scaled.take(lefts, axis=0) @ right.scaled.take(rights, axis=0)
            part = logs[slab]
            np.log(np.maximum(products, FAINT), out=part)
            part += left.tops.take(lefts, axis=0)
            part += right.tops.take(rights, axis=0)
            if products.min() < FAINT:
                pair, row, column = faint = (products < FAINT).nonzero()
                terms = left.logs[lefts[pair], row] + right.logs[rights[pair], :, column]
                part[faint] = np.logaddexp.reduce(terms, axis=1)
        return np.maximum(logs, LOG_ZERO, out=logs)

    def share(
        self,
        counts: Array,
        left: Factors,
        right: Factors,
        into: tuple[Array, Array],
        rng: np.random.Generator | None,
    ) -> None:
        """Share the count of each product's entries among the states that it summed over.

        The shares are added ``into`` the counts of the left and right matrices. With ``rng``
        they are whole cases, drawn at random.
        """
        for slab, lefts, rights in self._slabs(right):
            waiting = counts[slab]
            if rng is None:
                first, second = left.scaled.take(lefts, axis=0), right.scaled.take(rights, axis=0)
                products = first @ second
                clear = products >= FAINT
                ratios = waiting * clear / np.maximum(products, FAINT)
                _add_at(into[0], lefts, first * (ratios @ second.swapaxes(1, 2)))
                _add_at(into[1], rights, second * (first.swapaxes(1, 2) @ ratios))
                if clear.all():
                    continue
                waiting = waiting * ~clear
            pair, row, column = entries = waiting.nonzero()
            if len(pair):
                terms = left.logs[lefts[pair], row] + right.logs[rights[pair], :, column]
                shares = exact_shares(waiting[entries], terms, rng)
                np.add.at(into[0], (lefts[pair], row), shares)
                np.add.at(into[1].swapaxes(1, 2), (rights[pair], column), shares)

    def _slabs(self, right: Factors) -> list[tuple[slice, Array, Array]]:
        size = max(1, SLAB // right.logs[0].size)
        slabs = [slice(start, start + size) for start in range(0, len(self), size)]
        return [(slab, self.lefts[slab], self.rights[slab]) for slab in slabs]


def scaled_products(logs: Array, by_time: Array) -> tuple[Array, Array]:
    """Multiply the matrices that each column of ``by_time`` numbers, with one scale for each.

    Give the products' logarithms, and mark as exact those that never had a faint entry.
    """
    tops = logs.max(axis=(1, 2), keepdims=True)
    matrices = np.exp(logs - tops)
    products, scales = matrices[by_time[0]], tops[by_time].sum(axis=0)
    lowest = products.min(axis=(1, 2))
    for items in by_time[1:]:
        products = products @ matrices.take(items, axis=0)
        np.minimum(lowest, products.min(axis=(1, 2)), out=lowest)
        totals = products.sum(axis=(1, 2), keepdims=True) + _TINY
        products *= 1 / totals
        scales += np.log(totals)
    return np.log(products + _TINY) + scales, lowest >= FAINT


def exact_shares(totals: Array, terms: Array, rng: np.random.Generator | None) -> Array:
    """Share each total in proportion to a row of terms, which are logarithms."""
    chances = np.exp(terms - terms.max(axis=1, keepdims=True))
    chances /= chances.sum(axis=1, keepdims=True)
    if rng is None:
        return totals[:, None] * chances
    return rng.multinomial(totals.astype(np.int64), chances).astype(float)


def _add_at(counts: Array, matrices: Array, amounts: Array) -> None:
    size = counts[0].size  # NumPy's add.at is fast only on flat arrays
    entries = matrices[:, None] * size + np.arange(size)
    np.add.at(counts.reshape(-1), entries.ravel(), amounts.ravel())
