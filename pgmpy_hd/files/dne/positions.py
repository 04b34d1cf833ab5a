"""The fields of a node that go by the positions of its parents or states, moved along with them."""

from collections.abc import Sequence

from pgmpy_hd.cases.syntax import STATE_INDEX
from pgmpy_hd.files.dne.nodes import NodeFacts, parent_ids
from pgmpy_hd.files.dne.tree import Block, Field, Value

_BY_PARENT = ("inputs", "delays", "persist")
_BY_STATE = ("StateComments", "likelihood", "belief")


def with_parents(block: Block, parents: Sequence[str]) -> Block:
    """Give a node these parents. Each link that stays keeps its name, delays and drawn path."""
    old = parent_ids(block)
    ids: list[str] = []
    origins: list[int | None] = []
    for parent in parents:
        places = [place for place, name in enumerate(old) if name == parent]
        ids += [parent] * (len(places) or 1)
        origins += places or [None]
    fields = {name: _taken(block.get(name), origins) for name in _BY_PARENT}
    if None in origins:  # only a name may be left empty
        fields.update(delays=None, persist=None)
    numbers = {str(was + 1): str(now + 1) for now, was in enumerate(origins) if was is not None}
    block = block.with_fields(parents=ids, **fields)
    return block.with_entries(_with_links(entry, numbers) for entry in block.entries)


def with_state_order(block: Block, facts: NodeFacts, order: list[int] | None) -> Block:
    """Move comments and findings to the states' new places; without an order they are stale."""
    if order is None:
        return block.with_fields(**dict.fromkeys((*_BY_STATE, "evidence", "value")))
    fields = {name: _taken(block.get(name), order) for name in _BY_STATE}
    finding = block.get("evidence")
    if isinstance(finding, str) and finding not in facts.state_ids:
        index = STATE_INDEX.fullmatch("#" + finding.removeprefix("#"))
        if index and int(index[1]) in order:
            fields["evidence"] = f"#{order.index(int(index[1]))}"
    return block.with_fields(**fields)


def _taken(slots: Value, origins: Sequence[int | None]) -> Value:
    if not isinstance(slots, list):
        return slots
    by_place = dict(enumerate(slots))
    taken = [None if place is None else by_place.get(place) for place in origins]
    return taken if any(taken) else None


def _with_links(entry: Field | Block, numbers: dict[str, str]) -> Field | Block:
    """Renumber the drawn paths of a node's links, which count its parents from 1."""
    if not (isinstance(entry, Block) and entry.type == "visual"):
        return entry
    entries: list[Field | Block] = []
    for inner in entry.entries:
        if not (isinstance(inner, Block) and inner.type == "link"):
            entries.append(inner)
        elif inner.name in numbers:
            entries.append(Block("link", numbers[inner.name], inner.entries))
    return entry.with_entries(entries)
