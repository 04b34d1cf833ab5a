"""The first half of a fit: settling every node's states, and coding the cases."""

from dataclasses import dataclass
from typing import Any

from pgmpy.base import DAG

from pgmpy_hd.cases.coding import warn_of_unknown
from pgmpy_hd.cases.columns import check_absent_nodes
from pgmpy_hd.cases.states import given_states, resolve_states
from pgmpy_hd.errors import InputError
from pgmpy_hd.families.order import Scales
from pgmpy_hd.fitting.cluster import AnySample, ClusterReader, is_dask
from pgmpy_hd.fitting.node_families import known_scales
from pgmpy_hd.fitting.options import DataOptions
from pgmpy_hd.fitting.sample import FrameReader, as_frame
from pgmpy_hd.tables.network import Network
from pgmpy_hd.tables.nodes import check_model_type


@dataclass(frozen=True)
class Reading:
    network: Network
    sample: AnySample
    scales: Scales


def read(
    estimator: Any, model: DAG, data: Any, sample_weight: Any, signed: bool = False
) -> Reading:
    check_model_type(model, DAG)
    options = DataOptions.of(estimator)
    reader = _reader(model, data, sample_weight, signed)
    given = given_states(model, estimator.state_names)
    seen = reader.seen(given)
    network = Network(model, resolve_states(model, given, seen, estimator.latent_card))
    sample = reader.sample(network, options)
    if not sample.tally.n_rows:
        raise InputError("There are no cases to learn from: the data have no row with a weight.")
    check_absent_nodes(model, reader.columns, learning=True)
    warn_of_unknown(sample.tally.unknown)
    return Reading(network, sample, known_scales(network, seen))


def reread(
    estimator: Any, model: DAG, network: Network, data: Any, sample_weight: Any
) -> AnySample:
    """Code the cases again, for a network whose states are settled."""
    reader = _reader(model, data, sample_weight, signed=False)
    return reader.sample(network, DataOptions.of(estimator)).unplanned()


def _reader(model: DAG, data: Any, sample_weight: Any, signed: bool) -> FrameReader | ClusterReader:
    if is_dask(data):
        return ClusterReader(model, data, sample_weight, signed)
    return FrameReader(model, as_frame(data), sample_weight, signed)
