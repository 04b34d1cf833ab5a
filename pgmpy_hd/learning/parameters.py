"""All that is learned, as one vector of values with its M-step."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array, joined
from pgmpy_hd.learning.block import Block
from pgmpy_hd.learning.coordinates import Coordinates, LinearLaw
from pgmpy_hd.learning.layout import Layout
from pgmpy_hd.learning.scoring import Objective, maximized
from pgmpy_hd.networks.flat import FlatNetwork

_MOST_TAKEN = 1 - 1e-6  # of an alpha
_MAX_JOINT_STEP = 3.0  # of each coordinate


class Parameters(Layout):
    """Each block takes its own M-step, but those that laws couple take one together."""

    laws: Sequence[LinearLaw] = ()

    def __init__(self, blocks: list[Block], network: FlatNetwork, tables: Array) -> None:
        super().__init__(blocks, network, tables)
        self.start = joined([block.start for block in blocks])
        self.coupled = Coordinates(self, {})

    def under(self, laws: Sequence[LinearLaw], start: Array | None = None) -> Self:
        """Give a copy with these laws, whose start is the nearest that obeys them."""
        twin, start = copy.copy(self), self.start if start is None else start
        governed = np.zeros(len(start), dtype=bool)
        governed[joined([law.values for law in laws]).astype(int)] = True
        parts = enumerate(zip(self.blocks, self.split(start), self.split(governed), strict=True))
        bijectors = {
            n: b.bijector(own, b.alphas >= 0) for n, (b, own, marks) in parts if marks.any()
        }
        twin.laws, twin.coupled = laws, Coordinates(twin, bijectors, laws)
        twin.start = twin.obeying(start)
        return twin

    def coordinates(self, values: Array, cells: Sequence[Array | None]) -> Coordinates:
        """Give coordinates that move each block's marked cells. A block with None stays still."""
        parts = enumerate(zip(self.blocks, self.split(values), cells, strict=True))
        bijectors = {n: b.bijector(own, marks) for n, (b, own, marks) in parts if marks is not None}
        return Coordinates(self, bijectors, self.laws)

    def obeying(self, values: Array, otherwise: Array | None = None) -> Array:
        """Give the nearest values that share what they must; if these are illegal, ``otherwise``."""
        if all(law.sd for law in self.laws):
            return values
        shared = self.coupled.to_values(self.coupled.to_coordinates(values), values)
        return shared if otherwise is None or self.legal(shared) else otherwise

    def tables(self, values: Array) -> Array:
        """Give the network's tables, as probabilities."""
        return np.exp(self.evaluate(values)[0])

    def evaluate(self, values: Array) -> tuple[Array, float]:
        """Give the network's log tables and the log prior."""
        log_tables, log_prior = self.evaluate_blocks(values)
        return log_tables, log_prior + self.coupled.log_prior(values)[0]

    def maximize(self, values: Array, counts: Array, thorough: bool = False) -> Array:
        if self.carried:
            counts = self._above_zero(counts)
        values = joined(
            [
                part if number in self.coupled.spans else block.maximize(part, pooled, thorough)
                for number, (block, part, pooled) in enumerate(self.by_block(values, counts))
            ]
        )
        if not self.coupled.size:
            return values
        return maximized(_Coupled(self.coupled, counts), values[None], thorough)[0]

    def _above_zero(self, counts: Array) -> Array:
        """Keep the counts by which earlier batches move from emptying a free cell in one step."""
        least = np.where(self._is_cell, -_MOST_TAKEN * self.alphas, -np.inf)
        lacks, counts = np.maximum(least - self.pooled(counts), 0), counts.copy()
        counts[self.representatives] += lacks
        return counts

    @cached_property
    def representatives(self) -> Array:
        """For each cell of the blocks, the first cell of the network that it is the source of."""
        cells = np.empty(len(self.sources), dtype=int)
        cells[self.sources[::-1]] = np.arange(len(cells))[::-1]
        return cells[: len(self.alphas)]

    @cached_property
    def _is_cell(self) -> Array:
        return joined([np.full(len(b.alphas), not b.groups[0][0].parameters) for b in self.blocks])

    def legal(self, values: Array) -> bool:
        parts = zip(self.blocks, self.split(values), strict=True)
        return all(block.legal(part) for block, part in parts)

    def scatter(self, values: Array, cells: Array, rng: np.random.Generator) -> Array:
        """Give a random start. Each value's share of the randomness goes by its labels."""
        noise = np.empty(len(values))
        noise[self.values_by_label] = rng.exponential(size=len(values))
        parts = zip(self.by_block(values, cells), self.split(noise), strict=True)
        scattered = [block.scatter(part, marks > 0, u) for (block, part, marks), u in parts]
        return self.obeying(joined(scattered), values)

    @cached_property
    def values_by_label(self) -> Array:
        """The values' positions, in an order that does not depend on how the model lists anything."""
        places = sorted(self.places.values(), key=lambda place: str(place.member.shape.variable))
        values = joined([place.span.start + place.member.values_by_label for place in places])
        return pd.unique(values)  # tied nodes repeat them


@dataclass(frozen=True)
class _Coupled(Objective):
    """The coupled blocks as a single problem, whose one row of values is the whole vector."""

    coordinates: Coordinates
    counts: Array

    @cached_property
    def _blocks(self) -> list[tuple[Block, slice, Array]]:
        layout = self.coordinates.layout
        parts = list(zip(layout.blocks, layout.value_spans, layout.pool(self.counts), strict=True))
        return [
            (b, span, b.alphas + counts)
            for b, span, counts in map(parts.__getitem__, self.coordinates.spans)
        ]

    @property
    def kinked(self) -> bool:
        return not all(block.is_smooth for block, *_ in self._blocks)

    @property
    def sizes(self) -> Array:
        return np.array([sum(targets.sum() for *_, targets in self._blocks) or 1.0])

    def part(self, chosen: Array) -> Self:
        return self

    def value(self, values: Array, softness: float) -> Array:
        total = self.coordinates.log_prior(values[0])[0]
        for block, span, targets in self._blocks:
            log_tables, log_prior = block.evaluate(values[0, span], softness)
            total += targets @ log_tables + log_prior
        return np.array([total])

    def direction(self, values: Array, softness: float) -> tuple[Array, Array, Array]:
        gradient, information = self.coordinates.fisher(values[0], self.counts, softness)
        step = information.factored(np.abs(gradient) / _MAX_JOINT_STEP).solve(gradient)
        return self.value(values, softness), step[None], step @ gradient / self.sizes

    def moved(self, values: Array, steps: Array) -> Array:
        place = self.coordinates.to_coordinates(values[0])
        return self.coordinates.to_values(place + steps[0], values[0])[None]

    def legal(self, values: Array) -> Array:
        return np.array([all(block.legal(values[0, span]) for block, span, _ in self._blocks)])
