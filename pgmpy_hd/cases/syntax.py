"""What a cell spells: a number, a missing value, or one of Netica's uncertain findings.

Nothing here knows a node's states.
"""

import re
import sys
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgmpy_hd.cases.likelihood import Likelihood
from pgmpy_hd.tables.labels import NUMBER, as_number, is_truth

MISSING_CODES = ("*", "?", "")
MISSING_UNLESS_STATE = ("N/A", "NA", "#N/A", "NAN")

QUOTED = r'"(?:[^"]|"")*+"'
BRACED = rf'~?\{{(?:{QUOTED}|[^{{}}"])*+\}}'
BRACKETED = r"\[[^\[\],]*+,[^\[\],]*+\]"
INTERVAL = re.compile(r"\[([^\[\],]++),([^\[\],]++)\]")
ONE_SIDED = re.compile(r"([<>]=?+|[≤≥])\s*+(.+)")
GAUSSIAN = re.compile(rf"({NUMBER})\+-({NUMBER})")
STATE_INDEX = re.compile(r"#([0-9]{1,9})")
_BOUND = re.compile(rf"{NUMBER}|[+-]?inf(?:inity)?", re.IGNORECASE)
_BRACED = re.compile(BRACED)
_ITEM = re.compile(rf'(?:{QUOTED}|{BRACKETED}|[^,"])++')
_WEIGHTED = re.compile(rf"(.*[^\s<>=≤≥])\s++({NUMBER})", re.DOTALL)
_SIMPLE_NAME = re.compile(rf"\w+|{NUMBER}")
_THOUSANDS = {".": ",", ",": "."}  # by decimal mark
_GROUPED = {
    decimal: re.compile(
        rf"[+-]?[1-9][0-9]{{0,2}}(?:[{thousands}][0-9]{{3}})+(?:[{decimal}][0-9]+)?"
    )
    for decimal, thousands in _THOUSANDS.items()
}
_CANONICAL_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True)
class Item:
    """One entry between braces."""

    text: str  # with its weight, since a title such as "Grade 1" looks weighted too
    name: str
    weight: float | None


class OneSided(NamedTuple):
    """A finding such as ``<2``, ``>= 10`` or ``≤med``."""

    end: str  # a number, which `as_bound` reads, or a state
    above: bool
    or_equal: bool


def one_sided(value: object) -> OneSided | None:
    """Read a cell that bounds its node from one side. Give None for any other."""
    match = ONE_SIDED.fullmatch(value.strip()) if isinstance(value, str) else None
    return match and OneSided(match[2], match[1][0] in ">≥", match[1] not in ("<", ">"))


def as_bound(text: str) -> float | None:
    """Read a number that may be infinite."""
    return float(text) if _BOUND.fullmatch(text) else None


def ungrouped(text: str, decimal_mark: str) -> str | None:
    """Spell a number with thousands separators plainly. Give None for any other text."""
    if not _GROUPED[decimal_mark].fullmatch(text):
        return None
    return text.replace(_THOUSANDS[decimal_mark], "").replace(",", ".")


def sure_decimal_mark(text: str) -> str | None:
    """Give the decimal mark of a number that has both marks, as 1,200.5 and 1.200,5 do."""
    return next((mark for mark in ".," if mark in text and ungrouped(text, mark)), None)


def cell_number(value: object) -> float | None:
    """Give the number that a cell spells beyond doubt, or None."""
    if isinstance(value, str) and (mark := sure_decimal_mark(value.strip())):
        value = ungrouped(value.strip(), mark)
    return as_number(value)


def unquoted(text: str) -> str:
    """Remove the quotes around a cell or a name, if it has them."""
    if len(text) > 1 and text[0] == text[-1] == '"':
        return text[1:-1].replace('""', '"')
    return text


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def braced_items(text: str) -> list[Item] | None:
    """Split ``{a .8, b}`` or ``~{a, b}`` into items; None for any other text."""
    if not _BRACED.fullmatch(text):
        return None
    items = []
    for part in _ITEM.findall(text[text.index("{") + 1 : -1]):
        if part := part.strip():
            weighted = _WEIGHTED.fullmatch(part)
            name, weight = (weighted[1], float(weighted[2])) if weighted else (part, None)
            items.append(Item(part, name, weight))
    return items


def parse_likelihood(text: str) -> Likelihood | None:
    """Read a list of weighted names, the one uncertain form that needs no network."""
    items = braced_items(text) if text.startswith("{") else None
    weights: dict[Hashable, float] = {}
    for item in items or []:
        simple = _SIMPLE_NAME.fullmatch(item.name) or re.fullmatch(QUOTED, item.name)
        name = int(item.name) if _CANONICAL_INTEGER.fullmatch(item.name) else unquoted(item.name)
        if not simple or item.weight is None or not 0 <= item.weight < 1e308 or name in weights:
            return None
        weights[name] = item.weight
    return Likelihood(weights) if any(weights.values()) else None


def spell_likelihood(likelihood: Likelihood) -> str:
    """Write a likelihood so that `parse_likelihood` reads it back."""
    items = [
        f"{state if _SIMPLE_NAME.fullmatch(str(state)) else quoted(str(state))} {weight!r}"
        for state, weight in likelihood.weights.items()
    ]
    return "{" + ", ".join(items) + "}"


def is_missing_code(value: object) -> bool:
    if isinstance(value, str):
        return value.strip().upper() in (*MISSING_CODES, *MISSING_UNLESS_STATE)
    return bool(pd.isna(value) is True)


def is_uncertain(value: Hashable) -> bool:
    """Tell whether a cell has the form of an uncertain finding."""
    text = value.strip() if isinstance(value, str) else ""
    ranged = any(form.fullmatch(text) for form in (INTERVAL, ONE_SIDED, GAUSSIAN))
    return ranged or states_named_by(value) is not None


def float_type(dtype: Any) -> str:
    """Give the precision in which a numeric column meets thresholds, so that its 0.1 is theirs."""
    dtype = getattr(dtype, "numpy_dtype", dtype)
    return "f4" if dtype in (np.float16, np.float32) else "f8"


def measurement(value: object) -> float | None:
    """Give the number, finite or not, that a cell holds. A truth value is none."""
    number = None if is_truth(value) else cell_number(value)
    if number is None:
        return as_bound(value.strip()) if isinstance(value, str) else None
    if abs(number) > sys.float_info.max:
        return np.inf if number > 0 else -np.inf
    return float(number)


def states_named_by(value: Hashable) -> list[Hashable] | None:
    """Give the states that an uncertain finding mentions, or None for a definite value."""
    if isinstance(value, Likelihood):
        return list(value.weights)
    items = braced_items(value.strip()) if isinstance(value, str) else None
    return None if items is None else [unquoted(item.name) for item in items]


def range_of(value: object) -> tuple[float, float] | None:
    """Give the ends of a cell such as ``<2``, ``>=10`` or ``[0, 5]``, or None for any other."""
    low = high = None
    if bound := one_sided(value):
        end = measurement(bound.end)
        low, high = (end, np.inf) if bound.above else (-np.inf, end)
    elif isinstance(value, str) and (match := INTERVAL.fullmatch(value.strip())):
        low, high = measurement(match[1]), measurement(match[2])
    return None if low is None or high is None or low > high else (low, high)
