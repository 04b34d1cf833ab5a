"""The file that a network was read from, kept so that writing can tell what has changed."""

from collections.abc import Hashable
from dataclasses import dataclass

from pgmpy_hd.arrays import Array
from pgmpy_hd.files.dne.nodes import NodeFacts
from pgmpy_hd.files.dne.tree import Block
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD


@dataclass(frozen=True)
class OriginalNode:
    facts: NodeFacts
    cpd: DirichletCPD
    impossible: Array  # by row


@dataclass(frozen=True)
class OriginalFile:
    tree: Block
    net: Block  # the first in the tree
    nodes: dict[Hashable, OriginalNode]
