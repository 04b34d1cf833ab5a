"""Reading Netica networks."""

import gc
import math
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.disk import FilePath, read_text
from pgmpy_hd.errors import InputError, ModelWarning, abridged, located, warn
from pgmpy_hd.files.dne.batches import restore_batches
from pgmpy_hd.files.dne.families import SEVEN_DIGITS, FamilyReader, read_terms
from pgmpy_hd.files.dne.graph import graph_nodes, structure
from pgmpy_hd.files.dne.joint_law import restore_shares
from pgmpy_hd.files.dne.laws import read_laws
from pgmpy_hd.files.dne.nodes import NodeFacts, kind_of
from pgmpy_hd.files.dne.own_field import TERMS, TWO_SLICES
from pgmpy_hd.files.dne.parser import parse
from pgmpy_hd.files.dne.peanut import peanut_levels
from pgmpy_hd.files.dne.tables import FileRows, read_experience, read_table
from pgmpy_hd.files.dne.tree import Block
from pgmpy_hd.networks.annotated import AnnotatedNetwork
from pgmpy_hd.networks.meaning import covariates_of, meanings_of
from pgmpy_hd.networks.order import Scales
from pgmpy_hd.tables.covariate_shape import ANY_NUMBER, CovariateShape
from pgmpy_hd.tables.dirichlet_cpd import (
    DirichletCPD,
    dirichlet_cpd,
    placeholder_cpd,
    set_experience,
)
from pgmpy_hd.tables.gate_cpd import with_table
from pgmpy_hd.tables.gate_shape import GateShape
from pgmpy_hd.tables.shape import MAX_CELLS, States, TableShape, check_size, is_too_large
from pgmpy_hd.tables.tabular import rows_of

_NETA = "A binary .neta file cannot be read: open it in Netica and save it as a .dne file."


@dataclass(frozen=True)
class OriginalNode:
    """A node as it was read, kept so that writing can tell what has changed."""

    facts: NodeFacts
    shape: TableShape
    table: Array | None  # None if the node has none, or only a decision's policy
    experience: Array | None
    impossible: Array  # by row
    parametric: DirichletCPD | None

    def cpd(self) -> DirichletCPD:
        """Give a new copy of the table that was read."""
        if self.parametric is not None:
            cpd = self.parametric.copy()
        elif self.table is not None:
            cpd = dirichlet_cpd(self.shape, self.table)
        else:
            cpd = placeholder_cpd(self.shape)
        if self.experience is not None:
            set_experience(cpd, self.experience)
        return cpd


@dataclass(frozen=True)
class OriginalFile:
    tree: Block
    net: Block  # the first in the tree
    nodes: dict[Hashable, OriginalNode]

    @property
    def name(self) -> str | None:
        return self.net.name


def read_static(path: FilePath, encoding: str = "utf-8", rebuild: bool = False) -> AnnotatedNetwork:
    """Read a file's nodes as they stand, even if they are the two slices of a dynamic network."""
    if Path(path).suffix.lower() == ".neta":
        raise InputError(f"{path}: {_NETA}")
    text = read_text(path, encoding)
    notices: list[str] = []
    with located(f"{path}, "), _collector_paused():
        model = _network(parse(text), rebuild, notices)
    if notices:
        warn(f"{path}, {abridged(notices, separator=' ')}", ModelWarning)
    return model


@contextmanager
def _collector_paused() -> Iterator[None]:
    """All that a read makes stays in use, so Python's searches for garbage would only slow it."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.collect(1)  # one search makes it all old; Python by itself would take two
            gc.enable()


def _network(file: Block, rebuild: bool, notices: list[str]) -> AnnotatedNetwork:
    if not (nets := file.blocks("bnet")):
        raise InputError("line 1: there is no bnet in this file, so it is no Netica network.")
    net = nets[0]
    if len(nets) > 1:
        notices.append(str(nets[1].error(f"only the first network, {net.name}, is read")))
    facts = graph_nodes(net, notices)
    model = structure(facts)
    meanings = meanings_of(model).by_node
    thetas = {node.name: node.thetas for node in facts.values() if node.thetas}
    scales = replace(Scales.of(meanings, as_listed=True), levels=peanut_levels(meanings, thetas))
    states = {node_id: node.meaning.info.states for node_id, node in facts.items()}
    cards = {node_id: len(states[node_id]) for node_id in facts}
    tableless = {node_id for node_id, node in facts.items() if _cannot_have_table(node, states)}
    _check_sizes({i: node for i, node in facts.items() if i not in tableless}, cards)
    nodes, families = {}, FamilyReader(net.user_fields(), scales, rebuild)
    for node_id, node in facts.items():
        parents = {facts[parent].name: states[parent] for parent in node.parent_ids}
        if node_id in tableless:
            nodes[node.name] = _read_terms(node, states[node_id], parents)
            continue
        shape = TableShape(node.name, states[node_id], parents)
        rows = FileRows(node.parent_ids, cards)
        read = _unedited_gate(node, shape, rows, rebuild) if TERMS in node.own_field else None
        nodes[node.name] = read = read or _read_node(node, shape, rows, families, notices)
        if read.table is not None and not node.block.get("probs"):
            meanings[node.name] = replace(meanings[node.name], function=(shape, read.table))
    model.cpds = [node.cpd() for node in nodes.values()]
    restore_batches(net, cpds := dict(zip(facts, model.cpds, strict=True)))
    restore_shares(net, cpds)
    covariates = set(covariates_of(model))
    model.cpds = [cpd for cpd in model.cpds if cpd.variable not in covariates]
    meanings_of(model).original = OriginalFile(file, net, nodes)
    meanings_of(model).two_slices = any(TWO_SLICES in node.own_field for node in facts.values())
    names = {n[0] for n in model if isinstance(n, tuple) and n and meanings_of(model).two_slices}
    meanings_of(model).laws = read_laws(net, {*model, *names}, notices)
    return model


def _cannot_have_table(facts: NodeFacts, states: dict[str, States]) -> bool:
    """Recognise a child of a real-valued covariate, and a gate past the limit on cells."""
    parents = [states[parent] for parent in set(facts.parent_ids)]
    if ANY_NUMBER in parents:
        return True
    return TERMS in facts.own_field and is_too_large([*map(len, parents), len(facts.state_ids)])


def _read_terms(facts: NodeFacts, states: States, parents: dict[Hashable, States]) -> OriginalNode:
    """Read a family that holds terms in place of a table."""
    with facts.block.blamed():
        kind = CovariateShape if ANY_NUMBER in parents.values() else GateShape
        shape = kind(facts.name, states, parents)
        if TERMS not in facts.own_field:
            shape.check_whole()
        cpd, experience = read_terms(facts.own_field, shape)
    return OriginalNode(facts, shape, None, experience, np.zeros(shape.n_rows, dtype=bool), cpd)


def _unedited_gate(
    facts: NodeFacts, shape: TableShape, rows: FileRows, rebuild: bool
) -> OriginalNode | None:
    """Give a gate by its terms, unless the table that was written beside them says otherwise."""
    try:
        gate = _read_terms(facts, shape.states, dict(shape.parents))
    except InputError:
        return None
    table = None if rebuild else read_table(facts, shape, rows, [])[0]
    agrees = table is None or np.allclose(rows_of(with_table(gate.cpd())), table, 0, SEVEN_DIGITS)
    return gate if agrees else None


def _check_sizes(facts: dict[str, NodeFacts], cards: dict[str, int]) -> None:
    total = 0
    for node_id, node in facts.items():
        scope = [cards[node] for node in (*node.parent_ids, node_id)]
        with node.block.blamed("parents"):
            check_size(node.name, scope)
        if (total := total + math.prod(scope)) > MAX_CELLS:
            cause = f"the tables are too large: past the limit of {MAX_CELLS:,} cells in all"
            raise node.block.error(cause)


def _read_node(
    facts: NodeFacts, shape: TableShape, rows: FileRows, families: FamilyReader, notices: list[str]
) -> OriginalNode:
    block = facts.block
    table, impossible = read_table(facts, shape, rows, notices)
    lacks_table = table is None
    if not block.get("probs") and kind_of(block) == "DECISION":
        table = None  # a policy says what is best to do, and not what was done
    cpd: DirichletCPD | None = None
    try:
        cpd = families.read(facts, shape, table)
    except InputError as error:
        if table is None:
            raise block.error(f"it has no table, and {error}") from None
        notices.append(str(block.error(f"it is read as a free table, because {error}")))
    if cpd is None and lacks_table and block.get("equation"):
        notices.append(str(block.error("its equation has no table yet: convert it in Netica")))
    return OriginalNode(facts, shape, table, read_experience(block, rows), impossible, cpd)
