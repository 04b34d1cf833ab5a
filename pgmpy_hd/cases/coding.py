"""From columns to coded cases."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array, safe_log
from pgmpy_hd.cases.coded import FIRST_UNCERTAIN, MISSING, Cases, case_name, code_type
from pgmpy_hd.cases.columns import Column
from pgmpy_hd.cases.covariates import RealCovariates, check_given
from pgmpy_hd.cases.findings import BareNumberError, FindingReader, UnknownValueError
from pgmpy_hd.cases.headings import match_columns
from pgmpy_hd.cases.likelihood import Likelihood
from pgmpy_hd.cases.sparse import SparseCases, is_sparse, sparse_codes
from pgmpy_hd.cases.syntax import measurement
from pgmpy_hd.errors import Advice, DataWarning, InputError, abridged, shown, warn
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.networks.meaning import Meaning
from pgmpy_hd.tables.covariate_shape import ANY_NUMBER
from pgmpy_hd.tables.shape import States
from pgmpy_hd.tables.words import usual_order

ON_UNKNOWN = ("error", "missing", "clip", "position")
_FEW_VALUES = 32  # columns with more are seldom alike
_CLIP = Advice(
    'To put such numbers into the nearest bin, pass on_unknown="clip".',
    "To put such numbers into the nearest bin, pass --on-unknown clip.",
)
_MISSING = Advice(
    'To take such values as missing, pass on_unknown="missing".',
    "To take such values as missing, pass --on-unknown missing.",
)


@dataclass(frozen=True)
class Coercions:
    """How many cells ``on_unknown`` let through. Those of several parts of the data add up."""

    unknown: Counter[Hashable] = field(default_factory=Counter)  # by column: taken as missing
    clipped: Counter[Hashable] = field(default_factory=Counter)  # by column: beyond the bins

    @classmethod
    def total(cls, parts: Iterable["Coercions"]) -> "Coercions":
        total = cls()
        for part in parts:
            total.unknown.update(part.unknown)
            total.clipped.update(part.clipped)
        return total

    def warn(self) -> None:
        """Give one warning for each kind that occurs."""
        if self.unknown:
            warn(f"Unknown values were treated as missing: {_counts(self.unknown)}.", DataWarning)
        if self.clipped:
            what = "Numbers beyond the outer thresholds were clipped into the nearest bin"
            warn(f"{what}: {_counts(self.clipped)}.", DataWarning)


def _counts(by_column: Counter[Hashable]) -> str:
    counts = abridged([f"{count} in {shown(name)}" for name, count in by_column.items()], 12)
    return f"{by_column.total()} in all ({counts})"


@dataclass
class _Lookup:
    """What each distinct value of a column says. The last entry of an array is for empty cells."""

    codes: Array  # as in `Cases`
    log_scales: Array  # the logarithm of a likelihood's highest weight
    beyond: Array  # the nearest bin of a number beyond the outer thresholds, and else -1
    vectors: list[Array] = field(default_factory=list)  # the likelihoods, each scaled to a top of 1
    errors: dict[int, InputError] = field(default_factory=dict)

    @cached_property
    def is_plain(self) -> bool:
        """Whether the values are the first states in their order, so that no code changes."""
        return np.array_equal(self.codes[:-1], np.arange(len(self.codes) - 1))

    def coded(self, column: Column, narrow: np.dtype) -> Array:
        return column.codes if self.is_plain else self.codes.astype(narrow).take(column.codes)


def node_columns(model: nx.DiGraph, frame: pd.DataFrame) -> dict[Hashable, Column]:
    """Give the column of each node that has one."""
    matched = match_columns(model, frame.columns)
    nodes = {position: node for node, position in matched.items()}
    columns = {
        nodes[position]: Column.without_gaps(series)
        for position, (_, series) in enumerate(frame.items())
        if position in nodes
    }
    return {node: columns[node] for node in matched}


def code_cases(
    network: FlatNetwork,
    columns: Mapping[Hashable, Column],
    labels: pd.Index,
    weights: Array,
    on_unknown: str = "error",
    firsts: Array | None = None,
) -> tuple[Cases, Coercions]:
    """Code the cases, and count the cells that ``on_unknown`` let through.

    Each distinct value of a column is read once. If the cases are slices, ``firsts`` are those that
    begin a sequence.
    """
    lookups, coercions, numbers = {}, Coercions(), RealCovariates(columns, labels, firsts)
    real = [node for node in columns if network.states[node] == ANY_NUMBER]
    by_root = {root: numbers.codes(rows) for root, rows in network.row_roots.items()}
    by_root |= {network.number[node]: np.zeros(len(labels), np.int8) for node in real}
    columns = {node: column for node, column in columns.items() if node not in real}
    read: dict[Hashable, tuple[FindingReader, _Lookup]] = {}
    for node, column in columns.items():
        states, meaning = network.states[node], network.meanings[node]
        if (key := _lookup_key(states, meaning, column.values)) not in read:
            reader = FindingReader(states, meaning, column.values, on_unknown == "position")
            read[key] = reader, _look_up(reader, column)
        reader, lookup = read[key]
        if not lookup.is_plain:
            _check_values(node, reader, column, lookup, labels, on_unknown)
            lookup = _coerced(lookup, column, on_unknown, coercions)
        lookups[node] = lookup
        if network.number[node] in network.covariates:
            given = np.zeros(len(labels), dtype=bool)
            given[column.filled] = lookup.codes[column.codes] > MISSING
            check_given(given, column.name, labels)
    widest = max([network.cards.max(), *(len(lookup.vectors) + 2 for lookup in lookups.values())])
    narrow = code_type(widest)
    likelihoods, log_scales = {}, None
    for node, lookup in lookups.items():
        if lookup.vectors:
            likelihoods[network.number[node]] = safe_log(np.array(lookup.vectors))
        if np.count_nonzero(lookup.log_scales):
            log_scales = np.zeros(len(labels)) if log_scales is None else log_scales
            log_scales[columns[node].filled] += lookup.log_scales[columns[node].codes]
    shape = len(network.nodes), len(labels)
    by_node = chain(
        ((network.number[n], c.filled, lookups[n].coded(c, narrow)) for n, c in columns.items()),
        ((root, slice(None), of_root) for root, of_root in by_root.items()),
    )
    if not by_root and is_sparse(shape, sum(len(column.codes) for column in columns.values())):
        found = sparse_codes(shape, narrow, by_node)
        return SparseCases(found, weights, labels, likelihoods, log_scales), coercions
    codes = np.full(shape, MISSING, narrow)
    for number, rows, of_node in by_node:
        codes[number, rows] = of_node
    return Cases(codes, weights, labels, likelihoods, log_scales), coercions


def _lookup_key(states: States, meaning: Meaning, values: pd.Index) -> Hashable:
    """Give what like columns share, so that they are read once. The types keep True apart from 1."""
    if len(values) > _FEW_VALUES:
        return object()
    labels, info = (*states, *values.tolist()), meaning.info
    said = info.states, info.state_titles, info.values, info.thresholds, meaning.netica_states
    return states, labels, tuple(map(type, labels)), values.dtype, said


def _look_up(reader: FindingReader, column: Column) -> _Lookup:
    size = len(column.values) + 1
    lookup = _Lookup(np.full(size, MISSING), np.zeros(size), np.full(size, -1))
    lookup.codes[:-1], lookup.beyond[:-1] = reader.read_numbers(column.values)
    waiting = np.flatnonzero((lookup.codes < 0) & (lookup.beyond < 0))[:-1].tolist()
    values = map(column.values.__getitem__, waiting)
    places, findings = [], []
    for positions, cells in _alike(waiting, values):
        try:
            finding = reader.read(cells)
        except InputError as error:
            nearest = reader.nearest_bin(cells[0]) if isinstance(error, UnknownValueError) else -1
            lookup.beyond[positions] = nearest
            if nearest < 0:
                lookup.errors.update(dict.fromkeys(positions, error))
            continue
        if isinstance(finding, int):
            lookup.codes[positions] = finding
        else:
            places += positions
            findings.append(finding)
    if places:
        _enter_uncertain(lookup, column, np.array(places), np.vstack(findings))
    return lookup


def _alike(positions: list[int], values: Iterable[Any]) -> Iterable[tuple[list[int], list[Any]]]:
    """Put together the likelihoods that name the same states. Any other value stands alone."""
    groups: dict[Hashable, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
    for position, value in zip(positions, values, strict=True):
        named = tuple(value.weights) if isinstance(value, Likelihood) else None
        group = groups[(named, *map(type, named)) if named else position]  # True is not 1
        group[0].append(position)
        group[1].append(value)
    return groups.values()


def _enter_uncertain(lookup: _Lookup, column: Column, places: Array, findings: Array) -> None:
    """Code likelihoods, shaped (places, states). One that allows a single state is that state."""
    tops, n_possible = findings.max(axis=1), np.count_nonzero(findings, axis=1)
    for place in places[n_possible == 0].tolist():
        lookup.errors[place] = InputError(f"{shown(column.values[place])} rules out every state")
    lookup.log_scales[places[tops > 0]] = np.log(tops[tops > 0])
    lookup.codes[places[n_possible == 1]] = findings[n_possible == 1].argmax(axis=1)
    informative = (n_possible > 1) & (findings.min(axis=1) < tops)
    lookup.codes[places[informative]] = FIRST_UNCERTAIN - np.arange(informative.sum())
    lookup.vectors = list(findings[informative] / tops[informative, None])


def _check_values(
    node: Hashable,
    reader: FindingReader,
    column: Column,
    lookup: _Lookup,
    labels: pd.Index,
    on_unknown: str,
) -> None:
    """Raise the error of the first row that has one, unless ``on_unknown`` forgives it."""
    fatal = (lookup.beyond >= 0) & (on_unknown not in ("missing", "clip"))
    # Beside the states' names a number is a stray. Without them, it is how the column spells states.
    has_names = bool((lookup.codes != MISSING).any())
    for position, error in lookup.errors.items():
        stray = has_names if isinstance(error, BareNumberError) else True
        fatal[position] = not (
            on_unknown == "missing" and isinstance(error, UnknownValueError) and stray
        )
    if not (fatal.any() and fatal[column.codes].any()):
        return
    row = int(fatal[column.codes].argmax())
    position = int(column.codes[row])
    cause = lookup.errors.get(position) or reader.unknown(column.values[position])
    message = f"In {case_name(labels[column.filled], row)}, column {shown(column.name)}: {cause}."
    cures = [_CLIP] if lookup.beyond[position] >= 0 else []
    if reader.has_words and any(isinstance(e, BareNumberError) for e in lookup.errors.values()):
        cures.append(_numbers_advice(node, reader.states, column))
    if isinstance(cause, UnknownValueError) and (
        has_names or not isinstance(cause, BareNumberError)
    ):
        cures.append(_MISSING)
    raise InputError(message, Advice(*map(" ".join, zip(*cures, strict=True))) if cures else None)


def _numbers_advice(node: Hashable, states: States, column: Column) -> Advice:
    """Show how to declare the numbers: from 1 if the column has them so, and else as marks."""
    numbers, n_states = set(map(measurement, column.values)), len(states)
    values = list(range(n_states))
    if from_one := n_states in numbers and 0 not in numbers:
        values = [value + 1 for value in values]
    rising = (usual_order(states) or (states[::-1] if from_one else states))[::-1]
    by_state = {state: values[rising.index(state)] for state in states}
    words = shlex.join(f"{state}={value}" for state, value in by_state.items())
    say = "Say which number stands for which state, as in"
    python = f"{say} net.set_info({node!r}, values={by_state!r}) on an hd.Network."
    if from_one:
        return Advice(python, f"{say} --values {words}.")
    second = min(1, n_states - 1)
    example = f"so that {second} is {shown(states[second])}"
    or_else = f"If they are positions from 0, {example}, write #{second} or pass"
    return Advice(
        f'{python} {or_else} on_unknown="position".',
        f"{say} --values {words}. {or_else} --on-unknown position.",
    )


def _coerced(lookup: _Lookup, column: Column, on_unknown: str, coercions: Coercions) -> _Lookup:
    """Clip the numbers beyond the bins if that is asked for, and count what was let through."""
    unread, beyond = list(lookup.errors), np.flatnonzero(lookup.beyond >= 0).tolist()
    if on_unknown != "clip":
        _count(coercions.unknown, column, unread + beyond)
        return lookup
    _count(coercions.unknown, column, unread)
    _count(coercions.clipped, column, beyond)
    return replace(lookup, codes=np.where(lookup.beyond < 0, lookup.codes, lookup.beyond))


def _count(by_column: Counter[Hashable], column: Column, positions: list[int]) -> None:
    """Count the cells that hold some of a column's distinct values."""
    if positions and (n_cells := int(np.isin(column.codes, positions).sum())):
        by_column[column.name] += n_cells
