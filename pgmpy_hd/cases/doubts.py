"""The cells that were used, but perhaps not as their author meant."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, fields
from typing import NamedTuple

from pgmpy_hd.errors import DataWarning, abridged, listed, shown, warn


class NumberRead(NamedTuple):
    """A number in a column, and the state that it was taken for."""

    column: Hashable
    number: float
    state: Hashable


@dataclass(frozen=True)
class Doubts:
    """How many cells of each kind there are. Those of several parts of the data add up."""

    unknown: Counter[Hashable] = field(default_factory=Counter)  # by column: taken as missing
    clipped: Counter[Hashable] = field(default_factory=Counter)  # by column: beyond the bins
    positions: Counter[NumberRead] = field(default_factory=Counter)  # bare numbers, from 0
    clashes: Counter[NumberRead] = field(default_factory=Counter)  # a label, and another's value

    @classmethod
    def total(cls, parts: Iterable["Doubts"]) -> "Doubts":
        total = cls()
        for part in parts:
            for kind in fields(cls):
                getattr(total, kind.name).update(getattr(part, kind.name))
        return total

    def warn(self) -> None:
        """Give one warning for each kind that occurs."""
        if self.positions:
            warn(_of_positions(self.positions), DataWarning)
        if self.clashes:
            warn(_of_clashes(self.clashes), DataWarning)
        if self.unknown:
            warn(f"Unknown values were treated as missing: {_counts(self.unknown)}.", DataWarning)
        if self.clipped:
            what = "Numbers beyond the outer thresholds were clipped into the nearest bin"
            warn(f"{what}: {_counts(self.clipped)}.", DataWarning)


def _counts(by_column: Counter[Hashable]) -> str:
    counts = abridged([f"{count} in {shown(name)}" for name, count in by_column.items()], 12)
    return f"{by_column.total()} in all ({counts})"


def _of_positions(read: Iterable[NumberRead]) -> str:
    positions = sorted(read, key=lambda position: (str(position.column), position.number))
    columns = list(dict.fromkeys(position.column for position in positions))
    # A 1 is what an answer sheet gets wrong, so the example has one if any column does.
    example = next((p.column for p in positions if p.number == 1), columns[0])
    readings = [f"{p.number} is {p.state}" for p in positions if p.column == example]
    return (
        f"Bare numbers in {listed(columns, 3)} were read as positions from 0, as in Netica: in "
        f"{shown(example)}, {abridged(readings)}. If they mean something else, give the states their "
        "numbers with net.set_info(node, values=...) (levels in a .dne file), or write the states' "
        "names. If positions are meant, write #1 for 1."
    )


def _of_clashes(read: Iterable[NumberRead]) -> str:
    clashes = sorted(f"{clash.number} in {shown(clash.column)}" for clash in read)
    return (
        f"A number is the label of one state and the value of another: {abridged(clashes)}. It was "
        "read as the label. If values are meant, give the states labels that are no numbers."
    )
