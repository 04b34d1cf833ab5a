"""The nodes and links of a net."""

from collections.abc import Hashable
from dataclasses import replace

import networkx as nx

from pgmpy_hd.errors import listed
from pgmpy_hd.files.dne.nodes import NODE_TYPES, NodeFacts, in_graph, kind_of, read_facts
from pgmpy_hd.files.dne.source import NeticaNetwork
from pgmpy_hd.files.dne.tree import Block
from pgmpy_hd.networks.notes import NOTES

_MAX_STATES_IN_ALL = 2_000_000
_MAX_DRAFT_CYCLES = 5


def graph_nodes(net: Block, notices: list[str]) -> dict[str, NodeFacts]:
    """Give the nature, decision and stub nodes by their names in the file, with no cycle among them."""
    blocks: dict[str, Block] = {}
    for block in net.blocks(*NODE_TYPES):
        if block.name is None or blocks.setdefault(block.name, block) is not block:
            raise block.error("a node needs a name that no other node has")
    facts, n_states = {}, 0
    # A dynamic network is refused as such, whatever else is wrong with it.
    for name, block in sorted(blocks.items(), key=lambda item: "delays" not in item[1]):
        if in_graph(block):
            facts[name] = read_facts(block)
            if (n_states := n_states + len(facts[name].state_ids)) > _MAX_STATES_IN_ALL:
                raise block.error(
                    f"the nodes pass the limit of {_MAX_STATES_IN_ALL:,} states in all"
                )
    facts = {name: facts[name] for name in blocks if name in facts}
    for own in facts.values():
        for parent in own.parent_ids:
            if parent not in blocks:
                cause = f"its parent {parent} is declared nowhere. Add it as a node or a stub"
                raise own.block.error(cause, "parents")
            if parent not in facts:
                cause = (
                    f"its parent {parent} is a {kind_of(blocks[parent]).lower()} node, which cannot "
                    "be represented. Make it a nature node, or remove the link"
                )
                raise own.block.error(cause, "parents")
    _settle_cycles(facts, notices)
    return facts


def structure(facts: dict[str, NodeFacts]) -> NeticaNetwork:
    model = NeticaNetwork()
    names: set[Hashable] = set()
    for own in facts.values():
        if own.name in names:
            raise own.block.error(f"another node is also called {own.name}")
        names.add(own.name)
        nx.DiGraph.add_node(model, own.name, **{NOTES: own.notes})
    edges = [(facts[parent].name, own.name) for own in facts.values() for parent in own.parent_ids]
    nx.DiGraph.add_edges_from(model, edges)
    model.latents = {own.name for own in facts.values() if own.own.get("latent")}
    return model


def _settle_cycles(facts: dict[str, NodeFacts], notices: list[str]) -> None:
    """Refuse a cycle, except for a feedback loop in a draft that has no tables yet."""
    graph = nx.DiGraph((parent, name) for name, own in facts.items() for parent in own.parent_ids)
    place = {name: number for number, name in enumerate(facts)}
    draft = not any(
        name in own.block for own in facts.values() for name in ("probs", "functable", "numcases")
    )
    n_cycles = 0
    while not nx.is_directed_acyclic_graph(graph):
        tangles = (c for c in nx.strongly_connected_components(graph) if graph.subgraph(c).size())
        tangle = min(tangles, key=lambda nodes: min(map(place.__getitem__, nodes)))
        first = min(tangle, key=place.__getitem__)
        parent = next(name for name in facts[first].parent_ids if name in tangle)
        cycle = nx.shortest_path(graph, first, parent)
        cause = f"the links form a cycle through {listed(cycle)}"
        own, n_cycles = facts[first], n_cycles + 1
        if not draft or len(cycle) < 3 or n_cycles > _MAX_DRAFT_CYCLES:
            raise own.block.error(f"{cause}. Remove one of them", "parents")
        advice = f"so the link from {parent} is left out. Remove another in Netica if that is wrong"
        notices.append(str(own.block.error(f"{cause}, {advice}", "parents")))
        graph.remove_edge(parent, first)
        facts[first] = replace(own, parent_ids=tuple(p for p in own.parent_ids if p != parent))
