"""Solving together the nodes whose tables come from users' functions.

Such a function may read anything of its node or its family, so none ever stands in for another.
Each node's own is called, and the batch shares all the arithmetic around the calls.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, Protocol, Self, TypeVar, cast

import numpy as np

from pgmpy_hd.arrays import IMPOSSIBLE, Array, safe_log
from pgmpy_hd.learning.block import Chart, Member, Slopes
from pgmpy_hd.learning.bound import BoundParametric
from pgmpy_hd.learning.family_start import FamilyStart, Node
from pgmpy_hd.learning.formula import Formula
from pgmpy_hd.learning.parametric import ParametricBlock, _ParameterChart
from pgmpy_hd.learning.scoring import Batch, Target
from pgmpy_hd.learning.vector import Parameterized
from pgmpy_hd.learning.weak_priors import ProperBatch
from pgmpy_hd.tables.shape import TableShape

_ROW_SUM_SLACK = 1e-6
_REMEMBERED_CELLS = 2**13  # 64 kB for each node and function

Answer = TypeVar("Answer", bound=Array | None)


class TableFunction(Protocol):
    ranked: TableShape

    def table(self, values: Array) -> Array: ...

    def table_derivatives(self, values: Array) -> Array | None:
        """Give rows by states by parameters, if they are known."""


class TableFormula(Formula):
    """Calls each node's function for its whole table. A lone one serves any number of vectors."""

    def __init__(self, functions: Sequence[TableFunction]) -> None:
        self.functions = functions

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
        slopes = []
        with np.errstate(all="ignore"):
            for own, at in self._calls(values):
                if (derivatives := own.table_derivatives(at)) is None:
                    return None
                slopes.append(derivatives)
            logs = self.log_tables(values, ranks)
            scores = self._in_rows(slopes, ranks) / np.exp(logs)[..., None]
        scores[logs <= IMPOSSIBLE] = 0
        # Where the user's formula overflows, differences take over.
        return (logs, scores) if np.isfinite(scores).all() else None


class _Remembered(Generic[Answer]):
    """Keeps a function's latest answers: standard errors move one node at a time, but ask all."""

    def __init__(self, function: Callable[[Array], Answer], most: int) -> None:
        self._function, self._most = function, most
        self._answers: dict[bytes, Answer] = {}

    def __call__(self, values: Array) -> Answer:
        key, answers = values.tobytes(), self._answers
        if key in answers:
            return answers[key]
        answer = self._function(values)
        if len(answers) >= self._most:
            answers = self._answers = {}
        if self._most:
            answers[key] = answer
        return answer


class _RememberingFunction:
    def __init__(self, function: TableFunction, n_parameters: int) -> None:
        self.ranked = function.ranked
        most = _REMEMBERED_CELLS // (self.ranked.n_rows * len(self.ranked.states))
        for_differences = 2 * n_parameters + 1
        self.table = _Remembered(function.table, min(most, 2 * for_differences))
        self.table_derivatives = _Remembered(function.table_derivatives, int(n_parameters <= most))


class _NodeBatch(Batch):
    formula: TableFormula

    def __init__(self, families: Sequence[Parameterized]) -> None:
        super().__init__(families)
        functions, size = cast(Sequence[TableFunction], families), len(self.transform.lower)
        self.formula = TableFormula([_RememberingFunction(own, size) for own in functions])

    def serving(self, nodes: Array) -> Self:
        """Give the batch for values that have a row for just these nodes."""
        twin = copy.copy(self)
        twin.formula = TableFormula([self.formula.functions[node] for node in nodes.tolist()])
        return twin

    def objective(self, values: Array, target: Target, softness: float = 0.0) -> Array:
        return super(_NodeBatch, self.serving(target.nodes)).objective(values, target, softness)

    def derivatives(
        self, values: Array, target: Target, softness: float = 0.0
    ) -> tuple[Array, Array, Array]:
        return super(_NodeBatch, self.serving(target.nodes)).derivatives(values, target, softness)


class _ProperNodeBatch(_NodeBatch, ProperBatch):
    pass


class NodeByNodeBlock(ParametricBlock):
    """Tables of one size, from families of one class whose parameters have the same bounds."""

    batch: _NodeBatch

    def __init__(self, groups: list[tuple[list[Node], FamilyStart]]) -> None:
        super().__init__(groups)
        self.batch = _NodeBatch(self._firsts)

    @staticmethod
    def _arithmetic_of(family: BoundParametric) -> object:
        return type(family.family)

    def serving(self, cells: Array) -> Self:
        """Give the block that computes just the tables to which these cells belong."""
        twin, cells_per_group = copy.copy(self), len(self.alphas) // len(self.groups)
        twin.batch = self.batch.serving(np.unique(cells // cells_per_group))
        return twin

    def tables_of(self, member: Member, draws: Array) -> Array:
        return ParametricBlock.tables_of(self.serving(member.cells), member, draws)

    def chart(self, values: Array, cells: Array) -> Chart:
        return _NodeChart(self)

    def proper(self) -> Self:
        twin = copy.copy(self)
        twin.batch = _ProperNodeBatch(self._firsts)
        return twin


class _NodeChart(_ParameterChart):
    _block: NodeByNodeBlock

    def cell_slopes(self, values: Array, cells: Array) -> Slopes:
        return _ParameterChart(self._block.serving(cells)).cell_slopes(values, cells)
