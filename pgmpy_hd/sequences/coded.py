"""Sequences as integers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array, ragged_range, starts_of
from pgmpy_hd.cases.coded import Cases
from pgmpy_hd.errors import shown


@dataclass(frozen=True)
class Sequences:
    """Slices in the order of time, one sequence after another."""

    slices: Cases  # names by slices, labelled (sequence, time); each weighs as its sequence does
    lengths: Array

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def starts(self) -> Array:
        return starts_of(self.lengths)

    @property
    def weights(self) -> Array:
        return self.slices.weights[self.starts]

    @property
    def labels(self) -> pd.Index:
        return self.slices.labels.get_level_values(0)[self.starts]

    @property
    def log_scales(self) -> Array:
        """By sequence: what scaling its likelihood findings took from its log-likelihood."""
        scales = self.slices.log_scales
        return np.zeros(len(self)) if scales is None else np.add.reduceat(scales, self.starts)

    def name(self, sequence: int, time: int | None = None) -> str:
        label = self.slices.labels[self.starts[sequence] + (time or 0)]
        whole = f"sequence {shown(label[0])}"
        return whole if time is None else f"{whole}, slice {shown(label[1])}"

    def take(self, sequences: Array) -> "Sequences":
        """Select sequences by position."""
        lengths = self.lengths[sequences]
        return Sequences(self.slices.take(ragged_range(lengths, self.starts[sequences])), lengths)
