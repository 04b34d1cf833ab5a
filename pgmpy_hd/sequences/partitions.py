"""Sequences in a Dask DataFrame, each of them whole in one partition."""

from collections.abc import Container, Hashable
from typing import Any

import networkx as nx
import pandas as pd

from pgmpy_hd.cases.headings import match_columns
from pgmpy_hd.errors import InputError, shown
from pgmpy_hd.inference.cluster import ClusterReader
from pgmpy_hd.sequences.frames import is_wide, sequence_key
from pgmpy_hd.sequences.reader import SequenceReader
from pgmpy_hd.sequences.template import names_graph

_RECIPE = (
    'data.shuffle("sequence").map_partitions(lambda part: part.set_index(["sequence", "time"])), '
    "with the names of your own columns"
)


class _PartitionReader(SequenceReader):
    def __init__(
        self, model: nx.DiGraph, data: pd.DataFrame, sample_weight: Any, signed: bool
    ) -> None:
        wide, index = is_wide(data), data.index
        if not wide and index.nlevels != 2:
            raise InputError(
                "A dynamic network needs a row for each slice under an index of two levels, but a "
                f"partition's index has {index.nlevels}. In Dask, give {_RECIPE}. "
                "Or give a row for each sequence, with columns (name, slice)."
            )
        theirs = getattr(sample_weight, "index", pd.Index([]))
        # Dask shuffles a column of weights apart from its frame, and so into an order of its own.
        if not wide and theirs.nlevels == 2 and theirs.is_unique and index.isin(theirs).all():
            sample_weight = sample_weight.reindex(index)
        super().__init__(model, data, sample_weight, signed)
        # A wide row is a sequence of its own, whatever its label.
        self.sequence_labels = [] if wide else index.unique(0).tolist()


class SequenceClusterReader(ClusterReader):
    """Reads a Dask DataFrame, wide or long, with a `SequenceReader` for each partition."""

    partition_reader = _PartitionReader

    def __init__(self, model: nx.DiGraph, data: Any, sample_weight: Any, signed: bool) -> None:
        super().__init__(model, data, sample_weight, signed)
        columns, labels = zip(*self.ask(lambda r: (r.columns, r.sequence_labels)), strict=True)
        _check_whole(labels)
        self.columns = columns[0]
        self._names = match_columns(names_graph(model), self.columns)
        self._any_ordered = any(getattr(dtype, "ordered", False) for dtype in data.dtypes)

    def can_tell_states(self, declared: Container[Hashable]) -> bool:
        return self._any_ordered or any((name, 0) not in declared for name in self._names)


def _check_whole(labels_by_partition: tuple[list[Hashable], ...]) -> None:
    homes: dict[Hashable, int] = {}
    for partition, labels in enumerate(labels_by_partition):
        for label in labels:
            if (home := homes.setdefault(sequence_key(label), partition)) != partition:
                raise InputError(
                    f"Sequence {shown(label)} spans the partitions {home} and {partition}, "
                    f"but each sequence must lie in one. Give {_RECIPE}."
                )
