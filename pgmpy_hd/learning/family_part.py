"""The parametric tables of a fit: from families to blocks, and back to CPDs."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.families.binding import Binding
from pgmpy_hd.families.estimates import fitted_cpd, pseudo_counts, runaways
from pgmpy_hd.families.family import Family
from pgmpy_hd.families.scoring import Batch, batch_key
from pgmpy_hd.families.values import comparable
from pgmpy_hd.learning.family_tables import FamilyTables
from pgmpy_hd.learning.free_part import Member, check_equal_priors
from pgmpy_hd.networks.flat import FlatNetwork, ModelTable
from pgmpy_hd.networks.order import Scales
from pgmpy_hd.tables.dirichlet_cpd import DirichletCPD
from pgmpy_hd.tables.tabular import shape_of


@dataclass(frozen=True)
class _Node:
    number: int
    binding: Binding
    values: Array
    alphas: Array  # in the kernel's layout


class FamilyPart:
    """Groups of nodes, each sharing one set of parameters, that can be solved together."""

    def __init__(self, groups: list[list[_Node]]) -> None:
        firsts = [group[0] for group in groups]
        self.bindings = {node.number: node.binding for group in groups for node in group}
        self.groups = [
            [Member(node.number, place * node.alphas.size + node.binding.cells) for node in group]
            for place, group in enumerate(groups)
        ]
        self.block = FamilyTables(
            Batch([node.binding for node in firsts]),
            np.array([node.binding.start(node.values) for node in firsts]),
            np.array([node.alphas for node in firsts]),
        )
        self.n_parameters = len(groups) * len(self.block.batch.coordinates.named)

    @property
    def first_bindings(self) -> list[Binding]:
        return [self.bindings[group[0].node] for group in self.groups]

    def cpds(self, values: Array, counts: Array) -> dict[int, DirichletCPD]:
        posterior = self.block.posterior(counts).ravel()
        return {
            member.node: fitted_cpd(self.bindings[member.node], own, posterior[member.cells])
            for group, own in zip(self.groups, self.block.by_node(values), strict=True)
            for member in group
        }

    def runaways(self, values: Array, counts: Array) -> list[str]:
        block = self.block
        return runaways(
            block.batch, self.first_bindings, block.by_node(values), block.posterior(counts)
        )


@dataclass(frozen=True)
class FamilySources:
    """Where the families of a fit, their starts and their priors come from."""

    network: FlatNetwork
    tables: list[ModelTable]
    given: Mapping[Hashable, Family]
    stored: Mapping[Hashable, Family]
    scales: Scales
    prior_type: str

    def family(self, node: int) -> Family | None:
        name = self.network.nodes[node]
        return self.given.get(name, self.stored.get(name))

    def scales_for(self, node: int) -> Scales:
        """A stored family already holds its order and thetas, as its table was built with them."""
        return self.scales if self.network.nodes[node] in self.given else Scales()

    def parts(self, groups: list[list[int]]) -> list[FamilyPart]:
        batches = defaultdict(list)
        for group in groups:
            nodes = [self._node(number) for number in group]
            self._check_tied(nodes)
            batches[batch_key(nodes[0].binding)].append(nodes)
        return [FamilyPart(batch) for batch in batches.values()]

    def _node(self, node: int) -> _Node:
        shape, table, family = self.network.shapes[node], self.tables[node], self.family(node)
        assert family is not None
        if family.priors and self.prior_type == "none":
            raise InputError(
                f'The family of {shown(shape.variable)} has priors, but prior_type="none" asks for '
                "maximum likelihood. Drop one of the two."
            )
        binding = family._bind(shape, self.scales_for(node))
        experience = table.experience if self.prior_type == "experience" else None
        values, learned_rows = binding.values, None
        if experience is not None:
            values, learned_rows = self._experienced_start(binding, table)
        alphas = pseudo_counts(binding, values, experience, learned_rows)
        return _Node(node, binding, values, binding.ranked_cells(alphas))

    def _experienced_start(self, binding: Binding, table: ModelTable) -> tuple[Array, Array | None]:
        """Give the values that the node's experience speaks for, and what an earlier fit saw."""
        shape, stored = binding.shape, self.stored.get(binding.shape.variable)
        learned_rows = getattr(table.cpd, "_learned_rows", None) if stored else None
        if learned_rows is not None:
            learned_rows = learned_rows.ravel()[shape.cells_in(shape_of(table.cpd), "The table")]
        if shape.variable not in self.given:
            return binding.values, learned_rows
        if stored is not None and learned_rows is not None:
            # Experience that a fit earned belongs to its estimates, not to the first start.
            earlier = stored._bind(shape, Scales())
            if type(stored) is type(binding.family) and earlier.labels == binding.labels:
                values = np.where(binding.coordinates.movable, earlier.values, binding.values)
                values = np.clip(values, binding.coordinates.lower, binding.coordinates.upper)
                return values, learned_rows
        return _matched_to_table(binding, table), None

    def _check_tied(self, nodes: list[_Node]) -> None:
        def signature(node: _Node) -> tuple[object, ...]:
            binding = node.binding
            priors = [comparable(slot.prior) for slot in binding.slots]
            return type(binding.family), binding.coordinates, binding.ranked.cards, priors

        def same_table(node: _Node) -> bool:
            arguments = (nodes[0].values[None], node.binding.ranked.ranks)
            logs = [each.binding.kernel.log_tables(*arguments) for each in (node, nodes[0])]
            return np.allclose(logs[0], logs[1]) and np.allclose(node.values, nodes[0].values)

        if not all(signature(n) == signature(nodes[0]) and same_table(n) for n in nodes[1:]):
            raise InputError(
                f"The tied nodes {listed(node.binding.shape.variable for node in nodes)} need the "
                "same shape and the same family, with the same values and priors."
            )
        check_equal_priors(self.network, [n.number for n in nodes], [n.alphas for n in nodes])


def _matched_to_table(binding: Binding, table: ModelTable) -> Array:
    """Start the arguments that were left out where they best restate the expert's table."""
    left_out = {slot.argument for slot in binding.slots if not slot.given and not slot.fixed}
    if not left_out or np.ptp(table.rows) == 0:
        return binding.values
    fixed = [slot.label for slot in binding.slots if slot.given or slot.fixed or slot.redundant]
    partial = binding.family._changed(fixed=fixed, priors=None)._bind(binding.shape, Scales())
    rows = partial.ranked_cells(np.maximum(table.rows, 1e-4))
    values = Batch([partial]).maximize(
        partial.start(partial.values)[None], rows[None], thorough=True
    )
    return np.clip(values[0], binding.coordinates.lower, binding.coordinates.upper)
