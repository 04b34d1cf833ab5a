"""Checks of single options."""

import operator
import os
import sys
from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

from pgmpy_hd.errors import InputError, listed, shown


def reusable(option: Any) -> Any:
    """Replace iterators, which can be read only once, by lists. An option without any is returned as is."""
    if isinstance(option, Iterator):
        return [reusable(item) for item in option]
    if isinstance(option, dict):
        items = {key: reusable(item) for key, item in option.items()}
        return option if all(map(operator.is_, items.values(), option.values())) else items
    if isinstance(option, list | tuple):
        entries = list(map(reusable, option))
        return option if all(map(operator.is_, entries, option)) else entries
    return option


def choice(value: object, name: str, choices: tuple[str, ...]) -> str:
    for known in choices:
        if isinstance(value, str) and value.lower() == known.lower():
            return known
    raise InputError(f"{name} must be one of {listed(choices)}, not {shown(value)}.")


def whole_number(value: object, name: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {shown(value)}.")
    return int(value)


def random_seed(seed: object) -> int | None:
    return None if seed is None else whole_number(seed, "seed", 0)


def amount(value: object, name: str) -> float:
    if not (isinstance(value, Real) and value <= sys.float_info.max and not value < 0):
        raise InputError(
            f"{name} must be a finite number that is not negative, not {shown(value)}."
        )
    return float(value)


def thread_count(n_jobs: object) -> int:
    """Read ``n_jobs`` as joblib does: -1 is every core, -2 all but one."""
    if isinstance(n_jobs, Integral) and int(n_jobs) < 0:
        return max(1, (os.cpu_count() or 1) + 1 + int(n_jobs))
    return 1 if n_jobs is None else whole_number(n_jobs, "n_jobs", 1)


def interval_level(level: object) -> float:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {shown(level)}.")
    return float(level)
