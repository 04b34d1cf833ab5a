"""A net's ``NodeSet`` blocks, read and brought up to date."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set

from pgmpy_hd.files.dne import peanut
from pgmpy_hd.files.dne.nodes import NODE_TYPES
from pgmpy_hd.files.dne.tree import Block, text_of


def sets_by_node(net: Block) -> dict[str, list[str]]:
    """Give the sets that each node is in, all by their names in the file."""
    sets = defaultdict(list)
    for block in net.blocks("NodeSet"):
        for node in _members(block):
            if block.name:
                sets[node].append(block.name)
    return dict(sets)


def with_node_sets(
    net: Block, old: Block, sets: Mapping[str, Sequence[str]], removed: Set[str]
) -> Block:
    """Put the nodes of the graph in these sets, and keep Peanut's set of parametric nodes true."""
    before, after = _parametric(old), _parametric(net)
    wanted = {node: set(sets.get(node, ())) for node in (*sets, *removed)}
    for node in after - before:
        wanted[node].add(peanut.NODE_SET)
    for node in before - after:
        wanted[node].discard(peanut.NODE_SET)
    joining: dict[str | None, list[str]] = defaultdict(list)
    present = sets_by_node(net)
    for node, names in wanted.items():
        for name in sorted(names.difference(present.get(node, ()))):
            joining[name].append(node)
    known = {block.name for block in net.blocks("NodeSet")}
    entries = [*net.entries, *(Block("NodeSet", name) for name in joining if name not in known)]
    for place, entry in enumerate(entries):
        if isinstance(entry, Block) and entry.type == "NodeSet" and not entry.is_class:
            members = _members(entry)
            staying = [node for node in members if node not in wanted or entry.name in wanted[node]]
            if (updated := staying + joining.pop(entry.name, [])) != members:
                entries[place] = entry.with_fields(Nodes=updated)
    return net.with_entries(entries)


def _members(block: Block) -> list[str]:
    tokens = block.get("Nodes")
    if not isinstance(tokens, list):
        return []
    return [text_of(token) or "" for token in tokens if isinstance(token, str)]


def _parametric(net: Block) -> set[str]:
    return {str(b.name) for b in net.blocks(*NODE_TYPES) if peanut.has_family(b.user_fields())}
