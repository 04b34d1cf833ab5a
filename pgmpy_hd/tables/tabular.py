"""All that the package assumes about the inside of pgmpy's ``TabularCPD``."""

import itertools
from collections.abc import Hashable
from typing import Any, TypeVar

import numpy as np
from pgmpy import config
from pgmpy.factors.discrete import TabularCPD
from pgmpy.utils import compat_fns

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.tables.covariate_shape import ANY_NUMBER, CovariateShape
from pgmpy_hd.tables.gate_shape import GateShape
from pgmpy_hd.tables.shape import States, TableShape, as_amounts, checked_states

ROW_SUM_TOLERANCE = 0.0100001  # pgmpy's own
_ROUNDING = 1e-14  # of a row's sum
Table = TypeVar("Table", bound=TabularCPD)


def states_in(cpd: TabularCPD, node: Hashable) -> States | None:
    """Give the names that a CPD has for a node's states, if it has any."""
    if node not in cpd.state_names:
        return None
    return _checked_names(cpd, node, cpd.cardinality[cpd.variables.index(node)])


def _checked_names(cpd: TabularCPD, node: Hashable, card: int) -> States | None:
    if node not in cpd.state_names:
        return None
    states = checked_states(node, cpd.state_names[node])
    if len(states) != card:
        raise InputError(
            f"The table of {shown(cpd.variable)} has {card} states for {shown(node)}, "
            f"but {len(states)} names for them."
        )
    return states


def holds_table(cpd: TabularCPD | None) -> bool:
    """Say whether a CPD has its values, unlike a wide gate or a regression on any numbers."""
    return not hasattr(cpd, "_terms")


def shape_of(cpd: TabularCPD, unnamed: dict[Hashable, States] | None = None) -> TableShape:
    """Give a CPD's labels. States that it leaves unnamed come from ``unnamed``, or are numbered."""
    if cpd.variables[:1] != [cpd.variable]:
        raise InputError(f"The table of {shown(cpd.variable)} is no longer a conditional table.")
    scope = {}
    for node, card in zip(cpd.variables, cpd.cardinality.tolist(), strict=True):
        known = (unnamed or {}).get(node, ())
        named = _checked_names(cpd, node, card)
        scope[node] = named or (known if len(known) == card else tuple(range(card)))
    kind: type[TableShape] = TableShape
    if not holds_table(cpd):
        kind = CovariateShape if ANY_NUMBER in scope.values() else GateShape
    return kind(cpd.variable, scope.pop(cpd.variable), scope)


def rows_of(cpd: TabularCPD) -> Array:
    """Copy a CPD's values as rows by states, whatever pgmpy's back end."""
    if not holds_table(cpd):
        return cpd._terms.copy()
    # pgmpy's conversion searches for torch on every call, which takes longer than all the rest.
    values = cpd.values if isinstance(cpd.values, np.ndarray) else compat_fns.to_numpy(cpd.values)
    return np.array(values.reshape(len(values), -1).T, dtype=float, order="C")


def stored_bytes(cpds: list[TabularCPD]) -> list[bytes]:
    """Give each CPD's numbers as they lie in memory, which is the quickest way to notice an edit."""
    try:
        return [
            (own["_terms"] if "_terms" in own else own["values"]).tobytes()
            for own in map(vars, cpds)
        ]
    except (AttributeError, KeyError):  # another back end, or a subclass with a property
        return [rows_of(cpd).tobytes() for cpd in cpds]


def checked_rows(shape: TableShape, rows: Any) -> Array:
    """Give rows of probabilities that sum to 1 exactly, refusing those that do not nearly."""
    rows = as_amounts(rows, f"The table of {shown(shape.variable)}")
    sums = rows.sum(axis=1)
    errors = np.abs(sums - 1)
    if errors.max() < _ROUNDING:
        return rows
    wrong = errors > ROW_SUM_TOLERANCE
    if wrong.any():
        row = int(wrong.argmax())
        place = f"the row {shape.row_name(row)}" if shape.parents else "the row"
        raise InputError(
            f"In the table of {shown(shape.variable)}, {place} sums to {sums[row]:.6g}, not to 1."
        )
    return rows / np.where(errors < _ROUNDING, 1, sums)[:, None]


def trusted_cpd(kind: type[Table], shape: TableShape, rows: Array) -> Table:
    """Build a table from rows that are known to be sound. pgmpy's checks cost more than reading."""
    if config.BACKEND != "numpy":
        return kind(**tabular_arguments(shape, rows))
    cpd = object.__new__(kind)
    set_labels(cpd, shape)
    cpd.values = np.array(rows.T, dtype=config.get_dtype(), order="C").reshape(cpd.cardinality)
    return cpd


def set_labels(cpd: TabularCPD, shape: TableShape) -> None:
    scope = {shape.variable: shape.states, **shape.parents}
    cpd.variable, cpd.variable_card = shape.variable, len(shape.states)
    cpd.variables, cpd.cardinality = list(scope), np.array(list(map(len, scope.values())))
    cpd.state_names, cpd.name_to_no, cpd.no_to_name = {}, {}, {}
    for node, states in scope.items():
        cpd.state_names[node] = list(states)
        cpd.name_to_no[node] = dict(zip(states, itertools.count()))
        cpd.no_to_name[node] = dict(enumerate(states))


def mark_placeholder(cpd: TabularCPD) -> None:
    """Note that a uniform table only stands in for one that nobody gave. Its copies keep the mark."""
    cpd._placeholder = True


def is_placeholder(cpd: TabularCPD | None) -> bool:
    return cpd is None or (getattr(cpd, "_placeholder", False) and not np.ptp(rows_of(cpd)))


def tabular_arguments(shape: TableShape, rows: Array) -> dict[str, Any]:
    """Give the arguments with which ``TabularCPD`` builds this table."""
    scope = {shape.variable: shape.states, **shape.parents}
    return {
        "variable": shape.variable,
        "variable_card": len(shape.states),
        "values": rows.T,
        "evidence": list(shape.parents) or None,
        "evidence_card": list(shape.cards[:-1]) or None,
        "state_names": {node: list(states) for node, states in scope.items()},
    }
