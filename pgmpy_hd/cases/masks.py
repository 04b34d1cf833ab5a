"""Boolean masks of the shape (nodes, cases), such as where there is a finding: dense or sparse."""

from collections.abc import Sequence

import numpy as np

from pgmpy_hd.arrays import Array, rows_at


def count_true(marks: Array) -> Array:
    """Count the true values in each column. Sums in the narrowest type are several times quicker."""
    return marks.view(np.uint8).sum(axis=0, dtype=np.min_scalar_type(len(marks))).astype(int)


class Mask:
    """A byte for each cell."""

    def __init__(self, marks: Array) -> None:
        self._marks, self.bytes_per_case = marks, len(marks)

    def __getitem__(self, node: int) -> Array:
        """Give one node's mark in every case."""
        return self._marks[node]

    def anywhere(self) -> Array:
        """Tell, by node, whether any case marks it."""
        return np.asarray(self._marks.any(axis=1))

    def count(self, nodes: list[int]) -> Array:
        """Count, by case, the marks on some nodes."""
        return count_true(self._marks[rows_at(nodes)])

    def listed(self, nodes: list[int]) -> tuple[Array, Array]:
        """Give each mark on some nodes as its node's place among them, and its case."""
        return np.divmod(np.flatnonzero(self._marks[nodes]), self._marks.shape[1])

    def fill(self, nodes: Sequence[int]) -> None:
        """Mark some nodes in every case."""
        self._marks[list(nodes)] = True

    def gather(self, node: int, others: list[int]) -> None:
        """Mark a node wherever one of some others is marked."""
        rows = self._marks[rows_at(others)]
        self._marks[node] |= rows.any(axis=0) if len(rows) > 1 else rows[0]

    def hand_over(self, nodes: list[int], taken: Array) -> "Mask":
        """Clear some nodes in the ``taken`` cases, and give their marks there, by those cases alone."""
        # A copy is ten times quicker than a choice.
        own = self._marks.copy() if taken.all() else self._marks.compress(taken, axis=1)
        self._marks[rows_at(nodes)] &= ~taken
        return Mask(own)


class SparseMask(Mask):
    """Each node's marked cases, in rising order."""

    def __init__(self, lists: list[Array], n_cases: int) -> None:
        self._lists, self._n_cases, self.bytes_per_case = lists, n_cases, 0

    def __getitem__(self, node: int) -> Array:
        marks = np.zeros(self._n_cases, dtype=bool)
        marks[self._lists[node]] = True
        return marks

    def anywhere(self) -> Array:
        return np.array([len(cases) > 0 for cases in self._lists])

    def count(self, nodes: list[int]) -> Array:
        return np.bincount(self._cases_of(nodes), minlength=self._n_cases)

    def listed(self, nodes: list[int]) -> tuple[Array, Array]:
        sizes = [len(self._lists[node]) for node in nodes]
        return np.arange(len(nodes)).repeat(sizes), self._cases_of(nodes)

    def fill(self, nodes: Sequence[int]) -> None:
        everyone = np.arange(self._n_cases)
        for node in nodes:
            self._lists[node] = everyone

    def gather(self, node: int, others: list[int]) -> None:
        marks = self[node]
        marks[self._cases_of(others)] = True
        (self._lists[node],) = marks.nonzero()

    def hand_over(self, nodes: list[int], taken: Array) -> Mask:
        places = taken.cumsum() - 1
        own = [places[:0]] * len(self._lists)
        for node in nodes:
            goes = taken.take(cases := self._lists[node])
            own[node], self._lists[node] = places.take(cases[goes]), cases[~goes]
        return SparseMask(own, int(places[-1]) + 1)

    def _cases_of(self, nodes: list[int]) -> Array:
        return np.concatenate([np.zeros(0, dtype=int), *(self._lists[node] for node in nodes)])
