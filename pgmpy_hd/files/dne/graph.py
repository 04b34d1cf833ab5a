"""The nodes, links and node sets of a net."""

import re
from collections import defaultdict
from dataclasses import replace

import networkx as nx

from pgmpy_hd.errors import listed
from pgmpy_hd.files.dne.nodes import (
    NODE_TYPES,
    NodeFacts,
    has_states,
    in_graph,
    kind_of,
    parent_ids,
    read_facts,
)
from pgmpy_hd.files.dne.tree import TABLE_FIELDS, Block, text_of
from pgmpy_hd.networks.annotated import AnnotatedNetwork
from pgmpy_hd.networks.meaning import Meaning, meanings_of

_NUMBERED = re.compile(r"\bstate\d")
_MAX_STATES = 2_000_000  # in all nodes, so that a small file cannot fill the memory with labels
_MAX_DRAFT_CYCLES = 5  # each costs a search of the graph, and more are no slip of the hand


def graph_nodes(net: Block, notices: list[str]) -> dict[str, NodeFacts]:
    """Give the nature, decision and stub nodes by their names in the file, with no cycle among them."""
    blocks: dict[str, Block] = {}
    for block in net.blocks(*NODE_TYPES):
        if block.name is None or blocks.setdefault(block.name, block) is not block:
            raise block.error("a node needs a name that no other node has")
    facts, n_states, sets = {}, 0, sets_by_node(net)
    isolates = _stateless_isolates(blocks, notices)
    # A dynamic network is refused as such, whatever else is wrong with it.
    for name, block in sorted(blocks.items(), key=lambda item: "delays" not in item[1]):
        if in_graph(block) and name not in isolates:
            facts[name] = read_facts(block, sets.get(name, ()))
            n_states += len(facts[name].state_ids)
            if n_states > _MAX_STATES:
                raise block.error(f"the nodes pass the limit of {_MAX_STATES:,} states in all")
    facts = {name: facts[name] for name in blocks if name in facts}
    for node in facts.values():
        for parent in node.parent_ids:
            if parent not in blocks:
                cause = f"its parent {parent} is declared nowhere. Add it as a node or a stub"
                raise node.block.error(cause, "parents")
            if parent not in facts:
                cause = (
                    f"its parent {parent} is a {kind_of(blocks[parent]).lower()} node, which cannot "
                    "be represented. Make it a nature node, or remove the link"
                )
                raise node.block.error(cause, "parents")
    for name in _numbered(facts):
        facts[name] = read_facts(blocks[name], sets.get(name, ()), numbered=True)
    _settle_cycles(facts, notices)
    return facts


def _numbered(facts: dict[str, NodeFacts]) -> set[str]:
    """Find the nodes whose bins a family of format 1 or 2 may call state0, state1 and so on."""
    return {
        member
        for name, node in facts.items()
        if "family" in node.own_field and node.own_field["version"] < 3
        if _NUMBERED.search(str(node.own_field))
        for member in (name, *node.parent_ids)
    }


def structure(facts: dict[str, NodeFacts]) -> AnnotatedNetwork:
    model = AnnotatedNetwork()
    meanings = meanings_of(model).by_node
    for node in facts.values():
        if node.name in meanings:
            raise node.block.error(f"another node is also called {node.name}")
        meanings[node.name] = _with_links(node, facts)
    nx.DiGraph.add_nodes_from(model, [(name, {}) for name in meanings])
    edges = [
        (facts[parent].name, node.name) for node in facts.values() for parent in node.parent_ids
    ]
    nx.DiGraph.add_edges_from(model, edges)
    if latents := {node.name for node in facts.values() if node.own_field.get("latent")}:
        model.latents = latents
    return model


def _with_links(node: NodeFacts, facts: dict[str, NodeFacts]) -> Meaning:
    """Add, by label, what the file says by the position of a parent."""
    names = node.block.get("inputs")
    if not (node.meaning.tie_id or isinstance(names, list)):
        return node.meaning
    parents = [facts[parent].name for parent in node.parent_ids]
    links = zip(parents, names if isinstance(names, list) else (), strict=False)
    inputs = tuple((parent, str(text_of(name))) for parent, name in links if isinstance(name, str))
    return replace(node.meaning, inputs=inputs, tied_parents=tuple(dict.fromkeys(parents)))


def _stateless_isolates(blocks: dict[str, Block], notices: list[str]) -> set[str]:
    """Find the nodes with neither states nor links, on which no belief depends."""
    stateless = [name for name, block in blocks.items() if not has_states(block)]
    if not stateless or len(stateless) == len(blocks):
        return set()
    parents = {name: parent_ids(block) for name, block in blocks.items() if in_graph(block)}
    have_children = set().union(*parents.values())
    isolates = [name for name in stateless if parents.get(name) == () and name not in have_children]
    for name in isolates:
        cause = "it has neither states nor links, so it stays in the file only"
        notices.append(str(blocks[name].error(cause)))
    return set(isolates)


def _settle_cycles(facts: dict[str, NodeFacts], notices: list[str]) -> None:
    """Refuse a cycle, except for a feedback loop in a draft that has no tables yet."""
    place = {name: number for number, name in enumerate(facts)}
    if all(place[p] < place[name] for name, node in facts.items() for p in node.parent_ids):
        return  # parents come first, as Netica writes them
    graph = nx.DiGraph((parent, name) for name, node in facts.items() for parent in node.parent_ids)
    draft = not any(field in node.block for node in facts.values() for field in TABLE_FIELDS)
    n_cycles = 0
    while not nx.is_directed_acyclic_graph(graph):
        cyclic = (c for c in nx.strongly_connected_components(graph) if graph.subgraph(c).size())
        component = min(cyclic, key=lambda nodes: min(map(place.__getitem__, nodes)))
        first = min(component, key=place.__getitem__)
        parent = next(name for name in facts[first].parent_ids if name in component)
        cycle = nx.shortest_path(graph, first, parent)
        cause = f"the links form a cycle through {listed(cycle)}"
        node, n_cycles = facts[first], n_cycles + 1
        if not draft or len(cycle) < 3 or n_cycles > _MAX_DRAFT_CYCLES:
            raise node.block.error(f"{cause}. Remove one of them", "parents")
        advice = f"so the link from {parent} is left out. Remove another in Netica if that is wrong"
        notices.append(str(node.block.error(f"{cause}, {advice}", "parents")))
        graph.remove_edge(parent, first)
        facts[first] = replace(node, parent_ids=tuple(p for p in node.parent_ids if p != parent))


def sets_by_node(net: Block) -> dict[str, list[str]]:
    """Give the sets that each node is in, all by their names in the file."""
    sets = defaultdict(list)
    for block in net.blocks("NodeSet"):
        for node in set_members(block):
            if block.name:
                sets[node].append(block.name)
    return dict(sets)


def set_members(block: Block) -> list[str]:
    tokens = block.get("Nodes")
    if not isinstance(tokens, list):
        return []
    return [text_of(token) or "" for token in tokens if isinstance(token, str)]
