"""The labels of one table, and frames in and out by those labels."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.tables.labels import Labels, permutation, plain

MAX_CELLS = 2**25  # 256 MB of floats, of which a fit holds several copies
MAX_PARENTS = 50  # pgmpy's einsum has 52 axes
States = tuple[Hashable, ...]


def checked_states(node: Hashable, states: Iterable[Hashable]) -> States:
    """Give a node's states as a tuple, refusing anything but a list of distinct labels."""
    # Naming list and tuple spares most calls the slow check of an abstract class.
    if isinstance(states, (str, set, frozenset)) or not isinstance(states, (list, tuple, Iterable)):
        raise InputError(f"The states of {shown(node)} must be a list, not {shown(states)}.")
    result = tuple(map(plain, states))
    if not result or len(set(result)) < len(result):
        raise InputError(
            f"{shown(node)} needs one or more distinct states, not [{listed(result)}]."
        )
    return result


def is_too_large(cards: Sequence[int]) -> bool:
    return math.prod(cards) > MAX_CELLS or len(cards) > MAX_PARENTS + 1


def too_large(node: Hashable, cards: Sequence[int], is_gate: bool = False) -> InputError:
    cells, n_parents = math.prod(cards), len(cards) - 1
    advice = "Give it fewer parents or states, or a noisy gate, which needs no table."
    if is_gate:
        advice = (
            "This needs the whole table, but the node holds only its family. Use the estimator's "
            "summary, or beliefs and log_likelihood of BatchVariableElimination."
        )
    if cells <= MAX_CELLS:
        return InputError(
            f"{shown(node)} has {n_parents} parents; the limit is {MAX_PARENTS}. {advice}"
        )
    size = f"{cells:,}" if cells < 10**30 else f"about 1e{math.log10(cells):.0f}"
    return InputError(
        f"The table of {shown(node)} is too large: its {n_parents} parents give it "
        f"{size} cells, and the limit is {MAX_CELLS:,}. {advice}"
    )


def check_size(node: Hashable, cards: Sequence[int]) -> None:
    """Refuse a table that is too large to hold, before anything is allocated."""
    if is_too_large(cards):
        raise too_large(node, cards)


def as_amounts(values: Any, what: str) -> Array:
    """Give finite numbers that are not negative as an array, or say what is wrong with them."""
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what} must hold numbers only: {error}.") from None
    if np.count_nonzero(sound := np.isfinite(array) & (array >= 0)) < array.size:
        raise InputError(f"{what} must be finite and not negative, but holds {array[~sound][0]}.")
    return array


def flat_index(labels: Iterable[Hashable], name: Hashable = None) -> pd.Index:
    """Make an index in which a tuple stays one label."""
    return pd.Index(list(labels), name=name, tupleize_cols=False)


def tuple_index(labels: list[tuple[Any, ...]], names: list[Hashable]) -> pd.MultiIndex:
    """Make an index whose levels are in order of appearance, so pandas does not call it unsorted."""
    parts = [pd.factorize(flat_index(label[n] for label in labels)) for n in range(len(names))]
    return pd.MultiIndex([level for _, level in parts], [codes for codes, _ in parts], names=names)


def product_index(levels: Mapping[Hashable, States]) -> pd.Index:
    """Make an index of every combination of states, the last level changing fastest."""
    if not levels:
        return pd.RangeIndex(1)
    if len(levels) == 1:
        return flat_index(next(iter(levels.values())), next(iter(levels)))
    codes = np.indices([len(states) for states in levels.values()]).reshape(len(levels), -1)
    return pd.MultiIndex(
        [flat_index(states) for states in levels.values()],
        codes,
        names=list(levels),
        verify_integrity=False,
    )


def source_rows(cells: Array) -> Array:
    """Give the row that each row comes from, from `TableShape.cells_in`'s (rows, states)."""
    return cells[:, 0] // cells.shape[1]


def _level(index: pd.Index, position: int) -> pd.Index:
    # pandas would take the position for a name if a parent were named by that integer.
    return index.set_names([None] * index.nlevels).get_level_values(position)


@dataclass(frozen=True)
class TableShape:
    """The labels of a table. Its values are arrays of rows by states, the last parent fastest."""

    variable: Hashable
    states: States
    parents: Mapping[Hashable, States]

    is_whole: ClassVar[bool] = True  # whether it has a row for every combination of the parents

    def __post_init__(self) -> None:
        check_size(self.variable, self.cards)

    def check_whole(self) -> None:
        """Refuse what needs a row for every combination of the parents, unless `is_whole`."""

    @property
    def real_valued(self) -> list[Hashable]:
        """The parents that may be any number; see `CovariateShape`."""
        return []

    @property
    def bare(self) -> "TableShape":
        """The shape without what it knows of any cases' covariates."""
        return self

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, variable: Hashable) -> "TableShape":
        """Take parents from the index levels, and states in their order of first appearance."""
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"The table of {shown(variable)} must be a DataFrame.")
        names = list(frame.index.names)
        if names == [None] and len(frame) == 1:
            names = []
        if None in names or len({variable, *names}) <= len(names):
            raise InputError(
                f"The frame for {shown(variable)} needs one index level per parent, named after "
                f"it (see DataFrame.set_index), but its levels are named {listed(names)}."
            )
        parents = {}
        for level, name in enumerate(names):
            labels = _level(frame.index, level)
            if labels.hasnans:
                raise InputError(
                    f"In the table of {shown(variable)}, row {labels.isna().argmax() + 1} has no "
                    f"state for {shown(name)}. Name it in every row, also under merged cells. "
                    "pandas reads None and NA as empty, unless keep_default_na=False."
                )
            parents[name] = checked_states(name, labels.unique())
        return cls(variable, checked_states(variable, frame.columns), parents)

    @property
    def scope(self) -> dict[Hashable, States]:
        """The states of the parents and then of the node."""
        return {**self.parents, self.variable: self.states}

    @cached_property
    def cards(self) -> tuple[int, ...]:
        """The numbers of states of the parents and then of the node."""
        return (*map(len, self.parents.values()), len(self.states))

    @property
    def n_rows(self) -> int:
        return math.prod(self.cards[:-1])

    @property
    def n_cells(self) -> int:
        return self.n_rows * len(self.states)

    @cached_property
    def ranks(self) -> Array:
        """The position of each parent's state, as rows by parents."""
        cards = self.cards[:-1]
        narrow = np.min_scalar_type(-max(cards, default=1))
        return np.indices(cards, dtype=narrow).reshape(len(cards), self.n_rows).T

    def renamed(
        self,
        names: Mapping[Hashable, Hashable],
        labels: Mapping[Hashable, Mapping[Hashable, Hashable]] | None = None,
    ) -> "TableShape":
        """Give the same layout with other names for some nodes, and any ``labels[node][state]``."""
        scope = {
            names.get(node, node): tuple(labels[node][s] for s in states) if labels else states
            for node, states in self.scope.items()
        }
        variable = names.get(self.variable, self.variable)
        return replace(self, variable=variable, states=scope.pop(variable), parents=scope)

    def row_name(self, row: int) -> str:
        """Spell a row as ``A=a, B=b``."""
        positions = np.unravel_index(row, self.cards[:-1])
        pairs = zip(self.parents.items(), positions, strict=True)
        return ", ".join(f"{parent}={states[position]}" for (parent, states), position in pairs)

    def cell_name(self, cell: int) -> str:
        """Spell a cell as ``P(X=x | A=a, B=b)``."""
        row, state = divmod(int(cell), len(self.states))
        given = f" | {self.row_name(row)}" if self.parents else ""
        return f"P({self.variable}={self.states[state]}{given})"

    def cells_by_state(self, node: Hashable) -> Array:
        """Give the cells under each state of the node or of a parent."""
        cells, axis = np.arange(self.n_cells), list(self.scope).index(node)
        by_state = cells.reshape(math.prod(self.cards[:axis]), self.cards[axis], -1).swapaxes(0, 1)
        return by_state.reshape(self.cards[axis], -1)

    def row_index(self) -> pd.Index:
        return product_index(self.parents)

    def frame(self, values: Array) -> pd.DataFrame:
        """Label an array of rows by states."""
        index = self.row_index()
        return pd.DataFrame(values, index=index, columns=flat_index(self.states), copy=True)

    def values_of(self, frame: pd.DataFrame, what: str) -> Array:
        """Read a frame's amounts into this layout, by label."""
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"{what} must be a DataFrame, not {type(frame).__name__}.")
        columns = self._match(self.variable, frame.columns, what)
        rows = self._row_order(frame.index, what)
        try:
            return as_amounts(frame, what)[rows][:, columns]
        except InputError:
            if self.parents:  # say which row is at fault
                for row, cells in enumerate(frame.to_numpy(object)[rows]):
                    as_amounts(cells, f"{what}, in the row {self.row_name(row)},")
            raise

    def answers_of(self, frame: pd.DataFrame, what: str) -> Array:
        """Read amounts as `values_of` does, but keep NaN for the cells that are empty."""
        if not isinstance(frame, pd.DataFrame):
            return self.values_of(frame, what)
        values = self.values_of(frame.astype(object).where(frame.notna(), 0), what)
        return np.where(self.values_of(frame.isna(), what), np.nan, values)

    def row_values_of(self, values: Any, what: str) -> Array:
        """Read one number for all rows, or a Series of them by label."""
        if isinstance(values, pd.Series):
            return as_amounts(values, what)[self._row_order(values.index, what)]
        amount = as_amounts(values, what)
        if amount.ndim:
            raise InputError(
                f"{what} must be a number, or a Series indexed by the parents' states."
            )
        return np.full(self.n_rows, amount)

    def cells_in(self, other: "TableShape", what: str) -> Array:
        """Give each cell's flat position in a table that orders the same labels otherwise.

        The shape is (rows, states), so ``their_rows.ravel()[cells]`` is their table in this layout.
        """
        if set(other.parents) != set(self.parents):
            raise InputError(
                f"{what} has the parents [{listed(other.parents)}], but {shown(self.variable)} "
                f"has the parents [{listed(self.parents)}] in the graph. Replace or remove that table. "
                "If it waits for a new parent's states, give those with set_info."
            )
        return self._cells_in(other, what)

    def _cells_in(self, other: "TableShape", what: str) -> Array:
        theirs = other.scope
        cells = np.arange(math.prod(other.cards)).reshape(other.cards)
        cells = cells.transpose([list(theirs).index(node) for node in self.scope])
        for axis, (node, states) in enumerate(self.scope.items()):
            if states != theirs[node]:
                cells = cells.take(self._match(node, theirs[node], what), axis=axis)
        return cells.reshape(self.n_rows, -1)

    def _match(self, node: Hashable, given: Iterable[Hashable], what: str) -> list[int]:
        order = permutation(states := self.parents.get(node, self.states), given)
        if order is None:
            raise InputError(
                f"{what} gives {shown(node)} the states [{listed(given)}], "
                f"but its states are [{listed(states)}]."
            )
        return order

    def _row_order(self, index: pd.Index, what: str) -> Array:
        names = list(index.names)
        if not self.parents:
            names = []
        elif names == [None] and len(self.parents) == 1:
            names = list(self.parents)
        if len(names) != len(self.parents) or set(names) != set(self.parents):
            raise InputError(
                f"{what} needs an index level for each of the parents [{listed(self.parents)}], "
                f"but its levels are named [{listed(names)}]."
            )
        rows = np.zeros(len(index), dtype=int)
        for parent, states in self.parents.items():
            codes, seen = pd.factorize(_level(index, names.index(parent)), use_na_sentinel=False)
            positions = list(map(Labels(states).find, seen))
            if None in positions:
                raise InputError(
                    f"{what} has a row for {parent}={shown(seen[positions.index(None)])}, "
                    f"but the states of {shown(parent)} are [{listed(states)}]."
                )
            rows = rows * len(states) + np.array(positions, dtype=int)[codes]
        times = np.bincount(rows, minlength=self.n_rows)
        if (times != 1).any():
            row = int(np.argmax(times != 1))
            place = self.row_name(row) or "a node without parents"
            raise InputError(f"{what} needs exactly one row for {place}, but has {times[row]}.")
        return np.argsort(rows)
