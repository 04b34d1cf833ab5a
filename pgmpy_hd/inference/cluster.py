"""Cases in a Dask DataFrame. Each partition is coded and planned where it lies; counts add up."""

import math
from collections import Counter
from collections.abc import Callable, Container, Hashable
from dataclasses import replace
from functools import cached_property, partial
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.columns import match_columns
from pgmpy_hd.cases.states import SeenValues
from pgmpy_hd.errors import InputError
from pgmpy_hd.extras import import_extra
from pgmpy_hd.inference.local import FrameReader, LocalEngine, Tally
from pgmpy_hd.inference.options import DataOptions
from pgmpy_hd.inference.zeros import MAX_EXAMPLES, Blockage
from pgmpy_hd.networks.flat import FlatNetwork, copy_structure
from pgmpy_hd.networks.notes import NOTES

_PATIENCE = 1.0  # seconds between checks that no worker was lost


def is_dask(data: Any) -> bool:
    return hasattr(data, "npartitions") and hasattr(data, "to_delayed") and hasattr(data, "columns")


def _extra(module: str) -> Any:
    return import_extra(module, "dask", "A Dask DataFrame")


def _client() -> Any:
    try:
        return _extra("distributed").get_client()
    except ValueError:
        return None


class _Partitions:
    """Values that are computed once, and then stay on their workers."""

    def __init__(self, tasks: list[Any]) -> None:
        self._client = _client()
        self._held = (
            self._client.compute(tasks)
            if self._client
            else _extra("dask").compute(*tasks, scheduler="threads")
        )

    def map(self, work: Callable[[Any], Any]) -> list[Any]:
        if self._client is None:
            return list(map(work, self._held))
        while (results := self._try(work)) is None:
            pass
        return results

    def _try(self, work: Callable[[Any], Any]) -> list[Any] | None:
        """Give None if a worker was lost. The scheduler then makes its partitions anew elsewhere."""
        client, wait = self._client, _extra("distributed").wait
        wait(self._held)
        for failed in (future for future in self._held if future.status == "error"):
            failed.result()
        places = client.who_has(self._held)
        homes = [list(places.get(future.key, ()))[:1] for future in self._held]
        if not all(homes):
            return None
        # Unpinned, an idle worker would steal a task, and with it the cases.
        futures = [
            client.submit(work, held, workers=home, pure=False)
            for held, home in zip(self._held, homes, strict=True)
        ]
        while True:
            try:
                wait(futures, timeout=_PATIENCE)
                if all(future.status in ("finished", "error") for future in futures):
                    return list(client.gather(futures))
            except TimeoutError:
                pass
            if {home[0] for home in homes} - set(client.nthreads()):
                client.cancel(futures)
                return None


class ClusterEngine:
    """Has the methods of a `LocalEngine`, for all partitions together."""

    def __init__(self, tasks: list[Any]) -> None:
        self._tasks = tasks

    @cached_property
    def _partitions(self) -> _Partitions:
        return _Partitions(self._tasks)

    def _each(self, method: str, *arguments: Any) -> list[Any]:
        results = self._partitions.map(partial(_call, method, arguments))
        return [result for result in results if result is not None]

    @cached_property
    def tally(self) -> Tally:
        tallies = self._partitions.map(_tally)
        return Tally(
            sum(tally.n_rows for tally in tallies),
            sum(tally.total_weight for tally in tallies),
            np.logical_or.reduce([tally.has_finding for tally in tallies]),
            dict(sum((Counter(tally.unknown) for tally in tallies), Counter())),
        )

    def unsettled(self) -> Array:
        return np.logical_or.reduce(self._each("unsettled"))

    def observed_counts(self) -> Array:
        return np.sum(self._each("observed_counts"), axis=0)

    def expect(self, log_tables: Array, rng: None = None) -> tuple[float, Array]:
        totals, counts = zip(*self._each("expect", log_tables), strict=True)
        return sum(totals), np.sum(counts, axis=0)

    def unplanned(self) -> "ClusterEngine":
        return ClusterEngine(self._tasks)

    def blockage(self, log_tables: Array, openable: Array) -> Blockage:
        parts = self._each("blockage", log_tables, openable)
        return Blockage(
            np.logical_or.reduce([part.cells for part in parts]),
            [example for part in parts for example in part.examples][:MAX_EXAMPLES],
            next((part.ruled_out for part in parts if part.ruled_out), None),
        )


Engine = LocalEngine | ClusterEngine


class ClusterReader:
    """Has the methods of a `FrameReader`."""

    def __init__(self, model: nx.DiGraph, frame: Any, sample_weight: Any, signed: bool) -> None:
        delayed = _extra("dask").delayed
        self.columns, self._dtypes = frame.columns, frame.dtypes
        self._matched = match_columns(model, frame.columns)
        weights = [sample_weight] * frame.npartitions
        if not isinstance(sample_weight, Real | None):
            if getattr(sample_weight, "npartitions", None) != frame.npartitions:
                raise InputError(
                    "With a Dask DataFrame, sample_weight must be a number, or a Dask Series with "
                    "the same partitions."
                )
            weights = sample_weight.to_delayed()
        graph = copy_structure(model, nx.DiGraph())
        graph.graph.pop(NOTES, None)  # the workers need no copy of a Netica file
        read = delayed(partial(FrameReader, graph, signed=signed))
        self._readers = [
            read(part, weight) for part, weight in zip(frame.to_delayed(), weights, strict=True)
        ]

    def seen(self, declared: Container[Hashable]) -> dict[Hashable, SeenValues]:
        dtypes = {node: self._dtypes.iloc[place] for node, place in self._matched.items()}
        if all(
            node in declared and not getattr(dtype, "ordered", False)
            for node, dtype in dtypes.items()
        ):
            return {}
        dask = _extra("dask")
        parts = dask.compute(
            *map(dask.delayed(partial(FrameReader.seen, declared=declared)), self._readers)
        )
        return {
            node: _joined([part[node] for part in parts if node in part])
            for node in set().union(*parts)
        }

    def sample(self, network: FlatNetwork, options: DataOptions) -> ClusterEngine:
        # The budget is each worker's, so its partitions share it.
        client = _client()
        per_worker = math.ceil(len(self._readers) / max(1, len(client.nthreads()) if client else 1))
        options = replace(options, memory_limit=options.memory_limit / per_worker)
        code = _extra("dask").delayed(partial(FrameReader.sample, network=network, options=options))
        return ClusterEngine(list(map(code, self._readers)))


def _tally(sample: LocalEngine) -> Tally:
    return sample.tally


def _call(method: str, arguments: tuple[Any, ...], sample: LocalEngine) -> Any:
    return getattr(sample, method)(*arguments) if sample.tally.n_rows else None


def _joined(parts: list[SeenValues]) -> SeenValues:
    values = list(dict.fromkeys(value for part in parts for value in part.values))
    alike = all(part.values == values for part in parts)
    categorical = all(part.categorical for part in parts)
    if categorical and not alike:  # each partition found its own categories
        values = list(pd.Categorical(values).categories)
    return SeenValues(values, categorical, alike and all(part.ordered for part in parts))
