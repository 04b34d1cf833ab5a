"""A node's block: as it was read, but for what has changed in the model."""

import contextlib
from collections.abc import Hashable, Mapping, Set
from dataclasses import dataclass

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError
from pgmpy_hd.files.dne import peanut
from pgmpy_hd.files.dne.families import OWN_KEYS, finds_thetas, own_entries
from pgmpy_hd.files.dne.names import legal_ids, renamed
from pgmpy_hd.files.dne.nodes import TIE_FIELD, Numbers, kind_of, parent_ids, state_names
from pgmpy_hd.files.dne.own_field import (
    BINS,
    FIELD,
    THETAS,
    TWO_SLICES,
    NotPortableError,
    own_text,
)
from pgmpy_hd.files.dne.peanut import Levels
from pgmpy_hd.files.dne.reader import OriginalNode
from pgmpy_hd.files.dne.tables import (
    FileRows,
    experience_value,
    functable_value,
    levels_value,
    moved_functable,
    read_table,
    table_value,
)
from pgmpy_hd.files.dne.tree import Block, Field, Value, as_string
from pgmpy_hd.files.dne.upkeep import with_parents, with_state_order
from pgmpy_hd.files.dne.visual import POSITION, noted_position, with_position
from pgmpy_hd.networks.info import NodeInfo
from pgmpy_hd.networks.meaning import COVARIATE, STUB, Meaning
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD, experience_of, relaid, same_experience
from pgmpy_hd.tables.gate_cpd import with_table
from pgmpy_hd.tables.labels import permutation
from pgmpy_hd.tables.parametric_cpd import (
    ParametricCPD,
    experts_weight_of,
    family_of,
    learned_rows_of,
)
from pgmpy_hd.tables.shape import TableShape, is_too_large, source_rows
from pgmpy_hd.tables.tabular import is_placeholder, rows_of

_DEFINING = (
    "kind",
    "discrete",
    "chance",
    "states",
    "statetitles",
    "numstates",
    "levels",
    "parents",
)
# The user fields that are written anew, and RNetica's record of the name that the node had.
_NOT_COPIED = {FIELD, TIE_FIELD, *peanut.FIELDS, "priorWeight", "Truename"}


@dataclass(frozen=True)
class Context:
    """What a node's writer needs to know of the whole net."""

    ids: Mapping[Hashable, str]  # each node's name in the file
    set_ids: Mapping[str, str]  # the same for node sets
    cards: Mapping[str, int]  # the number of states, by a node's name in the file
    new_levels: Set[Hashable]  # the nodes whose values or thresholds are not the file's
    thetas: Mapping[Hashable, Numbers]  # to be written as levels
    new_thetas: Set[Hashable]  # the nodes whose thetas are not the file's
    peanut_levels: Levels  # the thetas that Peanut will find in the new file
    peanut_fields: Mapping[Hashable, Mapping[str, str]]
    net_user: Block
    two_slices: bool
    view: str | None  # the name of the net's drawing


class NodeWriter:
    """Brings one node's block up to date."""

    def __init__(self, shape: TableShape, read: OriginalNode | None, context: Context) -> None:
        self._shape, self._read, self._context = shape, read, context
        self._own_field = dict(read.facts.own_field) if read else {}
        self._block = read.facts.block if read else self._new_block()
        old = read.shape if read else None
        self.new_states = old is None or old.states != shape.states
        self.new_parents = old is None or list(old.parents) != list(shape.parents)
        self._new_shape = self.new_parents or old != shape
        self._old_cells = _cells_in(shape, old) if old else None
        self._new_levels = shape.variable in context.new_levels
        self.new_table = True
        self.lost_family = self.lost_peanut = self.lost_policy = False

    def start_as(self, meaning: Meaning, in_spoke: OriginalNode | None) -> None:
        """Give a node that is new to the file its kind, and what its spoke's file said about it."""
        if meaning.input_because == STUB:
            self._set(kind="DISCONNECTED", chance=None)
        if in_spoke is None:
            return
        block, same_states = in_spoke.facts.block, in_spoke.shape.states == self._shape.states
        self._set(kind=kind_of(block))
        self._set(StateComments=block.get("StateComments") if same_states else None)
        names = {entry.name for entry in in_spoke.facts.user.entries if isinstance(entry, Field)}
        kept = [e for e in in_spoke.facts.user.entries if e.name in names - _NOT_COPIED]
        if kept:
            self._block = self._block.with_entries(
                [*self._block.entries, Block("user", "U1", tuple(kept))]
            )

    def block(self, cpd: DirichletCPD | None, meaning: Meaning, latent: bool) -> Block:
        old, info = self._read.facts.meaning if self._read else Meaning(), meaning.info
        if not self._read or info.title != old.info.title:
            self._write_title(info.title)
        if self.new_states or self._new_levels or info.state_titles != old.info.state_titles:
            self._write_states(info)
        self._write_thetas(info)
        if self.new_parents:
            self._write_parents()
        self._write_required(info)
        if self._shape.is_whole:
            self._write_table(cpd, meaning)
        else:
            self._write_terms(cpd)
        if info.comment != old.info.comment:
            self._set(comment=info.comment and as_string(info.comment))
        if info.position != old.info.position:
            self._block = with_position(self._block, info.position, self._context.view)
            self._note(POSITION, noted_position(info.position))
        if meaning.base_experience != old.base_experience:
            self._set(ExperBase=repr(meaning.base_experience))
        if meaning.tie_id != old.tie_id:
            self._block = self._block.with_user_fields(**{TIE_FIELD: meaning.tie_id})
        self._note("sets", renamed([self._context.set_ids[name] for name in info.sets], info.sets))
        moments = {"thresholds": info.thresholds, "means": info.means, "sds": info.sds}
        self._note(BINS, info.means and moments)
        self._note("latent", latent)
        self._note("covariate", meaning.input_because == COVARIATE)
        self._note(TWO_SLICES, self._context.two_slices)
        self._note_titles(info)
        return self._block.with_user_fields(**{FIELD: own_text(self._own_field)})

    def _set(self, **values: Value) -> None:
        self._block = self._block.with_fields(**values)

    def _note(self, key: str, content: object) -> None:
        """Set a key of our own field, or drop it if there is nothing to say."""
        self._own_field.pop(key, None)
        if content:
            self._own_field[key] = content

    def _note_titles(self, info: NodeInfo) -> None:
        """Tell a title that the model has from one that only shows a name that Netica forbids."""
        spelled = info.title == str(self._shape.variable)
        self._note("has_title", spelled and "name" in self._own_field)
        spelled = info.state_titles == tuple(str(state) or None for state in info.states)
        self._note("has_state_titles", spelled and "states" in self._own_field)

    def _new_block(self) -> Block:
        name, node_id = self._shape.variable, self._context.ids[self._shape.variable]
        self._note("name", renamed([node_id], [name]))
        return Block("node", node_id).with_fields(kind="NATURE", discrete="TRUE", chance="CHANCE")

    def _write_title(self, title: str | None) -> None:
        if title is None and self._shape.variable != self._block.name:
            title = str(self._shape.variable)  # so that Netica shows the name that it forbids
        self._set(title=as_string(title) if title else None)

    def _write_states(self, info: NodeInfo) -> None:
        unnamed = self._read is not None and not any(self._read.facts.state_ids)
        implied = state_names(info.state_titles or [None] * len(info.states), info.thresholds)
        ids = None if unnamed and tuple(implied) == info.states else legal_ids(info.states, "s")
        names = renamed(ids, info.states) if ids else {}
        self._note("states", names)
        titles = info.state_titles or (tuple(map(str, info.states)) if names else None)
        levels = info.thresholds or info.values
        self._set(
            discrete="FALSE" if info.thresholds else "TRUE",
            numstates=None if ids or titles or levels else str(len(info.states)),
            states=ids,
            statetitles=titles and [as_string(title or "") for title in titles],
            levels=levels and levels_value(levels),
        )
        if self._read and self.new_states:
            order = permutation(info.states, self._read.shape.states)
            self._block = with_state_order(self._block, self._read.facts, order)
        if self._new_levels:
            self._set(value=None)
        self._put_definition_first()

    def _put_definition_first(self) -> None:
        """Netica must know a node's states and parents before a field that depends on them."""
        self._block = self._block.with_entries(sorted(self._block.entries, key=_needs_states))

    def _write_thetas(self, info: NodeInfo) -> None:
        node = self._shape.variable
        thetas = self._context.thetas.get(node)
        if (thetas or node in self._context.new_thetas) and not (info.values or info.thresholds):
            had_levels = "levels" in self._block
            self._set(levels=thetas and levels_value(thetas))
            if not had_levels:
                self._put_definition_first()
        self._note(THETAS, thetas)

    def _write_required(self, info: NodeInfo) -> None:
        required: dict[str, Value] = {"discrete": "FALSE" if info.thresholds else "TRUE"}
        required["kind"] = kind_of(self._block)
        if self._block.type == "node":
            required["parents"] = []
        if absent := {name: value for name, value in required.items() if name not in self._block}:
            self._set(**absent)
            self._put_definition_first()

    def _write_parents(self) -> None:
        parents = [self._context.ids[parent] for parent in self._shape.parents]
        self._block = with_parents(self._block, parents)

    def _write_table(self, cpd: DirichletCPD | None, meaning: Meaning) -> None:
        """Write what has changed of the table, its experience and its family. A placeholder is none."""
        old, impossible = None, np.zeros(self._shape.n_rows, dtype=bool)
        if self._read and self._old_cells is not None:
            old = self._read.cpd()
            old = relaid(old, self._read.shape, self._shape) if self._new_shape else old
            same_rows = (rows_of(old) == rows_of(old if cpd is None else cpd)).all(axis=1)
            impossible = self._read.impossible[self._old_rows()] & same_rows
            self.new_table = is_placeholder(old) != is_placeholder(cpd) or not same_rows.all()
        experience, scope = experience_of(cpd), self._shape.scope.keys()
        new_scales = any(node in self._context.new_levels for node in scope)
        if (new_scales or self.new_table) and "equation" in self._block:
            self._set(EqnDirty="TRUE")
        # Peanut's fields stand for another table once the levels have changed.
        new_thetas = new_scales or any(p in self._context.new_thetas for p in self._shape.parents)
        same_family = family_of(old) == family_of(cpd) and not (new_thetas and family_of(cpd))
        respelled = self._new_shape or (self._new_levels and "functable" in self._block)
        if same_experience(old, cpd) and same_family and not (self.new_table or respelled):
            return
        if len(set(parent_ids(self._block))) > len(self._shape.parents):
            self._write_parents()  # without the link that closed a cycle
        rows = FileRows(parent_ids(self._block), self._context.cards)
        # A family that is dropped or changed must leave its table behind.
        if old is None and "functable" in self._block and _is_function(cpd, meaning):
            self._set(functable=functable_value(rows_of(cpd), impossible, rows))
        elif self.new_table or family_of(old) or family_of(cpd):
            self.lost_policy = "functable" in self._block and kind_of(self._block) == "DECISION"
            self._set(probs=None, functable=None, numcases=None)
            if not is_placeholder(cpd):
                self._set(probs=table_value(rows_of(cpd), impossible, rows))
            self._set(chance="CHANCE" if "chance" in self._block else None)
            self._write_family(cpd, old)
        elif respelled:
            self._respell_table(rows, impossible)
        self._set(numcases=None if experience is None else experience_value(experience, rows))

    def _write_terms(self, cpd: DirichletCPD | None) -> None:
        """Write a family that holds no table. Netica gets one where it can be built."""
        self._set(probs=None, functable=None, numcases=None)
        if not self._shape.real_valued and not is_too_large(self._shape.cards):
            table = rows_of(with_table(cpd))
            rows = FileRows(parent_ids(self._block), self._context.cards)
            self._set(probs=table_value(table, np.zeros(len(table), dtype=bool), rows))
        self._write_family(cpd, None)

    def _old_rows(self) -> Array:
        """Give each row's place in the table that was read."""
        assert self._old_cells is not None
        return source_rows(self._old_cells)

    def _respell_table(self, rows: FileRows, impossible: Array) -> None:
        """Write the file's own table, be it a function or a policy, for the new order or levels."""
        assert self._read is not None
        facts = self._read.facts
        old_rows = FileRows(facts.parent_ids, self._context.cards)
        table, _ = read_table(facts, self._read.shape, old_rows, [])
        if table is None:
            return
        table = table.ravel()[self._old_cells]
        if self._block.get("probs"):
            self._set(probs=table_value(table, impossible, rows), functable=None)
        elif self.new_states or self._new_levels:
            self._set(functable=functable_value(table, impossible, rows))
        else:
            self._set(functable=moved_functable(facts.block, old_rows, self._old_rows(), rows))

    def _write_family(self, cpd: DirichletCPD | None, old: DirichletCPD | None) -> None:
        fields: dict[str, str | None] = {}
        if peanut.has_family(self._block.user_fields()):
            fields = dict.fromkeys((*peanut.FIELDS, "priorWeight"))
        for key in OWN_KEYS:
            self._own_field.pop(key, None)
        if isinstance(cpd, ParametricCPD) and cpd.family is not None:
            try:
                self._own_field.update(own_entries(cpd))
            except NotPortableError:
                self.lost_family = True
            theirs = self._context.peanut_fields.get(self._shape.variable)
            self.lost_peanut = bool(theirs) and not finds_thetas(cpd, self._context.peanut_levels)
            if theirs and not self.lost_peanut:
                weight = experience_of(cpd)
                self._note("no_experience", weight is None)  # or a priorWeight would give it some
                if learned_rows_of(cpd) is not None or (
                    family_of(old) and same_experience(old, cpd)
                ):
                    weight = self._experts_weight(old) if self._read else experts_weight_of(cpd)
                text = None if weight is None else peanut.prior_weight_field(weight, self._shape)
                fields.update(theirs, priorWeight=text)
        self._block = self._block.with_user_fields(**fields)

    def _experts_weight(self, old: DirichletCPD | None) -> Array | None:
        """Give the weight that the node had in the file before any fit, unless the net gives it."""
        if self._read is None or self._old_cells is None:
            return None
        user = self._read.facts.user
        with contextlib.suppress(InputError):  # of which reading has warned
            if (weight := peanut.read_prior_weight([user], self._read.shape)) is not None:
                return weight[self._old_rows()]
        if "priorWeight" in self._context.net_user or learned_rows_of(old) is not None:
            return None
        return experience_of(old)


def _cells_in(shape: TableShape, old: TableShape) -> Array | None:
    """Give each cell's place in the old table, if the labels are the same."""
    if shape.parents.keys() != old.parents.keys() or shape.is_whole != old.is_whole:
        return None
    if any(set(states) != set(old.scope[node]) for node, states in shape.scope.items()):
        return None
    return shape.cells_in(old, "The table")


def _is_function(cpd: DirichletCPD | None, meaning: Meaning) -> bool:
    """Say whether a table is still deterministic, but for rows that were never set."""
    if cpd is None or meaning.function is None or family_of(cpd):
        return False
    rows = rows_of(cpd)
    is_set = ((rows == 0) | (rows == 1)).all(axis=1)
    return bool(is_set.any() and (is_set | (np.ptp(rows, axis=1) == 0)).all())


def _needs_states(entry: Field | Block) -> bool:
    return isinstance(entry, Block) or entry.name not in _DEFINING
