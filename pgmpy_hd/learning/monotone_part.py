"""The monotone tables of a fit."""

from collections import defaultdict

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, listed
from pgmpy_hd.families.isotonic import MonotoneTables
from pgmpy_hd.families.monotone import Monotone, MonotoneBinding
from pgmpy_hd.learning.family_part import FamilySources
from pgmpy_hd.learning.family_tables import MonotoneBlock
from pgmpy_hd.learning.free_part import FreePart
from pgmpy_hd.learning.priors import Prior
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD
from pgmpy_hd.tables.parametric_cpd import ParametricCPD


class MonotonePart(FreePart):
    """Free tables of one shape under one set of directions."""

    block: MonotoneBlock

    def __init__(
        self,
        sources: FamilySources,
        groups: list[list[int]],
        prior: Prior,
        bindings: dict[int, MonotoneBinding],
    ) -> None:
        self._bindings = bindings
        super().__init__(sources.network, sources.tables, groups, prior)

    def _shared_cells(self, node: int, first: int) -> Array:
        return self._bindings[node].cells

    def _block(self, tables: list[Array], alphas: list[Array]) -> MonotoneBlock:
        binding = self._bindings[self.groups[0][0].node]
        return MonotoneBlock(tables, alphas, MonotoneTables(binding.cards, binding.signs))

    def _cpd(self, node: int, rows: Array, experience: Array) -> DirichletCPD:
        family, shape = self._bindings[node].family, self._network.shapes[node]
        return ParametricCPD._built(family, shape, rows, experience)


def monotone_parts(
    sources: FamilySources, groups: list[list[int]], prior: Prior
) -> list[MonotonePart]:
    bindings, batches = {}, defaultdict(list)
    for group in groups:
        for node in group:
            family = sources.family(node)
            assert isinstance(family, Monotone)
            bindings[node] = family._constrain(
                sources.network.shapes[node], sources.scales_for(node)
            )
        kinds = {(bindings[node].cards, bindings[node].signs) for node in group}
        if len(kinds) > 1:
            names = listed(sources.network.nodes[node] for node in group)
            raise InputError(f"The tied nodes {names} need one shape and the same directions.")
        batches[kinds.pop()].append(group)
    return [MonotonePart(sources, batch, prior, bindings) for batch in batches.values()]
