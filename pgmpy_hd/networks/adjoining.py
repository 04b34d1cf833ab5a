"""Copying a spoke's nodes into a hub: the hub-and-spoke models of Almond's Peanut.

A hub holds the skills, and a spoke one task's observables, with a stub for each skill that it needs.
Only joining a law takes longer for a larger hub.
"""

import hashlib
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import networkx as nx
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.errors import InputError, listed, located, shown
from pgmpy_hd.networks.bins import same_levels
from pgmpy_hd.networks.cpds import cpds_of, declared_states, parents_of, states_of
from pgmpy_hd.networks.law_edits import joined_law, moved_law, without_nodes
from pgmpy_hd.networks.laws import Law
from pgmpy_hd.networks.meaning import STUB, Meaning, meaning_of, meanings_of, table_of
from pgmpy_hd.networks.nodes import check_model_type
from pgmpy_hd.networks.order import by_spelling
from pgmpy_hd.tables.dirichlet_cpd import experience_of, relaid, renamed
from pgmpy_hd.tables.labels import Labels, permutation
from pgmpy_hd.tables.shape import States
from pgmpy_hd.tables.tabular import is_placeholder, rows_of, shape_of

Names = Mapping[Hashable, Hashable]


@dataclass(frozen=True)
class _Copy:
    """One of a spoke's nodes, as the hub will have it."""

    name: Hashable
    parents: list[Hashable]
    cpd: TabularCPD | None
    meaning: Meaning


def adjoin(
    hub: DiscreteBayesianNetwork, spoke: DiscreteBayesianNetwork, rename: Names | None, tie: bool
) -> list[Hashable]:
    check_model_type(spoke)
    if not isinstance(rename, Mapping | None):
        raise InputError(f"rename must map the spoke's names to new ones, not {shown(rename)}.")
    # All that can fail comes before the first change.
    adjoining = _Adjoining(hub, spoke, rename or {}, tie)
    copies, laws = adjoining.copies(), adjoining.laws()
    ours, theirs = meanings_of(hub), meanings_of(spoke)
    ours.laws = ours.laws | laws
    for node, copy in copies.items():
        attributes = {k: set(v) if isinstance(v, set) else v for k, v in spoke.nodes[node].items()}
        nx.DiGraph.add_nodes_from(hub, [(copy.name, attributes)])
        ours.by_node[copy.name] = copy.meaning
        if origin := theirs.origins.get(node) or (theirs.original and (theirs.original, node)):
            ours.origins[copy.name] = origin
    # No link leads back into the hub, so pgmpy's search for a cycle is not needed.
    links = [(parent, copy.name) for copy in copies.values() for parent in copy.parents]
    nx.DiGraph.add_edges_from(hub, links)
    hub.cpds.extend(copy.cpd for copy in copies.values() if copy.cpd)
    return [copy.name for copy in copies.values()]


class _Adjoining:
    def __init__(
        self, hub: DiscreteBayesianNetwork, spoke: DiscreteBayesianNetwork, rename: Names, tie: bool
    ) -> None:
        self._hub, self._spoke, self._rename, self._tie = hub, spoke, rename, tie
        self._cpds = cpds_of(spoke)
        self._states = {node: meaning_of(spoke, node).info.states for node in spoke}
        self._states.update(declared_states(spoke))
        if unknown := [node for node in rename if node not in spoke]:
            raise InputError(
                f"rename names {listed(unknown)}, which the spoke lacks. Its nodes are {listed(spoke)}."
            )
        latents = spoke.latents
        self._stubs = {node for node in spoke if self._is_stub(node, node in latents)}
        self._names = {node: rename.get(node, node) for node in spoke if node not in self._stubs}

    def copies(self) -> dict[Hashable, _Copy]:
        self._check_names()
        for stub in self._stubs:
            if not self._spoke.out_degree(stub):
                self._hub_node(stub, None)
        return {node: self._copy(node) for node in self._names}

    def laws(self) -> dict[str, Law]:
        """Give the spoke's laws as the hub will have them. A stub's node keeps the hub's own."""
        spoke, ours, laws = self._spoke, meanings_of(self._hub).laws, {}
        for name, law in without_nodes(meanings_of(spoke).laws, self._stubs).items():
            parents = {p: new for node in law.nodes for p, new in self._new_parents(node).items()}
            with located(f"The spoke's law {shown(name)}: "):
                moved = moved_law(law, lambda node: [self._names[node]], parents)
                laws[name] = joined_law(ours[name], moved) if name in ours else moved
        return laws

    def _new_parents(self, node: Hashable) -> dict[Hashable, Hashable]:
        inputs = dict(meaning_of(self._spoke, node).inputs)
        return {
            parent: self._hub_node(parent, inputs.get(parent))
            if parent in self._stubs
            else self._names[parent]
            for parent in parents_of(self._spoke, node, self._cpds)
        }

    def _is_stub(self, node: Hashable, latent: bool) -> bool:
        """Besides a file's stubs, a root with children and no table stands for a node of the hub."""
        spoke = self._spoke
        if reason := meaning_of(spoke, node).input_because:
            return reason == STUB
        if spoke.in_degree(node) or not spoke.out_degree(node):
            return False
        is_its_own = latent and self._rename.get(node, node) not in self._hub
        return is_placeholder(self._cpds.get(node)) and not is_its_own

    def _check_names(self) -> None:
        names = list(self._names.values())
        if wrong := [name for name in names if name is None or not isinstance(name, Hashable)]:
            raise InputError(f"rename gives {listed(wrong)}, which cannot name a node.")
        if clashes := [name for name in names if name in self._hub]:
            raise InputError(
                f"The hub already has {listed(clashes)}. Give the spoke's node another name with "
                "rename=, or, if it stands for the hub's node, no table and no parents."
            )
        if len(set(names)) < len(names):
            twice = {name for name in names if names.count(name) > 1}
            raise InputError(f"rename gives several of the spoke's nodes the name {listed(twice)}.")

    def _hub_node(self, stub: Hashable, input_name: str | None) -> Hashable:
        hub, title = self._hub, meaning_of(self._spoke, stub).info.title
        names = [self._rename[stub]] if stub in self._rename else [input_name, title, stub]
        names = list(dict.fromkeys(name for name in names if name is not None))
        node = next((name for name in names if name in hub), None)
        if node is None:
            nodes, labels = list(hub), Labels(hub)
            node = next((nodes[p] for p in map(labels.find, names) if p is not None), None)
        if node is None:
            raise InputError(
                f"The stub {shown(stub)} matches no node: the hub has no {listed(names)}. Name its "
                "node in rename=; or, if it is no stub, give it a table or mark it as latent."
            )
        ours, theirs = states_of(hub, node), self._states[stub]
        if ours and theirs and permutation(ours, theirs) is None:
            raise InputError(
                f"The stub {shown(stub)} has the states [{listed(theirs)}], but the hub's "
                f"{shown(node)} has [{listed(ours)}]."
            )
        self._check_bins(stub, node, ours)
        return node

    def _check_bins(self, stub: Hashable, node: Hashable, states: States) -> None:
        ours = meaning_of(self._hub, node, states).info
        theirs = meaning_of(self._spoke, stub, ours.states).info.thresholds
        if ours.thresholds and theirs and not same_levels(ours.thresholds[1:-1], theirs[1:-1]):
            raise InputError(
                f"The stub {shown(stub)} has the thresholds {list(theirs)}, but the hub's "
                f"{shown(node)} has {list(ours.thresholds)}, so their states mean different things. "
                f"Use spoke.rebin({stub!r}, hub.info({node!r}).thresholds) first."
            )

    def _copy(self, node: Hashable) -> _Copy:
        meaning, names = meaning_of(self._spoke, node), self._new_parents(node)
        parents = list(meaning.tied_parents if set(meaning.tied_parents) == set(names) else names)
        names[node] = self._names[node]
        new_parents = [names[parent] for parent in parents]
        if len(set(new_parents)) < len(parents):
            raise InputError(
                f"The parents [{listed(parents)}] of {shown(node)} would become "
                f"[{listed(new_parents)}], in which a node repeats."
            )
        function = meaning.function and (meaning.function[0].renamed(names), meaning.function[1])
        tie_id = self._tie_id(node)
        meaning = replace(
            meaning, inputs=(), function=function, tie_id=tie_id, tied_parents=tuple(new_parents)
        )
        cpd = self._table_of_group(names[node], meaning) if self._tie else None
        return _Copy(names[node], new_parents, cpd or self._table(node, names), meaning)

    def _table(self, node: Hashable, names: Names) -> TabularCPD | None:
        """Give the spoke's table, with the states of the hub's nodes in the hub's order."""
        if (cpd := self._cpds.get(node)) is None:
            return None
        if set(cpd.variables) != set(names):
            raise InputError(
                f"The spoke's table of {shown(node)} has other parents than its graph."
            )
        states = {names[n]: self._states[n] for n in names}
        return self._aligned(renamed(cpd, names), states)

    def _aligned(self, cpd: TabularCPD, states: dict[Hashable, States]) -> TabularCPD:
        shape = shape_of(cpd, states)
        parents = {
            parent: (parent in self._hub and states_of(self._hub, parent)) or listed_states
            for parent, listed_states in shape.parents.items()
        }
        if parents == shape.parents and set(cpd.state_names) >= set(shape.scope):
            return cpd
        return relaid(cpd, shape, replace(shape, parents=parents))

    def _table_of_group(self, name: Hashable, meaning: Meaning) -> TabularCPD | None:
        """Give the table that earlier copies share, which a fit may since have changed."""
        for node, earlier in meanings_of(self._hub).by_node.items():
            if earlier.tie_id == meaning.tie_id and (cpd := table_of(self._hub, node)):
                if set(cpd.variables[1:]) != set(earlier.tied_parents):
                    return None
                pairs = zip(earlier.tied_parents, meaning.tied_parents, strict=True)
                return self._aligned(renamed(cpd, {node: name, **dict(pairs)}), {})
        return None

    def _tie_id(self, node: Hashable) -> str | None:
        """Ties within the spoke stay; those between its copies are made only on request."""
        within = meaning_of(self._spoke, node).tie_id
        if self._tie:
            return f"{within or node}_{self._fingerprint}"
        return within and f"{within}_{_digest(list(self._names.values()))}"

    @cached_property
    def _fingerprint(self) -> str:
        """Tell a spoke by its name and contents, so that it is the same when it is read again."""
        spoke, original = self._spoke, meanings_of(self._spoke).original
        contents: list[object] = [spoke.name or (original and original.name)]
        for node in by_spelling(spoke):
            contents += [node, by_spelling(spoke.pred[node]), self._states[node]]
            if not is_placeholder(cpd := self._cpds.get(node)):
                weights = experience_of(cpd)
                contents += [rows_of(cpd).round(9).tolist(), weights is None or weights.tolist()]
        return _digest(contents)


def _digest(contents: object) -> str:
    return hashlib.sha256(repr(contents).encode()).hexdigest()[:10]
