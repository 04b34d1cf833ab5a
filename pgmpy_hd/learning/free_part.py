"""The free tables of a fit: from the model's tables to a block, and back to CPDs."""

from dataclasses import dataclass

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.learning.free_tables import FreeTables
from pgmpy_hd.learning.groups import tied_cells
from pgmpy_hd.learning.parameters import spans_of
from pgmpy_hd.learning.priors import Prior
from pgmpy_hd.networks.flat import FlatNetwork, ModelTable
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD


@dataclass(frozen=True)
class Member:
    """A learned node, and for each of its cells the position of that cell in its block."""

    node: int
    cells: Array  # rows by states


def check_equal_priors(network: FlatNetwork, group: list[int], priors: list[Array]) -> None:
    for node, prior in zip(group[1:], priors[1:], strict=True):
        if not np.allclose(prior, priors[0], rtol=1e-9, atol=0):
            raise InputError(
                f"The tied nodes {shown(network.nodes[group[0]])} and {shown(network.nodes[node])} "
                "have different priors. Give them the same table and experience."
            )


class FreePart:
    """Groups of nodes, each sharing one table with a Dirichlet law on every row."""

    def __init__(
        self, network: FlatNetwork, tables: list[ModelTable], groups: list[list[int]], prior: Prior
    ) -> None:
        self._network = network
        self.groups: list[list[Member]] = []
        starts, alphas = [], []
        spans = spans_of([tables[group[0]].rows.size for group in groups])
        for group, span in zip(groups, spans, strict=True):
            cells = [self._shared_cells(node, group[0]) for node in group]
            orders = [np.argsort(own, axis=None).reshape(own.shape) for own in cells]
            priors = [
                prior.alphas(network.shapes[node], tables[node]).ravel()[order]
                for node, order in zip(group, orders, strict=True)
            ]
            check_equal_priors(network, group, priors)
            starts.append(tables[group[0]].rows.ravel()[orders[0]])
            alphas.append(priors[0])
            self.groups.append(
                [Member(n, span.start + c) for n, c in zip(group, cells, strict=True)]
            )
        self.block = self._block(starts, alphas)
        self.n_parameters = int((self.block.row_sizes - 1).sum())

    def _shared_cells(self, node: int, first: int) -> Array:
        return tied_cells(self._network.shapes[node], self._network.shapes[first])

    def _block(self, tables: list[Array], alphas: list[Array]) -> FreeTables:
        return FreeTables(tables, alphas)

    def _cpd(self, node: int, rows: Array, experience: Array) -> DirichletCPD:
        return DirichletCPD._from_rows(self._network.shapes[node], rows, experience)

    def cpds(self, values: Array, counts: Array) -> dict[int, DirichletCPD]:
        """Build each node's table, with its prior's alphas plus the counts as its experience."""
        block = self.block
        # Where the alphas only restate the model's row, dividing them again would round it.
        untouched = (block.row_sums(np.abs(counts)) == 0) & np.isclose(
            values, block.given, 1e-14, 0
        )
        values = np.where(untouched, block.given, values)
        posterior = block.posterior(counts)
        return {
            member.node: self._cpd(
                member.node, values[member.cells], posterior[member.cells].sum(1)
            )
            for group in self.groups
            for member in group
        }
