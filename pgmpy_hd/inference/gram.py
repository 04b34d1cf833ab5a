"""Adding the weighted Gram matrix of sparse rows, X'WX, to a dense matrix in place.

The dense matrix is right only up to symmetry: a block may be added twice, in place of itself and its
mirror image. `symmetrize` puts that right, once all is added.
"""

import numpy as np
from scipy import sparse

from pgmpy_hd.arrays import Array, slabs

_OFTEN = 1 / 10  # of the rows; a column in more of them is quicker dense, by measurement
_AT_ONCE = 2**22  # dense entries: 32 MB


def add_gram(total: Array, rows: sparse.csr_array, weights: Array) -> None:
    """total += rows.T @ diag(weights) @ rows."""
    for sign in 1, -1:
        if len(chosen := np.flatnonzero(sign * weights > 0)):
            part = rows if len(chosen) == len(weights) else rows[chosen]
            _add_squares(total, scaled(part, np.sqrt(sign * weights[chosen])), sign)


def _add_squares(total: Array, rows: sparse.csr_array, sign: int) -> None:
    """total += sign * rows.T @ rows.

    Small tables are in most rows, and each part of a large one in few. So the columns that are
    often used are multiplied as a dense matrix, and the others as a sparse one.
    """
    n_rows, uses = rows.shape[0], np.bincount(rows.indices, minlength=len(total))
    is_often = uses > _OFTEN * n_rows
    often, seldom = np.flatnonzero(is_often), np.flatnonzero(~is_often & (uses > 0))
    of_often = rows if len(often) == len(total) else rows[:, often]
    if len(seldom):
        of_seldom = rows[:, seldom]
        among = of_seldom.T @ of_seldom
        places = (seldom * len(total)).repeat(np.diff(among.indptr)) + seldom.take(among.indices)
        (np.add if sign > 0 else np.subtract).at(total.reshape(-1), places, among.data)
    # With fewer rows at a time, adding a product would take longer than making it.
    size = max(_AT_ONCE // max(1, len(often)), len(often) // 8)
    for start in range(0, n_rows if len(often) else 0, size):
        dense = (of_often[start : start + size] if n_rows > size else of_often).toarray()
        add_block(total, often, often, sign * (dense.T @ dense))
        if len(seldom):
            across = of_seldom[start : start + size].T @ dense
            add_block(total, seldom, often, 2 * sign * across)


def add_block(total: Array, rows: Array, columns: Array, block: Array) -> None:
    """total[rows, columns] += block, where either may repeat."""
    if all(np.array_equal(own, np.arange(len(total))) for own in (rows, columns)):
        total += block
    else:
        for slab in slabs(len(rows), len(columns)):
            places = rows[slab, None] * len(total) + columns
            np.add.at(total.reshape(-1), places.ravel(), block[slab].ravel())


def scaled(rows: sparse.csr_array, factors: Array) -> sparse.csr_array:
    """Give diag(factors) @ rows."""
    entries = rows.data * factors.repeat(np.diff(rows.indptr))
    return sparse.csr_array((entries, rows.indices, rows.indptr), rows.shape)


def symmetrize(total: Array) -> None:
    """total = (total + total.T) / 2, without a copy of it."""
    for slab in slabs(len(total), len(total) + 1):
        mean = (total[slab, slab.start :] + total[slab.start :, slab].T) / 2
        total[slab, slab.start :], total[slab.start :, slab] = mean, mean.T
