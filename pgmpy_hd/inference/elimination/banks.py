"""Item banks: linked latent variables under observed children, which have one shape in every case.

Their E-step is that of Bock and Aitkin (1981), along a junction tree: products of the tables and the
one-hot responses (see `dense`). This module chooses the cliques and the order of their sums, and leaves
a group to the sliced buckets where those are cheaper, as they are when few items are given.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import networkx as nx
import numpy as np

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import MISSING, Cases
from pgmpy_hd.cases.masks import Mask
from pgmpy_hd.inference.elimination.dense import (
    DENSE,
    Clique,
    DenseStep,
    Responses,
    Scope,
    Sum,
    Term,
    Variable,
    cliques_of,
    lay_out,
    n_profiles,
    scope_of,
)
from pgmpy_hd.inference.elimination.factors import Factors
from pgmpy_hd.inference.elimination.plan import BYTES_PER_STEP, FLOAT, INDEX, Claim

# These are rules of thumb. They choose between exact methods, and so bear only on speed.
_MOSTLY = 0.9  # the share of cases in which a variable must be unobserved to count as latent
_MAX_VARIABLES = 30  # in one clique; NumPy broadcasts at most 32 axes
_MAX_PROFILES = 2**20  # in one clique: 8 MB of cells for each case
_MAX_INPUTS = 2**21  # 16 MB of indices, which all plans share and the memory budget leaves out
_SMALL_BANK = 40  # times the cells of its tables: up to here a bank is a step or two, and is taken
# Work is counted for one case, in entries of a sliced bucket's matrix, which are read one by one.
_CELL_WORK = 3  # a cell's exponential, and the sums and scalings around it
_ADD_WORK = 2  # adding a term to a cell, and summing the cell's count back
_TERM_WORK = 5_000  # the calls to NumPy for one term, which all cases of a chunk share
_STEP_WORK = 3 * _TERM_WORK  # likewise for one step
_CASES_IN_A_CHUNK = 500
_BYTES_PER_TABLE = 2**13  # of a chunk, since every chunk reads all the tables in every pass


class Bank:
    """A `Shortcut` for some latent variables and every table that mentions one of them."""

    def __init__(self, factors: Factors, cliques: list[Clique], sure: Array) -> None:
        """``sure`` marks the nodes that have a sure finding wherever they are relevant."""
        self.cliques, self._n_rows = cliques, lay_out(clique.message for clique in cliques)
        self._products = [product for clique in cliques for product in clique.total.products()]
        self.tables = sorted(table for product in self._products for table in product.tables)
        self.overhead = max(BYTES_PER_STEP * len(cliques), _BYTES_PER_TABLE * len(self.tables))
        widest = max((clique.scope for clique in cliques), key=n_profiles)
        self.widest = [variable.number for variable in sorted(widest)]
        self._hidden = [variable.number for clique in cliques for variable in clique.variables]
        self._log_cards, hidden = np.log(factors.cards[self._hidden]), set(self._hidden)
        pairs = [
            (v, t) for t in self.tables for v in factors.scopes[t] if not (sure[v] or v in hidden)
        ]
        self._may_lack = np.array(pairs, dtype=int).reshape(-1, 2).T  # variables, and their tables

    def takes(self, chunk: Cases, relevant: Mask) -> Array:
        """Mark the cases in which the bank's variables, and nothing next to them, are unobserved."""
        taken = (chunk.of_nodes(self._hidden) == MISSING).all(axis=0)
        taken &= relevant.count(self._hidden) > 0
        variables, tables = self._may_lack
        if len(tables) and taken.any():
            places, cases = relevant.listed(tables.tolist())
            taken[cases[chunk.at(variables[places], cases) < 0]] = False
        return taken

    def bytes(self, claim: Claim) -> tuple[Array, Array]:
        entry = FLOAT + INDEX // 2  # of a sparse matrix
        in_sparse = [
            t for product in self._products if not product.is_dense for t in product.tables
        ]
        n_dense = sum(len(product.inputs) for product in self._products if product.is_dense)
        one_hots = FLOAT * n_dense + entry * claim.relevant.count(in_sparse)
        sizes = [n_profiles(clique.scope) for clique in self.cliques]
        cells = FLOAT * (sum(sizes) + 2 * max(sizes))  # and two terms, or the counts of a draw
        messages = 3 * FLOAT * (self._n_rows - 1)  # their logarithms, sums and counts
        n_ones = claim.relevant.count(self.tables)
        listed = (entry + 4 * INDEX) * n_ones  # by `found`
        marks = 3 * min(len(self.tables), claim.relevant.bytes_per_case)
        return one_hots, cells + messages + marks + listed

    def steps(self, claim: Claim, start: int) -> Iterator[DenseStep]:
        for clique in self.cliques:
            products = clique.total.products()
            one_hots = {p: p.one_hot(len(claim.cases), *p.found(claim)) for p in products}
            yield DenseStep(clique, claim.cases, start, one_hots)

    def constants(self, claim: Claim) -> Array:
        """Give, by case, -log(states) for each barren variable: it is summed out without its table."""
        return -(self._log_cards @ ~np.array([claim.relevant[v] for v in self._hidden]))


class Usage(NamedTuple):
    """How the cases use each variable and its table."""

    unobserved: Array  # the share of cases without a sure finding; 0 if the table is not needed
    needed: Array  # whether any case counts for the table
    given: Array  # the share of cases that do, in a sample
    missing: Array  # (variables, cases of that sample): where there is no finding at all
    rank: Array  # in the order of elimination


def find_banks(factors: Factors, cases: Cases, targets: Sequence[int], usage: Usage) -> list[Bank]:
    """Find the groups of latent variables that are cheaper to eliminate alike in all cases."""
    # A leaf that is seldom seen is not latent: where it is not seen, it is left out.
    mostly = np.flatnonzero(usage.unobserved >= _MOSTLY).tolist()
    latent = {v for v in mostly if factors.children[v]} | set(mostly).intersection(targets)
    graph = nx.empty_graph(sorted(latent))
    for scope in compress(factors.scopes, usage.needed) if latent else ():
        nx.add_path(graph, [v for v in scope if v in latent])
    sure = np.array([not children for children in factors.children])  # a leaf counts by its finding
    sure[[*targets, *cases.log_findings]] = False
    sure |= usage.needed & (usage.unobserved == 0)
    arranger = _Arranger(factors, usage, len(cases))
    groups = (g for g in nx.connected_components(graph) if usage.missing[list(g)].all(axis=0).any())
    return [Bank(factors, cliques, sure) for cliques in map(arranger.cliques, groups) if cliques]


class _Arranger:
    """Weighs the ways to eliminate a group of latent variables from a number of cases."""

    def __init__(self, factors: Factors, usage: Usage, n_cases: int) -> None:
        self._factors, self._usage, self._cards = factors, usage, factors.cards.tolist()
        self._call_share = 1 / min(n_cases, _CASES_IN_A_CHUNK)

    def cliques(self, group: set[int]) -> list[Clique] | None:
        """Give the group's cliques, unless sliced buckets do better."""
        factors, given, cards = self._factors, self._usage.given, self._cards
        variables = {v: Variable(self._usage.rank.item(v), v, cards[v]) for v in group}
        below = {child for v in group for child in factors.children[v] if self._usage.needed[child]}
        terms, n_responses = [], {}
        for table in sorted(group | below):
            scope = Scope(variables[v] for v in factors.scopes[table] if v in group)
            n_responses[table] = math.prod(
                cards[v] for v in factors.scopes[table] if v not in group
            )
            work = n_profiles(scope) * min(DENSE * n_responses[table], given.item(table))
            terms.append(Responses(scope, [table], factors, given, work=work))
        cliques = self._merged(cliques_of(terms))
        sizes = [n_profiles(clique.scope) for clique in cliques]
        if max(sizes) > _MAX_PROFILES or max(len(c.scope) for c in cliques) > _MAX_VARIABLES:
            return None
        n_cells = sum(n_profiles(term.scope) for term in terms)
        is_small = n_profiles(variables.values()) * len(terms) <= _SMALL_BANK * n_cells
        spare = (math.inf if is_small else self._sliced_work(terms)) - _CELL_WORK * sum(sizes)
        if spare < 0:
            return None
        for clique in cliques:
            by_scope = defaultdict(list)
            for term in clique.terms:
                by_scope[term.scope].append(term)
            alike = [self._product(terms) for terms in by_scope.values()]
            clique.total = self._cheapest([*alike, *(child.message for child in clique.children)])
        products = (product for clique in cliques for product in clique.total.products())
        n_inputs = sum(n_profiles(p.scope) * n_responses[t] for p in products for t in p.tables)
        fits = sum(clique.total.work for clique in cliques) <= spare and n_inputs <= _MAX_INPUTS
        return cliques if fits else None

    def _sliced_work(self, terms: list[Responses]) -> float:
        """Price sliced buckets, on the tables thinned evenly to as many as an average case has."""
        given = self._usage.given[[term.tables[0] for term in terms]]
        typical = compress(terms, np.diff(np.floor(np.cumsum([0.5, *given]))) > 0)
        return sum(
            n_profiles(bucket.scope) * (_CELL_WORK + len(bucket.terms) + len(bucket.children))
            + _STEP_WORK * self._call_share
            for bucket in cliques_of(typical)
        )

    def _merged(self, buckets: Iterator[Clique]) -> list[Clique]:
        """Merge each bucket into the one that takes its message, where that saves work."""
        cliques: dict[Clique, None] = {}
        for clique in buckets:
            children, clique.children = clique.children, []
            for child in children:
                apart = sum(map(n_profiles, (child.scope, child.message.scope, clique.scope)))
                added_work = _CELL_WORK * (n_profiles(child.scope | clique.scope) - apart)
                if added_work > _STEP_WORK * self._call_share:
                    clique.children.append(child)
                    continue
                del cliques[child]
                clique.variables += child.variables
                clique.scope |= child.scope
                clique.terms += child.terms
                clique.children += child.children
            cliques[clique] = None
        return list(cliques)

    def _cheapest(self, terms: list[Term]) -> Sum:
        """Sum the terms with all tables in one product or, if cheaper, in two halves, recursively.

        The halves are the terms that have some variable, and those that lack it.
        """
        messages = [term for term in terms if not term.products()]
        products = [self._product(terms)] if len(messages) < len(terms) else []
        flat = self._sum([*products, *messages])
        splits = [
            ([term for term in terms if v in term.scope], [t for t in terms if v not in t.scope])
            for v in sorted(flat.scope)
            if not all(v in term.scope for term in terms)
        ]
        if not splits or flat.work <= self._adding_work(flat.scope):
            return flat
        halves = map(self._cheapest, min(splits, key=lambda split: sum(map(_flat_work, split))))
        split = self._sum([half if len(half.parts) > 1 else half.parts[0] for half in halves])
        return min(flat, split, key=lambda term: term.work)

    def _product(self, terms: list[Term]) -> Responses:
        """Join the tables among some terms into one product."""
        products = [product for term in terms for product in term.products()]
        tables = sorted(table for product in products for table in product.tables)
        return replace(
            products[0], scope=scope_of(products), tables=tables, work=_flat_work(products)
        )

    def _sum(self, parts: list[Term]) -> Sum:
        scope = scope_of(parts)
        work = sum(part.work for part in parts) + (len(parts) - 1) * self._adding_work(scope)
        return Sum(scope, parts, work=work)

    def _adding_work(self, scope: Scope) -> float:
        return _ADD_WORK * n_profiles(scope) + _TERM_WORK * self._call_share


def _flat_work(terms: Sequence[Term]) -> float:
    """Price some products and messages when each is taken over the variables of all."""
    loads = (t.work / n_profiles(t.scope) if t.products() else _ADD_WORK for t in terms)
    return n_profiles(scope_of(terms)) * sum(loads)
