"""A model, its data and an estimator's options, turned into blocks to learn, and back to tables."""

import copy
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pgmpy.base import DAG
from pgmpy.factors.discrete import TabularCPD

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import Advice, InputError, ModelWarning, listed, warn
from pgmpy_hd.inference.engine import Engine, Reading
from pgmpy_hd.learning.batches import Batches
from pgmpy_hd.learning.block import Block, LearnedNode, Separation
from pgmpy_hd.learning.bound import BoundFamily, Unbound
from pgmpy_hd.learning.coordinates import LinearLaw
from pgmpy_hd.learning.free.dirichlet import DirichletBlock
from pgmpy_hd.learning.identification import Identification
from pgmpy_hd.learning.laws.normal import NormalLaw, NormalLaws
from pgmpy_hd.learning.laws.spreads import Spreads
from pgmpy_hd.learning.laws.tables import Pool, TableLaws
from pgmpy_hd.learning.options import TableOptions
from pgmpy_hd.learning.parameters import Parameters
from pgmpy_hd.learning.rows import opened
from pgmpy_hd.learning.ties import held_nodes, tied_groups, ties_in
from pgmpy_hd.networks.flat import ModelTable, flat_rows
from pgmpy_hd.networks.laws import is_on_tables
from pgmpy_hd.networks.meaning import meaning_of
from pgmpy_hd.networks.order import Scales, by_spelling
from pgmpy_hd.tables.dirichlet_cpd import dirichlet_cpd, set_experience, share_of
from pgmpy_hd.tables.parametric_cpd import bound_of
from pgmpy_hd.tables.tabular import is_placeholder, mark_placeholder

Families = Mapping[Hashable, BoundFamily]


class Problem:
    """What is learned and what is held. It keeps no cases."""

    def __init__(self, model: DAG, reading: Reading, options: TableOptions) -> None:
        self.network, self.tally = reading.network, reading.engine.tally
        self.variables = [[self.network.number[n] for n in v] for v in reading.template.variables]
        self.tables = [self._detached(table) for table in self.network.tables_of(model)]
        stored: Families = {
            node: family
            for node, table in zip(self.network.nodes, self.tables, strict=True)
            if (family := self._family_of(table.cpd))
        }
        self.held = held_nodes(model, options.nodes)
        families = self._families(model, stored, options, reading.scales)
        by_kind = defaultdict(list)
        groups = tied_groups(model, options.tied, self.held)
        on_tables = {name: law for name, law in options.laws.items() if is_on_tables(law)}
        table_laws = TableLaws(on_tables, reading, families, groups)
        groups = table_laws.groups
        others = {name: law for name, law in options.laws.items() if name not in on_tables}
        laws = NormalLaws(others, reading.template, families, groups)
        for group in groups:
            nodes = []
            for name in group:
                number = self.network.number[name]
                shape, table = self.network.shapes[number], self.tables[number]
                family, earlier = families.get(name), stored.get(name)
                nodes.append(LearnedNode(number, shape, table, family, earlier, laws.labels(name)))
            by_kind[_kind_of(nodes)].append(nodes)
        # In a fixed order, so that a seed gives the same draws however the nodes are listed.
        kinds = sorted(by_kind, key=lambda kind: kind.__name__)
        blocks = [block for kind in kinds for block in kind.blocks(by_kind[kind], options.prior)]
        self.parameters = Parameters(blocks, self.network, flat_rows(self.tables))
        self.laws: list[NormalLaw] = []
        self.spreads: Spreads | None = None  # once the maximum is found, if a law pools in part
        self._obey(laws)
        self.table_laws, self.pools = table_laws.bound(self.parameters, self.tables, options.prior)
        self._check_held(model, reading.engine)
        goes_on = options.prior.uses_experience and options.prior.scale > 0
        self.batches = Batches(
            self.network, self.tables, self.parameters, self.tally, goes_on, options.counts_only
        )
        self.parameters.carried = self.batches.carried

    def _family_of(self, cpd: TabularCPD | None) -> Any:
        """Give the bound family of a table in our layout, with any covariates' rows."""
        family = bound_of(cpd)
        return self.network.family_of(cpd) if family and family.shape.real_valued else family

    def _families(
        self, model: DAG, stored: Families, options: TableOptions, scales: Scales
    ) -> Families:
        """Give the family that each node is learned in, and hold what sets a latent trait's scale."""
        network, number, given = self.network, self.network.number, options.families or {}
        for node in self.held.keys() & given.keys():  # its terms would be read by the wrong gate
            if number[node] in network.gates:
                network.shapes[number[node]].check_whole()
        bound = {
            n: self._bound(f, number[n], scales) for n, f in given.items() if n not in self.held
        }
        families = {**stored, **bound}
        for shape in network.shapes:
            if shape.real_valued and shape.variable not in families:
                shape.check_whole()
        groups = [[number[node] for node in group] for group in ties_in(model, options.tied)]
        roots, traits = Identification(
            network,
            self.tables,
            {number[node]: family for node, family in families.items()},
            ~self.tally.has_finding,
            {number[node] for node in self.held},
            {number[node] for node in (given if options.nodes is None else model)},
            {node: group for group in groups for node in group},
            {number[n] for law in options.laws.values() for n in law.nodes if n in number},
        ).settled()
        # A tie shares one table, as a dynamic network's slices do, so it is held in all its nodes.
        for root in [*roots, *(n for group in groups if set(group) & set(roots) for n in group)]:
            self.held[network.nodes[root]] = (
                "it sets the scale of its DiBello or Regression children"
            )
        if options.families is not None:
            return families | {network.nodes[node]: family for node, family in traits.items()}
        if dropped := [node for node in stored if node not in self.held]:
            for node in dropped:
                stored[node].shape.check_whole()
            warn(
                f"The family of {listed(dropped)} is dropped: this estimator learns free tables. "
                "ParametricEMEstimator keeps families.",
                ModelWarning,
            )
        return {}

    def _obey(self, laws: NormalLaws) -> None:
        places = {self.network.nodes[node]: at for node, at in self.parameters.places.items()}
        terms, was_legal = list[LinearLaw](), self.parameters.legal(self.parameters.start)
        for law, term in laws.bound(places):
            self.laws.append(law)
            terms.append(term)
        if terms:
            self.parameters = self.parameters.under(terms)
        if was_legal and not self.parameters.legal(self.parameters.start):
            raise InputError(
                f"Under the laws {listed(law.name for law in self.laws)}, the steps of a node are "
                "out of order, which empties a state. Give the design a row for each (node, label), "
                "and the families starting values that obey it."
            )

    def _check_held(self, model: DAG, engine: Engine) -> None:
        """Refuse a fit that rests on a table which nobody gave."""
        network = self.network
        bare = [
            network.number[node]
            for node in self.held
            if is_placeholder(self.tables[network.number[node]].cpd)
            and not meaning_of(model, node).input_because
            and set(network.children[network.number[node]]) & self.parameters.places.keys()
        ]
        if bare and (open_ := [network.nodes[n] for n in bare if engine.unsettled()[n]]):
            raise InputError(
                f"{listed(open_)}: no table and not learned, but some cases leave it open, so its "
                "children would be learned from a guess. Give it a table, or learn it too:",
                Advice("add it to nodes=.", "add it to --nodes."),
            )
        modelled = [n for n in self.held if network.number[n] not in network.covariates]
        if missing := [n for n in modelled if self.tables[network.number[n]].cpd is None]:
            warn(
                f"{listed(missing)}: no table and not learned, so set to uniform. Beliefs that rest "
                "on such a placeholder are refused.",
                ModelWarning,
            )

    def _detached(self, table: ModelTable) -> ModelTable:
        """Copy a table, which must outlast changes to the model, with all it knows in our layout."""
        if bound_of(table.cpd) or share_of(table.cpd):
            return replace(table, cpd=self.network.relaid(table.cpd))
        return replace(table, cpd=table.cpd and table.cpd.copy())

    def _bound(self, family: Unbound, node: int, scales: Scales) -> BoundFamily:
        """Bind a family. Lists over the parents follow the node's table, or need no order."""
        shape = self.network.shapes[node]
        bound = family.bind(shape, scales)
        if self.tables[node].cpd is not None:
            return bound
        as_nodes = sorted(shape.parents, key=self.network.number.__getitem__)
        for order in dict.fromkeys([tuple(as_nodes), by_spelling(shape.parents)]):
            if order != tuple(shape.parents):
                reordered = replace(
                    shape, parents={parent: shape.parents[parent] for parent in order}
                )
                if not family.bind(reordered, scales).says_the_same(bound):
                    raise bound.error(
                        f"its values go by the position of the parents, which may be "
                        f"[{listed(shape.parents)}] or [{listed(order)}]. Say which is which, as in "
                        f"{bound.by_parent_name()}"
                    )
        return bound

    def _with(self, blocks: list[Block], laws: Sequence[LinearLaw], start: Array) -> Self:
        twin = copy.copy(self)
        parameters = Parameters(blocks, self.network, flat_rows(self.tables))
        parameters.carried = self.batches.carried
        twin.parameters = parameters.under(laws, start)
        return twin

    def under(self, laws: Sequence[LinearLaw]) -> Self:
        """Give the problem with other spreads in its laws."""
        twin = copy.copy(self)
        twin.parameters = copy.copy(self.parameters)
        twin.parameters.laws, twin.parameters.coupled = laws, self.parameters.coupled.under(laws)
        return twin

    def with_priors(self, pools: list[Pool], alphas: Array, start: Array) -> Self:
        """Give the problem with the alphas that these pools have learned."""
        parameters = self.parameters
        ends = np.cumsum([len(block.alphas) for block in parameters.blocks])
        parts = zip(parameters.blocks, np.split(alphas, ends[:-1]), strict=True)
        twin = self._with([block.with_alphas(own) for block, own in parts], parameters.laws, start)
        twin.pools = pools
        return twin

    def opened(self, cells: Array) -> Self:
        """Give the problem in which the marked zeros of free tables start above zero."""
        parameters, start = self.parameters, self.parameters.start.copy()
        for block, own, marks in parameters.by_block(start, cells):
            if dirichlet := block.exact_posterior(0 * marks):
                own[:] = opened(dirichlet.rows, own, marks > 0)
        return self._with(parameters.blocks, parameters.laws, start)

    def proper(self) -> Self:
        """Give the problem with a weak prior on whatever has none."""
        parameters = self.parameters
        parts = zip(parameters.blocks, parameters.split(parameters.start), strict=True)
        laws = [law.proper() for law in parameters.laws]
        return self._with([block.proper(start) for block, start in parts], laws, parameters.start)

    def cells_of(self, nodes: Array) -> Array:
        """Turn a mark for each node into a mark for each cell."""
        return np.repeat(nodes, np.diff(self.network.offsets))

    def cpds(self, values: Array, counts: Array) -> list[TabularCPD]:
        """Build every node's table from the learned values and the counts behind them."""
        learned = {}
        for block, block_values, block_counts in self.parameters.by_block(values, counts):
            learned.update(block.cpds(block_values, block_counts))
        for node, cpd in learned.items():
            if (family := bound_of(cpd)) and family.grid and not self.tally.has_finding[node]:
                self._family_of(cpd).check_grid(self.network.rows(counts, node))
        if self.batches.carried or counts.min() >= 0:  # what was unlearned cannot be told
            self.batches.mark(learned)
        return self._with_kept(learned)

    def drawn_cpds(self, values: Array) -> list[TabularCPD]:
        """Build every node's table from one draw of the values, the learned ones without experience."""
        learned = {}
        for block, draw, counts in self.parameters.by_block(values, np.ones(self.network.size)):
            learned.update(block.cpds(draw, counts))
        for cpd in learned.values():
            set_experience(cpd, None)
        return self._with_kept(learned)

    def count_parameters(self, values: Array) -> int:
        """A cell that is zero from start to end is structural, and no parameter.

        Values that a law pools in part count for as much as they are left free.
        """
        possible = self.parameters.split((self.parameters.start > 0) | (values > 0))
        absorbed = self.spreads.n_absorbed() if self.spreads else 0.0
        for pool in (self.pools[law.pool] for law in self.table_laws if law.pool is not None):
            absorbed += pool.n_absorbed(self.parameters.alphas[pool.cells])
        return self.parameters.coordinates(values, possible).size - round(absorbed)

    def separations(self, values: Array, counts: Array) -> list[Separation]:
        parts = self.parameters.by_block(values, counts)
        return [found for block, *numbers in parts for found in block.separations(*numbers)]

    def _with_kept(self, learned: Mapping[int, TabularCPD]) -> list[TabularCPD]:
        nodes = (node for node in range(len(self.tables)) if node not in self.network.covariates)
        return [learned.get(node) or self._kept(node) for node in nodes]

    def _kept(self, node: int) -> TabularCPD:
        table = self.tables[node]
        if table.cpd is None:
            uniform = dirichlet_cpd(self.network.shapes[node], table.rows)
            mark_placeholder(uniform)
            return uniform
        return self.network.relaid(table.cpd)


def _kind_of(group: list[LearnedNode[BoundFamily | None]]) -> type[Block]:
    if len({node.family and type(node.family.family) for node in group}) > 1:
        names = listed(node.shape.variable for node in group)
        raise InputError(f"The tied nodes {names} need the same family.")
    return group[0].family.kind if group[0].family else DirichletBlock
