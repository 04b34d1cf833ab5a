"""What surrounds the fit of one node's family: its prior before, and its table and warnings after."""

import numpy as np

from pgmpy_hd.arrays import Array, ratio
from pgmpy_hd.errors import EstimateWarning, abridged, shown, warn
from pgmpy_hd.families.binding import Binding
from pgmpy_hd.families.scoring import Batch
from pgmpy_hd.tables.parametric_cpd import ParametricCPD

_FLAT = 1e-7  # information per case below which a direction no longer changes the fit
_LOG_VANISHED = np.log(1e-6)


def pseudo_counts(
    binding: Binding, values: Array, experience: Array | None, learned_rows: Array | None
) -> Array:
    """Give the semi-Bayesian prior, in the node's layout: experience times the table at the start."""
    if experience is None:
        return np.zeros(binding.cells.shape)
    has_priors = any(slot.prior is not None for slot in binding.slots)
    rows = learned_rows if has_priors and learned_rows is not None else binding.rows(values)
    return experience[:, None] * rows


def fitted_cpd(binding: Binding, values: Array, posterior: Array) -> ParametricCPD:
    """Build the table from the estimates and the pseudo-counts plus counts, in the node's layout."""
    rows, experience = binding.rows(values), posterior.sum(axis=1)
    family = binding.family._with_estimates(binding, values)
    learned_rows = ratio(posterior, experience[:, None], rows)
    return ParametricCPD._built(family, binding.shape, rows, experience, learned_rows)


def runaways(batch: Batch, bindings: list[Binding], values: Array, counts: Array) -> list[str]:
    """Name the unbounded parameters that have gone where the counts no longer hold them back."""
    coordinates = batch.coordinates
    named = coordinates.named
    unbounded = np.isinf(np.subtract(coordinates.upper, coordinates.lower))[named]
    if not unbounded.any():
        return []
    target = batch.target(counts)
    information = batch.derivatives(values, target)[2] / target.sizes[:, None, None]
    strengths, directions = np.linalg.eigh(information)
    flat = ((directions**2) * (strengths < _FLAT)[:, None]).sum(axis=2) > 0.1
    vanished = batch.kernel.log_tables(values, target.ranks) < _LOG_VANISHED
    reached = target.counts.sum(axis=2) > 0
    extreme = (vanished.any(axis=2) & reached).any(axis=1)[:, None]
    far = extreme | (np.abs(coordinates.free(values)) > 7)
    return [
        f"{shown(binding.shape.variable)} ({', '.join(binding.labels[named[j]] for j in own)})"
        for binding, marks in zip(bindings, flat & far & unbounded, strict=True)
        if len(own := np.flatnonzero(marks))
    ]


def warn_of_runaways(names: list[str]) -> None:
    if names:
        warn(
            f"Estimates run off to infinity for {abridged(names, 10)}. Give such a node a prior: "
            "experience, or priors= in its family.",
            EstimateWarning,
        )


def fit_counts(binding: Binding, cpd: ParametricCPD, counts: Array) -> ParametricCPD:
    posterior = counts + pseudo_counts(binding, binding.values, cpd._experience, cpd._learned_rows)
    batch, ranked = Batch([binding]), binding.ranked_cells(posterior)[None]
    values = batch.maximize(binding.start(binding.values)[None], ranked, thorough=True)
    binding.check_possible(values[0], posterior)
    warn_of_runaways(runaways(batch, [binding], values, ranked))
    return fitted_cpd(binding, values[0], posterior)
