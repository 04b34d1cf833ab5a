"""Which rows of free tables learn their prior together: those of a `Law("table")`, or of one table."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.errors import InputError, listed, located, shown
from pgmpy_hd.inference.engine import Reading
from pgmpy_hd.learning.laws.dirichlet import DirichletRegression, Estimate, Factor
from pgmpy_hd.learning.layout import Layout
from pgmpy_hd.learning.priors import Prior
from pgmpy_hd.learning.raters import agreement, hidden_nodes
from pgmpy_hd.learning.ties import tied_cells
from pgmpy_hd.networks.flat import ModelTable
from pgmpy_hd.networks.laws import Law
from pgmpy_hd.tables.dirichlet_cpd import batches_of, share_of
from pgmpy_hd.tables.shape import TableShape
from pgmpy_hd.tables.tabular import is_placeholder

_GRID = 2.0 ** np.arange(-7, 10)  # of a weight, over its prior's median
# That median, in cases a cell, and the sd of its logarithm.
_OWN_ROWS, _EXPERT, _LAW, _RATERS = (2.0, 1.3), (4.0, 2.2), (3.0, 1.3), (24.0, 2.0)
_FIRST_WEIGHT, _FIRST_ODDS = 4.0, 2.0  # a rater's cases a cell, and odds of being right, at first
_ALIKE = 32.0  # a shape under which odds differ by a quarter: it takes cases to overturn a vote
_KNOWN = 1e3  # the cases that a held row without experience stands for


@dataclass(frozen=True)
class Pool:
    """Rows that learn their prior together. The regression has those of `cells`, and then `known`."""

    regression: DirichletRegression
    cells: Array  # rows by states: positions among the blocks' cells
    known: Array  # the alphas of rows that only inform the others
    keeping: Array  # marks the rows of `cells` whose prior stays, and counts as cases
    scale: float
    first_alphas: Array | None = None  # for the search that precedes any counts
    estimate: Estimate | None = None
    sizes: Array | None = None  # the effective number of cases in each row

    def fitted(self, counts: Array, alphas: Array) -> "Pool":
        rows = np.vstack([counts + alphas * self.keeping[:, None], self.known])
        return replace(self, estimate=self.regression.fit(rows), sizes=counts.sum(axis=1))

    def alphas(self, present: Array) -> Array:
        """Give the learned ones, or the first."""
        own = self.estimate.alphas[: len(present)] if self.estimate else self.first_alphas
        return (
            present if own is None else np.where(self.keeping[:, None], present, self.scale * own)
        )

    def n_absorbed(self, alphas: Array) -> float:
        """Count the parameters that pooling spares: W / (W + n) of each."""
        weights, df = alphas.sum(axis=1), np.count_nonzero(alphas, axis=1) - 1
        rows = ~self.keeping & (weights > 0)
        return float((df * weights)[rows] @ (1 / (weights + self.sizes)[rows]))


@dataclass(frozen=True)
class TableLaw:
    name: str
    nodes: list[int]  # one for each table; the first gives the layout
    shape: TableShape
    sd: float | str
    pool: int | None = None  # its number; None if the tables are one

    @property
    def rows(self) -> list[str]:
        """The labels of its summary."""
        shape = self.shape
        cells = [shape.cell_name(cell) for cell in range(shape.n_cells)]
        prefix = f"P({shape.variable}="
        return [*(f"P({c.removeprefix(prefix)}" for c in cells), *["sd", "weight"] * self.learns_sd]

    @property
    def learns_sd(self) -> bool:
        return self.sd == "learn"


class TableLaws:
    """The laws on free tables. They are checked before the blocks are made, as they may tie tables."""

    def __init__(
        self,
        laws: Mapping[str, Law],
        reading: Reading,
        families: Mapping[Hashable, Any],
        groups: list[list[Hashable]],
    ) -> None:
        """``groups`` are the learned nodes, by the table that they share."""
        self._reading, network = reading, reading.network
        group_of = {node: group for group in groups for node in group}
        self._laws, owners, ties = list[TableLaw](), dict[Hashable, str](), nx.Graph()
        for name, law in laws.items():
            with located(f"The law {shown(name)}: "):
                nodes = reading.template.nodes(list(law.nodes))
                nodes = list(dict.fromkeys(group_of.get(node, [node])[0] for node in nodes))
                self._check(law, nodes, families)
                for node in nodes:
                    if (owner := owners.setdefault(node, name)) != name:
                        raise InputError(f"it overlaps the law {shown(owner)} in {shown(node)}")
                if not (learned := [node for node in nodes if node in group_of]):
                    continue
                if law.sd == 0:
                    if held := [node for node in nodes if node not in group_of]:
                        raise InputError(f"with sd=0 it is one table, but {listed(held)} is held")
                    nx.add_path(ties, nodes)
                numbers = [network.number[n] for n in dict.fromkeys([*learned, *nodes])]
                self._laws.append(TableLaw(name, numbers, network.shapes[numbers[0]], law.sd))
        merged = dict[Hashable, list[Hashable]]()
        leaders = {
            n: min(c, key=network.number.__getitem__)
            for c in nx.connected_components(ties)
            for n in c
        }
        for group in groups:
            merged.setdefault(leaders.get(group[0], group[0]), []).extend(group)
        self.groups = list(merged.values())

    def _check(self, law: Law, nodes: list[Hashable], families: Mapping[Hashable, Any]) -> None:
        network = self._reading.network
        if with_family := [node for node in nodes if node in families]:
            raise InputError(
                f'"table" pools free tables, but {listed(with_family)} has a family. '
                "Name one of its parameters"
            )
        first, *others = (network.shapes[network.number[node]] for node in nodes)
        if law.sd == "learn" and not others:
            raise InputError(f"its sd cannot be learned from the one table of {listed(nodes)}")
        for shape in others:
            tied_cells(shape, first, "its nodes")

    def bound(
        self, layout: Layout, tables: list[ModelTable], prior: Prior
    ) -> tuple[list[TableLaw], list[Pool]]:
        """Give the laws, and the pools: first theirs, and then those of single tables."""
        laws, pools = [], list[Pool]()
        for law in self._laws:
            laws.append(replace(law, pool=len(pools)) if law.sd else law)
            pools += [self._pool(law, layout, tables, prior)] if law.sd else []
        if prior.is_learned and prior.scale:
            taken = {
                layout.sources[self._reading.network.offsets[node]]
                for law in self._laws
                for node in law.nodes * bool(law.sd)
            }
            pools += self._single_tables(layout, tables, prior, taken)
        return laws, pools

    def _pool(self, law: TableLaw, layout: Layout, tables: list[ModelTable], prior: Prior) -> Pool:
        network, shape = self._reading.network, law.shape
        cells, known, keeping, possible = [], [], [], []
        for node in law.nodes:
            table = tables[node]
            order = np.argsort(tied_cells(network.shapes[node], shape), axis=None)
            goes_on = prior.uses_experience and table.experience is not None
            if node in layout.places:
                cells.append(layout.sources[network.span(node)][order])
                keeping.append(goes_on)
            elif is_placeholder(table.cpd):
                continue
            else:
                worth = _KNOWN if table.experience is None else table.experience[:, None]
                known.append((worth * table.rows).ravel()[order])
            possible.append((table.rows.ravel()[order] > 0) | goes_on | (not prior.uses_experience))
        n_tables, n_states = len(possible), len(shape.states)
        members, rows = np.divmod(np.arange(n_tables * shape.n_rows), shape.n_rows)
        base = np.reshape(possible, (-1, n_states)).astype(float)
        factors = [Factor(rows, np.broadcast_to(np.arange(n_states), base.shape))]
        first = base[: len(cells) * shape.n_rows]
        if (agrees := agreement(shape)) is not None:
            # Raters are mostly right or mostly not, all of them and each.
            hits = agrees[rows].astype(int)
            factors = [Factor(0 * rows, hits), factors[0]._replace(usual_shape=_ALIKE)]
            factors += [Factor(members, hits, False, _ALIKE)] * law.learns_sd
        is_hidden, latents = self._hidden
        if agrees is not None and all(
            is_hidden[network.scopes[n][0]]
            and network.nodes[n] not in latents
            and is_placeholder(tables[n].cpd)
            for n in law.nodes
        ):
            first = first * np.where(hits[: len(first)], _FIRST_ODDS * (n_states - 1), 1)
            first *= _FIRST_WEIGHT * n_states / first.sum(axis=1, keepdims=True)
        else:
            own = np.vstack([self._rows_in(shape, n, tables) for n in law.nodes[: len(cells)]])
            first = n_states * (own + first / n_states * (own == 0))
        grid = (
            _grid(n_states, _LAW if agrees is None else _RATERS)
            if law.learns_sd
            else (np.array([law.sd]) ** -2.0, np.zeros(1))
        )
        return Pool(
            DirichletRegression(base, factors, *grid),
            np.reshape(cells, (-1, n_states)),
            np.reshape(known, (-1, n_states)),
            np.repeat(keeping, shape.n_rows),
            prior.scale,
            first,
        )

    @cached_property
    def _hidden(self) -> tuple[Array, set[Hashable]]:
        """The nodes that are seldom seen, and the latent ones, which pgmpy lists anew at each call."""
        return hidden_nodes(self._reading.engine.tally), self._reading.template.model.latents

    def _rows_in(self, shape: TableShape, node: int, tables: list[ModelTable]) -> Array:
        order = np.argsort(tied_cells(self._reading.network.shapes[node], shape), axis=None)
        return tables[node].rows.ravel()[order].reshape(shape.n_rows, -1)

    def _single_tables(
        self, layout: Layout, tables: list[ModelTable], prior: Prior, taken: set[int]
    ) -> Iterator[Pool]:
        network = self._reading.network
        for node, place in layout.places.items():
            table, shape = tables[node], network.shapes[node]
            cells = network.rows(layout.sources, node)
            is_own = place.first and place.block.is_free and cells[0, 0] not in taken
            # What cases have taught a table is no opinion, and is not weighed again.
            is_taught = batches_of(table.cpd) or (table.cpd and share_of(table.cpd))
            if is_own and len(shape.states) > 1 and not is_taught:
                regression = _of_rows(shape) if is_placeholder(table.cpd) else _of_expert(table)
                no_rows = np.zeros((0, len(shape.states)))
                yield Pool(regression, cells, no_rows, np.zeros(len(cells), bool), prior.scale)


def _grid(n_states: int, law: tuple[float, float]) -> tuple[Array, Array]:
    return n_states * law[0] * _GRID, -((np.log(_GRID) / law[1]) ** 2) / 2


def _of_rows(shape: TableShape) -> DirichletRegression:
    """The centre is the table's usual row, times an effect of each parent's state."""
    n_states = len(shape.states)
    states = np.broadcast_to(np.arange(n_states), (shape.n_rows, n_states))
    parents = sorted(enumerate(shape.parents), key=lambda pair: str(pair[1]))
    groups = [np.zeros(shape.n_rows, int), *(shape.ranks[:, axis] for axis, _ in parents)]
    factors = [Factor(own, states) for own in groups if own.max() + 1 < shape.n_rows]
    return DirichletRegression(np.ones(states.shape), factors, *_grid(n_states, _OWN_ROWS))


def _of_expert(table: ModelTable) -> DirichletRegression:
    """The centre is the table. Its experience is the first guess, and keeps its proportions."""
    weights, log_prior = _grid(table.rows.shape[1], _EXPERT)
    if table.experience is None or not table.experience.any():
        return DirichletRegression(table.rows, (), weights, log_prior)
    return DirichletRegression(table.rows, (), _GRID, log_prior, table.experience)
