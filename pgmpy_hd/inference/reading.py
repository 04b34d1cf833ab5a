"""A network with its states settled, and its cases."""

from dataclasses import dataclass

from pgmpy_hd.inference.cluster import Engine
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.networks.order import Scales


@dataclass(frozen=True)
class Reading:
    network: FlatNetwork
    engine: Engine
    scales: Scales
