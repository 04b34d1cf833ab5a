"""A dynamic network that can be learned, saved and unrolled."""

from collections.abc import Hashable, Iterable, Mapping, MutableMapping
from typing import Any, Self

import networkx as nx
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork, DynamicBayesianNetwork
from pgmpy.models.DynamicBayesianNetwork import DynamicNode

from pgmpy_hd.errors import InputError, listed
from pgmpy_hd.networks.covariates import refuse_covariates
from pgmpy_hd.networks.cpds import cpds_of
from pgmpy_hd.networks.info import NodeInfo
from pgmpy_hd.networks.law_edits import without_nodes
from pgmpy_hd.networks.laws import DeclaredLaws, Law
from pgmpy_hd.networks.meaning import Meanings, copy_meanings, covariates_of, meanings_of
from pgmpy_hd.sequences.template import (
    Pair,
    TwoSlices,
    check_edge,
    checked_pair,
    followed,
    names_of,
)


class AnnotatedDynamicNetwork(DynamicBayesianNetwork):
    """The part of `DynamicNetwork` that needs neither cases nor files."""

    def __init__(
        self,
        ebunch: Iterable[tuple[Pair, Pair]] | None = None,
        latents: Iterable[Hashable] | None = None,
        covariates: Iterable[Hashable] | None = None,
    ) -> None:
        self._meanings, self._latent_names = Meanings(), set[Hashable]()
        # Of the names with one table for all slices: a copy of each node's table that nobody has set.
        self._followers: dict[Pair, TabularCPD] = {}
        super().__init__(None if ebunch is None else list(ebunch))
        self.latents = () if latents is None else latents
        if covariates is not None:
            self.covariates = covariates

    @property
    def latents(self) -> Any:
        """set: The names that are never observed."""
        return self._latent_names & set(names_of(self))

    @latents.setter
    def latents(self, labels: Any) -> None:
        self._latent_names = set(self._names_in(labels, "latents"))

    @property
    def covariates(self) -> Any:
        """set: The names that every slice gives, and that have no table."""
        return set(names_of(covariates_of(self)))

    @covariates.setter
    def covariates(self, labels: Any) -> None:
        two = TwoSlices(self).model
        two.covariates = [(n, t) for n in self._names_in(labels, "covariates") for t in (0, 1)]
        self._take_meanings(two)

    def _names_in(self, labels: Any, option: str) -> list[Hashable]:
        known = names_of(self)
        labels = [labels] if isinstance(labels, str) else list(labels or ())
        names = [label[0] if label not in known and label in self else label for label in labels]
        if unknown := [name for name in names if name not in known]:
            raise InputError(
                f"{option} names {listed(unknown)}, which the model lacks. Its names are {listed(known)}."
            )
        return names

    @property
    def laws(self) -> MutableMapping[str, Law]:
        """mapping: As `Network.laws`. A name stands for its tables in all slices."""
        return DeclaredLaws(self, names_of(self))

    @laws.setter
    def laws(self, laws: Mapping[str, Law] | None) -> None:
        self._meanings.laws = DeclaredLaws(self, names_of(self)).checked(laws)

    def add_edge(self, start: Pair, end: Pair, **kwargs: Any) -> None:
        """Link two nodes of one slice, or a node to one of the next slice."""
        check_edge(start, end)
        super().add_edge(checked_pair(start), checked_pair(end), **kwargs)

    def remove_node(self, node: Pair) -> None:
        """Remove a node and its table. A name leaves the `laws` with its last node."""
        super().remove_node(node)
        name, _ = pair = checked_pair(node)
        self.cpds[:] = [cpd for cpd in self.cpds if checked_pair(cpd.variable) != pair]
        self._followers.pop(pair, None)
        gone: set[Hashable] = {pair} if name in names_of(self) else {pair, name}
        self._meanings.laws = without_nodes(self._meanings.laws, gone)

    def remove_nodes_from(self, nodes: Iterable[Pair]) -> None:
        """Remove nodes as `remove_node` does. Those that are absent are skipped."""
        for node in filter(self.has_node, list(nodes)):
            self.remove_node(node)

    def add_cpds(self, *cpds: TabularCPD) -> None:
        """Add tables. Each replaces the one that its node had, as in a static network.

        A name with one table for all slices keeps one, unless both of its nodes are given their own.
        """
        refuse_covariates(self, (getattr(cpd, "variable", None) for cpd in cpds), "be given one")
        super().add_cpds(*cpds)
        self.cpds[:] = {cpd.variable: cpd for cpd in self.cpds}.values()
        for cpd in cpds:
            self._followers.pop(checked_pair(cpd.variable), None)
        self._follow_edits()

    def _follow_edits(self) -> None:
        self.cpds[:], self._followers = followed(self)

    def info(self, name: Hashable) -> NodeInfo:
        """Give what a name means, as `Network.info` does."""
        template = TwoSlices(self)
        return template.model.info(template.nodes([name])[0])

    def set_info(self, name: Hashable, **fields: Any) -> None:
        """Change some of a name's `info` in all slices, as `Network.set_info` does."""
        two, names = TwoSlices(self).model, names_of(self)
        for time in 0, 1:
            two.set_info((name if name in names else checked_pair(name)[0], time), **fields)
        self._take_meanings(two)

    def _take_meanings(self, two: DiscreteBayesianNetwork) -> None:
        kept = cpds_of(two)
        self.cpds[:] = [cpd for cpd in self.cpds if cpd.variable in kept]
        meanings_of(self).by_node.update(meanings_of(two).by_node)

    def copy(self) -> Self:
        """Give an independent copy, with its latent marks, experience and families."""
        return _filled(type(self)(), self, self.latents)

    __copy__ = copy


def as_dynamic(two_slices: DiscreteBayesianNetwork, kind: type) -> Any:
    """Turn the two slices of a dynamic network back into one, of this class if it is ours."""
    kind = kind if issubclass(kind, AnnotatedDynamicNetwork) else AnnotatedDynamicNetwork
    for parent, node in two_slices.edges:
        check_edge(parent, node)
    return _filled(kind(), two_slices, names_of(two_slices.latents))


def _filled(empty: Any, model: Any, latents: Iterable[Hashable]) -> Any:
    nodes = {node: DynamicNode(*checked_pair(node)) for node in model}
    nx.DiGraph.add_nodes_from(empty, [(node, {}) for node in nodes.values()])
    edges = [(nodes[parent], nodes[node]) for node in model for parent in model.pred[node]]
    nx.DiGraph.add_edges_from(empty, edges)
    empty.graph.update(model.graph)
    empty.cpds, empty.latents = [cpd.copy() for cpd in followed(model)[0]], latents
    empty._follow_edits()
    copy_meanings(model, empty)
    return empty
