"""The fields ``probs``, ``functable`` and ``numcases``, as arrays and back."""

import math
from collections.abc import Mapping

import numpy as np

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.cases.levels import Levels
from pgmpy_hd.cases.syntax import STATE_INDEX, as_bound
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.files.dne.nodes import NodeFacts
from pgmpy_hd.files.dne.tree import Block, Value, text_of
from pgmpy_hd.tables.shape import TableShape
from pgmpy_hd.tables.tabular import checked_rows

_UNSET = ("@undef", "@imposs")


class FileRows:
    """The rows of a table in the file, which are more than the model's if a parent repeats."""

    def __init__(self, parent_ids: tuple[str, ...], cards: Mapping[str, int]) -> None:
        self.cards = tuple(cards[parent] for parent in parent_ids)
        self.count = math.prod(self.cards)
        self.to_model = self.from_model = np.arange(self.count)
        distinct = list(dict.fromkeys(parent_ids))
        if len(distinct) < len(parent_ids):
            model_cards = [cards[parent] for parent in distinct]
            in_model = np.indices(model_cards).reshape(len(distinct), -1)  # parents by rows
            in_file = np.indices(self.cards).reshape(len(parent_ids), -1)
            repeated = [in_model[distinct.index(parent)] for parent in parent_ids]
            first_mentions = [in_file[parent_ids.index(parent)] for parent in distinct]
            self.to_model = np.ravel_multi_index(repeated, self.cards)
            self.from_model = np.ravel_multi_index(first_mentions, model_cards)


def read_table(
    facts: NodeFacts, shape: TableShape, rows: FileRows, notices: list[str]
) -> tuple[Array | None, Array]:
    """Give the table, if the node has one, and mark its impossible rows. Unset rows are uniform."""
    block, n_states = facts.block, len(shape.states)
    name = "probs" if block.get("probs") else "functable"
    if not block.get(name):
        return None, np.zeros(shape.n_rows, dtype=bool)
    if name == "probs":
        tokens, table = _probabilities(block, rows, n_states, notices)
    else:
        tokens = _flat(block, name, rows.cards)
        states = np.array([_state(facts, token) for token in tokens])[:, None]
        table = np.where(states < 0, np.nan, states == np.arange(n_states))
    impossible = np.array([token == "@imposs" for token in tokens[:: len(tokens) // rows.count]])
    table, unset = table[rows.to_model], np.isnan(table[rows.to_model])
    rest = np.maximum(1 - np.nansum(table, axis=1, keepdims=True), 0)
    table = np.where(unset, ratio(rest, unset.sum(axis=1, keepdims=True)), table)
    try:
        checked_rows(shape, table)
    except InputError as error:
        raise block.error(str(error), name) from None
    return table, impossible[rows.to_model]


def read_experience(block: Block, rows: FileRows) -> Array | None:
    """Give the experience by row. Netica's -1 is none."""
    value = block.get("numcases")
    if not value:
        return None
    single = isinstance(value, str) or (isinstance(value, list) and len(value) == 1)
    cards = () if single and not isinstance(value[0], list) else rows.cards
    numbers = _numbers(block, "numcases", _flat(block, "numcases", cards))
    if not (numbers >= 0).any():
        return None
    return np.broadcast_to(np.fmax(numbers, 0), rows.count)[rows.to_model]


def table_value(table: Array, impossible: Array, rows: FileRows) -> Value:
    """Spell a table nested and at full precision, as every version of Netica reads it."""
    tokens = _tokens(table)
    tokens[impossible] = "@imposs"
    return tokens[rows.from_model].reshape(*rows.cards, -1).tolist()


def experience_value(experience: Array, rows: FileRows) -> Value:
    tokens = _tokens(experience)
    if not np.ptp(experience):
        return tokens[0]
    return tokens[rows.from_model].reshape(rows.cards).tolist()


def functable_value(table: Array, impossible: Array, rows: FileRows) -> Value:
    """Spell a deterministic table by the positions of its states, which no level can change."""
    tokens = np.array([f"#{row.argmax()}" if row.max() == 1 else "@undef" for row in table], object)
    tokens[impossible] = "@imposs"
    return tokens[rows.from_model].reshape(rows.cards or -1).tolist()


def levels_value(levels: tuple[float, ...]) -> Value:
    return [token.replace("inf", "INFINITY") for token in _tokens(np.array(levels))]


def _tokens(numbers: Array) -> Array:
    texts = [repr(number).removesuffix(".0") for number in numbers.ravel().tolist()]
    return np.array(texts, dtype=object).reshape(numbers.shape)


def _probabilities(
    block: Block, rows: FileRows, n_states: int, notices: list[str]
) -> tuple[list[str], Array]:
    if n_states > 1 and _flatten(block, "probs")[1] == [*rows.cards, n_states - 1]:
        cause = "each row of probs lacks its last number, which is taken to be the rest of 1"
        notices.append(str(block.error(cause, "probs")))
        tokens = _flat(block, "probs", (*rows.cards, n_states - 1))
        table = _numbers(block, "probs", tokens).reshape(rows.count, -1)
        return tokens, np.column_stack([table, np.full(rows.count, np.nan)])
    tokens = _flat(block, "probs", (*rows.cards, n_states))
    return tokens, _numbers(block, "probs", tokens).reshape(rows.count, -1)


def _flatten(block: Block, name: str) -> tuple[list[Value], list[int]]:
    """Give the entries of a nested list, and its length at each depth."""
    items, lengths = [block.get(name)], []
    while items and isinstance(items[0], list):
        lengths.append(len(items[0]))
        if not all(isinstance(item, list) and len(item) == lengths[-1] for item in items):
            raise block.error(f"the lists in {name} differ in length", name)
        items = [entry for item in items for entry in item]
    return items, lengths


def _flat(block: Block, name: str, cards: tuple[int, ...]) -> list[str]:
    items, lengths = _flatten(block, name)
    if set(map(type, items)) - {str}:
        raise block.error(f"{name} has an empty slot or uneven nesting", name)
    if len(items) != math.prod(cards):
        raise block.error(f"{name} has {len(items)} entries, but needs {math.prod(cards)}", name)
    if not set(np.cumprod(lengths).tolist()) <= {1, *np.cumprod(cards).tolist()}:
        raise block.error(f"{name} is nested as {lengths}, but its table is {list(cards)}", name)
    return items


def _numbers(block: Block, name: str, tokens: list[str]) -> Array:
    try:
        numbers = np.array(tokens, dtype=float)
        if np.isfinite(numbers).all():
            return numbers
    except ValueError:
        pass
    for token in tokens:
        if token not in _UNSET and ((number := as_bound(token)) is None or math.isinf(number)):
            raise block.error(f"{name} holds {shown(token)}, which is no finite number", name)
    return np.array([np.nan if token in _UNSET else float(token) for token in tokens])


def _state(facts: NodeFacts, token: str) -> int:
    """Give the state that an entry of a functable stands for; -1 if it is unset."""
    info, text, state = facts.meaning.info, text_of(token) or "", -1
    if token in _UNSET:
        return state
    index = STATE_INDEX.fullmatch(text if text.startswith("#") else f"#{text}")
    number = as_bound(text)
    if text in facts.state_ids:
        state = facts.state_ids.index(text)
    elif info.thresholds and number is not None:
        state = int(Levels.between(info.thresholds).states_of(np.array([number]))[0])
    elif index:
        state = int(index[1])
    elif info.values and number in info.values:
        state = info.values.index(number)
    if not 0 <= state < len(info.states):
        raise facts.block.error(f"functable holds {shown(token)}, which is no state", "functable")
    return state
