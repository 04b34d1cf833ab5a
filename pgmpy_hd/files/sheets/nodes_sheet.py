"""The nodes sheet, which has a row for each state."""

import itertools
import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

import networkx as nx

from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.files.sheets.cells import Line, Sheet, as_cell, as_text_cell, by_node, stating
from pgmpy_hd.networks.info import NodeInfo, numbers_spelled
from pgmpy_hd.networks.meaning import Meaning, meaning_of
from pgmpy_hd.tables.words import runs_against_usage

HEADINGS = (
    *("Model", "NodeName", "ModelHub", "NodeTitle", "NodeDescription", "NodeLabels", "Continuous"),
    *("Nstates", "StateName", "StateTitle", "StateDescription", "StateValue"),
    *("LowerBound", "UpperBound"),
)
UNNAMED_MODEL = "Model"
HIGHEST = "Highest"  # our own column: a 1 confirms a first state that does not look the highest
Notes = dict[str, dict[str, str]]  # by state and heading


@dataclass(frozen=True)
class Origin:
    """What the sheets said of a node and a network has no use for, kept to be written back."""

    model: str = ""
    hub: str = ""
    sets: tuple[str, ...] = ()  # as they were listed
    rows: dict[str, int] = field(default_factory=dict)  # its first row in each sheet that has it
    notes: dict[str, Notes] = field(default_factory=dict)  # by sheet

    def row_in(self, sheet: str) -> float:
        return self.rows.get(sheet, math.inf)


@dataclass(frozen=True)
class SheetMeaning(Meaning):
    """A meaning that takes its origin along when the node is copied, adjoined or fitted."""

    origin: Origin = field(default_factory=Origin, compare=False)


def origin_of(model: nx.DiGraph, node: Hashable) -> Origin:
    return getattr(meaning_of(model, node), "origin", None) or Origin()


@dataclass(frozen=True, eq=False)
class SheetNode:
    """A node as the sheets have it: all names are text, and states run from the highest down."""

    model: str
    name: str
    info: NodeInfo
    origin: Origin


def read_nodes(sheet: Sheet) -> dict[SheetNode, Line]:
    """Give each node with its first row."""
    groups = by_node(sheet.lines(HEADINGS, [HIGHEST]), "NodeName")
    if not groups:
        raise InputError(f"{sheet.place} has no rows under its headings.")
    return {_node(*key, lines): lines[0] for key, lines in groups.items()}


def sign_of_reversal(node: SheetNode, is_parent: bool) -> str | None:
    """Say why a node's first state does not look like its highest, as which it is taken."""
    info = node.info
    ends = info.thresholds if is_parent and all(map(math.isfinite, info.thresholds or ())) else None
    if numbers := info.values or ends:  # these are the thetas of its children
        rise = any(a < b for a, b in itertools.pairwise(numbers))
        return f"its {'values' if info.values else 'bounds'} rise" if rise else None
    spelled = () if info.thresholds else numbers_spelled(info.states)
    if spelled[0] < max(spelled) if spelled else runs_against_usage(info.states):
        return f"its states run {listed(info.states)}"
    return None


def check_count(lines: list[Line], heading: str, n_states: int) -> None:
    line = stating(lines, heading)
    if line.number(heading) not in (None, n_states):
        cause = f"it says {line.text(heading)}, but the nodes sheet lists {n_states} states"
        raise line.error(heading, f"{cause}. Check that its rows spell node and model alike")


def _node(model: str, name: str, lines: list[Line]) -> SheetNode:
    def stated(heading: str) -> str:
        return stating(lines, heading).text(heading)

    states, model = _states(lines), model or UNNAMED_MODEL
    check_count(lines, "Nstates", len(states))
    if later := next((line for line in lines[1:] if line.mark(HIGHEST)), None):
        raise later.error(HIGHEST, "list the node's states from the highest down")
    sets = tuple(filter(None, map(str.strip, stated("NodeLabels").split(","))))
    titles = tuple(line.text("StateTitle") or None for line in lines)
    thresholds = _thresholds(lines)
    values = _values(lines)
    if values and thresholds:
        raise lines[0].error("StateValue", "a node has values or bounds, not both")
    info = NodeInfo(
        states,
        stated("NodeTitle") or None,
        titles if any(titles) else None,
        values,
        thresholds,
        tuple(sorted(set(sets))),
        comment=stated("NodeDescription") or None,
    )
    notes = {
        state: {"StateDescription": line.text("StateDescription"), **line.others()}
        for state, line in zip(states, lines, strict=True)
    }
    rows = {"nodes": lines[0].row.number}
    origin = Origin(model, stated("ModelHub"), sets, rows, {"nodes": notes})
    return SheetNode(model, name, info, origin)


def _states(lines: list[Line]) -> tuple[str, ...]:
    states: list[str] = []
    for line in lines:
        if not (state := line.name("StateName")):
            raise line.error(
                "StateName",
                "the state has no name. pandas reads None and NA as blank: pass the file's path, "
                "or read it with keep_default_na=False",
            )
        if state in states:
            raise line.error("StateName", f"the node already has the state {shown(state)}")
        states.append(state)
    return tuple(states)


def _values(lines: list[Line]) -> tuple[float, ...] | None:
    if not any(line.text("StateValue") for line in lines):
        return None
    return tuple(finite(line, "StateValue") for line in lines)


def finite(line: Line, heading: str) -> float:
    number = line.number(heading)
    if number is None or not math.isfinite(number):
        raise line.error(heading, f"expected a finite number, but found {shown(line.raw(heading))}")
    return number


def _thresholds(lines: list[Line]) -> tuple[float, ...] | None:
    if not any(line.text("LowerBound") or line.text("UpperBound") for line in lines):
        return None
    bins = [(_bound(line, "LowerBound"), _bound(line, "UpperBound")) for line in lines]
    # Of falling bins, either bound may be the one that is shared with the next row.
    falling = len(bins) > 1 and bins[0][1] != bins[1][0] and bins[0][0] == bins[1][1]
    bins = [(upper, lower) for lower, upper in bins] if falling else bins
    for line, (above, below) in zip(lines[1:], itertools.pairwise(bins), strict=True):
        if above[1] != below[0]:
            heading = "UpperBound" if falling else "LowerBound"
            raise line.error(heading, f"the bin must meet the one above it, at {above[1]:g}")
    ends = [bins[0][0], *(end for _, end in bins)]
    if ends not in (sorted(ends), sorted(ends, reverse=True)):
        raise lines[0].error("LowerBound", f"bounds must all rise or all fall: {listed(ends)}")
    return tuple(ends)


def _bound(line: Line, heading: str) -> float:
    if (number := line.number(heading)) is None:
        raise line.error(heading, "the bin needs both bounds. An open end is Inf or -Inf")
    return number


def node_records(node: SheetNode, is_parent: bool) -> Iterator[dict[str, Any]]:
    info, origin = node.info, node.origin
    sets = dict.fromkeys([*(name for name in origin.sets if name in info.sets), *info.sets])
    of_node = {
        "ModelHub": as_text_cell(origin.hub),
        "NodeTitle": as_text_cell(info.title),
        "NodeDescription": as_text_cell(info.comment),
        "NodeLabels": as_text_cell(",".join(sets)),
        "Continuous": bool(info.thresholds),
        "Nstates": len(info.states),
    }
    if sign_of_reversal(node, is_parent):
        of_node[HIGHEST] = 1
    for place, state in enumerate(info.states):
        record: dict[str, Any] = {"Model": as_cell(node.model), "NodeName": as_cell(node.name)}
        record["StateName"] = as_cell(state)
        if info.state_titles:
            record["StateTitle"] = as_text_cell(info.state_titles[place])
        if info.values:
            record["StateValue"] = info.values[place]
        if info.thresholds:
            record["LowerBound"], record["UpperBound"] = sorted(info.thresholds[place : place + 2])
        yield notes_on(node, "nodes", str(state)) | record | ({} if place else of_node)


def notes_on(node: SheetNode, sheet: str, state: str) -> dict[str, Any]:
    notes = node.origin.notes.get(sheet, {}).get(state, {})
    return {as_cell(heading): as_cell(cell) for heading, cell in notes.items()}
