"""Which state of the target each of scikit-learn's classes is."""

from collections.abc import Hashable, Iterable
from typing import Any

import pandas as pd

from pgmpy_hd.cases.coded import MISSING
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.models import Network
from pgmpy_hd.networks.cpds import cpds_of
from pgmpy_hd.networks.info import NodeInfo, numbers_spelled
from pgmpy_hd.networks.order import sorted_labels
from pgmpy_hd.predictors.columns import outcome_codes
from pgmpy_hd.tables.labels import Labels
from pgmpy_hd.tables.shape import States, flat_index
from pgmpy_hd.tables.tabular import is_placeholder
from pgmpy_hd.tables.words import usual_order

Codes = dict[Hashable, Hashable]  # from a value of y to its state


def given_codes(target: Hashable, states: States, classes: Any, outcomes: pd.Series) -> Codes:
    """Pair y's sorted values with ``classes``. A fold may lack some, if the others tell which."""
    names = list(classes) if isinstance(classes, Iterable) and not isinstance(classes, str) else []
    places = [Labels(states or names).find(name) for name in names]
    if not names or None in places or len(set(places)) < len(names):
        raise InputError(
            f"classes must list states of {shown(target)}, each once, not {shown(classes)}. "
            f"Its states are [{listed(states)}]."
        )
    values = outcomes.dropna().unique().tolist()
    values = [values[place] for place in class_order(values)]
    as_named = [Labels(names).find(value) for value in values]
    if None not in as_named and (len(values) < len(names) or isinstance(values[0], str)):
        spelled = dict(zip(as_named, values, strict=True))
        return {spelled.get(place, name): name for place, name in enumerate(names)}
    if len(values) == len(names):
        return dict(zip(values, names, strict=True))
    if set(values) <= set(range(len(names))) and (0 in values or len(names) == 2):
        return dict(enumerate(names))
    raise InputError(
        f"classes has {len(names)} states, but y has the {len(values)} classes [{listed(values)}]."
    )


def guessed_codes(model: Network, target: Hashable, states: States, numbers: list[int]) -> Codes:
    """Read an array of 0, 1, ... that are no labels of the states, or refuse if that is unsure.

    ``cross_val_predict`` and the ensembles pass positions among y's sorted classes. A user may pass
    marks, which look the same.
    """
    info = model.info(target)
    if all(map(Labels(states).matches, numbers)) or set(numbers) - set(range(len(states))):
        return {}
    encoded = [states[place] for place in class_order(list(states))]
    cpds = cpds_of(model)
    # Without tables, the fit learns whatever each number means.
    has_tables = not all(is_placeholder(cpds.get(node)) for node in (target, *model.succ[target]))
    spans_bins = any(numbers[0] < edge <= numbers[-1] for edge in (info.thresholds or ())[1:-1])
    rival = encoded
    if info.values and set(numbers) <= set(info.values):
        by_value = dict(zip(info.values, states, strict=True))
        rival = [by_value.get(number, state) for number, state in enumerate(encoded)]
    elif spans_bins or (has_tables and numbers[-1] < len(states) - 1):
        rival = []  # they may be measurements, or y may have had any of the states
    elif has_tables and not info.values:
        rival = list(reversed(usual_order(states) or encoded[::-1]))
    if not rival or any(rival[number] != encoded[number] for number in numbers):
        first = f"If they are marks, pass classes={rival!r}. " if rival else ""
        first = "If they are measurements, pass pd.Series(y). " if info.thresholds else first
        raise InputError(
            f"y holds [{listed(numbers)}], and which state of {shown(target)} each stands for is "
            f"unsure. {first}If scikit-learn has encoded the states' names, pass those that y had, "
            f"sorted, as in classes={encoded!r}."
        )
    return dict(enumerate(encoded))


def classes_in(
    model: Network, target: Hashable, values: list[Hashable], codes: Codes, on_unknown: str
) -> dict[int, Hashable]:
    """Give y's distinct values by the positions of their states, or none if they are no classes."""
    info = model.info(target)
    if not codes and info.thresholds and not set(values) <= set(info.states):
        return {}
    values = sorted(values, key=lambda value: value not in info.states)
    cells = pd.Series(flat_index(codes.get(value, value) for value in values).array, name=target)
    places = outcome_codes(model, target, cells, on_unknown, quietly=True).tolist()
    classes: dict[int, Hashable] = {}
    for place, value in zip(places, values, strict=True):
        if place < 0 and (on_unknown == "missing" or not isinstance(value, str)):
            continue
        if place < 0 or classes.setdefault(place, value) != value:
            raise InputError(
                f"y holds {shown(value)}, which scikit-learn would score as a class of its own. Pass "
                f"pd.Series(y).replace({ {value: classes.get(place)}!r}), or give the target as a "
                "column of X."
            )
    return {} if min(places) < MISSING else classes


def all_classes(info: NodeInfo, outcomes: pd.Series) -> dict[int, Hashable]:
    """Give all the states, as numbers if the outcomes are: 1 for "1", say."""
    numeric = outcomes.dtype.kind in "iuf" and not info.thresholds
    numbers = numbers_spelled(info.states) if numeric else None
    return dict(enumerate(numbers or info.states))


def class_order(labels: list[Any]) -> list[int]:
    """Give the order in which scikit-learn lists these classes."""
    try:
        return sorted(range(len(labels)), key=labels.__getitem__)
    except TypeError:
        return [labels.index(label) for label in sorted_labels(labels)]
