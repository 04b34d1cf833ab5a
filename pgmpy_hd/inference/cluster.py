"""Cases in a Dask DataFrame. Each partition is coded and planned where it lies; counts add up."""

import math
import sys
from collections.abc import Callable, Collection, Container, Hashable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from numbers import Real
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

import networkx as nx
import numpy as np
import pandas as pd

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import Cases
from pgmpy_hd.cases.coding import Coercions
from pgmpy_hd.cases.covariates import distinct_rows
from pgmpy_hd.cases.fingerprint import Fingerprint
from pgmpy_hd.cases.headings import match_columns
from pgmpy_hd.cases.states import SeenValues
from pgmpy_hd.errors import InputError
from pgmpy_hd.extras import import_extra
from pgmpy_hd.inference.engine import (
    Blockage,
    Engine,
    EngineMaker,
    EngineOptions,
    Jacobian,
    Reader,
    Tally,
)
from pgmpy_hd.inference.local import FrameReader
from pgmpy_hd.inference.zeros import MAX_EXAMPLES
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.networks.structure import bare_graph
from pgmpy_hd.tables.covariate_shape import CovariateRows, RowsOf

if TYPE_CHECKING:
    from dask.delayed import Delayed
    from distributed import Client, Future

Result = TypeVar("Result")

_PATIENCE = 1.0  # seconds between checks that no worker was lost
_ROUNDING = 1e-9  # relative; far above what another order of summing does to a log-likelihood
_TRUTHS = {"False": False, "True": True}


def _extra(module: str) -> ModuleType:
    return import_extra(module, "dask", "A Dask DataFrame")


def is_dask(data: object) -> bool:
    frames = sys.modules.get("dask.dataframe")  # whoever has such data has imported it
    return frames is not None and isinstance(data, frames.DataFrame)


def _client() -> "Client | None":
    try:
        return _extra("distributed").get_client()
    except ValueError:
        return None


def _n_workers(client: "Client | None") -> int:
    return max(1, len(client.nthreads())) if client else 1


class _Partitions:
    """An engine for each partition. They are made once, and then stay on their workers."""

    def __init__(self, tasks: list["Delayed"]) -> None:
        self._client = _client()
        self._held = (
            self._client.compute(tasks)
            if self._client
            else _extra("dask").compute(*tasks, scheduler="threads")
        )

    def map(self, work: Callable[[Engine], Result], which: slice = slice(None)) -> list[Result]:
        if self._client is None:
            return list(map(work, self._held[which]))
        while (results := self._try(self._client, work, self._held[which])) is None:
            pass
        return results

    def waves(self) -> list[slice]:
        """Cut the partitions into runs of one for each worker."""
        size = _n_workers(self._client)
        return [slice(start, start + size) for start in range(0, len(self._held), size)]

    @staticmethod
    def _try(
        client: "Client", work: Callable[[Engine], Result], engines: Sequence["Future"]
    ) -> list[Result] | None:
        """Give None if a worker was lost. The scheduler then makes its partitions anew elsewhere."""
        wait = _extra("distributed").wait
        wait(engines)
        for failed in (future for future in engines if future.status == "error"):
            failed.result()
        places = client.who_has(engines)
        homes = [list(places.get(future.key, ()))[:1] for future in engines]
        if not all(homes):
            return None
        # Unpinned, an idle worker would steal a task, and with it the cases.
        futures = [
            client.submit(work, held, workers=home, pure=False)
            for held, home in zip(engines, homes, strict=True)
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


class _Witness(NamedTuple):
    """What the cases gave when they were last used. Read anew, they must give it again."""

    log_tables: Array
    log_likelihood: float


class ClusterEngine:
    """The engines of all partitions, as one."""

    def __init__(self, tasks: list["Delayed"], witness: _Witness | None = None) -> None:
        self._tasks, self._witness = tasks, witness

    @cached_property
    def _partitions(self) -> _Partitions:
        partitions = _Partitions(self._tasks)
        if self._witness is not None:
            log_tables, before = self._witness
            parts = partitions.map(lambda e: e.expect(log_tables)[0] if e.tally.n_rows else 0.0)
            if not math.isclose(sum(parts), before, rel_tol=_ROUNDING):
                raise InputError(
                    "The Dask DataFrame no longer gives the cases of the fit: their likelihood "
                    "differs. Pass those as data=, or fit again."
                )
        return partitions

    def _each(self, work: Callable[[Engine], Result], which: slice = slice(None)) -> list[Result]:
        """Give ``work`` of each partition that has cases."""
        results = self._partitions.map(lambda e: work(e) if e.tally.n_rows else None, which)
        return [result for result in results if result is not None]

    @cached_property
    def tally(self) -> Tally:
        tallies = self._partitions.map(lambda engine: engine.tally)
        n_rows = sum(tally.n_rows for tally in tallies)
        return Tally(
            n_rows,
            sum(tally.total_weight for tally in tallies),
            sum(tally.n_observations for tally in tallies),
            np.logical_or.reduce([tally.has_finding for tally in tallies]),
            np.sum([tally.observed_shares * tally.n_rows for tally in tallies], 0) / max(1, n_rows),
            Coercions.total(tally.coercions for tally in tallies),
            Fingerprint.total([tally.fingerprint for tally in tallies]),
            np.sum([tally.explained for tally in tallies], axis=0),
        )

    def unsettled(self) -> Array:
        return np.logical_or.reduce(self._each(lambda engine: engine.unsettled()))

    def observed_counts(self) -> Array:
        return np.sum(self._each(lambda engine: engine.observed_counts()), axis=0)

    def expect(
        self, log_tables: Array, rng: np.random.Generator | None = None
    ) -> tuple[float, Array]:
        parts = self._each(lambda engine: engine.expect(log_tables))
        log_likelihoods, counts = zip(*parts, strict=True)
        self._witness = _Witness(log_tables.copy(), sum(log_likelihoods))
        return sum(log_likelihoods), np.sum(counts, axis=0)

    def unplanned(self) -> Engine:
        unplanned = _extra("dask").delayed(lambda engine: engine.unplanned())
        return ClusterEngine([unplanned(task) for task in self._tasks], self._witness)

    def local_cases(self) -> Cases:
        raise InputError("The cases of a Dask DataFrame are not held on this machine.")

    def case_scores(self, log_tables: Array, jacobian: Jacobian) -> Array:
        scores, start = np.empty((self.tally.n_rows, jacobian.shape[1])), 0
        for wave in self._partitions.waves():
            for part in self._each(lambda engine: engine.case_scores(log_tables, jacobian), wave):
                scores[start : start + len(part)] = part
                start += len(part)
        return scores

    def missing_information(
        self, log_tables: Array, jacobian: Jacobian, on_part: Callable[[], object]
    ) -> Array | None:
        def work(engine: Engine) -> Array | None:
            if not engine.tally.n_rows:
                return np.zeros(())
            return engine.missing_information(log_tables, jacobian, lambda: None)

        total = np.zeros((jacobian.shape[1], jacobian.shape[1]))
        for wave in self._partitions.waves():  # a matrix for every partition might not fit
            for part in self._partitions.map(work, wave):
                if part is None:
                    return None
                total += part
                on_part()
        return total

    def check_can_draw(self) -> None:
        raise InputError(
            "MCMCEstimator does not take a Dask DataFrame, as only the two EM estimators do. "
            "Pass data.compute()."
        )

    def blockage(self, log_tables: Array, openable: Array) -> Blockage:
        parts = self._each(lambda engine: engine.blockage(log_tables, openable))
        return Blockage(
            np.logical_or.reduce([part.cells for part in parts]),
            [example for part in parts for example in part.examples][:MAX_EXAMPLES],
            next((part.ruled_out for part in parts if part.ruled_out), None),
        )


class ClusterReader(Reader):
    """Reads a Dask DataFrame, with a `FrameReader` for each partition."""

    partition_reader: ClassVar[type[Reader]] = FrameReader

    def __init__(self, model: nx.DiGraph, data: Any, sample_weight: Any, signed: bool) -> None:
        delayed = _extra("dask").delayed
        self.columns, self._dtypes = data.columns, data.dtypes
        self._matched = match_columns(model, data.columns)
        weights = [sample_weight] * data.npartitions
        if not isinstance(sample_weight, Real | None):
            if getattr(sample_weight, "npartitions", None) != data.npartitions:
                raise InputError(
                    "With a Dask DataFrame, sample_weight must be a number, or a Dask Series with "
                    "the same partitions."
                )
            weights = sample_weight.to_delayed()
        graph = bare_graph(model)
        read = delayed(partial(self.partition_reader, graph, signed=signed))
        self._readers = [
            read(part, weight) for part, weight in zip(data.to_delayed(), weights, strict=True)
        ]

    def ask(self, question: Callable[[Any], Result]) -> list[Result]:
        """Put a question to the reader of each partition, in one pass over the data."""
        dask = _extra("dask")
        return list(dask.compute(*map(dask.delayed(question), self._readers)))

    def can_tell_states(self, declared: Container[Hashable]) -> bool:
        dtypes = {node: self._dtypes.iloc[place] for node, place in self._matched.items()}
        return any(
            node not in declared or getattr(dtype, "ordered", False)
            for node, dtype in dtypes.items()
        )

    def seen(self, declared: Container[Hashable]) -> dict[Hashable, SeenValues]:
        if not self.can_tell_states(declared):
            return {}
        parts = self.ask(lambda reader: reader.seen(declared))
        return {
            node: _joined([part[node] for part in parts if node in part])
            for node in set().union(*parts)
        }

    def numeric(self, nodes: Collection[Hashable]) -> set[Hashable]:
        return set().union(*self.ask(lambda reader: reader.numeric(nodes))) if nodes else set()

    def rows(self, names: Collection[RowsOf]) -> list[CovariateRows]:
        """The M-step needs them, so these columns do come to this machine."""
        parts = zip(*self.ask(lambda reader: reader.rows(names)), strict=True) if names else ()
        return [distinct_rows(own[0].name, np.vstack([p.values for p in own])) for own in parts]

    def engine(self, network: FlatNetwork, options: EngineOptions, make: EngineMaker) -> Engine:
        # The budget is each worker's, so its partitions share it.
        per_worker = math.ceil(len(self._readers) / _n_workers(_client()))
        options = replace(options, memory_limit=options.memory_limit / per_worker)
        code = partial(self.partition_reader.engine, network=network, options=options, make=make)
        return ClusterEngine(list(map(_extra("dask").delayed(code), self._readers)))


def _joined(parts: list[SeenValues]) -> SeenValues:
    values = list(dict.fromkeys(value for part in parts for value in part.values))
    alike = all(part.values == values for part in parts)
    categorical = all(part.categorical for part in parts)
    if categorical and not alike:  # each partition found its own categories
        values = list(pd.Categorical(values).categories)
    has_gaps = any(part.has_gaps for part in parts)
    if has_gaps and not categorical and set(values) <= set(_TRUTHS):
        # With gaps, truth values are a column of objects, and Dask turns all those into text.
        values = [_TRUTHS[str(value)] for value in values]
    ordered = alike and all(part.ordered for part in parts)
    return SeenValues(values, categorical, ordered, has_gaps)
