"""What a node's block says about its kind, its states and its parents."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pgmpy_hd.cases.syntax import as_bound
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.files.dne.own_field import BINS, FIELD, MALFORMED, THETAS, from_json, read_own
from pgmpy_hd.files.dne.tree import Block, leaves, text_of
from pgmpy_hd.files.dne.visual import POSITION, read_position
from pgmpy_hd.networks.bins import bin_labels, same_levels
from pgmpy_hd.networks.info import NodeInfo
from pgmpy_hd.networks.meaning import COVARIATE, STUB, Meaning
from pgmpy_hd.networks.ranges import Spreads
from pgmpy_hd.tables.shape import States, checked_states

NODE_TYPES = ("node", "param")
TIE_FIELD = "CPT_ID"
MAX_STATES = 100_000  # far beyond real nodes; a damaged numstates must not fill the memory
_MAX_DIGITS = 20  # of numstates, as int() is slow on very long text
MAX_EXPERIENCE = 1e200  # leaves room for sums and products below the largest float
_STATE_FIELDS = ("states", "statetitles", "levels", "numstates")
_OUTSIDE_GRAPH = ("UTILITY", "CONSTANT", "ASSUME")
_INPUT = {"NATURE": None, "DECISION": "it is a decision node", "DISCONNECTED": STUB}

Texts = list[str | None]
Numbers = tuple[float, ...]


@dataclass(frozen=True)
class NodeFacts:
    """A node of the graph. Its ``name`` and states are the model's; the block has Netica's."""

    block: Block
    user: Block  # its user fields
    name: Hashable
    meaning: Meaning
    state_ids: tuple[str | None, ...]
    parent_ids: tuple[str, ...]  # may repeat
    own_field: dict[str, Any]  # the JSON in our user field
    thetas: Numbers | None  # levels that are there only for Peanut, and are no values


def kind_of(block: Block) -> str:
    kind = (block.text("kind") or ("DISCONNECTED" if block.type == "param" else "NATURE")).upper()
    if kind not in _INPUT and kind not in _OUTSIDE_GRAPH:
        raise block.error(f"its kind {shown(kind)} is unknown", "kind")
    return kind


def in_graph(block: Block) -> bool:
    return kind_of(block) not in _OUTSIDE_GRAPH


def has_states(block: Block) -> bool:
    return any(map(block.get, _STATE_FIELDS))


def parent_ids(block: Block) -> tuple[str, ...]:
    names = block.texts("parents") or []
    if not all(names):
        raise block.error("parents has an empty slot", "parents")
    return tuple(map(str, names))


def state_names(given: Sequence[str | None], thresholds: Numbers | None) -> list[str]:
    """Fill in the names that a file leaves out: a bin's range, or else state0, state1 and so on."""
    if thresholds and not all(given):
        ranges = zip(given, bin_labels(thresholds), strict=True)
        if len(set(names := [name or str(label) for name, label in ranges])) == len(given):
            return names
    return [name or f"state{k}" for k, name in enumerate(given)]


def read_facts(block: Block, set_ids: Sequence[str], numbered: bool = False) -> NodeFacts:
    """Read a node. If ``numbered``, its unnamed bins keep the names that format 2 knew them by."""
    _refuse_delays(block)
    ids, titles, levels = block.texts("states"), block.texts("statetitles"), _levels(block)
    continuous = _is_continuous(block, ids or titles, levels)
    n_states = _count_states(block, ids, titles, levels, continuous)
    state_ids = tuple(ids or [None] * n_states)
    padded = [title or None for title in titles or ()] + [None] * n_states
    state_titles = tuple(padded[:n_states])
    given = [name or title for name, title in zip(state_ids, state_titles, strict=True)]
    thresholds = levels if continuous else None
    if len(set(names := state_names(given, thresholds))) < n_states:
        if ids:
            raise block.error(f"its states [{listed(names)}] repeat", "states")
        names = state_names(given := [None] * n_states, thresholds)
    user = block.user_fields()
    own_field = read_own(user)
    if numbered and (old_names := state_names(given, None)) != names:
        own_field = own_field | {"states": dict(zip(names, old_names, strict=True))}
    name, states, sets = _model_names(block, own_field, names, set_ids)
    for_peanut = levels and not continuous and _still_noted(levels, own_field.get(THETAS))
    thetas = levels if for_peanut else None
    title = block.text("title") or None
    # A name that Netica forbids is shown there as a title, but is none in the model.
    if name != block.name and title == str(name) and "has_title" not in own_field:
        title = None
    only_shown = states != tuple(names) and state_titles == tuple(str(s) or None for s in states)
    only_shown = only_shown and "has_state_titles" not in own_field
    comment = block.get("comment")
    info = NodeInfo(
        states,
        title,
        state_titles if any(state_titles) and not only_shown else None,
        values=None if continuous or thetas else levels,
        thresholds=thresholds,
        sets=sets,
        comment=text_of(comment) or None if isinstance(comment, str) else None,
        position=read_position(block, own_field.get(POSITION)),
    )
    if thresholds and BINS in own_field:
        info = _with_moments(block, info, own_field[BINS])
    kind = "DISCONNECTED" if block.type == "param" else kind_of(block)
    meaning = Meaning(
        info,
        netica_states=True,
        base_experience=_base_experience(block),
        input_because=COVARIATE if own_field.get("covariate") else _INPUT[kind],
        has_equation="equation" in block,
        tie_id=user.text(TIE_FIELD) or None,
    )
    return NodeFacts(block, user, name, meaning, state_ids, parent_ids(block), own_field, thetas)


def _still_noted(levels: Numbers, noted: Any) -> bool:
    """Tell whether the levels are still those that we wrote, in Netica's seven digits."""
    are_numbers = isinstance(noted, list) and all(isinstance(n, int | float) for n in noted)
    return are_numbers and same_levels(noted, levels)


def _with_moments(block: Block, info: NodeInfo, noted: Any) -> NodeInfo:
    """Add the bins' means and sds, unless the thresholds were since moved in Netica."""
    try:
        ends = np.array(noted["thresholds"], dtype=float).tolist()
        means, sds = moments = np.array([noted["means"], noted["sds"]], dtype=float)
        sound = (
            moments.shape[1:] == (len(ends) - 1,) and np.isfinite(moments).all() and sds.min() >= 0
        )
    except MALFORMED:
        sound = False
    if not sound:
        raise block.error(f"the {BINS} in its user field {FIELD} are damaged")
    if not _still_noted(info.thresholds or (), ends):
        return info
    bins = Spreads.of(info)
    means = means.clip(bins.lows, bins.highs)
    return replace(info, means=tuple(means.tolist()), sds=tuple(sds.tolist()))


def _refuse_delays(block: Block) -> None:
    for delay in leaves(block.get("delays")):
        if delay is not None and (not isinstance(delay, str) or as_bound(delay) != 0):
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
        if math.isinf(level) and any(map(str.isdigit, text or "")):
            raise block.error(f"levels holds {shown(text)}, which is too large", "levels")
        levels.append(float(level))
    return tuple(levels) or None


def _is_continuous(block: Block, labels: Texts | None, levels: Numbers | None) -> bool:
    discrete = block.text("discrete")
    if discrete is None:
        return bool(labels and levels and len(levels) == len(labels) + 1)
    if discrete.upper() not in ("TRUE", "FALSE"):
        raise block.error(f"discrete must be TRUE or FALSE, not {shown(discrete)}", "discrete")
    return discrete.upper() == "FALSE"


def _count_states(
    block: Block, ids: Texts | None, titles: Texts | None, levels: Numbers | None, continuous: bool
) -> int:
    counts = {"states": len(ids)} if ids else {}
    if levels:
        counts["levels"] = len(levels) - continuous
        with np.errstate(invalid="ignore"):
            changes = np.diff(levels)
        if continuous and (changes > 0).any() and (changes < 0).any():
            raise block.error("its thresholds must all rise or all fall", "levels")
    if (text := block.text("numstates")) is not None:
        if not (text.isascii() and text.isdigit() and len(text) < _MAX_DIGITS):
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
    base = as_bound(text) if (text := block.text("ExperBase")) else 1.0
    if base is None or not 0 <= base <= MAX_EXPERIENCE:
        raise block.error(f"ExperBase must be a number from 0 to {MAX_EXPERIENCE:g}", "ExperBase")
    return base


def _model_names(
    block: Block, own_field: dict[str, Any], in_file: list[str], set_ids: Sequence[str]
) -> tuple[Hashable, States, tuple[str, ...]]:
    """Give back the names that Netica forbids, unless they were since renamed in Netica."""
    if not own_field:
        return block.name, tuple(in_file), tuple(sorted(set(set_ids)))

    def restored(key: str, name_in_file: str | None) -> Hashable:
        label: Hashable = from_json(own_field.get(key, {}).get(name_in_file, name_in_file))
        return label

    try:
        name = restored("name", block.name)
        states = checked_states(name, [restored("states", state) for state in in_file])
        sets = tuple(sorted({str(restored("sets", set_id)) for set_id in set_ids}))
        hash(name)
    except (InputError, AttributeError, TypeError):
        name = None
    if name is None:
        raise block.error(f"the names in its user field {FIELD} are damaged")
    return name, states, sets
