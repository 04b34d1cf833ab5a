"""From columns to coded cases."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import networkx as nx
import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array, safe_log
from pgmpy_hd.cases.coded import FIRST_UNCERTAIN, MISSING, Cases, case_name
from pgmpy_hd.cases.columns import Column, match_columns
from pgmpy_hd.cases.findings import FindingReader, UnknownValueError
from pgmpy_hd.errors import DataWarning, InputError, abridged, listed, shown, warn
from pgmpy_hd.networks.flat import FlatNetwork


@dataclass(frozen=True)
class _Position:
    """A bare number that was read as the position of a state."""

    column: Hashable
    number: int
    state: Hashable


@dataclass
class _Lookup:
    """The meaning of each distinct value of a column. The last entry is for empty cells."""

    codes: Array
    log_scales: Array
    vectors: list[Array]
    errors: dict[int, InputError]
    positions: dict[int, list[int]]  # by bare number: the values in which it was a position


def node_columns(model: nx.DiGraph, frame: pd.DataFrame) -> dict[Hashable, Column]:
    """Give the column of each node that has one."""
    matched = match_columns(model, frame.columns)
    return {node: Column.of(frame.iloc[:, position]) for node, position in matched.items()}


def code_cases(
    network: FlatNetwork,
    columns: Mapping[Hashable, Column],
    labels: pd.Index,
    weights: Array,
    forgive_unknown: bool = False,
) -> tuple[Cases, dict[Hashable, int]]:
    """Code the cases, and count the doubtful cells for `warn_of_unknown`.

    Those are the unknown values that were taken as missing, by column, and the bare numbers that
    were taken for positions. The counts of several parts of the data add up.
    """
    lookups = {
        node: _look_up(FindingReader(network.states[node], network.meanings[node]), column)
        for node, column in columns.items()
    }
    widest = max([network.cards.max(), *(len(lookup.vectors) + 2 for lookup in lookups.values())])
    codes = np.full((len(network.nodes), len(labels)), MISSING, np.min_scalar_type(-int(widest)))
    unknown: dict[Hashable, int] = {}
    likelihoods, log_scales = {}, None
    for node, lookup in lookups.items():
        column, number = columns[node], network.number[node]
        if count := _count_unknown(column, lookup.errors, labels, forgive_unknown):
            unknown[column.name] = count
        for bare, values in lookup.positions.items():
            if count := int(np.isin(column.codes, values).sum()):
                unknown[_Position(column.name, bare, network.states[node][bare])] = count
        if np.array_equal(lookup.codes[:-1], np.arange(len(column.values))):
            codes[number] = column.codes
        else:
            codes[number] = lookup.codes.astype(codes.dtype).take(column.codes)
        if lookup.vectors:
            likelihoods[number] = safe_log(np.array(lookup.vectors))
        if lookup.log_scales.any():
            log_scales = lookup.log_scales[column.codes] + (0 if log_scales is None else log_scales)
    return Cases(codes, weights, labels, likelihoods, log_scales), unknown


def warn_of_unknown(doubtful: Mapping[Hashable, int]) -> None:
    """Warn of the cells that `code_cases` counted."""
    _warn_of_positions([key for key in doubtful if isinstance(key, _Position)])
    if unknown := {key: n for key, n in doubtful.items() if not isinstance(key, _Position)}:
        counts = abridged([f"{count} in {shown(name)}" for name, count in unknown.items()], 12)
        total = sum(unknown.values())
        warn(f"Unknown values were treated as missing: {total} in all ({counts}).", DataWarning)


def _warn_of_positions(positions: list[_Position]) -> None:
    if not positions:
        return
    positions = sorted(positions, key=lambda position: (str(position.column), position.number))
    columns = list(dict.fromkeys(position.column for position in positions))
    # A 1 is what an answer sheet gets wrong, so the example has one if any column does.
    example = next((p.column for p in positions if p.number == 1), columns[0])
    readings = [f"{p.number} is {p.state}" for p in positions if p.column == example]
    warn(
        f"Bare numbers in {listed(columns, 3)} were read as positions from 0, as in Netica: in "
        f"{shown(example)}, {abridged(readings)}. If they mean something else, give the states their "
        "numbers with net.set_info(node, values=...) (levels in a .dne file), or write the states' "
        "names. If positions are meant, write #1 for 1.",
        DataWarning,
    )


def _look_up(reader: FindingReader, column: Column) -> _Lookup:
    size = len(column.values) + 1
    lookup = _Lookup(np.full(size, MISSING), np.zeros(size), [], {}, {})
    lookup.codes[:-1] = reader.read_numbers(column.values)
    for position in np.flatnonzero(lookup.codes[:-1] < 0).tolist():
        value = column.values[position]
        reader.positions_read.clear()
        try:
            finding = reader.read(value)
        except InputError as error:
            lookup.errors[position] = error
            continue
        for bare in reader.positions_read:
            lookup.positions.setdefault(bare, []).append(position)
        if isinstance(finding, int):
            lookup.codes[position] = finding
        elif not finding.any():
            lookup.errors[position] = InputError(f"{shown(value)} rules out every state")
        else:
            lookup.log_scales[position] = np.log(finding.max())
            if np.count_nonzero(finding) == 1:
                lookup.codes[position] = finding.argmax()
            elif finding.min() < finding.max():
                lookup.codes[position] = FIRST_UNCERTAIN - len(lookup.vectors)
                lookup.vectors.append(finding / finding.max())
    return lookup


def _count_unknown(
    column: Column, errors: dict[int, InputError], labels: pd.Index, forgive: bool
) -> int:
    """Raise the error of the first row that has one, unless it can be forgiven."""
    if not errors:
        return 0
    fatal = [p for p, e in errors.items() if not (forgive and isinstance(e, UnknownValueError))]
    wrong = np.isin(column.codes, fatal)
    if wrong.any():
        row = int(wrong.argmax())
        cause = errors[int(column.codes[row])]
        message = f"In {case_name(labels, row)}, column {shown(column.name)}: {cause}."
        if isinstance(cause, UnknownValueError):
            message += ' To take such values as missing, pass on_unknown="missing".'
        raise InputError(message)
    return int(np.isin(column.codes, list(errors)).sum())
