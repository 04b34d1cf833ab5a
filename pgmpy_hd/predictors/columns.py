"""Making the columns of scikit-learn's X and y fit a network."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coding import Coercions, code_cases
from pgmpy_hd.cases.columns import Column
from pgmpy_hd.cases.findings import FindingReader, UnknownValueError
from pgmpy_hd.cases.headings import match_columns
from pgmpy_hd.errors import InputError
from pgmpy_hd.models import Network
from pgmpy_hd.networks.bins import Thresholds
from pgmpy_hd.networks.cpds import declared_states
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.networks.meaning import meaning_of


def without_node(model: Network, frame: pd.DataFrame, node: Hashable) -> pd.DataFrame:
    """Drop every column that could answer for a node, by name or by title."""
    while (position := match_columns(model, frame.columns).get(node)) is not None:
        frame = frame.iloc[:, np.arange(frame.shape[1]) != position]
    return frame


def outcomes_of(model: Network, frame: pd.DataFrame, target: Hashable, y: Any) -> pd.Series:
    """Give y, matched to the rows by position, or else the target's own column."""
    if y is None:
        if (position := match_columns(model, frame.columns).get(target)) is None:
            raise InputError(
                "This requires y to be passed, but the target y is None and X has no column for "
                f"{target!r}."
            )
        return frame.iloc[:, position]
    if not isinstance(y, pd.Series):
        # NumPy would spell a NaN in a list of texts as "nan".
        cells = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
        if cells.shape not in ((len(frame),), (len(frame), 1)):
            raise InputError(f"y has the shape {cells.shape}, but X has {len(frame)} rows.")
        y = pd.Series(column_or_1d(cells, warn=True)).infer_objects()
    if len(y) != len(frame):
        raise InputError(f"y has {len(y)} values, but X has {len(frame)} rows.")
    return y.set_axis(frame.index).rename(target)


def outcome_codes(
    model: Network, target: Hashable, cells: pd.Series, on_unknown: str, quietly: bool = False
) -> Array:
    """Read outcomes as a fit does. One that is missing or uncertain gets a negative code."""
    network = FlatNetwork(model, declared_states(model))
    columns, weights = {target: Column.of(cells)}, np.ones(len(cells))
    cases, coercions = code_cases(network, columns, cells.index, weights, on_unknown)
    if not quietly:
        coercions.warn()
    return cases.of_node(network.number[target])


def clipped(
    model: Network, frame: pd.DataFrame, bins: Mapping[Hashable, Thresholds]
) -> pd.DataFrame:
    """Move the numbers beyond a node's outer thresholds onto them."""
    frame = frame.copy(deep=False)
    for node, position in match_columns(model, frame.columns).items():
        if node in bins:
            low, high, cells = bins[node][0], bins[node][-1], frame.iloc[:, position]
            if cells.dtype.kind == "f":
                frame.isetitem(position, cells.clip(low, high))
            else:
                cells = cells.astype(object)
                numbers = pd.to_numeric(cells, errors="coerce")
                frame.isetitem(position, cells.mask(numbers < low, low).mask(numbers > high, high))
    return frame


def without_unseen(model: Network, frame: pd.DataFrame, nodes: Iterable[Hashable]) -> pd.DataFrame:
    """Empty the cells that are no state of these nodes, with a warning that counts them."""
    frame, positions = frame.copy(deep=False), match_columns(model, frame.columns)
    n_unseen = Counter[Hashable]()
    for node in filter(positions.__contains__, nodes):
        cells = frame.iloc[:, positions[node]]
        if (unseen := unseen_cells(model, node, cells)).any():
            frame.isetitem(positions[node], cells.astype(object).mask(unseen))
            n_unseen[cells.name] = int(unseen.sum())
    Coercions(unknown=n_unseen).warn()
    return frame


def unseen_cells(model: Network, node: Hashable, cells: pd.Series) -> Array:
    """Mark the cells that are no state of a node."""
    column, states = Column.of(cells), model.info(node).states
    reader = FindingReader(states, meaning_of(model, node, states))
    codes = [code for code, value in enumerate(column.values) if _is_unknown(reader, value)]
    return np.isin(column.codes, codes)


def _is_unknown(reader: FindingReader, value: Hashable) -> bool:
    try:
        reader.read([value])
    except InputError as error:  # any other fault is reported with its row when the cases are coded
        return type(error) is UnknownValueError
    return False
