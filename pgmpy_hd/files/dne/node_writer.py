"""A node's block: as it was read, but for what has changed in the model."""

from collections.abc import Hashable, Mapping, Set
from dataclasses import dataclass

import numpy as np

from pgmpy_hd.files.dne import peanut, strings
from pgmpy_hd.files.dne.families import OWN_KEYS, family_fields
from pgmpy_hd.files.dne.names import legal_ids, renamed
from pgmpy_hd.files.dne.nodes import TIE_FIELD, parent_ids
from pgmpy_hd.files.dne.original import OriginalNode
from pgmpy_hd.files.dne.own_field import FIELD, NotPortableError, own_text
from pgmpy_hd.files.dne.tables import (
    FileRows,
    experience_value,
    functable_value,
    levels_value,
    table_value,
)
from pgmpy_hd.files.dne.tree import Block, Field, Value
from pgmpy_hd.networks.info import NodeInfo
from pgmpy_hd.networks.meaning import Meaning
from pgmpy_hd.networks.order import Scales
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD, experience_of
from pgmpy_hd.tables.parametric_cpd import ParametricCPD, family_of
from pgmpy_hd.tables.shape import TableShape
from pgmpy_hd.tables.tabular import rows_of, shape_of

_BY_POSITION = ("StateComments", "evidence", "value", "likelihood")  # untrue of new states
_DEFINING = ("kind", "discrete", "chance", "states", "statetitles", "levels")


@dataclass(frozen=True)
class Context:
    """What a node's writer needs to know of the whole net."""

    ids: Mapping[Hashable, str]
    set_ids: Mapping[str, str]
    cards: Mapping[str, int]
    scales: Scales
    new_levels: Set[Hashable]  # the nodes whose values or thresholds are not the file's


class NodeWriter:
    """Brings one node's block up to date."""

    def __init__(self, shape: TableShape, read: OriginalNode | None, context: Context) -> None:
        self._shape, self._read, self._context = shape, read, context
        self._own_field = dict(read.facts.own_field) if read else {}
        self._block = read.facts.block if read else self._new_block()
        old = shape_of(read.cpd) if read else None
        self.new_states = old is None or old.states != shape.states
        self.new_parents = old is None or list(old.parents) != list(shape.parents)
        self.new_table = self._new_shape = self.new_parents or old != shape
        self._new_levels = shape.variable in context.new_levels
        self.lost_family = False

    def block(self, cpd: DirichletCPD | None, meaning: Meaning, latent: bool) -> Block:
        old, info = self._read.facts.meaning if self._read else Meaning(), meaning.info
        if not self._read or info.title != old.info.title:
            self._write_title(info.title)
        if self.new_states or self._new_levels or info.state_titles != old.info.state_titles:
            self._write_states(info)
        if self.new_parents:
            self._write_parents()
        self._write_table(cpd)
        if meaning.base_experience != old.base_experience:
            self._set(ExperBase=repr(meaning.base_experience))
        if meaning.tie_id != old.tie_id:
            self._block = self._block.with_user_fields(**{TIE_FIELD: meaning.tie_id})
        self._note("sets", renamed([self._context.set_ids[name] for name in info.sets], info.sets))
        self._note("latent", latent)
        return self._block.with_user_fields(**{FIELD: own_text(self._own_field)})

    def _set(self, **values: Value) -> None:
        self._block = self._block.with_fields(**values)

    def _note(self, key: str, content: object) -> None:
        """Set a key of our own field, or drop it if there is nothing to say."""
        self._own_field.pop(key, None)
        if content:
            self._own_field[key] = content

    def _new_block(self) -> Block:
        name, node_id = self._shape.variable, self._context.ids[self._shape.variable]
        self._note("name", renamed([node_id], [name]))
        return Block("node", node_id).with_fields(kind="NATURE", discrete="TRUE", chance="CHANCE")

    def _write_title(self, title: str | None) -> None:
        if title is None and self._shape.variable != self._block.name:
            title = str(self._shape.variable)  # so that Netica shows the name that it forbids
        self._set(title=strings.encode(title) if title else None)

    def _write_states(self, info: NodeInfo) -> None:
        unnamed = self._read is not None and not any(self._read.facts.state_ids)
        named_by_titles = unnamed and info.state_titles == info.states
        ids = None if named_by_titles else legal_ids(info.states, "s")
        names = renamed(ids, info.states) if ids else {}
        self._note("states", names)
        titles = info.state_titles or (tuple(map(str, info.states)) if names else None)
        levels = info.thresholds or info.values
        self._set(
            discrete="FALSE" if info.thresholds else "TRUE",
            numstates=None,
            states=ids,
            statetitles=titles and [strings.encode(title or "") for title in titles],
            levels=levels and levels_value(levels),
        )
        if self.new_states:
            self._set(**dict.fromkeys(_BY_POSITION))
        elif self._new_levels:
            self._set(value=None)
        # Netica must know a node's states before it meets a field that depends on them.
        self._block = self._block.with_entries(sorted(self._block.entries, key=_needs_states))

    def _write_parents(self) -> None:
        parents = [self._context.ids[parent] for parent in self._shape.parents]
        self._set(parents=parents, inputs=None)
        self._block = self._block.with_entries(map(_without_links, self._block.entries))

    def _write_table(self, cpd: DirichletCPD | None) -> None:
        old = None if self._new_shape or not self._read else self._read.cpd
        same_rows = None
        if old is not None and cpd is not None:
            same_rows = (rows_of(old) == rows_of(cpd)).all(axis=1)
        self.new_table = same_rows is None or not np.all(same_rows)
        experience = experience_of(cpd)
        new_scales = any(node in self._context.new_levels for node in self._shape.scope)
        if new_scales and "equation" in self._block:
            self._set(EqnDirty="TRUE")
        if self._read and not self.new_table and self._new_levels and self._block.get("functable"):
            rows = FileRows(parent_ids(self._block), self._context.cards)
            table, impossible = rows_of(self._read.cpd), self._read.impossible
            self._set(functable=functable_value(table, impossible, rows))
        if not self.new_table and old is not None:
            same_experience = np.array_equal(experience_of(old), experience)  # type: ignore[arg-type]
            # Peanut's fields stand for another table once the levels have changed.
            same_family = family_of(old) == family_of(cpd) and not (new_scales and family_of(cpd))
            if same_experience and same_family:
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
        for key in OWN_KEYS:
            self._own_field.pop(key, None)
        if isinstance(cpd, ParametricCPD) and cpd.family is not None:
            try:
                ours, theirs = family_fields(cpd, self._shape, self._context.scales)
            except NotPortableError:
                self.lost_family = True
            else:
                self._own_field.update(ours)
                fields.update(theirs)
        self._block = self._block.with_user_fields(**fields)


def _needs_states(entry: Field | Block) -> bool:
    return isinstance(entry, Block) or entry.name not in _DEFINING


def _without_links(entry: Field | Block) -> Field | Block:
    """Drop the drawn paths of a node's links, which go by its parents' positions."""
    if isinstance(entry, Block) and entry.type == "visual":
        return entry.with_entries(e for e in entry.entries if getattr(e, "type", "") != "link")
    return entry
