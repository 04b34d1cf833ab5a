"""The first half of a fit: settling every node's states, and coding the cases."""

from typing import Any

from pgmpy.base import DAG

from pgmpy_hd.cases.coding import warn_of_unknown
from pgmpy_hd.cases.columns import check_absent_nodes
from pgmpy_hd.cases.states import given_states, resolve_states
from pgmpy_hd.errors import InputError
from pgmpy_hd.files.cases.frames import as_frame
from pgmpy_hd.inference.cluster import ClusterReader, Engine, is_dask
from pgmpy_hd.inference.local import FrameReader
from pgmpy_hd.inference.options import DataOptions
from pgmpy_hd.inference.reading import Reading
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.networks.nodes import check_model_type
from pgmpy_hd.networks.order import known_scales


def read(
    estimator: Any, model: DAG, data: Any, sample_weight: Any, signed: bool = False
) -> Reading:
    check_model_type(model, DAG)
    options = DataOptions.of(estimator)
    reader = _reader(model, data, sample_weight, signed)
    given = given_states(model, estimator.state_names)
    seen = reader.seen(given)
    network = FlatNetwork(model, resolve_states(model, given, seen, estimator.latent_card))
    sample = reader.sample(network, options)
    if not sample.tally.n_rows:
        raise InputError("There are no cases to learn from: the data have no row with a weight.")
    check_absent_nodes(model, reader.columns, learning=True)
    warn_of_unknown(sample.tally.unknown)
    return Reading(
        network, sample, known_scales(network, {n: c.values for n, c in seen.items() if c.ordered})
    )


def reread(
    estimator: Any, model: DAG, network: FlatNetwork, data: Any, sample_weight: Any
) -> Engine:
    """Code the cases again, for a network whose states are settled."""
    reader = _reader(model, data, sample_weight, signed=False)
    return reader.sample(network, DataOptions.of(estimator)).unplanned()


def _reader(model: DAG, data: Any, sample_weight: Any, signed: bool) -> FrameReader | ClusterReader:
    if is_dask(data):
        return ClusterReader(model, data, sample_weight, signed)
    return FrameReader(model, as_frame(data), sample_weight, signed)
