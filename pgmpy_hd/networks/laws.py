"""The laws that a user states, and those that a network declares."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmpy_hd.checks import amount
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.networks.meaning import meanings_of
from pgmpy_hd.tables.shape import flat_index


@dataclass(frozen=True, eq=False, repr=False)
class Law:
    """A distribution that one parameter of several nodes follows, so that they borrow from each other.

    On its unconstrained scale (a logit for a probability, a logarithm for a positive number), each
    value is its row of `design` times the law's coefficients, plus a normal deviation.

    Parameters
    ----------
    parameter : str
        A family's argument or label, as in ``fixed=``, such as ``"slopes"``. Or ``"table"``, for free
        tables of one shape: each row is Dirichlet around that of a common table, worth 1 / sd² cases.
    nodes : list
        A value that is fixed, or whose node is held, is known: it informs the law and does not move.
    design : pandas.DataFrame, optional
        A row for each node, or for each (node, label), and a column for each coefficient.
        Default: one coefficient for each label.
    sd : float or "learn", default "learn"
        The spread of the deviations. With 0 the values are shared exactly.
    """

    parameter: str
    nodes: Any
    design: pd.DataFrame | None = None
    sd: float | str = "learn"

    def __post_init__(self) -> None:
        if not isinstance(self.parameter, str):
            raise InputError(
                f'A law\'s parameter must be a name such as "slopes", not {shown(self.parameter)}.'
            )
        if isinstance(self.nodes, str) or not isinstance(self.nodes, Iterable):
            raise InputError(f"A law's nodes must be a list, not {shown(self.nodes)}.")
        if not (nodes := tuple(dict.fromkeys(self.nodes))):
            raise InputError(f"The law on {shown(self.parameter)} has no nodes.")
        is_number = isinstance(self.sd, Real) and not isinstance(self.sd, bool)
        if not (is_number or (isinstance(self.sd, str) and self.sd == "learn")):
            raise InputError(f'A law\'s sd must be a number or "learn", not {shown(self.sd)}.')
        vars(self).update(
            nodes=nodes,
            design=None if self.design is None else _checked_design(self.design),
            sd=amount(self.sd, "A law's sd") if is_number else self.sd,
        )

        if is_on_tables(self) and self.design is not None:
            raise InputError(f"The law on the tables of {listed(nodes)} takes no design.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Law) and self._contents() == other._contents()

    def __hash__(self) -> int:
        return hash((self.parameter, self.sd))

    def _contents(self) -> tuple[object, ...]:
        design = None if self.design is None else self.design.to_dict()
        return self.parameter, set(self.nodes), design, self.sd

    def __repr__(self) -> str:
        design = "" if self.design is None else f", design=<{listed(self.design.columns, 4)}>"
        return f"Law({self.parameter!r}, [{listed(self.nodes, 4)}]{design}, sd={self.sd!r})"


def is_on_tables(law: Law) -> bool:
    """Say whether a law governs whole free tables, and not a family's parameter."""
    return law.parameter == "table"


def _checked_design(design: object) -> pd.DataFrame:
    if not isinstance(design, pd.DataFrame) or design.empty:
        raise InputError(
            "A law's design must be a DataFrame with a row for each node, or for each (node, label), "
            f"and a column for each coefficient, not {shown(design)}."
        )
    for labels in (design.index, design.columns):
        if labels.has_duplicates:
            raise InputError(f"A law's design names {listed(labels[labels.duplicated()])} twice.")
    if "sd" in design.columns.tolist():
        raise InputError("A law's design has a column 'sd', which names its spread. Rename it.")
    numbers = design.apply(pd.to_numeric, errors="coerce").astype(float)
    for row, column in np.argwhere(~np.isfinite(numbers.to_numpy())):
        raise InputError(
            f"A law's design must hold numbers, but its column {shown(design.columns[column])} has "
            f"{shown(design.iat[row, column])} for {shown(design.index[row])}. "
            "For classes, use pandas.get_dummies."
        )
    return numbers


def checked_laws(laws: object) -> dict[str, Law]:
    if not isinstance(laws, Mapping) or not all(
        isinstance(name, str) and isinstance(law, Law) for name, law in laws.items()
    ):
        raise InputError(
            'laws must map names to laws, as in {"slope": Law("slopes", items)}, '
            f"not {shown(laws)}."
        )
    return dict(laws)


def laws_in(model: nx.DiGraph, laws: object) -> dict[str, Law]:
    """Give the laws that the option states, or else those that the model declares."""
    return checked_laws(meanings_of(model).laws if laws is None else laws)


class DeclaredLaws(MutableMapping[str, Law]):
    """A network's laws by name. A law that is put in may name only its nodes."""

    def __init__(self, model: nx.DiGraph, names: Collection[Hashable] = ()) -> None:
        """``names`` are those of a dynamic network."""
        self._model, self._names, self._laws = model, names, meanings_of(model).laws

    def checked(self, laws: object) -> dict[str, Law]:
        laws = checked_laws({} if laws is None else laws)
        for name, law in laws.items():
            if unknown := [n for n in law.nodes if n not in self._model and n not in self._names]:
                raise InputError(
                    f"The law {shown(name)} names {listed(unknown)}, which the model lacks. "
                    f"Its nodes are {listed(self._names or self._model)}."
                )
        return laws

    def __setitem__(self, name: str, law: Law) -> None:
        self._laws |= self.checked({name: law})

    def __getitem__(self, name: str) -> Law:
        return self._laws[name]

    def __delitem__(self, name: str) -> None:
        del self._laws[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._laws)

    def __len__(self) -> int:
        return len(self._laws)

    def __or__(self, more: Mapping[str, Law]) -> dict[str, Law]:
        return {**self, **more}

    def __repr__(self) -> str:
        return repr(self._laws)

    def __reduce__(self) -> tuple[type, tuple[dict[str, Law]]]:
        return dict, (self._laws,)


def design_index(keys: list[Any]) -> pd.Index:
    """Index a design. Left to itself, pandas would pad tuples of unequal lengths."""
    are_pairs = all(isinstance(key, tuple) and len(key) == 2 for key in keys)
    return pd.MultiIndex.from_tuples(keys) if keys and are_pairs else flat_index(keys)
