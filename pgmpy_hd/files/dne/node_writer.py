"""A node's block: as it was read, but for what has changed in the model."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgmpy_hd.files.dne import peanut, strings
from pgmpy_hd.files.dne.families import OWN_KEYS, family_fields
from pgmpy_hd.files.dne.names import legal_ids, renamed
from pgmpy_hd.files.dne.nodes import parent_ids
from pgmpy_hd.files.dne.own_field import FIELD, NotPortableError, own_text
from pgmpy_hd.files.dne.source import ReadNode
from pgmpy_hd.files.dne.tables import FileRows, experience_value, table_value
from pgmpy_hd.files.dne.tree import Block
from pgmpy_hd.networks.order import Scales
from pgmpy_hd.tables.dirichlet_cpd import (
    DirichletCPD,
    experience_of,
)
from pgmpy_hd.tables.parametric_cpd import ParametricCPD, family_of
from pgmpy_hd.tables.shape import TableShape
from pgmpy_hd.tables.tabular import rows_of, shape_of

_ABOUT_STATES = ("numstates", "levels", "StateComments", "evidence", "value", "likelihood")


@dataclass(frozen=True)
class Context:
    ids: Mapping[Hashable, str]
    cards: Mapping[str, int]
    scales: Scales


class NodeWriter:
    """Brings one node's block up to date."""

    def __init__(self, shape: TableShape, read: ReadNode | None, context: Context) -> None:
        self._shape, self._read, self._context = shape, read, context
        self._own: dict[str, Any] = dict(read.facts.own) if read else {}
        self._block = read.facts.block if read else self._new_block()
        old = shape_of(read.cpd) if read else None
        self.new_states = old is None or old.states != shape.states
        self.new_parents = old is None or list(old.parents) != list(shape.parents)
        self.new_table = self._new_shape = self.new_parents or old != shape
        self.lost_family = False

    def block(self, cpd: DirichletCPD | None, latent: bool) -> Block:
        if self.new_states:
            self._write_states()
        if self.new_parents:
            self._write_parents()
        self._write_table(cpd)
        self._own.pop("latent", None)
        if latent:
            self._own["latent"] = True
        return self._block.with_user_fields(**{FIELD: own_text(self._own)})

    def _set(self, **values: Any) -> None:
        self._block = self._block.with_fields(**values)

    def _new_block(self) -> Block:
        name, node_id = self._shape.variable, self._context.ids[self._shape.variable]
        block = Block("node", node_id).with_fields(kind="NATURE", discrete="TRUE", chance="CHANCE")
        if names := renamed([node_id], [name]):
            self._own["name"] = names
            return block.with_fields(title=strings.encode(str(name)))
        return block

    def _write_states(self) -> None:
        states = self._shape.states
        ids = legal_ids(states, "s")
        self._own.pop("states", None)
        titles = None
        if names := renamed(ids, states):
            self._own["states"] = names
            titles = [strings.encode(str(state)) for state in states]
        self._set(discrete="TRUE", states=ids, statetitles=titles, **dict.fromkeys(_ABOUT_STATES))

    def _write_parents(self) -> None:
        self._set(
            parents=[self._context.ids[parent] for parent in self._shape.parents], inputs=None
        )
        # The drawn paths of the links go by the parents' positions.
        self._block = self._block.with_entries(
            entry.with_entries(e for e in entry.entries if getattr(e, "type", "") != "link")
            if isinstance(entry, Block) and entry.type == "visual"
            else entry
            for entry in self._block.entries
        )

    def _write_table(self, cpd: DirichletCPD | None) -> None:
        old = None if self._new_shape or not self._read else self._read.cpd
        same_rows = (
            None if old is None or cpd is None else (rows_of(old) == rows_of(cpd)).all(axis=1)
        )
        self.new_table = same_rows is None or not np.all(same_rows)
        experience = experience_of(cpd)
        if not self.new_table and old is not None:
            same_experience = np.array_equal(experience_of(old), experience)  # type: ignore[arg-type]
            if same_experience and family_of(old) == family_of(cpd):
                return
        if len(set(parent_ids(self._block))) > len(self._shape.parents):
            self._write_parents()  # without the link that closed a cycle
        rows = FileRows(parent_ids(self._block), self._context.cards)
        # A family that is dropped or changed must leave its table behind.
        if self.new_table or family_of(old) or family_of(cpd):
            self._set(probs=None, functable=None, numcases=None)
            if cpd is not None:
                impossible = np.zeros(self._shape.n_rows, dtype=bool)
                if self._read and same_rows is not None:
                    impossible = self._read.impossible & same_rows
                self._set(probs=table_value(rows_of(cpd), impossible, rows))
            self._set(chance="CHANCE" if "chance" in self._block else None)
            if self.new_table and "equation" in self._block:
                self._set(EqnDirty="TRUE")
            self._write_family(cpd)
        self._set(numcases=None if experience is None else experience_value(experience, rows))

    def _write_family(self, cpd: DirichletCPD | None) -> None:
        fields: dict[str, str | None] = {}
        if peanut.has_family(self._block.user_fields()):
            fields = dict.fromkeys((*peanut.FIELDS, "priorWeight"))
        self._own = {key: value for key, value in self._own.items() if key not in OWN_KEYS}
        if isinstance(cpd, ParametricCPD) and cpd.family is not None:
            try:
                own, theirs = family_fields(cpd, self._shape, self._context.scales)
            except NotPortableError:
                self.lost_family = True
            else:
                self._own.update(own)
                fields.update(theirs)
        self._block = self._block.with_user_fields(**fields)
