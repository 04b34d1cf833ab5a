"""The values that R's ``dput`` writes, parsed and never evaluated."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.tables.labels import NUMBER

MAX_NESTING = 20  # far beyond Peanut's lists of vectors, and far below Python's stack
_MAX_RANGE_END = 1000  # of a:b, which is spelled out; Peanut's ranges count steps or parents
_FUNCTIONS = ("c", "list", "structure", "numeric", "character", "logical")
_TOKEN = re.compile(rf'\s*+("(?:[^"\\]|\\.)*+"|`[^`]*+`|{NUMBER}L?|[\w.]+|\S)', re.DOTALL)
_NUMBER = re.compile(rf"({NUMBER})L?")
_CONSTANTS = {"TRUE": True, "T": True, "FALSE": False, "F": False}
_EMPTY = ("NULL", "NA", "NA_real_", "NA_integer_", "NA_character_")


@dataclass(frozen=True)
class RValue:
    """A vector of numbers, strings or truth values, or a list of such values. Names are ignored."""

    items: list[Any]
    is_list: bool = False
    dim: list[int] = field(default_factory=list)


def parse_r(text: str) -> RValue:
    tokens = ["", "", *reversed(_TOKEN.findall(text))]
    value = _value(tokens, 0)
    if tokens[-1]:
        raise _not_literal(tokens[-1])
    return value


def _not_literal(token: str) -> InputError:
    return InputError(f"{shown(token) if token else 'its end'} does not belong in an R literal")


def _value(tokens: list[str], depth: int) -> RValue:
    if depth > MAX_NESTING:
        raise InputError(f"its nesting is deeper than the limit of {MAX_NESTING}")
    token = tokens[-1] and tokens.pop()
    if number := _NUMBER.fullmatch(token):
        if tokens[-1] != ":":
            return RValue([float(number[1])])
        tokens.pop()
        ends = [float(number[1]), *_value(tokens, depth + 1).items]
        small = all(isinstance(end, float) and abs(end) < _MAX_RANGE_END for end in ends)
        if len(ends) != 2 or not small:
            raise _not_literal(":")
        step = 1 if ends[0] <= ends[1] else -1
        return RValue([ends[0] + step * i for i in range(int(abs(ends[1] - ends[0])) + 1)])
    if len(token) > 1 and token.startswith('"'):
        return RValue([token[1:-1]])
    if token in _CONSTANTS or token in _EMPTY:
        return RValue([_CONSTANTS[token]] if token in _CONSTANTS else [])
    if tokens[-1] != "(" or token not in _FUNCTIONS:
        raise _not_literal(token)
    arguments = _arguments(tokens, depth)
    values = [value for _, value in arguments]
    if token == "structure" and values:
        dims = [value.items for name, value in arguments if name in ("dim", ".Dim")]
        return RValue(values[0].items, values[0].is_list, dims[0] if dims else [])
    if token == "list":
        return RValue(values, is_list=True)
    if token == "c" and all(value.items and not value.is_list for value in values):
        return RValue([item for value in values for item in value.items])
    if token != "c" and values in ([], [RValue([0.0])]):
        return RValue([])
    raise _not_literal(token)


def _arguments(tokens: list[str], depth: int) -> list[tuple[str | None, RValue]]:
    tokens.pop()
    arguments: list[tuple[str | None, RValue]] = []
    while tokens[-1] != ")":
        if arguments and (not tokens[-1] or tokens.pop() != ","):
            raise _not_literal(tokens[-1])
        name = None
        if tokens[-2] == "=":
            name, _ = tokens.pop(), tokens.pop()
        arguments.append((name, _value(tokens, depth + 1)))
    tokens.pop()
    return arguments


def r_vector(items: Iterable[object]) -> str:
    """Spell numbers, strings or truth values as an R vector."""
    words = list(map(_r_word, items))
    if len(words) == 1:
        return words[0]
    return f"c({', '.join(words)})" if words else "numeric(0)"


def r_array(items: Iterable[object], dim: Iterable[int]) -> str:
    """Spell an R array, whose first index changes fastest."""
    return f"structure({r_vector(items)}, .Dim = c({', '.join(f'{size}L' for size in dim)}))"


def _r_word(item: object) -> str:
    if isinstance(item, str):
        return f'"{item}"'
    return str(item).upper() if isinstance(item, bool) else repr(item)
