"""The E-step of EM (Dempster, Laird and Rubin 1977; Lauritzen 1995): what the learner asks of its cases.

Log tables and counts have the shape (cells,). *Coordinates* are the parameters by which the caller
differentiates: it gives the Jacobian of the log tables by them.
"""

from collections.abc import Callable, Collection, Container, Hashable
from dataclasses import dataclass, field
from typing import Protocol

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse

from pgmpy_hd.arrays import Array
from pgmpy_hd.cases.coded import Cases
from pgmpy_hd.cases.coding import ON_UNKNOWN, Coercions
from pgmpy_hd.cases.fingerprint import Fingerprint
from pgmpy_hd.cases.states import SeenValues
from pgmpy_hd.checks import amount, choice, thread_count
from pgmpy_hd.errors import InputError
from pgmpy_hd.inference.template import Template
from pgmpy_hd.networks.flat import FlatNetwork
from pgmpy_hd.networks.order import Scales
from pgmpy_hd.tables.covariate_shape import CovariateRows, RowsOf

MEMORY_LIMIT = 2**30  # the default budget
_MAX_WHOLE = 2**53  # up to here, a float holds every whole number


@dataclass
class Blockage:
    """The zeros in the tables that make cases impossible, and messages that name cases and cells."""

    cells: Array  # (cells,): marks those that must become positive
    examples: list[str] = field(default_factory=list)
    ruled_out: str | None = None  # a case that stays impossible


class CaseTooLargeError(InputError):
    """The unobserved variables of a single case need more than the memory budget."""


@dataclass(frozen=True)
class Tally:
    """What a fit needs to know about the cases beyond their counts."""

    n_rows: int  # the cases, or sequences, whose weight is not 0
    total_weight: float
    n_observations: float  # the weight of the cases, or of the slices with a finding, for BIC
    has_finding: Array  # by node
    observed_shares: Array  # by node: the share of the rows in which it has a sure finding
    coercions: Coercions
    fingerprint: Fingerprint
    explained: Array  # the sums of a fingerprint without the covariates, for comparing likelihoods

    @property
    def digest(self) -> str | None:
        """What identifies these cases in a later fit; None for so few that they may come again."""
        return self.fingerprint.digest


class Jacobian(Protocol):
    """That of the log tables, (cells, coordinates): a sparse matrix, or what makes its rows on request."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def __getitem__(self, cells: Array) -> sparse.csr_array: ...

    def tocsr(self) -> sparse.csr_array: ...


class Engine(Protocol):
    """Coded cases and their E-step. Tables go in and counts come out in the network's flat layout."""

    @property
    def tally(self) -> Tally: ...

    def unsettled(self) -> Array:
        """Mark the nodes whose counts depend on the tables."""

    def observed_counts(self) -> Array:
        """Count, table by table, the cases that show the node and all its parents."""

    def expect(
        self, log_tables: Array, rng: np.random.Generator | None = None
    ) -> tuple[float, Array]:
        """Give the weighted log-likelihood, and the expected counts: its gradient by the log tables.

        With ``rng`` they are the counts of one joint draw, a case of weight five being five cases.
        """

    def case_scores(self, log_tables: Array, jacobian: Jacobian) -> Array:
        """Give each case's gradient of its own log-likelihood, unweighted: (cases, coordinates).

        ``jacobian`` is that of the log tables: (cells, coordinates). The cases, or sequences, are
        those with a weight, in the data's order. An impossible case's row means nothing.
        """

    def missing_information(
        self, log_tables: Array, jacobian: Jacobian, on_part: Callable[[], object]
    ) -> Array | None:
        """Give Cov[complete-data score | findings] of Louis's identity: (coordinates, coordinates).

        None tells the caller to take finite differences of the gradient, as this pass would exceed
        the memory budget, or be slower. ``on_part`` is called after each part, to show progress.
        """

    def blockage(self, log_tables: Array, openable: Array) -> Blockage:
        """Find the zeros that make cases impossible. ``openable`` marks the cells that may change."""

    def unplanned(self) -> "Engine":
        """Give the same cases for the built-in E-step, without their plans, which may be large."""

    def local_cases(self) -> Cases:
        """Give the cases as rows on this machine, or raise an InputError that says why not."""

    def check_can_draw(self) -> None:
        """Raise an InputError unless `expect` can take ``rng``."""


def check_whole_weights(cases: Cases) -> None:
    weights = cases.weights
    refused = (weights % 1 != 0) | (weights.sum() > _MAX_WHOLE)
    if refused.any():
        case = int(refused.argmax())
        raise InputError(
            f"The weight in {cases.name(case)} is {weights[case]:g}, but MCMC draws each "
            "case on its own, and so needs whole-number weights that sum to less than 9e15."
        )


@dataclass(frozen=True)
class EngineOptions:
    """How cases are coded, and what the E-step may use."""

    on_unknown: str
    memory_limit: float
    n_jobs: int

    @classmethod
    def checked(
        cls, on_unknown: object = "error", memory_limit: object = MEMORY_LIMIT, n_jobs: object = 1
    ) -> "EngineOptions":
        n_bytes = amount(memory_limit, "memory_limit")
        if not n_bytes:
            raise InputError("memory_limit must be a number of bytes above 0.")
        return cls(
            choice(on_unknown, "on_unknown", ON_UNKNOWN), float(n_bytes), thread_count(n_jobs)
        )


# What ``inference=`` stands for: it makes the engine of coded cases that lie on one machine.
EngineMaker = Callable[[FlatNetwork, Cases, EngineOptions, Coercions], Engine]


class Reader(Protocol):
    """Turns one kind of data into an engine, in two stages: the data may have to tell the states."""

    columns: pd.Index

    def __init__(
        self, model: nx.DiGraph, data: object, sample_weight: object, signed: bool
    ) -> None:
        """With ``signed``, weights may be negative."""

    def seen(self, declared: Container[Hashable]) -> dict[Hashable, SeenValues]:
        """Give the values of the columns that must tell their node's states, or can tell their order."""

    def numeric(self, nodes: Collection[Hashable]) -> set[Hashable]:
        """Give those of some covariates whose columns hold numbers."""

    def rows(self, names: Collection[RowsOf]) -> list[CovariateRows]:
        """Give the distinct rows of some sets of real-valued covariates."""

    def engine(self, network: FlatNetwork, options: EngineOptions, make: EngineMaker) -> Engine:
        """Code the cases, now that the states are settled."""


@dataclass(frozen=True)
class Reading:
    """A network with its states settled, and its cases."""

    network: FlatNetwork
    engine: Engine
    scales: Scales
    template: Template  # has the model that the learner sees
