"""All that is learned, as one vector."""

from typing import Protocol

import numpy as np

from pgmpy_hd.arrays import Array, weighted_log_sum


class Block(Protocol):
    """Tables that are learned in one way. Their cells are laid end to end, tied tables once."""

    start: Array  # the block's part of the vector
    alphas: Array  # the prior's pseudo-counts, by cell

    def log_tables(self, values: Array) -> Array: ...

    def log_prior(self, values: Array) -> float:
        """Give the part of the log prior that is not pseudo-counts."""

    def legal(self, values: Array) -> bool:
        """Say whether no graded curves cross."""

    def maximize(self, values: Array, counts: Array, thorough: bool) -> Array:
        """Raise the objective given these counts; if ``thorough``, to its maximum."""

    def restrain(self, proposal: Array, plain: Array) -> Array:
        """Bring an extrapolation back among the legal values, not too far from the plain step."""

    def scatter(self, values: Array, cells: Array, rng: np.random.Generator) -> Array:
        """Give a random start that differs in the marked cells."""


class Parameters:
    """Blocks, the tables that are held, and where each cell of the network comes from."""

    def __init__(self, blocks: list[Block], held_log_tables: Array, sources: Array) -> None:
        """``sources`` are positions among the blocks' cells followed by the held ones."""
        self.blocks, self._held, self.sources = blocks, held_log_tables, sources
        self.start = _join([block.start for block in blocks])
        self._alphas = _join([block.alphas for block in blocks])
        self._value_spans = spans_of([len(block.start) for block in blocks])
        self._cell_spans = spans_of([len(block.alphas) for block in blocks])

    def split(self, values: Array) -> list[Array]:
        return [values[span] for span in self._value_spans]

    def pool(self, counts: Array) -> list[Array]:
        """Give each block's counts, those of tied tables added up."""
        pooled = np.bincount(self.sources, counts, len(self._alphas))
        return [pooled[span] for span in self._cell_spans]

    def learns_any(self, cells: Array) -> bool:
        """Say whether any of the marked cells of the network is learned."""
        return any(marks.any() for marks in self.pool(cells))

    def tables(self, values: Array) -> Array:
        """Give the network's tables, as probabilities."""
        return np.exp(self.evaluate(values)[0])

    def evaluate(self, values: Array) -> tuple[Array, float]:
        """Give the network's log tables and the log prior."""
        parts = list(zip(self.blocks, self.split(values), strict=True))
        logs = _join([*(block.log_tables(part) for block, part in parts), self._held])
        log_prior = weighted_log_sum(self._alphas, logs[: len(self._alphas)])
        return logs[self.sources], log_prior + sum(block.log_prior(part) for block, part in parts)

    def maximize(self, values: Array, counts: Array, thorough: bool = False) -> Array:
        parts = zip(self.blocks, self.split(values), self.pool(counts), strict=True)
        return _join([block.maximize(part, pooled, thorough) for block, part, pooled in parts])

    def restrain(self, proposal: Array, plain: Array) -> Array:
        parts = zip(self.blocks, self.split(proposal), self.split(plain), strict=True)
        return _join([block.restrain(far, near) for block, far, near in parts])

    def legal(self, values: Array) -> bool:
        return all(
            block.legal(part) for block, part in zip(self.blocks, self.split(values), strict=True)
        )

    def scatter(self, values: Array, cells: Array, rng: np.random.Generator) -> Array:
        parts = zip(self.blocks, self.split(values), self.pool(cells), strict=True)
        return _join([block.scatter(part, marked > 0, rng) for block, part, marked in parts])


def spans_of(sizes: list[int]) -> list[slice]:
    ends = np.cumsum(sizes).tolist()
    return [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]


def _join(parts: list[Array]) -> Array:
    return np.concatenate(parts) if parts else np.zeros(0)
