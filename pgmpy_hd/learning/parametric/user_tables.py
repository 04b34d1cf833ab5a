"""Solving together the nodes whose tables come from users' functions.

Such a function may read anything of its node or its family, so none ever stands in for another.
Each node's own is called, and the batch shares all the arithmetic around the calls.
"""

from collections.abc import Iterator, Sequence
from typing import Protocol, Self

import numpy as np

from pgmpy_hd.arrays import IMPOSSIBLE, Array, safe_log
from pgmpy_hd.learning.parametric.formula import Formula
from pgmpy_hd.tables.shape import TableShape

_ROW_SUM_SLACK = 1e-6


class TableFunction(Protocol):
    ranked: TableShape

    def table(self, values: Array) -> Array: ...

    def table_derivatives(self, values: Array) -> Array | None:
        """Give rows by states by parameters, if they are known."""


class TableFormula(Formula):
    """Calls each node's function for its whole table. A lone one serves any number of vectors."""

    def __init__(self, functions: Sequence[TableFunction]) -> None:
        self.functions = functions

    @classmethod
    def joined(cls, formulas: Sequence[Self]) -> Self:
        return cls([function for formula in formulas for function in formula.functions])

    def of_nodes(self, nodes: Array) -> Self:
        return type(self)([self.functions[node] for node in nodes.tolist()])

    def _calls(self, values: Array) -> Iterator[tuple[TableFunction, Array]]:
        repeats = len(values) if len(self.functions) == 1 else 1
        return zip([*self.functions] * repeats, values, strict=True)

    def _in_rows(self, tables: Sequence[Array], ranks: Array) -> Array:
        cards = self.functions[0].ranked.cards[:-1]
        rows = np.ravel_multi_index(tuple(ranks.T), cards) if cards else [0]
        return np.array(tables)[:, rows]

    def log_tables(self, values: Array, ranks: Array, softness: float = 0.0) -> Array:
        with np.errstate(all="ignore"):  # a trial step may overflow; it is then rejected
            tables = self._in_rows([own.table(at) for own, at in self._calls(values)], ranks)
            # A trial step that leaves the distributions must not look like a gain.
            proper = np.abs(tables.sum(axis=2, keepdims=True) - 1) < _ROW_SUM_SLACK
            return safe_log(np.where(proper, tables, 0))

    def scores(
        self, values: Array, ranks: Array, softness: float = 0.0
    ) -> tuple[Array, Array] | None:
        jacobians = []
        with np.errstate(all="ignore"):
            for own, at in self._calls(values):
                if (derivatives := own.table_derivatives(at)) is None:
                    return None
                jacobians.append(derivatives)
            logs = self.log_tables(values, ranks)
            scores = self._in_rows(jacobians, ranks) / np.exp(logs)[..., None]
        scores[logs <= IMPOSSIBLE] = 0
        # Where the user's formula overflows, differences take over.
        return (logs, scores) if np.isfinite(scores).all() else None
