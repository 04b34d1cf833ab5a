"""A pgmpy network that remembers the file that it came from."""

from collections.abc import Hashable
from dataclasses import dataclass

from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.arrays import Array
from pgmpy_hd.files.dne.nodes import NodeFacts
from pgmpy_hd.files.dne.tree import Block
from pgmpy_hd.networks.flat import copy_structure
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD

SOURCE = "netica"  # the graph attribute that holds the file


@dataclass(frozen=True)
class ReadNode:
    """A node as it was read, so that writing can tell what has changed."""

    facts: NodeFacts
    cpd: DirichletCPD
    impossible: Array


@dataclass(frozen=True)
class Source:
    file: Block
    net: Block
    nodes: dict[Hashable, ReadNode]


class NeticaNetwork(DiscreteBayesianNetwork):
    """A network from a .dne file. Its copies keep the file's titles, levels and layout."""

    def copy(self) -> "NeticaNetwork":
        """Give an independent copy.

        Returns
        -------
        NeticaNetwork
        """
        twin = copy_structure(self, NeticaNetwork())
        twin.cpds = [cpd.copy() for cpd in self.cpds]
        return twin
