"""Keeping the E-step linear where tables have a row for almost every case.

A chunk of cases reads only its own rows of a table under real-valued covariates. So its plan is made
for a network in which each root of such rows has `WIDTH` states, and lists the cells that these are.
"""

import copy
from dataclasses import replace

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import Cases
from pgmpy_hd.networks.flat import FlatNetwork

WIDTH = 1024  # cases; a chunk of an item bank is about as large anyway


class Windows:
    """`network` is the narrow one. Without many rows it is the whole, and nothing changes."""

    def __init__(self, network: FlatNetwork) -> None:
        self._whole = self.network = network
        self._roots = [root for root in network.row_roots if network.cards[root] > WIDTH]
        self.most_cases = WIDTH if self._roots else None
        if self._roots:
            self.network = narrow = copy.copy(network)
            narrow.cards, sizes = network.cards.copy(), np.diff(network.offsets)
            narrow.cards[self._roots] = WIDTH
            for table, (first, *_) in enumerate(network.scopes):
                if first in self._roots:
                    sizes[table] = sizes[table] // network.cards[first] * WIDTH
            narrow.offsets = np.cumsum([0, *sizes])
            narrow.size = int(narrow.offsets[-1])

    def of_chunk(self, cases: Cases) -> tuple[Cases, Array | None]:
        """Give the cases in the narrow network, and each of its cells' place in the whole."""
        if not self._roots:
            return cases, None
        cases = cases.dense()
        whole, rows, codes = self._whole, {}, cases.codes.copy()
        for root in self._roots:
            used, codes[root] = np.unique(cases.of_node(root), return_inverse=True)
            rows[root] = np.append(used, np.setdiff1d(np.arange(WIDTH), used))[:WIDTH]
        cells = []
        for table, (first, *_) in enumerate(whole.scopes):
            start, size = whole.offsets[table], whole.offsets[table + 1] - whole.offsets[table]
            width = size // whole.cards[first] if first in rows else size
            cells.append(np.add.outer(start + rows.get(first, 0) * width, np.arange(width)).ravel())
        return replace(cases, codes=codes), np.concatenate(cells, dtype=np.int32)
