"""Writing a network so that only a file that reads back as that network replaces anything."""

import os
import warnings
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.cases.states import given_states
from pgmpy_hd.disk import FilePath, replacing, write_text
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.networks.cpds import cpds_of, declared_states
from pgmpy_hd.networks.info import NodeInfo
from pgmpy_hd.networks.meaning import meaning_of
from pgmpy_hd.tables.dirichlet_cpd import experience_of, same_experience
from pgmpy_hd.tables.gate_cpd import with_table
from pgmpy_hd.tables.parametric_cpd import family_of
from pgmpy_hd.tables.shape import TableShape, source_rows
from pgmpy_hd.tables.tabular import holds_table, rows_of, shape_of

# Relative. Files hold every digit, but readers scale rows to 1 and rebuild families' tables.
_TOLERANCE = 1e-9


def write_checked(
    model: DiscreteBayesianNetwork,
    path: FilePath,
    text: str,
    read: Callable[[Path], DiscreteBayesianNetwork],
    *,
    whole: bool = False,
    lost_families: Collection[Hashable] = (),
) -> None:
    """Write a draft, read it back once, and let it replace the target only if it is the model.

    Nodes, links, states and numbers are compared by label. If the format holds the ``whole``
    network, so are experience, latent marks, info, and families other than those of the nodes in
    ``lost_families``, of which the caller warns.
    """
    with replacing(path) as draft:
        write_text(draft, text)
        try:
            with warnings.catch_warnings(action="ignore"):
                reread = read(draft)
            difference = next(_differences(model, reread, whole, lost_families), None)
        except InputError as error:
            cause = str(error).replace(str(draft), os.fspath(path))
            raise InputError(f"{path} was not written, as it would not open: {cause}") from None
        if difference:
            advice = "" if whole else " Change that, or write a .dne file."
            raise InputError(f"{path} was not written: read back, {difference}.{advice}")


def _differences(
    model: DiscreteBayesianNetwork,
    reread: DiscreteBayesianNetwork,
    whole: bool,
    lost_families: Collection[Hashable],
) -> Iterator[str]:
    """Say what differs; only the first answer is sound. A label may come back as its text."""
    names = _counterparts(model.nodes, reread.nodes)
    if lost := [node for node in model if node not in names]:
        yield f"it has no node {listed(lost)}"
    if len(reread) > len(model):
        yield f"it also has the node {listed(set(reread) - set(names.values()))}"
    states, read_states = given_states(model), declared_states(reread)
    labels = {}  # by node and state: its counterpart
    for node, name in names.items():
        if {names[parent] for parent in model.pred[node]} != set(reread.pred[name]):
            yield _instead(node, "the parents", list(reread.pred[name]), list(model.pred[node]))
        ours, theirs = states.get(node, ()), read_states.get(name, ())
        labels[node] = _counterparts(ours, theirs)
        if ours and not len(ours) == len(labels[node]) == len(theirs):
            yield _instead(node, "the states", list(theirs), list(ours))
    read_cpds, our_names = cpds_of(reread), _inverse(names)
    our_states = {name: _inverse(labels[node]) for node, name in names.items()}
    for node, cpd in cpds_of(model).items():
        if (read_cpd := read_cpds.get(names[node])) is None:
            yield f"{shown(node)} has no table"
        cpd = with_table(cpd) if holds_table(read_cpd) else cpd
        if not _identical(cpd, read_cpd):
            shape = shape_of(cpd, states)
            cells = shape.cells_in(shape_of(read_cpd).renamed(our_names, our_states), "The table")
            yield from _table_differences(shape, cpd, read_cpd, cells, whole)
        family, read_family = family_of(cpd), family_of(read_cpd)
        if whole and node not in lost_families and family and type(family) is not type(read_family):
            yield _instead(node, "the family", read_family, family)
    latents, read_latents = model.latents, reread.latents
    for node, name in names.items() if whole else ():
        if (node in latents) != (name in read_latents):
            yield f"{shown(node)} is {'not ' if node in latents else ''}marked latent"
        if (declared := meaning_of(model, node).info) != NodeInfo(declared.states):
            read_info = meaning_of(reread, name, tuple(map(labels[node].get, states[node]))).info
            yield from _info_differences(
                node, meaning_of(model, node, states[node]).info, read_info
            )


def _inverse(pairs: dict[Hashable, Hashable]) -> dict[Hashable, Hashable]:
    return {theirs: ours for ours, theirs in pairs.items()}


def _identical(cpd: TabularCPD, read_cpd: TabularCPD) -> bool:
    """Tell cheaply the usual case, in which a table comes back in its layout and to the last bit."""
    return (
        (cpd.variables, cpd.state_names) == (read_cpd.variables, read_cpd.state_names)
        and same_experience(cpd, read_cpd)
        and np.array_equal(rows_of(cpd), rows_of(read_cpd))
    )


def _table_differences(
    shape: TableShape, cpd: TabularCPD, read_cpd: TabularCPD, cells: Array, whole: bool
) -> Iterator[str]:
    """``cells``, shaped (rows, states), has the flat position of each cell in ``read_cpd``."""
    ours, theirs = _scaled(rows_of(cpd)), _scaled(rows_of(read_cpd).ravel()[cells])
    for cell in _unequal(ours, theirs):
        yield f"{shape.cell_name(cell)} is {theirs.flat[cell]:.12g}, not {ours.flat[cell]:.12g}"
    if whole and (ours_worth := experience_of(cpd)) is not None:
        if (theirs_worth := experience_of(read_cpd)) is None:
            theirs_worth = np.zeros(shape.n_rows)
        theirs_worth = theirs_worth[source_rows(cells)]
        for row in _unequal(ours_worth, theirs_worth):
            yield _instead(shape.variable, "the experience", theirs_worth[row], ours_worth[row])


def _unequal(ours: Array, theirs: Array) -> Array:
    return np.flatnonzero(~np.isclose(theirs, ours, _TOLERANCE, np.finfo(float).tiny, True))


def _counterparts(labels: Iterable[Hashable], read: Iterable[Hashable]) -> dict[Hashable, Hashable]:
    """Pair labels with those read: each with itself, or else with its text."""
    unpaired = set(read)
    pairs: dict[Hashable, Hashable] = {label: label for label in labels if label in unpaired}
    unpaired -= pairs.keys()
    for label in labels:
        if label not in pairs and str(label) in unpaired:
            pairs[label] = str(label)
            unpaired.remove(str(label))
    return pairs


def _info_differences(node: Hashable, info: NodeInfo, read_info: NodeInfo) -> Iterator[str]:
    """A file may add to what is known, as when it keeps an illegal name in a title."""
    for field in [name for name in vars(info) if name != "states"]:
        ours, theirs = getattr(info, field), getattr(read_info, field)
        if ours and ours != theirs:
            yield _instead(node, f"the {field.replace('_', ' ')}", theirs, ours)


def _scaled(rows: Array) -> Array:
    return ratio(rows, rows.sum(axis=1, keepdims=True), rows)


def _instead(node: Hashable, what: str, found: Any, wanted: Any) -> str:
    return f"{shown(node)} has {what} {shown(found)}, not {shown(wanted)}"
