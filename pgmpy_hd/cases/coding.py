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
from pgmpy_hd.errors import DataWarning, InputError, abridged, shown, warn
from pgmpy_hd.networks.flat import FlatNetwork


@dataclass
class _Lookup:
    """The meaning of each distinct value of a column. The last entry is for empty cells."""

    codes: Array
    log_scales: Array
    vectors: list[Array]
    errors: dict[int, InputError]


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
    """Code the cases, and count by column the unknown values that were taken as missing."""
    lookups = {
        node: _look_up(FindingReader(network.states[node], network.meanings[node]), column)
        for node, column in columns.items()
    }
    widest = max([network.cards.max(), *(len(lookup.vectors) + 2 for lookup in lookups.values())])
    codes = np.full((len(network.nodes), len(labels)), MISSING, np.min_scalar_type(-int(widest)))
    likelihoods, unknown, log_scales = {}, {}, None
    for node, lookup in lookups.items():
        column, number = columns[node], network.number[node]
        if count := _count_unknown(column, lookup.errors, labels, forgive_unknown):
            unknown[column.name] = count
        if np.array_equal(lookup.codes[:-1], np.arange(len(column.values))):
            codes[number] = column.codes
        else:
            codes[number] = lookup.codes.astype(codes.dtype).take(column.codes)
        if lookup.vectors:
            likelihoods[number] = safe_log(np.array(lookup.vectors))
        if lookup.log_scales.any():
            log_scales = lookup.log_scales[column.codes] + (0 if log_scales is None else log_scales)
    return Cases(codes, weights, labels, likelihoods, log_scales), unknown


def warn_of_unknown(unknown: Mapping[Hashable, int]) -> None:
    if unknown:
        counts = abridged([f"{count} in {shown(name)}" for name, count in unknown.items()], 12)
        total = sum(unknown.values())
        warn(f"Unknown values were treated as missing: {total} in all ({counts}).", DataWarning)


def _look_up(reader: FindingReader, column: Column) -> _Lookup:
    size = len(column.values) + 1
    lookup = _Lookup(np.full(size, MISSING), np.zeros(size), [], {})
    lookup.codes[:-1] = reader.read_numbers(column.values)
    for position in np.flatnonzero(lookup.codes[:-1] < 0).tolist():
        value = column.values[position]
        try:
            finding = reader.read(value)
        except InputError as error:
            lookup.errors[position] = error
            continue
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
        raise InputError(f"In {case_name(labels, row)}, column {shown(column.name)}: {cause}.")
    return int(np.isin(column.codes, list(errors)).sum())
