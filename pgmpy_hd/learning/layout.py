"""Where each cell of the network comes from, and each block's values lie in one vector."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgmpy_hd.arrays import Array, joined, safe_log, spans_of, weighted_log_sum
from pgmpy_hd.learning.block import Block, Member, members_of
from pgmpy_hd.learning.carried import Carried
from pgmpy_hd.networks.flat import FlatNetwork


@dataclass(frozen=True)
class Place:
    """Where a learned node lies among all that is learned."""

    block: Block
    number: int  # of the block
    span: slice  # of the block's values
    member: Member
    tied: bool
    first: bool  # of its tied group

    @property
    def values(self) -> Array:
        """The node's positions in the whole vector of values."""
        return self.span.start + self.member.values


class Layout:
    """The blocks' values end to end, and the tables that are held. Tied cells have one source."""

    carried: Carried | None = None

    def __init__(self, blocks: list[Block], network: FlatNetwork, tables: Array) -> None:
        """``tables`` are the model's own, in the network's flat layout."""
        self.blocks = blocks
        self.alphas = joined([block.alphas for block in blocks])
        if not self.alphas.any():  # under covariates these zeros would take much memory
            self.alphas = np.broadcast_to(0.0, self.alphas.shape)
        self.value_spans = spans_of([len(block.start) for block in blocks])
        self._cell_spans = spans_of([len(block.alphas) for block in blocks])
        # By cell of the network: its position among the blocks' cells, followed by the held ones.
        self.sources = np.full(network.size, -1)
        for block, span in zip(blocks, self._cell_spans, strict=True):
            for member in members_of(block):
                self.sources[network.span(member.node)] = span.start + member.cells.ravel()
        held = self.sources < 0
        self.sources[held] = len(self.alphas) + np.arange(held.sum())
        self._held = safe_log(tables[held])

    def split(self, values: Array) -> list[Array]:
        return [values[span] for span in self.value_spans]

    def pooled(self, counts: Array) -> Array:
        """Give the counts of the blocks' cells, end to end, those of tied tables added up."""
        return np.bincount(self.sources, counts, len(self.alphas))[: len(self.alphas)]

    def pool(self, counts: Array) -> list[Array]:
        """Give the same block by block."""
        pooled = self.pooled(counts)
        return [pooled[span] for span in self._cell_spans]

    def by_block(self, values: Array, counts: Array) -> list[tuple[Block, Array, Array]]:
        """Give each block with its values and its pooled counts."""
        return list(zip(self.blocks, self.split(values), self.pool(counts), strict=True))

    @cached_property
    def places(self) -> dict[int, Place]:
        """The place of each learned node, in the model's order."""
        places = {
            member.node: Place(block, number, span, member, len(group) > 1, member is group[0])
            for number, (block, span) in enumerate(zip(self.blocks, self.value_spans, strict=True))
            for group in block.groups
            for member in group
        }
        return dict(sorted(places.items()))

    def value_positions(self) -> Array:
        """Give, for each cell of the blocks, its position among the values if it is free; else -1."""
        parts = [
            np.arange(span.start, span.stop) if block.is_free else np.full(len(block.alphas), -1)
            for block, span in zip(self.blocks, self.value_spans, strict=True)
        ]
        return joined(parts).astype(int)

    def free_values(self) -> Array:
        """Give the same for each cell of the network.

        Free cells can be opened if they are zero, and swapped with those of another row.
        """
        return np.append(self.value_positions(), np.full(len(self._held), -1))[self.sources]

    def learns_any(self, cells: Array) -> bool:
        """Say whether any of the marked cells of the network is learned."""
        return bool(self.pooled(cells).any())

    def evaluate_blocks(self, values: Array) -> tuple[Array, float]:
        """Give the network's log tables and the blocks' log prior."""
        parts = zip(self.blocks, self.split(values), strict=True)
        return self.assembled([block.evaluate(part) for block, part in parts])

    def assembled(self, by_block: list[tuple[Array, float]]) -> tuple[Array, float]:
        """Give the same from those of each block."""
        logs = joined([*(log_tables for log_tables, _ in by_block), self._held])
        of_alphas = weighted_log_sum(self.alphas, logs[: len(self.alphas)])
        logs = logs[self.sources]
        if self.carried:
            of_alphas += self.carried.log_prior(logs)
        return logs, of_alphas + sum(log_prior for _, log_prior in by_block)
