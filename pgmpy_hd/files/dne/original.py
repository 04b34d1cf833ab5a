"""The file that a network was read from, kept so that writing can tell what has changed."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.files.dne.nodes import NodeFacts
from pgmpy_hd.files.dne.tree import Block
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD, set_experience
from pgmpy_hd.tables.shape import TableShape
from pgmpy_hd.tables.tabular import mark_placeholder, trusted_cpd


@dataclass(frozen=True)
class OriginalNode:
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
            cpd = trusted_cpd(DirichletCPD, self.shape, self.table)
        else:
            n_states = len(self.shape.states)
            uniform = np.full((self.shape.n_rows, n_states), 1 / n_states)
            mark_placeholder(cpd := trusted_cpd(DirichletCPD, self.shape, uniform))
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
