"""What a node's block says about its kind, its states and its parents."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgmpy_hd.cases.syntax import as_bound
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.files.dne.own_field import FIELD, from_json, read_own
from pgmpy_hd.files.dne.tree import Block
from pgmpy_hd.networks.notes import NodeNotes
from pgmpy_hd.tables.shape import checked_states

NODE_TYPES = ("node", "param")
MAX_STATES = 100_000
_OUTSIDE_GRAPH = ("UTILITY", "CONSTANT", "ASSUME")
_HELD = {"NATURE": None, "DECISION": "it is a decision node", "DISCONNECTED": "it is a stub"}


@dataclass(frozen=True)
class NodeFacts:
    """A node of the graph. Its ``name`` and states are the model's; the block has Netica's."""

    block: Block
    name: Hashable
    notes: NodeNotes
    state_ids: tuple[str | None, ...]
    parent_ids: tuple[str, ...]  # may repeat
    own: dict[str, Any]


def kind_of(block: Block) -> str:
    kind = (block.text("kind") or ("DISCONNECTED" if block.type == "param" else "NATURE")).upper()
    if kind not in (*_HELD, *_OUTSIDE_GRAPH):
        raise block.error(f"its kind {shown(kind)} is unknown", "kind")
    return kind


def in_graph(block: Block) -> bool:
    return kind_of(block) not in _OUTSIDE_GRAPH


def parent_ids(block: Block) -> tuple[str, ...]:
    names = block.texts("parents") or []
    if not all(names):
        raise block.error("parents has an empty slot", "parents")
    return tuple(map(str, names))


def read_facts(block: Block) -> NodeFacts:
    _refuse_delays(block)
    ids, titles, levels = block.texts("states"), block.texts("statetitles"), _levels(block)
    continuous = _is_continuous(block, ids or titles, levels)
    n_states = _count_states(block, ids, titles, levels, continuous)
    state_ids = tuple(ids or [None] * n_states)
    state_titles = tuple(t or None for t in [*(titles or []), *[None] * n_states][:n_states])
    names = [
        i or t or f"state{k}" for k, (i, t) in enumerate(zip(state_ids, state_titles, strict=True))
    ]
    if len(set(names)) < n_states:
        if ids:
            raise block.error(f"its states [{listed(names)}] repeat", "states")
        names = [f"state{k}" for k in range(n_states)]
    own = read_own(block)
    name, states = _own_names(block, own, names)
    held = _HELD["DISCONNECTED" if block.type == "param" else kind_of(block)]
    if "functable" in block and "probs" not in block:
        held = held or "it is deterministic"
    notes = NodeNotes(
        states,
        block.text("title") or None,
        state_titles if any(state_titles) else None,
        None if continuous else levels,
        levels if continuous else None,
        _base_experience(block),
        held,
        block.user_fields().text("CPT_ID") or None,
    )
    return NodeFacts(block, name, notes, state_ids, parent_ids(block), own)


def _refuse_delays(block: Block) -> None:
    waiting = [block.get("delays")]
    while waiting:
        delay = waiting.pop()
        if isinstance(delay, list):
            waiting += delay
        elif delay is not None and (not isinstance(delay, str) or as_bound(delay) != 0):
            raise block.error(
                "it has time delays, so this is a dynamic network. In Netica, expand it in time "
                "and save the expanded network",
                "delays",
            )


def _levels(block: Block) -> tuple[float, ...] | None:
    levels = []
    for text in block.texts("levels") or []:
        if (level := as_bound(text or "")) is None:
            raise block.error(f"levels holds {shown(text)}, which is no number", "levels")
        levels.append(level)
    return tuple(levels) or None


def _is_continuous(block: Block, labels: Any, levels: Any) -> bool:
    discrete = block.text("discrete")
    if discrete is None:
        return bool(labels and levels and len(levels) == len(labels) + 1)
    if discrete.upper() not in ("TRUE", "FALSE"):
        raise block.error(f"discrete must be TRUE or FALSE, not {shown(discrete)}", "discrete")
    return discrete.upper() == "FALSE"


def _count_states(block: Block, ids: Any, titles: Any, levels: Any, continuous: bool) -> int:
    counts = {"states": len(ids)} if ids else {}
    if levels:
        counts["levels"] = len(levels) - continuous
        with np.errstate(invalid="ignore"):
            changes = np.diff(levels)
        if continuous and (changes > 0).any() and (changes < 0).any():
            raise block.error("its thresholds must all rise or all fall", "levels")
    if (text := block.text("numstates")) is not None:
        if not (text.isascii() and text.isdigit() and len(text) < 20):
            raise block.error(f"numstates must be a whole number, not {shown(text)}", "numstates")
        counts["numstates"] = int(text)
    if titles and (not counts or any(titles[max(counts.values()) :])):
        counts["statetitles"] = len(titles)
    if len(set(counts.values())) > 1:
        numbers = ", ".join(f"{count} by {name}" for name, count in counts.items())
        raise block.error(f"its fields disagree on the number of states: {numbers}", [*counts][-1])
    count = max(counts.values(), default=0)
    if not count:
        advice = "Discretize it in Netica" if continuous else "Give it states"
        raise block.error(f"it has no states, so it cannot be represented. {advice}")
    if count > MAX_STATES:
        raise block.error(f"it has {count:,} states, and the limit is {MAX_STATES:,}")
    return count


def _base_experience(block: Block) -> float:
    base = as_bound(block.text("ExperBase") or "1")
    if base is None or not 0 <= base < math.inf:
        raise block.error("ExperBase must be a number that is not negative", "ExperBase")
    return base


def _own_names(block: Block, own: dict[str, Any], names: list[str]) -> tuple[Hashable, Any]:
    """Give back the names that Netica forbids, unless they were since renamed in Netica."""
    try:
        name = from_json(own.get("name", {}).get(block.name, block.name))
        states = checked_states(name, [from_json(own.get("states", {}).get(n, n)) for n in names])
        hash(name)
    except (InputError, AttributeError, TypeError):
        name = None
    if name is None:
        raise block.error(f"the names in its user field {FIELD} are damaged")
    return name, states
