"""Which zeros in the tables make which cases, or sequences, impossible.

A zero is *opened* by making it merely tiny. The expected counts of an impossible case then fall on
the explanations that meet the fewest zeros, and so tell which those are.
"""

from typing import Protocol

import numpy as np

from pgmpy_hd.arrays import IMPOSSIBLE, Array
from pgmpy_hd.errors import InputError
from pgmpy_hd.inference.engine import Blockage
from pgmpy_hd.networks.flat import FlatNetwork

_LOG_OPEN = -(2.0**20)  # far below any real probability, and far above LOG_ZERO
MAX_EXAMPLES = 5  # as many cases as a warning names


class Suspects(Protocol):
    """Cases that may be impossible."""

    noun: str  # what a case is called
    network: FlatNetwork
    weights: Array

    def log_likelihoods(self, log_tables: Array) -> Array:
        """Give each case's; minus infinity for an impossible one."""

    def counts(self, log_tables: Array) -> Array:
        """Give the expected counts, in a way that still counts the zeros that a case meets."""

    def among(self, cases: Array) -> "Suspects":
        """Select cases by position, each with the weight 1."""

    def first_failure(self, log_tables: Array) -> tuple[str, "Suspects"]:
        """Of one impossible case, name the place where it fails, and give it up to there."""


def find_blockage(suspects: Suspects, log_tables: Array, openable: Array) -> Blockage:
    """Find the ``openable`` zeros that block the cases that the tables make impossible."""
    zeros = log_tables < IMPOSSIBLE
    blockage, blocking = Blockage(np.zeros_like(zeros)), zeros.copy()
    for gate in suspects.network.gates:  # an idle term leaves every level to the others
        suspects.network.rows(blocking, gate)[suspects.network.idle(gate)] = False
    if not blocking.any():
        return blockage
    impossible = np.isneginf(suspects.log_likelihoods(log_tables)) & (suspects.weights > 0)
    if not impossible.any():
        return blockage
    blocked = suspects.among(np.flatnonzero(impossible))
    opened = np.where(zeros & openable, _LOG_OPEN, log_tables)
    if len(hopeless := np.flatnonzero(np.isneginf(blocked.log_likelihoods(opened)))):
        blockage.ruled_out = _explain(blocked, hopeless[0], np.where(zeros & openable, 0, opened))
    else:
        blockage.cells = zeros & (blocked.counts(opened) > 0)
        examples = range(min(impossible.sum(), MAX_EXAMPLES))
        blockage.examples = [_explain(blocked, case, log_tables, ~openable) for case in examples]
    return blockage


def _explain(blocked: Suspects, case: int, log_tables: Array, held: Array | bool = False) -> str:
    """Name a case, and a zero that it meets. It gets past the ``held`` ones, if there is a way."""
    zeros = log_tables < IMPOSSIBLE
    place, failing = blocked.among(np.array([case])).first_failure(log_tables)
    counts = failing.counts(np.where(zeros & np.logical_not(held), _LOG_OPEN, log_tables))
    return f"{place} meets {blocked.network.cell_name(int(np.argmax(counts * zeros)))} = 0"


def refuse_impossible(suspects: Suspects, log_tables: Array) -> None:
    """Raise an InputError if a case has no beliefs."""
    if example := find_blockage(suspects, log_tables, np.zeros(len(log_tables), bool)).ruled_out:
        raise InputError(
            f"A {suspects.noun} is impossible, so it has no beliefs: {example}. "
            f"log_likelihood gives -inf for every such {suspects.noun}."
        )
