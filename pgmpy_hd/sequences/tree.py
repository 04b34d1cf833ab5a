"""Each sequence's product by pairs alone, without logarithms: the quickest way for few states.

Each matrix has one scale, so an entry far below the rest underflows. A round of pairs magnifies
what was lost by no more than a known factor, and the tree gives no answer if that could matter.
"""

import numpy as np

from pgmpy_hd.arrays import LOG_ZERO, Array, safe_log
from pgmpy_hd.sequences.products import FAINT, Join


class Tree:
    """A plan. Its rounds leave one matrix for each sequence, and ``roots`` has its number.

    Matrices are held as rows by columns by number, so that NumPy's inner loops are long.
    """

    def __init__(self, rounds: list[Join], roots: Array, n_matrices: int, n_states: int) -> None:
        self._roots, self._identity = roots, safe_log(np.eye(n_states))[None]
        self._rounds: list[tuple[Array, Array, int]] = []
        for join in rounds:
            # The last matrix of each round is the identity, which is its own square.
            n_factors, pairs = n_matrices + 1, np.full((2, len(join) + 1), n_matrices)
            pairs[:, :-1] = join.lefts, join.rights
            entries = np.arange(n_states**2)[:, None] * n_factors + pairs.ravel()
            self._rounds.append((pairs, entries.ravel(), n_factors))
            n_matrices = len(join)
        self.n_bytes = roots.nbytes + sum(p.nbytes + e.nbytes for p, e, _ in self._rounds)

    @staticmethod
    def bytes_per_product(n_states: int) -> int:
        """Count two factors, their places and their slopes, and the product with its own."""
        return 8 * (8 * n_states**2 + 6)

    def expect(self, logs: Array, weights: Array | None) -> tuple[Array, Array] | None:
        """Give each sequence's log-likelihood and, under any weights, the count of each entry."""
        n_states = logs.shape[1]
        by_entry = np.concatenate([logs, self._identity]).transpose(1, 2, 0).copy()
        scales = by_entry.max(axis=(0, 1))
        leaves = matrices = np.exp(by_entry - scales)
        trail, margin = [], 1.0
        for pairs, _, _ in self._rounds:
            factors = matrices.take(pairs, axis=2)
            matrices = np.einsum("ijn,jkn->ikn", factors[:, :, 0], factors[:, :, 1])
            tops = np.maximum.reduce(matrices.reshape(n_states**2, -1))
            margin *= tops.min() / (2 * n_states)
            if not margin > FAINT:
                return None
            matrices /= tops
            scales = np.log(tops) + scales[pairs[0]] + scales[pairs[1]]
            trail.append((factors, tops))
        likelihoods = matrices[0, 0, self._roots]
        if not margin * likelihoods.min() > FAINT:
            return None
        log_likelihoods = np.maximum(np.log(likelihoods) + scales[self._roots], LOG_ZERO)
        if weights is None:
            return log_likelihoods, np.zeros(0)
        slopes = np.zeros_like(matrices)  # of the weighted log-likelihood, in each entry
        slopes[0, 0] = np.bincount(self._roots, weights / likelihoods, slopes.shape[2])
        for _, entries, n_factors in reversed(self._rounds):
            factors, tops = trail.pop()
            slopes, parts = slopes / tops, np.empty_like(factors)
            np.einsum("ikn,jkn->ijn", slopes, factors[:, :, 1], out=parts[:, :, 0])
            np.einsum("ijn,ikn->jkn", factors[:, :, 0], slopes, out=parts[:, :, 1])
            sums = np.bincount(entries, parts.ravel(), n_states**2 * n_factors)
            slopes = sums.reshape(n_states, n_states, n_factors)
        return log_likelihoods, (leaves * slopes).transpose(2, 0, 1)[:-1]
