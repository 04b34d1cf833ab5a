"""Where a parametric table starts, and the prior that its experience gives it."""

from dataclasses import dataclass

import numpy as np

from pgmpy_hd.arrays import IMPOSSIBLE, Array
from pgmpy_hd.errors import InputError, listed, shown
from pgmpy_hd.learning.block import LearnedNode, shared_prior
from pgmpy_hd.learning.parametric.batch import Batch
from pgmpy_hd.learning.parametric.bound import BoundParametric
from pgmpy_hd.learning.priors import Prior, checked_alphas
from pgmpy_hd.learning.ties import ROUNDING
from pgmpy_hd.tables.parametric_cpd import learned_rows_of

# Shares of the way to the default start, the least first.
_NUDGES = 0.0, 1e-6, 1e-2, 0.1, 0.5, 1.0
_OFF_BOUND = 1e-9  # a start that is nearer to a bound counts as on it
_LEAST_TARGET = 1e-4  # stands in for an expert's zero, which would send a parameter to infinity

Node = LearnedNode[BoundParametric]


@dataclass(frozen=True)
class FamilyStart:
    values: Array
    alphas: Array  # in the ranked layout


def shared_start(group: list[Node], prior: Prior) -> FamilyStart:
    """Give the start of some tied nodes, refusing them if they differ."""
    starts = [_start(node, prior) for node in group]
    first, values = group[0].family, starts[0].values
    for node, start in zip(group[1:], starts[1:], strict=True):
        node.family.check_tie(first)
        alike = _alike(node.family, first, values)
        if not (alike and np.allclose(start.values, values, atol=ROUNDING)):
            raise InputError(
                f"The tied nodes {listed(each.shape.variable for each in group)} need the "
                "same shape and the same family, with the same values and priors."
            )
    alphas = shared_prior(group, [start.alphas for start in starts])
    return FamilyStart(_interior_start(first, values), alphas)


def is_pulled(node: Node) -> bool:
    """Say whether a prior or a law moves its estimates off the maximum for its counts."""
    return any(node.family.vector.priors) or bool(node.shared)


def _alike(family: BoundParametric, other: BoundParametric, values: Array) -> bool:
    return (
        family.vector.transform == other.vector.transform
        and family.vector.priors == other.vector.priors
        and family.ranked.cards == other.ranked.cards
        and np.allclose(family.ranked_logs(values), other.ranked_logs(values))
    )


def _start(node: Node, prior: Prior) -> FamilyStart:
    """The semi-Bayesian prior is the experience times the table at the start."""
    family, experience = node.family, node.table.experience
    if family.family.priors and prior.type == "none":
        raise InputError(
            f'The family of {shown(node.shape.variable)} has priors, but prior_type="none" asks for '
            "maximum likelihood. Drop one of the two."
        )
    if experience is None or not prior.uses_experience:
        return FamilyStart(family.vector.values, np.zeros(family.cells.shape))
    values, learned_rows = _experienced_values(node)
    rows = learned_rows if is_pulled(node) and learned_rows is not None else family.rows(values)
    alphas = checked_alphas(prior.scale * experience[:, None] * rows, node.shape)
    return FamilyStart(values, family.to_ranked(alphas))


def _experienced_values(node: Node) -> tuple[Array, Array | None]:
    """Give the values that the node's experience speaks for, and what an earlier fit saw."""
    vector, learned_rows = node.family.vector, learned_rows_of(node.table.cpd)
    if node.family is node.earlier:
        return vector.values, learned_rows
    estimates = node.earlier.values_for(node.family) if node.earlier else None
    if learned_rows is None or estimates is None:
        return _matched_to_table(node.family, node.table.rows), None
    # Experience that a fit earned belongs to its estimates, not to the first start.
    values = np.where(vector.transform.movable, estimates, vector.values)
    return np.clip(values, vector.transform.lower, vector.transform.upper), learned_rows


def _matched_to_table(family: BoundParametric, rows: Array) -> Array:
    """Start the arguments that were left out where they best restate the expert's table."""
    vector = family.vector
    left_out = ~vector.given & vector.transform.movable
    if not left_out.any() or np.ptp(rows) == 0:
        return vector.values
    partial = family.holding(np.array(vector.labels)[~left_out].tolist())
    start = _interior_start(partial, partial.vector.values)
    target = partial.to_ranked(np.maximum(rows, _LEAST_TARGET))
    (values,) = Batch([partial]).maximize(start[None], target[None], thorough=True)
    return np.clip(values, vector.transform.lower, vector.transform.upper)


def _interior_start(family: BoundParametric, values: Array) -> Array:
    """Move a start just off any bound, plateau or empty state, which no fit could leave."""
    vector, transform = family.vector, family.vector.transform
    near = np.where(transform.movable, family.off_plateaus(values), values)
    (safe,) = transform.to_values(transform.to_coordinates(vector.defaults[None]), near[None])
    inside = None
    for share in _NUDGES:
        trial = near + share * (safe - near)
        if (transform.room(trial)[transform.movable] > _OFF_BOUND).all():
            inside = trial if inside is None else inside
            if not family.formula.can_cross or family.ranked_logs(trial).min() > IMPOSSIBLE:
                return trial
    return near if inside is None else inside
